"""The pane beside Home's deck list in a wide terminal: the selected deck's activity, forecast and card counts."""

import asyncio
from datetime import timedelta
from functools import partial

from textual import work
from textual.content import Content

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.errors import QuizappError
from quizapp.study.formatting import format_count
from quizapp.tui.base_screen import Panel
from quizapp.tui.widgets.markdown import MarkdownView, join_lines, render_plain_text
lazy from quizapp.study.stats.summary import CollectionStats, compute_collection_stats
lazy from quizapp.tui.screens.stats import charts

_LOAD_DELAY_SECONDS = 0.1  # a thread cannot be canceled, so none starts for a row that the cursor only passes
_FORECAST_DAY_COUNT = 27  # two cells each fill the width of the pane
_FIXED_LINE_COUNT = 20  # the lines of the pane without the columns of the forecast
_MIN_CHART_HEIGHT, _MAX_CHART_HEIGHT = 3, 18


class DeckDetails(Panel):
    """Loads a deck's statistics in a thread, so that neither the first paint nor a key waits for them."""

    DEFAULT_CSS = "DeckDetails { width: 66; margin-right: 1; padding: 0 1; }"

    def __init__(self, collection: Collection, deck: DeckNode) -> None:
        self._view = MarkdownView()
        super().__init__("", self._view)
        self._collection, self._deck = collection, deck

    def show_deck(self, deck: DeckNode) -> None:
        """Show `deck`. A hidden pane loads it only once it has been given a size."""
        self._deck = deck
        if self.size.width:
            self._load_stats(deck)

    def on_resize(self) -> None:
        self.show_deck(self._deck)

    @work(exclusive=True)
    async def _load_stats(self, deck: DeckNode) -> None:
        def compute_stats() -> CollectionStats:
            with self._collection.open_in_current_thread() as collection:
                return compute_collection_stats(collection, deck)

        await asyncio.sleep(_LOAD_DELAY_SECONDS)
        try:
            stats = await asyncio.to_thread(compute_stats)
        except QuizappError as error:
            self._view.set_blocks(render_plain_text(str(error)))
        else:
            self.border_title = render_plain_text(" › ".join(deck.name_parts) or "All decks")
            self._view.set_blocks(partial(_render_details, stats, self.size.height))


def _render_details(stats: CollectionStats, height: int, width: int) -> Content:
    answer_counts = {day: daily_stats.total_count for day, daily_stats in stats.daily_stats.items()}
    streak = f"{stats.current_streak_days:,}-day streak" if stats.current_streak_days else "no streak"
    # Today is in the deck list, and a backlog would dwarf the other columns.
    due_counts = stats.due_forecast[1 : _FORECAST_DAY_COUNT + 1]
    days = (stats.today + timedelta(days=index + 1) for index in range(len(due_counts)))
    labels = {index: f"{day.day} {day:%b}" for index, day in enumerate(days) if index % 7 == 0}
    chart_height = max(_MIN_CHART_HEIGHT, min(_MAX_CHART_HEIGHT, height - _FIXED_LINE_COUNT))
    counts_by_state = {state.title(): count for state, count in stats.card_counts._asdict().items()}
    lines: list[Content | str] = [
        charts.render_chart_heading("Cards", f"{sum(stats.card_counts):,}"),
        charts.render_bar_chart(counts_by_state, width),
        "",
        charts.render_chart_heading("Future due", f"{sum(due_counts):,} in the next {_FORECAST_DAY_COUNT} days"),
        charts.render_column_chart(due_counts, labels, width, chart_height, "$primary"),
        "",
        charts.render_chart_heading(
            "Activity", f"{format_count(answer_counts.get(stats.today, 0), 'answer')} today · {streak}"
        ),
        charts.render_calendar_heatmap(answer_counts, stats.today, width),
    ]
    return join_lines(lines)
