"""Today's study queue, after the daily limits and exam plans are applied.

Reviews in a planned deck are exempt from the daily review limit. Its new cards come first within the daily new-card
limit, and exceed that limit if the plan requires more. A plan with a time budget replaces both limits.

A deck's own limit caps its subtree. The global limit applies as well, except to a deck whose own limit is higher.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from itertools import filterfalse, groupby
from typing import Any, NamedTuple

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.scheduling.limits import DailyLimit, DailyQuota, LimitChain
from quizapp.scheduling.planning import QueuedCard
from quizapp.scheduling.queue import CardSelection
from quizapp.storage.card_states import read_future_dated_cards
from quizapp.storage.queues import (
    RankedDueCard,
    ReviewedCard,
    count_due_and_new_cards,
    get_next_due_date,
    read_cards_reviewed_today,
    read_new_card_ids,
    read_ranked_due_cards,
    read_upcoming_cards,
)
from quizapp.study.course import get_active_root
from quizapp.study.plans import build_daily_plan, load_active_plans
lazy from quizapp.storage.review_history import read_buried_card_ids
lazy from quizapp.study.plan_budget import TimeBudget

_NO_LIMIT = -1  # as in SQLite's LIMIT clause


class QueueCounts(NamedTuple):
    due_count: int
    new_count: int
    backlog_count: int  # due, but over today's limit


class QueueBuilder:
    """Counts and lists today's cards. The counts are a snapshot, so create a new instance after any review."""

    def __init__(self, collection: Collection) -> None:
        db, settings = collection.db, collection.settings
        self.collection = collection
        self.today = collection.today
        self.active_root = get_active_root(collection)
        self.plans = load_active_plans(collection)
        self.planned_deck_ids = {deck_id for plan in self.plans for deck_id in plan.deck_ids}
        self._due_limits = _build_limit_chains(collection, "due_per_day", global_depth=0)
        self._new_limits = _build_limit_chains(collection, "new_per_day", global_depth=1)
        max_new_limit = max((limit.card_count for chain in {*self._new_limits.values()} for limit in chain), default=0)
        self._due_and_new_counts = count_due_and_new_cards(db, self.today, max_new_limit)
        reviewed_cards = read_cards_reviewed_today(db, self.today)

        # Reviews that are exempt from the daily limit: same-day repeats, future-dated cards and planned reviews.
        self._exempt_cards: list[ReviewedCard | QueuedCard] = [card for card in reviewed_cards if card.is_relearning]
        self._exempt_cards += read_future_dated_cards(db, self.today, settings.due_per_day)
        self._planned_new_cards: list[QueuedCard] = []
        self._next_plan_dates: dict[int, date] = {}
        self.time_budgets: dict[int, TimeBudget] = {}  # by plan id
        self._budgeted_deck_ids: set[int] = set()
        self._add_planned_cards(reviewed_cards)
        self._exempt_counts = Counter(card.deck_id for card in self._exempt_cards)
        self._planned_new_counts = Counter(card.deck_id for card in self._planned_new_cards)

        old_deck_ids = (card.deck_id for card in reviewed_cards if not card.was_new)
        self._due_quota = DailyQuota(self._due_limits, filterfalse(self.planned_deck_ids.__contains__, old_deck_ids))
        self._new_quota = DailyQuota(self._new_limits, (card.deck_id for card in reviewed_cards if card.was_new))
        self._backlogged_limits = self._due_quota.find_exceeded_limits(
            self._count_unplanned_due_cards(self._due_and_new_counts)
        )

    def get_counts(self, deck_ids: Sequence[int]) -> QueueCounts:
        """Return the counts for a session on `deck_ids` alone."""
        new_count = sum(self._count_new_cards_by_deck_id(deck_ids).values())
        due_counts = self._count_unplanned_due_cards(deck_ids)
        allowed_count = self._due_quota.start_session(deck_ids).allocate_all(due_counts)
        exempt_count = sum(self._exempt_counts.get(deck_id, 0) for deck_id in deck_ids)
        return QueueCounts(allowed_count + exempt_count, new_count, backlog_count=due_counts.total() - allowed_count)

    def count_queue_by_deck_id(self, deck_ids: Sequence[int]) -> tuple[dict[int, int], dict[int, int]]:
        """Return how many due cards and how many new cards each of `deck_ids` contributes to one session on all."""
        due_counts = Counter(card.deck_id for card in self._exempt_cards)
        if self._backlogged_limits:  # only the ranking tells which cards fit the limits
            due_counts.update(card.deck_id for card in self._read_allowed_due_cards(CardSelection(deck_ids)))
        else:
            for deck_id in filterfalse(self.planned_deck_ids.__contains__, deck_ids):
                due_counts[deck_id] += self._due_and_new_counts.get(deck_id, (0, 0))[0]
        return {deck_id: due_counts[deck_id] for deck_id in deck_ids}, self._count_new_cards_by_deck_id(deck_ids)

    def build_queue(
        self, selection: CardSelection, limit: int | None = None, new_limit: int | None = None, ahead_days: int = 0
    ) -> list[int]:
        """Return card ids in study order: same-day repeats, planned reviews, other due cards, new cards.

        `limit` caps the whole queue and replaces the daily review limits. `new_limit` replaces the new-card limits.
        With `ahead_days`, the due cards are not limited, and are followed by those due within that many days.
        """
        if limit is None and not ahead_days:
            due_ids = [card.card_id for card in self._read_allowed_due_cards(selection)]
        else:
            # These include the due cards that did not fit a time budget.
            excluded_ids = self.planned_deck_ids - self._budgeted_deck_ids
            due_ids = self._read_due_ids(selection, excluded_ids, _NO_LIMIT if limit is None else limit)
        upcoming_ids = self._read_upcoming_ids(selection, ahead_days) if ahead_days else []
        if new_limit is None:
            new_ids = []
            for group_ids in self._group_by_top_level_deck(selection.deck_ids):
                group = selection._replace(deck_ids=group_ids)
                new_ids += self._prepend_planned_new_ids(group, self._read_allowed_new_ids(group))
        else:
            regular_ids = read_new_card_ids(self.collection.db, self.today, selection, new_limit)
            new_ids = self._prepend_planned_new_ids(selection, regular_ids)[:new_limit]
        exempt_ids = _filter_card_ids(selection, self._exempt_cards)
        return list(dict.fromkeys([*exempt_ids, *due_ids, *upcoming_ids, *new_ids]))[:limit]

    def count_due_cards(self, selection: CardSelection) -> int:
        """Count the due cards of `selection`, ignoring the daily limit and same-day repeats."""
        exempt_ids = _filter_card_ids(selection, (card for card in self._exempt_cards if isinstance(card, QueuedCard)))
        return len(self._read_due_ids(selection, self.planned_deck_ids, _NO_LIMIT)) + len(exempt_ids)

    def count_deferred_cards(self, selection: CardSelection) -> int:
        """Count the due cards of `selection` in plans with a time budget. They remain once the budget is spent."""
        return len(self._read_due_ids(selection, set(selection.deck_ids) - self._budgeted_deck_ids, _NO_LIMIT))

    def get_next_study_date(self, selection: CardSelection) -> date | None:
        """Return the first day after today on which `selection` has a card to study."""
        db, tomorrow = self.collection.db, self.today + timedelta(days=1)
        # Query for the day after tomorrow, when no review of today still holds back a sibling.
        query_date = tomorrow + timedelta(days=1)
        deck_ids = [
            deck_id for deck_id in selection.deck_ids if all(limit.card_count for limit in self._new_limits[deck_id])
        ]
        has_new_cards = read_new_card_ids(db, query_date, selection._replace(deck_ids=deck_ids), 1)
        if has_new_cards or read_ranked_due_cards(db, tomorrow, selection, 1):
            return tomorrow
        dates = [get_next_due_date(db, self.today, selection), *map(self._next_plan_dates.get, selection.deck_ids)]
        return min(filter(None, dates), default=None)

    def _add_planned_cards(self, reviewed_cards: Sequence[ReviewedCard]) -> None:
        queued_ids = {card.card_id for card in self._exempt_cards}
        for plan in self.plans:
            daily_plan = build_daily_plan(self.collection, plan, self.today, reviewed_cards)
            self._exempt_cards += (card for card in daily_plan.review_cards if card.card_id not in queued_ids)
            self._planned_new_cards += daily_plan.new_cards
            if daily_plan.time_budget:
                self.time_budgets[plan.id] = daily_plan.time_budget
                self._budgeted_deck_ids.update(plan.deck_ids)
            if daily_plan.next_study_date:
                self._next_plan_dates |= dict.fromkeys(plan.deck_ids, daily_plan.next_study_date)

    def _count_new_cards_by_deck_id(self, deck_ids: Sequence[int]) -> dict[int, int]:
        """Count by deck what `_prepend_planned_new_ids` makes of `_read_allowed_new_ids`, without reading a card."""
        new_counts = {deck_id: self._planned_new_counts.get(deck_id, 0) for deck_id in deck_ids}
        for group_ids in self._group_by_top_level_deck(deck_ids):
            quota = self._new_quota.start_session(group_ids)
            regular_counts = {
                deck_id: quota.allocate(self._new_limits[deck_id], self._due_and_new_counts.get(deck_id, (0, 0))[1])
                for deck_id in self._filter_decks_for_new_cards(group_ids)
            }
            remaining_count = sum(regular_counts.values()) - sum(map(new_counts.__getitem__, group_ids))
            for deck_id, regular_count in regular_counts.items():
                if remaining_count <= 0:
                    break
                added_count = min(remaining_count, max(0, regular_count - new_counts[deck_id]))
                new_counts[deck_id] += added_count
                remaining_count -= added_count
        return new_counts

    def _count_unplanned_due_cards(self, deck_ids: Iterable[int]) -> Counter[LimitChain]:
        counts = Counter[LimitChain]()
        for deck_id in deck_ids:
            if deck_id not in self.planned_deck_ids:
                counts[self._due_limits[deck_id]] += self._due_and_new_counts.get(deck_id, (0, 0))[0]
        return counts

    def _read_due_ids(self, selection: CardSelection, excluded_deck_ids: set[int], limit: int) -> list[int]:
        deck_ids = [deck_id for deck_id in selection.deck_ids if deck_id not in excluded_deck_ids]
        due_cards = read_ranked_due_cards(self.collection.db, self.today, selection._replace(deck_ids=deck_ids), limit)
        return [card.card_id for card in due_cards]

    def _read_allowed_due_cards(self, selection: CardSelection) -> list[RankedDueCard]:
        """Return the unplanned due cards of `selection` that fit the daily limits, in study order."""
        deck_ids_by_chain = defaultdict(list)
        for deck_id in selection.deck_ids:
            if deck_id not in self.planned_deck_ids:
                deck_ids_by_chain[self._due_limits[deck_id]].append(deck_id)
        quota, candidates = self._due_quota.start_session(selection.deck_ids), []
        for chain, deck_ids in deck_ids_by_chain.items():
            group = selection._replace(deck_ids=deck_ids)
            candidates += read_ranked_due_cards(self.collection.db, self.today, group, quota.get_available_count(chain))
        return [card for card in sorted(candidates) if quota.allocate(self._due_limits[card.deck_id], 1)]

    def _read_upcoming_ids(self, selection: CardSelection, day_count: int) -> list[int]:
        """Return the cards of `selection` that come due within `day_count` days, one per sibling group."""
        db, last_date = self.collection.db, self.today + timedelta(days=day_count)
        buried_ids, ids_by_group = read_buried_card_ids(db, self.today), dict[int, int]()
        for card in read_upcoming_cards(db, self.today, selection, last_date):
            if card.card_id not in buried_ids:
                ids_by_group.setdefault(card.sibling_group_id or card.card_id, card.card_id)
        return list(ids_by_group.values())

    def _read_allowed_new_ids(self, selection: CardSelection) -> list[int]:
        """Return the new cards of `selection` that fit the daily limits, in deck and file order."""
        quota, card_ids = self._new_quota.start_session(selection.deck_ids), []
        deck_ids = self._filter_decks_for_new_cards(selection.deck_ids)
        for chain, group_ids in groupby(deck_ids, key=self._new_limits.__getitem__):
            group = selection._replace(deck_ids=list(group_ids))
            group_card_ids = read_new_card_ids(self.collection.db, self.today, group, quota.get_available_count(chain))
            quota.allocate(chain, len(group_card_ids))
            card_ids += group_card_ids
        return card_ids

    def _prepend_planned_new_ids(self, selection: CardSelection, regular_ids: list[int]) -> list[int]:
        """Return every planned new card of `selection`, followed by `regular_ids` up to their number in total."""
        planned_ids = _filter_card_ids(selection, self._planned_new_cards)
        return list(dict.fromkeys(planned_ids + regular_ids))[: max(len(planned_ids), len(regular_ids))]

    def _filter_decks_for_new_cards(self, deck_ids: Sequence[int]) -> Sequence[int]:
        """Return the decks that the daily limit gives new cards. A backlog pauses every deck under its limit."""
        if not (self._backlogged_limits or self._budgeted_deck_ids):
            return deck_ids
        return [
            deck_id
            for deck_id in deck_ids
            if deck_id not in self._budgeted_deck_ids and self._backlogged_limits.isdisjoint(self._due_limits[deck_id])
        ]

    def _group_by_top_level_deck(self, deck_ids: Iterable[int]) -> Iterable[list[int]]:
        nodes_by_deck_id, groups = self.collection.deck_tree.nodes_by_deck_id, defaultdict(list)
        for deck_id in deck_ids:
            deck = nodes_by_deck_id.get(deck_id)
            groups[deck.name_parts[0] if deck else ""].append(deck_id)
        return groups.values()


