import pytest

from quizapp.bounds import min_error_sd
from tests.labs.helpers import create_configured_lab, get_caption, get_metric, is_within_four_standard_errors


@pytest.mark.parametrize(
    ("m", "exact", "bound"),
    [
        (1, 0, 0),
        (2, 0.0199, 0.0416),
        (10, 0.0543, 0.0759),
        (100, 0.0884, 0.1073),
        (1000, 0.1141, 0.1314),
        (10**6, 0.1703, 0.1858),
        (10**9, 0.2119, 0.2276),
    ],
)
def test_optimism_matches_known_value_and_simulation(m, exact, bound):
    lab = create_configured_lab("flattery", {"Tried m": m})
    metric, runs = get_metric(lab, "Optimism"), lab.simulate_runs()
    assert [float(metric.exact), float(metric.bound)] == pytest.approx([exact, bound], abs=6e-5)
    assert runs.first_run_counts.sum() == m
    assert is_within_four_standard_errors(0.5 - runs.min_error_rates, exact, min_error_sd(m, 200))
    assert is_within_four_standard_errors(runs.holdout_error_rates, 0.5, 0.5 / 200**0.5)


def test_bound_above_true_error_is_labeled_vacuous():
    lab = create_configured_lab("flattery", {"Tried m": 1000, "Data n": 10})
    assert get_metric(lab, "Optimism").bound == "0.5877 vacuous"


def test_view_states_standard_deviation_and_independence_assumption():
    lab = create_configured_lab("flattery", {"Tried m": 1000})
    assert get_metric(lab, "std. dev.").exact == "0.0123"
    assert float(get_metric(lab, "Optimism").simulated) == pytest.approx(0.1141, abs=0.0035)
    assert "independently" in get_caption(lab)
