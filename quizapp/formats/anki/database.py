"""Read access to an Anki collection, in the legacy schema (JSON in the `col` table) or the current one."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from quizapp.formats.anki.protobuf import ProtobufMessage
from quizapp.scheduling.history_columns import IntColumn, ReviewLogColumns, parse_concatenated_columns

# Anki updates a note only if its type is unchanged. These IDs therefore never change, and reversed and typed
# cards are enabled by fields instead of separate types.
BASIC_EXPORT_TYPE_ID, CLOZE_EXPORT_TYPE_ID = 1_700_000_000_101, 1_700_000_000_102

FIELD_SEPARATOR = "\x1f"

_INTERVAL_BIT_COUNT = 24  # enough for any interval, in days or in seconds
_PACKING_RADIX = 1 << _INTERVAL_BIT_COUNT
_MAX_REVIEW_DURATION_MS = 3_600_000
_MAX_REVIEW_TIMESTAMP_MS = 4 * 10**12  # the year 2096, which still fits in a log entry ID

# In the field order of AnkiCardColumns. A card in a filtered deck has its original values in odid and odue.
_CARD_COLUMN_EXPRESSIONS = (
    *("nid", "id", "ord", "CASE WHEN odid THEN odid ELSE did END", "type", "queue"),
    *("CASE WHEN odid AND odue THEN odue ELSE due END", "ivl", "factor", "reps", "lapses", "flags"),
)
_CARDS_QUERY = f"SELECT {', '.join(f'group_concat({column} | 0)' for column in _CARD_COLUMN_EXPRESSIONS)} FROM cards"
_CUSTOM_DATA_QUERY = """SELECT id, data FROM cards WHERE instr(data, '"cd"') AND instr(data, 'quizapp')"""
# Type 3 with no ease factor is a preview: an answer in a filtered deck that does not reschedule its cards.
# The previous interval is 0 exactly for type 0, a learning step, because a run of those starts a card's history.
_REVIEW_LOG_QUERY = """
    SELECT group_concat(cid | 0), group_concat(id << 3 | {rating}),
        group_concat(time * {radix} + CASE WHEN type = 0 THEN 0 WHEN lastIvl = 0 THEN -1 ELSE lastIvl END | 0)
    FROM revlog WHERE rowid > ? AND rowid <= ? AND ease BETWEEN 1 AND 4 AND NOT (type IS 3 AND factor IS 0)
"""
# The CROSS JOIN makes SQLite scan the log backwards and stop at the first match.
_LAST_ANSWERED_CARD_QUERY = """
    SELECT data FROM revlog CROSS JOIN cards ON cards.rowid = cid WHERE cards.type ORDER BY revlog.rowid DESC LIMIT 1
