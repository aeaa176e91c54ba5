"""Conversion of the answers of Moodle's short-answer and numerical questions to those of a card.

Moodle grades a response by the first answer that it matches, so a wrong answer can override a later correct one.
"""

import re
from collections.abc import Iterable, Sequence
from decimal import ROUND_DOWN, Context, Decimal
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from quizapp.cards.grading.base import Verdict
from quizapp.cards.grading.precision import KeyOrigin
from quizapp.cards.grading.text_matching import TextMatch, match_text
from quizapp.cards.grading.wildcard import WILDCARD_PATTERN, WildcardGrader
from quizapp.cards.parsing.escaping import escape_markdown
from quizapp.cards.writer import CardDraft, NumericAnswerDraft
from quizapp.expr.values import DEFAULT_SIGNIFICANT_DIGITS
from quizapp.formats.html.markdown_builder import join_paragraphs
from quizapp.formats.moodle.model import InvalidQuestionError, MoodleAnswer, MoodleQuestion
from quizapp.formats.moodle.text import TextConverter
lazy from quizapp.cards.grading.numeric import NumericGrader

_MAX_ANSWER_COUNT = 200
_MAX_EXPONENT = 290
_EXACT_CONTEXT = Context(prec=100)
_TOLERANCE_CONTEXT = Context(prec=3, rounding=ROUND_DOWN)

# An inner asterisk that touches no word, as in 2*x or SELECT * FROM, is meant as an operator.
_OPERATOR_ASTERISK_PATTERN = re.compile(r"(?<=[^\\*])(?<![^\W\d_]{2})\*++(?=.)(?![^\W\d_]{2})")
_NUMBER_REGEX = r"\s*([-+]?(?:\d{1,100}(?:[.,](?!\.)\d{0,100})?|[.,]\d{1,100})(?:[eE][-+]?\d{1,3})?)\s*"
_RANGE_PATTERN = re.compile(rf"{_NUMBER_REGEX}\.\.{_NUMBER_REGEX}")
_NUMBER_WITH_TOLERANCE_PATTERN = re.compile(rf"{_NUMBER_REGEX}:{_NUMBER_REGEX}")
_GROUPING_COMMA_PATTERN = re.compile(r"(?<!\d)[1-9]\d{0,2},\d{3}(?!\d)")


class _Interval(NamedTuple):
    center: Decimal
    tolerance: Decimal

    def get_distance(self, value: Decimal) -> Decimal:
        """Return how far `value` is outside the interval, which is zero or negative if it is inside."""
        return _EXACT_CONTEXT.subtract(_EXACT_CONTEXT.subtract(value, self.center).copy_abs(), self.tolerance)

    def accepts(self, value: Decimal) -> bool:
        """Return whether `value` is in the interval, either exactly or as rounded for display."""
        rounded_value = Context(prec=DEFAULT_SIGNIFICANT_DIGITS).plus(value)
        return min(self.get_distance(value), self.get_distance(rounded_value)) <= 0


def set_short_answer(draft: CardDraft, question: MoodleQuestion, converter: TextConverter, *, is_gap: bool) -> None:
    """Set the accepted answers of `draft`: plain texts, or patterns if a wildcard or a wrong answer affects grading.

    `is_gap` is whether the response completes a sentence.
    """
    _validate_answer_count(question)
    patterns = []  # in @wildcard syntax
    for answer in question.answers:
        if not (source := " ".join(answer.text.source.split())).strip("* "):
            if source and answer.has_full_credit:
                converter.add_warning("An answer of * alone, which accepts any response, was omitted.")
            continue
        pattern = _OPERATOR_ASTERISK_PATTERN.sub(lambda match: r"\*" * len(match[0]), source)
        if pattern != source:
            converter.add_warning("A * that looks like an operator must be typed. Moodle reads it as a wildcard.")
        if question.is_case_sensitive and "`" not in pattern:
            pattern = f"`{pattern}`"
        patterns.append(re.sub("^!", r"\\!", pattern) if answer.has_full_credit else f"!{pattern}")
    accepted_patterns = [pattern for pattern in dict.fromkeys(patterns) if pattern[0] != "!"]
    if not accepted_patterns:
        raise InvalidQuestionError("No answer earns full credit.")
    if has_wildcard := any(map(WILDCARD_PATTERN.search, accepted_patterns)):
        converter.add_warning("A * in its answer is a wildcard. If it must be typed, write it as \\* in the card.")
    draft.has_wildcards = has_wildcard or any(
        WildcardGrader(accepted_patterns).grade(pattern[1:].strip("`")).verdict is Verdict.CORRECT
        for pattern in patterns
        if pattern[0] == "!"
    )
    literals = (re.sub(r"^\\(?=!)|\\(?=\*)", "", pattern) for pattern in accepted_patterns)
    draft.accepted_answers = list(dict.fromkeys(patterns if draft.has_wildcards else literals))
    if not draft.has_wildcards and _requires_exact_match(draft.accepted_answers, is_gap=is_gap):
        draft.accepted_answers, draft.ignored_differences = [f"`{text}`" for text in draft.accepted_answers], ["case"]
    labeled_answers = ((escape_markdown(answer.text.source.strip("* ")), answer) for answer in question.answers)
    append_answer_feedback(draft, labeled_answers, converter)


