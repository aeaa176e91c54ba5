"""The panels and plots of the ERM lab. Unless `show_truth` is set, they hide what depends on the true labels."""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import groupby

from quizapp.bounds import memoriser_expected_risk, threshold_risk
from quizapp.bounds.thresholds import DOMAIN_SIZE, THRESHOLD_COUNT
from quizapp.labs.erm.model import (
    LOOKUP_TABLE_COUNT,
    MAX_SAMPLE_SIZE,
    Hypothesis,
    TrainingSample,
    compute_gap_bound,
    find_sizes_exceeding_bound,
)
from quizapp.labs.helpers import build_dashed_line, build_dotted_line
from quizapp.plotting.figure import (
    Axis,
    ColorRole,
    Gauge,
    GaugePanel,
    LineSeries,
    Plot,
    PlotElement,
    PointMarker,
    SegmentLines,
    ShadedArea,
    TextSegment,
    build_vertical_span,
)
from quizapp.plotting.ticks import build_log_spaced_integers, format_number

_CURVE_SAMPLE_SIZES = build_log_spaced_integers(1, MAX_SAMPLE_SIZE, (1, 1.3, 1.6, 2, 2.5, 3, 4, 5, 6, 8))

type ValueSetter = Callable[[float], None]


def render_domain_grid(
    sample: TrainingSample, hypothesis: Hypothesis, show_truth: bool, width: int, height: int
) -> SegmentLines:
    """Render one cell per point of the domain, in column-major order so that x increases from left to right."""
    row_count = 2 if width >= DOMAIN_SIZE // 2 + 12 else 4

    def render_cell(x: int) -> TextSegment:
        prediction = hypothesis.predictions[x]
        background = ColorRole.SIMULATED if prediction else ColorRole.DEFAULT
        if show_truth and prediction != sample.true_labels[x]:
            return TextSegment("×", ColorRole.ERROR, background)
        if x in sample.labels_by_point:
            return TextSegment(str(sample.labels_by_point[x]), ColorRole.BOLD, background)
        return TextSegment("+" if prediction else "·", ColorRole.FAINT, background)

    lines = [
        [
            TextSegment(" " * 6 if row else "x = 0 ", ColorRole.MUTED),
            *map(render_cell, range(row, DOMAIN_SIZE, row_count)),
        ]
        for row in range(row_count)
    ]
    lines[-1].append(TextSegment(f" {DOMAIN_SIZE - 1}", ColorRole.MUTED))
    legend = [
        TextSegment(f"{DOMAIN_SIZE} points   0 1", ColorRole.BOLD),
        TextSegment(" sampled   "),
        TextSegment("+", ColorRole.MUTED, background=ColorRole.SIMULATED),
        TextSegment(f" {hypothesis.name} predicts 1   "),
        *([TextSegment("×", ColorRole.ERROR), TextSegment(" misclassified")] if show_truth else []),
    ]
    return [legend, *lines]


