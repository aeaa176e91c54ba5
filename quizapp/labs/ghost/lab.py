"""The ghost-sample lab, and its last two steps: the symmetrization lemma and the uniform convergence theorem."""

import math
from fractions import Fraction
from typing import override

import numpy as np

from quizapp.bounds import binom_tail, ghost_min_n, growth, growth_delta, swap_bound
from quizapp.bounds.validation import to_exact_fraction
from quizapp.labs.base import Choice, Lab, LabControl, LabTable, LabView, Metric, Slider, build_sweep_table
from quizapp.labs.ghost.labelings import HypothesisClassLab
from quizapp.labs.ghost.swaps import GHOST_EPSILON_VALUES, SingleHypothesisLab
from quizapp.labs.helpers import (
    build_dotted_line,
    build_tail_areas,
    build_tail_histogram,
    compute_fair_coin_pmf,
    format_bound,
    format_probability,
)
from quizapp.plotting.figure import (
    Axis,
    ColorRole,
    LineSeries,
    Plot,
    PointMarker,
    TextPanel,
    TextSegment,
    build_vacuous_area,
    stack_horizontally,
    stack_vertically,
)
from quizapp.plotting.ticks import build_log_spaced_integers, format_number

_LEMMA_SAMPLE_SIZES = build_log_spaced_integers(2, 1000, (1, 1.5, 2, 3, 5, 8))
_THEOREM_SAMPLE_SIZES = build_log_spaced_integers(10, 50_000, (1, 1.5, 2, 3, 4, 5, 7))
# The `kind` and `k` arguments of `growth` for each hypothesis class.
_GROWTH_ARGUMENTS = {
    "thresholds": ("thresholds", 1),
    "intervals": ("intervals", 1),
    "half-planes": ("halfspaces", 2),
    "all functions": ("all", 1),
}


class GhostSampleLab(Lab):
    """Delegates to the selected step of the proof. Each step is a lab with its own controls."""

    def __init__(self) -> None:
        self._steps: dict[str, Lab] = {
            "1 single h": SingleHypothesisLab(),
            "2 a class": HypothesisClassLab(),
            "3 the ghost": SymmetrizationLemmaLab(),
            "4 theorem": UniformConvergenceLab(),
        }
        self.step_choice = Choice("Step", self._steps)

    @property
    @override
    def controls(self) -> list[LabControl]:
        return [self.step_choice, *self.step_choice.value.controls]

    @property
    @override
    def is_random(self) -> bool:
        return self.step_choice.value.is_random

    @property
    @override
    def can_swap(self) -> bool:
        return self.step_choice.value.can_swap

    @override
    def build_view(self, is_large_window: bool) -> LabView:
        return self.step_choice.value.build_view(is_large_window)

    @override
    def build_table(self) -> LabTable:
        return self.step_choice.value.build_table()

    @override
    def swap_pair(self) -> None:
        self.step_choice.value.swap_pair()

    @override
    def reseed(self) -> None:
        super().reseed()
        for step in self._steps.values():
            step.reseed()


class SymmetrizationLemmaLab(Lab):
    """Step 3: the lemma P(V) ≤ 2·P(W), for one hypothesis that predicts 1 with probability 1/2.

    V is the event that the sample is at least ε from the mean, and W that it is at least ε/2 from the ghost sample.
    """

    is_random = False

    def __init__(self) -> None:
        self.sample_size_slider = Slider("Size n", _LEMMA_SAMPLE_SIZES, 200)
        self.epsilon_slider = Slider("ε", (0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5), 0.1)

    @override
    def build_view(self, is_large_window: bool) -> LabView:
        n, eps = self.sample_size_slider.value, to_exact_fraction("eps", self.epsilon_slider.value)
        ghost_probability, v_probability, w_probability, v_bound = self._format_row(n)
        min_n = ghost_min_n(eps)
        metrics = [
            Metric(label="Ghost within ε/2", exact=ghost_probability, bound="≥ 0.5" if n >= min_n else "none"),
            Metric(label="V: one sample", exact=v_probability, bound=v_bound),
            Metric(label="W: two samples", exact=w_probability),
        ]
        caption = (
            "If the sample is ε from the true risk and its ghost within ε/2 of it, they are ε/2 apart. "
            "The ghost is that close with probability ≥ ½, so P(V) ≤ 2·P(W), and W needs no true risk. "
            f"This holds from n = 2/ε² = {min_n:,}{'' if n >= min_n else ', so raise n'}."
        )
        radius = max(3 / n**0.5, 1.4 * float(eps))
        v_axis, w_axis = (Axis(label=f"sample − {name}", low=-radius, high=radius) for name in ("truth", "ghost"))
        v_plot = _build_deviation_histogram(n, n, eps, v_axis, "V", "off by ε, at true risk ½")
        w_plot = _build_deviation_histogram(2 * n, n, eps / 2, w_axis, "W", "apart by ε/2")
        return LabView(figure=stack_horizontally((v_plot, 0.5), (w_plot, 0.5)), metrics=metrics, caption=caption)

    @override
    def build_table(self) -> LabTable:
        headers = ["n", "Ghost within ε/2\nexact", "P(V)\nexact", "P(W)\nexact", "2·P(W)\nbound"]
        return build_sweep_table(self.sample_size_slider, headers, self._format_row)

    def _format_row(self, n: int) -> list[str]:
        eps = to_exact_fraction("eps", self.epsilon_slider.value)
        # The sample's ones and the ghost's zeros together are the heads of 2n fair flips.
        w_probability = binom_tail(2 * n, 0.5, eps / 4)
        return [
            format_probability(1 - binom_tail(n, 0.5, eps / 2, strict=True)),
            format_number(binom_tail(n, 0.5, eps)),
            format_number(w_probability),
            format_bound(2 * w_probability) if n >= ghost_min_n(eps) else "none",
        ]


