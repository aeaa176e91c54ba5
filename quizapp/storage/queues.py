"""Queries for the cards that are candidates for review or for an exam plan, before any daily limit."""

from collections.abc import Sequence
from datetime import date
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Executable,
    Float,
    Select,
    bindparam,
    case,
    cast,
    exists,
    func,
    literal,
    literal_column,
    select,
    tuple_,
)

from quizapp.scheduling.planning import QueuedCard, get_final_review_start_date
from quizapp.scheduling.queue import CardSelection
from quizapp.storage.card_states import (
    IS_ACTIVE,
    IS_SCHEDULABLE,
    IS_UNSCHEDULED,
    QUEUED_CARD_COLUMNS,
    as_stored_integer,
)
from quizapp.storage.database import Database, in_json_array
from quizapp.storage.schema import DayOrdinal, card_states, decks

_SORT_KEY_RADIX = 1 << 24  # greater than any day ordinal or lapse count
_TODAY = bindparam("today", type_=DayOrdinal)

# A self-join of `card_states`. SQLite flattens the subquery, so it costs no more than an alias.
_siblings = select(
    *card_states.c["card_id", "sibling_group_id", "due_date", "last_review_date"],
    IS_SCHEDULABLE.label("is_schedulable"),
    IS_UNSCHEDULED.label("is_unscheduled"),
).subquery("siblings")


class ReviewedCard(NamedTuple):
    """A card that was reviewed today, and therefore counts against the daily limits."""

    card_id: int
    deck_id: int
    sibling_group_id: int | None
    was_new: bool
    is_relearning: bool


class RankedDueCard(NamedTuple):
    """A due card. Instances sort in study order: most overdue relative to the interval first."""

    relative_days_until_due: float
    interval_days: int
    card_id: int
    deck_id: int


def count_cards_by_deck(db: Database) -> dict[int, int]:
    """Return the number of active cards by deck id."""
    return dict(db.fetch_rows(_build_deck_sizes_query()))


def count_seen_and_total_cards(db: Database) -> dict[int, tuple[int, int]]:
    """Return the number of active cards that have a due date, and of all active cards, for each visible deck."""
    return {deck_id: (total - unseen, total) for deck_id, unseen, total in db.fetch_rows(_build_progress_query())}


def count_due_and_new_cards(db: Database, today: date, new_limit: int) -> dict[int, tuple[int, int]]:
    """Return the due count and the new count of each visible deck. Each new count stops at `new_limit`."""
    rows = db.fetch_rows(_build_counts_query(), today=today, new_limit=new_limit)
    return {deck_id: (due_count, new_count) for deck_id, due_count, new_count in rows}


def read_ranked_due_cards(db: Database, today: date, selection: CardSelection, limit: int) -> list[RankedDueCard]:
    """Return up to `limit` due cards in `selection`, in study order."""
    columns = _get_relative_days_until_due(), *card_states.c["interval_days", "card_id", "deck_id"]
    query = _filter_by_card_ids(_select_due_cards(selection.deck_ids, *columns), selection)
    return list(map(RankedDueCard._make, db.fetch_rows(query.limit(limit), today=today)))


def read_upcoming_cards(db: Database, today: date, selection: CardSelection, last_date: date) -> list[QueuedCard]:
    """Return the studied cards in `selection` that come due after `today` and by `last_date`, earliest first.

    Cards that were reviewed today, or whose sibling was reviewed or is due today, are left out.
    """
    query = (
        select(*QUEUED_CARD_COLUMNS)
        .where(_is_schedulable_in(selection.deck_ids), card_states.c.due_date > _TODAY)
        .where(card_states.c.due_date <= last_date, card_states.c.last_review_date < _TODAY)
        .where(_has_no_competing_sibling(_siblings.c.due_date <= _TODAY))
        .order_by(card_states.c.due_date, card_states.c.card_id)
    )
    return list(map(QueuedCard._make, db.fetch_rows(_filter_by_card_ids(query, selection), today=today)))


