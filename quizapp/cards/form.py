"""Convert between a card block and the fields of the card editor, changing only the lines of an edited field."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from quizapp.cards.diagnostics import DeckError
from quizapp.cards.editing import add_block_tags, remove_block_tags
from quizapp.cards.parsing.fields import find_answer_marker, parse_card_fields
from quizapp.cards.parsing.splitter import normalize_deck_text, split_deck
from quizapp.cards.parsing.syntax import (
    DIRECTIVE_MARKER_REGEX,
    LENIENT_FIELD_MARKER_REGEX,
    SPACE_ESCAPABLE_REGEX,
    TERM_MARKER_REGEX,
    mask_verbatim_spans,
)

_FORM_KEYWORDS = frozenset(("id", "tags", "hint", "ignore", "reverse", "type"))
_QUESTION_MARKER_PATTERN = re.compile(LENIENT_FIELD_MARKER_REGEX)
_DIRECTIVE_PATTERN = re.compile(rf"\n{DIRECTIVE_MARKER_REGEX}")
_KIND_DIRECTIVE_PATTERN = re.compile(r"\n@(?:reverse|type|ignore)\b[^\n]*")
_STRUCTURAL_LINE_PATTERN = re.compile(
    rf"\n(?=(?P<marker>{LENIENT_FIELD_MARKER_REGEX}|{TERM_MARKER_REGEX}|{DIRECTIVE_MARKER_REGEX})"
    rf"|{SPACE_ESCAPABLE_REGEX})"
)


class FormKind(StrEnum):
    BASIC = "basic"
    REVERSED = "reversed"
    TYPED = "typed"
    CLOZE = "cloze"


_KEYWORDS_BY_KIND = {FormKind.REVERSED: "reverse", FormKind.TYPED: "type"}


@dataclass(frozen=True)
class CardForm:
    """The editable fields of a card. `question` and `answer` are source text, including any comments."""

    kind: FormKind = FormKind.BASIC
    question: str = ""
    answer: str = ""
    tags: tuple[str, ...] = ()  # without those of the deck's front matter


class _BlockSegments(NamedTuple):
    """Consecutive slices of a block. `directives` and `answer_marker` start with a newline unless they are empty."""

    question_marker: str
    question: str
    directives: str
    answer_marker: str
    answer: str


def parse_card_form(block_text: str) -> CardForm | None:
    """Return the form of `block_text`, or None if it has a syntax error or is of a kind that no form represents."""
    if [block.text for block in split_deck(block_text, "").blocks] != [block_text]:
        return None
    try:
        fields = parse_card_fields(block_text, 1)
    except DeckError:
        return None
    keywords = {directive.keyword for directive in fields.directives}
    kinds = [kind for kind, keyword in _KEYWORDS_BY_KIND.items() if keyword in keywords]
    kinds += [FormKind.CLOZE] * fields.is_cloze
    if fields.choices or keywords - _FORM_KEYWORDS or len(kinds) > 1 or block_text.startswith(TERM_MARKER_REGEX):
        return None
    segments = _split_block(block_text)
    return CardForm(
        kind=kinds[0] if kinds else FormKind.BASIC,
        question=_strip_field(segments.question),
        answer=_strip_field(segments.answer),
        tags=parse_tags(" ".join(directive.text for directive in fields.get_directives("tags"))),
    )


def serialize_card_form(form: CardForm, base_text: str = "") -> str:
    """Return the block `base_text` with the fields of `form`, or a new block if `base_text` is empty.

    `parse_card_form` must accept a nonempty `base_text`. The result is not validated.
    """
    base_text = base_text or "Q:"
    base_form = parse_card_form(base_text)
    assert base_form is not None
    segments = _split_block(_replace_tags(base_text, base_form.tags, form.tags))
    if form.kind is not base_form.kind:
        segments = _change_kind(segments, base_form.kind, form.kind)
    question, answer = _strip_field(form.question), _strip_field(form.answer)

    def join_segments(*, should_escape: bool) -> str:
        result = segments
        if question != base_form.question:
            result = result._replace(question=_replace_field(result.question, question, should_escape=should_escape))
        if answer != base_form.answer:
            result = result._replace(
                answer_marker=(result.answer_marker or "\nA:") if answer else "",
                answer=_replace_field(result.answer, answer, should_escape=should_escape),
            )
        return normalize_deck_text("".join(result))

    # Whether a line such as "q: the failure rate" is deck structure depends on the whole block.
    block_text = join_segments(should_escape=False)
    parsed_form = parse_card_form(block_text)
    is_unambiguous = parsed_form is not None and (parsed_form.question, parsed_form.answer) == (question, answer)
    return block_text if is_unambiguous else join_segments(should_escape=True)


def merge_card_forms(base: CardForm, edited: CardForm, current: CardForm) -> CardForm:
    """Return `current` with each change from `base` to `edited`. Where both changed a field, `edited` is used."""
    added_tags, removed_tags = _diff_tags(base.tags, edited.tags)
    return CardForm(
        kind=current.kind if edited.kind is base.kind else edited.kind,
        question=current.question if edited.question == base.question else edited.question,
        answer=current.answer if edited.answer == base.answer else edited.answer,
        tags=tuple(dict.fromkeys(tag for tag in (*current.tags, *added_tags) if tag not in removed_tags)),
    )


def parse_tags(text: str) -> tuple[str, ...]:
    """Return the distinct tags in `text`, which are separated by spaces, optionally after a comma."""
    return tuple(dict.fromkeys(filter(None, (word.rstrip(",") for word in text.split()))))


def _diff_tags(old_tags: tuple[str, ...], new_tags: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Return the added tags and the removed tags."""
    return [tag for tag in new_tags if tag not in old_tags], [tag for tag in old_tags if tag not in new_tags]


