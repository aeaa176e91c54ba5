"""The review session that both the TUI and line mode drive, and its summary."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from quizapp.cards.diagnostics import DeckError
from quizapp.cards.question import Question
from quizapp.collection.collection import Collection
from quizapp.collection.indexing.reconciler import CardChangeCounts
from quizapp.errors import QuizappError
from quizapp.scheduling.queue import CardSelection, ReviewQueue
from quizapp.scheduling.state import Rating, is_future_dated, was_reviewed_on
from quizapp.storage.cards import StoredCard, read_card
from quizapp.storage.database import StorageError
from quizapp.study.attempt import Attempt, CurrentCard, format_card_location, resume_attempt
from quizapp.study.card_actions import LogEntryIdsByCard, ReviewRecorder, bury_cards, suspend_cards, undo_card_action
from quizapp.study.formatting import format_count, format_duration, format_relative_date
from quizapp.study.lessons import Lesson, LessonTracker
from quizapp.study.queue_builder import QueueBuilder

logger = logging.getLogger(__name__)

EXTRA_CARD_COUNT = 20  # the batch size of `ReviewSession.extend_queue`


@dataclass(frozen=True, kw_only=True)
class ReviewSummary:
    card_count: int
    rating_counts: Counter[Rating]
    duration_seconds: float
    today: date
    next_study_date: date | None
    remaining_due_count: int  # including those over the daily limit
    remaining_today_count: int  # same-day repeats and new cards within the daily limits
    deferred_due_count: int  # due cards that did not fit a plan's time budget
    extra_new_count: int  # new cards that `extend_queue` would add

    @property
    def is_day_complete(self) -> bool:
        return not (self.remaining_due_count or self.remaining_today_count)

    @property
    def result_text(self) -> str:
        if not self.card_count:
            return "Nothing is left for today." if self.is_day_complete else "No cards were reviewed."
        return f"You reviewed {format_count(self.card_count, 'card')} in {format_duration(self.duration_seconds)}."

    @property
    def next_review_text(self) -> str:
        if self.remaining_due_count:
            return f"Still due: {format_count(self.remaining_due_count, 'card')}."
        if self.remaining_today_count:
            return f"Left for today: {format_count(self.remaining_today_count, 'card')}."
        if self.next_study_date is None:
            return "No further review is scheduled."
        return f"Next review: {format_relative_date(self.next_study_date, self.today)}."


@dataclass(frozen=True, kw_only=True)
class _SessionAction:
    """A rating, suspension or burial, with the data that is needed to undo it."""

    card_id: int
    seed: int
    entry_ids: LogEntryIdsByCard
    rating: Rating | None
    duration_ms: int


class ReviewSession:
    """Presents today's queue for `selection`. See `QueueBuilder.build_queue` for the other parameters."""

    def __init__(
        self,
        collection: Collection,
        selection: CardSelection,
        limit: int | None = None,
        new_limit: int | None = None,
        ahead_days: int = 0,
    ) -> None:
        self.collection = collection
        self.selection = selection
        self.current_card: CurrentCard | None = None  # None once the queue is empty
        self.pending_lesson: Lesson | None = None  # the interface presents it before `current_card`
        self.notifications: list[str] = []  # the interface displays and clears these
        queue_builder = QueueBuilder(collection)
        self._queue = ReviewQueue(queue_builder.build_queue(selection, limit, new_limit, ahead_days))
        self._ahead_days = ahead_days
        self._lesson_tracker = LessonTracker(collection)
        self._planned_deck_ids = queue_builder.planned_deck_ids
        has_own_limits = limit is not None or new_limit is not None or ahead_days
        self._time_budgets = [] if has_own_limits else list(queue_builder.time_budgets.values())
        self._recorder = ReviewRecorder(collection)
        self._actions: list[_SessionAction] = []
        self._undo_stack: list[_SessionAction] = []
        self._prefetched_card: CurrentCard | None = None
        logger.debug("Starting review session: card_count=%d", len(self._queue))
        self._load_current_card()

    @property
    def remaining_count(self) -> int:
        return len(self._queue)

    @property
    def completed_count(self) -> int:
        """The number of cards that have left the queue, which excludes those requeued by Again or Hard."""
        return sum(action.rating not in (Rating.AGAIN, Rating.HARD) for action in self._actions)

    @property
    def can_undo(self) -> bool:
        return bool(self._undo_stack)

    def get_next_intervals(self) -> dict[Rating, int]:
        """Return the days until the current card's next review, for each rating."""
        return self._recorder.compute_next_intervals(self._require_current_card().stored_card)

    def complete_lesson(self) -> None:
        """Record that `pending_lesson` was read. The reading time does not count toward the current card."""
        assert self.pending_lesson is not None
        self._lesson_tracker.mark_lesson_seen(self.pending_lesson)
        self.pending_lesson = None
        self._require_current_card().attempt.restart_timer()

    def rate_card(self, rating: Rating) -> None:
        """Record `rating` for the current card, and advance to the next."""
        card, attempt = self._require_current_card()
        entry_id, state = self._recorder.record_review(card.id, rating, attempt)
        for budget in self._time_budgets:
            budget.add_answer(CurrentCard(card, attempt))
        if state.is_leech and not card.scheduling_state.is_leech:
            self.notifications.append(
                f"You have forgotten that card {state.lapse_count} times, so it is now marked as a leech. "
                "Rewording or splitting it often helps."
            )
        self._complete_action({card.id: entry_id}, rating)

    def suspend_card(self) -> None:
        self._complete_action(suspend_cards(self.collection, [self._require_current_card().stored_card.id]))

    def bury_card(self) -> None:
        self._complete_action(bury_cards(self.collection, [self._require_current_card().stored_card.id]))

    def undo(self) -> None:
        """Undo the last action and present its question again. Raise QuizappError if the card has changed since."""
        action = self._undo_stack.pop()  # a conflicting action is dropped, so that it cannot block earlier ones
        try:
            undo_card_action(self.collection, action.entry_ids)
        except StorageError:
            self._undo_stack.append(action)
            raise
        self._actions.remove(action)
        self._queue.move_to_front(action.card_id)
        self._load_current_card(action.seed)

    def extend_queue(self) -> None:
        """Queue up to `EXTRA_CARD_COUNT` cards beyond the daily limits: due cards first, then new cards."""
        self._time_budgets = []
        self._queue = ReviewQueue(self._build_extra_queue(QueueBuilder(self.collection)))
        self._load_current_card()

    def reload_decks(self, edited_card_ids: Sequence[int] = ()) -> CardChangeCounts:
        """Reindex the edited deck files, keeping the responses to the current question.

        If an edit replaced the current card with `edited_card_ids`, continue with the first of those.
        """
        changes, previous_card = self.collection.refresh(), self.current_card
        self._lesson_tracker = LessonTracker(self.collection)
        if previous_card is None:
            return changes
        if edited_card_ids and previous_card.stored_card.id not in edited_card_ids:
            self._queue.advance()
            self._queue.move_to_front(edited_card_ids[0])
        self._load_current_card(previous_card.attempt.seed)
        if self.current_card and self.current_card.stored_card.id == previous_card.stored_card.id:
            self.current_card = resume_attempt(previous_card, self.current_card)
        return changes

    def prefetch_next_card(self) -> Question | None:
        """Generate and return the probable next question, so that a screen can render it in advance."""
        with suppress(QuizappError):  # reported when the card becomes current
            card_id = self._queue.next_card_id
            if card_id and (card := read_card(self.collection.db, card_id)):
                self._lesson_tracker.find_lesson(card)  # fills its cache
                self._prefetched_card = CurrentCard(card, Attempt(card.to_card()))
                return self._prefetched_card.attempt.question
        return None

    def build_summary(self) -> ReviewSummary:
        queue_builder = QueueBuilder(self.collection)
        reviews = [action for action in self._actions if action.rating]
        due_count = queue_builder.count_due_cards(self.selection)
        return ReviewSummary(
            card_count=len({action.card_id for action in reviews}),
            rating_counts=Counter(action.rating for action in reviews if action.rating),
            duration_seconds=sum(action.duration_ms for action in reviews) / 1000,
            today=queue_builder.today,
            next_study_date=queue_builder.get_next_study_date(self.selection),
            remaining_due_count=due_count,
            remaining_today_count=0 if due_count else len(queue_builder.build_queue(self.selection)),
            deferred_due_count=0 if due_count else queue_builder.count_deferred_cards(self.selection),
            extra_new_count=0 if due_count else len(self._build_extra_queue(queue_builder)),
        )

    def _build_extra_queue(self, queue_builder: QueueBuilder) -> list[int]:
        return queue_builder.build_queue(self.selection, limit=EXTRA_CARD_COUNT, new_limit=EXTRA_CARD_COUNT)

    def _require_current_card(self) -> CurrentCard:
        assert self.current_card is not None
        return self.current_card

    def _complete_action(self, entry_ids: LogEntryIdsByCard, rating: Rating | None = None) -> None:
        """Push the action on the current card onto the undo stack, and advance."""
        card, attempt = self._require_current_card()
        action = _SessionAction(
            card_id=card.id, seed=attempt.seed, entry_ids=entry_ids, rating=rating, duration_ms=attempt.duration_ms
        )
        self._actions.append(action)
        self._undo_stack.append(action)
        self._queue.advance(rating)
        self._load_current_card()

    def _load_current_card(self, seed: int | None = None) -> None:
        """Load the first queued card that can still be studied. `seed` applies only to the head of the queue."""
        self.current_card = None
        while self.current_card is None and (card_id := self._queue.current_card_id) is not None:
            self.current_card = self._load_card(card_id, seed)
            if self.current_card is None:
                self._queue.advance()
                seed = None
        self.pending_lesson = self.current_card and self._lesson_tracker.find_lesson(self.current_card.stored_card)

    def _load_card(self, card_id: int, seed: int | None) -> CurrentCard | None:
        """Start an attempt at `card_id`, or return None if the card must be skipped."""
        card = read_card(self.collection.db, card_id)
        if card is None or card.scheduling_state.is_suspended or (seed is None and self._is_no_longer_due(card)):
            return None
        prefetched_card, self._prefetched_card = self._prefetched_card, None
        if prefetched_card and prefetched_card.stored_card == card and seed is None:
            prefetched_card.attempt.restart_timer()
            return prefetched_card
        try:
            return CurrentCard(card, Attempt(card.to_card(), seed))
        except DeckError as error:
            logger.debug("Skipped invalid card: card_id=%d", card_id)
            location = format_card_location(self.collection, card)
            self.notifications.append(f"An invalid card in {location} was skipped: {error.message}")
            return None

    def _is_no_longer_due(self, card: StoredCard) -> bool:
        """Return whether `card` was reviewed or rescheduled elsewhere after the queue was built, or time is up."""
        state, today = card.scheduling_state, self.collection.today
        if any(budget.is_spent_for_deck(card.deck_id) for budget in self._time_budgets):
            return not (state.is_relearning and was_reviewed_on(state, today))
        if state.due_date is None or state.due_date <= today or is_future_dated(state, today):
            return False
        if was_reviewed_on(state, today):
            return not state.is_relearning
        # A plan also queues cards before they are due.
        return (state.due_date - today).days > self._ahead_days and card.deck_id not in self._planned_deck_ids
