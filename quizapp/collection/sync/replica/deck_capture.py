"""Turn the local edits of deck files into writes of their segments' records."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from quizapp.collection.sync.replica.records import Record, create_record, read_records, read_records_at
from quizapp.collection.sync.replica.segments import (
    Segment,
    get_current_version,
    get_header_id,
    split_segments,
    write_segment,
)
from quizapp.storage.card_index import read_inactive_cards
from quizapp.storage.card_keys import hash_to_key, read_card_ids_by_key, read_card_keys
from quizapp.storage.cards import read_export_rows
from quizapp.storage.database import Database
from quizapp.storage.decks import DeckFile

type CardIdsBySibling = dict[str, int]


@dataclass(slots=True)
class _LocalSegment:
    path: str
    segment: Segment
    card_ids: CardIdsBySibling  # empty unless it is a block that has been indexed
    record: Record | None = None


@dataclass(frozen=True)
class DeckCapture:
    records: list[Record]  # those that changed
    card_ids_by_alias: dict[int, int]


def read_indexed_blocks(db: Database, deck_files: Iterable[DeckFile]) -> dict[tuple[str, str], list[CardIdsBySibling]]:
    """Return the cards of the stored blocks of `deck_files` by text and topic, with equal blocks in reverse order."""
    blocks = defaultdict(list)
    for deck_file in deck_files:
        for (_, text, topic), rows in groupby(reversed(read_export_rows(db, deck_file.id)), lambda row: row[:3]):
            blocks[text, topic].append({sibling_key: card_id for *_, card_id, sibling_key in rows})
    return blocks


def capture_deck_files(
    db: Database, texts_by_path: Mapping[str, str | None], deck_files_by_path: Mapping[str, Sequence[DeckFile]]
) -> DeckCapture:
    """Return the writes that make the records equal to `texts_by_path`, in which None stands for a deleted file.

    The files must be indexed, because a block is identified by its cards. It can have moved between any of the files.
    """
    old_records = read_records_at(db, texts_by_path)
    segments_by_path = {
        path: _split_local_segments(db, path, text, deck_files_by_path.get(path, ()))
        for path, text in texts_by_path.items()
        if text is not None
    }
    local_segments = [local for segments in segments_by_path.values() for local in segments]
    unmatched = {record.id: record for record in old_records.values() if record.versions}
    old_keys = (key for record in unmatched.values() for key in get_current_version(record).card_keys.values())
    card_ids_by_key = read_card_ids_by_key(db, old_keys)
    for path, (header, *_) in segments_by_path.items():
        header_id = get_header_id(path)
        header.record = old_records.get(header_id) or create_record(header_id, path, 0, header.segment.gap)
        unmatched.pop(header_id, None)
    _match_by_cards(local_segments, unmatched, card_ids_by_key)
    _match_by_text(local_segments, unmatched)
    if remaining_segments := [local for local in local_segments if not (local.record or local.card_ids)]:
        _add_inactive_cards(db, remaining_segments, deck_files_by_path)
        _match_by_cards(remaining_segments, unmatched, card_ids_by_key)
    keys_by_card_id = read_card_keys(db, [card_id for local in local_segments for card_id in local.card_ids.values()])
    _assign_new_records(db, [local for local in local_segments if local.record is None], keys_by_card_id)

    capture = DeckCapture([record.delete() for record in unmatched.values()], {})
    for path, segments in segments_by_path.items():
        previous_id = 0
        for local in segments:
            assert local.record
            if local.record.versions or local.record.superseded_ids:
                record = local.record.place(path, previous_id, local.segment.gap)
            else:
                record = create_record(local.record.id, path, previous_id, local.segment.gap)
            if not _is_unchanged(local, record, card_ids_by_key, capture.card_ids_by_alias):
                card_keys = {sibling: keys_by_card_id[card_id] for sibling, card_id in local.card_ids.items()}
                record = write_segment(record, local.segment.text, card_keys)
            if record != local.record:
                capture.records.append(record)
            previous_id = record.id
    return capture


def _split_local_segments(db: Database, path: str, text: str, deck_files: Sequence[DeckFile]) -> list[_LocalSegment]:
    blocks = read_indexed_blocks(db, deck_files)
    return [
        _LocalSegment(path, segment, ids.pop() if segment.block and (ids := blocks.get(segment.block[:2])) else {})
        for segment in split_segments(text)
    ]


def _add_inactive_cards(
    db: Database, local_segments: Sequence[_LocalSegment], deck_files_by_path: Mapping[str, Sequence[DeckFile]]
) -> None:
    """Give the blocks of removed and withheld decks the cards that they had when they were last indexed."""
    if not any(local.segment.block for local in local_segments):
        return
    paths = {file.id: path for path, files in deck_files_by_path.items() for file in files if not file.is_visible}
    ids_by_block: dict[tuple[str, str], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for card in reversed(read_inactive_cards(db)):
        if card.deck_id in paths:
            ids_by_block[paths[card.deck_id], card.block_text][card.sibling_key].append(card.card_id)
    for local in local_segments:
        if local.segment.block:
            ids_by_sibling = ids_by_block[local.path, local.segment.block.text]
            local.card_ids = {sibling: card_ids.pop() for sibling, card_ids in ids_by_sibling.items() if card_ids}


def _match_by_cards(
    local_segments: Sequence[_LocalSegment], unmatched: dict[int, Record], card_ids_by_key: Mapping[int, int]
) -> None:
    record_ids_by_card_id = {
        card_ids_by_key[key]: record.id
        for record in unmatched.values()
        for key in get_current_version(record).card_keys.values()
        if key in card_ids_by_key
    }
    for local in local_segments:
        for card_id in local.card_ids.values():
            if (record_id := record_ids_by_card_id.get(card_id)) in unmatched:
                local.record = unmatched.pop(record_id)
                break


def _match_by_text(local_segments: Sequence[_LocalSegment], unmatched: dict[int, Record]) -> None:
    """Match the remaining segments by file and text. Among equal ones, prefer that with the same predecessor."""
    candidates: dict[tuple[str, str], dict[int, Record]] = defaultdict(dict)
    ids_by_predecessor = {}
    for record in sorted(unmatched.values(), key=lambda record: record.id):
        key = record.path, get_current_version(record).text
        candidates[key][record.id] = record
        ids_by_predecessor[key, record.placement.previous_id] = record.id
    for needs_same_predecessor in (True, False):
        previous_id = 0
        for local in local_segments:
            if local.record is None and (group := candidates.get(key := (local.path, local.segment.text))):
                record_id = ids_by_predecessor.get((key, previous_id)) if needs_same_predecessor else next(iter(group))
                if record_id in group:
                    local.record = group.pop(record_id)
                    del unmatched[record_id]
            previous_id = local.record.id if local.record else 0


def _assign_new_records(
    db: Database, new_segments: Sequence[_LocalSegment], keys_by_card_id: Mapping[int, int]
) -> None:
    """Give each of `new_segments` a new or a deleted record, with the id that any other device would choose."""
    occurrence_counts: dict[tuple[str, int], int] = defaultdict(int)
    used_ids: set[int] = set()

    def generate_id(local: _LocalSegment) -> int:
        card_keys = [keys_by_card_id[card_id] for card_id in local.card_ids.values()]
        first_id = min(card_keys) if card_keys else hash_to_key(local.path, local.segment.text)
        index = occurrence_counts[local.path, first_id]
        occurrence_counts[local.path, first_id] += 1
        return hash_to_key(local.path, first_id, index) if index else first_id

    while new_segments:
        record_ids = list(map(generate_id, new_segments))
        stored_records = read_records(db, record_ids)
        for local, record_id in zip(new_segments, record_ids, strict=True):
            record = stored_records.get(record_id) or create_record(record_id, local.path)
            if not record.versions and record_id not in used_ids:
                local.record = record
                used_ids.add(record_id)
        new_segments = [local for local in new_segments if local.record is None]


def _is_unchanged(
    local: _LocalSegment, record: Record, card_ids_by_key: Mapping[int, int], card_ids_by_alias: dict[int, int]
) -> bool:
    """Return whether `record` has the text and cards of `local`. Add its unknown keys to `card_ids_by_alias`.

    A key is unknown if its block could not be indexed when it arrived, as in a deck that was not released yet.
    """
    if not record.versions or (version := get_current_version(record)).text != local.segment.text:
        return False
    card_keys = version.card_keys
    for sibling, card_id in local.card_ids.items():
        if sibling not in card_keys or card_ids_by_key.get(card_keys[sibling], card_id) != card_id:
            return False
        if card_keys[sibling] not in card_ids_by_key:
            card_ids_by_alias[card_keys[sibling]] = card_id
    return True
