"""Builds the text blocks that show a question and its feedback at each stage of an attempt."""

from collections.abc import Iterator, Sequence

from textual.content import Content

from quizapp.cards.grading.base import DiffSegment, Verdict
from quizapp.cards.question import InputType, Question
from quizapp.study.attempt import Attempt, Response
from quizapp.tui.widgets.answer_input import format_option_number, parse_option_indexes
from quizapp.tui.widgets.markdown import (
    MUTED_STYLE,
    BlockGroup,
    LabeledBlock,
    TextBlock,
    render_horizontal_rule,
    render_plain_text,
)

MAX_CARD_HEIGHT = 30  # in rows; an image is scaled so that its card fits in this height

_VERDICT_LABELS = {
    Verdict.CORRECT: ("✓ Right", "$text-success"),
    Verdict.INCORRECT: ("✗ Wrong", "$text-error"),
    Verdict.REPROMPT: ("Typed  ", MUTED_STYLE),  # a part of a stored exam whose verdict is unknown
}
_DIFF_STYLES = {"same": "", "missing": "bold underline $text-success", "extra": "bold underline $text-error"}


def render_question_blocks(attempt: Attempt) -> Iterator[TextBlock]:
    """Yield the blocks above the options: the question, and the parts reached so far."""
    parts = attempt.question.parts
    yield _get_stem(attempt)
    for index, part in enumerate(parts[: len(attempt.responses) + 1]):
        yield render_part_prompt(part, index, len(parts))
        if index < min(len(attempt.responses), len(parts) - 1):
            yield render_graded_response(part, attempt.responses[index])


def render_feedback_blocks(attempt: Attempt) -> Iterator[TextBlock]:
    """Yield the blocks below the options: the hints until `attempt` is finished, and then the answer."""
    if not attempt.is_finished:
        yield from (LabeledBlock(render_label("Hint", "$text-accent"), hint) for hint in attempt.shown_hints)
        return
    if not attempt.is_recall:
        yield render_graded_response(attempt.current_step, attempt.responses[-1])
    elif not attempt.question.is_answer_inline:
        yield from (render_horizontal_rule, attempt.question.answer)
    if attempt.solutions:
        yield render_horizontal_rule
        yield from attempt.solutions


def render_part_prompt(part: Question, index: int, part_count: int) -> TextBlock:
    return LabeledBlock(render_label(f"Part {index + 1}/{part_count}", "$text-primary"), part.text)


def render_graded_response(step: Question, response: Response) -> TextBlock:
    """Render the verdict on `response`, the correct answer to `step`, and the grader's message."""
    grade_result = response.grade_result
    blocks: list[TextBlock] = [_render_verdict(response, show_response=not step.options)]
    if step.options:
        render_options = _render_graded_order if step.input_type is InputType.ORDERING else _render_graded_choices
        blocks += [Content(" "), *render_options(step, parse_option_indexes(response.text))]
    elif grade_result and grade_result.diff_segments:
        blocks.append(render_label("Typed  ") + _render_diff(grade_result.diff_segments, omitted_kind="missing"))
        blocks.append(render_label("Answer ") + _render_diff(grade_result.diff_segments, omitted_kind="extra"))
    elif not step.is_answer_inline:
        blocks.append(LabeledBlock(render_label("Answer "), step.answer))
    if grade_result and grade_result.message:
        blocks += [Content(" "), grade_result.message]
    return BlockGroup(blocks)


def render_label(text: str, color: str = MUTED_STYLE) -> Content:
    """Render `text` in bold, followed by a two-cell gap."""
    return Content.styled(f"{text}  ", f"bold {color}")


def get_visible_question_markdown(attempt: Attempt) -> list[str]:
    """Return the Markdown of the question that is visible so far, whose images may therefore be shown."""
    parts = attempt.question.parts[: len(attempt.responses) + 1]
    return [_get_stem(attempt), *(part.text for part in parts), *attempt.question.options]


def get_visible_feedback_markdown(attempt: Attempt) -> list[str]:
    """Return the Markdown of the feedback that is visible so far, whose images may therefore be shown."""
    if not attempt.is_finished:
        return attempt.shown_hints
    question, grade_result = attempt.question, attempt.responses[-1].grade_result
    answer = "" if question.is_answer_inline or question.options else question.answer
    return [answer, grade_result.message if grade_result else "", *attempt.solutions]


def _get_stem(attempt: Attempt) -> str:
    """Return the question's text, with any cloze deletions filled in once `attempt` is finished."""
    question = attempt.question
    return question.answer if attempt.is_finished and question.is_answer_inline else question.text


def _render_verdict(response: Response, *, show_response: bool) -> Content:
    if (grade_result := response.grade_result) is None:
        return render_label("✗ No answer", "$text-error")
    label = render_label(*_VERDICT_LABELS[grade_result.verdict])
    if show_response and not grade_result.diff_segments:
        return label + render_plain_text(grade_result.read_as or response.text)
    return label


def _render_diff(segments: Sequence[DiffSegment], omitted_kind: str) -> Content:
    return Content().join(
        render_plain_text(text, _DIFF_STYLES[kind]) for kind, text in segments if kind != omitted_kind
    )


def _render_graded_order(step: Question, selected_indexes: list[int]) -> Iterator[TextBlock]:
    for position, index in enumerate(parse_option_indexes(step.key)):
        selected_position = selected_indexes.index(index) if index in selected_indexes else None
        is_correct = selected_position == position
        note = "" if selected_position is None or is_correct else f" *(your step {selected_position + 1})*"
        icon = _render_icon(is_correct) if selected_indexes else Content("  ")
        yield LabeledBlock(icon + render_label(f"step {position + 1}"), step.options[index] + note)


def _render_graded_choices(step: Question, selected_indexes: list[int]) -> Iterator[TextBlock]:
    correct_indexes = parse_option_indexes(step.key)
    for index, option in enumerate(step.options):
        if index in selected_indexes:
            status = _render_icon(index in correct_indexes) + Content.styled("picked  ", MUTED_STYLE)
        elif index in correct_indexes:
            status = render_label("! missed", "$text-warning")
        else:
            status = Content(" " * 10)
        yield LabeledBlock(status + render_label(format_option_number(step, index)), option)


def _render_icon(is_correct: bool) -> Content:
    return Content.styled("✓ ", "bold $text-success") if is_correct else Content.styled("✗ ", "bold $text-error")
