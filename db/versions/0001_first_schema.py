"""Create the first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    _create_library()
    _create_records()
    _create_log()
    _create_tallies()
    _create_exams()


def _key() -> sa.Column[Any]:
    return sa.Column("id", sa.Integer, primary_key=True)


def _link(name: str, table: str, *, key: bool = False) -> sa.Column[Any]:
    return sa.Column(
        name, sa.Integer, sa.ForeignKey(f"{table}.id"), nullable=False, primary_key=key
    )


def _required(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _index_where_set(name: str, table: str, column: str) -> None:
    op.create_index(name, table, [column], sqlite_where=sa.text(f"{column} IS NOT NULL"))


def _create_library() -> None:
    op.create_table(
        "sources",
        _key(),
        *_required(sa.Text, "kind", "location"),
        *_required(sa.Boolean, "removed"),
        sa.UniqueConstraint("kind", "location"),
    )
    op.create_table(
        "decks",
        _key(),
        _link("source_id", "sources"),
        *_required(sa.Text, "path", "stamp", "name"),
        *_required(sa.Boolean, "listed"),
        *_required(sa.Text, "faults", "settings", "topics"),
        sa.UniqueConstraint("source_id", "path"),
    )
    op.create_table(
        "cards",
        _key(),
        *_optional(sa.Text, "declared_id"),
        *_required(sa.Text, "sibling", "kind", "topic", "tags", "question", "answer", "block"),
    )


def _create_records() -> None:
    op.create_table(
        "records",
        _link("card_id", "cards", key=True),
        _link("deck_id", "decks"),
        *_required(sa.Integer, "position"),
        *_optional(sa.Integer, "family"),
        *_required(sa.Integer, "state", "repetitions", "ease", "interval"),
        *_optional(sa.Integer, "due", "earned"),
        *_required(sa.Integer, "lapses", "reviews"),
        *_optional(sa.Integer, "first_day", "last_day"),
        *_required(sa.Boolean, "repeating", "suspended"),
    )
    op.create_index(
        "records_by_deck", "records", ["deck_id", "state", "suspended", "due", "position", "family"]
    )
    _index_where_set("records_by_family", "records", "family")
    _index_where_set("records_by_last_day", "records", "last_day")


def _create_log() -> None:
    op.create_table(
        "events",
        _key(),
        _link("card_id", "cards"),
        *_required(sa.Integer, "kind", "at", "day"),
        *_optional(sa.Integer, "grade", "milliseconds", "prior_interval", "undoes"),
        *_optional(sa.Text, "detail"),
        *_optional(sa.Integer, "repetitions", "ease", "interval", "due", "earned"),
        *_optional(sa.Integer, "lapses", "reviews", "first_day", "last_day"),
        *_optional(sa.Boolean, "repeating", "suspended"),
    )
    op.create_index("events_by_card", "events", ["card_id"])
    _index_where_set("events_undone", "events", "undoes")
    for change in ("update", "delete"):
        op.execute(
            f"CREATE TRIGGER events_never_{change} BEFORE {change} ON events "
            "BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END"
        )


def _create_tallies() -> None:
    op.create_table(
        "tallies",
        sa.Column("deck_id", sa.Integer, primary_key=True),
        sa.Column("day", sa.Integer, primary_key=True),
        *_required(sa.Integer, "reviews", "practice", "milliseconds"),
        *_required(sa.Integer, "young", "young_passed", "mature", "mature_passed"),
        sqlite_with_rowid=False,
    )
    op.create_table("tallied", *_required(sa.Integer, "last_event_id", "events", "deck_moves"))
    op.execute("INSERT INTO tallied VALUES (0, 0, 0)")
    op.create_table(
        "moved",
        sa.Column("card_id", sa.Integer, primary_key=True),
        *_required(sa.Integer, "deck_id"),
    )
    op.execute(
        "CREATE TRIGGER note_moves AFTER UPDATE OF deck_id ON records "
        "WHEN old.deck_id != new.deck_id BEGIN "
        "INSERT INTO moved SELECT old.card_id, old.deck_id "
        "WHERE NOT EXISTS (SELECT 1 FROM moved WHERE card_id = old.card_id); "
        "UPDATE tallied SET deck_moves = deck_moves + 1; END"
    )


def _create_exams() -> None:
    op.create_table(
        "exams",
        _key(),
        *_required(sa.Text, "title", "seed"),
        *_required(sa.Integer, "day"),
        *_optional(sa.Float, "minutes"),
        *_required(sa.Integer, "milliseconds"),
        *_required(sa.Text, "stage"),
        *_required(sa.Integer, "current"),
    )
    op.create_table(
        "exam_questions",
        _link("exam_id", "exams", key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        _link("card_id", "cards"),
        *_required(sa.Text, "snapshot"),
        *_required(sa.Boolean, "written"),
        *_required(sa.Text, "replies"),
        *_required(sa.Boolean, "flagged"),
        *_required(sa.Integer, "milliseconds"),
        *_optional(sa.Float, "score"),
    )
    op.create_table(
        "plans",
        _key(),
        *_required(sa.Text, "levels"),
        _link("anchor_id", "cards"),
        *_required(sa.Integer, "height", "exam_day"),
    )
