import subprocess
import sys
from datetime import timedelta

import pytest

from quizapp.scheduling.state import Rating
from quizapp.study.card_actions import bury_cards, reschedule_cards
from quizapp.study.plans import set_deck_plan
from quizapp.study.queue_builder import QueueBuilder
from quizapp.study.selection import select_cards
from tests.benchmarks.plan_recall import Scenario, run_scenario
from tests.support.study import (
    build_numbered_deck_text,
    complete_review,
    get_cards_by_question,
    rate_card_by_question,
    start_review,
)

ONE_DAY = timedelta(days=1)
PROBLEM_TEXT = "Q: Double {{n}}?\n@let n = 2..9\n@number 2*n\n\n"


pytestmark = pytest.mark.usefixtures("disable_fsync")


@pytest.fixture
def answer_cards(monkeypatch):
    """A function that rates up to `count` cards of a session, taking `seconds` for each, and returns the questions."""

    def answer(session, seconds, count=sys.maxsize, rating=Rating.GOOD):
        monkeypatch.setattr("quizapp.study.attempt.Attempt.duration_ms", seconds * 1000)
        questions = []
        while session.current_card and len(questions) < count:
            questions.append(session.current_card.attempt.card.question)
            session.rate_card(rating)
        return questions

    return answer


def create_plan(collection, days_until_exam, minutes_per_day):
    deck = collection.deck_tree.find_deck("deck")
    return set_deck_plan(collection, deck, collection.today + days_until_exam * ONE_DAY, minutes_per_day)


def list_queued_questions(collection, **options):
    questions_by_id = {card.id: question for question, card in get_cards_by_question(collection).items()}
    return [questions_by_id[id_] for id_ in QueueBuilder(collection).build_queue(select_cards(collection), **options)]


def test_simulated_student_reaches_the_first_days_estimate(collection, clock, tmp_path):
    result = run_scenario(collection, clock, tmp_path, Scenario(), seed=0)
    assert result.recall >= 0.78
    assert result.recall == pytest.approx(result.first_day_estimate, abs=0.05)
    assert result.minutes_per_day == pytest.approx(20, abs=1)


def test_time_spent_in_earlier_sessions_counts_and_the_pace_adapts(collection, add_deck, clock, answer_cards):
    add_deck(build_numbered_deck_text(200))
    create_plan(collection, 12, minutes_per_day=10)
    assert len(list_queued_questions(collection)) == 16  # 600 s at the default of 38.5 s
    questions = answer_cards(start_review(collection), seconds=10, count=5)
    while (session := start_review(collection)).current_card:
        questions += answer_cards(session, seconds=10)
    assert questions == [f"Question {number}?" for number in range(1, 61)]


def test_session_stops_at_the_budget_but_finishes_repeats(collection, add_deck, clock, answer_cards):
    add_deck(build_numbered_deck_text(200))
    create_plan(collection, 12, minutes_per_day=4)
    session = start_review(collection)
    answer_cards(session, seconds=80, count=1, rating=Rating.AGAIN)
    assert answer_cards(session, seconds=80) == ["Question 2?", "Question 3?", "Question 1?"]
    assert list_queued_questions(collection) == []


def test_idle_time_does_not_use_up_the_budget(collection, add_deck, clock, answer_cards):
    add_deck(build_numbered_deck_text(50))
    create_plan(collection, 12, minutes_per_day=10)
    answer_cards(start_review(collection), seconds=600, count=1)
    assert list_queued_questions(collection)


def test_short_time_selects_weak_cards_and_defers_other_due_cards(collection, add_deck, clock, answer_cards):
    add_deck(build_numbered_deck_text(10, "Strong") + build_numbered_deck_text(3, "Weak"))
    session = start_review(collection)
    answer_cards(session, seconds=20, count=10, rating=Rating.EASY)
    answer_cards(session, seconds=20, count=3, rating=Rating.AGAIN)
    answer_cards(session, seconds=1)
    clock.shift(6 * ONE_DAY)
    create_plan(collection, 5, minutes_per_day=1)
    assert list_queued_questions(collection)[:3] == ["Weak 1?", "Weak 2?", "Weak 3?"]
    session = start_review(collection)
    assert len(answer_cards(session, seconds=20)) == 3
    summary = session.build_summary()
    assert (summary.remaining_due_count, summary.deferred_due_count) == (0, 10)
    session.extend_queue()
    assert len(answer_cards(session, seconds=20)) == 10


