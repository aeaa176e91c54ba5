from zipfile import is_zipfile

import pytest

from quizapp.tui.app import QuizApp
from quizapp.tui.screens.file_export import ExportScreen
from tests.support.study import build_numbered_deck_text, get_cards_by_question
from tests.tui.driver import run_app


@pytest.fixture(autouse=True)
def output_directory(tmp_path, monkeypatch):
    monkeypatch.setattr("quizapp.tui.screens.file_export.get_default_directory", lambda: tmp_path)
    return tmp_path


async def test_selected_cards_replace_existing_file_only_after_confirmation(collection, add_deck, output_directory):
    add_deck(build_numbered_deck_text(3))
    (path := output_directory / "cards.csv").write_text("old")
    card_ids = [get_cards_by_question(collection)["Question 2?"].id]
    async with run_app(
        QuizApp(collection, lambda: ExportScreen(collection, collection.deck_tree.root, card_ids))
    ) as driver:
        await driver.press("j", "enter", "j", "enter", "g", "enter")
        await driver.wait_for_text("Replace the file?")
        await driver.press("escape")
        assert path.read_text() == "old"
        await driver.press("enter", "enter")
        await driver.wait_for_text("Exported 1 card")
    assert [f"Question {number}?" in path.read_text() for number in (1, 2, 3)] == [False, True, False]


async def test_write_error_is_shown(collection, add_deck, output_directory):
    add_deck(build_numbered_deck_text(1))
    (output_directory / "collection.apkg").symlink_to(output_directory / "missing/file")
    async with run_app(QuizApp(collection), size=(200, 24)) as driver:
        await driver.press("E", "enter", "enter")
        await driver.wait_for_words("No such file or directory")


async def test_backup_is_written_to_chosen_directory(collection, output_directory):
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("B", "j", "enter", "enter")
        await driver.wait_for_text("Saved")
    [path] = output_directory.glob("*.zip")
    assert is_zipfile(path)
