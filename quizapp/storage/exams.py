"""Queries on mock exams and on exam plans."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Executable, bindparam, delete, func, insert, select, update

from quizapp.storage.card_states import IS_ACTIVE
from quizapp.storage.database import Database, NamedRow, bypass_index, get_max_id, in_json_array
from quizapp.storage.schema import card_states, cards, exam_questions, exams, plans


class ExamStage(StrEnum):
    """The progress of an exam. The values are stored."""

    IN_PROGRESS = "sitting"
    SELF_GRADING = "marking"  # submitted, with written responses that the student has yet to grade
    FINISHED = "done"


@dataclass
class ExamRow:
    """A row of the `exams` table. The field names are its column keys."""

    id: int
    title: str
    seed: str
    day: date
    time_limit_minutes: float | None
    elapsed_ms: int = 0
    stage: ExamStage = ExamStage.IN_PROGRESS
    current_index: int = 0

    @property
    def is_in_progress(self) -> bool:
        return self.stage is ExamStage.IN_PROGRESS

    @property
    def is_finished(self) -> bool:
        return self.stage is ExamStage.FINISHED


class QuestionSnapshot(NamedTuple):
    """The data needed to regenerate a question after its card has been edited or deleted."""

    deck_name: str
    topic: str
    block_text: str
    sibling_key: str
    deck_settings_json: str
    seed: int


@dataclass
class ExamQuestionRow:
    """One question of an exam, with the student's responses so far."""

    index: int  # zero-based
    card_id: int
    snapshot: QuestionSnapshot
    is_self_graded: bool
    responses: list[str]
    is_flagged: bool = False
    elapsed_ms: int = 0
    score: float | None = None


class ExamScore(NamedTuple):
    day: date
    points: float
    question_count: int


@dataclass(frozen=True, kw_only=True)
class StoredPlan:
    """An exam date for a deck. `schema.plans` explains how the anchor identifies a renamed deck."""

    id: int
    deck_levels: tuple[str, ...]
    anchor_deck_id: int
    levels_above_anchor: int
    exam_date: date
    minutes_per_day: int | None = None


_NEWEST_FIRST = (exams.c.day.desc(), exams.c.id.desc())  # an old exam from another device gets a new id

# The stored format of a `QuestionSnapshot`: a JSON array of these fields, in this order.
_SNAPSHOT_FIELDS = ("deck_name", "topic", "block_text", "sibling_key", "deck_settings_json", "seed")


def list_exam_candidates(db: Database, deck_ids: Sequence[int]) -> list[Any]:
    """Return the `deck_id`, `topic`, `position` and `id` of each active card in `deck_ids`, in file order."""
    return db.fetch_rows(
        select(card_states.c.deck_id, cards.c.topic, card_states.c.position, cards.c.id)
        .join_from(card_states, cards)
        .where(in_json_array(card_states.c.deck_id, deck_ids), IS_ACTIVE)
        .order_by(card_states.c.deck_id, card_states.c.position)
    )


def read_sibling_key_and_question(db: Database, card_id: int) -> tuple[str, str]:
    row = db.execute(_build_question_text_query(), card_id=card_id).one()
    return row.sibling_key, row.question


def get_next_exam_id(db: Database) -> int:
    return get_max_id(db, exams) + 1


def get_unfinished_exam_id(db: Database) -> int | None:
    """Return the id of the latest exam that is not finished, or None if there is none."""
    exam_id: int | None = db.fetch_scalar(_build_unfinished_exam_query())
    return exam_id


@cache
def _build_unfinished_exam_query() -> Executable:
    return select(func.max(exams.c.id)).where(exams.c.stage != ExamStage.FINISHED)


def insert_exam(db: Database, exam: ExamRow, questions: Iterable[ExamQuestionRow]) -> None:
    db.execute(insert(exams), **vars(exam))
    db.execute_many(insert(exam_questions), (_serialize_question(exam.id, question) for question in questions))


def save_exam(db: Database, exam: ExamRow, questions: Iterable[ExamQuestionRow]) -> None:
    """Store the progress of `exam`, and the responses, flag, elapsed time and score of each of `questions`."""
    progress = {"elapsed_ms": exam.elapsed_ms, "stage": exam.stage, "current_index": exam.current_index}
    db.execute(update(exams).filter_by(id=exam.id), **progress)
    db.execute_many(
        update(exam_questions).filter_by(exam_id=exam.id, question_index=bindparam("index")),
        ({"index": question.index, **_serialize_question_progress(question)} for question in questions),
    )


def delete_exam(db: Database, exam_id: int) -> None:
    with db.begin_transaction():
        db.execute(delete(exam_questions).filter_by(exam_id=exam_id))
        db.execute(delete(exams).filter_by(id=exam_id))


def list_exams(db: Database) -> list[ExamRow]:
    """Return all exams, newest first."""
    return list(map(_deserialize_exam, db.fetch_rows(select(exams).order_by(*_NEWEST_FIRST))))


def read_exam(db: Database, exam_id: int) -> ExamRow | None:
    row = db.execute(select(exams).filter_by(id=exam_id)).first()
    return None if row is None else _deserialize_exam(row)


