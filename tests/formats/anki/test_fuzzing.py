"""Fuzz tests: a note with a corrupt template, style sheet, preamble or mask becomes valid cards or a warning."""

import os
import random
from io import BytesIO

import pytest
from PIL import Image

from quizapp.cards.deck import parse_deck
from quizapp.collection.transfer.entries import build_import_entries
from quizapp.formats.anki.database import AnkiCardTemplate, AnkiNoteType
from quizapp.formats.anki.note_import import AnkiNoteImporter
from tests.formats.anki.occlusion_notes import format_mask_svg
from tests.formats.test_fuzzing import mutate_text

ROUND_COUNT = 6 * int(os.environ.get("FUZZ_ROUNDS", "15"))
CSS = (
    "@media screen { #qa > p.a:not(.b), [x=y] * { opacity: 0 !important } } .a:hover { opacity: 1 } .c { float: left }"
)
PREAMBLE = r"\newcommand{\size}[1]{|#1|}\def\half{\frac12}"
MASK_SVG = format_mask_svg([((2, 2, 10, 10), "red")], (40, 20))
SHAPES = (
    "{{c1::image-occlusion:rect:left=.1:top=.1:width=.3:height=.3:angle=500:oi=1}}"
    "{{c1::image-occlusion:ellipse:left=.5:top=.1:rx=.1:ry=.2:fill=#0f0}}"
    "{{c1::image-occlusion:polygon:left=.1:top=.5:points=.1,.5 .4,.5 .2,.9}}"
)
# Each sample has whether it is a cloze type, the front, the back, and the fields A, B, C and Answer.
SAMPLES_BY_NAME = {
    "standard": (
        False,
        "{{#A}}<p class=a>{{hint:C}}</p>{{kanji:A}}{{/A}}{{type:nc:B}}<script>macros: {R: ['x#1', 1]}</script>",
        "{{FrontSide}}<hr id=answer>{{B}}<button>{{C}}</button>[latex]{{Answer}}[/latex]",
        [r"猫[ねこ] \(\size{\R y}\)", "cat", "<details>c</details>", r"\textbf{a} $\half$"],
    ),
    "scripted": (
        False,
        "Which?<p hidden>{{A}}{{B}}{{C}}{{Answer}}</p><script></script>",
        "{{FrontSide}}",
        ["x", "y", "z", "z"],
    ),
    "cloze": (
        True,
        "{{cloze:A}}{{#c1}}{{type:cloze:A}}{{/c1}}",
        "{{furigana:cloze:A}}<br>{{B}}",
        [r"{{c1::a {{c2::b::h}}}} \(\size{{c1::x}}\)", "<a href='https://example.org'>b</a>", "", ""],
    ),
    "shapes": (True, "{{C}}{{cloze:A}}{{B}}", "{{B}}{{Answer}}", [SHAPES, '<img src="a.png">', "Header", "Extra"]),
    "overlay": (
        False,
        '<div id="io-overlay">{{A}}</div><div id="io-original">{{B}}</div>',
        "{{B}}",
        ['<img src="a-Q.svg">', '<img src="a.png">', "", ""],
    ),
}


def import_texts(is_cloze, front, back, css, preamble, mask_svg, *fields):
    """Return the deck and the warnings for one note, after loading all its media."""
    picture = BytesIO()
    Image.new("RGB", (40, 20)).save(picture, "PNG")
    note_type = AnkiNoteType(
        field_names=["A", "B", "C", "Answer"],
        templates=[AnkiCardTemplate(front=front, back=back)],
        is_cloze=is_cloze,
        css=css,
        latex_preamble=preamble,
    )
    loaders = {"a.png": picture.getvalue, "a-Q.svg": lambda: mask_svg.encode(errors="replace")}
    importer = AnkiNoteImporter({1: note_type}, loaders)
    importer.add_note("guid", 1, fields, [], {0: ""})
    import_data = importer.import_data
    assert all(load() for load in import_data.media_loaders.values())
    entries = build_import_entries(import_data.drafts_by_deck.items(), import_data.warnings)
    return parse_deck("\n\n".join(entry.block_text for entry in entries), "Deck"), import_data.warnings


@pytest.mark.parametrize("name", SAMPLES_BY_NAME)
def test_mutated_note_becomes_valid_cards_or_is_listed(name):
    (is_cloze, front, back, fields), rng = SAMPLES_BY_NAME[name], random.Random(name)
    texts = [front, back, CSS, PREAMBLE, MASK_SVG, *fields]
    assert import_texts(is_cloze, *texts)[0].cards
    for _ in range(ROUND_COUNT):
        mutated_texts = [mutate_text(text, rng) if rng.random() < 0.3 else text for text in texts]
        deck, warnings = import_texts(is_cloze, *mutated_texts)
        assert not deck.errors, mutated_texts
        assert [card.ask() for card in deck.cards] or any(warning.is_skipped for warning in warnings), mutated_texts
