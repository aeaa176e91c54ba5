"""The choice of a card's scheduler, from the options of its deck."""

from datetime import date
from functools import cached_property

from quizapp.collection.collection import Collection
from quizapp.scheduling.scheduler import Scheduler
from quizapp.scheduling.scheduler_selection import create_deck_scheduler
from quizapp.storage.card_states import read_deck_id
lazy from quizapp.scheduling.fsrs import MemoryModel
lazy from quizapp.study.memory import load_memory_model, read_card_memory


class SchedulerFactory:
    """Creates the schedulers of one session. A concurrent parameter fit takes effect in the next session."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection

    def create_scheduler(self, card_id: int, today: date) -> Scheduler:
        """Return the scheduler for a review of `card_id` on `today`."""
        collection, settings = self._collection, self._collection.settings
        # Unless a deck sets these options, the card's deck is irrelevant, which saves a query on every review.
        depends_on_deck = any("scheduler" in keys or "desired_retention" in keys for keys in settings.decks.values())
        deck_id = read_deck_id(collection.db, card_id) if depends_on_deck else 0
        deck = collection.deck_tree.nodes_by_deck_id.get(deck_id)
        return create_deck_scheduler(
            settings,
            deck.name_parts if deck else (),
            today,
            lambda: (self._model, read_card_memory(collection, self._model, card_id)),
        )

    @cached_property
    def _model(self) -> MemoryModel:
        return load_memory_model(self._collection)
