"""The memory states of many cards as NumPy columns, for sorting and statistics."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from quizapp.collection.collection import Collection
from quizapp.scheduling.fsrs import Formulas, MemoryModel, MemoryState
from quizapp.scheduling.history_columns import IntColumn, look_up_values
from quizapp.scheduling.memory_columns import HistoryColumns, build_history_columns
from quizapp.scheduling.memory_history import CardMemory
from quizapp.scheduling.replay import FloatArray, replay_histories
from quizapp.storage.memory_columns import read_memory_columns


@dataclass(frozen=True, kw_only=True)
class MemoryColumns:
    """The result of replaying `history`."""

    history: HistoryColumns
    stability: FloatArray  # one element per card of `history`
    difficulty: FloatArray
    current_recall: FloatArray
    predicted_recall: FloatArray  # one element per review of `history`, as predicted just before it

    def compute_effective_recall(self, today: date) -> FloatArray:
        """Return `CardMemory.compute_effective_recall` for each card of `history`."""
        history = self.history
        return np.where(history.is_confirmed | (history.last_days < today.toordinal()), self.current_recall, 0)

    def get_sort_keys(self, card_ids: IntColumn, today: date) -> FloatArray:
        """Return the effective recall of each of `card_ids`, with infinity for a new card."""
        history, keys = self.history, self.compute_effective_recall(today)
        row_numbers = look_up_values(card_ids, history.card_ids, np.arange(1, len(keys) + 1))
        sort_keys: FloatArray = np.append(np.inf, keys)[row_numbers]
        return sort_keys

    def to_card_memories(self) -> dict[int, CardMemory]:
        history = self.history
        states = map(MemoryState, self.stability.tolist(), self.difficulty.tolist(), strict=True)
        dates = map(date.fromordinal, history.last_days.tolist())
        memories = map(CardMemory, states, dates, history.is_confirmed.tolist(), strict=True)
        return dict(zip(history.card_ids.tolist(), memories, strict=True))


def replay_cards(collection: Collection, model: MemoryModel, card_ids: Sequence[int]) -> MemoryColumns:
    """Replay the histories of those of `card_ids` that are not new."""
    today = collection.today
    history = build_history_columns(read_memory_columns(collection.db, card_ids), today)
    [stability], [difficulty], [predicted_recall] = replay_histories(history, [model.parameters])
    elapsed_days = (today.toordinal() - history.last_days).clip(min=0)
    return MemoryColumns(
        history=history,
        stability=stability,
        difficulty=difficulty,
        current_recall=Formulas(model.parameters, np).compute_recall(stability, elapsed_days),
        predicted_recall=predicted_recall,
    )