def serialize_due_counts(queue_builder: QueueBuilder) -> dict[str, Any]:
    """Return the JSON object of `quizapp due --json`. A deck's counts are those of a session on that deck alone."""
    root = queue_builder.active_root

    def serialize_deck_counts(deck: DeckNode) -> dict[str, int]:
        is_active = not deck.name_parts or deck.name_parts[0] in root.children
        return _serialize_counts(queue_builder.get_counts(deck.get_subtree_deck_ids() if is_active else []))

    _, *decks = queue_builder.collection.deck_tree.root.walk()
    deck_objects = [{"deck": deck.name, **serialize_deck_counts(deck)} for deck in decks]
    return {**serialize_deck_counts(root), "day": queue_builder.today, "decks": deck_objects}


def _serialize_counts(counts: QueueCounts) -> dict[str, int]:
    return {"due": counts.due_count, "new": counts.new_count, "backlog": counts.backlog_count}


def _filter_card_ids(selection: CardSelection, cards: Iterable[ReviewedCard | QueuedCard]) -> list[int]:
    """Return the ids of the `cards` that are in `selection`."""
    deck_ids = set(selection.deck_ids)
    card_ids = None if selection.card_ids is None else set(selection.card_ids)
    return [c.card_id for c in cards if c.deck_id in deck_ids and (card_ids is None or c.card_id in card_ids)]


