"""The reads and writes that synchronize stored cards with their deck files."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Executable, Select, bindparam, exists, func, or_, select, update

from quizapp.cards.card import Card
from quizapp.scheduling.state import SchedulingState
from quizapp.storage.card_keys import assign_missing_keys, transfer_keys
from quizapp.storage.card_states import (
    FIRST_SIBLING_ID,
    IS_ACTIVE,
    serialize_scheduling_state,
)
from quizapp.storage.database import Database, NamedRow, RowTuple, get_max_id, in_json_array
from quizapp.storage.decks import SourceKind
from quizapp.storage.raw_driver import batch_rows, bulk_insert_rows
from quizapp.storage.schema import CardStatus, card_states, cards, decks, review_log, sources
from quizapp.storage.shared_blocks import BLOCK_TEXT, read_shared_block_texts

# The columns of the rows that `insert_card_rows` takes.
_TEXT_KEYS = ("declared_id", "sibling_key", "kind", "topic", "tags", "question", "answer", "block_text")
_LOCATION_KEYS = ("card_id", "deck_id", "position", "sibling_group_id")

_ALL_TEXT_KEYS = (*_TEXT_KEYS, "shared_block_id")

# Each sets the columns that are named by its other parameters.
_UPDATE_CARD_STATEMENT = update(cards).where(cards.c.id == bindparam("card_id"))
_UPDATE_STATE_STATEMENT = update(card_states).where(card_states.c.card_id == bindparam("id"))

# Two cards are duplicates if they have the same key.
_get_duplicate_key = attrgetter("source_id", "declared_id", "sibling_key", "question", "answer")


class IndexedCard(NamedTuple):
    """A stored card, with the fields that are used to match it to a parsed card."""

    card_id: int
    source_id: int
    deck_id: int
    status: CardStatus
    id: str | None  # declared with `@id`, like `Card.id`
    sibling_key: str
    question: str
    answer: str
    block_text: str


class PositionedCard(NamedTuple):
    """A parsed card, with the id and the location under which it is to be stored."""

    card: Card
    card_id: int
    deck_id: int
    position: int
    sibling_group_id: int | None
    block_text: str
    shared_block_id: int | None = None  # if set, `block_text` is stored in that row instead of with the card


def read_stored_blocks(db: Database, deck_id: int) -> list[tuple[str, str, int, int]]:
    """Return the `block_text`, `topic`, first `card_id` and `position` of each block in `deck_id`, in file order."""
    return db.fetch_rows(_build_blocks_query(), deck_id=deck_id)


def read_cards_in_blocks(db: Database, first_sibling_ids: Sequence[int]) -> list[IndexedCard]:
    """Return the active cards of the blocks identified by `first_sibling_ids`, ordered by card id."""
    if not first_sibling_ids:
        return []
    is_in_block = or_(
        in_json_array(card_states.c.card_id, first_sibling_ids),
        in_json_array(card_states.c.sibling_group_id, first_sibling_ids),
    )
    return _read_indexed_cards(db, IS_ACTIVE, is_in_block)


def read_inactive_cards(db: Database) -> list[IndexedCard]:
    """Return the unavailable and archived cards, ordered by card id."""
    # Always true, but it lets SQLite use the index that starts with `deck_id` and `status`.
    is_in_any_deck = card_states.c.deck_id.in_(select(decks.c.id).correlate(None))
    return _read_indexed_cards(db, is_in_any_deck, card_states.c.status > CardStatus.ACTIVE)


def find_cards_by_declared_id(db: Database, source_id: int, declared_ids: Iterable[str]) -> list[tuple[str, int, str]]:
    """Return the `declared_id`, `card_id` and deck `path` of the source's active cards with one of `declared_ids`."""
    return db.fetch_rows(
        select(cards.c.declared_id, card_states.c.card_id, decks.c.path)
        .select_from(card_states.join(cards).join(decks))
        .where(decks.c.source_id == source_id, IS_ACTIVE, in_json_array(cards.c.declared_id, declared_ids))
    )


def read_deck_ids(db: Database, card_ids: Iterable[int]) -> set[int]:
    """Return the ids of the decks that hold the active cards in `card_ids`."""
    query = select(card_states.c.deck_id).distinct().where(in_json_array(card_states.c.card_id, card_ids), IS_ACTIVE)
    return {deck_id for (deck_id,) in db.fetch_rows(query)}


def get_next_card_id(db: Database) -> int:
    return get_max_id(db, cards) + 1


