"""The screens of a finished exam: the score report and the solutions."""

from collections.abc import Iterator
from functools import cache
from typing import override

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content

from quizapp.study.exams.formatting import format_elapsed_time, format_timer
from quizapp.study.exams.results import (
    compute_exam_result,
    compute_results_by_topic,
    get_score_trend,
    load_exam_history,
    reschedule_missed_cards,
    select_missed_cards,
)
from quizapp.study.exams.session import ExamQuestion, ExamSession
from quizapp.study.formatting import format_count, format_duration
from quizapp.tui.base_screen import MIN_WIDE_WIDTH, BaseScreen, Panel, WideScreenBody
from quizapp.tui.screens.exam.formatting import (
    render_item_verdict,
    render_question_summary,
    render_score_bar,
    render_score_trend,
)
from quizapp.tui.screens.exam.widgets import ExamSolutionView, TopicList
from quizapp.tui.themes import get_score_color
from quizapp.tui.widgets.list_view import VirtualList
from quizapp.tui.widgets.markdown import MUTED_STYLE, BlockGroup, MarkdownView, fit_to_width, render_plain_text
lazy from quizapp.study.drill import DrillSession
lazy from quizapp.tui.screens.drill import DrillScreen

_VERDICT_WIDTH = 13
_TOPIC_HEADER = Content.styled("  Topic, weakest first", MUTED_STYLE)
_QUESTION_HEADER = Content.styled(f"{'#':>5} {'Result':<{_VERDICT_WIDTH}}{'Time':>5}  Question", MUTED_STYLE)


class ExamReportScreen(BaseScreen):
    """Shows the score of `exam` overall, by question and by topic."""

    HELP_MARKDOWN = """
Each question is worth one point, which its parts share. The **95% confidence interval** estimates
your score on all questions of this kind. The shorter the exam, the wider the interval.

| Key | |
|---|---|
| ↑ ↓ and Enter | See a question with your answer, the correct one and the worked solution |
| Tab | Move between the questions and the topics |
| t | Reschedule the studied cards that you missed for today. Nothing else here changes your schedule. |
| d | Drill the cards that you missed |
"""
    DEFAULT_CSS = """
    ExamReportScreen {
        #summary { padding-left: 2; }
        Panel > MarkdownView { text-wrap: nowrap; }
        #lists { width: 5fr; }
        #questions { height: 3fr; }
        #topics { height: 2fr; }
        #solution { display: none; width: 4fr; padding-left: 1; }
        #panels, &.-narrow #topics { margin-top: 1; }
        &.-wide #solution { display: block; }
    }
    """
    BINDINGS = [
        Binding("enter", "open_solution", "Solution", priority=True),
        Binding("t", "reschedule_missed_cards", "Reschedule missed"),
        Binding("d", "drill_missed_cards", "Drill missed"),
    ]

    def __init__(self, exam: ExamSession) -> None:
        row = exam.row
        super().__init__(f"Report: {row.title}", f"{row.day.day} {row.day:%b %Y} · seed {row.seed}")
        self._exam, self._topic_results = exam, compute_results_by_topic(exam.questions)
        self._question_list = VirtualList(cache(self._render_question_row), click_action="open_solution")
        self._topic_list = TopicList(self._render_topic_row)
        self._solution_view = ExamSolutionView(can_focus=False)

    @override
    def compose_body(self) -> ComposeResult:
        with WideScreenBody():
            yield MarkdownView(BlockGroup(self._render_summary()), id="summary")
            with Horizontal(id="panels"):
                with Vertical(id="lists"):
                    yield Panel("Questions", MarkdownView(_QUESTION_HEADER), self._question_list, id="questions")
                    yield Panel("Topics", MarkdownView(_TOPIC_HEADER), self._topic_list, id="topics")
                yield Panel("Solution", self._solution_view, id="solution")

    def on_mount(self) -> None:
        self._question_list.set_row_count(len(self._exam.questions))
        self._topic_list.set_row_count(len(self._topic_results))

    def on_resize(self) -> None:
        header_and_border_height = 3 if self._is_wide else 1
        self.query_one("#topics").styles.max_height = len(self._topic_results) + header_and_border_height
        self._preview_solution()

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("reschedule_missed_cards", "drill_missed_cards"):
            return any(item.is_missed for item in self._exam.questions)
        return action != "open_solution" or self.focused is not self._topic_list

    def action_open_solution(self) -> None:
        self.app.push_screen(ExamSolutionsScreen(self._exam, self._question_list))

    def action_reschedule_missed_cards(self) -> None:
        due_count, new_count = reschedule_missed_cards(self._exam)
        lines = [f"Rescheduled {format_count(due_count, 'card')} for today."] if due_count else []
        if new_count:
            lines.append(f"Skipped {format_count(new_count, 'new card')}. New cards are introduced in deck order.")
        self.base_app.show_notification("\n".join(lines) or "The cards that you missed are suspended or deleted.")

    def action_drill_missed_cards(self) -> None:
        session = DrillSession(self._exam.collection, select_missed_cards(self._exam), include_new=True)
        self.app.push_screen(DrillScreen(session))

    @property
    def _is_wide(self) -> bool:
        return self.app.size.width >= MIN_WIDE_WIDTH

    @on(VirtualList.CursorMoved)
    def _preview_solution(self) -> None:
        if self._is_wide:
            self._solution_view.set_item(self._exam, self._exam.questions[self._question_list.cursor_index])

    def _render_summary(self) -> Iterator[Content]:
        exam, result = self._exam, compute_exam_result(self._exam.questions)
        score = result.total
        yield Content.assemble(
            ("Score  ", "bold"),
            (f"{score} ({score.fraction:.0%})", f"bold $text-{get_score_color(score.fraction)}"),
            (f"  95% confidence interval {score.confidence_interval_text}", MUTED_STYLE),
        )
        yield Content.styled(f"{format_elapsed_time(exam)} {result.self_grading_text}", MUTED_STYLE)
        yield render_score_trend(get_score_trend(load_exam_history(exam.collection), exam.row.id))

    def _render_question_row(self, index: int, width: int) -> Content:
        item = self._exam.questions[index]
        note = Content.styled(f"  {text}" if (text := _format_grading_note(item)) else "", f"italic {MUTED_STYLE}")
        row = Content.assemble(
            f"{index + 1:>3} ",
            fit_to_width(render_item_verdict(item), _VERDICT_WIDTH),
            (f"{format_timer(round(item.row.elapsed_ms / 1000)):>5}  ", MUTED_STYLE),
            render_question_summary(item),
        )
        return fit_to_width(row, width - note.cell_length - 1) + note

    def _render_topic_row(self, index: int, width: int) -> Content:
        name, result = self._topic_results[index]
        cells = Content.assemble(f" {result.total}  ", render_score_bar(result.total), " ")
        return fit_to_width(render_plain_text(name), width - cells.cell_length) + cells


