"""Step 2 of the ghost-sample lab: the distinct labelings that all thresholds give a sample and its ghost.

A swap mask is an integer whose bit i is set if pair i is swapped.
"""

from fractions import Fraction
from functools import partial
from itertools import batched, pairwise
from typing import NamedTuple, override

import numpy as np

from quizapp.bounds import swap_bound, swap_class_prob, swap_count
from quizapp.bounds.thresholds import DOMAIN_SIZE, THRESHOLD_COUNT
from quizapp.labs.base import Choice, LabControl, LabTable, LabView, Metric, Slider
from quizapp.labs.ghost.swaps import PairSwapLab, SamplePair, compute_sample_gap
from quizapp.labs.helpers import CountArray, build_tail_histogram, format_bound
from quizapp.plotting.figure import (
    Axis,
    ColorRole,
    Plot,
    PointMarker,
    SegmentLines,
    TextPanel,
    TextSegment,
    build_vertical_span,
    stack_horizontally,
    stack_vertically,
)
from quizapp.plotting.ticks import format_number

_FIXED_POINT_PAIRS = (10, 30), (200, 120), (90, 170), (140, 220), (60, 75), (250, 180)
_MAX_PAIR_COUNT = 6
_SWAP_GRID_COLUMN_COUNT = 8
_NON_TRACK_WIDTH = 76  # the width of a detailed row without its track of thresholds
_MAX_GAP_BAR_WIDTH = 24


class Labeling(NamedTuple):
    """A range of `thresholds` that all give the points the labels `label_pairs`."""

    thresholds: range
    label_pairs: list[SamplePair]

    @property
    def gap(self) -> Fraction:
        return compute_sample_gap(self.label_pairs)

    def format_cells(self) -> list[str]:
        """Return the range of thresholds, the sample's labels, the ghost's labels and the gap."""
        sample, ghost = ("".join(map(str, labels)) for labels in zip(*self.label_pairs, strict=True))
        return [f"{self.thresholds[0]}–{self.thresholds[-1]}", sample, ghost, f"{float(self.gap):.2f}"]


