"""Replicate named values, such as a setting or a plan. The `*_values.py` modules define the kinds.

A value's record has the path "/" followed by the JSON array of its kind and name. A version's text is the JSON array
of a timestamp and the value. The timestamp only chooses among concurrent versions.
"""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

from quizapp.collection.collection import Collection
from quizapp.collection.sync.replica.records import Record, Version, create_record, deserialize_records, save_records
from quizapp.storage.card_keys import hash_to_key
from quizapp.storage.sync_records import read_baselines, read_states_by_prefix, save_baselines

VALUE_PATH_PREFIX = "/["

type ValueName = tuple[Any, ...]  # of JSON scalars
type ValuesByName = Mapping[ValueName, Any]  # JSON values; None stands for a deleted one


class ValueKind(ABC):
    """Reads and writes the local values of one kind."""

    name: ClassVar[str]  # stored and exchanged; also the key under which a report counts the values

    def __init__(self, collection: Collection) -> None:
        self.collection, self.db = collection, collection.db

    @abstractmethod
    def read_values(self) -> ValuesByName:
        """Return the local values."""

    @abstractmethod
    def is_valid(self, name: ValueName, value: Any) -> bool:
        """Return whether `write_value` accepts the received `name` and `value`. It may also raise ValueError."""

    @abstractmethod
    def write_value(self, name: ValueName, value: Any) -> bool:
        """Make `value` the local one. Return False if it must wait for a dependency."""

    def is_always_new(self, name: ValueName) -> bool:
        """Return whether a value from before the first sync must survive a deletion that another device made."""
        return False


def parse_value_path(path: str) -> tuple[str, ValueName]:
    """Return the kind and the name in `path`."""
    kind_name, *name = json.loads(path[1:])
    return kind_name, tuple(name)


def format_value_path(kind_name: str, name: ValueName) -> str:
    return f"/{json.dumps([kind_name, *name])}"


def get_current_value(record: Record | None) -> Any:
    """Return the value of the latest of the concurrent versions of `record`, or None if it has none."""
    return json.loads(_get_latest_version(record.versions).text)[1] if record and record.versions else None


class ValueReplica:
    """The records of one kind of value, and their baselines.

    A baseline is the JSON array of the ids of the versions that were applied last, and the resulting local value.
    """

    def __init__(self, kind: ValueKind) -> None:
        self._kind, self._db = kind, kind.db
        states = read_states_by_prefix(self._db, format_value_path(kind.name, ())[:-1])
        self._records = {parse_value_path(record.path)[1]: record for record in deserialize_records(states).values()}
        baselines = read_baselines(self._db, kind.name)
        self._baselines = {parse_value_path(path)[1]: json.loads(baseline) for path, baseline in baselines.items()}
        self._written_names: list[ValueName] = []

    def find_local_changes(self) -> dict[ValueName, Any]:
        values = self._kind.read_values()
        old_values = {name: value for name, (_, value) in self._baselines.items()}
        return {name: values.get(name) for name in {*values, *old_values} if values.get(name) != old_values.get(name)}

    def record_changes(self, changes: ValuesByName, *, is_first_sync: bool, is_forced: bool = False) -> None:
        """Write `changes` to their records. With `is_forced`, write a value even if its record already has it."""
        new_records = []
        for name, value in changes.items():
            record = self._get_or_create_record(name)
            if is_forced or value != get_current_value(record):
                # Copies of one data directory then write the same version, which any later change supersedes.
                timestamp_ms = 0 if is_first_sync and not self._kind.is_always_new(name) else time.time_ns() // 10**6
                record = record.delete() if value is None else record.write(json.dumps([timestamp_ms, value]))
                new_records.append(record)
            self._records[name] = record
        save_records(self._db, new_records)
        self._save_baselines(changes, changes)

    def rename_values(self, get_new_name: Callable[[ValueName], ValueName]) -> None:
        """Move each version that was applied here to the record `get_new_name(name)`. Both records become pending.

        A device that renames a deck supersedes every version that it has under the old name. So a remaining one is a
        concurrent change, and replaces the value that the rename carried over.
        """
        for name, (applied_ids, _) in self._baselines.items():
            record, new_name = self._records[name], get_new_name(name)
            versions = [version for version in record.versions if version.id in applied_ids]
            if versions and new_name != name:
                self._records[name] = record.supersede(versions)
                self._records[new_name] = self._get_or_create_record(new_name).write(_get_latest_version(versions).text)
                save_records(self._db, [self._records[name], self._records[new_name]])

    def list_pending_values(self) -> dict[ValueName, Any]:
        """Return the values whose versions have not been applied here."""
        return {
            name: get_current_value(record)
            for name, record in self._records.items()
            if _list_version_ids(record) != self._baselines.get(name, [[]])[0]
        }

    def write_pending_values(self) -> int:
        """Apply the pending values, and return the number that must wait. Call `save_baselines` once they show."""
        pending_values = self.list_pending_values()
        while written_names := [name for name, value in pending_values.items() if self._kind.write_value(name, value)]:
            self._written_names += written_names
            for name in written_names:  # another value may have been waiting for this one
                del pending_values[name]
        return len(pending_values)

    @property
    def has_written_values(self) -> bool:
        return bool(self._written_names)

    def save_baselines(self) -> None:
        if self._written_names:
            self._save_baselines(self._written_names, self._kind.read_values())

    def _get_or_create_record(self, name: ValueName) -> Record:
        path = format_value_path(self._kind.name, name)
        return self._records.get(name) or create_record(hash_to_key("value", path), path)

    def _save_baselines(self, names: Iterable[ValueName], local_values: ValuesByName) -> None:
        baselines = {name: [_list_version_ids(self._records[name]), local_values.get(name)] for name in names}
        self._baselines |= baselines
        texts = {format_value_path(self._kind.name, name): json.dumps(baseline) for name, baseline in baselines.items()}
        save_baselines(self._db, self._kind.name, texts)


def _get_latest_version(versions: Iterable[Version]) -> Version:
    return max(versions, key=lambda version: (json.loads(version.text)[0], version.id))


def _list_version_ids(record: Record) -> list[int]:
    return [version.id for version in record.versions]
