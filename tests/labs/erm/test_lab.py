import numpy as np
import pytest

from tests.labs.helpers import create_configured_lab, get_caption, get_metric, get_table_row

SHOW_TRUTH_SETTINGS = {"Truth": "shown"}
MEMORIZER_SETTINGS = {**SHOW_TRUTH_SETTINGS, "Class": "memoriser"}


def test_initial_state_has_random_sample_of_50_and_hides_true_risk():
    lab = create_configured_lab("erm")
    assert lab.is_random
    assert lab.run_trial()[0].size == 50
    assert get_metric(lab, "True risk").simulated == "hidden"
    assert {cell for row in lab.build_table().rows for cell in row[-2:]} == {"hidden"}


def test_fixed_sample_has_known_ranking_and_risks():
    lab = create_configured_lab("erm", {**SHOW_TRUTH_SETTINGS, "Sample": "fixed"})
    rows = lab.build_table().rows
    assert len(rows) == 257
    assert [row[1] for row in rows if row[2] == "0"] == [str(t) for t in range(102, 134)]
    assert "t = 102, the smallest of 32" in get_caption(lab)
    assert lab.run_trial()[1].risk == 26 / 256
    assert get_metric(lab, "max over H").exact == f"{31 / 256:.4f}"
    assert create_configured_lab("erm", {**MEMORIZER_SETTINGS, "Sample": "fixed"}).run_trial()[1].risk == 124 / 256


def test_fixed_noisy_sample_has_known_erm_threshold_and_memorizer_risk():
    _, hypothesis = create_configured_lab("erm", {"Sample": "fixed noisy"}).run_trial()
    assert (hypothesis.name, hypothesis.training_error) == ("t = 48", 2 / 8)
    sample, memorizer = create_configured_lab("erm", {**MEMORIZER_SETTINGS, "Sample": "fixed noisy"}).run_trial()
    assert memorizer.risk == np.mean(np.array(memorizer.predictions) != sample.true_labels) == 126 / 256


@pytest.mark.parametrize(
    ("n", "expected"),
    [
        ("10", [0.680, 0.0889, 0.481, 0, 3.01]),
        ("20", [0.481, 0.0457, 0.462, 0.007, 2.13]),
        ("25", [0.430, 0.0365, 0.453, 0.991, 1.90]),
        ("50", [0.304, 0.0177, 0.411, 1, 1.35]),
        ("200", [0.152, 0.0033, 0.229, 1, 0.673]),
        ("400", [0.107, 0.0010, 0.104, 0.422, 0.476]),
        ("1,000", [0.068, 0.0001, 0.010, 1.7e-11, 0.301]),
    ],
)
def test_memorizer_table_matches_known_values(n, expected):
    row = get_table_row(create_configured_lab("erm", MEMORIZER_SETTINGS), n)
    values = [float(cell.removeprefix("≈ ").removesuffix(" vacuous")) for cell in row]
    assert values == pytest.approx(expected, abs=5e-4)
    assert values[1] == pytest.approx(expected[1], abs=5e-5)
    assert ("vacuous" in row[-1]) == (expected[-1] >= 1)


def test_tiny_exceedance_probabilities_are_not_rounded_to_zero():
    assert "probability 1.3e-8" in get_caption(create_configured_lab("erm", SHOW_TRUTH_SETTINGS))
    probability = float(get_table_row(create_configured_lab("erm", MEMORIZER_SETTINGS), "1,000")[3])
    assert probability == pytest.approx(1.7e-11, abs=5e-13)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"Size n": 10}, "the bound is larger"),
        ({"Size n": 50}, "does not cover a table"),
        ({"Size n": 1000}, "seen most of"),
        ({"Target": 256}, "0 everywhere"),
    ],
)
def test_memorizer_caption_explains_whether_bound_is_exceeded(settings, reason):
    assert reason in get_caption(create_configured_lab("erm", MEMORIZER_SETTINGS | settings))
