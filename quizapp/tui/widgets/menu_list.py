"""A list of labeled values or commands, which menus and option forms share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from textual.binding import Binding
from textual.content import Content

from quizapp.tui.widgets.list_view import VirtualList
from quizapp.tui.widgets.markdown import MUTED_STYLE, fit_to_width, render_plain_text

_COLUMN_GAP = 3


@dataclass(frozen=True, kw_only=True)
class MenuItem:
    """One row. `on_select` may raise QuizappError.

    Attributes:
        value: The text after the label, such as a setting's value or a command's key.
        note: Muted text after the value.
        description: A longer explanation, which a form shows while the cursor is on the row.
        is_primary: Whether the row is the form's main action, and therefore highlighted.
    """

    label: str
    on_select: Callable[[], object]
    value: str = ""
    note: str = ""
    description: str = ""
    is_primary: bool = False


class MenuList(VirtualList):
    """Rows of `MenuItem`. Enter or a click on the cursor's row runs the screen's `select_item` action."""

    DEFAULT_CSS = "MenuList { height: 1; }"
    BINDINGS = [Binding("enter", "screen.select_item", "Select"), Binding("space", "screen.select_item", show=False)]

    def __init__(self) -> None:
        super().__init__(self._render_item, click_action="select_item")
        self._items: Sequence[MenuItem] = ()
        self._label_width = self._value_width = 0

    @property
    def selected_item(self) -> MenuItem:
        return self._items[self.cursor_index]

    def set_items(self, items: Sequence[MenuItem], cursor_index: int | None = None) -> None:
        """Show `items`. By default the cursor keeps its index."""
        self._items = items
        self._label_width = max((Content(item.label).cell_length for item in items if item.value), default=0)
        self._value_width = max((Content(item.value).cell_length for item in items if item.note), default=0)
        self.styles.height = len(items)
        self.set_row_count(len(items), cursor_index)

    def _render_item(self, index: int, width: int) -> Content:
        item = self._items[index]
        label = render_plain_text(" ".join(item.label.split()), "bold $text-success" if item.is_primary else "")
        if not item.value:
            return label
        value = render_plain_text(item.value, "bold $text-primary")
        return Content.assemble(
            fit_to_width(label, min(self._label_width, width // 2)).pad_right(_COLUMN_GAP),
            value.pad_right(max(0, self._value_width - value.cell_length) + _COLUMN_GAP),
            render_plain_text(item.note, MUTED_STYLE),
        )
