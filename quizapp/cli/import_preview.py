"""The display of how `import` read a file, and the prompt that lets the user change it."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import click
from rich.cells import cell_len

from quizapp.cards.diagnostics import quote_excerpt
from quizapp.cli.options import print_sanitized
from quizapp.errors import QuizappError
from quizapp.formats.corrections import list_applicable_options, toggle_header
from quizapp.formats.models import AmbiguousTableError, ConversionError, ImportData, ImportOptions, InputFile
from quizapp.formats.preview import ImportPreview, build_import_preview
from quizapp.formats.reading import (
    SELECTABLE_ROLES,
    Column,
    ColumnRole,
    TableReading,
    describe_separator,
    parse_separator,
)
from quizapp.formats.registry import FORMAT_NAMES
from quizapp.study.formatting import format_count
from quizapp.typeset import typeset_text

MAX_DISPLAYED_LAYOUT_COUNT = 3
_MAX_LINES_PER_SIDE = 3
_LABEL_WIDTH = 12
_QUIT_KEY = "q"
_QUIT_REPLIES = (_QUIT_KEY, "quit", "exit", "n", "no")
_IMPORT_REPLIES = ("", "y", "yes")


class _Setting(NamedTuple):
    """An import option that the prompt can change."""

    label: str
    prompt_for_options: Callable[[ImportOptions, ImportPreview | None], ImportOptions]


def format_preview(preview: ImportPreview, card_count: int) -> list[str]:
    """Return the lines that describe `preview`, with its first `card_count` sample cards."""
    width = max(40, shutil.get_terminal_size().columns) - _LABEL_WIDTH - 1
    fields = [("Format", [preview.format_name])]
    if preview.encoding:
        fields.append(("Encoding", [preview.encoding]))
    readings_by_columns: dict[tuple[Column, ...], list[TableReading]] = {}
    for reading in preview.table_readings:
        readings_by_columns.setdefault(reading.columns, []).append(reading)
    reading_groups = list(readings_by_columns.values())
    for readings in reading_groups[:MAX_DISPLAYED_LAYOUT_COUNT]:
        fields += _format_table_fields(readings, width)
    if other_readings := list(chain.from_iterable(reading_groups[MAX_DISPLAYED_LAYOUT_COUNT:])):
        fields.append(("Also", _format_sheet_names(other_readings, width)))
    for number, card in enumerate(preview.sample_cards[:card_count], 1):
        lines = _format_side("Q: ", card.front, width) + _format_side("A: ", card.back, width)
        fields.append(("First card" if card_count == 1 else f"Card {number}", lines))
    return [
        f"{'' if index else f'{label}:':{_LABEL_WIDTH}}{line}"
        for label, lines in fields
        for index, line in enumerate(lines)
    ]


def confirm_reading(file: InputFile, read_file: Callable[[InputFile], ImportData]) -> tuple[InputFile, ImportData]:
    """Show how `read_file` reads `file`, and let the user change its options until they accept the result.

    Return the file with the accepted options, and its content. Raise QuizappError if the user quits.
    """
    import_data, preview = None, None
    try:
        import_data = read_file(file)
        preview = build_import_preview(file, import_data)
    except AmbiguousTableError as error:
        print_sanitized(str(error))
    while settings := _get_settings(file, preview):
        if preview:
            counts = f"{format_count(preview.note_count, 'note')} to import, {preview.skipped_count:,} skipped."
            print_sanitized("\n".join([*format_preview(preview, len(preview.sample_cards)), counts]))
        if not (key := _prompt_for_key(settings, can_import=preview is not None)):
            break
        new_file = InputFile(file.path, settings[key].prompt_for_options(file.options, preview))
        click.echo()
        try:
            import_data = read_file(new_file)
            file, preview = new_file, build_import_preview(new_file, import_data)
        except ConversionError as error:
            print_sanitized(f"{error}\n")
            if isinstance(error, AmbiguousTableError):  # the change stays, because a second one may resolve it
                file, preview = new_file, None
    assert import_data is not None
    return file, import_data


def _format_table_fields(readings: list[TableReading], width: int) -> list[tuple[str, list[str]]]:
    """Return the label and lines of each fact about `readings`, which have the same columns."""
    reading = readings[0]
    return [
        ("Sheet", _format_sheet_names(readings, width))
        if reading.sheet_name
        else ("Separator", [describe_separator(reading.separator)]),
        ("Header", [reading.header_location or "none, so the first row is a card"]),
        ("Columns", _wrap_items(list(map(_describe_column, reading.columns)), width)),
    ]


def _format_sheet_names(readings: list[TableReading], width: int) -> list[str]:
    return _wrap_items([quote_excerpt(reading.sheet_name) for reading in readings], width)


def _describe_column(column: Column) -> str:
    heading = column.heading and f"{quote_excerpt(' '.join(column.heading.split()))} "
    return f"{column.letter} {heading}= {column.role}"


def _wrap_items(items: list[str], width: int) -> list[str]:
    """Join `items` with commas into lines of `width` cells, without breaking an item."""
    lines: list[str] = []
    for item in items:
        if lines and cell_len(lines[-1]) + cell_len(item) + 3 <= width:
            lines[-1] += f", {item}"
        else:
            lines.append(item)
    return [f"{line}," for line in lines[:-1]] + lines[-1:]


def _format_side(prefix: str, markdown: str, width: int) -> list[str]:
    lines = [line for line in typeset_text(markdown, width - len(prefix) - 2, linear=True).split("\n") if line.strip()]
    if len(lines) > _MAX_LINES_PER_SIDE:
        lines[_MAX_LINES_PER_SIDE - 1 :] = [f"{lines[_MAX_LINES_PER_SIDE - 1]} …"]
    return [(" " * len(prefix) if index else prefix) + line for index, line in enumerate(lines)]


def _get_settings(file: InputFile, preview: ImportPreview | None) -> dict[str, _Setting]:
    """Return the settings that apply to `file`, by key. `preview` is None if it is a table that could not be read."""
    settings_by_field = {
        "header": _Setting("header", toggle_header),
        "column_roles": _Setting("column role", _prompt_for_column_role),
        "skipped_row_count": _Setting("title rows", _prompt_for_skipped_row_count),
        "sheet": _Setting("worksheet", _prompt_for_sheet),
        "separator": _Setting("separator", _prompt_for_separator),
        "row_separator": _Setting("row separator", _prompt_for_row_separator),
        "encoding": _Setting("encoding", _prompt_for_encoding),
        "format": _Setting("format", _prompt_for_format),
    }
    settings = (settings_by_field[field] for field in list_applicable_options(file, preview))
    return {setting.label[0]: setting for setting in settings}


def _prompt_for_key(settings: dict[str, _Setting], *, can_import: bool) -> str:
    """Return the key of the one of `settings` to change, or "" to import. Raise QuizappError if the user quits."""
    items = [f"[{setting.label[0]}]{setting.label[1:]}" for setting in settings.values()]
    click.echo(
        "\n".join(["", *_wrap_items([f"Change: {items[0]}", *items[1:]], shutil.get_terminal_size().columns - 1)])
    )
    keys_by_reply = {reply: key for key, setting in settings.items() for reply in (key, setting.label)}
    keys_by_reply |= dict.fromkeys(_QUIT_REPLIES, _QUIT_KEY) | dict.fromkeys(_IMPORT_REPLIES if can_import else (), "")
    text = f"{'Press Enter to import, or type' if can_import else 'Type'} a letter ({_QUIT_KEY} quits)"
    while (reply := click.prompt(text, default="", show_default=False).strip().lower()) not in keys_by_reply:
        click.echo(f"The letters are {', '.join(settings)} and {_QUIT_KEY}.")
    if (key := keys_by_reply[reply]) == _QUIT_KEY:
        raise QuizappError("Nothing was imported.")
    return key


def _prompt_for_text(text: str) -> str | None:
    """Return the user's reply to `text`, or None, which restores detection, if it is empty."""
    return click.prompt(f"{text} (Enter for automatic)", default="", show_default=False) or None


