"""Commands for studying: `review`, `answer`, `due`, `drill`, `calc` and `lab`, and the Home screen."""

from typing import override

import click

from quizapp.cli.options import (
    add_selection_options,
    json_option,
    open_collection,
    print_indexing_report,
    print_json,
    require_terminal,
)
lazy from quizapp.cli.plain.sessions import PlainReviewLoop, run_drill_loop
lazy from quizapp.collection.collection import Collection
lazy from quizapp.expr import evaluate_calculator_input
lazy from quizapp.labs.registry import LAB_REGISTRY, get_lab_info
lazy from quizapp.scheduling.state import Rating
lazy from quizapp.study.card_actions import record_review_by_id
lazy from quizapp.study.drill import DrillSession
lazy from quizapp.study.exams.results import load_last_finished_exam, select_missed_cards
lazy from quizapp.study.formatting import format_queue_counts
lazy from quizapp.study.overview import load_overview
lazy from quizapp.study.queue_builder import QueueBuilder, serialize_due_counts
lazy from quizapp.study.review import ReviewSession
lazy from quizapp.study.selection import filter_cards, select_cards
lazy from quizapp.tui.app import QuizApp
lazy from quizapp.tui.screens.drill import DrillScreen
lazy from quizapp.tui.screens.labs.screen import LabMenuScreen, LabScreen
lazy from quizapp.tui.screens.review import ReviewScreen

_CARD_COUNT_RANGE = click.IntRange(0, 1_000_000)
_MAX_AHEAD_DAYS = 36_500

plain_option = click.option("--plain", is_flag=True, help="Use line mode, for screen readers and pipes.")
studied_option = click.option("--studied", is_flag=True, help="Only the cards that you have studied.")
kind_option = click.option(
    "--kind",
    "kinds",
    multiple=True,
    metavar="KIND",
    help="Only cards of this kind, as in `cards --json`. The kind `calculation` covers every computed answer.",
)


class _LabCommand(click.Command):
    """Lists the labs only when the help is displayed, so that other commands do not import the lab registry."""

    @override
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.epilog = f"The labs are {', '.join(lab.name for lab in LAB_REGISTRY)}."
        super().format_epilog(ctx, formatter)


def run_home_screen() -> None:
    require_terminal()
    with Collection() as collection:
        QuizApp(collection).run_until_exit()


@click.command("review")
@add_selection_options
@plain_option
@click.option("--limit", type=_CARD_COUNT_RANGE, metavar="N", help="At most N cards in this session.")
@click.option("--new", "new_limit", type=_CARD_COUNT_RANGE, metavar="N", help="N new cards, ignoring the daily limit.")
@click.option(
    "--ahead",
    "ahead_days",
    type=click.IntRange(0, _MAX_AHEAD_DAYS),
    default=0,
    metavar="DAYS",
    help="Also review the cards that come due within DAYS days.",
)
def review_command(
    decks: tuple[str, ...],
    tags: tuple[str, ...],
    topics: tuple[str, ...],
    plain: bool,
    limit: int | None,
    new_limit: int | None,
    ahead_days: int,
) -> None:
    """Start a review session at the first due card.

    DECK is a deck name, or the path of a file or directory, which is then added.
    """
    if not plain:
        require_terminal()
    with Collection() as collection:
        selection = select_cards(collection, decks, tags, topics)
        session = ReviewSession(collection, selection, limit, new_limit, ahead_days)
        if plain:
            print_indexing_report(collection)
            PlainReviewLoop(session).run()
        else:
            QuizApp(collection, lambda: ReviewScreen(session)).run_until_exit()


@click.command("answer")
@click.argument("card_id")
@click.argument("rating", type=click.Choice(("again", "hard", "good", "easy"), case_sensitive=False))
def answer_command(card_id: str, rating: str) -> None:
    """Record one review, for editors and scripts.

    `quizapp cards` lists the card ids.
    """
    with open_collection() as collection:
        state = record_review_by_id(collection, card_id, Rating[rating.upper()])
    repeat_text = " It also repeats today." if state.is_relearning else ""
    click.echo(f"Recorded. Card {card_id} is due on {state.due_date}.{repeat_text}")


@click.command("due")
@json_option
def due_command(as_json: bool) -> None:
    """Count the due and new cards for today."""
    with open_collection() as collection:
        if as_json:
            print_json(serialize_due_counts(QueueBuilder(collection)))
            return
        overview = load_overview(collection)
    total_counts = overview.queue_builder.get_counts(overview.active_root.get_subtree_deck_ids())
    click.echo(f"{format_queue_counts(total_counts)}.\n\n   Due    New  Deck")
    _, *decks = overview.active_root.walk()
    for deck in decks:
        counts = overview.counts_by_deck[deck]
        click.echo(f"{counts.due_count:6,} {counts.new_count:6,}{'  ' * len(deck.name_parts)}{deck.name_parts[-1]}")
    if course := overview.unstarted_course:
        click.echo(f"\nThe built-in course is not started. To start it, run `quizapp review {course.name}`.")


@click.command("drill")
@add_selection_options
@click.option("--missed", is_flag=True, help="Only the cards that you missed in your last exam.")
@click.option("--all", "include_new", is_flag=True, help="Include the cards that you have not studied.")
@studied_option
@kind_option
@plain_option
def drill_command(
    decks: tuple[str, ...],
    tags: tuple[str, ...],
    topics: tuple[str, ...],
    missed: bool,
    include_new: bool,
    studied: bool,
    kinds: tuple[str, ...],
    plain: bool,
) -> None:
    """Practice until you quit, weakest cards first.

    A drill draws from the cards that you have studied, if there are any, and never changes a due date.
    DECK is a deck name, or the path of a file or directory, which is then added.
    """
    if include_new and studied:
        raise click.UsageError("Give either --all or --studied, not both.")
    with Collection() as collection:
        selection = select_cards(collection, decks, tags, topics)
        if missed:
            selection = select_missed_cards(load_last_finished_exam(collection), selection)
        selection = filter_cards(collection, selection, kinds, is_studied=studied)
        session = DrillSession(collection, selection, include_new=include_new or missed)
        if plain:
            print_indexing_report(collection)
            run_drill_loop(session)
        else:
            require_terminal()
            QuizApp(collection, lambda: DrillScreen(session)).run_until_exit()


# An expression with a leading minus sign must not be parsed as an option.
@click.command("calc", context_settings={"ignore_unknown_options": True})
@click.argument("expression", nargs=-1, required=True, metavar="EXPR")
def calc_command(expression: tuple[str, ...]) -> None:
    """Evaluate an expression, which can call the generalization-bound functions.

    \b
      quizapp calc "1 - (1 - 2^-10)^1000"
      quizapp calc "finite_n(H=500, eps=0.1, delta=0.01)"
    """
    click.echo(evaluate_calculator_input(" ".join(expression), allow_bounds=True).result_text)


@click.command("lab", cls=_LabCommand)
@click.argument("name", required=False)
def lab_command(name: str | None) -> None:
    """Open one of the course's interactive labs.

    With no NAME, opens the list of labs.
    """
    lab_info = None if name is None else get_lab_info(name)
    require_terminal()
    with Collection() as collection:
        QuizApp(collection, lambda: LabScreen(lab_info) if lab_info else LabMenuScreen()).run_until_exit()
