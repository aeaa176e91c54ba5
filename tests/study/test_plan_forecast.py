from dataclasses import replace
from datetime import timedelta

import pytest

from quizapp.scheduling.state import Rating
from quizapp.study.card_actions import suspend_cards
from quizapp.study.plan_forecast import compute_plan_forecast
from quizapp.study.plan_formatting import format_plan_warning
from quizapp.study.plans import set_deck_plan
from quizapp.study.queue_builder import QueueBuilder
from quizapp.study.stats.recall import compute_recall_stats
from tests.support.simulated_student import SimulatedStudent, StudentTraits
from tests.support.study import (
    build_numbered_deck_text,
    complete_review,
    get_cards_by_question,
    rate_card_by_question,
    start_review,
)

ONE_DAY = timedelta(days=1)


pytestmark = pytest.mark.usefixtures("disable_fsync")


def compute_forecast(collection, days_until_exam, minutes_per_day=None, deck_name="deck"):
    deck, exam_date = collection.deck_tree.find_deck(deck_name), collection.today + days_until_exam * ONE_DAY
    return compute_plan_forecast(collection, set_deck_plan(collection, deck, exam_date, minutes_per_day))


def test_idle_recall_agrees_with_fsrs_and_counts_unseen_cards_as_zero(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(51))
    student = SimulatedStudent(StudentTraits(), seed=0)
    for _ in range(2):
        student.study(collection, "deck")
        clock.shift(ONE_DAY)
        student.day += 1
    *card_ids, suspended_id = (card.id for card in get_cards_by_question(collection).values())
    suspend_cards(collection, [suspended_id])
    forecast = compute_forecast(collection, 9)
    student.day += 9
    assert forecast.coverage == 40 / 50
    assert forecast.recall_if_idle == pytest.approx(student.compute_mean_recall(card_ids))
    assert forecast.recall_if_idle < 0.8 < forecast.expected_recall
    assert compute_plan_forecast(collection, forecast.plan) == forecast


@pytest.mark.parametrize("scheduler", ["sm2", "fsrs"])
def test_workload_without_a_budget_matches_a_simulated_student(collection, add_deck, clock, scheduler):
    collection.settings = replace(collection.settings, scheduler=scheduler)
    add_deck(build_numbered_deck_text(120))
    forecast, student = compute_forecast(collection, 6), SimulatedStudent(StudentTraits(), seed=0)
    for workload in forecast.workloads:
        due_count, new_count, _ = QueueBuilder(collection).get_counts(forecast.plan.deck_ids)
        assert (workload.day, workload.new_count) == (collection.today, new_count)
        assert workload.review_count == pytest.approx(due_count, abs=15)
        student.study(collection, "deck")
        clock.shift(ONE_DAY)
        student.day += 1
    assert len(forecast.workloads) == 7


def test_exam_day_is_in_the_table_but_not_in_the_expected_recall(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(100))
    forecast = compute_forecast(collection, 1, minutes_per_day=10)
    assert [workload.new_count for workload in forecast.workloads] == [16, 16]
    assert forecast.unreached_count == 84
    assert forecast.expected_recall < 0.16
    assert compute_forecast(collection, 0, minutes_per_day=10).expected_recall == pytest.approx(0.16)


@pytest.mark.parametrize("minutes_per_day", [None, 10])
def test_sample_gives_nearly_the_same_forecast(collection, add_deck, clock, monkeypatch, minutes_per_day):
    add_deck(build_numbered_deck_text(500))
    complete_review(start_review(collection, new_limit=100), lambda _: Rating.GOOD)
    exact = compute_forecast(collection, 15, minutes_per_day)
    monkeypatch.setattr("quizapp.study.plan_forecast._MAX_SAMPLE_SIZE", 70)
    sampled = compute_forecast(collection, 15, minutes_per_day)
    assert sampled.recall_if_idle == exact.recall_if_idle
    assert sampled.expected_recall == pytest.approx(exact.expected_recall, abs=0.03)
    sampled_count, exact_count = (sum(row.total_count for row in result.workloads) for result in (sampled, exact))
    assert sampled_count == pytest.approx(exact_count, rel=0.15)


def test_plan_that_an_earlier_exam_covers_includes_that_study(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(40), "course/one.md")
    add_deck(build_numbered_deck_text(40, "Later"), "course/two.md")
    compute_forecast(collection, 10, deck_name="course")
    forecast = compute_forecast(collection, 11, minutes_per_day=1, deck_name="two")
    assert (forecast.plan.deck_ids, forecast.card_count, forecast.unreached_count) == ([], 40, 0)
    assert forecast.expected_recall > 0.9


def test_deck_of_suspended_cards_has_an_empty_forecast(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(1))
    suspend_cards(collection, [card.id for card in get_cards_by_question(collection).values()])
    forecast = compute_forecast(collection, 3, minutes_per_day=5)
    assert (forecast.coverage, forecast.recall_if_idle, forecast.expected_recall) == (0, 0, 0)


def test_card_missed_today_counts_as_zero_until_it_is_passed(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(2))
    rate_card_by_question(collection, "Question 1?", Rating.GOOD)
    rate_card_by_question(collection, "Question 2?", Rating.AGAIN)
    forecast = compute_forecast(collection, 0)
    assert (forecast.recall_if_idle, forecast.expected_recall) == (0.5, 1)
    assert compute_recall_stats(collection, forecast.plan.deck).mean_recall == 0.5
    complete_review(start_review(collection))
    assert compute_forecast(collection, 0).recall_if_idle == 1


def test_warning_states_the_minutes_that_would_cover_every_card(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(100))
    warning = format_plan_warning(compute_forecast(collection, 2, minutes_per_day=10))
    assert "About 68 cards" in warning
    assert "at least 22 more minutes a day" in warning  # 68 cards at 38.5 s, over 2 days
    assert format_plan_warning(compute_forecast(collection, 2, minutes_per_day=32)) == ""
