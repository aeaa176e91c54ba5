"""Table definitions and column types. The migrations in `db/versions` must produce exactly these tables.

A column's first argument is its stored SQL name. Python code uses its `key`, where it has one.
"""

import json
from datetime import date
from enum import IntEnum
from typing import Any, override

from sqlalchemy import (
    Boolean,
    Column,
    Dialect,
    Float,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)

from quizapp.scheduling.review_log import LogEntryKind
from quizapp.scheduling.state import Rating

SCHEMA_REVISION = "0002"


class CardStatus(IntEnum):
    """Whether a stored card is still defined by a deck file."""

    ACTIVE = 0
    UNAVAILABLE = 1  # its block has an error, or its source cannot be read
    ARCHIVED = 2  # deleted from its file; its review history is kept


class DayOrdinal(TypeDecorator[date]):
    """A date, stored as its proleptic Gregorian ordinal."""

    impl = Integer
    cache_ok = True

    @override
    def process_bind_param(self, value: date | None, dialect: Dialect) -> int | None:
        return None if value is None else value.toordinal()

    @override
    def process_result_value(self, value: int | None, dialect: Dialect) -> date | None:
        return None if value is None else date.fromordinal(value)


class IntegerEnum(TypeDecorator[IntEnum]):
    """A member of `enum_class`, stored as its integer value."""

    impl = Integer
    cache_ok = True

    def __init__(self, enum_class: type[IntEnum]) -> None:
        super().__init__()
        self.enum_class = enum_class

    @override
    def process_bind_param(self, value: IntEnum | None, dialect: Dialect) -> int | None:
        return None if value is None else int(value)

    @override
    def process_result_value(self, value: int | None, dialect: Dialect) -> IntEnum | None:
        return None if value is None else self.enum_class(value)


class JsonText(TypeDecorator[Any]):
    """A value stored as JSON text. A value that has no JSON type, such as a `Fraction`, is stored as a string."""

    impl = Text
    cache_ok = True

    @override
    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value, default=str)

    @override
    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


def _build_scheduling_state_columns(*, nullable: bool) -> list[Column[Any]]:
    """Return the columns that store a `SchedulingState`. Each key is a field of that class or of `SM2State`."""
    return [
        Column("repetitions", Integer, key="repetition_count", nullable=nullable),
        Column("ease", Integer, nullable=nullable),
        Column("interval", Integer, key="interval_days", nullable=nullable),
        Column("due", DayOrdinal, key="due_date"),
        Column("earned", DayOrdinal, key="original_due"),
        Column("lapses", Integer, key="lapse_count", nullable=nullable),
        Column("reviews", Integer, key="review_count", nullable=nullable),
        Column("first_day", DayOrdinal, key="first_review_date"),
        Column("last_day", DayOrdinal, key="last_review_date"),
        Column("repeating", Boolean, key="is_relearning", nullable=nullable),
        Column("suspended", Boolean, key="is_suspended", nullable=nullable),
    ]


SCHEDULING_STATE_KEYS = tuple(column.key for column in _build_scheduling_state_columns(nullable=True))

metadata = MetaData()

sources = Table(
    "sources",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("location", Text, nullable=False),
    Column("removed", Boolean, key="is_removed", nullable=False),
    UniqueConstraint("kind", "location"),
)

# One row per deck file. The row outlives the file, because archived cards still reference it.
decks = Table(
    "decks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("source_id", ForeignKey("sources.id"), nullable=False),
    Column("path", Text, nullable=False),
    Column("stamp", Text, key="file_signature", nullable=False),
    Column("name", Text, nullable=False),
    Column("listed", Boolean, key="is_visible", nullable=False),
    Column("faults", JsonText, key="errors", nullable=False),
    Column("settings", Text, key="settings_json", nullable=False),
    Column("topics", JsonText, nullable=False),
    UniqueConstraint("source_id", "path"),
)

# The text that sibling cards share. A trigger deletes a row when the last card stops referencing it.
shared_blocks = Table(
    "shared_blocks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("block_text", Text, nullable=False),
    Column("full_text", Text, nullable=False),  # `Card.full_text`
)

