"""Queries that read card text, for review, search, import and export."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Executable, Integer, bindparam, exists, select, type_coerce

from quizapp.cards.parsing.splitter import CardBlock
from quizapp.scheduling.state import SchedulingState
from quizapp.storage.card_states import (
    FIRST_SIBLING_ID,
    IS_ACTIVE,
    SCHEDULING_STATE_COLUMNS,
    as_stored_integer,
    build_scheduling_state,
    deserialize_scheduling_state,
)
from quizapp.storage.database import Database, NamedRow, RowTuple, in_json_array
from quizapp.storage.decks import SourceKind, deserialize_deck_settings
from quizapp.storage.schema import card_states, cards, decks, sources
from quizapp.storage.shared_blocks import BLOCK_TEXT, read_full_texts, read_shared_block_texts
lazy from quizapp.cards.card import Card, build_cards
lazy from quizapp.storage.raw_driver import PreparedQuery


@dataclass(frozen=True, kw_only=True)
class StoredCard:
    """A card's source text and scheduling state: everything that is needed to review it."""

    id: int
    deck_id: int
    topic: str
    block_text: str
    sibling_key: str
    deck_settings_json: str
    scheduling_state: SchedulingState

    def to_card(self) -> Card:
        """Parse `block_text` and return the sibling with `sibling_key`, or the first sibling if none has it."""
        block = CardBlock(self.block_text, self.topic, 1)
        siblings = build_cards(block, deserialize_deck_settings(self.deck_settings_json))
        return next((card for card in siblings if card.sibling_key == self.sibling_key), siblings[0])


class CardListItem(NamedTuple):
    """A card as it appears in a listing, which does not require parsing its block."""

    id: int
    deck_id: int
    position: int
    topic: str
    kind: str
    question: str
    answer: str
    tags: Sequence[str]
    scheduling_state: SchedulingState


def read_card(db: Database, card_id: int) -> StoredCard | None:
    """Return the card with `card_id`, or None if it is unknown, archived or unavailable."""
    row = _prepare_card_query().fetch_row(db, card_id=card_id)
    if row is None:
        return None
    return StoredCard(
        id=card_id,
        deck_id=row.deck_id,
        topic=row.topic,
        block_text=row.block_text,
        sibling_key=row.sibling_key,
        deck_settings_json=row.settings_json,
        scheduling_state=deserialize_scheduling_state(row),
    )


def list_cards(db: Database, card_ids: Sequence[int] | None = None) -> list[CardListItem]:
    """Return all active cards, or only those in `card_ids`, in unspecified order."""
    query = (
        select(*cards.c["id", "topic", "kind", "question", "answer", "tags"])
        .add_columns(card_states.c.deck_id, card_states.c.position, *SCHEDULING_STATE_COLUMNS)
        .join_from(card_states, cards)
        .where(IS_ACTIVE)
    )
    if card_ids is not None:
        query = query.where(in_json_array(card_states.c.card_id, card_ids))
    # For a large collection, unpacking each row is much faster than reading 19 attributes from it.
    return [
        CardListItem(
            card_id, deck_id, position, topic, kind, question, answer, tags.split(), build_scheduling_state(state)
        )
        for card_id, topic, kind, question, answer, tags, deck_id, position, *state in db.fetch_rows(query)
    ]


def read_search_rows(db: Database, deck_ids: Sequence[int]) -> list[RowTuple]:
    """Return a row for each active card, in the order of `deck_ids` and then in file order.

    The columns are those of `read_search_rows_by_id`, followed by `kind`, `topic`, `tags` and `text`.
    """
    text = (cards.c.question + "\n" + cards.c.answer).label("text")
    query = (
        select(*_build_search_columns(), cards.c.kind, cards.c.topic, cards.c.tags, text)
        .join_from(card_states, cards)
        .where(card_states.c.deck_id == bindparam("deck_id"), IS_ACTIVE)
        .order_by(card_states.c.position, card_states.c.card_id)
    )
    return [row for deck_id in deck_ids for row in db.fetch_rows(query, deck_id=deck_id)]


def read_search_rows_by_id(db: Database, card_ids: Iterable[int]) -> list[NamedRow]:
    """Return the integer columns that search filters and sorts on. Dates are ordinals, with 0 for none."""
    return db.fetch_rows(select(*_build_search_columns()).where(in_json_array(card_states.c.card_id, card_ids)))


def read_topics_and_tags(db: Database, deck_ids: Sequence[int]) -> list[tuple[int, str, str]]:
    """Return the `id`, `topic` and space-separated `tags` of each active card in `deck_ids`."""
    return db.fetch_rows(_build_topics_and_tags_query(), deck_ids=list(deck_ids))


def read_question_answer_pairs(db: Database, deck_ids: Iterable[int]) -> set[tuple[str, str]]:
    """Return the question and answer of each active card in `deck_ids`. An excerpt is replaced by its full text."""
    full_texts = read_full_texts(db)
    query = select(cards.c.id, cards.c.question, cards.c.answer).join_from(card_states, cards)
    rows = db.fetch_rows(query.where(in_json_array(card_states.c.deck_id, deck_ids), IS_ACTIVE))
    return {(full_texts.get(row.id, row.question), row.answer) for row in rows}


