"""The table of file formats, and the choice of a reader or writer for a file.

To add a format, import its functions lazily and add an entry to `FORMATS`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

lazy from quizapp.formats.aiken import is_aiken, read_aiken
lazy from quizapp.formats.anki.export import write_anki_package
lazy from quizapp.formats.anki.package import read_anki_package
lazy from quizapp.formats.anki.text_import import has_anki_text_headers, is_anki_text, read_anki_text
lazy from quizapp.formats.gift.reader import is_gift, read_gift
lazy from quizapp.formats.gift.writer import write_gift
lazy from quizapp.formats.models import ConversionError, ExportData, ExportResult, ImportData, InputFile
lazy from quizapp.formats.moodle.xml_reader import is_moodle_xml, read_moodle_xml
lazy from quizapp.formats.moodle.xml_writer import write_moodle_xml
lazy from quizapp.formats.numbered import is_numbered_text, read_numbered_text
lazy from quizapp.formats.obsidian.detection import has_card_separator, is_obsidian_source
lazy from quizapp.formats.obsidian.reader import read_obsidian
lazy from quizapp.formats.tabular.csv import read_csv, write_csv
lazy from quizapp.formats.tabular.spreadsheet import read_spreadsheet
lazy from quizapp.formats.unsupported import reject_unsupported_file

DEFAULT_VARIANT_COUNT = 5  # the fixed questions that are exported for each generated problem

type Reader = Callable[[InputFile], ImportData]
type Writer = Callable[[ExportData, Path], ExportResult]


@dataclass(frozen=True, kw_only=True)
class FileFormat:
    """An importable format. It is also exportable if it has a `writer`."""

    name: str  # the value of --format
    extensions: tuple[str, ...] = ()
    reader: Reader
    content_detector: Callable[[str], bool] | None = None  # for files with an unknown extension
    writer: Writer | None = None
    export_extensions: tuple[str, ...] = ()


# Content detectors run in table order. The lambdas defer each lazy import until its format is used.
FORMATS = (
    FileFormat(
        name="anki",
        extensions=(".apkg", ".colpkg"),
        reader=lambda file: read_anki_package(file),
        writer=lambda data, path: write_anki_package(data, path),
        export_extensions=(".apkg",),
    ),
    FileFormat(
        name="anki-text", reader=lambda file: read_anki_text(file), content_detector=lambda text: is_anki_text(text)
    ),
    FileFormat(
        name="moodle-xml",
        extensions=(".xml",),
        reader=lambda file: read_moodle_xml(file),
        content_detector=lambda text: "<quiz" in text and is_moodle_xml(text),
        writer=lambda data, path: write_moodle_xml(data, path),
        export_extensions=(".xml",),
    ),
    FileFormat(
        name="aiken",
        extensions=(".aiken",),
        reader=lambda file: read_aiken(file),
        content_detector=lambda text: is_aiken(text),
    ),
    FileFormat(
        name="numbered",
        reader=lambda file: read_numbered_text(file),
        content_detector=lambda text: is_numbered_text(text),
    ),
    FileFormat(
        name="gift",
        extensions=(".gift",),
        reader=lambda file: read_gift(file),
        content_detector=lambda text: is_gift(text),
        writer=lambda data, path: write_gift(data, path),
        export_extensions=(".gift", ".txt"),
    ),
    FileFormat(name="obsidian", reader=lambda file: read_obsidian(file)),
    FileFormat(
        name="csv",
        extensions=(".csv", ".tsv", ".tab"),
        reader=lambda file: read_csv(file),
        writer=lambda data, path: write_csv(data, path),
        export_extensions=(".csv", ".tsv"),
    ),
    FileFormat(
        name="spreadsheet", extensions=(".xlsx", ".xlsm", ".xls", ".ods"), reader=lambda file: read_spreadsheet(file)
    ),
)
READERS = {file_format.name: file_format.reader for file_format in FORMATS}
FORMAT_NAMES = tuple(READERS)

_ZIP_SIGNATURE = b"PK\3\4"


def read_input_file(file: InputFile) -> ImportData:
    """Read `file` in the format that its options name, or else in the detected format.

    Raise ConversionError if the file is missing, unreadable or ambiguous.
    """
    if not (file.path.is_file() or (file.path.is_dir() and file.options.format in (None, "obsidian"))):
        raise ConversionError(f"There is no file at {file.path}.")
    format_name = file.options.format or _detect_format_name(file)
    import_data = READERS[format_name](file)
    import_data.format_name = format_name
    return import_data


def get_writer(path: Path) -> Writer:
    """Return the writer for the extension of `path`. Raise ConversionError if there is none."""
    writers = {extension: entry.writer for entry in FORMATS for extension in entry.export_extensions}
    if writer := writers.get(path.suffix.lower()):
        return writer
    raise ConversionError(f"The extension of {path.name} is not an export format. Use one of {', '.join(writers)}.")


def _detect_format_name(file: InputFile) -> str:
    if file.path.is_dir() or (file.path.suffix.lower() == ".md" and is_obsidian_source(file.path)):
        return "obsidian"
    reject_unsupported_file(file)
    extension, options = file.path.suffix.lower(), file.options
    name = next((entry.name for entry in FORMATS if extension in entry.extensions), None)
    if name and name != "csv":  # Anki's text exports also use CSV extensions
        return name
    with file.path.open("rb") as stream:
        if stream.read(4) == _ZIP_SIGNATURE:
            return "anki"  # a download renamed to .zip
    if extension == ".md" and "\nQ: " in f"\n{file.text}":
        raise ConversionError(f"{file.path.name} is a deck already. Use `quizapp add` on it.")
    # The first test avoids loading the Anki modules for most files.
    if "#" in file.text[:100] and has_anki_text_headers(file.text):
        return "anki-text"
    if name or options.separator or options.row_separator or options.question:
        return "csv"
    detected_names = (entry.name for entry in FORMATS if entry.content_detector and entry.content_detector(file.text))
    return next(detected_names, "obsidian" if extension == ".md" and has_card_separator(file.text) else "csv")
