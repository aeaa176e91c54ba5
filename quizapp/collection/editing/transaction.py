"""Apply edits of deck files atomically with the database, and undo them."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from quizapp.collection.collection import Collection
from quizapp.collection.editing.document import DeckDocument
from quizapp.collection.editing.read_only import ReadOnlyDeckError, get_read_only_reason
from quizapp.collection.file_transaction import FileTransaction, recover_transaction
from quizapp.collection.indexing.identities import KnownIdentities
from quizapp.collection.names import reserve_unique_file_name
from quizapp.collection.sources.registry import open_transaction
from quizapp.errors import QuizappError
from quizapp.garbage_collection import pause_garbage_collection
from quizapp.storage.decks import DeckFile, DeckSource, SourceKind, add_source, list_deck_files, set_source_removed


class FileChange(NamedTuple):
    """None stands for a file that does not exist."""

    path: Path
    old_content: bytes | None
    new_content: bytes | None


@dataclass(frozen=True, kw_only=True)
class EditResult:
    """A committed edit, with all that `undo_edit` needs."""

    card_ids: list[int]  # the cards that were added, changed, moved or deleted, siblings included
    deck_name: str = ""  # the deck that received them, if they were added or moved
    file_changes: Sequence[FileChange]
    previous_identities: KnownIdentities
    created_sources: Sequence[DeckSource]


class EditTransaction:
    """Collects the edits of several files. Use `begin_edit` to get one."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self._documents_by_path: dict[Path, DeckDocument] = {}
        self._other_changes: dict[Path, FileChange] = {}

    def open_document(self, deck_file: DeckFile) -> DeckDocument:
        """Return the document of `deck_file`. Raise ReadOnlyDeckError if an update would overwrite an edit of it."""
        if get_read_only_reason(source := self.collection.sources_by_id[deck_file.source_id]):
            raise ReadOnlyDeckError(source)
        if (path := self.collection.get_deck_path(deck_file)) not in self._documents_by_path:
            self._documents_by_path[path] = DeckDocument.from_file(self.collection, deck_file)
        return self._documents_by_path[path]

    def create_document(self, deck_name: str) -> DeckDocument:
        """Return the document of a new managed deck with the full name `deck_name`."""
        directory = self.collection.paths.decks_directory
        used_names = {path.name.casefold() for path in (*directory.glob("*"), *self._documents_by_path)}
        path = directory / reserve_unique_file_name(deck_name, used_names)
        self._documents_by_path[path] = DeckDocument.from_name(path, deck_name)
        return self._documents_by_path[path]

    def read_file(self, path: Path) -> bytes | None:
        """Return the content that `path` will have after the commit, or None if it will not exist."""
        if path in self._other_changes:
            return self._other_changes[path].new_content
        return path.read_bytes() if path.exists() else None

    def write_file(self, path: Path, content: bytes) -> None:
        """Write `content` to `path`, which is no open document, as part of the commit."""
        old_content = self._other_changes[path].old_content if path in self._other_changes else self.read_file(path)
        self._other_changes[path] = FileChange(path, old_content, content)

    def commit(self, card_ids: Iterable[int] = (), *, keeps_due_dates: bool = True) -> EditResult:
        """Write the files and index them. `card_ids` are the cards that the user changed."""
        # A file that gains cards or media is written first, so that they are in some file at every moment.
        documents = sorted(self._documents_by_path.values(), key=lambda document: document.has_removed_blocks)
        edits = [(document, document.render()) for document in documents]
        deck_changes = [FileChange(document.path, document.content, edit.content) for document, edit in edits]
        changes = [new for new in (*self._other_changes.values(), *deck_changes) if new.old_content != new.new_content]
        old_blocks = {document.path: edit.old_card_ids_by_block for document, edit in edits}
        identities = KnownIdentities(
            card_ids={card_id for blocks in old_blocks.values() for ids in blocks.values() for card_id in ids},
            card_ids_by_path={document.path: edit.new_card_ids_by_block for document, edit in edits},
            keeps_due_dates=keeps_due_dates,
        )
        new_names = [document.path.name for document in documents if document.content is None]
        created_sources = [add_source(self.collection.db, SourceKind.MANAGED, name) for name in new_names]
        _apply_changes(self.collection, changes, identities)
        return EditResult(
            card_ids=list(card_ids),
            file_changes=changes,
            previous_identities=replace(identities, card_ids_by_path=old_blocks),
            created_sources=created_sources,
        )


@contextmanager
def begin_edit(collection: Collection) -> Iterator[EditTransaction]:
    """Take the write lock and refresh `collection`. If the block raises, no file and no row is changed."""
    recover_transaction(collection.db, collection.paths)
    try:
        with pause_garbage_collection(), open_transaction(collection):
            collection.refresh()
            yield EditTransaction(collection)
    except OSError as error:
        location = error.filename2 or error.filename or "A deck"
        raise QuizappError(f"{location} cannot be written ({error.strerror}). Nothing was changed.") from error
    finally:
        recover_transaction(collection.db, collection.paths)


def undo_edit(collection: Collection, result: EditResult) -> None:
    """Restore the files and cards of `result`. Raise QuizappError if one of the files has changed since."""
    changes = [FileChange(path, new, old) for path, old, new in reversed(result.file_changes)]
    with begin_edit(collection):
        for source in result.created_sources:
            set_source_removed(collection.db, source, is_removed=True)
        _apply_changes(collection, changes, result.previous_identities)
    deleted_file_directories = {path.parent for path, _, content in changes if content is None}
    for directory in deleted_file_directories - {collection.paths.decks_directory}:
        with suppress(OSError):  # it has other files
            directory.rmdir()


def _apply_changes(collection: Collection, changes: Sequence[FileChange], identities: KnownIdentities) -> None:
    """Install `changes` and index them. Raise QuizappError if that makes a card invalid."""
    previous_errors = _count_errors(collection, identities)
    files = FileTransaction(collection.db, collection.paths)
    paths_by_target: dict[Path, Path] = {}
    for path, old_content, new_content in changes:
        if (alias := paths_by_target.setdefault(path.resolve(), path)) != path:
            raise QuizappError(f"{alias} and {path} are one file, through a symbolic link. Nothing was changed.")
        if path.exists() and not os.access(path, os.W_OK):  # a rename would ignore the permissions
            raise QuizappError(f"{path} is read-only. Nothing was changed.")
        files.stage_replacement(path, old_content, new_content)
    files.install_staged_files()
    collection.refresh(identities)
    for message in _count_errors(collection, identities) - previous_errors:
        raise QuizappError(f"{message} Nothing was changed.")


def _count_errors(collection: Collection, identities: KnownIdentities) -> Counter[str]:
    return Counter(
        error.message
        for deck_file in list_deck_files(collection.db)
        if deck_file.errors and collection.get_deck_path(deck_file) in identities.card_ids_by_path
        for error in deck_file.errors
        if error.line_number
    )
