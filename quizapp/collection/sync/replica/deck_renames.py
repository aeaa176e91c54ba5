"""Find the decks that received front matter renames, so that their options and plans can follow."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from quizapp.cards.parsing.splitter import split_deck
from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode, DeckTree
from quizapp.collection.sync.replica.files import list_managed_deck_files
from quizapp.collection.sync.replica.records import read_records
from quizapp.collection.sync.replica.segments import get_current_version, get_header_id
from quizapp.storage.decks import list_deck_files

type NameParts = tuple[str, ...]


def find_deck_renames(collection: Collection, deck_paths: Iterable[str]) -> dict[NameParts, NameParts]:
    """Return the new name of each deck that the records of `deck_paths` rename, by its name in `collection.deck_tree`.

    Call this before the files are reindexed. A name that exists both before and after is never part of a rename.
    """
    old_tree, deck_files_by_path = collection.deck_tree, list_managed_deck_files(collection)
    headers = read_records(collection.db, map(get_header_id, deck_files_by_path.keys() & deck_paths))
    renamed_files = {}
    for header in headers.values():
        for file in deck_files_by_path.get(header.path, ()) if header.versions else ():
            if (name := split_deck(get_current_version(header).text, Path(header.path).stem).name) != file.name:
                renamed_files[file.id] = replace(file, name=name)
    if not renamed_files:
        return {}
    new_files = [renamed_files.get(file.id, file) for file in list_deck_files(collection.db)]
    new_tree = DeckTree(collection.sources_by_id.values(), new_files)
    old_names, new_names = ({deck.name_parts for deck in tree.root.walk()} for tree in (old_tree, new_tree))
    return {
        deck.name_parts: new_name
        for deck in old_tree.root.walk()
        if deck.name_parts not in new_names
        and (new_name := _find_new_name(deck, new_tree))
        and new_name not in old_names
    }


def _find_new_name(deck: DeckNode, new_tree: DeckTree) -> NameParts:
    """Return the name of `deck` in `new_tree`, or () if it has none. A deck with no file follows its subdecks."""
    if deck.files:
        new_deck = new_tree.nodes_by_deck_id.get(deck.files[0].id)
        return new_deck.name_parts if new_deck else ()
    parent_names = {_find_new_name(child, new_tree)[:-1] for child in deck.children.values()}
    return parent_names.pop() if len(parent_names) == 1 else ()
