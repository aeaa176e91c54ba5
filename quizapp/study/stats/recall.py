"""The statistics that the memory model estimates: how many cards are known, and how well it predicts."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

lazy import numpy as np

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.scheduling.memory_history import KNOWN_RECALL_THRESHOLD
from quizapp.scheduling.state import Rating
from quizapp.storage.memory import read_active_card_ids
from quizapp.study.memory import load_memory_model
from quizapp.study.stats.summary import Score
lazy from quizapp.study.memory_columns import replay_cards

CALIBRATION_DAY_COUNT = 365
_BIN_EDGES = (0.0, 0.5, 0.7, KNOWN_RECALL_THRESHOLD, 0.9, 0.95, 1.0)


class CalibrationBin(NamedTuple):
    """The reviews whose predicted recall was from `low` to `high`."""

    low: float
    high: float
    expected_pass_count: float
    actual: Score

    @property
    def predicted_fraction(self) -> float | None:
        return self.expected_pass_count / self.actual.question_count if self.actual.question_count else None


@dataclass(frozen=True, kw_only=True)
class RecallStats:
    card_count: int
    studied_count: int
    known_count: int
    mean_recall: float | None  # today, over the studied cards
    calibration_bins: list[CalibrationBin]  # over the last `CALIBRATION_DAY_COUNT` days

    @property
    def overall_calibration(self) -> CalibrationBin:
        bins = self.calibration_bins
        actual = Score(sum(item.actual.points for item in bins), sum(item.actual.question_count for item in bins))
        return CalibrationBin(0.0, 1.0, sum(item.expected_pass_count for item in bins), actual)


def compute_recall_stats(collection: Collection, deck: DeckNode) -> RecallStats:
    """Replay the history of every card of `deck` and its subdecks. This takes longer than all other statistics."""
    card_ids = read_active_card_ids(collection.db, deck.get_subtree_deck_ids())
    memory = replay_cards(collection, load_memory_model(collection), card_ids)
    history, cutoff_date = memory.history, collection.today - timedelta(days=CALIBRATION_DAY_COUNT)
    is_scored = (history.elapsed_days > 0) & (history.days > cutoff_date.toordinal())
    predicted, is_passed = memory.predicted_recall[is_scored], history.ratings[is_scored] != Rating.AGAIN
    bin_indices = np.digitize(predicted, _BIN_EDGES[1:-1])
    bins = [
        CalibrationBin(low, high, float(predicted[mask].sum()), Score(int(is_passed[mask].sum()), int(mask.sum())))
        for index, (low, high) in enumerate(pairwise(_BIN_EDGES))
        for mask in [bin_indices == index]
    ]
    effective_recall = memory.compute_effective_recall(collection.today)
    return RecallStats(
        card_count=len(card_ids),
        studied_count=len(history.card_ids),
        known_count=int((history.is_confirmed & (memory.current_recall >= KNOWN_RECALL_THRESHOLD)).sum()),
        mean_recall=float(effective_recall.mean()) if len(effective_recall) else None,
        calibration_bins=bins,
    )
