"""Merge the concurrent entries of a card, by logging the result of replaying them.

A card's state is always that of its latest effective entry, and merge entries travel like any other. Devices that hold
the same entries therefore have the same state, even if their settings differed when they merged.
"""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property, partial
from operator import attrgetter, itemgetter

from quizapp.collection.collection import Collection
from quizapp.scheduling.log_merge import SharedEntry, list_effective_entries, replay_entries
from quizapp.scheduling.review_log import LogEntryKind
from quizapp.scheduling.scheduler import Scheduler
from quizapp.scheduling.scheduler_selection import create_deck_scheduler
from quizapp.storage.card_states import read_deck_id
from quizapp.storage.log_sync import CardLog
from quizapp.storage.review_log import ReviewLogEntry, append_entries
lazy from quizapp.scheduling.fsrs import DEFAULT_PARAMETERS, MemoryModel
lazy from quizapp.scheduling.memory_history import CardMemory, build_card_history, replay_card_history
lazy from quizapp.storage.memory import read_latest_fit, read_memory_entries


class _ReplaySchedulers:
    """Creates the scheduler that a review would have had if its device had held all earlier entries."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection

    def create_scheduler(self, card_id: int, log: CardLog, review: SharedEntry, day: date) -> Scheduler:
        db = self._collection.db

        def load_memory() -> tuple[MemoryModel, CardMemory | None]:
            review_id = next(entry_id for entry_id, entry in log.items() if entry is review)
            history = build_card_history(read_memory_entries(db, [card_id], before_entry_id=review_id), day)
            return self._model, history and replay_card_history(self._model, history)

        deck = self._collection.deck_tree.nodes_by_deck_id.get(read_deck_id(db, card_id))
        return create_deck_scheduler(self._collection.settings, deck.name_parts if deck else (), day, load_memory)

    @cached_property
    def _model(self) -> MemoryModel:
        fit = read_latest_fit(self._collection.db)
        return MemoryModel(fit.parameters if fit else DEFAULT_PARAMETERS)


def append_merge_entries(
    collection: Collection, logs: Mapping[int, CardLog], inserted: Mapping[int, Sequence[SharedEntry]]
) -> int:
    """Log a merge for each card of `logs` whose latest state is not current, and return the number of these cards.

    `inserted` has the entries of each log that have just been received. Both are by card id.
    """
    schedulers, new_entries, merged_count = _ReplaySchedulers(collection), [], 0
    for card_id, log in logs.items():
        entries, current_count = list_effective_entries(sorted(log.values(), key=attrgetter("identity")))
        if not entries or (current_count == len(entries) and _is_in_order(log, entries[-1], inserted[card_id])):
            continue
        state, obsolete_imports = replay_entries(
            entries, current_count, partial(schedulers.create_scheduler, card_id, log)
        )
        if all(entry.kind == LogEntryKind.IMPORTED_STATE and entry.state_after == state for entry in entries):
            continue  # the devices imported the same package
        # Otherwise the memory model would start over at an import that found the card new.
        new_entries += [
            ReviewLogEntry(card_id=card_id, kind=LogEntryKind.UNDO, state_after=state, undone_entry_id=entry_id)
            for entry_id, entry in log.items()
            if entry in obsolete_imports
        ]
        new_entries.append(ReviewLogEntry(card_id=card_id, kind=LogEntryKind.MERGE, state_after=state))
        merged_count += 1
    append_entries(collection.db, collection.get_review_time(), new_entries)
    return merged_count


def _is_in_order(log: CardLog, latest: SharedEntry, inserted: Sequence[SharedEntry]) -> bool:
    """Return whether `latest`, the latest effective entry of `log`, needs no merge entry although it is current.

    It needs one if an id collision moved another entry behind it. It also needs one if another device's merge has
    arrived before it, because undoing it would then restore the state of that merge.
    """
    local_order = [entry for _, entry in sorted(log.items(), key=itemgetter(0))]
    if any(entry.id < latest.id for entry in local_order[local_order.index(latest) :]):
        return False
    if latest.kind == LogEntryKind.MERGE or latest in inserted:
        return True
    return not any(entry.kind == LogEntryKind.MERGE and entry.id < latest.id for entry in inserted)
