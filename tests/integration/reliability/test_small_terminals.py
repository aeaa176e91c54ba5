"""Every screen survives a terminal of any size, and is intact when the terminal grows again."""

import pytest

from quizapp.tui.app import QuizApp
from tests.integration.reliability.test_random_input import DECK, NAVIGATION_KEYS, open_screen
from tests.support.study import mark_all_lessons_seen
from tests.tui.driver import run_app

SMALL_SIZES = [(25, 24), (6, 24), (4, 24), (3, 24), (80, 2), (1, 1)]
SCREEN_KEYS = NAVIGATION_KEYS | {
    "help": ["f1"],
    "errors": ["f"],
    "palette": ["ctrl+p"],
    "answer": ["enter", "space"],
    "lesson": ["enter"],
}


@pytest.mark.parametrize("screen_name", SCREEN_KEYS)
async def test_screen_survives_resize(collection, add_deck, screen_name):
    add_deck(DECK, "course/kinds.md")
    if screen_name != "lesson":
        mark_all_lessons_seen(collection)
    async with run_app(QuizApp(collection), notifications=True) as driver:
        await open_screen(driver, SCREEN_KEYS[screen_name])
        screen = driver.app.screen
        driver.app.show_notification("A notification")
        for size in [*SMALL_SIZES, (80, 24)]:
            await driver.pilot.resize_terminal(*size)
        assert driver.app.screen is screen
    assert not driver.app.return_code


async def test_narrow_home_screen_drops_count_columns_before_deck_names(collection, add_deck):
    add_deck("Q: a\nA: b\n", "botany.md")
    async with run_app(QuizApp(collection), size=(25, 24)) as driver:
        assert "botany" in driver.text
        assert "Due" in driver.text
        assert "Cards" not in driver.text