def render_threshold_ranking(
    sample: TrainingSample, selected_rank: int, show_truth: bool, select_rank: ValueSetter, width: int, height: int
) -> SegmentLines:
    """Render the part of the ranking around `selected_rank`. Consecutive thresholds that tie share a row."""
    ranks = {t: rank for rank, t in enumerate(sample.ranked_thresholds, 1)}
    groups = [list(group) for _, group in groupby(ranks, key=lambda t: (sample.error_counts[t], t - ranks[t]))]
    selected_index = next(index for index, group in enumerate(groups) if selected_rank <= ranks[group[-1]])
    row_count = height - 1
    start = max(0, min(selected_index - row_count // 2, len(groups) - row_count))
    show_risk = show_truth and width >= 34
    lines = [[TextSegment("Rank  t     errors" + "  true risk" * show_risk, ColorRole.BOLD)]]
    for index, group in enumerate(groups[start : start + row_count], start):
        first, last, is_selected = group[0], group[-1], index == selected_index
        range_text = f"{first}–{last}" if last > first else str(first)
        text = f"{'▸' if is_selected else ' '}{ranks[first]:>3}  {range_text:<8}{sample.error_counts[first]:>4}"
        if show_risk:
            risks = [threshold_risk(t, sample.target_threshold) for t in group]
            text += "  " + "–".join(f"{risk:.3f}" for risk in sorted({min(risks), max(risks)}))
        background = ColorRole.SIMULATED if is_selected else ColorRole.DEFAULT
        lines.append([TextSegment(text, background=background, click_handler=partial(select_rank, ranks[first]))])
    return lines


def build_threshold_error_plot(sample: TrainingSample, t: int, show_truth: bool, select_threshold: ValueSetter) -> Plot:
    """Plot the training error and the true risk of every threshold, with a marker at `t`."""
    errors = [error_count / sample.size for error_count in sample.error_counts]
    title, y_max = "Error of each threshold", max(0.5, *errors)
    elements: list[PlotElement] = []
    if show_truth:
        xs = [0, sample.target_threshold, DOMAIN_SIZE]  # the risk is linear between these
        risks, bound = [threshold_risk(x, sample.target_threshold) for x in xs], compute_gap_bound(sample.size)
        lower_ys, upper_ys = ([risk + offset for risk in risks] for offset in (-bound, bound))
        title, y_max = "Error (shaded: true ± bound)", max(y_max, *risks)
        elements += [
            ShadedArea(xs=xs, lower_ys=lower_ys, upper_ys=upper_ys, color=ColorRole.BOUND),
            build_dashed_line(xs=xs, ys=risks, color=ColorRole.EXACT, label="true", label_position=0.8),
        ]
    thresholds = range(THRESHOLD_COUNT)
    elements += [
        LineSeries(xs=thresholds, ys=errors, color=ColorRole.SIMULATED, label="training", label_position=0.15),
        PointMarker(x=t, y=errors[t], color=ColorRole.BOLD, label=str(t)),
    ]
    x_axis, y_axis = Axis(label="t", low=0, high=DOMAIN_SIZE), Axis(label=title, low=0, high=y_max)
    return Plot(x_axis, y_axis, elements, click_handler=select_threshold)


def build_memorizer_risk_plot(
    sample: TrainingSample, memorizer: Hypothesis, show_truth: bool, select_sample_size: ValueSetter
) -> Plot:
    """Plot the memorizer's expected gap and the bounds for thresholds and for lookup tables, by sample size."""
    mean_gaps, threshold_bounds, table_bounds = _compute_memorizer_curves(sample.target_threshold)
    sizes = find_sizes_exceeding_bound(sample.target_threshold)
    title = "The table's mean gap" + (f": over the bound for n = {sizes[0]}–{sizes[-1]}" if sizes else "")
    x_axis = Axis(label="n", low=5, high=MAX_SAMPLE_SIZE, is_logarithmic=True)
    y_axis = Axis(label=title, low=0, high=0.8)
    xs = _CURVE_SAMPLE_SIZES
    gap, glyph = (memorizer.generalization_gap, "●") if show_truth else (0.0, "▲")
    elements: list[PlotElement] = [build_vertical_span(sizes[0], sizes[-1], y_axis, ColorRole.ERROR)] if sizes else []
    elements += [
        build_dotted_line(xs=xs, ys=table_bounds, color=ColorRole.MUTED, label="|H| = 2²⁵⁶", label_position=0.5),
        build_dashed_line(xs=xs, ys=threshold_bounds, color=ColorRole.BOUND, label="|H| = 257", label_position=0.05),
        LineSeries(xs=xs, ys=mean_gaps, color=ColorRole.EXACT, label="mean gap", label_position=0.1),
        PointMarker(x=sample.size, y=gap, color=ColorRole.BOLD, glyph=glyph),
    ]
    return Plot(x_axis, y_axis, elements, click_handler=select_sample_size)


def build_gap_gauges(
    sample: TrainingSample, hypothesis: Hypothesis, is_memorizer: bool, show_truth: bool
) -> GaugePanel:
    """Return the panel that compares the gap of `hypothesis` with the bounds."""
    gap, bound = hypothesis.generalization_gap, compute_gap_bound(sample.size)
    if sample.is_bound_exceeded(hypothesis):
        title, color, relation = " ✗ Exceeds bound ", ColorRole.ERROR, ">"
    else:
        title, color, relation = " ✓ Within bound ", ColorRole.SUCCESS, "≤"
    gap_text = f"Gap {format_number(gap, 3)}" if show_truth else "Hidden gap"
    bound_label = "|H| = 257: doesn't apply" if is_memorizer else "Bound for |H| = 257"
    gauges = [
        Gauge(label=f"{gap_text} {relation} {format_number(bound, 3)}", value=gap if show_truth else 0, color=color),
        Gauge(label=bound_label, value=bound, color=ColorRole.BOUND),
    ]
    if is_memorizer:
        table_bound = compute_gap_bound(sample.size, LOOKUP_TABLE_COUNT)
        gauges.append(Gauge(label="|H| = 2²⁵⁶: applies", value=table_bound, color=ColorRole.MUTED))
    return GaugePanel(title=TextSegment(title, ColorRole.REVERSED, background=color), gauges=gauges)


@lru_cache(maxsize=8)
def _compute_memorizer_curves(target_threshold: int) -> tuple[list[float], list[float], list[float]]:
    return (
        [memoriser_expected_risk(n, target_threshold) for n in _CURVE_SAMPLE_SIZES],
        [compute_gap_bound(n) for n in _CURVE_SAMPLE_SIZES],
        [compute_gap_bound(n, LOOKUP_TABLE_COUNT) for n in _CURVE_SAMPLE_SIZES],
    )
