import pytest

from quizapp.collection.editing.decks import create_starter_deck
from quizapp.study.preview import PreviewSession
from quizapp.tui.app import PreviewApp
from tests.support.study import build_numbered_deck_text
from tests.tui.driver import run_app

PROBLEM_CARD = "Q: Double {{n}}.\n@let n = 1000..9999\n@count 2 * n\n"


async def test_preview_grades_and_rerolls_without_writing_files(tmp_path, data_directory):
    path = tmp_path / "deck.md"
    path.write_text(PROBLEM_CARD)
    async with run_app(PreviewApp(PreviewSession(path, seed=3), "quizapp-dark")) as driver:
        number = driver.text.split("Double ")[1].split(".")[0].replace(",", "")
        await driver.wait_for_text("^r New numbers")
        await driver.press("1", "enter")
        await driver.wait_for_text("Wrong")
        await driver.press("t", *f"2*{number}", "enter")
        await driver.wait_for_text("Right")
        await driver.press("r")
        assert (number in driver.text, "seed 4" in driver.text) == (False, True)
    assert (data_directory.exists(), path.read_text()) == (False, PROBLEM_CARD)


async def test_preview_reloads_when_file_changes(tmp_path):
    path = tmp_path / "deck.md"
    path.write_text(build_numbered_deck_text(3))
    async with run_app(PreviewApp(PreviewSession(path), "quizapp-light")) as driver:
        path.write_text(build_numbered_deck_text(2) + "Q: [b]Third\nA: 3")
        await driver.wait_for_text("[b]Third")
        path.write_text("Q: No answer\n\n" + build_numbered_deck_text(2))
        await driver.wait_for_text("Error. This question has no answer")
        path.write_text("")
        await driver.wait_for_text("There are no cards")


@pytest.mark.parametrize("size", [(40, 12), (200, 60)])
async def test_preview_shows_every_card_kind(tmp_path, size):
    preview = PreviewSession(create_starter_deck(str(tmp_path / "start")))
    async with run_app(PreviewApp(preview, "quizapp-dark"), size=size) as driver:
        for number in range(1, 12):
            await driver.wait_for_text(f"{number} of 11")
            await driver.press("tab")


def test_preview_moves_to_card_whose_ranges_changed(tmp_path):
    path = tmp_path / "deck.md"
    path.write_text(build_numbered_deck_text(1) + PROBLEM_CARD)
    preview = PreviewSession(path)
    path.write_text(build_numbered_deck_text(1) + PROBLEM_CARD.replace("9999", "2000"))
    assert (preview.reload_if_changed(), preview.current_index, preview.reload_if_changed()) == (True, 1, False)
