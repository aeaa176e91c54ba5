"""Recognize the notes of an Anki package that were exported from the cards of this collection, and find their edits."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unicodedata import normalize

from quizapp.cards.card import build_cards
from quizapp.cards.parsing.splitter import CardBlock, DeckSettings
from quizapp.cards.writer import CardDraft, serialize_draft
from quizapp.collection.collection import Collection
from quizapp.collection.transfer.changes import CardChange, ChangeKind
from quizapp.collection.transfer.entries import build_draft_warning
from quizapp.collection.transfer.package_keys import NoteKeys
from quizapp.formats.models import DraftCardKey, ExportData, ExportNote, ImportData, InputFile
from quizapp.formats.registry import get_writer, read_input_file
from quizapp.storage.card_keys import assign_missing_keys, read_card_ids_by_key
from quizapp.storage.cards import (
    has_active_card,
    read_card,
    read_first_sibling_ids,
    read_first_sibling_ids_by_declared_id,
    read_sibling_card_ids,
)
lazy from quizapp.collection.transfer.export_metadata import EXPORTED_KEY_PREFIX, read_export_metadata
lazy from quizapp.collection.transfer.exporter import iterate_export_notes

_CLOZE_NUMBER_PATTERN = re.compile(r"c[1-9]\d*")
_NOTE_SUFFIX_PATTERN = re.compile(r"(?:\.\d+)?(?:\.v\d+)?$")
_VARIANT_NUMBER_PATTERN = re.compile(r"\.v(\d{1,3})$")

type _SiblingIds = Mapping[tuple[int, str], int]  # card ids, by first sibling id and sibling key


class _Origin(NamedTuple):
    """The local block that a note was exported from. A block can become several notes, whose keys have suffixes."""

    first_sibling_id: int
    note_key: str
    is_declared: bool = False  # the block was itself imported, and has `note_key` as its @id


@dataclass(frozen=True, kw_only=True)
class ReimportedNotes:
    """The notes of an import that this collection exported."""

    note_count: int = 0
    unchanged_note_count: int = 0
    changes: list[CardChange] = field(default_factory=list)
    card_ids_by_key: dict[DraftCardKey, int] = field(default_factory=dict)  # only cards with review history


def extract_reimported_notes(
    collection: Collection, data: ImportData, note_keys: Mapping[str, NoteKeys]
) -> ReimportedNotes:
    """Remove from `data` the drafts that were exported from local cards: here, or with `note_keys` on any device.

    An edit is reported but not applied, because Anki's HTML cannot represent everything in a card's source.
    """
    drafts = chain.from_iterable(data.drafts_by_deck.values()) if data.has_global_ids else ()
    candidates = {
        draft.id: draft
        for draft in drafts
        if draft.id and (draft.id.startswith(EXPORTED_KEY_PREFIX) or draft.id in data.exported_draft_ids)
    }
    if not candidates:
        return ReimportedNotes()
    metadata = read_export_metadata(collection)
    origins = _find_origins_by_card_key(collection, candidates, note_keys)
    origins |= _find_origins(collection, candidates, metadata.note_key_prefix) if metadata else {}
    sibling_ids = read_sibling_card_ids(collection.db, {origin.first_sibling_id for origin in origins.values()})
    if not has_active_card(collection.db, sibling_ids.values()):
        return ReimportedNotes()  # the deck was removed, and is being restored from its export
    first_sibling_ids = {first_sibling_id for first_sibling_id, _ in sibling_ids}
    origins = {key: origin for key, origin in origins.items() if origin.first_sibling_id in first_sibling_ids}

    local_notes = _load_local_notes(collection, sibling_ids, origins.values())
    local_drafts = _convert_through_package(
        local_notes.values(), origins, metadata.last_export_timestamp if metadata else 0
    )
    split_note_keys = {
        origin.note_key for key, origin in origins.items() if key != origin.note_key and key in local_drafts
    }
    changes, unchanged_note_count = [], 0
    for key, origin in list(origins.items()):
        draft, local_draft = candidates[key], local_drafts.get(key)
        if not (note := local_notes.get(origin.first_sibling_id)):
            data.warnings.append(
                build_draft_warning(draft, "It was exported from here, but is no longer in your decks.")
            )
        elif draft == local_draft or (old_text := _format_draft(local_draft)) == (new_text := _format_draft(draft)):
            unchanged_note_count += 1
        elif origin.is_declared and origin.note_key not in split_note_keys:
            del origins[key]  # the note was first imported, so its edit is merged like any other
        else:
            changes.append(
                CardChange(kind=ChangeKind.EXPORTED, deck_name=note.deck_name, old_text=old_text, new_text=new_text)
            )
    for deck_drafts in data.drafts_by_deck.values():
        deck_drafts[:] = [draft for draft in deck_drafts if draft.id not in origins]
    return ReimportedNotes(
        note_count=len(origins),
        unchanged_note_count=unchanged_note_count,
        changes=changes,
        card_ids_by_key=_map_history_keys(collection, data, origins, sibling_ids, local_notes),
    )


def _find_origins(collection: Collection, draft_ids: Iterable[str], key_prefix: str) -> dict[str, _Origin]:
    """Return the local block of each of `draft_ids`: by the card id in its key, or by the `@id` that it kept."""
    key_pattern = re.compile(re.escape(key_prefix) + r"(?P<card_id>\d{1,18})(?=\.|$)")
    first_ids_by_declared_id, origins = read_first_sibling_ids_by_declared_id(collection.db), {}
    for key in draft_ids:
        note_key = key if key in first_ids_by_declared_id else _NOTE_SUFFIX_PATTERN.sub("", key)
        if match := key_pattern.match(key):
            origins[key] = _Origin(int(match["card_id"]), match[0])
        elif note_key in first_ids_by_declared_id:
            origins[key] = _Origin(first_ids_by_declared_id[note_key], note_key, is_declared=True)
    return origins


def _find_origins_by_card_key(
    collection: Collection, draft_ids: Iterable[str], note_keys: Mapping[str, NoteKeys]
) -> dict[str, _Origin]:
    """Return the block of each of `draft_ids` whose global card key belongs to an active card."""
    if not note_keys:
        return {}
    card_keys_by_note_key = {key: next(iter(note.keys_by_sibling.values())) for key, note in note_keys.items()}
    assign_missing_keys(collection.db)
    card_ids_by_key = read_card_ids_by_key(collection.db, card_keys_by_note_key.values())
    first_sibling_ids = read_first_sibling_ids(collection.db, card_ids_by_key.values())
    declared_ids, origins = read_first_sibling_ids_by_declared_id(collection.db), {}
    for key in draft_ids:
        note_key = _NOTE_SUFFIX_PATTERN.sub("", key)
        card_id = card_ids_by_key.get(card_keys_by_note_key.get(note_key, -1))
        if card_id in first_sibling_ids and key not in declared_ids:  # an imported copy is updated like any import
            origins[key] = _Origin(first_sibling_ids[card_id], note_key)
    return origins


def _load_local_notes(
    collection: Collection, sibling_ids: _SiblingIds, origins: Iterable[_Origin]
) -> dict[int, ExportNote]:
    """Return the notes that hold the active cards of `sibling_ids`, by first sibling id, with the keys of `origins`."""
    first_ids = {card_id: first_sibling_id for (first_sibling_id, _), card_id in sibling_ids.items()}
    note_keys, notes = {origin.first_sibling_id: origin.note_key for origin in origins}, {}
    for note in iterate_export_notes(collection, collection.deck_tree.root, "", only_card_ids=first_ids):
        first_id = next(first_ids[card_id] for card_id in note.card_ids if card_id in first_ids)
        notes[first_id] = note._replace(key=note_keys[first_id])
    return notes


def _convert_through_package(
    notes: Iterable[ExportNote], draft_ids: Iterable[str], timestamp_seconds: int
) -> dict[str | None, CardDraft]:
    """Export and read back `notes`, with every variant in `draft_ids`, and return their drafts by id.

    Both sides of a comparison have then been through the same lossy conversion, so only an edit makes them differ.
    """
    variant_numbers = (int(match[1]) for match in map(_VARIANT_NUMBER_PATTERN.search, draft_ids) if match)
    # The number of draws grows with the variant count, and the export may have requested more than it found.
    variant_count = 2 * max(variant_numbers, default=1)
    data = ExportData(name="", notes=notes, variant_count=variant_count, timestamp_seconds=timestamp_seconds)
    with TemporaryDirectory() as directory:
        path = Path(directory, "local.apkg")
        get_writer(path)(data, path)
        drafts_by_deck = read_input_file(InputFile(path)).drafts_by_deck
    return {draft.id: draft for drafts in drafts_by_deck.values() for draft in drafts}


def _format_draft(draft: CardDraft | None) -> str:
    """Serialize `draft` without its id, and with the tag order and Unicode form that Anki imposes on import."""
    if draft is None:
        return ""
    tags = sorted({tag.lower() for tag in draft.tags})
    return normalize("NFC", serialize_draft(replace(draft, id=None, tags=tags)).rstrip())


def _map_history_keys(
    collection: Collection,
    data: ImportData,
    origins: Mapping[str, _Origin],
    sibling_ids: _SiblingIds,
    local_notes: Mapping[int, ExportNote],
) -> dict[DraftCardKey, int]:
    """Return the local id of each card of `origins` that has review history in `data`."""
    card_ids_by_key = {}
    for draft_id, sibling_key in data.history.draft_card_keys if data.history else ():
        # The first variant of a problem, which has no suffix, represents the problem.
        if (origin := origins.get(draft_id)) and not _VARIANT_NUMBER_PATTERN.search(draft_id):
            key, suffix = (origin.first_sibling_id, sibling_key), draft_id.removeprefix(f"{origin.note_key}.")
            card_id = (
                None
                if suffix.isdecimal()
                else sibling_ids.get(key) or sibling_ids.get(_resolve_cloze_number(collection, *key))
            )
            if not (card_id or sibling_key) and (note := local_notes.get(origin.first_sibling_id)):
                # Each sibling was exported as a note of its own, with its number as a suffix from the second on.
                card_id = dict(enumerate(note.card_ids, 1)).get(int(suffix[:9]) if suffix.isdecimal() else 1)
            if card_id:
                card_ids_by_key[draft_id, sibling_key] = card_id
    return card_ids_by_key


def _resolve_cloze_number(collection: Collection, first_sibling_id: int, sibling_key: str) -> tuple[int, str]:
    """Translate a `sibling_key` such as "c2" to that of the `[bracketed]` deletion exported under that number."""
    card = read_card(collection.db, first_sibling_id)
    if card and _CLOZE_NUMBER_PATTERN.fullmatch(sibling_key) and "{{c" not in card.block_text:
        siblings = build_cards(CardBlock(card.block_text, "", 1), DeckSettings())
        if (index := int(sibling_key[1:]) - 1) < len(siblings):
            sibling_key = siblings[index].sibling_key
    return first_sibling_id, sibling_key
