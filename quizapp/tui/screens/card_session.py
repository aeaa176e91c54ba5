"""The base class of the card screens that study the collection, and can therefore edit it: review and drill."""

from collections.abc import Sequence
from functools import partial
from typing import override

from textual.binding import Binding

from quizapp.cards.parsing.splitter import Topic
from quizapp.study.attempt import load_card_notes
from quizapp.tui.screens.card import BaseCardScreen
lazy from quizapp.study.card_editing import CardEditingSession
lazy from quizapp.study.drill import DrillSession
lazy from quizapp.study.review import ReviewSession
lazy from quizapp.tui.screens.card_editor import CardEditorScreen, create_add_card_screen
lazy from quizapp.tui.screens.external_editor import open_card_in_external_editor

EDITING_KEYS_HELP = """\
| e | Edit this card. Ctrl+E works in the answer box too. |
| E | Open its deck file in your `$EDITOR` |
| a | Add cards to its deck |
"""


class BaseSessionScreen[SessionT: (ReviewSession, DrillSession)](BaseCardScreen):
    """Asks the cards of `session`. Subclasses implement `show_current_card`."""

    BINDINGS = [
        Binding("ctrl+e,e", "edit_card", "Edit", priority=True),
        Binding("E", "edit_deck_file", show=False, priority=True),
        Binding("a", "add_card", show=False, priority=True),
    ]

    def __init__(self, session: SessionT) -> None:
        super().__init__()
        self.session: SessionT = session

    def on_mount(self) -> None:
        self.show_current_card()

    def show_current_card(self) -> None:
        raise NotImplementedError

    @override
    def get_note_topics(self) -> Sequence[Topic]:
        card = self.session.current_card
        return load_card_notes(self.session.collection, card.stored_card) if card else []

    def action_edit_card(self) -> None:
        if card := self.session.current_card:
            editing_session = CardEditingSession.from_card(self.session.collection, card.stored_card.id)
            self.app.push_screen(CardEditorScreen(editing_session, partial(self._resume_after_edit, editing_session)))

    def action_edit_deck_file(self) -> None:
        if card := self.session.current_card:
            open_card_in_external_editor(self, self.session.collection, card.stored_card.id, self._reload_decks)

    def action_add_card(self) -> None:
        if card := self.session.current_card:
            collection = self.session.collection
            deck = collection.deck_tree.nodes_by_deck_id.get(card.stored_card.deck_id)
            self.app.push_screen(create_add_card_screen(collection, deck))

    def _resume_after_edit(self, editing_session: CardEditingSession) -> None:
        previous_card, response = self.session.current_card, self.typed_response
        self.session.reload_decks(editing_session.saved_card_ids)
        self.show_current_card()
        card = self.session.current_card
        if response and card and previous_card and card.stored_card.id == previous_card.stored_card.id:
            self.restore_typed_response(response)
        if editing_session.saved_card_ids:  # the change may be in an answer that is still hidden
            self.base_app.show_notification("Card saved.")

    def _reload_decks(self) -> None:
        self.base_app.show_notification(str(self.session.reload_decks()) or "No card changed.")
        self.show_current_card()
