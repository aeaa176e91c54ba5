"""Imported reviews as sync reads and writes them. An import can have millions, so they are processed as columns."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, delete, func, select, tuple_
lazy from numpy import array

from quizapp.scheduling.review_log import LogEntryKind
from quizapp.storage.database import Database, bypass_index, in_json_array
from quizapp.storage.log_sync import is_entry_of_cards
from quizapp.storage.raw_driver import batch_columns, bulk_insert_rows, defer_indexes, fetch_raw_rows
from quizapp.storage.review_log import has_entry_kind
from quizapp.storage.schema import review_log, unsent_entries
lazy from quizapp.scheduling.history_columns import IntColumn, parse_concatenated_columns

# An imported review has no state. Its card and its timestamp identify it, because its id depends on the local card id.
IMPORTED_REVIEW_KEYS = ("card_id", "timestamp_ms", "day", "rating", "duration_ms", "previous_interval")

_NULL_SENTINELS = dict.fromkeys(("duration_ms", "previous_interval"), -(2**31))
_IS_IMPORTED = has_entry_kind(LogEntryKind.IMPORTED_REVIEW)

type ReviewColumns = IntColumn  # two-dimensional: element [i, j] is the value of `IMPORTED_REVIEW_KEYS[i]` in review j


def read_unsent_reviews(db: Database, last_sent_id: int) -> ReviewColumns | None:
    """Return the imported reviews after `last_sent_id` or in `unsent_entries`, or None if there are none."""
    is_listed = review_log.c.id.in_(select(unsent_entries).where(unsent_entries.c.entry_id <= last_sent_id))
    rows = [
        row
        for condition in (review_log.c.id > last_sent_id, is_listed)
        for row in _fetch_concatenated_columns(db, IMPORTED_REVIEW_KEYS, _IS_IMPORTED & condition)
    ]
    return array(parse_concatenated_columns(rows)) if any(map(any, rows)) else None


def read_card_reviews(db: Database, card_ids: Collection[int]) -> tuple[IntColumn, ReviewColumns]:
    """Return the entry ids and the columns of the imported reviews of `card_ids`."""
    rows = _fetch_concatenated_columns(db, ("id", *IMPORTED_REVIEW_KEYS), _IS_IMPORTED & is_entry_of_cards(card_ids))
    entry_ids, *columns = parse_concatenated_columns(rows)
    return entry_ids, array(columns)


def read_entry_ids_between(db: Database, first_id: int, last_id: int) -> IntColumn:
    """Return the ids of the entries of any kind from `first_id` to `last_id`, inclusive."""
    rows = _fetch_concatenated_columns(db, ("id",), review_log.c.id.between(first_id, last_id))
    return parse_concatenated_columns(rows)[0]


def insert_reviews(db: Database, entry_ids: IntColumn, reviews: ReviewColumns) -> None:
    """Insert `reviews` under `entry_ids`. Call this inside a transaction."""
    with defer_indexes(db, review_log, len(entry_ids)):
        bulk_insert_rows(
            db,
            review_log,
            ("id", *IMPORTED_REVIEW_KEYS),
            batch_columns([entry_ids, *reviews]),
            null_sentinels=_NULL_SENTINELS,
            constants={"kind": LogEntryKind.IMPORTED_REVIEW},
        )


def find_copies_of_original_reviews(db: Database, card_ids: Collection[int]) -> list[int]:
    """Return the ids of the imported reviews of `card_ids` for which the log also has the original review.

    An export can shift a timestamp, so they are compared to the second, as in an import.
    """
    # Without the index, SQLite lists the originals only once it has found an imported review.
    columns = (bypass_index(review_log.c.card_id), review_log.c.timestamp_ms // 1000)
    is_selected = is_entry_of_cards(card_ids)
    originals = select(*columns).where(is_selected, has_entry_kind(LogEntryKind.REVIEW)).correlate(None)
    query = select(review_log.c.id).where(_IS_IMPORTED, is_selected, tuple_(*columns).in_(originals))
    return list(db.execute(query).scalars())


def delete_reviews(db: Database, entry_ids: Collection[int]) -> None:
    """Delete the imported reviews `entry_ids`. A trigger rejects any other kind of entry."""
    db.execute(delete(review_log).where(in_json_array(review_log.c.id, entry_ids)))


def _fetch_concatenated_columns(
    db: Database, keys: tuple[str, ...], condition: ColumnElement[bool]
) -> list[tuple[Any, ...]]:
    """Return the argument for `parse_concatenated_columns`: the columns `keys` of the entries with `condition`."""
    columns = (
        func.coalesce(review_log.c[key], _NULL_SENTINELS[key]) if key in _NULL_SENTINELS else review_log.c[key]
        for key in keys
    )
    return fetch_raw_rows(db, select(*map(func.group_concat, columns)).where(condition))
