"""Conversion of a card's grader to the type and answers of a Moodle question."""

from collections.abc import Callable
from decimal import Decimal

from quizapp.cards.grading.base import Tolerance, Verdict, build_common_mistake_result
from quizapp.cards.grading.choice import ChoiceGrader, OrderGrader
from quizapp.cards.grading.numeric import NumericGrader
from quizapp.cards.grading.text import TextGrader
from quizapp.cards.grading.wildcard import WildcardGrader
from quizapp.cards.question import Question
from quizapp.expr.values import to_decimal
from quizapp.formats.moodle.model import MoodleAnswer, MoodleQuestion, MoodleText, QuestionType
from quizapp.typeset import typeset_single_line

_MAX_CORRECT_CHOICE_COUNT = 20  # Moodle's smallest weight is 5%

type _RenderText = Callable[[str], MoodleText]


def convert_grader(question: Question, render_text: _RenderText) -> MoodleQuestion:
    """Return a question, without its texts, that grades like `question`. It is an essay if Moodle cannot do that."""
    match grader := question.grader:
        case NumericGrader():
            return MoodleQuestion(
                question_type=QuestionType.NUMERICAL,
                answers=_convert_numeric_answers(question, grader, render_text),
                units=[(typeset_single_line(question.unit), 1)] if question.unit else [],
            )
        case ChoiceGrader() if len(grader.expected_indexes) <= _MAX_CORRECT_CHOICE_COUNT:
            return _convert_choices(question, grader, render_text)
        case OrderGrader():
            steps = [MoodleAnswer(render_text(question.options[index])) for index in grader.expected_indexes]
            return MoodleQuestion(question_type=QuestionType.ORDERING, answers=steps)
        case TextGrader():
            return convert_text_grader(grader)
    return MoodleQuestion(question_type=QuestionType.ESSAY)


def convert_text_grader(grader: TextGrader) -> MoodleQuestion:
    """Return a short-answer question, without its texts, that is case-sensitive if `grader` is for any answer."""
    if isinstance(grader, WildcardGrader):
        patterns = [(rule.segments, rule.is_accepted) for rule in grader.rules]
    else:
        patterns = [((text,), True) for text in grader.accepted_answers]
    return MoodleQuestion(
        question_type=QuestionType.SHORT_ANSWER,
        answers=[
            MoodleAnswer(MoodleText("*".join(text.replace("*", r"\*") for text in segments)), 100 * is_accepted)
            for segments, is_accepted in patterns
        ],
        is_case_sensitive=any(
            grader.grade(spelling).verdict is not Verdict.CORRECT
            for text in grader.accepted_answers
            for spelling in {text.lower(), text.upper()} - {text}
        ),
    )


def _convert_numeric_answers(question: Question, grader: NumericGrader, render_text: _RenderText) -> list[MoodleAnswer]:
    def build_answer(value: Decimal, tolerance: Tolerance) -> MoodleAnswer:
        amount = _format_number(tolerance.compute_max_difference(value))
        return MoodleAnswer(MoodleText(_format_number(value)), tolerance=amount)

    # Moodle uses the first answer that matches, so the correct ones precede the mistakes.
    answers = [build_answer(to_decimal(grader.expected_value), grader.tolerance)]
    for rounding in grader.list_accepted_roundings():
        answers.append(MoodleAnswer(MoodleText(_format_number(Decimal(rounding))), tolerance="0"))
    for value, explanation in question.common_mistakes:
        feedback = render_text(build_common_mistake_result(explanation, value, None).message)
        answers.append(
            build_answer(Decimal(value), grader.mistake_tolerance)._replace(weight_percent=0, feedback=feedback)
        )
    return answers


def _convert_choices(question: Question, grader: ChoiceGrader, render_text: _RenderText) -> MoodleQuestion:
    correct_count = len(grader.expected_indexes)
    weights = dict(zip(grader.expected_indexes, _distribute_weights(correct_count), strict=True))
    answers = [
        MoodleAnswer(render_text(option), weights.get(index, 0 if correct_count == 1 else -100), render_text(feedback))
        for index, (option, feedback) in enumerate(zip(question.options, grader.option_feedback, strict=True))
    ]
    if correct_count == 1 and sorted(question.options) == ["False", "True"]:
        answers.sort(key=lambda answer: answer.text.source, reverse=True)
        return MoodleQuestion(question_type=QuestionType.TRUE_FALSE, answers=answers)
    return MoodleQuestion(
        question_type=QuestionType.CHOICE,
        answers=answers,
        is_single_choice=correct_count == 1,
        has_fixed_order=grader.has_fixed_order,
    )


def _distribute_weights(count: int) -> list[float]:
    """Return `count` percentages that are in Moodle's fixed list and sum to 100."""
    ten_percent_count = _MAX_CORRECT_CHOICE_COUNT - count
    return [100 / count] * count if count <= 10 else [10.0] * ten_percent_count + [5.0] * (count - ten_percent_count)


def _format_number(number: Decimal) -> str:
    if number == number.to_integral_value() and number.adjusted() < 20:
        return str(int(number))
    return f"{float(number):.15g}"
