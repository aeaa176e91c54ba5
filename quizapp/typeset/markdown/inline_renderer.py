"""Render inline content for the terminal: text, formulas, links and media.

Text without Markdown syntax also passes through this module, so it must not load markdown-it.
"""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

lazy from markdown_it.token import Token

from quizapp.typeset.latex.fragment import MathFragment
from quizapp.typeset.styled_text import (
    HIGHLIGHT_END,
    HIGHLIGHT_START,
    ROLE_END_CODES,
    ROLE_START_CODES,
    TextRole,
    apply_muted_role,
    apply_role,
    join_blocks,
    strip_control_characters,
    strip_style_codes,
    wrap_text,
)
lazy from quizapp.typeset.latex.inline import format_script
lazy from quizapp.typeset.latex.layout import (
    render_display_math,
    render_inline_math,
    render_wrapped_math,
    should_render_as_block,
)

_ROLES_BY_TAG = {"strong": TextRole.STRONG, "em": TextRole.EMPHASIS, "s": TextRole.STRIKETHROUGH}
_AUDIO_EXTENSIONS = (".mp3", ".wav", ".ogg", ".oga", ".opus", ".m4a", ".flac", ".aac", ".spx")

# Control characters that are not style codes stand for display math and script tags until a paragraph is complete.
_DISPLAY_MATH_CODE = "\x00"
_CODES_BY_HTML_TAG = {
    "<u>": ROLE_START_CODES[TextRole.EMPHASIS],
    "</u>": ROLE_END_CODES[TextRole.EMPHASIS],
    "<sup>": "\x16",
    "<sub>": "\x17",
    "</sup>": "\x18",
    "</sub>": "\x18",
}
_SCRIPT_PATTERN = re.compile("([\x16\x17])([^\x00\x16-\x18]*)\x18")
_LINE_BREAKS_REGEX = r"(?:\s{0,9}+(?:\\newline(?![a-zA-Z])|\\\\(?!\[))){1,9}+\s*+"
_LEADING_BREAKS_PATTERN = re.compile(_LINE_BREAKS_REGEX)
_TRAILING_BREAKS_PATTERN = re.compile(rf"(?<!\\){_LINE_BREAKS_REGEX}\Z")
_SCRIPT_CODE_TRANSLATION = {0x16: "^", 0x17: "_", 0x18: ""}

type InlineSegment = str | MathFragment


