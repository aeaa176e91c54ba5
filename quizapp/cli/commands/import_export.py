"""The `import` and `export` commands."""

import sys
from pathlib import Path
from typing import Any

import click

from quizapp.cli.options import confirm_overwrite, force_option, open_collection, print_sanitized
from quizapp.formats.registry import DEFAULT_VARIANT_COUNT, FORMAT_NAMES, read_input_file
lazy from quizapp.cli.import_preview import confirm_reading, format_preview
lazy from quizapp.cli.output import print_card_changes, print_conversion_warnings, show_progress
lazy from quizapp.collection.transfer.exporter import export_deck, validate_export_path
lazy from quizapp.collection.transfer.importer import IMPORT_STEP_LABELS, import_file
lazy from quizapp.formats.models import ImportData, ImportOptions, InputFile
lazy from quizapp.formats.preview import build_import_preview
lazy from quizapp.formats.reading import SELECTABLE_ROLES, ColumnRole, parse_separator
lazy from quizapp.garbage_collection import pause_garbage_collection
lazy from quizapp.study.formatting import format_count
lazy from quizapp.study.transfer_report import format_import_summary

MAX_VARIANT_COUNT = 200


def _parse_separator(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    return parse_separator(value)


def _parse_column_roles(
    ctx: click.Context, param: click.Parameter, values: tuple[str, ...]
) -> tuple[tuple[str, ColumnRole], ...]:
    """Split each of `values`, which has the form COLUMN=ROLE."""
    pairs = []
    for value in values:
        name, _, role = value.rpartition("=")
        if not name or role.strip().lower() not in SELECTABLE_ROLES:
            raise click.BadParameter(
                f"{value!r} is not COLUMN=ROLE with one of the roles {', '.join(SELECTABLE_ROLES)}."
            )
        pairs.append((name, ColumnRole(role.strip().lower())))
    return tuple(pairs)


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--deck", metavar="NAME", help="The name of the deck, or of the parent of several decks.")
@click.option("--format", type=click.Choice(FORMAT_NAMES), help="The format, if the file extension is wrong.")
@click.option("--encoding", metavar="NAME", help="The text encoding, if the detected one is wrong.")
@click.option("--question", metavar="COLUMN", help="The header, number or letter of the question column.")
@click.option("--answer", metavar="COLUMN", help="The header, number or letter of the answer column.")
@click.option("--tags", metavar="COLUMN", help="The header, number or letter of the tags column.")
@click.option(
    "--column",
    "column_roles",
    multiple=True,
    metavar="COLUMN=ROLE",
    callback=_parse_column_roles,
    help="Give a column a role: question, answer, extra, choice, hint, tags, topic, deck or ignore.",
)
@click.option("--header/--no-header", default=None, help="Whether the first row names the columns.")
@click.option(
    "--skip-rows",
    "skipped_row_count",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="The number of rows above the table.",
)
@click.option("--separator", metavar="TEXT", callback=_parse_separator, help="The cell delimiter; \\t is a tab.")
@click.option("--row-separator", metavar="TEXT", callback=_parse_separator, help="The delimiter between cards.")
@click.option("--sheet", metavar="NAME", help="Import only this sheet of a workbook.")
@click.option("--dry-run", "is_dry_run", is_flag=True, help="Show what would be added and changed, and change nothing.")
@click.option("--update", "is_update", is_flag=True, help="Treat FILE as a new version, however much it has changed.")
@click.option("--yes", "-y", "is_confirmed", is_flag=True, help="Do not ask whether the file was read correctly.")
def import_command(
    file: Path, deck: str | None, is_dry_run: bool, is_update: bool, is_confirmed: bool, **options: Any
) -> None:
    """Convert another program's file to a Markdown deck, and add it.

    Reads Anki's .apkg, .colpkg and text export, CSV, TSV, xlsx, xls, ods, numbered questions and
    answers, Obsidian notes and vaults, Moodle XML, GIFT and Aiken. On a terminal, it first shows how it read a
    table or a text file. A new version of a file updates its deck, and each changed card is listed.
    """
    input_file = InputFile(file, ImportOptions(**options))
    if not (is_confirmed or is_dry_run) and sys.stdin and sys.stdin.isatty() and sys.stdout and sys.stdout.isatty():
        input_file, data = confirm_reading(input_file, _read_with_progress)
    else:
        data = _read_with_progress(input_file)
    preview = build_import_preview(input_file, data)
    with open_collection() as collection, show_progress(IMPORT_STEP_LABELS) as start_step:
        result = import_file(
            collection, input_file, deck, start_step, is_dry_run=is_dry_run, is_update=is_update, data=data
        )
    print_card_changes(result.changes)  # first, so that a long list does not scroll the summary away
    summary_lines = format_import_summary(result, is_dry_run=is_dry_run)
    print_sanitized("\n".join([*summary_lines, "", *format_preview(preview, 1)]))
    print_conversion_warnings(result.warnings, None if is_dry_run else "last-import.txt")


@click.command("export")
@click.argument("deck")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--variants",
    type=click.IntRange(1, MAX_VARIANT_COUNT),
    default=DEFAULT_VARIANT_COUNT,
    show_default=True,
    metavar="N",
    help="The number of fixed questions to export for each generated problem.",
)
@click.option(
    "--progress/--no-progress",
    "include_scheduling",
    default=False,
    help="Whether an .apkg includes your schedule and review history. By default it does not.",
)
@force_option
def export_command(deck: str, file: Path, variants: int, include_scheduling: bool, force: bool) -> None:
    """Export a deck as an Anki package, a Moodle question bank, or a table.

    The extension of FILE selects the format: .apkg, .xml (Moodle XML), .gift or .txt (GIFT), .csv or .tsv.
    """
    validate_export_path(file)
    supports_scheduling = file.suffix.lower() == ".apkg"
    if include_scheduling and not supports_scheduling:
        raise click.UsageError(f"--progress needs an .apkg file: a {file.suffix} file cannot hold a schedule.")
    with open_collection() as collection:
        node = collection.deck_tree.find_deck(deck)
        confirm_overwrite([file], force=force)
        with show_progress(["Exporting"]):
            result = export_deck(collection, node, file, variants, include_scheduling=include_scheduling)
    print_sanitized(f"Exported {format_count(result.card_count, 'card')} to {file}.")
    if include_scheduling:
        click.echo("Your progress is included: the schedule, and the time and rating of every review.")
    else:
        hint = " To include it, give --progress." if supports_scheduling else ""
        click.echo(f"Your progress (schedule and review history) is not included.{hint}")
    print_conversion_warnings(result.warnings, "last-export.txt")


def _read_with_progress(file: InputFile) -> ImportData:
    with pause_garbage_collection(), show_progress(IMPORT_STEP_LABELS):
        return read_input_file(file)
