"""The bound core: the mathematics behind every generated problem and figure.

`__all__` is the set of functions that deck authors may call. See docs/bounds.md.
"""

from quizapp.bounds.coins import (
    all_heads,
    any_of,
    bonferroni,
    coins_needed,
    flips_needed,
    room_of_coins,
    union_bound,
    union_equal,
)
from quizapp.bounds.dependence import ar1_n_eff, ar1_n_eff_exact
from quizapp.bounds.envelope import envelope_exit_prob
from quizapp.bounds.finite import (
    erm_excess_bound,
    erm_n,
    extra_samples_real,
    finite_delta,
    finite_eps,
    finite_max_log2_size,
    finite_n,
    finite_n_real,
    hoeffding_delta,
    hoeffding_eps,
    hoeffding_n,
    risk_upper_bound,
)
from quizapp.bounds.ghost import ghost_min_n, swap_bound, swap_class_prob, swap_count, swap_prob
from quizapp.bounds.labellings import growth, sauer_exp, sauer_sum
from quizapp.bounds.magnitude import Extreme as Extreme
from quizapp.bounds.memoriser import memoriser_caught_prob, memoriser_expected_risk, memoriser_risk
from quizapp.bounds.rademacher import massart, rademacher_exact, rademacher_risk_bound
from quizapp.bounds.realizable import realizable_delta, realizable_eps, realizable_n
from quizapp.bounds.selection import expected_min_error, flattery, flattery_bound, min_error_sd
from quizapp.bounds.tails import binom_cdf, binom_pmf, binom_tail, chebyshev_delta, chebyshev_n
from quizapp.bounds.thresholds import (
    erm_expected_risk,
    erm_risk_tail,
    threshold_erm,
    threshold_risk,
    threshold_sup_gap,
    threshold_train_error,
)
from quizapp.bounds.vc import growth_delta, growth_eps, vc_delta, vc_eps, vc_n

__all__ = [
    "all_heads",
    "any_of",
    "ar1_n_eff",
    "ar1_n_eff_exact",
    "binom_cdf",
    "binom_pmf",
    "binom_tail",
    "bonferroni",
    "chebyshev_delta",
    "chebyshev_n",
    "coins_needed",
    "envelope_exit_prob",
    "erm_excess_bound",
    "erm_expected_risk",
    "erm_n",
    "erm_risk_tail",
    "expected_min_error",
    "extra_samples_real",
    "finite_delta",
    "finite_eps",
    "finite_max_log2_size",
    "finite_n",
    "finite_n_real",
    "flattery",
    "flattery_bound",
    "flips_needed",
    "ghost_min_n",
    "growth",
    "growth_delta",
    "growth_eps",
    "hoeffding_delta",
    "hoeffding_eps",
    "hoeffding_n",
    "massart",
    "memoriser_caught_prob",
    "memoriser_expected_risk",
    "memoriser_risk",
    "min_error_sd",
    "rademacher_exact",
    "rademacher_risk_bound",
    "realizable_delta",
    "realizable_eps",
    "realizable_n",
    "risk_upper_bound",
    "room_of_coins",
    "sauer_exp",
    "sauer_sum",
    "swap_bound",
    "swap_class_prob",
    "swap_count",
    "swap_prob",
    "threshold_erm",
    "threshold_risk",
    "threshold_sup_gap",
    "threshold_train_error",
    "union_bound",
    "union_equal",
    "vc_delta",
    "vc_eps",
    "vc_n",
]
