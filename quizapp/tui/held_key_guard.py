"""Distinguishes a new key press from the first repeat of a key that is still held."""

from collections.abc import Callable
from time import monotonic

from textual.timer import Timer

from quizapp.tui.base_screen import BaseScreen
from quizapp.tui.key_debouncer import KEY_REPEAT_INTERVAL_SECONDS

KEY_REPEAT_DELAY_SECONDS = 1.0  # the longest common delay before a held key first repeats


class HeldKeyGuard:
    """Ignores a key that has been held since before the content of `screen` appeared.

    The first repeat of a held key differs from a new press only in that a second repeat follows. So a key that
    arrives within `KEY_REPEAT_DELAY_SECONDS` of new content takes effect once no repeat has followed it.
    """

    def __init__(self, screen: BaseScreen) -> None:
        self._screen = screen
        self._start_time = monotonic()
        self._timer: Timer | None = None

    def restart_delay(self) -> None:
        """Cancel the pending callback, and drop further repeats. Call this when new content appears."""
        if self._timer:
            self._timer.stop()
        self._start_time, self._timer = monotonic(), None
        self._screen.base_app.key_debouncer.start_debounce()

    def run_unless_held(self, callback: Callable[[], None]) -> None:
        """Handle a key press: call `callback` now, after `KEY_REPEAT_INTERVAL_SECONDS`, or not at all."""

        def run_callback() -> None:
            self._timer = None
            callback()

        if self._timer:
            self.restart_delay()
        elif monotonic() - self._start_time < KEY_REPEAT_DELAY_SECONDS:
            self._timer = self._screen.set_timer(KEY_REPEAT_INTERVAL_SECONDS, run_callback)
        else:
            callback()
