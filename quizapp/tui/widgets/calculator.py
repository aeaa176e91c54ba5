"""The calculator dialog. It covers only the bottom of the screen, so the question stays visible."""

from typing import override

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from quizapp.expr import ExpressionError, evaluate_calculator_input
from quizapp.tui.base_app import BaseApp
from quizapp.tui.widgets.answer_input import TextInput
from quizapp.tui.widgets.bars import KeyBindingBar
from quizapp.tui.widgets.markdown import MUTED_STYLE, WARNING_STYLE, render_plain_text


def open_calculator(target: Input, *, allow_bounds: bool) -> None:
    """Open the calculator, and insert its result at the cursor of `target`."""
    dialog = CalculatorDialog(allow_bounds=allow_bounds)
    target.app.push_screen(dialog, lambda result: target.insert_text_at_cursor(result or ""))


def open_standalone_calculator(app: BaseApp) -> None:
    """Open the calculator, and copy its result to the clipboard."""

    def copy_result(result: str | None) -> None:
        if result:
            app.copy_to_clipboard(result)
            app.show_notification(f"Copied {result}")

    app.push_screen(CalculatorDialog(allow_bounds=True, submit_label="Copy the result"), copy_result)


class CalculatorDialog(ModalScreen[str | None]):
    """Returns the result, or None if canceled. `allow_bounds` enables the functions of `quizapp.bounds`."""

    DEFAULT_CSS = """
    CalculatorDialog { align: center bottom; background: transparent; }
    CalculatorDialog > Vertical { height: auto; max-width: 100; padding: 0 2; background: $surface; }
    CalculatorDialog Static { height: auto; min-height: 2; max-height: 8; padding: 0 2; }
    """
    BINDINGS = [Binding("escape,ctrl+l", "dismiss", "Close")]

    def __init__(self, *, allow_bounds: bool, submit_label: str = "Use the result") -> None:
        super().__init__()
        self._allow_bounds, self._submit_label = allow_bounds, submit_label

    @override
    def compose(self) -> ComposeResult:
        title = "Calculator" if self._allow_bounds else "Calculator: arithmetic only"
        yield Vertical(TextInput(self._submit_label, "sqrt(ln(2/0.05) / (2*1000))", title), Static())
        yield KeyBindingBar()

    @on(Input.Changed)
    def _show_result(self, event: Input.Changed) -> None:
        event.stop()
        self.query_one(Static).update(self._render_result(event.value) if event.value.strip() else "")

    @on(Input.Submitted)
    def _submit_result(self, event: Input.Submitted) -> None:
        event.stop()
        try:
            result = evaluate_calculator_input(event.value, allow_bounds=self._allow_bounds).result_text
        except ExpressionError:
            return  # the error is already displayed
        if self.is_active:
            self.dismiss(result.partition(" (")[0])

    def _render_result(self, expression: str) -> Content:
        try:
            calculation = evaluate_calculator_input(expression, allow_bounds=self._allow_bounds)
        except ExpressionError as error:
            return render_plain_text(str(error), WARNING_STYLE)
        result = render_plain_text(f"= {calculation.result_text}\n", "bold")
        return result + render_plain_text(calculation.read_as, MUTED_STYLE)
