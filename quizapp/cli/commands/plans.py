"""The `plan` command."""

import click

from quizapp.cli.options import complete_deck_names, json_option, open_collection, print_json, print_sanitized
from quizapp.errors import QuizappError
lazy from quizapp.study import plan_formatting
lazy from quizapp.study.plan_forecast import PlanForecast, compute_plan_forecast, serialize_plan_forecast
lazy from quizapp.study.plan_input import update_deck_plan
lazy from quizapp.study.plans import clear_plans, load_active_plans

_MAX_LISTED_DAY_COUNT = 31
_NO_OWN_PLAN_MESSAGE = "{} has no plan of its own. `quizapp plan` lists the plans."


@click.command("plan")
@click.argument("deck", required=False, shell_complete=complete_deck_names)
@click.option("--exam", "date_text", metavar="DATE", help="The exam date, such as 2031-06-15, 15 June, Friday or +30.")
@click.option("--minutes", "minutes_text", metavar="M", help="The minutes that you have each day, or none.")
@click.option("--clear", is_flag=True, help="Delete the deck's plan, or every plan.")
@json_option
def plan_command(deck: str | None, date_text: str | None, minutes_text: str | None, clear: bool, as_json: bool) -> None:
    """Schedule reviews around an exam date, and estimate your recall on that day.

    Every new card starts at least three days before the exam, and every card is reviewed in the last
    three days. With --minutes, each day has the cards that raise exam-day recall most in that time.
    With no option, shows your plans.
    """
    has_changes = date_text is not None or minutes_text is not None
    if has_changes and clear:
        raise click.UsageError(f"Specify either {'--minutes' if date_text is None else '--exam'} or --clear, not both.")
    if has_changes and deck is None:
        raise click.UsageError("Specify the deck that the exam covers: quizapp plan DECK --exam DATE")
    with open_collection() as collection:
        node = None if deck is None else collection.deck_tree.find_deck(deck)
        if node and has_changes:
            update_deck_plan(collection, node, date_text, minutes_text)
        all_plans = load_active_plans(collection)
        plans = [plan for plan in all_plans if node in (None, plan.deck)]
        if clear:
            if node and not plans:
                raise QuizappError(_NO_OWN_PLAN_MESSAGE.format(node.name))
            clear_plans(collection, plans)
        if as_json:
            remaining_plans = load_active_plans(collection) if clear else plans
            print_json([serialize_plan_forecast(compute_plan_forecast(collection, plan)) for plan in remaining_plans])
        elif node and all_plans and not plans:
            print_sanitized(_NO_OWN_PLAN_MESSAGE.format(node.name))
        elif not plans:
            click.echo("There is no plan. `quizapp plan DECK --exam DATE` creates one.")
        elif clear:
            print_sanitized("\n".join(f"Cleared the plan for {plan.name}." for plan in plans))
        else:
            print_sanitized("\n\n".join(_format_forecast(compute_plan_forecast(collection, plan)) for plan in plans))


def _format_forecast(forecast: PlanForecast) -> str:
    paragraphs = [
        plan_formatting.format_exam_countdown(forecast.plan, forecast.today),
        plan_formatting.format_recall_estimate(forecast),
        plan_formatting.format_plan_warning(forecast),
        *plan_formatting.format_summary_lines(forecast),
    ]
    rows = [plan_formatting.format_workload_row(workload, forecast.plan.exam_date) for workload in forecast.workloads]
    if len(rows) > _MAX_LISTED_DAY_COUNT:
        rows[14:-8] = ["…"]  # keeps the first two weeks, the last week and exam day
    table = ["", plan_formatting.WORKLOAD_TABLE_HEADER, *rows] if forecast.plan.deck_ids else []
    return "\n".join([*map(click.wrap_text, filter(None, paragraphs)), *map(str.rstrip, table)])