class InlineRenderer:
    """Renders the paragraphs of one document. Pass them in order, since a highlight can span several.

    `is_single_line` omits rules, borders and display math. `is_linear` renders display math in one-line notation.
    """

    def __init__(self, *, is_single_line: bool = False, is_linear: bool = False) -> None:
        self.is_single_line = is_single_line
        self.media_targets: list[str] = []
        self._is_linear = is_linear
        self._highlight_depth = 0

    def render_lines(self, segments: Iterable[InlineSegment], width: int) -> list[str]:
        """Render a paragraph wrapped to `width` cells, with each display formula as a separate block."""
        text, display_fragments = self._join_segments(segments, None if self.is_single_line else width)
        if not display_fragments:
            return wrap_text(text, width)
        render_math = render_wrapped_math if self._is_linear else render_display_math
        leading_text, *trailing_texts = text.split(_DISPLAY_MATH_CODE)
        blocks = [_wrap_and_trim(leading_text, width)]
        for fragment, trailing_text in zip(display_fragments, trailing_texts, strict=True):
            punctuation = trailing_text[0] if re.match(r"[.,;:](?=\s|$)", trailing_text) else ""
            blocks.append(render_math(fragment, width, punctuation))
            blocks.append(_wrap_and_trim(trailing_text.removeprefix(punctuation), width))
        return join_blocks(blocks)

    def render_unwrapped_text(self, segments: Iterable[InlineSegment]) -> str:
        """Render `segments` without wrapping, with every formula in one-line notation."""
        return self._join_segments(segments, None)[0]

    def balance_highlight_markers(self, text: str) -> str:
        """Add the markers of a highlight that starts before `text` or ends after it."""
        prefix = HIGHLIGHT_START if self._highlight_depth else ""
        self._highlight_depth = max(self._highlight_depth + text.count(HIGHLIGHT_START) - text.count(HIGHLIGHT_END), 0)
        return prefix + text + (HIGHLIGHT_END if self._highlight_depth else "")

    def iter_segments(self, parent: Token) -> Iterator[InlineSegment]:
        """Convert the children of the inline or image token `parent` to styled text and math fragments."""
        url = link_text = ""
        for token in parent.children or []:
            if token.type == "link_open":
                url, link_text = _get_url(token, "href"), ""
                yield ROLE_START_CODES[TextRole.LINK]
            elif token.type == "link_close":
                is_url_redundant = url.removeprefix("mailto:") in (link_text, "")
                yield ROLE_END_CODES[TextRole.LINK] + ("" if is_url_redundant else " " + apply_muted_role(f"({url})"))
            else:
                link_text += token.content
                yield self._convert_token(token)

    def _convert_token(self, token: Token) -> InlineSegment:
        match token.type:
            case "math_inline" | "math_display":
                return MathFragment(latex=token.content, is_display=token.type == "math_display", source=token.info)
            case "code_inline":
                return apply_role(token.content, TextRole.CODE)
            case "image":
                return self._render_media(token)
            case "softbreak":
                return " "
            case "hardbreak" | "html_inline":  # the only tag without a code is <br>
                return _CODES_BY_HTML_TAG.get(token.content, "\n")
            case _ if token.tag in _ROLES_BY_TAG:
                return (ROLE_START_CODES if token.nesting > 0 else ROLE_END_CODES)[_ROLES_BY_TAG[token.tag]]
        return strip_control_characters(token.content)  # an entity can decode to a control character

    def _render_media(self, token: Token) -> str:
        target = strip_style_codes(_get_url(token, "src"))
        self.media_targets.append(target)
        media_type = "sound" if target.lower().endswith(_AUDIO_EXTENSIONS) else "image"
        # The file name is never shown: france.png would reveal the answer.
        alt_text = self.render_unwrapped_text(self.iter_segments(token))
        return apply_muted_role(f"[{media_type}: {alt_text}]" if alt_text else f"[{media_type}]")

    def _join_segments(self, segments: Iterable[InlineSegment], width: int | None) -> tuple[str, list[MathFragment]]:
        """Return the joined text and the fragments that need their own block. A `width` of None inlines them all."""
        parts, display_fragments = [], []
        for segment in _extract_line_breaks(segments):
            if isinstance(segment, str):
                parts.append(self.balance_highlight_markers(segment))
                continue
            fragment = segment._replace(latex=self.balance_highlight_markers(segment.latex))
            if width and should_render_as_block(fragment, width):
                display_fragments.append(fragment)
                parts.append(_DISPLAY_MATH_CODE)
            else:
                parts.append(render_inline_math(fragment))
        text = "".join(parts).replace(HIGHLIGHT_END + HIGHLIGHT_START, "").replace("\t", " ")
        text = _SCRIPT_PATTERN.sub(lambda match: format_script(_SCRIPT_CODE_TRANSLATION[ord(match[1])], match[2]), text)
        return text.translate(_SCRIPT_CODE_TRANSLATION), display_fragments


def _wrap_and_trim(text: str, width: int) -> list[str]:
    """Wrap `text` to `width`, and drop leading and trailing blank lines."""
    lines = wrap_text(text, width)
    nonblank_indices = [index for index, line in enumerate(lines) if strip_style_codes(line).strip()]
    return lines[nonblank_indices[0] : nonblank_indices[-1] + 1] if nonblank_indices else []


def _get_url(token: Token, attribute: str) -> str:
    return strip_control_characters(unquote(str(token.attrs[attribute]))).replace("\n", " ")


def _extract_line_breaks(segments: Iterable[InlineSegment]) -> Iterator[InlineSegment]:
    """Yield `segments` with one newline for each run of line breaks at the ends of inline formulas."""
    is_line_start, has_pending_break = True, False
    for segment in segments:
        has_leading_break = has_trailing_break = False
        if isinstance(segment, MathFragment):
            has_leading_break, segment, has_trailing_break = _split_outer_line_breaks(segment)
        has_pending_break |= has_leading_break
        if has_pending_break and isinstance(segment, str):
            segment = segment.lstrip(" ")
        if segment:
            if has_pending_break and not is_line_start and segment != "\n":
                yield "\n"
            yield segment
            is_line_start, has_pending_break = segment == "\n", False
        has_pending_break |= has_trailing_break


def _split_outer_line_breaks(fragment: MathFragment) -> tuple[bool, InlineSegment, bool]:
    r"""Return whether `fragment` starts with a line break, its remainder or "", and whether it ends with one.

    At either end of an inline formula, `\newline` breaks the line of the surrounding text.
    """
    latex = fragment.latex
    if fragment.is_display or not ("\\newline" in latex or "\\\\" in latex):
        return False, fragment, False
    start = leading.end() if (leading := _LEADING_BREAKS_PATTERN.match(latex)) else 0
    end = trailing.start() if (trailing := _TRAILING_BREAKS_PATTERN.search(latex, start)) else len(latex)
    return bool(leading), fragment._replace(latex=latex[start:end]) if start < end else "", bool(trailing)
