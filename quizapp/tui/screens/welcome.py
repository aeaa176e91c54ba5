"""The screen of a first launch."""

from typing import override

from textual.app import ComposeResult
from textual.binding import Binding

from quizapp.tui.base_screen import BaseScreen, MessageBody
from quizapp.tui.widgets.bars import ButtonRow, ButtonSpec
from quizapp.tui.widgets.markdown import MarkdownView

_INTRODUCTION_MARKDOWN = """
## Welcome to quizapp

These flashcards come back just before you would forget them. Decks are Markdown files, with maths, typed answers and
problems that change their numbers.

- **The course** teaches when a model that fits its training data can be trusted. It assumes basic probability.
- **Import** brings your decks from Anki, a spreadsheet or Moodle.
- **Add card** starts a deck of your own.
"""


class WelcomeScreen(BaseScreen):
    """Says what the app is, and offers three ways to start. Each opens above Home."""

    HELP_MARKDOWN = """
| Key | |
|---|---|
| Enter or c | Start the built-in course |
| i | Import a file from another program |
| a | Add a card to your own deck |
"""
    DEFAULT_CSS = "WelcomeScreen MessageBody { max-width: 72; }"
    BINDINGS = [
        Binding("enter,c", "app.review", "Course"),
        Binding("i", "app.import_file", "Import"),
        Binding("a", "app.add_card", "Add card"),
        Binding("escape", "back", "Home"),
        Binding("q", "app.quit", "Quit"),
    ]

    def __init__(self) -> None:
        super().__init__("quizapp")

    @override
    def compose_body(self) -> ComposeResult:
        with MessageBody():
            yield MarkdownView(_INTRODUCTION_MARKDOWN)
            yield ButtonRow(
                ButtonSpec(label="Start the course", caption="Enter", action="app.review", color="success"),
                ButtonSpec(label="Import", caption="i", action="app.import_file"),
                ButtonSpec(label="Add card", caption="a", action="app.add_card"),
            )
