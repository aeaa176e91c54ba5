"""Conversion of a table to card drafts, with its reading and a warning for each row that produces no card."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise, zip_longest

from quizapp.cards.diagnostics import quote_excerpt
from quizapp.cards.writer import CardDraft
from quizapp.formats.models import AmbiguousTableError, ImportData, ImportOptions
from quizapp.formats.reading import ColumnRole, TableReading
from quizapp.formats.tabular.columns import ColumnMapping, detect_column_mapping
from quizapp.formats.tabular.drafts import RowConverter
from quizapp.formats.tabular.header import HeaderLayout, detect_header_layout
from quizapp.formats.tabular.table import InputTable, TableRow, get_nonempty_cells


def read_table(table: InputTable, options: ImportOptions) -> ImportData:
    """Convert the rows of `table` to drafts. Raise ConversionError if `options` or a row do not fit it."""
    import_data, layout = ImportData(), detect_header_layout(table.rows, options)
    _report_title_rows(table, layout, import_data)
    header = [] if layout.header_index is None else table.rows[layout.header_index]
    rows = table.rows[layout.first_data_index :]
    if not any(map(get_nonempty_cells, rows)):
        return import_data
    columns = detect_column_mapping(header, rows, table.separator, options)
    is_answer_selected = options.answer or any(role is ColumnRole.ANSWER for _, role in options.column_roles)
    if table.has_ambiguous_separator and not is_answer_selected:
        _check_extra_separators(table, layout, header, columns)
    if columns.has_multicolumn_answer:
        answer_index = columns.get_index(ColumnRole.ANSWER)
        rows = [[*row[:answer_index], table.separator.join(row[answer_index:])] for row in rows]
    converter = RowConverter(header, columns)
    results = [converter.add_draft(row, import_data) for row in rows]
    for index, result in enumerate(results, layout.first_data_index):
        if isinstance(result, str) and result:
            import_data.add_warning(_describe_row(table, index), result)
    import_data.table_readings.append(
        TableReading(
            sheet_name=table.sheet_name,
            separator=table.separator,
            header_location=None if layout.header_index is None else table.format_row_location(layout.header_index),
            columns=columns.columns,
        )
    )
    has_further_columns = any(map(columns.get_indices, (ColumnRole.EXTRA, ColumnRole.ROW_NUMBER)))
    if has_further_columns or converter.has_cloze_drafts or table.load_unformatted_rows:
        load_drafts = partial(_load_equivalent_drafts, table, layout, rows, results, converter)
        import_data.equivalent_draft_loaders.append(load_drafts)
    return import_data


def _load_equivalent_drafts(
    table: InputTable,
    layout: HeaderLayout,
    rows: list[TableRow],
    results: list[CardDraft | str],
    converter: RowConverter,
) -> Iterator[tuple[CardDraft, CardDraft]]:
    unformatted_rows = table.load_unformatted_rows()[layout.first_data_index :] if table.load_unformatted_rows else []
    for result, row, unformatted_row in zip_longest(results, rows, unformatted_rows):
        if isinstance(result, CardDraft):
            yield from converter.generate_equivalent_drafts(result, row, unformatted_row or row)


def _report_title_rows(table: InputTable, layout: HeaderLayout, import_data: ImportData) -> None:
    """Add a warning for each non-empty row above the data, except the header."""
    has_table = layout.header_index is not None or layout.first_data_index < len(table.rows)
    reason = "It is above the table, so it was read as a title." if has_table else "It has only one cell."
    for index, row in enumerate(table.rows[: layout.first_data_index]):
        if index != layout.header_index and get_nonempty_cells(row):
            import_data.add_warning(_describe_row(table, index), reason)


def _check_extra_separators(table: InputTable, layout: HeaderLayout, header: TableRow, columns: ColumnMapping) -> None:
    """Raise ConversionError if a row appears to be split at a separator that belongs to its text."""
    rows = table.rows[layout.first_data_index :]
    side_column_count = max(map(columns.get_index, (ColumnRole.QUESTION, ColumnRole.ANSWER))) + 1
    expected_length = len(header) or min(
        (len(row) for row in rows if _get_trimmed_length(row) >= side_column_count), default=0
    )
    has_unnamed_columns = not header and expected_length > side_column_count
    for index, row in enumerate(rows, layout.first_data_index):
        is_too_long = len(row) > expected_length and _get_trimmed_length(row) > expected_length
        if (is_too_long and (header or _may_be_split_text(row))) or (has_unnamed_columns and _has_mixed_spacing(row)):
            raise AmbiguousTableError(
                f"The row on {table.format_row_location(index)} has an extra {quote_excerpt(table.separator)}, "
                f"so its answer is ambiguous: {quote_excerpt(table.separator.join(row))}. "
                f'Put "quotes" around the cell, or use --answer {side_column_count}- if the answer extends '
                f"to the end of the row, or --answer {side_column_count} to put each later cell on its own line."
            )


def _get_trimmed_length(row: TableRow) -> int:
    """Return the length of `row` without its trailing blank cells."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return length


def _may_be_split_text(row: TableRow) -> bool:
    """Return whether a separator in `row` precedes a space, or stands between digits as in 1,000."""
    return any(right.startswith(" ") or (left[-1:].isdigit() and right[:1].isdigit()) for left, right in pairwise(row))


def _has_mixed_spacing(row: TableRow) -> bool:
    """Return whether only some separators in `row` are followed by a space, as commas in prose are."""
    return len({cell[0] == " " != cell[-1] for cell in row[1:] if cell.strip()}) > 1


def _describe_row(table: InputTable, index: int) -> str:
    return f"{table.format_row_location(index)}: {quote_excerpt(' '.join(get_nonempty_cells(table.rows[index])))}"
