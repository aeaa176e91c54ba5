"""A seeded simulation of a student who follows a plan, using the same selection functions as the real queue."""

import random
from collections.abc import Callable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from quizapp.scheduling.memory_history import CardMemory
from quizapp.scheduling.planning import (
    PlanCards,
    compute_remaining_quota,
    count_new_card_days,
    count_siblings,
    get_final_review_start_date,
    select_required_cards,
)
from quizapp.scheduling.scheduler import Scheduler, review_card
from quizapp.scheduling.state import Rating, SchedulingState, was_reviewed_on
from quizapp.scheduling.time_budget import BudgetCandidate, BudgetPolicy, DailyBudget, is_made_due

type CreateScheduler = Callable[[int, CardMemory | None, date], Scheduler]  # from a deck id, a memory and the day


@dataclass(slots=True)
class SimulatedCard:
    card_id: int
    deck_id: int
    sibling_group_id: int | None
    is_problem: bool
    state: SchedulingState
    memory: CardMemory | None
    is_buried: bool = False  # on the first day only


@dataclass(frozen=True, kw_only=True)
class SimulatedPlan:
    """A plan's parameters, for all of its cards rather than for the sample."""

    exam_date: date
    deck_ids: AbstractSet[int]
    seconds_per_day: float | None  # None without a time budget
    remaining_seconds: float  # on the first day
    new_per_day: float  # without a time budget, the daily limit adds new cards up to this number
    first_day_new_count: float  # without a time budget


class DailyWorkload(NamedTuple):
    """The cards of one day. The counts are fractional if they come from a sample."""

    day: date
    new_count: float
    review_count: float
    seconds: float

    @property
    def total_count(self) -> int:
        return round(self.new_count) + round(self.review_count)


