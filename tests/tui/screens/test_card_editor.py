import pytest
from textual import events

from quizapp.collection.sources.registry import add_builtin_source
from quizapp.study.drill import DrillSession
from quizapp.study.selection import select_cards
from quizapp.tui.app import QuizApp
from quizapp.tui.screens.card_editor import create_add_card_screen
from quizapp.tui.screens.drill import DrillScreen
from quizapp.tui.screens.review import ReviewScreen
from tests.support.editors import install_fake_editor
from tests.support.study import mark_all_lessons_seen, start_review
from tests.tui.driver import run_app

DECK_TEXT = "Q: Capital of Peru?\n@tags geography\nA: Cusco\n"


def run_review(collection):
    return run_app(QuizApp(collection, lambda: ReviewScreen(start_review(collection))))


async def paste_text(driver, text):
    driver.app.post_message(events.Paste(text))
    await driver.wait_until_idle()


async def test_cards_are_added_to_the_reviewed_deck_keeping_kind_and_tags(collection, add_deck):
    path = add_deck(DECK_TEXT)
    async with run_review(collection) as driver:
        await driver.press("a", "ctrl+t", "x", "enter", "enter")
        await driver.wait_for_text("needs an answer")
        await driver.press("b", "ctrl+j")
        await paste_text(driver, "c\r\nQ: \x1b[2Jd")
        await driver.press("tab", "g", "tab", "enter", "y", "enter", "z", "enter")
        await driver.wait_for_text("4 cards added")
        await driver.press("escape")
        await driver.wait_for_text("Capital of Peru?")
    directives = "@tags geography\n@reverse"
    assert path.read_text() == f"{DECK_TEXT}\nQ: x\n{directives}\nA: b\nc\n\\Q: d\n\nQ: y\n{directives}\nA: z\n"


async def test_selection_becomes_a_blank_and_duplicate_is_reported(collection, add_deck):
    add_deck(DECK_TEXT)
    async with run_review(collection) as driver:
        await driver.press("a")
        await paste_text(driver, "capital of peru?")
        await driver.wait_for_text("Duplicate: deck has this question")
        await driver.press("left", "ctrl+shift+left", "ctrl+g")
        await driver.wait_for_text("(•) Cloze", "capital of [peru]?", "capital of […]?")


async def test_draft_is_kept_until_it_is_discarded(collection, data_directory):
    async with run_app(QuizApp(collection, lambda: create_add_card_screen(collection))) as driver:
        await driver.press("x", "escape", "y")
        await driver.wait_for_text("xy")
    async with run_app(QuizApp(collection, lambda: create_add_card_screen(collection))) as driver:
        await driver.wait_for_text("xy", "Restored your unsaved draft")
        await driver.press("ctrl+x")
    assert "xy" not in (data_directory / "drafts" / "new.json").read_text()


@pytest.mark.parametrize("is_drill", [False, True])
async def test_session_continues_on_the_edited_card_with_its_answer_shown(collection, add_deck, is_drill):
    path = add_deck(DECK_TEXT)
    screen = DrillScreen(DrillSession(collection, select_cards(collection))) if is_drill else None
    async with run_app(QuizApp(collection, lambda: screen or ReviewScreen(start_review(collection)))) as driver:
        await driver.press("space", "e", "enter", "ctrl+u")
        await paste_text(driver, "Lima")
        await driver.press("enter")
        await driver.wait_for_text("Lima", "▸ 3 ")
    assert path.read_text() == DECK_TEXT.replace("Cusco", "Lima")


async def test_unedited_card_with_line_separator_is_not_rewritten(collection, add_deck):
    path = add_deck("Q: one\u2028two\nA: b\n")
    async with run_review(collection) as driver:
        await driver.press("e", "ctrl+s")
        await driver.wait_for_text("Show answer")
    assert path.read_text() == "Q: one\u2028two\nA: b\n"


async def test_problem_is_edited_as_source_text_and_in_the_external_editor(collection, add_deck, monkeypatch, tmp_path):
    path = add_deck("Q: Two squared?\n@number 5\n")
    install_fake_editor(monkeypatch, tmp_path, ("5 +", "2 * 2"))
    async with run_review(collection) as driver:
        await driver.press("ctrl+e", "space", "plus", "ctrl+s")
        await driver.wait_for_text("Source", "Line 2:")
        await driver.press("ctrl+e")
        await driver.wait_for_words("Back 4")
        await driver.press("ctrl+s")
    assert path.read_text() == "Q: Two squared?\n@number 2 * 2\n"


async def test_builtin_card_is_saved_to_a_copy_after_confirmation(collection, data_directory):
    add_builtin_source(collection)
    mark_all_lessons_seen(collection)
    async with run_review(collection) as driver:
        await driver.press("ctrl+e")
        await paste_text(driver, "§")
        await driver.press("ctrl+s", "escape")
        assert ("§" in driver.text, (data_directory / "decks").exists()) == (True, False)
        await driver.press("ctrl+s", "enter")
        await driver.wait_for_text("0 done")
        assert "§" in driver.app.screen.session.current_card.stored_card.block_text


@pytest.mark.parametrize(("keys", "expected_deck_name"), [(["enter"], "deck"), (["delete", "enter"], "d")])
async def test_enter_accepts_the_suggested_deck_unless_it_is_dismissed(collection, add_deck, keys, expected_deck_name):
    add_deck(DECK_TEXT)
    async with run_app(QuizApp(collection, lambda: create_add_card_screen(collection))) as driver:
        await driver.press("shift+tab", "shift+tab", "d", *keys, "x", "enter", "y", "enter")
        await driver.wait_for_text(f"Added to {expected_deck_name}.")


async def test_cloze_without_a_blank_keeps_the_focus_on_its_text(collection, add_deck):
    path = add_deck("C: [a]\n")
    async with run_review(collection) as driver:
        await driver.press("e", "ctrl+u", "b", "enter")
        await driver.wait_for_text("No blank yet")
        await driver.press("tab", "ctrl+s", "ctrl+g", "ctrl+s")
        assert driver.notification_messages == ["Card saved."]
    assert path.read_text() == "C: [b]\n"


async def test_partly_typed_response_survives_an_edit(collection, add_deck):
    add_deck("Q: Capital of Peru?\n@type\nA: Lima\n")
    async with run_review(collection) as driver:
        await paste_text(driver, "Lim")
        await driver.press("ctrl+e", "!", "ctrl+s")
        await driver.wait_for_text("Peru?!", "│ Lim ")
