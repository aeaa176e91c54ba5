"""The channel of the review log. Entries travel under the key of their card, and wait until that card exists."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from quizapp.collection.collection import Collection
from quizapp.collection.sync.channel import SyncReport
from quizapp.collection.sync.log_payload import IMPORTED_REVIEWS_HEADER, parse_entries, serialize_entries
from quizapp.garbage_collection import pause_garbage_collection
from quizapp.scheduling.log_merge import SharedEntry
from quizapp.scheduling.review_log import LogEntryKind
from quizapp.storage import log_sync
from quizapp.storage.card_keys import assign_missing_keys, read_card_ids_by_key
from quizapp.storage.imported_review_sync import ReviewColumns, read_unsent_reviews
from quizapp.storage.review_log import BEFORE_FIRST_ENTRY_ID, get_last_entry_id
lazy from quizapp.collection.sync import imported_reviews
lazy from quizapp.collection.sync.log_insertion import insert_entries

type EntriesByKey = dict[int, list[SharedEntry]]
type LogPayload = EntriesByKey | ReviewColumns  # the first column of imported reviews holds card keys


class LogChannel:
    """The `Channel` of the review log of `collection`."""

    name = "log"

    def __init__(self, collection: Collection) -> None:
        self._collection, self._db = collection, collection.db
        self._collected: tuple[int, set[int]] | None = None  # the arguments for `mark_entries_sent`

    def record_local_changes(self) -> None:
        log_sync.start_tracking_unsent_entries(self._db)

    @pause_garbage_collection()
    def decode_payload(self, payload: bytes) -> LogPayload:
        is_imported = payload.startswith(IMPORTED_REVIEWS_HEADER)
        return imported_reviews.parse_reviews(payload) if is_imported else parse_entries(payload)

    @pause_garbage_collection()
    def apply_payloads(self, payloads: Sequence[LogPayload], report: SyncReport) -> None:
        db = self._db
        assign_missing_keys(db)
        entries_by_key, reviews = _combine_payloads(payloads)
        if stored_groups := log_sync.take_waiting_entries(db, entries_by_key):
            entries_by_key, reviews = _combine_payloads([*payloads, *_deserialize_groups(stored_groups)])
        card_ids_by_key = read_card_ids_by_key(db, entries_by_key)
        entries_by_card_id: defaultdict[int, list[SharedEntry]] = defaultdict(list)
        for key, card_id in card_ids_by_key.items():  # several keys can identify one card
            entries_by_card_id[card_id] += entries_by_key.pop(key)
        waiting_reviews_by_key = {}
        if reviews is not None:
            reviews, waiting_reviews = imported_reviews.map_cards(reviews, card_ids_by_key)
            waiting_reviews_by_key = imported_reviews.group_reviews_by_card(waiting_reviews)
        if entries_by_card_id:
            result = insert_entries(self._collection, entries_by_card_id, reviews)
            _count_entries(result.inserted.values(), report.received_counts)
            report.received_counts += Counter(
                reviews=result.imported_review_count, merged_cards=result.merged_card_count
            )
            keys_by_card_id = {card_id: key for key, card_id in card_ids_by_key.items()}
            entries_by_key |= {keys_by_card_id[card_id]: undos for card_id, undos in result.waiting_undos.items()}
        waiting_groups = {
            key: (waiting_reviews_by_key.get(key, []), list(dict.fromkeys(entries)))
            for key, entries in entries_by_key.items()
        }
        log_sync.insert_waiting_entries(db, waiting_groups)
        report.waiting_counts += Counter(log_entries=log_sync.count_waiting_entries(db))

    def collect_payloads(self, report: SyncReport, *, is_full: bool) -> Iterator[bytes]:
        db, unsent = self._db, log_sync.read_unsent_entries(self._db)
        if is_full:
            unsent = unsent._replace(last_sent_id=BEFORE_FIRST_ENTRY_ID)
            for payload in _deserialize_groups(log_sync.read_waiting_entries(db)):
                yield from _serialize_payload(payload)
        if not (card_ids := log_sync.read_unsent_card_ids(db, unsent.last_sent_id)):
            return
        with pause_garbage_collection():
            logs, keys_by_card_id = log_sync.read_card_logs(db, card_ids), log_sync.read_assigned_keys(db, card_ids)
            entries_by_key = {key: unsent.select_unsent(logs[card_id]) for card_id, key in keys_by_card_id.items()}
        _count_entries(entries_by_key.values(), report.sent_counts)
        yield from _serialize_payload(entries_by_key)
        if (reviews := read_unsent_reviews(db, unsent.last_sent_id)) is not None:
            reviews, _ = imported_reviews.map_cards(reviews, keys_by_card_id)
            report.sent_counts += Counter(reviews=reviews.shape[1])
            yield from _serialize_payload(reviews)
        # A card that was added during this sync has no key yet, so the next sync sends these entries again.
        if len(keys_by_card_id) == len(card_ids):
            self._collected = (get_last_entry_id(db), unsent.earlier_ids)

    def mark_collected_as_sent(self) -> None:
        if self._collected:
            log_sync.mark_entries_sent(self._db, *self._collected)


def _serialize_payload(payload: LogPayload) -> Iterator[bytes]:
    return serialize_entries(payload) if isinstance(payload, dict) else imported_reviews.serialize_reviews(payload)


def _combine_payloads(payloads: Sequence[LogPayload]) -> tuple[EntriesByKey, ReviewColumns | None]:
    """Return the entries, with an item for every card key of `payloads`, and the imported reviews, if any."""
    parts = [payload for payload in payloads if not isinstance(payload, dict)]
    entries_by_key: EntriesByKey = {key: [] for part in parts for key in imported_reviews.list_cards(part)}
    for payload in payloads:
        if isinstance(payload, dict):
            for key, entries in payload.items():
                entries_by_key.setdefault(key, []).extend(entries)
    return entries_by_key, imported_reviews.concatenate_reviews(parts) if parts else None


def _deserialize_groups(stored_groups: Mapping[int, Any]) -> Iterator[LogPayload]:
    """Yield the content of `stored_groups`, which has the imported reviews and the entries of each card key."""
    yield {key: list(map(SharedEntry._make, entries)) for key, (_, entries) in stored_groups.items()}
    if rows_by_key := {key: rows for key, (rows, _) in stored_groups.items() if rows}:
        yield imported_reviews.ungroup_reviews(rows_by_key)


def _count_entries(groups: Iterable[Sequence[SharedEntry]], counts: Counter[str]) -> None:
    kinds = [entry.kind for entries in groups for entry in entries]
    review_count = kinds.count(LogEntryKind.REVIEW)
    counts += Counter(reviews=review_count, other_log_entries=len(kinds) - review_count)
