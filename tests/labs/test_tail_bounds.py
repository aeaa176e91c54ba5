import numpy as np
import pytest

from tests.labs.helpers import create_configured_lab, get_caption, get_metric


@pytest.mark.parametrize(
    ("settings", "hoeffding", "chebyshev", "exact"),
    [({}, "0.2707", "0.25", "0.05689"), ({"n": 500}, "9.08e-5", "0.05", "8.94e-6")],
)
def test_metrics_show_hoeffding_chebyshev_and_exact_tail(settings, hoeffding, chebyshev, exact):
    lab = create_configured_lab("tails", settings)
    metric = get_metric(lab, "δ by Hoeffding")
    assert (metric.exact, metric.bound) == (exact, hoeffding)
    assert get_metric(lab, "δ by Chebyshev").bound == chebyshev


def test_hoeffding_bound_is_vacuous_below_sample_size_in_caption():
    assert "vacuous up to n = 34 and tighter than Chebyshev from n = 108." in get_caption(
        create_configured_lab("tails")
    )
    assert "vacuous" in get_metric(create_configured_lab("tails", {"n": 34}), "δ by Hoeffding").bound
    assert "vacuous" not in get_metric(create_configured_lab("tails", {"n": 35}), "δ by Hoeffding").bound


@pytest.mark.parametrize(("n", "eps"), [(100, "0.1628"), (10**4, "0.01628"), (10**6, "0.001628")])
def test_eps_metric_matches_known_values(n, eps):
    assert get_metric(create_configured_lab("tails", {"n": n}), "ε from n and δ").bound == eps


@pytest.mark.parametrize(
    ("delta", "eps", "n"),
    [(0.01, 0.03, "2,944"), (0.05, 0.1, "185"), (0.05, 0.05, "738"), (0.05, 0.025, "2,952"), (0.05, 0.01, "18,445")],
)
def test_sample_size_metric_matches_known_values(delta, eps, n):
    assert get_metric(create_configured_lab("tails", {"δ": delta, "ε": eps}), "n from ε and δ").bound == n


def test_eps_curve_has_log_log_slope_of_minus_one_half():
    curve = create_configured_lab("tails", {"Show": "ε by n"}).build_view(is_large_window=False).figure.elements[1]
    assert np.diff(np.log(curve.ys)) / np.diff(np.log(curve.xs)) == pytest.approx(-0.5)


def test_bound_below_float_range_is_not_displayed_as_zero():
    assert get_metric(create_configured_lab("tails", {"n": 10**6}), "δ by Hoeffding").bound.endswith("e-8686")
