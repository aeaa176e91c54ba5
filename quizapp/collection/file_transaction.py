"""Atomic updates of several files together with the database, safe against a kill at any point.

Files are installed inside the database transaction, after a rollback journal is written. The transaction sets
SQLite's `user_version` to the journal's number. A process that holds the write lock and finds a journal with a higher
number therefore knows that its transaction never committed.
"""

import errno
import json
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
lazy from hashlib import file_digest

from quizapp.config import DataPaths
from quizapp.errors import QuizappError
from quizapp.files import fsync_directory, write_atomically, write_durably
from quizapp.storage.database import (
    Database,
    DatabaseLockedError,
    disable_busy_timeout,
    get_user_version,
    set_user_version,
)

_STAGING_DIRECTORY_PREFIX = ".staging-"
_JOURNAL_FILE_NAME = "journal"


class FileTransaction:
    """File writes that commit or roll back with the enclosing database write transaction.

    A file may depend on those staged before it. Paths are absolute, or relative to the decks directory.
    """

    def __init__(self, db: Database, paths: DataPaths) -> None:
        self._db = db
        self._decks_directory = paths.decks_directory
        self._transaction_number = get_user_version(db) + 1
        self._staging_directory = paths.directory / f"{_STAGING_DIRECTORY_PREFIX}{self._transaction_number}"
        self._staged_paths: dict[str, Path] = {}
        self._expected_contents: dict[str, bytes | None] = {}
        self._deleted_paths: set[str] = set()

    def stage_file(self, path: str, data: bytes | Iterable[bytes], *, should_fsync: bool = True) -> None:
        """Stage `data` as the new content of `path`."""
        if not self._staged_paths:
            self._staging_directory.mkdir(exist_ok=True)
        staged_path = self._staged_paths.setdefault(path, self._staging_directory / f"new-{len(self._staged_paths)}")
        with write_durably(staged_path) if should_fsync else staged_path.open("wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)

    def stage_replacement(self, path: Path, old_content: bytes | None, new_content: bytes | None) -> None:
        """Stage a change that is installed only if `path` still has `old_content`. None stands for no file."""
        is_managed = path.is_relative_to(self._decks_directory)  # the data directory may move before a rollback
        key = (path.relative_to(self._decks_directory) if is_managed else path).as_posix()
        self.stage_file(key, new_content or b"")
        self._expected_contents[key] = old_content
        if new_content is None:
            self._deleted_paths.add(key)

    def install_staged_files(self) -> None:
        """Save the files to be overwritten, write the journal, and move the staged files to their targets."""
        if not self._staged_paths:
            return
        journal, target_paths = [], [self._decks_directory / key for key in self._staged_paths]
        for index, (key, staged_path) in enumerate(self._staged_paths.items()):
            if target_paths[index].is_file():
                with write_durably(self._staging_directory / f"old-{index}") as file:
                    file.write(target_paths[index].read_bytes())
            journal.append((key, None if key in self._deleted_paths else _get_fingerprint(staged_path)))
        with write_atomically(self._staging_directory / _JOURNAL_FILE_NAME) as temporary_path:
            temporary_path.write_bytes(json.dumps(journal).encode())
        fsync_directory(self._staging_directory.parent)
        set_user_version(self._db, self._transaction_number)
        for directory in {key.rpartition("/")[0] for key in self._staged_paths}:
            (self._decks_directory / directory).mkdir(parents=True, exist_ok=True)
        for (key, staged_path), target_path in zip(self._staged_paths.items(), target_paths, strict=True):
            if key in self._deleted_paths:
                self._verify_content(key)
                target_path.unlink()
                staged_path.unlink()
            else:
                _move_atomically(staged_path, target_path, verify_target=partial(self._verify_content, key))
        # Otherwise a power failure could keep the database commit and lose the renames.
        _fsync_parent_directories(self._decks_directory, self._staged_paths)

    def _verify_content(self, key: str) -> None:
        if key in self._expected_contents:
            path = self._decks_directory / key
            if (path.read_bytes() if path.exists() else None) != self._expected_contents[key]:
                raise QuizappError(f"{path} was changed meanwhile, so it was not overwritten. Nothing was changed.")


def roll_back_uncommitted_files(db: Database, paths: DataPaths) -> None:
    """Undo the file writes of a transaction that did not commit. The caller must hold the write lock.

    A file that the user has edited since is kept, and so are those that it may depend on.
    """
    staging_directory = paths.directory / f"{_STAGING_DIRECTORY_PREFIX}{get_user_version(db) + 1}"
    journal_path = staging_directory / _JOURNAL_FILE_NAME
    if journal_path.exists():
        journal = json.loads(journal_path.read_bytes())
        for index, (key, fingerprint) in reversed(list(enumerate(journal))):
            path, original_path = paths.decks_directory / key, staging_directory / f"old-{index}"
            staged_path = staging_directory / f"new-{index}"  # exists unless the file is installed
            if (_get_fingerprint(path) if path.exists() else None) == fingerprint:
                staged_path.touch()
                if original_path.exists():
                    _move_atomically(original_path, path)
                else:
                    path.unlink(missing_ok=True)
            elif not staged_path.exists():
                break
        _fsync_parent_directories(paths.decks_directory, (key for key, _ in journal))
        journal_path.unlink()
    shutil.rmtree(staging_directory, ignore_errors=True)


def recover_transaction(db: Database, paths: DataPaths) -> None:
    """Roll back an uncommitted file transaction and delete all staging directories. Call outside any transaction."""
    if not _list_staging_directories(paths):
        return
    with db.begin_transaction():
        roll_back_uncommitted_files(db, paths)
        for directory in _list_staging_directories(paths):
            shutil.rmtree(directory, ignore_errors=True)


def recover_transaction_if_unlocked(db: Database, paths: DataPaths) -> None:
    """Run `recover_transaction` unless the write lock is taken, so that startup never waits for a running import."""
    if not db.in_transaction and _list_staging_directories(paths):
        with disable_busy_timeout(db), suppress(DatabaseLockedError):
            recover_transaction(db, paths)


def _list_staging_directories(paths: DataPaths) -> list[Path]:
    return [path for path in paths.directory.iterdir() if path.name.startswith(_STAGING_DIRECTORY_PREFIX)]


def _move_atomically(source_path: Path, target_path: Path, verify_target: Callable[[], None] = lambda: None) -> None:
    """Replace `target_path` in one step, even if the decks directory is a link to another file system.

    An existing target keeps its permissions and owner, and a symbolic link stays a link.
    `verify_target` is called right before the replacement, and may raise to prevent it.
    """
    target_path = target_path.resolve()
    _copy_permissions(target_path, source_path)
    verify_target()
    try:
        source_path.replace(target_path)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with write_atomically(target_path) as temporary_path:
            shutil.copy2(source_path, temporary_path)
            with temporary_path.open("r+b") as file:
                os.fsync(file.fileno())  # slow on a network share, so it precedes the verification
            _copy_permissions(target_path, temporary_path)
            verify_target()
        source_path.unlink()


def _copy_permissions(old_path: Path, new_path: Path) -> None:
    """Give `new_path` the mode of `old_path`, if that exists, and its group and owner where the process may."""
    if not old_path.exists():
        return
    shutil.copymode(old_path, new_path)
    if os.name == "posix":
        stat_result = old_path.stat()
        with suppress(OSError):
            os.chown(new_path, -1, stat_result.st_gid)  # any member of the group may set it
            os.chown(new_path, stat_result.st_uid, -1)


def _fsync_parent_directories(decks_directory: Path, relative_paths: Iterable[str]) -> None:
    """Flush every directory on the way to `relative_paths`, since any of them may have just been created."""
    relative_directories = {parent for relative_path in relative_paths for parent in Path(relative_path).parents}
    for directory in (*(decks_directory / parent for parent in relative_directories), decks_directory.parent):
        fsync_directory(directory)


def _get_fingerprint(path: Path) -> str:
    """Identify `path` by its content. Its modification time is no substitute, since file systems round it."""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
