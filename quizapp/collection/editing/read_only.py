"""Decks that an update would overwrite, and the editable copy that replaces one."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.collection.names import reserve_unique_file_name
from quizapp.collection.source_paths import get_source_name
from quizapp.collection.sources.registry import open_transaction
from quizapp.errors import QuizappError
from quizapp.storage.decks import DeckSource, SourceKind, list_sources, relocate_source

_READ_ONLY_REASONS = {
    SourceKind.BUILTIN: "is the built-in course, so the next version of quizapp would overwrite your edits",
    SourceKind.GIT: "comes from a git repository, so its next update would overwrite your edits",
}


class ReadOnlyDeckError(QuizappError):
    """An edit needs `create_editable_copy` of `source` first."""

    def __init__(self, source: DeckSource) -> None:
        super().__init__(get_read_only_reason(source))
        self.source = source


def get_read_only_reason(source: DeckSource) -> str:
    """Return why edits to `source` would be overwritten, or "" if it is editable."""
    if source.kind not in _READ_ONLY_REASONS:
        return ""
    return (
        f"{get_source_name(source)} {_READ_ONLY_REASONS[source.kind]}. "
        "You can edit a copy of your own, which keeps your progress but gets no more updates."
    )


def is_read_only(collection: Collection, deck: DeckNode) -> bool:
    """Return whether the file of `deck` is read-only or, if it only groups subdecks, all their files are."""
    deck_files = deck.files or deck.get_subtree_files()
    sources = {collection.sources_by_id[deck_file.source_id] for deck_file in deck_files}
    return bool(sources) and all(source.kind in _READ_ONLY_REASONS for source in sources)


def create_editable_copy(collection: Collection, source: DeckSource) -> Path:
    """Copy all of `source` into the decks directory, point the collection at the copy, and return its path."""
    decks_directory = collection.paths.decks_directory
    decks_directory.mkdir(exist_ok=True)
    used_paths = [*decks_directory.iterdir(), *map(collection.get_source_root, collection.sources_by_id)]
    used_names = {path.name.casefold() for path in used_paths if path.parent == decks_directory}
    copy_directory = decks_directory / reserve_unique_file_name(get_source_name(source), used_names, suffix="")
    with TemporaryDirectory(prefix=".", dir=decks_directory) as temporary_directory:
        ignore = shutil.ignore_patterns(".git", "__pycache__", "__init__.py")
        root, staged_copy = collection.get_source_root(source.id), Path(temporary_directory, "copy")
        # `copyfile` and `chmod` drop the permissions of a read-only installation.
        shutil.copytree(root, staged_copy, symlinks=True, ignore=ignore, copy_function=shutil.copyfile)
        staged_copy.chmod(0o755)
        try:
            with open_transaction(collection):
                staged_copy.rename(copy_directory)
                relocate_source(collection.db, source, SourceKind.MANAGED, copy_directory.name)
                collection.refresh()
        except BaseException:
            # An interrupt can arrive after the commit, and then the collection needs the copy.
            if not staged_copy.exists() and source in list_sources(collection.db):
                copy_directory.rename(staged_copy)
            raise
    return copy_directory
