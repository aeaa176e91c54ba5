import asyncio

from textual import events

from quizapp.tui import held_key_guard
from quizapp.tui.app import QuizApp
from quizapp.tui.screens.review import ReviewScreen
from tests.support.study import get_cards_by_question, start_review
from tests.tui.driver import run_app

PARAGRAPHS = [f"Paragraph {number}." for number in range(1, 21)]
LONG_DECK_TEXT = (
    '---\nlabs = { Luck = ["coins"] }\n---\n## Luck\n\n' + "\n\n".join(PARAGRAPHS) + "\n\nQ: Who?\nA: Anyone"
)
SHORT_DECK_TEXT = "Q: First?\nA: One\n\n## Luck\n\nSomeone wins.\n\nQ: Who?\nA: Anyone\n\nQ: Last?\nA: Three\n"


def create_review_app(collection):
    return QuizApp(collection, lambda: ReviewScreen(start_review(collection)))


async def send_key_repeats(driver):
    """Send the repeats of a held Space, which start after a pause."""
    await asyncio.sleep(0.15)
    for _ in range(6):
        driver.app.post_message(events.Key("space", " "))
        await driver.pilot.pause(0)
    await asyncio.sleep(0.15)
    await driver.wait_until_idle()


async def test_space_shows_every_line_before_first_card(collection, add_deck, monkeypatch):
    monkeypatch.setattr(held_key_guard, "KEY_REPEAT_DELAY_SECONDS", 0)
    add_deck(LONG_DECK_TEXT)
    async with run_app(create_review_app(collection)) as driver:
        await driver.wait_for_text("More ↓", "Lab: The room of coins")
        await driver.press("l")
        await driver.wait_for_text("Labs › The room of coins")
        await driver.press("escape")
        displayed_text = driver.text
        await driver.press("space")
        displayed_text += driver.text
        await driver.press("space")
        await driver.wait_for_text("Start the cards")
        displayed_text += driver.text
        assert all(paragraph in displayed_text for paragraph in PARAGRAPHS)
        assert "Who?" not in displayed_text
        await driver.press("space")
        await driver.wait_for_text("Who?", "Show answer")
    assert start_review(collection).pending_lesson is None


async def test_held_space_skips_no_lesson_and_rates_no_card(collection, add_deck, monkeypatch):
    monkeypatch.setattr(held_key_guard, "KEY_REPEAT_DELAY_SECONDS", 60)
    add_deck(SHORT_DECK_TEXT)
    async with run_app(create_review_app(collection)) as driver:
        await driver.press("space", "space")
        await driver.wait_for_text("Someone wins.")
        await send_key_repeats(driver)
        assert "Someone wins." in driver.text
        await driver.press("space")
        await driver.wait_for_text("Who?")
        await send_key_repeats(driver)
        assert "Who?" in driver.text
        assert "Anyone" not in driver.text
        await driver.press("space")
        await driver.wait_for_text("Anyone")
    assert get_cards_by_question(collection)["Who?"].scheduling_state.is_new


async def test_undo_and_escape_leave_lesson_unread(collection, add_deck):
    add_deck(SHORT_DECK_TEXT)
    async with run_app(create_review_app(collection)) as driver:
        await driver.press("space", "3")
        await driver.wait_for_text("Someone wins.")
        await driver.press("u")
        await driver.wait_for_text("First?")
        await driver.press("space")
        await driver.wait_for_text("One")
        await driver.press("3")
        await driver.wait_for_text("Someone wins.")
        await driver.press("escape")
        await driver.wait_for_text("All decks")
    assert start_review(collection).pending_lesson
