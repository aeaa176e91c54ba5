import re
from datetime import date, timedelta

import pytest
from PIL import Image
from textual import events

from quizapp.collection.sources.registry import add_builtin_source
from quizapp.scheduling.state import Rating
from quizapp.study.search import list_cards_in_deck_order
from quizapp.tui.app import QuizApp
from quizapp.tui.screens.browser.screen import BrowserScreen
from quizapp.tui.widgets.image import TerminalImage
from tests.support.study import build_numbered_deck_text, get_cards_by_question, rate_card_by_question
from tests.tui.driver import run_app


@pytest.fixture(autouse=True)
def zoo_decks(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(3, "Ant") + "Q: Is $x^2$ [bold]?\nA: **E[x]**\n", "zoo/insects.md")
    add_deck(build_numbered_deck_text(30, "Whale"), "zoo/mammals.md")
    rate_card_by_question(collection, "Ant 2?", Rating.EASY)


def open_browser(collection, deck_name="zoo", size=(80, 24)):
    deck = collection.deck_tree.find_deck(deck_name)
    return run_app(QuizApp(collection, lambda: BrowserScreen(collection, deck)), size=size)


def get_suspended_questions(collection):
    return [card.question for card in list_cards_in_deck_order(collection) if card.scheduling_state.is_suspended]


def get_checked_numbers(driver):
    return list(map(int, re.findall(r"✓ Whale (\d+)", driver.text)))


async def test_typing_filters_cards_and_selected_card_shows_preview_and_history(collection):
    async with open_browser(collection) as driver:
        await driver.wait_for_text("34 cards")
        await driver.press(*"ant", "down")
        await driver.wait_for_text("3 of 34 cards", "→ Answer 2", "Ease 260%", "in 6 d")
        await driver.wait_for_words("2027-03-01 Easy 6 d")
        assert "Whale" not in driver.text
        assert driver.text.split("Ant 3?")[1].split()[:3] == ["insects", "new", "·"]
        await driver.press("ctrl+u", *"e[x")
        await driver.wait_for_text("Is x² [bold]?", "→ E[x]")
        await driver.press(*" is:x", "enter", *"asrdutmxDEwve", "space", "J")
        await driver.wait_for_text("There is no is:x")
    assert get_suspended_questions(collection) == []


async def test_bulk_actions_apply_to_one_card_or_all_matches_and_can_be_undone(collection):
    original_cards = list_cards_in_deck_order(collection)
    async with open_browser(collection) as driver:
        await driver.press(*"ant", "enter", "s")
        assert get_suspended_questions(collection) == ["Ant 1?"]
        await driver.wait_for_text("suspended")
        await driver.press("a", "s")
        assert get_suspended_questions(collection) == ["Ant 1?", "Ant 2?", "Ant 3?"]
        await driver.press("escape", "s")
        assert get_suspended_questions(collection) == ["Ant 2?", "Ant 3?"]
        await driver.press("a", "S")
        assert get_suspended_questions(collection) == []

        await driver.press("a", "d", "x", "enter")
        await driver.wait_for_text("cannot be read")
        await driver.press("backspace", "9", "enter")
        due_dates = [card.scheduling_state.due_date for card in list_cards_in_deck_order(collection)[:4]]
        assert due_dates == [*[date(2027, 3, 10)] * 3, None]

        await driver.press("a", "r", "escape")
        assert list_cards_in_deck_order(collection)[1].scheduling_state.sm2_state.interval_days == 6
        await driver.press("r", "enter")
        assert list_cards_in_deck_order(collection)[1].scheduling_state.sm2_state.interval_days == 0
        await driver.press(*"uuuuuu")
    assert list_cards_in_deck_order(collection) == original_cards


async def test_rows_and_ranges_are_selected_by_keyboard(collection):
    async with open_browser(collection, "mammals") as driver:
        await driver.press("enter", "space", "j", "shift+down", "J", "K", "j", "j", "v", "j", "v", "j")
        assert get_checked_numbers(driver) == [1, 3, 4, 6, 7]
        await driver.press("g", "space", "G", "space", "O")
        await driver.wait_for_text("5 selected")
        await driver.press("s")
        assert get_suspended_questions(collection) == [f"Whale {number}?" for number in (3, 4, 6, 7, 30)]
        await driver.press("v", "G")
        await driver.wait_for_text("30 selected")
        await driver.press("escape")
        assert "selected" not in driver.text
        await driver.press("a", "slash", "w")
        assert "selected" not in driver.text


