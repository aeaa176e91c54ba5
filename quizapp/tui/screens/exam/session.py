"""The screens of an unfinished exam: answering, the timeout notice and self-grading."""

from collections.abc import Callable
from contextlib import suppress
from typing import override

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from quizapp.cards.parsing.escaping import escape_markdown
from quizapp.errors import QuizappError
from quizapp.study.exams.formatting import format_remaining_time
from quizapp.study.exams.session import ExamConflictError, ExamSession
from quizapp.tui.base_screen import SCROLL_BINDINGS, BaseScreen, MessageBody
from quizapp.tui.screens.exam.overview import ExamOverviewScreen
from quizapp.tui.screens.exam.widgets import ExamQuestionView, ExamSolutionView, QuestionStatusBar
from quizapp.tui.textual_patches import wait_for_pending_messages
from quizapp.tui.widgets.answer_input import ChoiceList
from quizapp.tui.widgets.bars import ButtonRow, ButtonSpec
from quizapp.tui.widgets.card_panel import CardArea, CardPanel
from quizapp.tui.widgets.markdown import MarkdownView, render_plain_text
from quizapp.tui.widgets.media import MediaGallery
lazy from quizapp.tui.screens.exam.report import ExamReportScreen
lazy from quizapp.tui.widgets.calculator import open_calculator

_TIMER_INTERVAL_SECONDS = 0.25
_TIME_WARNING_SECONDS = 60


def create_exam_stage_screen(exam: ExamSession) -> BaseScreen:
    """Return the screen for the current stage of `exam`: answering, self-grading or the report."""
    if exam.row.is_in_progress:
        return ExamScreen(exam)
    return ExamReportScreen(exam) if exam.row.is_finished else SelfGradingScreen(exam)


