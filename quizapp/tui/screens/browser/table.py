"""The table of search results in Browse, and its sortable header."""

from collections.abc import Iterable
from functools import lru_cache, partial
from itertools import chain
from typing import override

from textual import events
from textual.content import Content
from textual.widget import Widget

from quizapp.collection.collection import Collection
from quizapp.scheduling.state import LEECH_LAPSE_THRESHOLD
from quizapp.study.card_details import RecallEstimate, estimate_recall, read_question_text
from quizapp.tui.screens.browser.selection import CHECK_MARK_WIDTH, MultiSelectList
from quizapp.tui.widgets.bars import find_item_at
from quizapp.tui.widgets.list_view import CURSOR_WIDTH
from quizapp.tui.widgets.markdown import MUTED_STYLE, WARNING_STYLE, fit_to_width, render_plain_text
from quizapp.typeset import typeset_single_line
lazy from quizapp.study.search import CardSearchRow, SearchResults

_EMPTY_CELL = Content.styled("·", "$foreground 30%")
_MAX_TYPESET_LENGTH = 2000  # in characters; a row shows far fewer
_SCROLLBAR_WIDTH = 1
_RIGHT_MARGIN = 1
_CHECK_MARK = Content.styled("✓".ljust(CHECK_MARK_WIDTH), "bold $text-accent")
_SELECTED_ROW_STYLE = "on $accent 16%"
_STRIPED_ROW_STYLE = "on $foreground 3%"


class CardTable(MultiSelectList):
    """One row for each card in `search_results`. Each column is named for the sort key that orders it."""

    def __init__(self, collection: Collection) -> None:
        super().__init__(self._render_card_row)
        self._collection = collection
        self.get_question_text = lru_cache(maxsize=1000)(self._load_question_text)
        self.get_recall_estimate = lru_cache(maxsize=1000)(partial(estimate_recall, collection))
        self.search_results: SearchResults | None = None
        self.sort_key, self.is_reversed = "deck", False

    @property
    def current_card_id(self) -> int | None:
        return self.row_ids[self.cursor_index] if self.row_ids else None

    def set_search_results(self, results: SearchResults | None, cursor_card_id: int | None = None) -> None:
        """Show `results`, with the cursor on `cursor_card_id`, or at its present index if that is not listed.

        Without a `cursor_card_id`, the cursor moves to the first row.
        """
        self.search_results = results
        card_ids, cursor_index = results.card_ids if results else (), 0
        if cursor_card_id is not None:
            cursor_index = card_ids.index(cursor_card_id) if cursor_card_id in card_ids else self.cursor_index
        self.set_row_ids(card_ids, cursor_index)

    def move_cursor_off(self, card_ids: Iterable[int]) -> None:
        """Move the cursor to the nearest card that is not one of `card_ids`, preferring the rows below it."""
        excluded_ids, start = set(card_ids), self.cursor_index
        indices = chain(range(start, self.row_count), reversed(range(start)))
        self.move_cursor_to(next((index for index in indices if self.row_ids[index] not in excluded_ids), start))

    def _load_question_text(self, card_id: int) -> str:
        question = read_question_text(self._collection, card_id)
        return "(no longer here)" if question is None else typeset_single_line(question[:_MAX_TYPESET_LENGTH])

    def _render_card_row(self, index: int, width: int) -> Content:
        assert self.search_results
        card = self.search_results[index]
        deck = self._collection.deck_tree.nodes_by_deck_id.get(card.deck_id)
        question = render_plain_text(self.get_question_text(card.id), MUTED_STYLE if card.is_suspended else "")
        lapses_style = "bold $text-error" if card.lapse_count >= LEECH_LAPSE_THRESHOLD else ""
        cells = {
            "question": question,
            "deck": render_plain_text(deck.name_parts[-1] if deck else "", MUTED_STYLE),
            "due": _render_due_cell(card, self._collection.today.toordinal()),
            "recall": _render_recall_cell(self.get_recall_estimate(card.id)),
            "interval": Content(f"{card.interval_days:,} d") if card.interval_days else _EMPTY_CELL,
            "ease": Content(f"{card.ease}%") if card.interval_days else _EMPTY_CELL,
            "lapses": Content.styled(str(card.lapse_count), lapses_style) if card.lapse_count else _EMPTY_CELL,
        }
        column_widths = _compute_column_widths(width, self.sort_key)
        row = Content().join(_align_cell(cells[name], name, width) for name, width in column_widths.items())
        is_selected = self.is_row_selected(index)
        row = (_CHECK_MARK + row if is_selected else row.pad_left(CHECK_MARK_WIDTH)).pad_right(_RIGHT_MARGIN)
        if index == self.cursor_index:
            return row
        return row.stylize_before(_SELECTED_ROW_STYLE if is_selected else _STRIPED_ROW_STYLE if index % 2 else "")


