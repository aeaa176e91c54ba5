"""Selection of a day's cards under a time budget, by gain in exam-day recall per second."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from quizapp.scheduling.answer_profile import AnswerProfile
from quizapp.scheduling.fsrs import MemoryModel, MemoryState
from quizapp.scheduling.memory_history import CardMemory
from quizapp.scheduling.planning import get_final_review_start_date
from quizapp.scheduling.state import Rating, SchedulingState

# A review that the plan does not require must raise the card's exam-day recall by this much. Before the final review,
# it must also wait until the card's recall has fallen: a later review achieves more.
_MIN_EXTRA_GAIN = 0.01
_MAX_EXTRA_RECALL = 0.95


class BudgetCandidate(NamedTuple):
    """A card that may be studied today."""

    card_id: int
    deck_id: int
    sibling_group_id: int | None
    is_problem: bool
    is_made_due: bool  # see `is_made_due`
    memory: CardMemory | None  # None if the card is new


@dataclass(frozen=True, kw_only=True)
class DailyBudget:
    """What is left of one day."""

    today: date
    exam_date: date
    seconds_per_day: float
    remaining_seconds: float
    sibling_counts: Counter[int]  # the cards of each sibling group that were already reviewed today


class _RankedCard(NamedTuple):
    """Instances sort with the most valuable card first."""

    is_optional: bool
    negative_gain_per_second: float
    position: int
    seconds: float
    card: BudgetCandidate


def is_made_due(state: SchedulingState, today: date) -> bool:
    """Return whether the student or an edit made the card due early. The memory model does not know their reason."""
    return (state.due_date or date.max) <= today < (state.original_due or date.min)


class BudgetPolicy:
    """Selects the cards that raise exam-day recall most, for a student with the memory `model` and `profile`."""

    def __init__(self, model: MemoryModel, profile: AnswerProfile) -> None:
        self.model, self.profile = model, profile

    def select_cards(
        self, candidates: Sequence[BudgetCandidate], required_ids: set[int], budget: DailyBudget
    ) -> list[BudgetCandidate]:
        """Return the `candidates` to study in `budget`: reviews by value, then new cards in the order of `candidates`.

        `required_ids` are the cards that the plan would select without a budget. They come first if they all fit.
        Otherwise they compete with the other candidates.
        """
        ranked_cards = self._rank_cards(candidates, required_ids, budget)
        required_cards = [ranked for ranked in ranked_cards if ranked.card.card_id in required_ids]
        if sum(ranked.seconds for ranked in required_cards) <= budget.remaining_seconds:
            ranked_cards.sort(key=lambda ranked: ranked.card.card_id not in required_ids)
        # A sibling group gets one card a day, unless the plan requires more to cover the group in time.
        required_counts = Counter(ranked.card.sibling_group_id for ranked in required_cards)
        selected_counts: Counter[int | None] = Counter()
        selected_cards, remaining_seconds = [], budget.remaining_seconds
        for ranked in ranked_cards:
            card, group_id = ranked.card, ranked.card.sibling_group_id
            sibling_rank = selected_counts[group_id] if group_id else 0
            if group_id and sibling_rank >= max(required_counts[group_id], 1 - budget.sibling_counts[group_id]):
                continue
            # Rounding to the nearest card keeps the mean at the budget. A day's first card always fits.
            if remaining_seconds < min(ranked.seconds / 2, budget.seconds_per_day):
                break
            remaining_seconds -= ranked.seconds
            selected_counts[group_id] += 1
            selected_cards.append((sibling_rank, 0 if card.memory else ranked.position, card))
        return [card for *_, card in sorted(selected_cards, key=lambda entry: entry[:2])]

    def get_seconds(self, memory: CardMemory | None, today: date, *, is_problem: bool) -> float:
        """Return the expected time for a card with `memory`, including its same-day repeats."""
        if memory is None:
            return self.profile.get_new_card_seconds(is_problem=is_problem)
        miss_probability = 1 - memory.compute_recall(self.model, today)
        return self.profile.get_seconds(is_problem=is_problem, miss_probability=miss_probability)

    def compute_state_after_review(self, memory: CardMemory | None, rating: int, today: date) -> MemoryState:
        """Return the state at the end of `today`, assuming that Again and Hard are followed by one Good repeat."""
        elapsed_days = (today - memory.last_review_date).days if memory else 0
        state = self.model.compute_next_state(memory.state if memory else None, rating, elapsed_days)
        return self.model.compute_next_state(state, Rating.GOOD, 0) if rating <= Rating.HARD else state

    def _rank_cards(
        self, candidates: Sequence[BudgetCandidate], required_ids: set[int], budget: DailyBudget
    ) -> list[_RankedCard]:
        """Return `candidates` in order of value, without the reviews that are neither required nor worthwhile.

        A problem is ranked with the time of a flashcard. Its own time would put every flashcard before it.
        """
        today, exam_date = budget.today, budget.exam_date
        new_gain = self._compute_expected_recall(None, self.profile.first_rating_weights.items(), budget)
        max_recall = _MAX_EXTRA_RECALL if today < get_final_review_start_date(exam_date) else 1.0
        ranked_cards = []
        for position, card in enumerate(candidates, 1):
            gain = new_gain
            if memory := card.memory:
                is_extra, recall = card.card_id not in required_ids, memory.compute_recall(self.model, today)
                if is_extra and recall > max_recall:
                    continue
                rating_weights = (Rating.GOOD, recall), (Rating.AGAIN, 1 - recall)
                idle_recall = memory.compute_effective_recall(self.model, exam_date)
                gain = self._compute_expected_recall(memory, rating_weights, budget) - idle_recall
                if is_extra and gain < _MIN_EXTRA_GAIN:
                    continue
            gain_per_second = gain / self.get_seconds(memory, today, is_problem=False)
            seconds = self.get_seconds(memory, today, is_problem=card.is_problem)
            ranked_cards.append(_RankedCard(not card.is_made_due, -gain_per_second, position, seconds, card))
        return sorted(ranked_cards)

    def _compute_expected_recall(
        self, memory: CardMemory | None, rating_weights: Iterable[tuple[int, float]], budget: DailyBudget
    ) -> float:
        """Return the mean exam-day recall after one review today, over the ratings and their probabilities."""
        day_count = (budget.exam_date - budget.today).days
        return sum(
            weight * self.model.compute_recall(self.compute_state_after_review(memory, rating, budget.today), day_count)
            for rating, weight in rating_weights
        )