class ExamScreen(BaseScreen):
    """Shows one step of an exam at a time, and saves each keystroke.

    Bindings need `priority=True` to run in the order typed when keys arrive quickly. An action that leaves
    the current step first waits for the text input's queued characters, which would otherwise land in the next one.
    """

    HELP_MARKDOWN = """
Nothing is graded until you submit, and any answer can be changed until then. The timer keeps
running while you read this. It stops if you leave, and the exam can be resumed from Home.

| Key | |
|---|---|
| Enter | Continue. If the answer cannot be read you are told why, and Enter again continues anyway. |
| Tab, Shift+Tab | The next or the previous question, or part |
| 1–9, or ↑ ↓ and Space | Pick an option, or the next step. Backspace removes the last one. |
| Ctrl+F | Flag this question, to come back to |
| Ctrl+R | The overview, from which you submit |
| Ctrl+L | The calculator, which has arithmetic only |
| Ctrl+O | Open the question's image or sound in your viewer |
| PgUp PgDn | Scroll a long question |
"""
    ALLOW_PALETTE_NAVIGATION = False
    PINNED_ACTIONS = ("toggle_flag", "open_overview", "back", "help")
    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    ExamScreen ExamQuestionView { padding: 0 1 0 2; }
    ExamScreen.-wide ExamQuestionView { padding: 0 2 1 3; border: round $foreground 20%; }
    """
    BINDINGS = [
        Binding("enter", "confirm_response", "Next", priority=True),
        Binding("tab", "move_step(1)", show=False, priority=True),
        Binding("shift+tab", "move_step(-1)", "Previous", key_display="⇧tab", priority=True),
        Binding("ctrl+r", "open_overview", "Overview", priority=True),
        Binding("ctrl+s", "explain_autosave", show=False, priority=True),
        Binding("ctrl+f", "toggle_flag", "Flag", priority=True),
        Binding("ctrl+l", "open_calculator", "Calc", priority=True),
        Binding("ctrl+o", "open_media", "Open", priority=True),
        *SCROLL_BINDINGS,
        Binding("escape", "back", "Pause"),
        Binding("question_mark,f1", "help", "Help", key_display="f1"),
    ]

    def __init__(self, exam: ExamSession) -> None:
        super().__init__()
        self.session = exam
        self._status_bar = QuestionStatusBar(exam)
        self._question_view = ExamQuestionView(self._status_bar)
        self._step_index = min(exam.current_question.answered_step_count, len(exam.current_question.steps) - 1)
        self._warned_response: str | None = None
        self._has_shown_time_warning = (exam.remaining_seconds or 0) <= _TIME_WARNING_SECONDS
        self._last_error_message = ""
        self._is_open = True

    @override
    def compose_body(self) -> ComposeResult:
        yield CardArea(self._question_view)

    def on_mount(self) -> None:
        self._show_current_step()
        self.session.start_timer()
        self.set_interval(_TIMER_INTERVAL_SECONDS, self._poll_timer)

    def on_unmount(self) -> None:
        if self._is_open:
            with suppress(QuizappError):  # no screen is left to report it on
                self.session.set_response(self._step_index, self._question_view.response)
                self.session.pause_timer()

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        view = self._question_view
        availability = {"open_calculator": view.text_input.display, "open_media": view.media_gallery.has_media}
        return self._is_open and availability.get(action, True)

    async def action_confirm_response(self) -> None:
        """Move to the next step. If the response has a parse error or a reminder, show that first, once."""
        await wait_for_pending_messages(self._question_view.text_input)
        self._save_response()
        item, response = self.session.current_question, self._question_view.response
        warning = item.get_parse_error(self._step_index) or item.get_reminder(self._step_index)
        if warning and response != self._warned_response:
            self._warned_response = response
            message = f"{escape_markdown(warning)} *Enter again keeps it.*"
            self._question_view.answer_input.show_validation_message(message)
        else:
            await self.action_move_step(1)

    async def action_move_step(self, offset: int) -> None:
        """Move to the next or the previous step, across questions. After the last, open the overview."""
        await wait_for_pending_messages(self._question_view.text_input)
        index, items = self.session.row.current_index, self.session.questions
        if 0 <= self._step_index + offset < len(items[index].steps):
            self.action_go_to_question(index, self._step_index + offset)
        elif index + offset == len(items):
            await self.action_open_overview()
        elif index + offset >= 0:
            self.action_go_to_question(index + offset, 0 if offset > 0 else len(items[index + offset].steps) - 1)

    def action_go_to_question(self, index: int, step_index: int = 0) -> None:
        self._save_response()
        self._try_write(lambda: self.session.go_to_question(index))
        self._step_index = step_index
        self._show_current_step()

    def action_toggle_flag(self) -> None:
        self._try_write(self.session.toggle_flag)
        self._update_title()
        self._status_bar.refresh()

    async def action_open_overview(self) -> None:
        await wait_for_pending_messages(self._question_view.text_input)
        self._save_response()
        if self._is_open:
            self.app.push_screen(ExamOverviewScreen(self.session, self.action_go_to_question, self._submit_exam))

    def action_open_calculator(self) -> None:
        open_calculator(self._question_view.text_input, allow_bounds=False)

    def action_explain_autosave(self) -> None:
        """Handle Ctrl+S, which people press to save and so must not submit here."""
        self.base_app.show_notification("Answers are saved as you type. To submit, press Ctrl+R for the overview.")

    def action_open_media(self) -> None:
        self._question_view.media_gallery.open_next_file()

    def _poll_timer(self) -> None:
        self._try_write(self.session.update_timer)
        if not self._is_open:
            return
        self._update_title()
        if self.session.is_timed_out:
            self._submit_exam()
        elif not self._has_shown_time_warning and (self.session.remaining_seconds or 0) <= _TIME_WARNING_SECONDS:
            self._has_shown_time_warning = True
            self.base_app.show_notification("One minute is left.", "warning")

    def _submit_exam(self) -> None:
        self._save_response()
        if self._try_write(self.session.submit):
            self._close_exam()
            create_screen = ExamTimeoutScreen if self.session.is_timed_out else create_exam_stage_screen
            self.app.switch_screen(create_screen(self.session))

    @on(Input.Changed)
    @on(ChoiceList.Changed)
    def _save_response(self) -> None:
        self._try_write(lambda: self.session.set_response(self._step_index, self._question_view.response))
        self._status_bar.refresh()

    def _try_write(self, write: Callable[[], None]) -> bool:
        """Call `write`, and return whether it succeeded.

        An error such as a full disk is reported once and the exam continues, since every save retries.
        An `ExamConflictError` closes the screen.
        """
        if not self._is_open:
            return False
        try:
            write()
        except QuizappError as error:
            if str(error) != self._last_error_message:
                self._last_error_message = str(error)
                self.base_app.show_notification(str(error), "error")
            if isinstance(error, ExamConflictError):
                self._close_exam()
                self.base_app.navigate_back()
            return False
        return True

    def _close_exam(self) -> None:
        """Stop saving, and pop the screens above this one."""
        self._is_open = False
        while self in self.app.screen_stack[:-1]:
            self.app.pop_screen()

    def _show_current_step(self) -> None:
        self._warned_response = None
        item = self.session.current_question
        self._question_view.set_item(item, self._step_index, self.session.get_media_resolver(item))
        self._status_bar.refresh()
        self._update_title()
        self.refresh_bindings()

    def _update_title(self) -> None:
        exam = self.session
        suffix = " · flagged" if exam.current_question.row.is_flagged else ""
        title = f"Question {exam.row.current_index + 1} of {len(exam.questions)}{suffix}"
        self.title_bar.set_text(title, f"seed {exam.row.seed} · {format_remaining_time(exam)}")


class ExamTimeoutScreen(BaseScreen):
    """Announces the timeout, and absorbs the keys still being typed, which would act on the next screen."""

    BINDINGS = [Binding("enter", "open_next_stage", "Continue")]

    def __init__(self, exam: ExamSession) -> None:
        super().__init__("Exam")
        self._exam = exam

    @override
    def compose_body(self) -> ComposeResult:
        heading = render_plain_text("Time is up", "bold $text-warning")
        label = "Grade your written answers" if self._exam.self_graded_questions else "See the report"
        with MessageBody():
            yield MarkdownView(heading, "Your exam has been submitted, including the answer that you were typing.")
            yield ButtonRow(ButtonSpec(label=label, caption="Enter", action="open_next_stage"))

    def action_open_next_stage(self) -> None:
        if self.is_active:
            self.app.switch_screen(create_exam_stage_screen(self._exam))


class SelfGradingScreen(BaseScreen):
    """Asks the student to grade each written response against its answer."""

    HELP_MARKDOWN = """
