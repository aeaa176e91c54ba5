from datetime import timedelta

import pytest

from quizapp.tui.app import QuizApp
from tests.support.study import (
    build_numbered_deck_text,
    complete_review,
    get_cards_by_question,
    mark_all_lessons_seen,
    start_review,
)
from tests.tui.driver import run_app

PROBLEM_DECK = """\
## Tables

Multiplying is repeated adding.

Q: What is {{n}} times 7?
@let n = 6
@count n * 7
@unit apples
@hint It is even.
@slip n + 7 => You added.
A: Seven lots of {{n}} make {{answer}}.
"""


def get_scheduling_states(collection):
    return [card.scheduling_state for card in get_cards_by_question(collection).values()]


def get_option_number(driver, option):
    """Return the digit shown beside `option`."""
    line = next(line for line in driver.text.splitlines() if line.endswith(f" {option}"))
    return next(character for character in line if character.isdigit())


@pytest.mark.parametrize("size", [(80, 24), (200, 60)])
async def test_session_is_completed_by_keyboard(collection, add_deck, clock, size):
    add_deck(build_numbered_deck_text(2))
    async with run_app(QuizApp(collection), size=size) as driver:
        await driver.wait_for_text("0 due and 2 new today")
        await driver.press("enter", "3")
        await driver.wait_for_text("Question 1?")
        assert "Answer 1" not in driver.text
        await driver.press("space")
        await driver.wait_for_text("Answer 1", "1 Again", "2 Hard", "3 Good", "4 Easy", "1 day", "6 days")
        await driver.press("1", "space", "4")
        await driver.wait_for_text("Question 1?")
        await driver.press("space", "space")
        await driver.wait_for_text("You reviewed 2 cards", "Next review: tomorrow")
        await driver.press("enter")
        await driver.wait_for_text("Nothing left for today")
    assert [(state.sm2_state.interval_days, state.review_count) for state in get_scheduling_states(collection)] == [
        (1, 2),
        (6, 1),
    ]


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
async def test_instructions_follow_the_options_and_footer_keeps_its_keys(collection, add_deck, size):
    add_deck(build_numbered_deck_text(1) + "Q: Pick.\n- [x] yes\n- [ ] no\n\nQ: Type.\n@text a\n")
    async with run_app(QuizApp(collection), size=size) as driver:
        await driver.press("enter")
        footers, question_position = {driver.text.splitlines()[-1]}, driver.find_text("Question 1?")
        await driver.press("space")
        assert driver.find_text("Question 1?") == question_position
        await driver.press("3")
        assert driver.find_text("Choose one option")[1] - driver.find_text("2 ( )")[1] == 3
        footers.add(driver.text.splitlines()[-1])
        await driver.press("ctrl+g", "3")
        await driver.wait_for_text("Type.")
        assert footers == {driver.text.splitlines()[-1]}


async def test_vi_keys_and_find_move_through_options(collection, add_deck):
    add_deck("Q: Pick.\n- [x] alpha\n- [ ] beta\n- [ ] gamma\n")
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("enter")
        for key, number in [("G", 3), ("k", 2), ("g", 1), ("j", 2)]:
            await driver.press(key)
            assert f"› {number} (•)" in driver.text
        await driver.press("slash", "l", "enter", "enter")
        await driver.wait_for_text("✓ Right")


async def test_session_is_completed_by_mouse(collection, add_deck):
    add_deck(build_numbered_deck_text(1) + "Q: Pick.\n- [x] yes\n- [ ] no\n")
    async with run_app(QuizApp(collection)) as driver:
        for text in ("All decks", "Show answer", "4 Easy", ") yes", "Check", "3 Good", "Home"):
            await driver.click_text(text)
        await driver.wait_for_text("Nothing left for today")
    assert [state.sm2_state.interval_days for state in get_scheduling_states(collection)] == [6, 1]


async def test_undo_works_from_summary_screen(collection, add_deck):
    add_deck(build_numbered_deck_text(3))
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("enter", "space", "3", "s", "b")
        await driver.wait_for_text("Done for today")
        await driver.press("u", "u", "u")
        await driver.wait_for_text("Question 1?")
    assert [(state.due_date, state.is_suspended) for state in get_scheduling_states(collection)] == [(None, False)] * 3


async def test_problem_is_answered_after_parse_error_with_hint_notes_and_calculator(collection, add_deck):
    add_deck(PROBLEM_DECK)
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("enter", *"sub", "enter")
        assert "Wrong" not in driver.text
        await driver.wait_for_text("apples")
        assert get_scheduling_states(collection)[0].review_count == 0
        await driver.press("ctrl+u", "ctrl+t")
        await driver.wait_for_text("It is even.")
        await driver.press("ctrl+n")
        await driver.wait_for_text("repeated adding")
        await driver.press("escape", "ctrl+l", *"6*7")
        await driver.wait_for_text("= 42")
        await driver.press("enter", "enter")
        await driver.wait_for_text("✓ Right", "Seven lots of 6 make 42.", "▸ 2 Hard ◂")
        await driver.press("enter")
    assert get_scheduling_states(collection)[0].sm2_state == (1, 236, 1)


