"""The dialogs that create, rename, remove and restore a deck. Each passes the affected deck to `on_done`."""

from collections.abc import Callable
from functools import partial

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.collection.editing.decks import create_deck, rename_deck
from quizapp.collection.sources.registry import remove_decks
from quizapp.collection.sources.restoration import list_removed_decks
from quizapp.config import DECK_NAME_SEPARATOR
from quizapp.errors import QuizappError
from quizapp.study.formatting import format_count
from quizapp.tui.base_screen import BaseScreen
from quizapp.tui.screens.dialogs import ConfirmDialog, PromptDialog, run_or_offer_copy
from quizapp.tui.screens.menus import MenuDialog
from quizapp.tui.widgets.menu_list import MenuItem

_NESTING_HINT = f"{DECK_NAME_SEPARATOR} makes a subdeck, as in Spanish{DECK_NAME_SEPARATOR}Verbs."

type DeckCallback = Callable[[DeckNode], object]


def prompt_for_new_deck(screen: BaseScreen, collection: Collection, on_done: DeckCallback) -> None:
    def create_named_deck(name: str) -> None:
        run_or_offer_copy(screen, collection, lambda: on_done(create_deck(collection, name)))

    screen.app.push_screen(PromptDialog("New deck", "Create", create_named_deck, text=_NESTING_HINT))


def prompt_for_deck_name(screen: BaseScreen, collection: Collection, deck: DeckNode, on_done: DeckCallback) -> None:
    def apply_name(name: str) -> None:
        if name != deck.name:
            # The deck is looked up late, because an editable copy replaces its node.
            run_or_offer_copy(
                screen,
                collection,
                lambda: on_done(rename_deck(collection, collection.deck_tree.find_deck(deck.name), name)),
            )

    text = f"Its subdecks, options and progress follow. {_NESTING_HINT}"
    screen.app.push_screen(PromptDialog(f"Rename {deck.name}", "Rename", apply_name, text=text, value=deck.name))


def confirm_deck_removal(
    screen: BaseScreen, collection: Collection, deck: DeckNode, card_count: int, on_done: DeckCallback
) -> None:
    def remove_deck() -> None:
        remove_decks(collection, deck.name)
        on_done(deck)

    subdeck_count = len(list(deck.walk())) - 1
    contents = format_count(card_count, "card")
    if subdeck_count:
        contents += f" and {format_count(subdeck_count, 'subdeck')}"
    text = f"This archives {contents}. No file is deleted, and you can restore the deck with its progress at any time."
    screen.app.push_screen(ConfirmDialog(f"Remove {deck.name}?", text, "Remove", remove_deck, is_destructive=True))


def choose_removed_deck(screen: BaseScreen, collection: Collection, on_choice: DeckCallback) -> None:
    """Offer the removed decks. Raise QuizappError if there are none."""
    if not (decks := list_removed_decks(collection)):
        raise QuizappError("There is no removed deck to restore.")
    items = [MenuItem(label=deck.name, on_select=partial(on_choice, deck)) for deck in decks]
    screen.app.push_screen(MenuDialog("Restore a removed deck", items))
