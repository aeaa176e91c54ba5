"""Tests that a file in a format without a reader is named as such."""

import io
from zipfile import ZipFile

import pytest

from quizapp.formats.models import ConversionError, InputFile
from quizapp.formats.registry import read_input_file
from tests.formats.helpers import get_question_answer_pairs, import_text


def build_zip(member_name):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        archive.writestr(member_name, "a,b\n")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("notes.pdf", b"%PDF-1.7\n1 0 obj, x\n", "a PDF document"),
        ("notes.csv", b"%PDF-1.7\n1 0 obj, x\n", "a PDF document"),
        ("notes.docx", build_zip("word/document.xml"), "a Word document"),
        ("download", build_zip("word/document.xml"), "a Word document"),
        ("download", build_zip("xl/workbook.xml"), "--format spreadsheet"),
        ("notes.pages", build_zip("Index/Document.iwa"), "a Pages document"),
        ("deck.mochi", build_zip("data.json"), "a Mochi export"),
        ("lists.zip", build_zip("a.csv"), "a zip archive"),
        ("scan.jpg", b"\xff\xd8\xff\xe0\0\x10JFIF", "an image"),
        ("cards.db", b"SQLite format 3\0\x10", "a SQLite database"),
        ("cards.txt", b'[\n{"q": "a", "a": "b"},\n{"q": "c", "a": "d"}]', "a JSON file"),
        ("set.xls", b"<!DOCTYPE html>\n<html><table>", "an HTML page"),
        ("feed.xml", b'<?xml version="1.0"?>\n<!-- a, b -->\n<rss><a/></rss>', "<rss>"),
        ("build.py", b"import os\na, b = 1, 2\n", "source code"),
        ("style.css", b"a, b { color: red; }\n", "text/css"),
        ("data.bin", b"\1\2\0\3" * 20, "a binary file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_error_names_format(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ConversionError, match=expected) as exc_info:
        read_input_file(InputFile(tmp_path / name))
    assert "separator" not in str(exc_info.value)


@pytest.mark.parametrize(
    ("name", "options"), [("words", {}), ("words.dat", {}), ("words.md", {}), ("words.py", {"format": "csv"})]
)
def test_table_with_other_extension_is_imported(tmp_path, name, options):
    assert get_question_answer_pairs(import_text(tmp_path, "uno,one\n", name, **options)) == [("uno", "one")]


@pytest.mark.parametrize("question", ["<html>", "<!DOCTYPE html>", "[1]", "{x}", "BM", "ID3"])
def test_table_that_starts_like_other_format_is_imported(tmp_path, question):
    assert get_question_answer_pairs(import_text(tmp_path, f"{question},means\n")) == [(question, "means")]
