"""The drill session's screen."""

from collections.abc import Sequence
from contextlib import suppress
from typing import override

from textual.binding import Binding

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.collection.media import create_media_resolver
from quizapp.errors import QuizappError
from quizapp.scheduling.queue import CardSelection
from quizapp.study.attempt import Attempt, format_card_location
from quizapp.study.drill import DrillSession
from quizapp.tui.screens.card import CARD_KEYS_HELP
from quizapp.tui.screens.card_session import EDITING_KEYS_HELP, BaseSessionScreen
from quizapp.tui.widgets.bars import ButtonSpec


def create_drill_screen(collection: Collection, deck: DeckNode) -> DrillScreen:
    """Return a drill of the cards in `deck` and its subdecks."""
    return DrillScreen(DrillSession(collection, CardSelection(deck.get_subtree_deck_ids())))


class DrillScreen(BaseSessionScreen[DrillSession]):
    """Asks the cards of a `DrillSession` until the user leaves."""

    HELP_MARKDOWN = f"""
Practice for as long as you like, on the cards that you have studied if there are any. What you have missed or seen
least comes first, and a problem has new numbers each time. A drill never changes when a card is due.

| Once the answer shows | |
|---|---|
| 1 | Wrong. The card repeats soon. |
| 3 | Right. 2 and 4 do the same. |
| Space or Enter | The suggested result, shown as ▸ ◂ |
{CARD_KEYS_HELP}
| Outside the answer box | |
|---|---|
{EDITING_KEYS_HELP}"""
    BINDINGS = [
        Binding("1", "rate_card(False)", show=False, priority=True),
        Binding("2,3,4", "rate_card(True)", show=False, priority=True),
    ]

    def on_unmount(self) -> None:
        with suppress(QuizappError):  # no screen is left to report it on
            self.session.finish()

    @override
    def build_result_buttons(self, attempt: Attempt) -> Sequence[ButtonSpec]:
        return [
            ButtonSpec(
                label="3 Right" if is_correct else "1 Wrong",
                caption="next card" if is_correct else "repeats soon",
                action=f"rate_card({is_correct})",
                color="success" if is_correct else "error",
                is_default=is_correct == self.session.is_correct_by_default,
            )
            for is_correct in (False, True)
        ]

    def action_rate_card(self, is_correct: bool) -> None:
        self.session.record_result(is_correct)
        self.session.load_next_card()
        self.show_current_card()

    @override
    def show_current_card(self) -> None:
        session, card = self.session, self.session.current_card.stored_card
        status = f"Drill · {session.score_text}" if session.score_text else "Drill"
        self.title_bar.set_text(format_card_location(session.collection, card), status)
        self.progress_line.set_progress(session.score.points, session.score.question_count)
        self.show_attempt(session.current_card.attempt, create_media_resolver(session.collection, card.deck_id))
