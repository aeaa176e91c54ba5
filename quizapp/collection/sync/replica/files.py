"""The files of the decks directory as sync sees them: which ones travel, which changed, and how they are replaced."""

import hashlib
import os
import re
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

from quizapp.collection.backups.create import is_safe_relative_path
from quizapp.collection.collection import Collection
from quizapp.collection.file_transaction import FileTransaction
from quizapp.collection.source_paths import DECK_FILE_EXTENSIONS, to_absolute_path
from quizapp.errors import QuizappError
from quizapp.files import decode_text, write_atomically
from quizapp.storage.decks import DeckFile, SourceKind, list_deck_files, list_sources
from quizapp.storage.sync_records import read_baselines, save_baselines

MAX_FILE_BYTES = 64 * 2**20

# Its absence means that the directory was deleted or emptied. It is not hidden, so `rm -r decks/*` deletes it too.
MARKER_FILE_NAME = "sync-marker.txt"

_MARKER_CONTENT = b"Keep this file. Without it, quizapp assumes that this directory was lost, and does not sync.\n"
_REMOVED_FILES_DIRECTORY = ".deleted/sync"  # never synced
_BASELINE_KIND = "file"
_NAME_REGEX = r"[^./\\\0-\x1f\ud800-\udfff][^/\\\0-\x1f\ud800-\udfff]{0,254}"
# No hidden name travels, except deleted cards and import manifests.
_SYNCED_PATH_PATTERN = re.compile(
    rf"(?:{_NAME_REGEX}/){{0,30}}{_NAME_REGEX}|\.deleted/{_NAME_REGEX}|\.imports/\w+\.txt"
)


class FileChangedError(QuizappError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} changed during the sync, so nothing was received. Sync again.")


def is_synced_path(path: str) -> bool:
    """Return whether `path`, relative to the decks directory, may be sent and received."""
    return path != MARKER_FILE_NAME and bool(_SYNCED_PATH_PATTERN.fullmatch(path)) and is_safe_relative_path(path)


def is_deck_path(path: str) -> bool:
    return not path.startswith((".", "/")) and path.lower().endswith(DECK_FILE_EXTENSIONS)


def compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def list_managed_deck_files(collection: Collection) -> dict[str, list[DeckFile]]:
    """Return the rows of the managed deck files by path. A file has several if it belonged to several sources."""
    sources = {source.id: source for source in list_sources(collection.db) if source.kind is SourceKind.MANAGED}
    deck_files: dict[str, list[DeckFile]] = {}
    for deck_file in list_deck_files(collection.db):
        if source := sources.get(deck_file.source_id):
            deck_files.setdefault(f"{source.location}/{deck_file.path}".removesuffix("/"), []).append(deck_file)
    return deck_files


