"""Exam plans: creating, loading and clearing them, and selecting each day's cards."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode, DeckTree
from quizapp.errors import QuizappError
from quizapp.scheduling.planning import (
    PlanCards,
    QueuedCard,
    compute_remaining_quota,
    count_new_card_days,
    get_final_review_start_date,
    select_required_cards,
)
from quizapp.storage.database import Database
from quizapp.storage.exams import StoredPlan, delete_plans, find_anchor_card, insert_plan, read_upcoming_plans
from quizapp.storage.queues import ReviewedCard, read_due_cards, read_final_review_cards, read_new_cards
from quizapp.study.course import get_active_root
lazy from quizapp.storage.review_history import read_buried_card_ids
lazy from quizapp.study.plan_budget import TimeBudget

logger = logging.getLogger(__name__)

type OptionalTimeBudget = TimeBudget | None  # an alias, because a field annotation would load the lazy import


@dataclass(frozen=True, kw_only=True)
class ExamPlan:
    id: int
    deck: DeckNode
    exam_date: date
    minutes_per_day: int | None  # None without a time budget
    deck_ids: list[int]  # the subtree of `deck`, without the decks that an earlier exam covers

    @property
    def name(self) -> str:
        return self.deck.name_parts[-1] if self.deck.name_parts else "All decks"


@dataclass(frozen=True, kw_only=True)
class DailyPlan:
    """The cards that a plan still requires today."""

    review_cards: list[QueuedCard]
    new_cards: list[QueuedCard]
    next_study_date: date | None  # the next day on which the plan adds cards
    time_budget: OptionalTimeBudget = None


def load_active_plans(collection: Collection) -> list[ExamPlan]:
    """Return the plans whose exam date has not passed, earliest first."""
    plans: list[ExamPlan] = []
    covered_deck_ids: set[int] = set()
    for plan in read_upcoming_plans(collection.db, collection.today):
        if deck := _resolve_plan_deck(collection.deck_tree, plan) if plan.deck_levels else get_active_root(collection):
            deck_ids = [deck_id for deck_id in deck.get_subtree_deck_ids() if deck_id not in covered_deck_ids]
            covered_deck_ids.update(deck_ids)
            plans.append(
                ExamPlan(
                    id=plan.id,
                    deck=deck,
                    exam_date=plan.exam_date,
                    minutes_per_day=plan.minutes_per_day,
                    deck_ids=deck_ids,
                )
            )
    return plans


def find_deck_plan(collection: Collection, deck: DeckNode) -> ExamPlan | None:
    """Return the active plan that was set on `deck` itself, not on an ancestor."""
    return next((plan for plan in load_active_plans(collection) if plan.deck.name_parts == deck.name_parts), None)


def set_deck_plan(
    collection: Collection, deck: DeckNode, exam_date: date, minutes_per_day: int | None = None
) -> ExamPlan:
    """Create or replace the plan of `deck`. Raise QuizappError if `deck` has no cards."""
    with collection.db.begin_transaction():
        anchor = find_anchor_card(collection.db, deck.get_subtree_deck_ids())
        if anchor is None:
            raise QuizappError("There are no cards here to plan for.")
        card_id, deck_id = anchor
        levels_above_anchor = len(collection.deck_tree.nodes_by_deck_id[deck_id].name_parts) - len(deck.name_parts)
        if previous_plan := find_deck_plan(collection, deck):
            clear_plans(collection, [previous_plan])
        insert_plan(collection.db, deck.name_parts, card_id, levels_above_anchor, exam_date, minutes_per_day)
    plan = find_deck_plan(collection, deck)
    assert plan
    logger.debug("Set plan: plan_id=%d exam_date=%s", plan.id, exam_date)
    return plan


def clear_plans(collection: Collection, plans: Iterable[ExamPlan]) -> None:
    delete_plans(collection.db, [plan.id for plan in plans])


def build_daily_plan(
    collection: Collection, plan: ExamPlan, today: date, reviewed_today: Sequence[ReviewedCard]
) -> DailyPlan:
    """Select the cards that `plan` requires or, if it has a time budget, those that fill the rest of it."""
    deck_ids, tomorrow = set(plan.deck_ids), today + timedelta(days=1)
    reviewed_cards = [card for card in reviewed_today if card.deck_id in deck_ids]
    cards = _read_plan_cards(collection.db, plan, today, reviewed_cards)
    started_count, day_count = sum(card.was_new for card in reviewed_cards), count_new_card_days(today, plan.exam_date)
    new_quota = compute_remaining_quota(len(cards.new_cards), started_count, day_count)
    review_cards, new_cards = select_required_cards(cards, new_quota, today, plan.exam_date)

    if plan.minutes_per_day is not None and deck_ids:
        budget = TimeBudget(collection, plan.deck_ids, plan.minutes_per_day, today, reviewed_cards)
        selected_cards = budget.select_cards(cards, new_cards + review_cards, plan.exam_date)
        new_ids = {card.card_id for card in cards.new_cards}
        return DailyPlan(
            review_cards=[card for card in selected_cards if card.card_id not in new_ids],
            new_cards=[card for card in selected_cards if card.card_id in new_ids],
            next_study_date=tomorrow if today < plan.exam_date else None,
            time_budget=budget,
        )

    final_review_start = get_final_review_start_date(plan.exam_date)
    next_study_date = final_review_start if final_review_start > today else None
    review_count = len(cards.due_cards) + len(cards.pending_cards) + cards.buried_count
    if len(cards.new_cards) > len(new_cards) or review_count > len(review_cards):
        next_study_date = tomorrow
    return DailyPlan(review_cards=review_cards, new_cards=new_cards, next_study_date=next_study_date)


def _read_plan_cards(
    db: Database, plan: ExamPlan, today: date, reviewed_cards: Sequence[ReviewedCard]
) -> PlanCards[QueuedCard]:
    due_cards, pending_cards, available_cards = read_due_cards(db, today, plan.deck_ids), [], []
    if today >= get_final_review_start_date(plan.exam_date):
        due_ids, buried_ids = {card.card_id for card in due_cards}, read_buried_card_ids(db, today)
        final_review_cards = read_final_review_cards(db, plan.deck_ids, today, plan.exam_date)
        pending_cards = [card for card in final_review_cards if card.card_id not in due_ids]
        available_cards = [card for card in pending_cards if card.card_id not in buried_ids]
    return PlanCards(
        due_cards=due_cards,
        new_cards=read_new_cards(db, plan.deck_ids),
        pending_cards=available_cards,
        buried_count=len(pending_cards) - len(available_cards),
        reviewed_cards=reviewed_cards,
    )


def _resolve_plan_deck(tree: DeckTree, plan: StoredPlan) -> DeckNode | None:
    """Find the deck of `plan` by name or, if it has been renamed, through the plan's anchor card."""
    if deck := _find_node(tree, plan.deck_levels):
        return deck
    anchor = tree.nodes_by_deck_id.get(plan.anchor_deck_id)
    if anchor is None:
        return None
    return _find_node(tree, anchor.name_parts[: max(1, len(anchor.name_parts) - plan.levels_above_anchor)])


def _find_node(tree: DeckTree, name_parts: tuple[str, ...]) -> DeckNode | None:
    node = tree.root
    for name_part in name_parts:
        if name_part not in node.children:
            return None
        node = node.children[name_part]
    return node
