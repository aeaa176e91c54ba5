"""Reads and writes of the rows that sync replicates as named values: lessons, plans and archived cards."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import bindparam, delete, exists, insert, literal, or_, select, update

from quizapp.storage.card_index import get_next_card_id, insert_card_rows, set_card_status
from quizapp.storage.card_keys import assign_missing_keys
from quizapp.storage.database import Database, RowTuple, in_json_array
from quizapp.storage.decks import SourceKind
from quizapp.storage.schema import (
    CardStatus,
    card_keys,
    card_states,
    cards,
    decks,
    exam_questions,
    plans,
    review_log,
    seen_lessons,
    sources,
    sync_records,
)
from quizapp.storage.shared_blocks import BLOCK_TEXT

ARCHIVED_CARD_PATH = "//archived"  # of each record that describes an archived card; its id is `-1 - key`


def list_seen_lessons(db: Database) -> list[tuple[str, str]]:
    """Return the deck name and the topic of each lesson that was read."""
    return db.fetch_rows(select(decks.c.name, seen_lessons.c.topic).join_from(seen_lessons, decks))


def save_lesson_by_deck_name(db: Database, deck_name: str, topic: str) -> bool:
    """Mark `topic` as read in each deck whose own name is `deck_name`. Return whether there is such a deck."""
    deck_rows = select(decks.c.id, literal(topic)).where(decks.c.name == deck_name)
    db.execute(insert(seen_lessons).prefix_with("OR IGNORE").from_select(["deck_id", "topic"], deck_rows))
    return bool(db.fetch_rows(deck_rows))


def list_plans(db: Database) -> list[Any]:
    """Return all rows of `plans`, oldest first."""
    return db.fetch_rows(select(plans).order_by(plans.c.id))


def delete_deck_plans(db: Database, deck_levels: Sequence[str]) -> None:
    db.execute(delete(plans).where(plans.c.deck_levels == list(deck_levels)))


def list_unrecorded_archived_cards(db: Database) -> list[RowTuple]:
    """Return the archived cards that have history and no record yet, except those of linked files.

    A row is the key, the source's kind and location, the deck's path, and a row of `build_card_text_row`.
    """
    card_id = card_states.c.card_id
    has_history = or_(
        exists().where(review_log.c.card_id == card_id),
        card_id.in_(select(exam_questions.c.card_id)),
        card_id.in_(select(plans.c.anchor_card_id)),
    )
    synced_deck_ids = select(decks.c.id).join(sources).where(sources.c.kind != SourceKind.PATH).correlate(None)
    return db.fetch_rows(
        select(card_keys.c.key, sources.c.kind, sources.c.location, decks.c.path)
        .add_columns(*cards.c["declared_id", "sibling_key", "kind", "topic", "tags", "question", "answer"], BLOCK_TEXT)
        .select_from(card_states.join(cards).join(card_keys).join(decks).join(sources))
        .where(card_states.c.deck_id.in_(synced_deck_ids), card_states.c.status == CardStatus.ARCHIVED)
        .where(~card_keys.c.is_alias, ~exists().where(sync_records.c.id == -1 - card_keys.c.key), has_history)
    )


def read_missing_archived_card_states(db: Database) -> list[str]:
    """Return the state of each record of an archived card whose key is unknown here."""
    is_known = exists().where(card_keys.c.key == -1 - sync_records.c.id)
    query = select(sync_records.c.state).where(sync_records.c.path == ARCHIVED_CARD_PATH, ~is_known)
    return list(db.execute(query).scalars().all())


def insert_archived_cards(db: Database, rows: Sequence[tuple[int, int, RowTuple]]) -> None:
    """Insert an archived card for each of `rows`: an unused key, a deck id and a row of `build_card_text_row`."""
    numbered_rows = dict(enumerate(rows, get_next_card_id(db)))
    location_rows = ((card_id, deck_id, 0, 0) for card_id, (_, deck_id, _) in numbered_rows.items())
    insert_card_rows(db, (text_row for _, _, text_row in rows), location_rows)
    set_card_status(db, numbered_rows, CardStatus.ARCHIVED)
    assign_missing_keys(db, {card_id: key for card_id, (key, _, _) in numbered_rows.items()})


def update_archived_blocks(db: Database, block_texts_by_card_id: Mapping[int, str]) -> None:
    """Replace the block of each given card, if it is archived and its block differs."""
    is_archived = exists().where(card_states.c.card_id == cards.c.id, card_states.c.status == CardStatus.ARCHIVED)
    query = select(cards.c.id, BLOCK_TEXT).where(in_json_array(cards.c.id, block_texts_by_card_id), is_archived)
    db.execute_many(
        update(cards).where(cards.c.id == bindparam("card_id")),
        (
            {"card_id": card_id, "block_text": block_texts_by_card_id[card_id], "shared_block_id": None}
            for card_id, old_text in db.fetch_rows(query)
            if old_text != block_texts_by_card_id[card_id]
        ),
    )