async def test_selection_outlasts_a_change_until_the_cursor_moves(collection):
    async with open_browser(collection, "mammals") as driver:
        await driver.press("down", "space", "space", "t", "a", "enter", "s")
        assert get_suspended_questions(collection) == ["Whale 2?", "Whale 3?"]
        await driver.press("j")
        assert get_checked_numbers(driver) == []
        await driver.press("space", "s", "space")
        assert get_checked_numbers(driver) == [6]


async def test_rows_and_ranges_are_selected_by_mouse(collection):
    async with open_browser(collection, "mammals") as driver:
        pilot, (x, y) = driver.pilot, driver.find_text("Whale 1?")
        await pilot.click(offset=(x, y + 1))
        await pilot.click(offset=(x, y + 4), shift=True)
        await pilot.click(offset=(x, y + 3), shift=True)
        await pilot.click(offset=(x, y + 2), control=True)
        await pilot.click(offset=(x - 2, y + 6))
        assert get_checked_numbers(driver) == [2, 4, 7]
        await pilot.mouse_down(offset=(x, y + 5))
        await pilot.hover(offset=(x, y + 4))
        await pilot.mouse_up(offset=(x, y + 4))
        await pilot.hover(offset=(x, y))
        assert get_checked_numbers(driver) == [5, 6]


async def test_file_edits_and_scheduling_changes_share_one_undo_stack(collection, tmp_path):
    deck_paths = sorted((tmp_path / "zoo").iterdir())
    original_contents, original_cards = [path.read_bytes() for path in deck_paths], list_cards_in_deck_order(collection)
    async with open_browser(collection) as driver:
        await driver.press("enter", "J", "t", "a", "comma", "space", "b", "enter")
        await driver.wait_for_text("Tags a b")
        await driver.press("escape", "s", "T", "a", "enter")
        await driver.press("m", "m")
        await driver.wait_for_text("Create the deck m")
        await driver.press("down", "enter")
        assert driver.notification_messages == ["Moved 1 card to zoo::mammals. Press u to undo."]
        await driver.wait_for_text("▌   Ant 3?")
        await driver.press("x", "enter")
        await driver.wait_for_text("33 cards", "▌   Is x²")
        cards = get_cards_by_question(collection)
        assert "Ant 3?" not in cards
        assert (cards["Ant 1?"].tags, cards["Ant 2?"].tags) == (["a", "b"], ["b"])
        assert cards["Ant 2?"].deck_id == cards["Whale 1?"].deck_id
        assert get_suspended_questions(collection) == ["Ant 2?"]
        await driver.press("u")
        await driver.wait_for_text("34 cards", "▌   Ant 3?")
        await driver.press(*"uuuuu")
        assert "There is nothing to undo." in driver.notification_messages
    assert [path.read_bytes() for path in deck_paths] == original_contents
    for card, original_card in zip(list_cards_in_deck_order(collection), original_cards, strict=True):
        assert card._replace(position=original_card.position) == original_card


async def test_keys_that_are_typed_ahead_apply_in_order(collection):
    async with open_browser(collection, "insects") as driver:
        for key in ("enter", "s", "j", "j", "t", "s", "x", "enter", "slash", "s", "slash"):
            driver.app.post_message(events.Key(key, "/" if key == "slash" else None))
        await driver.wait_for_text("│ s/ ")
    assert get_suspended_questions(collection) == ["Ant 1?"]
    assert get_cards_by_question(collection)["Ant 3?"].tags == ["sx"]


async def test_delete_asks_first_and_counts_siblings(collection, add_deck):
    add_deck("C: [a], [b] and [c]\n\nC: [d] and [e]\n\nQ: f\nA: g\n", "blanks.md")
    async with open_browser(collection, "blanks") as driver:
        await driver.press("enter", "space", "G", "space", "delete")
        await driver.wait_for_text("Delete 4 cards?", "2 siblings")
        await driver.press("escape")
        await driver.wait_for_text("2 selected · 6 cards")
        await driver.press("x", "enter")
        await driver.wait_for_text("2 cards")
        assert driver.notification_messages == ["Deleted 4 cards. Press u to undo."]


async def test_refused_undo_can_be_skipped_and_overwrites_nothing(collection, tmp_path):
    path = tmp_path / "zoo/insects.md"
    async with open_browser(collection, "insects") as driver:
        await driver.press("enter", "s", "t", "a", "enter")
        path.write_text(edited_text := path.read_text() + "\nQ: Bee?\nA: Yes\n")
        await driver.press("u")
        await driver.wait_for_text("Not undone: Tagged 1 card")
        await driver.press("enter", "u")
    assert (path.read_text(), get_suspended_questions(collection)) == (edited_text, [])


async def test_drill_asks_only_the_selected_cards_including_new_ones(collection):
    async with open_browser(collection) as driver:
        await driver.press("enter", "j", "J", "D")
        session, questions = driver.app.screen.session, set()
        for _ in range(10):
            questions.add(session.current_card.attempt.question.text)
            session.load_next_card()
        assert questions == {"Ant 2?", "Ant 3?"}


