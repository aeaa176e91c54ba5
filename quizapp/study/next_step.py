"""The one activity that Home proposes next."""

from dataclasses import dataclass
from enum import Enum, auto

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.scheduling.planning import get_final_review_start_date, get_next_mock_exam_date
from quizapp.scheduling.queue import CardSelection
from quizapp.storage.exams import read_last_exam_score
from quizapp.study.formatting import format_count
from quizapp.study.plans import ExamPlan
from quizapp.study.queue_builder import QueueBuilder
lazy from quizapp.storage.plan_cards import count_schedulable_cards
lazy from quizapp.storage.practice import has_studied_topic_card
lazy from quizapp.study.drill import DrillSession
lazy from quizapp.study.exams.builder import ExamRequest, build_exam_title, create_exam, find_unfinished_exam
lazy from quizapp.study.exams.session import ExamSession
lazy from quizapp.study.selection import filter_cards, format_filter_labels
lazy from quizapp.study.stats.summary import compute_topic_scores, get_weakest_topics, select_topic_cards


class StepKind(Enum):
    REVIEW = auto()
    LEARN = auto()
    MOCK_EXAM = auto()
    DRILL = auto()


@dataclass(frozen=True, kw_only=True)
class NextStep:
    kind: StepKind
    deck: DeckNode
    description: str  # an imperative phrase, without the deck's name
    topic: tuple[int, str] | None = None  # the deck id and the topic of a drill


def choose_next_step(collection: Collection, queue_builder: QueueBuilder, deck: DeckNode) -> NextStep | None:
    """Return the next step in `deck`, or None if it has neither a card for today nor a plan with a studied card.

    The plans within `deck` come first, by exam date: their cards, and then a scheduled mock exam. Other cards come
    next, except in the final review period. A drill is always possible, and comes last. A finished
    subdeck of a planned deck continues with that deck's step.
    """
    today, depth = queue_builder.today, len(deck.name_parts)
    plans = [plan for plan in queue_builder.plans if plan.deck_ids and plan.deck.name_parts[:depth] == deck.name_parts]
    for plan in plans:
        if step := _choose_study_step(queue_builder, plan.deck):
            return step
    started_plans = [plan for plan in plans if count_schedulable_cards(collection.db, plan.deck_ids)[1]]
    for plan in started_plans:
        last_mock = read_last_exam_score(collection.db, plan.deck.get_subtree_deck_ids())
        if get_next_mock_exam_date(today, plan.exam_date, last_mock.day if last_mock else None) == today:
            return NextStep(kind=StepKind.MOCK_EXAM, deck=plan.deck, description="take a mock exam")
    step = _choose_study_step(queue_builder, deck)
    if started_plans and (step is None or today >= get_final_review_start_date(started_plans[0].exam_date)):
        return _choose_drill_step(collection, started_plans[0])
    for plan in queue_builder.plans:
        if step is None and len(plan.deck.name_parts) < depth and set(deck.get_subtree_deck_ids()) & {*plan.deck_ids}:
            return choose_next_step(collection, queue_builder, plan.deck)
    return step


def start_mock_exam(collection: Collection, deck: DeckNode) -> ExamSession:
    """Resume or create an exam on the studied cards of `deck`."""
    deck_ids = deck.get_subtree_deck_ids()
    request = ExamRequest(
        title=build_exam_title(collection, deck_ids, format_filter_labels((), is_studied=True)),
        selection=filter_cards(collection, CardSelection(deck_ids), is_studied=True),
    )
    return find_unfinished_exam(collection, request) or create_exam(collection, request)


def start_drill(collection: Collection, step: NextStep) -> DrillSession:
    if step.topic:
        return DrillSession(collection, select_topic_cards(collection, [step.topic]))
    return DrillSession(collection, CardSelection(step.deck.get_subtree_deck_ids()))


def _choose_study_step(queue_builder: QueueBuilder, deck: DeckNode) -> NextStep | None:
    due_count, new_count, _ = queue_builder.get_counts(deck.get_subtree_deck_ids())
    if due_count:
        suffix = f" and learn {new_count:,} new" if new_count else ""
        return NextStep(
            kind=StepKind.REVIEW, deck=deck, description=f"review {format_count(due_count, 'card')}{suffix}"
        )
    if new_count:
        return NextStep(kind=StepKind.LEARN, deck=deck, description=f"learn {format_count(new_count, 'new card')}")
    return None


def _choose_drill_step(collection: Collection, plan: ExamPlan) -> NextStep:
    """Return a drill of the weakest topic that has been studied. An exam also scores topics before their lessons."""
    topic_scores = compute_topic_scores(collection, plan.deck.get_subtree_deck_ids())
    for topic in get_weakest_topics(topic_scores, limit=len(topic_scores)):
        if has_studied_topic_card(collection.db, topic.deck_id, topic.topic):
            description = f"drill your weakest topic: {topic.name}"
            return NextStep(
                kind=StepKind.DRILL, deck=plan.deck, description=description, topic=(topic.deck_id, topic.topic)
            )
    return NextStep(kind=StepKind.DRILL, deck=plan.deck, description="drill your weakest cards")
