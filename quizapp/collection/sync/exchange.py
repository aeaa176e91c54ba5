"""Reads and writes the batches at a target, and tracks which of its files this collection holds.

Invariant: every fact that a channel considers sent is in a batch of a held file. If such a batch is no longer at the
target, because the target is new, emptied or damaged, everything is sent again.
"""

from collections.abc import Callable, Iterable, Iterator

from quizapp.collection.sync.channel import InvalidPayloadError, SyncReport
from quizapp.collection.sync.file_format import (
    MAX_BATCH_COUNT,
    MAX_FILE_BYTES,
    Batch,
    IncompleteFileError,
    compute_decompressed_size,
    parse_file,
    serialize_file,
)
from quizapp.collection.sync.target import MAX_FILE_COUNT, Target
from quizapp.errors import QuizappError
from quizapp.storage.database import Database
from quizapp.storage.sync_files import HeldFile, read_batch_ids, read_signatures, save_held_files

MAX_GROUP_BYTES = 128 * 2**20  # decompressed: a group of received files ends with the one that exceeds this size
MAX_MERGED_FILE_BYTES = 32 * 2**20  # git hosts refuse large files
MERGE_FILE_COUNT = 8  # the number of files of one tier that are merged. Each tier's files are this many times larger.

_FIRST_TIER_BYTES = 16 * 2**10


