"""JSON and text output of collection statistics."""

from collections.abc import Iterator
from typing import Any

from quizapp.scheduling.review_log import DailyStats
from quizapp.study.formatting import format_count, format_duration
from quizapp.study.stats.recall import CALIBRATION_DAY_COUNT, CalibrationBin, RecallStats
from quizapp.study.stats.summary import CollectionStats, Score, get_weakest_topics
from quizapp.typeset import typeset_single_line

STATS_PERIOD_DAYS = {"Last 30 days": 30, "Last 365 days": 365, "All time": None}
_RETENTION_DAYS_BY_KEY = {"last_30_days": 30, "last_365_days": 365, "all_time": None}
_MAX_LISTED_MISTAKE_COUNT = 3


def serialize_stats(stats: CollectionStats) -> dict[str, Any]:
    """Return the JSON object of `quizapp stats --json`."""
    return {
        "day": stats.today,
        "cards": {
            "total": sum(stats.card_counts),
            "new": stats.card_counts.new,
            "young": stats.card_counts.young,
            "mature": stats.card_counts.mature,
            "suspended": stats.card_counts.suspended,
            "leeches": stats.leech_count,
        },
        **_serialize_activity(stats.compute_totals()),
        "days_studied": len(stats.daily_stats),
        "streak": stats.current_streak_days,
        "longest_streak": stats.longest_streak_days,
        "retention": {
            key: {maturity: _serialize_score(score) for maturity, score in stats.compute_retention(days).items()}
            for key, days in _RETENTION_DAYS_BY_KEY.items()
        },
        "overdue": stats.overdue_count,
        "forecast": stats.due_forecast,
        "intervals": stats.interval_histogram,
        "ease": stats.ease_histogram,
        "topics": [
            {"deck": item.deck.name, "topic": item.topic, **_serialize_score(item.score)} for item in stats.topic_scores
        ],
        "slips": [
            {"text": mistake.text, "times": mistake.occurrence_count, "card_ids": mistake.card_ids}
            for mistake in stats.common_mistakes
        ],
        "leeches": [{"id": card.id, "question": card.question, "lapses": card.lapse_count} for card in stats.leeches],
        "days": [{"day": day, **_serialize_activity(totals)} for day, totals in stats.daily_stats.items()],
    }


def serialize_recall_stats(stats: RecallStats) -> dict[str, Any]:
    """Return the value of "memory" in `quizapp stats --json`."""
    return {
        "known": stats.known_count,
        "studied": stats.studied_count,
        "recall": stats.mean_recall,
        **_serialize_calibration(stats.overall_calibration),
        "calibration": [
            {"from": item.low, "to": item.high, **_serialize_calibration(item)} for item in stats.calibration_bins
        ],
    }


def format_stats_rows(stats: CollectionStats) -> Iterator[tuple[str, str]]:
    """Yield the (label, text) rows of `quizapp stats`. An empty label continues the previous row."""
    card_counts = ", ".join(f"{count:,} {state}" for state, count in stats.card_counts._asdict().items())
    yield "Cards", f"{sum(stats.card_counts):,}: {card_counts}"
    yield "Due", format_due_summary(stats)
    if not stats.daily_stats:
        yield "Answers", "None yet. Study a few cards, and there will be more to show."
        return
    yield "Streak", f"{format_count(stats.current_streak_days, 'day')} (longest {stats.longest_streak_days:,})"
    for label, day_count in {"Today": 1, **STATS_PERIOD_DAYS}.items():
        yield label, format_activity_summary(stats, day_count)
    for maturity, score in stats.compute_retention(30).items():
        yield f"Retention, {maturity}", f"{_format_score(score)} in the last 30 days"
        yield "", f"{_format_score(stats.compute_retention()[maturity])} overall"
    for index, topic in enumerate(get_weakest_topics(stats.topic_scores)):
        yield "" if index else "Weakest topics", f"{_format_score(topic.score)}: {typeset_single_line(topic.name)}"
    for index, mistake in enumerate(stats.common_mistakes[:_MAX_LISTED_MISTAKE_COUNT]):
        yield "" if index else "Common mistakes", f"{mistake.occurrence_count}× {typeset_single_line(mistake.text)}"
    if stats.leech_count:
        yield "Leeches", f"{stats.leech_count:,}. `quizapp cards is:leech` lists them."


def format_recall_rows(stats: RecallStats) -> Iterator[tuple[str, str]]:
    """Yield the rows that follow `format_stats_rows`."""
    if stats.studied_count:
        yield "Memory", format_known_summary(stats)
    if (overall := stats.overall_calibration).actual.question_count:
        period = f"in the last {CALIBRATION_DAY_COUNT} days"
        yield "Predicted recall", f"{overall.predicted_fraction:.0%} (estimate) {period}"
        yield "Actual recall", f"{_format_score(overall.actual)} {period}"


def format_known_summary(stats: RecallStats) -> str:
    return f"{stats.known_count:,} of {format_count(stats.card_count, 'card')} known (estimate)"


def format_due_summary(stats: CollectionStats) -> str:
    today_count, tomorrow_count = stats.due_forecast[:2]
    overdue_text = f"{stats.overdue_count:,} overdue, " if stats.overdue_count else ""
    total_text = f"{sum(stats.due_forecast):,} within {len(stats.due_forecast)} days"
    return f"{overdue_text}{today_count:,} today, {tomorrow_count:,} tomorrow, {total_text}"


def format_activity_summary(stats: CollectionStats, day_count: int | None) -> str:
    """Summarize the answers of the last `day_count` days, or of all time if it is None."""
    totals = stats.compute_totals(day_count)
    duration_text = f" in {format_duration(totals.duration_ms / 1000)}" if totals.duration_ms else ""
    days_text = "" if day_count == 1 else f", on {format_count(len(stats.get_daily_stats(day_count)), 'day')}"
    return f"{format_count(totals.total_count, 'answer')}{duration_text}{days_text}"


def _format_score(score: Score) -> str:
    if not score.question_count:
        return "no reviews"
    return f"{score.fraction:.0%} ({score.confidence_interval_text}) of {format_count(score.question_count, 'answer')}"


def _serialize_activity(totals: DailyStats) -> dict[str, float]:
    return {"reviews": totals.review_count, "practice": totals.practice_count, "seconds": totals.duration_ms / 1000}


def _serialize_calibration(item: CalibrationBin) -> dict[str, Any]:
    actual_fraction = item.actual.fraction if item.actual.question_count else None
    return {"predicted": item.predicted_fraction, "actual": actual_fraction, "answers": item.actual.question_count}


def _serialize_score(score: Score) -> dict[str, Any]:
    fraction, low, high = (score.fraction, *score.confidence_interval) if score.question_count else (None, None, None)
    return {"right": score.points, "answers": score.question_count, "share": fraction, "low": low, "high": high}
