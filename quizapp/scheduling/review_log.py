"""Value types that describe the review log. `storage` reads and writes them."""

from dataclasses import dataclass
from datetime import date
from enum import IntEnum
from typing import NamedTuple

from quizapp.scheduling.state import Rating


class LogEntryKind(IntEnum):
    """The type of a log entry. The values are stored, so they must never change or be reused."""

    REVIEW = 1
    UNDO = 2
    SUSPEND = 3
    UNSUSPEND = 4
    BURY = 5
    RESCHEDULE = 6
    RESET = 7
    ANSWER_CHANGED = 8
    IMPORTED_REVIEW = 9
    IMPORTED_STATE = 10
    DRILL = 11
    EXAM = 12
    QUESTION_CHANGED = 13
    MERGE = 14  # the state that results from the concurrent entries of several devices


TEXT_CHANGE_KINDS = (LogEntryKind.ANSWER_CHANGED, LogEntryKind.QUESTION_CHANGED)  # an edit made the card due


@dataclass(frozen=True, kw_only=True)
class CardHistoryEntry:
    """One log entry, as the card browser displays it."""

    day: date
    kind: LogEntryKind
    rating: Rating | None
    duration_ms: int | None
    due_date: date | None  # the card's due date after this entry


class DailyStats(NamedTuple):
    """Totals for one study day. The young and mature counts cover each card's first review of the day, unless new."""

    review_count: int = 0
    practice_count: int = 0  # answers in drills and exams
    duration_ms: int = 0
    young_count: int = 0
    young_passed_count: int = 0
    mature_count: int = 0
    mature_passed_count: int = 0

    @property
    def total_count(self) -> int:
        return self.review_count + self.practice_count
