"""Lexical rules that the deck parser and writer share: line markers, verbatim spans, and math and code regions."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from quizapp.cards.answer_types import TEXT_ANSWER_KEYWORDS
from quizapp.cards.diagnostics import DeckError
lazy from quizapp.typeset.markdown.math_extraction import MATH_PLACEHOLDER_PATTERN, extract_math


def _build_lenient_marker_regex(word_regex: str) -> str:
    """Return a regex for a marker as it is commonly mistyped: `q:`, `Q :`, ` Q:`, `Q：`, `Question:`, `**Q:**`."""
    colon = r"[ \t\xa0\u202f]{0,2}[:：]"
    word = rf"(?i:{word_regex})"
    return rf"[ \xa0]{{0,3}}(?:{word}{colon}|\*\*{word}(?:{colon}\*\*|\*\*{colon}))"


CARD_MARKER_REGEX = r"[QC]:"
ANSWER_MARKER_REGEX = r"A:"
TERM_MARKER_REGEX = r"T:"
DEFINITION_MARKER_REGEX = r"D:"
DIRECTIVE_MARKER_REGEX = r"@[A-Za-z]"
FIELD_MARKER_REGEX = rf"(?:{CARD_MARKER_REGEX}|{ANSWER_MARKER_REGEX}|{DIRECTIVE_MARKER_REGEX})"
CHOICE_MARKER_REGEX = r"[-*+] +\[[ xX]?\](?= |\n|\Z)"
HORIZONTAL_RULE_REGEX = r"---+(?=\n|\Z)"
HEADING_MARKER_REGEX = r"##?(?=[ \t\xa0]|\n|\Z)"  # some keyboard layouts produce a no-break space after #
LIST_MARKER_REGEX = r"(?:\d{1,9}[.)]|[-*+])(?: |(?=\n)|\Z)"
CODE_SPAN_REGEX = r"(?P<backticks>`{1,3}+)(?!`)[^\n]*?(?<!`)(?P=backticks)(?!`)"

LENIENT_QUESTION_MARKER_REGEX = _build_lenient_marker_regex("q|question")
LENIENT_CLOZE_MARKER_REGEX = _build_lenient_marker_regex("c")
LENIENT_ANSWER_MARKER_REGEX = _build_lenient_marker_regex("a|answer")
LENIENT_FIELD_MARKER_REGEX = _build_lenient_marker_regex("[qca]|question|answer")

# A field marker is escaped with a backslash. Markdown has its own meaning for a backslash before a rule,
# heading or list item, so those are escaped with one space and still render as Markdown.
BACKSLASH_ESCAPABLE_REGEX = rf"\\*(?:{LENIENT_FIELD_MARKER_REGEX}|{TERM_MARKER_REGEX}|{DIRECTIVE_MARKER_REGEX})"
SPACE_ESCAPABLE_REGEX = rf"(?:{HORIZONTAL_RULE_REGEX}|{HEADING_MARKER_REGEX}|{CHOICE_MARKER_REGEX})"

MASK_CHARACTER = "\0"
DIRECTIVE_OR_CHOICE_PATTERN = re.compile(rf"\n(?:{DIRECTIVE_MARKER_REGEX}|{CHOICE_MARKER_REGEX})")
ESCAPED_BRACKET_PATTERN = re.compile(r"\\[\[\]\\]")

_MAX_LINE_PREFIX_LENGTH = 40
_MAX_FENCE_LENGTH = 32
_PLAIN_TEXT_DIRECTIVE_REGEX = rf"\n@(?:id|tags|{'|'.join(TEXT_ANSWER_KEYWORDS)}) [^\n]*"
_FENCE_REGEX = r"(?P<fence>```++(?=[^`\n]*+(?:\n|\Z))|~~~+)"
_TOKEN_PATTERN = re.compile(rf"{_PLAIN_TEXT_DIRECTIVE_REGEX}|\\.|\$\$|<!--|{_FENCE_REGEX}|{CODE_SPAN_REGEX}|`+")
_LINE_PREFIX_PATTERN = re.compile(
    rf"(?:{LENIENT_FIELD_MARKER_REGEX})?[ \t]*(?:(?:{CHOICE_MARKER_REGEX}|{LIST_MARKER_REGEX}) *)?"
)
_CLOZE_BLOCK_PATTERN = re.compile(rf"{LENIENT_CLOZE_MARKER_REGEX}|{TERM_MARKER_REGEX}")
_CARD_LINE_PATTERN = re.compile(rf"\n{CARD_MARKER_REGEX}")
_DECK_SAMPLE_START_PATTERN = re.compile(rf"(?:markdown|md)\n|\w*\n(?:{CARD_MARKER_REGEX}|{TERM_MARKER_REGEX}|---\n)")
_FIELD_LINE_PATTERN = re.compile(rf"\n{FIELD_MARKER_REGEX}")
_COMMENT_DELIMITER_PATTERN = re.compile("<!--|-->")
_CODE_TOKEN_PATTERN = re.compile(rf"\\.|{CODE_SPAN_REGEX}|`+")


class VerbatimKind(Enum):
    CODE_FENCE = "code fence"
    MATH_BLOCK = "$$ block"
    COMMENT = "comment"


class VerbatimSpan(NamedTuple):
    """A span in which no line is deck structure. If unclosed, it covers only its opening delimiter."""

    kind: VerbatimKind
    start: int
    end: int
    is_closed: bool


class RegionKind(Enum):
    TEXT = 0
    MATH = 1
    CODE = 2


class RegionMap:
    """Classifies each offset of comment-free Markdown as text, math or code, as the typesetter does."""

    def __init__(self, text: str, *, is_cloze: bool = False) -> None:
        self._kinds = bytearray(len(text) + 1)
        if "`" in text or "~~~" in text:
            self._add_code_regions(text)
        if "$" in text or "\\" in text:
            self._add_math_regions(ESCAPED_BRACKET_PATTERN.sub("..", text) if is_cloze else text)

    def get_kind_at(self, offset: int) -> RegionKind:
        return RegionKind(self._kinds[offset])

    def _add_code_regions(self, text: str) -> None:
        for span in iter_verbatim_spans(text):
            if span.is_closed and span.kind is VerbatimKind.CODE_FENCE:
                self._add_region(RegionKind.CODE, span.start, span.end)
        for token in _CODE_TOKEN_PATTERN.finditer(mask_verbatim_spans(text)[0]):
            if token["backticks"]:
                self._add_region(RegionKind.CODE, *token.span())

    def _add_math_regions(self, text: str) -> None:
        template, formulas = extract_math(text.replace("\ufdd0", " ").replace("-->", "--x"))
        offset = 0
        for preceding_text, formula in zip(MATH_PLACEHOLDER_PATTERN.split(template)[::2], formulas, strict=False):
            offset += len(preceding_text) - preceding_text.count("\\>")  # extract_math may insert these backslashes
            start = max(offset, text.find(formula.source, offset))
            offset = start + len(formula.source)
            self._add_region(RegionKind.MATH, start, offset)

    def _add_region(self, kind: RegionKind, start: int, end: int) -> None:
        self._kinds[start:end] = bytes([kind.value]) * (end - start)


def is_cloze_block(text: str) -> bool:
    return _CLOZE_BLOCK_PATTERN.match(text) is not None


def has_verbatim_delimiter(text: str) -> bool:
    # Searching for a single character is several times faster than for a longer string.
    if "`" in text or "$" in text or "<" in text or "~" in text:
        return "```" in text or "$$" in text or "<!--" in text or "~~~" in text
    return False


def iter_verbatim_spans(text: str) -> Iterator[VerbatimSpan]:
    """Yield the code fences, `$$` blocks and comments of `text`."""
    offset = 0 if has_verbatim_delimiter(text) else len(text)
    while token := _TOKEN_PATTERN.search(text, offset):
        offset = token.end()
        if token[0] == "$$":
            kind, end = VerbatimKind.MATH_BLOCK, _find_math_end(text, token)
        elif token[0] == "<!--":
            delimiter = _COMMENT_DELIMITER_PATTERN.search(text, offset)
            kind, end = VerbatimKind.COMMENT, delimiter.end() if delimiter and delimiter[0] == "-->" else None
        elif (
            token["fence"] and len(token[0]) <= _MAX_FENCE_LENGTH and _get_line_prefix(text, token.start()) is not None
        ):
            kind, end = VerbatimKind.CODE_FENCE, _find_fence_end(text, token)
        else:
            continue
        yield VerbatimSpan(kind, token.start(), end or offset, is_closed=end is not None)
        if end:
            offset = end
        elif kind is VerbatimKind.CODE_FENCE:
            offset = _find_next_match(_CARD_LINE_PATTERN, text, offset)


def mask_verbatim_spans(text: str) -> tuple[str, list[VerbatimSpan]]:
    """Return `text` with its closed spans overwritten by `MASK_CHARACTER`, and its unclosed fences and comments."""
    segments, unclosed_spans, offset = [], [], 0
    for span in iter_verbatim_spans(text):
        if span.is_closed:
            segments += [text[offset : span.start], MASK_CHARACTER * (span.end - span.start)]
            offset = span.end
        elif span.kind is not VerbatimKind.MATH_BLOCK:  # a lone $$ may be a price or a shell variable
            unclosed_spans.append(span)
    return "".join([*segments, text[offset:]]), unclosed_spans


def strip_comments(text: str) -> str:
    if "<!--" not in text:
        return text
    segments, offset = [], 0
    for kind, start, end, is_closed in iter_verbatim_spans(text):
        if kind is VerbatimKind.COMMENT and is_closed:
            segments.append(text[offset:start])
            spans_whole_lines = text[start - 1 : start] == "\n" == text[end : end + 1]
            offset = end + spans_whole_lines
    return "".join([*segments, text[offset:]])


def build_unclosed_span_error(span: VerbatimSpan, text: str, line_number: int) -> DeckError:
    """Return the error for an unclosed `span` of `text`, which starts at `line_number`."""
    delimiter = "-->" if span.kind is VerbatimKind.COMMENT else "a line of the same backticks or tildes"
    line_number += text.count("\n", 0, span.start)
    return DeckError(line_number, f"This {span.kind.value} is never closed", f"End it with {delimiter}.")


def find_arrow_offsets(text: str) -> list[int]:
    """Return the offset of each `=>` in `text` that is outside math and code, or that starts a paragraph."""
    if "=>" not in text:
        return []
    region_map = RegionMap(text)
    offsets = (arrow.start() for arrow in re.finditer("=>", mask_verbatim_spans(text)[0]))
    return [
        offset
        for offset in offsets
        if region_map.get_kind_at(offset) is RegionKind.TEXT or text.endswith("\n\n", 0, offset)
    ]


def split_at_arrow(text: str) -> tuple[str, str]:
    """Split a choice into its text and the feedback after its first `=>`."""
    offset = next(iter(find_arrow_offsets(text)), len(text))
    return text[:offset], text[offset + 2 :]


def _find_next_match(pattern: re.Pattern[str], text: str, offset: int) -> int:
    match = pattern.search(text, offset)
    return match.start() if match else len(text)


def _get_line_prefix(text: str, offset: int) -> str | None:
    """Return the text before `offset` on its line, or None unless it is only indentation and markers."""
    prefix = text[max(0, offset - _MAX_LINE_PREFIX_LENGTH) : offset].rpartition("\n")[2]
    return prefix if len(prefix) < _MAX_LINE_PREFIX_LENGTH and _LINE_PREFIX_PATTERN.fullmatch(prefix) else None


def _find_fence_end(text: str, opener: re.Match[str]) -> int | None:
    """Return where the fence at `opener` ends, or None if it is unclosed.

    A fence that contains a card marker counts as unclosed if its apparent end opens a fence in a later card,
    unless it is evidently a sample of deck syntax, as in a README.
    """
    offset = opener.end()
    is_deck_sample = text.endswith("\n\n", 0, opener.start()) and _DECK_SAMPLE_START_PATTERN.match(text, offset)
    for end, can_close in _iter_fence_lines(text, opener[0], offset, len(text)):
        if not (is_deck_sample and can_close) and _CARD_LINE_PATTERN.search(text, offset, end):
            field_end = _find_next_match(_FIELD_LINE_PATTERN, text, end)
            later_lines = list(_iter_fence_lines(text, opener[0], end, field_end))
            opens_next_fence = not can_close or (len(later_lines) % 2 == 1 and later_lines[0][1])
            return None if opens_next_fence else end
        if can_close:
            return end
        offset = end
    return None


def _iter_fence_lines(text: str, fence: str, start: int, end: int) -> Iterator[tuple[int, bool]]:
    """Yield the end offset of each line that can open or close `fence`, and whether it can close it."""
    for line in re.compile(rf"{fence}+(?P<info>[^\n]*)").finditer(text, start, end):
        prefix = _get_line_prefix(text, line.start())
        if prefix is not None and fence[0] not in line["info"]:
            yield line.end(), not (prefix + line["info"]).strip()


def _find_math_end(text: str, opener: re.Match[str]) -> int | None:
    """Return where the `$$` block at `opener` ends, or None if it is unclosed.

    A block may contain a field marker only if it is laid out as a display block, and a card marker only if
    it also has no blank line and its closing `$$` does not pair with a later one.
    """
    content_start = opener.end()
    content_end = text.find("$$", content_start)
    if content_end < 0:
        return None
    end = content_end + 2
    if not _FIELD_LINE_PATTERN.search(text, content_start, content_end):
        return end
    is_display_block = _get_line_prefix(text, opener.start()) is not None or text[content_start] == "\n"
    if not is_display_block or (_get_line_prefix(text, content_end) or "").strip():
        return None
    if not _CARD_LINE_PATTERN.search(text, content_start, content_end):
        return end
    opens_next_block = text.count("$$", end, _find_next_match(_CARD_LINE_PATTERN, text, end)) % 2 == 1
    return None if opens_next_block or "\n\n" in text[content_start:content_end] else end
