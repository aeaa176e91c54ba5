from quizapp.collection.editing.cards import add_block, move_cards
from quizapp.collection.sync.background import run_background_sync
from quizapp.study import sync_monitor
from quizapp.tui import app
from quizapp.tui.app import QuizApp
from quizapp.tui.screens import home
from quizapp.tui.screens.review import ReviewScreen
from tests.collection.helpers import FRANCE_CARD, PERU_CARD, list_deck_names, list_review_counts
from tests.collection.sync.conftest import network  # noqa: F401
from tests.support.study import mark_all_lessons_seen, start_review
from tests.tui.driver import run_app


async def test_home_follows_background_syncs_and_starts_one_after_a_session(network, monkeypatch):  # noqa: F811
    monkeypatch.setattr(home, "SYNC_POLL_INTERVAL_SECONDS", 0.02)
    monkeypatch.setattr(sync_monitor, "start_background_sync", (started := []).append)
    laptop, desktop = network.create_device(FRANCE_CARD), network.create_device()
    mark_all_lessons_seen(laptop.collection)
    laptop.sync()
    async with run_app(QuizApp(laptop.collection)) as driver:
        await driver.wait_for_text("Synced today at 12:00.")
        add_block(desktop.collection, PERU_CARD, "Rivers")
        desktop.sync()
        run_background_sync(laptop.paths)
        await driver.wait_for_text("Rivers")
        network.target.rename(network.target.with_name("unplugged"))
        run_background_sync(laptop.paths)
        await driver.wait_for_words("Last synced today at 12:00.", "does not exist")
        assert started == []
        await driver.press("enter", "space", "3")
        await driver.app.run_action("home")
        await driver.wait_for_text("Last synced")
        assert started == [laptop.paths]


async def test_a_session_continues_after_a_sync_moves_its_cards(network, monkeypatch):  # noqa: F811
    monkeypatch.setattr(app, "SYNC_POLL_INTERVAL_SECONDS", 0.02)
    laptop, desktop = network.create_device(), network.create_device()
    for text in (FRANCE_CARD, PERU_CARD):
        add_block(laptop.collection, text, "Inbox")
    laptop.sync()
    desktop.sync()
    move_cards(desktop.collection, [card.id for card in desktop.cards.values()], "Places")
    desktop.sync()
    async with run_app(QuizApp(laptop.collection, lambda: ReviewScreen(start_review(laptop.collection)))) as driver:
        await driver.wait_for_text("France")
        run_background_sync(laptop.paths)
        await driver.press("space", "3")
        await driver.wait_for_text("Iquitos")
        await driver.wait_until(lambda: "Places" in list_deck_names(laptop.collection))
        await driver.press("space", "3")
    assert list_review_counts(laptop.collection) == [1, 1]
