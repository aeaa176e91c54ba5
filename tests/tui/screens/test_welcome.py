import pytest
from textual import events

from quizapp.collection.collection import Collection
from quizapp.tui.app import QuizApp
from tests.support.study import get_cards_by_question
from tests.tui.driver import run_app


@pytest.fixture
def new_collection():
    with Collection() as collection:
        yield collection


async def test_course_starts_with_lesson_above_home(new_collection):
    async with run_app(QuizApp(new_collection)) as driver:
        await driver.wait_for_text("Welcome to quizapp")
        await driver.click_text("Start the course")
        await driver.wait_for_text("Lesson", "True risk and empirical risk")
        await driver.press("escape")
        await driver.wait_for_text("All decks")


async def test_escape_opens_home(new_collection):
    async with run_app(QuizApp(new_collection)) as driver:
        await driver.press("escape")
        await driver.wait_for_text("All decks")


async def test_first_card_is_added_and_listed_on_home(new_collection):
    async with run_app(QuizApp(new_collection)) as driver:
        await driver.press("a", "x", "enter", "y", "enter", "escape")
        await driver.wait_for_text("All decks", "inbox")
    assert get_cards_by_question(new_collection)["x"].answer == "y"


async def test_first_import_leads_to_home_with_course_unstarted(new_collection, tmp_path):
    (path := tmp_path / "words.csv").write_text("question,answer\nHund,dog\nKatze,cat\n")
    async with run_app(QuizApp(new_collection), size=(100, 60)) as driver:
        await driver.press("i")
        driver.app.post_message(events.Paste(str(path)))
        await driver.wait_until_idle()
        await driver.press("enter")
        await driver.wait_for_text("Import 2 notes")
        await driver.press("enter")
        await driver.wait_for_text("Imported 2 cards")
        await driver.press("enter")
        await driver.wait_for_text("0 due and 2 new today", "words", "▸ Generalisation", "not started")
        await driver.press("G")
        await driver.wait_for_text("Press Enter to start the built-in course")
        await driver.press("enter")
        await driver.wait_for_text("Start the cards")
        await driver.press("space")
        await driver.wait_for_text("0 done")
        await driver.press("escape")
        await driver.wait_for_text("0 due and 22 new today", "▾ Generalisation")