def _prompt_for_column_role(options: ImportOptions, preview: ImportPreview | None) -> ImportOptions:
    name = click.prompt("Column (its letter or heading)").strip()
    if name.endswith("-"):  # the answer extends to the end of the row
        return replace(options, answer=name)
    role = ColumnRole(
        click.prompt("Role", type=click.Choice([role.value for role in SELECTABLE_ROLES], case_sensitive=False))
    )
    return replace(options, column_roles=(*options.column_roles, (name, role)))


def _prompt_for_skipped_row_count(options: ImportOptions, preview: ImportPreview | None) -> ImportOptions:
    row_count = click.prompt("Rows to skip at the top", default=options.skipped_row_count, type=click.IntRange(0))
    return replace(options, skipped_row_count=row_count)


def _prompt_for_sheet(options: ImportOptions, preview: ImportPreview | None) -> ImportOptions:
    return replace(options, sheet=_prompt_for_text("Sheet name or number"))


def _prompt_for_separator(options: ImportOptions, preview: ImportPreview | None) -> ImportOptions:
    return replace(options, separator=parse_separator(_prompt_for_text("tab, comma, semicolon, pipe or any text")))


def _prompt_for_row_separator(options: ImportOptions, preview: ImportPreview | None) -> ImportOptions:
    return replace(options, row_separator=parse_separator(_prompt_for_text("Text between cards; \\n is a newline")))


def _prompt_for_encoding(options: ImportOptions, preview: ImportPreview | None) -> ImportOptions:
    return replace(options, encoding=_prompt_for_text("Encoding, such as utf-8 or windows-1252"))


def _prompt_for_format(options: ImportOptions, preview: ImportPreview | None) -> ImportOptions:
    return replace(options, format=click.prompt("Format", type=click.Choice(FORMAT_NAMES)))
