"""The `envelope` lab: running means of fair coins, and how often they leave the band 1/2 ± c/√i."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from typing import override

import numpy as np
from numpy.typing import NDArray

from quizapp.bounds import any_of, envelope_exit_prob, finite_eps
from quizapp.labs.base import DELTA_VALUES, Choice, Lab, LabControl, LabTable, LabView, Metric, Slider
from quizapp.labs.helpers import (
    BoolArray,
    build_dashed_line,
    build_tail_areas,
    build_tail_histogram,
    format_probability,
)
from quizapp.plotting.figure import (
    Axis,
    ColorRole,
    Figure,
    FloatArray,
    LineSeries,
    Plot,
    PlotElement,
    PointMarker,
    ShadedArea,
    stack_horizontally,
    stack_vertically,
)
from quizapp.plotting.ticks import build_log_spaced_integers, format_number


class Band(IntEnum):
    """The events that a band's union bound covers. Each guarantee implies those before it."""

    NO_GUARANTEE = 0  # c = 1
    ONE_WALK = 1  # the last step of one walk
    ALL_WALKS = 2  # the last step of every walk
    ALL_STEPS = 3  # every step of every walk


_MAX_WALK_COUNT = _MAX_FLIP_COUNT = 1000
_BANDS_BY_NAME = dict(zip(("c = 1", "one curve", "all curves", "all steps"), Band, strict=True))
_CAPTIONS = {
    Band.NO_GUARANTEE: "Means converge at the rate 1/√i, but c = 1 guarantees nothing, and more curves leave the "
    "band at some flip than end outside it. Choose the next Band for one with a guarantee.",
    Band.ONE_WALK: "By Hoeffding, a curve fixed in advance ends outside with probability at most δ. It "
    "says nothing about the worst of many curves, or about earlier flips. Try the next Band.",
    Band.ALL_WALKS: "A union bound over the curves: with probability 1 − δ or more, all end inside. That "
    "covers the last flip only, and a curve may still leave the band earlier. Try the last Band.",
    Band.ALL_STEPS: "A union bound over every curve and flip: with probability 1 − δ or more, all stay inside "
    "throughout. Compare its width with the one-curve band's: it grows only logarithmically.",
}
_VIOLATION_CAPTION = (
    "A curve is outside the band. The guarantee holds with probability 1 − δ, and this simulation is one of "
    "the exceptions. Press r to simulate again."
)


@dataclass(frozen=True, kw_only=True)
class RandomWalks:
    """Simulated walks. Both arrays are indexed by walk and then by flip."""

    partial_sums: NDArray[np.int16]  # heads minus tails
    outside_band_mask: BoolArray

    def compute_running_means(self, walk_index: int) -> FloatArray:
        return np.asarray(0.5 + self.partial_sums[walk_index] / np.arange(2, 2 * self.partial_sums.shape[1] + 1, 2))

    def count_exits(self) -> tuple[int, int]:
        """Return the number of walks that are outside the band at the last flip, and at any flip."""
        return int(self.outside_band_mask[:, -1].sum()), int(self.outside_band_mask.any(axis=1).sum())