def set_numeric_answer(draft: CardDraft, question: MoodleQuestion, converter: TextConverter) -> None:
    """Set the expected value of `draft`. Incorrect values that have feedback become its common mistakes."""
    _validate_answer_count(question)
    entries = [(_parse_interval(answer), answer) for answer in question.answers]
    correct_entries = [(interval, answer) for interval, answer in entries if answer.has_full_credit]
    if not correct_entries:
        raise InvalidQuestionError("No answer earns full credit.")
    if not (expected := correct_entries[0][0]):
        raise InvalidQuestionError("An answer is not a number, a number:tolerance or a low..high range.")
    other_intervals = [interval for interval, _ in correct_entries[1:] if interval]
    expected = reduce(_merge_intervals, other_intervals, expected)
    original_interval = expected
    expected = _exclude_earlier_answers(expected, entries[: entries.index(correct_entries[0])], converter)
    other_intervals = [interval for interval in other_intervals if original_interval.get_distance(interval.center) > 0]
    unit = get_base_unit(question, converter)
    default_rule_key = other_intervals and _find_default_rule_key(expected, other_intervals, unit)
    notes = []
    if bounds := expected == original_interval and _RANGE_PATTERN.fullmatch(correct_entries[0][1].text.source):
        notes.append(f"Any number from {bounds[1]} to {bounds[2]} is right.")  # the card displays only the center
    mistakes, labeled_answers = [], []
    for interval, answer in entries:
        if interval and answer.feedback.source and not (answer.has_full_credit or expected.accepts(interval.center)):
            mistakes.append((format_decimal(interval.center), converter.to_markdown(answer.feedback)))
            answer = answer._replace(feedback=answer.feedback._replace(source=""))
        labeled_answers.append((_format_response(answer), answer))
    draft.numeric_answer = NumericAnswerDraft(
        value=default_rule_key or format_decimal(expected.center),
        tolerance=None if default_rule_key else format_decimal(expected.tolerance),
        common_mistakes=[(value, text) for value, text in mistakes if text],
        unit=unit,
    )
    if other_intervals and not default_rule_key:
        _accept_other_values(draft, expected, other_intervals, converter)
    draft.answer = join_paragraphs(*notes, draft.answer)
    append_answer_feedback(draft, labeled_answers, converter)


def get_base_unit(question: MoodleQuestion, converter: TextConverter) -> str:
    """Return the unit in which the answers of `question` are given, as Markdown."""
    if any(multiplier != 1 for _, multiplier in question.units):
        converter.add_warning("Only its first unit is accepted.")
    return next((escape_markdown(name) for name, multiplier in question.units if multiplier == 1), "")


def append_answer_feedback(
    draft: CardDraft, labeled_answers: Iterable[tuple[str, MoodleAnswer]], converter: TextConverter
) -> None:
    """Append the feedback and partial credit of each (response in Markdown, answer) to the solution of `draft`."""
    paragraphs, notes = [], []
    for response, answer in labeled_answers:
        if feedback := converter.to_markdown(answer.feedback):
            label = f"If you answered {response}" if response else "If you were wrong"
            paragraphs.append(f"*{'If you were right' if answer.has_full_credit else label}:* {feedback}")
            converter.add_warning("Feedback on a typed answer is shown with the solution, after any response.")
        if answer.has_partial_credit:
            converter.add_warning("An answer that earned partial credit is graded as wrong.")
            notes += [f"*Partly right:* {response}"] if response and not feedback else []
    draft.answer = join_paragraphs(draft.answer, *dict.fromkeys(paragraphs), *notes)


def format_decimal(number: Decimal) -> str:
    """Return `number` without trailing zeros, in scientific notation if it is very large or small."""
    return format(_EXACT_CONTEXT.normalize(number), "f" if abs(number.adjusted()) < 16 else "e")


def _requires_exact_match(answers: Sequence[str], *, is_gap: bool) -> bool:
    """Return whether `answers` need Moodle's comparison, which ignores only case.

    A plain `@text` also ignores commas and an added "the". In a gap, or if an answer has a comma, they may be what
    the question tests. Symbols and code keep the plain comparison, in which their case counts.
    """
    return (is_gap or any("," in text for text in answers)) and all(
        "`" not in text and match_text(spelling, text) is TextMatch.EQUIVALENT
        for text in answers
        for spelling in (text.lower(), text.upper())
    )


