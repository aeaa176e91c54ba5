"""Serialize card drafts as deck text that parses back to the same cards."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from quizapp.cards.parsing.fields import MAX_CARD_LENGTH
from quizapp.cards.parsing.splitter import normalize_deck_text
from quizapp.cards.parsing.syntax import (
    BACKSLASH_ESCAPABLE_REGEX,
    CARD_MARKER_REGEX,
    FIELD_MARKER_REGEX,
    MASK_CHARACTER,
    SPACE_ESCAPABLE_REGEX,
    VerbatimKind,
    find_arrow_offsets,
    has_verbatim_delimiter,
    iter_verbatim_spans,
    mask_verbatim_spans,
)

_STRUCTURAL_LINE_PATTERN = re.compile(rf"\n(?=(?P<marker>{BACKSLASH_ESCAPABLE_REGEX})|{SPACE_ESCAPABLE_REGEX})")
_MARKER_PATTERN = re.compile(rf"(?<=\n){BACKSLASH_ESCAPABLE_REGEX}")
_CARD_LINE_PATTERN = re.compile(rf"\n(?={CARD_MARKER_REGEX})")
_FIELD_LINE_PATTERN = re.compile(rf"\n(?={FIELD_MARKER_REGEX})")
# Lines that neither the deck parser nor Markdown can interpret as structure.
_PLAIN_LINES_PATTERN = re.compile(rf"(?:(?!{BACKSLASH_ESCAPABLE_REGEX})(?:[^\W\d]|\*+\w|!\[).*+(?<!\s)(?:\n\n?|\Z))++")
_TEXT_ANSWER_SPECIAL_PATTERN = re.compile(r"[\\|]|<(?=!--)")


class ChoiceDraft(NamedTuple):
    text: str
    is_correct: bool
    feedback: str = ""


@dataclass(frozen=True, kw_only=True)
class NumericAnswerDraft:
    """A `@number` answer. Values are expressions in deck syntax."""

    value: str
    tolerance: str | None = None  # "0.5%" or "0.01"
    common_mistakes: Sequence[tuple[str, str]] = ()  # (value, explanation)
    unit: str = ""


@dataclass(slots=True)
class CardDraft:
    """A card to serialize. `accepted_answers` are plain text; the other texts are Markdown.

    If `is_cloze` is set, `question` holds deletions in Anki's form. On any card but a basic one,
    `answer` is the optional worked solution.
    """

    question: str
    answer: str = ""
    id: str | None = None
    tags: Sequence[str] = ()
    topic: str = ""
    has_reverse: bool = False
    is_typed: bool = False
    is_cloze: bool = False
    choices: Sequence[ChoiceDraft] = ()
    has_fixed_order: bool = False  # `choices` are not shuffled
    accepted_answers: Sequence[str] = ()
    has_wildcards: bool = False  # `accepted_answers` are the patterns of a `@wildcard`
    numeric_answer: NumericAnswerDraft | None = None
    hints: Sequence[str] = ()
    ordering_steps: Sequence[str] = ()
    ignored_differences: Sequence[str] = ()  # in a typed response: "accents" and "case"
    raw_directives: str = ""  # written verbatim between the question and the answer


def serialize_deck(name: str, drafts: Iterable[CardDraft]) -> str:
    """Return the text of a deck called `name`, with a heading wherever the topic of `drafts` changes."""
    toml_name = json.dumps(name, ensure_ascii=False).replace("\x7f", "")
    blocks = ((draft.topic, serialize_draft(draft)[:-1]) for draft in drafts)
    return f"---\nname = {toml_name}\n---\n{serialize_blocks(blocks)}"


def serialize_blocks(topics_and_blocks: Iterable[tuple[str, str]], current_topic: str = "") -> str:
    """Return the text that appends `topics_and_blocks` to a deck whose last line is under `current_topic`."""
    paragraphs = []
    for topic, block in topics_and_blocks:
        if topic != current_topic:
            current_topic = topic
            paragraphs.append(_serialize_heading(topic))
        paragraphs.append(block)
    return "\n" + "\n\n".join(paragraphs) + "\n" if paragraphs else ""


def serialize_simple_draft(draft: CardDraft) -> tuple[str, str] | None:
    """Return the block and space-separated tags of a basic `draft` that needs no escaping, or else None.

    This is several times faster than `serialize_draft`, and the caller need not parse the result.
    """
    question, answer, card_id = draft.question, draft.answer, draft.id
    tags, tags_line = _serialize_tags(*draft.tags)
    id_line = f"\n@id {card_id}" if card_id else ""
    reverse_line = "\n@reverse" if draft.has_reverse else ""
    block = f"Q: {question}{id_line}{tags_line}{reverse_line}\nA: {answer}"
    if (
        not (question and answer)
        or question.strip() != question
        or answer.strip() != answer
        or ("\n" in question and not _PLAIN_LINES_PATTERN.fullmatch(question))
        or ("\n" in answer and not _PLAIN_LINES_PATTERN.fullmatch(answer))
        or (card_id and (card_id[-1] == "," or " " in card_id or not card_id.isprintable()))
        or (draft.is_cloze or draft.is_typed or draft.raw_directives or draft.hints)
        or (draft.choices or draft.accepted_answers or draft.numeric_answer or draft.ordering_steps)
        or ("\r" in block or "\0" in block or "\ufeff" in block or len(block) > MAX_CARD_LENGTH)
        or has_verbatim_delimiter(block)
    ):
        return None
    return block, tags


def serialize_draft(draft: CardDraft) -> str:
    """Return the block for `draft`, with a trailing newline and without a topic heading."""
    block = ("C:" if draft.is_cloze else "Q:") + _serialize_field(draft.question)
    if draft.id:
        block += f"\n@id {_to_single_word(draft.id)}"
    block += _serialize_tags(*draft.tags)[1]
    if draft.has_reverse:
        block += "\n@reverse"
    if draft.is_typed:
        block += "\n@type"
    if draft.has_fixed_order and draft.choices:
        block += "\n@noshuffle"
    if draft.ignored_differences:
        block += f"\n@ignore {' '.join(draft.ignored_differences)}"
    if draft.hints or draft.choices or draft.accepted_answers or draft.numeric_answer or draft.ordering_steps:
        block += "".join(f"\n{line}" for line in _serialize_grading_lines(draft))
    if draft.raw_directives:
        block += f"\n{draft.raw_directives}"
    if answer := _serialize_field(draft.answer):
        block += f"\nA:{answer}"
    if ("\nQ:" in block or "\nC:" in block) and mask_verbatim_spans(block)[1]:
        block = _CARD_LINE_PATTERN.sub("\n ", block)  # a card marker in code makes its fence look unclosed
    return block + "\n"


def serialize_text_answers(answers: Iterable[str]) -> str:
    """Return the non-empty plain text `answers` as the argument of `@text`."""
    lines = (" ".join(answer.split()) for answer in answers)
    return " | ".join(_TEXT_ANSWER_SPECIAL_PATTERN.sub(r"\\\g<0>", line) for line in lines if line)


def indent_continuation_lines(text: str, width: int) -> str:
    """Indent each line of `text` but the first by `width` spaces, leaving blank lines empty."""
    return re.sub(r"\n(?!\n)", "\n" + " " * width, text) if "\n" in text else text


@lru_cache(maxsize=1024)
def _serialize_tags(*tags: str) -> tuple[str, str]:
    """Return the distinct `tags` separated by spaces, and their `@tags` line."""
    tag_list = " ".join(dict.fromkeys(filter(None, map(_to_single_word, tags))))
    return tag_list, tag_list and f"\n@tags {tag_list}"


def _serialize_grading_lines(draft: CardDraft) -> list[str]:
    lines = [_serialize_choice(choice) for choice in draft.choices]
    if answers := serialize_text_answers(draft.accepted_answers):
        lines.append(f"@{'wildcard' if draft.has_wildcards else 'text'} {answers}")
    if draft.ordering_steps:
        lines.append("@order")
        for number, step in enumerate(draft.ordering_steps, 1):
            lines.append(f"{number}.{indent_continuation_lines(_serialize_field(step), len(str(number)) + 2)}")
    if draft.numeric_answer:
        lines += _serialize_numeric_answer(draft.numeric_answer)
    return lines + [f"@hint{hint}" for hint in map(_serialize_field, draft.hints) if hint]


def _serialize_numeric_answer(answer: NumericAnswerDraft) -> list[str]:
    lines = [f"@number {' '.join(answer.value.split())}"]
    if answer.tolerance:
        lines.append(f"@within {answer.tolerance.strip()}")
    if answer.unit.strip():
        lines.append(f"@unit{_serialize_field(' '.join(answer.unit.split()))}")
    return lines + [f"@slip {value.strip()} =>{_serialize_field(text)}" for value, text in answer.common_mistakes]


def _serialize_choice(choice: ChoiceDraft) -> str:
    text = _serialize_field(choice.text)
    for offset in reversed(find_arrow_offsets(text)):
        text = f"{text[: offset + 1]}\\{text[offset + 1 :]}"
    if feedback := _serialize_field(choice.feedback):
        inline_text = f"{text} =>{feedback}"
        is_unambiguous = not has_verbatim_delimiter(text) and len(text) + 1 in find_arrow_offsets(inline_text)
        text = inline_text if is_unambiguous else f"{text}\n\n=>{feedback}"
    return f"- [{'x' if choice.is_correct else ' '}]{indent_continuation_lines(text, 2)}"


def _serialize_heading(topic: str) -> str:
    heading = _close_verbatim_spans(f"## {' '.join(topic.split())}").rstrip()
    # The parser drops a closing sequence of #, so a topic that ends in # needs one.
    return f"{heading} #" if heading.endswith("#") and heading != "##" else heading


def _to_single_word(text: str) -> str:
    return "_".join(text.replace("\0", "").split()).rstrip(",")


def _serialize_field(markdown: str) -> str:
    """Escape `markdown` to follow a marker, with a leading space, or a newline if it starts with a block element."""
    if markdown.isprintable() and markdown[:1] != " " and not has_verbatim_delimiter(markdown):
        return markdown and f" {markdown.rstrip()}"
    text = normalize_deck_text(markdown.replace("\0", ""), keep_hard_breaks=False).lstrip("\n")
    first_line = text.partition("\n")[0]
    is_block = first_line[:1].isspace() or "```" in first_line or "~~~" in first_line or first_line == "$$"
    is_block = is_block or ("\n" in text and text.startswith(("- ", "1. ", "| ", "> ")))
    return text and _escape_structural_lines(_close_verbatim_spans(("\n" if is_block else " ") + text))


def _mask_markers(text: str) -> str:
    """Overwrite deck markers such as `Q:`, which mean nothing to Markdown, preserving offsets."""
    return _MARKER_PATTERN.sub(lambda match: "x" * len(match[0]), text)


def _close_verbatim_spans(text: str) -> str:
    """Close or escape each span of `text` that could extend into the next field, and escape comments."""
    segments, offset, closing_fence = [], 0, ""
    for kind, start, end, is_closed in iter_verbatim_spans(_mask_markers(text).replace("-->", "--x")):
        segment = text[start:end]
        if kind is VerbatimKind.MATH_BLOCK:
            segment = _FIELD_LINE_PATTERN.sub("\n ", segment) if is_closed else r"\$\$"
        elif kind is VerbatimKind.COMMENT:
            segment = f"\\{segment}"
        elif not is_closed:
            closing_fence = f"\n{segment}"
        segments += [text[offset:start], segment]
        offset = end
    return "".join([*segments, text[offset:], closing_fence])


def _escape_structural_lines(text: str) -> str:
    """Escape each line of `text` that would otherwise be parsed as deck structure."""
    masked_text = mask_verbatim_spans(_mask_markers(text))[0]

    def escape_line(match: re.Match[str]) -> str:
        if masked_text[match.start()] == MASK_CHARACTER:
            return "\n"
        return "\n\\" if match["marker"] else "\n "

    return _STRUCTURAL_LINE_PATTERN.sub(escape_line, text)
