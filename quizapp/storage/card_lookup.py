"""Find a card by its question, for the card editor's duplicate warning."""

from collections.abc import Sequence

from sqlalchemy import select

from quizapp.storage.card_states import FIRST_SIBLING_ID, IS_ACTIVE
from quizapp.storage.database import Database, NamedRow
from quizapp.storage.schema import card_states, cards


def find_card_by_question(db: Database, questions: Sequence[str], excluded_card_id: int | None) -> NamedRow | None:
    """Return the `deck_id` and `answer` of an active card that has one of `questions`, ignoring ASCII letter case.

    `excluded_card_id` and its siblings never match.
    """
    # As a subquery, this is one sequential scan instead of one lookup in `cards` per active card.
    matching_ids = select(cards.c.id).where(cards.c.question.collate("NOCASE").in_(questions)).correlate(None)
    query = select(card_states.c.deck_id, cards.c.answer).join_from(card_states, cards)
    query = query.where(card_states.c.card_id.in_(matching_ids), IS_ACTIVE)
    if excluded_card_id is not None:
        excluded_group = select(FIRST_SIBLING_ID).where(card_states.c.card_id == excluded_card_id).correlate(None)
        query = query.where(FIRST_SIBLING_ID.not_in(excluded_group))
    return next(iter(db.fetch_rows(query.limit(1))), None)
