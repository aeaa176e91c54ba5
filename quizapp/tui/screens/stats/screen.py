"""The Progress screen, which shows a deck's statistics in tabs."""

from functools import partial
from typing import override

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.widgets import Tab, Tabs

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.scheduling.state import LEECH_LAPSE_THRESHOLD, MATURE_INTERVAL_DAYS
from quizapp.study.stats.recall import RecallStats, compute_recall_stats
from quizapp.study.stats.serialization import format_known_summary, format_stats_rows
from quizapp.study.stats.summary import CollectionStats, compute_collection_stats
from quizapp.tui.base_screen import MIN_WIDE_WIDTH, BaseScreen, Panel, WideScreenBody
from quizapp.tui.screens.stats.charts import (
    render_activity_tab,
    render_forecast_tab,
    render_memory_tab,
    render_summary_rows,
)
from quizapp.tui.screens.stats.recall import render_recall_tab
from quizapp.tui.screens.stats.weak_items import (
    WeakItem,
    build_common_mistakes_tab,
    build_leeches_tab,
    build_topics_tab,
)
from quizapp.tui.widgets.list_view import VirtualList
from quizapp.tui.widgets.markdown import MUTED_STYLE, MarkdownView, ScrollPane, render_plain_text
lazy from quizapp.study.drill import DrillSession
lazy from quizapp.tui.screens.browser.screen import BrowserScreen
lazy from quizapp.tui.screens.drill import DrillScreen

_CHART_TABS = {"Activity": render_activity_tab, "Forecast": render_forecast_tab, "Memory": render_memory_tab}
_LIST_TABS = {"Topics": build_topics_tab, "Mistakes": build_common_mistakes_tab, "Leeches": build_leeches_tab}
_RECALL_TAB_NAME = "Recall"
_TAB_NAMES = [*_CHART_TABS, *_LIST_TABS, _RECALL_TAB_NAME]
_RESERVED_ROW_COUNT = 5  # the bars, the tabs and the padding above them


