"""The base class of every full screen, its layout containers, and the screen that shows help."""

import asyncio
from collections.abc import Callable
from typing import ClassVar, override

from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalGroup
from textual.widget import Widget

from quizapp.collection.collection import Collection
from quizapp.errors import QuizappError
from quizapp.tui.base_app import BaseApp
from quizapp.tui.textual_patches import PatchedScreen
from quizapp.tui.widgets.bars import DEFAULT_PINNED_ACTIONS, KeyBindingBar, TitleBar
from quizapp.tui.widgets.markdown import MarkdownView, ScrollPane, TextBlock

MIN_WIDE_WIDTH = 140

# For screens whose `ScrollPane` cannot take the focus.
SCROLL_BINDINGS = (
    Binding("up,k", "scroll_panes(-1)", show=False),
    Binding("down,j", "scroll_panes(1)", show=False),
    Binding("pageup", "scroll_panes(-10)", show=False, priority=True),
    Binding("pagedown", "scroll_panes(10)", show=False, priority=True),
)

_GLOBAL_KEYS_HELP = """
| Everywhere | |
|---|---|
| Escape | Go back |
| j and k, g and G | In a list: down and up, the first and the last row |
| / | In a list: find a row by its text |
| ? or F1 | This help |
| Ctrl+P | Commands and themes |
| Ctrl+Q | Quit. Every answer is saved as it is given. |
"""


class BaseScreen(PatchedScreen):
    """A title bar, a centered body and a key binding bar.

    Subclasses implement `compose_body` and set `HELP_MARKDOWN`. Setting `ALLOW_PALETTE_NAVIGATION` to False
    removes the command palette's commands that would leave the screen. `PINNED_ACTIONS` keep their position
    at the right of the key binding bar; `check_action` can return None to dim one instead of hiding it.
    From `MIN_WIDE_WIDTH` columns, the screen has the class `-wide`.
    """

    HELP_MARKDOWN: ClassVar[str] = ""
    ALLOW_PALETTE_NAVIGATION: ClassVar[bool] = True
    PINNED_ACTIONS: ClassVar[tuple[str, ...]] = DEFAULT_PINNED_ACTIONS
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (MIN_WIDE_WIDTH, "-wide")]
    DEFAULT_CSS = """
    BaseScreen { align: center middle; }
    BaseScreen.-wide Panel { border: round $foreground 30%; border-title-color: $foreground-muted; }
    BaseScreen.-wide Panel:focus-within { border: round $primary; border-title-color: $text-primary; }
    """
    BINDINGS = [
        Binding("escape", "back", "Back"),
        Binding("question_mark,f1", "help", "Help"),
        Binding("slash", "find", show=False, priority=True),  # not on the list, so that a screen can rebind it
    ]

    def __init__(self, title: str = "", status: str = "") -> None:
        super().__init__()
        self.title_bar = TitleBar(title, status)

    @property
    def base_app(self) -> BaseApp:
        assert isinstance(self.app, BaseApp)
        return self.app

    @override
    def compose(self) -> ComposeResult:
        # If the first resize added this class, it would restyle every widget before the first paint.
        breakpoints = self.HORIZONTAL_BREAKPOINTS or []
        self.add_class(*[name for min_width, name in breakpoints if self.app.size.width >= min_width][-1:])
        yield self.title_bar
        yield from self.compose_body()
        yield KeyBindingBar(self.PINNED_ACTIONS)

    def compose_body(self) -> ComposeResult:
        """Yield the widgets between the title bar and the key binding bar."""
        raise NotImplementedError

    def action_back(self) -> None:
        self.base_app.dismiss_notifications()
        self.base_app.navigate_back()

    def action_help(self) -> None:
        self.app.push_screen(TextViewerScreen("Help", self.HELP_MARKDOWN + _GLOBAL_KEYS_HELP))

    async def action_find(self) -> None:
        """Run the focused widget's `find` action. Without one, pass the key on: a text input needs it."""
        if not (self.focused and await self.app.run_action("find", self.focused)):
            raise SkipAction

    def action_scroll_panes(self, line_count: int) -> None:
        for pane in self.query(ScrollPane):
            pane.scroll_relative(y=line_count, immediate=True)

    def load_in_background[T](
        self, collection: Collection, load: Callable[[Collection], T], on_loaded: Callable[[T], None]
    ) -> None:
        """Call `load` in a thread with its own connection to `collection`, and pass the result to `on_loaded`.

        `on_loaded` is skipped if the screen closes or another load starts first.
        """

        def load_in_thread() -> T:
            with collection.open_in_current_thread() as thread_collection:
                return load(thread_collection)

        async def run_load() -> None:
            await self.wait_for_refresh()  # the thread would compete with the first paint
            try:
                result = await asyncio.to_thread(load_in_thread)
            except QuizappError as error:
                self.base_app.report_error(error)
            else:
                self.call_later(on_loaded, result)

        self.run_worker(run_load(), exclusive=True)

    def import_in_background(self, get_lazy_imports: Callable[[], object]) -> None:
        """Call `get_lazy_imports` in a thread, so that the lazy names it mentions load before they are needed."""

        async def run_imports() -> None:
            await self.wait_for_refresh()
            await asyncio.to_thread(get_lazy_imports)

        self.run_worker(run_imports(), group="imports")


class ScreenBody(Vertical):
    """The standard body of a screen: a column of full height, and of a width that suits prose."""

    DEFAULT_CSS = """
    ScreenBody { max-width: 100; padding: 1 1 0 2; }
    ScreenBody ButtonRow { margin: 1 1 1 0; }
    """


class WideScreenBody(ScreenBody):
    """The body of a screen of tables, charts or side-by-side panes, which use a wide terminal."""

    DEFAULT_CSS = "WideScreenBody { max-width: 160; }"


class Panel(Vertical):
    """A container that has a border and a `title` in a wide terminal, where several are side by side."""

    def __init__(self, title: str, *children: Widget, id: str | None = None) -> None:
        super().__init__(*children, id=id)
        self.border_title = title


class MessageBody(VerticalGroup):
    """The body of a screen that shows a short message above its buttons."""

    DEFAULT_CSS = """
    MessageBody { max-width: 60; padding: 0 2; }
    MessageBody ButtonRow { margin-top: 1; }
    """


class TextViewerScreen(BaseScreen):
    """Scrollable read-only text, such as help or a list of errors."""

    DEFAULT_CSS = "TextViewerScreen ScrollPane { max-width: 100; padding: 1 1 0 2; }"
    BINDINGS = [Binding("space", "page_down", "More"), Binding("q", "back", show=False)]

    def __init__(self, title: str, *blocks: TextBlock) -> None:
        super().__init__(title)
        self._pane = ScrollPane(MarkdownView(*blocks))

    @override
    def compose_body(self) -> ComposeResult:
        yield self._pane

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "help"

    @override
    def action_page_down(self) -> None:
        self._pane.scroll_page_down()