def read_due_cards(db: Database, today: date, deck_ids: Sequence[int]) -> list[QueuedCard]:
    """Return all due cards in `deck_ids`, in the order of `read_ranked_due_cards`."""
    return list(map(QueuedCard._make, db.fetch_rows(_select_due_cards(deck_ids, *QUEUED_CARD_COLUMNS), today=today)))


def read_new_card_ids(db: Database, today: date, selection: CardSelection, limit: int) -> list[int]:
    """Return up to `limit` cards from the new-card queue of `selection`, in deck and file order."""
    query = select(card_states.c.card_id).where(card_states.c.deck_id == bindparam("deck_id"), _is_new_today())
    query = _filter_by_card_ids(query, selection).order_by(card_states.c.position).limit(bindparam("limit"))
    card_ids: list[int] = []
    for deck_id in selection.deck_ids:
        if len(card_ids) >= limit:
            break
        card_ids += db.execute(query, today=today, deck_id=deck_id, limit=limit - len(card_ids)).scalars().all()
    return card_ids


def read_cards_reviewed_today(db: Database, today: date) -> list[ReviewedCard]:
    return list(map(ReviewedCard._make, db.fetch_rows(_build_reviewed_today_query(), today=today)))


def get_next_due_date(db: Database, today: date, selection: CardSelection) -> date | None:
    """Return the earliest due date after `today` in the decks of `selection`, or None if there is none."""
    query = select(func.min(card_states.c.due_date)).where(_is_schedulable_in(selection.deck_ids))
    due_date: date | None = db.fetch_scalar(query.where(card_states.c.due_date > today))
    return due_date


def read_new_cards(db: Database, deck_ids: Sequence[int]) -> list[QueuedCard]:
    """Return the entire new-card queue of `deck_ids`, including siblings, in deck and file order."""
    query = (
        select(*QUEUED_CARD_COLUMNS)
        .where(card_states.c.deck_id == bindparam("deck_id"), IS_SCHEDULABLE, IS_UNSCHEDULED)
        .order_by(card_states.c.position, card_states.c.card_id)
    )
    return [QueuedCard._make(row) for deck_id in deck_ids for row in db.fetch_rows(query, deck_id=deck_id)]


def read_final_review_cards(db: Database, deck_ids: Sequence[int], today: date, exam_date: date) -> list[QueuedCard]:
    """Return the scheduled cards in `deck_ids` that still need their final review before `exam_date`.

    Due cards come first, then those that would not become due before the exam, then the rest. Within each group,
    cards are ordered by descending lapse count and then by last review date.
    """
    urgency = case((card_states.c.due_date <= today, 0), (card_states.c.due_date >= exam_date, 1), else_=2)
    last_review_day = as_stored_integer(card_states.c.last_review_date)
    # SQLite sorts by one key twice as fast as by three.
    sort_key = (urgency * _SORT_KEY_RADIX - card_states.c.lapse_count) * _SORT_KEY_RADIX + last_review_day
    query = (
        select(*QUEUED_CARD_COLUMNS)
        .where(_is_schedulable_in(deck_ids), ~IS_UNSCHEDULED, _is_final_review_pending(exam_date))
        .order_by(sort_key, card_states.c.card_id)
    )
    return list(map(QueuedCard._make, db.fetch_rows(query)))


@cache
def _build_deck_sizes_query() -> Executable:
    return select(card_states.c.deck_id, func.count()).where(IS_ACTIVE).group_by(card_states.c.deck_id)


@cache
def _build_progress_query() -> Executable:
    total_count = select(func.count()).where(card_states.c.deck_id == decks.c.id, IS_ACTIVE)
    # Listing both values of `is_suspended` lets SQLite seek to the NULL due dates in the index.
    is_any_suspension_state = card_states.c.is_suspended.in_([literal_column("0"), literal_column("1")])
    unseen_count = total_count.where(is_any_suspension_state, IS_UNSCHEDULED)
    return select(decks.c.id, unseen_count.scalar_subquery(), total_count.scalar_subquery()).where(decks.c.is_visible)


