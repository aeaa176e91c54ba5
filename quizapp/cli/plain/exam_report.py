"""The report of a finished exam, and the list of past exams, in line mode."""

import click

from quizapp.cli.options import print_sanitized
from quizapp.cli.plain.prompts import print_markdown, print_step
from quizapp.collection.collection import Collection
from quizapp.study.exams.formatting import format_elapsed_time, format_verdict
from quizapp.study.exams.results import (
    compute_exam_result,
    compute_results_by_topic,
    get_score_trend,
    load_exam_history,
)
from quizapp.study.exams.session import ExamQuestion, ExamSession


def print_exam_report(exam: ExamSession) -> None:
    """Print each verdict, with the solution of each miss. The scores come last, so that they stay on screen."""
    for number, item in enumerate(exam.questions, 1):
        click.echo(f"\nQuestion {number}: {format_verdict(item)}")
        if item.is_missed:
            (print_written_answer if item.row.is_self_graded else _print_solution)(item)
    click.echo("\nTopics, weakest first:")
    for name, topic_result in compute_results_by_topic(exam.questions):
        print_sanitized(f"  {name}: {topic_result.total}")
    result = compute_exam_result(exam.questions)
    score = result.total
    click.echo(f"\nScore: {score} ({score.fraction:.0%}), 95% confidence interval {score.confidence_interval_text}.")
    click.echo(f"{format_elapsed_time(exam)} {result.self_grading_text}".rstrip())
    if len(trend := get_score_trend(load_exam_history(exam.collection), exam.row.id)) > 1:
        click.echo(f"Trend on these cards: {', '.join(f'{past_score.fraction:.0%}' for past_score in trend)}.")
    if any(item.is_missed for item in exam.questions):
        click.echo("`quizapp drill --missed --plain` drills the cards that you missed.")


def print_written_answer(item: ExamQuestion) -> None:
    """Print the self-graded `item` with the student's response and the answer."""
    print_markdown(item.question.text)
    print_sanitized(f"You wrote: {item.row.responses[0] or 'nothing'}\nAnswer:")
    print_markdown(item.question.answer)
    print_markdown(item.question.solution)


def print_exam_history(collection: Collection) -> None:
    history = load_exam_history(collection)
    for row, result in history:
        status = f"{result.total} ({result.total.fraction:.0%})" if row.is_finished else "unfinished"
        print_sanitized(f"{row.day}, {row.title}, seed {row.seed}: {status}")
    if not history:
        click.echo("You have not taken an exam yet.")


def _print_solution(item: ExamQuestion) -> None:
    attempt = item.grade_responses()
    print_markdown(attempt.question.text)
    for step_index, (step, response) in enumerate(zip(attempt.steps, attempt.responses, strict=True)):
        print_step(attempt.question, step_index)
        if result := response.grade_result:
            print_sanitized(f"You answered: {response.text} ({'right' if response.is_correct else 'wrong'})")
            print_markdown(result.message)
        click.echo("Answer:")
        print_markdown(step.answer)
    for solution in attempt.solutions:
        print_markdown(solution)
