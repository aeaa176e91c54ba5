"""Drills: open-ended practice that is logged but never changes a scheduling state."""

import logging
import random
from collections import defaultdict
from collections.abc import Sequence

from quizapp.cards.diagnostics import DeckError
from quizapp.collection.collection import Collection
from quizapp.collection.indexing.reconciler import CardChangeCounts
from quizapp.errors import QuizappError
from quizapp.scheduling.queue import CardSelection, DrillCandidate, DrillQueue, compute_priority
from quizapp.scheduling.review_log import LogEntryKind
from quizapp.scheduling.state import Rating
from quizapp.storage.cards import read_card
from quizapp.storage.practice import sample_drill_cards
from quizapp.storage.review_history import read_recent_results
from quizapp.storage.review_log import ReviewLogEntry, append_entries
from quizapp.study.attempt import SEED_BIT_COUNT, Attempt, CurrentCard, resume_attempt
from quizapp.study.stats.summary import Score

logger = logging.getLogger(__name__)

_CANDIDATE_SAMPLE_SIZE = 1_000
_MAX_DRAW_COUNT = 10  # draws to find values that differ from the card's previous ones
_MIN_DISPLAYED_STREAK_LENGTH = 3


class DrillSession:
    """Presents the cards of `selection` indefinitely, weakest first.

    New cards are left out if `selection` has a studied card to drill, unless `include_new` is true.
    """

    current_card: CurrentCard

    def __init__(
        self,
        collection: Collection,
        selection: CardSelection,
        rng: random.Random | None = None,
        *,
        include_new: bool = False,
    ) -> None:
        self.collection = collection
        self.score = Score()
        self.streak_length = 0
        self._selection = selection
        self._include_new = include_new
        self._rng = rng or random.Random()
        self._queue = DrillQueue(self._rng)
        self._skipped_card_ids: set[int] = set()
        self._last_values_by_card_id: dict[int, object] = {}
        self._last_recorded_card: CurrentCard | None = None
        logger.debug("Starting drill: deck_count=%d", len(selection.deck_ids))
        self.load_next_card()

    @property
    def score_text(self) -> str:
        """The running score, or an empty string before the first result."""
        if not self.score.question_count:
            return ""
        streak = f", {self.streak_length} in a row" if self.streak_length >= _MIN_DISPLAYED_STREAK_LENGTH else ""
        return f"{self.score} ({self.score.fraction:.0%}){streak}"

    @property
    def is_correct_by_default(self) -> bool:
        """The result of the finished attempt, unless the student overrides it."""
        return self.current_card.attempt.is_recall or self.current_card.attempt.is_correct

    def finish(self) -> None:
        """Record the current attempt if it has been graded, so that quitting does not discard it."""
        attempt = self.current_card.attempt
        if attempt.is_finished and not attempt.is_recall:
            self.record_result(attempt.is_correct)

    def record_result(self, is_correct: bool) -> None:
        """Log the current attempt. `is_correct` comes from the student and overrides the automatic grade."""
        if self._last_recorded_card is self.current_card:  # `load_next_card` found no other card
            return
        card, attempt = self.current_card
        passing_rating = attempt.suggested_rating if attempt.is_correct else Rating.GOOD
        entry = ReviewLogEntry(
            card_id=card.id,
            kind=LogEntryKind.DRILL,
            rating=passing_rating if is_correct else Rating.AGAIN,
            duration_ms=attempt.duration_ms,
            details=attempt.serialize_details(),
        )
        append_entries(self.collection.db, self.collection.get_review_time(), [entry])
        self._last_recorded_card = self.current_card
        partial_credit = 0.0 if attempt.is_correct else attempt.points
        self.score = self.score.with_question(1.0 if is_correct else partial_credit)
        self.streak_length = self.streak_length + 1 if is_correct else 0
        if not is_correct:
            self._queue.requeue_last()

    def load_next_card(self) -> None:
        """Set `current_card`. Raise QuizappError if every selected card is suspended or invalid."""
        while True:
            if self._queue.should_refill:
                studied_cards = [] if self._include_new else self._load_candidates(studied_only=True)
                self._queue.add_batch(studied_cards or self._load_candidates(studied_only=False))
            if not self._queue:
                raise QuizappError("There is no card here to drill. Suspended and invalid cards are excluded.")
            card_id = self._queue.pop_next().card_id
            if current_card := self._load_card(card_id):
                self.current_card = current_card
                return
            self._skipped_card_ids.add(card_id)

    def reload_decks(self, edited_card_ids: Sequence[int] = ()) -> CardChangeCounts:
        """Reindex the deck files, as `ReviewSession.reload_decks` does. Raise QuizappError if no card is left."""
        changes, previous_card = self.collection.refresh(), self.current_card
        for card_id in (previous_card.stored_card.id, *edited_card_ids):
            if reloaded_card := self._load_card(card_id, previous_card.attempt.seed):
                is_same_card = card_id == previous_card.stored_card.id
                self.current_card = resume_attempt(previous_card, reloaded_card) if is_same_card else reloaded_card
                return changes
        self.load_next_card()
        return changes

    def _load_candidates(self, *, studied_only: bool) -> list[DrillCandidate]:
        """Return a random sample of the selection, plus every card that was missed recently."""
        db = self.collection.db
        results_by_card_id: dict[int, list[tuple[float, bool]]] = defaultdict(list)
        missed_card_ids = set()
        for result in read_recent_results(db, self._selection.deck_ids):
            results_by_card_id[result.card_id].append((result.score, result.has_common_mistake))
            if result.score < 1:
                missed_card_ids.add(result.card_id)
        rows = sample_drill_cards(
            db, self._selection, _CANDIDATE_SAMPLE_SIZE, missed_card_ids, studied_only=studied_only
        )
        return [
            DrillCandidate(
                card_id=row.card_id,
                topic=(row.deck_id, row.topic),
                sibling_group_id=row.sibling_group_id,
                priority=compute_priority(results_by_card_id[row.card_id], row.review_count, row.lapse_count),
            )
            for row in rows
            if row.card_id not in self._skipped_card_ids
        ]

    def _load_card(self, card_id: int, seed: int | None = None) -> CurrentCard | None:
        """Start an attempt at `card_id`, or return None if the card is unavailable, suspended or invalid."""
        stored_card = read_card(self.collection.db, card_id)
        if stored_card is None or stored_card.scheduling_state.is_suspended:
            return None
        try:
            card = stored_card.to_card()
            for _ in range(_MAX_DRAW_COUNT if card.is_randomized else 1):
                attempt = Attempt(card, self._rng.getrandbits(SEED_BIT_COUNT) if seed is None else seed)
                if seed is not None or attempt.question.values != self._last_values_by_card_id.get(card_id):
                    break
        except DeckError:
            return None
        self._last_values_by_card_id[card_id] = attempt.question.values
        return CurrentCard(stored_card, attempt)