class FileExchange:
    """The file operations of one sync of `db` with `target`. Only files under `device_id` are written or deleted."""

    def __init__(self, db: Database, target: Target, device_id: str, report: SyncReport) -> None:
        self._db, self._target, self._report, self._prefix = db, target, report, f"{device_id}/"
        self._files = target.list_files()
        if len(self._files) > MAX_FILE_COUNT:
            raise QuizappError(f"The sync target has more than {MAX_FILE_COUNT:,} files.")
        report.other_device_count = len({name.partition("/")[0] for name in self._files} - {device_id})
        signatures = read_signatures(db)
        self._held_names = {name for name, info in self._files.items() if signatures.get(name) == info.signature}
        self._lost_names = signatures.keys() - self._held_names
        self._unsaved_files: dict[str, HeldFile] = {}
        self._damaged_names: set[str] = set()  # this device's only
        self._has_unread_files = False
        self.needs_full_send = False

    def receive_batches[T](self, decode_batch: Callable[[Batch], T]) -> Iterator[list[T]]:
        """Yield the results of `decode_batch` for the new batches, in at least one group, and set `needs_full_send`.

        Apply each group with `save_received_files` before requesting the next, which clears it to bound memory use.
        A file is used whole or not at all. One that is unusable is reported, and read again by the next sync.
        """
        new_names = sorted(self._files.keys() - self._held_names)
        ids_by_name = read_batch_ids(self._db) if new_names or self._lost_names else {}
        known_ids = set[str]().union(*ids_by_name.values())
        present_ids = set[str]().union(*(ids for name, ids in ids_by_name.items() if name in self._held_names))
        group: list[T] = []
        group_size = 0
        for name in new_names:
            if group_size > MAX_GROUP_BYTES:
                yield group
                group.clear()
                group_size = 0
            try:
                batches = self._read_batches(name)
                new_batches = [batch for batch in batches if batch.id not in known_ids]
                group += list(map(decode_batch, new_batches))
            except (IncompleteFileError, InvalidPayloadError, OSError) as error:
                self._report_unread_file(name, error)
                continue
            for ids in (known_ids, present_ids):
                ids.update(batch.id for batch in batches)
            group_size += compute_decompressed_size(new_batches)
            self._report.received_bytes += sum(len(batch.frame) for batch in new_batches)
            self._hold_file(name, batches)
        missing_names = {name for name in self._lost_names if not present_ids.issuperset(ids_by_name[name])}
        if self._has_unread_files and not any(name.startswith(self._prefix) for name in missing_names):
            self._lost_names -= missing_names  # a file that is still arriving may hold their batches
        else:
            self.needs_full_send = bool(missing_names)
        yield group

    def save_received_files(self) -> None:
        """Record the received files as held. Call this in the transaction that applies their batches."""
        # Until everything has been sent again, the record of a lost file must survive a kill.
        files = {name: file for name, file in self._unsaved_files.items() if name not in self._lost_names}
        save_held_files(self._db, files, deleted_names=())
        self._unsaved_files = {name: file for name, file in self._unsaved_files.items() if name not in files}

    def send_batches(self, batches: Iterable[Batch]) -> None:
        """Write `batches` durably, and merge this device's small files."""
        group: list[Batch] = []
        for batch in batches:
            if group and not _fit_one_file([*group, batch]):
                self._report.sent_bytes += self._write_file(group)
                group = []
            group.append(batch)
        if group:
            self._report.sent_bytes += self._write_file(group)
        if self._report.sent_bytes:
            self._compact_files()
        for name in self._damaged_names & self._lost_names:  # another file has its facts, or they were just sent
            self._delete_file(name)
        self._target.commit_changes()

    @property
    def has_unsaved_changes(self) -> bool:
        return bool(self._unsaved_files or self._lost_names)

    def save_all_files(self) -> None:
        """Record the files that were received, written or lost. Call this in a transaction, after `send_batches`."""
        save_held_files(self._db, self._unsaved_files, deleted_names=self._lost_names)
        self._unsaved_files, self._lost_names = {}, set()

    def _read_batches(self, name: str) -> list[Batch]:
        if self._files[name].size > MAX_FILE_BYTES:
            raise InvalidPayloadError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
        if compute_decompressed_size(batches := parse_file(self._target.read_file(name))) > MAX_FILE_BYTES:
            raise InvalidPayloadError(f"it expands to more than {MAX_FILE_BYTES >> 20} MiB")
        return batches

    def _report_unread_file(self, name: str, error: Exception) -> None:
        self._has_unread_files = True
        self._report.waiting_counts["files"] += 1
        if isinstance(error, IncompleteFileError) and name.startswith(self._prefix):
            self._damaged_names.add(name)
        reason = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
        self._report.warning_messages.append(f"{name} was skipped: {reason}. The next sync reads it again.")

    def _hold_file(self, name: str, batches: list[Batch]) -> None:
        self._held_names.add(name)
        self._unsaved_files[name] = HeldFile(self._files[name].signature, [batch.id for batch in batches])

    def _write_file(self, batches: list[Batch]) -> int:
        base_name, content = serialize_file(batches)
        name = self._prefix + base_name
        self._files[name] = self._target.write_file(name, content)
        self._damaged_names.discard(name)
        self._hold_file(name, batches)
        return len(content)

    def _delete_file(self, name: str) -> None:
        self._target.delete_file(name)
        self._held_names.discard(name)
        self._unsaved_files.pop(name, None)
        self._lost_names.add(name)

    def _compact_files(self) -> None:
        """Merge each full tier of this device's files, and delete the redundant ones.

        A merged file's sources stay until the next sync that sends, so that the merged file reaches other devices
        before the deletions do.
        """
        own_names = [name for name in self._held_names if name.startswith(self._prefix)]
        stored_ids = read_batch_ids(self._db, own_names)
        ids_by_name = {name: set(stored_ids[name]) for name in own_names if name in stored_ids}
        names_by_tier: dict[int, list[str]] = {}
        for name in sorted(own_names):
            if name in ids_by_name and any(ids_by_name[name] < ids for ids in ids_by_name.values()):
                self._delete_file(name)
            elif (size := self._files[name].size) <= MAX_MERGED_FILE_BYTES // MERGE_FILE_COUNT:
                names_by_tier.setdefault(_get_tier(size), []).append(name)
        for names in names_by_tier.values():
            if len(names) >= MERGE_FILE_COUNT:
                self._merge_files(names[:MERGE_FILE_COUNT])

    def _merge_files(self, names: Iterable[str]) -> None:
        batches = []
        for name in names:
            try:
                batches += self._read_batches(name)
            except IncompleteFileError:  # without its signature, the next sync finds that it is damaged
                self._unsaved_files[name] = HeldFile("", read_batch_ids(self._db, [name]).get(name, []))
                return
        if _fit_one_file(batches):
            self._write_file(batches)


def _fit_one_file(batches: list[Batch]) -> bool:
    return (
        len(batches) <= MAX_BATCH_COUNT
        and sum(len(batch.frame) for batch in batches) <= MAX_MERGED_FILE_BYTES
        and compute_decompressed_size(batches) <= MAX_FILE_BYTES
    )


def _get_tier(size: int) -> int:
    return 0 if size < _FIRST_TIER_BYTES else 1 + _get_tier(size // MERGE_FILE_COUNT)
