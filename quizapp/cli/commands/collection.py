"""Commands for inspecting and maintaining the collection: `cards`, `stats`, `backup` and `restore`."""

from pathlib import Path

import click

from quizapp.cli.options import (
    QUERY_COMMAND_SETTINGS,
    complete_deck_names,
    confirm_overwrite,
    force_option,
    json_option,
    open_collection,
    print_json,
    print_sanitized,
    query_argument,
)
from quizapp.config import DataPaths
from quizapp.study.search_query import SORT_ORDERS
lazy from quizapp.collection.backups.create import list_skipped_paths, resolve_backup_path
lazy from quizapp.collection.restore import restore_backup
lazy from quizapp.collection.source_paths import replace_undecodable_bytes
lazy from quizapp.study.formatting import format_count
lazy from quizapp.study.maintenance import (
    SKIPPED_FROM_BACKUP_MESSAGE,
    create_manual_backup,
    has_backup_content,
    list_backup_paths,
    rebuild_states_from_log,
)
lazy from quizapp.study.search import search_cards, serialize_cards
lazy from quizapp.study.stats.recall import compute_recall_stats
lazy from quizapp.study.stats.serialization import (
    format_recall_rows,
    format_stats_rows,
    serialize_recall_stats,
    serialize_stats,
)
lazy from quizapp.study.stats.summary import compute_collection_stats
lazy from quizapp.typeset import typeset_single_line


@click.command("cards", context_settings=QUERY_COMMAND_SETTINGS)
@query_argument
@click.option("--sort", "order", type=click.Choice(SORT_ORDERS), default="deck", help="The sort order.")
@json_option
def cards_command(query: str, order: str, as_json: bool) -> None:
    """List the cards that match QUERY, with their ids and due dates.

    \b
      quizapp cards hoeffding -proof
      quizapp cards 'deck:"Union bound" "at least"'
      quizapp cards tag:week3 is:due
      quizapp cards '(tag:week3 or tag:week4) -is:new'

    The is: filter takes due, new, young, mature, suspended or leech. There are also topic: and kind: filters.
    """
    with open_collection() as collection:
        cards = search_cards(collection, query, order)
        if as_json:
            print_json(serialize_cards(collection, cards))
            return
        lines = []
        for card in cards:
            status = "suspended" if card.scheduling_state.is_suspended else str(card.scheduling_state.due_date or "new")
            lines.append(f"{card.id:>6}  {status:<10}  {typeset_single_line(card.question)}")
        click.echo("\n".join(lines) or "No card matches.", err=not cards)


@click.command("stats")
@click.argument("deck", required=False, shell_complete=complete_deck_names)
@json_option
def stats_command(deck: str | None, as_json: bool) -> None:
    """Show statistics for all decks or for one.

    The Progress screen, opened from Home, shows the same statistics as charts.
    """
    with open_collection() as collection:
        tree = collection.deck_tree
        node = tree.find_deck(deck) if deck else tree.root
        stats, recall_stats = compute_collection_stats(collection, node), compute_recall_stats(collection, node)
        if as_json:
            print_json(serialize_stats(stats) | {"memory": serialize_recall_stats(recall_stats)})
            return
        for label, text in (*format_stats_rows(stats), *format_recall_rows(recall_stats)):
            click.echo(f"{label:<19}{text}")


@click.command("backup")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@force_option
def backup_command(file: Path | None, force: bool) -> None:
    """Save your progress, settings and decks as one zip file.

    Without FILE, it is written to the backups directory, with the daily backups.
    `quizapp restore FILE` restores it, on this machine or another.
    """
    with open_collection() as collection:
        if file:
            file = resolve_backup_path(collection.paths, file)
            if has_backup_content(file):
                confirm_overwrite([file], force=force)
        backup_path = create_manual_backup(collection.paths, file)
        click.echo(f"Saved {backup_path}")
        if skipped_paths := list_skipped_paths(collection.paths, backup_path, collection.sources_by_id.values()):
            click.echo(SKIPPED_FROM_BACKUP_MESSAGE, err=True)
            for path in skipped_paths:
                print_sanitized(f"  {replace_undecodable_bytes(str(path))}", err=True)


@click.command("restore")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--from-log", is_flag=True, help="Rebuild each card's schedule from the review log.")
def restore_command(file: Path | None, from_log: bool) -> None:
    """Replace your progress, settings and own decks with those in a backup.

    The current data is backed up first.
    """
    if file and from_log:
        raise click.UsageError("Specify either FILE or --from-log, not both.")
    if from_log:
        with open_collection() as collection:
            corrected_count = rebuild_states_from_log(collection)
        click.echo(f"Rebuilt the schedule from the review log: {format_count(corrected_count, 'card')} corrected.")
    elif file:
        _restore_and_report(file)
    else:
        listing = "".join(f"\n  {path}" for path in list_backup_paths(DataPaths.from_environment()))
        hint = f" Your backups, newest first:{listing}" if listing else ""
        raise click.UsageError(f"Specify the backup FILE to restore.{hint}")


def _restore_and_report(backup_path: Path) -> None:
    result = restore_backup(DataPaths.from_environment(), backup_path)
    click.echo(f"Restored {backup_path}")
    if result.pre_restore_backup_path:
        click.echo(f"The previous data is saved in {result.pre_restore_backup_path}")
    if result.replaced_data_directory:
        click.echo(f"The replaced files are kept in {result.replaced_data_directory}")
    for directory in result.replaced_target_directories:
        click.echo(f"The target of a symbolic link was replaced. All its previous content is kept in {directory}")
    for location, copy_path in result.copy_paths_by_source_location.items():
        print_sanitized(f"{location} is not on this machine, so its copy is used: {copy_path}")
    if result.copy_paths_by_source_location:
        click.echo(
            "To link your own files again, run `quizapp remove DECK`, then `quizapp add PATH`. Progress is kept."
        )