class RunningMeanLab(Lab):
    seed = 2  # seed 1 is among the 0.4% for which a walk ends outside `Band.ALL_WALKS`

    def __init__(self) -> None:
        self.band_choice = Choice("Band", _BANDS_BY_NAME)
        self.walk_count_slider = Slider("Curves", build_log_spaced_integers(1, _MAX_WALK_COUNT), _MAX_WALK_COUNT)
        self.flip_count_slider = Slider("Flips n", build_log_spaced_integers(10, _MAX_FLIP_COUNT), _MAX_FLIP_COUNT)
        self.delta_slider = Slider("δ", DELTA_VALUES, 0.05)

    @property
    @override
    def controls(self) -> list[LabControl]:
        uses_delta = self.band_choice.value is not Band.NO_GUARANTEE
        return [control for control in super().controls if uses_delta or control is not self.delta_slider]

    @override
    def build_view(self, is_large_window: bool) -> LabView:
        band, walk_count, n = self.band_choice.value, self.walk_count_slider.value, self.flip_count_slider.value
        walks, c = self.simulate_walks(band), self._compute_band_constant(band)
        end_count, ever_count = walks.count_exits()
        # For each metric: its label, the weakest band that bounds it, and its simulated value.
        rows = [
            ("One ends outside", Band.ONE_WALK, f"{end_count} of {walk_count}"),
            ("  ever outside", Band.ALL_STEPS, f"{ever_count} of {walk_count}"),
            ("Any ends outside", Band.ALL_WALKS, "yes" if end_count else "no"),
            ("  ever outside", Band.ALL_STEPS, "yes" if ever_count else "no"),
        ]
        delta_text = self.delta_slider.value_text
        metrics = [
            Metric(label=label, exact=exact, bound=delta_text if band >= min_band else "", simulated=simulated)
            for (label, min_band, simulated), exact in zip(rows, self._format_exit_probabilities(band), strict=True)
        ]
        # The usual bands share one scale, so that their widths can be compared.
        radius = min(0.55, max(3.6, 1.5 * c) / n**0.5)
        mean_axis = Axis(label="mean", low=0.5 - radius, high=0.5 + radius)
        sidebar: Figure = _build_final_mean_histogram(walks, mean_axis, c / n**0.5)
        if is_large_window:
            sidebar = stack_vertically((sidebar, 0.5), (_build_exit_count_plot(walks), 0.5))
        walk_plot = _build_walk_plot(walks, mean_axis, c, max_inside_count=8 if is_large_window else 1)
        is_violated = (band is Band.ALL_WALKS and end_count) or (band is Band.ALL_STEPS and ever_count)
        caption = _VIOLATION_CAPTION if is_violated else _CAPTIONS[band]
        return LabView(figure=stack_horizontally((walk_plot, 0.64), (sidebar, 0.36)), metrics=metrics, caption=caption)

    @override
    def build_table(self) -> LabTable:
        headers = ["Band", "Half-\nwidth", "One, at n\nexact", "One, ever\nexact"]
        headers += ["Any, at n\nexact", "Any, ever\nexact", "At n, ever\nsimulated"]
        rows = [[name, *self._format_row(band)] for name, band in _BANDS_BY_NAME.items()]
        return LabTable(headers=headers, rows=rows)

    def simulate_walks(self, band: Band) -> RandomWalks:
        n = self.flip_count_slider.value
        partial_sums = _simulate_partial_sums(self.seed)[: self.walk_count_slider.value, :n]
        limits = 2 * self._compute_band_constant(band) * np.sqrt(np.arange(1, n + 1))
        return RandomWalks(partial_sums=partial_sums, outside_band_mask=np.abs(partial_sums) > limits.astype(np.int16))

    def _count_covered_events(self, band: Band) -> int:
        walk_count, n = self.walk_count_slider.value, self.flip_count_slider.value
        return {Band.ONE_WALK: 1, Band.ALL_WALKS: walk_count, Band.ALL_STEPS: walk_count * n}.get(band, 0)

    def _compute_band_constant(self, band: Band) -> float:
        event_count = self._count_covered_events(band)
        return finite_eps(event_count, 1, self.delta_slider.value) if event_count else 1.0

    def _format_exit_probabilities(self, band: Band) -> list[str]:
        """Return the probabilities of leaving `band` at the end and at any step: for one walk, then for any walk."""
        event_count = self._count_covered_events(band)
        one_walk = _compute_exit_probabilities(self.flip_count_slider.value, event_count, self.delta_slider.value)
        any_walk = [any_of(self.walk_count_slider.value, p) for p in one_walk]
        return list(map(format_probability, one_walk + any_walk))

    def _format_row(self, band: Band) -> list[str]:
        half_width = self._compute_band_constant(band) / self.flip_count_slider.value**0.5
        end_count, ever_count = self.simulate_walks(band).count_exits()
        return [format_number(half_width, 3), *self._format_exit_probabilities(band), f"{end_count}, {ever_count}"]


@lru_cache(maxsize=16)
def _compute_exit_probabilities(n: int, event_count: int, delta: float) -> list[float]:
    c = None if event_count else 1
    return [envelope_exit_prob(n, c, event_count or 1, delta, when) for when in ("end", "ever")]


@lru_cache(maxsize=1)
def _simulate_partial_sums(seed: int) -> NDArray[np.int16]:
    is_heads = np.random.default_rng(seed).integers(2, size=(_MAX_WALK_COUNT, _MAX_FLIP_COUNT), dtype=np.bool_)
    return np.cumsum(2 * is_heads.view(np.int8) - 1, axis=1, dtype=np.int16)


