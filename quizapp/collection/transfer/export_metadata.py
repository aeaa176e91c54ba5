"""The record that gives exported notes stable keys and increasing modification times."""

import json
import secrets
from contextlib import suppress
from typing import NamedTuple

from quizapp.cards.card import ANKI_ID_PREFIX
from quizapp.collection.collection import Collection
from quizapp.collection.file_transaction import FileTransaction, recover_transaction
from quizapp.errors import QuizappError

EXPORTED_KEY_PREFIX = f"{ANKI_ID_PREFIX}quizapp-"

_METADATA_PATH = ".imports/exports.json"  # relative to the decks directory
_MAX_TIMESTAMP = 2**40


class ExportMetadata(NamedTuple):
    collection_id: str  # random, so that two users' cards never share a key
    last_export_timestamp: int

    @property
    def note_key_prefix(self) -> str:
        """The start of each note key, which continues with the id of the note's first sibling card."""
        return f"{EXPORTED_KEY_PREFIX}{self.collection_id}-"


def record_export(collection: Collection) -> ExportMetadata:
    """Save and return metadata with a strictly increasing timestamp, since Anki ignores an edit that is not newer."""
    now = int(collection.get_review_time().timestamp.timestamp())
    recover_transaction(collection.db, collection.paths)
    with collection.db.begin_transaction():
        collection_id, last_timestamp = read_export_metadata(collection) or (secrets.token_hex(5), 0)
        timestamp = max(now, last_timestamp + 1)
        transaction = FileTransaction(collection.db, collection.paths)
        transaction.stage_file(_METADATA_PATH, json.dumps([collection_id, timestamp]).encode())
        transaction.install_staged_files()
    recover_transaction(collection.db, collection.paths)
    return ExportMetadata(collection_id, timestamp)


def read_export_metadata(collection: Collection) -> ExportMetadata | None:
    """Return None if `collection` was never exported. Raise QuizappError if the record is damaged."""
    path = collection.paths.decks_directory / _METADATA_PATH
    if not path.exists():
        return None
    with suppress(ValueError):
        match json.loads(path.read_bytes()):
            case [str(collection_id), int(timestamp)] if collection_id.isalnum() and timestamp < _MAX_TIMESTAMP:
                return ExportMetadata(collection_id, timestamp)
    raise QuizappError(
        f"{path}, the record of earlier exports, is damaged. Restore a backup, or delete the file; "
        "cards that you exported before will then count as new cards, here and in Anki."
    )
