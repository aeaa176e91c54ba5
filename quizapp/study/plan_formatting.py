"""An exam plan and its forecast as the user reads them."""

import math
from collections.abc import Iterator
from datetime import date

from quizapp.scheduling.planning import (
    FINAL_REVIEW_DAYS,
    count_review_days,
    get_final_review_start_date,
    list_mock_exam_dates,
)
from quizapp.study.formatting import format_count, format_relative_date
from quizapp.study.plans import ExamPlan
lazy from quizapp.scheduling.plan_simulation import DailyWorkload
lazy from quizapp.study.plan_forecast import PlanForecast

WORKLOAD_TABLE_HEADER = f"{'':<10}{'New':>7}{'Reviews':>9}{'Total':>8}{'Minutes':>9}{'':<11}"


def format_exam_countdown(plan: ExamPlan, today: date) -> str:
    return f"{plan.name}: exam {format_relative_date(plan.exam_date, today)}."


def format_short_date(day: date) -> str:
    return f"{day:%a} {day.day} {day:%b}"


def format_percentage(fraction: float) -> str:
    """Round `fraction` to a whole percentage, but to 0% or 100% only if that is exact."""
    return f"{fraction if fraction in (0, 1) else min(max(fraction, 0.01), 0.99):.0%}"


def format_recall_estimate(forecast: PlanForecast) -> str:
    expected_text, idle_text = map(format_percentage, (forecast.expected_recall, forecast.recall_if_idle))
    return f"Estimated exam-day recall: {expected_text} with the plan, {idle_text} without more study."


def format_plan_warning(forecast: PlanForecast) -> str:
    """Return a warning if the time budget leaves cards unseen or the final review has begun, or else ""."""
    start_date = get_final_review_start_date(forecast.plan.exam_date)
    if forecast.plan.minutes_per_day is not None:
        return _format_unreached_warning(forecast) if forecast.unreached_count else ""
    if forecast.today <= start_date:
        return ""
    if forecast.seen_count < forecast.card_count:
        return (
            f"New cards need {FINAL_REVIEW_DAYS} days to learn, and fewer are left. "
            "The plan still shows you every card in the remaining time."
        )
    return (
        f"Fewer than {FINAL_REVIEW_DAYS} days are left. "
        f"The plan still shows you every card that you have not reviewed since {start_date:%A}."
    )


def format_summary_lines(forecast: PlanForecast) -> Iterator[str]:
    """Yield the coverage, and sentences that describe the workload."""
    plan, workloads = forecast.plan, forecast.workloads[:-1] or forecast.workloads
    yield f"You have seen {forecast.seen_count:,} of {format_count(forecast.card_count, 'card')}."
    if not plan.deck_ids:
        yield "An earlier exam covers all of these cards. This plan starts after it."
        return
    if len(plan.deck_ids) < len(plan.deck.get_subtree_deck_ids()):
        yield "Cards that an earlier exam covers join this plan after it."
    if plan.minutes_per_day is not None:
        yield f"You study for up to {format_count(plan.minutes_per_day, 'minute')} a day."
        if not forecast.has_measured_times:
            yield "The estimates assume typical answer times until yours have been measured."
        return
    if new_count := forecast.card_count - forecast.seen_count:
        last_date = max((workload.day for workload in workloads if workload.new_count), default=forecast.today)
        yield f"{format_count(new_count, 'new card')} will have started by {format_short_date(last_date)}."
    if forecast.today <= (start_date := get_final_review_start_date(plan.exam_date)):
        yield f"From {format_short_date(start_date)} you review every card, {forecast.card_count:,} in total."
    if any(totals := [workload.total_count for workload in workloads]):
        mean_text = format_count(max(1, round(sum(totals) / len(totals))), "card")
        yield f"That is about {mean_text} a day, and {max(totals):,} at most."


def format_workload_row(workload: DailyWorkload, exam_date: date) -> str:
    """Return `workload` as a row aligned with `WORKLOAD_TABLE_HEADER`."""
    day, new_count, review_count, seconds = workload
    label = "exam" if day == exam_date else "mock exam" if day in list_mock_exam_dates(exam_date) else ""
    counts = f"{round(new_count):>7,}{round(review_count):>9,}{workload.total_count:>8,}"
    minutes = max(1, round(seconds / 60)) if workload.total_count else 0
    return f"{format_short_date(day):<10}{counts}{minutes:>9,}  {label:<9}"


def _format_unreached_warning(forecast: PlanForecast) -> str:
    problem_count = forecast.unreached_problem_count
    suffix = f", including {format_count(problem_count, 'problem')}" if problem_count else ""
    minutes = math.ceil(forecast.unreached_seconds / 60 / count_review_days(forecast.today, forecast.plan.exam_date))
    return (
        f"About {format_count(forecast.unreached_count, 'card')} will still be unseen on exam day{suffix}. "
        f"Seeing every card takes at least {format_count(minutes, 'more minute')} a day."
    )
