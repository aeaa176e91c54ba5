"""Separator detection and row splitting for delimited text."""

import csv
import re
from contextlib import suppress

from quizapp.cards.diagnostics import quote_excerpt
from quizapp.files import normalize_newlines
from quizapp.formats.models import DETECTION_SAMPLE_LENGTH, AmbiguousTableError, ConversionError
from quizapp.formats.tabular.header import MAX_HEADER_SEARCH_ROWS
from quizapp.formats.tabular.headings import count_known_headings, has_question_and_answer_headings
from quizapp.formats.tabular.table import TableRow

_SEPARATORS = "\t;,|"
_MAJORITY_RATIO = 0.7

_QUOTED_CELL_REGEX = r'"((?:[^"]++|"")*+)"'
_QUOTED_CELL_PATTERN = re.compile(rf"(?<![^\n{_SEPARATORS}]) *+{_QUOTED_CELL_REGEX} *+(?![^\n{_SEPARATORS}])")
_QUOTED_PHRASE_PATTERN = re.compile(r' *"[^"\n]*"')
_CELL_BOUNDARY_PATTERN = re.compile(f"[\n{_SEPARATORS}]")
# Hand-written lists use these, but so does prose, so they are suggested and never assumed.
_INFORMAL_SEPARATOR_PATTERN = re.compile(r" [-–—=] | ?:: ?|: ")
_SYMBOL_SEPARATOR_PATTERN = re.compile(r"(?<=\S)(?: ?[-–—=:/~>→#@*+]{1,4}+ ?| {2}(?= *+\S))(?!$)")
# Each separator in a context where it cannot be punctuation or part of a number.
_UNAMBIGUOUS_SEPARATOR_PATTERNS = {
    "\t": re.compile("\t"),
    ";": re.compile(r";(?! )| ;"),
    ",": re.compile(r"(?<!\d),(?! )|,(?![ \d])"),
    "|": re.compile(r"\|"),
}

type _LinesByNumber = dict[int, str]


def split_rows(text: str, separator: str, first_line_number: int = 1) -> list[TableRow]:
    """Split `text` into rows of cells, which may be quoted as in CSV. An empty line gives an empty row.

    Raise ConversionError if a quote is not closed.
    """
    text = normalize_newlines(text)
    lines = text.removesuffix("\n").split("\n") if text else []
    if '"' not in text and "\n" not in separator:
        return [line.split(separator) if line else [] for line in lines]
    if len(separator) == 1 and separator not in '"\n' and f'{separator} "' not in text:
        with suppress(csv.Error):  # the slower, lenient parser accepts the text or locates the error
            return list(csv.reader((line + "\n" for line in lines), delimiter=separator, strict=True))
    return _split_rows_leniently(text, separator, first_line_number)


def detect_separator(text: str, first_line_number: int) -> str:
    """Return the cell separator of `text`. Raise ConversionError if there is none or it is ambiguous."""
    lines = _sample_lines(text, first_line_number)
    for line in list(lines.values())[:MAX_HEADER_SEARCH_ROWS]:
        for separator in _SEPARATORS:
            if separator in line and has_question_and_answer_headings(line.split(separator)):
                return separator
    line_counts = {separator: sum(separator in line for line in lines.values()) for separator in _SEPARATORS}
    max_count = max(line_counts.values())
    candidates = [separator for separator in _SEPARATORS if line_counts[separator] >= max_count * _MAJORITY_RATIO]
    if max_count * 2 < len(lines) and not (max_count and any(_is_unambiguous(lines, s) for s in candidates)):
        raise AmbiguousTableError(_describe_missing_separator(lines, first_line_number))
    if "\t" in candidates:
        return "\t"
    for criterion in (_splits_known_headings, _is_unambiguous, _has_constant_count):
        candidates = [separator for separator in candidates if criterion(lines, separator)] or candidates
    max_count = max(line_counts[separator] for separator in candidates)
    return _get_only_candidate(lines, [separator for separator in candidates if line_counts[separator] == max_count])


