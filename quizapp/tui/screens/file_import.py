"""The screen that asks which file to import. A Markdown deck is linked, and any other file is previewed first."""

from functools import partial
from pathlib import Path
from typing import override

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from quizapp.collection.collection import Collection
from quizapp.collection.source_paths import DECK_FILE_EXTENSIONS
from quizapp.collection.sources.registry import add_path_source
from quizapp.errors import FatalError, QuizappError
from quizapp.formats.obsidian.detection import is_obsidian_source
from quizapp.study.formatting import format_count
from quizapp.tui.base_screen import BaseScreen, ScreenBody
from quizapp.tui.screens.dialogs import ConfirmDialog
from quizapp.tui.screens.file_paths import format_path, list_path_completions, parse_path
from quizapp.tui.widgets.answer_input import TextInput
from quizapp.tui.widgets.list_view import VirtualList
from quizapp.tui.widgets.markdown import MUTED_STYLE, WARNING_STYLE, MarkdownView, render_plain_text
lazy from quizapp.cards.deck import read_deck
lazy from quizapp.tui.screens.file_import_preview import ImportPreviewScreen

_FORMATS_HINT = (
    "An Anki package (.apkg or .colpkg), a spreadsheet, a CSV or text file, a Moodle export, an Obsidian vault, "
    "or a Markdown deck or directory of decks. In Anki, File › Export writes a package."
)


class _CompletionList(VirtualList, can_focus=False):
    """The input keeps the focus, and the screen moves this list's cursor."""


class ImportScreen(BaseScreen):
    """A path input above its completions. If the typed path exists, it is the first row of the list."""

    HELP_MARKDOWN = """
Type or paste a path, drop a file on the terminal, or choose one from the list. The file is never changed by an import.

Another program's file is converted to a Markdown deck in your data directory. A Markdown deck stays where it is, and
later edits to it are detected.

| Key | |
|---|---|
| ↑ ↓ | Choose a file or directory |
| Tab | Complete the path |
| Enter | Open the chosen directory, or preview the import |
"""
    DEFAULT_CSS = """
    ImportScreen TextInput { margin-right: 1; }
    ImportScreen MarkdownView { margin: 0 1 1 2; min-height: 3; max-height: 50%; }
    """
    BINDINGS = [
        Binding("tab", "complete_path", "Complete", priority=True),
        Binding("up", "move_cursor(-1)", show=False),
        Binding("down", "move_cursor(1)", show=False),
    ]

    def __init__(self, collection: Collection) -> None:
        super().__init__("Import")
        self._collection = collection
        self._path_input = TextInput("Open", "Type a path, or choose a file below", "File")
        self._message_view = MarkdownView()
        self._completion_list = _CompletionList(self._render_completion, click_action="open_path")
        self._completions: list[str] = []
        self._rows: list[str] = []  # `_completions`, after the typed path if that exists

    @override
    def compose_body(self) -> ComposeResult:
        yield ScreenBody(self._path_input, self._message_view, self._completion_list)

    def on_mount(self) -> None:
        self._show_completions()

    def action_move_cursor(self, offset: int) -> None:
        self._completion_list.action_move_cursor(offset)

    def action_complete_path(self) -> None:
        if self._completions:
            row = self._rows[self._completion_list.cursor_index]
            self._set_text(row if row in self._completions else self._completions[0])

    def action_open_path(self) -> None:
        typed_text = self._path_input.value
        text = self._rows[self._completion_list.cursor_index] if self._rows else typed_text
        path = parse_path(text)
        if not text.strip():
            self._show_error(QuizappError("Type the path of a file, or ~/ to list your home directory."))
        elif text != typed_text and text.endswith("/"):
            self._set_text(text)
        elif not path.exists():
            self._show_error(QuizappError(f"There is no file at {format_path(path)}."))
        elif _is_linkable(path):
            explanation = "Its files stay where they are, and later edits to them are detected."
            heading = f"Add the Markdown {'decks in' if path.is_dir() else 'deck'} {format_path(path)}?"
            self.app.push_screen(ConfirmDialog(heading, explanation, "Add", partial(self._link_decks, path)))
        else:
            self.app.push_screen(ImportPreviewScreen(self._collection, path))

    @on(TextInput.Submitted)
    async def _handle_submit(self) -> None:
        if self.is_active:  # a second Enter may already be queued
            await self.run_action("open_path")

    @on(TextInput.Changed)
    def _show_completions(self) -> None:
        text = self._path_input.value
        self._completions = list_path_completions(text)
        typed_rows = [text] if text.strip() and parse_path(text).exists() else []
        self._rows = list(dict.fromkeys([*typed_rows, *self._completions]))
        self._completion_list.set_row_count(len(self._rows), 0)
        self._message_view.set_blocks(render_plain_text(_FORMATS_HINT, MUTED_STYLE))

    def _set_text(self, text: str) -> None:
        self._path_input.value, self._path_input.cursor_position = text, len(text)

    def _render_completion(self, index: int, width: int) -> Content:
        text, completion = self._path_input.value, self._rows[index]
        if completion not in self._completions:
            return render_plain_text("Use the path as typed", MUTED_STYLE)
        name = completion[text.rfind("/") + 1 :] if completion.startswith(text[: text.rfind("/") + 1]) else completion
        return render_plain_text(name, "$text-primary" if name.endswith("/") else "")

    def _show_error(self, error: QuizappError) -> None:
        self._message_view.set_blocks(render_plain_text(str(error), WARNING_STYLE))

    def _link_decks(self, path: Path) -> None:
        try:
            result = add_path_source(self._collection, path)
        except FatalError:
            raise
        except QuizappError as error:
            self._show_error(error)
            return
        self.action_back()
        self.base_app.show_notification(f"{format_count(len(result.deck_files), 'deck')} linked. {result.changes}")


def _is_linkable(path: Path) -> bool:
    """Return whether `path` is a directory or a deck that quizapp reads as it is, without conversion."""
    if is_obsidian_source(path):
        return False
    if not path.is_file() or not path.name.lower().endswith(DECK_FILE_EXTENSIONS):
        return path.is_dir()
    deck = read_deck(path)
    return bool(deck.cards or deck.errors)