# The last indexed text of each card. This is user data, not a cache: edited cards are matched against it.
cards = Table(
    "cards",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("declared_id", Text),
    Column("sibling", Text, key="sibling_key", nullable=False),
    Column("kind", Text, nullable=False),
    Column("topic", Text, nullable=False),
    Column("tags", Text, nullable=False),  # space-separated
    Column("question", Text, nullable=False),
    Column("answer", Text, nullable=False),
    Column("block", Text, key="block_text", nullable=False),  # empty if `shared_block_id` is set
    Column("shared_block_id", Integer),  # NULL for a card that was indexed without siblings
    Index("cards_by_shared_block", "shared_block_id", sqlite_where=text("shared_block_id IS NOT NULL")),
)

# The identities of cards across devices; see `card_keys.py`. A card has at most one row that is not an alias.
card_keys = Table(
    "card_keys",
    metadata,
    Column("key", Integer, primary_key=True),
    Column("card_id", ForeignKey("cards.id"), nullable=False),
    Column("is_alias", Boolean, nullable=False),
    Index("card_keys_by_card", "card_id"),
    Index("card_aliases", "is_alias", sqlite_where=text("is_alias = 1")),
)

# Separate from `cards`, so that counting due cards reads no text.
card_states = Table(
    "records",
    metadata,
    Column("card_id", ForeignKey("cards.id"), primary_key=True),
    Column("deck_id", ForeignKey("decks.id"), nullable=False),
    Column("position", Integer, nullable=False),
    Column("family", Integer, key="sibling_group_id"),  # the lowest card id in the group; NULL without siblings
    Column("state", IntegerEnum(CardStatus), key="status", nullable=False),
    *_build_scheduling_state_columns(nullable=False),
    Index("records_by_deck", "deck_id", "status", "is_suspended", "due_date", "position", "sibling_group_id"),
    Index("records_by_family", "sibling_group_id", sqlite_where=text("family IS NOT NULL")),
    Index("records_by_last_day", "last_review_date", sqlite_where=text("last_day IS NOT NULL")),
)

# Append-only: triggers reject UPDATE and DELETE. The scheduling state is the card's state after the entry.
review_log = Table(
    "events",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("card_id", ForeignKey("cards.id"), nullable=False),
    Column("kind", IntegerEnum(LogEntryKind), nullable=False),
    Column("at", Integer, key="timestamp_ms", nullable=False),  # since the Unix epoch
    Column("day", DayOrdinal, nullable=False),
    Column("grade", IntegerEnum(Rating), key="rating"),
    Column("milliseconds", Integer, key="duration_ms"),
    Column("prior_interval", Integer, key="previous_interval"),  # 0 for a new card; NULL for a same-day repeat
    Column("undoes", Integer, key="undone_entry_id"),
    Column("detail", JsonText, key="details"),
    *_build_scheduling_state_columns(nullable=True),
    Index("events_by_card", "card_id"),
    Index("events_undone", "undone_entry_id", sqlite_where=text("undoes IS NOT NULL")),
)

# The rollup that `stats.py` derives from the review log. Each count's key is a field of `DailyStats`.
daily_stats = Table(
    "tallies",
    metadata,
    Column("deck_id", Integer, primary_key=True),
    Column("day", DayOrdinal, primary_key=True),
    Column("reviews", Integer, key="review_count", nullable=False),
    Column("practice", Integer, key="practice_count", nullable=False),
    Column("milliseconds", Integer, key="duration_ms", nullable=False),
    Column("young", Integer, key="young_count", nullable=False),
    Column("young_passed", Integer, key="young_passed_count", nullable=False),
    Column("mature", Integer, key="mature_count", nullable=False),
    Column("mature_passed", Integer, key="mature_passed_count", nullable=False),
    sqlite_with_rowid=False,
)

# A single row that records how much of the review log `daily_stats` includes.
stats_checkpoint = Table(
    "tallied",
    metadata,
    Column("last_event_id", Integer, key="last_entry_id", nullable=False),
    Column("events", Integer, key="entry_count", nullable=False),
    Column("deck_moves", Integer, key="deck_move_count", nullable=False),  # incremented by a trigger
)

# When a card changes deck, the same trigger records the deck under which `daily_stats` still counts its reviews.
moved_cards = Table(
    "moved", metadata, Column("card_id", Integer, primary_key=True), Column("deck_id", Integer, nullable=False)
)

