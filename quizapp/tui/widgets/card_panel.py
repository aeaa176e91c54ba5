"""The container that keeps a card's answer input and buttons next to its text."""

from typing import override

from textual.containers import Vertical
from textual.geometry import NULL_OFFSET, NULL_SPACING, Region, Size
from textual.layout import Layout, WidgetPlacement
from textual.widget import Widget

from quizapp.tui.widgets.markdown import ScrollPane

# A panel is centered as if it had at least this height, so that a question does not move when its answer shows.
_CENTERED_HEIGHT = 24


class CardPanel(Vertical):
    """A column that is as tall as its content or its `min-height` in cells. Mount it alone in a `CardArea`.

    If it does not fit, its `ScrollPane` child scrolls. Call `refresh(layout=True)` after that pane's content changes.
    """

    DEFAULT_CSS = "CardPanel { height: auto; }"


class _CardAreaLayout(Layout):
    """Sizes a `CardPanel`. In Textual's layouts, `height: auto` fills the parent if a child has a relative height."""

    name = "card-area"

    @override
    def arrange(self, parent: Widget, children: list[Widget], size: Size, greedy: bool = True) -> list[WidgetPlacement]:
        return [WidgetPlacement(self._get_region(panel, size), NULL_OFFSET, NULL_SPACING, panel) for panel in children]

    def _get_region(self, panel: Widget, size: Size) -> Region:
        gutter, min_height = panel.styles.gutter, panel.styles.min_height
        height = gutter.height + _compute_stacked_height(panel, size, panel.app.size, size.width - gutter.width)
        height = min(size.height, max(height, int(min_height.value) if min_height else 0))
        return Region(0, max(0, size.height - max(height, _CENTERED_HEIGHT)) // 2, size.width, height)


class CardArea(Widget):
    """Fills the screen's body, and centers one `CardPanel` in it."""

    DEFAULT_CSS = "CardArea { height: 1fr; max-width: 100; }"

    @property
    @override
    def layout(self) -> Layout:
        return _CardAreaLayout()


def _compute_stacked_height(parent: Widget, container: Size, viewport: Size, width: int) -> int:
    """Return the height that the children of `parent` need at `width`, with no scrolling."""
    total_height = 0
    for child in parent.displayed_children:
        styles = child.styles
        content_width = max(1, width - styles.margin.width - styles.gutter.width)
        if isinstance(child, ScrollPane):
            height = _compute_stacked_height(child, container, viewport, content_width - styles.scrollbar_size_vertical)
        elif styles.height and styles.height.is_cells:
            height = int(styles.height.value) - styles.gutter.height
        else:
            height = child.get_content_height(container, viewport, content_width)
        total_height += height + styles.gutter.height + styles.margin.height
    return total_height
