"""The payload of log entries: a JSON array of columns, the first of which is the card key."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import batched, compress
from typing import Any

from quizapp.collection.sync.channel import InvalidPayloadError
from quizapp.scheduling.log_merge import SharedEntry
from quizapp.scheduling.review_log import TEXT_CHANGE_KINDS, LogEntryKind
from quizapp.scheduling.state import MAXIMUM_INTERVAL, Rating
from quizapp.storage.review_log import ID_TIMESTAMP_SHIFT_BITS

IMPORTED_REVIEWS_HEADER = b"imports\n"  # starts the other kind of log payload; see `imported_reviews.py`
MAX_ROW_COUNT = 50_000  # that a device writes to one payload
MAX_JSON_BYTES = 32 * 2**20  # parsed JSON can take 25 times as much memory

_ID_LIMIT = 2**63 - 2**40  # leaves room for the ids of later entries
_DATE_RANGE = range(1, date.max.toordinal() + 1)
_DEFAULT_RANGE = range(-(2**40), 2**40)  # leaves room for sums and increments
_RANGES = {
    "card_key": range(2**63),
    **dict.fromkeys(("id", "undone_entry_id"), range(-_ID_LIMIT, _ID_LIMIT)),
    "timestamp_ms": range(-_ID_LIMIT >> ID_TIMESTAMP_SHIFT_BITS, _ID_LIMIT >> ID_TIMESTAMP_SHIFT_BITS),
    "kind": range(min(LogEntryKind), max(LogEntryKind) + 1),
    "rating": range(min(Rating), max(Rating) + 1),
    "interval_days": range(-(10**6), 10**6),  # it is added to a date
    "day": _DATE_RANGE[:-MAXIMUM_INTERVAL],  # a replay adds an interval
    **dict.fromkeys(("due_date", "original_due", "first_review_date", "last_review_date"), _DATE_RANGE),
    **dict.fromkeys(("is_relearning", "is_suspended"), range(2)),
}
_REQUIRED_KEYS = {"card_key", "id", "sequence_number", "kind", "timestamp_ms", "day"}
_REQUIRED_STATE_KEYS = ("ease", "interval_days", "lapse_count", "review_count", "is_relearning", "is_suspended")


def serialize_entries(entries_by_key: Mapping[int, Sequence[SharedEntry]]) -> Iterator[bytes]:
    """Yield `entries_by_key` as payloads. Columns compress better, and are faster to validate, than rows."""
    rows = ((key, *entry) for key, entries in entries_by_key.items() for entry in entries)
    for chunk in batched(rows, MAX_ROW_COUNT, strict=False):
        yield from _serialize_rows(chunk)


def parse_entries(payload: bytes) -> dict[int, list[SharedEntry]]:
    """Return the entries of `payload` by card key. Raise `InvalidPayloadError` unless they are safe to store."""
    entries_by_key = defaultdict(list)
    try:
        if len(payload) > MAX_JSON_BYTES:
            raise ValueError(f"they exceed {MAX_JSON_BYTES >> 20} MiB")
        columns = dict(zip(("card_key", *SharedEntry._fields), json.loads(payload), strict=True))
        for key, column in columns.items():
            _validate_column(key, column)
        _validate_entries(columns)
        card_keys, *entry_columns = columns.values()
        for card_key, row in zip(card_keys, zip(*entry_columns, strict=True), strict=True):
            entries_by_key[card_key].append(SharedEntry._make(row))
    except (ValueError, TypeError, RecursionError) as error:
        raise InvalidPayloadError(f"its log entries are invalid ({error})") from error
    return entries_by_key


def validate_range(key: str, minimum: int, maximum: int) -> None:
    """Raise ValueError unless the column `key` allows the values from `minimum` to `maximum`."""
    allowed_range = _RANGES.get(key, _DEFAULT_RANGE)
    if minimum not in allowed_range or maximum not in allowed_range:
        raise ValueError(f"a value of {key} is out of range")


def _serialize_rows(rows: Sequence[tuple[Any, ...]]) -> Iterator[bytes]:
    payload = json.dumps(list(zip(*rows, strict=True)), separators=(",", ":")).encode()
    if len(payload) <= MAX_JSON_BYTES or len(rows) == 1:
        yield payload
    else:
        for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
            yield from _serialize_rows(half)


def _validate_column(key: str, column: list[Any]) -> None:
    allowed_types: set[type] = {str if key == "details" else int}
    if not (types := set(map(type, column))) <= allowed_types | (set() if key in _REQUIRED_KEYS else {type(None)}):
        raise ValueError(f"a value of {key} has the wrong type")
    if int in types:
        values = set(column) - {None} if type(None) in types else column
        validate_range(key, min(values), max(values))


def _validate_entries(columns: Mapping[str, list[Any]]) -> None:
    has_state = [value is not None for value in columns["repetition_count"]]
    if any(None in compress(columns[key], has_state) for key in _REQUIRED_STATE_KEYS):
        raise ValueError("a scheduling state is incomplete")
    if LogEntryKind.IMPORTED_REVIEW in columns["kind"]:
        raise ValueError("an imported review is in the wrong kind of payload")
    for kind, text in set(zip(columns["kind"], columns["details"], strict=True)):
        if text is not None and not _has_valid_details(kind, json.loads(text.encode())):  # a surrogate cannot encode
            raise ValueError("a value of details has the wrong structure")


def _has_valid_details(kind: int, details: object) -> bool:
    """Return whether the readers of the log accept `details`. An entry that breaks them could never be deleted."""
    if not isinstance(details, dict):
        return False
    if kind in TEXT_CHANGE_KINDS:
        return all(isinstance(value, str) or (key, value) == ("id", None) for key, value in details.items())
    steps = details.get("steps", [])
    return isinstance(steps, list) and all(
        isinstance(step, dict) and "verdict" in step and isinstance(step.get("slip"), str) for step in steps
    )
