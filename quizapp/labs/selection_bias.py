"""The `flattery` lab: the optimism of the lowest error rate among m candidates that guess at random."""

from dataclasses import dataclass
from functools import lru_cache
from typing import override

import numpy as np

from quizapp.bounds import flattery, flattery_bound, min_error_sd
from quizapp.labs.base import Lab, LabTable, LabView, Metric, Slider, build_sweep_table
from quizapp.labs.helpers import CountArray, build_dashed_line, build_dotted_line, compute_fair_coin_pmf, format_bound
from quizapp.plotting.figure import (
    Axis,
    BarSeries,
    ColorRole,
    Figure,
    FloatArray,
    LineSeries,
    Plot,
    PointMarker,
    build_vertical_line,
    stack_horizontally,
    stack_vertically,
)
from quizapp.plotting.ticks import build_log_spaced_integers, format_number

_RUN_COUNT = 200
_MAX_CANDIDATE_COUNT = 10**9
_CANDIDATE_COUNTS = build_log_spaced_integers(1, _MAX_CANDIDATE_COUNT)


@dataclass(frozen=True, kw_only=True)
class SelectionRuns:
    """Simulated runs, each of which selects the candidate with the lowest error rate."""

    error_rates: FloatArray  # the possible error rates of a candidate
    first_run_counts: CountArray  # the number of candidates with each of `error_rates` in the first run
    min_error_rates: FloatArray  # the selected candidate's error rate, per run
    holdout_error_rates: FloatArray  # its error rate on new data, per run


class SelectionBiasLab(Lab):
    def __init__(self) -> None:
        self.candidate_count_slider = Slider("Tried m", _CANDIDATE_COUNTS, 1)
        self.sample_size_slider = Slider("Data n", build_log_spaced_integers(10, 1000), 200)

    @override
    def build_view(self, is_large_window: bool) -> LabView:
        m, n = self.candidate_count_slider.value, self.sample_size_slider.value
        runs = self.simulate_runs()
        optimism = float(0.5 - runs.min_error_rates.mean())
        exact, bound, standard_deviation = self._format_row(m)
        metrics = [
            Metric(label="Optimism", exact=exact, bound=bound, simulated=f"{optimism:.4f}"),
            Metric(label="  std. dev.", exact=standard_deviation, simulated=f"{runs.min_error_rates.std(ddof=1):.4f}"),
            Metric(label="Test error", exact="0.5", simulated=f"{runs.holdout_error_rates.mean():.4f}"),
        ]
        explanation = (
            "With one candidate nothing is chosen, so there is no bias. Hold → to try more."
            if m == 1
            else "The selected one looks better as m grows, but its mean test error stays 0.5."
        )
        caption = (
            f"Every candidate guesses, with true error 0.5, independently of the others. {explanation} "
            f"Optimism is a mean; {_RUN_COUNT} runs are simulated."
        )
        low, high = np.clip(0.5 + np.array([-3.6, 3.6]) / np.sqrt(n), -0.05, 1.05)
        error_axis = Axis(label="error", low=low, high=high)
        histograms: Figure = _build_first_run_histogram(runs, error_axis, n)
        if is_large_window:
            histograms = stack_vertically((histograms, 0.5), (_build_all_runs_histogram(runs, error_axis, n), 0.5))
        figure = stack_horizontally((self._build_optimism_plot(optimism), 0.5), (histograms, 0.5))
        return LabView(figure=figure, metrics=metrics, caption=caption)

    @override
    def build_table(self) -> LabTable:
        headers = ["Candidates", "Mean optimism\nexact", "Maximal inequality\nbound", "Standard deviation\nexact"]
        return build_sweep_table(self.candidate_count_slider, headers, self._format_row)

    def simulate_runs(self) -> SelectionRuns:
        rng, n = np.random.default_rng(self.seed), self.sample_size_slider.value
        error_counts, masses = compute_fair_coin_pmf(n)
        # Sampling the number of candidates per error count takes the same time for any number of candidates.
        candidate_counts = rng.multinomial(self.candidate_count_slider.value, masses / masses.sum(), _RUN_COUNT)
        return SelectionRuns(
            error_rates=error_counts / n,
            first_run_counts=candidate_counts[0],
            min_error_rates=error_counts[np.argmax(candidate_counts > 0, axis=1)] / n,
            holdout_error_rates=rng.binomial(n, 0.5, _RUN_COUNT) / n,
        )

    def _format_row(self, m: int) -> list[str]:
        """Return the exact mean optimism among `m` candidates, its bound and its standard deviation."""
        n = self.sample_size_slider.value
        bound = format_bound(flattery_bound(m, n), vacuous_threshold=0.5)
        # Without `round`, an `Extreme` would print in scientific notation.
        return [format_number(flattery(m, n)), bound, f"{round(min_error_sd(m, n), 4):.4f}"]

    def _build_optimism_plot(self, simulated_optimism: float) -> Plot:
        m, xs = self.candidate_count_slider.value, _CANDIDATE_COUNTS
        exact_values, bounds = _compute_optimism_curves(self.sample_size_slider.value)
        x_axis = Axis(label="candidates m", low=1, high=_MAX_CANDIDATE_COUNT, is_logarithmic=True)
        y_axis = Axis(label="Optimism: 0.5 − the lowest error", low=0, high=1.1 * bounds[-1])
        elements = (
            build_vertical_line(m, y_axis, ColorRole.FAINT),
            build_dashed_line(xs=xs, ys=bounds, color=ColorRole.BOUND, label="√(ln(m)/(2n))", label_position=0.45),
            LineSeries(xs=xs, ys=exact_values, color=ColorRole.EXACT, label="exact", label_position=0.8),
            PointMarker(x=m, y=simulated_optimism, color=ColorRole.SIMULATED, label="simulated", glyph="◆"),
        )
        return Plot(x_axis, y_axis, elements, click_handler=self.candidate_count_slider.set_nearest_value)


