"""Identification of files in formats that cannot be imported, so that the error can name the format."""

import json
import re
from pathlib import Path
lazy import mimetypes
lazy import zipfile

from quizapp.formats.models import ConversionError, InputFile

_HEAD_BYTE_COUNT = 4096
_ZIP_SIGNATURE = b"PK\3\4"
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"

_NAMES_BY_SIGNATURE = {
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|II\*\0|MM\0\*|BM.{4}\0{4}|\0{3}.ftyp(?:hei|avif|mif1)": "an image",
    rb"ID3[\0-\4]|OggS\0|fLaC\0|RIFF.{4}(?:WAVE|AVI )|\0{3}.ftyp|\x1aE\xdf\xa3": "an audio or video file",
    rb"SQLite format 3\0": "a SQLite database",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY|\(\xb5/\xfd|.{257}ustar[\0 ]": "a compressed archive",
    rb"\{\\rtf": "an RTF document",
    rb"(?i:(?:<\?xml[^>]*+>\s*)?(?:<!--.*?-->\s*)?<(?:!doctype html|html|meta)\b[^>]*+>\s*<)": "an HTML page",
    rb"(?:<\?xml[^>]*+>\s*)?<svg\s": "an image",
}
_XML_ROOT_PATTERN = re.compile(rb"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*+>)*+<([A-Za-z_][\w:.-]*)", re.DOTALL)
_NAMES_BY_EXTENSIONS = {
    (".doc", ".docx"): "a Word document",
    (".ppt", ".pptx"): "a PowerPoint presentation",
    (".odt",): "an OpenDocument text",
    (".odp",): "an OpenDocument presentation",
    (".pages",): "a Pages document",
    (".numbers",): "a Numbers spreadsheet",
    (".key",): "a Keynote presentation",
    (".xlsb",): "a binary Excel workbook",
    (".epub",): "an EPUB book",
    (".mochi",): "a Mochi export",
    (".rem",): "a RemNote export",
    (".cards",): "a Mnemosyne export",
    (".anki2", ".anki21"): "Anki's own database",
    (".htm", ".html"): "an HTML page",
    (".json", ".jsonl", ".ndjson", ".ipynb"): "a JSON file",
    (".yaml", ".yml"): "a YAML file",
    (".tex",): "a LaTeX document",
    (".py", ".js", ".ts", ".java", ".c", ".h", ".cpp", ".cs", ".go", ".rs", ".rb", ".php", ".pl", ".r"): "source code",
}
_NAMES_BY_ZIP_MEMBER = {"word/document.xml": "a Word document", "ppt/presentation.xml": "a PowerPoint presentation"}
_WORKBOOK_MEMBERS = ("xl/workbook.xml", "content.xml")
_WORKBOOK_EXTENSIONS = (".xlsx", ".xlsm", ".xls", ".ods")
_READABLE_MEDIA_TYPE_PATTERN = re.compile(r"text/(?:plain|csv|tab-separated-values|markdown|xml)|.*/octet-stream")

_UNPACK_HINT = "Unpack it, and import the files in it."
_HINTS_BY_NAME = {
    "a compressed archive": _UNPACK_HINT,
    "a zip archive with no Anki collection": _UNPACK_HINT,
    "Anki's own database": "In Anki, choose File > Export, and import the .apkg or .colpkg file.",
    "a workbook with another extension": "Give --format spreadsheet.",
}
_DEFAULT_HINT = "Export or copy its cards to a CSV file or a workbook. `quizapp import --help` lists the formats."


def reject_unsupported_file(file: InputFile) -> None:
    """Raise ConversionError if the content or the extension of `file` identifies a format that has no reader."""
    if name := _identify_unsupported_format(file):
        hint = _HINTS_BY_NAME.get(name, _DEFAULT_HINT)
        raise ConversionError(f"{file.path.name} is {name}, which quizapp cannot import. {hint}")


def _identify_unsupported_format(file: InputFile) -> str | None:
    extension = file.path.suffix.lower()
    if name := next((name for extensions, name in _NAMES_BY_EXTENSIONS.items() if extension in extensions), None):
        return name
    with file.path.open("rb") as stream:
        head = stream.read(_HEAD_BYTE_COUNT).removeprefix(b"\xef\xbb\xbf").lstrip()
    if head.startswith(_ZIP_SIGNATURE):
        return None if extension in _WORKBOOK_EXTENSIONS else _identify_zip_archive(file.path)
    if head.startswith(_OLE_SIGNATURE):
        return None if extension in _WORKBOOK_EXTENSIONS else "a Microsoft Office 97-2003 file"
    if name := next((name for regex, name in _NAMES_BY_SIGNATURE.items() if re.match(regex, head, re.DOTALL)), None):
        return name
    # A table can also start with a tag, so XML needs its declaration or extension.
    if (extension == ".xml" or head.startswith(b"<?xml")) and (root := _XML_ROOT_PATTERN.match(head)):
        return None if root[1] == b"quiz" else f"an XML file other than Moodle XML (its root is <{root[1].decode()}>)"
    return "a JSON file" if head.startswith((b"{", b"[")) and _is_json(file.text) else _identify_media_type(extension)


def _identify_media_type(extension: str) -> str | None:
    """Name the media type of `extension` if it is known and has no reader."""
    if extension in (".csv", ".tsv", ".txt", *_WORKBOOK_EXTENSIONS):
        return None
    # A new instance has only Python's own table, which is the same on every system.
    media_type, _encoding = mimetypes.MimeTypes().guess_file_type(f"file{extension}")
    is_readable = not media_type or _READABLE_MEDIA_TYPE_PATTERN.fullmatch(media_type)
    return None if is_readable else f"a file of the type {media_type}"


def _identify_zip_archive(path: Path) -> str | None:
    """Name the kind of archive at `path`. Return None for an Anki package, or a damaged archive that may be one."""
    try:
        with zipfile.ZipFile(path) as archive:
            member_names = set(archive.namelist())
    except zipfile.BadZipFile, ValueError, NotImplementedError:
        return None
    if path.suffix.lower() in (".apkg", ".colpkg") or any(name.startswith("collection.anki") for name in member_names):
        return None
    if not member_names.isdisjoint(_WORKBOOK_MEMBERS):
        return "a workbook with another extension"
    names = (name for member, name in _NAMES_BY_ZIP_MEMBER.items() if member in member_names)
    return next(names, "a zip archive with no Anki collection")


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError, RecursionError:
        return False
    return True
