"""Daily limits of single decks, and reviewing ahead, through the real queue."""

from collections import Counter
from datetime import timedelta

import pytest

from quizapp.config import read_settings
from quizapp.scheduling.state import Rating
from quizapp.storage.cards import read_card
from quizapp.study.card_actions import ReviewRecorder, bury_cards, reschedule_cards
from quizapp.study.overview import load_overview
from quizapp.study.plans import set_deck_plan
from quizapp.study.queue_builder import QueueBuilder
from quizapp.study.selection import select_cards


@pytest.fixture
def decks(collection, add_deck, clock):
    """The decks Lang::A, Lang::B and Other, of 40 cards each."""
    for name in ("Lang/A", "Lang/B", "Other"):
        add_deck("".join(f"Q: {name} {index}?\nA: {index}\n\n" for index in range(40)), f"{name}.md")


def configure(collection, text):
    collection.paths.config_path.write_text(text)
    collection.settings = read_settings(collection.paths.config_path)


def build_queue(collection, *deck_names, **options):
    return QueueBuilder(collection).build_queue(select_cards(collection, deck_names), **options)


def count_queue_by_deck(collection, *deck_names):
    """Count the queued cards of each deck, and check that the displayed counts agree."""
    card_ids = build_queue(collection, *deck_names)
    counts = QueueBuilder(collection).get_counts(select_cards(collection, deck_names).deck_ids)
    assert counts.due_count + counts.new_count == len(card_ids)
    nodes = collection.deck_tree.nodes_by_deck_id
    return Counter(nodes[read_card(collection.db, card_id).deck_id].name_parts[-1] for card_id in card_ids)


def rate_cards(collection, card_ids):
    for card_id in card_ids:
        ReviewRecorder(collection).record_review(card_id, Rating.GOOD)


@pytest.mark.parametrize(
    ("limits", "expected_counts"),
    [
        ({"Lang": 7}, {"A": 7, "Other": 20}),
        ({"Lang": 20}, {"A": 20, "Other": 20}),
        ({"Lang": 50}, {"A": 40, "B": 10, "Other": 20}),
        ({"Lang::A": 3}, {"A": 3, "B": 17, "Other": 20}),
        ({"Lang::A": 20}, {"A": 20, "Other": 20}),
        ({"Lang::B": 30}, {"A": 20, "B": 30, "Other": 20}),
        ({"Lang": 10, "Lang::A": 4, "Lang::B": 9999}, {"A": 4, "B": 6, "Other": 20}),
        ({"Other": 0, "Gone": 1}, {"A": 20}),
    ],
)
def test_new_card_limits_nest_and_hold_across_sessions(collection, decks, limits, expected_counts):
    configure(collection, "".join(f'[decks."{name}"]\nnew_per_day = {limit}\n' for name, limit in limits.items()))
    assert count_queue_by_deck(collection) == expected_counts
    rate_cards(collection, build_queue(collection)[:2])
    assert count_queue_by_deck(collection) == Counter(expected_counts) - Counter(A=2)
    rate_cards(collection, build_queue(collection))
    assert not count_queue_by_deck(collection) + count_queue_by_deck(collection, "A")


def test_higher_limit_of_subdeck_applies_when_it_is_studied_by_itself(collection, decks):
    configure(collection, '[decks.Lang]\nnew_per_day = 5\n[decks."Lang::B"]\nnew_per_day = 12')
    assert [count_queue_by_deck(collection, name) for name in ("Lang", "A", "B")] == [{"A": 5}, {"A": 5}, {"B": 12}]
    rate_cards(collection, build_queue(collection, "B")[:4])
    assert [count_queue_by_deck(collection, name) for name in ("Lang", "B")] == [{"A": 1}, {"B": 8}]


@pytest.mark.parametrize(
    ("config_text", "expected_counts"),
    [
        # Each deck has 30 due cards and 10 new ones. A backlog pauses new cards only under its own limit.
        ('[decks."Lang::A"]\ndue_per_day = 5', {"A": 5, "B": 40, "Other": 40}),
        ("[decks.Lang]\ndue_per_day = 35", {"A": 30, "B": 5, "Other": 40}),
        ("due_per_day = 10\n[decks.Other]\ndue_per_day = 30", {"A": 10, "Other": 40}),
        ("due_per_day = 62\n[decks.Other]\ndue_per_day = 2", {"A": 40, "B": 40, "Other": 2}),
        ('due_per_day = 20\n[decks."Lang::A"]\ndue_per_day = 5', {"A": 5, "B": 15}),
    ],
)
def test_due_limits_nest(collection, decks, clock, config_text, expected_counts):
    for name in ("A", "B", "Other"):
        rate_cards(collection, build_queue(collection, name, new_limit=30))
    clock.shift(timedelta(days=1))
    configure(collection, config_text)
    assert count_queue_by_deck(collection) == expected_counts
    rate_cards(collection, build_queue(collection))
    assert not count_queue_by_deck(collection)


def test_due_cards_of_decks_with_different_limits_are_ordered_by_overdueness(collection, decks, clock):
    card_ids = [build_queue(collection, name)[0] for name in ("A", "Other", "B")]
    rate_cards(collection, card_ids)
    clock.shift(timedelta(days=9))
    for overdue_days, card_id in enumerate(card_ids):
        reschedule_cards(collection, [card_id], collection.today - timedelta(days=overdue_days))
    configure(collection, "new_per_day = 0\n[decks.Other]\ndue_per_day = 1")
    assert build_queue(collection) == card_ids[::-1]


def test_review_ahead_adds_upcoming_cards_except_buried_and_reviewed_ones(collection, decks, clock):
    card_ids = build_queue(collection)[:6]
    rate_cards(collection, card_ids)
    clock.shift(timedelta(days=1))
    for day_count, card_id in zip((3, 2, 4), card_ids, strict=False):
        reschedule_cards(collection, [card_id], collection.today + timedelta(days=day_count))
    bury_cards(collection, [card_ids[3]])
    ReviewRecorder(collection).record_review(card_ids[4], Rating.AGAIN)
    rate_cards(collection, [card_ids[4]])
    assert build_queue(collection, new_limit=0, ahead_days=3) == [card_ids[5], card_ids[1], card_ids[0]]


@pytest.mark.parametrize(
    ("config_text", "planned_deck_name"),
    [
        ("", None),
        ('new_per_day = 12\n[decks."Lang::A"]\nnew_per_day = 5', None),
        ("due_per_day = 45", None),
        ('[decks."Lang::A"]\ndue_per_day = 5', None),
        ("new_per_day = 12", "B"),
        ("new_per_day = 1\ndue_per_day = 40", "Lang"),
    ],
)
def test_overview_counts_are_each_decks_part_of_the_queue(collection, decks, clock, config_text, planned_deck_name):
    for name in ("B", "A", "Other"):
        rate_cards(collection, build_queue(collection, name, new_limit=25))
    clock.shift(timedelta(days=1))
    configure(collection, config_text)
    if planned_deck_name:
        deck = collection.deck_tree.find_deck(planned_deck_name)
        set_deck_plan(collection, deck, collection.today + timedelta(days=6))
    cards = [read_card(collection.db, card_id) for card_id in build_queue(collection)]
    for deck, counts in load_overview(collection).counts_by_deck.items():
        deck_ids = deck.get_subtree_deck_ids()
        is_new_counts = Counter(card.scheduling_state.is_new for card in cards if card.deck_id in deck_ids)
        assert counts == (is_new_counts[False], is_new_counts[True], 25 * len(deck_ids), 40 * len(deck_ids))
