"""Writes to the append-only review log, which is the source of truth for every card's scheduling state.

An entry is *effective* if it sets a scheduling state, is not an undo entry and has not been undone. A card's current
state is that of its latest effective entry.
"""

import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Executable,
    FromClause,
    Integer,
    Select,
    bindparam,
    exists,
    func,
    insert,
    literal,
    or_,
    select,
    true,
    update,
)

from quizapp.errors import QuizappError
from quizapp.scheduling.review_log import LogEntryKind
from quizapp.scheduling.state import Rating, SchedulingState
from quizapp.scheduling.study_day import ReviewTime
from quizapp.storage.card_states import (
    SCHEDULING_STATE_COLUMNS,
    deserialize_scheduling_state,
    serialize_scheduling_state,
    write_scheduling_state,
)
from quizapp.storage.database import Database, get_max_id, in_json_array
from quizapp.storage.schema import SCHEDULING_STATE_KEYS, card_states, review_log
lazy from quizapp.scheduling.history_columns import IntColumn
lazy from quizapp.storage.raw_driver import PreparedStatement

# An entry id is a timestamp in milliseconds followed by random bits, so that the ids of two devices rarely collide.
ID_TIMESTAMP_SHIFT_BITS = 21
BEFORE_FIRST_ENTRY_ID = -(2**63)

_IMPORTED_ID_FLAG = 1 << (ID_TIMESTAMP_SHIFT_BITS - 1)  # not set by the random bits of a local entry id
_MAX_ID_STEP = 2**16
_FIRST_ENTRY_ID = bindparam("first_entry_id", type_=Integer)
_NULL_STATE_VALUES = dict.fromkeys(SCHEDULING_STATE_KEYS)


@dataclass(frozen=True, kw_only=True)
class ReviewLogEntry:
    """An entry to append to the review log."""

    card_id: int
    kind: LogEntryKind
    state_after: SchedulingState | None = None  # None if the entry does not affect scheduling
    rating: Rating | None = None
    duration_ms: int | None = None
    previous_interval: int | None = None
    undone_entry_id: int | None = None
    details: Mapping[str, Any] | None = None


@dataclass(frozen=True, kw_only=True)
class EffectiveLogEntry:
    """A stored entry that sets a scheduling state and has not been undone."""

    id: int
    kind: LogEntryKind
    details: dict[str, Any]
    state_after: SchedulingState


class LogPosition(NamedTuple):
    """The first id, the timestamp and the study day for a batch of new entries."""

    first_entry_id: int
    timestamp_ms: int
    day: date


def has_entry_kind(*kinds: LogEntryKind) -> ColumnElement[bool]:
    return or_(*(review_log.c.kind == kind for kind in kinds))


def is_not_undone(entries: FromClause = review_log) -> ColumnElement[bool]:
    """Match the rows of `entries`, the review log or an alias of it, that no undo entry references."""
    undo_entries = review_log.alias()
    return ~exists().where(undo_entries.c.undone_entry_id == entries.c.id).correlate_except(undo_entries)


def is_effective_entry(entries: FromClause = review_log) -> ColumnElement[bool]:
    """Match the effective rows of `entries`, the review log or an alias of it."""
    return entries.c.repetition_count.is_not(None) & entries.c.undone_entry_id.is_(None) & is_not_undone(entries)


def get_last_entry_id(db: Database) -> int:
    """Return the id of the latest entry, or 0 if the log is empty."""
    return get_max_id(db, review_log)


def get_imported_entry_ids(timestamps_ms: IntColumn, card_ids: IntColumn) -> IntColumn:
    """Return the ids of imported reviews. They include `card_ids`, because two cards can share a timestamp."""
    return timestamps_ms << ID_TIMESTAMP_SHIFT_BITS | _IMPORTED_ID_FLAG | card_ids & (_IMPORTED_ID_FLAG - 1)


def get_next_log_position(db: Database, review_time: ReviewTime) -> LogPosition:
    """Return the position for new entries. It is valid until the caller's transaction ends."""
    position = _generate_log_position(review_time)
    return position._replace(first_entry_id=db.fetch_scalar(_select_next_entry_id(), **position._asdict()))


def append_entries(db: Database, review_time: ReviewTime, entries: Sequence[ReviewLogEntry]) -> list[int]:
    """Append `entries` and apply their scheduling states in one transaction. Return the new entry ids."""
    position = _generate_log_position(review_time)._asdict()
    entry_ids = []
    with db.begin_transaction():
        for entry in entries:
            entry_ids.append(_prepare_append_statement().execute(db, _serialize_entry(entry) | position).lastrowid or 0)
            if entry.state_after:
                write_scheduling_state(db, entry.card_id, entry.state_after)
    return entry_ids


