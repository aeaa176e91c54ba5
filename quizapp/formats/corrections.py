"""The `ImportOptions` with which a user can correct how a file was read."""

from dataclasses import replace

from quizapp.formats.models import ImportOptions, InputFile
from quizapp.formats.preview import ImportPreview


def list_applicable_options(file: InputFile, preview: ImportPreview | None) -> list[str]:
    """Return the fields of `ImportOptions` that affect `file`. `preview` is None for a table that was not read."""
    is_table = preview is None or preview.format_name in ("csv", "spreadsheet")
    is_text, has_columns = file.encoding is not None, is_table or bool(preview and preview.table_readings)
    is_applicable_by_field = {
        "header": is_table,
        "column_roles": has_columns,
        "skipped_row_count": is_table,
        "sheet": is_table and not is_text,
        "separator": is_text and has_columns,
        "row_separator": is_text and is_table,
        "encoding": is_text,
        "format": is_text,
    }
    return [field for field, is_applicable in is_applicable_by_field.items() if is_applicable]


def has_header(options: ImportOptions, preview: ImportPreview | None) -> bool:
    readings = preview.table_readings if preview else ()
    return bool(readings[0].header_location if readings else options.header)


def toggle_header(options: ImportOptions, preview: ImportPreview | None) -> ImportOptions:
    return replace(options, header=not has_header(options, preview))
