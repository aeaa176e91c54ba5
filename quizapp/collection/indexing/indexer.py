"""Detect changed deck files and reindex them. Detection runs on every startup, so it reads only file metadata."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import count
from pathlib import Path

from quizapp.collection.deck_tree import get_natural_sort_key
from quizapp.collection.file_transaction import recover_transaction_if_unlocked, roll_back_uncommitted_files
from quizapp.collection.indexing.identities import KnownIdentities
from quizapp.collection.indexing.reconciler import CardChangeCounts, apply_deck_diffs
from quizapp.collection.source_paths import (
    DELETED_FILE_SIGNATURE,
    REMOVED_FILE_SIGNATURE,
    UNREACHABLE_FILE_SIGNATURE,
    get_source_root,
    resolve_deck_path,
    scan_file_signatures,
)
from quizapp.config import DataPaths
from quizapp.errors import QuizappError
from quizapp.scheduling.study_day import ReviewTime
from quizapp.storage.database import Database
from quizapp.storage.decks import (
    DeckFile,
    DeckSource,
    SourceKind,
    get_next_deck_id,
    list_deck_files,
    list_sources,
    save_deck_file,
)
lazy from quizapp.cards.deck import BudgetedCardValidator
lazy from quizapp.cards.diagnostics import DeckError
lazy from quizapp.cards.parsing.splitter import parse_release_date, read_deck_text
lazy from quizapp.collection.indexing.diff import DeckDiff, diff_deck_file, diff_unavailable_file

_RELEASE_DATE_SEPARATOR = " until "  # stored: the signature of a withheld deck ends with its release date


@dataclass(frozen=True, kw_only=True)
class SourceScan:
    """The deck files that one source currently has on disk."""

    source: DeckSource
    root: Path
    file_signatures: dict[str, str]  # by path relative to `root`
    error_message: str  # why the source cannot be listed, or ""

    def get_file_signature(self, path: str) -> str:
        """Return the signature of `path`, or a sentinel if the file is deleted or unreachable."""
        if self.error_message:
            return UNREACHABLE_FILE_SIGNATURE
        return self.file_signatures.get(path, DELETED_FILE_SIGNATURE)


def scan_sources(db: Database, paths: DataPaths) -> list[SourceScan]:
    """Scan every source, after rolling back the files of a killed import so that they are not indexed."""
    recover_transaction_if_unlocked(db, paths)
    return [_scan_source(source, get_source_root(source, paths)) for source in list_sources(db)]


def is_index_up_to_date(scans: Sequence[SourceScan], deck_files: Sequence[DeckFile]) -> bool:
    files_by_source_id = _group_files_by_source(deck_files)
    return not any(_find_changed_paths(scan, files_by_source_id[scan.source.id]) for scan in scans)


def reindex_changed_files(
    db: Database, paths: DataPaths, review_time: ReviewTime, identities: KnownIdentities
) -> CardChangeCounts:
    """Parse the changed deck files and update their stored cards, in one transaction."""
    with db.begin_transaction():
        roll_back_uncommitted_files(db, paths)
        files_by_source_id = _group_files_by_source(list_deck_files(db))
        first_new_deck_id = get_next_deck_id(db)
        new_deck_ids, validator = count(first_new_deck_id), BudgetedCardValidator()
        diffs = [
            _diff_if_released(db, deck_file, scan, validator, identities)
            if deck_file.path in scan.file_signatures
            else diff_unavailable_file(db, deck_file, scan.error_message)
            for scan in scan_sources(db, paths)
            for deck_file in _iterate_files_to_reindex(scan, files_by_source_id[scan.source.id], new_deck_ids)
        ]
        for diff in diffs:
            if diff.deck_file.id >= first_new_deck_id:  # a card's key depends on the row of its deck
                save_deck_file(db, diff.deck_file, diff.settings, [])
        changes = apply_deck_diffs(db, diffs, review_time, identities)
        for diff in diffs:
            deck_file = replace(diff.deck_file, is_visible=diff.is_visible, errors=sorted(diff.errors))
            save_deck_file(db, deck_file, diff.settings, diff.topics)
    return changes


def _diff_if_released(
    db: Database, deck_file: DeckFile, scan: SourceScan, validator: BudgetedCardValidator, identities: KnownIdentities
) -> DeckDiff:
    """Diff `deck_file`, or treat it as absent if it is a draft or its release date is in the future."""
    try:
        text = read_deck_text(resolve_deck_path(scan.root, deck_file.path))
    except QuizappError as error:
        return diff_unavailable_file(db, deck_file, error.message if isinstance(error, DeckError) else str(error))
    release_date, errors = parse_release_date(text)
    if release_date <= date.today():
        # A deck that was created in the app is listed before it has a card.
        is_listed_if_empty = scan.source.kind is SourceKind.MANAGED and not deck_file.path
        return diff_deck_file(
            db, deck_file, scan.root, text, validator, identities, is_listed_if_empty=is_listed_if_empty
        )
    signature = f"{deck_file.file_signature}{_RELEASE_DATE_SEPARATOR}{release_date}"
    return diff_unavailable_file(db, replace(deck_file, file_signature=signature), errors[0].message if errors else "")


def is_withheld(deck_file: DeckFile) -> bool:
    """Return whether `deck_file` was a draft or not yet released when it was indexed."""
    return _RELEASE_DATE_SEPARATOR in deck_file.file_signature


def _get_valid_signature(deck_file: DeckFile) -> str:
    """Return the signature with which `deck_file` needs no reindexing, or "" once its release date has come."""
    signature, _, release_date = deck_file.file_signature.partition(_RELEASE_DATE_SEPARATOR)
    return "" if release_date and date.fromisoformat(release_date) <= date.today() else signature


def _scan_source(source: DeckSource, root: Path) -> SourceScan:
    signatures, error_message = {}, ""
    try:
        if not source.is_removed:
            signatures = scan_file_signatures(root)
    except OSError as error:
        error_message = f"It cannot be read ({error.strerror})."
    except QuizappError as error:
        error_message = str(error)
    return SourceScan(source=source, root=root, file_signatures=signatures, error_message=error_message)


def _group_files_by_source(deck_files: Sequence[DeckFile]) -> dict[int, dict[str, DeckFile]]:
    """Index `deck_files` by source id and then by path."""
    files_by_source_id: dict[int, dict[str, DeckFile]] = defaultdict(dict)
    for deck_file in deck_files:
        files_by_source_id[deck_file.source_id][deck_file.path] = deck_file
    return files_by_source_id


def _find_changed_paths(scan: SourceScan, stored_files: dict[str, DeckFile]) -> set[str]:
    changed_paths = {
        path
        for path, deck_file in stored_files.items()
        if _get_valid_signature(deck_file) not in (REMOVED_FILE_SIGNATURE, scan.get_file_signature(path))
        and not (deck_file.file_signature == DELETED_FILE_SIGNATURE and scan.error_message)
    }
    return changed_paths | (scan.file_signatures.keys() - stored_files.keys())


def _iterate_files_to_reindex(
    scan: SourceScan, stored_files: dict[str, DeckFile], new_deck_ids: Iterator[int]
) -> Iterator[DeckFile]:
    """Yield the files of `scan` that need reindexing, in natural order and with their current signatures."""
    if paths := _find_changed_paths(scan, stored_files):
        # An edit to one file can fix a duplicate @id error in another.
        paths.update(
            path for path, file in stored_files.items() if file.errors and file.file_signature != REMOVED_FILE_SIGNATURE
        )
    for path in sorted(paths, key=get_natural_sort_key):
        deck_file = stored_files.get(path) or DeckFile(
            id=next(new_deck_ids),
            source_id=scan.source.id,
            path=path,
            file_signature="",
            name="",
            is_visible=False,
            errors=(),
        )
        yield replace(deck_file, file_signature=scan.get_file_signature(path))
