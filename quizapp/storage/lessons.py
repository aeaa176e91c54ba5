"""Queries on what the user has been shown: the lessons that were read, and the cards that were studied."""

from collections.abc import Sequence
from functools import cache

from sqlalchemy import Executable, Exists, bindparam, case, exists, insert, or_, select

from quizapp.scheduling.review_log import LogEntryKind
from quizapp.storage.card_states import IS_ACTIVE, IS_NEW, IS_UNSCHEDULED
from quizapp.storage.database import Database, in_json_array
from quizapp.storage.schema import card_states, cards, exam_questions, exams, plans, review_log, seen_lessons

# A reset keeps only the review count, and an import can bring only an interval. Drills and exams change neither.
_WAS_REVIEWED = (card_states.c.review_count > 0) | ~IS_NEW


def is_topic_introduced(db: Database, deck_id: int, topic: str) -> bool:
    """Return whether the lesson of `topic` in `deck_id` was read, or any card of that topic was reviewed."""
    return bool(db.fetch_scalar(_build_introduced_query(), deck_id=deck_id, topic=topic))


def has_topic_cards(db: Database, deck_id: int, topic: str) -> bool:
    """Return whether `topic` in `deck_id` has an active card."""
    return bool(db.fetch_scalar(_build_topic_cards_query(), deck_id=deck_id, topic=topic))


def save_seen_lesson(db: Database, deck_id: int, topic: str) -> None:
    with db.begin_transaction():
        db.execute(insert(seen_lessons).prefix_with("OR IGNORE"), deck_id=deck_id, topic=topic)


def has_history(db: Database) -> bool:
    """Return whether the user has read a lesson, acted on a card, started an exam or made a plan."""
    tables = (review_log, seen_lessons, exams, plans)
    return bool(db.fetch_scalar(select(or_(*(exists().select_from(table) for table in tables)))))


def has_study_history(db: Database, deck_ids: Sequence[int]) -> bool:
    """Return whether `deck_ids` have a lesson that was read, a plan, or a card that was scheduled or practiced.

    Suspending a card does not count, nor does a plan for all decks.
    """
    return db.fetch_scalar(_build_study_history_query(), deck_ids=deck_ids) is not None


@cache
def _build_study_history_query() -> Executable:
    card_id, deck_id = card_states.c.card_id, card_states.c.deck_id
    has_card_history = or_(
        _WAS_REVIEWED,
        ~IS_UNSCHEDULED,
        deck_id.in_(select(seen_lessons.c.deck_id)),
        card_id.in_(select(exam_questions.c.card_id)),
        card_id.in_(select(plans.c.anchor_card_id).where(plans.c.deck_levels != [])),
        exists().where(review_log.c.card_id == card_id, review_log.c.kind == LogEntryKind.DRILL),
    )
    return select(card_id).where(in_json_array(deck_id, bindparam("deck_ids")), has_card_history).limit(1)


def _has_card_in_topic() -> Exists:
    is_in_topic = (card_states.c.deck_id == bindparam("deck_id")) & (cards.c.topic == bindparam("topic"))
    return exists().where(cards.c.id == card_states.c.card_id, is_in_topic)


@cache
def _build_introduced_query() -> Executable:
    was_read = exists().where(
        seen_lessons.c.deck_id == bindparam("deck_id"), seen_lessons.c.topic == bindparam("topic")
    )
    # Unlike OR in a result column, CASE skips the scan of the deck when the lesson was read.
    return select(case((was_read, True), else_=_has_card_in_topic().where(_WAS_REVIEWED)))


@cache
def _build_topic_cards_query() -> Executable:
    return select(_has_card_in_topic().where(IS_ACTIVE))
