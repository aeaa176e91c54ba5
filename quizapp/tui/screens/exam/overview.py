"""The overview of an exam in progress, from which it is submitted."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import override

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from quizapp.study.exams.formatting import format_remaining_time
from quizapp.study.exams.session import ExamQuestion, ExamSession
from quizapp.study.formatting import format_count
from quizapp.tui.base_screen import BaseScreen, Panel, WideScreenBody
from quizapp.tui.screens.exam.formatting import render_question_summary
from quizapp.tui.widgets.bars import ButtonRow, ButtonSpec
from quizapp.tui.widgets.list_view import VirtualList
from quizapp.tui.widgets.markdown import MUTED_STYLE, WARNING_STYLE, BlockGroup, MarkdownView, fit_to_width


class ExamOverviewScreen(BaseScreen):
    """Lists the status of every question. `go_to_question` takes a question index and a step index."""

    HELP_MARKDOWN = """
| Key | |
|---|---|
| ↑ ↓ and Enter | Go to a question |
| Ctrl+S | Submit. No answer can be changed afterwards. |
"""
    ALLOW_PALETTE_NAVIGATION = False
    DEFAULT_CSS = "ExamOverviewScreen MarkdownView { margin: 0 0 1 2; }"
    BINDINGS = [
        Binding("enter", "open_question", "Go to question", priority=True),
        Binding("ctrl+s", "submit_exam", "Submit", priority=True),
        Binding("ctrl+r", "back", show=False),
    ]

    def __init__(
        self, exam: ExamSession, go_to_question: Callable[[int, int], None], submit_exam: Callable[[], None]
    ) -> None:
        super().__init__()
        self._exam, self._go_to_question, self._submit_exam = exam, go_to_question, submit_exam
        self._first_unparsable_steps = {
            item: step_index
            for item in exam.questions
            for step_index in reversed(range(len(item.row.responses)))
            if item.get_parse_error(step_index)
        }
        self._question_list = VirtualList(cache(self._render_question_row), click_action="open_question")

    @override
    def compose_body(self) -> ComposeResult:
        buttons = ButtonRow(
            ButtonSpec(label="Go to question", caption="Enter", action="open_question"),
            ButtonSpec(label="Submit", caption="Ctrl+S", action="submit_exam", color="success"),
        )
        summary = MarkdownView(BlockGroup(self._render_summary()))
        yield WideScreenBody(summary, Panel("Questions", self._question_list), buttons)

    def on_mount(self) -> None:
        initial_item = next(iter(self._first_unparsable_steps), self._exam.current_question)
        self._question_list.set_row_count(len(self._exam.questions), initial_item.row.index)
        self._update_title()
        self.set_interval(0.25, self._update_title)

    def action_open_question(self) -> None:
        if self.is_active:
            item = self._exam.questions[self._question_list.cursor_index]
            self.app.pop_screen()
            self._go_to_question(item.row.index, self._first_unparsable_steps.get(item, 0))

    def action_submit_exam(self) -> None:
        self._submit_exam()

    def _update_title(self) -> None:
        self.title_bar.set_text("Overview", format_remaining_time(self._exam))

    def _render_summary(self) -> Iterator[Content]:
        items = self._exam.questions
        answered_count = sum(item.answered_step_count == len(item.row.responses) for item in items)
        flagged_count = sum(item.row.is_flagged for item in items)
        suffix = f", {flagged_count} flagged" if flagged_count else ""
        yield Content.styled(f"{answered_count} of {len(items)} answered{suffix}", "bold")
        if error_count := len(self._first_unparsable_steps):
            warning = f"{format_count(error_count, 'answer')} cannot be read, and would earn no points."
            yield Content.styled(warning, WARNING_STYLE)

    def _render_question_row(self, index: int, width: int) -> Content:
        item = self._exam.questions[index]
        flag = ("⚑ " if item.row.is_flagged else "  ", "bold $text-accent")
        status = fit_to_width(self._render_status(item), 16)
        return Content.assemble(f"{index + 1:>3} ", flag, status, render_question_summary(item))

    def _render_status(self, item: ExamQuestion) -> Content:
        answered_count, step_count = item.answered_step_count, len(item.row.responses)
        if item in self._first_unparsable_steps:
            return Content.styled("cannot be read", "bold $text-warning")
        if answered_count < step_count:
            text = f"{answered_count} of {step_count} parts" if answered_count else "not answered"
            return Content.styled(text, MUTED_STYLE)
        has_precision_reminder = any(map(item.get_reminder, range(step_count)))
        return Content.styled("check precision" if has_precision_reminder else "answered", "$text-primary")
