"""The base class of every quizapp app: themes, notifications, key debouncing and error handling."""

import asyncio
import os
import signal
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import override

from textual import events
from textual.app import SystemCommand
from textual.dom import DOMNode
from textual.filter import LineFilter, Monochrome, NoColor
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.theme import BUILTIN_THEMES

from quizapp.errors import FatalError, QuizappError
from quizapp.garbage_collection import freeze_live_objects
from quizapp.tui.key_debouncer import KeyDebouncer
from quizapp.tui.textual_patches import PatchedApp
from quizapp.tui.themes import DARK_THEME, LIGHT_THEME
from quizapp.typeset import strip_control_characters

_NO_COLOR_FILTER = NoColor()
_HANGUP_POLL_INTERVAL_SECONDS = 2


def validate_theme_name(name: str) -> None:
    """Raise `QuizappError` unless `name` is one of quizapp's or Textual's themes."""
    theme_names = [DARK_THEME.name, LIGHT_THEME.name, *sorted(BUILTIN_THEMES)]
    if name not in theme_names:
        raise QuizappError(
            f"There is no theme {name!r}. Choose one with `quizapp config theme NAME`: {', '.join(theme_names)}."
        )


class BaseApp(PatchedApp):
    """An app that needs no collection. Subclasses push their first screen in their own `on_mount`."""

    TITLE = "quizapp"
    CSS = """
    * { scrollbar-size-vertical: 1; scrollbar-color: $foreground 30%; scrollbar-background: transparent; }
    VirtualList, PlotWidget, OptionList { min-width: 12; }  /* these cannot render a line of zero cells */
    /* In the default layer, toasts take rows above the key binding bar instead of covering the content. */
    ToastRack { layer: default; max-height: 50%; margin: 0; padding-bottom: 1; scrollbar-size-vertical: 0; }
    ToastHolder { layout: vertical; }  /* a dismissed toast leaves its holder, which then has no height */
    Toast { width: 100%; max-width: 100%; margin: 0; padding: 0 1; }
    Toast.-information { background: $success 20%; }
    Toast.-warning { background: $warning 20%; }
    Toast.-error { background: $error 20%; }
    Input:nocolor:focus > .input--cursor, TextArea:nocolor:focus > .text-area--cursor { text-style: reverse; }
    Input:nocolor > .input--selection, TextArea:nocolor > .text-area--selection { text-style: underline; }
    Input:nocolor > .input--placeholder { text-style: italic; }
    """

    def __init__(self, theme: str = DARK_THEME.name) -> None:
        super().__init__()
        self.animation_level = "none"
        self.key_debouncer = KeyDebouncer()
        self._has_notifications = False
        self.register_theme(DARK_THEME)
        self.register_theme(LIGHT_THEME)
        validate_theme_name(theme)
        self.theme = theme
        self.no_color = bool(os.environ.get("NO_COLOR"))  # an empty value counts as unset

    def run_until_exit(self) -> None:
        """Run until the user quits. Raise the exception that ended the app, if any, for the caller to report."""
        self.run()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if self.exit_error:
            raise self.exit_error

    def show_notification(self, text: str, severity: SeverityLevel = "information") -> None:
        """Show `text` in a toast. Unlike `notify`, never parse it as markup."""
        timeout_seconds = 5 if severity == "information" else 12
        self.notify(strip_control_characters(text), severity=severity, timeout=timeout_seconds, markup=False)
        self._has_notifications = True

    def dismiss_notifications(self) -> None:
        """Remove the toasts. This is free when there are none."""
        if self._has_notifications:
            self._has_notifications = False
            self.clear_notifications()

    def report_error(self, error: QuizappError) -> None:
        """Show `error` in a toast. A `FatalError` exits, so nothing more is written and its hint can be copied."""
        if isinstance(error, FatalError):
            self.exit_with_error(error)
        else:
            self.show_notification(str(error), "error")

    def navigate_back(self) -> None:
        """Close the current screen."""
        if len(self.screen_stack) > 2:  # Textual's default screen is at the bottom
            self.pop_screen()
        else:
            self.close_initial_screen()

    def close_initial_screen(self) -> None:
        """Handle going back from the screen that the app started on."""
        self.exit()

    def on_mount(self) -> None:
        if not self.is_headless:
            self.set_timer(1, _reduce_interpreter_pauses)
            self.set_interval(_HANGUP_POLL_INTERVAL_SECONDS, self._exit_on_hangup)
            # The default handler would leave the terminal in raw mode, with mouse reporting on.
            loop = asyncio.get_running_loop()
            signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(self.exit))

    @override
    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Key) or event.is_forwarded or not self.key_debouncer.should_drop_key(event):
            await super().on_event(event)

    @override
    async def run_action(
        self,
        action: str | tuple[str, str, tuple[object, ...]],
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        """Run `action`. Report a `QuizappError`, such as a full disk, and leave the screen unchanged."""
        try:
            return await super().run_action(action, default_namespace, namespaces)
        except QuizappError as error:
            self.report_error(error)
            return True

    @override
    def get_line_filters(self) -> Sequence[LineFilter]:
        """Keep the terminal's default colors under `NO_COLOR`, where Textual would paint in grayscale."""
        filters = [item for item in super().get_line_filters() if not isinstance(item, Monochrome | NoColor)]
        return [*filters, _NO_COLOR_FILTER] if self.no_color else filters

    @override
    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        yield SystemCommand("Theme", "Change the color theme", self.action_change_theme)
        yield SystemCommand("Quit", "Every answer is already saved", self.action_quit)

    def _exit_on_hangup(self) -> None:
        """Exit if the terminal has closed. Without a SIGHUP, Textual would busy-loop reading it."""
        if not os.isatty(0):
            self.exit()


def _reduce_interpreter_pauses() -> None:
    """Shorten the garbage collector's and the GIL's pauses, which add to key latency."""
    freeze_live_objects()
    sys.setswitchinterval(0.0005)  # a finished frame waits this long for the writer thread
