"""The title bar, key binding bar, button row and progress line, and horizontal bar charts.

These change on every card, so each is a single widget that updates in one repaint. Textual's `Footer` and
`Button` mount a widget for each entry, which is too slow for that.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import override

from textual import events
from textual.binding import ActiveBinding, Binding
from textual.content import Content
from textual.widget import Widget

from quizapp.tui.widgets.markdown import FAINT_STYLE, MUTED_STYLE, fit_to_width, join_lines, render_plain_text
lazy from quizapp.plotting.bars import format_horizontal_bar

DEFAULT_PINNED_ACTIONS = ("back", "app.quit", "help")

_KEY_LABELS = {"question_mark": "?", "escape": "esc", "backspace": "⌫", "slash": "/"}
_KEY_GAP = 3


@dataclass(frozen=True, kw_only=True)
class ButtonSpec:
    """A button that runs the screen's `action`. `color` is the name of a theme color."""

    label: str
    caption: str
    action: str
    color: str = "primary"
    is_default: bool = False


class ButtonRow(Widget):
    """Two-line buttons of equal width."""

    DEFAULT_CSS = "ButtonRow { height: 2; text-wrap: nowrap; pointer: pointer; }"
    ALLOW_SELECT = False

    def __init__(self, *buttons: ButtonSpec) -> None:
        super().__init__()
        self._buttons = buttons

    def set_buttons(self, *buttons: ButtonSpec) -> None:
        self._buttons = buttons
        self.refresh()

    async def press_default_button(self) -> None:
        if button := next((button for button in self._buttons if button.is_default), None):
            await self.screen.run_action(button.action)

    @override
    def render(self) -> Content:
        labels, captions = [], []
        for button, width in self._get_button_widths():
            style = f"$text-{button.color} on ${button.color} {32 if button.is_default else 12}%"
            label = f"▸ {button.label} ◂" if button.is_default and len(self._buttons) > 1 else button.label
            labels.append(_center_label(label, width).stylize(f"bold {style}"))
            captions.append(_center_label(button.caption, width).stylize(style))
        return join_lines(Content(" ").join(line) for line in (labels, captions))

    async def on_click(self, event: events.Click) -> None:
        button = find_item_at(event.x - self.gutter.left, self._get_button_widths(), gap=1)
        if button and not _is_double_click(event):
            await self.screen.run_action(button.action)

    def _get_button_widths(self) -> list[tuple[ButtonSpec, int]]:
        count = len(self._buttons)
        available_width = max(count, self.content_size.width - (count - 1))
        return [(button, (available_width + index) // count) for index, button in enumerate(self._buttons)]


class TitleBar(Widget):
    """A title on the left and a status on the right. A title that is too long drops its leading breadcrumbs."""

    DEFAULT_CSS = "TitleBar { dock: top; height: 1; padding: 0 2; background: $panel; text-wrap: nowrap; }"

    def __init__(self, title: str = "", status: str = "") -> None:
        super().__init__()
        self._texts = title, status

    def set_text(self, title: str, status: str = "") -> None:
        if (title, status) != self._texts:
            self._texts = title, status
            self.refresh()

    @override
    def render(self) -> Content:
        title, status = (" ".join(text.splitlines()).replace("\t", " ") for text in self._texts)
        status_content = render_plain_text(f"  {status}" if status else "", MUTED_STYLE)
        available_width = self.content_size.width - status_content.cell_length
        while render_plain_text(title).cell_length > available_width and " › " in title:
            title = title.partition(" › ")[2]
        return fit_to_width(render_plain_text(title, "bold"), available_width) + status_content


class KeyBindingBar(Widget):
    """The screen's key bindings, each of which can be clicked.

    Those of `pinned_actions` are on the right, in that order. The others are on the left, as many as fit.
    """

    DEFAULT_CSS = "KeyBindingBar { dock: bottom; height: 1; padding: 0 2; background: $panel; text-wrap: nowrap; }"
    ALLOW_SELECT = False

    def __init__(self, pinned_actions: Sequence[str] = DEFAULT_PINNED_ACTIONS) -> None:
        super().__init__()
        self._pinned_actions = pinned_actions
        self._entry_widths: list[tuple[ActiveBinding | None, int]] = []

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh(), immediate=True)

    @override
    def render(self) -> Content:
        bindings: dict[str, ActiveBinding] = {}
        for active in self.screen.active_bindings.values():
            if active.binding.show:
                bindings.setdefault(active.binding.action, active)
        pinned = [bindings.pop(action) for action in self._pinned_actions if action in bindings]
        unpinned = sorted(bindings.values(), key=_get_display_order)
        entries = {active: _render_binding(active) for active in (*unpinned, *pinned)}
        free_width = (
            self.content_size.width + _KEY_GAP - sum(entry.cell_length + _KEY_GAP for entry in entries.values())
        )
        while free_width < 0 and (unpinned or pinned):
            free_width += entries[unpinned.pop() if unpinned else pinned.pop(0)].cell_length + _KEY_GAP
        cells = [
            *((active, entries[active].pad_right(_KEY_GAP)) for active in unpinned),
            (None, Content(" " * free_width)),
            *((active, entries[active].pad_right(_KEY_GAP)) for active in pinned),
        ]
        self._entry_widths = [(active, cell.cell_length) for active, cell in cells]
        return Content().join(cell for _, cell in cells).truncate(self.content_size.width)

    async def on_click(self, event: events.Click) -> None:
        active = find_item_at(event.x - self.gutter.left, self._entry_widths)
        if active and not _is_double_click(event):
            await self.app.run_action(active.binding.action, active.node)


class ProgressLine(Widget):
    """A thin progress bar."""

    DEFAULT_CSS = "ProgressLine { height: 1; text-wrap: nowrap; }"
    ALLOW_SELECT = False
    _fraction = 0.0

    def set_progress(self, completed: float, total: float) -> None:
        self._fraction = completed / total if total else 0.0
        self.refresh()

    @override
    def render(self) -> Content:
        return render_gauge(self._fraction, self.content_size.width, "$primary", track_style="$panel")


def render_gauge(fraction: float, width: int, style: str, track_style: str = FAINT_STYLE) -> Content:
    """Render a line of `width` cells whose first `fraction` is thick."""
    filled_width = round(fraction * width)
    return Content.assemble(("━" * filled_width, style), ("─" * (width - filled_width), track_style))


def render_count_bar(count: int, max_count: int, width: int, style: str) -> Content:
    """Render one bar of a chart in which `max_count` fills `width` cells. A nonzero `count` is always visible."""
    min_fraction = 1 / (8 * max(1, width)) if count else 0
    return Content.styled(format_horizontal_bar(max(min_fraction, count / max(1, max_count)), max(0, width)), style)


def find_item_at[T](x: int, item_widths: Iterable[tuple[T, int]], gap: int = 0) -> T | None:
    """Return the item that covers column `x` in a row of `item_widths`, each followed by `gap` cells."""
    for item, width in item_widths:
        x -= width + gap
        if x < 0:
            return item
    return None


def _is_double_click(event: events.Click) -> bool:
    """Return whether `event` is a second click, which would hit whatever the first click displayed."""
    return event.chain == 2


def _center_label(text: str, width: int) -> Content:
    if len(text) > width:
        text = text.strip("▸◂ ").partition(",")[0][:width]
    return Content(text.center(width))


def _get_display_order(active: ActiveBinding) -> tuple[int, int]:
    """Return a sort key: the innermost widget first, and then the order of declaration.

    Textual's own order changes with the focus, because a key keeps the position of the binding that it overrides.
    """
    node_class: type = type(active.node)
    return -len(active.node.ancestors), _get_action_indexes(node_class).get(active.binding.action, 0)


@cache
def _get_action_indexes(node_class: type) -> dict[str, int]:
    """Return the index of each action in the `BINDINGS` of `node_class`, after those of its base classes."""
    declared = (binding for base in reversed(node_class.__mro__) for binding in vars(base).get("BINDINGS", ()))
    actions = dict.fromkeys(binding.action for binding in Binding.make_bindings(declared))
    return {action: index for index, action in enumerate(actions)}


def _render_binding(active: ActiveBinding) -> Content:
    binding = active.binding
    key = binding.key_display or _KEY_LABELS.get(binding.key, binding.key).replace("ctrl+", "^")
    if not active.enabled:
        return Content.styled(f"{key} {binding.description}", "dim $foreground-muted")
    return Content.assemble((key, "bold $text-accent"), f" {binding.description}")
