import random
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta

import pytest

from quizapp.scheduling.state import Rating
from quizapp.storage.queues import read_final_review_cards
from quizapp.study.card_actions import reschedule_cards, suspend_cards
from quizapp.study.plan_forecast import compute_plan_forecast
from quizapp.study.plan_formatting import format_plan_warning
from quizapp.study.plans import clear_plans, load_active_plans, set_deck_plan
from quizapp.study.queue_builder import QueueBuilder
from quizapp.study.search import list_cards_in_deck_order
from quizapp.study.selection import select_cards
from tests.support.exams import read_schedules, read_scheduling_rows
from tests.support.study import (
    build_numbered_deck_text,
    complete_review,
    get_cards_by_question,
    rate_card_by_question,
    start_review,
)

ONE_DAY = timedelta(days=1)


pytestmark = pytest.mark.usefixtures("disable_fsync")


def create_plan(collection, days_until_exam, deck_name="deck"):
    deck = collection.deck_tree.find_deck(deck_name)
    return set_deck_plan(collection, deck, collection.today + days_until_exam * ONE_DAY)


def get_queue_counts(collection, *deck_names):
    """Return the due, new and backlog counts of `deck_names`, or of the whole collection."""
    return QueueBuilder(collection).get_counts(select_cards(collection, deck_names).deck_ids)


def simulate_study(collection, clock, day_count, skipped_days=(), choose_rating=lambda question: Rating.GOOD):
    """Complete the queue on each day that is not in `skipped_days`. Return the review days of each question."""
    review_days = defaultdict(set)
    for day in range(day_count):
        if day not in skipped_days:
            expected_counts, session = get_queue_counts(collection), start_review(collection)
            assert session.remaining_count == expected_counts.due_count + expected_counts.new_count
            for question in complete_review(session, choose_rating):
                review_days[question].add(day)
            remaining_counts = get_queue_counts(collection)
            assert (remaining_counts.due_count, remaining_counts.new_count) == (0, 0)
        clock.shift(ONE_DAY)
    return review_days


@pytest.mark.parametrize("skipped_days", [(2, 6), (0, 8), (9, 10)], ids=str)
def test_all_cards_get_final_review_despite_two_skipped_days(collection, add_deck, clock, skipped_days):
    add_deck(build_numbered_deck_text(300))
    create_plan(collection, days_until_exam=12)
    rng = random.Random(1)
    review_days = simulate_study(
        collection, clock, 12, skipped_days, lambda _: rng.choices(list(Rating), weights=[2, 1, 10, 2])[0]
    )
    assert len(review_days) == 300
    assert all(days & {9, 10, 11} for days in review_days.values())
    if 9 not in skipped_days:
        assert max(min(days) for days in review_days.values()) == 9


def test_sibling_groups_larger_than_remaining_days_are_completed(collection, add_deck, clock):
    deletions = " ".join(f"[word{n}]" for n in range(9))
    add_deck(build_numbered_deck_text(10) + f"C: First {deletions}\n\nC: Second {deletions}\n")
    create_plan(collection, days_until_exam=7)
    simulate_study(collection, clock, 7)
    states = [card.scheduling_state for card in list_cards_in_deck_order(collection)]
    assert len(states) == 28
    assert max(state.first_review_date for state in states) <= collection.today - 3 * ONE_DAY
    assert min(state.last_review_date for state in states) >= collection.today - 3 * ONE_DAY


def test_early_reviews_are_spread_evenly_and_preserve_schedule(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(30))
    complete_review(start_review(collection, new_limit=30), lambda _: Rating.EASY)
    schedules_before = read_schedules(collection)
    clock.shift(ONE_DAY)
    create_plan(collection, days_until_exam=4)
    assert QueueBuilder(collection).get_next_study_date(select_cards(collection)) == collection.today + ONE_DAY
    review_days = simulate_study(collection, clock, 5)
    assert sorted(day for days in review_days.values() for day in days) == [1] * 10 + [2] * 10 + [3] * 10
    assert read_schedules(collection) == schedules_before
    assert load_active_plans(collection) == []


def test_final_review_orders_lapsed_cards_first_and_soon_due_last(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(4))
    rate_card_by_question(collection, "Question 4?")
    clock.shift(ONE_DAY)
    rate_card_by_question(collection, "Question 4?", Rating.AGAIN)
    for number in (1, 2, 3):
        rate_card_by_question(collection, f"Question {number}?")
        if number == 2:
            clock.shift(ONE_DAY)
    clock.shift(5 * ONE_DAY)
    card_ids = [card.id for card in list_cards_in_deck_order(collection)]
    reschedule_cards(collection, card_ids[1:], collection.today + 9 * ONE_DAY)
    reschedule_cards(collection, card_ids[:1], collection.today + ONE_DAY)
    pending_cards = read_final_review_cards(
        collection.db, select_cards(collection).deck_ids, collection.today, collection.today + 2 * ONE_DAY
    )
    assert [card_ids.index(card.card_id) + 1 for card in pending_cards] == [4, 2, 3, 1]


