import pytest

from quizapp.scheduling.state import MAXIMUM_INTERVAL, Rating
from quizapp.study.formatting import format_next_interval


@pytest.mark.parametrize(
    ("days", "expected_labels"),
    [
        (1, ["relearn today", "today, then 1d", "1 day", "1 day"]),
        (350, ["relearn today", "today, then 11.5mo", "11.5 months", "11.5 months"]),
        (1096, ["relearn today", "today, then 3.0y", "3.0 years", "3.0 years"]),
    ],
)
def test_rating_labels_distinguish_again_from_hard(days, expected_labels):
    assert [format_next_interval(rating, days) for rating in Rating] == expected_labels


def test_hard_label_fits_its_button_at_80_columns():
    assert max(len(format_next_interval(Rating.HARD, days)) for days in [*range(1, 800), MAXIMUM_INTERVAL]) == 18


def test_unabbreviated_hard_label_spells_out_its_unit():
    assert format_next_interval(Rating.HARD, 6, abbreviate=False) == "today, then 6 days"