async def test_export_writes_only_the_selected_cards(collection, tmp_path):
    path = tmp_path / "selection.csv"
    async with open_browser(collection) as driver:
        await driver.press("enter", "space", "G", "space", "w")
        await driver.press("j", "j", "enter")
        driver.app.focused.value = str(path)
        await driver.press("enter", "g", "enter")
        await driver.wait_for_text("Exported 2 cards")
    assert re.findall(r"\w+ \d+\?", path.read_text()) == ["Ant 1?", "Whale 30?"]


async def test_row_shows_the_values_of_the_preview(collection, add_deck):
    add_deck("Q: Take {{n}}.\n@let n = 40 + 2\n@count n\n\nQ: Is `{{n}}` code?\nA: Yes\n", "problems.md")
    async with open_browser(collection, "problems") as driver:
        await driver.wait_for_text("▌   Take 42.", "Is {{n}} code?")


async def test_preview_shows_the_images_of_the_current_card(collection, add_deck, tmp_path):
    Image.new("RGB", (8, 8), "red").save(tmp_path / "flag.png")
    add_deck("Q: ![](flag.png)\nA: Red\n\nQ: Text\nA: Only\n", "flags.md")
    async with open_browser(collection, "flags") as driver:
        await driver.wait_until(lambda: driver.app.screen.query(TerminalImage))
        await driver.press("down")
        assert not driver.app.screen.query(TerminalImage)


async def test_table_is_sorted_by_keyboard_and_by_mouse(collection):
    async with open_browser(collection) as driver:
        await driver.press("enter", "o")
        await driver.wait_for_text("▌   Ant 2?")
        await driver.click_text("Question")
        await driver.click_text("Question")
        await driver.wait_for_text("▌   Whale 9?")


async def test_recall_is_shown_sorted_and_updated(collection, clock):
    rate_card_by_question(collection, "Whale 5?", Rating.GOOD)
    clock.shift(timedelta(days=30))
    rate_card_by_question(collection, "Whale 7?", Rating.AGAIN)
    async with open_browser(collection) as driver:
        await driver.press("enter", "o", "o")
        await driver.wait_for_text("Recall▾", "▌   Whale 7?")
        rows = [line.split() for line in driver.text.split("Recall▾")[1].split("\n")[1:5]]
        assert [row[-1] for row in rows] == ["relearn", "67%", "79%", "·"]
        await driver.press("down")
        await driver.wait_for_text("Recall 67%", "Stability 2.3 d")
        await driver.press("r")
        assert "67%" not in driver.text


async def test_edit_in_the_card_editor_is_shown_and_can_be_undone(collection):
    async with open_browser(collection, "insects") as driver:
        await driver.press("enter", "s", "e", "end", "!", "ctrl+s")
        await driver.wait_for_text("▌   Ant 1?!")
        await driver.press("u", "u")
    assert not get_cards_by_question(collection)["Ant 1?"].scheduling_state.is_suspended


async def test_card_is_reloaded_after_the_external_editor(collection, monkeypatch):
    monkeypatch.setenv("VISUAL", "sh -c 'for file; do :; done; sed -i s/Ant.2/Aunt\\ 2/ $file' sh")
    async with open_browser(collection, "insects") as driver:
        await driver.press("enter", "down", "E")
        await driver.wait_for_text("▌   Aunt 2?", "4 cards")


@pytest.mark.parametrize("size", [(40, 12), (200, 60)])
async def test_every_card_kind_is_previewed(collection, add_deck, size):
    add_deck(
        "C: A [cloze].\n\nQ: Pick\n- [x] yes\n- [ ] no\n\nQ: Sort\n@order\n1. a\n2. b\n\n"
        "Q: Take {{n}}.\n@let n = 4\n@part Double?\n@count 2*n\n@part Half?\n@count n/2\n",
        "kinds.md",
    )
    async with open_browser(collection, "kinds", size) as driver:
        for text in ("A cloze.", "Pick", "Sort", "Take 4."):
            await driver.wait_for_text(text)
            await driver.press("down")


async def test_preview_survives_resizing_between_layouts(collection):
    async with open_browser(collection, size=(200, 50)) as driver:
        for size in [(72, 45), (150, 45), (40, 12), (80, 24)]:
            await driver.pilot.resize_terminal(*size)
            await driver.wait_for_text("→ Answer 1")


async def test_all_decks_leave_out_the_unstarted_course(collection):
    add_builtin_source(collection)
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("b")
        await driver.wait_for_text("Browse", " 34 cards")