class FileScan:
    """The synced files as they are now, compared with their baselines.

    A baseline is the digest of a file and its signature, from when the file last agreed with its records.
    """

    def __init__(self, collection: Collection) -> None:
        self._collection, self.directory = collection, collection.paths.decks_directory
        self._baselines = read_baselines(collection.db, _BASELINE_KIND)
        if self._baselines and not (marker_path := self.directory / MARKER_FILE_NAME).exists():
            raise QuizappError(
                f"{self.directory} was deleted or emptied ({MARKER_FILE_NAME} is missing), so nothing was synced. "
                "Restore the directory or a backup. To delete any missing decks on every device instead, "
                f"create the empty file {marker_path}."
            )
        self.deck_files_by_path = list_managed_deck_files(collection)
        self.sizes: dict[str, int] = {}
        self._signatures: dict[str, str] = {}
        self._scan_directory()

    def list_changed_paths(self) -> list[str]:
        """Return the paths that were created, changed, reindexed or deleted since their baselines."""
        return sorted(
            path
            for path in self._signatures.keys() | self._baselines.keys()
            if self._signatures.get(path) != self._baselines.get(path, "").partition(" ")[2]
        )

    def read_file(self, path: str) -> bytes | None:
        """Return the content of `path`, or None if it does not exist. Raise QuizappError if it cannot be synced."""
        if path not in self.sizes:
            return None
        if self.sizes[path] > MAX_FILE_BYTES:
            raise QuizappError(f"{self.directory / path} is not synced: it is over {MAX_FILE_BYTES >> 20} MB.")
        try:
            content = (self.directory / path).read_bytes()
            if is_deck_path(path) and "\0" in decode_text(content):  # a crash can leave a file filled with zeros
                raise UnicodeError
        except UnicodeError as error:
            raise QuizappError(f"{self.directory / path} is not synced: it is not UTF-8 text.") from error
        except OSError as error:
            raise QuizappError(f"{self.directory / path} is not synced: {error.strerror}.") from error
        return content

    def save_baselines(self, digests_by_path: Mapping[str, str | None], unsigned_paths: Container[str] = ()) -> None:
        """Record that each path agrees with its records and has the given digest, or None if it is deleted.

        `unsigned_paths` get no signature, so they count as changed.
        """
        baselines = {
            path: digest and f"{digest} {'' if path in unsigned_paths else self._signatures.get(path)}"
            for path, digest in digests_by_path.items()
        }
        if not self._baselines and any(baselines.values()):
            with write_atomically(self.directory / MARKER_FILE_NAME) as temporary_path:
                temporary_path.write_bytes(_MARKER_CONTENT)
        save_baselines(self._collection.db, _BASELINE_KIND, baselines)

    def read_unchanged_file(self, path: str) -> bytes | None:
        """Like `read_file`, but raise QuizappError if replacing `path` could lose anything that no record has."""
        full_path, content = self.directory / path, self.read_file(path)
        if content is None and (
            os.path.lexists(full_path) or to_absolute_path(full_path) != to_absolute_path(self.directory) / path
        ):
            raise QuizappError(
                f"Another device has the file {path}, but {full_path} is a symbolic link, a directory or a file "
                "whose name differs in case. Nothing was received. Rename it, then sync again."
            )
        if ("" if content is None else compute_digest(content)) != self._baselines.get(path, "").partition(" ")[0]:
            raise FileChangedError(full_path)
        return content

    def _scan_directory(self) -> None:
        prefixes = [""] if self.directory.is_dir() else []
        while prefixes:
            prefix = prefixes.pop()
            with os.scandir(self.directory / prefix) as entries:
                for entry in entries:
                    path = prefix + entry.name
                    if entry.is_dir(follow_symlinks=False):
                        prefixes += [f"{path}/"] if is_synced_path(f"{path}/a.txt") else []
                    elif entry.is_file(follow_symlinks=False) and (path in self._baselines or is_synced_path(path)):
                        stat = entry.stat()
                        # Reindexing can give unchanged text its cards, as when a removed deck is added again.
                        indexed = "".join(file.file_signature for file in self.deck_files_by_path.get(path, ()))
                        self._signatures[path] = f"{stat.st_mtime_ns}:{stat.st_ctime_ns}:{stat.st_size}:{indexed}"
                        self.sizes[path] = stat.st_size


class FileWriter:
    """Stages received changes, and updates the baselines once they are installed and indexed."""

    def __init__(self, collection: Collection, transaction: FileTransaction) -> None:
        self._collection, self._transaction = collection, transaction
        self.scan = FileScan(collection)
        self._digests_by_path: dict[str, str | None] = {}
        self._uncaptured_paths: set[str] = set()
        self.staged_manifest: bytes | None = None  # the new content of the global import manifest

    def stage_file(self, path: str, old_content: bytes | None, new_content: bytes | None) -> None:
        """Replace `old_content`, from `FileScan.read_unchanged_file`, with `new_content`. None stands for no file."""
        if old_content is not None and new_content is None:
            self.stage_removed_content(Path(path).name, old_content)
        if old_content != new_content:
            self._transaction.stage_replacement(self.scan.directory / path, old_content, new_content)
        self._digests_by_path[path] = None if new_content is None else compute_digest(new_content)

    def stage_removed_content(self, file_name: str, content: bytes) -> Path:
        """Keep a local copy of `content`, which another device deleted or replaced, and return the copy's path."""
        path = f"{_REMOVED_FILES_DIRECTORY}/{compute_digest(content)[:12]}/{file_name}"
        self._transaction.stage_file(path, content)
        return self.scan.directory / path

    def require_capture(self, path: str) -> None:
        """Make the next sync compare `path` with its records, although it does not change."""
        self._uncaptured_paths.add(path)

    def save_baselines(self) -> None:
        """Raise FileChangedError if an editor has already changed a file, since its signature would hide that."""
        scan = FileScan(self._collection)
        for path, digest in self._digests_by_path.items():
            if digest and is_deck_path(path) and compute_digest(scan.read_file(path) or b"") != digest:
                raise FileChangedError(scan.directory / path)
        scan.save_baselines(self._digests_by_path, unsigned_paths=self._uncaptured_paths)


def read_changed_files(scan: FileScan, paths: Iterable[str], warnings: list[str]) -> Iterable[tuple[str, bytes | None]]:
    """Yield each of `paths` with its content. One that cannot be read is skipped and added to `warnings`."""
    for path in paths:
        try:
            yield path, scan.read_file(path)
        except QuizappError as error:
            warnings.append(str(error))
