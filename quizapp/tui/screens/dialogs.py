"""Modal dialogs that several screens share."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, override

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalGroup
from textual.content import Content
from textual.screen import ModalScreen, Screen
from textual.widgets import Input

from quizapp.collection.collection import Collection
from quizapp.collection.editing.read_only import ReadOnlyDeckError, create_editable_copy
from quizapp.errors import FatalError, QuizappError
from quizapp.tui.widgets.bars import ButtonRow, ButtonSpec, KeyBindingBar
from quizapp.tui.widgets.markdown import (
    MUTED_STYLE,
    WARNING_STYLE,
    BlockGroup,
    MarkdownView,
    ScrollPane,
    fit_to_width,
    join_lines,
    render_plain_text,
)
from quizapp.tui.widgets.name_input import DISMISS_COMPLETION_HINT, NameInput

_STATUS_LINE_COUNT = 5

type Callback = Callable[[], object]


class BaseDialog(ModalScreen[None]):
    """A box with a `heading`, over the current screen. Subclasses implement `compose_body`."""

    DEFAULT_CSS = """
    BaseDialog { align: center middle; }
    BaseDialog > VerticalGroup { max-width: 68; padding: 1 2; border: round $primary; background: $surface; }
    BaseDialog ScrollPane { height: auto; max-height: 55vh; scrollbar-gutter: auto; }
    BaseDialog ButtonRow, BaseDialog TextInput { margin-top: 1; }
    """
    BINDINGS = [Binding("escape", "back", "Cancel")]

    def __init__(self, heading: str, text: str = "") -> None:
        super().__init__()
        self._message_view = MarkdownView(render_plain_text(heading, "bold"), render_plain_text(text))

    @override
    def compose(self) -> ComposeResult:
        yield VerticalGroup(ScrollPane(self._message_view, can_focus=False), *self.compose_body())
        yield KeyBindingBar()

    def compose_body(self) -> ComposeResult:
        """Yield the widgets below the heading and the text."""
        raise NotImplementedError

    def action_back(self) -> None:
        self.app.pop_screen()


class ConfirmDialog(BaseDialog):
    """Asks for confirmation. It closes before it calls `on_confirm` or `on_cancel`, which may raise QuizappError."""

    BINDINGS = [Binding("enter", "confirm", "Confirm")]

    def __init__(
        self,
        heading: str,
        text: str,
        confirm_label: str,
        on_confirm: Callback,
        on_cancel: Callback = lambda: None,
        *,
        is_destructive: bool = False,
    ) -> None:
        super().__init__(heading, text)
        self._confirm_label, self._confirm_callback, self._cancel_callback = confirm_label, on_confirm, on_cancel
        self._confirm_color = "error" if is_destructive else "primary"

    @override
    def compose_body(self) -> ComposeResult:
        yield ButtonRow(
            ButtonSpec(label=self._confirm_label, caption="Enter", action="confirm", color=self._confirm_color),
            ButtonSpec(label="Cancel", caption="Esc", action="back", color="secondary"),
        )

    def action_confirm(self) -> None:
        self.app.pop_screen()
        self._confirm_callback()

    @override
    def action_back(self) -> None:
        super().action_back()
        self._cancel_callback()


class PromptDialog(BaseDialog):
    """Asks for one line of text, starting from `value` and completing from `names`, as `NameInput` does.

    `describe_value` returns a line to show below the text as it is typed, or raises QuizappError to show none.
    The dialog closes before it passes the stripped text to `on_submit`. If that raises QuizappError, it reopens
    with the same text and the `error_message`.
    """

    DEFAULT_CSS = "PromptDialog #status { padding: 0 2; }"

    def __init__(
        self,
        heading: str,
        submit_label: str,
        on_submit: Callable[[str], object],
        *,
        text: str = "",
        value: str = "",
        placeholder: str = "",
        names: Sequence[str] = (),
        is_multiple: bool = False,
        describe_value: Callable[[str], str] | None = None,
        error_message: str = "",
    ) -> None:
        super().__init__(heading, text)
        self._create_copy = partial(
            PromptDialog,
            heading,
            submit_label,
            on_submit,
            text=text,
            placeholder=placeholder,
            names=names,
            is_multiple=is_multiple,
            describe_value=describe_value,
        )
        self._submit_callback, self._initial_value, self._error_message = on_submit, value, error_message
        self._describe_value = describe_value
        self._name_input = NameInput(submit_label, names, placeholder, is_multiple=is_multiple)
        self._status_view = MarkdownView(id="status")
        self._status_view.styles.min_height = min(len(names) + 1, _STATUS_LINE_COUNT)  # so the dialog does not jump

    @override
    def compose_body(self) -> ComposeResult:
        yield from (self._name_input, self._status_view)

    def on_mount(self) -> None:
        self._name_input.insert_text_at_cursor(self._initial_value)
        self._name_input.dismiss_completion()
        if not self._error_message:  # typing replaces an initial value, but corrects a rejected one
            self._name_input.select_all()
        self._update_status()

    def action_submit(self) -> None:
        value, app = self._name_input.value, self.app
        if not value.strip():
            return
        app.pop_screen()
        try:
            self._submit_callback(value.strip())
        except FatalError:
            raise
        except QuizappError as error:
            app.push_screen(self._create_copy(value=value, error_message=str(error)))

    @on(Input.Submitted)
    async def _handle_submit(self, event: Input.Submitted) -> None:
        event.stop()
        if self.is_active:  # a second Enter may already be queued
            await self.app.run_action("submit", self)

    @on(Input.Changed)
    def _update_status(self) -> None:
        name_input, message = self._name_input, Content()
        if self._error_message and name_input.value == self._initial_value:
            message = render_plain_text(self._error_message, WARNING_STYLE)
        elif self._describe_value and name_input.value.strip():
            with suppress(QuizappError):
                message = render_plain_text(self._describe_value(name_input.submitted_value.strip()), "$text-secondary")
            if name_input.is_completion_pending:
                message += render_plain_text(f". {DISMISS_COMPLETION_HINT}.", MUTED_STYLE)
        line_count = _STATUS_LINE_COUNT - bool(message)
        matches = name_input.find_matches()
        match_list = partial(_render_matches, matches, name_input.current_name, line_count) if matches else ""
        self._status_view.set_blocks(BlockGroup([message, match_list]))
        self.refresh_bindings()


def run_or_offer_copy(screen: Screen[Any], collection: Collection, operation: Callback) -> None:
    """Call `operation`. If it meets a read-only deck, offer to copy that deck and then call it again.

    `operation` may thus run after this returns, so it must include whatever follows the edit.
    """
    try:
        operation()
    except ReadOnlyDeckError as error:
        source = error.source

        def copy_and_retry() -> None:
            create_editable_copy(collection, source)
            run_or_offer_copy(screen, collection, operation)

        screen.app.push_screen(create_copy_dialog(str(error), copy_and_retry))


def create_copy_dialog(read_only_reason: str, on_confirm: Callback) -> ConfirmDialog:
    """Return the dialog that offers an editable copy of a deck that is read-only for `read_only_reason`."""
    return ConfirmDialog("Edit your own copy?", read_only_reason, "Copy and edit", on_confirm)


def _render_matches(matches: list[str], current_name: str, line_count: int, width: int) -> Content:
    """Render `line_count` of `matches`, one on each line, scrolled so that `current_name` is visible."""
    start = max(0, matches.index(current_name) + 1 - line_count) if current_name in matches else 0
    return join_lines(
        fit_to_width(render_plain_text(name, "bold $text-primary" if name == current_name else MUTED_STYLE), width)
        for name in matches[start : start + line_count]
    )
