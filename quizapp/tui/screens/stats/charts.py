"""Text charts, and the Progress tabs that consist of them. Shape carries the meaning, so color is optional."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from itertools import zip_longest
from math import ceil

from textual.content import Content

from quizapp.plotting.bars import VERTICAL_EIGHTHS
from quizapp.scheduling.review_log import DailyStats
from quizapp.scheduling.state import MATURE_INTERVAL_DAYS
from quizapp.study.formatting import format_count
from quizapp.study.stats.serialization import STATS_PERIOD_DAYS, format_activity_summary, format_due_summary
from quizapp.study.stats.summary import CollectionStats, Score
from quizapp.tui.themes import get_score_color
from quizapp.tui.widgets.bars import render_count_bar
from quizapp.tui.widgets.markdown import FAINT_STYLE, MUTED_STYLE, fit_to_width, join_lines, render_plain_text

_RECENT_DAY_COUNT = 30
_MIN_CHART_HEIGHT, _MAX_CHART_HEIGHT = 3, 28
_Y_AXIS_WIDTH = 8
_MIN_DETAILED_WIDTH = 60  # below this, score rows omit their interval and heatmap cells are half as wide
_HEATMAP_SHADES = "░▒▓█"
_WEEKDAY_LABELS = ("Mon", "", "Wed", "", "Fri", "", "Sun")
_WEEKDAY_LABEL_WIDTH = 4
_MAX_WEEK_COUNT = 53


def render_activity_tab(stats: CollectionStats, width: int, height: int) -> Content:
    """Render the streak, the calendar heatmap and the recent study time."""
    answer_counts = {day: daily_stats.total_count for day, daily_stats in stats.daily_stats.items()}
    no_streak_title = "No current streak" if answer_counts else "No streak yet"
    title = f"{stats.current_streak_days:,}-day streak" if stats.current_streak_days else no_streak_title
    subtitle = f"longest {stats.longest_streak_days:,} · {format_activity_summary(stats, None)}"
    recent_summary = f"last {_RECENT_DAY_COUNT} days: {format_activity_summary(stats, _RECENT_DAY_COUNT)}"
    days = [stats.today - timedelta(days=offset) for offset in reversed(range(_RECENT_DAY_COUNT))]
    minutes = [stats.daily_stats.get(day, DailyStats()).duration_ms / 60_000 for day in days]
    labels = {i: f"{days[i].day} {days[i]:%b}" for i in range(1, len(days) - 1, 7)} | {len(days) - 1: "today"}
    lines = [
        render_chart_heading(title, subtitle if answer_counts else "Each day you study fills a square."),
        render_calendar_heatmap(answer_counts, stats.today, width),
        Content(),
        render_chart_heading("Minutes per day", recent_summary),
        render_column_chart(minutes, labels, width, _clamp_chart_height(height - 14), "$primary"),
    ]
    return join_lines(lines)


def render_forecast_tab(stats: CollectionStats, width: int, height: int) -> Content:
    """Render the number of cards due on each coming day, and the number in each state."""
    days = (stats.today + timedelta(days=offset) for offset in range(len(stats.due_forecast)))
    labels = {i: f"{day.day} {day:%b}" if i else "today" for i, day in enumerate(days) if i % 7 == 0}
    counts_by_state = {state.title(): count for state, count in stats.card_counts._asdict().items()}
    lines = [
        render_chart_heading("Due", format_due_summary(stats)),
        render_column_chart(stats.due_forecast, labels, width, _clamp_chart_height(height - 10), "$primary"),
        Content.styled("Each card counts once, on the day that it is next due.", MUTED_STYLE),
        Content(),
        render_chart_heading(format_count(sum(stats.card_counts), "card"), f"mature from {MATURE_INTERVAL_DAYS} days"),
        render_bar_chart(counts_by_state, width),
    ]
    return join_lines(lines)


def render_memory_tab(stats: CollectionStats, width: int, height: int) -> Content:
    """Render the retention in each period, and the histograms of intervals and ease."""
    lines = [render_chart_heading("Retention", "reviews not rated Again"), render_score_header(width)]
    for maturity in ("young", "mature"):
        for period, day_count in STATS_PERIOD_DAYS.items():
            label = Content.assemble(f"{maturity.title():<8}", (period.lower(), MUTED_STYLE))
            lines.append(render_score_row(label, stats.compute_retention(day_count)[maturity], width))
    column_width = width // 2 if width >= 64 else width
    intervals, eases = (
        join_lines([render_chart_heading(title), render_bar_chart(counts, column_width - 2)])
        for title, counts in (("Intervals", stats.interval_histogram), ("Ease", stats.ease_histogram))
    )
    if column_width == width:
        return join_lines([*lines, "", intervals, "", eases])
    line_pairs = zip_longest(intervals.split(), eases.split(), fillvalue=Content())
    return join_lines([*lines, "", *(left.truncate(column_width, pad=True) + right for left, right in line_pairs)])


def render_summary_rows(rows: Iterable[tuple[str, str]]) -> Content:
    """Render each of the (label, text) `rows` with the label above the text. An empty label continues a row."""
    lines: list[Content] = []
    for label, text in rows:
        if label:
            lines += [Content(), render_chart_heading(label)]
        lines.append(render_plain_text(text))
    return join_lines(lines[1:])


def render_chart_heading(title: str, subtitle: str = "") -> Content:
    return Content.assemble((title, "bold"), (f"  {subtitle}" if subtitle else "", MUTED_STYLE))


def render_column_chart(
    values: Sequence[float], labels: Mapping[int, str], width: int, height: int, color: str
) -> Content:
    """Render `values` as columns, with `labels` under the given indexes. A nonzero value is always visible."""
    column_width = max(1, (width - _Y_AXIS_WIDTH) // len(values))
    values = values[: max(1, width - _Y_AXIS_WIDTH)]
    axis_max = max(1, ceil(max(values)))
    heights_in_eighths = [ceil(value / axis_max * height * 8) for value in values]
    lines = []
    for row in reversed(range(height)):
        glyphs = (VERTICAL_EIGHTHS[max(0, min(8, eighths - row * 8))] for eighths in heights_in_eighths)
        columns = "".join((glyph * max(1, column_width - 1)).ljust(column_width) for glyph in glyphs)
        y_axis = f"{axis_max:,} ┤" if row == height - 1 else "│"
        lines.append(Content.assemble((y_axis.rjust(_Y_AXIS_WIDTH), MUTED_STYLE), (columns, color)))
    x_axis = "0 └".rjust(_Y_AXIS_WIDTH) + "─" * (column_width * len(values))
    x_labels = _format_axis_labels(
        {_Y_AXIS_WIDTH + i * column_width: label for i, label in labels.items()}, len(x_axis)
    )
    return join_lines([*lines, Content.styled(f"{x_axis}\n{x_labels}", MUTED_STYLE)])


def render_calendar_heatmap(answer_counts: Mapping[date, int], today: date, width: int) -> Content:
    """Render a column for each week up to `today`, with a denser shade for higher `answer_counts`."""
    cell_width = 2 if width >= _MIN_DETAILED_WIDTH else 1
    week_count = max(1, min(_MAX_WEEK_COUNT, (width - _WEEKDAY_LABEL_WIDTH) // cell_width))
    mondays = [today - timedelta(days=today.weekday(), weeks=offset) for offset in reversed(range(week_count))]
    sorted_counts = sorted(count for day, count in answer_counts.items() if mondays[0] <= day <= today)

    def render_cell(day: date) -> tuple[str, str]:
        if day > today or day not in answer_counts:
            return ("" if day > today else "·").ljust(cell_width), FAINT_STYLE
        # Shade by quartile, so that one outlier does not make every other day look idle.
        quartile = bisect_left(sorted_counts, answer_counts[day]) * len(_HEATMAP_SHADES) // len(sorted_counts)
        return _HEATMAP_SHADES[-1 if answer_counts[day] == sorted_counts[-1] else quartile] * cell_width, "$success"

    month_labels = {_WEEKDAY_LABEL_WIDTH + i * cell_width: f"{day:%b}" for i, day in enumerate(mondays) if day.day <= 7}
    lines = [Content.styled(_format_axis_labels(month_labels, width), MUTED_STYLE)]
    for weekday, label in enumerate(_WEEKDAY_LABELS):
        cells = (render_cell(monday + timedelta(days=weekday)) for monday in mondays)
        lines.append(Content.assemble((label.ljust(_WEEKDAY_LABEL_WIDTH), MUTED_STYLE), *cells))
    if sorted_counts:
        min_label, max_label = f"{sorted_counts[0]:,} ", f" {format_count(sorted_counts[-1], 'answer')} per day"
        legend = Content.assemble((min_label, MUTED_STYLE), (_HEATMAP_SHADES, "$success"), (max_label, MUTED_STYLE))
        lines.append(legend.pad_left(_WEEKDAY_LABEL_WIDTH))
    return join_lines(lines)


def render_confidence_interval(score: Score, width: int) -> Content:
    """Render a 0–100% axis with a dot at `score`, on a thick line that spans its confidence interval."""
    if not score.question_count:
        return Content.styled("┈" * width, FAINT_STYLE)
    low, point, high = (round(x * (width - 1)) for x in sorted((*score.confidence_interval, score.fraction)))
    interval = "━" * (point - low) + "●" + "━" * (high - point)
    color = get_score_color(score.fraction)
    return Content.assemble(("┈" * low, FAINT_STYLE), (interval, f"${color}"), ("┈" * (width - 1 - high), FAINT_STYLE))


def render_score_row(label: Content, score: Score, width: int) -> Content:
    """Render `label`, the confidence interval of `score` and its numbers, aligned with `render_score_header`."""
    percentage = f" {score.fraction:4.0%}" if score.question_count else "    –"
    has_details = score.question_count and width >= _MIN_DETAILED_WIDTH
    details = f" {score.confidence_interval_text:>8} {score.question_count:>8,}" if has_details else ""
    label_width, axis_width = _compute_score_widths(width)
    interval = render_confidence_interval(score, axis_width)
    return Content.assemble(
        fit_to_width(label, label_width - 1), " ", interval, (percentage, "bold"), (details, MUTED_STYLE)
    )


def render_score_header(width: int) -> Content:
    label_width, axis_width = _compute_score_widths(width)
    axis = _format_axis_labels({0: "0", axis_width // 2 - 1: "50%", axis_width - 4: "100%"}, axis_width)
    details = f"{'95% CI':>14}{'answers':>9}" if width >= _MIN_DETAILED_WIDTH else ""
    return Content.styled(" " * label_width + axis.ljust(axis_width) + details, MUTED_STYLE)


def render_bar_chart(counts_by_label: Mapping[str, int], width: int) -> Content:
    max_count = max(counts_by_label.values())
    label_width, count_width = max(map(len, counts_by_label)), len(f"{max_count:,}")
    bar_width = max(1, width - label_width - count_width - 2)
    return join_lines(
        Content.assemble((f"{label:<{label_width}} ", MUTED_STYLE), f"{count:>{count_width},} ")
        + render_count_bar(count, max_count, bar_width, "$secondary")
        for label, count in counts_by_label.items()
    )


def _format_axis_labels(labels_by_x: Mapping[int, str], width: int) -> str:
    """Put each label at its column, skipping any that would touch the previous one."""
    text = ""
    for x, label in labels_by_x.items():
        start = min(x, width - len(label))
        if start >= len(text) + bool(text):
            text = text.ljust(start) + label
    return text


def _compute_score_widths(width: int) -> tuple[int, int]:
    """Return the widths of a score row's label and axis."""
    available_width = width - (23 if width >= _MIN_DETAILED_WIDTH else 5)
    axis_width = max(1, min(available_width // 2, available_width - 22))
    return available_width - axis_width, axis_width


def _clamp_chart_height(height: int) -> int:
    return max(_MIN_CHART_HEIGHT, min(_MAX_CHART_HEIGHT, height))
