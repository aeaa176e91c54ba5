import numpy as np
import pytest

from quizapp.labs.envelope import Band
from tests.labs.helpers import (
    create_configured_lab,
    get_caption,
    get_metrics,
    get_table_row,
    is_within_four_standard_errors,
)

# The half-width of each band, and its four exit probabilities.
EXPECTED_ROWS = {
    "c = 1": ["0.0316", "0.04629", "0.4648", "≈ 1", "≈ 1"],
    "one curve": ["0.0429", "0.007159", "0.1032", "0.9992", "≈ 1"],
    "all curves": ["0.0728", "4.369e-6", "0.0001084", "0.004359", "0.1027"],
    "all steps": ["0.0936", "3.022e-9", "9.155e-8", "3.022e-6", "9.155e-5"],
}


@pytest.mark.parametrize(("band_name", "expected_row"), EXPECTED_ROWS.items())
def test_table_and_metrics_show_exact_exit_probabilities(band_name, expected_row):
    lab = create_configured_lab("envelope", {"Band": band_name})
    assert get_table_row(lab, band_name)[:5] == expected_row
    assert [metric.exact for metric in get_metrics(lab)] == expected_row[1:]


@pytest.mark.parametrize(
    ("band", "end_probability", "ever_probability"),
    [(Band.NO_GUARANTEE, 0.04629, 0.4648), (Band.ONE_WALK, 0.007159, 0.1032)],
)
def test_simulated_exit_frequencies_match_exact_probabilities(band, end_probability, ever_probability):
    lab, masks = create_configured_lab("envelope"), []
    for _ in range(10):
        masks.append(lab.simulate_walks(band).outside_band_mask)
        lab.reseed()
    outside_mask = np.concatenate(masks)
    for sample, p in ((outside_mask[:, -1], end_probability), (outside_mask.any(axis=1), ever_probability)):
        assert is_within_four_standard_errors(sample, p, (p * (1 - p)) ** 0.5)


def test_violated_bound_is_reported_in_metric_and_caption():
    lab = create_configured_lab("envelope", {"Band": "all curves"})
    lab.seed = 1
    assert get_metrics(lab)[2].simulated == "yes"
    assert "one of the exceptions" in get_caption(lab)


def test_mean_on_band_edge_counts_as_inside():
    outside_mask = create_configured_lab("envelope").simulate_walks(Band.NO_GUARANTEE).outside_band_mask
    assert not outside_mask[:, :4].any()  # four consecutive heads have mean 1, which is 1/2 + 1/√4
    assert outside_mask[:, 4].any()


@pytest.mark.parametrize("band_name", EXPECTED_ROWS)
def test_displayed_bounds_hold_for_exact_probabilities(band_name):
    lab = create_configured_lab("envelope", {"Band": band_name})
    for metric in get_metrics(lab):
        assert not metric.bound or float(metric.exact) <= float(metric.bound)
    assert ("throughout" in get_caption(lab)) == (band_name == "all steps")
