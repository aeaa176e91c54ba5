from datetime import timedelta

from quizapp.scheduling.state import Rating
from quizapp.study.card_actions import suspend_cards
from quizapp.study.drill import DrillSession
from quizapp.study.next_step import StepKind, choose_next_step, start_drill, start_mock_exam
from quizapp.study.plans import set_deck_plan
from quizapp.study.queue_builder import QueueBuilder
from quizapp.study.readiness import compute_readiness
from quizapp.study.selection import select_cards
from tests.support.study import (
    build_numbered_deck_text,
    complete_review,
    get_cards_by_question,
    rate_card_by_question,
    start_review,
)

ONE_DAY = timedelta(days=1)


def get_next_step(collection, deck_name=None):
    deck = collection.deck_tree.find_deck(deck_name) if deck_name else collection.deck_tree.root
    return choose_next_step(collection, QueueBuilder(collection), deck)


def create_plan(collection, days_until_exam, deck_name="deck"):
    deck = collection.deck_tree.find_deck(deck_name)
    return set_deck_plan(collection, deck, collection.today + days_until_exam * ONE_DAY)


def finish_mock_exam(collection, deck):
    """Store a finished mock exam in which every second question is right."""
    exam_id = start_mock_exam(collection, deck).row.id
    collection.db.execute_sql("UPDATE exam_questions SET score = number % 2 WHERE exam_id = :id", {"id": exam_id})
    collection.db.execute_sql("UPDATE exams SET stage = 'done'")


def test_steps_follow_the_plan_until_exam_day(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(4))
    plan, mock_days = create_plan(collection, 9), []
    assert get_next_step(collection).description == "learn 4 new cards"
    for day in range(10):
        if day == 1:
            assert get_next_step(collection).description == "review 4 cards"
        complete_review(start_review(collection))
        if get_next_step(collection).kind is StepKind.MOCK_EXAM:
            mock_days.append(day)
            if day == 2:  # skipped, so it is proposed again
                clock.shift(ONE_DAY)
                continue
            finish_mock_exam(collection, plan.deck)
        assert get_next_step(collection).kind is StepKind.DRILL
        clock.shift(ONE_DAY)
    assert mock_days == [2, 3, 7]
    assert get_next_step(collection) is None


def test_other_decks_follow_the_plan_and_yield_to_a_drill_before_the_exam(collection, add_deck, clock):
    add_deck("## Ants\n" + build_numbered_deck_text(1, "Ant") + "## Bees\n" + build_numbered_deck_text(1, "Bee"))
    add_deck(build_numbered_deck_text(5), "other.md")
    plan = create_plan(collection, 20)
    assert get_next_step(collection).deck is plan.deck
    rate_card_by_question(collection, "Bee 1?", Rating.AGAIN)
    complete_review(start_review(collection, "deck"))
    assert get_next_step(collection).description == "learn 5 new cards"
    finish_mock_exam(collection, create_plan(collection, 1).deck)
    step = get_next_step(collection)
    assert step.description == "drill your weakest topic: Bees"
    assert start_drill(collection, step).current_card.attempt.card.question == "Bee 1?"
    assert get_next_step(collection, "other").kind is StepKind.LEARN


def test_drill_skips_weak_topics_that_are_unseen_or_suspended(collection, add_deck, clock, monkeypatch):
    add_deck("".join(f"## {name}s\n" + build_numbered_deck_text(1, name) for name in ("Ant", "Bee", "Cat")))
    monkeypatch.setattr("quizapp.study.attempt.Attempt.duration_ms", 60_000)
    rate_card_by_question(collection, "Ant 1?")
    rate_card_by_question(collection, "Bee 1?")
    for topic in ("Ants", "Bees", "Bees", "Cats", "Cats"):
        DrillSession(collection, select_cards(collection, topics=[topic])).record_result(is_correct=False)
    suspend_cards(collection, [get_cards_by_question(collection)["Bee 1?"].id])
    set_deck_plan(collection, collection.deck_tree.find_deck("deck"), collection.today + 20 * ONE_DAY, 1)
    assert get_next_step(collection).description == "drill your weakest topic: Ants"


def test_readiness_measures_only_the_plans_mocks_and_problems(collection, add_deck, clock):
    add_deck("Q: Double {{n}}?\n@let n = 2..9\n@number 2*n\n\n" + build_numbered_deck_text(3))
    add_deck(build_numbered_deck_text(3, "Other"), "other.md")
    plan = create_plan(collection, 10)
    complete_review(start_review(collection))
    finish_mock_exam(collection, plan.deck)
    finish_mock_exam(collection, collection.deck_tree.find_deck("other"))
    readiness = compute_readiness(collection, plan)
    assert (readiness.last_mock_score, readiness.problem_score) == ((5, 10), (1, 1))
    assert readiness.next_mock_date == plan.exam_date - 7 * ONE_DAY
