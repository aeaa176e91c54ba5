"""Reads of the review log: the history of one card, and recent results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Executable, bindparam, case, func, select

from quizapp.scheduling.review_log import CardHistoryEntry, LogEntryKind
from quizapp.scheduling.state import Rating
from quizapp.storage.card_states import IS_ACTIVE
from quizapp.storage.database import Database, bypass_index, in_json_array
from quizapp.storage.review_log import ID_TIMESTAMP_SHIFT_BITS, has_entry_kind, is_not_undone
from quizapp.storage.schema import card_states, cards, review_log

MAX_RECENT_RESULT_COUNT = 5_000
MAX_SCANNED_ENTRY_COUNT = 30_000

IS_REVIEW = has_entry_kind(LogEntryKind.REVIEW, LogEntryKind.IMPORTED_REVIEW)
IS_PRACTICE = has_entry_kind(LogEntryKind.DRILL, LogEntryKind.EXAM)

# A join condition that makes SQLite scan a range of the log, instead of reading the whole history of every card.
IS_STATE_OF_LOGGED_CARD = card_states.c.card_id == bypass_index(review_log.c.card_id)


@dataclass(frozen=True, kw_only=True)
class RecentResult:
    """The outcome of one review, drill question or exam question."""

    card_id: int
    deck_id: int
    topic: str
    score: float  # from 0 to 1
    has_common_mistake: bool


def is_logged_since(day: date) -> ColumnElement[bool]:
    """Match the entries from the study day `day` onward that have not been undone."""
    # No id is lower than its timestamp, so this bound skips the older log. The margin covers any time zone.
    earliest_time = datetime.combine(day - timedelta(days=2), time())
    min_entry_id = int(earliest_time.timestamp() * 1000) << ID_TIMESTAMP_SHIFT_BITS
    return (review_log.c.id >= min_entry_id) & (review_log.c.day >= day) & is_not_undone()


def read_card_history(db: Database, card_id: int, limit: int) -> list[CardHistoryEntry]:
    """Return the latest `limit` entries of `card_id`, newest first, without merge, undo and undone entries."""
    return [
        CardHistoryEntry(
            day=row.day, kind=row.kind, rating=row.rating, duration_ms=row.duration_ms, due_date=row.due_date
        )
        for row in db.fetch_rows(_build_card_history_query(), card_id=card_id, limit=limit)
    ]


def read_buried_card_ids(db: Database, today: date) -> set[int]:
    """Return the ids of the cards that were buried `today`."""
    query = select(review_log.c.card_id).where(has_entry_kind(LogEntryKind.BURY), is_logged_since(today))
    return set(db.execute(query).scalars().all())


def read_recent_results(db: Database, deck_ids: Sequence[int]) -> list[RecentResult]:
    """Return up to `MAX_RECENT_RESULT_COUNT` results for the active cards in `deck_ids`, newest first.

    Only the last `MAX_SCANNED_ENTRY_COUNT` entries are read, so the time does not grow with the log. Same-day repeats
    are excluded, because only a card's first review of the day tests recall.
    """
    results = []
    for row in db.fetch_rows(_build_recent_results_query(), deck_ids=list(deck_ids)):
        score, has_mistake = _score_failed_attempt(row.details or {}) if row.is_failed else (1.0, False)
        results.append(
            RecentResult(
                card_id=row.card_id, deck_id=row.deck_id, topic=row.topic, score=score, has_common_mistake=has_mistake
            )
        )
    return results


@cache
def _build_card_history_query() -> Executable:
    return (
        select(*review_log.c["day", "kind", "rating", "duration_ms", "due_date"])
        .where(review_log.c.card_id == bindparam("card_id"), review_log.c.undone_entry_id.is_(None), is_not_undone())
        .where(~has_entry_kind(LogEntryKind.MERGE))
        .order_by(review_log.c.id.desc())
        .limit(bindparam("limit"))
    )


@cache
def _build_recent_results_query() -> Executable:
    is_failed = review_log.c.rating == Rating.AGAIN
    is_first_review_of_day = IS_REVIEW & review_log.c.previous_interval.is_not(None)
    cutoff_id = select(review_log.c.id).order_by(review_log.c.id.desc()).limit(1).offset(MAX_SCANNED_ENTRY_COUNT)
    return (
        select(review_log.c.card_id, card_states.c.deck_id, cards.c.topic, is_failed.label("is_failed"))
        .add_columns(case((is_failed, review_log.c.details)).label("details"))
        .join_from(review_log, card_states, IS_STATE_OF_LOGGED_CARD)
        .join(cards, cards.c.id == card_states.c.card_id)
        .where(review_log.c.id > func.coalesce(cutoff_id.correlate(None).scalar_subquery(), -1))
        .where(is_first_review_of_day | IS_PRACTICE, is_not_undone())
        .where(in_json_array(bypass_index(card_states.c.deck_id), bindparam("deck_ids")), IS_ACTIVE)
        .order_by(review_log.c.id.desc())
        .limit(MAX_RECENT_RESULT_COUNT)
    )


def _score_failed_attempt(details: Mapping[str, Any]) -> tuple[float, bool]:
    """Return the partial credit for an attempt rated Again, and whether any step matched a common mistake."""
    steps = details.get("steps", ())
    correct_count = sum(step["verdict"] == "right" for step in steps)
    # If every step is correct, the student chose Again anyway, and that rating takes precedence.
    score = correct_count / len(steps) if correct_count < len(steps) else 0.0
    return score, any(step["slip"] for step in steps)
