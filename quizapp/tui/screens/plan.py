"""The Plan screen, which sets, shows and clears a deck's exam date and time budget."""

from functools import partial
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
from quizapp.study.plan_forecast import PlanForecast, compute_plan_forecast
from quizapp.study.plan_formatting import (
    WORKLOAD_TABLE_HEADER,
    format_exam_countdown,
    format_plan_warning,
    format_recall_estimate,
    format_summary_lines,
    format_workload_row,
)
from quizapp.study.plan_input import update_deck_plan
from quizapp.study.plans import clear_plans, find_deck_plan, load_active_plans
from quizapp.tui.base_screen import SCROLL_BINDINGS, BaseScreen, ScreenBody
from quizapp.tui.widgets.answer_input import TextInput
from quizapp.tui.widgets.bars import render_count_bar
from quizapp.tui.widgets.markdown import (
    MUTED_STYLE,
    WARNING_STYLE,
    BlockGroup,
    MarkdownView,
    ScrollPane,
    join_lines,
    render_plain_text,
)

_DATE_PLACEHOLDER = "year-month-day, 15 June, Friday, or +30 for 30 days"
_INSTRUCTIONS = (
    "Enter the date of your exam. Every new card will then start at least three days before it, and "
    "you will review every card in the last three days. If you miss a day, its cards are spread over "
    "the remaining days.\n\n"
    "If your time is limited, also enter your minutes per day. The plan then selects the cards that most improve "
    "your exam-day recall in that time."
)


def create_plan_screen(collection: Collection, deck: DeckNode) -> PlanScreen:
    """Return the screen for `deck`. For the root deck, where Home starts, prefer the only active plan's deck."""
    plans = load_active_plans(collection)
    return PlanScreen(collection, plans[0].deck if len(plans) == 1 and not deck.name_parts else deck)


class PlanScreen(BaseScreen):
    """Inputs for the exam date and the time budget, above a forecast of the daily workload."""

    HELP_MARKDOWN = """
A plan raises the daily limits to cover every card before the exam or, given minutes per day, fills that
time. It expires after its date. For a plan of one deck, put Home's cursor on that deck first.

Recall and workload are estimates from your reviews and answer times. An unseen card counts as 0%.

| Key | |
|---|---|
| Tab | The other field |
| Enter | Save. An empty field keeps its value, and `none` removes the time limit. |
| Ctrl+R | Clear the plan |
| ↑ ↓ PgUp PgDn | Scroll |
"""
    DEFAULT_CSS = """
    PlanScreen TextInput { width: 1fr; margin-right: 1; }
    PlanScreen #minutes { width: 21; }
    PlanScreen MarkdownView { padding-left: 2; }
    PlanScreen #error { min-height: 1; }
    """
    BINDINGS = [
        Binding("tab", "app.focus_next", "Next field", priority=True),
        Binding("ctrl+r", "clear_plan", "Clear plan"),
        *SCROLL_BINDINGS,
    ]

    def __init__(self, collection: Collection, deck: DeckNode) -> None:
        super().__init__(f"Plan for {deck.name or 'all decks'}")
        self._collection, self._deck = collection, deck
        self._plan = find_deck_plan(collection, deck)
        self._date_input = TextInput("Save", title="Exam date")
        self._minutes_input = TextInput("Save", title="Minutes per day")
        self._minutes_input.id = "minutes"
        self._error_view, self._plan_view = MarkdownView(id="error"), MarkdownView()

    @override
    def compose_body(self) -> ComposeResult:
        inputs = HorizontalGroup(self._date_input, self._minutes_input)
        yield ScreenBody(inputs, self._error_view, ScrollPane(self._plan_view, can_focus=False))

    def on_mount(self) -> None:
        self._show_plan()

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "clear_plan" or self._plan is not None

    def action_clear_plan(self) -> None:
        clear_plans(self._collection, [self._plan] if self._plan else [])
        self._plan = None
        self._show_plan()

    @on(Input.Submitted)
    def _save_plan(self) -> None:
        date_text, minutes_text = (field.value.strip() or None for field in (self._date_input, self._minutes_input))
        try:
            self._plan = update_deck_plan(self._collection, self._deck, date_text, minutes_text)
        except QuizappError as error:
            self._error_view.set_blocks(render_plain_text(str(error), WARNING_STYLE))
        else:
            self._show_plan()

    def _show_plan(self) -> None:
        collection = self._collection
        self._date_input.clear()
        self._minutes_input.clear()
        self._date_input.placeholder = str(self._plan.exam_date) if self._plan else _DATE_PLACEHOLDER
        self._minutes_input.placeholder = str((self._plan and self._plan.minutes_per_day) or "no limit")
        self._error_view.set_blocks()
        if self._plan:
            self._plan_view.set_blocks(render_plain_text(format_exam_countdown(self._plan, collection.today), "bold"))
            self.load_in_background(collection, partial(compute_plan_forecast, plan=self._plan), self._show_forecast)
        else:
            countdowns = (format_exam_countdown(plan, collection.today) for plan in load_active_plans(collection))
            self._plan_view.set_blocks(_INSTRUCTIONS, render_plain_text("\n".join(countdowns), MUTED_STYLE))
        self.refresh_bindings()

    def _show_forecast(self, forecast: PlanForecast) -> None:
        if forecast.plan is not self._plan:  # the plan was cleared while the forecast loaded
            return
        summary = [
            render_plain_text(format_exam_countdown(forecast.plan, forecast.today), "bold"),
            render_plain_text(format_recall_estimate(forecast)),
            render_plain_text(format_plan_warning(forecast), WARNING_STYLE),
            render_plain_text(" ".join(format_summary_lines(forecast))),
        ]
        table = partial(_render_workload_table, forecast) if forecast.plan.deck_ids else ""
        self._plan_view.set_blocks(BlockGroup(summary), table)


def _render_workload_table(forecast: PlanForecast, width: int) -> Content:
    """Render a row for each day of `forecast`, with a stacked bar of its new cards and reviews."""
    max_count = max(1, *(workload.total_count for workload in forecast.workloads))
    bar_width = max(0, width - len(WORKLOAD_TABLE_HEADER) - 3)
    legend = Content.assemble(("■", "$primary"), " new  ", ("■", "$success"), " reviews").truncate(bar_width)
    lines = [Content.assemble(WORKLOAD_TABLE_HEADER, "  ", legend).stylize_before(MUTED_STYLE)]
    for workload in forecast.workloads:
        bar = render_count_bar(workload.total_count, max_count, bar_width, "$success")
        new_width = round(workload.new_count / max_count * bar_width) if workload.review_count else len(bar)
        row = format_workload_row(workload, forecast.plan.exam_date)
        lines.append(Content.assemble(row, "  ", bar.stylize("$primary", 0, new_width)))
    return join_lines(lines)
