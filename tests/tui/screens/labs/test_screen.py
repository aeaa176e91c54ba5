import asyncio

import pytest
from textual import events

from quizapp.labs.registry import LAB_REGISTRY, get_lab_info
from quizapp.tui.app import QuizApp
from quizapp.tui.screens.labs.screen import LabMenuScreen, LabScreen
from tests.support.terminal import TerminalProcess
from tests.tui.driver import QUIZAPP_COMMAND, run_app


def create_lab_app(collection, name):
    return QuizApp(collection, lambda: LabScreen(get_lab_info(name)))


async def test_menu_opens_every_lab_and_its_table(collection):
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("l")
        for number, lab in enumerate(LAB_REGISTRY, 1):
            await driver.press(str(number))
            await driver.wait_for_text(f"Labs › {lab.title}", "? Help")
            await driver.press("t")
            await driver.wait_for_text(f"{lab.title} › Table")
            await driver.press("escape", "escape")


async def test_menu_previews_lab_under_cursor(collection):
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("l")
        await driver.wait_for_text("Chebyshev")
        await driver.press("slash", *"coins", "enter")
        await driver.wait_for_text("P(some coin is all heads)")


async def test_menu_can_close_while_preview_loads(collection):
    async with run_app(QuizApp(collection)) as driver:
        for delay_seconds in (0, 0.005, 0.01, 0.02, 0.04):
            await driver.app.push_screen(LabMenuScreen())
            await asyncio.sleep(delay_seconds)
            await driver.app.pop_screen()
        await driver.wait_until_idle()
    assert not driver.app.return_code


async def test_g_selects_first_and_last_control(collection):
    async with run_app(create_lab_app(collection, "coins")) as driver:
        await driver.press("G")
        await driver.wait_for_text("▌Rooms")
        await driver.press("g")
        await driver.wait_for_text("▌Coins")


async def test_keys_step_set_reseed_and_reset_controls(collection):
    async with run_app(create_lab_app(collection, "coins")) as driver:
        await driver.wait_for_text("0.6236")
        await driver.press("right", "right")
        await driver.wait_for_text("1.953 vacuous")
        await driver.press("5", "1", "backspace", "0", "enter", "down", "left", "left")
        await driver.wait_for_text("0.1777")
        await driver.press("0", "enter")
        assert "from 1 to 100" in driver.notification_messages[0]
        await driver.press("7", "escape", "r")
        await driver.wait_for_text("seed 2", "0.1777")
        await driver.press("z")
        await driver.wait_for_text("0.6236")


async def test_mouse_steps_and_drags_slider_and_moves_plot_marker(collection):
    async with run_app(create_lab_app(collection, "budget")) as driver:
        x, y = driver.find_text("▸")
        await driver.pilot.click(offset=(x, y))
        await driver.wait_for_text("A: 220")
        await driver.pilot.mouse_down(offset=(x - 3, y))
        await driver.pilot.hover(offset=(x + 30, y - 5))
        await driver.pilot.mouse_up(offset=(x + 30, y - 5))
        await driver.wait_for_text("A: 1,221")
        await driver.pilot.click(offset=(driver.find_text(" 1000  ")[0] + 3, 4))
        await driver.wait_for_text("A: 530")


async def test_ghost_pair_swaps_by_mouse_and_by_keyboard(collection):
    async with run_app(create_lab_app(collection, "ghost")) as driver:
        await driver.press("right")
        await driver.wait_for_text("24 of 64")
        await driver.pilot.click(offset=driver.find_text("200"))
        await driver.wait_for_text("↕")
        assert driver.find_text("200")[1] == driver.find_text("Ghost  ")[1]
        await driver.press("space")
        await driver.wait_until(lambda: driver.find_text("200")[1] == driver.find_text("Sample  ")[1])


async def test_memorizer_exceeds_bound(collection):
    async with run_app(create_lab_app(collection, "erm")) as driver:
        await driver.wait_for_text("✓ Within bound")
        await driver.press("down", "right")
        await driver.wait_for_text("✗ Exceeds bound", "1.35 vacuous", "doesn't apply")
        await driver.press("down", "down", "end")
        await driver.wait_for_text("✓ Within bound")


async def test_key_burst_is_applied_in_full_with_few_redraws(collection, monkeypatch):
    async with run_app(create_lab_app(collection, "coins")) as driver:
        lab, frames = driver.app.screen.lab, []
        build_view = lab.build_view
        monkeypatch.setattr(lab, "build_view", lambda is_large: frames.append(is_large) or build_view(is_large))
        for _ in range(100):
            driver.app.post_message(events.Key("r", "r"))
        await driver.wait_for_text("seed 101")
        assert len(frames) < 25


async def test_key_burst_is_applied_in_order(collection):
    async with run_app(create_lab_app(collection, "budget")) as driver:
        for key in ("down", "2", "circumflex_accent", "2", "0", "enter", "up", "right"):
            driver.app.post_message(events.Key(key, None))
        await driver.wait_for_text("658")


async def test_plot_redraws_on_resize_and_theme_change(collection):
    async with run_app(create_lab_app(collection, "envelope")) as driver:
        await driver.pilot.resize_terminal(200, 60)
        await driver.wait_for_text("at some flip so far")
        driver.app.theme = "quizapp-light"
        await driver.pilot.resize_terminal(40, 12)
        await driver.wait_for_text("Band")
        await driver.pilot.resize_terminal(80, 24)
        await driver.wait_for_text("0.04629")
        assert driver.app.screen.get_style_at(2, 5).bgcolor.triplet.hex == "#fbfaf7"
        await driver.click_text("Table")
        await driver.wait_for_text("9.155e-5")


def test_unknown_lab_name_error_lists_labs(run_cli):
    result = run_cli("lab", "dice")
    assert result.exit_code == 1
    assert all(lab.name in result.output for lab in LAB_REGISTRY)


@pytest.mark.parametrize(("arguments", "expected_text"), [([], "The ghost sample"), (["coins"], "0.6236")])
def test_lab_command_opens_menu_or_named_lab(collection, arguments, expected_text):
    with TerminalProcess([*QUIZAPP_COMMAND, "lab", *arguments]) as terminal:
        terminal.wait_for_text(expected_text)
