"""Merge imported entries into managed deck files, preserving the user's edits and deletions."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from quizapp.cards.deck import read_deck
from quizapp.cards.editing import DeckEditError, DeckText, add_block_tags, list_block_tags, remove_block_tags
from quizapp.cards.parsing.splitter import MAX_DECK_FILE_BYTES, read_deck_text
from quizapp.cards.writer import serialize_deck
from quizapp.collection.collection import Collection
from quizapp.collection.file_transaction import FileTransaction
from quizapp.collection.names import generate_numbered_names, reserve_unique_file_name
from quizapp.collection.transfer.changes import CardChange, ChangeKind
from quizapp.collection.transfer.entries import (
    EquivalentBlocks,
    ImportEntry,
    build_draft_warning,
    build_import_entry,
)
from quizapp.collection.transfer.manifest import (
    ImportManifest,
    ManifestBlock,
    ManifestDiff,
    diff_against_manifest,
    parse_declared_id,
)
from quizapp.errors import QuizappError
from quizapp.formats.models import ConversionWarning
from quizapp.storage.cards import read_question_answer_pairs
from quizapp.storage.decks import DeckFile, SourceKind, add_source

_REMOVED_DECK_REASON = "You removed its deck. Import that deck by itself to restore it."


class DeckFileBuffer:
    """Pending block replacements and appends for one deck file. All other lines are preserved."""

    def __init__(self, path: Path, deck_name: str) -> None:
        """Load `path`, or start an empty deck named `deck_name` if it does not exist."""
        self._path, self.deck_name = path, deck_name
        self.is_new = not path.exists()
        self._deck_text = DeckText(serialize_deck(deck_name, []) if self.is_new else read_deck_text(path))
        self.original_text = self._deck_text.original_text
        self._indices_by_text = {block.text: index for index, block in enumerate(self._deck_text.outline.blocks)}
        self._has_replacements = False
        self.appended_entries: list[ImportEntry] = []

    @property
    def is_modified(self) -> bool:
        return self._has_replacements or bool(self.appended_entries)

    @property
    def block_texts(self) -> Iterable[str]:
        """The blocks of the file as it was loaded."""
        return self._indices_by_text.keys()

    def get_topic(self, block_text: str) -> str | None:
        """Return the topic of the block `block_text`, or None if the file has no such block."""
        index = self._indices_by_text.get(block_text)
        return None if index is None else self._deck_text.get_block(index).topic

    def replace_block(self, old_text: str, new_text: str) -> bool:
        """Replace the block `old_text` with `new_text`, keeping the user's changes to its tags.

        Return False if the file has no such block.
        """
        index = self._indices_by_text.get(old_text)
        if index is None:
            if (index := self._indices_by_untagged_text.pop(_strip_tags(old_text), None)) is None:
                return False
            old_tags, local_tags = list_block_tags(old_text), list_block_tags(self._deck_text.get_block(index).text)
            known_tags = {*old_tags, *list_block_tags(new_text)}
            new_text = add_block_tags(new_text, [tag for tag in local_tags if tag not in known_tags])
            new_text = remove_block_tags(new_text, {tag.casefold() for tag in old_tags if tag not in local_tags})
        self._deck_text.replace_block(index, new_text)
        self._has_replacements = True
        return True

    @cached_property
    def _indices_by_untagged_text(self) -> dict[str, int]:
        """Blocks that differ only in their tags are omitted, since either could be the one that was imported."""
        texts = [_strip_tags(block.text) for block in self._deck_text.outline.blocks]
        counts = Counter(texts)
        return {text: index for index, text in enumerate(texts) if counts[text] == 1}

    def to_bytes(self) -> bytes:
        """Serialize the modified file, once. Raise QuizappError if it is too large or would not parse as intended."""
        for entry in self.appended_entries:
            self._deck_text.append_block(entry.block_text, entry.draft.topic)
        try:
            # The blocks of a new file are already validated, and parsing them again would be slow.
            content = (self._deck_text.render_text() if self.is_new else self._deck_text.render().text).encode()
        except DeckEditError as error:
            raise QuizappError(
                f"Nothing was imported into {self._path}, because {error}. `quizapp check` lists that file's errors."
            ) from error
        if len(content) > MAX_DECK_FILE_BYTES:
            raise QuizappError(
                f"The deck {self._path.stem} would be over {MAX_DECK_FILE_BYTES >> 20} MB. "
                "Split it into subdecks and import it again."
            )
        return content


class ImportMerger:
    """A three-way merge of one import into the managed deck files, with `manifest` as the base.

    Each skipped entry is reported in `warnings`. File names are relative to the decks directory.
    """

    def __init__(
        self,
        collection: Collection,
        manifest: ImportManifest,
        equivalent_blocks: EquivalentBlocks,
        warnings: list[ConversionWarning],
        has_global_ids: bool,
    ) -> None:
        self.unchanged_note_count = 0
        self.changes: list[CardChange] = []
        self.target_file_names: dict[str, None] = {}  # an ordered set of the files that hold this import's cards
        self.buffers_by_file_name: dict[str, DeckFileBuffer] = {}
        self._collection, self._manifest, self._warnings = collection, manifest, warnings
        self._equivalent_blocks, self._has_global_ids = equivalent_blocks, has_global_ids
        self._directory = collection.paths.decks_directory
        self._nodes_by_folded_name = {node.name.casefold(): node for node in collection.deck_tree.root.walk()}
        sources = [source for source in collection.sources_by_id.values() if source.kind is SourceKind.MANAGED]
        active_locations = (source.location for source in sources if not source.is_removed)
        self._registered_file_names = set(filter(self._is_existing_file, active_locations))
        self._active_file_names = set(self._registered_file_names)  # grows as files are created or restored
        self._deck_names_by_file_name = {
            source.location: node.name
            for node in collection.deck_tree.root.walk()
            for deck_file in node.files
            if (source := collection.sources_by_id[deck_file.source_id]).kind is SourceKind.MANAGED
        }
        used_names = [source.location for source in sources] + [path.name for path in self._directory.glob("*")]
        self._used_file_names = {name.casefold() for name in used_names}

    def merge_entries(self, entries: list[ImportEntry], dedicated_deck_name: str | None) -> None:
        """Merge `entries` into the buffers.

        `dedicated_deck_name` comes from the input file's name, so it never joins an existing deck of that name.
        """
        diff = self._diff_entries(entries)
        self.unchanged_note_count += sum(self._accept_entry(new, old.file_name) for new, old in diff.unchanged_pairs)
        for entry, old_block in diff.changed_pairs:
            if self._manifest.has_other_scope and self._is_from_other_note(entry, old_block):
                diff.new_entries.append(entry)
            elif self._accept_entry(entry, old_block.file_name):
                self._update_block(entry, old_block)
        entries_by_deck_name = defaultdict(list)
        for entry in diff.new_entries:
            entries_by_deck_name[entry.deck_name].append(entry)
        for deck_name, new_entries in entries_by_deck_name.items():
            is_shared = deck_name != dedicated_deck_name
            if is_shared and not (new_entries := self._exclude_external_cards(deck_name, new_entries)):
                continue
            if deck_name not in self._manifest.file_names_by_deck_name:
                self._manifest.file_names_by_deck_name[deck_name] = self._choose_file(deck_name, is_shared=is_shared)
            self._append_entries(self._manifest.file_names_by_deck_name[deck_name], deck_name, new_entries)

    def stage_changes(self, transaction: FileTransaction) -> None:
        """Stage the modified deck files and the manifest."""
        for file_name, buffer in self.buffers_by_file_name.items():
            if buffer.is_modified:
                transaction.stage_file(file_name, buffer.to_bytes())
        self._manifest.save(transaction)

    def register_sources(self) -> None:
        """Register each new or restored deck file as a source."""
        for file_name in self.target_file_names:
            if file_name not in self._registered_file_names:
                add_source(self._collection.db, SourceKind.MANAGED, file_name)

    def count_added_cards(self) -> int:
        """Return the number of cards in the appended blocks and in the restored deck files."""
        buffers = self.buffers_by_file_name.values()
        card_count = sum(entry.card_count for buffer in buffers for entry in buffer.appended_entries)
        restored_names = filter(self._is_existing_file, self.target_file_names.keys() - self._registered_file_names)
        return card_count + sum(len(read_deck(self._directory / file_name).cards) for file_name in restored_names)

    def get_deck_name(self, file_name: str) -> str:
        """Return the name of the deck in `file_name`, which may not be written or indexed yet."""
        return (
            self._deck_names_by_file_name.get(file_name) or self._get_buffer(file_name, Path(file_name).stem).deck_name
        )

    def _diff_entries(self, entries: list[ImportEntry]) -> ManifestDiff:
        """Diff `entries` with the manifest. Restore removed decks only if every deck of this import was removed."""
        manifest = self._manifest
        diff = diff_against_manifest(entries, manifest, self._equivalent_blocks, has_global_ids=self._has_global_ids)
        file_names = {old_block.file_name for _, old_block in diff.unchanged_pairs + diff.changed_pairs}
        deck_names = {entry.deck_name for entry in diff.new_entries}
        file_names.update(filter(None, map(manifest.file_names_by_deck_name.get, deck_names)))
        if file_names & self._active_file_names:
            return diff
        self._active_file_names |= file_names
        deleted_names = [file_name for file_name in file_names if not self._is_existing_file(file_name)]
        for file_name in deleted_names:
            manifest.blocks_by_file_name.pop(file_name, None)
        if not deleted_names:
            return diff
        return diff_against_manifest(entries, manifest, self._equivalent_blocks, has_global_ids=self._has_global_ids)

    def _is_from_other_note(self, entry: ImportEntry, old_block: ManifestBlock) -> bool:
        """Return whether `old_block` only shares its question with `entry`. A card's topic names its note."""
        topic = self._get_buffer(old_block.file_name, entry.deck_name).get_topic(old_block.block_text)
        return topic not in (None, entry.draft.topic)

    def _accept_entry(self, entry: ImportEntry, file_name: str) -> bool:
        """Record `file_name` as a target and return True. If the user removed it, skip `entry` and return False."""
        if file_name in self._active_file_names:
            self.target_file_names[file_name] = None
            return True
        self._skip_entry(entry, _REMOVED_DECK_REASON)
        return False

    def _update_block(self, entry: ImportEntry, old_block: ManifestBlock) -> None:
        buffer = self._get_buffer(old_block.file_name, entry.deck_name)
        if entry.block_text in buffer.block_texts:
            self.unchanged_note_count += 1
        elif buffer.replace_block(old_block.block_text, entry.block_text):
            self._record_change(ChangeKind.APPLIED, old_block.file_name, old_block.block_text, entry)
        else:
            self._skip_entry(entry, "It changed in the file, but you have edited or deleted it here.")
            self._record_change(ChangeKind.CONFLICT, old_block.file_name, old_block.block_text, entry)
            return
        self._manifest.blocks_by_file_name[old_block.file_name][old_block.block_index] = entry.block_text

    def _record_change(self, kind: ChangeKind, file_name: str, old_text: str, entry: ImportEntry) -> None:
        deck_name = self.get_deck_name(file_name)
        self.changes.append(CardChange(kind=kind, deck_name=deck_name, old_text=old_text, new_text=entry.block_text))

    def _append_entries(self, file_name: str, deck_name: str, entries: list[ImportEntry]) -> None:
        if file_name not in self._active_file_names:
            for entry in entries:
                self._skip_entry(entry, _REMOVED_DECK_REASON)
            return
        self.target_file_names[file_name] = None
        self._manifest.blocks_by_file_name.setdefault(file_name, []).extend([entry.block_text for entry in entries])
        buffer = self._get_buffer(file_name, deck_name)
        buffer.appended_entries += self._exclude_existing_blocks(file_name, entries) if buffer.block_texts else entries

    def _exclude_existing_blocks(self, file_name: str, entries: list[ImportEntry]) -> list[ImportEntry]:
        """Return the `entries` that `file_name` lacks.

        An @id that the file already has identifies the same card if ids are global, and is otherwise dropped.
        """
        existing_texts, new_entries = self.buffers_by_file_name[file_name].block_texts, []
        texts_by_id = {card_id: text for text in existing_texts if (card_id := parse_declared_id(text))}
        for entry in entries:
            if entry.draft.id in texts_by_id and not self._has_global_ids and entry.block_text not in existing_texts:
                entry = build_import_entry(replace(entry.draft, id=None), entry.deck_name)
            if entry.block_text in existing_texts:
                self.unchanged_note_count += 1
            elif entry.draft.id in texts_by_id:  # without a manifest record, either side may be the edited one
                self._record_change(ChangeKind.CONFLICT, file_name, texts_by_id[entry.draft.id], entry)
            else:
                new_entries.append(entry)
        return new_entries

    def _exclude_external_cards(self, deck_name: str, entries: list[ImportEntry]) -> list[ImportEntry]:
        """Return the `entries` that an unmanaged deck named `deck_name` lacks, so that its export is not duplicated."""
        sources = self._collection.sources_by_id
        deck_files = self._get_deck_files(deck_name)
        deck_ids = [file.id for file in deck_files if sources[file.source_id].kind is not SourceKind.MANAGED]
        if not deck_ids:
            return entries
        existing_pairs = read_question_answer_pairs(self._collection.db, deck_ids)
        new_entries = [entry for entry in entries if entry.question_and_answer not in existing_pairs]
        self.unchanged_note_count += len(entries) - len(new_entries)
        return new_entries

    def _choose_file(self, deck_name: str, *, is_shared: bool) -> str:
        """Return the existing managed file of `deck_name` if `is_shared` allows that, or else create a new one."""
        if is_shared:
            for deck_file in self._get_deck_files(deck_name):
                location = self._collection.sources_by_id[deck_file.source_id].location
                if location in self._active_file_names and "/" not in location:
                    return location
        file_name = reserve_unique_file_name(deck_name, self._used_file_names)
        if not is_shared:
            names = generate_numbered_names(deck_name)
            deck_name = next(name for name in names if name.casefold() not in self._nodes_by_folded_name)
        self.buffers_by_file_name[file_name] = DeckFileBuffer(self._directory / file_name, deck_name)
        self._active_file_names.add(file_name)
        return file_name

    def _get_deck_files(self, deck_name: str) -> list[DeckFile]:
        node = self._nodes_by_folded_name.get(deck_name.casefold())
        return node.files if node else []

    def _get_buffer(self, file_name: str, deck_name: str) -> DeckFileBuffer:
        if file_name not in self.buffers_by_file_name:
            self.buffers_by_file_name[file_name] = DeckFileBuffer(self._directory / file_name, deck_name)
        return self.buffers_by_file_name[file_name]

    def _is_existing_file(self, file_name: str) -> bool:
        return (self._directory / file_name).is_file()

    def _skip_entry(self, entry: ImportEntry, reason: str) -> None:
        self._warnings.append(build_draft_warning(entry.draft, reason))


def _strip_tags(block_text: str) -> str:
    return remove_block_tags(block_text, {tag.casefold() for tag in list_block_tags(block_text)})