def _replace_tags(block_text: str, old_tags: tuple[str, ...], new_tags: tuple[str, ...]) -> str:
    added_tags, removed_tags = _diff_tags(old_tags, new_tags)
    # Removal ignores case, so a tag that differs from a removed one only in case is added afterward.
    folded_tags = {tag.casefold() for tag in removed_tags}
    respelled_tags = [tag for tag in new_tags if tag.casefold() in folded_tags]
    block_text = add_block_tags(block_text, [tag for tag in added_tags if tag not in respelled_tags])
    return add_block_tags(remove_block_tags(block_text, folded_tags), respelled_tags)


def _split_block(text: str) -> _BlockSegments:
    masked_text = mask_verbatim_spans(text)[0]
    question_marker, answer_marker = _QUESTION_MARKER_PATTERN.match(text), find_answer_marker(masked_text)
    assert question_marker
    header_end, answer_start = answer_marker.span() if answer_marker else (len(text), len(text))
    directive = _DIRECTIVE_PATTERN.search(masked_text, 0, header_end)
    question_end = directive.start() if directive else header_end
    return _BlockSegments(
        question_marker=question_marker[0],
        question=text[question_marker.end() : question_end],
        directives=text[question_end:header_end],
        answer_marker=text[header_end:answer_start],
        answer=text[answer_start:],
    )


def _change_kind(segments: _BlockSegments, old_kind: FormKind, new_kind: FormKind) -> _BlockSegments:
    directives = segments.directives
    for match in reversed(list(_KIND_DIRECTIVE_PATTERN.finditer(mask_verbatim_spans(directives)[0]))):
        comment_start = directives.find("<!--", *match.span())
        comment = f"\n{directives[comment_start : match.end()]}" if comment_start >= 0 else ""
        directives = directives[: match.start()] + comment + directives[match.end() :]
    if new_kind in _KEYWORDS_BY_KIND:
        directives += f"\n@{_KEYWORDS_BY_KIND[new_kind]}"
    if FormKind.CLOZE in (old_kind, new_kind):  # only an exact `A:` is an answer marker on both kinds
        question_marker = "C:" if new_kind is FormKind.CLOZE else "Q:"
        segments = segments._replace(question_marker=question_marker, answer_marker=segments.answer_marker and "\nA:")
    return segments._replace(directives=directives)


def _strip_field(text: str) -> str:
    """Return `text` without surrounding whitespace, except the indentation of a code block."""
    text = normalize_deck_text(text)
    return text.lstrip("\n") if text.lstrip("\n").startswith(("    ", "\t")) else text.lstrip()


def _replace_field(segment: str, text: str, *, should_escape: bool) -> str:
    """Return `segment` with `text` as its content, keeping the whitespace around that content.

    With `should_escape`, the lines of `text` that look like deck structure are escaped.
    """
    if not text:
        return ""
    prefix, suffix = " ", ""
    if content := _strip_field(segment):
        prefix, suffix = segment[: max(0, segment.find(content))], segment[len(segment.rstrip()) :]
    field = ("\n" if text[0].isspace() and "\n" not in prefix else prefix) + text
    if should_escape:
        for match in reversed(list(_STRUCTURAL_LINE_PATTERN.finditer(mask_verbatim_spans(field)[0]))):
            field = field[: match.end()] + ("\\" if match["marker"] else " ") + field[match.end() :]
    return field + suffix
