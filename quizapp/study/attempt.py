"""An attempt at one question (hints, responses and grade results), and the context displayed with it."""

import random
import time
from typing import Any, NamedTuple

from quizapp.cards.card import Card
from quizapp.cards.grading.base import GradeResult, Verdict
from quizapp.cards.parsing.splitter import Topic
from quizapp.cards.question import InputType, Question
from quizapp.collection.collection import Collection
from quizapp.scheduling.state import Rating
from quizapp.storage.cards import StoredCard
from quizapp.storage.decks import read_topics

MAX_ATTEMPT_DURATION_MS = 10 * 60 * 1000  # anything longer is assumed to be idle time
SEED_BIT_COUNT = 48


class Response(NamedTuple):
    text: str
    grade_result: GradeResult | None  # None if the answer was revealed instead

    @property
    def is_correct(self) -> bool:
        return self.grade_result is not None and self.grade_result.verdict is Verdict.CORRECT


class Attempt:
    """One attempt at the question that `card` generates from `seed`. It has one step, or one step per part."""

    def __init__(self, card: Card, seed: int | None = None) -> None:
        self.card = card
        self.seed = random.getrandbits(SEED_BIT_COUNT) if seed is None else seed
        self.question = card.ask(self.seed)
        self.steps = self.question.parts or (self.question,)
        self.responses: list[Response] = []
        self.shown_hints: list[str] = []  # for the current step only
        self.was_hint_used = False
        self._had_near_miss = False
        self._was_precision_requested = False
        self._start_time = time.monotonic()

    @property
    def is_recall(self) -> bool:
        """Whether the student reveals and self-grades the answer instead of typing a response."""
        return self.question.input_type is InputType.RECALL

    @property
    def is_finished(self) -> bool:
        return len(self.responses) == len(self.steps)

    @property
    def current_step(self) -> Question:
        """The first unanswered step, or the last step once the attempt is finished."""
        return self.steps[min(len(self.responses), len(self.steps) - 1)]

    @property
    def has_hint(self) -> bool:
        return not self.is_finished and len(self.shown_hints) < len(self._get_step_hints())

    @property
    def is_correct(self) -> bool:
        return self.is_finished and all(response.is_correct for response in self.responses)

    @property
    def points(self) -> float:
        """The fraction of the steps that are correct."""
        return sum(response.is_correct for response in self.responses) / len(self.steps)

    @property
    def suggested_rating(self) -> Rating:
        if self.is_recall:
            return Rating.GOOD
        if not self.is_correct:
            return Rating.AGAIN
        return Rating.HARD if self.was_hint_used or self._had_near_miss else Rating.GOOD

    @property
    def solutions(self) -> list[str]:
        """The worked solutions. Display them only at the end, because one part's can reveal the next answer."""
        texts = (question.solution for question in (*self.question.parts, self.question))
        return list(dict.fromkeys(filter(None, texts)))

    @property
    def duration_ms(self) -> int:
        return min(MAX_ATTEMPT_DURATION_MS, int((time.monotonic() - self._start_time) * 1000))

    def restart_timer(self) -> None:
        self._start_time = time.monotonic()

    def reveal_next_hint(self) -> str:
        """Return the next hint of the current step. `has_hint` must be true."""
        self.was_hint_used = True
        self.shown_hints.append(self._get_step_hints()[len(self.shown_hints)])
        return self.shown_hints[-1]

    def submit_response(self, text: str, *, is_final: bool = False) -> GradeResult:
        """Grade `text` against the current step. If `is_final`, an imprecise response gets no second try.

        A `REPROMPT` verdict leaves the step open. It has no penalty unless it is a near miss, which acts as a hint.
        """
        # A student who revealed a part's answer continues from its key.
        previous_texts = [
            response.text if response.grade_result else step.key
            for response, step in zip(self.responses, self.steps, strict=False)
        ]
        was_requested = is_final or self._was_precision_requested
        result = self.current_step.grade(text, previous_texts, was_precision_requested=was_requested)
        if result.verdict is Verdict.REPROMPT:
            self._was_precision_requested |= result.is_precision_request
            self._had_near_miss |= result.is_near_miss
        else:
            self._finish_step(Response(text, result))
        return result

    def copy_reprompt_state(self, other: Attempt) -> None:
        """Continue from the reprompts of `other`, an attempt at an earlier version of the same question."""
        self._had_near_miss |= other._had_near_miss
        if len(self.responses) == len(other.responses):
            self._was_precision_requested |= other._was_precision_requested

    def reveal_answer(self) -> None:
        """Finish the current step without a response: reveal a recall card, or give up."""
        self._finish_step(Response("", None))

    def serialize_details(self) -> dict[str, Any] | None:
        """Return the JSON object that the review log stores for this attempt, or None for a recall card."""
        if self.is_recall:
            return None
        steps = [
            {
                "key": step.key,
                "reply": text,
                "verdict": grade_result.verdict if grade_result else "gave up",
                "slip": grade_result.mistake_explanation if grade_result else "",
            }
            for step, (text, grade_result) in zip(self.steps, self.responses, strict=False)
        ]
        return {"seed": self.seed, "values": dict(self.question.values), "hinted": self.was_hint_used, "steps": steps}

    def _get_step_hints(self) -> tuple[str, ...]:
        """Return the hints of the current step. The first part of a problem also gets the hints of the stem."""
        stem_hints = self.question.hints if self.question.parts and not self.responses else ()
        return tuple(dict.fromkeys(stem_hints + self.current_step.hints))

    def _finish_step(self, response: Response) -> None:
        self.responses.append(response)
        self.shown_hints = []
        self._was_precision_requested = False


