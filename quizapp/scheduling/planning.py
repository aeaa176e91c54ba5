"""The cards that an exam plan requires each day. Each day's quota is recomputed from the remaining work."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple, Protocol

# Every card is reviewed in this many days before the exam, and new cards have started by the first of them.
FINAL_REVIEW_DAYS = 3
_MOCK_EXAM_LEAD_DAYS = (7, 2)


class QueuedCard(NamedTuple):
    card_id: int
    deck_id: int
    sibling_group_id: int | None


class SiblingCard(Protocol):
    @property
    def sibling_group_id(self) -> int | None: ...


@dataclass(frozen=True, kw_only=True)
class PlanCards[T: SiblingCard]:
    """A plan's cards on one day, each list in order of preference."""

    due_cards: Sequence[T]  # at most one per sibling group
    new_cards: Sequence[T]
    pending_cards: Sequence[T] = ()  # those that still need their final review, and are neither due nor buried
    buried_count: int = 0  # those that still need their final review, and are buried
    reviewed_cards: Sequence[SiblingCard] = ()  # earlier today


def get_final_review_start_date(exam_date: date) -> date:
    return exam_date - timedelta(days=FINAL_REVIEW_DAYS)


def list_mock_exam_dates(exam_date: date) -> list[date]:
    """Return the days on which the plan schedules a mock exam, earliest first. Some may be in the past."""
    return [exam_date - timedelta(days=day_count) for day_count in _MOCK_EXAM_LEAD_DAYS]


def get_next_mock_exam_date(today: date, exam_date: date, last_mock_date: date | None) -> date | None:
    """Return the day of the next mock exam, or None. One that was skipped stays due until the day before the exam."""
    mock_dates = (max(day, today) for day in list_mock_exam_dates(exam_date) if day > (last_mock_date or date.min))
    return next(mock_dates, None) if today < exam_date else None


def count_review_days(today: date, exam_date: date) -> int:
    """Count the days from `today` to the day before `exam_date`. On the exam date itself, return 1."""
    return max(1, (exam_date - today).days)


def count_new_card_days(today: date, exam_date: date) -> int:
    """Count the days left to start new cards: through the first final review day or, after it, all review days."""
    day_count = (get_final_review_start_date(exam_date) - today).days + 1
    return day_count if day_count > 0 else count_review_days(today, exam_date)


def compute_remaining_quota(pending_count: int, completed_count: int, day_count: int) -> int:
    """Return how many pending cards to study today, to spread the work evenly over `day_count` days.

    `completed_count` is today's work so far. Completing a card always lowers the result by one.
    """
    daily_quota = -(-(pending_count + completed_count) // day_count)  # rounded up
    return max(0, min(pending_count, daily_quota - completed_count))


def select_required_cards[T: SiblingCard](
    cards: PlanCards[T], new_quota: int, today: date, exam_date: date
) -> tuple[list[T], list[T]]:
    """Return the reviews (every due card, and an even share of the final reviews) and `new_quota` new cards."""
    sibling_counts = count_siblings(cards.reviewed_cards) + count_siblings(cards.due_cards)
    new_cards = select_daily_cards(cards.new_cards, new_quota, count_new_card_days(today, exam_date), sibling_counts)
    # A buried card counts toward today's quota, so that no other card replaces it.
    allocated_count = len(cards.reviewed_cards) + len(cards.due_cards) + len(new_cards) + cards.buried_count
    day_count = count_review_days(today, exam_date)
    quota = compute_remaining_quota(len(cards.pending_cards), allocated_count, day_count)
    early_cards = select_daily_cards(cards.pending_cards, quota, day_count, sibling_counts + count_siblings(new_cards))
    return [*cards.due_cards, *early_cards], new_cards


def count_siblings(cards: Iterable[SiblingCard]) -> Counter[int]:
    """Count the `cards` of each sibling group."""
    return Counter(card.sibling_group_id for card in cards if card.sibling_group_id is not None)


def select_daily_cards[T: SiblingCard](
    cards: Sequence[T], quota: int, day_count: int, sibling_counts: Counter[int]
) -> list[T]:
    """Return `quota` of `cards`, preferring the first and keeping siblings apart.

    Siblings reveal each other's answers, so a sibling group gets one card a day unless `day_count` is too small for
    that. `sibling_counts` holds the number of cards that each group already has today.
    """
    if not quota:
        return []
    group_sizes = sibling_counts + count_siblings(cards)
    next_ranks = sibling_counts.copy()
    urgent, conflict_free, conflicting = [], [], []  # each entry is (rank within the sibling group, index)
    for index, card in enumerate(cards):
        if card.sibling_group_id is None:
            conflict_free.append((0, index))
            continue
        rank = next_ranks[card.sibling_group_id]
        next_ranks[card.sibling_group_id] += 1
        if rank < group_sizes[card.sibling_group_id] // day_count:
            urgent.append((rank, index))
        elif rank:
            conflicting.append((rank, index))
        else:
            conflict_free.append((0, index))
    # Urgency decides only which cards are selected, so that a late topic does not precede an early one.
    selected_entries = [*urgent, *conflict_free[:quota], *sorted(conflicting)[:quota]][:quota]
    return [cards[index] for _, index in sorted(selected_entries)]
