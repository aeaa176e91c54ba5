"""The Browse screen: card search, a table of results with a preview, and bulk actions."""

from typing import override

from textual import on
from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import Input

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.errors import QuizappError
from quizapp.scheduling.queue import CardSelection
from quizapp.study.card_details import load_card_details
from quizapp.study.course import get_active_root
from quizapp.study.formatting import format_count
from quizapp.study.search_query import SORT_ORDERS
from quizapp.tui.base_screen import MIN_WIDE_WIDTH, BaseScreen, Panel
from quizapp.tui.screens.browser.changes import CardChange, CardChangeController
from quizapp.tui.screens.browser.details import CardPreviewPane, render_card_info
from quizapp.tui.screens.browser.table import CardTable, CardTableHeader
from quizapp.tui.textual_patches import wait_for_pending_messages
from quizapp.tui.widgets.answer_input import TextInput
from quizapp.tui.widgets.markdown import WARNING_STYLE, MarkdownView, ScrollPane, render_plain_text
lazy from quizapp.study.drill import DrillSession
lazy from quizapp.study.search import SearchIndex
lazy from quizapp.tui.screens.drill import DrillScreen
lazy from quizapp.tui.screens.external_editor import open_card_in_external_editor
lazy from quizapp.tui.screens.file_export import ExportScreen

_CARD_ACTIONS = ("change_cards", "edit_card", "edit_card_externally", "drill_cards", "export_cards")


