"""The two apps: `QuizApp` for studying a collection, and `PreviewApp` for authoring a deck."""

import asyncio
from collections.abc import Callable, Iterable
from functools import partial
from typing import override

from textual.app import SystemCommand
from textual.screen import Screen

from quizapp.collection.backups.daily import start_background_backup
from quizapp.collection.collection import Collection
from quizapp.study.lessons import is_first_launch
from quizapp.study.sync_monitor import SYNC_POLL_INTERVAL_SECONDS, SyncMonitor
from quizapp.tui.base_app import BaseApp
from quizapp.tui.base_screen import BaseScreen
lazy from quizapp.study.preview import PreviewSession
lazy from quizapp.study.review import ReviewSession
lazy from quizapp.study.selection import select_cards
lazy from quizapp.study.settings import update_settings
lazy from quizapp.tui.screens.card_editor import create_add_card_screen
lazy from quizapp.tui.screens.file_import import ImportScreen
lazy from quizapp.tui.screens.home import HomeScreen
lazy from quizapp.tui.screens.home_commands import HOME_COMMANDS
lazy from quizapp.tui.screens.preview import PreviewScreen
lazy from quizapp.tui.screens.review import ReviewScreen
lazy from quizapp.tui.screens.welcome import WelcomeScreen
lazy from quizapp.tui.widgets.calculator import open_standalone_calculator

_BACKUP_POLL_INTERVAL_SECONDS = 60


class QuizApp(BaseApp):
    """The study app. It starts on the screen that `initial_screen_factory` returns, or else on Welcome or Home."""

    def __init__(self, collection: Collection, initial_screen_factory: Callable[[], BaseScreen] | None = None) -> None:
        super().__init__(collection.settings.theme)
        self.collection = collection
        self._initial_screen_factory = initial_screen_factory
        self._sync_monitor = SyncMonitor(collection)

    def on_mount(self) -> None:
        self.theme_changed_signal.subscribe(self, lambda _: self.run_action("save_theme"))
        # Backing up on exit is not enough: the app may stay open for days, or be killed.
        start_backup = partial(start_background_backup, self.collection.paths, self.collection.settings)
        self.set_interval(_BACKUP_POLL_INTERVAL_SECONDS, lambda: asyncio.to_thread(start_backup))
        if self._sync_monitor.status:
            self.set_interval(SYNC_POLL_INTERVAL_SECONDS, partial(self.run_action, "follow_sync"))
        if self._initial_screen_factory is None and is_first_launch(self.collection):
            self._initial_screen_factory = WelcomeScreen
        if self._initial_screen_factory is None:
            self.push_screen(HomeScreen(self.collection))
            return
        self.push_screen(self._initial_screen_factory())
        if change_summary := str(self.collection.startup_changes):
            self.show_notification(change_summary)
        if errors := self.collection.error_messages:
            suffix = f"\nHome lists {len(errors) - 1:,} more." if len(errors) > 1 else ""
            self.show_notification(errors[0] + suffix, "warning")

    @override
    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        yield from super().get_system_commands(screen)
        if any(isinstance(item, BaseScreen) and not item.ALLOW_PALETTE_NAVIGATION for item in self.screen_stack):
            return
        yield SystemCommand("Home", "Your decks and what is due", partial(self.run_action, "home"))
        yield SystemCommand("Review", "Study what is due today in all decks", partial(self.run_action, "review"))
        for command in HOME_COMMANDS:
            action = command.action if command.action.startswith("app.") else f"run_on_home({command.action!r})"
            yield SystemCommand(command.label, command.description, partial(self.run_action, action))

    @override
    def close_initial_screen(self) -> None:
        self._initial_screen_factory = None
        self._sync_monitor.sync_if_studied()
        self.switch_screen(HomeScreen(self.collection))

    async def action_home(self) -> None:
        while len(self.screen_stack) > 2:
            await self.pop_screen()
        if self._initial_screen_factory is not None:
            self.close_initial_screen()

    async def action_review(self) -> None:
        await self._open_from_home(lambda: ReviewScreen(ReviewSession(self.collection, select_cards(self.collection))))

    async def action_import_file(self) -> None:
        await self._open_from_home(lambda: ImportScreen(self.collection))

    async def action_add_card(self) -> None:
        await self._open_from_home(lambda: create_add_card_screen(self.collection))

    async def action_run_on_home(self, action: str) -> None:
        """Return to Home, and run its `action` on the deck under its cursor."""
        await self.action_home()
        self.screen.call_later(self.screen.run_action, action)  # after Home has loaded its decks

    def action_follow_sync(self) -> None:
        """Reload the decks after a background sync, which can move a card of the current session to a new deck."""
        if self._sync_monitor.has_new_status():
            self._sync_monitor.reload_status()
            if not isinstance(self.screen, HomeScreen):  # Home reloads itself
                self.collection.refresh()

    def action_open_calculator(self) -> None:
        open_standalone_calculator(self)

    def action_save_theme(self) -> None:
        if self.theme != self.collection.settings.theme:
            update_settings(self.collection, self.collection.deck_tree.root, {"theme": self.theme})

    async def _open_from_home(self, create_screen: Callable[[], BaseScreen]) -> None:
        """Open a screen directly above Home, so that it cannot change the cards of a session beneath it."""
        await self.action_home()
        self.collection.refresh()
        self.push_screen(create_screen())


class PreviewApp(BaseApp):
    """The deck preview. It opens no collection, so it cannot change scheduling state."""

    def __init__(self, preview: PreviewSession, theme: str) -> None:
        super().__init__(theme)
        self._preview = preview

    def on_mount(self) -> None:
        self.push_screen(PreviewScreen(self._preview))