def build_card_text_row(card: Card, block_text: str) -> RowTuple:
    """Return a text row for `insert_card_rows`."""
    tags = " ".join(card.tags)
    return card.id or "", card.sibling_key, card.kind, card.topic, tags, card.question, card.answer, block_text


def insert_cards(db: Database, new_cards: Sequence[PositionedCard]) -> None:
    """Insert `new_cards`, whose ids must be consecutive from `get_next_card_id`."""
    insert_card_rows(
        db,
        (build_card_text_row(item.card, item.block_text) for item in new_cards),
        ((item.card_id, item.deck_id, item.position, item.sibling_group_id or 0) for item in new_cards),
        [item.shared_block_id or 0 for item in new_cards],
    )


def insert_card_rows(
    db: Database, text_rows: Iterable[RowTuple], location_rows: Iterable[RowTuple], shared_block_ids: Sequence[int] = ()
) -> None:
    """Insert new, active cards, whose ids must be consecutive from `get_next_card_id`.

    `text_rows` have the layout of `build_card_text_row`, with "" for no `@id`. Each of `location_rows` is a card id,
    deck id, position and sibling group id, with 0 for no siblings. `shared_block_ids` has the id of each card's
    shared block, with 0 for none.
    """
    keys: Sequence[str] = _TEXT_KEYS
    null_sentinels: dict[str, int | str] = {"declared_id": ""}
    if any(shared_block_ids):  # a deck without siblings saves one parameter per row
        keys = _ALL_TEXT_KEYS
        null_sentinels["shared_block_id"] = 0
        text_rows = (
            (*row[:-1], "", block_id) if block_id else (*row, 0)
            for row, block_id in zip(text_rows, shared_block_ids, strict=True)
        )
    bulk_insert_rows(db, cards, keys, batch_rows(text_rows), null_sentinels=null_sentinels, constants={})
    bulk_insert_rows(
        db,
        card_states,
        _LOCATION_KEYS,
        batch_rows(location_rows),
        null_sentinels={"sibling_group_id": 0},
        constants={"status": CardStatus.ACTIVE, **serialize_scheduling_state(SchedulingState())},
    )


def update_cards(db: Database, matched_cards: Sequence[PositionedCard]) -> None:
    """Activate `matched_cards` and store their new text and location. Their scheduling state is unchanged."""
    db.execute_many(_UPDATE_CARD_STATEMENT, map(_build_text_parameters, matched_cards))
    db.execute_many(_UPDATE_STATE_STATEMENT, (_build_move_parameters(item.card_id, item) for item in matched_cards))


def update_block_positions(db: Database, positions_by_first_sibling_id: Mapping[int, int]) -> None:
    """Set the position of every active card in the given blocks."""
    first_id = bindparam("first_sibling_id", type_=card_states.c.card_id.type)
    is_in_block = (card_states.c.card_id == first_id) | (card_states.c.sibling_group_id == first_id)
    db.execute_many(
        update(card_states).where(is_in_block, IS_ACTIVE),
        ({"first_sibling_id": key, "position": position} for key, position in positions_by_first_sibling_id.items()),
    )


def set_card_status(db: Database, card_ids: Iterable[int], status: CardStatus) -> None:
    db.execute(update(card_states).where(in_json_array(card_states.c.card_id, card_ids)).values(status=status))


def merge_unreviewed_duplicates(db: Database, archived_card_ids: Iterable[int]) -> None:
    """Let each reviewed card in `archived_card_ids` replace an unreviewed duplicate in the same source.

    This preserves the history of a card that was copied to a new file before it was deleted from the old one.
    """
    query = _build_replacement_query()
    has_reviews = card_states.c.review_count > 0
    originals = db.fetch_rows(query.where(in_json_array(card_states.c.card_id, archived_card_ids), has_reviews))
    if not originals:
        return
    assign_missing_keys(db)
    original_ids = {_get_duplicate_key(row): row.card_id for row in originals}
    has_same_question = in_json_array(cards.c.question, {row.question for row in originals})
    sibling_group_ids = set()
    for duplicate in db.fetch_rows(query.where(IS_ACTIVE, ~has_reviews, has_same_question)):
        if original_id := original_ids.pop(_get_duplicate_key(duplicate), None):
            _replace_duplicate(db, original_id, duplicate)
            sibling_group_ids.add(duplicate.sibling_group_id)
    _renumber_sibling_groups(db, sibling_group_ids)