def _build_limit_chains(collection: Collection, key: str, global_depth: int) -> dict[int, LimitChain]:
    """Return the limits `key` that cover each deck, outermost first, by deck id.

    The global limit applies separately to each deck at `global_depth`, where 0 is the root.
    """
    settings = collection.settings
    global_count = getattr(settings, key)
    # A deck that is no longer visible can still have cards that were reviewed today.
    chains: dict[int, LimitChain] = defaultdict(lambda: (DailyLimit((), global_count),))

    def add_subtree_chains(deck: DeckNode, deck_limits: LimitChain, chain: LimitChain) -> None:
        own_count = settings.decks.get(deck.name, {}).get(key) if settings.decks else None
        if own_count is not None:
            deck_limits += (DailyLimit(deck.name_parts, int(own_count)),)
        if own_count is not None or len(deck.name_parts) == global_depth:
            global_limit = DailyLimit(deck.name_parts[:global_depth], global_count)
            is_exempt = deck_limits and (deck_limits[0] == global_limit or deck_limits[0].card_count > global_count)
            chain = deck_limits if is_exempt else (global_limit, *deck_limits)
        for deck_file in deck.files:
            chains[deck_file.id] = chain
        for child in deck.children.values():
            add_subtree_chains(child, deck_limits, chain)

    add_subtree_chains(collection.deck_tree.root, (), ())
    return chains
