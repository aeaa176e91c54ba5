import shlex
from threading import Event

import pytest
from textual import events

from quizapp.cards.writer import CardDraft
from quizapp.formats.models import ConversionWarning, ImportData
from quizapp.formats.registry import read_input_file
from quizapp.tui.app import QuizApp
from quizapp.tui.screens.file_paths import list_path_completions
from tests.support.study import get_cards_by_question
from tests.tui.driver import run_app


@pytest.fixture(autouse=True)
def user_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.chdir(tmp_path)


async def submit_path(driver, text):
    await driver.press("i")
    driver.app.post_message(events.Paste(text))
    await driver.wait_until_idle()
    await driver.press("enter")


async def test_table_is_corrected_before_it_is_imported(collection, tmp_path):
    path = tmp_path / "my [b]words.csv"
    async with run_app(QuizApp(collection)) as driver:
        await submit_path(driver, shlex.quote(str(path)))
        await driver.wait_for_text("There is no file at")
        path.write_text("question,answer,notes\nHund,dog,noun\nKatze,cat,noun\n")
        await driver.press("enter")
        await driver.wait_for_text("Q: Hund", "A: dog")
        await driver.press("slash", *"n c", "enter", "enter", "slash", *"tag", "enter", "enter")
        await driver.wait_for_words("Column C tags")
        assert not get_cards_by_question(collection)
        await driver.press("g", "enter")
        await driver.wait_for_text("Imported 2 cards")
        await driver.press("enter")
        await driver.wait_for_text("All decks", "words")
    card = get_cards_by_question(collection)["Hund"]
    assert (card.answer, list(card.tags)) == ("dog", ["noun"])


async def test_imported_deck_options_apply_without_restart(collection, tmp_path, monkeypatch):
    data = ImportData(options_by_deck={"Words": {"new_per_day": 7}})
    data.add_draft(CardDraft(question="Hund", answer="dog"), "Words")
    monkeypatch.setattr("quizapp.tui.screens.file_import_preview.read_input_file", lambda _: data)
    (tmp_path / "words.apkg").touch()
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("i", "enter")
        await driver.wait_for_text("Import 1 note")
        await driver.press("enter")
        await driver.wait_for_text("Imported 1 card")
    assert collection.settings.get_value("new_per_day", ["Words"]) == 7


@pytest.mark.parametrize("typed_path", ["~/zoo", "~/zoo/ants.md"])
async def test_markdown_is_linked_in_place(collection, tmp_path, typed_path):
    (tmp_path / "zoo").mkdir()
    (path := tmp_path / "zoo/ants.md").write_text("Q: Legs?\nA: Six\n")
    async with run_app(QuizApp(collection)) as driver:
        await submit_path(driver, typed_path)
        await driver.wait_for_text("Add the Markdown")
        await driver.press("enter")
        await driver.wait_for_text("All decks", "ants")
    assert list(map(collection.get_deck_path, collection.deck_tree.root.get_subtree_files())) == [path]


async def test_enter_opens_the_highlighted_match_of_a_partial_path(collection, tmp_path):
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/words.csv").write_text("Hund,dog\nKatze,cat\n")
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("i", "enter")
        await driver.wait_for_text("Type the path of a file")
        await driver.press("l", "i", "enter", "w", "enter")
        await driver.wait_for_text("Import 2 notes")


async def test_skip_reason_is_shown_above_long_sample_cards(collection, tmp_path, monkeypatch):
    data = ImportData(warnings=[ConversionWarning(location="row 2", reason="It has no answer.", is_skipped=True)])
    data.add_draft(CardDraft(question="line\n\n" * 20, answer="dog"), "Words")
    monkeypatch.setattr("quizapp.tui.screens.file_import_preview.read_input_file", lambda _: data)
    (tmp_path / "words.apkg").touch()
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("i", "enter")
        await driver.wait_for_text("Skipped (1): It has no answer.")


async def test_unreadable_package_is_reported(collection, tmp_path):
    (tmp_path / "broken.apkg").write_bytes(b"\0\1")
    async with run_app(QuizApp(collection)) as driver:
        await submit_path(driver, "broken.apkg")
        await driver.wait_for_text("Choose another file")
        await driver.press("enter")
        await driver.wait_for_text("Complete")


async def test_keys_are_ignored_while_file_is_read(collection, tmp_path, monkeypatch):
    can_finish = Event()

    def read_slowly(file):
        can_finish.wait(30)
        return read_input_file(file)

    monkeypatch.setattr("quizapp.tui.screens.file_import_preview.read_input_file", read_slowly)
    (tmp_path / "words.csv").write_text("Hund,dog\nKatze,cat\n")
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("i")
        await driver.pilot.press("enter", "j", "r", "escape", "enter")
        await driver.wait_for_text("Reading words.csv")
        can_finish.set()
        await driver.wait_for_text("▌ Import 2 notes")


def test_path_completions(tmp_path):
    (tmp_path / "Downloads").mkdir()
    for name in ("my deck.apkg", "deck.csv", ".deck", "photo.png"):
        (tmp_path / "Downloads" / name).touch()
    assert sorted(list_path_completions("")) == ["~/Downloads/deck.csv", "~/Downloads/my deck.apkg"]
    assert list_path_completions("~/down") == ["~/Downloads/"]
    assert list_path_completions("~/Downloads/de") == ["~/Downloads/deck.csv", "~/Downloads/my deck.apkg"]
    assert not list_path_completions("~/missing/")
