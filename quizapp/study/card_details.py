"""Queries for the details of cards that the card browser displays."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from quizapp.cards.card import Card
from quizapp.cards.diagnostics import DeckError
from quizapp.cards.question import Question
from quizapp.collection.collection import Collection
from quizapp.scheduling.fsrs import MemoryState
from quizapp.scheduling.review_log import CardHistoryEntry
from quizapp.scheduling.state import SchedulingState
from quizapp.storage.cards import list_cards, read_active_sibling_ids, read_card, read_tags
from quizapp.storage.review_history import read_card_history
from quizapp.study.attempt import format_card_location
from quizapp.study.memory import load_memory_model, read_card_memory

MAX_HISTORY_ENTRY_COUNT = 200


@dataclass(frozen=True, kw_only=True)
class RecallEstimate:
    """A `CardMemory`, evaluated today."""

    state: MemoryState
    recall: float
    is_known: bool
    needs_relearning: bool


@dataclass(frozen=True, kw_only=True)
class CardDetails:
    id: int
    deck_id: int
    location: str
    tags: Sequence[str]
    scheduling_state: SchedulingState
    recall_estimate: RecallEstimate | None
    history: list[CardHistoryEntry]
    build_card: Callable[[], Card]  # raises DeckError if the stored block is invalid


def load_card_details(collection: Collection, card_id: int) -> CardDetails | None:
    """Return the details of `card_id`, or None if it is archived or unavailable."""
    if (stored_card := read_card(collection.db, card_id)) is None:
        return None
    return CardDetails(
        id=card_id,
        deck_id=stored_card.deck_id,
        location=format_card_location(collection, stored_card),
        tags=list_tags(collection, [card_id]),
        scheduling_state=stored_card.scheduling_state,
        recall_estimate=estimate_recall(collection, card_id),
        history=read_card_history(collection.db, card_id, MAX_HISTORY_ENTRY_COUNT),
        build_card=stored_card.to_card,
    )


def estimate_recall(collection: Collection, card_id: int) -> RecallEstimate | None:
    """Return the memory model's estimate for `card_id`, or None if it is new."""
    model, today = load_memory_model(collection), collection.today
    if (memory := read_card_memory(collection, model, card_id)) is None:
        return None
    return RecallEstimate(
        state=memory.state,
        recall=memory.compute_recall(model, today),
        is_known=memory.is_known(model, today),
        needs_relearning=memory.needs_relearning(today),
    )


def read_question_text(collection: Collection, card_id: int) -> str | None:
    """Return the Markdown question of `card_id`, or None if it is archived or unavailable.

    Placeholders get the values that the seed `card_id` draws, as they do in the preview.
    """
    text = next((card.question for card in list_cards(collection.db, [card_id])), None)
    if text and "{{" in text and (stored_card := read_card(collection.db, card_id)):
        with suppress(DeckError):  # the preview shows the error
            if (card := stored_card.to_card()).is_computed:
                question = card.ask(card_id)
                return "\n\n".join(step.text for step in (question, *question.parts))
    return text


def list_markdown_texts(questions: Iterable[Question]) -> list[str]:
    """Return the distinct Markdown texts of `questions` and their parts, including answers and hints."""
    steps = (step for question in questions for step in (question, *question.parts))
    texts = (text for step in steps for text in (step.text, step.answer, step.solution, *step.options, *step.hints))
    return list(dict.fromkeys(texts))


def list_tags(collection: Collection, card_ids: Iterable[int] | None = None) -> list[str]:
    """Return the tags of `card_ids`, or of the whole collection, in alphabetical order."""
    return sorted(read_tags(collection.db, card_ids), key=lambda tag: (tag.casefold(), tag))


def count_cards_and_siblings(collection: Collection, card_ids: Sequence[int]) -> tuple[int, int]:
    """Return the number of active cards in `card_ids`, and the number of their siblings that are not in it."""
    active_ids = read_active_sibling_ids(collection.db, card_ids)
    card_count = len(active_ids.intersection(card_ids))
    return card_count, len(active_ids) - card_count
