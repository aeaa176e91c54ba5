"""A lab's control panel, its metrics and its table of values."""

from collections.abc import Sequence
from typing import override

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.message import Message
from textual.widget import Widget

from quizapp.labs.base import LabControl, LabTable, Metric
from quizapp.tui.base_screen import BaseScreen
from quizapp.tui.widgets.list_view import VirtualList
from quizapp.tui.widgets.markdown import FAINT_STYLE, MarkdownView, join_lines

_LABEL_WIDTH = 9
_VALUE_WIDTH = 11
_TRACK_START = _LABEL_WIDTH + 1
_MAX_COLUMN_GAP = 4
_STYLES_BY_SOURCE = {"exact": "$text-secondary", "bound": "$text-accent", "simulated": "$text-primary"}


class ControlPanel(Widget):
    """One slider row for each of `controls`. `input_text`, the number being typed, replaces the selected value."""

    DEFAULT_CSS = "ControlPanel { text-wrap: nowrap; text-overflow: clip; pointer: pointer; }"
    ALLOW_SELECT = False

    class Changed(Message):
        """Posted when the mouse selects or changes a control."""

    def __init__(self, controls: Sequence[LabControl]) -> None:
        super().__init__()
        self.controls, self.selected_control = controls, controls[0]
        self.input_text = ""
        self.border_title = "Controls"

    def set_controls(self, controls: Sequence[LabControl]) -> None:
        self.controls = controls
        if self.selected_control not in controls:
            self.selected_control = controls[0]
        self.refresh()

    def move_selection(self, offset: int) -> None:
        index = self.controls.index(self.selected_control) + offset
        self.selected_control = self.controls[index % len(self.controls)]

    @override
    def render(self) -> Content:
        return join_lines(map(self._render_control, self.controls))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if not self._select_control_at(event.y):
            return
        track_x = event.x - self.gutter.left - _TRACK_START
        if track_x in (-1, self._track_width):  # the arrows at the ends
            self.selected_control.step(-1 if track_x < 0 else 1)
        elif 0 <= track_x < self._track_width:
            self.capture_mouse()
            self._drag_to(event.x)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._drag_to(event.x)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        if self._select_control_at(event.y):
            self.selected_control.step(1)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        if self._select_control_at(event.y):
            self.selected_control.step(-1)

    @property
    def _track_width(self) -> int:
        return max(2, self.size.width - _TRACK_START - 2 - _VALUE_WIDTH)

    def _select_control_at(self, y: int) -> bool:
        """Select the control in row `y`, and return whether there is one."""
        index = y - self.gutter.top
        if has_control := 0 <= index < len(self.controls):
            self.selected_control = self.controls[index]
            self.post_message(self.Changed())
        return has_control

    def _drag_to(self, x: int) -> None:
        track_x = x - self.gutter.left - _TRACK_START
        self.selected_control.set_fraction(max(0, min(track_x / (self._track_width - 1), 1)))
        self.post_message(self.Changed())

    def _render_control(self, control: LabControl) -> Content:
        is_selected = control is self.selected_control
        style = "$primary" if is_selected else "$foreground 45%"
        handle_x = round(control.fraction * (self._track_width - 1))
        value = f"{self.input_text[1 - _VALUE_WIDTH :]}▏" if is_selected and self.input_text else control.value_text
        row = Content.assemble(
            ("▌" if is_selected else " ", style),
            control.label.ljust(_LABEL_WIDTH - 1),
            (f"◂{'━' * handle_x}●", style),
            ("─" * (self._track_width - 1 - handle_x), FAINT_STYLE),
            ("▸ ", style),
            (value.ljust(_VALUE_WIDTH), "bold"),
        )
        return row.stylize_before("on $primary 15%") if is_selected else row


class ColumnFormatter:
    """Aligns `rows` in columns with the given `styles`: the first to the left, and the others to the right."""

    def __init__(self, rows: Sequence[Sequence[str]], styles: Sequence[str]) -> None:
        self._widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        self._styles = styles

    def format_row(self, row: Sequence[str], width: int) -> Content:
        """Lay out `row` in `width` cells. If it does not fit, truncate the first column and never a number."""
        label_width, *value_widths = self._widths
        gap = max(1, min((width - sum(self._widths)) // len(value_widths), _MAX_COLUMN_GAP))
        label_width = max(4, min(label_width, width - sum(value_widths) - gap * len(value_widths)))
        label, *values = row
        cells = [value.rjust(value_width + gap) for value, value_width in zip(values, value_widths, strict=True)]
        return Content.assemble(*zip([label[:label_width].ljust(label_width), *cells], self._styles, strict=True))


class LabTableScreen(BaseScreen):
    """Shows a lab's `table` under a summary of the `settings` that produced it."""

    DEFAULT_CSS = """
    LabTableScreen > MarkdownView, LabTableScreen > VirtualList { max-width: 110; }
    LabTableScreen #settings { margin: 1 0; padding: 0 2; color: $foreground-muted; }
    LabTableScreen #header { padding: 0 1 0 2; text-style: bold; text-wrap: nowrap; }
    """
    BINDINGS = [Binding("t,q", "back", show=False)]

    def __init__(self, title: str, settings: str, table: LabTable) -> None:
        super().__init__(f"{title} › Table")
        self._settings, self._rows = settings, table.rows
        names, _, sources = zip(*(header.partition("\n") for header in table.headers), strict=True)
        self._header_rows = names, sources
        styles = [_STYLES_BY_SOURCE.get(source.partition(" ")[0], "") for source in sources]
        self._formatter = ColumnFormatter([names, sources, *table.rows], styles)

    @override
    def compose_body(self) -> ComposeResult:
        yield MarkdownView(Content(self._settings), id="settings")
        yield MarkdownView(self._render_header, id="header")
        yield VirtualList(lambda index, width: self._formatter.format_row(self._rows[index], width))

    def on_mount(self) -> None:
        self.query_one(VirtualList).set_row_count(len(self._rows))

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "help"

    def _render_header(self, width: int) -> Content:
        return join_lines(self._formatter.format_row(row, width).truncate(width) for row in self._header_rows)


def render_metrics(metrics: Sequence[Metric], title: str, width: int) -> Content:
    """Render `title` above a row for each of `metrics`, with a column for each source that any of them has."""
    sources = [source for source in _STYLES_BY_SOURCE if any(getattr(metric, source) for metric in metrics)]
    header = [title, *sources]
    rows = [[metric.label, *(getattr(metric, source) for source in sources)] for metric in metrics]
    formatter = ColumnFormatter([header, *rows], ["", *(_STYLES_BY_SOURCE[source] for source in sources)])
    lines = (formatter.format_row(row, width) for row in rows)
    return join_lines([formatter.format_row(header, width).stylize("bold"), *lines])