class PlanSimulator:
    """Studies `cards`, which must be in teaching order, and updates them in place.

    Each card represents `card_weight` cards of the deck. The outcome of a review is drawn from the predicted recall.
    """

    def __init__(
        self,
        cards: Sequence[SimulatedCard],
        card_weight: float,
        policy: BudgetPolicy,
        create_scheduler: CreateScheduler,
        today: date,
    ) -> None:
        self._cards, self._card_weight, self._policy = cards, card_weight, policy
        self._create_scheduler, self._today = create_scheduler, today
        self._rng = random.Random(0)
        # A sample's share of a day's quota or budget can be a fraction of a card, so the remainder is carried over.
        self._carried_new_counts: dict[int, float] = {}
        self._carried_seconds: dict[int, float] = {}

    def simulate_day(self, plans: Sequence[SimulatedPlan], day: date) -> list[DailyWorkload]:
        """Study `day`, and return the workload of each of `plans`. A card belongs to the first that is active."""
        workloads, free_cards = [], self._cards
        for index, plan in enumerate(plans):
            cards = [card for card in free_cards if card.deck_id in plan.deck_ids] if day <= plan.exam_date else []
            if cards and index + 1 < len(plans):
                free_cards = [card for card in free_cards if card.deck_id not in plan.deck_ids]
            selected_cards = self._select_cards(index, plan, cards, day)
            new_count = sum(card.state.due_date is None for card in selected_cards)
            seconds = sum(self._review_card(card, day) for card in selected_cards)
            if index in self._carried_seconds and self._card_weight > 1:
                max_seconds = self._policy.profile.get_new_card_seconds(is_problem=False)
                self._carried_seconds[index] = min(self._carried_seconds[index] - seconds, max_seconds)
            totals = new_count, len(selected_cards) - new_count, seconds
            workloads.append(DailyWorkload(day, *(total * self._card_weight for total in totals)))
        return workloads

    def _select_cards(
        self, index: int, plan: SimulatedPlan, cards: Sequence[SimulatedCard], day: date
    ) -> list[SimulatedCard]:
        if not cards:
            return []
        plan_cards = self._classify_cards(cards, day, plan.exam_date)
        new_quota = self._compute_new_quota(index, plan, plan_cards, day)
        review_cards, new_cards = select_required_cards(plan_cards, new_quota, day, plan.exam_date)
        if plan.seconds_per_day is None:
            return review_cards + new_cards
        remaining_seconds = (plan.remaining_seconds if day == self._today else plan.seconds_per_day) / self._card_weight
        if self._card_weight > 1:
            remaining_seconds = self._carried_seconds[index] = remaining_seconds + self._carried_seconds.get(index, 0)
        budget = DailyBudget(
            today=day,
            exam_date=plan.exam_date,
            seconds_per_day=plan.seconds_per_day / self._card_weight,
            remaining_seconds=remaining_seconds,
            sibling_counts=count_siblings(plan_cards.reviewed_cards),
        )
        cards_by_id = {card.card_id: card for card in cards if self._is_available(card, day)}
        candidates = [
            BudgetCandidate(
                card_id, card.deck_id, card.sibling_group_id, card.is_problem, is_made_due(card.state, day), card.memory
            )
            for card_id, card in cards_by_id.items()
        ]
        required_ids = {card.card_id for card in review_cards + new_cards}
        return [cards_by_id[card.card_id] for card in self._policy.select_cards(candidates, required_ids, budget)]

    def _classify_cards(self, cards: Sequence[SimulatedCard], day: date, exam_date: date) -> PlanCards[SimulatedCard]:
        """Group `cards` as the queries of `storage.queues` group the stored ones."""
        reviewed_cards = [card for card in cards if was_reviewed_on(card.state, day)] if day == self._today else []
        blocked_group_ids, due_cards = set(count_siblings(reviewed_cards)), []
        overdue_cards = [card for card in cards if (card.state.due_date or date.max) <= day]
        for card in sorted(overdue_cards, key=lambda card: card.state.due_date or day):
            if card.sibling_group_id not in blocked_group_ids:
                due_cards.append(card)
                blocked_group_ids.update(filter(None, [card.sibling_group_id]))
        pending_cards, start_date = [], get_final_review_start_date(exam_date)
        if day >= start_date:
            due_ids = {card.card_id for card in due_cards}
            pending_cards = [
                card
                for card in cards
                if card.state.due_date and (card.state.last_review_date or date.min) < start_date
                if card.card_id not in due_ids
            ]
            pending_cards.sort(key=lambda card: _get_final_review_sort_key(card.state, day, exam_date))
        available_cards = [card for card in pending_cards if self._is_available(card, day)]
        return PlanCards(
            due_cards=due_cards,
            new_cards=[card for card in cards if card.state.due_date is None],
            pending_cards=available_cards,
            buried_count=len(pending_cards) - len(available_cards),
            reviewed_cards=reviewed_cards,
        )

    def _compute_new_quota(self, index: int, plan: SimulatedPlan, cards: PlanCards[SimulatedCard], day: date) -> int:
        """Return how many new cards of the sample start on `day`, before any time budget."""
        weight, day_count = self._card_weight, count_new_card_days(day, plan.exam_date)
        started_count = sum(card.state.first_review_date == day for card in self._cards) if day == self._today else 0
        count: float = compute_remaining_quota(
            round(len(cards.new_cards) * weight), round(started_count * weight), day_count
        )
        if plan.seconds_per_day is None:
            group_ids = {card.sibling_group_id or card.card_id for card in cards.new_cards}
            group_count = len(group_ids.difference(count_siblings(cards.due_cards)))
            count = max(count, min(plan.new_per_day, group_count * weight))
            count = plan.first_day_new_count if day == self._today else count
        exact_quota = count / weight + self._carried_new_counts.get(index, 0)
        self._carried_new_counts[index] = exact_quota - round(exact_quota)
        return len(cards.new_cards) if day_count == 1 and day > self._today else round(exact_quota)

    def _is_available(self, card: SimulatedCard, day: date) -> bool:
        return day > self._today or not (card.is_buried or was_reviewed_on(card.state, day))

    def _review_card(self, card: SimulatedCard, day: date) -> float:
        """Draw a rating for `card`, apply it, and return the seconds that it takes."""
        profile, memory = self._policy.profile, card.memory
        if memory is None:
            rating = self._draw_rating(profile.first_rating_weights)
        elif self._rng.random() < memory.compute_recall(self._policy.model, day):
            rating = self._draw_rating(profile.pass_rating_weights)
        else:
            rating = Rating.AGAIN
        seconds = self._policy.get_seconds(memory, day, is_problem=card.is_problem)
        card.state = review_card(self._create_scheduler(card.deck_id, memory, day), card.state, rating, day)
        card.memory = CardMemory(self._policy.compute_state_after_review(memory, rating, day), day, is_confirmed=True)
        return seconds

    def _draw_rating(self, weights: Mapping[int, float]) -> Rating:
        return Rating(self._rng.choices(list(weights), list(weights.values()))[0])


def _get_final_review_sort_key(state: SchedulingState, day: date, exam_date: date) -> tuple[int, int, date]:
    due_date = state.due_date or day
    urgency = 0 if due_date <= day else 1 if due_date >= exam_date else 2
    return urgency, -state.lapse_count, state.last_review_date or date.min
