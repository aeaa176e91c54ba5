import json
from datetime import timedelta

import pytest

from quizapp.collection.sources.registry import add_builtin_source, remove_decks
from quizapp.study.card_actions import suspend_cards
from quizapp.study.course import find_unstarted_course, get_active_root
from quizapp.study.drill import DrillSession
from quizapp.study.exams.builder import ExamRequest, create_exam
from quizapp.study.plans import set_deck_plan
from quizapp.study.queue_builder import QueueBuilder
from quizapp.study.selection import select_cards
from tests.support.study import build_numbered_deck_text, start_review

COURSE_NAME = "Generalisation"


@pytest.fixture(autouse=True)
def course_and_own_deck(collection, add_deck, clock, tmp_path, monkeypatch):
    """A course of 30 cards, which indexes faster than the real one, and a deck of 3."""
    (directory := tmp_path / "course").mkdir()
    (directory / "risk.md").write_text("## Risk\n\nNotes.\n\n" + build_numbered_deck_text(30, "Risk"))
    monkeypatch.setattr("quizapp.collection.source_paths.resources.files", lambda _: directory)
    add_builtin_source(collection)
    add_deck(build_numbered_deck_text(3))


def count_queue(collection):
    return len(QueueBuilder(collection).build_queue(select_cards(collection)))


def read_lesson(collection):
    start_review(collection, COURSE_NAME).complete_lesson()


def drill_card(collection):
    session = DrillSession(collection, select_cards(collection, [COURSE_NAME]))
    session.record_result(True)
    session.finish()


def start_exam(collection):
    create_exam(collection, ExamRequest(title="Exam", selection=select_cards(collection, [COURSE_NAME])))


def plan_course(collection):
    set_deck_plan(collection, collection.deck_tree.find_deck(COURSE_NAME), collection.today + timedelta(days=30))


@pytest.mark.parametrize("start_course", [read_lesson, drill_card, start_exam, plan_course])
def test_course_adds_nothing_until_it_is_started(collection, start_course):
    assert count_queue(collection) == 3
    start_course(collection)
    assert count_queue(collection) == 23


def test_suspension_does_not_start_course(collection):
    suspend_cards(collection, select_cards(collection, topics=["Risk"]).card_ids)
    assert find_unstarted_course(collection)


def test_course_is_active_when_it_is_the_only_deck(collection):
    remove_decks(collection, "deck")
    assert count_queue(collection) == 20


def test_due_json_counts_nothing_for_unstarted_course(collection, run_cli):
    counts = json.loads(run_cli("due", "--json").stdout)
    assert [counts["new"], *(deck["new"] for deck in counts["decks"])] == [3, 0, 0, 3]


def test_plan_for_all_decks_leaves_course_out(collection):
    set_deck_plan(collection, get_active_root(collection), collection.today + timedelta(days=2))
    assert len(QueueBuilder(collection).planned_deck_ids) == 1
    assert count_queue(collection) == 3
