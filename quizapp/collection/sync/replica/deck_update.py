"""Write deck files from their merged records, and tell the indexer which cards their blocks hold."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set
from functools import cached_property
from pathlib import Path

from quizapp.cards.parsing.splitter import normalize_deck_text, split_deck_file
from quizapp.collection.collection import Collection
from quizapp.collection.indexing.identities import KnownIdentities, SiblingKeysByCardId
from quizapp.collection.source_paths import REMOVED_FILE_SIGNATURE, get_source_root
from quizapp.collection.sync.replica.conflicts import separate_duplicate_cards, split_conflicting_versions
from quizapp.collection.sync.replica.deck_capture import read_indexed_blocks
from quizapp.collection.sync.replica.files import MAX_FILE_BYTES, FileWriter, is_deck_path, list_managed_deck_files
from quizapp.collection.sync.replica.records import (
    KeysBySibling,
    Record,
    RecordChange,
    merge_records,
    read_records,
    read_records_at,
    save_records,
)
from quizapp.collection.sync.replica.segments import RenderedDeck, get_current_version, render_segments
from quizapp.collection.transfer.manifest import GLOBAL_MANIFEST_PATH, list_manifest_blocks
from quizapp.errors import QuizappError
from quizapp.files import encode_like
from quizapp.storage.card_index import read_deck_ids
from quizapp.storage.card_keys import read_card_ids_by_key
from quizapp.storage.cards import read_active_sibling_ids
from quizapp.storage.decks import SourceKind, has_deck_settings, hide_decks, list_sources
from quizapp.storage.sync_values import update_archived_blocks


class IndexedRoots:
    """Maps a path in the decks directory to the root of the source that indexes it."""

    def __init__(self, collection: Collection) -> None:
        sources = [source for source in list_sources(collection.db) if not source.is_removed]
        self._roots_by_location = {
            source.location: get_source_root(source, collection.paths)
            for source in sources
            if source.kind is SourceKind.MANAGED
        }
        self._removed_paths = {
            path
            for path, deck_files in list_managed_deck_files(collection).items()
            for file in deck_files
            if file.file_signature == REMOVED_FILE_SIGNATURE and any(file.source_id == source.id for source in sources)
        }

    def find_root(self, path: str) -> Path | None:
        """Return None if `path` is in no active source, or was removed from its source."""
        locations = () if path in self._removed_paths else (path, *map(Path.as_posix, Path(path).parents))
        return next(filter(None, map(self._roots_by_location.get, locations)), None)


class DeckUpdate:
    """The deck files that one sync rewrites. Call `stage_files`, install the files, and call `index_files`."""

    def __init__(self, collection: Collection, writer: FileWriter, paths: Set[str]) -> None:
        self._collection, self._db, self._writer = collection, collection.db, writer
        self._paths = set(paths)
        self._roots = IndexedRoots(collection)
        self._deck_files_by_path = list_managed_deck_files(collection)
        self._records: dict[int, Record] = {}
        self._card_ids_by_key: dict[int, int] = {}
        self._decks_by_path: dict[str, RenderedDeck] = {}
        self.resolutions: list[RecordChange] = []

    def stage_files(self) -> None:
        """Resolve conflicts, and stage each file whose text changes."""
        self._load_records()
        indexed_paths = set(filter(self._roots.find_root, self._paths))
        indexed_records = (record for record in self._records.values() if record.path in indexed_paths)
        self._save_resolutions(separate_duplicate_cards(indexed_records, self._card_ids_by_key, self._is_as_imported))
        records_by_path = defaultdict(list)
        for record in self._records.values():
            records_by_path[record.path].append(record)
        for path in sorted(self._paths):
            old_content, new_content = self._writer.scan.read_unchanged_file(path), None
            if deck := render_segments(path, records_by_path[path]):
                self._decks_by_path[path] = deck
                new_content = encode_like(deck.text, old_content or b"")
                if len(new_content) > MAX_FILE_BYTES:
                    raise QuizappError(
                        f"With the other devices' cards, {path} would be over {MAX_FILE_BYTES >> 20} MB, "
                        "so nothing was received. Move some of its cards to another deck."
                    )
            self._writer.stage_file(path, old_content, new_content)

    def stage_removed_texts(self, changes: Iterable[RecordChange]) -> list[str]:
        """Stage a copy of the text that `changes` delete or replace. Return a warning for each deck that they empty."""
        removed_texts: list[str] = []
        emptied_paths = set()
        for old, new in changes:
            if old and is_deck_path(old.path):
                removed_texts += {item.text for item in old.versions} - {item.text for item in new.versions} - {""}
                if old.has_cards and not new.versions:
                    emptied_paths.add(old.path)
        if removed_texts:
            self._writer.stage_removed_content("replaced.md", "\n\n".join(removed_texts).encode())
        if emptied_paths:
            emptied_paths -= {record.path for record in self._records.values() if record.has_cards}
        return [
            f"Another device deleted every card of {path}. To undo that, copy "
            f"{self._writer.stage_removed_content(Path(path).name, content)} to {self._writer.scan.directory / path}."
            for path in sorted(emptied_paths)
            if (content := self._writer.scan.read_file(path))
        ]

    def index_files(self) -> None:
        """Refresh the collection, so that each block has exactly the cards that its record names."""
        edited_ids: set[int] = set()
        card_ids_by_path: dict[Path, dict[int, SiblingKeysByCardId]] = {}
        card_keys_by_path: dict[Path, dict[int, KeysBySibling]] = {}
        for path, deck in self._decks_by_path.items():
            if root := self._roots.find_root(path):
                full_path = self._writer.scan.directory / path
                keys_by_block = card_keys_by_path[full_path] = self._find_changed_blocks(path, root, deck, edited_ids)
                card_ids_by_path[full_path] = {
                    index: {card_id: sibling for sibling, card_id in self._resolve_keys(card_keys).items()}
                    for index, card_keys in keys_by_block.items()
                }
                edited_ids.update(card_id for card_ids in card_ids_by_path[full_path].values() for card_id in card_ids)
        edited_ids |= read_active_sibling_ids(self._db, edited_ids)
        # A card can come from a file that did not change, such as a linked one.
        stale_deck_ids = read_deck_ids(self._db, edited_ids) | {
            file.id
            for path in self._decks_by_path
            for file in self._deck_files_by_path.get(path, ())
            if file.file_signature != REMOVED_FILE_SIGNATURE
        }
        hide_decks(self._db, stale_deck_ids, file_signature="")
        identities = KnownIdentities(
            card_ids=edited_ids,
            card_ids_by_path=card_ids_by_path,
            card_keys_by_path=card_keys_by_path,
            keeps_due_dates=True,  # the log entry of the device that made the edit travels
        )
        self._collection.refresh(identities)

    def update_unindexed_cards(self) -> None:
        """Give the archived cards of removed decks their current blocks, by which they match when they return."""
        unindexed_paths = {path for path in self._decks_by_path if not self._roots.find_root(path)}
        texts_by_key = {
            key: normalize_deck_text(version.text).lstrip()
            for record in self._records.values()
            if record.path in unindexed_paths
            for version in record.versions
            for key in version.card_keys.values()
        }
        card_ids_by_key = read_card_ids_by_key(self._db, texts_by_key)
        update_archived_blocks(self._db, {card_id: texts_by_key[key] for key, card_id in card_ids_by_key.items()})

    def _is_as_imported(self, block_text: str) -> bool:
        return block_text in self._imported_blocks

    @cached_property
    def _imported_blocks(self) -> set[str]:
        content = self._writer.staged_manifest or self._writer.scan.read_file(GLOBAL_MANIFEST_PATH)
        return list_manifest_blocks(content) if content else set()

    def _load_records(self) -> None:
        """Load the records of the paths, and add the path of each other managed file that has one of their cards."""
        paths_by_deck_id = {file.id: path for path, files in self._deck_files_by_path.items() for file in files}
        pending_paths = set(self._paths)
        while pending_paths:
            records = read_records_at(self._db, pending_paths)
            self._records |= records
            resolutions = [
                new for record in records.values() for new in split_conflicting_versions(record, self._is_as_imported)
            ]
            moved_paths = self._save_resolutions(resolutions)
            card_ids_by_key = self._load_card_ids([*records.values(), *resolutions])
            deck_ids = read_deck_ids(self._db, card_ids_by_key.values()) & paths_by_deck_id.keys()
            pending_paths = (moved_paths | {paths_by_deck_id[deck_id] for deck_id in deck_ids}) - self._paths
            self._paths |= pending_paths

    def _save_resolutions(self, records: list[Record]) -> set[str]:
        """Merge `records` into the stored ones, which may already include them, and return their paths."""
        stored, paths = read_records(self._db, (record.id for record in records)), set()
        for record in records:
            old = stored.get(record.id)
            stored[record.id] = self._records[record.id] = merge_records(old, record) if old else record
            self.resolutions.append((old, stored[record.id]))
            paths |= {stored[record.id].path, (old or record).path}
        save_records(self._db, stored.values())
        self._load_card_ids(stored.values())
        return paths

    def _load_card_ids(self, records: Iterable[Record]) -> dict[int, int]:
        """Return the id of each card of `records` that exists here, by key, and add it to `_card_ids_by_key`."""
        keys = (key for record in records for version in record.versions for key in version.card_keys.values())
        card_ids_by_key = read_card_ids_by_key(self._db, keys)
        self._card_ids_by_key |= card_ids_by_key
        return card_ids_by_key

    def _find_changed_blocks(
        self, path: str, root: Path, deck: RenderedDeck, edited_ids: set[int]
    ) -> dict[int, KeysBySibling]:
        """Return the keys of each block that is not stored as it is, by index. Add displaced cards to `edited_ids`."""
        outline = split_deck_file(deck.text, self._writer.scan.directory / path, root)
        deck_files = self._deck_files_by_path.get(path, ())
        stored_blocks = read_indexed_blocks(self._db, deck_files)
        has_same_settings = any(has_deck_settings(self._db, file.id, outline.settings) for file in deck_files)
        block_counts = Counter(block[:2] for block in outline.blocks)
        keys_by_block = {}
        for index, block in enumerate(outline.blocks):
            record = deck.records_by_line_number.get(block.line_number)
            card_keys = get_current_version(record).card_keys if record else {}
            if not card_keys:  # its author had not indexed it, so this device may be the first to give it keys
                self._writer.require_capture(path)
            stored_ids = stored_blocks.get(block[:2], [])
            is_reusable = has_same_settings and block_counts[block[:2]] == len(stored_ids) == 1
            if not card_keys or (is_reusable and stored_ids[0] == self._resolve_keys(card_keys)):
                stored_blocks.pop(block[:2], None)  # the indexer matches it by its text
            else:
                keys_by_block[index] = card_keys
        edited_ids.update(card_id for group in stored_blocks.values() for ids in group for card_id in ids.values())
        return keys_by_block

    def _resolve_keys(self, card_keys: KeysBySibling) -> Mapping[str, int]:
        return {
            sibling: self._card_ids_by_key[key] for sibling, key in card_keys.items() if key in self._card_ids_by_key
        }