class HypothesisClassLab(PairSwapLab):
    def __init__(self) -> None:
        super().__init__(initial_epsilon=1.0)
        self.random_points_choice = Choice("Points", {"fixed": False, "random": True})
        self.pair_count_slider = Slider("Pairs n", range(1, _MAX_PAIR_COUNT + 1), _MAX_PAIR_COUNT)

    @property
    @override
    def pair_count(self) -> int:
        return self.pair_count_slider.value if self.is_random else len(_FIXED_POINT_PAIRS)

    @property
    @override
    def controls(self) -> list[LabControl]:
        controls: list[LabControl] = [self.selected_pair_slider, self.epsilon_slider, self.random_points_choice]
        return [*controls, self.pair_count_slider] if self.is_random else controls

    @property
    @override
    def is_random(self) -> bool:
        return self.random_points_choice.value

    @override
    def build_view(self, is_large_window: bool) -> LabView:
        point_pairs = self.apply_swaps(self.generate_point_pairs())
        n, eps, labelings = self.pair_count, self.epsilon_slider.value, _enumerate_labelings(point_pairs)
        rows = [[pair[side] for side in (0, 1) for pair in labeling.label_pairs] for labeling in labelings]
        probability, bound = swap_class_prob(rows, eps), swap_bound(n, eps, len(labelings))
        metrics = [
            Metric(label="Dichotomies", exact=format_number(len(labelings))),
            Metric(label="Swaps with a ✗", exact=f"{round(probability * swap_count(n))} of {swap_count(n)}"),
            Metric(label="  probability", exact=format_number(probability), bound=format_bound(bound)),
        ]
        caption = (
            f"On these {2 * n} points, {THRESHOLD_COUNT} thresholds give only {len(labelings)} dichotomies, "
            "and hypotheses that agree here agree under every swap. So the union is over "
            "dichotomies. Swap pairs until one shows ✗, a gap of ε/2 or more."
        )
        render_labelings = self._render_detailed_labelings if is_large_window else self._render_compact_labelings
        labelings_panel, swap_grid = TextPanel(partial(render_labelings, labelings)), TextPanel(self._render_swap_grid)
        body = stack_horizontally((labelings_panel, 1.0), (swap_grid, 24 if is_large_window else 16))
        if is_large_window:
            body = stack_vertically((body, len(labelings) + 1), (self._build_max_gap_histogram(), 1.0))
        figure = stack_vertically((TextPanel(partial(self.render_pairs, point_pairs)), 3), (body, 1.0))
        return LabView(figure=figure, metrics=metrics, caption=caption)

    @override
    def build_table(self) -> LabTable:
        rows = [
            [*labeling.format_cells(), "yes" if self.is_gap_in_tail(labeling.gap) else "no"]
            for labeling in _enumerate_labelings(self.apply_swaps(self.generate_point_pairs()))
        ]
        return LabTable(headers=["Thresholds", "Sample", "Ghost", "Gap\nexact", "|Gap| ≥ ε/2"], rows=rows)

    def generate_point_pairs(self) -> list[SamplePair]:
        """Return the points of the sample and the ghost, before any swap."""
        if not self.is_random:
            return list(_FIXED_POINT_PAIRS)
        points = np.random.default_rng(self.seed).integers(DOMAIN_SIZE, size=(self.pair_count, 2))
        return [(a, b) for a, b in points.tolist()]

    def _get_swap_mask(self) -> int:
        return sum(1 << index for index in self.swapped_indices if index < self.pair_count)

    def _set_swap_mask(self, mask: int) -> None:
        self.swapped_indices = {index for index in range(self.pair_count) if mask >> index & 1}

    def _render_compact_labelings(self, labelings: list[Labeling], width: int, height: int) -> SegmentLines:
        """Render `labelings` as text, in two columns if one does not fit `height`."""
        cells = []
        for labeling in labelings:
            thresholds, sample, ghost, gap = labeling.format_cells()
            marker, color = ("✗", ColorRole.ERROR) if self.is_gap_in_tail(labeling.gap) else (" ", ColorRole.DEFAULT)
            cells.append(TextSegment(f"{thresholds:<8}{sample} {ghost}{gap:>6}{marker} ", color))
        row_count = len(cells) if height > len(cells) else (len(cells) + 1) // 2
        header = TextSegment("t       labels".ljust(len(cells[0].text) - 5) + "gap  ", ColorRole.BOLD)
        lines = [cells[row::row_count] for row in range(row_count)]
        return [[header] * len(lines[0]), *lines]

    def _render_detailed_labelings(self, labelings: list[Labeling], width: int, height: int) -> SegmentLines:
        """Render each of `labelings` on a row, with bars for its range of thresholds and for its gap."""
        track_width = width - _NON_TRACK_WIDTH
        lines = [[TextSegment(f"{'Thresholds t':<{track_width + 11}}{'Sample':<15}{'Ghost':<17}Gap", ColorRole.BOLD)]]
        for labeling in labelings:
            thresholds, sample, ghost, gap = labeling.format_cells()
            bar_start = labeling.thresholds.start * track_width // THRESHOLD_COUNT
            bar_width = max(1, labeling.thresholds.stop * track_width // THRESHOLD_COUNT - bar_start)
            marker, color = (" ✗", ColorRole.ERROR) if self.is_gap_in_tail(labeling.gap) else ("", ColorRole.EXACT)
            line = [
                TextSegment(f"{thresholds:<9}{'·' * bar_start}", ColorRole.MUTED),
                TextSegment("■" * bar_width, color),
                TextSegment(f"{'·' * (track_width - bar_start - bar_width)}  ", ColorRole.MUTED),
                TextSegment(f"{' '.join(sample):<15}{' '.join(ghost):<15}{gap:>5} "),
                TextSegment("■" * round(_MAX_GAP_BAR_WIDTH * abs(labeling.gap)) + marker, color),
            ]
            lines.append(line)
        return lines

    def _render_swap_grid(self, width: int, height: int) -> SegmentLines:
        """Render a clickable cell per swap mask, marked if any labeling's gap is in the tail under that mask."""
        cells, current_mask = [], self._get_swap_mask()
        for mask, difference in enumerate(compute_max_count_differences(self.generate_point_pairs()).tolist()):
            is_in_tail = self.is_gap_in_tail(Fraction(difference, self.pair_count))
            marker, color = ("✗", ColorRole.ERROR) if is_in_tail else ("·", ColorRole.MUTED)
            cursor, background = ("◂", ColorRole.SIMULATED) if mask == current_mask else ("", ColorRole.DEFAULT)
            text = (marker + cursor).ljust(width // _SWAP_GRID_COLUMN_COUNT)
            cells.append(TextSegment(text, color, background, click_handler=partial(self._set_swap_mask, mask)))
        header = [TextSegment(f"All {len(cells)} swaps", ColorRole.BOLD)]
        return [header, *batched(cells, _SWAP_GRID_COLUMN_COUNT, strict=False)]

    def _build_max_gap_histogram(self) -> Plot:
        n, differences_by_mask = self.pair_count, compute_max_count_differences(self.generate_point_pairs())
        differences, counts = np.unique(differences_by_mask, return_counts=True)
        x_axis = Axis(label="gap", low=0, high=1.1)
        y_axis = Axis(label="Swaps, by the largest gap of any dichotomy", low=0, high=1.15 * counts.max())
        tail_mask = np.array([self.is_gap_in_tail(Fraction(difference, n)) for difference in differences.tolist()])
        current_gap = differences_by_mask[self._get_swap_mask()] / n
        elements = [
            build_vertical_span(float(self.gap_threshold), x_axis.high, y_axis, ColorRole.ERROR, "≥ ε/2"),
            *build_tail_histogram(differences / n, counts, 1 / n, tail_mask, ColorRole.EXACT),
            PointMarker(x=current_gap, y=y_axis.high, color=ColorRole.BOLD, label="now", glyph="▼"),
        ]
        return Plot(x_axis, y_axis, elements)


def compute_max_count_differences(point_pairs: list[SamplePair]) -> CountArray:
    """Return n times the maximum absolute gap of any labeling of `point_pairs`, indexed by swap mask."""
    n, labelings = len(point_pairs), _enumerate_labelings(point_pairs)
    differences = np.array([[a - b for a, b in labeling.label_pairs] for labeling in labelings])
    signs = 1 - 2 * (np.arange(swap_count(n)) >> np.arange(n)[:, None] & 1)
    return np.asarray(abs(differences @ signs).max(axis=0))


def _enumerate_labelings(point_pairs: list[SamplePair]) -> list[Labeling]:
    # The labels change only where the threshold passes a point.
    boundaries = sorted({0, THRESHOLD_COUNT, *(x + 1 for pair in point_pairs for x in pair)})
    return [
        Labeling(thresholds=range(t, stop), label_pairs=[(int(a >= t), int(b >= t)) for a, b in point_pairs])
        for t, stop in pairwise(boundaries)
    ]
