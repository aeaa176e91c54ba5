"""The controls, layout, metrics and captions of the ERM lab."""

from functools import lru_cache, partial
from typing import override

from quizapp.bounds import (
    erm_expected_risk,
    erm_risk_tail,
    memoriser_caught_prob,
    memoriser_expected_risk,
    threshold_sup_gap,
)
from quizapp.bounds.thresholds import DOMAIN_SIZE, THRESHOLD_COUNT
from quizapp.labs.base import Choice, Lab, LabControl, LabTable, LabView, Metric, Slider
from quizapp.labs.erm import figures
from quizapp.labs.erm.model import (
    ERM_DELTA,
    LOOKUP_TABLE_COUNT,
    MAX_SAMPLE_SIZE,
    Hypothesis,
    TrainingSample,
    compute_gap_bound,
)
from quizapp.labs.helpers import format_bound, format_probability
from quizapp.plotting.figure import Figure, TextPanel, stack_horizontally, stack_vertically
from quizapp.plotting.ticks import build_log_spaced_integers, format_number

_SAMPLE_SIZES = build_log_spaced_integers(1, MAX_SAMPLE_SIZE, (1, 1.5, 2, 2.5, 3, 4, 5, 7))
_FIXED_XS, _FIXED_TARGET = [12, 47, 90, 101, 133, 160, 201, 240], 128
_SAMPLES_BY_NAME = {
    "random": None,
    "fixed": TrainingSample(_FIXED_XS, _FIXED_TARGET),
    "fixed noisy": TrainingSample(_FIXED_XS, _FIXED_TARGET, ys=[0, 0, 1, 0, 1, 1, 0, 1]),
}


