"""The `tails` lab: Hoeffding's inequality solved for δ, ε and n, compared with Chebyshev's and the exact tail."""

from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache
from typing import override

import numpy as np

from quizapp.bounds import binom_tail, chebyshev_delta, hoeffding_delta, hoeffding_eps, hoeffding_n
from quizapp.labs.base import (
    DELTA_VALUES,
    EPSILON_VALUES,
    Choice,
    Lab,
    LabTable,
    LabView,
    Metric,
    Slider,
    build_sweep_table,
)
from quizapp.labs.helpers import build_dotted_line, build_geometric_grid, format_bound, format_probability
from quizapp.plotting.figure import (
    Axis,
    ColorRole,
    Figure,
    LineSeries,
    Plot,
    PlotElement,
    PointMarker,
    build_vacuous_area,
    build_vertical_line,
    stack_horizontally,
    stack_vertically,
)
from quizapp.plotting.ticks import build_log_spaced_integers, format_number

_MAX_SAMPLE_SIZE = 10**6
_SAMPLE_SIZES = build_log_spaced_integers(1, _MAX_SAMPLE_SIZE, (1, 1.5, 2, 3, 5, 7))


class TailBoundsLab(Lab):
    is_random = False

    def __init__(self) -> None:
        self.sample_size_slider = Slider("n", _SAMPLE_SIZES, 100)
        self.epsilon_slider = Slider("ε", EPSILON_VALUES, 0.1)
        self.delta_slider = Slider("δ", DELTA_VALUES, 0.01)
        self.log_scale_choice = Choice("Axes", {"log": True, "linear": False})
        builders = {"δ by n": self._build_delta_plot, "ε by n": self._build_eps_plot, "n by ε": self._build_n_plot}
        self.plot_choice: Choice[Callable[[], Plot] | None] = Choice("Show", {"all three": None, **builders})

    @override
    def build_view(self, is_large_window: bool) -> LabView:
        eps = self.epsilon_slider.value
        hoeffding, chebyshev, exact, eps_bound = self._format_row(self.sample_size_slider.value)
        metrics = [
            Metric(label="δ by Hoeffding", exact=exact, bound=hoeffding),
            Metric(label="δ by Chebyshev", exact=exact, bound=chebyshev),
            Metric(label="ε from n and δ", bound=eps_bound),
            Metric(label="n from ε and δ", bound=format_number(hoeffding_n(eps, self.delta_slider.value))),
        ]
        non_vacuous_n = _find_min_sample_size(1, lambda n: hoeffding_delta(n, eps) < 1)
        crossover_n = _find_min_sample_size(non_vacuous_n, lambda n: hoeffding_delta(n, eps) < chebyshev_delta(n, eps))
        caption = (
            "δ is P(|mean of n fair flips − ½| ≥ ε). Hoeffding is vacuous up to "
            f"n = {non_vacuous_n - 1:,} and tighter than Chebyshev from n = {crossover_n:,}. "
            "As n grows, δ falls exponentially, but ε only as 1/√n. Halving ε takes 4 times the n."
        )
        return LabView(figure=self._build_figure(is_large_window), metrics=metrics, caption=caption)

    @override
    def build_table(self) -> LabTable:
        headers = ["n", "δ, Hoeffding\nbound", "δ, Chebyshev\nbound", "δ, fair coin\nexact", "ε, Hoeffding\nbound"]
        return build_sweep_table(self.sample_size_slider, headers, self._format_row)

    def _format_row(self, n: int) -> list[str]:
        eps = self.epsilon_slider.value
        probability = binom_tail(n, 0.5, eps)
        return [
            format_bound(hoeffding_delta(n, eps)),
            format_bound(chebyshev_delta(n, eps)),
            "1" if probability == 1 else format_probability(probability),
            format_bound(hoeffding_eps(n, self.delta_slider.value)),
        ]

    def _build_figure(self, is_large_window: bool) -> Figure:
        if build_plot := self.plot_choice.value:
            return build_plot()
        delta_plot, eps_plot, n_plot = self._build_delta_plot(), self._build_eps_plot(), self._build_n_plot()
        if is_large_window:
            return stack_horizontally((delta_plot, 0.6), (stack_vertically((eps_plot, 0.5), (n_plot, 0.5)), 0.4))
        return stack_horizontally((delta_plot, 0.46), (eps_plot, 0.27), (n_plot, 0.27))

    def _build_axis(self, label: str, *, log: tuple[float, float], linear: tuple[float, float]) -> Axis:
        """Return an axis with the selected scale, and with the range given for that scale."""
        low, high = log if self.log_scale_choice.value else linear
        return Axis(label=label, low=low, high=high, is_logarithmic=self.log_scale_choice.value)

    def _build_delta_plot(self) -> Plot:
        n, eps, is_logarithmic = self.sample_size_slider.value, self.epsilon_slider.value, self.log_scale_choice.value
        xs, hoeffding, chebyshev, exact = _compute_tail_curves(eps, is_logarithmic)
        x_axis = self._build_axis("n", log=(xs[0], xs[-1]), linear=(0, xs[-1]))
        y_axis = self._build_axis(f"δ at ε = {format_number(eps)}", log=(1e-5, 30), linear=(0, 1.5))
        exact_position, hoeffding_position = (0.55, 0.25) if is_logarithmic else (0.1, 0.15)
        elements = (
            build_vacuous_area(x_axis, y_axis),
            build_vertical_line(n, y_axis, ColorRole.FAINT),
            LineSeries(xs=xs, ys=exact, color=ColorRole.EXACT, label="exact", label_position=exact_position),
            build_dotted_line(xs=xs, ys=chebyshev, color=ColorRole.DEFAULT, label="Chebyshev", label_position=0.9),
            LineSeries(
                xs=xs, ys=hoeffding, color=ColorRole.BOUND, label="Hoeffding", label_position=hoeffding_position
            ),
            PointMarker(x=n, y=hoeffding_delta(n, eps), color=ColorRole.BOLD),
        )
        return Plot(x_axis, y_axis, elements, click_handler=self.sample_size_slider.set_nearest_value)

    def _build_eps_plot(self) -> Plot:
        n, delta = self.sample_size_slider.value, self.delta_slider.value
        x_axis = self._build_axis("n", log=(1, _MAX_SAMPLE_SIZE), linear=(0, max(1000, n)))
        y_axis = self._build_axis(f"ε at δ = {format_number(delta)}", log=(5e-4, 4), linear=(0, 0.5))
        xs, eps = build_geometric_grid(x_axis.high, 40), hoeffding_eps(n, delta)
        elements: list[PlotElement] = [build_vacuous_area(x_axis, y_axis)] if y_axis.is_logarithmic else []
        elements += [
            LineSeries(xs=xs, ys=[hoeffding_eps(x, delta) for x in xs], color=ColorRole.BOUND),
            PointMarker(x=n, y=eps, color=ColorRole.BOLD, label=format_number(eps)),
        ]
        return Plot(x_axis, y_axis, elements, click_handler=self.sample_size_slider.set_nearest_value)

    def _build_n_plot(self) -> Plot:
        eps, delta, xs = self.epsilon_slider.value, self.delta_slider.value, EPSILON_VALUES
        n, sample_sizes = hoeffding_n(eps, delta), [hoeffding_n(x, delta) for x in xs]
        x_axis = self._build_axis("ε", log=(xs[0], xs[-1]), linear=(0, xs[-1]))
        y_axis = self._build_axis(f"n at δ = {format_number(delta)}", log=(1, 1e5), linear=(0, sample_sizes[0]))
        elements = (
            LineSeries(xs=xs, ys=sample_sizes, color=ColorRole.BOUND),
            PointMarker(x=eps, y=n, color=ColorRole.BOLD, label=format_number(n)),
        )
        return Plot(x_axis, y_axis, elements, click_handler=self.epsilon_slider.set_nearest_value)


def _find_min_sample_size(start: int, predicate: Callable[[int], bool]) -> int:
    """Return the first n ≥ `start` that satisfies the monotonic `predicate`."""
    return start + bisect_left(range(start, _MAX_SAMPLE_SIZE), True, key=predicate)


@lru_cache(maxsize=32)
def _compute_tail_curves(eps: float, is_logarithmic: bool) -> tuple[list[int], list[float], list[float], list[float]]:
    """Return sample sizes and their Hoeffding, Chebyshev and exact tails, from a vacuous to a tiny Hoeffding bound."""
    n_eps_squared = np.geomspace(0.1, 7, 100) if is_logarithmic else np.linspace(0, 2.5, 100)
    sample_sizes = sorted({max(1, round(n)) for n in (n_eps_squared / eps**2).tolist()})
    return (
        sample_sizes,
        [hoeffding_delta(n, eps) for n in sample_sizes],
        [chebyshev_delta(n, eps) for n in sample_sizes],
        [binom_tail(n, 0.5, eps) for n in sample_sizes],
    )
