"""Reader and writer for CSV and TSV. The reader also accepts Quizlet's exports."""

import csv
import re
from functools import cache
from itertools import accumulate, chain, islice, pairwise
from pathlib import Path

from quizapp.cards.diagnostics import quote_excerpt
from quizapp.cards.parsing.escaping import unescape_markdown
from quizapp.cards.parsing.fields import find_answer_marker, parse_card_fields
from quizapp.cards.parsing.syntax import DIRECTIVE_OR_CHOICE_PATTERN, mask_verbatim_spans
from quizapp.files import normalize_newlines
from quizapp.formats.models import ConversionWarning, ExportData, ExportNote, ExportResult, ImportData, InputFile
from quizapp.formats.tabular.columns import MARKDOWN_CLOZE_ROW_FORMAT, MARKDOWN_ROW_FORMAT
from quizapp.formats.tabular.dialect import detect_separator, split_rows
from quizapp.formats.tabular.formula_escaping import escape_formula
from quizapp.formats.tabular.rows import read_table
from quizapp.formats.tabular.table import InputTable

_SEPARATOR_DECLARATION_PATTERN = re.compile(r'("?)sep=(\\t|.)\1[\t;,| ]*\n', re.IGNORECASE)
_ESCAPED_HTML_PATTERN = re.compile(r"\\(?:<br ?/?>|</(?:b|i|div)>|&nbsp;)")
_MARKUP_SAMPLE_CARD_COUNT = 200

_EXPORT_HEADER = ("question", "answer", "deck", "topic", "tags", "id", "instructions", "format")
_ID_OR_TAGS_DIRECTIVE_PATTERN = re.compile(r"\n@(?:id|tags)\b")
_MEDIA_WARNING = "A table contains the names of images and sounds, but not the files."


def read_csv(file: InputFile) -> ImportData:
    """Read one card from each row of `file`. Cells are plain text, so HTML in them causes a warning."""
    if not (table := _parse_table(file)):
        return ImportData()
    import_data = read_table(table, file.options)
    for draft in islice(chain.from_iterable(import_data.drafts_by_deck.values()), _MARKUP_SAMPLE_CARD_COUNT):
        if _ESCAPED_HTML_PATTERN.search(draft.question + draft.answer):
            location = f"{quote_excerpt(unescape_markdown(draft.question))}, for example"
            reason = "HTML was imported as plain text. --format anki-text converts it."
            import_data.add_warning(location, reason, is_skipped=False)
            break
    return import_data


def write_csv(export_data: ExportData, path: Path) -> ExportResult:
    """Write one row per note to `path`. The cells contain the deck's Markdown, so the file imports unchanged."""
    row_count, warnings = 0, []
    # Without the byte-order mark, Excel reads the file in a legacy encoding.
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        writer = csv.writer(stream, "excel-tab" if path.suffix.lower() == ".tsv" else "excel")
        writer.writerow(_EXPORT_HEADER)
        for note in export_data.notes:
            writer.writerow(map(escape_formula, _build_export_row(note)))
            row_count += 1
            if "![" in note.block_text:
                location = quote_excerpt(note.cards[0].question)
                warnings.append(ConversionWarning(location=location, reason=_MEDIA_WARNING, is_skipped=False))
    return ExportResult(row_count, warnings)


def _parse_table(file: InputFile) -> InputTable | None:
    """Split the text of `file` into cells. Return None if it is blank."""
    text, separator, first_line_number = normalize_newlines(file.text), file.options.separator, 1
    if declaration := _SEPARATOR_DECLARATION_PATTERN.match(text):
        separator = separator or declaration[2].replace(r"\t", "\t")
        text, first_line_number = text[declaration.end() :], 2
    if not text.strip():
        return None
    if (row_separator := file.options.row_separator or "\n") != "\n":
        return _parse_unquoted_table(text, separator, row_separator)
    separator = separator or detect_separator(text, first_line_number)
    if len(separator) > 1:
        return _parse_unquoted_table(text, separator, row_separator)
    rows = split_rows(text, separator, first_line_number)

    @cache  # only warnings and errors need line numbers
    def compute_line_numbers() -> list[int]:
        return list(accumulate((1 + "".join(row).count("\n") for row in rows), initial=first_line_number))

    return InputTable(rows, lambda index: f"line {compute_line_numbers()[index]}", separator)


def _parse_unquoted_table(text: str, separator: str | None, row_separator: str) -> InputTable:
    """Split `text` as Quizlet writes it: with custom separators and no quoting."""
    records = text.split(row_separator)
    separator = separator or detect_separator("\n".join(record.replace("\n", " ") for record in records), 1)
    unit = "line" if row_separator == "\n" else "card"
    return InputTable([record.split(separator) for record in records], lambda index: f"{unit} {index + 1}", separator)


def _build_export_row(note: ExportNote) -> tuple[str, ...]:
    """Return the cells of `note` in the order of `_EXPORT_HEADER`."""
    card, fields = note.cards[0], parse_card_fields(note.block_text, 1)
    return (
        fields.question,
        fields.answer or "",
        note.deck_name,
        card.topic,
        " ".join(card.tags),
        card.id or "",
        _extract_directives(note.block_text) if fields.directives or fields.choices else "",
        MARKDOWN_CLOZE_ROW_FORMAT if fields.is_cloze else MARKDOWN_ROW_FORMAT,
    )


def _extract_directives(block_text: str) -> str:
    """Return the source of the directives and choices in `block_text`, except those that have their own column."""
    masked_text = mask_verbatim_spans(block_text)[0]
    answer_marker = find_answer_marker(masked_text)
    answer_start = answer_marker.start() if answer_marker else len(block_text)
    starts = [match.start() for match in DIRECTIVE_OR_CHOICE_PATTERN.finditer(masked_text, 0, answer_start)]
    directives = (block_text[start:end] for start, end in pairwise([*starts, answer_start]))
    return "".join(text for text in directives if not _ID_OR_TAGS_DIRECTIVE_PATTERN.match(text)).strip("\n")