def apply_entries(db: Database, first_entry_id: int) -> None:
    """Copy the state of each entry from `first_entry_id` onward to its card. No card may have more than one."""
    db.execute(_build_apply_statement(), first_entry_id=first_entry_id)


def bulk_update_states(
    db: Database,
    review_time: ReviewTime,
    kind: LogEntryKind,
    card_ids: Iterable[int],
    template: SchedulingState,
    keys: tuple[str, ...],
) -> dict[int, int]:
    """Copy the state fields named by `keys` from `template` to each of `card_ids`.

    Append an entry of `kind` for each card that changes, and return the entry ids by card id.
    """
    template_values = serialize_scheduling_state(template)
    with db.begin_transaction():
        position = get_next_log_position(db, review_time)
        statement = _build_bulk_update_statement(kind, keys)
        db.execute(statement, card_ids=list(card_ids), **position._asdict(), **template_values)
        apply_entries(db, position.first_entry_id)
        query = select(review_log.c.card_id, review_log.c.id).where(review_log.c.id >= position.first_entry_id)
        return dict(db.fetch_rows(query))


def undo_card_entries(db: Database, review_time: ReviewTime, entry_ids_by_card_id: Mapping[int, int]) -> None:
    """Append an undo entry for each of the given entries and restore the previous states, in one transaction.

    Raises `QuizappError`, and undoes nothing, unless each entry is still the latest effective entry of its card.
    """
    entry_ids = list(entry_ids_by_card_id.values())
    if not entry_ids:
        return
    with db.begin_transaction():
        if conflict_count := len(entry_ids) - db.fetch_scalar(_build_undoable_count_query(), entry_ids=entry_ids):
            subject = "the card" if len(entry_ids) == 1 else f"{conflict_count:,} of {len(entry_ids):,} cards"
            raise QuizappError(f"Cannot undo: {subject} changed since that action.")
        position = get_next_log_position(db, review_time)
        db.execute(_build_undo_statement(), entry_ids=entry_ids, **position._asdict())
        apply_entries(db, position.first_entry_id)


def read_effective_entries(db: Database, card_id: int, limit: int = 1) -> list[EffectiveLogEntry]:
    """Return the latest `limit` effective entries of `card_id`, newest first."""
    return [
        EffectiveLogEntry(
            id=row.id, kind=row.kind, details=row.details or {}, state_after=deserialize_scheduling_state(row)
        )
        for row in db.fetch_rows(_build_effective_entries_query(), card_id=card_id, limit=limit)
    ]


def rebuild_scheduling_states(db: Database, card_ids: Iterable[int] | None = None) -> int:
    """Reset all cards, or `card_ids`, to the state of their latest effective entry. Return how many changed.

    States are copied from the log. The scheduling algorithm is not run again.
    """
    latest = review_log.alias("latest")
    expected = (
        select(card_states.c.card_id, *(value.label(key) for key, value in _get_state_or_default(latest).items()))
        .outerjoin_from(card_states, latest, latest.c.id == _find_latest_entry_id(card_states))
        .where(true() if card_ids is None else in_json_array(card_states.c.card_id, card_ids))
        .subquery()
    )
    values = {key: expected.c[key] for key in SCHEDULING_STATE_KEYS}
    statement = update(card_states).where(card_states.c.card_id == expected.c.card_id, _differs_from(values))
    with db.begin_transaction():
        return db.execute(statement.values(values)).rowcount


def _generate_log_position(review_time: ReviewTime) -> LogPosition:
    """Return the position according to the clock alone. `_select_next_entry_id` may raise its id."""
    timestamp_ms = int(review_time.timestamp.timestamp() * 1000)
    entry_id = timestamp_ms << ID_TIMESTAMP_SHIFT_BITS | random.getrandbits(ID_TIMESTAMP_SHIFT_BITS - 1)
    return LogPosition(first_entry_id=entry_id, timestamp_ms=timestamp_ms, day=review_time.study_day)


def _serialize_entry(entry: ReviewLogEntry) -> dict[str, Any]:
    return {
        "card_id": entry.card_id,
        "kind": entry.kind,
        "rating": entry.rating,
        "duration_ms": entry.duration_ms,
        "previous_interval": entry.previous_interval,
        "undone_entry_id": entry.undone_entry_id,
        "details": entry.details or None,
        **(serialize_scheduling_state(entry.state_after) if entry.state_after else _NULL_STATE_VALUES),
    }


