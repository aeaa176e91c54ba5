"""Memory states, replayed from the review log on demand. They are never stored, so they cannot become stale."""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from quizapp.collection.collection import Collection
from quizapp.scheduling.fsrs import DEFAULT_PARAMETERS, MemoryModel
from quizapp.scheduling.memory_history import CardMemory, build_card_history, replay_card_history
from quizapp.storage.memory import read_latest_fit, read_memory_entries
lazy from quizapp.study.memory_columns import replay_cards

MAX_SCALAR_CARD_COUNT = 5_000  # for more cards, importing NumPy and scanning the whole log is faster


def load_memory_model(collection: Collection) -> MemoryModel:
    """Return the model with the parameters in use: those of the optimizer's latest run, or else the defaults."""
    fit = read_latest_fit(collection.db)
    return MemoryModel(fit.parameters if fit else DEFAULT_PARAMETERS)


def read_card_memory(collection: Collection, model: MemoryModel, card_id: int) -> CardMemory | None:
    """Return the memory of `card_id`, or None if the card is new."""
    return read_card_memories(collection, model, [card_id]).get(card_id)


def read_card_memories(collection: Collection, model: MemoryModel, card_ids: Iterable[int]) -> dict[int, CardMemory]:
    """Return the memories of `card_ids` by card id, without the new cards.

    NumPy is loaded only if there are more than `MAX_SCALAR_CARD_COUNT` ids.
    """
    card_ids = list(card_ids)
    if len(card_ids) > MAX_SCALAR_CARD_COUNT:
        return replay_cards(collection, model, card_ids).to_card_memories()
    today, entries = collection.today, read_memory_entries(collection.db, card_ids)
    return {
        card_id: replay_card_history(model, history)
        for card_id, card_entries in groupby(entries, attrgetter("card_id"))
        if (history := build_card_history(list(card_entries), today))
    }
