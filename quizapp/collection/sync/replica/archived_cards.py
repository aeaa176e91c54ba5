"""Replicate archived cards, so that a device that never had one still has its reviews, exams and plans."""

import json

from quizapp.cards.parsing.splitter import DeckSettings
from quizapp.collection.source_paths import DELETED_FILE_SIGNATURE, redact_url_credentials
from quizapp.collection.sync.replica.records import Record, create_record, deserialize_records
from quizapp.storage.database import Database, RowTuple
from quizapp.storage.decks import (
    DeckFile,
    SourceKind,
    add_source,
    get_next_deck_id,
    list_deck_files,
    list_sources,
    save_deck_file,
    set_source_removed,
)
from quizapp.storage.sync_values import (
    ARCHIVED_CARD_PATH,
    insert_archived_cards,
    list_unrecorded_archived_cards,
    read_missing_archived_card_states,
)

_FIELD_COUNT = 11  # the source's kind and location, the deck's path, and the card's text row
_FALLBACK_LOCATION = ".archived"  # a removed source, for the cards of decks that this device never had


def capture_archived_cards(db: Database) -> list[Record]:
    """Return a record for each archived card that needs one. It is never written again."""
    return [
        create_record(-1 - key, ARCHIVED_CARD_PATH).write(
            json.dumps([kind, redact_url_credentials(location), path, declared_id or "", *text_fields])
        )
        for key, kind, location, path, declared_id, *text_fields in list_unrecorded_archived_cards(db)
    ]


def validate_archived_card(record: Record) -> None:
    """Raise ValueError unless `record` describes an archived card."""
    for version in record.versions:
        fields = json.loads(version.text)
        if not (isinstance(fields, list) and len(fields) == _FIELD_COUNT and all(type(f) is str for f in fields)):
            raise ValueError(f"expected an archived card, not {version.text[:80]}")
        "".join(fields).encode()


def store_missing_archived_cards(db: Database) -> None:
    """Insert each archived card of another device that is unknown here."""
    records = [
        record for record in deserialize_records(read_missing_archived_card_states(db)).values() if record.versions
    ]
    if not records:
        return
    sources = {source.id: (source.kind.value, redact_url_credentials(source.location)) for source in list_sources(db)}
    deck_ids = {(*sources[file.source_id], file.path): file.id for file in list_deck_files(db)}
    fallback_key = SourceKind.MANAGED.value, _FALLBACK_LOCATION, ""
    rows: list[tuple[int, int, RowTuple]] = []
    for record in records:
        kind, location, path, *text_row = json.loads(record.versions[0].text)
        deck_key = (kind, location, path) if (kind, location, path) in deck_ids else fallback_key
        if deck_key not in deck_ids:
            deck_ids[deck_key] = _create_fallback_deck(db)
        rows.append((-1 - record.id, deck_ids[deck_key], tuple(text_row)))
    insert_archived_cards(db, rows)


def _create_fallback_deck(db: Database) -> int:
    source = add_source(db, SourceKind.MANAGED, _FALLBACK_LOCATION)
    set_source_removed(db, source, is_removed=True)
    deck_file = DeckFile(
        id=get_next_deck_id(db),
        source_id=source.id,
        path="",
        file_signature=DELETED_FILE_SIGNATURE,
        name="",
        is_visible=False,
        errors=(),
    )
    save_deck_file(db, deck_file, DeckSettings(), [])
    return deck_file.id
