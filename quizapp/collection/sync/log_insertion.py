"""Insert received log entries, without those that the log already has, and update the states of their cards."""

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter, itemgetter
from typing import NamedTuple

from quizapp.collection.collection import Collection
from quizapp.collection.sync.log_replay import append_merge_entries
from quizapp.scheduling.log_merge import SharedEntry
from quizapp.scheduling.review_log import LogEntryKind
from quizapp.storage import imported_review_sync, log_sync
from quizapp.storage.database import Database
from quizapp.storage.imported_review_sync import ReviewColumns
from quizapp.storage.log_sync import CardLog
from quizapp.storage.review_log import BEFORE_FIRST_ENTRY_ID, get_last_entry_id, rebuild_scheduling_states
from quizapp.storage.stats import count_inserted_entries, invalidate_daily_stats
lazy from quizapp.collection.sync import imported_reviews


class InsertionResult(NamedTuple):
    inserted: dict[int, list[SharedEntry]]  # by card id
    waiting_undos: dict[int, list[SharedEntry]]  # by card id: the undo entries whose undone entry is missing
    imported_review_count: int
    merged_card_count: int


def insert_entries(
    collection: Collection, entries_by_card_id: Mapping[int, Sequence[SharedEntry]], reviews: ReviewColumns | None
) -> InsertionResult:
    """Store `entries_by_card_id` and the imported `reviews` as sent. Call this inside a transaction.

    `entries_by_card_id` must also have an item, which may be empty, for each card of `reviews`.
    """
    db, logs = collection.db, log_sync.read_card_logs(collection.db, entries_by_card_id)
    sent_ids: list[int] = []
    inserted, waiting_undos = {}, {}
    for card_id, received in entries_by_card_id.items():
        entries, undos = _select_new_entries(logs[card_id], received, sent_ids)
        if entries:
            inserted[card_id] = entries
        if undos:
            waiting_undos[card_id] = undos
    log_sync.list_unsent_entries_individually(db)
    new_ids, imported_ids = _insert_rows(db, inserted, logs), []
    if reviews is not None and reviews.size:
        merge = imported_reviews.compare_with_stored_reviews(db, reviews)
        _delete_imported_reviews(db, merge.replaced_ids)
        imported_ids = imported_reviews.insert_new_reviews(db, merge.new_reviews)
        sent_ids += merge.duplicate_ids + merge.replaced_ids
    count_inserted_entries(db, new_ids + imported_ids)
    reviewed_card_ids = [
        card_id for card_id, log in logs.items() if any(entry.kind == LogEntryKind.REVIEW for entry in log.values())
    ]
    copy_ids = imported_review_sync.find_copies_of_original_reviews(db, reviewed_card_ids)
    _delete_imported_reviews(db, copy_ids)
    log_sync.mark_entries_sent(db, get_last_entry_id(db), sent_ids + copy_ids)
    changed_logs = {card_id: logs[card_id] for card_id in inserted}
    log_sync.save_entry_origins(db, changed_logs.values())
    rebuild_scheduling_states(db, changed_logs)
    imported_count = len(imported_ids) - len(set(copy_ids).intersection(imported_ids))
    merged_count = append_merge_entries(collection, changed_logs, inserted)
    return InsertionResult(inserted, waiting_undos, imported_count, merged_count)


def _delete_imported_reviews(db: Database, entry_ids: Sequence[int]) -> None:
    if entry_ids:
        imported_review_sync.delete_reviews(db, entry_ids)
        invalidate_daily_stats(db)


def _select_new_entries(
    log: CardLog, received: Iterable[SharedEntry], duplicate_ids: list[int]
) -> tuple[list[SharedEntry], list[SharedEntry]]:
    """Return those of `received` that `log` lacks: the insertable ones in order, and the undos that must wait."""
    new_entries = {entry.identity: entry for entry in received}
    for entry_id, entry in log.items():
        if new_entries.pop(entry.identity, None):
            duplicate_ids.append(entry_id)
    known_ids = {entry.id for entry in log.values()}
    entries, waiting_undos = [], []
    for entry in sorted(new_entries.values(), key=attrgetter("identity")):
        if entry.undone_entry_id is None or entry.undone_entry_id in known_ids:
            entries.append(entry)
            known_ids.add(entry.id)
        else:
            waiting_undos.append(entry)
    return entries, waiting_undos


def _insert_rows(db: Database, inserted: Mapping[int, Sequence[SharedEntry]], logs: Mapping[int, CardLog]) -> list[int]:
    """Give each entry of `inserted` the first unused id from its own onward, and add it to `logs` and the database.

    Return those ids.
    """
    entries = sorted(
        ((entry.id, card_id, entry) for card_id, group in inserted.items() for entry in group), key=itemgetter(0)
    )
    used_ids = log_sync.read_entry_ids_from(db, entries[0][0]) if entries else set()
    rows, entry_id = [], BEFORE_FIRST_ENTRY_ID
    for origin_id, card_id, entry in entries:
        entry_id = max(origin_id, entry_id + 1)
        while entry_id in used_ids:
            entry_id += 1
        (log := logs[card_id])[entry_id] = entry
        if entry.undone_entry_id is not None:
            undone_ids = (local_id for local_id, other in log.items() if other.id == entry.undone_entry_id)
            entry = entry._replace(undone_entry_id=next(undone_ids))
        rows.append((entry_id, card_id, *entry[2:]))
    log_sync.insert_received_entries(db, rows)
    return [row[0] for row in rows]
