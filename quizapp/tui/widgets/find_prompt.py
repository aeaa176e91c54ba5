"""The prompt that `/` opens to find a row of a list."""

from collections.abc import Callable
from functools import cache
from typing import override

from textual import events
from textual.app import ComposeResult
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from quizapp.study.search_text import normalize_search_text
from quizapp.tui.widgets.markdown import MUTED_STYLE, WARNING_STYLE, render_plain_text

_MAX_QUERY_LENGTH = 40


class FindPrompt(ModalScreen[None]):
    """Replaces the key binding bar, and moves a list's cursor to the next row that contains the typed text.

    The search ignores case and accents, starts at `start_index` and wraps around. Escape moves the cursor back.
    The screen handles keys itself: an `Input` would miss those typed before it has the focus.
    """

    DEFAULT_CSS = """
    FindPrompt { background: transparent; }
    FindPrompt Static { dock: bottom; height: 1; padding: 0 2; background: $panel; text-wrap: nowrap; }
    """

    def __init__(
        self,
        row_count: int,
        start_index: int,
        get_row_text: Callable[[int], str],
        move_cursor_to: Callable[[int], None],
    ) -> None:
        super().__init__()
        self._row_count, self._move_cursor_to = row_count, move_cursor_to
        self._start_index = self._cursor_index = start_index
        self._get_normalized_text = cache(lambda index: normalize_search_text(get_row_text(index)))
        self._query = ""
        self._line = Static(self._render_prompt(has_match=True))

    @override
    def compose(self) -> ComposeResult:
        yield self._line

    def on_key(self, event: events.Key) -> None:
        event.stop()
        if not self.is_active:
            return
        match event.key:
            case "enter":
                self.dismiss()
            case "escape":
                self._move_cursor_to(self._start_index)
                self.dismiss()
            case "down" | "up":
                step = 1 if event.key == "down" else -1
                self._go_to_match(self._cursor_index + step, step)
            case "backspace":
                self._set_query(self._query[:-1])
            case _ if event.is_printable and event.character:
                self._set_query(self._query + event.character)

    def on_paste(self, event: events.Paste) -> None:
        self._set_query(self._query + " ".join(event.text.split()))

    def on_click(self) -> None:
        if self.is_active:
            self.dismiss()

    def _set_query(self, query: str) -> None:
        self._query = query[:_MAX_QUERY_LENGTH]
        self._go_to_match(self._start_index, 1)

    def _go_to_match(self, first_index: int, step: int) -> None:
        """Move the cursor to the first match at or after `first_index`, in the direction of `step`."""
        query = normalize_search_text(self._query)
        indexes = ((first_index + step * offset) % self._row_count for offset in range(self._row_count))
        match_index = next((index for index in indexes if query in self._get_normalized_text(index)), None)
        if match_index is not None:
            self._cursor_index = match_index
            self._move_cursor_to(match_index)
        self._line.update(self._render_prompt(has_match=match_index is not None), layout=False)

    def _render_prompt(self, *, has_match: bool) -> Content:
        hint = ("↑↓ Other matches   enter Done   esc Cancel", MUTED_STYLE) if has_match else ("No match", WARNING_STYLE)
        text = Content.assemble(("Find: ", "bold $text-accent"), render_plain_text(self._query), "▏")
        return Content.assemble(text, " " * max(2, 32 - text.cell_length), hint)
