from datetime import timedelta

import pytest

from quizapp.scheduling.state import Rating
from quizapp.tui.app import QuizApp
from tests.support.study import build_numbered_deck_text, rate_card_by_question
from tests.tui.driver import run_app


@pytest.fixture
def history_with_leech(collection, add_deck, clock):
    add_deck(f"## Moss\n\n{build_numbered_deck_text(2, 'Moss')}## Ferns\n\n{build_numbered_deck_text(1, 'Fern')}")
    rate_card_by_question(collection, "Moss 1?")
    for _ in range(9):
        clock.shift(timedelta(days=1))
        rate_card_by_question(collection, "Fern 1?", Rating.AGAIN)


async def test_each_tab_shows_its_statistics(collection, history_with_leech):
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("p")
        for text in ("10-day streak", "1 overdue, 0 today, 1 tomorrow", "0–32%", "Ferns", "None."):
            await driver.wait_for_text(text)
            await driver.press("right")
        await driver.wait_for_text("8 lapses  Fern 1?")
        await driver.press("b")
        await driver.wait_for_text("1 of 3 cards")


async def test_enter_drills_weakest_topic_and_statistics_reload(collection, history_with_leech):
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("p")
        await driver.click_text("Topics")
        await driver.press("enter")
        await driver.wait_for_text("Fern 1?")
        await driver.press("space", "2")
        driver.app.pop_screen()
        await driver.wait_for_text(" 10% ")
        assert " 10% " in next(line for line in driver.text.split("\n") if "Ferns" in line)


async def test_recall_tab_shows_known_cards_and_calibration(collection, history_with_leech):
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("p", "7")
        await driver.wait_for_text("0 of 3 cards known (estimate)", "Not known 2", "predicted overall")
        assert next(line for line in driver.text.split("\n") if "overall" in line).split()[-3:] == ["0%", "0–32%", "8"]


async def test_broken_streak_is_distinguished_from_no_streak(collection, history_with_leech, clock):
    clock.shift(timedelta(days=3))
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("p")
        await driver.wait_for_text("No current streak  longest 10")


@pytest.mark.parametrize("size", [(40, 12), (200, 60)])
async def test_every_tab_has_empty_state(collection, size):
    async with run_app(QuizApp(collection), size=size) as driver:
        await driver.press("p")
        for text in ("No streak yet", "0 today", "Retention", "Answer a few", "None.", "None.", "0 of 0"):
            await driver.wait_for_text(text)
            await driver.press("enter", "right")