class ErmLab(Lab):
    seed = 2  # with seed 1, ERM returns exactly the target, so there is no gap to show

    def __init__(self) -> None:
        self.show_truth_choice = Choice("Truth", {"hidden": False, "shown": True})
        self.use_memorizer_choice = Choice("Class", {"thresholds": False, "memoriser": True})
        self.sample_choice = Choice("Sample", _SAMPLES_BY_NAME)
        self.sample_size_slider = Slider("Size n", _SAMPLE_SIZES, 50)
        self.target_slider = Slider("Target", range(0, THRESHOLD_COUNT, 8), 128)
        self.rank_slider = Slider("Rank", range(1, THRESHOLD_COUNT + 1), 1)

    @property
    @override
    def controls(self) -> list[LabControl]:
        controls: list[LabControl] = [self.show_truth_choice, self.use_memorizer_choice, self.sample_choice]
        if self.is_random:
            controls += [self.sample_size_slider, self.target_slider]
        return controls if self.use_memorizer_choice.value else [*controls, self.rank_slider]

    @property
    @override
    def is_random(self) -> bool:
        return self.sample_choice.value is None

    @override
    def build_view(self, is_large_window: bool) -> LabView:
        sample, hypothesis = self.run_trial()
        is_memorizer = self.use_memorizer_choice.value
        format_caption = self._format_memorizer_caption if is_memorizer else self._format_threshold_caption
        return LabView(
            figure=self._build_figure(sample, hypothesis, is_large_window),
            metrics=self._build_metrics(sample, hypothesis),
            caption=format_caption(sample, hypothesis),
        )

    @override
    def build_table(self) -> LabTable:
        sample, _ = self.run_trial()
        if self.use_memorizer_choice.value:
            headers = ["n", "|H| = 257\nbound", "ERM's risk\nexact mean", "Table's risk\nexact mean"]
            headers += ["P(gap > bound)\nexact", "|H| = 2²⁵⁶\nbound"]
            rows = [_format_memorizer_row(n, sample.target_threshold) for n in sorted({*_SAMPLE_SIZES, sample.size})]
        else:
            source = "simulated" if self.is_random else "exact"
            headers = ["Rank", "t", f"Mistakes\n{source}", f"Training error\n{source}"]
            headers += ["True risk\nexact", f"Gap\n{source}"]
            rows = [self._format_threshold_row(sample, rank, t) for rank, t in enumerate(sample.ranked_thresholds, 1)]
        return LabTable(headers=headers, rows=rows)

    def run_trial(self) -> tuple[TrainingSample, Hypothesis]:
        """Return the selected sample, and the selected hypothesis evaluated on it."""
        sample = self.sample_choice.value or TrainingSample.from_seed(
            self.seed, self.sample_size_slider.value, self.target_slider.value
        )
        if self.use_memorizer_choice.value:
            return sample, sample.fit_memorizer()
        return sample, sample.evaluate_threshold(sample.ranked_thresholds[self.rank_slider.value - 1])

    def _build_figure(self, sample: TrainingSample, hypothesis: Hypothesis, is_large_window: bool) -> Figure:
        show_truth, is_memorizer = self.show_truth_choice.value, self.use_memorizer_choice.value
        grid = TextPanel(partial(figures.render_domain_grid, sample, hypothesis, show_truth))
        gauges = figures.build_gap_gauges(sample, hypothesis, is_memorizer, show_truth)
        if is_memorizer:
            select_sample_size = self.sample_size_slider.set_nearest_value
            plot = figures.build_memorizer_risk_plot(sample, hypothesis, show_truth, select_sample_size)
            bottom_row = stack_horizontally((plot, 0.68), (gauges, 0.32))
        else:
            rank, select_rank = self.rank_slider.value, self.rank_slider.set_nearest_value
            thresholds = sample.ranked_thresholds
            plot = figures.build_threshold_error_plot(
                sample, thresholds[rank - 1], show_truth, lambda t: select_rank(thresholds.index(round(t)) + 1)
            )
            ranking = TextPanel(partial(figures.render_threshold_ranking, sample, rank, show_truth, select_rank))
            if is_large_window:
                bottom_row = stack_horizontally((plot, 1.0), (stack_vertically((gauges, 8), (ranking, 1.0)), 40))
            else:
                bottom_row = stack_horizontally((plot, 1.0), (ranking, 18), (gauges, 20))
        return stack_vertically((grid, 3 if is_large_window else 5), (bottom_row, 1.0))

    def _build_metrics(self, sample: TrainingSample, hypothesis: Hypothesis) -> list[Metric]:
        n, target, is_memorizer = sample.size, sample.target_threshold, self.use_memorizer_choice.value
        bound = format_bound(compute_gap_bound(n), 3)
        metrics = [
            self._build_sample_metric("Training error", format_number(hypothesis.training_error)),
            self._build_sample_metric("True risk", self._format_true_value(hypothesis.risk)),
            self._build_sample_metric("Gap, |H| = 257", self._format_true_value(hypothesis.generalization_gap), bound),
        ]
        if is_memorizer:
            metrics.append(
                Metric(label="  |H| = 2²⁵⁶", bound=format_bound(compute_gap_bound(n, LOOKUP_TABLE_COUNT), 3))
            )
        else:
            max_gap = threshold_sup_gap(sample.xs, sample.ys, target)
            metrics.append(self._build_sample_metric("  max over H", self._format_true_value(max_gap), bound))
        if self.is_random:
            label = "Mean risk" if is_memorizer else "ERM's mean risk"
            mean_risk = (memoriser_expected_risk if is_memorizer else erm_expected_risk)(n, target)
            metrics.append(Metric(label=label, exact=format_number(mean_risk, 3)))
        return metrics

    def _build_sample_metric(self, label: str, value: str, bound: str = "") -> Metric:
        """Return a metric whose `value` counts as simulated for a random sample, and as exact for a fixed one."""
        if self.is_random:
            return Metric(label=label, simulated=value, bound=bound)
        return Metric(label=label, exact=value, bound=bound)

    def _format_true_value(self, value: float) -> str:
        return format_number(value) if self.show_truth_choice.value else "hidden"

    def _format_threshold_row(self, sample: TrainingSample, rank: int, t: int) -> list[str]:
        hypothesis = sample.evaluate_threshold(t)
        cells = map(format_number, (rank, t, sample.error_counts[t], hypothesis.training_error))
        return [*cells, *map(self._format_true_value, (hypothesis.risk, hypothesis.generalization_gap))]

    def _format_threshold_caption(self, sample: TrainingSample, hypothesis: Hypothesis) -> str:
        erm_threshold = sample.ranked_thresholds[0]
        min_error_count = sample.error_counts[erm_threshold]
        tie_count = sample.error_counts.count(min_error_count)
        description = f"the smallest of {tie_count} hypotheses" if tie_count > 1 else "the only one"
        caption = f"ERM returns t = {erm_threshold}, {description} with the fewest mistakes ({min_error_count}). "
        if sample.is_bound_exceeded(hypothesis):
            return f"{caption}The gap exceeds the bound, which the theorem allows with probability δ = {ERM_DELTA}."
        if not self.show_truth_choice.value:
            return (
                f"{caption}The gap, |true risk − training error|, is within the bound at "
                f"δ = {ERM_DELTA}. Guess the true risk, then show the Truth."
            )
        if self.is_random:
            probability = erm_risk_tail(sample.size, sample.target_threshold, compute_gap_bound(sample.size))
            caption += f"The gap exceeds the bound with probability {format_probability(probability, 2)}. "
        return f"{caption}One bound covers all 257 hypotheses. Now change the Class."

    def _format_memorizer_caption(self, sample: TrainingSample, memorizer: Hypothesis) -> str:
        caption = "The memoriser repeats the labels it saw, and predicts 0 elsewhere. "
        if sample.is_bound_exceeded(memorizer):
            caption += "No theorem is violated: the bound for |H| = 257 does not cover a table. "
        elif not any(sample.true_labels):
            caption += "It is within the bound because this target is 0 everywhere. "
        elif len(sample.labels_by_point) > DOMAIN_SIZE / 2:
            caption += "It is within the bound only because it has seen most of the domain. "
        else:
            caption += "It is within the bound only because the bound is larger than its risk. "
        if self.is_random:
            probability_text = _format_exceedance_probability(sample.size, sample.target_threshold)
            caption += f"At this n the gap exceeds the bound with probability {probability_text}."
        return caption


@lru_cache(maxsize=64)
def _format_exceedance_probability(n: int, target_threshold: int) -> str:
    """Format the probability that the memorizer's gap exceeds the bound for the class of thresholds."""
    return format_probability(memoriser_caught_prob(n, target_threshold, ERM_DELTA), 3)


def _format_memorizer_row(n: int, target_threshold: int) -> list[str]:
    return [
        format_number(n),
        format_bound(compute_gap_bound(n), 3),
        format_number(erm_expected_risk(n, target_threshold), 3),
        format_number(memoriser_expected_risk(n, target_threshold), 3),
        _format_exceedance_probability(n, target_threshold),
        format_bound(compute_gap_bound(n, LOOKUP_TABLE_COUNT), 3),
    ]
