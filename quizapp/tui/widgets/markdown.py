"""Typeset Markdown that reflows to the available width. Card text is never parsed as Textual markup."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import override

from textual.binding import Binding
from textual.content import Content, Span
from textual.geometry import Size
from textual.widget import Widget

from quizapp.tui.textual_patches import PatchedVerticalScroll
from quizapp.typeset import TextRole, strip_control_characters, typeset_markdown

MUTED_STYLE = "$foreground-muted"  # Textual renders $text-muted at full opacity in a span
FAINT_STYLE = "$foreground 25%"
WARNING_STYLE = "$text-warning"
MIN_TEXT_WIDTH = 10

_STYLES_BY_ROLE = {
    TextRole.STRONG: "bold",
    TextRole.EMPHASIS: "italic",
    TextRole.STRIKETHROUGH: "strike",
    TextRole.CODE: "on $foreground 8%",
    TextRole.MATH: "$text-secondary",
    TextRole.LINK: "underline $text-primary",
    TextRole.HEADING: "bold $text-primary",
    TextRole.MUTED: "$foreground 50%",
    TextRole.HIGHLIGHT: "bold $text-accent",
    TextRole.ERROR: WARNING_STYLE,
    TextRole.KEYWORD: "$text-primary",
    TextRole.STRING: "$text-success",
    TextRole.NUMBER: "$text-accent",
    TextRole.COMMENT: "italic $foreground-muted",
    TextRole.NAME: "$text-secondary",
}

# Markdown source, rendered content, or a function that renders content for a width.
type TextBlock = str | Content | Callable[[int], Content]


@dataclass(frozen=True)
class LabeledBlock:
    """A `TextBlock` that puts `label` before `markdown`, with a hanging indent."""

    label: Content
    markdown: str

    def __call__(self, width: int) -> Content:
        indent = self.label.cell_length
        lines = render_text_block(self.markdown, max(MIN_TEXT_WIDTH, width - indent)).split(allow_blank=True)
        return self.label + Content("\n" + " " * indent).join(lines)


class BlockGroup:
    """A `TextBlock` that stacks the non-empty `blocks` with no blank line between them."""

    def __init__(self, blocks: Iterable[TextBlock]) -> None:
        self._blocks = list(filter(None, blocks))

    def __call__(self, width: int) -> Content:
        return join_lines(render_text_block(block, width) for block in self._blocks)


class MarkdownView(Widget):
    """Shows the non-empty `blocks` with a blank line between them."""

    DEFAULT_CSS = "MarkdownView { height: auto; }"

    def __init__(self, *blocks: TextBlock, id: str | None = None) -> None:
        super().__init__(id=id)
        self._blocks = blocks
        self._content_by_width: dict[int, Content] = {}

    def set_blocks(self, *blocks: TextBlock, layout: bool = True) -> None:
        """Replace the blocks. A view with a fixed size can pass `layout=False` to skip the layout pass."""
        if blocks != self._blocks:
            self._blocks, self._content_by_width = blocks, {}
            self.refresh(layout=layout)

    @override
    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        content = self._render_blocks(width)
        return content.get_height({}, max(1, width)) if content else 0

    @override
    def render(self) -> Content:
        return self._render_blocks(self.content_size.width)

    def _render_blocks(self, width: int) -> Content:
        if width not in self._content_by_width:
            contents = (render_text_block(block, max(MIN_TEXT_WIDTH, width)) for block in self._blocks if block)
            self._content_by_width = {width: Content("\n\n").join(contents)}
        return self._content_by_width[width]


class ScrollPane(PatchedVerticalScroll):
    """A scrolling container that reserves space for its scrollbar, so text does not reflow when that appears."""

    DEFAULT_CSS = "ScrollPane { scrollbar-gutter: stable; }"
    BINDINGS = [
        Binding("k", "scroll_up", show=False),
        Binding("j", "scroll_down", show=False),
        Binding("g", "scroll_home", show=False),
        Binding("G", "scroll_end", show=False),
    ]


def render_text_block(block: TextBlock, width: int) -> Content:
    if isinstance(block, Content):
        return block
    return _render_markdown(block, width) if isinstance(block, str) else block(width)


def render_plain_text(text: str, style: str = "") -> Content:
    """Render untrusted `text` literally, without its control characters."""
    return Content.styled(strip_control_characters(text), style)


def render_horizontal_rule(width: int) -> Content:
    return Content.styled("─" * width, "$foreground 20%")


def join_lines(lines: Iterable[Content | str]) -> Content:
    return Content("\n").join(lines)


def fit_to_width(content: Content, width: int) -> Content:
    """Pad `content` to `width` cells, or truncate it with an ellipsis."""
    return content.truncate(max(1, width), ellipsis=True, pad=True)


@lru_cache(maxsize=64)
def _render_markdown(markdown: str, width: int) -> Content:
    styled = typeset_markdown(markdown, width)
    return Content(styled.text, [Span(span.start, span.end, _STYLES_BY_ROLE[span.role]) for span in styled.spans])
