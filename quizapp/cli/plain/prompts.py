"""Line-mode input and output: questions, feedback, and the prompts for adding and editing cards."""

import re
import shutil
import sys
from collections.abc import Sequence

import click

from quizapp.cards.grading.base import GradeResult, Verdict
from quizapp.cards.question import InputType, Question
from quizapp.cli.options import print_sanitized
from quizapp.collection.collection import Collection
from quizapp.errors import QuizappError
from quizapp.study.attempt import Attempt
from quizapp.typeset import strip_control_characters, typeset_text
lazy from quizapp.collection.editing.external import DeckEditSession
lazy from quizapp.collection.editing.inbox import INBOX_DECK_NAME, add_card, has_cloze_deletion
lazy from quizapp.expr import ExpressionError, evaluate_calculator_input

COMMAND_PATTERN = re.compile(r":[a-z]+")
_DIFF_SEGMENT_TEMPLATES = {"same": "{}", "missing": "[missing: {}]", "extra": "[extra: {}]"}


def print_markdown(markdown: str) -> None:
    """Print `markdown` with each formula on one line, because a screen reader cannot read a stacked one."""
    if markdown:
        click.echo(typeset_text(markdown, shutil.get_terminal_size().columns, linear=True))


def prompt_for_line(prompt: str) -> str:
    """Read one stripped line, prompting again if it cannot be decoded. Raise EOFError at the end of input."""
    while True:
        line = input(f"{prompt} ")
        if not sys.stdin.isatty():
            click.echo()  # a pipe does not echo the newline
        if "\N{REPLACEMENT CHARACTER}" not in line:
            return line.strip()
        click.echo("That line was not UTF-8 text. Type it again.")


def print_current_step(attempt: Attempt, *, include_stem: bool = True) -> None:
    """Print the current step of `attempt` with its options and grading rule."""
    if include_stem:
        print_markdown(attempt.question.text)
    print_step(attempt.question, min(len(attempt.responses), len(attempt.steps) - 1))


def print_step(question: Question, step_index: int) -> None:
    """Print the part at `step_index` if `question` has parts, and then the options and the grading rule."""
    step = question.parts[step_index] if question.parts else question
    if question.parts:
        click.echo(f"Part {step_index + 1} of {len(question.parts)}:")
        print_markdown(step.text)
    for number, option in enumerate(step.options, 1):
        marker = f"{number}. "
        print_markdown(marker + option.replace("\n", "\n" + " " * len(marker)))
    if step.grading_rule:
        print_sanitized(step.grading_rule)


def format_response_prompt(step: Question) -> str:
    if step.input_type is InputType.RECALL:
        return "Enter shows the answer:"
    return f"Your answer ({strip_control_characters(step.unit)}):" if step.unit else "Your answer:"


def submit_and_print_feedback(attempt: Attempt, text: str) -> None:
    grade_result = attempt.submit_response(text)
    if grade_result.verdict is Verdict.REPROMPT:
        print_markdown(f"Not graded: {grade_result.message}")
    else:
        print_last_feedback(attempt)


def reveal_and_print_answer(attempt: Attempt) -> None:
    """Reveal the answer to the current step, unless `attempt` is already finished."""
    if not attempt.is_finished:
        attempt.reveal_answer()
        print_last_feedback(attempt)


def print_last_feedback(attempt: Attempt) -> None:
    """Print the feedback on the last response, followed by the next step or by the solutions."""
    step, response = attempt.steps[len(attempt.responses) - 1], attempt.responses[-1]
    if response.grade_result:
        _print_grade_result(response.grade_result)
    if not (response.is_correct and step.options):
        click.echo("Answer:")
        print_markdown(step.answer)
    if attempt.is_finished:
        for solution in attempt.solutions:
            print_markdown(solution)
    else:
        print_current_step(attempt, include_stem=False)


def print_calculation(expression: str, *, allow_bounds: bool) -> None:
    """Print the value of `expression`, or its error. `allow_bounds` enables the generalization-bound functions."""
    try:
        click.echo(evaluate_calculator_input(expression, allow_bounds=allow_bounds).result_text)
    except ExpressionError as error:
        print_sanitized(str(error))


def prompt_and_add_card(
    collection: Collection,
    question: str | None = None,
    answer: str | None = None,
    deck_name: str | None = None,
    tags: Sequence[str] = (),
    *,
    has_reverse: bool = False,
) -> None:
    """Add a card to `deck_name` or the inbox, prompting for a missing `question` or `answer`."""
    if question is not None and answer is None and not has_reverse and has_cloze_deletion(question):
        answer = ""
    try:
        question = prompt_for_line("Question:") if question is None else question
        answer = prompt_for_line("Answer:") if question and answer is None else answer
    except EOFError as error:
        raise QuizappError("The input ended before the card was complete, so no card was added.") from error
    deck = add_card(
        collection,
        question,
        answer or "",
        INBOX_DECK_NAME if deck_name is None else deck_name,
        tags,
        has_reverse=has_reverse,
    )
    click.echo(f"Added to {deck.name}.")


def run_edit_loop(edit_session: DeckEditSession, *, allow_copy: bool = False) -> None:
    """Run the editor, and offer to run it again while the deck has errors.

    A read-only deck is copied first, after a confirmation unless `allow_copy` is true.
    """
    if reason := edit_session.read_only_reason:
        confirm_editable_copy(reason, allow_copy=allow_copy)
        print_sanitized(f"Your copy is in {edit_session.create_editable_copy()}.")
    while (message := edit_session.run_editor()) and _confirm_action(f"{message}\nEdit again?", default=True):
        pass


def confirm_editable_copy(reason: str, *, allow_copy: bool) -> None:
    """Raise QuizappError unless `allow_copy` is true, or the user agrees to copy a deck that is read-only."""
    if not (allow_copy or _confirm_action(f"{reason}\nMake the copy?", default=False)):
        raise QuizappError(f"Nothing was edited. {reason} Give --copy to make the copy.")


def _print_grade_result(result: GradeResult) -> None:
    verdict = "Right." if result.verdict is Verdict.CORRECT else "Wrong."
    print_sanitized(f"{verdict} Read as: {result.read_as}" if result.read_as else verdict)
    print_markdown(result.message)
    if result.diff_segments:
        diff = "".join(_DIFF_SEGMENT_TEMPLATES[kind].format(text) for kind, text in result.diff_segments)
        print_sanitized(f"Difference: {diff}")


def _confirm_action(prompt: str, *, default: bool) -> bool:
    """Ask a yes/no question. Without a terminal, return False: piped lines are meant for other prompts."""
    return sys.stdin.isatty() and click.confirm(strip_control_characters(prompt), default=default)
