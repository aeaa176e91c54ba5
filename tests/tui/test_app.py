import re

from textual.widgets import OptionList

from quizapp.collection.collection import Collection
from quizapp.tui.app import QuizApp
from quizapp.tui.screens.review import ReviewScreen
from quizapp.tui.screens.routes import ROUTES
from tests.support.study import build_numbered_deck_text, start_review
from tests.tui.driver import run_app


async def run_palette_command(driver, query, title):
    """Type `query` into the open palette, and press Enter once the command `title` is highlighted."""

    def is_highlighted():
        option = driver.app.screen.query_one(OptionList).highlighted_option
        return option is not None and re.match(rf"{title}\b", option.hit.text)

    await driver.press(*query)
    await driver.wait_until(is_highlighted)
    await driver.press("enter")


async def test_theme_selected_in_palette_is_saved(collection):
    async with run_app(QuizApp(collection)) as driver:
        assert not collection.paths.config_path.exists()
        await driver.press("ctrl+p")
        await run_palette_command(driver, "theme", "Theme")
        await run_palette_command(driver, "app-li", "quizapp-light")
        await driver.wait_until(collection.paths.config_path.exists)
    with Collection() as reopened:
        assert QuizApp(reopened).theme == "quizapp-light"


async def test_palette_opens_every_screen_directly_above_home(collection, add_deck):
    add_deck(build_numbered_deck_text(3))
    app = QuizApp(collection, lambda: ReviewScreen(start_review(collection)))
    async with run_app(app) as driver:
        classes = {route.label: type(route.create_screen(collection, collection.deck_tree.root)) for route in ROUTES}
        for title, screen_class in (classes | {"Review": ReviewScreen}).items():
            [command] = [command for command in app.get_system_commands(app.screen) if command.title == title]
            app.call_later(command.callback)
            await driver.wait_until_idle()
            assert (type(app.screen), len(app.screen_stack)) == (screen_class, 3)
            if not screen_class.ALLOW_PALETTE_NAVIGATION:
                await app.pop_screen()
        await driver.press("ctrl+p")
        await run_palette_command(driver, "home", "Home")
        await driver.wait_for_text("All decks")


async def test_palette_calculator_opens_above_current_screen(collection, add_deck):
    add_deck(build_numbered_deck_text(1))
    async with run_app(QuizApp(collection, lambda: ReviewScreen(start_review(collection)))) as driver:
        await driver.press("ctrl+p")
        await run_palette_command(driver, "calc", "Calculator")
        await driver.wait_for_text("Copy the result")
        await driver.press(*"6*7", "enter")
        assert (driver.app.clipboard, type(driver.app.screen)) == ("42", ReviewScreen)
