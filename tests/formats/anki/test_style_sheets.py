"""Tests for style sheets in media files, and for the report of styles that cannot be reproduced."""

import pytest

from quizapp.formats.anki.database import AnkiCardTemplate, AnkiNoteType
from quizapp.formats.anki.note_import import AnkiNoteImporter

FRONT = "<div class=label></div><p>{{Front}}</p><p class=a>{{Back}}</p>"
MEDIA_LOADERS = {"_a.css": lambda: b'@import "_b.css";', "_b.css": lambda: b'@import "_a.css"; .a { display: none }'}


def import_note(css="", front=FRONT, question="Peru?"):
    """Return the drafts and the warning reasons for one note whose answer is "Lima"."""
    templates = [AnkiCardTemplate(front=front, back="{{Back}}")]
    note_type = AnkiNoteType(field_names=["Front", "Back"], templates=templates, css=css)
    importer = AnkiNoteImporter({1: note_type}, MEDIA_LOADERS)
    importer.add_note("guid", 1, [question, "Lima"], (), {0: ""})
    data = importer.import_data
    return data.drafts_by_deck.get("", []), [warning.reason for warning in data.warnings]


@pytest.mark.parametrize(
    "options",
    [
        {"css": '@import url("_a.css");'},
        {"front": '<link href="_a.css?v=2" rel="stylesheet">' + FRONT},
        {"front": "<style>@import '_b.css';</style>" + FRONT},
        {"question": '<link rel=stylesheet href="_b.css">Peru?'},
        {"css": "p:nth-child(3) { display: none }"},
        {"css": ".label + p + p { opacity: 0 }"},
        {"css": ".a { font-size: 0px }"},
        {"front": '{{Front}}<span style="font-size:0">{{Back}}</span>'},
    ],
)
def test_hidden_answer_is_only_on_back(options):
    [draft], reasons = import_note(**options)
    assert (draft.question, draft.answer, draft.hints, reasons) == ("Peru?", "Lima", [], [])


@pytest.mark.parametrize(
    "css", [".a:last-child { display: none }", ".a:has(b) { font-size: 0 }", ".a { display: var(--state) }"]
)
def test_possibly_hidden_text_becomes_reported_hint(css):
    [draft], [reason] = import_note(css)
    assert (draft.question, draft.hints) == ("Peru?", ["Lima"])
    assert "cannot be evaluated" in reason


def test_possibly_hidden_question_is_skipped():
    assert import_note("p:last-child { display: none }") == (
        [],
        ["A style rule that cannot be evaluated may hide its question."],
    )


@pytest.mark.parametrize(
    ("options", "expected_word"),
    [
        ({"css": ".label::before { content: 'Capital of' }"}, "omitted"),
        ({"css": ".label { background: url(map.png) }"}, "omitted"),
        ({"front": "{{Front}}", "question": '<div style="background-image: url(map.png)">Peru?</div>'}, "omitted"),
        ({"front": "{{Front}}", "css": "@import url(https://example.com/a.css);"}, "remote"),
    ],
)
def test_lost_style_is_reported(options, expected_word):
    _, [reason] = import_note(**options)
    assert expected_word in reason


def test_decoration_and_unused_rule_are_not_reported():
    css = "@import url(https://fonts.example.com/a); .b::before { content: 'x' } p::after { content: '•' }"
    assert import_note(css)[1] == []