@lru_cache(maxsize=8)
def _compute_optimism_curves(n: int) -> tuple[list[float], list[float]]:
    return [flattery(m, n) for m in _CANDIDATE_COUNTS], [flattery_bound(m, n) for m in _CANDIDATE_COUNTS]


def _build_first_run_histogram(runs: SelectionRuns, x_axis: Axis, n: int) -> Plot:
    min_error, holdout_error = float(runs.min_error_rates[0]), float(runs.holdout_error_rates[0])
    min_label, holdout_label = (
        f"selected {format_number(min_error)}",
        f"test error {format_number(holdout_error)}",
    )
    y_max = 1.5 * runs.first_run_counts.max()
    y_axis = Axis(label="Candidates by error, one simulated run", low=0, high=y_max, has_integer_ticks=True)
    elements = (
        build_dotted_line(xs=[min_error] * 2, ys=[0, 0.75 * y_max], color=ColorRole.ERROR),
        BarSeries(xs=runs.error_rates, heights=runs.first_run_counts, spacing=1 / n, color=ColorRole.SIMULATED),
        PointMarker(x=min_error, y=0.75 * y_max, color=ColorRole.ERROR, label=min_label, glyph="▼"),
        PointMarker(x=holdout_error, y=0.95 * y_max, color=ColorRole.SUCCESS, label=holdout_label, glyph="▽"),
    )
    return Plot(x_axis, y_axis, elements)


def _build_all_runs_histogram(runs: SelectionRuns, x_axis: Axis, n: int) -> Plot:
    min_errors, min_error_counts = np.unique(runs.min_error_rates, return_counts=True)
    holdout_errors, holdout_counts = np.unique(runs.holdout_error_rates, return_counts=True)
    min_mean, holdout_mean = runs.min_error_rates.mean(), runs.holdout_error_rates.mean()
    max_count = max(min_error_counts.max(), holdout_counts.max())
    y_axis = Axis(
        label=f"Error of the selected candidate, in {_RUN_COUNT} simulated runs", low=0, high=1.25 * max_count
    )
    elements = (
        BarSeries(xs=holdout_errors, heights=holdout_counts, spacing=1 / n, color=ColorRole.SUCCESS),
        BarSeries(xs=min_errors, heights=min_error_counts, spacing=1 / n, color=ColorRole.ERROR),
        PointMarker(x=min_mean, y=1.1 * max_count, color=ColorRole.ERROR, label="training", glyph="▼"),
        PointMarker(x=holdout_mean, y=1.2 * max_count, color=ColorRole.SUCCESS, label="test", glyph="▽"),
    )
    return Plot(x_axis, y_axis, elements)
