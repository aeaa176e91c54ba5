import pytest

from quizapp.storage.exams import ExamStage
from quizapp.study.exams.results import load_exam_history
from quizapp.study.exams.session import ExamSession
from quizapp.tui.app import QuizApp
from quizapp.tui.screens.exam.session import create_exam_stage_screen
from tests.support.exams import (
    ARITHMETIC_CARD,
    CHOICE_CARD,
    FRACTION_CARD,
    MULTIPART_CARD,
    RECALL_CARD,
    create_test_exam,
    find_exam_question,
    install_fake_timer,
    read_scheduling_rows,
    submit_test_exam,
)
from tests.support.study import build_numbered_deck_text, get_cards_by_question, rate_card_by_question
from tests.support.terminal import TerminalProcess
from tests.tui.driver import QUIZAPP_COMMAND, read_terminal_until, run_app

FORBIDDEN_TEXTS = ("42", "Seven lots", "You added", "It is even", "Rayleigh", "✓", "✗", "Hint", "Notes")


def create_exam_app(collection, exam):
    return QuizApp(collection, lambda: create_exam_stage_screen(exam))


def load_saved_responses(collection):
    [entry] = load_exam_history(collection)
    return [item.row.responses for item in ExamSession(collection, entry.row.id).questions]


async def test_exam_runs_from_setup_to_report_without_revealing_answers(collection, add_deck, clock, monkeypatch):
    advance_timer = install_fake_timer(monkeypatch)
    add_deck("## Sums\n" + ARITHMETIC_CARD + MULTIPART_CARD + "## Facts\n" + CHOICE_CARD + RECALL_CARD)
    rate_card_by_question(collection, "What is {{n}} times 7?")
    original_rows = read_scheduling_rows(collection)
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("x", "4", "tab", "5", "tab", "9", "enter")
        await driver.wait_for_words("Question 1 of 4", "seed 9", "5:00 left")
        exam = driver.app.screen.session
        keys_by_prefix = {
            "What": ["1", "3", "enter"],
            "Take": ["1", "2", "enter", "1", "enter"],
            "Whic": [find_exam_question(exam, "prime").question.key, "enter"],
            "Why ": ["a", "i", "r", "enter"],
        }
        for item in exam.questions:
            advance_timer(7)
            await driver.press("ctrl+t", "ctrl+n")
            for key in keys_by_prefix[item.question.text[:4]]:
                await driver.press(key)
                assert not [text for text in FORBIDDEN_TEXTS if text in driver.text]
        await driver.wait_for_words("4 of 4 answered")
        await driver.press("ctrl+s")
        await driver.wait_for_words("You wrote air", "Rayleigh scattering.")
        await driver.press("3")
        await driver.wait_for_words(
            "Score 2.5 of 4 (62%) 95% confidence interval 22–91%", "1 of 4 self-graded", "28 s in total"
        )
        await driver.wait_for_words("✗ wrong 0:07", "common mistake", "◐ 1 of 2", "Sums 0.5 of 2", "Facts 2 of 2")
        await driver.press(*["down"] * find_exam_question(exam, "times").row.index, "enter")
        await driver.wait_for_words("✗ Wrong 13", "Answer 42", "You added.", "Seven lots of 6 make 42.")
        assert read_scheduling_rows(collection) == original_rows
        await driver.press("escape", "t")
        due_dates = [card.scheduling_state.due_date for card in get_cards_by_question(collection).values()]
        assert due_dates == [collection.today, None, None, None]
        assert "Skipped 1 new card" in driver.notification_messages[0]
        await driver.press("d")
        await driver.wait_for_words("Drill", "Sums")


async def test_responses_can_be_revisited_flagged_and_corrected_after_parse_error(collection, add_deck):
    add_deck(FRACTION_CARD + FRACTION_CARD.replace("What is", "Give"))
    async with run_app(create_exam_app(collection, create_test_exam(collection))) as driver:
        await driver.press("1", "/", "enter")
        await driver.wait_for_words("Question 1 of 2", "Enter again")
        await driver.press("enter", "ctrl+f", "7", "shift+tab")
        await driver.wait_for_words("│ 1/", "⚑2")
        await driver.press("tab", "tab")
        await driver.wait_for_words("1 flagged", "1 answer cannot be read")
        await driver.press("enter", "3")
        assert load_saved_responses(collection) == [["1/3"], ["7"]]
        await driver.click_text("⚑2")
        await driver.click_text("Overview")
        assert "cannot be read" not in driver.text
        await driver.click_text("Ctrl+S")
        await driver.wait_for_words("Score 1 of 2")


async def test_calculator_has_arithmetic_only(collection, add_deck):
    add_deck(ARITHMETIC_CARD)
    async with run_app(create_exam_app(collection, create_test_exam(collection))) as driver:
        await driver.press("ctrl+l")
        driver.app.focused.value = "finite_n(500, 0.1, 0.01)"
        await driver.press("enter")
        assert "576" not in driver.text
        driver.app.focused.value = "6*7"
        await driver.press("enter")
        assert load_saved_responses(collection) == [["42"]]


@pytest.mark.parametrize("overlay_keys", [[], ["ctrl+l"], ["ctrl+r", "f1"]])
async def test_timeout_submits_response_being_typed(collection, add_deck, monkeypatch, overlay_keys):
    advance_timer = install_fake_timer(monkeypatch)
    add_deck(ARITHMETIC_CARD)
    async with run_app(create_exam_app(collection, create_test_exam(collection, time_limit_minutes=2))) as driver:
        await driver.press("4", "2", *overlay_keys)
        advance_timer(121)
        await driver.wait_for_words("Time is up")
        await driver.press("3", "t")
        await driver.wait_for_words("Time is up")
        await driver.press("enter")
        await driver.wait_for_words("Score 1 of 1", "2 min 0 s in total", "Time ran out.")
        await driver.press("escape")
        await driver.wait_for_words("All decks")
        assert "unfinished" not in driver.text