@cache
def _select_next_entry_id() -> Select[Any]:
    """Select `first_entry_id`, or an id just after the last if that is higher, so ids increase whatever the clock.

    The step is random, because synced devices have the same last id.
    """
    step = 1 + _FIRST_ENTRY_ID % _MAX_ID_STEP
    return select(func.max(_FIRST_ENTRY_ID, func.coalesce(func.max(review_log.c.id), 0) + step))


@cache
def _prepare_append_statement() -> PreparedStatement:
    # Computing the id within the INSERT saves one statement per review.
    values = {key: bindparam(key, type_=column.type) for key, column in review_log.c.items()}
    return PreparedStatement(
        insert(review_log).values(values | {"id": _select_next_entry_id().scalar_subquery()}).inline()
    )


@cache
def _build_apply_statement() -> Executable:
    return (
        update(card_states)
        .where(card_states.c.card_id == review_log.c.card_id, review_log.c.id >= _FIRST_ENTRY_ID)
        .values({key: review_log.c[key] for key in SCHEDULING_STATE_KEYS})
    )


@cache
def _build_effective_entries_query() -> Executable:
    return (
        select(*review_log.c["id", "kind", "details", *SCHEDULING_STATE_KEYS])
        .where(review_log.c.card_id == bindparam("card_id"), is_effective_entry())
        .order_by(review_log.c.id.desc())
        .limit(bindparam("limit"))
    )


@cache
def _build_bulk_update_statement(kind: LogEntryKind, keys: tuple[str, ...]) -> Executable:
    new_values = {key: bindparam(key, type_=card_states.c[key].type) for key in keys}
    values = _build_new_entry_values(kind, card_states) | dict(SCHEDULING_STATE_COLUMNS.items()) | new_values
    is_selected = in_json_array(card_states.c.card_id, bindparam("card_ids"))
    query = select(*values.values()).where(is_selected, _differs_from(new_values))
    return insert(review_log).from_select(list(values), query)


@cache
def _build_undoable_count_query() -> Executable:
    is_selected = in_json_array(review_log.c.id, bindparam("entry_ids"))
    return select(func.count()).where(is_selected, review_log.c.id == _find_latest_entry_id(review_log))


@cache
def _build_undo_statement() -> Executable:
    undone, previous = review_log.alias("undone"), review_log.alias("previous")
    values = _build_new_entry_values(LogEntryKind.UNDO, undone) | _get_state_or_default(previous)
    values["undone_entry_id"] = undone.c.id
    query = (
        select(*values.values())
        .outerjoin_from(undone, previous, previous.c.id == _find_latest_entry_id(undone, before_id=undone.c.id))
        .where(in_json_array(undone.c.id, bindparam("entry_ids")))
    )
    return insert(review_log).from_select(list(values), query)


def _build_new_entry_values(kind: LogEntryKind, source: FromClause) -> dict[str, ColumnElement[Any]]:
    """Return the columns of one new entry per row of `source`. The parameters are the fields of a `LogPosition`."""
    return {
        "id": _FIRST_ENTRY_ID - 1 + func.row_number().over(),
        "card_id": source.c.card_id,
        "kind": literal(kind, review_log.c.kind.type),
        **{key: bindparam(key, type_=review_log.c[key].type) for key in ("timestamp_ms", "day")},
    }


def _find_latest_entry_id(outer: FromClause, before_id: ColumnElement[int] | None = None) -> ColumnElement[int]:
    """Return a subquery for the id of the latest effective entry of the card in the current row of `outer`."""
    entries = review_log.alias()
    query = select(entries.c.id).where(entries.c.card_id == outer.c.card_id, is_effective_entry(entries))
    if before_id is not None:
        query = query.where(entries.c.id < before_id)
    return query.order_by(entries.c.id.desc()).limit(1).correlate(outer).scalar_subquery()


def _get_state_or_default(entries: FromClause) -> dict[str, ColumnElement[Any]]:
    """Return the state columns of the outer-joined `entries`, with the state of a new card where no row matched."""
    return {
        key: entries.c[key] if default is None else func.coalesce(entries.c[key], default)
        for key, default in serialize_scheduling_state(SchedulingState()).items()
    }


def _differs_from(values: Mapping[str, ColumnElement[Any]]) -> ColumnElement[bool]:
    return or_(*(card_states.c[key].is_distinct_from(value) for key, value in values.items()))
