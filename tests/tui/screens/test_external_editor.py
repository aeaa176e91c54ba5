from quizapp.collection.sources.registry import add_builtin_source
from quizapp.tui.app import QuizApp
from tests.support.editors import install_fake_editor
from tests.support.study import build_numbered_deck_text, mark_all_lessons_seen
from tests.tui.driver import run_app


async def test_editing_card_updates_it_and_review_continues(collection, add_deck, monkeypatch, tmp_path):
    path = add_deck(build_numbered_deck_text(3))
    get_editor_calls = install_fake_editor(monkeypatch, tmp_path, ("Answer 2", "Corrected"))
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("enter", "space", "3", "space", "E")
        assert (get_editor_calls(), driver.notification_messages) == ([["+4", str(path)]], ["Cards: 1 changed."])
        await driver.wait_for_text("Corrected")
        await driver.press("3")
        await driver.wait_for_text("Question 3?")


async def test_edit_with_error_offers_to_reopen_editor_at_that_line(collection, add_deck, monkeypatch, tmp_path):
    add_deck(build_numbered_deck_text(2))
    get_editor_calls = install_fake_editor(monkeypatch, tmp_path, ("\nA:", "\n@hnit x\nA:"), ("hnit", "hint"))
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("enter", "E")
        await driver.wait_for_text("Line 2:")
        await driver.press("enter")
        assert [line for line, _ in get_editor_calls()] == ["+1", "+2"]
        await driver.wait_for_text("Question 1?")


async def test_deleting_last_card_ends_review(collection, add_deck, monkeypatch, tmp_path):
    add_deck(build_numbered_deck_text(1))
    install_fake_editor(monkeypatch, tmp_path, (build_numbered_deck_text(1), ""))
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("enter", "E")
        await driver.wait_for_text("Done for today")


async def test_builtin_deck_is_copied_only_after_confirmation(collection, monkeypatch, tmp_path, data_directory):
    add_builtin_source(collection)
    mark_all_lessons_seen(collection)
    get_editor_calls = install_fake_editor(monkeypatch, tmp_path)
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("enter", "ctrl+g", "E", "escape")
        assert (get_editor_calls(), (data_directory / "decks").exists()) == ([], False)
        await driver.press("E")
        await driver.click_text("Copy and edit")
        assert get_editor_calls()[0][1].startswith(str(data_directory / "decks"))
