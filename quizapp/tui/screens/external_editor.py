"""Editing a deck file in the user's external editor."""

from functools import partial

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.collection.editing.external import DeckEditSession
from quizapp.errors import QuizappError
from quizapp.tui.base_screen import BaseScreen
from quizapp.tui.screens.dialogs import Callback, ConfirmDialog, create_copy_dialog
from quizapp.tui.textual_patches import suspend_app


def open_card_in_external_editor(
    screen: BaseScreen, collection: Collection, card_id: int, on_finished: Callback
) -> None:
    """Edit card `card_id` in the external editor, then call `on_finished`, which should reload the decks.

    Call this from an action, so that a `QuizappError` is reported.
    """
    _start_edit(screen, DeckEditSession.from_card(collection, card_id), on_finished)


def open_deck_in_editor(screen: BaseScreen, collection: Collection, deck: DeckNode, on_finished: Callback) -> None:
    """Edit the file of `deck`, as `open_card_in_external_editor` does for a card."""
    _start_edit(screen, DeckEditSession.from_deck(collection, deck), on_finished)


def _start_edit(screen: BaseScreen, session: DeckEditSession, on_finished: Callback) -> None:
    """Run the editor. If the deck is read-only, first offer to copy it."""

    def edit_copy() -> None:
        session.create_editable_copy()
        _run_editor(screen, session, on_finished)

    if reason := session.read_only_reason:
        screen.app.push_screen(create_copy_dialog(reason, edit_copy))
    else:
        _run_editor(screen, session, on_finished)


def _run_editor(screen: BaseScreen, session: DeckEditSession, on_finished: Callback) -> None:
    """Run the editor, and offer to run it again if the deck then has an error."""
    try:
        with suspend_app(screen.app):
            deck_error = session.run_editor()
    except QuizappError:
        on_finished()  # the editor may have saved before it failed
        raise
    if deck_error:
        retry = partial(_run_editor, screen, session, on_finished)
        screen.app.push_screen(ConfirmDialog("That edit left an error", deck_error, "Edit again", retry, on_finished))
    else:
        on_finished()