@cache
def _build_counts_query() -> Executable:
    is_in_deck = card_states.c.deck_id == decks.c.id
    due_count = select(func.count()).where(is_in_deck, _is_due_today())
    new_cards = select(card_states.c.card_id).where(is_in_deck, _is_new_today()).limit(bindparam("new_limit"))
    new_count = select(func.count()).select_from(new_cards.correlate(decks).subquery())
    return select(decks.c.id, due_count.label("due_count"), new_count.label("new_count")).where(decks.c.is_visible)


@cache
def _build_reviewed_today_query() -> Executable:
    return select(
        *card_states.c["card_id", "deck_id", "sibling_group_id"],
        (card_states.c.first_review_date == card_states.c.last_review_date).label("was_new"),
        (IS_SCHEDULABLE & card_states.c.is_relearning).label("is_relearning"),
    ).where(_was_reviewed_today(card_states.c.last_review_date))


def _select_due_cards(deck_ids: Sequence[int], *columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    return (
        select(*columns)
        .where(in_json_array(card_states.c.deck_id, deck_ids), _is_due_today())
        .order_by(_get_relative_days_until_due(), card_states.c.interval_days, card_states.c.card_id)
    )


@cache
def _get_relative_days_until_due() -> ColumnElement[Any]:
    days_until_due = cast(card_states.c.due_date - _TODAY, Float)
    return (days_until_due / func.max(card_states.c.interval_days, 1)).label("relative_days_until_due")


def _filter_by_card_ids[*Ts](query: Select[*Ts], selection: CardSelection) -> Select[*Ts]:
    if selection.card_ids is None:
        return query
    return query.where(in_json_array(card_states.c.card_id, selection.card_ids))


@cache
def _is_due_today() -> ColumnElement[bool]:
    """Match cards in today's due queue. Among due siblings, the earliest due date and then the lowest id wins."""
    sibling_key = tuple_(_siblings.c.due_date, _siblings.c.card_id)
    sibling_precedes = sibling_key < tuple_(card_states.c.due_date, card_states.c.card_id)
    return IS_SCHEDULABLE & (card_states.c.due_date <= _TODAY) & _has_no_competing_sibling(sibling_precedes)


@cache
def _is_new_today() -> ColumnElement[bool]:
    """Match cards in today's new-card queue. A due sibling wins, and otherwise the new sibling with the lowest id."""
    is_earlier_new_sibling = _siblings.c.is_unscheduled & (_siblings.c.card_id < card_states.c.card_id)
    sibling_precedes = (_siblings.c.due_date <= _TODAY) | is_earlier_new_sibling
    return IS_SCHEDULABLE & IS_UNSCHEDULED & _has_no_competing_sibling(sibling_precedes)


def _has_no_competing_sibling(sibling_precedes: ColumnElement[bool]) -> ColumnElement[bool]:
    """Siblings reveal each other's answers, so only one card of a sibling group is shown per day."""
    has_competing_sibling = exists().where(
        _siblings.c.sibling_group_id == card_states.c.sibling_group_id,
        _siblings.c.card_id != card_states.c.card_id,
        _was_reviewed_today(_siblings.c.last_review_date) | (_siblings.c.is_schedulable & sibling_precedes),
    )
    return card_states.c.sibling_group_id.is_(None) | ~has_competing_sibling


def _was_reviewed_today(last_review_date: ColumnElement[date]) -> ColumnElement[bool]:
    """The SQL equivalent of `scheduling.state.was_reviewed_on`."""
    return last_review_date.between(_TODAY, _TODAY + literal(1))


def _is_schedulable_in(deck_ids: Sequence[int]) -> ColumnElement[bool]:
    return in_json_array(card_states.c.deck_id, deck_ids) & IS_SCHEDULABLE


def _is_final_review_pending(exam_date: date) -> ColumnElement[bool]:
    return as_stored_integer(card_states.c.last_review_date) < get_final_review_start_date(exam_date).toordinal()
