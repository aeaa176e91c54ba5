"""Home's deck tree."""

from collections.abc import Iterator
from typing import override

from textual.binding import Binding
from textual.content import Content

from quizapp.collection.deck_tree import DeckNode
from quizapp.study.overview import CollectionOverview, DeckCounts
from quizapp.tui.widgets.bars import render_gauge
from quizapp.tui.widgets.list_view import CURSOR_WIDTH, VirtualList
from quizapp.tui.widgets.markdown import MUTED_STYLE, fit_to_width, render_plain_text
lazy from quizapp.tui.widgets.find_prompt import FindPrompt

_COUNT_COLUMN_WIDTH = 8
_GAUGE_WIDTH = 10
_PROGRESS_COLUMN_WIDTH = _GAUGE_WIDTH + 8
_COLUMN_WIDTHS = {
    "Due": _COUNT_COLUMN_WIDTH,
    "New": _COUNT_COLUMN_WIDTH,
    "Cards": _COUNT_COLUMN_WIDTH,
    "Seen": _PROGRESS_COLUMN_WIDTH,
}
_MIN_NAME_WIDTH = 11

type DeckPath = tuple[str, ...]  # the `name_parts` of a deck


class DeckList(VirtualList):
    """The collapsible deck tree, with each deck's counts and progress. An unstarted course is last and collapsed."""

    BINDINGS = [
        Binding("left", "collapse_deck", show=False, priority=True),
        Binding("right", "expand_deck", show=False, priority=True),
    ]

    def __init__(self) -> None:
        super().__init__(self._render_deck_row, click_action="study_deck")
        self._visible_decks: list[DeckNode] = []
        self._expansion_overrides: dict[DeckPath, bool] = {}

    @property
    def selected_deck(self) -> DeckNode:
        return self._visible_decks[self.cursor_index]

    def set_overview(self, overview: CollectionOverview) -> None:
        """Show `overview`, keeping the cursor on the same deck or, if that is gone, on its nearest ancestor."""
        self._overview = overview
        self.select_deck(self.selected_deck.name_parts if self._visible_decks else ())

    def select_deck(self, path: DeckPath) -> None:
        """Expand the ancestors of the deck at `path`, and move the cursor to it or to its nearest existing ancestor."""
        ancestor_paths = [path[:depth] for depth in range(len(path))]
        self._expansion_overrides |= dict.fromkeys(ancestor_paths, True)
        self._visible_decks = [deck for root in self._overview.root_decks for deck in self._iter_visible_decks(root)]
        indexes = {deck.name_parts: index for index, deck in enumerate(self._visible_decks)}
        cursor_index = next(indexes[other] for other in (path, *reversed(ancestor_paths)) if other in indexes)
        self.set_row_count(len(self._visible_decks), cursor_index)

    def action_expand_deck(self) -> None:
        self._expansion_overrides[self.selected_deck.name_parts] = True
        self.select_deck(self.selected_deck.name_parts)

    def action_collapse_deck(self) -> None:
        """Collapse the selected deck or, if there is nothing to collapse, move to its parent."""
        deck = self.selected_deck
        if deck.name_parts and deck.children and self._is_expanded(deck):
            self._expansion_overrides[deck.name_parts] = False
            self.select_deck(deck.name_parts)
        else:
            self.select_deck(deck.name_parts[:-1])

    @override
    def action_find(self) -> None:
        """Search the names of all decks, including those under a collapsed deck."""
        decks = [deck for root in self._overview.root_decks for deck in root.walk()]
        expansion_overrides = self._expansion_overrides.copy()

        def show_match(index: int) -> None:
            self._expansion_overrides = expansion_overrides.copy()  # collapses what an earlier match expanded
            self.select_deck(decks[index].name_parts)

        start_index = decks.index(self.selected_deck)
        self.app.push_screen(FindPrompt(len(decks), start_index, lambda index: _get_label(decks[index]), show_match))

    def _is_expanded(self, deck: DeckNode) -> bool:
        return self._expansion_overrides.get(deck.name_parts, deck is not self._overview.unstarted_course)

    def _iter_visible_decks(self, deck: DeckNode) -> Iterator[DeckNode]:
        yield deck
        if self._is_expanded(deck):
            for child in deck.children.values():
                yield from self._iter_visible_decks(child)

    def _render_deck_row(self, index: int, width: int) -> Content:
        deck = self._visible_decks[index]
        counts, is_unstarted = self._overview.counts_by_deck[deck], deck is self._overview.unstarted_course
        all_cells = (
            _render_count_cell(counts.due_count, "bold $text-success"),
            _render_count_cell(counts.new_count, "$text-primary"),
            _render_count_cell(counts.card_count, MUTED_STYLE),
            Content.styled("not started".rjust(_PROGRESS_COLUMN_WIDTH), MUTED_STYLE)
            if is_unstarted
            else _render_progress_cell(counts),
        )
        cells = Content.assemble(*all_cells[: len(_get_column_names(width))], " ")
        depth = len(deck.name_parts)
        arrow = ("▾ " if self._is_expanded(deck) else "▸ ") if deck.children and depth else "  "
        name = render_plain_text(_get_label(deck), MUTED_STYLE if is_unstarted else "bold" if depth < 2 else "")
        label = Content.assemble("  " * (depth - 1), (arrow, MUTED_STYLE), name)
        return fit_to_width(label, width - cells.cell_length) + cells


def render_deck_list_header(width: int) -> Content:
    names = _get_column_names(width - CURSOR_WIDTH - 1)  # 1 is the scrollbar
    columns = "".join(name.rjust(_COLUMN_WIDTHS[name]) for name in names)
    return Content.styled("    Deck".ljust(width - len(columns) - 2) + columns, MUTED_STYLE)


def _get_label(deck: DeckNode) -> str:
    return deck.name_parts[-1] if deck.name_parts else "All decks"


def _get_column_names(row_width: int) -> list[str]:
    """Return the leading columns that leave `_MIN_NAME_WIDTH` for the deck name in a row of `row_width` cells."""
    names = list(_COLUMN_WIDTHS)
    while names and sum(_COLUMN_WIDTHS[name] for name in names) > row_width - _MIN_NAME_WIDTH:
        names.pop()
    return names


def _render_count_cell(count: int, style: str) -> Content:
    if not count:
        return Content.styled("·".rjust(_COUNT_COLUMN_WIDTH), "$foreground 30%")
    return Content.styled(f" {count:,}".rjust(_COUNT_COLUMN_WIDTH), style)


def _render_progress_cell(counts: DeckCounts) -> Content:
    """Render the fraction of cards seen. The percentage is rounded down, so 100% means every card."""
    if not counts.card_count:
        return Content(" " * _PROGRESS_COLUMN_WIDTH)
    gauge = render_gauge(counts.seen_count / counts.card_count, _GAUGE_WIDTH, "$secondary")
    percentage = f"{100 * counts.seen_count // counts.card_count:4}%"
    return Content.assemble("   ", gauge, (percentage, MUTED_STYLE))
