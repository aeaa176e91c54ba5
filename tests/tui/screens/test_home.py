from datetime import timedelta

import pytest

from quizapp.collection.collection import Collection
from quizapp.tui.app import QuizApp
from tests.support.study import (
    build_numbered_deck_text,
    complete_review,
    rate_card_by_question,
    start_review,
)
from tests.tui.driver import run_app


def get_deck_counts(driver, name):
    return next(line for line in driver.text.splitlines() if name in line).split()[-5:-2]


async def test_deck_tree_shows_counts_collapses_and_starts_review_of_selected_deck(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(3, "Ant"), "zoo/insects.md")
    add_deck("Notes on whales.\n\n" + build_numbered_deck_text(30, "Whale"), "zoo/mammals.md")
    complete_review(start_review(collection, "insects"))
    clock.shift(timedelta(days=1))
    async with run_app(QuizApp(collection)) as driver:
        assert get_deck_counts(driver, "zoo") == ["3", "20", "33"]
        assert get_deck_counts(driver, "insects") == ["3", "·", "3"]
        await driver.press("down", "left")
        assert "insects" not in driver.text
        await driver.press("right", "end", "n")
        await driver.wait_for_text("Notes on whales.")
        await driver.press("escape", "question_mark")
        await driver.wait_for_text("Study the deck under the cursor")
        await driver.press("escape", "enter")
        await driver.wait_for_text("Start the cards")
        await driver.press("space")
        await driver.wait_for_text("Whale 1?")


async def test_deck_changes_and_errors_are_reported(collection, add_deck):
    add_deck(build_numbered_deck_text(2)).write_text(build_numbered_deck_text(3) + "Q: No answer\n")
    with Collection() as reopened:
        async with run_app(QuizApp(reopened), size=(200, 24)) as driver:
            await driver.wait_for_text("Cards: 1 added.", "1 error")
            await driver.press("f")
            await driver.wait_for_text("deck.md:10")


async def test_empty_collection_explains_how_to_add_cards(collection):
    async with run_app(QuizApp(collection)) as driver:
        await driver.wait_for_text("You have no cards", "i to import")


async def test_failed_backup_is_not_reported_as_deck_error(collection):
    collection.backup_error_message = "The disk is full."
    collection.error_messages = [collection.backup_error_message]
    async with run_app(QuizApp(collection)) as driver:
        await driver.wait_for_text("The daily backup failed")
        await driver.press("f")
        await driver.wait_for_text("The disk is full.")


@pytest.mark.parametrize(
    ("keys_before", "keys_after", "expected_text"),
    [
        ("d space", "space", "no card here"),
        ("x", "enter", "no cards here"),
        ("x enter", "a ctrl+r ctrl+s 1 d", "nothing to drill"),
        ("t + 5", "enter", "no cards here"),
        ("p 4", "enter", "no card here"),
        ("b enter", "down", "No card"),
    ],
)
async def test_screens_handle_deck_emptied_by_another_process(
    collection, add_deck, keys_before, keys_after, expected_text
):
    path = add_deck(build_numbered_deck_text(2))
    rate_card_by_question(collection, "Question 1?")
    async with run_app(QuizApp(collection), notifications=True) as driver:
        await driver.press(*keys_before.split())
        path.write_text("")
        with collection.open_in_current_thread() as other_collection:
            other_collection.refresh()
        await driver.press(*keys_after.split())
        await driver.wait_for_text(expected_text)


async def test_find_reaches_collapsed_deck_and_progress_is_shown(collection, add_deck):
    add_deck(build_numbered_deck_text(3, "Ant"), "zoo/insects.md")
    add_deck(build_numbered_deck_text(3, "Whale"), "zoo/mammals.md")
    rate_card_by_question(collection, "Whale 1?")
    rate_card_by_question(collection, "Whale 2?")
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("j", "left", "g", "slash", "m", "escape")
        assert "mammals" not in driver.text
        await driver.press("slash", "m", "enter")
        await driver.wait_for_words("▌ mammals · 1 3 ━━━━━━━─── 66%")


async def test_wide_terminal_shows_details_of_selected_deck(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(3))
    rate_card_by_question(collection, "Question 1?")
    async with run_app(QuizApp(collection), size=(160, 50)) as driver:
        await driver.wait_for_words("1 answer today · 1-day streak", "1 in the next 27 days", "R Rename deck")
