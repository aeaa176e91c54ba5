"""The hierarchy of deck names that the user sees, and lookup by name."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from quizapp.collection.source_paths import get_source_name
from quizapp.config import DECK_NAME_SEPARATOR
from quizapp.errors import QuizappError
from quizapp.storage.decks import DeckFile, DeckSource, SourceKind
from quizapp.typeset import strip_control_characters
lazy from quizapp.text import find_closest_match

_DIGITS_PATTERN = re.compile(r"(\d{1,18})")
_MAX_LISTED_MATCH_COUNT = 8


@dataclass(eq=False)
class DeckNode:
    """A deck and its subdecks. A deck that only groups subdecks has no `files`."""

    name_parts: tuple[str, ...]
    files: list[DeckFile] = field(default_factory=list)
    children: dict[str, DeckNode] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return DECK_NAME_SEPARATOR.join(self.name_parts)

    def walk(self) -> Iterator[DeckNode]:
        """Yield this deck and its descendants in preorder, which is the order in which they are taught."""
        yield self
        for child in self.children.values():
            yield from child.walk()

    def get_subtree_files(self) -> list[DeckFile]:
        return [deck_file for node in self.walk() for deck_file in node.files]

    def get_subtree_deck_ids(self) -> list[int]:
        return [deck_file.id for deck_file in self.get_subtree_files()]

    def get_or_create_child(self, name: str) -> DeckNode:
        if name not in self.children:
            self.children[name] = DeckNode((*self.name_parts, name))
        return self.children[name]


class DeckTree:
    """The visible deck files, nested by source, directory and `::`-separated deck name."""

    def __init__(self, sources: Iterable[DeckSource], deck_files: Iterable[DeckFile]) -> None:
        self.root = DeckNode(())
        self.nodes_by_deck_id: dict[int, DeckNode] = {}
        sources = list(sources)
        self._source_names_by_id = {source.id: get_source_name(source) for source in sources}
        visible_files = [deck_file for deck_file in deck_files if deck_file.is_visible]
        self._file_counts_by_name = Counter(map(_get_name_key, visible_files))
        for deck_file in _sort_deck_files(visible_files, sources):
            self._insert_file(deck_file)

    def find_deck(self, name: str) -> DeckNode:
        """Return the result of `find_optional_deck`. Raise QuizappError if `name` matches no deck."""
        if deck := self.find_optional_deck(name):
            return deck
        raise QuizappError(f"There is no deck named {name!r}. {_suggest_deck_name(name, list(self.root.walk())[1:])}")

    def find_optional_deck(self, name: str) -> DeckNode | None:
        """Find a deck by its full name, a suffix of that name or its file stem. The last two ignore case.

        Raise QuizappError if `name` matches several decks.
        """
        nodes = [node for node in self.root.walk() if node.name_parts]
        folded_name = name.casefold().strip()
        suffix = DECK_NAME_SEPARATOR + folded_name
        suffixes = (suffix, suffix.replace("/", DECK_NAME_SEPARATOR))
        for is_match in (
            lambda node: node.name == name,
            lambda node: (DECK_NAME_SEPARATOR + node.name.casefold()).endswith(suffixes),
            lambda node: any(self._get_file_stem(deck_file).casefold() == folded_name for deck_file in node.files),
        ):
            matches = list(filter(is_match, nodes))
            if len(matches) == 1:
                return matches[0]
            if matches:
                names = ", ".join(repr(node.name) for node in matches[:_MAX_LISTED_MATCH_COUNT])
                raise QuizappError(f"{name!r} is ambiguous: it matches {names}.")
        return None

    def find_deck_by_full_name(self, name: str) -> DeckNode | None:
        """Find the deck with the full name `name`, in another letter case if there is no exact match."""
        nodes = (node for node in self.root.walk() if node.name_parts and node.name.casefold() == name.casefold())
        return min(nodes, key=lambda node: node.name != name, default=None)

    def _get_file_stem(self, deck_file: DeckFile) -> str:
        path = deck_file.path or self._source_names_by_id[deck_file.source_id]
        return path.rpartition("/")[2].rpartition(".")[0]

    def _insert_file(self, deck_file: DeckFile) -> None:
        name_parts = get_name_parts(deck_file, self._source_names_by_id[deck_file.source_id])
        # Files of one directory that share a name, such as the chapters of a book, are subdecks of that deck.
        if self._file_counts_by_name[_get_name_key(deck_file)] > 1:
            file_stem = _normalize_name_part(self._get_file_stem(deck_file))
            name_parts += [file_stem] if file_stem != name_parts[-1] else []
        *parent_names, base_name = name_parts
        parent = self.root
        for parent_name in parent_names:
            parent = parent.get_or_create_child(parent_name)
        # Other files with the same deck name remain separate decks.
        node, copy_number = parent.get_or_create_child(base_name), 1
        while node.files:
            copy_number += 1
            node = parent.get_or_create_child(f"{base_name} ({copy_number})")
        node.files.append(deck_file)
        self.nodes_by_deck_id[deck_file.id] = node


def get_natural_sort_key(path: str) -> list[str | int]:
    """Return a key that sorts `path` numerically, so that week2 precedes week10."""
    segments = _DIGITS_PATTERN.split(path.casefold().removesuffix(".md").replace("/", "\0"))
    return [int(segment) if index % 2 else segment for index, segment in enumerate(segments)]


def get_name_parts(deck_file: DeckFile, source_name: str) -> list[str]:
    """Return the levels of the full name of `deck_file`: its directories, unless its own name starts with `::`."""
    directory_names = [source_name, *deck_file.path.split("/")[:-1]] if deck_file.path else []
    deck_names = [part.strip() for part in deck_file.name.split(DECK_NAME_SEPARATOR)]
    if deck_file.name.startswith(DECK_NAME_SEPARATOR):
        directory_names, deck_names = [], deck_names[1:]
    # Spanish/Spanish.md is the deck Spanish, not Spanish::Spanish.
    parts = directory_names + (deck_names[1:] if deck_names[:1] == directory_names[-1:] else deck_names)
    return list(map(_normalize_name_part, parts))


def _sort_deck_files(deck_files: Iterable[DeckFile], sources: Iterable[DeckSource]) -> list[DeckFile]:
    """Return `deck_files` in the order in which their `sources` were added, and then by path.

    Managed files with one deck name are ordered by file name, so that they get the same numbers on every device.
    """
    locations = {source.id: source.location for source in sources if source.kind is SourceKind.MANAGED}
    first_source_ids: dict[str, int] = {}

    def get_sort_key(file: DeckFile) -> tuple[int, list[str | int]]:
        if file.path or file.source_id not in locations:
            return file.source_id, get_natural_sort_key(file.path)
        return first_source_ids.setdefault(file.name, file.source_id), get_natural_sort_key(locations[file.source_id])

    return sorted(sorted(deck_files, key=lambda file: file.source_id), key=get_sort_key)


def _normalize_name_part(name: str) -> str:
    return " ".join(strip_control_characters(name).split()) or "unnamed"


def _get_name_key(deck_file: DeckFile) -> tuple[int, str, str]:
    return deck_file.source_id, deck_file.path.rpartition("/")[0], deck_file.name


def _suggest_deck_name(name: str, nodes: Sequence[DeckNode]) -> str:
    base_names = [node.name_parts[-1] for node in nodes]
    substring_matches = (base_name for base_name in base_names if name.casefold() in base_name.casefold())
    suggestion = next(substring_matches, None) or find_closest_match(name, base_names)
    return f"Did you mean {suggestion!r}?" if suggestion else "`quizapp due` lists the decks."
