"""The list of past exams, and the form that creates a new one."""

from collections.abc import Callable
from typing import override

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup
from textual.content import Content
from textual.widgets import Input

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.errors import QuizappError
from quizapp.scheduling.queue import CardSelection
from quizapp.study.exams.builder import ExamRequest, build_exam_title, create_exam, discard_exam, list_deck_topics
from quizapp.study.exams.results import ExamHistoryEntry, get_score_trend, load_exam_history
from quizapp.study.exams.sampling import DEFAULT_QUESTION_COUNT
from quizapp.study.exams.session import ExamSession
from quizapp.study.formatting import format_count
from quizapp.study.selection import CALCULATION_KIND, filter_cards, format_filter_labels
from quizapp.study.stats.summary import select_topic_cards
from quizapp.tui.base_screen import BaseScreen, Panel, ScreenBody
from quizapp.tui.screens.exam.formatting import render_score_bar, render_score_trend
from quizapp.tui.screens.exam.widgets import TopicList
from quizapp.tui.widgets.answer_input import TextInput
from quizapp.tui.widgets.bars import ButtonRow, ButtonSpec
from quizapp.tui.widgets.list_view import VirtualList
from quizapp.tui.widgets.markdown import (
    MUTED_STYLE,
    WARNING_STYLE,
    BlockGroup,
    MarkdownView,
    fit_to_width,
    render_plain_text,
)
lazy from quizapp.expr import parser as expression_parser
lazy from quizapp.tui.screens.exam.session import create_exam_stage_screen
lazy from quizapp.typeset.markdown import parser as markdown_parser

_FILTER_LABELS = _CALCULATIONS_FILTER, _STUDIED_FILTER = "Calculations only", "Only cards that I have studied"


def create_exam_list_or_setup_screen(collection: Collection, deck: DeckNode) -> BaseScreen:
    """Return the list of past exams or, if there are none, the form for a new exam on `deck`."""
    return ExamListScreen(collection, deck) if load_exam_history(collection) else ExamSetupScreen(collection, deck)


