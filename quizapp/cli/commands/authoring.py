"""Commands for writing decks: `new`, `note`, `edit`, `check` and `preview`."""

import shlex
from pathlib import Path

import click

from quizapp.cli.options import (
    complete_deck_names,
    copy_option,
    json_option,
    open_collection,
    print_indexing_report,
    print_json,
    print_sanitized,
    require_terminal,
)
lazy from quizapp.cards.diagnostics import format_diagnostic, serialize_diagnostic
lazy from quizapp.cli.plain.prompts import prompt_and_add_card, run_edit_loop
lazy from quizapp.collection.collection import Collection
lazy from quizapp.collection.editing.decks import create_starter_deck
lazy from quizapp.collection.editing.external import DeckEditSession
lazy from quizapp.collection.sources.standalone import check_source
lazy from quizapp.config import DataPaths, read_settings
lazy from quizapp.study.formatting import format_count
lazy from quizapp.study.preview import PreviewSession
lazy from quizapp.study.selection import find_deck_by_name_or_path
lazy from quizapp.tui.app import PreviewApp


@click.command("new")
@click.argument("name")
def new_command(name: str) -> None:
    """Create NAME.md, a starter deck with one card of each kind."""
    path = shlex.quote(str(create_starter_deck(name)))
    print_sanitized(f"Wrote {path}. Open it in your editor, and then:")
    for command, purpose in (("preview", "try it"), ("check", "find errors"), ("add", "study it")):
        print_sanitized(f"  quizapp {command} {path}".ljust(len(path) + 22) + f"# {purpose}")


@click.command("note")
@click.argument("question", required=False)
@click.argument("answer", required=False)
@click.option("--deck", "deck_name", metavar="NAME", help="Another deck of your own, or the path of a linked file.")
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="A tag for the card. It can be repeated.")
@click.option("--reverse", "has_reverse", is_flag=True, help="Add a second card that asks the other way round.")
def note_command(
    question: str | None, answer: str | None, deck_name: str | None, tags: tuple[str, ...], has_reverse: bool
) -> None:
    """Add a card to your inbox deck. Prompts for any missing argument.

    \b
      quizapp note "Capital of Peru?" Lima
      quizapp note "The capital of Peru is [Lima]."
    """
    with open_collection() as collection:
        prompt_and_add_card(collection, question, answer, deck_name, tags, has_reverse=has_reverse)


@click.command("edit")
@click.argument("deck", required=False, shell_complete=complete_deck_names)
@click.option("--card", "card_id", type=click.IntRange(1, 2**62), metavar="ID", help="Open the file at this card.")
@copy_option
def edit_command(deck: str | None, card_id: int | None, allow_copy: bool) -> None:
    """Open a deck in $VISUAL or $EDITOR, and reload it afterwards."""
    if (deck is None) == (card_id is None):
        raise click.UsageError("Specify either DECK or --card.")
    with Collection() as collection:
        if card_id:
            edit_session = DeckEditSession.from_card(collection, card_id)
        else:
            edit_session = DeckEditSession.from_deck(collection, find_deck_by_name_or_path(collection, deck or ""))
        run_edit_loop(edit_session, allow_copy=allow_copy)
        changes = collection.refresh()
        print_indexing_report(collection)
    click.echo(str(changes) or "No card changed.")


@click.command("check")
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="PATH...")
@json_option
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
def check_command(paths: tuple[Path, ...], as_json: bool, strict: bool) -> None:
    """Check deck files or directories for errors and warnings.

    Exits with status 1 if there are errors. It does not change your collection.
    """
    diagnostics = [diagnostic for path in dict.fromkeys(paths) for diagnostic in check_source(path)]
    error_count = sum(diagnostic.severity == "error" for diagnostic in diagnostics)
    if as_json:
        print_json([serialize_diagnostic(diagnostic) for diagnostic in diagnostics])
    else:
        for diagnostic in diagnostics:
            print_sanitized(format_diagnostic(diagnostic))
        summary = f"{format_count(error_count, 'error')}, {format_count(len(diagnostics) - error_count, 'warning')}."
        click.echo(summary if diagnostics else "Nothing to report.")
    if error_count or (strict and diagnostics):
        raise SystemExit(1)


@click.command("preview")
@click.argument("path", type=Path)
@click.option("--seed", type=int, metavar="S", help="The seed for generated problems.")
def preview_command(path: Path, seed: int | None) -> None:
    """Preview a deck file or directory as students will see it. It reloads when you save.

    It does not change your collection.
    """
    session = PreviewSession(path, seed)
    require_terminal()
    PreviewApp(session, read_settings(DataPaths.from_environment().config_path).theme).run_until_exit()
