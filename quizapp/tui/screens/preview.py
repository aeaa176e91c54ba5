"""The screen on which an author previews a deck while editing it."""

from collections.abc import Sequence
from functools import partial
from typing import override

from textual.binding import Binding

from quizapp.cards.media import resolve_media_path
from quizapp.cards.parsing.splitter import Topic
from quizapp.collection.external_programs import open_editor
from quizapp.collection.source_paths import resolve_deck_path
from quizapp.study.attempt import Attempt
from quizapp.study.formatting import format_count
from quizapp.study.preview import ERROR_CARD_KIND, PreviewSession
from quizapp.tui.screens.card import CARD_KEYS_HELP, BaseCardScreen
from quizapp.tui.textual_patches import suspend_app
from quizapp.tui.widgets.bars import ButtonSpec

_FILE_POLL_INTERVAL_SECONDS = 0.4


class PreviewScreen(BaseCardScreen):
    """Asks the cards of a `PreviewSession`, and reloads them when a deck file changes."""

    HELP_MARKDOWN = f"""
The deck as students will see it. Nothing is recorded. When you save a file, it is reloaded and
the card that you changed is shown.

| Key | |
|---|---|
| Tab, Shift+Tab | The next card, the previous one |
| Ctrl+R or r | New numbers, and a new order of options |
| Ctrl+Z or t | Try another answer with the same numbers |
| Ctrl+E or e | Open your editor at this card |
| Ctrl+F or f | The next error |

The letters work outside the answer box.
{CARD_KEYS_HELP}"""
    BINDINGS = [
        Binding("tab", "move_by(1)", "Next", priority=True),
        Binding("shift+tab", "move_by(-1)", show=False, priority=True),
        Binding("right,n", "move_by(1)", show=False),
        Binding("left,p", "move_by(-1)", show=False),
        Binding("ctrl+r,r", "reroll", "New numbers", priority=True),
        Binding("ctrl+f,f", "go_to_next_error", "Error", priority=True),
        Binding("ctrl+e,e", "edit_card", "Edit", priority=True),
        # Hidden, to leave space in the key binding bar for the authoring keys.
        Binding("ctrl+n", "open_notes", show=False, priority=True),
        Binding("ctrl+z,t", "start_attempt", show=False, priority=True),
        Binding("q", "app.quit", show=False),
    ]

    def __init__(self, session: PreviewSession) -> None:
        super().__init__()
        self.session = session

    def on_mount(self) -> None:
        self.action_start_attempt()
        self.set_interval(_FILE_POLL_INTERVAL_SECONDS, self._reload_if_changed)

    @override
    def build_result_buttons(self, attempt: Attempt) -> Sequence[ButtonSpec]:
        advance = ButtonSpec(label="Next card", caption="Enter", action="move_by(1)", color="success", is_default=True)
        if attempt.card.kind == ERROR_CARD_KIND:
            return [ButtonSpec(label="Edit", caption="e", action="edit_card", color="warning"), advance]
        reroll = [ButtonSpec(label="New numbers", caption="r", action="reroll")] if attempt.card.is_randomized else []
        return [ButtonSpec(label="Try again", caption="t", action="start_attempt"), *reroll, advance]

    @override
    def get_note_topics(self) -> Sequence[Topic]:
        return self.session.get_topic_notes()

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "go_to_next_error":
            return self.session.error_count > 0 or None
        return super().check_action(action, parameters)

    def action_start_attempt(self) -> None:
        """Show a new attempt at the session's current card."""
        session = self.session
        card, card_number, card_count = session.current_item.card, session.current_index + 1, len(session.items)
        breadcrumbs = filter(None, ("Preview", card.topic, f"{session.current_path.name}:{card.line_number}"))
        prefix = f"{format_count(session.error_count, 'error')} · " if session.error_count else ""
        status = f"{prefix}seed {session.seed} · {card_number:,} of {card_count:,}"
        self.title_bar.set_text(" › ".join(breadcrumbs), status)
        self.progress_line.set_progress(card_number, card_count)
        resolve_media = partial(resolve_media_path, deck_file=session.current_path, root=session.root)
        self.show_attempt(session.create_attempt(), resolve_media)

    def action_move_by(self, offset: int) -> None:
        self.session.move_by(offset)
        self.action_start_attempt()

    def action_reroll(self) -> None:
        self.session.increment_seed()
        self.action_start_attempt()

    def action_go_to_next_error(self) -> None:
        self.session.go_to_next_error()
        self.action_start_attempt()

    def action_edit_card(self) -> None:
        file_name, card = self.session.current_item
        with suspend_app(self.app):
            open_editor(resolve_deck_path(self.session.root, file_name), card.line_number)
        self._reload_if_changed()

    def _reload_if_changed(self) -> None:
        if self.session.reload_if_changed():
            self.action_start_attempt()