"""
_BATCH_END_QUERY = "SELECT rowid FROM revlog WHERE rowid > ? ORDER BY rowid LIMIT 1 OFFSET 10000"
# The v1 scheduler had no Hard button for learning cards, so its buttons 2 and 3 were Good and Easy.
_V1_RATING_EXPRESSION = "ease + (type IN (0, 2) AND ease IN (2, 3))"


@dataclass(frozen=True, kw_only=True)
class AnkiCardTemplate:
    name: str = ""
    front: str
    back: str


@dataclass(frozen=True, kw_only=True)
class AnkiNoteType:
    """The fields of a kind of note, and the templates that generate its cards."""

    name: str = ""
    is_cloze: bool = False
    field_names: list[str]
    templates: list[AnkiCardTemplate]
    css: str = ""
    latex_preamble: str = ""


class DeckRecord(NamedTuple):
    """A deck or a preset, with its options as the schema stores them."""

    name: str
    options: ProtobufMessage | dict[str, Any]
    is_modified: bool = True


class AnkiCardColumns(NamedTuple):
    """The `cards` table, with one array per column."""

    note_id: IntColumn
    id: IntColumn
    ordinal: IntColumn  # the 0-based number of the template or cloze deletion
    deck_id: IntColumn  # the home deck, for a card in a filtered deck
    card_type: IntColumn
    queue: IntColumn
    due: IntColumn
    interval: IntColumn
    ease_factor: IntColumn
    review_count: IntColumn
    lapse_count: IntColumn
    flags: IntColumn


class AnkiCollection:
    """A read-only connection to the collection file at `path`."""

    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)
        self._connection.create_collation("unicase", _compare_casefolded)
        self._connection.execute(f"PRAGMA mmap_size = {path.stat().st_size}")

    def close(self) -> None:
        self._connection.close()

    def validate_schema(self) -> None:
        """Raise ValueError if there is a view or a generated column, which could make a query run forever."""
        for object_type, name in self._fetch_all("SELECT type, name FROM sqlite_master"):
            if object_type == "view" or self._fetch_all("SELECT 1 FROM pragma_table_xinfo(?) WHERE hidden", name):
                raise ValueError(f"{name} is not a plain table")

    def read_note_types(self) -> dict[int, AnkiNoteType]:
        """Return the note types by ID."""
        if self._has_legacy_schema():
            return {int(id): _parse_legacy_note_type(model) for id, model in self._read_json_column("models").items()}
        field_names, templates, note_types = defaultdict(list), defaultdict(list), {}
        for id, name in self._fetch_all("SELECT ntid, name FROM fields ORDER BY ntid, ord"):
            field_names[id].append(name)
        for id, name, data in self._fetch_all("SELECT ntid, name, config FROM templates ORDER BY ntid, ord"):
            config = ProtobufMessage(data)
            templates[id].append(AnkiCardTemplate(name=name, front=config.get_string(1), back=config.get_string(2)))
        for id, name, data in self._fetch_all("SELECT id, name, config FROM notetypes"):
            config = ProtobufMessage(data)
            is_cloze, css = config.get_integer(1) == 1, config.get_string(3)
            note_types[id] = AnkiNoteType(
                name=name,
                is_cloze=is_cloze,
                field_names=field_names[id],
                templates=templates[id],
                css=css,
                latex_preamble=config.get_string(5),
            )
        return note_types

    def read_decks(self) -> dict[int, DeckRecord]:
        """Return the decks by ID. A name has "::" between levels, and a filtered deck has no options."""
        if self._has_legacy_schema():
            decks = self._read_json_column("decks").items()
            return {int(id): DeckRecord(str(deck["name"]), {} if deck.get("dyn") else deck) for id, deck in decks}
        records = {}
        for id, name, kind in self._fetch_all("SELECT id, name, kind FROM decks"):
            options = next(map(ProtobufMessage, ProtobufMessage(kind).get_repeated_bytes(1)), None)
            records[id] = DeckRecord(name.replace(FIELD_SEPARATOR, "::"), options or {})
        return records

    def read_presets(self) -> dict[int, DeckRecord]:
        """Return the deck option presets by ID."""
        if self._has_legacy_schema():
            presets = self._read_json_column("dconf").items()
            return {int(id): DeckRecord(str(p.get("name")), p, bool(p.get("mod"))) for id, p in presets}
        rows = self._fetch_all("SELECT id, name, config, mtime_secs FROM deck_config")
        return {id: DeckRecord(name, ProtobufMessage(config), bool(mtime)) for id, name, config, mtime in rows}

    def read_last_answered_card_data(self) -> str | None:
        """Return the `data` JSON of the card that was answered last, or of any studied card, or else None."""
        rows = self._fetch_all(_LAST_ANSWERED_CARD_QUERY) or self._fetch_all(
            "SELECT data FROM cards WHERE type LIMIT 1"
        )
        return rows[0][0] if rows else None

    def read_latest_card_data_by_deck(self) -> dict[int, str]:
        """Return, by deck ID, the `data` JSON of the studied card that was modified last."""
        rows = self._fetch_all("SELECT did, data, max(mod) FROM cards WHERE type GROUP BY did")
        return {deck_id: data for deck_id, data, _ in rows}

    def read_notes(self) -> list[tuple[int, str, int, str, str]]:
        """Return the ID, GUID, note type ID, tags and joined fields of each note."""
        return self._fetch_all("SELECT id, CAST(guid AS TEXT), mid, tags, flds FROM notes ORDER BY id")

    def read_cards(self) -> AnkiCardColumns:
        """Return the cards, sorted by note ID and ordinal."""
        cards = AnkiCardColumns(*parse_concatenated_columns(self._fetch_all(_CARDS_QUERY)))
        order = np.lexsort((cards.ordinal, cards.note_id))
        return AnkiCardColumns(*(column[order] for column in cards))

    def read_custom_data(self) -> dict[int, str]:
        """Return, by card ID, the `data` JSON of the cards in which an export stored custom data."""
        return dict(self._fetch_all(_CUSTOM_DATA_QUERY))

    def read_review_log(self) -> ReviewLogColumns:
        """Return the log entries that have a rating and affect scheduling: no previews and no manual rescheduling."""
        is_v1_scheduler = (self.read_setting("schedVer") or 1) == 1
        query = _REVIEW_LOG_QUERY.format(
            rating=_V1_RATING_EXPRESSION if is_v1_scheduler else "ease", radix=_PACKING_RADIX
        )
        review_log = _unpack_review_log(self._read_log_batches(query))
        review_log.duration_ms = review_log.duration_ms.clip(0, _MAX_REVIEW_DURATION_MS)
        return review_log

    def read_creation_date(self) -> date:
        """Return the date from which due days are counted, in the time zone where the collection was created."""
        created_at = datetime.fromtimestamp(self._fetch_all("SELECT crt FROM col")[0][0], UTC)
        minutes_west = self.read_setting("creationOffset")
        if minutes_west is None:
            return created_at.astimezone().date()
        return (created_at - timedelta(minutes=minutes_west)).date()

    def read_rollover_hour(self) -> int | None:
        """Return the hour at which Anki's day starts. A .colpkg stores it, and an .apkg does not."""
        hour = self.read_setting("rollover")
        return None if hour is None else int(hour) % 24

    def read_setting(self, key: str) -> Any:
        """Return the collection-wide setting `key`, or None. An .apkg has only the defaults of a few settings."""
        if self._has_legacy_schema():
            return self._read_json_column("conf").get(key)
        rows = self._fetch_all("SELECT val FROM config WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else None

    def _read_log_batches(self, query: str) -> Iterator[tuple[str | None, ...]]:
        """Yield the row of `query` for consecutive ranges of log entry IDs, to limit memory use."""
        start = 0
        while (rows := self._fetch_all(_BATCH_END_QUERY, start)) and start < (
            end := rows[0][0]
        ) < _MAX_REVIEW_TIMESTAMP_MS:
            yield from self._fetch_all(query, start, end)
            start = end
        yield from self._fetch_all(query, start, _MAX_REVIEW_TIMESTAMP_MS)

    def _has_legacy_schema(self) -> bool:
        return not self._fetch_all("SELECT 1 FROM sqlite_master WHERE name = 'notetypes'")

    def _read_json_column(self, column: str) -> Any:
        return json.loads(self._fetch_all(f"SELECT {column} FROM col")[0][0] or "{}")

    def _fetch_all(self, query: str, *parameters: object) -> list[Any]:
        return self._connection.execute(query, parameters).fetchall()


def _parse_legacy_note_type(model: dict[str, Any]) -> AnkiNoteType:
    return AnkiNoteType(
        name=model["name"],
        is_cloze=model.get("type") == 1,
        field_names=[field["name"] for field in model["flds"]],
        templates=[AnkiCardTemplate(name=t["name"], front=t["qfmt"], back=t.get("afmt", "")) for t in model["tmpls"]],
        css=model.get("css", ""),
        latex_preamble=model.get("latexPre", ""),
    )


def _compare_casefolded(first: str, second: str) -> int:
    first, second = first.casefold(), second.casefold()
    return (first > second) - (first < second)


def _unpack_review_log(rows: Iterable[Sequence[str | None]]) -> ReviewLogColumns:
    """Unpack and sort the `rows` of `_REVIEW_LOG_QUERY`, which have three `group_concat` columns.

    They hold `card_id`, `timestamp_ms * 8 + rating` and `duration_ms * _PACKING_RADIX + previous_interval`.
    """
    card_id, packed_timestamp, packed_duration = parse_concatenated_columns(rows)
    # Round to the nearest multiple, because `previous_interval` can be negative.
    duration_ms = (packed_duration + _PACKING_RADIX // 2) >> _INTERVAL_BIT_COUNT
    log = ReviewLogColumns(
        card_id=card_id,
        timestamp_ms=packed_timestamp >> 3,
        rating=packed_timestamp & 7,
        duration_ms=duration_ms,
        previous_interval=packed_duration - duration_ms * _PACKING_RADIX,
    )
    is_sorted = (log.timestamp_ms[1:] >= log.timestamp_ms[:-1]).all()
    return log if is_sorted else log.select_rows(np.argsort(log.timestamp_ms, kind="stable"))
