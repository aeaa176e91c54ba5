"""The forecast of an exam plan: its daily workload, and the recall that it leads to on exam day."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise, takewhile
from typing import Any

from quizapp.collection.collection import Collection
from quizapp.scheduling.fsrs import MemoryModel
from quizapp.scheduling.memory_history import CardMemory
from quizapp.scheduling.plan_simulation import DailyWorkload, PlanSimulator, SimulatedCard, SimulatedPlan
from quizapp.scheduling.planning import get_final_review_start_date
from quizapp.scheduling.scheduler import Scheduler
from quizapp.scheduling.scheduler_selection import create_deck_scheduler
from quizapp.storage.card_states import read_scheduled_card_ids
from quizapp.storage.plan_cards import count_schedulable_cards, read_plan_cards
from quizapp.storage.queues import read_new_cards
from quizapp.storage.review_history import read_buried_card_ids
from quizapp.study.memory import read_card_memories
from quizapp.study.plan_budget import load_budget_policy
from quizapp.study.plans import ExamPlan
from quizapp.study.queue_builder import QueueBuilder, QueueCounts

# The simulation's time is proportional to its cards multiplied by its days.
_MAX_SIMULATED_CARD_DAYS = 20_000
_MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE = 50, 1_000
_MIN_AVERAGED_CARD_COUNT = 30  # with a sample, days are averaged until they hold this many of its cards


@dataclass(frozen=True, kw_only=True)
class PlanForecast:
    """The counts and recalls cover the unsuspended cards of the plan's whole deck. An unseen card's recall is 0."""

    plan: ExamPlan
    today: date
    card_count: int
    seen_count: int
    unreached_count: int  # the cards that will still be unseen on exam day
    unreached_problem_count: int
    unreached_seconds: float  # the time to learn those cards
    recall_if_idle: float
    expected_recall: float  # without the cards of exam day itself, unless that is today
    has_measured_times: bool  # otherwise the answer times are the defaults
    workloads: list[DailyWorkload]  # from today through exam day

    @property
    def coverage(self) -> float:
        return self.seen_count / self.card_count if self.card_count else 0.0


def compute_plan_forecast(collection: Collection, plan: ExamPlan) -> PlanForecast:
    """Simulate `plan` from today through its exam day."""
    db, queue_builder, deck_ids = collection.db, QueueBuilder(collection), plan.deck.get_subtree_deck_ids()
    today, exam_date, policy = queue_builder.today, plan.exam_date, load_budget_policy(collection, deck_ids)
    days = [today + timedelta(days=offset) for offset in range(max(0, (exam_date - today).days) + 1)]
    scheduled_ids = sorted(read_scheduled_card_ids(db, deck_ids))
    card_ids = scheduled_ids + [card.card_id for card in read_new_cards(db, deck_ids)]
    memories = read_card_memories(collection, policy.model, scheduled_ids)
    sample_size = min(max(_MAX_SIMULATED_CARD_DAYS // len(days), _MIN_SAMPLE_SIZE), _MAX_SAMPLE_SIZE)
    buried_ids = read_buried_card_ids(db, today)
    cards = [
        SimulatedCard(*row, memories.get(row.card_id), row.card_id in buried_ids)
        for row in read_plan_cards(db, _sample_evenly(card_ids, sample_size))
    ]
    card_weight = len(card_ids) / len(cards) if cards else 1.0

    def create_scheduler(deck_id: int, memory: CardMemory | None, day: date) -> Scheduler:
        name_parts = collection.deck_tree.nodes_by_deck_id[deck_id].name_parts
        return create_deck_scheduler(collection.settings, name_parts, day, lambda: (policy.model, memory))

    def count_forgotten_cards() -> float:
        return len(cards) - _sum_recall([card.memory for card in cards if card.memory], policy.model, exam_date)

    simulator = PlanSimulator(cards, card_weight, policy, create_scheduler, today)
    plans = _build_simulated_plans(collection, queue_builder, plan)
    idle_forgotten_count = count_forgotten_cards()
    for card in cards:
        if card.memory and card.state.is_relearning:  # the plan includes its pending same-day repeat
            card.memory = card.memory._replace(is_confirmed=True)
    # The exam may be in the morning, so the forecast does not rely on the cards of that day.
    workloads = [simulator.simulate_day(plans, day)[-1] for day in days[:-1] or days]
    # Only this ratio comes from the sample, which is more accurate than taking its total.
    forgotten_ratio = min(1.0, count_forgotten_cards() / idle_forgotten_count) if idle_forgotten_count else 1.0
    unreached_cards = [card for card in cards if card.memory is None]
    unreached_seconds = sum(policy.get_seconds(None, today, is_problem=card.is_problem) for card in unreached_cards)
    workloads += [simulator.simulate_day(plans, day)[-1] for day in days[len(workloads) :]]

    if card_weight > 1:
        workloads[1:] = _average_workloads(workloads[1:], card_weight * _MIN_AVERAGED_CARD_COUNT, plan)
    workloads[0] = _estimate_first_workload(queue_builder.get_counts(plan.deck_ids), workloads)
    idle_recall = _sum_recall(list(memories.values()), policy.model, exam_date) / max(1, len(card_ids))
    return PlanForecast(
        plan=plan,
        today=today,
        card_count=len(card_ids),
        seen_count=len(memories),
        unreached_count=round(card_weight * len(unreached_cards)),
        unreached_problem_count=round(card_weight * sum(card.is_problem for card in unreached_cards)),
        unreached_seconds=card_weight * unreached_seconds,
        recall_if_idle=idle_recall,
        expected_recall=idle_recall + (1 - idle_recall) * (1 - forgotten_ratio),
        has_measured_times=policy.profile.has_measured_times,
        workloads=workloads,
    )


def serialize_plan_forecast(forecast: PlanForecast) -> dict[str, Any]:
    """Return one element of `quizapp plan --json`."""
    plan = forecast.plan
    return {
        "deck": plan.deck.name,
        "exam_date": plan.exam_date,
        "minutes_per_day": plan.minutes_per_day,
        "coverage": forecast.coverage,
        "recall_if_idle": forecast.recall_if_idle,
        "expected_recall": forecast.expected_recall,
        "days": [
            {"day": day, "new": round(new_count), "reviews": round(review_count), "minutes": round(seconds / 60, 1)}
            for day, new_count, review_count, seconds in forecast.workloads
        ],
    }


def _build_simulated_plans(collection: Collection, queue_builder: QueueBuilder, plan: ExamPlan) -> list[SimulatedPlan]:
    """Return the earlier plans that cover cards of `plan`, and then `plan` itself.

    An earlier plan's budget and limit are reduced to the share of its cards that `plan` covers.
    """
    settings, own_ids, simulated_plans = collection.settings, set(plan.deck.get_subtree_deck_ids()), []
    for other in [*takewhile(lambda other: other.id != plan.id, queue_builder.plans), plan]:
        deck_ids = other.deck.get_subtree_deck_ids()
        if not (shared_ids := [deck_id for deck_id in deck_ids if deck_id in own_ids]):
            continue
        share = 1.0
        if len(shared_ids) < len(deck_ids):
            shared_count, total_count = (
                count_schedulable_cards(collection.db, ids)[0] for ids in (shared_ids, deck_ids)
            )
            share = shared_count / max(1, total_count)
        limited_decks = [other.deck] if other.deck.name_parts else other.deck.children.values()
        budget = queue_builder.time_budgets.get(other.id)
        simulated_plans.append(
            SimulatedPlan(
                exam_date=other.exam_date,
                deck_ids=set(shared_ids),
                seconds_per_day=other.minutes_per_day and share * 60 * other.minutes_per_day,
                remaining_seconds=share * budget.remaining_seconds if budget else 0.0,
                new_per_day=share * sum(settings.get_value("new_per_day", deck.name_parts) for deck in limited_decks),
                first_day_new_count=share * queue_builder.get_counts(other.deck_ids).new_count,
            )
        )
    return simulated_plans


def _estimate_first_workload(counts: QueueCounts, workloads: Sequence[DailyWorkload]) -> DailyWorkload:
    """Return the real queue's `counts`, with the time per card of the first of `workloads` that has a card."""
    card_seconds = (row.seconds / (row.new_count + row.review_count) for row in workloads if row.seconds)
    seconds = next(card_seconds, 0.0) * (counts.new_count + counts.due_count)
    return DailyWorkload(workloads[0].day, counts.new_count, counts.due_count, seconds)


