"""The member of an exported Anki package that gives the global keys of each note's cards. Anki ignores it."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo, is_zipfile
from zlib import error as zlib_error

from quizapp.storage.card_keys import add_aliases, assign_missing_keys
from quizapp.storage.cards import read_managed_card_ids
from quizapp.storage.database import Database

_MEMBER_NAME = "quizapp-card-keys.json"
_MAX_MEMBER_BYTES = 256 * 2**20


class NoteKeys(NamedTuple):
    """Stored as a JSON array."""

    is_managed: bool  # whether the note's block travels in a sync
    keys_by_sibling: dict[str, int]  # in the order of the block's cards


def append_card_keys(package_path: Path, keys_by_note_key: Mapping[str, NoteKeys]) -> None:
    with ZipFile(package_path, "a") as package:
        package.writestr(ZipInfo(_MEMBER_NAME), json.dumps(keys_by_note_key), ZIP_DEFLATED, compresslevel=1)


def read_package_card_keys(path: Path) -> dict[str, NoteKeys]:
    """Return the card keys in `path` by note key. It has none unless it is an intact package from quizapp."""
    with suppress(KeyError, ValueError, RecursionError, RuntimeError, BadZipFile, zlib_error, EOFError):
        if path.is_file() and is_zipfile(path):
            with ZipFile(path) as package, package.open(_MEMBER_NAME) as member:
                if isinstance(notes := json.loads(member.read(_MAX_MEMBER_BYTES)), dict):
                    return {note_key: NoteKeys(*fields) for note_key, fields in notes.items() if _is_valid(fields)}
    return {}


def alias_imported_copies(db: Database, keys_by_note_key: Mapping[str, NoteKeys]) -> None:
    """Give the cards imported from managed blocks their originals' keys, so that a later sync unites each pair."""
    if not keys_by_note_key:
        return
    assign_missing_keys(db)
    card_ids_by_key = {}
    for (declared_id, sibling_key), card_id in read_managed_card_ids(db).items():
        note_key, _, suffix = declared_id.partition(".")
        if (note := keys_by_note_key.get(note_key)) and note.is_managed:
            # Each sibling is exported under its own key, as the deletion cN, or as a note with the suffix N.
            number = re.fullmatch(r"\d{1,9}", suffix or sibling_key.removeprefix("c") or "1")
            key = None if suffix else note.keys_by_sibling.get(sibling_key)
            if key is None and number:
                key = dict(enumerate(note.keys_by_sibling.values(), 1)).get(int(number[0]))
            if key is not None:
                card_ids_by_key[key] = card_id
    add_aliases(db, card_ids_by_key)


def _is_valid(fields: object) -> bool:
    match fields:
        case [bool(), dict(keys)]:
            return bool(keys) and all(type(key) is int and 0 <= key < 2**63 for key in keys.values())
    return False
