"""The payload format: one line of JSON with records and the sizes of files, followed by those files' contents."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from quizapp.collection.sync.channel import InvalidPayloadError
from quizapp.collection.sync.replica.archived_cards import validate_archived_card
from quizapp.collection.sync.replica.files import compute_digest, is_deck_path, is_synced_path
from quizapp.collection.sync.replica.records import Record, parse_record
from quizapp.collection.sync.replica.values import VALUE_PATH_PREFIX, ValueKind, format_value_path, parse_value_path
from quizapp.collection.sync.replica.whole_files import get_file_record_id
from quizapp.errors import QuizappError
from quizapp.storage.card_keys import hash_to_key
from quizapp.storage.sync_values import ARCHIVED_CARD_PATH

_MAX_JSON_BYTES = 80 * 2**20  # the sender starts a new payload after 16 Mi characters


class Payload(NamedTuple):
    records: list[Record]
    contents_by_digest: dict[str, bytes]


def is_whole_file_path(path: str) -> bool:
    return not (path.startswith("/") or is_deck_path(path))


def encode_payload(states: Sequence[str], contents: Sequence[bytes]) -> bytes:
    """Return the payload of the stored record `states`, and of the `contents` of the files that they name."""
    return b"".join([f"[[{','.join(states)}],{list(map(len, contents))}]\n".encode(), *contents])


def decode_payload(payload: bytes, kinds_by_name: Mapping[str, ValueKind]) -> Payload:
    """Raise InvalidPayloadError unless every record of `payload` can be applied."""
    try:
        if not (offset := payload.find(b"\n", 0, _MAX_JSON_BYTES) + 1):
            raise ValueError(f"the records do not end within {_MAX_JSON_BYTES >> 20} MiB")
        states, sizes = json.loads(payload[:offset])
        if min(sizes, default=0) < 0 or offset + sum(sizes) != len(payload):
            raise ValueError("the file sizes do not match the length of the payload")
        decoded = Payload(list(map(parse_record, states)), {})
        for size in sizes:
            content = payload[offset : offset + size]
            decoded.contents_by_digest[compute_digest(content)] = content
            offset += size
        paths = {record.path for record in decoded.records}
        deck_paths = {path for path in paths if is_deck_path(path) and is_synced_path(path)}
        for record in decoded.records:
            if record.path not in deck_paths and not _is_valid_record(record, decoded, kinds_by_name):
                raise InvalidPayloadError(f"the record of {record.path[:80]!r} is not allowed")
    except (ValueError, TypeError, RecursionError, QuizappError) as error:
        raise InvalidPayloadError(f"Its decks or settings are invalid: {error}") from error
    return decoded


def _is_valid_record(record: Record, payload: Payload, kinds_by_name: Mapping[str, ValueKind]) -> bool:
    if record.path == ARCHIVED_CARD_PATH:
        validate_archived_card(record)
        return record.id < 0
    if record.path.startswith(VALUE_PATH_PREFIX):
        kind_name, name = parse_value_path(record.path)
        entries = [json.loads(version.text) for version in record.versions] or [[0, None]]
        return (
            kind_name in kinds_by_name
            and record.id == hash_to_key("value", record.path)
            and record.path == format_value_path(kind_name, name)
            and not any(isinstance(part, list | dict) for part in name)
            and all(
                type(timestamp) is int and kinds_by_name[kind_name].is_valid(name, value)
                for timestamp, value in entries
            )
        )
    return (
        is_synced_path(record.path)
        and record.id == get_file_record_id(record.path)
        and all(version.text in payload.contents_by_digest for version in record.versions)
    )
