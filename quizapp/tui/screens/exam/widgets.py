"""The exam screens' widgets: the question, the solution, the question status bar and the topic list."""

from collections.abc import Iterator
from dataclasses import replace
from typing import override

from textual import events, on
from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget

from quizapp.cards.parsing.escaping import escape_markdown
from quizapp.cards.question import InputType, Question
from quizapp.collection.media import MediaResolver
from quizapp.study.attempt import Attempt, Response
from quizapp.study.exams.session import ExamQuestion, ExamSession
from quizapp.tui.widgets.answer_input import AnswerInput, ChoiceList
from quizapp.tui.widgets.bars import find_item_at
from quizapp.tui.widgets.card_panel import CardPanel
from quizapp.tui.widgets.list_view import VirtualList
from quizapp.tui.widgets.markdown import (
    MUTED_STYLE,
    BlockGroup,
    LabeledBlock,
    MarkdownView,
    ScrollPane,
    TextBlock,
    render_horizontal_rule,
    render_plain_text,
)
from quizapp.tui.widgets.media import MediaGallery
from quizapp.tui.widgets.question import (
    get_visible_feedback_markdown,
    get_visible_question_markdown,
    render_graded_response,
    render_label,
    render_part_prompt,
)
from quizapp.typeset import strip_control_characters

_NO_CURSOR = -1


class ExamQuestionView(CardPanel):
    """A question below `status_bar`, and its answer input, with no indication of whether the response is correct."""

    DEFAULT_CSS = "ExamQuestionView #question, ExamQuestionView AnswerInput { margin-top: 1; }"

    def __init__(self, status_bar: QuestionStatusBar) -> None:
        super().__init__()
        self._status_bar = status_bar
        self.answer_input, self.media_gallery = AnswerInput("Next"), MediaGallery()
        self.text_input = self.answer_input.text_input
        self._question_view, self._choice_list = MarkdownView(id="question"), ChoiceList()
        self._pane = ScrollPane(self._question_view, self.media_gallery, self._choice_list, can_focus=False)

    @override
    def compose(self) -> ComposeResult:
        yield from (self._status_bar, self._pane, self.answer_input)

    @property
    def response(self) -> str:
        return self._choice_list.response if self._choice_list.display else self.text_input.value

    def set_item(self, item: ExamQuestion, step_index: int, resolve_media: MediaResolver | None) -> None:
        """Show step `step_index` of `item` with its saved response."""
        step, response = item.steps[step_index], item.row.responses[step_index]
        self.text_input.border_title = f"Part {step_index + 1}" if item.question.parts else None
        if item.row.is_self_graded:
            self.text_input.border_title = "Write your answer. You grade it at the end."
            step = replace(step, input_type=InputType.TYPED, key="")  # the response preview must not see the key
        is_typed = step.input_type is InputType.TYPED
        self._question_view.set_blocks(*_render_question_blocks(item, step_index))
        step_texts = (part.text for part in item.steps[: step_index + 1])
        self.media_gallery.load_media([item.question.text, *step_texts, *step.options], resolve_media)
        self._choice_list.display = not is_typed
        self._choice_list.set_question(step, "" if is_typed else response)
        self.answer_input.set_question(step, response if is_typed else "")
        self.screen.set_focus(self.text_input if is_typed else self._choice_list, scroll_visible=False)
        self.refresh(layout=True)
        self._pane.reset_scroll()
        if step_index:
            self._pane.scroll_end_on_layout()

    @on(MediaGallery.Loaded)
    def _fit_to_media(self) -> None:
        self.refresh(layout=True)

    @on(ChoiceList.Changed)
    def _clear_validation_message(self) -> None:
        self.answer_input.update_response_preview()


class ExamSolutionView(ScrollPane):
    """A question after submission: the response, the correct answer, any common mistake, and the solution."""

    @override
    def compose(self) -> ComposeResult:
        yield from (MarkdownView(), MediaGallery())

    def set_item(self, exam: ExamSession, item: ExamQuestion) -> None:
        attempt = item.grade_responses()
        self.query_one(MarkdownView).set_blocks(*_render_solution_blocks(item, attempt))
        texts = [*get_visible_question_markdown(attempt), *get_visible_feedback_markdown(attempt)]
        self.query_one(MediaGallery).load_media(texts, exam.get_media_resolver(item))
        self.reset_scroll()