Compare what you wrote with the answer. These grades count toward your score like the others.

| Key | |
|---|---|
| 1, 2, 3 | Wrong, partly right or right |
| u | Back to the previous answer |
"""
    DEFAULT_CSS = """
    SelfGradingScreen CardPanel { min-height: 22; padding: 1 1 0 2; }
    SelfGradingScreen.-wide CardPanel { min-height: 18; padding: 1 2 0 3; border: round $foreground 20%; }
    SelfGradingScreen ButtonRow { margin: 1 1 1 0; }
    """
    BINDINGS = [
        Binding("1", "record_grade(0.0)", show=False, priority=True),
        Binding("2", "record_grade(0.5)", show=False, priority=True),
        Binding("3", "record_grade(1.0)", show=False, priority=True),
        Binding("u,ctrl+z", "undo", "Undo", priority=True),
    ]

    def __init__(self, exam: ExamSession) -> None:
        super().__init__()
        self._exam, self._items = exam, exam.self_graded_questions
        self._item_index = sum(item.row.score is not None for item in self._items)

    @override
    def compose_body(self) -> ComposeResult:
        buttons = ButtonRow(
            ButtonSpec(label="1 Wrong", caption="no points", action="record_grade(0.0)", color="error"),
            ButtonSpec(label="2 Partly right", caption="half a point", action="record_grade(0.5)", color="warning"),
            ButtonSpec(label="3 Right", caption="one point", action="record_grade(1.0)", color="success"),
        )
        yield CardArea(CardPanel(ExamSolutionView(), buttons))

    def on_mount(self) -> None:
        self._show_item(self._item_index)

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self._exam.row.is_finished and (action != "undo" or self._item_index > 0)

    def action_record_grade(self, score: float) -> None:
        self._exam.record_self_grade(self._items[self._item_index], score)
        if self._exam.row.is_finished:
            self.app.switch_screen(create_exam_stage_screen(self._exam))
        else:
            self._show_item(self._item_index + 1)
            self.base_app.key_debouncer.start_debounce()

    def action_undo(self) -> None:
        self._show_item(self._item_index - 1)

    def _show_item(self, index: int) -> None:
        self._item_index, item = index, self._items[index]
        title = f"Grade your own answer to question {item.row.index + 1}"
        self.title_bar.set_text(title, f"{index + 1} of {len(self._items)}")
        self.query_one(ExamSolutionView).set_item(self._exam, item)
        self._fit_panel()
        self.refresh_bindings()

    @on(MediaGallery.Loaded)
    def _fit_panel(self) -> None:
        self.query_one(CardPanel).refresh(layout=True)
