"""A plan's daily time budget: the time that is left today, and the cards that fill it."""

from collections.abc import Sequence
from datetime import date

from quizapp.cards.answer_types import PROBLEM_KINDS
from quizapp.collection.collection import Collection
from quizapp.scheduling.answer_profile import estimate_answer_profile
from quizapp.scheduling.planning import PlanCards, QueuedCard, count_siblings
from quizapp.scheduling.time_budget import BudgetCandidate, BudgetPolicy, DailyBudget, is_made_due
from quizapp.storage.plan_cards import (
    filter_problem_ids,
    read_answers_today,
    read_plan_cards,
    read_recent_answers,
    read_stalest_cards,
)
from quizapp.storage.queues import ReviewedCard
from quizapp.storage.review_history import read_buried_card_ids
from quizapp.study.memory import MAX_SCALAR_CARD_COUNT, load_memory_model, read_card_memories
lazy from quizapp.study.attempt import CurrentCard

_PROFILE_ANSWER_COUNT = 1_000
# Replaying a card's history is the slow step, so only this multiple of a day's capacity is ranked.
_CANDIDATE_CAPACITY_MULTIPLE = 3
_MIN_CANDIDATE_COUNT = 300
_MAX_CANDIDATE_COUNT = MAX_SCALAR_CARD_COUNT // 2  # two lists are replayed, and a review must not load NumPy


def load_budget_policy(collection: Collection, deck_ids: Sequence[int]) -> BudgetPolicy:
    """Return the policy for `deck_ids`. Answers in other decks count until these have enough of their own."""
    answers, own_ids = read_recent_answers(collection.db, _PROFILE_ANSWER_COUNT), set(deck_ids)
    prior = estimate_answer_profile([answer for answer in answers if answer.deck_id not in own_ids])
    profile = estimate_answer_profile([answer for answer in answers if answer.deck_id in own_ids], prior)
    return BudgetPolicy(load_memory_model(collection), profile)


class TimeBudget:
    """Today's `minutes_per_day` for the reviews in `deck_ids`. `reviewed_cards` are those already reviewed today."""

    def __init__(
        self,
        collection: Collection,
        deck_ids: Sequence[int],
        minutes_per_day: int,
        today: date,
        reviewed_cards: Sequence[ReviewedCard],
    ) -> None:
        self.deck_ids = set(deck_ids)
        self.seconds_per_day = 60.0 * minutes_per_day
        self._collection, self._today = collection, today
        self._policy = load_budget_policy(collection, deck_ids)
        self._profile = self._policy.profile
        self.spent_seconds = sum(
            self._profile.get_active_seconds(answer.duration_ms, is_problem=answer.is_problem, is_new=answer.is_new)
            for answer in read_answers_today(collection.db, today)
            if answer.deck_id in self.deck_ids
        )
        repeat_ids = [card.card_id for card in reviewed_cards if card.is_relearning]
        problem_ids = filter_problem_ids(collection.db, repeat_ids) if repeat_ids else set()
        self._repeat_seconds = sum(
            self._profile.get_seconds(is_problem=card_id in problem_ids) for card_id in repeat_ids
        )

    @property
    def remaining_seconds(self) -> float:
        """The time that is left today, after the pending same-day repeats."""
        return max(0.0, self.seconds_per_day - self.spent_seconds - self._repeat_seconds)

    def add_answer(self, current_card: CurrentCard) -> None:
        """Count the time of an answer that was given after this object was created, if its deck has this budget."""
        card, attempt = current_card
        if card.deck_id in self.deck_ids:
            self.spent_seconds += self._profile.get_active_seconds(
                attempt.duration_ms, is_problem=attempt.card.kind in PROBLEM_KINDS, is_new=card.scheduling_state.is_new
            )

    def is_spent_for_deck(self, deck_id: int) -> bool:
        return deck_id in self.deck_ids and self.spent_seconds >= self.seconds_per_day

    def select_cards(
        self,
        cards: PlanCards[QueuedCard],
        required_cards: Sequence[QueuedCard],
        exam_date: date,
    ) -> list[QueuedCard]:
        """Return the cards that fill `remaining_seconds`. `required_cards` are those of a plan without a budget."""
        if not (remaining_seconds := self.remaining_seconds):
            return []
        collection, today = self._collection, self._today
        capacity = remaining_seconds / self._profile.get_seconds(is_problem=False)
        limit = min(max(round(_CANDIDATE_CAPACITY_MULTIPLE * capacity), _MIN_CANDIDATE_COUNT), _MAX_CANDIDATE_COUNT)
        stale_cards = read_stalest_cards(collection.db, list(self.deck_ids), today, limit)
        # New cards come first, because their position among the candidates is their teaching order.
        card_ids = dict.fromkeys(
            card.card_id for card in (*cards.new_cards[:limit], *required_cards[:limit], *stale_cards)
        )
        buried_ids = read_buried_card_ids(collection.db, today) - {card.card_id for card in cards.due_cards}
        rows = read_plan_cards(collection.db, [card_id for card_id in card_ids if card_id not in buried_ids])
        memories = read_card_memories(
            collection, self._policy.model, (row.card_id for row in rows if not row.state.is_new)
        )
        candidates = [
            BudgetCandidate(*row[:4], is_made_due(row.state, today), memories.get(row.card_id)) for row in rows
        ]
        budget = DailyBudget(
            today=today,
            exam_date=exam_date,
            seconds_per_day=self.seconds_per_day,
            remaining_seconds=remaining_seconds,
            sibling_counts=count_siblings(cards.reviewed_cards),
        )
        selected_cards = self._policy.select_cards(candidates, {card.card_id for card in required_cards}, budget)
        return [QueuedCard(card.card_id, card.deck_id, card.sibling_group_id) for card in selected_cards]
