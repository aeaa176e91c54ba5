import json
import random
from datetime import timedelta

import pytest

from quizapp.errors import QuizappError
from quizapp.scheduling.review_log import LogEntryKind
from quizapp.scheduling.state import Rating, SchedulingState
from quizapp.storage.card_states import read_scheduling_state
from quizapp.storage.review_log import (
    ReviewLogEntry,
    append_entries,
    bulk_update_states,
    read_effective_entries,
    rebuild_scheduling_states,
    undo_card_entries,
)
from quizapp.study.search import list_cards_in_deck_order
from tests.storage.helpers import (
    NOW,
    NOW_MS,
    SAMPLE_STATE,
    SAMPLE_STATE_COLUMNS,
    TODAY_ORDINAL,
    get_date,
    insert_card,
    insert_entry,
    read_stored_state,
)
from tests.support.study import build_numbered_deck_text, rate_card_by_question, start_review

SUSPENDED_STATE = SAMPLE_STATE._replace(is_suspended=True)


def append_state(db, card_id, state):
    [entry_id] = append_entries(db, NOW, [ReviewLogEntry(card_id=card_id, kind=LogEntryKind.REVIEW, state_after=state)])
    return entry_id


@pytest.mark.parametrize("sql", ["UPDATE events SET grade = 4", "DELETE FROM events"])
def test_log_is_append_only(collection, add_deck, sql):
    add_deck(build_numbered_deck_text(1))
    rate_card_by_question(collection, "Question 1?")
    with pytest.raises(QuizappError, match="append-only"):
        collection.db.execute_sql(sql)


def test_entry_ids_increase_after_clock_rollback(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(2))
    rate_card_by_question(collection, "Question 1?")
    clock.shift(timedelta(days=-30))
    rate_card_by_question(collection, "Question 2?")
    assert collection.db.execute_sql("SELECT card_id FROM events ORDER BY id") == [(1,), (2,)]


def test_graded_response_is_logged_with_generated_values(collection, add_deck):
    add_deck("Q: Twice {{n}}?\n@let n = 3..9\n@count 2*n\n@slip n + 20 => Added.\n")
    session = start_review(collection)
    attempt = session.current_card.attempt
    n = attempt.question.values["n"]
    attempt.submit_response(str(n + 20))
    session.rate_card(attempt.suggested_rating)
    [(rating, details_json)] = collection.db.execute_sql("SELECT grade, detail FROM events")
    details = json.loads(details_json)
    assert rating == Rating.AGAIN
    assert details["values"]["n"] == n
    assert details["steps"] == [{"key": str(2 * n), "reply": str(n + 20), "verdict": "wrong", "slip": "Added."}]


def test_append_stores_consecutive_entries_and_applies_states(db):
    insert_card(db, 1)
    review = ReviewLogEntry(
        card_id=1,
        kind=LogEntryKind.REVIEW,
        state_after=SAMPLE_STATE,
        rating=Rating.HARD,
        duration_ms=1500,
        previous_interval=6,
        details={"seed": 4},
    )
    review_id, drill_id = append_entries(db, NOW, [review, ReviewLogEntry(card_id=1, kind=LogEntryKind.DRILL)])
    assert review_id >> 21 == drill_id >> 21 == NOW_MS
    assert review_id < drill_id
    assert db.execute_sql("SELECT * FROM events ORDER BY id") == [
        (review_id, 1, 1, NOW_MS, TODAY_ORDINAL, 2, 1500, 6, None, '{"seed": 4}', *SAMPLE_STATE_COLUMNS.values()),
        (drill_id, 1, 11, NOW_MS, TODAY_ORDINAL, *[None] * 16),
    ]
    assert read_stored_state(db, 1) == SAMPLE_STATE_COLUMNS


def test_bulk_update_logs_only_changed_cards_and_columns(db):
    insert_card(db, 1, **SAMPLE_STATE_COLUMNS)
    insert_card(db, 2, due=TODAY_ORDINAL + 3)
    insert_card(db, 3)
    template = SchedulingState(due_date=get_date(3))
    entry_ids = bulk_update_states(db, NOW, LogEntryKind.RESCHEDULE, [1, 2], template, ("due_date", "is_relearning"))
    assert list(entry_ids) == [1]
    assert db.execute_sql("SELECT id, kind, at, day FROM events") == [(entry_ids[1], 6, NOW_MS, TODAY_ORDINAL)]
    assert read_stored_state(db, 1) == SAMPLE_STATE_COLUMNS | {"due": TODAY_ORDINAL + 3, "repeating": 0}


def test_undo_restores_previous_states_in_reverse_order(db):
    insert_card(db, 1)
    first_id, second_id = append_state(db, 1, SAMPLE_STATE), append_state(db, 1, SUSPENDED_STATE)
    undo_card_entries(db, NOW, {1: second_id})
    assert read_scheduling_state(db, 1) == SAMPLE_STATE
    assert [(entry.id, entry.state_after) for entry in read_effective_entries(db, 1, 9)] == [(first_id, SAMPLE_STATE)]
    undo_card_entries(db, NOW, {1: first_id})
    assert read_scheduling_state(db, 1) == SchedulingState()
    assert db.execute_sql("SELECT undoes FROM events WHERE kind = 2 ORDER BY id") == [(second_id,), (first_id,)]


def test_undo_changes_nothing_if_any_card_has_newer_entry(db):
    insert_card(db, 1)
    insert_card(db, 2)
    entry_ids = {card_id: append_state(db, card_id, SAMPLE_STATE) for card_id in (1, 2)}
    append_state(db, 2, SUSPENDED_STATE)
    with pytest.raises(QuizappError, match="1 of 2 cards changed since"):
        undo_card_entries(db, NOW, entry_ids)
    assert [read_scheduling_state(db, card_id) for card_id in (1, 2)] == [SAMPLE_STATE, SUSPENDED_STATE]


def test_rebuild_repairs_and_counts_inconsistent_states(db):
    insert_card(db, 1, due=-1)
    insert_entry(db, 1, **SAMPLE_STATE_COLUMNS)
    insert_card(db, 2, **SAMPLE_STATE_COLUMNS)
    insert_card(db, 3)
    assert rebuild_scheduling_states(db) == 2
    assert [read_scheduling_state(db, card_id) for card_id in (1, 2)] == [SAMPLE_STATE, SchedulingState()]
    assert rebuild_scheduling_states(db) == 0


def test_rebuild_reproduces_states_after_random_sessions(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(30))
    rng = random.Random(5)
    for _ in range(25):
        session = start_review(collection)
        while session.current_card:
            sample = rng.random()
            if sample < 0.15 and session.can_undo:
                session.undo()
            elif sample < 0.16:
                session.suspend_card()
            elif sample < 0.2:
                session.bury_card()
            else:
                session.rate_card(rng.choice(list(Rating)))
        clock.shift(timedelta(days=1))
    expected_cards = list_cards_in_deck_order(collection)
    collection.db.execute_sql("UPDATE records SET ease = 1, due = 5, reviews = 99, suspended = 1")
    rebuild_scheduling_states(collection.db)
    assert list_cards_in_deck_order(collection) == expected_cards
