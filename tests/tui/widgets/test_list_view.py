import pytest
from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Input

from quizapp.tui.base_app import BaseApp
from quizapp.tui.base_screen import BaseScreen
from quizapp.tui.widgets.list_view import VirtualList
from tests.tui.driver import run_app

ROWS = ["Algebra", "Jazz [b]", "Geometry", "Straße", "Linear algebra", *(f"Row {number}" for number in range(5, 60))]


class ListScreen(BaseScreen):
    BINDINGS = (Binding("enter,a", "app.quit", priority=True),)  # the find prompt must not trigger these

    def compose_body(self):
        yield VirtualList(lambda index, width: Content(ROWS[index]))

    def on_mount(self):
        self.query_one(VirtualList).set_row_count(len(ROWS))


class ListApp(BaseApp):
    def on_mount(self):
        self.push_screen(ListScreen())


def get_cursor_row(driver):
    return next(line[2:].strip(" ▁▂▃▄▅▆▇") for line in driver.text.splitlines() if line.startswith("▌ "))


async def test_vi_keys_move_cursor():
    async with run_app(ListApp()) as driver:
        for key, expected_row in [("j", "Jazz [b]"), ("G", "Row 59"), ("k", "Row 58"), ("g", "Algebra")]:
            await driver.press(key)
            assert get_cursor_row(driver) == expected_row


@pytest.mark.parametrize(
    ("keys", "expected_index"),
    [
        (["/", *"alg", "down", "enter"], 0),
        (["/", *"row", "up", "enter"], 59),
        (["/", *"ÁLG", "enter"], 4),  # the search starts at the cursor
        (["/", *"[b", "enter"], 1),
        (["/", *"asse", "enter"], 3),
        (["/", *"3x", "backspace", "7", "enter"], 37),
        (["/", *"37", "escape"], 2),
    ],
)
async def test_find_moves_cursor_to_match(keys, expected_index):
    async with run_app(ListApp()) as driver:
        screen = driver.app.screen
        screen.query_one(VirtualList).move_cursor_to(2)
        for key in keys:  # without a pause, as over a slow connection
            driver.app.post_message(events.Key("slash" if key == "/" else key, key if len(key) == 1 else None))
        await driver.wait_until_idle()
        await driver.wait_until(lambda: driver.app.screen is screen)
        assert screen.query_one(VirtualList).cursor_index == expected_index
        assert driver.app.return_code is None


async def test_slash_is_typed_into_text_input():
    async with run_app(ListApp()) as driver:
        await driver.app.screen.mount(text_input := Input())
        driver.app.screen.set_focus(text_input)
        await driver.press("1", "/", "2")
        assert text_input.value == "1/2"


async def test_find_reports_no_match():
    async with run_app(ListApp()) as driver:
        await driver.press("slash", "q")
        await driver.wait_for_words("Find: q▏ No match")


async def test_notification_shortens_list_and_covers_no_row():
    async with run_app(ListApp(), notifications=True) as driver:
        await driver.press("G")
        driver.app.show_notification("First line\nSecond line")
        await driver.wait_for_text("Second line")
        await driver.wait_until_idle()
        assert driver.find_text("Row 59")[1] == 20
        assert driver.find_text("First line")[1] == 21
        assert driver.find_text("esc Back")[1] == 23


async def test_dismissed_and_expired_notifications_return_their_rows():
    async with run_app(ListApp(), notifications=True) as driver:
        driver.app.show_notification("Suspended")
        await driver.wait_for_text("Suspended")
        driver.app.dismiss_notifications()
        driver.app.notify("Saved", timeout=0.3)
        await driver.wait_for_text("Saved")
        await driver.wait_until(lambda: "Suspended" not in driver.text)
        await driver.wait_until(lambda: "Saved" not in driver.text)
        await driver.wait_until_idle()
        await driver.wait_for_text("Row 21")
