"""The Home screen: today's workload, the deck tree with its counts, and the keys to the other screens."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import override

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.errors import QuizappError
from quizapp.scheduling.queue import CardSelection
from quizapp.study.formatting import format_count
from quizapp.study.next_step import NextStep, StepKind, choose_next_step, start_drill, start_mock_exam
from quizapp.study.overview import load_overview
from quizapp.study.sync_monitor import SYNC_POLL_INTERVAL_SECONDS, SyncMonitor, format_sync_status
from quizapp.tui.base_screen import MIN_WIDE_WIDTH, BaseScreen, Panel, TextViewerScreen, WideScreenBody
from quizapp.tui.screens.home_commands import HOME_COMMANDS, MENU_COMMANDS, render_command_grid
from quizapp.tui.screens.home_summary import render_countdown, render_readiness, render_weakest_topics, render_workload
from quizapp.tui.screens.routes import ROUTES, Placement
from quizapp.tui.widgets.bars import ButtonRow, ButtonSpec
from quizapp.tui.widgets.deck_list import DeckList, render_deck_list_header
from quizapp.tui.widgets.list_view import VirtualList
from quizapp.tui.widgets.markdown import (
    MUTED_STYLE,
    WARNING_STYLE,
    BlockGroup,
    MarkdownView,
    TextBlock,
    render_plain_text,
)
lazy from quizapp.collection.sources.restoration import restore_deck
lazy from quizapp.study.attempt import load_deck_notes
lazy from quizapp.study.exams.session import ExamSession
lazy from quizapp.study.readiness import Readiness, compute_readiness
lazy from quizapp.study.review import ReviewSession
lazy from quizapp.tui.screens import deck_dialogs
lazy from quizapp.tui.screens.drill import DrillScreen
lazy from quizapp.tui.screens.exam.session import create_exam_stage_screen
lazy from quizapp.tui.screens.external_editor import open_deck_in_editor
lazy from quizapp.tui.screens.home_details import DeckDetails
lazy from quizapp.tui.screens.menus import MenuDialog
lazy from quizapp.tui.screens.notes import open_notes_screen
lazy from quizapp.tui.screens.review import ReviewScreen
lazy from quizapp.tui.widgets.menu_list import MenuItem

_MAX_COUNTDOWN_COUNT = 3
_MAX_READINESS_COUNT = 2
_MIN_COMMAND_GRID_HEIGHT = 40
_DATE_POLL_INTERVAL_SECONDS = 60
_COMMAND_HELP_ROWS = "\n".join(f"| {item.key} | **{item.label}**: {item.description} |" for item in HOME_COMMANDS)
_EMPTY_COLLECTION_BLOCKS = (
    render_plain_text("You have no cards", "bold"),
    render_plain_text("Press a to add one, or i to import a deck.", MUTED_STYLE),
)


class HomeScreen(BaseScreen):
    """The root screen. It reloads the collection whenever the user returns to it."""

    HELP_MARKDOWN = f"""
**Due** and **New** are each deck's part of today's cards, so they add up to those of all decks. A subdeck that you
study by itself can use its parent's whole limit. **Seen** is the percentage of its cards that you have started.

With a plan, **exam-day recall** is an estimate, in which an unseen card counts as 0%. **Recent problems** is your
measured score on the latest generated problems.

