"""The scheduling state of a card whose log has entries from several devices.

An entry stores the state that its device computed. That state is *current* if the device held every earlier entry of
the card, which is always so for one line of history. The entries after the last current one are replayed.
"""

from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple

from quizapp.scheduling.review_log import TEXT_CHANGE_KINDS, LogEntryKind
from quizapp.scheduling.scheduler import Scheduler, review_card
from quizapp.scheduling.state import Rating, SchedulingState, SM2State, bury_card, correct_clock_skew, reschedule_card

type SchedulerProvider = Callable[[SharedEntry, date], Scheduler]  # for replaying a review on a study day


class SharedEntry(NamedTuple):
    """A log entry in the form that is equal on all devices. Values are as stored: dates are ordinals."""

    id: int  # on the device that wrote it. It is higher than the ids of all entries that the device held.
    sequence_number: int  # how many entries of the card that `is_counted` the device held
    kind: int
    timestamp_ms: int
    day: int
    rating: int | None
    duration_ms: int | None
    previous_interval: int | None
    undone_entry_id: int | None
    details: str | None
    repetition_count: int | None  # from here on: the state after the entry, which is all None for a drill or an exam
    ease: int | None
    interval_days: int | None
    due_date: int | None
    original_due: int | None
    lapse_count: int | None
    review_count: int | None
    first_review_date: int | None
    last_review_date: int | None
    is_relearning: int | None
    is_suspended: int | None

    @property
    def identity(self) -> tuple[int, int, int]:
        """What distinguishes the entries of one card, and orders them."""
        return self.id, self.timestamp_ms, self.kind

    @property
    def is_counted(self) -> bool:
        """Whether this is an action on the scheduling state. A merge only summarizes such actions."""
        return self.repetition_count is not None and self.kind != LogEntryKind.MERGE

    @property
    def state_after(self) -> SchedulingState:
        return SchedulingState(
            sm2_state=SM2State(self.repetition_count or 0, self.ease or 0, self.interval_days or 0),
            due_date=_to_date(self.due_date),
            original_due=_to_date(self.original_due),
            lapse_count=self.lapse_count or 0,
            review_count=self.review_count or 0,
            first_review_date=_to_date(self.first_review_date),
            last_review_date=_to_date(self.last_review_date),
            is_relearning=bool(self.is_relearning),
            is_suspended=bool(self.is_suspended),
        )


class ReplayResult(NamedTuple):
    state: SchedulingState
    obsolete_imports: list[SharedEntry]  # imported states that the card had already moved past


def list_effective_entries(entries: Sequence[SharedEntry]) -> tuple[list[SharedEntry], int]:
    """Return the effective ones of a card's sorted `entries`, and their number up to the last that is current."""
    undo_ids = {entry.undone_entry_id: entry.id for entry in reversed(entries) if entry.undone_entry_id is not None}
    effective_entries: list[SharedEntry] = []
    counted_count = current_count = 0
    last_undo_id = None  # an entry before this undo was computed from the entry that it undoes
    for entry in entries:
        if entry.id in undo_ids:
            last_undo_id = max(last_undo_id or undo_ids[entry.id], undo_ids[entry.id])
        elif entry.repetition_count is not None and entry.undone_entry_id is None:
            effective_entries.append(entry)
            if entry.sequence_number >= counted_count and (last_undo_id is None or last_undo_id < entry.id):
                current_count = len(effective_entries)
        counted_count += entry.is_counted
    return effective_entries, current_count


def replay_entries(
    entries: Sequence[SharedEntry], current_count: int, get_scheduler: SchedulerProvider
) -> ReplayResult:
    """Return the state after `entries` and `current_count`, the result of `list_effective_entries`."""
    state = entries[current_count - 1].state_after if current_count else SchedulingState()
    obsolete_imports = []
    for index, entry in enumerate(entries[current_count:], current_count):
        if entry.kind != LogEntryKind.IMPORTED_STATE:
            state = _replay_entry(state, entry, entries[:index], get_scheduler)
        elif not _is_known_import(state, entry, entries[:index]):
            state = _replay_import(state, entry, entries[:index], get_scheduler)
        elif state != entry.state_after:
            obsolete_imports.append(entry)
    return ReplayResult(state, obsolete_imports)


def _replay_entry(
    state: SchedulingState, entry: SharedEntry, earlier_entries: Sequence[SharedEntry], get_scheduler: SchedulerProvider
) -> SchedulingState:
    day, recorded = date.fromordinal(entry.day), entry.state_after
    match entry.kind:
        case LogEntryKind.REVIEW if _continues_state(state, entry):
            return recorded._replace(is_suspended=state.is_suspended)
        case LogEntryKind.REVIEW if entry.rating:
            return review_card(get_scheduler(entry, day), correct_clock_skew(state, day), Rating(entry.rating), day)
        case LogEntryKind.SUSPEND | LogEntryKind.UNSUSPEND:
            return state._replace(is_suspended=recorded.is_suspended)
        case LogEntryKind.BURY:
            return bury_card(state, day)
        case LogEntryKind.RESCHEDULE if recorded.due_date:
            return reschedule_card(state, recorded.due_date)
        case LogEntryKind.RESET:
            return SchedulingState(review_count=state.review_count, is_suspended=state.is_suspended)
        case kind if kind in TEXT_CHANGE_KINDS and state.due_date and state.due_date > day:
            # Each device logs the edit of a linked file when it first sees it.
            earlier_details = [earlier.details for earlier in earlier_entries if earlier.kind in TEXT_CHANGE_KINDS]
            return state if earlier_details[-1:] == [entry.details] else reschedule_card(state, day)
        case _:
            return state


def _continues_state(state: SchedulingState, review: SharedEntry) -> bool:
    """Return whether the entries that the device of `review` lacked left the card's reviews and interval unchanged."""
    return (
        review.review_count == state.review_count + 1
        and review.previous_interval in (None, state.interval_days)
        and review.first_review_date == (state.first_review_date or date.fromordinal(review.day)).toordinal()
    )


def _is_known_import(state: SchedulingState, imported: SharedEntry, earlier_entries: Sequence[SharedEntry]) -> bool:
    """Return whether `imported` adds nothing to `state`, as when two devices import the same package."""
    kinds = (LogEntryKind.REVIEW, LogEntryKind.IMPORTED_STATE)
    review_days = [entry.last_review_date or 0 for entry in earlier_entries if entry.kind in kinds]
    has_later_review = (imported.last_review_date or 0) > max(review_days, default=-1)
    return not has_later_review and (imported.review_count or 0) <= state.review_count


def _replay_import(
    state: SchedulingState,
    imported: SharedEntry,
    earlier_entries: Sequence[SharedEntry],
    get_scheduler: SchedulerProvider,
) -> SchedulingState:
    """Return the state of `imported`, advanced by the reviews in `earlier_entries` that are later than its own."""
    state = imported.state_after._replace(is_suspended=state.is_suspended or bool(imported.is_suspended))
    for entry in earlier_entries:
        if entry.kind == LogEntryKind.REVIEW and entry.day > (imported.last_review_date or 0):
            state = _replay_entry(state, entry, (), get_scheduler)
    return state


def _to_date(ordinal: int | None) -> date | None:
    return None if ordinal is None else date.fromordinal(ordinal)
