"""The dialog that offers a list of choices, and the base class of the screens that are a list of options."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import override

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding

from quizapp.collection.collection import Collection
from quizapp.errors import FatalError, QuizappError
from quizapp.tui.base_screen import BaseScreen, ScreenBody
from quizapp.tui.screens.dialogs import BaseDialog
from quizapp.tui.widgets.list_view import VirtualList
from quizapp.tui.widgets.markdown import (
    MUTED_STYLE,
    WARNING_STYLE,
    MarkdownView,
    ScrollPane,
    TextBlock,
    render_plain_text,
)
from quizapp.tui.widgets.menu_list import MenuItem, MenuList


class MenuDialog(BaseDialog):
    """Offers `items`. It closes before it calls the `on_select` of the chosen one."""

    DEFAULT_CSS = "MenuDialog MenuList { max-height: 70vh; margin-top: 1; }"
    BINDINGS = [Binding("slash", "find", show=False)]

    def __init__(self, heading: str, items: Sequence[MenuItem], cursor_index: int = 0, *, text: str = "") -> None:
        super().__init__(heading, text)
        self._menu_list, self._items, self._cursor_index = MenuList(), items, cursor_index

    @override
    def compose_body(self) -> ComposeResult:
        yield self._menu_list

    def on_mount(self) -> None:
        self._menu_list.set_items(self._items, self._cursor_index)

    def action_find(self) -> None:
        self._menu_list.action_find()

    def action_select_item(self) -> None:
        self.app.pop_screen()
        self._menu_list.selected_item.on_select()


def create_choice_dialog[T](
    heading: str, values_by_label: Mapping[str, T], current_value: T, on_choice: Callable[[T], object]
) -> MenuDialog:
    """Return a menu of the keys of `values_by_label`, with the cursor on `current_value`."""
    items = [MenuItem(label=label, on_select=partial(on_choice, value)) for label, value in values_by_label.items()]
    values = list(values_by_label.values())
    return MenuDialog(heading, items, values.index(current_value) if current_value in values else 0)


class FormScreen(BaseScreen):
    """A list of options, the description of the selected one, and an output pane. Subclasses call `set_items`."""

    DEFAULT_CSS = """
    FormScreen MenuList { max-height: 50%; }
    FormScreen #description { height: 3; margin: 1 1 0 2; border-bottom: solid $foreground 20%; }
    FormScreen #output { margin-left: 2; }
    """
    BINDINGS = [
        Binding("shift+up", "scroll_panes(-1)", show=False),
        Binding("shift+down", "scroll_panes(1)", show=False),
    ]

    def __init__(self, collection: Collection, title: str) -> None:
        super().__init__(title)
        self.collection = collection
        self.menu_list, self._description_view, self._output_view = (
            MenuList(),
            MarkdownView(id="description"),
            MarkdownView(),
        )
        self._is_busy = False

    @override
    def compose_body(self) -> ComposeResult:
        output_pane = ScrollPane(self._output_view, can_focus=False, id="output")
        yield ScreenBody(self.menu_list, self._description_view, output_pane)

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return None if self._is_busy and action in ("back", "select_item", "reset_values") else True

    def action_select_item(self) -> None:
        self.menu_list.selected_item.on_select()

    def show_output(self, *blocks: TextBlock) -> None:
        self._output_view.set_blocks(*blocks)

    def show_error(self, error: QuizappError) -> None:
        self.show_output(render_plain_text(str(error), WARNING_STYLE))

    def run_task[T](self, status: str, task: Callable[[Collection], T], on_done: Callable[[T], object]) -> None:
        """Show `status` and disable the form while `task` runs in a thread. A QuizappError goes to `show_error`."""

        def try_task(collection: Collection) -> T | QuizappError:
            try:
                return task(collection)
            except QuizappError as error:
                return error
            except OSError as error:
                return QuizappError(f"{error.filename or 'The file'}: {error.strerror or error}.")

        def finish_task(outcome: T | QuizappError) -> None:
            self._set_busy(False)
            self.base_app.key_debouncer.start_debounce()
            if isinstance(outcome, FatalError):
                self.base_app.report_error(outcome)
            elif isinstance(outcome, QuizappError):
                self.show_error(outcome)
            else:
                on_done(outcome)

        self._set_busy(True)
        self.show_output(render_plain_text(status, "bold"))
        self.load_in_background(self.collection, try_task, finish_task)

    def _set_busy(self, is_busy: bool) -> None:
        self._is_busy = is_busy
        self.refresh_bindings()

    @on(VirtualList.CursorMoved)
    def _show_description(self) -> None:
        if self.menu_list.row_count:  # there are none until a screen's first task is done
            description = render_plain_text(self.menu_list.selected_item.description, MUTED_STYLE)
            self._description_view.set_blocks(description, layout=False)
