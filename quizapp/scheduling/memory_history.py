"""The rules that turn a card's log entries into the reviews that the memory model replays."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby, pairwise
from typing import NamedTuple

from quizapp.scheduling.fsrs import MemoryModel, MemoryState
from quizapp.scheduling.review_log import TEXT_CHANGE_KINDS, LogEntryKind
from quizapp.scheduling.state import INITIAL_EASE, Rating, SM2State

KNOWN_RECALL_THRESHOLD = 0.8
REVIEW_KINDS = (LogEntryKind.REVIEW, LogEntryKind.IMPORTED_REVIEW)
PRACTICE_KINDS = (LogEntryKind.DRILL, LogEntryKind.EXAM)
MEMORY_KINDS = (*REVIEW_KINDS, *PRACTICE_KINDS, *TEXT_CHANGE_KINDS, LogEntryKind.RESET, LogEntryKind.IMPORTED_STATE)


class MemoryLogEntry(NamedTuple):
    """A log entry of one of `MEMORY_KINDS` that has not been undone. Dates are ordinals, and NULL is 0."""

    card_id: int
    kind: int
    day: int
    rating: int
    previous_interval: int  # -1 for a same-day repeat
    interval_days: int  # this and the following fields are the scheduling state after the entry
    ease: int
    due_date: int
    last_review_date: int


class CardHistory(NamedTuple):
    """The reviews that determine a card's memory state, oldest first. There is at least one."""

    days: list[int]  # study day ordinals
    ratings: list[int]
    initial_sm2_state: SM2State | None  # if earlier reviews are missing: the state after the first of `days`
    is_confirmed: bool  # see `CardMemory`


class CardMemory(NamedTuple):
    """The result of replaying a card's history."""

    state: MemoryState
    last_review_date: date  # drills and exams count, so this can be later than that of the scheduling state
    is_confirmed: bool  # the last answer was not Again, and no edit has made the card due since

    def compute_recall(self, model: MemoryModel, day: date) -> float:
        """Return the probability of recall on `day`, if the card is not reviewed before then."""
        return model.compute_recall(self.state, (day - self.last_review_date).days)

    def compute_effective_recall(self, model: MemoryModel, day: date) -> float:
        """Return `compute_recall`, or 0 if the card `needs_relearning` on `day`. Use this in a mean or a ranking."""
        return 0.0 if self.needs_relearning(day) else self.compute_recall(model, day)

    def is_known(self, model: MemoryModel, day: date) -> bool:
        return self.is_confirmed and self.compute_recall(model, day) >= KNOWN_RECALL_THRESHOLD

    def needs_relearning(self, today: date) -> bool:
        """Return whether the recall is 100% only because the card was shown `today`, when it was missed."""
        return not self.is_confirmed and self.last_review_date >= today


def build_card_history(entries: Sequence[MemoryLogEntry], today: date) -> CardHistory | None:
    """Return the history in one card's `entries`, which must be in log order, or None if the card is new."""
    days: list[int] = []
    ratings: list[int] = []
    initial_sm2_state, is_confirmed = None, False
    for index, entry in enumerate(entries):
        if _starts_over(entry):
            days, ratings, initial_sm2_state = [], [], None
        if entry.kind in REVIEW_KINDS or (days and entry.kind in PRACTICE_KINDS):
            if not days and entry.previous_interval > 0:
                initial_sm2_state = _infer_sm2_state(entries[index:])
            days.append(entry.day)
            ratings.append(entry.rating)
            is_confirmed = entry.rating != Rating.AGAIN
        elif entry.kind in TEXT_CHANGE_KINDS:
            is_confirmed = False
        elif entry.kind == LogEntryKind.IMPORTED_STATE and entry.interval_days and not days:
            days.append(entry.last_review_date or max(1, min(entry.due_date - entry.interval_days, entry.day)))
            ratings.append(Rating.GOOD)
            initial_sm2_state, is_confirmed = SM2State(ease=entry.ease, interval_days=entry.interval_days), True
    if not days:
        return None
    return CardHistory(correct_review_days(days, today.toordinal()), ratings, initial_sm2_state, is_confirmed)


def replay_card_history(model: MemoryModel, history: CardHistory) -> CardMemory:
    days, ratings, sm2_state, is_confirmed = history
    if sm2_state:
        state = model.convert_sm2_state(sm2_state.interval_days, sm2_state.ease)
    else:
        state = model.compute_next_state(None, ratings[0], 0)
    for (previous_day, day), rating in zip(pairwise(days), ratings[1:], strict=True):
        state = model.compute_next_state(state, rating, day - previous_day)
    return CardMemory(state, date.fromordinal(days[-1]), is_confirmed)


def _starts_over(entry: MemoryLogEntry) -> bool:
    """Return whether the reviews before `entry` no longer count."""
    match entry.kind:
        case LogEntryKind.IMPORTED_REVIEW:
            return entry.previous_interval == 0  # the card was new in the other program
        case LogEntryKind.IMPORTED_STATE:
            return not (entry.due_date and entry.last_review_date)  # a new card, or a schedule without reviews
        case _:
            return entry.kind == LogEntryKind.RESET


def _infer_sm2_state(entries: Sequence[MemoryLogEntry]) -> SM2State:
    """Return the SM-2 state after the first of `entries`, an imported review whose predecessors are missing.

    An imported review stores no resulting state. Its interval is in the next entry, and the only ease is the import's.
    """
    intervals = (
        entry.previous_interval if entry.kind in REVIEW_KINDS else entry.interval_days
        for entry in entries[1:]
        if entry.kind in (LogEntryKind.IMPORTED_REVIEW, LogEntryKind.IMPORTED_STATE)
    )
    ease = next((entry.ease for entry in entries if entry.kind == LogEntryKind.IMPORTED_STATE), INITIAL_EASE)
    return SM2State(ease=ease, interval_days=max(1, next(intervals, entries[0].previous_interval)))


def correct_review_days(days: list[int], today: int) -> list[int]:
    """Replace each run of equal `days` with the median of the previous result, itself and the next run or `today`.

    This leaves ascending days unchanged, and moves a session that was logged with a wrong clock to an adjacent one.
    """
    if days[-1] <= today and days == sorted(days):
        return days
    runs = [(day, len(list(run))) for day, run in groupby(days)]
    corrected_days: list[int] = []
    corrected_day = days[0] if days[0] <= today else 0
    for (day, run_length), (next_day, _) in pairwise([*runs, (today, 0)]):
        corrected_day = sorted((corrected_day, day, next_day))[1]
        corrected_days += [corrected_day] * run_length
    return corrected_days