exams = Table(
    "exams",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("title", Text, nullable=False),
    Column("seed", Text, nullable=False),
    Column("day", DayOrdinal, nullable=False),
    Column("minutes", Float, key="time_limit_minutes"),  # NULL for an untimed exam
    Column("milliseconds", Integer, key="elapsed_ms", nullable=False),
    Column("stage", Text, nullable=False),
    Column("current", Integer, key="current_index", nullable=False),
)

# Each question stores a snapshot of its card, so that a later edit cannot change a past exam.
exam_questions = Table(
    "exam_questions",
    metadata,
    Column("exam_id", ForeignKey("exams.id"), primary_key=True),
    Column("number", Integer, key="question_index", primary_key=True),
    Column("card_id", ForeignKey("cards.id"), nullable=False),
    Column("snapshot", JsonText, nullable=False),
    Column("written", Boolean, key="is_self_graded", nullable=False),
    Column("replies", JsonText, key="responses", nullable=False),
    Column("flagged", Boolean, key="is_flagged", nullable=False),
    Column("milliseconds", Integer, key="elapsed_ms", nullable=False),
    Column("score", Float),
)

# A plan applies to the deck named by `deck_levels`. If that deck is renamed, the plan applies to the deck
# `levels_above_anchor` levels above the file of its anchor card, because a card id survives a rename.
plans = Table(
    "plans",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("levels", JsonText, key="deck_levels", nullable=False),
    Column("anchor_id", ForeignKey("cards.id"), key="anchor_card_id", nullable=False),
    Column("height", Integer, key="levels_above_anchor", nullable=False),
    Column("exam_day", DayOrdinal, key="exam_date", nullable=False),
    Column("minutes_per_day", Integer),  # NULL without a time budget
)

# The topics whose notes have been shown as a lesson.
seen_lessons = Table(
    "seen_lessons",
    metadata,
    Column("deck_id", ForeignKey("decks.id"), primary_key=True),
    Column("topic", Text, primary_key=True),
)

# One row per run of the FSRS optimizer. Memory states are not stored: they are replayed from the review log.
parameter_fits = Table(
    "parameter_fits",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("timestamp_ms", Integer, nullable=False),
    Column("review_count", Integer, nullable=False),  # the size of the log at that time
    Column("parameters", JsonText, nullable=False),  # those in use after the run, whether or not it replaced them
)

# The files at the sync target whose batches this collection holds.
sync_files = Table(
    "sync_files",
    metadata,
    Column("name", Text, primary_key=True),
    Column("signature", Text, nullable=False),
    Column("batch_ids", JsonText, nullable=False),
)

# One row once the collection has synced. The log entries after `last_entry_id`, and `unsent_entries`, are unsent.
sync_checkpoint = Table("sync_checkpoint", metadata, Column("last_entry_id", Integer, nullable=False))
unsent_entries = Table("unsent_entries", metadata, Column("entry_id", Integer, primary_key=True))

# The log entries whose id, or whose position in their card's log, differs from that on the device that wrote them.
entry_origins = Table(
    "entry_origins",
    metadata,
    Column("entry_id", Integer, primary_key=True),
    Column("origin_id", Integer, nullable=False),
    Column("sequence_number", Integer, nullable=False),
)

# Received log entries whose card, or whose undone entry, has not arrived.
waiting_entries = Table(
    "waiting_entries",
    metadata,
    Column("card_key", Integer, primary_key=True),
    Column("entry_count", Integer, nullable=False),
    Column("entries", JsonText, nullable=False),
)

# The replicated state of everything except the review log; see `collection/sync/replica/records.py`.
sync_records = Table(
    "sync_records",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("path", Text, nullable=False),  # of the record's file, or a name that starts with "/"
    Column("state", Text, nullable=False),  # JSON, as it is sent
    Column("is_unsent", Boolean, nullable=False),
    Index("sync_records_by_path", "path"),
    Index("sync_records_unsent", "is_unsent", sqlite_where=text("is_unsent = 1")),
)

# What each local file or value was when it last agreed with `sync_records`. A difference is a local change.
sync_baselines = Table(
    "sync_baselines",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
    sqlite_with_rowid=False,
)
