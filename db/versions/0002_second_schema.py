"""Add shared blocks, time budgets of plans, seen lessons, FSRS parameters, card keys and the state of sync.

Also shorten the questions of large cloze cards to excerpts, and preserve the order of the options in stored exams.
"""

import json
import re

import sqlalchemy as sa
from alembic import op

from quizapp.cards.card import Card, build_cards
from quizapp.cards.cloze import MAX_DELETION_COUNT, MAX_REPEATED_TEXT_LENGTH
from quizapp.cards.diagnostics import DeckError
from quizapp.cards.parsing.splitter import CardBlock, DeckSettings

revision = "0002"
down_revision = "0001"

_CHOICE_LIST_PATTERN = re.compile(r"^[-*+] \[[ xX]\].*?(?=^A:|\Z)", re.MULTILINE | re.DOTALL)
_QUANTIFIER_PATTERN = re.compile(
    r"\b(?:all|none|both|neither|any|either|one|two)"
    r"(?= (?:of )?(?:the )?(?:above|preceding|foregoing|these|those|them|previous|other|options|choices|answers))",
    re.IGNORECASE,
)


def upgrade() -> None:
    op.create_table(
        "shared_blocks",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("block_text", sa.Text, nullable=False),
        sa.Column("full_text", sa.Text, nullable=False),
    )
    # Not a foreign key, because Alembic would have to copy the whole table to add one.
    op.add_column("cards", sa.Column("shared_block_id", sa.Integer))
    op.create_index(
        "cards_by_shared_block", "cards", ["shared_block_id"], sqlite_where=sa.text("shared_block_id IS NOT NULL")
    )
    op.execute(
        "CREATE TRIGGER delete_unreferenced_block AFTER UPDATE OF shared_block_id ON cards "
        "WHEN old.shared_block_id IS NOT NULL BEGIN "
        "DELETE FROM shared_blocks WHERE id = old.shared_block_id "
        "AND NOT EXISTS (SELECT 1 FROM cards WHERE shared_block_id = old.shared_block_id); END"
    )
    op.add_column("plans", sa.Column("minutes_per_day", sa.Integer))
    op.create_table(
        "seen_lessons",
        sa.Column("deck_id", sa.Integer, sa.ForeignKey("decks.id"), primary_key=True),
        sa.Column("topic", sa.Text, primary_key=True),
    )
    op.create_table(
        "parameter_fits",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("timestamp_ms", sa.Integer, nullable=False),
        sa.Column("review_count", sa.Integer, nullable=False),
        sa.Column("parameters", sa.Text, nullable=False),
    )
    _create_replica_tables()
    _create_log_sync_tables()
    _move_sibling_blocks(op.get_bind())
    _preserve_exam_option_order(op.get_bind())


def _create_log_sync_tables() -> None:
    op.create_table(
        "sync_files",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("signature", sa.Text, nullable=False),
        sa.Column("batch_ids", sa.Text, nullable=False),
    )
    op.create_table("sync_checkpoint", sa.Column("last_entry_id", sa.Integer, nullable=False))
    op.create_table("unsent_entries", sa.Column("entry_id", sa.Integer, primary_key=True))
    op.create_table(
        "entry_origins",
        sa.Column("entry_id", sa.Integer, primary_key=True),
        sa.Column("origin_id", sa.Integer, nullable=False),
        sa.Column("sequence_number", sa.Integer, nullable=False),
    )
    op.create_table(
        "waiting_entries",
        sa.Column("card_key", sa.Integer, primary_key=True),
        sa.Column("entry_count", sa.Integer, nullable=False),
        sa.Column("entries", sa.Text, nullable=False),
    )
    # Sync replaces an imported review (kind 9) when the original of that review arrives.
    op.execute("DROP TRIGGER events_never_delete")
    op.execute(
        "CREATE TRIGGER events_never_delete BEFORE DELETE ON events WHEN old.kind != 9 "
        "BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END"
    )


def _create_replica_tables() -> None:
    op.create_table(
        "card_keys",
        sa.Column("key", sa.Integer, primary_key=True),
        sa.Column("card_id", sa.Integer, sa.ForeignKey("cards.id"), nullable=False),
        sa.Column("is_alias", sa.Boolean, nullable=False),
    )
    op.create_index("card_keys_by_card", "card_keys", ["card_id"])
    op.create_index("card_aliases", "card_keys", ["is_alias"], sqlite_where=sa.text("is_alias = 1"))
    op.create_table(
        "sync_records",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("is_unsent", sa.Boolean, nullable=False),
    )
    op.create_index("sync_records_by_path", "sync_records", ["path"])
    op.create_index("sync_records_unsent", "sync_records", ["is_unsent"], sqlite_where=sa.text("is_unsent = 1"))
    op.create_table(
        "sync_baselines",
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )


def _preserve_exam_option_order(connection: sa.Connection) -> None:
    """Keep "None of the above" shuffled in stored exams, whose responses are positions in that order.

    An invisible word joiner after "None" stops the option from being recognized and moved to the end.
    """
    for exam_id, number, snapshot_json in connection.exec_driver_sql(
        "SELECT exam_id, number, snapshot FROM exam_questions"
    ).all():
        deck_name, topic, block_text, *other_fields = json.loads(snapshot_json)
        new_text = _CHOICE_LIST_PATTERN.sub(lambda match: _QUANTIFIER_PATTERN.sub("\\g<0>\u2060", match[0]), block_text)
        if new_text != block_text:
            connection.exec_driver_sql(
                "UPDATE exam_questions SET snapshot = ? WHERE exam_id = ? AND number = ?",
                (json.dumps([deck_name, topic, new_text, *other_fields]), exam_id, number),
            )


def _move_sibling_blocks(connection: sa.Connection) -> None:
    """Move the block of each card that has siblings to `shared_blocks`."""
    # Cards are grouped by text, because an archived sibling keeps an earlier version of its group's block.
    siblings_by_block: dict[str, list[tuple[int, str, str]]] = {}
    for block_text, card_id, sibling_key, kind in connection.exec_driver_sql(
        "SELECT block, id, sibling, kind FROM cards JOIN records ON card_id = id WHERE family IS NOT NULL"
    ):
        siblings_by_block.setdefault(block_text, []).append((card_id, sibling_key, kind))
    block_rows, card_rows = [], []
    for block_id, (block_text, siblings) in enumerate(siblings_by_block.items(), 1):
        excerpted_cards = _build_excerpted_cards(block_text) if siblings[0][2] == "cloze" else []
        questions = {card.sibling_key: card.question for card in excerpted_cards}
        block_rows.append((block_id, block_text, excerpted_cards[0].full_text if excerpted_cards else ""))
        card_rows += [(block_id, questions.get(sibling_key), card_id) for card_id, sibling_key, _ in siblings]
    if block_rows:
        connection.exec_driver_sql("INSERT INTO shared_blocks VALUES (?, ?, ?)", block_rows)
        connection.exec_driver_sql(
            "UPDATE cards SET block = '', shared_block_id = ?, question = coalesce(?, question) WHERE id = ?", card_rows
        )


def _build_excerpted_cards(block_text: str) -> list[Card]:
    """Return the cards of the cloze block `block_text` if their questions are excerpts, or else an empty list.

    This uses the current parser on purpose: a stored question that differs from the parsed one counts as an edit.
    """
    if len(block_text) * MAX_DELETION_COUNT <= MAX_REPEATED_TEXT_LENGTH:
        return []
    try:
        return [card for card in build_cards(CardBlock(block_text, "", 1), DeckSettings()) if card.full_text]
    except DeckError:
        return []