class StatsScreen(BaseScreen):
    """Shows the statistics of `deck` and its subdecks. A row of a list tab can be drilled."""

    HELP_MARKDOWN = f"""
The **known** cards and the predicted recall are estimates of a memory model (FSRS). Everything else
is counted from your answers.

- **Retention** is the percentage of reviews not rated Again. Only a card's first answer of a day
  counts, and not its first answer ever. It is **mature** if it had an interval of
  {MATURE_INTERVAL_DAYS} days or more, and **young** otherwise.
- The dot is a percentage, and the thick line its 95% confidence interval (**CI**): the fewer the
  answers, the longer the line.
- A **common mistake** is a wrong answer that a problem recognizes. A **leech** has {LEECH_LAPSE_THRESHOLD} lapses.

| Key | |
|---|---|
| ← → or 1–7 | Another tab |
| ↑ ↓ | Choose a topic, a mistake or a leech |
| Enter or d | Drill it |
| b | Browse the leeches, to edit or suspend them |
"""
    DEFAULT_CSS = """
    StatsScreen {
        WideScreenBody { padding: 1 0 0 1; }
        #summary { display: none; width: 38; margin: 0 1; }
        &.-wide #summary { display: block; }
        ScrollPane, #list { margin-right: 1; }
        ScrollPane, #heading, #detail { padding-left: 2; }
        #list, &.-short #detail { display: none; }
        #detail { max-height: 5; border-top: solid $foreground 20%; }
        #summary ScrollPane { margin: 0; padding-left: 1; }
        Tabs { margin-left: 1; }
        Tab.-active { color: $text-primary; text-style: bold; }
    }
    """
    VERTICAL_BREAKPOINTS = [(0, "-short"), (18, "-tall")]
    BINDINGS = [
        Binding("enter,d", "drill_item", "Drill"),
        Binding("b", "browse_leeches", "Browse leeches"),
        Binding("right,tab", "cycle_tab(1)", "Tabs", key_display="←→", priority=True),
        Binding("left,shift+tab", "cycle_tab(-1)", show=False, priority=True),
        *(Binding(str(number), f"select_tab({name!r})", show=False) for number, name in enumerate(_TAB_NAMES, 1)),
    ]

    def __init__(self, collection: Collection, deck: DeckNode) -> None:
        self._title_text = " › ".join(("Progress", *deck.name_parts))
        super().__init__(self._title_text)
        self._collection, self._deck = collection, deck
        self._stats: CollectionStats | None = None
        self._recall_stats: RecallStats | None = None
        self._items: list[WeakItem] = []
        self._tab_name = _TAB_NAMES[0]
        self._tabs = Tabs(*(Tab(f"{number} {name}", id=name) for number, name in enumerate(_TAB_NAMES, 1)))
        self._tabs.can_focus = False
        self._chart_view = MarkdownView(render_plain_text("Loading…", MUTED_STYLE))
        self._chart_pane, self._summary_view = ScrollPane(self._chart_view), MarkdownView()
        self._heading_view, self._detail_view = MarkdownView(id="heading"), MarkdownView(id="detail")
        self._item_list = VirtualList(lambda index, width: self._items[index].render_row(width), "drill_item")

    @override
    def compose_body(self) -> ComposeResult:
        list_pane = Vertical(self._heading_view, self._item_list, self._detail_view, id="list")
        tab_panel = Panel("", self._tabs, self._chart_pane, list_pane)
        summary_panel = Panel("Summary", ScrollPane(self._summary_view, can_focus=False), id="summary")
        yield WideScreenBody(Horizontal(tab_panel, summary_panel))

    def on_screen_resume(self) -> None:
        """Load the statistics on opening, and again after a drill has changed them."""
        self.load_in_background(self._collection, partial(compute_collection_stats, deck=self._deck), self._set_stats)

    def on_resize(self) -> None:
        self._show_tab()

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        has_items = bool(self._items)
        return {"drill_item": has_items, "browse_leeches": has_items and self._tab_name == "Leeches"}.get(action, True)

    def action_cycle_tab(self, offset: int) -> None:
        self.action_select_tab(_TAB_NAMES[(_TAB_NAMES.index(self._tab_name) + offset) % len(_TAB_NAMES)])

    def action_select_tab(self, name: str) -> None:
        # Waiting for `TabActivated` would let the next key act on the previous tab.
        self._tab_name = self._tabs.active = name
        self._item_list.cursor_index = 0
        self._show_tab()

    def action_drill_item(self) -> None:
        selection = self._items[self._item_list.cursor_index].get_card_selection()
        self.app.push_screen(DrillScreen(DrillSession(self._collection, selection)))

    def action_browse_leeches(self) -> None:
        self.app.push_screen(BrowserScreen(self._collection, self._deck, "is:leech"))

    @on(Tabs.TabActivated)
    def _select_clicked_tab(self) -> None:
        if self._tabs.active != self._tab_name:
            self.action_select_tab(self._tabs.active)

    @on(VirtualList.CursorMoved)
    def _show_item_detail(self) -> None:
        if self._items:
            self._detail_view.set_blocks(self._items[self._item_list.cursor_index].detail)

    def _set_stats(self, stats: CollectionStats) -> None:
        self._stats = stats
        self._summary_view.set_blocks(render_summary_rows(format_stats_rows(stats)))
        self._show_tab()
        # A replay of a large log would delay the other tabs.
        self.load_in_background(
            self._collection, partial(compute_recall_stats, deck=self._deck), self._set_recall_stats
        )

    def _set_recall_stats(self, recall_stats: RecallStats) -> None:
        self._recall_stats = recall_stats
        self.title_bar.set_text(self._title_text, format_known_summary(recall_stats))
        if self._tab_name == _RECALL_TAB_NAME:
            self._show_tab()

    def _show_tab(self) -> None:
        if self._stats is None:
            return
        if render_tab := _CHART_TABS.get(self._tab_name):
            self._items = []
            border_height = 2 if self.app.size.width >= MIN_WIDE_WIDTH else 0
            height = self.size.height - _RESERVED_ROW_COUNT - border_height
            self._chart_view.set_blocks(partial(render_tab, self._stats, height=height))
        elif self._tab_name == _RECALL_TAB_NAME:
            self._items = []
            self._chart_view.set_blocks(partial(render_recall_tab, self._recall_stats))
        else:
            tab = _LIST_TABS[self._tab_name](self._collection, self._stats)
            self._items = tab.items
            self._heading_view.set_blocks(tab.heading)
            self._chart_view.set_blocks(tab.heading, tab.empty_message)
        self._item_list.set_row_count(len(self._items))
        self._chart_pane.display, self.query_one("#list").display = not self._items, bool(self._items)
        self.set_focus(self._item_list if self._items else self._chart_pane)
        self.refresh_bindings()