class BrowserScreen(BaseScreen):
    """Searches the cards of `deck` and its subdecks, starting with `query`."""

    HELP_MARKDOWN = """
Type to search. Enter moves to the list, where the letter keys work, and / moves back.
An action applies to the selection or, without one, to the card under the cursor.

| Select | |
|---|---|
| Space, Ctrl+click | Select or deselect one card |
| Shift+↑ ↓, Shift+click, drag | Select a range |
| v | Start or end a range at the cursor |
| a | Select all that match, or none |
| Escape | Clear the selection |

| Action | |
|---|---|
| t, T | Add tags; remove tags |
| m | Move to another deck |
| x or Delete | Delete |
| s, S | Suspend, or unsuspend if all are suspended; unsuspend |
| d | Set the due date |
| r | Reset to new; the history stays |
| D | Drill |
| w | Export to a file |

| Other keys | |
|---|---|
| e, E | Edit the card under the cursor; open its file in `$EDITOR` |
| u | Undo the last change |
| o, O | Sort by the next column; reverse. A click on a heading sorts too |
| Ctrl+O | Open the card's next image or sound in your viewer |
| [ and ] | Scroll the preview and the card info |

| Search | Finds the cards that |
|---|---|
| `bound union` | have both in their question or answer, ignoring case and accents |
| `"union bound"` | have the phrase |
| `cat or dog` | have either; group with parentheses, as in `(cat or dog) is:due` |
| `-proof` | lack it; the minus works before any term or group |
| `deck:` `tag:` `topic:` `kind:` | have that name, as in `deck:"Week 3"` |
| `is:due` `is:new` `is:young` `is:mature` `is:suspended` `is:leech` | are in that state |

**Recall** estimates the chance that you remember a card today. A card missed today shows `relearn`.
"""
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (72, "-medium"), (MIN_WIDE_WIDTH, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (20, "-tall")]
    DEFAULT_CSS = """
    BrowserScreen {
        #body, #list, #details { height: 1fr; }
        #details { layout: horizontal; }
        ScrollPane { padding-left: 1; border: round $foreground 30%; border-title-color: $foreground-muted; }
        #preview { width: 1fr; min-width: 14; }
        #info { width: 36; border-subtitle-color: $foreground-muted; }
        &.-short ScrollPane { border-bottom: none; }
        &.-narrow #info { display: none; }
        &.-wide #body { layout: horizontal; }
        &.-wide #list { width: 2fr; }
        &.-wide #details { layout: vertical; width: 1fr; }
        &.-wide #preview { height: 3fr; }
        &.-wide #info { width: 1fr; min-width: 14; height: 2fr; }
    }
    """
    BINDINGS = [
        # These move the table's cursor while the search input has the focus.
        Binding("up", "run_on_table('move_cursor(-1)')", show=False, priority=True),
        Binding("down", "run_on_table('move_cursor(1)')", show=False, priority=True),
        Binding("shift+down", "start_range", show=False, priority=True),
        Binding("pageup", "run_on_table('move_page(-1)')", show=False, priority=True),
        Binding("pagedown", "run_on_table('move_page(1)')", show=False, priority=True),
        Binding("left_square_bracket,ctrl+up", "scroll_panes(-3)", show=False),
        Binding("right_square_bracket,ctrl+down", "scroll_panes(3)", show=False),
        # Like the table's keys, these have priority, so that keys typed ahead run in order.
        Binding("slash", "focus_search", show=False, priority=True),
        Binding("e", "edit_card", "Edit", priority=True),
        Binding("E", "edit_card_externally", show=False, priority=True),
        Binding("t", "change_cards('add_tags')", "Tag", priority=True),
        Binding("m", "change_cards('move_cards')", "Move", priority=True),
        Binding("x", "change_cards('delete_cards')", "Delete", priority=True),
        Binding("delete", "change_cards('delete_cards')", show=False),
        Binding("T", "change_cards('remove_tags')", show=False, priority=True),
        Binding("s", "change_cards('suspend_cards')", show=False, priority=True),
        Binding("S", "change_cards('unsuspend_cards')", show=False, priority=True),
        Binding("d", "change_cards('reschedule_cards')", show=False, priority=True),
        Binding("r", "change_cards('reset_cards')", show=False, priority=True),
        Binding("D", "drill_cards", show=False, priority=True),
        Binding("w", "export_cards", show=False, priority=True),
        Binding("ctrl+o", "open_media", show=False, priority=True),
        Binding("u,ctrl+z", "undo", show=False, priority=True),
        Binding("o", "cycle_sort_key", show=False, priority=True),
        Binding("O", "reverse_sort", show=False, priority=True),
    ]

    def __init__(self, collection: Collection, deck: DeckNode, query: str = "") -> None:
        super().__init__(_format_title(deck), "Loading the cards…")
        self._collection, self._deck_path = collection, deck.name_parts
        self._search_index: SearchIndex | None = None
        self._is_loading = True
        self._changes = CardChangeController(self, collection, self._show_change)
        self._search_input = TextInput("Go to list", 'words  "a phrase"  -not  (a or b)  deck:  tag:  is:due', "Search")
        self._search_input.value = query
        self._table = CardTable(collection)
        self._preview_pane, self._info_view = CardPreviewPane(collection), MarkdownView()
        self._info_pane = ScrollPane(self._info_view, id="info", can_focus=False)
        self._info_pane.border_title = "Card info"

    @override
    def compose_body(self) -> ComposeResult:
        yield self._search_input
        with Container(id="body"):
            yield Panel("Cards", CardTableHeader(self._table), self._table, id="list")
            yield Container(self._preview_pane, self._info_pane, id="details")

    def on_mount(self) -> None:
        self._load_search_index()

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return None if action in _CARD_ACTIONS and not self._table.row_count else True

    @override
    def action_back(self) -> None:
        if self._table.selected_ids:
            self._table.clear_selection()
        else:
            super().action_back()

    async def action_run_on_table(self, action: str) -> None:
        """Run the table's `action`. The search input keeps the focus only if it has a query to continue."""
        if not self._search_input.value:
            self._focus_table()
        await self._table.run_action(action)

    def action_start_range(self) -> None:
        self._focus_table()
        self._table.action_extend_range(1)

    def action_focus_search(self) -> None:
        if self.focused is self._search_input:
            raise SkipAction  # the slash is part of the query
        self.set_focus(self._search_input)

    def action_cycle_sort_key(self) -> None:
        self.action_sort_by(SORT_ORDERS[(SORT_ORDERS.index(self._table.sort_key) + 1) % len(SORT_ORDERS)])

    def action_reverse_sort(self) -> None:
        self.action_sort_by(self._table.sort_key)

    def action_sort_by(self, sort_key: str) -> None:
        """Sort by `sort_key`, or reverse the order if that is the current key."""
        table = self._table
        table.sort_key, table.is_reversed = sort_key, sort_key == table.sort_key and not table.is_reversed
        self.query_one(CardTableHeader).refresh()
        if sort_key == "recall" or self._is_loading:
            self._load_search_index(keep_cursor=False)  # in a thread, because it replays the review log
        elif self._search_index is not None:
            self._search_index.sort(sort_key, reverse=table.is_reversed)
            self._run_search()

    async def action_change_cards(self, method_name: str) -> None:
        """Call the `CardChangeController` method `method_name` on the selection."""
        getattr(self._changes, method_name)(self._table.target_ids)
        if self.app.screen is not self:
            await wait_for_pending_messages(self.app.screen)  # a dialog drops keys until its input has the focus

    def action_undo(self) -> None:
        self._changes.undo_last_change()

    def action_edit_card(self) -> None:
        if (card_id := self._table.current_card_id) is not None:
            self._changes.edit_card(card_id, on_unchanged=self._reload_decks)

    def action_edit_card_externally(self) -> None:
        if (card_id := self._table.current_card_id) is not None:
            open_card_in_external_editor(self, self._collection, card_id, on_finished=self._reload_decks)

    def action_open_media(self) -> None:
        self._preview_pane.gallery.open_next_file()

    def action_drill_cards(self) -> None:
        selection = CardSelection(self._get_deck().get_subtree_deck_ids(), self._table.target_ids)
        self.app.push_screen(DrillScreen(DrillSession(self._collection, selection, include_new=True)))

    def action_export_cards(self) -> None:
        self.app.push_screen(ExportScreen(self._collection, self._get_deck(), card_ids=self._table.target_ids))

    def on_screen_resume(self) -> None:
        self._show_card_details()  # a drill adds to the history

    def _get_deck(self) -> DeckNode:
        """Return the browsed deck, or all decks if an edit has renamed it."""
        decks = self._collection.deck_tree.root.walk() if self._deck_path else ()
        return next((deck for deck in decks if deck.name_parts == self._deck_path), get_active_root(self._collection))

    def _reload_decks(self) -> None:
        if change_summary := str(self._collection.refresh()):
            self.base_app.show_notification(change_summary)
        self._load_search_index()

    def _load_search_index(self, *, keep_cursor: bool = True, cursor_card_id: int | None = None) -> None:
        """Rebuild the index in a thread. The cursor moves to `cursor_card_id`, or stays with `keep_cursor`."""
        deck_ids, table = self._get_deck().get_subtree_deck_ids(), self._table
        sort_key, self._is_loading = table.sort_key, True

        def build_index(collection: Collection) -> SearchIndex:
            search_index = SearchIndex(collection, deck_ids)  # imports numpy, in the thread
            search_index.load_sort_keys(collection, sort_key)
            return search_index

        def set_index(search_index: SearchIndex) -> None:
            self._search_index, self._is_loading = search_index, False
            search_index.sort(table.sort_key, reverse=table.is_reversed)
            table.get_question_text.cache_clear()
            table.get_recall_estimate.cache_clear()
            self._run_search(cursor_card_id or (table.current_card_id if keep_cursor else None))

        self.load_in_background(self._collection, build_index, set_index)

    @on(Input.Changed)
    def _handle_query_change(self) -> None:
        self._table.clear_selection()
        self._run_search()

    def _run_search(self, cursor_card_id: int | None = None) -> None:
        if self._search_index is None:
            return
        try:
            results, subtitle = self._search_index.find_cards(self._search_input.value, self._collection.today), None
        except QuizappError as error:
            results, subtitle = None, render_plain_text(str(error), WARNING_STYLE)
        self._search_input.border_subtitle = subtitle
        self._table.set_search_results(results, cursor_card_id)

    @on(Input.Submitted)
    def _focus_table(self) -> None:
        self.set_focus(self._table)

    @on(CardTable.CursorMoved)
    def _show_card_details(self) -> None:
        """Update the preview, the card info and the counts in the title bar."""
        if self._search_index is None:
            return
        card_id = self._table.current_card_id
        details = None if card_id is None else load_card_details(self._collection, card_id)
        self._preview_pane.show_card(details)
        self._info_view.set_blocks(*render_card_info(details) if details else ())
        self._info_pane.border_subtitle = f"ID {details.id}" if details else None
        self._info_pane.reset_scroll()
        match_count, total_count = self._table.row_count, len(self._search_index)
        status = ("" if match_count == total_count else f"{match_count:,} of ") + format_count(total_count, "card")
        if selected_count := len(self._table.selected_ids):
            status = f"{selected_count:,} selected · {status}"
        self.title_bar.set_text(_format_title(self._get_deck()), status)
        self.refresh_bindings()

    def _show_change(self, change: CardChange, is_undo: bool) -> None:
        """Redraw the changed cards. A scheduling change keeps the rows that no longer match, so it is visible."""
        assert self._search_index is not None
        self.base_app.dismiss_notifications()
        if not change.card_ids:
            self.base_app.show_notification("No card changed.")
            return
        self.base_app.show_notification(
            f"Undone: {change.summary}." if is_undo else f"{change.summary}. Press u to undo."
        )
        self._search_index.reload_scheduling_states(self._collection, change.card_ids)
        self._table.get_recall_estimate.cache_clear()
        if change.is_removal or is_undo:
            self._table.clear_selection()
        else:
            self._table.mark_selection_transient()
        if change.is_removal and not is_undo:
            self._table.move_cursor_off(change.card_ids)
        # An index that is still loading may have been read before the change.
        if change.is_file_edit or self._is_loading:
            self._load_search_index(cursor_card_id=change.card_ids[0] if is_undo else None)


def _format_title(deck: DeckNode) -> str:
    return " › ".join(("Browse", *deck.name_parts))
