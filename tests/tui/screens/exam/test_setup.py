from quizapp.storage.exams import ExamStage
from quizapp.study.exams.results import load_exam_history
from quizapp.tui.app import QuizApp
from tests.support.exams import (
    ARITHMETIC_CARD,
    FRACTION_CARD,
    create_test_exam,
    submit_test_exam,
)
from tests.support.study import build_numbered_deck_text
from tests.tui.driver import run_app


async def test_setup_rejects_invalid_input_and_uses_selected_topics(collection, add_deck):
    add_deck("## Ants\n" + build_numbered_deck_text(2, "Ant") + "## [b]Bees\n" + build_numbered_deck_text(2, "Bee"))
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("x", "z", "enter")
        await driver.wait_for_words("Questions must be a whole number")
        await driver.press("backspace", "3")
        await driver.click_text("[b]Bees")
        await driver.press("enter")
        await driver.wait_for_words("Topics: 1 of 2", "only 2 different questions")
        await driver.press("tab", "backspace", "enter")
        assert {item.topic for item in driver.app.screen.session.questions} == {"[b]Bees"}


async def test_setup_offers_calculations_only(collection, add_deck):
    add_deck(build_numbered_deck_text(5) + FRACTION_CARD)
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("x", "tab", "tab", "tab", "space")
        await driver.wait_for_text("[x] Calculations only")
        await driver.click_text("Only cards that I have studied")
        await driver.press("enter")
        await driver.wait_for_words("None of the cards that you have studied here has the kind calculation")
        await driver.press("space", "enter")
        await driver.wait_for_text("Question 1 of 1", "What is a third?")


async def test_list_shows_trend_discards_unfinished_exam_and_reopens_report(collection, add_deck):
    add_deck(ARITHMETIC_CARD + FRACTION_CARD)
    submit_test_exam(collection, {})
    submit_test_exam(collection, {"times": ["42"]})
    create_test_exam(collection)
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("x")
        await driver.wait_for_words("unfinished", "0% → 50%")
        await driver.press("delete")
        assert len(load_exam_history(collection)) == 3
        await driver.press("delete", "delete", "delete")
        assert [entry.row.stage for entry in load_exam_history(collection)] == [ExamStage.FINISHED] * 2
        await driver.press("enter")
        await driver.wait_for_words("Score 1 of 2")


async def test_deck_without_headings_is_named_once(collection, add_deck):
    add_deck("Q: a\nA: b\n", "Spanish/Verbs.md")
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("x")
        await driver.wait_for_words("[ ] Verbs Spanish")
        assert driver.text.count("Verbs") == 1
