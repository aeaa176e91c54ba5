"""Import a file from another program into managed decks, in one transaction."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path, PurePath

from quizapp.cards.parsing.splitter import split_deck
from quizapp.collection.collection import Collection
from quizapp.collection.file_transaction import FileTransaction, recover_transaction
from quizapp.collection.indexing.diff import assign_block_positions
from quizapp.collection.indexing.matching import normalize_whitespace
from quizapp.collection.source_paths import scan_file_signatures
from quizapp.collection.sources.registry import open_transaction
from quizapp.collection.transfer.changes import CardChange, ChangeKind, stage_replaced_text
from quizapp.collection.transfer.entries import (
    EquivalentBlocks,
    ImportEntry,
    assign_deck_names,
    build_import_entries,
    normalize_deck_name,
    preserve_reverse_card_identity,
)
from quizapp.collection.transfer.manifest import find_or_create_manifest, load_global_manifest
from quizapp.collection.transfer.merge import DeckFileBuffer, ImportMerger
from quizapp.collection.transfer.package_keys import alias_imported_copies, read_package_card_keys
from quizapp.collection.transfer.round_trip import extract_reimported_notes
from quizapp.config import OptionsByDeck
from quizapp.formats.models import (
    MEDIA_DIRECTORY,
    ConversionError,
    ConversionWarning,
    ImportData,
    InputFile,
    format_media_target,
)
from quizapp.formats.registry import read_input_file
from quizapp.garbage_collection import pause_garbage_collection
from quizapp.storage.card_index import build_card_text_row, get_next_card_id, insert_card_rows, read_inactive_cards
from quizapp.storage.cards import read_managed_card_ids
from quizapp.storage.database import Database, RowTuple
from quizapp.storage.decks import DeckFile, SourceKind, get_next_deck_id, list_deck_files, list_sources, save_deck_file
from quizapp.storage.queues import count_cards_by_deck
from quizapp.storage.shared_blocks import SharedBlock, get_next_shared_block_id, insert_shared_blocks
from quizapp.typeset.latex.macro_definitions import may_define_macro
lazy from quizapp.collection.transfer.deck_options import save_deck_options, select_deck_options
lazy from quizapp.collection.transfer.repairs import restore_repaired_due_dates
lazy from quizapp.collection.transfer.review_history import find_card_ids_by_text, import_review_history

IMPORT_STEP_LABELS = ("Reading the file", "Storing media", "Writing decks", "Adding cards", "Adding history")
_READ_STEP, _MEDIA_STEP, _DECKS_STEP, _CARDS_STEP, _HISTORY_STEP = IMPORT_STEP_LABELS

_MEDIA_LINK_PATTERN = re.compile(rf"(?<=\]\(){MEDIA_DIRECTORY}/[^()\s]+(?=\))")
_UNSAFE_MEDIA_NAME_PATTERN = re.compile(r'[<>:"|?*]')
_MAX_LISTED_WARNING_COUNT = 10

type StepCallback = Callable[[str], object]


@dataclass
class ImportResult:
    """The outcome of an import. A note is one block, and each of its siblings is a card."""

    added_card_count: int = 0
    unchanged_note_count: int = 0
    media_file_count: int = 0
    review_count: int = 0
    scheduling_state_count: int = 0
    paths_by_deck_name: dict[str, Path] = field(default_factory=dict)
    warnings: list[ConversionWarning] = field(default_factory=list)
    changes: list[CardChange] = field(default_factory=list)
    replaced_text_path: Path | None = None
    options_by_deck: OptionsByDeck = field(default_factory=dict)  # the deck options that the import sets
    has_history: bool = False  # whether the file holds schedules or reviews

    @property
    def updated_note_count(self) -> int:
        return sum(change.kind is ChangeKind.APPLIED for change in self.changes)


@pause_garbage_collection()
def import_file(
    collection: Collection,
    file: InputFile,
    deck_name: str | None = None,
    on_step_start: StepCallback = lambda _: None,
    *,
    is_dry_run: bool = False,
    is_update: bool = False,
    data: ImportData | None = None,
) -> ImportResult:
    """Import `file` atomically, calling `on_step_start` with each of the `IMPORT_STEP_LABELS` that applies.

    `deck_name` names the file's only deck, or the parent of several. `is_update` makes the file a new version of
    the import with its path or name, however much it differs. If `is_dry_run`, nothing changes, and reviews and
    schedules are not counted. `data` is the content of `file`, if the caller has read it already.
    Raise ConversionError if the file has no cards.
    """
    on_step_start(_READ_STEP)
    recover_transaction(collection.db, collection.paths)
    try:
        data = data or read_input_file(file)
        with open_transaction(collection):
            collection.refresh()
            return _import_data(
                collection, file.path, data, deck_name, on_step_start, is_dry_run=is_dry_run, is_update=is_update
            )
    finally:
        recover_transaction(collection.db, collection.paths)


def _import_data(
    collection: Collection,
    path: Path,
    data: ImportData,
    deck_name: str | None,
    on_step_start: StepCallback,
    *,
    is_dry_run: bool,
    is_update: bool,
) -> ImportResult:
    db, paths = collection.db, collection.paths
    transaction, result = (
        FileTransaction(db, paths),
        ImportResult(warnings=data.warnings, has_history=bool(data.history and data.history.draft_card_keys)),
    )
    note_keys = read_package_card_keys(path) if data.exported_draft_ids else {}
    reimported = extract_reimported_notes(collection, data, note_keys)
    if data.has_global_ids and (stored_keys := read_managed_card_ids(db)):
        preserve_reverse_card_identity(data, stored_keys)

    on_step_start(_MEDIA_STEP)
    result.media_file_count = _stage_media_files(data, paths.decks_directory / MEDIA_DIRECTORY, transaction)

    on_step_start(_DECKS_STEP)
    root_name = (
        normalize_deck_name(deck_name or "")
        or normalize_deck_name(path.resolve().name if path.is_dir() else path.stem)
        or "imported"
    )
    entries = build_import_entries(assign_deck_names(data, root_name, is_name_explicit=bool(deck_name)), data.warnings)
    if not entries and not reimported.note_count:
        reasons = [f"{warning.location}: {warning.reason}" for warning in data.warnings if warning.is_skipped]
        raise ConversionError("\n".join([f"No cards were found in {path.name}.", *reasons[:_MAX_LISTED_WARNING_COUNT]]))
    equivalent_blocks = EquivalentBlocks(data)
    if data.has_global_ids:
        manifest = load_global_manifest(paths)
    else:
        manifest = find_or_create_manifest(
            paths,
            path,
            root_name,
            entries,
            equivalent_blocks,
            is_name_explicit=bool(deck_name),
            is_update=is_update,
            is_edited_in_place=data.is_edited_in_place,
        )
    merger = ImportMerger(collection, manifest, equivalent_blocks, data.warnings, has_global_ids=data.has_global_ids)
    is_named_after_file = not deck_name and "" in data.drafts_by_deck
    merger.merge_entries(entries, dedicated_deck_name=root_name if is_named_after_file else None)
    result.changes = merger.changes + reimported.changes
    result.unchanged_note_count = merger.unchanged_note_count + reimported.unchanged_note_count
    merger.stage_changes(transaction)
    if data.options_by_deck:
        result.options_by_deck = select_deck_options(collection, data, root_name, is_name_explicit=bool(deck_name))
    if is_dry_run:  # staged files that are not installed are discarded
        result.added_card_count = merger.count_added_cards()
        result.paths_by_deck_name = {
            merger.get_deck_name(name): paths.decks_directory / name for name in merger.target_file_names
        }
        return result
    result.replaced_text_path = stage_replaced_text(collection, result.changes, transaction)
    merger.register_sources()
    transaction.install_staged_files()

    on_step_start(_CARDS_STEP)
    first_new_card_id, old_card_count = get_next_card_id(db), sum(count_cards_by_deck(db).values())
    _index_new_deck_files(collection, merger.buffers_by_file_name)
    result.added_card_count = collection.refresh().archived + sum(count_cards_by_deck(db).values()) - old_card_count
    result.paths_by_deck_name = _get_target_deck_paths(collection, merger)
    alias_imported_copies(db, note_keys)
    if merger.changes:
        restore_repaired_due_dates(collection, merger.changes)

    if data.history:
        on_step_start(_HISTORY_STEP)
        card_ids_by_key = reimported.card_ids_by_key | read_managed_card_ids(db)
        if data.history.drafts_by_name:
            deck_ids = [deck_file.id for deck_file in _list_target_deck_files(collection, merger)]
            card_ids_by_key |= find_card_ids_by_text(db, data.history, entries, deck_ids)
        result.review_count, result.scheduling_state_count = import_review_history(
            collection, data.history, card_ids_by_key, first_new_card_id, data.warnings
        )
    if result.options_by_deck:
        save_deck_options(collection, result.options_by_deck)
    return result


def _get_target_deck_paths(collection: Collection, merger: ImportMerger) -> dict[str, Path]:
    return {
        collection.deck_tree.nodes_by_deck_id[deck_file.id].name: collection.get_deck_path(deck_file)
        for deck_file in _list_target_deck_files(collection, merger)
    }


def _list_target_deck_files(collection: Collection, merger: ImportMerger) -> list[DeckFile]:
    return [
        deck_file
        for deck_file in collection.deck_tree.root.get_subtree_files()
        if (source := collection.sources_by_id[deck_file.source_id]).kind is SourceKind.MANAGED
        and source.location in merger.target_file_names
    ]


def _stage_media_files(data: ImportData, media_directory: Path, transaction: FileTransaction) -> int:
    """Stage the media files of `data` and return the number that are new.

    No file is overwritten: on a name collision, the new file gets a hash suffix and the drafts' links are updated.
    """
    staged_digests: dict[str, str] = {}  # by case-folded name, for case-insensitive file systems
    renamed_targets = {}
    for name, load_media in data.media_loaders.items():
        content = load_media()
        digest, safe_name = _compute_digest(content), PurePath(_UNSAFE_MEDIA_NAME_PATTERN.sub("_", name))
        for stored_name in (safe_name.name, f"{safe_name.stem}-{digest}{safe_name.suffix}"):
            path, key = media_directory / stored_name, stored_name.casefold()
            existing_digest = _compute_digest(path.read_bytes()) if path.is_file() else staged_digests.get(key)
            if existing_digest is None:
                staged_digests[key] = digest
                # No fsync: importing again replaces a file lost in a power failure.
                transaction.stage_file(f"{MEDIA_DIRECTORY}/{stored_name}", content, should_fsync=False)
            if existing_digest in (None, digest):
                break
        if stored_name != name:
            renamed_targets[format_media_target(name)] = format_media_target(stored_name)
    if renamed_targets:
        _rewrite_media_links(data, renamed_targets)
    return len(staged_digests)


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _rewrite_media_links(data: ImportData, renamed_targets: dict[str, str]) -> None:
    def rewrite_links(markdown: str) -> str:
        return _MEDIA_LINK_PATTERN.sub(lambda match: renamed_targets.get(match[0], match[0]), markdown)

    for drafts in data.drafts_by_deck.values():
        for draft in drafts:
            draft.question, draft.answer = rewrite_links(draft.question), rewrite_links(draft.answer)
            draft.hints = [rewrite_links(hint) for hint in draft.hints]
            draft.ordering_steps = [rewrite_links(step) for step in draft.ordering_steps]
            draft.raw_directives = rewrite_links(draft.raw_directives)
            if answer := draft.numeric_answer:
                mistakes = [(value, rewrite_links(explanation)) for value, explanation in answer.common_mistakes]
                draft.numeric_answer = replace(answer, common_mistakes=mistakes)
            draft.choices = [
                choice._replace(text=rewrite_links(choice.text), feedback=rewrite_links(choice.feedback))
                for choice in draft.choices
            ]


def _index_new_deck_files(collection: Collection, buffers_by_file_name: Mapping[str, DeckFileBuffer]) -> None:
    """Index each new deck file directly from its entries, which is faster than parsing the file.

    A file that has topics, macro definitions or a card that may match an inactive one, is left to the next refresh.
    """
    db = collection.db
    source_ids = {source.location: source.id for source in list_sources(db) if source.kind is SourceKind.MANAGED}
    indexed_source_ids = {deck_file.source_id for deck_file in list_deck_files(db)}
    inactive_questions = {normalize_whitespace(card.question) for card in read_inactive_cards(db)}
    new_deck_ids = count(get_next_deck_id(db))
    for file_name, buffer in buffers_by_file_name.items():
        entries = buffer.appended_entries
        if not (buffer.is_new and entries) or source_ids[file_name] in indexed_source_ids:
            continue
        questions = (normalize_whitespace(question) for *_, question, _, _ in _iterate_card_text_rows(entries))
        may_match_inactive_card = inactive_questions and not inactive_questions.isdisjoint(questions)
        if may_match_inactive_card or any(entry.draft.topic for entry in entries):
            continue
        if any(may_define_macro(entry.block_text) for entry in entries):
            continue
        header = split_deck(f"{buffer.original_text}\n{entries[0].block_text}", "")
        deck_file = DeckFile(
            id=next(new_deck_ids),
            source_id=source_ids[file_name],
            path="",
            file_signature=scan_file_signatures(collection.paths.decks_directory / file_name)[""],
            name=header.name,
            is_visible=True,
            errors=(),
        )
        save_deck_file(db, deck_file, header.settings, header.topics)
        _insert_entries(db, deck_file.id, entries)


def _insert_entries(db: Database, deck_id: int, entries: Sequence[ImportEntry]) -> None:
    card_id = get_next_card_id(db)
    position_rows: list[RowTuple] = []  # card id, deck id, position, and sibling group id or 0
    new_block_ids = count(get_next_shared_block_id(db))
    shared_blocks: list[SharedBlock] = []
    shared_block_ids: list[int] = []  # for each card, with 0 for none
    for entry, position in zip(entries, assign_block_positions([None] * len(entries)), strict=True):
        sibling_count = entry.card_count
        if sibling_count == 1:
            position_rows.append((card_id, deck_id, position, 0))
            shared_block_ids.append(0)
        else:
            full_text = entry.cards[0].full_text if entry.cards else ""
            shared_blocks.append(SharedBlock(next(new_block_ids), entry.block_text, full_text))
            shared_block_ids += [shared_blocks[-1].id] * sibling_count
            position_rows += [(card_id + offset, deck_id, position, card_id) for offset in range(sibling_count)]
        card_id += sibling_count
    insert_shared_blocks(db, shared_blocks)
    insert_card_rows(db, _iterate_card_text_rows(entries), position_rows, shared_block_ids)


def _iterate_card_text_rows(entries: Sequence[ImportEntry]) -> Iterator[RowTuple]:
    """Yield the row that `build_card_text_row` gives for each card, without building the cards of simple drafts."""
    for entry in entries:
        draft = entry.draft
        if entry.cards is None:
            yield draft.id or "", "", "basic", "", entry.tags, draft.question, draft.answer, entry.block_text
            if draft.has_reverse:
                yield draft.id or "", "reverse", "basic", "", entry.tags, draft.answer, draft.question, entry.block_text
        else:
            for card in entry.cards:
                yield build_card_text_row(card, entry.block_text)
