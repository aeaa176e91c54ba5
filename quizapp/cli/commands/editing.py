"""Commands that reorganize the collection: `tag`, `move`, `delete` and `rename`."""

from collections.abc import Callable

import click

from quizapp.cli.options import (
    QUERY_COMMAND_SETTINGS,
    complete_deck_names,
    copy_option,
    is_interactive,
    open_collection,
    print_sanitized,
    query_argument,
)
from quizapp.config import DECK_NAME_SEPARATOR
from quizapp.errors import QuizappError
lazy from quizapp.cli.plain.prompts import confirm_editable_copy
lazy from quizapp.collection.collection import Collection
lazy from quizapp.collection.editing.cards import delete_cards, move_cards, tag_cards
lazy from quizapp.collection.editing.decks import rename_deck
lazy from quizapp.collection.editing.read_only import ReadOnlyDeckError, create_editable_copy
lazy from quizapp.study.formatting import format_count
lazy from quizapp.study.search import search_cards
lazy from quizapp.typeset import typeset_single_line

_MAX_LISTED_CARD_COUNT = 10


@click.command("tag", context_settings=QUERY_COMMAND_SETTINGS)
@query_argument
@click.option("--add", "added_tags", multiple=True, metavar="TAG", help="A tag to add. It can be repeated.")
@click.option("--remove", "removed_tags", multiple=True, metavar="TAG", help="A tag to remove. It can be repeated.")
@copy_option
def tag_command(query: str, added_tags: tuple[str, ...], removed_tags: tuple[str, ...], allow_copy: bool) -> None:
    """Add or remove tags on the cards that match QUERY."""
    if not added_tags and not removed_tags:
        raise click.UsageError("Specify --add TAG or --remove TAG.")
    with open_collection() as collection:
        card_ids = _find_card_ids(collection, query)
        result = _run_edit(collection, lambda: tag_cards(collection, card_ids, added_tags, removed_tags), allow_copy)
    click.echo(f"Changed the tags of {_format_card_count(result.card_ids, card_ids)}.")


@click.command("move", context_settings=QUERY_COMMAND_SETTINGS)
@query_argument
@click.option(
    "--to",
    "deck_name",
    required=True,
    metavar="DECK",
    shell_complete=complete_deck_names,
    help="A deck, or a new name.",
)
@copy_option
def move_command(query: str, deck_name: str, allow_copy: bool) -> None:
    """Move the cards that match QUERY to another deck, with their progress."""
    with open_collection() as collection:
        card_ids = _find_card_ids(collection, query)
        result = _run_edit(collection, lambda: move_cards(collection, card_ids, deck_name), allow_copy)
    label = "the new deck " if result.created_sources else ""
    print_sanitized(f"Moved {_format_card_count(result.card_ids, card_ids)} to {label}{result.deck_name}.")


@click.command("delete", context_settings=QUERY_COMMAND_SETTINGS)
@query_argument
@click.option("--yes", "is_confirmed", is_flag=True, help="Delete without asking.")
@copy_option
def delete_command(query: str, is_confirmed: bool, allow_copy: bool) -> None:
    """Delete the cards that match QUERY from their files, and archive their history."""
    with open_collection() as collection:
        card_ids = _find_card_ids(collection, query, should_list=not is_confirmed)
        subject = f"{format_count(len(card_ids), 'card')} and any siblings"
        if not (is_confirmed or (is_interactive() and click.confirm(f"Delete {subject}?", err=True))):
            raise QuizappError(f"Nothing was deleted. Give --yes to delete {subject}.")
        result = _run_edit(collection, lambda: delete_cards(collection, card_ids), allow_copy)
    print_sanitized(
        f"Deleted {_format_card_count(result.card_ids, card_ids)}. The text is saved in {result.file_changes[0].path}\n"
        "Paste a card back into a deck to restore it with its history."
    )


@click.command("rename")
@click.argument("deck_name", metavar="DECK", shell_complete=complete_deck_names)
@click.argument("name")
@copy_option
def rename_command(deck_name: str, name: str, allow_copy: bool) -> None:
    """Rename a deck, with its subdecks, options and plans.

    NAME replaces DECK as you typed it, unless NAME has :: and is thus a full name.

    \b
      quizapp rename Verbs Verbos            # Spanish::Verbos
      quizapp rename Spanish::Verbs Verbos   # a top-level deck
      quizapp rename Verbs Grammar::Verbs
    """
    with open_collection() as collection:
        deck = collection.deck_tree.find_deck(deck_name)
        parent_parts = (
            () if DECK_NAME_SEPARATOR in name else deck.name_parts[: -len(deck_name.split(DECK_NAME_SEPARATOR))]
        )
        full_name = DECK_NAME_SEPARATOR.join((*parent_parts, name))
        renamed_deck = _run_edit(collection, lambda: rename_deck(collection, deck, full_name), allow_copy)
    print_sanitized(f"Renamed {deck.name} to {renamed_deck.name}.")


def _find_card_ids(collection: Collection, query: str, *, should_list: bool = False) -> list[int]:
    """Return the cards that match `query`, and print the first ones if `should_list`."""
    if not (cards := search_cards(collection, query, is_exact=True)):
        raise QuizappError(f"No card matches {query!r}. Nothing was changed.")
    for card in cards[:_MAX_LISTED_CARD_COUNT] if should_list else ():
        click.echo(f"{card.id:>6}  {typeset_single_line(card.question)}", err=True)
    return [card.id for card in cards]


def _run_edit[T](collection: Collection, run_edit: Callable[[], T], allow_copy: bool) -> T:
    """Call `run_edit`, after offering a copy of each read-only source that it needs."""
    while True:
        try:
            return run_edit()
        except ReadOnlyDeckError as error:
            confirm_editable_copy(str(error), allow_copy=allow_copy)
            print_sanitized(f"Your copy is in {create_editable_copy(collection, error.source)}.")


def _format_card_count(changed_ids: list[int], matched_ids: list[int]) -> str:
    sibling_count = len(set(changed_ids).difference(matched_ids))
    suffix = f", including {format_count(sibling_count, 'sibling')}" if sibling_count else ""
    return format_count(len(changed_ids), "card") + suffix