class CurrentCard(NamedTuple):
    """The card that a session is presenting."""

    stored_card: StoredCard
    attempt: Attempt


def resume_attempt(previous_card: CurrentCard, reloaded_card: CurrentCard) -> CurrentCard:
    """Return `reloaded_card` with the responses that were given to `previous_card`, its version before an edit."""
    if reloaded_card.stored_card.block_text == previous_card.stored_card.block_text:
        return reloaded_card._replace(attempt=previous_card.attempt)
    _replay_responses(previous_card.attempt, reloaded_card.attempt)
    return reloaded_card


def format_card_location(collection: Collection, card: StoredCard, separator: str = " › ") -> str:
    """Join the parts of the deck name of `card`, and its topic, with `separator`."""
    deck = collection.deck_tree.nodes_by_deck_id.get(card.deck_id)
    parts = deck.name_parts if deck else ()
    return separator.join((*parts, card.topic) if card.topic and card.topic not in parts else parts)


def load_card_notes(collection: Collection, card: StoredCard) -> list[Topic]:
    """Return the topic of `card` if it has notes, or else every topic of the card's deck that does."""
    topics = load_deck_notes(collection, [card.deck_id])
    return [topic for topic in topics if topic.name == card.topic] or topics


def load_deck_notes(collection: Collection, deck_ids: list[int]) -> list[Topic]:
    """Return the topics of `deck_ids` that have notes."""
    topics_by_deck_id = read_topics(collection.db, deck_ids)
    return [topic for deck_id in deck_ids for topic in topics_by_deck_id[deck_id] if topic.notes.strip()]


def _replay_responses(old_attempt: Attempt, new_attempt: Attempt) -> None:
    """Regrade the responses of `old_attempt`, so that a corrected key applies and an edit grants no retry."""
    if _get_step_signatures(old_attempt) != _get_step_signatures(new_attempt):
        return
    if old_attempt.was_hint_used and not old_attempt.is_recall and new_attempt.has_hint:
        new_attempt.reveal_next_hint()
    for response in old_attempt.responses:
        if response.grade_result is None:
            new_attempt.reveal_answer()
        elif new_attempt.submit_response(response.text, is_final=True).verdict is Verdict.REPROMPT:
            break
    new_attempt.copy_reprompt_state(old_attempt)


def _get_step_signatures(attempt: Attempt) -> list[object]:
    """Return the properties of each step that must be unchanged for a response to keep its meaning."""
    return [(step.input_type, step.options, step.values) for step in attempt.steps]
