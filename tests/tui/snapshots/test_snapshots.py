"""The main screens match the text files in `expected/`.

After an intended change, run `UPDATE_SNAPSHOTS=1 pytest tests/tui/snapshots` and review the diff.
"""

import asyncio
import difflib
import os
import random
from datetime import timedelta
from pathlib import Path

import pytest

from quizapp.labs.registry import get_lab_info
from quizapp.scheduling.state import Rating
from quizapp.tui.app import QuizApp
from quizapp.tui.screens.exam.session import create_exam_stage_screen
from quizapp.tui.screens.labs.screen import LabScreen
from quizapp.tui.screens.review import ReviewScreen
from tests.support.exams import create_test_exam, find_exam_question, install_fake_timer
from tests.support.study import mark_all_lessons_seen, rate_card_by_question, start_review
from tests.tui.driver import run_app

EXPECTED_DIRECTORY = Path(__file__).parent / "expected"
SHOULD_UPDATE = os.environ.get("UPDATE_SNAPSHOTS") == "1"
LARGE_SIZE = (160, 50)  # the default is 80×24
POLL_INTERVAL_SECONDS, MAX_POLL_COUNT = 0.02, 250

SPANISH_DECK = """\
## Animals

Q: el perro
A: the dog

Q: el pájaro
A: the bird

## Verbs

C: Yo [tengo] dos hermanos.

Q: Which verb is irregular?
- [x] ir
- [ ] hablar
- [ ] comer
"""
GEOMETRY_DECK = r"""## Triangles

Q: A right triangle has the legs {{a}} and {{b}}. How long is its hypotenuse?
@let k = 2..9
@let a = 3*k
@let b = 4*k
@number c = sqrt(a^2 + b^2)
@slip a + b => adding the legs.
@hint Use Pythagoras' theorem.
A: $$c = \sqrt{a^2 + b^2} = {{c}}$$
"""


@pytest.fixture(autouse=True)
def studied_collection(clock, collection, add_deck, monkeypatch):
    """Two decks with a week of reviews, on a fixed date. Every generated problem has the same seed."""
    monkeypatch.setattr(random, "getrandbits", lambda bit_count: 1)
    add_deck(SPANISH_DECK, "Spanish.md")
    add_deck(GEOMETRY_DECK, "Geometry.md")
    mark_all_lessons_seen(collection)
    for day_count, bird_rating in [(1, Rating.GOOD), (6, Rating.AGAIN)]:
        rate_card_by_question(collection, "el perro")
        rate_card_by_question(collection, "el pájaro", bird_rating)
        clock.shift(timedelta(days=day_count))


async def assert_snapshot(driver, name, marker):
    """Wait for the text `marker`, then compare the screen with the snapshot `name` for the terminal's size."""
    path = EXPECTED_DIRECTORY / "{}_{}x{}.txt".format(name, *driver.app.size)
    await driver.wait_for_words(marker)
    if SHOULD_UPDATE:
        await asyncio.sleep(0.5)  # there is no expected text to wait for
        path.write_text(driver.text + "\n", encoding="utf-8", newline="\n")
    expected_lines = path.read_text(encoding="utf-8").splitlines()
    for _ in range(MAX_POLL_COUNT):  # a background load can still be pending
        if (actual_lines := driver.text.split("\n")) == expected_lines:
            return
        await asyncio.sleep(POLL_INTERVAL_SECONDS)
    diff = "\n".join(difflib.unified_diff(expected_lines, actual_lines, path.name, "screen", lineterm=""))
    pytest.fail(f"{diff}\nIf this change is intended, run again with UPDATE_SNAPSHOTS=1.", pytrace=False)


async def assert_snapshots_at_both_sizes(driver, name, marker):
    await assert_snapshot(driver, name, marker)
    await driver.pilot.resize_terminal(*LARGE_SIZE)
    await assert_snapshot(driver, name, marker)


async def test_home(collection):
    async with run_app(QuizApp(collection)) as driver:
        await assert_snapshots_at_both_sizes(driver, "home", "Spanish")


async def test_review(collection):
    async with run_app(QuizApp(collection, lambda: ReviewScreen(start_review(collection, "Spanish")))) as driver:
        await assert_snapshot(driver, "review_question", "Show answer")
        await driver.press("space")
        await assert_snapshots_at_both_sizes(driver, "review_answer", "Easy")


async def test_problem(collection):
    async with run_app(QuizApp(collection, lambda: ReviewScreen(start_review(collection, "Geometry")))) as driver:
        values = driver.app.screen.attempt.question.values
        await driver.press(*f"{values['a']}+{values['b']}")
        await assert_snapshot(driver, "problem_question", "hypotenuse")
        await driver.press("enter")
        await assert_snapshot(driver, "problem_answer", "adding the legs")


async def test_editor(collection):
    async with run_app(QuizApp(collection, lambda: ReviewScreen(start_review(collection, "Spanish")))) as driver:
        await driver.press("ctrl+e")
        await assert_snapshots_at_both_sizes(driver, "editor", "Preview")


async def test_browse(collection):
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("b", "enter", "down")
        await assert_snapshots_at_both_sizes(driver, "browse", "el perro")


async def test_progress(collection):
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("p")
        await assert_snapshot(driver, "progress_activity", "cards known")
        await driver.press("3")
        await assert_snapshots_at_both_sizes(driver, "progress_memory", "Retention")


async def test_exam(collection, monkeypatch):
    advance_timer = install_fake_timer(monkeypatch)
    exam = create_test_exam(collection)
    for item in exam.questions:
        exam.go_to_question(item.row.index)
        exam.set_response(0, "the dog" if item.row.is_self_graded else "1")
    exam.go_to_question(find_exam_question(exam, "irregular").row.index)
    async with run_app(QuizApp(collection, lambda: create_exam_stage_screen(exam))) as driver:
        await assert_snapshot(driver, "exam_question", "irregular")
        advance_timer(40)
        await driver.press("ctrl+r", "ctrl+s", *"312"[: len(exam.self_graded_questions)])
        await assert_snapshots_at_both_sizes(driver, "exam_report", "Score")


async def test_lab(collection):
    """This lab simulates nothing, so its figure does not depend on numpy's random number generator."""
    async with run_app(QuizApp(collection, lambda: LabScreen(get_lab_info("budget")))) as driver:
        await assert_snapshot(driver, "lab", "Results")
