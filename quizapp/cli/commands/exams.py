"""The `exam` and `paper` commands."""

from pathlib import Path

import click

from quizapp.cli.commands.study import kind_option, plain_option, studied_option
from quizapp.cli.options import (
    MAX_DISPLAYED_ERROR_COUNT,
    add_selection_options,
    complete_deck_names,
    confirm_overwrite,
    force_option,
    print_indexing_report,
    print_sanitized,
    require_terminal,
    tag_option,
    topic_option,
)
from quizapp.errors import QuizappError
lazy from quizapp.cli.plain.exam import run_exam_loop
lazy from quizapp.cli.plain.exam_report import print_exam_history
lazy from quizapp.collection.collection import Collection
lazy from quizapp.study.course import get_active_root
lazy from quizapp.study.exams import printing
lazy from quizapp.study.exams.builder import ExamRequest, build_exam_title, resume_or_create_exam
lazy from quizapp.study.formatting import format_count
lazy from quizapp.study.selection import filter_cards, format_filter_labels, select_cards
lazy from quizapp.tui.app import QuizApp
lazy from quizapp.tui.screens.exam.session import create_exam_stage_screen
lazy from quizapp.tui.screens.exam.setup import ExamListScreen

_questions_option = click.option(
    "--questions", "question_count", type=int, metavar="N", help="The number of questions. The default is up to 10."
)
_seed_option = click.option("--seed", metavar="S", help="The same seed gives the same questions in `exam` and `paper`.")


@click.command("exam")
@add_selection_options
@_questions_option
@click.option("--minutes", type=float, metavar="M", help="The time limit. The default is none.")
@_seed_option
@click.option("--past", is_flag=True, help="List your exams, to reopen, resume or discard one.")
@studied_option
@kind_option
@plain_option
def exam_command(
    decks: tuple[str, ...],
    tags: tuple[str, ...],
    topics: tuple[str, ...],
    question_count: int | None,
    minutes: float | None,
    seed: str | None,
    past: bool,
    studied: bool,
    kinds: tuple[str, ...],
    plain: bool,
) -> None:
    """Take a mock exam.

    To resume an unfinished exam, repeat the command that started it, or run `quizapp exam` alone.
    DECK is a deck name, or the path of a file or directory, which is then added.
    """
    has_arguments = bool(decks or tags or topics or kinds or studied) or (question_count, minutes, seed) != (
        None,
        None,
        None,
    )
    if past and has_arguments:
        raise click.UsageError("--past lists every exam, and takes no deck or other option.")
    with Collection() as collection:
        if past and plain:
            print_exam_history(collection)
            return
        if past:
            require_terminal()
            QuizApp(collection, lambda: ExamListScreen(collection, get_active_root(collection))).run_until_exit()
            return
        selection = filter_cards(collection, select_cards(collection, decks, tags, topics), kinds, is_studied=studied)
        labels = [*topics, *tags, *format_filter_labels(kinds, is_studied=studied)]
        title = build_exam_title(collection, selection.deck_ids, labels)
        request = ExamRequest(
            title=title, selection=selection, question_count=question_count, time_limit_minutes=minutes, seed=seed
        )
        before_commit = (lambda: print_indexing_report(collection)) if plain else require_terminal
        exam = resume_or_create_exam(collection, request, resume_any=not has_arguments, before_commit=before_commit)
        if plain:
            run_exam_loop(exam)
        else:
            QuizApp(collection, lambda: create_exam_stage_screen(exam)).run_until_exit()


@click.command("paper")
@click.argument("deck", shell_complete=complete_deck_names)
@click.option("--out", "output_path", required=True, type=Path, metavar="FILE.html", help="The output file.")
@_questions_option
@_seed_option
@click.option("--versions", type=click.IntRange(1, 500), default=1, metavar="K", help="Versions with different values.")
@tag_option
@topic_option
@force_option
def paper_command(
    deck: str,
    output_path: Path,
    question_count: int | None,
    seed: str | None,
    versions: int,
    tags: tuple[str, ...],
    topics: tuple[str, ...],
    force: bool,
) -> None:
    """Write an exam paper to print from a browser, and its answer keys as FILE-keys.html.

    DECK is a deck name, or the path of a file or directory.
    """
    if output_path.suffix.lower() not in (".html", ".htm"):
        raise QuizappError(f"{output_path} does not end in .html. For a PDF, print the HTML file from a browser.")
    source = printing.load_paper_source(deck)
    for message in source.error_messages[:MAX_DISPLAYED_ERROR_COUNT]:
        print_sanitized(message, err=True)
    source = printing.filter_paper_source(source, tags, topics)
    paper = printing.generate_paper_versions(source, question_count, seed, versions)
    confirm_overwrite([output_path, output_path.with_stem(f"{output_path.stem}-keys")], force=force)
    key_path, warnings = printing.write_paper_files(paper, output_path)
    for message in warnings:
        print_sanitized(message, err=True)
    summary = f"{format_count(versions, 'version')} of {format_count(len(paper.versions[0]), 'question')}"
    print_sanitized(f"Wrote {summary} to {output_path}, with seed {paper.seed}. The keys are in {key_path}.")