def _validate_answer_count(question: MoodleQuestion) -> None:
    if len(question.answers) > _MAX_ANSWER_COUNT:
        raise InvalidQuestionError(f"It has more than {_MAX_ANSWER_COUNT} answers.")


def _parse_interval(answer: MoodleAnswer) -> _Interval | None:
    """Return the values that `answer` matches, or None if it is not a number or a range."""
    text = answer.text.source
    match = _RANGE_PATTERN.fullmatch(text) or _NUMBER_WITH_TOLERANCE_PATTERN.fullmatch(
        f"{text}:{answer.tolerance or 0}"
    )
    # A comma is a decimal separator, unless each could be a thousands separator.
    if not match or 0 < match[0].count(",") == len(_GROUPING_COMMA_PATTERN.findall(match[0])):
        return None
    first, second = (Decimal(number.replace(",", ".")) for number in match.groups())
    if match.re is _NUMBER_WITH_TOLERANCE_PATTERN:
        return _Interval(first, tolerance=second.copy_abs())
    center = _EXACT_CONTEXT.divide(_EXACT_CONTEXT.add(first, second), 2)
    return _Interval(center, tolerance=_EXACT_CONTEXT.subtract(second, center).copy_abs())


def _merge_intervals(expected: _Interval, other: _Interval) -> _Interval:
    """Return `expected`, widened around its center as far as it is covered by `other`."""
    return expected._replace(tolerance=max(expected.tolerance, -other.get_distance(expected.center)))


def _exclude_earlier_answers(
    expected: _Interval, earlier_entries: Iterable[tuple[_Interval | None, MoodleAnswer]], converter: TextConverter
) -> _Interval:
    """Return `expected`, narrowed to exclude `earlier_entries`. Raise InvalidQuestionError if that is impossible."""
    for interval, answer in earlier_entries:
        if not interval:
            continue
        distance = interval.get_distance(expected.center)
        # An earlier answer that covers every correct value is only out of order, like a wider one for partial credit.
        if answer.weight_percent <= 0 and -expected.tolerance < distance <= 0:
            raise InvalidQuestionError("An earlier answer marks the center of its correct range as wrong.")
        if 0 < distance <= expected.tolerance:
            converter.add_warning("Its tolerance was narrowed to exclude a value that Moodle grades as wrong.")
            expected = expected._replace(tolerance=_TOLERANCE_CONTEXT.next_minus(distance))
    return expected


def _find_default_rule_key(expected: _Interval, other_intervals: list[_Interval], unit: str) -> str:
    """Return a key that accepts exactly `expected` and `other_intervals` without a `@within`, or else "".

    That is the case if they are a value and its correct roundings, as an export writes them.
    """
    if abs(expected.center.adjusted()) > _MAX_EXPONENT:
        return ""
    literal, other_values = format_decimal(expected.center), {interval.center for interval in other_intervals}
    # A literal key also accepts added digits, and a computed one does not.
    for origin, key in ((KeyOrigin.LITERAL, literal), (KeyOrigin.COMPUTED, f"{literal} * 1")):
        grader = NumericGrader(Fraction(expected.center), unit=unit, origin=origin)
        roundings = {
            value for value in map(Decimal, grader.list_accepted_roundings()) if expected.get_distance(value) > 0
        }
        max_difference = _TOLERANCE_CONTEXT.plus(grader.tolerance.compute_max_difference(expected.center))
        if max_difference <= expected.tolerance and roundings == other_values:
            return key
    return ""


def _accept_other_values(
    draft: CardDraft, expected: _Interval, other_intervals: list[_Interval], converter: TextConverter
) -> None:
    """Make `draft` accept `other_intervals` too if all are exact values, and otherwise list them in its solution."""
    assert draft.numeric_answer
    intervals, numeric_answer = [expected, *other_intervals], draft.numeric_answer
    if any(interval.tolerance for interval in intervals) or numeric_answer.unit or numeric_answer.common_mistakes:
        converter.add_warning("Only the first of its correct values is accepted. The solution lists the others.")
        values = ", ".join(format_decimal(interval.center) for interval in other_intervals)
        draft.answer = join_paragraphs(f"*Also right:* {values}", draft.answer)
    else:
        converter.add_warning("It has several correct values, so a response is compared with them as text.")
        draft.numeric_answer = None
        draft.accepted_answers = [format_decimal(interval.center) for interval in intervals]


def _format_response(answer: MoodleAnswer) -> str:
    has_tolerance = answer.tolerance.strip("0., ")
    return escape_markdown(answer.text.source.strip("* ") + (f" ± {answer.tolerance}" if has_tolerance else ""))
