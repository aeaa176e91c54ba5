"""Add deck sources to the collection and remove them. Removal archives cards and never deletes a file."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.collection.indexing.indexer import is_withheld
from quizapp.collection.indexing.reconciler import CardChangeCounts
from quizapp.collection.source_paths import (
    NON_UTF8_PATH_MESSAGE,
    REMOVED_FILE_SIGNATURE,
    build_no_cards_error,
    get_source_name,
    get_source_root,
    is_within_source,
    normalize_repository_url,
    redact_url_credentials,
    replace_undecodable_bytes,
    to_absolute_path,
    validate_deck_path,
)
from quizapp.errors import QuizappError
from quizapp.storage.decks import (
    DeckFile,
    DeckSource,
    SourceKind,
    add_source,
    archive_decks,
    count_unarchived_cards,
    hide_decks,
    list_deck_files,
    set_source_removed,
)

type _RemovalTargets = tuple[list[DeckSource], list[DeckFile]]  # whole sources, and single files of other sources


class AddSourceResult(NamedTuple):
    deck_files: list[DeckFile]
    changes: CardChangeCounts
    withheld_deck_count: int  # drafts and decks with a future release date, which `deck_files` omits


class RemoveDecksResult(NamedTuple):
    archived_card_count: int
    undo_commands: list[str]


@contextmanager
def open_transaction(collection: Collection) -> Iterator[None]:
    """Run the block in a write transaction. After a rollback, refresh `collection` to discard its stale deck tree."""
    try:
        with collection.db.begin_transaction():
            yield
    except BaseException:
        collection.refresh()
        raise


def add_path_source(collection: Collection, path: Path) -> AddSourceResult:
    """Atomically add the deck file or directory `path`, without copying it.

    If `path` is inside an existing source, restore the decks that were removed from there.
    """
    path = to_absolute_path(path)
    validate_deck_path(path)
    if (decoded_path := replace_undecodable_bytes(str(path))) != str(path):
        raise QuizappError(f"{decoded_path}: {NON_UTF8_PATH_MESSAGE}")
    with open_transaction(collection):
        result = index_source_decks(collection, _find_or_create_source(collection, path), path)
        _remove_moved_sources(collection)
        return result


def add_builtin_source(collection: Collection) -> AddSourceResult:
    with open_transaction(collection):
        source = add_source(collection.db, SourceKind.BUILTIN, "builtin")
        return index_source_decks(collection, source, get_source_root(source, collection.paths))


def index_source_decks(collection: Collection, source: DeckSource, path: Path) -> AddSourceResult:
    """Index the decks of `source` under `path`, including removed ones.

    Raise QuizappError if none has cards or awaits its release.
    """
    root, path = to_absolute_path(get_source_root(source, collection.paths)), to_absolute_path(path)

    def is_selected(deck_file: DeckFile) -> bool:
        return deck_file.source_id == source.id and is_within_source(path, root / deck_file.path)

    removed_files = (file for file in list_deck_files(collection.db) if file.file_signature == REMOVED_FILE_SIGNATURE)
    if removed_ids := [file.id for file in removed_files if is_selected(file)]:
        hide_decks(collection.db, removed_ids, file_signature="")  # makes the refresh read them again
    changes = collection.refresh()
    deck_files = list(filter(is_selected, collection.deck_tree.root.get_subtree_files()))
    withheld_deck_count = sum(is_withheld(file) and is_selected(file) for file in list_deck_files(collection.db))
    if not deck_files and not withheld_deck_count:
        raise build_no_cards_error(path, [error for error in collection.error_messages if error.startswith(str(path))])
    return AddSourceResult(deck_files, changes, withheld_deck_count)


def remove_decks(collection: Collection, name: str) -> RemoveDecksResult:
    """Archive the cards of `name`, which is a deck name or the path or URL that was given to `quizapp add`."""
    sources, deck_files = _resolve_removal_targets(collection, name)
    source_ids = {source.id for source in sources}
    source_files = [file for file in list_deck_files(collection.db) if file.source_id in source_ids]
    with open_transaction(collection):
        archived_card_count = archive_decks(collection.db, [file.id for file in source_files + deck_files])
        hide_decks(collection.db, [file.id for file in deck_files], REMOVED_FILE_SIGNATURE)
        for source in sources:
            set_source_removed(collection.db, source, is_removed=True)
        collection.refresh()
    affected_sources = dict.fromkeys([*sources, *(collection.sources_by_id[file.source_id] for file in deck_files)])
    undo_commands = [f"quizapp add {shlex.quote(_format_location(collection, source))}" for source in affected_sources]
    return RemoveDecksResult(archived_card_count, undo_commands)


def _list_active_sources(collection: Collection) -> list[DeckSource]:
    return [source for source in collection.sources_by_id.values() if not source.is_removed]


def _find_or_create_source(collection: Collection, path: Path) -> DeckSource:
    sources = _list_active_sources(collection)
    roots_by_source = {source: to_absolute_path(collection.get_source_root(source.id)) for source in sources}
    for source, root in roots_by_source.items():
        if is_within_source(root, path):
            return source
    for source, root in roots_by_source.items():
        if is_within_source(path, root):  # the new source replaces it, and card matching transfers its history
            set_source_removed(collection.db, source, is_removed=True)
    if (decks_directory := to_absolute_path(collection.paths.decks_directory)) in path.parents:
        location = path.relative_to(decks_directory).as_posix()
        return add_source(collection.db, SourceKind.MANAGED, location)
    return add_source(collection.db, SourceKind.PATH, str(path))


def _remove_moved_sources(collection: Collection) -> None:
    """Remove each source whose path is missing and whose cards have all been matched in another source."""
    for source in _list_active_sources(collection):
        if source.kind is SourceKind.PATH and not os.path.lexists(source.location):
            deck_ids = (file.id for file in list_deck_files(collection.db) if file.source_id == source.id)
            if not count_unarchived_cards(collection.db, deck_ids):
                set_source_removed(collection.db, source, is_removed=True)
                collection.refresh()


def _resolve_removal_targets(collection: Collection, name: str) -> _RemovalTargets:
    """Interpret `name` as a deck, then as a source, then as a path inside a source."""
    try:
        return _get_deck_removal_targets(collection, collection.deck_tree.find_deck(name))
    except QuizappError:
        if sources := _find_sources(collection, name):
            return sources, []
        path = to_absolute_path(name)
        visible_files = collection.deck_tree.root.get_subtree_files() if name else []
        roots = {id_: to_absolute_path(collection.get_source_root(id_)) for id_ in collection.sources_by_id}
        deck_files = [file for file in visible_files if (roots[file.source_id] / file.path).is_relative_to(path)]
        if deck_files and all(roots[file.source_id] in path.parents for file in deck_files):
            return [], deck_files
        raise


def _get_deck_removal_targets(collection: Collection, node: DeckNode) -> _RemovalTargets:
    deck_files = node.get_subtree_files()
    # A renamed deck can be outside the top-level deck of its source.
    deck_ids = set(node.get_subtree_deck_ids())
    shared_ids = {file.source_id for file in collection.deck_tree.root.get_subtree_files() if file.id not in deck_ids}
    source_ids = dict.fromkeys(
        file.source_id
        for file in deck_files
        if not file.path or (len(node.name_parts) == 1 and file.source_id not in shared_ids)
    )
    sources = [collection.sources_by_id[source_id] for source_id in source_ids]
    return sources, [file for file in deck_files if file.source_id not in source_ids]


def _find_sources(collection: Collection, name: str) -> list[DeckSource]:
    """Find sources by path or URL. An unreachable source, which has no decks in the tree, is also found by name."""
    sources = _list_active_sources(collection)
    locations = {normalize_repository_url(name), str(to_absolute_path(name))}
    matches = [
        source for source in sources if normalize_repository_url(_format_location(collection, source)) in locations
    ]
    if name and matches:
        return matches
    visible_source_ids = {file.source_id for file in collection.deck_tree.root.get_subtree_files()}
    deck_names = {file.source_id: file.name.casefold() for file in list_deck_files(collection.db) if not file.path}
    return [
        source
        for source in sources
        if source.id not in visible_source_ids
        and name.casefold() in (get_source_name(source).casefold(), deck_names.get(source.id))
    ]


def _format_location(collection: Collection, source: DeckSource) -> str:
    """Return the argument with which `quizapp add` adds `source`, without credentials."""
    if source.kind in (SourceKind.BUILTIN, SourceKind.GIT):
        return redact_url_credentials(source.location)
    if source.kind is SourceKind.MANAGED:
        return str(to_absolute_path(collection.paths.decks_directory) / source.location)
    return source.location
