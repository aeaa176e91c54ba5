"""A virtualized list, whose cost does not depend on its length."""

from collections.abc import Callable
from typing import override

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual

from quizapp.tui.widgets.markdown import fit_to_width
lazy from quizapp.tui.widgets.find_prompt import FindPrompt

CURSOR_WIDTH = 2

_FIND_ROW_WIDTH = 200  # wide enough that a row is not truncated


class VirtualList(ScrollView, can_focus=True):
    """A list with a cursor that calls `render_row(index, width)` for the visible rows only.

    A click moves the cursor. A click on the cursor's row runs the screen's `click_action`.
    """

    DEFAULT_CSS = "VirtualList { overflow-x: hidden; scrollbar-gutter: stable; text-wrap: nowrap; }"
    ALLOW_SELECT = False
    BINDINGS = [
        Binding("up,k", "move_cursor(-1)", show=False, priority=True),
        Binding("down,j", "move_cursor(1)", show=False, priority=True),
        Binding("pageup", "move_page(-1)", show=False, priority=True),
        Binding("pagedown", "move_page(1)", show=False, priority=True),
        Binding("home,g", "go_to_row(0)", show=False, priority=True),
        Binding("end,G", "go_to_row(-1)", show=False, priority=True),
    ]

    class CursorMoved(Message):
        """Posted when the cursor moves or the rows change."""

    def __init__(self, render_row: Callable[[int, int], Content], click_action: str = "") -> None:
        super().__init__()
        self._render_row, self._click_action = render_row, click_action
        self.row_count = self.cursor_index = 0

    def set_row_count(self, row_count: int, cursor_index: int | None = None) -> None:
        """Redraw the list with `row_count` rows. By default the cursor keeps its index."""
        self.row_count = row_count
        self.virtual_size = Size(0, row_count)
        self.move_cursor_to(self.cursor_index if cursor_index is None else cursor_index)

    def move_cursor_to(self, index: int) -> None:
        """Move the cursor to `index`, clamped to the list, and scroll it into view."""
        self.cursor_index = max(0, min(index, self.row_count - 1))
        self._scroll_to_cursor()
        self.refresh()
        self.post_message(self.CursorMoved())

    def get_row_text(self, index: int) -> str:
        """Return the text of row `index` that `/` searches."""
        return self._render_row(index, _FIND_ROW_WIDTH).plain

    def action_find(self) -> None:
        if self.row_count:
            self.app.push_screen(FindPrompt(self.row_count, self.cursor_index, self.get_row_text, self.move_cursor_to))

    def action_move_cursor(self, offset: int) -> None:
        self.move_cursor_to(self.cursor_index + offset)

    def action_move_page(self, offset: int) -> None:
        self.action_move_cursor(offset * self.size.height)

    def action_go_to_row(self, index: int) -> None:
        self.move_cursor_to(index % max(1, self.row_count))

    def on_resize(self) -> None:
        self._scroll_to_cursor()

    async def on_click(self, event: events.Click) -> None:
        index = self.scroll_offset.y + event.y - self.gutter.top
        if self._click_action and index == self.cursor_index < self.row_count:
            await self.screen.run_action(self._click_action)
        elif 0 <= index < self.row_count:
            self.move_cursor_to(index)

    @override
    def render_line(self, y: int) -> Strip:
        index, width = self.scroll_offset.y + y, self.scrollable_content_region.width
        if index >= self.row_count:
            return Strip.blank(width, self.rich_style)
        row_width = max(1, width - CURSOR_WIDTH)
        row = fit_to_width(self._render_row(index, row_width), row_width)
        if index == self.cursor_index:
            row = Content.assemble(("▌ ", "$primary"), row).stylize_before("on $primary 20%")
        else:
            row = row.pad_left(CURSOR_WIDTH)
        return Visual.to_strips(self, row, width, 1, self.visual_style, pad=True)[0]

    def _scroll_to_cursor(self) -> None:
        if self.size.height:
            self.scroll_to_region(Region(0, self.cursor_index, 1, 1), animate=False, immediate=True)