@pytest.mark.parametrize("exit_key", ["ctrl+q", "escape"])
async def test_exam_resumes_with_saved_responses_and_remaining_time(collection, add_deck, monkeypatch, exit_key):
    advance_timer = install_fake_timer(monkeypatch)
    add_deck(build_numbered_deck_text(3))
    async with run_app(create_exam_app(collection, create_test_exam(collection, time_limit_minutes=10))) as driver:
        await driver.press("a", "enter", "b")
        advance_timer(90)
        await driver.press(exit_key)
    advance_timer(5000)
    async with run_app(QuizApp(collection)) as driver:
        await driver.wait_for_words("unfinished exam")
        await driver.press("r")
        await driver.wait_for_words("Question 2 of 3", "8:30 left", "│ b")
    assert load_saved_responses(collection) == [["a"], ["b"], [""]]


def test_key_burst_followed_by_sigkill_loses_no_response(collection, add_deck):
    add_deck(build_numbered_deck_text(3))
    command = [*QUIZAPP_COMMAND, "exam", "deck", "--minutes", "5"]
    with TerminalProcess(command) as terminal:
        terminal.wait_for_text("Question 1 of 3")
        terminal.send_keys("one\rtwo\tthree")
        read_terminal_until(terminal, lambda: load_saved_responses(collection)[-1] == ["three"])
        read_terminal_until(terminal, lambda: load_exam_history(collection)[0].row.elapsed_ms >= 1000)
    assert load_saved_responses(collection) == [["one"], ["two"], ["three"]]
    with TerminalProcess(command) as terminal:
        terminal.wait_for_text("Question 3 of 3")
    [entry] = load_exam_history(collection)
    assert entry.row.stage is ExamStage.IN_PROGRESS
    assert 1000 <= entry.row.elapsed_ms < 60_000


async def test_screen_closes_when_another_process_submits_exam(collection, add_deck):
    add_deck(ARITHMETIC_CARD)
    exam = create_test_exam(collection)
    async with run_app(create_exam_app(collection, exam)) as driver:
        ExamSession(collection, exam.row.id).submit()
        await driver.press("1")
        await driver.wait_for_words("All decks")
    assert load_saved_responses(collection) == [[""]]


async def test_every_screen_works_at_minimum_terminal_size(collection, add_deck):
    add_deck(MULTIPART_CARD + RECALL_CARD)
    async with run_app(QuizApp(collection), size=(40, 12)) as driver:
        await driver.press("x", "enter", *["a", "tab"] * 3, "ctrl+s", "2", "enter", "right")
        await driver.press("escape", "escape", "x")
        await driver.wait_for_words("New exam")


async def test_answer_image_is_shown_only_after_submission(collection, add_deck):
    add_deck("Q: What is this? ![](asked.png)\nA: This: ![](answer.png)\n")
    async with run_app(create_exam_app(collection, create_test_exam(collection)), size=(200, 40)) as driver:
        await driver.wait_for_text("asked.png")  # in the error for the missing file
        assert "answer.png" not in driver.text
        await driver.press("a", "enter", "ctrl+s")
        await driver.wait_for_text("asked.png", "answer.png")


async def test_ctrl_s_on_question_does_not_submit(collection, add_deck):
    add_deck(build_numbered_deck_text(2))
    async with run_app(QuizApp(collection), notifications=True) as driver:
        await driver.press("x", "enter", "a", "ctrl+s", "ctrl+s")
        await driver.wait_for_text("Question 1 of 2", "Answers are saved")


@pytest.mark.parametrize(
    ("answer", "rule"),
    [
        ("@number 1945", "A number or expression: exact if whole, else to 3+ significant figures."),
        ("@probability 1/3", "A probability or expression: 3+ significant figures, never rounded to 1."),
        ("@number 1.5\n@within 0.01", "A number, within 0.01."),
    ],
)
async def test_question_states_rule_on_one_line_of_80_columns(collection, add_deck, answer, rule):
    add_deck(f"Q: Value?\n{answer}\n")
    async with run_app(create_exam_app(collection, create_test_exam(collection)), size=(80, 24)) as driver:
        await driver.wait_for_text(rule)


async def test_input_follows_question_and_long_message_hides_neither(collection, add_deck):
    add_deck(FRACTION_CARD)
    async with run_app(create_exam_app(collection, create_test_exam(collection)), size=(40, 50)) as driver:
        assert driver.find_text("╭")[1] - driver.find_text("What is a third?")[1] == 2
        await driver.press("1", "/", "enter")
        await driver.wait_for_words("Enter again keeps it", "What is a third?", "│ 1/")


async def test_wide_report_previews_solution_under_cursor(collection, add_deck):
    add_deck(ARITHMETIC_CARD + CHOICE_CARD)
    exam = submit_test_exam(collection, {"times 7": ["13"]}, question_count=2)
    arithmetic_key, choice_key = "gG" if "times 7" in exam.questions[0].question.text else "Gg"
    async with run_app(create_exam_app(collection, exam), size=(160, 50)) as driver:
        await driver.press(arithmetic_key)
        await driver.wait_for_words("You added", "Seven lots of 6 make 42")
        await driver.press(choice_key)
        await driver.wait_for_words("No answer", "nine")
        assert "Seven lots" not in driver.text
