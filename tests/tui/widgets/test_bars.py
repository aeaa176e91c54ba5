from textual.binding import Binding
from textual.widgets import Input

from quizapp.tui.app import QuizApp
from quizapp.tui.base_app import BaseApp
from quizapp.tui.base_screen import BaseScreen
from quizapp.tui.widgets.bars import render_count_bar
from tests.support.study import build_numbered_deck_text, get_cards_by_question
from tests.tui.driver import run_app


class ManyKeysScreen(BaseScreen):
    PINNED_ACTIONS = ("undo", *BaseScreen.PINNED_ACTIONS)
    BINDINGS = (Binding("u", "undo", "Undo"), *(Binding(key, f"pick({key!r})", f"Item {key}") for key in "abcdefghi"))
    picked_key = None

    def compose_body(self):
        return []

    def check_action(self, action, parameters):
        return None if action == "undo" else action != "pick" or self.picked_key is None

    def action_pick(self, key):
        self.picked_key = key
        self.refresh_bindings()


async def test_key_bar_keeps_gaps_and_pinned_keys():
    async with run_app(BaseApp()) as driver:
        await driver.app.push_screen(screen := ManyKeysScreen())
        await driver.wait_for_text("a Item a   b Item b   c Item c   d Item d         u Undo   esc Back   ? Help")
        pinned_position = driver.find_text("u Undo")
        await driver.click_text("c Item c")
        await driver.wait_until(lambda: "Item" not in driver.text)
        assert screen.picked_key == "c"
        assert driver.find_text("u Undo") == pinned_position


async def test_key_order_does_not_depend_on_focus():
    class InputScreen(BaseScreen):
        # `Input` binds Ctrl+E too.
        BINDINGS = (Binding("ctrl+n", "notes", "Notes"), Binding("ctrl+e", "edit", "Edit", priority=True))

        def compose_body(self):
            yield Input()

    async with run_app(BaseApp()) as driver:
        await driver.app.push_screen(InputScreen())
        await driver.wait_for_text("f1 Help")
        assert "^n Notes   ^e Edit" in driver.text


async def test_double_click_reveals_answer_without_rating(collection, add_deck):
    add_deck(build_numbered_deck_text(2))
    async with run_app(QuizApp(collection)) as driver:
        await driver.press("enter")
        await driver.pilot.click("ButtonRow", times=2)
        await driver.wait_for_text("Answer 1")
    assert [card.scheduling_state.review_count for card in get_cards_by_question(collection).values()] == [0, 0]


def test_count_bar_is_to_scale_and_shows_any_nonzero_count():
    bars = [render_count_bar(count, max_count=1000, width=4, style="").plain for count in (0, 1, 500, 1000)]
    assert bars == ["", "▏", "██", "████"]
