"""Minimal edits of a deck's text. Lines that an edit does not change keep their spacing and line endings."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from quizapp.cards.parsing.fields import find_answer_marker
from quizapp.cards.parsing.front_matter import MAX_FRONT_MATTER_LENGTH
from quizapp.cards.parsing.splitter import CardBlock, DeckOutline, normalize_deck_text, split_deck
from quizapp.cards.parsing.syntax import (
    DIRECTIVE_OR_CHOICE_PATTERN,
    HORIZONTAL_RULE_REGEX,
    VerbatimKind,
    iter_verbatim_spans,
    mask_verbatim_spans,
)
from quizapp.cards.writer import serialize_blocks
from quizapp.errors import QuizappError
from quizapp.typeset.latex.macros import MacroTable
lazy from quizapp.cards.parsing.front_matter_writer import set_front_matter_value

_LINE_PATTERN = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_RULE_PATTERN = re.compile(HORIZONTAL_RULE_REGEX)
_TAGS_LINE_PATTERN = re.compile(r"\n@tags(?![\w-]):?(?P<tags>.*(?:\n+[ \t].*)*)")  # with indented continuations
_TAG_PATTERN = re.compile(r"<!--.*?-->|(?:,?\s+|^)(?P<tag>(?:(?!, |<!--)\S)+)")


class DeckEditError(QuizappError):
    """An edit would change how other parts of the deck are parsed."""


class EditedDeck(NamedTuple):
    text: str
    outline: DeckOutline
    block_indices: list[int]  # for each block of `outline`, its index in the `DeckText`


class DeckText:
    """The text of a deck file, with pending edits.

    A block keeps its index through all edits. The appended blocks follow those of `outline`.
    """

    def __init__(self, text: str, default_name: str = "", source_macros: MacroTable = frozendict()) -> None:
        self.original_text = text
        self._default_name, self._source_macros = default_name, source_macros
        self.outline = split_deck(text, default_name, source_macros)
        self._blocks = list(self.outline.blocks)
        self._new_texts: dict[int, str] = {}  # by block index; "" removes the block
        self._settings: dict[str, str | list[str]] = {}
        self._leading_notes = ""

    def get_block(self, index: int) -> CardBlock:
        """Return the block at `index`, with its pending text."""
        block = self._blocks[index]
        return block._replace(text=self._new_texts[index]) if index in self._new_texts else block

    def replace_block(self, index: int, text: str) -> None:
        self._new_texts[index] = text

    def remove_block(self, index: int) -> str:
        """Remove the block at `index` and return its text. The comments below it stay, as they may be about others."""
        text = strip_trailing_comments(self.get_block(index).text)
        self._new_texts[index] = ""
        return text

    def append_block(self, text: str, topic: str | None = None) -> int:
        """Append a block and return its index. It gets a heading if its `topic` differs from the one above it."""
        if topic is None:
            topic = self._blocks[-1].topic if len(self._blocks) > len(self.outline.blocks) else self.outline.last_topic
        self._blocks.append(CardBlock(text, topic, 0))
        return len(self._blocks) - 1

    def set_setting(self, key: str, value: str | list[str]) -> None:
        self._settings[key] = value

    def prepend_notes(self, text: str) -> None:
        """Insert the paragraph `text` below the front matter."""
        self._leading_notes += f"{text}\n\n"

    def render_text(self) -> str:
        """Return the text with all edits applied."""
        lines = _LINE_PATTERN.findall(self.original_text)
        newline = (lines[0][len(lines[0].rstrip("\r\n")) :] if lines else "") or "\n"
        has_final_newline = not lines or lines[-1].endswith(("\r", "\n"))
        if not has_final_newline:
            lines[-1] += newline
        original_count = len(self.outline.blocks)
        for index in sorted((index for index in self._new_texts if index < original_count), reverse=True):
            block = self._blocks[index]
            if text := self._new_texts[index]:
                _replace_lines(lines, block.line_number - 1, block.text, text, newline)
            else:
                end = block.line_number + strip_trailing_comments(block.text).count("\n")
                body_start = self.outline.front_matter_line_count
                _remove_lines(lines, *_extend_to_separator(lines, block.line_number - 1, end, body_start))
        if self._settings or self._leading_notes:
            self._edit_header(lines, newline)
        text = "".join(lines)
        appended_blocks = map(self.get_block, range(original_count, len(self._blocks)))
        if appendix := serialize_blocks(((new.topic, new.text) for new in appended_blocks), self.outline.last_topic):
            has_separator = not lines or not lines[-1].strip()
            return text + appendix[has_separator:].replace("\n", newline)
        return text if has_final_newline else text.removesuffix(newline)

    def render(self) -> EditedDeck:
        """Apply all edits. Raise DeckEditError unless the result has exactly the intended blocks and settings."""
        text = self.render_text()
        outline = split_deck(text, self._default_name, self._source_macros)
        indices = [index for index in range(len(self._blocks)) if self._new_texts.get(index) != ""]
        if (
            outline.name != self._settings.get("name", self.outline.name)
            or outline.settings.tags != tuple(self._settings.get("tags", self.outline.settings.tags))
            or (not self._settings and outline.front_matter_line_count != self.outline.front_matter_line_count)
        ):
            raise DeckEditError("its front matter would not have the intended settings")
        if len(indices) != len(outline.blocks) or not all(
            map(_is_same_card, map(self.get_block, indices), outline.blocks, strict=True)
        ):
            raise DeckEditError(
                "the edit would change how other lines are read. Look for an unclosed code fence, comment or $$"
            )
        return EditedDeck(text, outline, indices)

    def _edit_header(self, lines: list[str], newline: str) -> None:
        """Apply the settings and the leading notes, which are both at the start of `lines`."""
        line_count = self.outline.front_matter_line_count
        old_header = header = normalize_deck_text("".join(lines[:line_count])[:MAX_FRONT_MATTER_LENGTH])
        for key, value in self._settings.items():
            header = set_front_matter_value(header, key, value)
        separator = "\n" if header and (self._leading_notes or not old_header) else ""
        lines[line_count:line_count] = _LINE_PATTERN.findall((separator + self._leading_notes).replace("\n", newline))
        _replace_lines(lines, 0, old_header, header, newline)


def strip_trailing_comments(block_text: str) -> str:
    """Return `block_text` without the comments that are on lines of their own at its end."""
    if not block_text.endswith("-->"):
        return block_text
    end = len(block_text)
    for span in reversed(list(iter_verbatim_spans(block_text))):
        preceding_text = block_text[: span.start]
        if span.kind is not VerbatimKind.COMMENT or span.end != end or not preceding_text.rstrip(" \t").endswith("\n"):
            break
        end = len(preceding_text.rstrip())
    return block_text[:end]


def list_block_tags(block_text: str) -> list[str]:
    """Return the tags on the `@tags` lines of `block_text`."""
    lines = _TAGS_LINE_PATTERN.findall(_mask_header(block_text)) if "\n@tags" in block_text else ()
    return [tag for line in lines for tag in _TAG_PATTERN.findall(line) if tag]


def add_block_tags(block_text: str, tags: Sequence[str]) -> str:
    """Return `block_text` with `tags` at the end of its first `@tags` line, or on a new line below the question."""
    if not tags:
        return block_text
    header = _mask_header(block_text)
    if line := _TAGS_LINE_PATTERN.search(header):
        offset, addition = line.end(), " "
    else:
        directive = DIRECTIVE_OR_CHOICE_PATTERN.search(header)
        offset = len(strip_trailing_comments(block_text[: directive.start() if directive else len(header)].rstrip()))
        addition = "\n@tags "
    return block_text[:offset] + addition + " ".join(tags) + block_text[offset:]


def remove_block_tags(block_text: str, folded_tags: Collection[str]) -> str:
    """Return `block_text` without the case-folded `folded_tags`. A `@tags` line that has no other tag is removed."""
    for line in reversed(list(_TAGS_LINE_PATTERN.finditer(_mask_header(block_text)))):
        matches = [match for match in _TAG_PATTERN.finditer(line["tags"]) if match["tag"]]
        removed_matches = [match for match in matches if match["tag"].casefold() in folded_tags]
        head, text = block_text[: line.start("tags")], block_text[line.start("tags") : line.end()]
        for match in reversed(removed_matches):
            text = text[: match.start()] + text[match.end() :]
        if removed_matches and removed_matches == matches:  # only comments remain
            head, text = block_text[: line.start()], text.strip() and f"\n{text.strip()}"
        block_text = head + text.removeprefix(",") + block_text[line.end() :]
    return block_text


def _mask_header(block_text: str) -> str:
    """Return the part of `block_text` above its answer, with code, math blocks and comments masked."""
    masked_text = mask_verbatim_spans(block_text)[0]
    answer_marker = find_answer_marker(masked_text)
    return masked_text[: answer_marker.start()] if answer_marker else masked_text


def _is_same_card(expected: CardBlock, actual: CardBlock) -> bool:
    """A block includes the comments below it, so it gains those of a removed neighbor. A new heading may be escaped."""
    is_appended = expected.line_number == 0
    return (is_appended or expected.topic == actual.topic) and (
        expected.text == actual.text or strip_trailing_comments(expected.text) == strip_trailing_comments(actual.text)
    )


def _replace_lines(lines: list[str], start: int, old_text: str, new_text: str, newline: str) -> None:
    """Replace the normalized `old_text` at `lines[start]` with `new_text`, reusing each line that is in both."""
    old_lines, new_lines = (text.split("\n") if text else [] for text in (old_text, new_text))
    end = start + len(old_lines)
    raw_lines_by_text: dict[str, list[str]] = {}
    for old_line, raw_line in zip(old_lines, lines[start:end], strict=True):
        raw_lines_by_text.setdefault(old_line, []).append(raw_line)
    lines[start:end] = [raw.pop(0) if (raw := raw_lines_by_text.get(line)) else line + newline for line in new_lines]


def _extend_to_separator(lines: list[str], start: int, end: int, body_start: int) -> tuple[int, int]:
    """Return the range `start` to `end` of a removed block, extended by the `---` line that would separate nothing."""
    previous_index = next((index for index in range(start - 1, body_start - 1, -1) if lines[index].strip()), None)
    next_index = next((index for index in range(end, len(lines)) if lines[index].strip()), None)
    if any(
        index is not None and not _RULE_PATTERN.fullmatch(lines[index].rstrip())
        for index in (previous_index, next_index)
    ):
        return start, end
    if next_index is not None:
        return start, next_index + 1
    return start if previous_index is None else previous_index, end


def _remove_lines(lines: list[str], start: int, end: int) -> None:
    """Remove `lines[start:end]`, with the blank lines that would otherwise be doubled or end the file."""
    while end < len(lines) and not lines[end].strip() and not (start and lines[start - 1].strip()):
        end += 1
    while end == len(lines) and start and not lines[start - 1].strip():
        start -= 1
    del lines[start:end]
