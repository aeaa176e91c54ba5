"""Parse one card block into its question, directives, choices and answer.

This runs once per card, on decks of 100,000 cards, so substring tests skip the steps that a block does not need.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from quizapp.cards.answer_types import COMPUTED_ANSWER_KEYWORDS, TEXT_ANSWER_KEYWORDS
from quizapp.cards.diagnostics import DeckError, quote_excerpt
from quizapp.cards.parsing.syntax import (
    ANSWER_MARKER_REGEX,
    BACKSLASH_ESCAPABLE_REGEX,
    CHOICE_MARKER_REGEX,
    DEFINITION_MARKER_REGEX,
    LENIENT_ANSWER_MARKER_REGEX,
    LENIENT_CLOZE_MARKER_REGEX,
    LENIENT_QUESTION_MARKER_REGEX,
    SPACE_ESCAPABLE_REGEX,
    TERM_MARKER_REGEX,
    build_unclosed_span_error,
    has_verbatim_delimiter,
    mask_verbatim_spans,
    strip_comments,
)
lazy from quizapp.cards.parsing.macros import expand_block
lazy from quizapp.text import find_closest_match
lazy from quizapp.typeset.latex.macros import MacroTable

MAX_CARD_LENGTH = 100_000

COMMON_KEYWORDS = ("id", "tags", "hint", "let", "require", "ignore")
PART_KEYWORDS = (*COMPUTED_ANSWER_KEYWORDS, "within", "unit", "slip", "check")
PROBLEM_KEYWORDS = (*PART_KEYWORDS, "part")
_FLAG_KEYWORDS = ("reverse", "type", "noshuffle")
_MULTILINE_KEYWORDS = ("hint", "part", "slip", "order")
DIRECTIVE_KEYWORDS = (*COMMON_KEYWORDS, *PROBLEM_KEYWORDS, *_FLAG_KEYWORDS, *TEXT_ANSWER_KEYWORDS, "order")

# Words that other quiz formats use, or that describe a directive, and that no spelling comparison would find.
_SYNONYMS_BY_SUGGESTION = {
    "@within": "tolerance tol precision accuracy margin error epsilon delta approx",
    "@number, @formula, @text or A:": "answer ans key result correct",
    "@number": "numeric numerical num value float decimal",
    "@count": "integer int exact",
    "@probability": "prob chance",
    "@formula": "expression expr equation symbolic function",
    "@text": "string word short shortanswer",
    "@let": "var variable variables param parameter define def random draw set given",
    "@require": "where when if constraint condition assume ensure",
    "@slip": "mistake wrong misconception distractor trap feedback",
    "@check": "test assert verify example",
    "@hint": "tip clue help",
    "@part": "step subquestion",
    "@order": "sort sequence steps",
    "@reverse": "both flip bidirectional",
    "@tags": "category label labels keywords",
    "@id": "name uid guid",
    "A:": "solution explanation explain back",
}

_CARD_MARKER_PATTERN = re.compile(
    rf"Q:|(?P<cloze>{LENIENT_CLOZE_MARKER_REGEX}|{TERM_MARKER_REGEX})|{LENIENT_QUESTION_MARKER_REGEX}"
)
_ANSWER_MARKER_PATTERN = re.compile(rf"\n{ANSWER_MARKER_REGEX}")
_LENIENT_ANSWER_MARKER_PATTERN = re.compile(rf"\n{LENIENT_ANSWER_MARKER_REGEX}")
_DIRECTIVE_OR_CHOICE_PATTERN = re.compile(rf"\n(?:@(?P<keyword>[A-Za-z][\w-]*):?|{CHOICE_MARKER_REGEX})")
_LINE_ESCAPE_PATTERN = re.compile(rf"\n(?:\\(?={BACKSLASH_ESCAPABLE_REGEX})| (?={SPACE_ESCAPABLE_REGEX}))")


type _MacroTable = MacroTable  # defers the import


@dataclass(slots=True)
class Directive:
    """An `@` line, or a choice, whose `keyword` is "correct" or "incorrect"."""

    keyword: str
    text: str
    line_number: int


@dataclass(slots=True)
class CardFields:
    line_number: int
    is_cloze: bool
    question: str = ""
    answer: str | None = None
    answer_line_number: int = 0
    directives: Sequence[Directive] = ()
    choices: Sequence[Directive] = ()
    cloze_macros: _MacroTable = frozendict()  # not yet expanded in the `question` of a cloze card

    def get_directives(self, *keywords: str) -> list[Directive]:
        return [directive for directive in self.directives if directive.keyword in keywords]

    def get_unique_directive(self, *keywords: str) -> Directive | None:
        """Return the directive that has one of `keywords`, if any. Raise DeckError if there are several."""
        match self.get_directives(*keywords):
            case [first, second, *_]:
                reason = f"@{second.keyword} conflicts with @{first.keyword} on line {first.line_number}"
                raise DeckError(second.line_number, reason, "Keep one of the two.")
            case [directive]:
                return directive
        return None


def parse_card_fields(text: str, line_number: int, macros: _MacroTable = frozendict()) -> CardFields:
    """Parse the block `text`, which starts at `line_number`, and expand its LaTeX macros and the deck's `macros`.

    Raise DeckError on a syntax error.
    """
    if len(text) > MAX_CARD_LENGTH:
        reason = f"This card is over {MAX_CARD_LENGTH:,} characters long"
        raise DeckError(line_number, reason, "Split it, or end it with a --- line.")
    if "\\" in text:
        text, macros = expand_block(text, line_number, macros)
    masked_text = text
    if has_verbatim_delimiter(text):
        masked_text, unclosed_spans = mask_verbatim_spans(text)
        if unclosed_spans:
            raise build_unclosed_span_error(unclosed_spans[0], text, line_number)
    card_marker = _CARD_MARKER_PATTERN.match(masked_text)
    if not card_marker:
        raise DeckError(line_number, "This is not a card", "Start it with Q: or C:.")
    fields = CardFields(line_number, card_marker.lastindex is not None, cloze_macros=macros)
    answer_marker = find_answer_marker(masked_text)
    header_end = answer_marker.start() if answer_marker else len(text)
    question = text[card_marker.end() : header_end]
    if "\n" in question:
        question = text[card_marker.end() : _parse_directives(fields, text, masked_text, header_end)]
        line_number += text.count("\n", 0, header_end)
    is_term = text.startswith(TERM_MARKER_REGEX)
    fields.question = (
        _convert_term_to_cloze(question, fields.line_number) if is_term else extract_field_markdown(question)
    )
    if answer_marker:
        answer = text[answer_marker.end() :]
        fields.answer, fields.answer_line_number = extract_field_markdown(answer), line_number + 1
        if "\n" in answer and (second_marker := _ANSWER_MARKER_PATTERN.search(masked_text, answer_marker.end())):
            line_number += text.count("\n", header_end, second_marker.end())
            hint = "Start a new card above it with Q:, or write \\A: to keep it as text."
            raise DeckError(line_number, "This card has a second A:", hint)
    return fields


def find_answer_marker(masked_text: str) -> re.Match[str] | None:
    """Find `A:` in a block, or else a lenient form such as `a:` that cannot be part of the question."""
    if marker := _ANSWER_MARKER_PATTERN.search(masked_text):
        return marker
    if directive := _DIRECTIVE_OR_CHOICE_PATTERN.search(masked_text):
        marker = _LENIENT_ANSWER_MARKER_PATTERN.search(masked_text, directive.start())
        return marker if marker and marker[0][1] != " " else None  # an indented line continues the directive
    return None if masked_text.startswith(("C", "c", "T")) else _LENIENT_ANSWER_MARKER_PATTERN.search(masked_text)


def extract_field_markdown(text: str) -> str:
    """Return `text` without comments, surrounding whitespace and escapes of deck structure."""
    if "<" in text:
        text = strip_comments(text)
    text = text.lstrip(" \t\xa0")
    if "\n" not in text:
        return text.rstrip()
    if "\n\\" in text or "\n " in text:
        escape_ends = [match.end() for match in _LINE_ESCAPE_PATTERN.finditer(mask_verbatim_spans(text)[0])]
        spans = zip([0, *escape_ends], [*escape_ends, len(text) + 1], strict=True)
        text = "".join(text[start : end - 1] for start, end in spans)
    return text.lstrip("\n").rstrip()


def dedent_continuation_lines(text: str, width: int) -> str:
    """Remove up to `width` leading spaces from each line of `text` but the first."""
    return re.sub(rf"\n {{1,{width}}}", "\n", text) if "\n" in text else text


def reject_unindented_text(body: str, line_number: int, separator: str = "\n\n") -> None:
    """Raise DeckError if unindented text follows `separator` in the `body` of a directive or list item."""
    body = strip_comments(body)
    if "\n" in body and (match := re.search(rf"{separator}(?=\S)", mask_verbatim_spans(body)[0])):
        reason = f"{quote_excerpt(body[match.end() :])} is part of neither the question nor the answer"
        hint = "Move it up into the question, put A: before it, or end the card above it with ---."
        raise DeckError(line_number + body.count("\n", 0, match.end()), reason, hint)


def _convert_term_to_cloze(text: str, line_number: int) -> str:
    """Return the cloze text that hashcards' `T: term` and `D: definition` stand for. `text` follows the `T:`."""
    marker = re.search(rf"\n{DEFINITION_MARKER_REGEX}", mask_verbatim_spans(text)[0])
    sides = [text[: marker.start()], text[marker.end() :]] if marker else [""]
    if not all(sides := list(map(extract_field_markdown, sides))):
        raise DeckError(line_number, "This card lacks its term or its definition", "Write T: and D:, each with text.")
    paragraphs = []
    for label, side in zip(("Term:", "Definition:"), sides, strict=True):
        if side.count("[") != side.count("]") or side.find("]") < side.find("["):
            side = re.sub(r"\\.|([\[\]])", lambda match: f"\\{match[1]}" if match[1] else match[0], side)
        paragraphs.append(f"{label}{'\n\n' if '\n' in side else ' '}[{side}]")
    return "\n\n".join(paragraphs)