def _split_rows_leniently(text: str, separator: str, first_line_number: int) -> list[TableRow]:
    """Split `text`, allowing spaces around a quoted cell and an unquoted cell that starts with a "quoted phrase"."""
    terminator_regex = rf"({re.escape(separator)}|\n|\Z)"
    rows: list[TableRow] = []
    row: TableRow = []
    for match in re.finditer(rf" *+{_QUOTED_CELL_REGEX} *?{terminator_regex}|(.*?){terminator_regex}", text):
        quoted_cell, quoted_terminator, unquoted_cell, unquoted_terminator = match.groups()
        if unquoted_cell and unquoted_cell.lstrip(" ")[:1] == '"' and not _QUOTED_PHRASE_PATTERN.match(unquoted_cell):
            line_number = first_line_number + text.count("\n", 0, match.start())
            raise ConversionError(
                f"The quote that opens a cell on line {line_number} is not closed at the end of the cell. "
                'Close it, and write any " inside the cell as "".'
            )
        row.append(unquoted_cell if quoted_cell is None else quoted_cell.replace('""', '"'))
        if (quoted_terminator or unquoted_terminator) != separator:
            rows.append([] if row == [""] else row)
            row = []
            if match.end() == len(text):
                break
    return rows


def _sample_lines(text: str, first_line_number: int) -> _LinesByNumber:
    """Return the first non-blank lines of `text`, with the separators inside quoted cells masked."""
    if len(text) > DETECTION_SAMPLE_LENGTH:
        text = text[:DETECTION_SAMPLE_LENGTH]
        text = text.rpartition("\n")[0] or text
    # Form feeds replace the newlines inside cells, to keep line numbers correct.
    masked_text = _QUOTED_CELL_PATTERN.sub(
        lambda match: _CELL_BOUNDARY_PATTERN.sub("_", match[1].replace("\n", "\f")).strip(" ") or "_",
        text.replace("\f", ""),
    )
    lines, line_number = {}, first_line_number
    for line in masked_text.split("\n"):
        if line.strip():
            lines[line_number] = line
        line_number += 1 + line.count("\f")
    return lines


def _describe_missing_separator(lines: _LinesByNumber, first_line_number: int) -> str:
    """Return the error message for `lines`, most of which have none of `_SEPARATORS`."""
    line_number = next((n for n, line in lines.items() if not _CELL_BOUNDARY_PATTERN.search(line)), first_line_number)
    if separator := _find_informal_separator(lines) or _find_informal_separator(lines, _SYMBOL_SEPARATOR_PATTERN):
        return (
            f"No tab, semicolon, comma or vertical bar separates a question and an answer on line {line_number}. "
            f'Specify the separator, as in --separator "{separator}", or the --format.'
        )
    return (
        f"The file has only one column, as on line {line_number}: {quote_excerpt(lines.get(line_number, ''))}. "
        "A card needs a question and an answer, so add a second column."
    )


def _splits_known_headings(lines: _LinesByNumber, separator: str) -> bool:
    return count_known_headings(next(iter(lines.values())).split(separator)) > 1


def _is_unambiguous(lines: _LinesByNumber, separator: str) -> bool:
    """Return whether most `lines` that contain `separator` use it where it cannot be punctuation."""
    matches = [_UNAMBIGUOUS_SEPARATOR_PATTERNS[separator].search(line) for line in lines.values() if separator in line]
    return sum(map(bool, matches)) >= len(matches) * _MAJORITY_RATIO


def _has_constant_count(lines: _LinesByNumber, separator: str) -> bool:
    return len({line.count(separator) for line in lines.values()} - {0}) == 1


def _get_only_candidate(lines: _LinesByNumber, candidates: list[str]) -> str:
    """Return the only one of `candidates`. Raise ConversionError if another separator fits `lines` as well."""
    if not _is_unambiguous(lines, candidates[0]) and (informal_separator := _find_informal_separator(lines)):
        candidates = [*candidates, informal_separator]
    if len(candidates) == 1:
        return candidates[0]
    ambiguous_line_numbers = (n for n, line in lines.items() if all(separator in line for separator in candidates))
    line_number = next(ambiguous_line_numbers, min(lines))
    suggestions = " or ".join(f'--separator "{separator}"' for separator in candidates)
    raise AmbiguousTableError(
        f"The separator on line {line_number}, {quote_excerpt(lines[line_number])}, is ambiguous. Choose one with "
        f"{suggestions}. If one of them separates the cards themselves, specify it with --row-separator."
    )


def _find_informal_separator(lines: _LinesByNumber, pattern: re.Pattern[str] = _INFORMAL_SEPARATOR_PATTERN) -> str:
    """Return a match of `pattern`, such as " - ", that most `lines` contain, or ""."""
    separators = [match[0] for line in lines.values() if (match := pattern.search(line))]
    most_common = max(set(separators), key=separators.count, default="")
    return most_common if separators.count(most_common) >= len(lines) * _MAJORITY_RATIO else ""
