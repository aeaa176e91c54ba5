"""Export decks under stable note keys."""

from collections.abc import Container, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path

from quizapp.cards.card import ANKI_ID_PREFIX, build_cards
from quizapp.cards.macro_inlining import inline_macros
from quizapp.cards.media import convert_to_raster, resolve_media_path
from quizapp.cards.parsing.splitter import CardBlock, DeckSettings
from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.collection.transfer.export_metadata import record_export
from quizapp.collection.transfer.package_keys import NoteKeys, append_card_keys
from quizapp.files import write_atomically
from quizapp.formats.models import (
    ConversionError,
    ConversionWarning,
    ExportData,
    ExportNote,
    ExportResult,
)
from quizapp.formats.registry import get_writer
from quizapp.garbage_collection import pause_garbage_collection
from quizapp.storage.card_keys import read_card_keys
from quizapp.storage.cards import read_export_rows
from quizapp.storage.decks import SourceKind, read_deck_settings
from quizapp.storage.history_transfer import read_states_and_reviews
from quizapp.storage.memory import read_active_card_ids


@pause_garbage_collection()
def export_deck(
    collection: Collection,
    deck: DeckNode,
    path: Path,
    variant_count: int,
    *,
    include_scheduling: bool = True,
    card_ids: Iterable[int] | None = None,
) -> ExportResult:
    """Atomically write `deck` and its subdecks to `path`, in the format that its extension selects.

    A generated problem is exported as `variant_count` fixed questions. With `card_ids`, only those cards and their
    siblings are exported.
    """
    validate_export_path(path)
    metadata = record_export(collection)
    notes = iterate_export_notes(
        collection, deck, metadata.note_key_prefix, None if card_ids is None else set(card_ids)
    )
    if not (first_note := next(notes, None)):
        subject = (deck.name or "The collection") if card_ids is None else "The selection"
        raise ConversionError(f"{subject} has no cards to export.")
    card_ids_by_note_key: dict[str, dict[str, int]] = {}  # each by sibling key

    def record_note(note: ExportNote) -> ExportNote:
        if note.key.startswith(metadata.note_key_prefix):
            card_ids_by_note_key[note.key] = dict(
                zip((card.sibling_key for card in note.cards), note.card_ids, strict=False)
            )
        return note

    data = ExportData(
        name=deck.name,
        notes=map(record_note, chain([first_note], notes)),
        variant_count=variant_count,
        load_history=partial(read_states_and_reviews, collection.db) if include_scheduling else None,
        timestamp_seconds=metadata.last_export_timestamp,
    )
    with write_atomically(path) as temporary_path:
        result = get_writer(path)(data, temporary_path)
        if card_ids_by_note_key and path.suffix.lower() == ".apkg":
            append_card_keys(temporary_path, _read_note_keys(collection, deck, card_ids_by_note_key))
    error_warnings = [
        ConversionWarning(location=f"{collection.get_deck_path(file).name}:{line}", reason=f"It is invalid: {message}")
        for file in deck.get_subtree_files()
        for line, message in file.errors
        if card_ids is None  # an invalid block has no card, so it cannot be selected
    ]
    return ExportResult(result.card_count, result.warnings + error_warnings)


def validate_export_path(path: Path) -> None:
    """Raise ConversionError unless `path` names a file of an export format in an existing directory."""
    get_writer(path)
    if path.is_dir() or not path.parent.is_dir():
        raise ConversionError(f"{path} cannot be written. Name a file in a directory that exists.")


def iterate_export_notes(
    collection: Collection, deck: DeckNode, key_prefix: str, only_card_ids: Container[int] | None = None
) -> Iterator[ExportNote]:
    """Yield a note for each block in `deck`, or only for those with one of `only_card_ids`.

    A note imported from Anki keeps its key, unless that is a duplicate.
    """
    used_keys = set()
    for deck_file in deck.get_subtree_files():
        deck_name = collection.deck_tree.nodes_by_deck_id[deck_file.id].name
        settings = read_deck_settings(collection.db, deck_file.id) or DeckSettings()
        root = collection.get_source_root(deck_file.source_id)
        resolve_media = partial(_resolve_exported_media, deck_file=root / deck_file.path, root=root)
        rows = read_export_rows(collection.db, deck_file.id)
        for (_, block_text, topic), block_rows in groupby(rows, itemgetter(0, 1, 2)):
            ids_by_sibling_key = {sibling_key: card_id for _, _, _, card_id, sibling_key in block_rows}
            if only_card_ids is not None and not any(
                card_id in only_card_ids for card_id in ids_by_sibling_key.values()
            ):
                continue
            block = CardBlock(block_text, topic, 1)
            cards = build_cards(block, settings)
            if len(cards) == 1:
                card_ids = [*ids_by_sibling_key.values()]
            else:
                card_ids = [ids_by_sibling_key[card.sibling_key] for card in cards]
            key = cards[0].id or ""
            if not key.startswith(ANKI_ID_PREFIX) or key in used_keys:
                key = f"{key_prefix}{min(card_ids)}"
            used_keys.add(key)
            yield ExportNote(key, deck_name, *inline_macros(block, settings, cards), card_ids, resolve_media)


def _read_note_keys(
    collection: Collection, deck: DeckNode, card_ids_by_note_key: Mapping[str, Mapping[str, int]]
) -> dict[str, NoteKeys]:
    keys = read_card_keys(collection.db, chain.from_iterable(ids.values() for ids in card_ids_by_note_key.values()))
    sources = collection.sources_by_id
    deck_ids = [file.id for file in deck.get_subtree_files() if sources[file.source_id].kind is SourceKind.MANAGED]
    managed_ids = set(read_active_card_ids(collection.db, deck_ids))
    return {
        note_key: NoteKeys(managed_ids.issuperset(ids.values()), {sibling: keys[id_] for sibling, id_ in ids.items()})
        for note_key, ids in card_ids_by_note_key.items()
    }


def _resolve_exported_media(target: str, deck_file: Path, root: Path) -> Path:
    """Like `resolve_media_path`, but SVG becomes PNG, because the importing program might run its scripts."""
    return convert_to_raster(resolve_media_path(target, deck_file, root))
