"""The storage that devices share, and its implementation for a directory."""

import os
from pathlib import Path
from typing import NamedTuple, Protocol

from quizapp.collection.sync.file_format import FILE_SUFFIX
from quizapp.errors import QuizappError
from quizapp.files import delete_stale_directories, fsync_directory, write_atomically

ROOT_NAME = "quizapp-sync"  # the directory in a directory target, and the branch in a git target
MAX_FILE_COUNT = 100_000

_TEMPORARY_PREFIX = ".writing-"


class FileInfo(NamedTuple):
    size: int
    signature: str  # changes when the content does


class Target(Protocol):
    """A set of files, named `DEVICE/FILE`. Methods raise OSError or QuizappError."""

    def list_files(self) -> dict[str, FileInfo]:
        """Return the current files by name. Call this before any other method."""

    def read_file(self, name: str) -> bytes: ...

    def write_file(self, name: str, content: bytes) -> FileInfo: ...

    def delete_file(self, name: str) -> None: ...

    def commit_changes(self) -> None:
        """Make the earlier writes and deletions durable and visible to other devices."""


class DirectoryTarget:
    """The `Target` in the subdirectory `ROOT_NAME` of `directory`."""

    def __init__(self, directory: Path) -> None:
        self._root = directory / ROOT_NAME

    def create_root(self) -> None:
        """Create the target's directory, but no parent of it, which may be the mount point of an absent drive."""
        directory = self._root.parent
        if not directory.parent.is_dir():
            raise QuizappError(f"Cannot create {directory}: there is no directory {directory.parent}.")
        if directory.exists() and not directory.is_dir():
            raise QuizappError(f"{directory} is not a directory or a git URL.")
        self._root.mkdir(parents=True, exist_ok=True)

    def list_files(self) -> dict[str, FileInfo]:
        if not self._root.is_dir():
            raise QuizappError(
                f"{self._root} does not exist. Connect its drive, or run `quizapp sync TARGET` to create it again."
            )
        files = {}
        for device in list(os.scandir(self._root)):
            if device.name.startswith(".") or not (device.name.isprintable() and device.is_dir(follow_symlinks=False)):
                continue
            for entry in list(os.scandir(device.path)):
                if is_sync_file_name(entry.name) and entry.is_file(follow_symlinks=False):
                    try:
                        files[f"{device.name}/{entry.name}"] = _get_file_info(entry.stat())
                    except FileNotFoundError:  # its device has just merged it into another file
                        continue
        return files

    def read_file(self, name: str) -> bytes:
        return (self._root / name).read_bytes()

    def write_file(self, name: str, content: bytes) -> FileInfo:
        path = self._root / name
        if link_path := next(filter(Path.is_symlink, (path.parent, path)), None):
            raise QuizappError(f"{link_path} is a symbolic link, which could lead out of the sync target. Delete it.")
        path.parent.mkdir(exist_ok=True)
        delete_stale_directories(path.parent, _TEMPORARY_PREFIX)
        with write_atomically(path, _TEMPORARY_PREFIX) as temporary_path:
            temporary_path.write_bytes(content)
        fsync_directory(self._root)
        return _get_file_info(path.stat())

    def delete_file(self, name: str) -> None:
        (self._root / name).unlink(missing_ok=True)

    def commit_changes(self) -> None:
        """Do nothing, because each write is already durable."""


def is_sync_file_name(name: str) -> bool:
    """Return whether the base name `name` is that of a sync file. File-sync services hide their temporary files."""
    return name.endswith(FILE_SUFFIX) and not name.startswith(".") and name.isprintable()


def _get_file_info(stat_result: os.stat_result) -> FileInfo:
    return FileInfo(stat_result.st_size, f"{stat_result.st_mtime_ns}:{stat_result.st_size}")
