from quizapp.tui.app import QuizApp
from tests.support.study import build_numbered_deck_text, get_cards_by_question, rate_card_by_question
from tests.tui.driver import run_app


def list_deck_names(collection):
    return [deck.name for deck in collection.deck_tree.root.walk()][1:]


async def test_deck_is_created_and_renamed_and_duplicate_name_is_refused(collection, add_deck):
    add_deck(build_numbered_deck_text(1), "b.md")
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("R")
        assert driver.notification_messages == ["First choose a deck with ↑ and ↓."]
        await driver.press("c", "b", "enter")
        await driver.wait_for_text("There is already a deck named 'b'")
        await driver.press("x", "enter")
        await driver.wait_for_words("▌ bx", "This deck is empty")
        await driver.press("m", "j", "enter")
        await driver.wait_for_text("Rename bx")
        await driver.press("end", "y", "enter")
        await driver.wait_for_words("▌ bxy")
    assert list_deck_names(collection) == ["b", "bxy"]


async def test_removal_asks_first_and_is_undone_with_progress(collection, add_deck):
    add_deck(build_numbered_deck_text(2))
    state = rate_card_by_question(collection, "Question 1?")
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("j", "D")
        await driver.wait_for_text("Remove deck?", "2 cards")
        await driver.press("escape")
        assert list_deck_names(collection) == ["deck"]
        for undo_keys in (["u"], ["U", "enter"]):
            await driver.press("delete", "enter")
            await driver.wait_for_text("You have no cards")
            await driver.press(*undo_keys)
            await driver.wait_for_words("▌ deck")
    assert get_cards_by_question(collection)["Question 1?"].scheduling_state == state
