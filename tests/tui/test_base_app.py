import os
import re
import signal
from pathlib import Path

from quizapp.tui.app import QuizApp
from tests.support.study import build_numbered_deck_text
from tests.support.terminal import TerminalProcess
from tests.tui.driver import QUIZAPP_COMMAND, read_terminal_until, run_app

REVIEW_COMMAND = [*QUIZAPP_COMMAND, "review"]
LEAVE_ALTERNATE_SCREEN = b"\x1b[?1049l"


def get_style_codes(terminal):
    return {code for codes in re.findall(rb"\x1b\[([\d;]+)m", terminal.output) for code in codes.split(b";")}


async def test_notification_is_dismissed_by_next_card(collection, add_deck):
    add_deck(build_numbered_deck_text(3))
    async with run_app(QuizApp(collection), notifications=True) as driver:
        await driver.press("enter", "b")
        await driver.wait_for_text("Buried until tomorrow.")
        await driver.press("space", "3")
        assert driver.notification_messages == []
        await driver.wait_until(lambda: "Buried until tomorrow." not in driver.text)


def test_no_color_emits_no_color_codes_and_keeps_cursors(collection, add_deck):
    add_deck(build_numbered_deck_text(3))
    with TerminalProcess(QUIZAPP_COMMAND, NO_COLOR="1", COLORTERM="truecolor") as terminal:
        terminal.wait_for_text("All decks")
        terminal.send_keys("b")
        terminal.wait_for_text("▌   Question 1?")
        read_terminal_until(terminal, lambda: b"7" in get_style_codes(terminal))  # the text cursor, in reverse video
        terminal.wait_until_idle(0.2)
    assert all(int(code) < 30 or code in (b"39", b"49") for code in get_style_codes(terminal))


def test_sigterm_restores_terminal(collection, add_deck):
    add_deck(build_numbered_deck_text(1))
    with TerminalProcess(REVIEW_COMMAND) as terminal:
        terminal.wait_for_text("Question 1?")
        terminal.process.send_signal(signal.SIGTERM)
        read_terminal_until(terminal, lambda: LEAVE_ALTERNATE_SCREEN in terminal.output)


def test_app_exits_when_terminal_closes_without_sighup(collection, add_deck):
    add_deck(build_numbered_deck_text(1))
    with TerminalProcess(REVIEW_COMMAND) as terminal, Path(os.devnull).open() as null_device:
        terminal.wait_for_text("Question 1?")
        os.dup2(null_device.fileno(), terminal.master_fd)
        assert terminal.process.wait(timeout=30) is not None