class CardTableHeader(Widget):
    """The column headings of `table`. A click on one runs the screen's `sort_by` action."""

    DEFAULT_CSS = "CardTableHeader { height: 1; background: $surface; text-wrap: nowrap; pointer: pointer; }"
    ALLOW_SELECT = False

    def __init__(self, table: CardTable) -> None:
        super().__init__()
        self._table = table

    @override
    def render(self) -> Content:
        cells = (_align_cell(self._render_heading(name), name, width) for name, width in self._column_widths.items())
        return Content().join(cells).pad_left(CURSOR_WIDTH + CHECK_MARK_WIDTH)

    async def on_click(self, event: events.Click) -> None:
        if name := find_item_at(event.x - CURSOR_WIDTH - CHECK_MARK_WIDTH, self._column_widths.items()):
            await self.screen.run_action(f"sort_by({name!r})")

    @property
    def _column_widths(self) -> dict[str, int]:
        return _compute_column_widths(self.size.width - CURSOR_WIDTH - _SCROLLBAR_WIDTH, self._table.sort_key)

    def _render_heading(self, name: str) -> Content:
        if name != self._table.sort_key:
            return Content.styled(name.title(), f"bold {MUTED_STYLE}")
        return Content.styled(name.title() + ("▴" if self._table.is_reversed else "▾"), "bold $text-primary")


def _compute_column_widths(table_width: int, sort_key: str) -> dict[str, int]:
    """Return the width of each column that fits. "due" and `sort_key` always do, and "question" takes the rest."""
    table_width -= CHECK_MARK_WIDTH + _RIGHT_MARGIN
    widths = {"deck": min(24, max(6, table_width // 6)), "due": 10, "recall": 8, "interval": 10, "ease": 6, "lapses": 8}
    names_by_priority = sorted(widths, key=lambda name: (name != "due", name != sort_key, name != "recall"))
    visible_names = names_by_priority[: max(2, (table_width - 30) // 14)]
    visible_widths = {name: width for name, width in widths.items() if name in visible_names}
    return {"question": max(3, table_width - sum(visible_widths.values())), **visible_widths}


def _align_cell(cell: Content, column_name: str, width: int) -> Content:
    """Align text to the left of `width` cells, and numbers to the right."""
    if column_name in ("question", "deck"):
        return fit_to_width(cell, width - 2).pad_right(2) if column_name == "question" else fit_to_width(cell, width)
    return cell.pad_left(max(0, width - cell.cell_length))


def _render_recall_cell(estimate: RecallEstimate | None) -> Content:
    if estimate is None:
        return _EMPTY_CELL
    text = "relearn" if estimate.needs_relearning else f"{estimate.recall:.0%}"
    return Content.styled(text, "" if estimate.is_known else WARNING_STYLE)


def _render_due_cell(card: CardSearchRow, today_ordinal: int) -> Content:
    if card.is_suspended:
        return Content.styled("suspended", WARNING_STYLE)
    if not card.due_day:
        return Content.styled("new", "$text-primary")
    days_until_due = 0 if card.relearning_day == today_ordinal else card.due_day - today_ordinal
    if days_until_due > 0:
        return Content("tomorrow" if days_until_due == 1 else f"in {days_until_due} d")
    return Content.styled(f"{-days_until_due} d ago" if days_until_due else "today", "$text-success")