def test_setting_and_clearing_plan_changes_only_daily_limits(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(300))
    add_deck(build_numbered_deck_text(300, "Other"), "other.md")
    rows_before = read_scheduling_rows(collection)
    create_plan(collection, days_until_exam=30)
    assert get_queue_counts(collection, "deck").new_count == 20
    plan = create_plan(collection, days_until_exam=12)
    assert (get_queue_counts(collection, "deck").new_count, get_queue_counts(collection, "other").new_count) == (30, 20)
    assert start_review(collection, new_limit=0).remaining_count == 0
    assert load_active_plans(collection) == [plan]
    clear_plans(collection, [plan])
    assert (get_queue_counts(collection, "deck").new_count, read_scheduling_rows(collection)) == (20, rows_before)


def test_backlog_in_other_deck_does_not_block_plan(collection, add_deck, clock):
    collection.settings = replace(collection.settings, due_per_day=5)
    add_deck(build_numbered_deck_text(30))
    add_deck(build_numbered_deck_text(10, "Other"), "other.md")
    complete_review(start_review(collection))
    clock.shift(ONE_DAY)
    create_plan(collection, days_until_exam=4)
    assert (get_queue_counts(collection, "deck"), get_queue_counts(collection, "other")) == ((20, 5, 0), (5, 0, 5))


@pytest.mark.parametrize("days_until_exam", [0, 1, 2])
def test_short_plan_warns_and_still_covers_every_card(collection, add_deck, clock, days_until_exam):
    add_deck(build_numbered_deck_text(50))
    forecast = compute_plan_forecast(collection, create_plan(collection, days_until_exam))
    assert "still shows you every card" in format_plan_warning(forecast)
    assert len(simulate_study(collection, clock, max(1, days_until_exam))) == 50


def test_cards_from_skipped_last_day_are_reviewed_on_exam_date(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(9))
    complete_review(start_review(collection), lambda _: Rating.EASY)
    clock.shift(ONE_DAY)
    create_plan(collection, days_until_exam=3)
    assert len(simulate_study(collection, clock, 4, skipped_days=[2])) == 9


@pytest.mark.parametrize("days_until_exam", [1, 2])
@pytest.mark.parametrize("rating", [Rating.GOOD, Rating.EASY], ids=["due", "not-yet-due"])
def test_buried_card_is_excluded_until_next_day(collection, add_deck, clock, rating, days_until_exam):
    add_deck(build_numbered_deck_text(6))
    complete_review(start_review(collection), lambda _: rating)
    clock.shift(3 * ONE_DAY)
    create_plan(collection, days_until_exam)
    session = start_review(collection)
    question, other_count = session.current_card.attempt.card.question, session.remaining_count - 1
    session.bury_card()
    assert get_queue_counts(collection).due_count == other_count
    session.undo()
    assert get_queue_counts(collection).due_count == other_count + 1
    session.bury_card()
    assert question not in complete_review(start_review(collection))
    clock.shift(ONE_DAY)
    assert question in complete_review(start_review(collection))


def test_suspended_cards_are_excluded(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(3))
    rate_card_by_question(collection, "Question 1?", Rating.EASY)
    clock.shift(4 * ONE_DAY)
    cards = get_cards_by_question(collection)
    suspend_cards(collection, [cards["Question 1?"].id, cards["Question 2?"].id])
    create_plan(collection, days_until_exam=1)
    assert complete_review(start_review(collection)) == ["Question 3?"]


def test_plan_covers_added_files_and_follows_rename(collection, add_deck, clock):
    path = add_deck(build_numbered_deck_text(50), "course/week/one.md")
    create_plan(collection, days_until_exam=4, deck_name="week")
    add_deck(build_numbered_deck_text(50, "Later"), "course/week/two.md")
    assert get_queue_counts(collection).new_count == 50
    path.parent.rename(path.parent.with_name("unit"))
    collection.refresh()
    assert [plan.name for plan in load_active_plans(collection)] == ["unit"]
    assert get_queue_counts(collection).new_count == 50


def test_earlier_exam_has_priority_over_enclosing_plan(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(60), "course/one.md")
    add_deck(build_numbered_deck_text(60, "Later"), "course/two.md")
    create_plan(collection, days_until_exam=10, deck_name="course")
    create_plan(collection, days_until_exam=4, deck_name="two")
    assert get_queue_counts(collection).new_count == 30 + 8
    review_days = simulate_study(collection, clock, 10)
    assert all(days & {1, 2, 3} for question, days in review_days.items() if "Later" in question)
    assert sum(bool(days & {7, 8, 9}) for days in review_days.values()) == 120