class UniformConvergenceLab(Lab):
    """Step 4: the theorem as the product of a tail bound, the growth function and the lemma's factor of 2."""

    is_random = False

    def __init__(self) -> None:
        self.sample_size_slider = Slider("Size n", _THEOREM_SAMPLE_SIZES, 2000)
        self.epsilon_slider = Slider("ε", GHOST_EPSILON_VALUES, 0.25)
        self.hypothesis_class_choice = Choice("Class", _GROWTH_ARGUMENTS)

    @override
    def build_view(self, is_large_window: bool) -> LabView:
        n, (class_kind, _) = self.sample_size_slider.value, self.hypothesis_class_choice.value
        tail_bound, labeling_count, union_bound, theorem_bound = self._format_row(n)
        metrics = [
            Metric(label="Π(2n)", exact=labeling_count),
            Metric(label="All swaps", bound=union_bound),
            Metric(label="Theorem", bound=theorem_bound),
        ]
        caption = (
            "With every dichotomy allowed, Π(2n) = 4ⁿ grows faster than the tails fall, so no n is enough."
            if class_kind == "all"
            else "The number of dichotomies grows polynomially in n, but the tails fall "
            "exponentially. Find where the theorem stops being vacuous, then try all functions."
        )
        lines = [
            _render_factor("The tails of one dichotomy", "  2·exp(−nε²/8)", tail_bound),
            _render_factor("A union over the dichotomies", f"× Π({2 * n}) = {labeling_count}", union_bound),
            _render_factor("The symmetrisation lemma", "× 2", theorem_bound),
        ]
        figure = stack_vertically((TextPanel(lambda _width, _height: lines), 4), (self._build_plot(), 1.0))
        return LabView(figure=figure, metrics=metrics, caption=caption)

    @override
    def build_table(self) -> LabTable:
        headers = ["n", "One dichotomy\nbound", "Π(2n)\nexact", "All swaps\nbound", "Theorem\nbound"]
        return build_sweep_table(self.sample_size_slider, headers, self._format_row)

    def _count_labelings(self, n: int) -> int:
        """Return the growth function of the selected class at 2·`n` points."""
        kind, k = self.hypothesis_class_choice.value
        return growth(kind, 2 * n, k)

    def _format_row(self, n: int) -> list[str]:
        eps, labeling_count = self.epsilon_slider.value, self._count_labelings(n)
        return [
            format_bound(swap_bound(n, eps)),
            format_number(labeling_count),
            format_bound(swap_bound(n, eps, labeling_count)),
            format_bound(growth_delta(labeling_count, n, eps)),
        ]

    def _build_plot(self) -> Plot:
        n, eps = self.sample_size_slider.value, self.epsilon_slider.value
        x_axis = Axis(label="n", low=0, high=min(_THEOREM_SAMPLE_SIZES[-1], 300 / eps**2))
        y_axis = Axis(label="P(some deviation > ε) ≤ 4·Π(2n)·exp(−nε²/8)", low=1e-8, high=1e8, is_logarithmic=True)
        xs = np.unique(np.geomspace(1, x_axis.high, 70).astype(int)).tolist()
        theorem_bounds = [growth_delta(self._count_labelings(x), x, eps) for x in xs]
        tails = [swap_bound(x, eps) for x in xs]
        elements = (
            build_vacuous_area(x_axis, y_axis),
            build_dotted_line(xs=xs, ys=tails, color=ColorRole.DEFAULT, label="one dichotomy", label_position=0.5),
            LineSeries(xs=xs, ys=theorem_bounds, color=ColorRole.BOUND, label="theorem", label_position=0.25),
            PointMarker(x=n, y=growth_delta(self._count_labelings(n), n, eps), color=ColorRole.BOLD),
        )
        return Plot(x_axis, y_axis, elements, click_handler=self.sample_size_slider.set_nearest_value)


def _build_deviation_histogram(
    flip_count: int, n: int, threshold: Fraction, x_axis: Axis, event_name: str, description: str
) -> Plot:
    """Plot the distribution of (heads − tails)/(2·`n`) in `flip_count` fair flips, with tails from `threshold`."""
    head_counts, masses = compute_fair_coin_pmf(flip_count)
    differences = 2 * head_counts - flip_count
    y_axis = Axis(label=f"{event_name}: {description}", low=0, high=1.15 * masses.max())
    tail_mask = abs(differences) >= math.ceil(2 * n * threshold)
    bars = build_tail_histogram(differences / (2 * n), masses, 1 / n, tail_mask, ColorRole.EXACT)
    return Plot(x_axis, y_axis, [*build_tail_areas(0, float(threshold), x_axis, y_axis, event_name), *bars])


def _render_factor(description: str, factor: str, running_product: str) -> list[TextSegment]:
    return [
        TextSegment(description.ljust(29)),
        TextSegment(factor.ljust(29), ColorRole.BOLD),
        TextSegment(running_product, ColorRole.BOUND),
    ]
