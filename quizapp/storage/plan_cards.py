"""Queries for a plan's time budget and its forecast: answer times, candidate cards and problem results."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import cache
from typing import NamedTuple

from sqlalchemy import Executable, Float, bindparam, cast, func, select

from quizapp.cards.answer_types import PROBLEM_KINDS
from quizapp.scheduling.answer_profile import TimedAnswer
from quizapp.scheduling.planning import QueuedCard
from quizapp.scheduling.state import SchedulingState
from quizapp.storage.card_states import (
    IS_NEW,
    IS_SCHEDULABLE,
    IS_UNSCHEDULED,
    QUEUED_CARD_COLUMNS,
    SCHEDULING_STATE_COLUMNS,
    as_stored_integer,
    build_scheduling_state,
)
from quizapp.storage.database import Database, in_json_array
from quizapp.storage.review_history import IS_REVIEW, is_logged_since
from quizapp.storage.review_log import is_not_undone
from quizapp.storage.schema import card_states, cards, review_log

_IS_PROBLEM = in_json_array(cards.c.kind, PROBLEM_KINDS).label("is_problem")


class PlanCardRow(NamedTuple):
    card_id: int
    deck_id: int
    sibling_group_id: int | None
    is_problem: bool
    state: SchedulingState


def read_recent_answers(db: Database, limit: int) -> list[TimedAnswer]:
    """Return the latest `limit` reviews of all decks, oldest first."""
    return list(map(TimedAnswer._make, reversed(db.fetch_rows(_build_answers_query(None), limit=limit))))


def read_answers_today(db: Database, today: date) -> list[TimedAnswer]:
    return list(map(TimedAnswer._make, db.fetch_rows(_build_answers_query(today))))


def read_stalest_cards(db: Database, deck_ids: Sequence[int], today: date, limit: int) -> list[QueuedCard]:
    """Return up to `limit` studied cards from before `today`, longest unreviewed relative to their interval first."""
    elapsed_days = today.toordinal() - as_stored_integer(card_states.c.last_review_date)
    query = (
        select(*QUEUED_CARD_COLUMNS)
        .where(in_json_array(card_states.c.deck_id, deck_ids), IS_SCHEDULABLE, ~IS_UNSCHEDULED, ~IS_NEW)
        .where(elapsed_days > 0)
        .order_by((cast(elapsed_days, Float) / card_states.c.interval_days).desc(), card_states.c.card_id)
    )
    return list(map(QueuedCard._make, db.fetch_rows(query.limit(limit))))


def read_plan_cards(db: Database, card_ids: Sequence[int]) -> list[PlanCardRow]:
    """Return a row for each of `card_ids`, in that order."""
    rows = {row[0]: row for row in db.fetch_rows(_build_plan_cards_query(), card_ids=list(card_ids))}
    return [
        PlanCardRow(card_id, deck_id, group_id, is_problem, build_scheduling_state(state_values))
        for card_id, deck_id, group_id, is_problem, *state_values in map(rows.__getitem__, card_ids)
    ]


def count_schedulable_cards(db: Database, deck_ids: Sequence[int]) -> tuple[int, int]:
    """Return the number of schedulable cards in `deck_ids`, and how many of them have been studied."""
    query = select(func.count(), func.count().filter(~IS_NEW))
    card_count, seen_count = db.execute(
        query.where(in_json_array(card_states.c.deck_id, deck_ids), IS_SCHEDULABLE)
    ).one()
    return card_count, seen_count


def filter_problem_ids(db: Database, card_ids: Iterable[int]) -> set[int]:
    """Return those of `card_ids` that are generated problems."""
    return set(db.execute(select(cards.c.id).where(in_json_array(cards.c.id, card_ids), _IS_PROBLEM)).scalars().all())


@cache
def _build_answers_query(day: date | None) -> Executable:
    """Select the reviews of `day` or, for None, the latest `limit` reviews, newest first."""
    previous_interval = review_log.c.previous_interval
    query = (
        select(review_log.c.card_id, card_states.c.deck_id)
        .add_columns(*map(as_stored_integer, review_log.c["day", "rating", "duration_ms"]), _IS_PROBLEM)
        .add_columns(previous_interval.is_not_distinct_from(0), previous_interval.is_(None))
        # SQLite keeps the order of outer joins, so it scans the log from its end.
        .outerjoin_from(review_log, card_states, card_states.c.card_id == review_log.c.card_id)
        .outerjoin(cards, cards.c.id == review_log.c.card_id)
        .where(IS_REVIEW)
        .order_by(review_log.c.id.desc())
    )
    if day is None:
        return query.where(is_not_undone()).limit(bindparam("limit"))
    return query.where(is_logged_since(day), review_log.c.day == day)


@cache
def _build_plan_cards_query() -> Executable:
    return (
        select(*QUEUED_CARD_COLUMNS, _IS_PROBLEM, *SCHEDULING_STATE_COLUMNS)
        .join_from(card_states, cards)
        .where(in_json_array(card_states.c.card_id, bindparam("card_ids")))
    )
