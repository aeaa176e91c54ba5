from quizapp.config import read_settings
from quizapp.tui.app import QuizApp
from tests.support.study import build_numbered_deck_text
from tests.tui.driver import run_app


async def test_deck_limit_is_validated_applied_at_once_and_reset(collection, add_deck):
    add_deck(build_numbered_deck_text(30))
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("j", "o", "enter", "x", "enter")
        await driver.wait_for_text("must be an integer")
        await driver.press("backspace", "7", "enter")
        await driver.wait_for_words("New cards per day 7 set on this deck")
        assert read_settings(collection.paths.config_path).decks == {"deck": {"new_per_day": 7}}
        await driver.press("escape")
        await driver.wait_for_text("0 due and 7 new today")
        await driver.press("o", "r")
        await driver.wait_for_words("New cards per day 20 from Settings")


async def test_retention_is_saved_only_after_its_workload_is_shown(collection, add_deck, monkeypatch):
    monkeypatch.setattr("quizapp.study.retention_forecast._SAMPLE_SIZE", 5)
    add_deck(build_numbered_deck_text(3))
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("s", "down", "j", "down", "enter")
        await driver.wait_for_text("▌ SM-2", "reviews per day")
        await driver.press("G", "enter", "8", "7", "enter")
        await driver.wait_for_text("▌ FSRS at 87%")
        assert not collection.paths.config_path.exists()
        await driver.press("enter")
        await driver.wait_for_words("Scheduler FSRS", "Desired retention 87%")
    assert (collection.settings.scheduler, collection.settings.desired_retention) == ("fsrs", 0.87)
