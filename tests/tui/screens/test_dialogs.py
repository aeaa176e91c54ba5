from contextlib import asynccontextmanager

from quizapp.errors import QuizappError
from quizapp.tui.app import QuizApp
from quizapp.tui.base_screen import TextViewerScreen
from quizapp.tui.screens.dialogs import ConfirmDialog, PromptDialog
from tests.tui.driver import run_app


@asynccontextmanager
async def open_dialog(collection, dialog):
    async with run_app(QuizApp(collection, lambda: TextViewerScreen("Below"))) as driver:
        await driver.app.push_screen(dialog)
        await driver.wait_until_idle()
        yield driver


async def test_confirm_dialog_shows_literal_text_and_calls_one_callback(collection):
    calls = []

    def create_dialog():
        return ConfirmDialog("Delete [b]?", "E[x]", "Delete", lambda: calls.append("yes"), lambda: calls.append("no"))

    async with open_dialog(collection, create_dialog()) as driver:
        await driver.wait_for_text("Delete [b]?", "E[x]")
        await driver.press("escape")
        await driver.app.push_screen(create_dialog())
        await driver.click_text("Delete")
        assert isinstance(driver.app.screen, TextViewerScreen)
    assert calls == ["no", "yes"]


async def test_prompt_dialog_keeps_a_rejected_value_and_shows_the_error(collection):
    values = []

    def submit(value):
        if value == "Sp":
            raise QuizappError("Name [Sp] is too short.")
        values.append(value)

    async with open_dialog(collection, PromptDialog("Deck", "Move", submit, names=["Spanish 2", "Spanish"])) as driver:
        await driver.press("enter", "S", "p", "delete", "enter")
        await driver.wait_for_text("Name [Sp] is too short.")
        await driver.press("a", "enter")
        assert isinstance(driver.app.screen, TextViewerScreen)
    assert values == ["Spanish"]


async def test_prompt_dialog_completes_each_of_several_names(collection):
    values = []
    dialog = PromptDialog("Tags", "Tag", values.append, names=["adverb", "noun", "verb"], is_multiple=True)
    async with open_dialog(collection, dialog) as driver:
        await driver.press("N", "tab", "space", "v", "down", "down", "space", "v", "enter")
    assert values == ["noun adverb v"]
