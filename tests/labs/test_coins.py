import pytest

from tests.labs.helpers import create_configured_lab, get_caption, get_metric, is_within_four_standard_errors


@pytest.mark.parametrize(
    ("settings", "exact", "bound"),
    [
        ({}, "0.6236", "0.9766"),
        ({"Coins": 2000}, "0.8583", "1.953 vacuous"),
        ({"Coins": 50, "Flips": 8}, "0.1777", "0.1953"),
        ({"Flips": 100}, "7.889e-28", "7.889e-28"),
        ({"Coins": 1024}, "0.6323", "1 vacuous"),
    ],
)
def test_metric_shows_exact_probability_and_union_bound(settings, exact, bound):
    metric = get_metric(create_configured_lab("coins", settings), "Some coin")
    assert (metric.exact, metric.bound) == (exact, bound)


def test_caption_states_required_coin_and_flip_counts():
    assert "among 710, " in get_caption(create_configured_lab("coins"))
    assert "it takes 15 " in get_caption(create_configured_lab("coins"))


def test_simulated_frequency_matches_exact_probability():
    _, all_heads_counts = create_configured_lab("coins", {"Rooms": 10_000}).simulate_trials()
    assert is_within_four_standard_errors(all_heads_counts > 0, 0.6236, (0.6236 * 0.3764) ** 0.5)


def test_displayed_coins_are_fair_and_form_first_trial():
    head_counts, all_heads_counts = create_configured_lab("coins", {"Flips": 4}).simulate_trials()
    assert is_within_four_standard_errors(head_counts, 2, 1)
    assert all_heads_counts[0] == list(head_counts).count(4) > 0