def merge_aliased_cards(db: Database, card_ids: Iterable[int]) -> None:
    """Make one card of the two `card_ids`, which another device knows to be the same, if the indexer split them.

    That is the case if one is archived and the other is active in a file that is not synced. The one without log
    entries gives up its keys. Nothing changes if both have entries, because an entry cannot move.
    """
    has_entries = exists().where(review_log.c.card_id == card_states.c.card_id).label("has_entries")
    query = _build_replacement_query().add_columns(card_states.c.status, has_entries).join(sources)
    query = query.where(
        in_json_array(card_states.c.card_id, card_ids), ~IS_ACTIVE | (sources.c.kind != SourceKind.MANAGED)
    )
    rows_by_status = {row.status: row for row in db.fetch_rows(query)}
    active, archived = rows_by_status.get(CardStatus.ACTIVE), rows_by_status.get(CardStatus.ARCHIVED)
    if active and archived and not archived.has_entries:
        transfer_keys(db, archived.card_id, active.card_id)
    elif active and archived and not active.has_entries:
        _replace_duplicate(db, archived.card_id, active)
        _renumber_sibling_groups(db, {active.sibling_group_id})
        transfer_keys(db, active.card_id, archived.card_id)


def _build_replacement_query() -> Select[*tuple[Any, ...]]:
    query = select(decks.c.source_id, *card_states.c[_LOCATION_KEYS], *cards.c[_ALL_TEXT_KEYS])
    return query.select_from(card_states.join(cards).join(decks))


def _renumber_sibling_groups(db: Database, sibling_group_ids: set[int | None]) -> None:
    for sibling_group_id in sibling_group_ids - {None}:
        is_in_group = IS_ACTIVE & (card_states.c.sibling_group_id == sibling_group_id)
        lowest_id = db.fetch_scalar(select(func.min(card_states.c.card_id)).where(is_in_group))
        db.execute(update(card_states).where(is_in_group), sibling_group_id=lowest_id)


@cache
def _build_blocks_query() -> Executable:
    return (
        select(BLOCK_TEXT, cards.c.topic, card_states.c.card_id, card_states.c.position)
        .join_from(card_states, cards)
        .where(card_states.c.deck_id == bindparam("deck_id"), IS_ACTIVE, card_states.c.card_id == FIRST_SIBLING_ID)
        .order_by(card_states.c.position)
    )


def _read_indexed_cards(db: Database, *conditions: ColumnElement[bool]) -> list[IndexedCard]:
    query = (
        select(card_states.c.card_id, decks.c.source_id, card_states.c.deck_id, card_states.c.status)
        .add_columns(*cards.c["declared_id", "sibling_key", "question", "answer", "block_text", "shared_block_id"])
        .select_from(card_states.join(cards).join(decks))
        .where(*conditions)
    )
    rows = db.fetch_rows(query)
    shared_texts = read_shared_block_texts(db, (row[-1] for row in rows))
    return sorted(IndexedCard._make((*row[:-2], shared_texts[row[-1]]) if row[-1] else row[:-1]) for row in rows)


def _build_text_parameters(item: PositionedCard) -> dict[str, object]:
    text_row = build_card_text_row(item.card, "" if item.shared_block_id else item.block_text)
    text = dict(zip(_TEXT_KEYS, text_row, strict=True))
    return text | {"card_id": item.card_id, "declared_id": item.card.id, "shared_block_id": item.shared_block_id}


def _build_move_parameters(card_id: int, destination: PositionedCard | NamedRow) -> dict[str, object]:
    """Return the parameters that activate `card_id` at the location of `destination`."""
    return {
        "id": card_id,
        "status": CardStatus.ACTIVE,
        "deck_id": destination.deck_id,
        "position": destination.position,
        "sibling_group_id": destination.sibling_group_id,
    }


def _replace_duplicate(db: Database, original_id: int, duplicate: NamedRow) -> None:
    """Give the card `original_id` the text and location of `duplicate`, and archive `duplicate`."""
    db.execute(_UPDATE_CARD_STATEMENT, card_id=original_id, **{key: getattr(duplicate, key) for key in _ALL_TEXT_KEYS})
    db.execute(_UPDATE_STATE_STATEMENT, **_build_move_parameters(original_id, duplicate))
    db.execute(_UPDATE_STATE_STATEMENT, id=duplicate.card_id, status=CardStatus.ARCHIVED)
