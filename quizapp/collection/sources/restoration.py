"""The reverse of `registry.remove_decks`. The removed decks are derived from the database, not from a session."""

from dataclasses import replace
from itertools import product
from pathlib import Path

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode, DeckTree
from quizapp.collection.source_paths import REMOVED_FILE_SIGNATURE, is_within_source, to_absolute_path
from quizapp.collection.sources.registry import open_transaction
from quizapp.errors import QuizappError
from quizapp.storage.decks import hide_decks, list_deck_files, set_source_removed


def list_removed_decks(collection: Collection) -> list[DeckNode]:
    """Return the topmost removed decks whose files still exist and are not part of another source."""
    sources = collection.sources_by_id
    roots = _get_source_roots(collection)
    removed_files = [
        replace(file, is_visible=True)
        for file in list_deck_files(collection.db)
        if sources[file.source_id].is_removed or file.file_signature == REMOVED_FILE_SIGNATURE
        if (path := roots[file.source_id] / file.path).exists()
        # A source that replaced this one, which is any later or active source with the file, holds its history.
        if not any(
            is_within_source(roots[other.id], path)
            for other in sources.values()
            if other.id != file.source_id and (other.id > file.source_id or not other.is_removed)
        )
    ]
    return _list_missing_subtrees(DeckTree(sources.values(), removed_files).root, collection.deck_tree.root)


def restore_deck(collection: Collection, deck: DeckNode) -> None:
    """Restore the files of `deck`, a node from before its removal or from `list_removed_decks`, with their progress.

    Raise QuizappError if none of them can be read any longer, or if another source overlaps theirs.
    """
    deck_files = deck.get_subtree_files()
    source_ids = {file.source_id for file in deck_files}
    _reject_overlapping_sources(collection, source_ids)
    with open_transaction(collection):
        for source_id in source_ids:
            set_source_removed(collection.db, collection.sources_by_id[source_id], is_removed=False)
        hide_decks(collection.db, deck.get_subtree_deck_ids(), file_signature="")  # makes the refresh read them again
        collection.refresh()
        if not any(file.id in collection.deck_tree.nodes_by_deck_id for file in deck_files):
            raise QuizappError(f"{deck.name} cannot be restored: its files are missing or have no cards.")


def _get_source_roots(collection: Collection) -> dict[int, Path]:
    return {id_: to_absolute_path(collection.get_source_root(id_)) for id_ in collection.sources_by_id}


def _reject_overlapping_sources(collection: Collection, source_ids: set[int]) -> None:
    """Raise QuizappError if an active source shares a file with one of `source_ids`, which would list it twice."""
    roots = _get_source_roots(collection)
    active_ids = {source.id for source in collection.sources_by_id.values() if not source.is_removed}
    for source_id, other_id in product(source_ids - active_ids, active_ids):
        root, other_root = roots[source_id], roots[other_id]
        if is_within_source(root, other_root) or is_within_source(other_root, root):
            raise QuizappError(f"{root} overlaps {other_root}, which was added since. Import it again instead.")


def _list_missing_subtrees(removed: DeckNode, visible: DeckNode) -> list[DeckNode]:
    """Return the topmost descendants of `removed` that have files of their own or no counterpart under `visible`."""
    decks = []
    for name, child in removed.children.items():
        if name in visible.children and not child.files:
            decks += _list_missing_subtrees(child, visible.children[name])
        else:
            decks.append(child)
    return decks
