"""The `coins` lab: the probability that any of many fair coins is all heads, compared with the union bound.

A trial, which the course calls a room, flips every coin the same number of times.
"""

import math
from functools import partial
from itertools import batched
from typing import override

import numpy as np

from quizapp.bounds import all_heads, coins_needed, flips_needed, room_of_coins, union_equal
from quizapp.labs.base import Lab, LabTable, LabView, Metric, Slider, build_sweep_table
from quizapp.labs.helpers import CountArray, build_dashed_line, build_geometric_grid, format_bound, format_probability
from quizapp.plotting.figure import (
    Axis,
    ColorRole,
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

_MAX_COIN_COUNT = 3000
_COIN_COUNTS = build_log_spaced_integers(1, _MAX_COIN_COUNT, (1, 1.5, 2, 3, 5, 7))
_TARGET_PROBABILITY = 0.05
_DOT_GLYPHS = "⠂⠢⠪⢕⢝⢟⢿⣿"  # one cell for 1 to 8 coins


class UnionBoundLab(Lab):
    def __init__(self) -> None:
        self.coin_count_slider = Slider("Coins", _COIN_COUNTS, 1000)
        self.flip_count_slider = Slider("Flips", [*range(1, 21), 25, 30, 50, 100], 10)
        self.trial_count_slider = Slider("Rooms", build_log_spaced_integers(1, 10_000), 200)

    @override
    def build_view(self, is_large_window: bool) -> LabView:
        flip_count = self.flip_count_slider.value
        head_counts, all_heads_counts = self.simulate_trials()
        frequency = float(np.mean(all_heads_counts > 0))
        exact, bound = self._format_row(self.coin_count_slider.value)
        metrics = [
            Metric(label="A given coin", exact=format_number(all_heads(flip_count))),
            Metric(label="Some coin", exact=exact, bound=bound, simulated=format_number(frequency)),
        ]
        required_flip_count = flips_needed(self.coin_count_slider.value, _TARGET_PROBABILITY)
        caption = (
            f"Every coin is fair, yet among {format_number(coins_needed(flip_count, 0.5))}, some coin is all heads in "
            f"{flip_count} flips with probability ½ or more. Add coins until the union bound is vacuous. Then add "
            f"flips: here it takes {required_flip_count} to bring the probability down to {_TARGET_PROBABILITY}."
        )
        coins_panel = TextPanel(partial(_render_coins, head_counts, flip_count))
        trials_panel = TextPanel(partial(_render_trials, all_heads_counts))
        top_row = stack_horizontally((coins_panel, 0.52), (self._build_plot(frequency), 0.48))
        figure = stack_vertically((top_row, 1.0), (trials_panel, 4 if is_large_window else 3))
        return LabView(figure=figure, metrics=metrics, caption=caption)

    @override
    def build_table(self) -> LabTable:
        headers = ["Coins", "Some coin is all heads\nexact", "Union\nbound"]
        return build_sweep_table(self.coin_count_slider, headers, self._format_row)

    def simulate_trials(self) -> tuple[CountArray, CountArray]:
        """Return the head count of each coin in the first trial, and the number of all-heads coins in each trial."""
        rng = np.random.default_rng(self.seed)
        coin_count, flip_count = self.coin_count_slider.value, self.flip_count_slider.value
        head_counts = rng.binomial(flip_count, 0.5, _MAX_COIN_COUNT)[:coin_count]
        later_trials = rng.binomial(coin_count, all_heads(flip_count), self.trial_count_slider.value - 1)
        return head_counts, np.append(np.sum(head_counts == flip_count), later_trials)

    def _format_row(self, coin_count: int) -> tuple[str, str]:
        """Return the exact probability that any of `coin_count` coins is all heads, and its union bound."""
        flip_count = self.flip_count_slider.value
        exact, bound = room_of_coins(coin_count, flip_count), union_equal(coin_count, all_heads(flip_count))
        return format_probability(exact), format_bound(bound)

    def _build_plot(self, frequency: float) -> Plot:
        coin_count, flip_count = self.coin_count_slider.value, self.flip_count_slider.value
        x_axis = Axis(label="coins", low=0, high=max(min(_MAX_COIN_COUNT, 3 * 2**flip_count), 10, coin_count))
        y_axis = Axis(label="P(some coin is all heads)", low=0, high=1.5)
        xs = build_geometric_grid(x_axis.high, 60)
        bounds = [union_equal(m, all_heads(flip_count)) for m in xs]
        probabilities = [room_of_coins(m, flip_count) for m in xs]
        elements = (
            build_vacuous_area(x_axis, y_axis),
            build_dashed_line(xs=xs, ys=bounds, color=ColorRole.BOUND, label="union bound", label_position=0.8),
            LineSeries(xs=xs, ys=probabilities, color=ColorRole.EXACT, label="exact", label_position=0.85),
            PointMarker(x=coin_count, y=frequency, color=ColorRole.SIMULATED, label="simulated", glyph="◆"),
        )
        return Plot(x_axis, y_axis, elements, click_handler=self.coin_count_slider.set_nearest_value)


def _render_coins(head_counts: CountArray, flip_count: int, width: int, height: int) -> SegmentLines:
    """Render each coin as its head count if all of them fit, and otherwise as a dot."""
    is_all_heads, coin_count = head_counts == flip_count, len(head_counts)
    cell_width, row_count = len(str(flip_count)) + 1, height - 1
    if coin_count <= width // cell_width * row_count:
        cell_width = max(cell_width, min(5, width // math.ceil(coin_count / row_count)))  # widen to fill the panel
        legend, column_count = "heads per coin", width // cell_width
        highlight = _render_all_heads(cell_width)
        cells = [
            highlight if count == flip_count else TextSegment(f"{count:^{cell_width}}", ColorRole.MUTED)
            for count in head_counts
        ]
    else:
        legend, column_count = "a dot is a coin", width
        coins_per_cell = min(len(_DOT_GLYPHS), math.ceil(coin_count / (width * row_count)))
        cells = [
            _render_all_heads() if any(group) else TextSegment(_DOT_GLYPHS[len(group) - 1], ColorRole.FAINT)
            for group in batched(is_all_heads.tolist(), coins_per_cell, strict=False)
        ]
    summary = TextSegment(f" all heads: {is_all_heads.sum():,}", ColorRole.BOLD)
    return [[_render_all_heads(), summary, TextSegment(f" ({legend})")], *batched(cells, column_count, strict=False)]


def _render_trials(all_heads_counts: CountArray, width: int, height: int) -> SegmentLines:
    """Render one cell per trial, as many as fit, showing whether the trial had an all-heads coin."""
    summary = (
        f"{np.count_nonzero(all_heads_counts):,} of {len(all_heads_counts):,} simulated rooms had an all-heads coin"
    )
    cells = [
        TextSegment("H", ColorRole.SIMULATED) if count else TextSegment("·", ColorRole.MUTED)
        for count in all_heads_counts[: width * (height - 1)]
    ]
    truncation_note = f" (first {len(cells)} shown)" if len(cells) < len(all_heads_counts) else ""
    header = [TextSegment(summary, ColorRole.BOLD), TextSegment(truncation_note, ColorRole.MUTED)]
    return [header, *batched(cells, width, strict=False)]


def _render_all_heads(width: int = 1) -> TextSegment:
    return TextSegment(f"{'H':^{width}}", ColorRole.REVERSED, background=ColorRole.SIMULATED)