def _build_walk_plot(walks: RandomWalks, mean_axis: Axis, c: float, max_inside_count: int) -> Plot:
    """Plot a legible subset of `walks`: some that stay inside, one that ends outside and one that returns."""
    walk_count, n = walks.partial_sums.shape
    xs = np.arange(1, n + 1)
    lower_edge, upper_edge = 0.5 - c / np.sqrt(xs), 0.5 + c / np.sqrt(xs)
    ends_outside, is_ever_outside = walks.outside_band_mask[:, -1], walks.outside_band_mask.any(axis=1)
    inside_indices = np.flatnonzero(~is_ever_outside)[:max_inside_count].tolist()
    elements: list[PlotElement] = [
        ShadedArea(xs=xs, lower_ys=lower_edge, upper_ys=upper_edge, color=ColorRole.BOUND),
        *(LineSeries(xs=xs, ys=walks.compute_running_means(index), color=ColorRole.MUTED) for index in inside_indices),
        *(LineSeries(xs=xs, ys=edge, color=ColorRole.BOUND) for edge in (lower_edge, upper_edge)),
    ]
    outlier_sign = 1
    if ends_outside.any():
        outlier_index = int(np.argmax(abs(walks.partial_sums[:, -1])))
        means, outlier_sign = walks.compute_running_means(outlier_index), np.sign(walks.partial_sums[outlier_index, -1])
        elements += [
            LineSeries(xs=xs, ys=means, color=ColorRole.ERROR),
            PointMarker(x=n, y=means[-1], color=ColorRole.ERROR, label="ends outside", glyph="✗"),
        ]
    if len(returning_indices := np.flatnonzero(is_ever_outside & ~ends_outside)):
        # The most visible excursion is the largest one on the side opposite the outlier.
        excursions = -outlier_sign * walks.partial_sums[returning_indices] * walks.outside_band_mask[returning_indices]
        row, column = np.unravel_index(np.argmax(np.where(excursions < 0, 1, excursions)), excursions.shape)
        means = walks.compute_running_means(int(returning_indices[row]))
        elements += [
            LineSeries(xs=xs, ys=means, color=ColorRole.SIMULATED),
            PointMarker(x=xs[column], y=means[column], color=ColorRole.SIMULATED, label="leaves, returns", glyph="○"),
        ]
    plotted_count = len(inside_indices) + ends_outside.any() + (len(returning_indices) > 0)
    title = f"Running mean in ½ ± {format_number(c)}/√i ({plotted_count} of {walk_count:,} drawn)"
    return Plot(Axis(label="flips i", low=0, high=n), replace(mean_axis, label=title), elements)


def _build_final_mean_histogram(walks: RandomWalks, mean_axis: Axis, half_width: float) -> Plot:
    n = walks.partial_sums.shape[1]
    final_sums, first_indices, counts = np.unique(walks.partial_sums[:, -1], return_index=True, return_counts=True)
    y_axis = Axis(label=f"At flip n, ±{format_number(half_width, 3)}", low=0, high=1.15 * counts.max())
    tail_mask = walks.outside_band_mask[first_indices, -1]
    bars = build_tail_histogram(0.5 + final_sums / (2 * n), counts, 1 / n, tail_mask, ColorRole.SIMULATED)
    return Plot(mean_axis, y_axis, [*build_tail_areas(0.5, half_width, mean_axis, y_axis, "tail"), *bars])


def _build_exit_count_plot(walks: RandomWalks) -> Plot:
    mask = walks.outside_band_mask
    n = mask.shape[1]
    xs, first_exit_indices = np.arange(1, n + 1), mask.argmax(axis=1)[mask.any(axis=1)]
    cumulative_counts = np.bincount(first_exit_indices, minlength=n).cumsum()
    elements = (
        build_dashed_line(xs=xs, ys=cumulative_counts, color=ColorRole.SIMULATED, label="at some flip so far"),
        LineSeries(xs=xs, ys=mask.sum(axis=0, dtype=np.int16), color=ColorRole.ERROR, label="at this flip"),
    )
    y_axis = Axis(label="Simulated curves outside the band", low=0, high=max(4, 1.1 * cumulative_counts[-1]))
    return Plot(Axis(label="flips i", low=0, high=n), y_axis, elements)