def _parse_directives(fields: CardFields, text: str, masked_text: str, header_end: int) -> int:
    """Store the directives and choices of `text[:header_end]` in `fields`, and return where the question ends."""
    directives: list[Directive] = []
    choices: list[Directive] = []
    fields.directives, fields.choices = directives, choices
    marker = _DIRECTIVE_OR_CHOICE_PATTERN.search(masked_text, 0, header_end)
    question_end = marker.start() if marker else header_end
    line_number, offset = fields.line_number, 0
    while marker:
        body_start = marker.end()
        line_number += text.count("\n", offset, body_start)
        offset = body_start
        next_marker = _DIRECTIVE_OR_CHOICE_PATTERN.search(masked_text, body_start, header_end)
        body = text[body_start : next_marker.start() if next_marker else header_end]
        if keyword := marker["keyword"]:
            directives.append(_parse_directive(keyword, body, line_number))
        else:
            reject_unindented_text(body, line_number)
            keyword = "correct" if "x" in marker[0].lower() else "incorrect"
            choices.append(Directive(keyword, strip_comments(dedent_continuation_lines(body, 2)), line_number))
        marker = next_marker
    return question_end


def _suggest_directive(keyword: str) -> str | None:
    """Return what the unknown `keyword` probably stands for, by its meaning or by its spelling."""
    suggestions = {word: suggestion for suggestion, words in _SYNONYMS_BY_SUGGESTION.items() for word in words.split()}
    synonym = find_closest_match(keyword, [*suggestions, *DIRECTIVE_KEYWORDS], cutoff=0.8)
    closest_word = synonym or find_closest_match(keyword, DIRECTIVE_KEYWORDS)
    return closest_word and suggestions.get(closest_word, f"@{closest_word}")


def _parse_directive(keyword: str, body: str, line_number: int) -> Directive:
    if keyword not in DIRECTIVE_KEYWORDS:
        hint = "To keep the line as text, start it with a backslash."
        if suggestion := _suggest_directive(keyword):
            hint = f"Did you mean {suggestion}? {hint}"
        raise DeckError(line_number, f"@{keyword[:40]} is not a known directive", hint)
    if "\n" in body and keyword not in _MULTILINE_KEYWORDS:
        reject_unindented_text(body, line_number, separator="\n")
    text = body if keyword == "order" else extract_field_markdown(body)
    if keyword in _FLAG_KEYWORDS:
        if text:
            hint = f"Put @{keyword} on a line of its own."
            raise DeckError(line_number, f"@{keyword} is followed by {quote_excerpt(text)}", hint)
    elif not text:
        raise DeckError(line_number, f"@{keyword} has nothing after it", "Complete the line or remove it.")
    return Directive(keyword, text, line_number)