def _sample_evenly(card_ids: list[int], sample_size: int) -> list[int]:
    """Return one seeded choice from each of `sample_size` equal ranges of `card_ids`, or all if they are fewer."""
    if len(card_ids) <= sample_size:
        return card_ids
    rng, bounds = random.Random(0), (index * len(card_ids) // sample_size for index in range(sample_size + 1))
    return [card_ids[rng.randrange(start, end)] for start, end in pairwise(bounds)]


def _sum_recall(memories: Sequence[CardMemory], model: MemoryModel, day: date) -> float:
    return sum(memory.compute_effective_recall(model, day) for memory in memories)


def _average_workloads(workloads: Sequence[DailyWorkload], min_count: float, plan: ExamPlan) -> Iterator[DailyWorkload]:
    """Replace each run of days that holds `min_count` cards with its mean, to remove the noise of a sample."""
    # Without a budget, the final review days are much longer than the others, so they stay separate.
    start_date = date.max if plan.minutes_per_day else get_final_review_start_date(plan.exam_date)
    runs: list[list[DailyWorkload]] = []
    run_count = min_count
    for workload in workloads:
        if run_count >= min_count or workload.day >= start_date:
            runs.append([])
            run_count = 0
        runs[-1].append(workload)
        run_count += workload.new_count + workload.review_count
    for run in runs:
        means = [sum(values) / len(run) for values in zip(*(workload[1:] for workload in run), strict=True)]
        yield from (DailyWorkload(workload.day, *means) for workload in run)
