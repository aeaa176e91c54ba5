from collections import Counter
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quizapp.scheduling.planning import QueuedCard, compute_remaining_quota, count_new_card_days, select_daily_cards

EXAM_DATE = date(2027, 6, 15)


def build_cards(sibling_group_ids):
    """Return one card for each of `sibling_group_ids`, with its index as the card ID."""
    return [
        QueuedCard(card_id=index, deck_id=1, sibling_group_id=group_id)
        for index, group_id in enumerate(sibling_group_ids)
    ]


def select_card_ids(cards, quota, day_count, studied_group_ids=()):
    return [card.card_id for card in select_daily_cards(cards, quota, day_count, Counter(studied_group_ids))]


@pytest.mark.parametrize(("days_until_exam", "expected_count"), [(12, 10), (4, 2), (3, 1), (2, 2), (1, 1), (0, 1)])
def test_new_card_days_end_at_final_review_or_else_at_exam(days_until_exam, expected_count):
    assert count_new_card_days(EXAM_DATE - timedelta(days=days_until_exam), EXAM_DATE) == expected_count


@given(st.integers(0, 500), st.integers(1, 30))
def test_quota_decreases_by_one_per_completed_card(card_count, day_count):
    quota = compute_remaining_quota(card_count, 0, day_count)
    assert (quota - 1) * day_count < card_count <= quota * day_count or card_count == quota == 0
    remaining_quotas = [
        compute_remaining_quota(card_count - completed_count, completed_count, day_count)
        for completed_count in range(quota + 1)
    ]
    assert remaining_quotas == list(range(quota, -1, -1))


def test_siblings_are_limited_to_one_per_day_when_days_suffice():
    cards = build_cards([0, 0, 0, None, 4, 4, None])
    assert select_card_ids(cards, quota=3, day_count=4) == [0, 3, 4]
    assert select_card_ids(cards, quota=3, day_count=4, studied_group_ids=[0]) == [3, 4, 6]


def test_large_sibling_group_starts_early_and_is_interleaved():
    cards = build_cards([None] * 6 + [6] * 6)
    assert select_card_ids(cards, quota=4, day_count=3) == [0, 1, 6, 7]
    assert select_card_ids(cards[::-1], quota=4, day_count=3) == [11, 5, 4, 10]


def test_urgent_sibling_is_selected_but_keeps_the_teaching_order():
    assert select_card_ids(build_cards([None, None, None, 7, 7]), quota=3, day_count=2) == [0, 1, 3]