def test_spare_time_adds_cards_beyond_the_daily_limit_and_before_they_are_due(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(31))
    rate_card_by_question(collection, "Question 1?", Rating.EASY)
    clock.shift(5 * ONE_DAY)
    create_plan(collection, 10, minutes_per_day=60)
    assert complete_review(start_review(collection)) == [f"Question {number}?" for number in range(1, 32)]
    assert list_queued_questions(collection) == []


def test_final_review_includes_cards_with_negligible_gain(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(1))
    for day_count in (30, 200, 4):
        rate_card_by_question(collection, "Question 1?", Rating.EASY)
        clock.shift(day_count * ONE_DAY)
    create_plan(collection, 4, minutes_per_day=60)
    assert list_queued_questions(collection) == []
    create_plan(collection, 1, minutes_per_day=60)
    assert list_queued_questions(collection) == ["Question 1?"]


@pytest.mark.parametrize("days_until_exam", [30, 2])
def test_problem_keeps_its_teaching_position_and_uses_its_own_time(collection, add_deck, clock, days_until_exam):
    add_deck(PROBLEM_TEXT + build_numbered_deck_text(40))
    create_plan(collection, days_until_exam, minutes_per_day=5)
    questions = list_queued_questions(collection)
    assert questions[0].startswith("Double")
    assert len(questions) == 5  # 154 s for the problem, and 38.5 s for each flashcard


def test_weak_problem_is_reviewed_before_stronger_flashcards(collection, add_deck, clock, answer_cards):
    add_deck(PROBLEM_TEXT + build_numbered_deck_text(10))
    session = start_review(collection)
    answer_cards(session, seconds=100, count=1, rating=Rating.HARD)
    while session.current_card:
        is_problem = session.current_card.attempt.card.question.startswith("Double")
        answer_cards(session, seconds=100 if is_problem else 10, count=1)
    clock.shift(3 * ONE_DAY)
    create_plan(collection, 5, minutes_per_day=1)
    assert list_queued_questions(collection)[0].startswith("Double")


def test_spare_time_respects_siblings_and_buried_cards(collection, add_deck, clock):
    add_deck("C: One [a] two [b] three [c]\n\n" + build_numbered_deck_text(1))
    rate_card_by_question(collection, "Question 1?", Rating.EASY)
    clock.shift(5 * ONE_DAY)
    bury_cards(collection, [get_cards_by_question(collection)["Question 1?"].id])
    create_plan(collection, 10, minutes_per_day=60)
    for expected_count in (1, 0):
        questions = complete_review(start_review(collection))
        assert len(questions) == expected_count
        assert "Question 1?" not in questions


def test_card_that_was_made_due_comes_before_new_cards(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(40))
    rate_card_by_question(collection, "Question 1?", Rating.EASY)
    clock.shift(ONE_DAY)
    create_plan(collection, 3, minutes_per_day=2)
    assert "Question 1?" not in list_queued_questions(collection)
    reschedule_cards(collection, [get_cards_by_question(collection)["Question 1?"].id], collection.today)
    assert list_queued_questions(collection)[0] == "Question 1?"


def test_review_with_a_budget_does_not_import_numpy(collection, add_deck):
    add_deck(build_numbered_deck_text(2))
    rate_card_by_question(collection, "Question 1?")
    create_plan(collection, 12, minutes_per_day=20)
    command = [sys.executable, "-X", "importtime", "-m", "quizapp", "review", "--plain"]
    result = subprocess.run(command, input="", capture_output=True, text=True, check=True)
    assert "Question 2?" in result.stdout
    assert "numpy" not in result.stderr
