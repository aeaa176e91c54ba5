"""`Collection`, the entry point to one user's settings, database and deck tree."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from copy import copy
from datetime import UTC, date, datetime
from pathlib import Path
from types import TracebackType
from typing import Self

from quizapp.collection.backups.daily import read_backup_error_message, run_daily_backup_on_exit
from quizapp.collection.backups.swap import open_data_directory
from quizapp.collection.deck_tree import DeckNode, DeckTree
from quizapp.collection.indexing.identities import NO_KNOWN_IDENTITIES, KnownIdentities
from quizapp.collection.indexing.indexer import SourceScan, is_index_up_to_date, reindex_changed_files, scan_sources
from quizapp.collection.indexing.reconciler import CardChangeCounts
from quizapp.collection.source_paths import UNREACHABLE_FILE_SIGNATURE, get_source_root
from quizapp.config import DataPaths, read_settings
from quizapp.errors import QuizappError
from quizapp.scheduling.study_day import ReviewTime, get_study_day
from quizapp.storage.backup_files import BackupReason
from quizapp.storage.conflicts import open_without_checkpoint
from quizapp.storage.database import Database
from quizapp.storage.decks import DeckFile, DeckSource, SourceKind, add_source, list_deck_files, list_sources
from quizapp.storage.lifecycle import is_missing_or_empty, open_database
from quizapp.storage.sessions import DatabaseSession, check_before_opening, check_running_sessions
from quizapp.typeset import strip_control_characters
lazy from quizapp.collection.backups.create import create_backup


class Collection:
    """An open collection, which holds a shared lock on its data directory until it is closed.

    As a context manager, it also runs the daily backup on exit, where that does not delay the first card.
    """

    deck_tree: DeckTree
    sources_by_id: dict[int, DeckSource]
    error_messages: list[str]  # "path:line: message" for everything that failed to load
    backup_error_message: str  # if not empty, also the first of `error_messages`

    def __init__(self, paths: DataPaths | None = None) -> None:
        """Open the collection at `paths` and index its changed files, recording the result in `startup_changes`."""
        self.paths = paths or DataPaths.from_environment()
        with ExitStack() as exit_stack:
            check_before_opening(self.paths)
            exit_stack.callback(open_data_directory(self.paths).close)
            check_running_sessions(self.paths)
            self.settings = read_settings(self.paths.config_path)
            self.db = open_database(self.paths.database_path, self._back_up_before_migration)
            exit_stack.callback(self.db.close)
            self._session = exit_stack.enter_context(closing(DatabaseSession(self.db, self.paths)))
            self.startup_changes = self._refresh_on_startup()
            self._exit_stack = exit_stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.close()
        if not isinstance(error, Exception):
            run_daily_backup_on_exit(self.paths, self.settings)

    def close(self) -> None:
        self._exit_stack.close()

    @contextmanager
    def open_in_current_thread(self) -> Iterator[Self]:
        """Yield a shallow copy with its own connection, since SQLite binds a connection to one thread."""
        thread_collection = copy(self)
        self._session.check_files_from_thread()
        with closing(open_without_checkpoint(self.db.path)) as thread_collection.db:
            thread_collection.db.before_write = self._session.check_files_from_thread
            yield thread_collection

    def get_review_time(self) -> ReviewTime:
        """Return the current time and the study day that contains it."""
        now = datetime.now(UTC)
        return ReviewTime(now, get_study_day(now, self.settings.day_starts_at))

    @property
    def today(self) -> date:
        """The current study day."""
        return self.get_review_time().study_day

    def refresh(self, identities: KnownIdentities = NO_KNOWN_IDENTITIES) -> CardChangeCounts:
        """Reindex the changed deck files and rebuild `deck_tree`. Write nothing if no file changed."""
        scans, deck_files = scan_sources(self.db, self.paths), list_deck_files(self.db)
        changes = CardChangeCounts()
        if not is_index_up_to_date(scans, deck_files):
            changes = reindex_changed_files(self.db, self.paths, self.get_review_time(), identities)
            deck_files = list_deck_files(self.db)
        self.sources_by_id = {source.id: source for source in list_sources(self.db)}
        self.deck_tree = DeckTree(self.sources_by_id.values(), deck_files)
        self.backup_error_message = read_backup_error_message(self.paths)
        self.error_messages = self._format_error_messages(scans, deck_files)
        return changes

    def get_source_root(self, source_id: int) -> Path:
        return get_source_root(self.sources_by_id[source_id], self.paths)

    def get_deck_path(self, deck_file: DeckFile) -> Path:
        return self.get_source_root(deck_file.source_id) / deck_file.path

    def find_deck_at_path(self, path: Path) -> DeckNode | None:
        decks = self.deck_tree.nodes_by_deck_id.values()
        return next((deck for deck in decks if self.get_deck_path(deck.files[0]) == path), None)

    def _back_up_before_migration(self, db: Database) -> None:
        create_backup(self.paths, BackupReason.BEFORE_MIGRATION)

    def _refresh_on_startup(self) -> CardChangeCounts:
        """Refresh the collection. On the first run, add the built-in course without reporting it as a change."""
        if list_sources(self.db):
            return self.refresh()
        with self.db.begin_transaction():
            add_source(self.db, SourceKind.BUILTIN, "builtin")
            self.refresh()
        return CardChangeCounts()

    def _format_error_messages(self, scans: list[SourceScan], deck_files: list[DeckFile]) -> list[str]:
        messages = [
            f"{scan.root}: {scan.error_message} Its cards and their progress are kept until it is available again. "
            "If it has moved, `quizapp add` it again; if it was deleted, `quizapp remove` it."
            for scan in scans
            if scan.error_message
        ]
        messages += [
            f"{self.get_deck_path(deck_file)}{f':{line_number}' if line_number else ''}: {message}"
            for deck_file in deck_files
            if deck_file.file_signature != UNREACHABLE_FILE_SIGNATURE
            for line_number, message in deck_file.errors
        ]
        return [strip_control_characters(message) for message in (self.backup_error_message, *messages) if message]


def load_deck_tree_read_only(paths: DataPaths) -> DeckTree:
    """Return the decks as last indexed, without migrating, indexing or backing up. On error, return an empty tree."""
    with suppress(QuizappError, OSError):
        if not is_missing_or_empty(paths.database_path):
            with closing(open_without_checkpoint(paths.database_path)) as db:
                return DeckTree(list_sources(db), list_deck_files(db))
    return DeckTree((), ())
