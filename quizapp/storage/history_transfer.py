"""Bulk import and export of reviews and scheduling states, as numpy columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, FromClause, Select, case, func, select, true

from quizapp.scheduling.history_columns import (
    SAME_DAY_INTERVAL,
    IntColumn,
    ReviewLogColumns,
    SchedulingStateColumns,
    look_up_values,
    parse_concatenated_columns,
)
from quizapp.scheduling.review_log import TEXT_CHANGE_KINDS, LogEntryKind
from quizapp.scheduling.study_day import ReviewTime
from quizapp.storage.card_states import as_stored_integer
from quizapp.storage.database import Database, bypass_index, count_rows, in_json_array
from quizapp.storage.raw_driver import batch_columns, bulk_insert_rows, defer_indexes
from quizapp.storage.review_history import IS_REVIEW
from quizapp.storage.review_log import (
    ID_TIMESTAMP_SHIFT_BITS,
    apply_entries,
    get_next_log_position,
    has_entry_kind,
    is_effective_entry,
    is_not_undone,
)
from quizapp.storage.schema import (
    SCHEDULING_STATE_KEYS,
    DayOrdinal,
    card_states,
    review_log,
    sync_checkpoint,
    unsent_entries,
)

# For more cards than this, one scan of the log is faster than an index lookup for each entry.
_FULL_SCAN_THRESHOLD = 2000

_IMPORTED_REVIEW_KEYS = ("id", "card_id", "day", "rating", "duration_ms", "previous_interval")

type _Query = Select[*tuple[Any, ...]]


@dataclass(frozen=True, kw_only=True)
class ReimportState:
    """The local state of cards that are being imported again, with one row per card."""

    current_states: SchedulingStateColumns
    imported_states: SchedulingStateColumns  # from the latest import; all 0 if there was none
    modified_at_ms: IntColumn  # when the student last reviewed or rescheduled the card locally; 0 if never


def read_review_columns(db: Database, card_ids: Sequence[int]) -> ReviewLogColumns:
    """Return the reviews of `card_ids`, including undone ones, so that an import does not restore them."""
    return _read_reviews(db, _is_entry_of(card_ids))


def read_reimport_state(db: Database, card_ids: IntColumn) -> ReimportState:
    is_selected = _is_entry_of(card_ids.tolist())
    latest_import_ids = (
        select(func.max(review_log.c.id))
        .where(has_entry_kind(LogEntryKind.IMPORTED_STATE), is_selected)
        .group_by(bypass_index(review_log.c.card_id))
    )
    imported_states = _select_states(review_log).where(review_log.c.id.in_(latest_import_ids.correlate(None)))
    modification_times = (
        select(review_log.c.card_id, func.max(review_log.c.timestamp_ms).label("modified_at_ms"))
        .where(
            is_effective_entry(), ~has_entry_kind(LogEntryKind.IMPORTED_STATE, LogEntryKind.MERGE, *TEXT_CHANGE_KINDS)
        )
        .where(is_selected)
        .group_by(bypass_index(review_log.c.card_id))
    )
    return ReimportState(
        current_states=_read_current_states(db, card_ids),
        imported_states=SchedulingStateColumns(**_read_columns_by_card(db, imported_states, card_ids)),
        modified_at_ms=_read_columns_by_card(db, modification_times, card_ids)["modified_at_ms"],
    )


def read_states_and_reviews(db: Database, card_ids: IntColumn) -> tuple[SchedulingStateColumns, ReviewLogColumns]:
    """Return the current states of `card_ids`, and their reviews that have not been undone.

    If there are many `card_ids`, the reviews of all cards are returned, because that is faster than filtering them.
    """
    is_selected = true() if len(card_ids) > _FULL_SCAN_THRESHOLD else _is_entry_of(card_ids.tolist())
    is_current = ~has_entry_kind(LogEntryKind.REVIEW) | is_not_undone()  # an imported review cannot be undone
    return _read_current_states(db, card_ids), _read_reviews(db, is_selected, is_current)


def insert_imported_history(
    db: Database,
    review_time: ReviewTime,
    review_columns: Sequence[IntColumn],
    card_ids: IntColumn,
    states: SchedulingStateColumns,
) -> None:
    """Log imported reviews, then log `states` and apply them to `card_ids`. Call this inside a transaction.

    `review_columns` are the entry id, card id, day ordinal, rating, duration and previous interval of each review.
    """
    reviews = dict(zip(_IMPORTED_REVIEW_KEYS, review_columns, strict=True))
    reviews["timestamp_ms"] = reviews["id"] >> ID_TIMESTAMP_SHIFT_BITS
    with defer_indexes(db, review_log, len(reviews["id"])):
        bulk_insert_rows(
            db,
            review_log,
            list(reviews),
            batch_columns(list(reviews.values())),
            null_sentinels={"previous_interval": SAME_DAY_INTERVAL},
            constants={"kind": LogEntryKind.IMPORTED_REVIEW},
        )
        if count_rows(db, sync_checkpoint):  # these ids are too old for the checkpoint to identify them as unsent
            batches = batch_columns([reviews["id"]])
            bulk_insert_rows(db, unsent_entries, ["entry_id"], batches, null_sentinels={}, constants={})
        position = get_next_log_position(db, review_time)
        bulk_insert_rows(
            db,
            review_log,
            ("id", "card_id", *states._fields),
            batch_columns([position.first_entry_id + np.arange(len(card_ids)), card_ids, *states]),
            null_sentinels={key: 0 for key in states._fields if isinstance(review_log.c[key].type, DayOrdinal)},
            constants={"kind": LogEntryKind.IMPORTED_STATE, "timestamp_ms": position.timestamp_ms, "day": position.day},
        )
    with defer_indexes(db, card_states, 2 * len(card_ids)):  # an update deletes one index entry and inserts another
        apply_entries(db, position.first_entry_id)


def _is_entry_of(card_ids: Sequence[int]) -> ColumnElement[bool]:
    card_id = review_log.c.card_id
    return in_json_array(bypass_index(card_id) if len(card_ids) > _FULL_SCAN_THRESHOLD else card_id, card_ids)


def _select_states(table: FromClause) -> _Query:
    return select(table.c.card_id, *(as_stored_integer(table.c[key]).label(key) for key in SCHEDULING_STATE_KEYS))


def _read_current_states(db: Database, card_ids: IntColumn) -> SchedulingStateColumns:
    query = _select_states(card_states).where(in_json_array(card_states.c.card_id, card_ids.tolist()))
    return SchedulingStateColumns(**_read_columns_by_card(db, query, card_ids))


def _read_reviews(db: Database, *conditions: ColumnElement[bool]) -> ReviewLogColumns:
    """Return the reviews that satisfy `conditions`, oldest first."""
    # A card imported during its learning steps has no interval yet, but 0 would mark its next review as its first.
    is_continued = (review_log.c.previous_interval == 0) & (review_log.c.first_review_date < review_log.c.day)
    previous_interval = case((is_continued, 1), else_=review_log.c.previous_interval)
    query = select(
        *review_log.c["card_id", "timestamp_ms", "rating"],
        func.coalesce(review_log.c.duration_ms, 0).label("duration_ms"),
        func.coalesce(previous_interval, SAME_DAY_INTERVAL).label("previous_interval"),
    )
    reviews = ReviewLogColumns(**_read_columns(db, query.where(IS_REVIEW, *conditions)))
    is_sorted = (np.diff(reviews.timestamp_ms) >= 0).all()
    return reviews if is_sorted else reviews.select_rows(np.argsort(reviews.timestamp_ms, kind="stable"))


def _read_columns(db: Database, query: _Query) -> dict[str, IntColumn]:
    """Return the columns of `query`, which must be non-NULL integers, by key.

    Parsing the `group_concat` of each column is more than twice as fast as fetching the rows.
    """
    columns = query.subquery().c
    rows = db.fetch_rows(select(*map(func.group_concat, columns)))
    return dict(zip(columns.keys(), parse_concatenated_columns(rows), strict=True))


def _read_columns_by_card(db: Database, query: _Query, card_ids: IntColumn) -> dict[str, IntColumn]:
    """Return the columns of `query` aligned with `card_ids` by its `card_id` column, with 0 for a missing card."""
    columns = _read_columns(db, query)
    result_card_ids = columns.pop("card_id")
    row_numbers = look_up_values(card_ids, result_card_ids, np.arange(1, len(result_card_ids) + 1))
    return {key: np.append(0, column)[row_numbers] for key, column in columns.items()}
