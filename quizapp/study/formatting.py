"""Counts, durations and dates as the user reads them."""

from datetime import date

from quizapp.scheduling.state import Rating
lazy from quizapp.study.queue_builder import QueueCounts


def format_count(count: int, noun: str) -> str:
    """Return `count` with `noun`, pluralized: "1 card", "2,000 cards"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_interval(days: int) -> str:
    if days < 60:
        return format_count(days, "day")
    return f"{days / 30.44:.1f} months" if days < 730 else f"{days / 365.25:.1f} years"


def format_duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours:,} h {minutes} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


def format_relative_date(day: date, today: date) -> str:
    """Return "today", "tomorrow", or a phrase such as "Sunday 7 March, in 6 days"."""
    days = (day - today).days
    if days in (0, 1):
        return "tomorrow" if days else "today"
    year = "" if day.year == today.year else f" {day.year}"
    offset = f"in {format_interval(days)}" if days > 0 else f"{format_interval(-days)} ago"
    return f"{day:%A} {day.day} {day:%B}{year}, {offset}"


def format_next_interval(rating: Rating, days: int, *, abbreviate: bool = True) -> str:
    """Return when a card is next shown after `rating`. With `abbreviate`, it fits a rating button at 80 columns.

    Again and Hard both repeat the card today, but only Hard is a pass, which earns the interval of `days`.
    """
    if rating is Rating.AGAIN:
        return "relearn today"
    if rating is Rating.HARD:
        return f"today, then {_format_short_interval(days) if abbreviate else format_interval(days)}"
    return format_interval(days)


def format_queue_counts(counts: QueueCounts) -> str:
    if counts.backlog_count:
        return f"{counts.due_count:,} today, {counts.backlog_count:,} waiting"
    if counts.due_count or counts.new_count:
        return f"{counts.due_count:,} due and {counts.new_count:,} new today"
    return "Nothing left for today"


def _format_short_interval(days: int) -> str:
    """Return `format_interval(days)` with Anki's abbreviations: "6d", "2.5mo", "3.1y"."""
    number, unit = format_interval(days).split()
    return number + ("mo" if unit == "months" else unit[0])
