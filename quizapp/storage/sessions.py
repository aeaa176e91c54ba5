"""Marker files that say which hosts have the collection open, since a file-sync client does not transfer locks."""

import hashlib
import json
import os
import platform
import time
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
lazy import uuid

from quizapp.config import DataPaths
from quizapp.storage.conflicts import (
    SYNC_ADVICE,
    ConflictError,
    FileSignature,
    ReplacementDetector,
    has_pending_wal,
    read_file_signature,
    reject_foreign_wal,
)
from quizapp.storage.database import Database
from quizapp.storage.lifecycle import try_acquire_exclusive_lock

MARKER_REFRESH_SECONDS = 60
MARKER_EXPIRY_SECONDS = 600  # a host that crashed cannot delete its marker

_MARKER_PREFIX = "session-"
_HOST_ID_PATHS = ("/etc/machine-id", "/proc/sys/kernel/random/boot_id")


class _Marker(NamedTuple):
    path: Path
    host_name: str
    host_ids: list[str]
    written_at: float
    signature: FileSignature

    @property
    def is_local(self) -> bool:
        return not set(self.host_ids).isdisjoint(get_host_ids())

    @property
    def is_recent(self) -> bool:
        return abs(time.time() - self.written_at) < MARKER_EXPIRY_SECONDS


class DatabaseSession:
    """Announces that this process has `db` open, and checks for a conflict before each of its write transactions."""

    def __init__(self, db: Database, paths: DataPaths) -> None:
        self._db, self._paths, self._detector = db, paths, ReplacementDetector(db)
        self._marker_path = paths.directory / f"{_MARKER_PREFIX}{os.urandom(8).hex()}.json"
        self._write_marker()
        db.before_write = self.check_for_conflict

    def check_for_conflict(self) -> None:
        """Raise `ConflictError` if the database was replaced, or another host has opened it."""
        self._detector.check_files()
        if time.monotonic() > self._refresh_time or self._detector.signature is not self._marked_signature:
            _reject_other_hosts([marker for marker in _read_markers(self._paths) if marker.is_recent])
            self._write_marker()

    def check_files_from_thread(self) -> None:
        """Raise `ConflictError` if a new connection would open other files than this session's."""
        current, expected = read_file_signature(self._db.path), self._detector.signature
        if (current.inode, current.wal_inode) != (expected.inode, expected.wal_inode):
            raise ConflictError(f"The database {self._db.path} was replaced or moved while quizapp had it open.")

    def close(self) -> None:
        """Delete the marker. Raise `ConflictError` if the database was replaced since the last write."""
        try:
            if self._paths.directory.exists() and not self._db.in_transaction:
                self._detector.check_files()
        finally:
            with suppress(OSError):
                self._marker_path.unlink()

    def _write_marker(self) -> None:
        self._refresh_time = time.monotonic() + MARKER_REFRESH_SECONDS
        self._marked_signature = self._detector.signature
        with suppress(OSError):  # a full disk must not prevent reading
            fields = [platform.node(), get_host_ids(), time.time(), self._marked_signature]
            self._marker_path.write_text(json.dumps(fields), "utf-8")


def check_before_opening(paths: DataPaths) -> None:
    """Raise `ConflictError` unless the database is safe to open. The caller must hold no lock on `paths`."""
    if not _read_markers(paths) and not has_pending_wal(paths.database_path):
        return
    if paths.pending_restore_directory.exists():  # the restore replaces the database and its WAL
        return
    if lock := try_acquire_exclusive_lock(paths):
        with closing(lock):
            check_unused_directory(paths)


def check_running_sessions(paths: DataPaths) -> None:
    """Raise `ConflictError` if another host has the collection open, or a local process has a replaced database open.

    Call this after `check_before_opening`, which deletes the markers of crashed processes, and with the shared lock.
    """
    if not (markers := _read_markers(paths)):
        return
    _reject_other_hosts(markers)
    inode = read_file_signature(paths.database_path).inode
    if any(marker.signature.inode != inode for marker in markers):
        raise ConflictError(
            f"The database {paths.database_path} was replaced while another quizapp process has it open. "
            "Quit that process, which saves its answers, then try again."
        )


def check_unused_directory(paths: DataPaths) -> None:
    """Check for a conflict, and delete the markers of crashed processes. The caller must hold the exclusive lock."""
    markers = _read_markers(paths)
    _reject_other_hosts([marker for marker in markers if marker.is_recent])
    # Files that a crashed process left as they were need no check, which would read the whole database.
    signature = read_file_signature(paths.database_path)
    is_verified = any(marker.is_local and marker.signature == signature for marker in markers)
    if has_pending_wal(paths.database_path) and not is_verified:
        reject_foreign_wal(paths.database_path)
    for marker in markers:
        marker.path.unlink(missing_ok=True)


def count_sessions(paths: DataPaths) -> int:
    """Return the number of processes that have the collection open, or crashed since it was last unused."""
    return len(_read_markers(paths))


@cache
def get_host_ids() -> list[str]:
    """Return hashed identifiers of this host. One match suffices, so renaming or rebooting a host changes nothing."""
    ids = []
    for path in _HOST_ID_PATHS:
        with suppress(OSError):
            ids += Path(path).read_bytes().split()
    ids = ids or [platform.node().encode(), str(uuid.getnode()).encode()]
    return [hashlib.sha256(b"quizapp" + host_id).hexdigest()[:16] for host_id in ids]


def _read_markers(paths: DataPaths) -> list[_Marker]:
    markers = []
    for path in paths.directory.glob(f"{_MARKER_PREFIX}*.json"):
        with suppress(OSError, ValueError, TypeError):  # its process may be writing or deleting it
            if path.is_file():
                host_name, host_ids, written_at, signature = json.loads(path.read_bytes())
                markers.append(
                    _Marker(path, host_name, list(map(str, host_ids)), float(written_at), FileSignature(*signature))
                )
    return markers


def _reject_other_hosts(markers: list[_Marker]) -> None:
    if marker := next((marker for marker in markers if not marker.is_local), None):
        raise ConflictError(
            f"The collection is open on the host {marker.host_name!r}, so nothing was saved here. Quit quizapp there "
            f"and let the files synchronize. If it is not running there, delete {marker.path}. {SYNC_ADVICE}"
        )