async def test_common_mistake_is_explained_and_rating_can_be_overridden(collection, add_deck):
    add_deck(PROBLEM_DECK)
    mark_all_lessons_seen(collection)
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("enter", *"6+7")
        await driver.wait_for_text("13")
        await driver.press("enter")
        await driver.wait_for_text("✗ Wrong", "You added.", "42", "▸ 1 Again ◂")
        await driver.press("4")
    assert get_scheduling_states(collection)[0].sm2_state.interval_days == 6


@pytest.mark.parametrize(
    ("deck_text", "options", "expected_text"),
    [
        ("Q: Pick.\n- [x] ant\n- [ ] bee => It flies.\n", ["ant", "bee"], "It flies."),
        ("Q: Pick.\n- [x] ant\n- [x] bee\n- [ ] cat\n", ["ant", "bee"], "✓ Right"),
        ("Q: Pick.\n- [x] ant\n- [x] bee\n- [ ] cat\n", ["ant"], "! missed"),
        ("Q: Sort.\n@order\n1. ant\n2. bee\n3. cat\n", ["ant", "bee", "cat"], "✓ Right"),
        ("Q: Sort.\n@order\n1. ant\n2. bee\n3. cat\n", ["ant", "cat", "bee"], "bee (your step 3)"),
    ],
)
async def test_selected_options_are_graded(collection, add_deck, deck_text, options, expected_text):
    add_deck(deck_text)
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("enter", "enter")
        assert "Wrong" not in driver.text
        for option in options:
            await driver.press(get_option_number(driver, option))
        await driver.press("enter")
        await driver.wait_for_text(expected_text)


async def test_later_part_is_graded_with_carried_error(collection, add_deck):
    add_deck("Q: Take 6.\n@part Double it.\n@count d = 12\n@part Add one.\n@count d + 1\n")
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("enter")
        assert "Add one." not in driver.text
        await driver.press(*"10", "enter", *"11", "enter")
        await driver.wait_for_text("✗ Wrong", "✓ Right", "▸ 1 Again ◂")


async def test_card_text_is_not_parsed_as_markup_and_long_card_scrolls(collection, add_deck):
    lines = "\n\n".join(f"Line {n}." for n in range(40))
    add_deck(f"## [red]Topic\nQ: E[x] and [bold]this[/bold] [/]\nA: {lines}\n")
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("enter")
        await driver.wait_for_text("E[x] and [bold]this[/bold] [/]", "[red]Topic")
        await driver.press("space")
        await driver.wait_for_text("Line 0.")
        assert "Line 39." not in driver.text
        await driver.press(*["pagedown"] * 8)
        await driver.wait_for_text("Line 39.")


async def test_revealed_deletion_stays_on_screen_above_long_solution(collection, add_deck):
    lines = "\n\n".join(f"Line {n}." for n in range(40))
    add_deck(f"C: The capital is [Lima].\nA: {lines}\n")
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("enter", "space")
        await driver.wait_for_text("The capital is Lima.", "Line 0.")


async def test_long_question_scrolls_to_answer_and_next_card_starts_at_top(collection, add_deck):
    lines = "\n\n".join(f"Line {n}." for n in range(30))
    add_deck(f"Q: {lines}\nA: Revealed.\n\nQ: Second. {lines}\nA: x\n")
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("enter", "space")
        await driver.wait_for_text("Line 29.", "Revealed.")
        await driver.press("3")
        await driver.wait_for_text("Second. Line 0.")


async def test_card_stays_on_screen_when_rating_cannot_be_saved(collection, add_deck):
    add_deck(build_numbered_deck_text(2))
    async with run_app(QuizApp(collection), notifications=True) as driver:
        await driver.press("enter", "space")
        collection.db.execute_sql("PRAGMA query_only = ON")
        await driver.press("3")
        await driver.wait_for_text("read-only", "Answer 1")
        collection.db.execute_sql("PRAGMA query_only = OFF")
        await driver.press("3")
    assert [state.review_count for state in get_scheduling_states(collection)] == [1, 0]


async def test_backlog_pauses_new_cards_and_summary_offers_more_due_cards(collection, add_deck, clock):
    add_deck(build_numbered_deck_text(610))
    collection.db.execute_sql("PRAGMA synchronous = OFF")
    complete_review(start_review(collection, new_limit=600))
    clock.shift(timedelta(weeks=3))
    async with run_app(QuizApp(collection)) as driver:
        await driver.wait_for_text("200 today, 400 waiting", "New cards are paused")
        assert len(complete_review(start_review(collection))) == 200
        await driver.press("enter")
        await driver.wait_for_text("20 more due cards")
        await driver.press("m")
        await driver.wait_for_text("Question 201?")


async def test_correct_response_after_near_miss_is_rated_hard(collection, add_deck):
    add_deck("Q: Year?\n@number 1945\n")
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("enter", *"1944", "enter")
        await driver.wait_for_text("Check your rounding")
        await driver.press("backspace", "5", "enter")
        await driver.wait_for_text("✓ Right", "▸ 2 Hard ◂")