def read_managed_card_ids(db: Database) -> dict[tuple[str, str], int]:
    """Return the ids of the cards in managed sources, by `@id` and sibling key. Active cards take precedence."""
    query = (
        select(cards.c.declared_id, cards.c.sibling_key, cards.c.id)
        .select_from(card_states.join(cards).join(decks).join(sources))
        .where(cards.c.declared_id.is_not(None), sources.c.kind == SourceKind.MANAGED)
        .order_by(card_states.c.status.desc())
    )
    return {(declared_id, sibling_key): card_id for declared_id, sibling_key, card_id in db.fetch_rows(query)}


def read_first_sibling_ids_by_declared_id(db: Database) -> dict[str, int]:
    """Return the first card of each active block that has an `@id`. Of equal ids, the oldest block's is kept."""
    query = select(cards.c.declared_id, FIRST_SIBLING_ID).join_from(card_states, cards).order_by(cards.c.id.desc())
    return dict(db.fetch_rows(query.where(cards.c.declared_id.is_not(None), IS_ACTIVE)))


def read_sibling_card_ids(db: Database, first_sibling_ids: Iterable[int]) -> dict[tuple[int, str], int]:
    """Return the ids of the cards in the given sibling groups, by first sibling id and sibling key."""
    query = select(FIRST_SIBLING_ID, cards.c.sibling_key, cards.c.id).join_from(card_states, cards)
    rows = db.fetch_rows(query.where(in_json_array(FIRST_SIBLING_ID, first_sibling_ids)))
    return {(first_sibling_id, sibling_key): card_id for first_sibling_id, sibling_key, card_id in rows}


def read_first_sibling_ids(db: Database, card_ids: Iterable[int]) -> dict[int, int]:
    """Return the first sibling id of each active card in `card_ids`."""
    query = select(card_states.c.card_id, FIRST_SIBLING_ID).where(in_json_array(card_states.c.card_id, card_ids))
    return dict(db.fetch_rows(query.where(IS_ACTIVE)))


def read_active_sibling_ids(db: Database, card_ids: Iterable[int]) -> set[int]:
    """Return the ids of the active cards among `card_ids`, and those of their siblings."""
    is_given = in_json_array(card_states.c.card_id, card_ids)
    group_ids = select(card_states.c.sibling_group_id).where(is_given, IS_ACTIVE).correlate(None)
    query = select(card_states.c.card_id).where(is_given | card_states.c.sibling_group_id.in_(group_ids), IS_ACTIVE)
    return set(db.execute(query).scalars().all())


def read_tags(db: Database, card_ids: Iterable[int] | None = None) -> set[str]:
    """Return the tags of all active cards, or only of those in `card_ids`."""
    query = select(cards.c.tags).distinct().join_from(card_states, cards).where(IS_ACTIVE)
    if card_ids is not None:
        query = query.where(in_json_array(card_states.c.card_id, card_ids))
    return {tag for tags in db.execute(query).scalars() for tag in tags.split()}


def has_active_card(db: Database, card_ids: Iterable[int]) -> bool:
    return bool(db.fetch_scalar(select(exists().where(in_json_array(card_states.c.card_id, card_ids), IS_ACTIVE))))


def read_export_rows(db: Database, deck_id: int) -> list[tuple[int, str, str, int, str]]:
    """Return the position, block text, topic, id and sibling key of each active card in `deck_id`, in file order."""
    query = (
        select(card_states.c.position, cards.c.block_text, cards.c.topic, cards.c.id, cards.c.sibling_key)
        .add_columns(cards.c.shared_block_id)
        .join_from(card_states, cards)
        .where(card_states.c.deck_id == deck_id, IS_ACTIVE)
    )
    rows = db.fetch_rows(query)
    shared_texts = read_shared_block_texts(db, (row[-1] for row in rows))
    return sorted(
        (position, shared_texts.get(block_id, block_text), topic, card_id, sibling_key)
        for position, block_text, topic, card_id, sibling_key, block_id in rows
    )


@cache
def _prepare_card_query() -> PreparedQuery:
    return PreparedQuery(
        select(card_states.c.deck_id, cards.c.topic, BLOCK_TEXT, cards.c.sibling_key, decks.c.settings_json)
        .add_columns(*SCHEDULING_STATE_COLUMNS)
        .select_from(card_states.join(cards).join(decks))
        .where(card_states.c.card_id == bindparam("card_id"), IS_ACTIVE)
    )


@cache
def _build_topics_and_tags_query() -> Executable:
    query = select(cards.c.id, cards.c.topic, cards.c.tags).join_from(card_states, cards)
    return query.where(in_json_array(card_states.c.deck_id, bindparam("deck_ids")), IS_ACTIVE)


def _build_search_columns() -> list[ColumnElement[Any]]:
    """Return the integer columns of a search row. The search index reads them in this order."""
    relearning_day = as_stored_integer(card_states.c.last_review_date) * card_states.c.is_relearning
    return [
        card_states.c.card_id,
        card_states.c.deck_id,
        as_stored_integer(card_states.c.due_date).label("due_day"),
        relearning_day.label("relearning_day"),
        card_states.c.interval_days,
        card_states.c.ease,
        card_states.c.lapse_count,
        type_coerce(card_states.c.is_suspended, Integer).label("is_suspended"),
    ]
