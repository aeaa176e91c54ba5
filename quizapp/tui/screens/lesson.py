"""The screen that presents a topic's notes before its first new card."""

from collections.abc import Callable
from functools import partial
from typing import override

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding

from quizapp.collection.media import create_media_resolver
from quizapp.labs.registry import resolve_lab_names
from quizapp.study.attempt import format_card_location
from quizapp.study.review import ReviewSession
from quizapp.tui.base_screen import SCROLL_BINDINGS, BaseScreen
from quizapp.tui.held_key_guard import HeldKeyGuard
from quizapp.tui.widgets.bars import ButtonRow, ButtonSpec
from quizapp.tui.widgets.card_panel import CardArea, CardPanel
from quizapp.tui.widgets.markdown import MarkdownView, ScrollPane
from quizapp.tui.widgets.media import MediaGallery
lazy from quizapp.tui.screens.labs.screen import LabScreen

_PAGE_OVERLAP_LINE_COUNT = 3  # a stacked formula that one page cuts off is whole on the next


class LessonScreen(BaseScreen):
    """Pages through the pending lesson of `session`, and then switches to the result of `create_review_screen`."""

    HELP_MARKDOWN = """
A topic's notes appear once, before its first card. Ctrl+N shows them again from any of its cards.

| Key | |
|---|---|
| Space or Enter | The next page, and then the cards |
| ↑ ↓ j k PgUp PgDn g G | Scroll |
| l, or 1 to 9 | Open a lab that goes with this topic |
| Ctrl+O | Open the image or sound in your viewer |
| u | Undo the last rating |
"""
    AUTO_FOCUS = ""
    PINNED_ACTIONS = ("undo", "back", "help")
    DEFAULT_CSS = """
    LessonScreen CardPanel { min-height: 22; }
    LessonScreen.-wide CardPanel { min-height: 18; padding: 0 1 1 1; border: round $foreground 20%; }
    LessonScreen ScrollPane { padding: 1 1 0 2; }
    LessonScreen ButtonRow { height: 3; padding: 1 2 0 2; }
    """
    BINDINGS = [
        Binding("space,enter", "continue", "Continue", priority=True),
        Binding("l", "open_lab(0)", "Lab"),
        *(Binding(str(index + 1), f"open_lab({index})", show=False) for index in range(9)),
        Binding("ctrl+o", "open_media", "Open media"),
        Binding("ctrl+z,u", "undo", "Undo"),
        Binding("end,G", "scroll_panes(1000000)", show=False),
        Binding("home,g", "scroll_panes(-1000000)", show=False),
        *SCROLL_BINDINGS,
    ]

    def __init__(self, session: ReviewSession, create_review_screen: Callable[[], BaseScreen]) -> None:
        assert session.current_card
        assert session.pending_lesson
        super().__init__(format_card_location(session.collection, session.current_card.stored_card), "Lesson")
        self._session, self._lesson, self._create_review_screen = session, session.pending_lesson, create_review_screen
        self._labs = resolve_lab_names(self._lesson.lab_names)
        self._gallery, self._button_row = MediaGallery(), ButtonRow()
        self._pane = ScrollPane(MarkdownView(self._lesson.markdown), self._gallery, can_focus=False)
        self._key_guard = HeldKeyGuard(self)

    @override
    def compose_body(self) -> ComposeResult:
        yield CardArea(CardPanel(self._pane, self._button_row))

    def on_mount(self) -> None:
        resolve_media = create_media_resolver(self._session.collection, self._lesson.deck_id)
        self._gallery.load_media([self._lesson.markdown], resolve_media)
        self.watch(self._pane, "scroll_y", self._update_buttons)
        self.screen_layout_refresh_signal.subscribe(self, lambda _: self._update_buttons())
        self._key_guard.restart_delay()

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "open_lab":
            return parameters[0] in range(len(self._labs))
        return {"undo": self._session.can_undo, "open_media": self._gallery.has_media}.get(action, True)

    def action_continue(self) -> None:
        # `run_action` reports an error to the user, which a timer's callback would not.
        self._key_guard.run_unless_held(partial(self.call_next, self.run_action, "advance"))

    def action_advance(self) -> None:
        """Show the next page or, from the last page, the first card."""
        self._key_guard.restart_delay()
        if not self.is_active:
            return
        if self._has_next_page:
            page_height = self._pane.scrollable_content_region.height
            self._pane.scroll_relative(y=max(1, page_height - _PAGE_OVERLAP_LINE_COUNT), immediate=True)
        else:
            self._session.complete_lesson()
            self.app.switch_screen(self._create_review_screen())

    def action_open_lab(self, index: int) -> None:
        self.app.push_screen(LabScreen(self._labs[index]))

    def action_open_media(self) -> None:
        self._gallery.open_next_file()

    def action_undo(self) -> None:
        self._session.undo()
        self.app.switch_screen(self._create_review_screen())

    @on(MediaGallery.Loaded)
    def _resize_panel(self) -> None:
        self.query_one(CardPanel).refresh(layout=True)

    @property
    def _has_next_page(self) -> bool:
        return self._pane.scroll_y < self._pane.max_scroll_y

    def _update_buttons(self) -> None:
        label, color = ("More ↓", "primary") if self._has_next_page else ("Start the cards", "success")
        lab_buttons = (
            ButtonSpec(label=f"Lab: {lab.title}", caption=str(i + 1) if i else "l", action=f"open_lab({i})")
            for i, lab in enumerate(self._labs)
        )
        self._button_row.set_buttons(
            ButtonSpec(label=label, caption="Space", action="advance", color=color), *lab_buttons
        )