class ExamSetupScreen(BaseScreen):
    """Asks for the question count, time limit, seed, filters and topics of a new exam on `deck`."""

    HELP_MARKDOWN = """
The questions are spread evenly over the topics. The same seed gives the same exam to anyone who
has the same decks, and asks for the same topics, filters and number of questions.

| Key | |
|---|---|
| Tab | The next field, and then the filters and the topics |
| Space, or a click | Select the filter or topic under the cursor. With no topic selected, all are included. |
| Enter | Start |
"""
    DEFAULT_CSS = """
    ExamSetupScreen TextInput { width: 1fr; margin-right: 1; }
    ExamSetupScreen MarkdownView { min-height: 1; margin-left: 2; }
    ExamSetupScreen .filters { height: 2; }
    """
    BINDINGS = [
        Binding("enter", "start_exam", "Start"),
        Binding("tab", "app.focus_next", "Next field", priority=True),
        Binding("space", "toggle_topic", "Select", priority=True),
        Binding("space", "toggle_filter", "Select", priority=True),
    ]

    def __init__(self, collection: Collection, deck: DeckNode) -> None:
        super().__init__(_format_new_exam_title(deck))
        self._collection, self._deck = collection, deck
        self._topics = list_deck_topics(collection, deck.get_subtree_deck_ids())
        self._selected_indexes: set[int] = set()
        self._count_input = TextInput("Start", f"up to {DEFAULT_QUESTION_COUNT}", title="Questions")
        self._minutes_input = TextInput("Start", "no limit", title="Minutes")
        self._seed_input = TextInput("Start", "random", title="Seed")
        self._error_view, self._heading_view = MarkdownView(), MarkdownView()
        self._topic_list = TopicList(self._render_topic_row, click_action="toggle_topic")
        self._selected_filters: set[str] = set()
        self._filter_list = TopicList(self._render_filter_row, click_action="toggle_filter").add_class("filters")

    @override
    def compose_body(self) -> ComposeResult:
        with ScreenBody():
            yield HorizontalGroup(self._count_input, self._minutes_input, self._seed_input)
            yield from (self._filter_list, self._error_view, self._heading_view, self._topic_list)
            yield ButtonRow(ButtonSpec(label="Start", caption="Enter", action="start_exam", color="success"))

    def on_mount(self) -> None:
        self._filter_list.set_row_count(len(_FILTER_LABELS))
        self._topic_list.set_row_count(len(self._topics))
        self._show_selection()
        self.import_in_background(lambda: (create_exam_stage_screen, markdown_parser, expression_parser))

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "toggle_filter":
            return self.focused is self._filter_list
        return action != "toggle_topic" or (self.focused is self._topic_list and bool(self._topics))

    @on(Input.Submitted)
    def action_start_exam(self) -> None:
        if not self.is_active:
            return
        try:
            exam = create_exam(self._collection, self._build_request())
        except QuizappError as error:
            self._error_view.set_blocks(render_plain_text(str(error), WARNING_STYLE))
        else:
            self.app.switch_screen(create_exam_stage_screen(exam))

    def action_toggle_topic(self) -> None:
        self._selected_indexes ^= {max(0, self._topic_list.cursor_index)}
        self._show_selection()

    def action_toggle_filter(self) -> None:
        self._selected_filters ^= {_FILTER_LABELS[max(0, self._filter_list.cursor_index)]}
        self._filter_list.refresh()

    def _build_request(self) -> ExamRequest:
        collection, deck_ids = self._collection, self._deck.get_subtree_deck_ids()
        topics = [self._topics[index] for index in sorted(self._selected_indexes)]
        topic_names = [topic or self._get_deck_name(deck_id) for deck_id, topic in topics]
        selection = select_topic_cards(collection, topics) if topics else CardSelection(deck_ids)
        kinds = [CALCULATION_KIND] if _CALCULATIONS_FILTER in self._selected_filters else []
        is_studied = _STUDIED_FILTER in self._selected_filters
        labels = [*topic_names, *format_filter_labels(kinds, is_studied=is_studied)]
        return ExamRequest(
            title=build_exam_title(collection, deck_ids, labels),
            selection=filter_cards(collection, selection, kinds, is_studied=is_studied),
            question_count=_parse_number_input(self._count_input, int, "a whole number"),
            time_limit_minutes=_parse_number_input(self._minutes_input, float, "a number"),
            seed=self._seed_input.value,
        )

    def _show_selection(self) -> None:
        count = len(self._selected_indexes)
        summary = f"{count} of {len(self._topics):,}" if count else "all, unless you select some"
        self._heading_view.set_blocks(Content.assemble(("Topics: ", "bold"), (summary, MUTED_STYLE)))
        self._topic_list.refresh()

    def _get_deck_name(self, deck_id: int) -> str:
        return self._collection.deck_tree.nodes_by_deck_id[deck_id].name_parts[-1]

    def _render_filter_row(self, index: int, width: int) -> Content:
        label = _FILTER_LABELS[index]
        return _render_checkbox(label, is_checked=label in self._selected_filters)

    def _render_topic_row(self, index: int, width: int) -> Content:
        deck_id, topic = self._topics[index]
        *parent_names, deck_name = self._collection.deck_tree.nodes_by_deck_id[deck_id].name_parts
        # Cards under no heading are listed by their deck's name, so the second column names its parents.
        name, location = (topic, deck_name) if topic else (deck_name, " › ".join(parent_names))
        checkbox = _render_checkbox(name, is_checked=index in self._selected_indexes)
        return fit_to_width(checkbox, width * 3 // 5) + render_plain_text(f" {location}", MUTED_STYLE)


class ExamListScreen(BaseScreen):
    """Lists past and unfinished exams, below a row that sets up a new exam on `deck`."""

    HELP_MARKDOWN = """
| Key | |
|---|---|
| ↑ ↓ and Enter | Set up a new exam, resume an unfinished one, or reopen a report |
| n | Set up a new exam |
| Delete, twice | Discard an exam that you have not submitted |
"""
    DEFAULT_CSS = "ExamListScreen MarkdownView { height: 2; margin: 1 0 0 2; }"
    BINDINGS = [
        Binding("enter", "open_exam", "Open", priority=True),
        Binding("n", "set_up_exam", "New exam"),
        Binding("delete,backspace", "discard_exam", "Discard", key_display="del"),
    ]

    def __init__(self, collection: Collection, deck: DeckNode) -> None:
        super().__init__("Exams")
        self._collection, self._deck = collection, deck
        self._history: list[ExamHistoryEntry] = []
        self._entry_to_discard: ExamHistoryEntry | None = None
        self._exam_list = VirtualList(self._render_exam_row, click_action="open_exam")
        self._detail_view = MarkdownView()

    @override
    def compose_body(self) -> ComposeResult:
        buttons = ButtonRow(
            ButtonSpec(label="Open", caption="Enter", action="open_exam"),
            ButtonSpec(label="New exam", caption="n", action="set_up_exam", color="success"),
        )
        yield ScreenBody(Panel("Exams", self._exam_list), self._detail_view, buttons)

    def on_screen_resume(self) -> None:
        """Reload the history, and move the cursor to the first unfinished exam if there is one."""
        history = load_exam_history(self._collection)
        if history == self._history and self._exam_list.row_count:  # as after the find prompt
            return
        self._history = history
        unfinished_indexes = (index for index, entry in enumerate(self._history, 1) if not entry.row.is_finished)
        self._exam_list.set_row_count(1 + len(self._history), next(unfinished_indexes, None))

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        entry = self._selected_entry
        return action != "discard_exam" or (entry is not None and entry.row.is_in_progress)

    def action_open_exam(self) -> None:
        if entry := self._selected_entry:
            self.app.push_screen(create_exam_stage_screen(ExamSession(self._collection, entry.row.id)))
        else:
            self.action_set_up_exam()

    def action_set_up_exam(self) -> None:
        self.app.push_screen(ExamSetupScreen(self._collection, self._deck))

    def action_discard_exam(self) -> None:
        if self._entry_to_discard:
            discard_exam(self._collection, self._entry_to_discard.row.id)
            self.on_screen_resume()
        else:
            self._entry_to_discard = self._selected_entry
            warning = "Press Delete again to discard this exam and its answers."
            self._detail_view.set_blocks(Content.styled(warning, WARNING_STYLE))

    @property
    def _selected_entry(self) -> ExamHistoryEntry | None:
        """The exam under the cursor, or None on the first row."""
        return self._history[self._exam_list.cursor_index - 1] if self._exam_list.cursor_index else None

    @on(VirtualList.CursorMoved)
    def _show_exam_details(self) -> None:
        """Describe the selected exam. On the first row, show only the trend of the latest exam."""
        self._entry_to_discard = None
        self.refresh_bindings()
        entry = self._selected_entry or next(iter(self._history), None)
        if entry is None:
            self._detail_view.set_blocks()
            return
        summary = f"{format_count(entry.result.total.question_count, 'question')} · seed {entry.row.seed}"
        if entry.row.is_finished:
            summary += f" · 95% confidence interval {entry.result.total.confidence_interval_text}"
        trend = render_score_trend(get_score_trend(self._history, entry.row.id))
        summary_line = render_plain_text(summary, MUTED_STYLE) if self._selected_entry else ""
        self._detail_view.set_blocks(BlockGroup([summary_line, trend]))

    def _render_exam_row(self, index: int, width: int) -> Content:
        if index == 0:
            return render_plain_text(_format_new_exam_title(self._deck), "bold $text-success")
        entry = self._history[index - 1]
        row, score = entry.row, entry.result.total
        if row.is_finished:
            status = Content.assemble(f"{score} {score.fraction:>4.0%}  ", render_score_bar(score), " ")
        else:
            stage = "unfinished" if row.is_in_progress else "needs self-grading"
            status = Content.styled(f"{stage}: resume ", "bold $text-accent")
        label = Content.styled(f"{row.day.day:>2} {row.day:%b %Y}  ", MUTED_STYLE) + render_plain_text(row.title)
        return fit_to_width(label, width - status.cell_length - 1) + " " + status


def _render_checkbox(label: str, *, is_checked: bool) -> Content:
    marker = ("[x] ", "bold $text-primary") if is_checked else ("[ ] ", MUTED_STYLE)
    return Content.assemble(marker, render_plain_text(label))


def _format_new_exam_title(deck: DeckNode) -> str:
    return f"New exam on {deck.name or 'all decks'}"


def _parse_number_input[T: (int, float)](text_input: TextInput, parse: Callable[[str], T], expected: str) -> T | None:
    """Return the number in `text_input`, or None if it is empty. Raise `QuizappError` if `parse` rejects it."""
    if not (text := text_input.value.strip()):
        return None
    try:
        return parse(text)
    except ValueError:
        raise QuizappError(f"{text_input.border_title} must be {expected}, not {text[:20]!r}.") from None
