"""A list in which rows can be selected, singly and in ranges, by keyboard and mouse."""

from collections.abc import Callable, Sequence
from typing import override

from textual import events
from textual.binding import Binding
from textual.content import Content

from quizapp.tui.widgets.list_view import CURSOR_WIDTH, VirtualList

CHECK_MARK_WIDTH = 2

_LEFT_MOUSE_BUTTON = 1


class MultiSelectList(VirtualList):
    """A `VirtualList` whose rows have ids. The selection is a set of ids, so it survives sorting.

    `render_row` draws the check mark of a selected row in its first `CHECK_MARK_WIDTH` cells.
    """

    BINDINGS = [
        Binding("space", "toggle_row", "Select", priority=True),
        Binding("v", "toggle_range", show=False, priority=True),
        Binding("a,ctrl+a", "toggle_all", show=False, priority=True),
        Binding("shift+up,K", "extend_range(-1)", show=False, priority=True),
        Binding("shift+down,J", "extend_range(1)", show=False, priority=True),
    ]

    def __init__(self, render_row: Callable[[int, int], Content]) -> None:
        super().__init__(render_row)
        self.row_ids: Sequence[int] = ()
        self._selected_ids: set[int] = set()  # without the open range
        self._anchor_index: int | None = None  # the open range extends from this row to the cursor
        self._is_range_sticky = False  # whether plain cursor movement extends the open range
        self._is_selection_transient = False  # whether the next cursor movement or selection key clears the selection

    @property
    def selected_ids(self) -> set[int]:
        indices = self._get_open_range()
        return self._selected_ids.union(self.row_ids[indices.start : indices.stop])

    @property
    def target_ids(self) -> list[int]:
        """The ids that an action applies to, in row order: the selection, or else the row under the cursor."""
        if selected_ids := self.selected_ids:
            return [row_id for row_id in self.row_ids if row_id in selected_ids]
        return list(self.row_ids[self.cursor_index : self.cursor_index + 1])

    def is_row_selected(self, index: int) -> bool:
        return index in self._get_open_range() or self.row_ids[index] in self._selected_ids

    def set_row_ids(self, row_ids: Sequence[int], cursor_index: int) -> None:
        """Replace the rows. Those that are no longer listed leave the selection, so that no action is invisible."""
        self._close_range()
        if self._selected_ids:
            self._selected_ids.intersection_update(row_ids)
        self.row_ids = row_ids
        self.cursor_index = cursor_index  # not a cursor movement, which would clear a transient selection
        self.set_row_count(len(row_ids))

    def clear_selection(self) -> None:
        self._selected_ids, self._anchor_index, self._is_selection_transient = set(), None, False
        self.move_cursor_to(self.cursor_index)

    def mark_selection_transient(self) -> None:
        """Keep the selection for further actions, until the user moves the cursor or starts another selection."""
        self._close_range()
        self._is_selection_transient = True
        self.move_cursor_to(self.cursor_index)

    @override
    def move_cursor_to(self, index: int) -> None:
        if index != self.cursor_index:
            self._clear_transient_selection()
        if not self._is_range_sticky:
            self._close_range()
        super().move_cursor_to(index)

    def action_toggle_row(self) -> None:
        if self._anchor_index is not None and self._is_range_sticky:
            self.action_toggle_range()
        elif self.row_count:
            self._toggle_row(self.cursor_index)
            self.move_cursor_to(self.cursor_index + 1)

    def action_toggle_range(self) -> None:
        """Open a range that follows the cursor, or close it."""
        if self._anchor_index is not None and self._is_range_sticky:
            self._close_range()
            self.move_cursor_to(self.cursor_index)
        else:
            self._extend_range_to(self.cursor_index)
            self._is_range_sticky = True

    def action_toggle_all(self) -> None:
        self._clear_transient_selection()
        self._close_range()
        self._selected_ids = set() if len(self._selected_ids) == self.row_count else set(self.row_ids)
        self.move_cursor_to(self.cursor_index)

    def action_extend_range(self, offset: int) -> None:
        self._extend_range_to(self.cursor_index + offset)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        index = self._get_row_index(event)
        if event.button != _LEFT_MOUSE_BUTTON or not 0 <= index < self.row_count:
            return
        if event.shift:
            self._extend_range_to(index)
        elif event.ctrl or event.meta or event.x < CURSOR_WIDTH + CHECK_MARK_WIDTH:
            self._toggle_row(index)
            self.move_cursor_to(index)
        else:
            self.clear_selection()
            self.move_cursor_to(index)
        self.capture_mouse()  # so that a drag can leave the list, which scrolls it

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self and (index := self._get_row_index(event)) != self.cursor_index:
            self._extend_range_to(index)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    @override
    async def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # `on_mouse_down` has moved the cursor, and moving it again would close the range

    def _get_row_index(self, event: events.MouseEvent) -> int:
        return self.scroll_offset.y + event.screen_y - self.content_region.y

    def _get_open_range(self) -> range:
        if self._anchor_index is None:
            return range(0)
        return range(min(self._anchor_index, self.cursor_index), max(self._anchor_index, self.cursor_index) + 1)

    def _clear_transient_selection(self) -> None:
        if self._is_selection_transient:
            self.clear_selection()

    def _extend_range_to(self, index: int) -> None:
        self._clear_transient_selection()
        if self._anchor_index is None:
            self._anchor_index, self._is_range_sticky = self.cursor_index, False
        super().move_cursor_to(index)

    def _close_range(self) -> None:
        if self._anchor_index is not None:
            self._selected_ids, self._anchor_index = self.selected_ids, None

    def _toggle_row(self, index: int) -> None:
        self._clear_transient_selection()
        self._close_range()
        self._selected_ids ^= {self.row_ids[index]}