| Key | |
|---|---|
| Enter | Study the deck under the cursor. With a plan, the next step can be a mock exam or a drill. |
| ↑ ↓ | Choose a deck; ← and → collapse and expand it |
| m | The menu of these commands |
{_COMMAND_HELP_ROWS}
| u | Undo the removal of a deck |
| r | Resume an unfinished exam |
| f | List the errors: cards that could not be loaded, or a failed backup |
| q | Quit |
"""
    DEFAULT_CSS = """
    HomeScreen #summary { max-height: 60%; padding: 0 0 1 2; }
    HomeScreen WideScreenBody { max-width: 100; }
    HomeScreen.-wide WideScreenBody { max-width: 160; }
    HomeScreen WideScreenBody ButtonRow { height: 4; margin: 0; padding: 1 1 1 0; }  /* a margin would narrow it all */
    HomeScreen #commands { padding: 0 2; }
    """
    BINDINGS = [
        Binding("enter", "study_deck", show=False, priority=True),
        *(
            Binding(command.key, command.action, command.label, show=command.placement is Placement.KEY_BAR)
            for command in HOME_COMMANDS
        ),
        Binding("m", "open_menu", "Menu"),
        Binding("f2", "rename_deck", show=False),
        Binding("delete", "remove_deck", show=False),
        Binding("u,ctrl+z", "undo_removal", show=False),
        Binding("r", "resume_exam", show=False),
        Binding("f", "show_errors", show=False),
        Binding("q", "app.quit", "Quit"),
    ]

    def __init__(self, collection: Collection) -> None:
        super().__init__()
        self.collection = collection
        self._change_summary = str(collection.startup_changes)
        self._summary_view, self._deck_list = MarkdownView(id="summary"), DeckList()
        self._command_view, self._panes = MarkdownView(id="commands"), Horizontal()
        self._details: DeckDetails | None = None  # created once the terminal is wide, to keep the first paint fast
        self._has_been_shown = False
        self._sync_monitor = SyncMonitor(collection)
        self._removed_decks: list[DeckNode] = []  # the undo stack
        self._unfinished_exam_id: int | None = None
        self._steps_by_deck_name: dict[str, NextStep | None] = {}
        self._readiness_by_plan_id: dict[int, Readiness] = {}

    @override
    def compose_body(self) -> ComposeResult:
        buttons = (
            ButtonSpec(label=command.label, caption=command.key, action=command.action)
            for command in HOME_COMMANDS
            if command.placement is Placement.BUTTON
        )
        study_button = ButtonSpec(label="Study", caption="Enter", action="study_deck", color="success")
        header = MarkdownView(render_deck_list_header)
        with WideScreenBody():
            with self._panes:
                yield Panel("Decks", self._summary_view, header, self._deck_list, self._command_view)
            yield ButtonRow(study_button, *buttons)

    def on_mount(self) -> None:
        self._show_overview()
        self._load_readiness()
        self.set_interval(_DATE_POLL_INTERVAL_SECONDS, self._reload_on_date_change)
        if self._sync_monitor.status:
            self.set_interval(SYNC_POLL_INTERVAL_SECONDS, self._reload_after_sync)

    def on_resize(self, event: events.Resize) -> None:
        self._command_view.set_blocks(render_command_grid if event.size.height >= _MIN_COMMAND_GRID_HEIGHT else "")
        is_wide = event.size.width >= MIN_WIDE_WIDTH
        if is_wide and not self._details:
            self._details = DeckDetails(self.collection, self._deck_list.selected_deck)
            self._panes.mount(self._details)
        if self._details:
            self._details.display = is_wide

    async def on_screen_resume(self) -> None:
        if self._has_been_shown:
            self._sync_monitor.sync_if_studied()
            await self.run_action("reload_collection")
        self._has_been_shown = True

    @override
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {
            "back": False,
            "show_errors": bool(self.collection.error_messages),
            "undo_removal": bool(self._removed_decks),
            "resume_exam": self._unfinished_exam_id is not None,
        }.get(action, True)

    def action_reload_collection(self) -> None:
        self._refresh_collection()
        self._load_readiness()

    def action_study_deck(self) -> None:
        self._refresh_collection()
        self.app.push_screen(self._create_step_screen(self._get_next_step()))
        if self._change_summary:
            self.base_app.show_notification(self._change_summary)

    def action_open_route(self, index: int) -> None:
        self.app.push_screen(ROUTES[index].create_screen(self.collection, self._deck_list.selected_deck))

    def action_open_menu(self) -> None:
        items = [
            MenuItem(
                label=command.label,
                value=command.key,
                note=command.description,
                on_select=partial(self.call_later, self.run_action, command.action),
            )
            for command in MENU_COMMANDS
        ]
        self.app.push_screen(MenuDialog(self._deck_list.selected_deck.name or "All decks", items))

    def action_create_deck(self) -> None:
        deck_dialogs.prompt_for_new_deck(self, self.collection, self._select_changed_deck)

    def action_rename_deck(self) -> None:
        deck_dialogs.prompt_for_deck_name(self, self.collection, self._get_named_deck(), self._select_changed_deck)

    def action_remove_deck(self) -> None:
        deck = self._get_named_deck()
        card_count = self._overview.counts_by_deck[deck].card_count
        deck_dialogs.confirm_deck_removal(self, self.collection, deck, card_count, self._record_removal)

    def action_undo_removal(self) -> None:
        self._restore_deck(self._removed_decks.pop())

    def action_choose_removed_deck(self) -> None:
        deck_dialogs.choose_removed_deck(self, self.collection, self._restore_deck)

    def action_resume_exam(self) -> None:
        if self._unfinished_exam_id is not None:
            self.app.push_screen(create_exam_stage_screen(ExamSession(self.collection, self._unfinished_exam_id)))

    def action_edit_deck(self) -> None:
        open_deck_in_editor(self, self.collection, self._deck_list.selected_deck, self.action_reload_collection)

    def action_open_notes(self) -> None:
        deck_ids = self._deck_list.selected_deck.get_subtree_deck_ids()
        open_notes_screen(self.base_app, load_deck_notes(self.collection, deck_ids))

    def action_show_errors(self) -> None:
        self.app.push_screen(TextViewerScreen("Errors", *map(render_plain_text, self.collection.error_messages)))

    def _get_named_deck(self) -> DeckNode:
        """Return the deck under the cursor. Raise QuizappError if that is the root."""
        if not (deck := self._deck_list.selected_deck).name_parts:
            raise QuizappError("First choose a deck with ↑ and ↓.")
        return deck

    def _select_changed_deck(self, deck: DeckNode) -> None:
        self._show_overview()
        self._deck_list.select_deck(deck.name_parts)

    def _record_removal(self, deck: DeckNode) -> None:
        self._removed_decks.append(deck)
        self.base_app.show_notification(f"Removed {deck.name}. Press u to undo.")

    def _restore_deck(self, deck: DeckNode) -> None:
        restore_deck(self.collection, deck)
        self._removed_decks = [other for other in self._removed_decks if other.name != deck.name]
        self.base_app.dismiss_notifications()
        self._select_changed_deck(deck)
        self._load_readiness()

    async def _reload_on_date_change(self) -> None:
        if self.is_active and self.collection.today != self._queue_builder.today:
            await self.run_action("reload_collection")

    async def _reload_after_sync(self) -> None:
        if self.is_active and self._sync_monitor.has_new_status():
            await self.run_action("reload_collection")

    def _refresh_collection(self) -> None:
        self._sync_monitor.reload_status()
        self._change_summary = str(self.collection.refresh())
        self._show_overview()

    def _create_step_screen(self, step: NextStep | None) -> BaseScreen:
        """Return the screen for `step`. Without one, the review's summary offers cards beyond the daily limits."""
        if step and step.kind is StepKind.MOCK_EXAM:
            return create_exam_stage_screen(start_mock_exam(self.collection, step.deck))
        if step and step.kind is StepKind.DRILL:
            return DrillScreen(start_drill(self.collection, step))
        deck = step.deck if step else self._deck_list.selected_deck
        return ReviewScreen(ReviewSession(self.collection, CardSelection(deck.get_subtree_deck_ids())))

    def _show_overview(self) -> None:
        self._overview = overview = load_overview(self.collection)
        self._queue_builder, self._unfinished_exam_id = overview.queue_builder, overview.unfinished_exam_id
        self._steps_by_deck_name.clear()
        self._deck_list.set_overview(overview)
        today = self._queue_builder.today
        self.title_bar.set_text("quizapp", f"{today:%A} {today.day} {today:%B}")
        self._show_summary()
        self.refresh_bindings()

    def _load_readiness(self) -> None:
        def show_readiness(results: list[Readiness]) -> None:
            self._readiness_by_plan_id = {readiness.forecast.plan.id: readiness for readiness in results}
            self._show_summary()

        if plans := self._queue_builder.plans[:_MAX_READINESS_COUNT]:
            self.load_in_background(
                self.collection,
                lambda collection: [compute_readiness(collection, plan) for plan in plans],
                show_readiness,
            )

    def _get_next_step(self) -> NextStep | None:
        deck = self._deck_list.selected_deck
        if deck.name not in self._steps_by_deck_name:
            self._steps_by_deck_name[deck.name] = choose_next_step(self.collection, self._queue_builder, deck)
        return self._steps_by_deck_name[deck.name]

    @on(VirtualList.CursorMoved)
    def _show_selected_deck(self) -> None:
        self._show_summary()
        if self._details:
            self._details.show_deck(self._deck_list.selected_deck)

    def _show_summary(self) -> None:
        has_cards = any(self._overview.counts_by_deck[deck].card_count for deck in self._overview.root_decks)
        workload = (
            render_workload(self._overview, self._deck_list.selected_deck, self._get_next_step())
            if has_cards
            else _EMPTY_COLLECTION_BLOCKS
        )
        plan_blocks = [BlockGroup(self._render_plans())] if self._queue_builder.plans else []
        self._summary_view.set_blocks(BlockGroup([*workload, *self._render_notices()]), *plan_blocks)

    def _render_plans(self) -> Iterator[TextBlock]:
        """Yield a countdown to each planned exam, the readiness for the earliest, and the first's weakest topics."""
        for index, plan in enumerate(self._queue_builder.plans[:_MAX_COUNTDOWN_COUNT]):
            readiness = self._readiness_by_plan_id.get(plan.id)
            yield render_countdown(plan, self._queue_builder)
            if index < _MAX_READINESS_COUNT:
                yield from render_readiness(readiness, self._queue_builder.today)
            if readiness and index == 0:
                yield render_weakest_topics(readiness)

    def _render_notices(self) -> Iterator[TextBlock]:
        if self._unfinished_exam_id is not None:
            yield render_plain_text("You have an unfinished exam: press r to resume it.", "$text-accent")
        yield render_plain_text(self._change_summary, "$text-secondary")
        if status := self._sync_monitor.status:
            has_problem = status.error_message or status.conflict_messages or status.all_warning_messages
            text = format_sync_status(status, datetime.now())
            yield render_plain_text(text, WARNING_STYLE if has_problem else MUTED_STYLE)
        if self.collection.backup_error_message:
            yield render_plain_text("The daily backup failed: press f.", WARNING_STYLE)
        elif errors := self.collection.error_messages:
            yield render_plain_text(f"{format_count(len(errors), 'error')} in your decks: press f.", WARNING_STYLE)
