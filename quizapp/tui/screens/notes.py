"""The Notes screen, which shows each topic's notes and opens its labs."""

from collections.abc import Sequence
from functools import cached_property
from typing import override

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content

from quizapp.cards.parsing.splitter import Topic
from quizapp.labs.registry import LabInfo, resolve_lab_names
from quizapp.tui.base_app import BaseApp
from quizapp.tui.base_screen import BaseScreen, Panel
from quizapp.tui.widgets.answer_input import TextInput
from quizapp.tui.widgets.bars import ButtonRow, ButtonSpec
from quizapp.tui.widgets.list_view import VirtualList
from quizapp.tui.widgets.markdown import MarkdownView, ScrollPane, fit_to_width, render_plain_text
from quizapp.typeset import typeset_single_line
lazy from quizapp.tui.screens.labs.screen import LabScreen


def open_notes_screen(app: BaseApp, topics: Sequence[Topic]) -> None:
    """Open the notes of `topics`, or tell the user that there are none."""
    if topics:
        app.push_screen(NotesScreen(topics))
    else:
        app.show_notification("There are no notes here. A deck's notes are the prose between its cards.")


class NotesScreen(BaseScreen):
    """Shows one of `topics` at a time, and typesets only that one. A wide terminal also lists them in a sidebar."""

    HELP_MARKDOWN = """
| Key | |
|---|---|
| ↑ ↓ or k j | Scroll |
| Space | The next page, and then the next topic |
| ← → | The previous or the next topic |
| / or t | List the topics, and type to find one by its name or its text |
| l, or 1 to 9 | Open a lab that goes with this topic |
"""
    AUTO_FOCUS = "ScrollPane"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]
    DEFAULT_CSS = """
    NotesScreen > Horizontal { align-horizontal: center; }
    NotesScreen #sidebar { display: none; padding: 1 1 0 1; }
    NotesScreen #sidebar TextInput { display: none; }
    NotesScreen #notes { max-width: 100; }
    NotesScreen ScrollPane { padding: 1 1 0 2; }
    NotesScreen ButtonRow { height: 3; padding: 0 2 1 2; }
    NotesScreen.-wide #sidebar { width: 46; padding: 1 0 0 1; }
    NotesScreen.-wide.-multiple-topics #sidebar { display: block; }
    NotesScreen.-searching #sidebar, NotesScreen.-searching #sidebar TextInput { display: block; }
    NotesScreen.-searching.-narrow #notes { display: none; }
    """
    BINDINGS = [
        Binding("enter", "end_search", "Read", priority=True),
        Binding("up", "select_match(-1)", show=False),
        Binding("down", "select_match(1)", show=False),
        Binding("space", "show_next_page", "More"),
        Binding("right", "select_topic(1)", "Topic", key_display="←→", priority=True),
        Binding("left", "select_topic(-1)", show=False, priority=True),
        Binding("slash,t", "start_search", "Find a topic"),
        Binding("l", "open_lab(0)", "Lab"),
        *(Binding(str(index + 1), f"open_lab({index})", show=False) for index in range(9)),
        Binding("q", "back", show=False),
    ]

    def __init__(self, topics: Sequence[Topic]) -> None:
        super().__init__()
        self._topics = topics
        self._listed_indexes: Sequence[int] = range(len(topics))
        self._topic_index: int | None = None
        self._search_input = TextInput("Read", "Find a topic")
        self._topic_list = VirtualList(self._render_topic_row, click_action="end_search")
        self._topic_list.can_focus = False
        self._notes_view, self._button_row = MarkdownView(), ButtonRow()
        self._pane = ScrollPane(self._notes_view)
        self.set_class(len(topics) > 1, "-multiple-topics")

    @override
    def compose_body(self) -> ComposeResult:
        with Horizontal():
            yield Panel("Topics", self._search_input, self._topic_list, id="sidebar")
            yield Panel("Notes", self._pane, self._button_row, id="notes")

    def on_mount(self) -> None:
        self._topic_list.set_row_count(len(self._topics))
        self._show_selected_topic()

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "open_lab":
            return parameters[0] in range(len(self._get_labs()))
        if action in ("select_topic", "start_search"):
            return len(self._topics) > 1 and not self._is_searching
        return self._is_searching or action not in ("end_search", "select_match")

    def action_show_next_page(self) -> None:
        if self._pane.scroll_y < self._pane.max_scroll_y:
            self._pane.scroll_page_down()
        else:
            self.action_select_topic(1)

    def action_select_topic(self, offset: int) -> None:
        self._topic_list.action_move_cursor(offset)

    action_select_match = action_select_topic

    def action_start_search(self) -> None:
        self.add_class("-searching")
        self.set_focus(self._search_input)

    def action_end_search(self) -> None:
        self._show_selected_topic()
        self.remove_class("-searching")
        with self.prevent(TextInput.Changed):
            self._search_input.clear()
        self._listed_indexes = range(len(self._topics))
        self._topic_list.set_row_count(len(self._topics), self._topic_index)
        self.set_focus(self._pane)

    @override
    def action_back(self) -> None:
        if self._is_searching:
            self.action_end_search()
        else:
            super().action_back()

    def action_open_lab(self, index: int) -> None:
        self.app.push_screen(LabScreen(self._get_labs()[index]))

    @property
    def _is_searching(self) -> bool:
        return self.has_class("-searching")

    @cached_property
    def _casefolded_topics(self) -> list[tuple[str, str]]:
        return [(topic.name.casefold(), topic.notes.casefold()) for topic in self._topics]

    def _get_labs(self) -> list[LabInfo]:
        return resolve_lab_names(self._topics[self._topic_index or 0].lab_names)

    @on(TextInput.Changed)
    def _filter_topics(self, event: TextInput.Changed) -> None:
        """List the topics that contain the query, with matches in the name first."""
        query, topics = event.value.strip().casefold(), self._casefolded_topics
        matches = (index for index, (name, notes) in enumerate(topics) if query in name or query in notes)
        self._listed_indexes = sorted(matches, key=lambda index: query not in topics[index][0])
        self._topic_list.set_row_count(len(self._listed_indexes), 0 if query else self._topic_index)

    @on(VirtualList.CursorMoved)
    def _show_selected_topic(self) -> None:
        if self._listed_indexes and (index := self._listed_indexes[self._topic_list.cursor_index]) != self._topic_index:
            self._show_topic(index)
        if self._is_searching:
            self._search_input.border_subtitle = f"{len(self._listed_indexes):,} found"

    def _show_topic(self, index: int) -> None:
        self._topic_index, topic = index, self._topics[index]
        status = f"{index + 1:,} of {len(self._topics):,}" if len(self._topics) > 1 else ""
        self.title_bar.set_text(f"Notes › {_format_topic_title(topic)}", status)
        self._notes_view.set_blocks(topic.name and f"## {topic.name}", topic.notes)
        self._pane.reset_scroll()
        buttons = [
            ButtonSpec(label=f"Lab: {lab.title}", caption=str(i + 1) if i else "l", action=f"open_lab({i})")
            for i, lab in enumerate(self._get_labs())
        ]
        self._button_row.display = bool(buttons)
        self._button_row.set_buttons(*buttons)
        self.refresh_bindings()

    def _render_topic_row(self, index: int, width: int) -> Content:
        topic = self._topics[self._listed_indexes[index]]
        badge = render_plain_text(" lab" if resolve_lab_names(topic.lab_names) else "", "$text-accent")
        return fit_to_width(render_plain_text(_format_topic_title(topic)), width - len(badge)) + badge


def _format_topic_title(topic: Topic) -> str:
    """Return the name of `topic` or, if it has none, the first line of its notes."""
    return typeset_single_line(topic.name or topic.notes.strip()[:200].partition("\n")[0])
