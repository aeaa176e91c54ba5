"""Queries that choose the cards of drills and mock exams."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, func, select

from quizapp.scheduling.queue import CardSelection
from quizapp.storage.card_states import FIRST_SIBLING_ID, IS_ACTIVE, IS_NEW, IS_SCHEDULABLE
from quizapp.storage.database import Database, in_json_array
from quizapp.storage.schema import card_states, cards


class DrillCardRow(NamedTuple):
    card_id: int
    deck_id: int
    topic: str
    sibling_group_id: int  # equal to `card_id` for a card without siblings
    review_count: int
    lapse_count: int


def read_matching_card_ids(
    db: Database, selection: CardSelection, kinds: Sequence[str], *, studied_only: bool
) -> list[int]:
    """Return the active cards of `selection` that have one of `kinds`. Empty `kinds` match every card."""
    query = select(card_states.c.card_id).where(IS_ACTIVE, _is_selected(selection, studied_only=studied_only))
    if kinds:
        query = query.join_from(card_states, cards).where(cards.c.kind.in_(kinds))
    return list(db.execute(query).scalars().all())


def has_studied_topic_card(db: Database, deck_id: int, topic: str) -> bool:
    """Return whether `topic` in the deck file `deck_id` has a schedulable card that is not new."""
    query = select(card_states.c.card_id).join_from(card_states, cards).limit(1)
    query = query.where(card_states.c.deck_id == deck_id, cards.c.topic == topic, IS_SCHEDULABLE, ~IS_NEW)
    return db.execute(query).first() is not None


def sample_drill_cards(
    db: Database, selection: CardSelection, sample_size: int, extra_card_ids: Iterable[int], *, studied_only: bool
) -> list[DrillCardRow]:
    """Return up to `sample_size` random schedulable cards from `selection`, plus `extra_card_ids`.

    `extra_card_ids` must be in the decks of `selection`. Text is read only for the sample, so large decks stay fast.
    """
    is_candidate = IS_SCHEDULABLE & _is_selected(selection, studied_only=studied_only)
    sample_query = select(card_states.c.card_id).where(is_candidate).order_by(func.random()).limit(sample_size)
    card_ids = set(extra_card_ids)
    if selection.card_ids is not None:
        card_ids.intersection_update(selection.card_ids)
    card_ids.update(db.execute(sample_query).scalars().all())
    query = (
        select(card_states.c.card_id, card_states.c.deck_id, cards.c.topic, FIRST_SIBLING_ID)
        .add_columns(card_states.c.review_count, card_states.c.lapse_count)
        .join_from(card_states, cards)
        .where(in_json_array(card_states.c.card_id, card_ids), IS_SCHEDULABLE)
    )
    return list(map(DrillCardRow._make, db.fetch_rows(query.where(~IS_NEW) if studied_only else query)))


def _is_selected(selection: CardSelection, *, studied_only: bool) -> ColumnElement[bool]:
    conditions = [in_json_array(card_states.c.deck_id, selection.deck_ids)]
    if selection.card_ids is not None:
        conditions.append(in_json_array(card_states.c.card_id, selection.card_ids))
    if studied_only:
        conditions.append(~IS_NEW)
    return and_(*conditions)
