"""The values that decide which deck files are indexed: the sources, and the decks that were removed from them."""

from typing import Any, override

from quizapp.collection.source_paths import REMOVED_FILE_SIGNATURE, normalize_repository_url, redact_url_credentials
from quizapp.collection.sync.replica.files import is_synced_path
from quizapp.collection.sync.replica.values import ValueKind, ValueName, ValuesByName
from quizapp.storage.decks import (
    DeckFile,
    DeckSource,
    SourceKind,
    add_source,
    archive_decks,
    hide_decks,
    list_deck_files,
    list_sources,
    set_source_removed,
)
from quizapp.storage.sync_records import has_records_in

_BUILTIN_NAME = (SourceKind.BUILTIN.value, "builtin")


def get_source_value_name(source: DeckSource) -> ValueName:
    is_git = source.kind is SourceKind.GIT
    return source.kind.value, normalize_repository_url(source.location) if is_git else source.location


class SourceValues(ValueKind):
    """The location of each active managed or git source, without credentials.

    The built-in course is active by default, so it has a value only while it is removed.
    """

    name = "sources"

    @override
    def read_values(self) -> ValuesByName:
        values = {
            get_source_value_name(source): redact_url_credentials(source.location)
            for source in list_sources(self.db)
            if not source.is_removed and source.kind is not SourceKind.PATH
        }
        if not values.pop(_BUILTIN_NAME, None):
            values[_BUILTIN_NAME] = "removed"
        return {name: value for name, value in values.items() if self.is_valid(name, value)}

    @override
    def is_valid(self, name: ValueName, value: Any) -> bool:
        match name, value:
            case [SourceKind.MANAGED, str(location)], _:
                return is_synced_path(location) and value in (location, None)
            case [SourceKind.GIT, str()], str() | None:
                return True
        return name == _BUILTIN_NAME

    @override
    def is_always_new(self, name: ValueName) -> bool:
        return name != _BUILTIN_NAME

    @override
    def write_value(self, name: ValueName, value: Any) -> bool:
        kind, location = SourceKind(name[0]), name[1]
        sources = [old for old in list_sources(self.db) if not old.is_removed and get_source_value_name(old) == name]
        if (value is None) != (kind is SourceKind.BUILTIN):
            for source in sources:
                set_source_removed(self.db, source, is_removed=True)
        elif not sources:
            # A git source waits for `fetch_missing_clones`, and a managed one for its files.
            if kind is SourceKind.GIT or (kind is SourceKind.MANAGED and not has_records_in(self.db, location)):
                return False
            add_source(self.db, kind, location)
        return True


class RemovedDeckValues(ValueKind):
    """True for each file that was removed from a source of several, by the source's name and the file's path."""

    name = "removed_decks"

    @override
    def read_values(self) -> ValuesByName:
        return {name: True for name, file in self._list_deck_files() if file.file_signature == REMOVED_FILE_SIGNATURE}

    @override
    def is_valid(self, name: ValueName, value: Any) -> bool:
        return list(map(type, name)) == [str, str, str]

    @override
    def write_value(self, name: ValueName, value: Any) -> bool:
        deck_files = [file for file_name, file in self._list_deck_files() if file_name == name]
        if value is None:
            hide_decks(self.db, [file.id for file in deck_files if file.file_signature == REMOVED_FILE_SIGNATURE], "")
            return True
        archive_decks(self.db, [file.id for file in deck_files])
        hide_decks(self.db, [file.id for file in deck_files], REMOVED_FILE_SIGNATURE)
        return bool(deck_files)

    def _list_deck_files(self) -> list[tuple[ValueName, DeckFile]]:
        sources = {source.id: source for source in list_sources(self.db) if source.kind is not SourceKind.PATH}
        return [
            ((*get_source_value_name(sources[file.source_id]), file.path), file)
            for file in list_deck_files(self.db)
            if file.source_id in sources
        ]
