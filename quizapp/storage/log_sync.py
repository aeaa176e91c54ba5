"""The review log as sync reads and writes it: whole logs of cards, unsent entries and waiting entries."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, delete, func, insert, select, union, update

from quizapp.scheduling.log_merge import SharedEntry
from quizapp.scheduling.review_log import LogEntryKind
from quizapp.storage.database import Database, RowTuple, bypass_index, count_rows, in_json_array
from quizapp.storage.raw_driver import batch_rows, bulk_insert_rows, defer_indexes, fetch_raw_rows
from quizapp.storage.review_log import BEFORE_FIRST_ENTRY_ID, has_entry_kind
from quizapp.storage.schema import (
    card_keys,
    entry_origins,
    review_log,
    sync_checkpoint,
    unsent_entries,
    waiting_entries,
)

_FULL_SCAN_THRESHOLD = 10_000  # for more cards, one scan of the log is faster than an index lookup for each entry
_ENTRY_KEYS = SharedEntry._fields[2:]  # all but `id` and `sequence_number`
_UNDONE_ID_INDEX = _ENTRY_KEYS.index("undone_entry_id")

type CardLog = dict[int, SharedEntry]  # the entries of one card, except its imported reviews, by local entry id


class UnsentEntries(NamedTuple):
    """The entries after `last_sent_id`, and `earlier_ids`."""

    last_sent_id: int
    earlier_ids: set[int]

    def select_unsent[T](self, entries_by_id: Mapping[int, T]) -> list[T]:
        last_sent_id, earlier_ids = self
        return [entry for id_, entry in entries_by_id.items() if id_ > last_sent_id or id_ in earlier_ids]


def start_tracking_unsent_entries(db: Database) -> None:
    """Make all entries unsent, unless the collection has synced before."""
    if not count_rows(db, sync_checkpoint):
        with db.begin_transaction():
            db.execute(insert(sync_checkpoint), last_entry_id=BEFORE_FIRST_ENTRY_ID)


def read_unsent_entries(db: Database) -> UnsentEntries:
    return UnsentEntries(db.fetch_scalar(select(sync_checkpoint)), set(db.execute(select(unsent_entries)).scalars()))


def read_unsent_card_ids(db: Database, last_sent_id: int) -> list[int]:
    card_id = bypass_index(review_log.c.card_id)
    if last_sent_id == BEFORE_FIRST_ENTRY_ID:
        return list(db.execute(select(review_log.c.card_id).distinct()).scalars())  # reads only the index
    later = select(card_id).where(review_log.c.id > last_sent_id)
    earlier = select(card_id).where(review_log.c.id.in_(select(unsent_entries)))
    return sorted(db.execute(union(later, earlier)).scalars())


def list_unsent_entries_individually(db: Database) -> None:
    """Prepare for inserting entries that count as sent. Call `mark_entries_sent` in the same transaction."""
    query = select(review_log.c.id).where(review_log.c.id > select(sync_checkpoint).scalar_subquery())
    db.execute(insert(unsent_entries).prefix_with("OR IGNORE").from_select(["entry_id"], query))


def mark_entries_sent(db: Database, last_sent_id: int, earlier_ids: Iterable[int]) -> None:
    db.execute(update(sync_checkpoint), last_entry_id=last_sent_id)
    db.execute(delete(unsent_entries).where(in_json_array(unsent_entries.c.entry_id, earlier_ids)))


def is_entry_of_cards(card_ids: Collection[int]) -> ColumnElement[bool]:
    is_scan_faster = len(card_ids) > _FULL_SCAN_THRESHOLD
    return in_json_array(bypass_index(review_log.c.card_id) if is_scan_faster else review_log.c.card_id, card_ids)


def read_card_logs(db: Database, card_ids: Collection[int]) -> defaultdict[int, CardLog]:
    """Return the logs of `card_ids` by card id."""
    logs: defaultdict[int, CardLog] = defaultdict(dict)
    db.execute_sql("PRAGMA cache_size = -32000")  # in KiB: the entries of a card are spread over the whole table
    query = (
        select(*review_log.c["card_id", "id"], *entry_origins.c["origin_id", "sequence_number"])
        .add_columns(*review_log.c[_ENTRY_KEYS])
        .outerjoin_from(review_log, entry_origins, entry_origins.c.entry_id == review_log.c.id)
        .where(~has_entry_kind(LogEntryKind.IMPORTED_REVIEW), is_entry_of_cards(card_ids))
        .order_by(bypass_index(review_log.c.card_id), review_log.c.id)
    )
    previous_card_id, counted_count = None, 0
    for card_id, entry_id, origin_id, sequence_number, *values in fetch_raw_rows(db, query):
        if card_id != previous_card_id:
            previous_card_id, counted_count, entries = card_id, 0, logs[card_id]
        if values[_UNDONE_ID_INDEX] in entries:
            values[_UNDONE_ID_INDEX] = entries[values[_UNDONE_ID_INDEX]].id
        if origin_id is None:
            origin_id, sequence_number = entry_id, counted_count
        entry = entries[entry_id] = SharedEntry(origin_id, sequence_number, *values)
        counted_count += entry.is_counted
    return logs


def read_assigned_keys(db: Database, card_ids: Iterable[int]) -> dict[int, int]:
    """Return the keys of those of `card_ids` that have one, by card id. Unlike `read_card_keys`, this never writes."""
    query = select(card_keys.c.card_id, card_keys.c.key).where(in_json_array(card_keys.c.card_id, card_ids))
    return dict(db.fetch_rows(query.where(~card_keys.c.is_alias)))


def read_entry_ids_from(db: Database, first_entry_id: int) -> set[int]:
    return {row[0] for row in fetch_raw_rows(db, select(review_log.c.id).where(review_log.c.id >= first_entry_id))}


def insert_received_entries(db: Database, rows: Sequence[RowTuple]) -> None:
    """Insert `rows`: a local entry id, a card id and a `SharedEntry` from its `kind` onward. Needs a transaction."""
    with defer_indexes(db, review_log, len(rows)):
        keys = ("id", "card_id", *_ENTRY_KEYS)
        bulk_insert_rows(db, review_log, keys, batch_rows(rows), null_sentinels={}, constants={})


def save_entry_origins(db: Database, logs: Iterable[CardLog]) -> None:
    """Store what `read_card_logs` cannot derive from the position of each entry in `logs`."""
    rows = []
    for log in logs:
        counted_count = 0
        for entry_id, entry in sorted(log.items(), key=itemgetter(0)):
            if entry.id != entry_id or entry.sequence_number != counted_count:
                rows.append({"entry_id": entry_id, "origin_id": entry.id, "sequence_number": entry.sequence_number})
            counted_count += entry.is_counted
    db.execute_many(insert(entry_origins).prefix_with("OR IGNORE"), rows)


def take_waiting_entries(db: Database, keys: Iterable[int]) -> dict[int, Any]:
    """Delete and return, by card key, the waiting entries of `keys` and of the keys that now identify a card."""
    has_card = select(card_keys).where(card_keys.c.key == waiting_entries.c.card_key).exists()
    statement = delete(waiting_entries).where(has_card | in_json_array(waiting_entries.c.card_key, keys))
    return dict(db.fetch_rows(statement.returning(*waiting_entries.c["card_key", "entries"])))


def insert_waiting_entries(db: Database, entries_by_key: Mapping[int, Sequence[Sequence[object]]]) -> None:
    """Store the imported reviews and the other entries, a pair of lists, of each card key in `entries_by_key`."""
    rows = (
        {"card_key": key, "entry_count": sum(map(len, entries)), "entries": entries}
        for key, entries in entries_by_key.items()
    )
    db.execute_many(insert(waiting_entries), rows)


def read_waiting_entries(db: Database) -> dict[int, Any]:
    return dict(db.fetch_rows(select(*waiting_entries.c["card_key", "entries"])))


def count_waiting_entries(db: Database) -> int:
    return db.fetch_scalar(select(func.sum(waiting_entries.c.entry_count))) or 0