class QuestionStatusBar(Widget):
    """Shows which questions near the current one are answered or flagged. A click goes to that question."""

    DEFAULT_CSS = "QuestionStatusBar { height: 1; margin-top: 1; text-wrap: nowrap; pointer: pointer; }"
    ALLOW_SELECT = False

    def __init__(self, exam: ExamSession) -> None:
        super().__init__()
        self._exam = exam
        self._cell_width = len(str(len(exam.questions))) + 3

    @override
    def render(self) -> Content:
        return Content().join(map(self._render_cell, self._get_visible_items()))

    async def on_click(self, event: events.Click) -> None:
        if item := find_item_at(event.x, ((item, self._cell_width) for item in self._get_visible_items())):
            await self.screen.run_action(f"go_to_question({item.row.index})")

    def _get_visible_items(self) -> list[ExamQuestion]:
        items, cell_count = self._exam.questions, max(1, self.content_size.width // self._cell_width)
        start = max(0, min(self._exam.row.current_index - cell_count // 2, len(items) - cell_count))
        return items[start : start + cell_count]

    def _render_cell(self, item: ExamQuestion) -> Content:
        answered_count, row = item.answered_step_count, item.row
        icon = "●" if answered_count == len(row.responses) else "◐" if answered_count else "○"
        color = "$text-accent" if row.is_flagged else "$text-primary" if answered_count else MUTED_STYLE
        style = f"bold {color} on $primary 25%" if item is self._exam.current_question else color
        return Content.styled(f" {'⚑' if row.is_flagged else icon}{row.index + 1}".ljust(self._cell_width), style)


class TopicList(VirtualList):
    """A secondary list: it has a cursor only while it has the focus, and a single click runs its action."""

    @override
    def set_row_count(self, row_count: int, cursor_index: int | None = None) -> None:
        super().set_row_count(row_count, cursor_index)
        self.on_blur()

    def on_focus(self) -> None:
        if self.cursor_index == _NO_CURSOR:
            self.move_cursor_to(self.scroll_offset.y)

    def on_blur(self) -> None:
        self.cursor_index = _NO_CURSOR
        self.refresh()

    @override
    async def on_click(self, event: events.Click) -> None:
        # Textual calls `VirtualList.on_click` next, which then sees a click on the cursor's row.
        self.move_cursor_to(self.scroll_offset.y + event.y - self.gutter.top)


def _render_question_blocks(item: ExamQuestion, step_index: int) -> Iterator[TextBlock]:
    """Yield the question and its parts up to `step_index`, with the responses to the earlier parts."""
    yield item.question.text
    parts = item.question.parts
    for index, part in enumerate(parts[: step_index + 1]):
        response = item.row.responses[index].strip()
        echo = render_plain_text(f"You answered: {response}" if response else "Not answered", MUTED_STYLE)
        yield BlockGroup([render_part_prompt(part, index, len(parts)), echo if index < step_index else ""])


def _render_solution_blocks(item: ExamQuestion, attempt: Attempt) -> Iterator[TextBlock]:
    question = attempt.question
    yield question.text
    if attempt.is_recall:
        yield render_horizontal_rule
        yield LabeledBlock(render_label("You wrote"), _escape_response(item.row.responses[0]) or "*nothing*")
        yield LabeledBlock(render_label("Answer   "), question.answer)
    else:
        for index, (step, response) in enumerate(zip(attempt.steps, attempt.responses, strict=True)):
            if question.parts:
                yield render_part_prompt(step, index, len(question.parts))
            yield BlockGroup([_render_raw_response(step, response), render_graded_response(step, response)])
        if question.is_answer_inline:
            yield question.answer
    if attempt.solutions:
        yield render_horizontal_rule
        yield from attempt.solutions


def _render_raw_response(step: Question, response: Response) -> TextBlock:
    """Render `response` as typed, if the verdict shows only how it was parsed."""
    result = response.grade_result
    if result is None or step.options or result.diff_segments or result.read_as in ("", response.text.strip()):
        return ""
    return LabeledBlock(render_label("Typed  "), _escape_response(response.text))


def _escape_response(text: str) -> str:
    return escape_markdown(strip_control_characters(text).strip())
