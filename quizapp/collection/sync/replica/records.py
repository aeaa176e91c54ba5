"""The unit of replication: a record whose states merge commutatively, associatively and idempotently.

A record is one segment of a deck file, one other file, or one named value. A write supersedes the versions that its
author has seen. So concurrent writes both survive a merge, a write survives a concurrent deletion, and no clock is
involved. The order of the fields of each class is the stored and exchanged format.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from quizapp.storage.card_keys import hash_to_key
from quizapp.storage.database import Database
from quizapp.storage.sync_records import read_states_by_id, read_states_by_path, read_unsent_ids, save_states

type KeysBySibling = Mapping[str, int]  # the global keys of the cards of one block, by sibling key
type RecordChange = tuple[Record | None, Record]  # the old and the new state

_ID_RANGE = range(-(2**63), 2**63)
_encode_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode


class Version(NamedTuple):
    id: int  # a hash of the content and its history, so that the same write on two devices is one version
    text: str
    card_keys: KeysBySibling
    earlier_hashes: Sequence[int]  # of each body that this segment had before its present one, oldest first
    tag_change_counts: Mapping[str, int]  # additions plus removals, for each case-folded tag that was ever removed


class Placement(NamedTuple):
    """Where a record is. The greater of two placements wins, so a move to another file outranks a reordering."""

    move_count: int
    change_count: int
    path: str
    previous_id: int = 0  # the segment before this one
    gap: str = ""  # the whitespace before this segment; for front matter, that at the end of the file


class Record(NamedTuple):
    id: int
    placement: Placement
    versions: Sequence[Version] = ()  # sorted by id; none if deleted, and several after concurrent writes
    superseded_ids: Sequence[int] = ()  # sorted

    @property
    def path(self) -> str:
        return self.placement.path

    @property
    def has_cards(self) -> bool:
        return any(version.card_keys for version in self.versions)

    def supersede(self, versions: Iterable[Version]) -> Record:
        """Return this record without `versions`."""
        ids = {version.id for version in versions}
        remaining_versions = [version for version in self.versions if version.id not in ids]
        return Record(self.id, self.placement, remaining_versions, sorted(ids.union(self.superseded_ids)))

    def delete(self) -> Record:
        return self.supersede(self.versions)

    def write(
        self,
        text: str,
        card_keys: KeysBySibling = frozendict(),
        earlier_hashes: Sequence[int] = (),
        tag_change_counts: Mapping[str, int] = frozendict(),
    ) -> Record:
        """Return this record with one new version, which supersedes all others."""
        superseded_ids = self.delete().superseded_ids if self.versions else self.superseded_ids
        tag_entries = sorted(f"{tag} {count}" for tag, count in tag_change_counts.items())
        history: list[int | str] = [*superseded_ids, "", *earlier_hashes, *tag_entries]
        version_id = hash_to_key(text, *sorted(card_keys.values()), "", *history)
        version = Version(version_id, text, dict(card_keys), list(earlier_hashes), dict(tag_change_counts))
        return Record(self.id, self.placement, [version], superseded_ids)

    def place(self, path: str, previous_id: int, gap: str) -> Record:
        """Return this record at the given location."""
        old = self.placement
        if old[2:] == (path, previous_id, gap):
            return self
        placement = Placement(old.move_count + (old.path != path), old.change_count + 1, path, previous_id, gap)
        return self._replace(placement=placement)


def create_record(record_id: int, path: str, previous_id: int = 0, gap: str = "") -> Record:
    """Return a record that has no version yet."""
    return Record(record_id, Placement(0, 0, path, previous_id, gap), [], [])


def merge_records(first: Record, second: Record) -> Record:
    """Return the state that includes both states of one record."""
    superseded_ids = {*first.superseded_ids, *second.superseded_ids}
    versions = {version.id: version for version in (*first.versions, *second.versions)}
    live_versions = [versions[version_id] for version_id in sorted(versions.keys() - superseded_ids)]
    return Record(first.id, max(first.placement, second.placement), live_versions, sorted(superseded_ids))


def parse_record(state: object) -> Record:
    """Convert the received JSON value `state`. Raise ValueError unless it is a record."""
    match state:
        case [int(record_id), list(placement), list(versions), list(superseded_ids)] if (
            record_id in _ID_RANGE
            and list(map(type, placement)) == [int, int, str, int, str]
            and not placement[-1].strip()
            and all(map(_is_version, versions))
            and all(type(version_id) is int for version_id in superseded_ids)
        ):
            return Record(record_id, Placement(*placement), [Version(*fields) for fields in versions], superseded_ids)
    raise ValueError(f"expected a record, not {str(state)[:80]}")


def deserialize_records(states: Iterable[str]) -> dict[int, Record]:
    """Return the records of the stored `states`, by id."""
    return {
        record_id: Record(record_id, Placement(*placement), [Version(*fields) for fields in versions], superseded_ids)
        for record_id, placement, versions, superseded_ids in json.loads(f"[{','.join(states)}]")
    }


def read_records(db: Database, record_ids: Iterable[int]) -> dict[int, Record]:
    return deserialize_records(read_states_by_id(db, record_ids))


def read_records_at(db: Database, paths: Iterable[str]) -> dict[int, Record]:
    return deserialize_records(read_states_by_path(db, paths))


def save_records(db: Database, records: Iterable[Record], *, is_unsent: bool = True) -> None:
    save_states(db, {record.id: (record.path, _encode_json(record)) for record in records}, is_unsent=is_unsent)


def merge_received_records(db: Database, received_records: Iterable[Record]) -> list[RecordChange]:
    """Merge `received_records` into the stored ones. Return the old and new state of each record that changed."""
    received: dict[int, Record] = {}
    for record in received_records:
        received[record.id] = merge_records(received[record.id], record) if record.id in received else record
    if not received:
        return []
    stored, unsent_ids = read_records(db, received), read_unsent_ids(db)
    changes, sent_records, unsent_records = [], [], []
    for record in received.values():
        old = stored.get(record.id)
        new = merge_records(old, record) if old else record
        if new != old:
            changes.append((old, new))
        if record.id in unsent_ids and new != record:
            unsent_records.append(new)
        elif new != old or record.id in unsent_ids:
            sent_records.append(new)
    save_records(db, sent_records, is_unsent=False)
    save_records(db, unsent_records)
    return changes


def _is_version(fields: object) -> bool:
    match fields:
        case [int(), str(text), dict(card_keys), list(earlier_hashes), dict(tag_change_counts)]:
            "".join((text, *tag_change_counts)).encode()  # a ValueError for a lone surrogate, which SQLite cannot store
            integers = *card_keys.values(), *earlier_hashes, *tag_change_counts.values()
            return all(type(integer) is int and integer in _ID_RANGE for integer in integers)
    return False