def read_exam_questions(db: Database, exam_id: int) -> list[ExamQuestionRow]:
    query = select(exam_questions).filter_by(exam_id=exam_id).order_by(exam_questions.c.question_index)
    return [
        ExamQuestionRow(
            index=row.question_index,
            card_id=row.card_id,
            snapshot=QuestionSnapshot(**dict(zip(_SNAPSHOT_FIELDS, row.snapshot, strict=True))),
            is_self_graded=row.is_self_graded,
            responses=row.responses,
            is_flagged=row.is_flagged,
            elapsed_ms=row.elapsed_ms,
            score=row.score,
        )
        for row in db.fetch_rows(query)
    ]


def read_exam_totals(db: Database) -> dict[tuple[int, bool], tuple[float, int]]:
    """Return the total score and the question count, by exam id and by whether the questions are self-graded."""
    group = exam_questions.c["exam_id", "is_self_graded"]
    query = select(*group, func.total(exam_questions.c.score).label("score"), func.count().label("question_count"))
    rows = db.fetch_rows(query.group_by(*group))
    return {(row.exam_id, row.is_self_graded): (row.score, row.question_count) for row in rows}


def read_last_exam_score(db: Database, deck_ids: Sequence[int]) -> ExamScore | None:
    """Return the result of the latest finished exam in which most questions are from `deck_ids`, on those questions."""
    is_in_decks = in_json_array(bypass_index(card_states.c.deck_id), deck_ids)
    question_count = func.count().filter(is_in_decks)
    query = (
        select(exams.c.day, func.total(exam_questions.c.score).filter(is_in_decks), question_count)
        .select_from(exams.join(exam_questions).join(card_states, card_states.c.card_id == exam_questions.c.card_id))
        .where(exams.c.stage == ExamStage.FINISHED)
        .group_by(exams.c.id)
        .having(2 * question_count > func.count())
        .order_by(*_NEWEST_FIRST)
        .limit(1)
    )
    return next(map(ExamScore._make, db.fetch_rows(query)), None)


def read_upcoming_plans(db: Database, today: date) -> list[StoredPlan]:
    """Return the plans whose exam is on or after `today`, earliest exam first."""
    return [
        StoredPlan(
            id=row.id,
            deck_levels=tuple(row.deck_levels),
            anchor_deck_id=row.deck_id,
            levels_above_anchor=row.levels_above_anchor,
            exam_date=row.exam_date,
            minutes_per_day=row.minutes_per_day,
        )
        for row in db.fetch_rows(_build_upcoming_plans_query(), today=today)
    ]


def find_anchor_card(db: Database, deck_ids: Sequence[int]) -> tuple[int, int] | None:
    """Return the `card_id` and `deck_id` of any active card in `deck_ids`, or None if there is none."""
    query = select(card_states.c.card_id, card_states.c.deck_id).limit(1)
    return db.execute(query.where(in_json_array(card_states.c.deck_id, deck_ids), IS_ACTIVE)).first()


def insert_plan(
    db: Database,
    deck_levels: Sequence[str],
    anchor_card_id: int,
    levels_above_anchor: int,
    exam_date: date,
    minutes_per_day: int | None = None,
) -> None:
    db.execute(
        insert(plans),
        deck_levels=list(deck_levels),
        anchor_card_id=anchor_card_id,
        levels_above_anchor=levels_above_anchor,
        exam_date=exam_date,
        minutes_per_day=minutes_per_day,
    )


def rename_plan_decks(db: Database, old_levels: Sequence[str], new_levels: Sequence[str]) -> None:
    """Replace the prefix `old_levels` of each plan's deck name with `new_levels`."""
    for plan_id, levels in db.fetch_rows(select(plans.c.id, plans.c.deck_levels)):
        if levels[: len(old_levels)] == list(old_levels):
            db.execute(update(plans).filter_by(id=plan_id), deck_levels=[*new_levels, *levels[len(old_levels) :]])


def delete_plans(db: Database, plan_ids: Iterable[int]) -> None:
    db.execute(delete(plans).where(in_json_array(plans.c.id, plan_ids)))


@cache
def _build_question_text_query() -> Executable:
    return select(cards.c.sibling_key, cards.c.question).where(cards.c.id == bindparam("card_id"))


@cache
def _build_upcoming_plans_query() -> Executable:
    return (
        select(plans, card_states.c.deck_id)
        .join_from(plans, card_states, card_states.c.card_id == plans.c.anchor_card_id)
        .where(plans.c.exam_date >= bindparam("today"))
        .order_by(plans.c.exam_date, plans.c.id)
    )


def _deserialize_exam(row: NamedRow) -> ExamRow:
    return ExamRow(
        id=row.id,
        title=row.title,
        seed=row.seed,
        day=row.day,
        time_limit_minutes=row.time_limit_minutes,
        elapsed_ms=row.elapsed_ms,
        stage=ExamStage(row.stage),
        current_index=row.current_index,
    )


def _serialize_question(exam_id: int, question: ExamQuestionRow) -> dict[str, Any]:
    return {
        "exam_id": exam_id,
        "question_index": question.index,
        "card_id": question.card_id,
        "snapshot": [getattr(question.snapshot, field) for field in _SNAPSHOT_FIELDS],
        "is_self_graded": question.is_self_graded,
        **_serialize_question_progress(question),
    }


def _serialize_question_progress(question: ExamQuestionRow) -> dict[str, Any]:
    return {
        "responses": question.responses,
        "is_flagged": question.is_flagged,
        "elapsed_ms": question.elapsed_ms,
        "score": question.score,
    }