class ExamSolutionsScreen(BaseScreen):
    """Shows the solution to the question under the cursor of the report's `question_list`, and moves that cursor."""

    HELP_MARKDOWN = """
| Key | |
|---|---|
| → or Enter, ← | The next question, and the previous one |
| ↑ ↓ PgUp PgDn | Scroll |
"""
    DEFAULT_CSS = "ExamSolutionsScreen ExamSolutionView { max-width: 100; padding: 1 1 0 2; }"
    BINDINGS = [
        Binding("left", "move_by(-1)", "Previous", key_display="←", priority=True),
        Binding("right,enter", "move_by(1)", "Next", key_display="→", priority=True),
    ]

    def __init__(self, exam: ExamSession, question_list: VirtualList) -> None:
        super().__init__()
        self._exam, self._question_list = exam, question_list

    @override
    def compose_body(self) -> ComposeResult:
        yield ExamSolutionView()

    def on_mount(self) -> None:
        self.action_move_by(0)

    def action_move_by(self, offset: int) -> None:
        """Show the question at `offset` from the current one. Past either end, return to the report."""
        index, items = self._question_list.cursor_index + offset, self._exam.questions
        if not 0 <= index < len(items):
            self.action_back()
            return
        self._question_list.move_cursor_to(index)
        item = items[index]
        suffix = " (self-graded)" if item.row.is_self_graded and item.answered_step_count else ""
        status = f"{render_item_verdict(item)}{suffix} · {format_duration(item.row.elapsed_ms / 1000)}"
        self.title_bar.set_text(f"{index + 1} of {len(items)} · {item.topic}", status)
        self.query_one(ExamSolutionView).set_item(self._exam, item)


def _format_grading_note(item: ExamQuestion) -> str:
    """Return whether `item` was self-graded or matched a common mistake, in words, or else ""."""
    if item.row.is_self_graded:
        return "self-graded" if item.answered_step_count else ""
    results = (response.grade_result for response in item.grade_responses().responses) if item.is_missed else ()
    return "common mistake" if any(result and result.mistake_explanation for result in results) else ""
