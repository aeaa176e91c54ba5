"""Swapping pairs between a sample and its ghost, and step 1 of the ghost-sample lab: the gap of one hypothesis."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache, partial
from typing import override

import numpy as np

from quizapp.bounds import swap_bound, swap_count, swap_prob
from quizapp.bounds.ghost import swap_gap_distribution
from quizapp.bounds.validation import to_exact_fraction
from quizapp.labs.base import Lab, LabControl, LabTable, LabView, Metric, Slider
from quizapp.labs.helpers import build_dashed_line, build_tail_areas, build_tail_histogram, format_bound
from quizapp.plotting.figure import (
    Axis,
    ColorRole,
    Figure,
    Gauge,
    GaugePanel,
    LineSeries,
    Plot,
    PointMarker,
    SegmentLines,
    TextPanel,
    TextSegment,
    build_vacuous_area,
    stack_horizontally,
    stack_vertically,
)
from quizapp.plotting.ticks import build_log_spaced_integers, format_number

GHOST_EPSILON_VALUES = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)
_MAX_PAIR_COUNT = 200
_PAIR_COUNTS = build_log_spaced_integers(1, _MAX_PAIR_COUNT, (1, 1.5, 2, 3, 4, 5, 6, 8))

type SamplePair = tuple[int, int]  # a point or label of the sample, and its counterpart in the ghost

_get_gap_distribution = lru_cache(maxsize=8)(swap_gap_distribution)


class PairSwapLab(Lab):
    """The base class of the steps in which the user swaps pairs between the sample and the ghost."""

    can_swap = True

    def __init__(self, initial_epsilon: float) -> None:
        self.epsilon_slider = Slider("ε", GHOST_EPSILON_VALUES, initial_epsilon)
        self.selected_pair_slider = Slider("Pair", lambda: range(1, self.pair_count + 1), 1)
        self.swapped_indices: set[int] = set()

    @property
    @abstractmethod
    def pair_count(self) -> int: ...

    @property
    def gap_threshold(self) -> Fraction:
        """Exactly ε/2, the smallest absolute gap that is in the tail."""
        return to_exact_fraction("eps", self.epsilon_slider.value) / 2

    @override
    def swap_pair(self) -> None:
        self.swapped_indices ^= {self.selected_pair_slider.value - 1}

    def is_gap_in_tail(self, gap: Fraction) -> bool:
        return abs(gap) >= self.gap_threshold

    def apply_swaps(self, pairs: Sequence[SamplePair]) -> list[SamplePair]:
        return [(b, a) if index in self.swapped_indices else (a, b) for index, (a, b) in enumerate(pairs)]

    def render_pairs(self, pairs: Sequence[SamplePair], width: int, height: int) -> SegmentLines:
        """Render `pairs` as clickable columns. If they do not all fit, render the page with the selected pair."""
        digit_count = len(str(max(map(max, pairs))))
        available_width = max(1, width - 24)
        column_width = max(digit_count + 1, min(digit_count + 3, available_width // len(pairs)))
        page_size = max(1, available_width // column_width)
        page_index = (self.selected_pair_slider.value - 1) // page_size
        lines = [[TextSegment(f"{name:<8}", ColorRole.BOLD)] for name in ("Sample", "Ghost", "Swapped")]
        for index in range(len(pairs))[page_index * page_size :][:page_size]:
            for line, cell in zip(lines, self._render_column(index, pairs[index], column_width), strict=True):
                line.append(cell)
        if digit_count == 1:  # labels, so show the number of ones
            for line, labels in zip(lines, zip(*pairs, strict=True), strict=False):
                line.append(TextSegment(f"  {sum(labels)} of {len(pairs)}"))
        if (page_count := math.ceil(len(pairs) / page_size)) > 1:
            lines[-1].append(TextSegment(f"  part {page_index + 1} of {page_count}", ColorRole.MUTED))
        return lines

    def _render_column(self, index: int, pair: SamplePair, width: int) -> list[TextSegment]:
        is_selected = index == self.selected_pair_slider.value - 1
        background = ColorRole.SIMULATED if is_selected else ColorRole.DEFAULT
        create_cell = partial(TextSegment, background=background, click_handler=partial(self._select_and_swap, index))
        color = ColorRole.BOLD if pair[0] != pair[1] else ColorRole.FAINT
        marker = " " * ((width - 1) // 2) + ("↕" if index in self.swapped_indices else "·") + "◂" * is_selected
        value_cells = [create_cell(f"{value:^{width}}", color) for value in pair]
        return [*value_cells, create_cell(marker.ljust(width), ColorRole.BOUND)]

    def _select_and_swap(self, index: int) -> None:
        self.selected_pair_slider.set_nearest_value(index + 1)
        self.swap_pair()


class SingleHypothesisLab(PairSwapLab):
    """Step 1: the distribution of one hypothesis's gap over all swaps. A pair is discordant if its labels differ."""

    def __init__(self) -> None:
        super().__init__(initial_epsilon=0.8)
        self.pair_count_slider = Slider("Pairs n", _PAIR_COUNTS, 10)
        self.discordant_count_slider = Slider("Differ", lambda: range(self.pair_count + 1), _MAX_PAIR_COUNT)

    @property
    @override
    def pair_count(self) -> int:
        return self.pair_count_slider.value

    @property
    @override
    def controls(self) -> list[LabControl]:
        return [self.selected_pair_slider, self.pair_count_slider, self.discordant_count_slider, self.epsilon_slider]

    @override
    def build_view(self, is_large_window: bool) -> LabView:
        n, k, eps = self.pair_count, self.discordant_count_slider.value, self.epsilon_slider.value
        labels = np.random.default_rng(self.seed).integers(2, size=n).tolist()
        pairs = self.apply_swaps([(label, 1 - label if index < k else label) for index, label in enumerate(labels)])
        probability, bound, gap = swap_prob(n, k, eps), swap_bound(n, eps), float(compute_sample_gap(pairs))
        metrics = [
            Metric(label="Swaps", exact=format_number(swap_count(n))),
            Metric(label="This gap", simulated=format_number(gap)),
            Metric(label="|Gap| ≥ ε/2", exact=format_number(probability), bound=format_bound(bound)),
        ]
        caption = (
            "Swap a pair with Space or a click: only one whose values differ moves the gap. "
            "The data are fixed, and each pair is swapped with probability ½, so "
            "Hoeffding bounds the shaded tails. Lower Differ, or go on to the next Step."
        )
        gauges = [
            Gauge(label="exact", value=probability, color=ColorRole.ERROR),
            Gauge(label="bound 2·exp(−nε²/8)", value=bound, color=ColorRole.BOUND),
        ]
        sidebar: Figure = GaugePanel(title=TextSegment("Tail probability", ColorRole.BOLD), gauges=gauges)
        if is_large_window:
            sidebar = stack_vertically((sidebar, 8), (self._build_tail_plot(n, k, eps), 1.0))
        body = stack_horizontally((self._build_gap_histogram(n, k, gap), 0.72), (sidebar, 0.28))
        figure = stack_vertically((TextPanel(partial(self.render_pairs, pairs)), 3), (body, 1.0))
        return LabView(figure=figure, metrics=metrics, caption=caption)

    @override
    def build_table(self) -> LabTable:
        rows = [
            [format_number(float(gap)), format_number(mass), "yes" if self.is_gap_in_tail(gap) else "no"]
            for gap, mass in _get_gap_distribution(self.pair_count, self.discordant_count_slider.value)
        ]
        return LabTable(headers=["Gap", "Probability\nexact", "|Gap| ≥ ε/2"], rows=rows)

    def _build_gap_histogram(self, n: int, k: int, current_gap: float) -> Plot:
        gaps, masses = zip(*_get_gap_distribution(n, k), strict=True)
        threshold = float(self.gap_threshold)
        radius = max(min(1 + 1 / n, 4 / n**0.5), 1.4 * threshold)
        x_axis = Axis(label="gap", low=-radius, high=radius)
        y_axis = Axis(label="Proportion of swaps, by sample − ghost", low=0, high=1.25 * max(masses))
        tail_mask = np.array([self.is_gap_in_tail(gap) for gap in gaps])
        elements = [
            *build_tail_areas(0, threshold, x_axis, y_axis, "≥ ε/2"),
            *build_tail_histogram(np.array(gaps, dtype=float), np.array(masses), 2 / n, tail_mask, ColorRole.EXACT),
            PointMarker(x=current_gap, y=y_axis.high, color=ColorRole.BOLD, label="now", glyph="▼"),
        ]
        return Plot(x_axis, y_axis, elements)

    def _build_tail_plot(self, n: int, k: int, eps: float) -> Plot:
        """Plot the tail probability and its bound as functions of ε, with a marker at `eps`."""
        x_axis, y_axis = Axis(label="ε", low=0, high=1), Axis(label="Tail probability by ε", low=0, high=2)
        xs = (np.arange(1, 51) / 50).tolist()
        probabilities = [swap_prob(n, k, x) for x in xs]
        elements = (
            build_vacuous_area(x_axis, y_axis),
            build_dashed_line(xs=xs, ys=[swap_bound(n, x) for x in xs], color=ColorRole.BOUND, label="bound"),
            LineSeries(xs=xs, ys=probabilities, color=ColorRole.EXACT, label="exact", label_position=0.2),
            PointMarker(x=eps, y=swap_prob(n, k, eps), color=ColorRole.BOLD),
        )
        return Plot(x_axis, y_axis, elements, click_handler=self.epsilon_slider.set_nearest_value)


def compute_sample_gap(label_pairs: Sequence[SamplePair]) -> Fraction:
    """Return the frequency of ones in the sample minus that in the ghost."""
    return Fraction(sum(a - b for a, b in label_pairs), len(label_pairs))
