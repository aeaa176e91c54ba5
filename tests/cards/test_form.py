from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quizapp.cards.deck import parse_deck
from quizapp.cards.form import CardForm, FormKind, merge_card_forms, parse_card_form, serialize_card_form

BLOCK = "q :  Capital of\nPeru?\n\n@id peru\n<!-- checked -->\n@tags geo,  sa\n@hint L…\nA:\nLima <!-- a city -->"


def test_fields_are_source_text():
    assert parse_card_form(BLOCK) == CardForm(
        FormKind.BASIC, "Capital of\nPeru?", "Lima <!-- a city -->", ("geo", "sa")
    )


@pytest.mark.parametrize(
    ("changes", "old_text", "new_text"),
    [
        ({}, "", ""),
        ({"question": "Capital of\nChile? "}, "Peru?", "Chile?"),
        ({"answer": "Cusco"}, "Lima <!-- a city -->", "Cusco"),
        ({"tags": ("geo", "sa", "new")}, "  sa\n", "  sa new\n"),
        ({"tags": ("geo", "SA")}, "geo,  sa\n", "geo SA\n"),
        ({"tags": ()}, "@tags geo,  sa\n", ""),
        ({"kind": FormKind.TYPED}, "L…\n", "L…\n@type\n"),
        ({"kind": FormKind.CLOZE}, "q :", "C:"),
    ],
)
def test_changing_one_field_changes_only_its_text(changes, old_text, new_text):
    form = replace(parse_card_form(BLOCK), **changes)
    assert serialize_card_form(form, BLOCK) == BLOCK.replace(old_text, new_text, 1)


def test_changing_kind_removes_its_directives_but_not_their_comments():
    block = "Q: a\n@type <!-- why -->\n@ignore case\n@hint h\nA: b"
    form = replace(parse_card_form(block), kind=FormKind.REVERSED)
    assert serialize_card_form(form, block) == "Q: a\n<!-- why -->\n@hint h\n@reverse\nA: b"


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        (CardForm(FormKind.REVERSED, "dog", "perro", ("es",)), "Q: dog\n@tags es\n@reverse\nA: perro"),
        (CardForm(FormKind.CLOZE, "A [b]."), "C: A [b]."),
        (CardForm(question="a\nA: b", answer="c\n---\nQ: d"), "Q: a\n\\A: b\nA: c\n ---\n\\Q: d"),
        (CardForm(question="a", answer="```\n# code\n```"), "Q: a\nA: ```\n# code\n```"),
        (CardForm(question="a", answer="    code"), "Q: a\nA:\n    code"),
    ],
)
def test_new_block(form, expected):
    assert serialize_card_form(form) == expected


@pytest.mark.parametrize(
    "block",
    [
        "Q: a\n- [x] b\n- [ ] c",
        "Q: a\n@number 1",
        "Q: a\n@order\n1. b\n2. c",
        "Q: a\n@reverse\n@type\nA: b",
        "T: a\nD: b",
        "Q: a\n@hnit b\nA: c",
        "Q: a\nA: b\n\nQ: c\nA: d",
    ],
)
def test_other_blocks_have_no_form(block):
    assert parse_card_form(block) is None


_LINES = ["x", "y z", "Q: q", "A: a", "a: a", "C: [c]", "@tags t", "@tag", "---", "# h", "- [x] c", "T: t", "D: d"]
_FIELDS = st.lists(st.sampled_from(_LINES), min_size=1, max_size=4).map("\n".join)


@given(_FIELDS, _FIELDS, st.sampled_from(["", "q: old\na: old"]))
def test_text_that_looks_like_deck_structure_stays_in_its_field(question, answer, base_text):
    block = serialize_card_form(CardForm(question=question, answer=answer, tags=("own",)), base_text)
    deck = parse_deck(f"{block}\n\nQ: next\nA: card", "deck")
    expected = [(question, answer, ("own",)), ("next", "card", ())]
    assert [(card.question, card.answer, card.tags) for card in deck.cards] == expected


def test_merge_keeps_changes_to_different_fields():
    base = CardForm(question="q", answer="a", tags=("old", "kept"))
    edited = replace(base, question="mine", tags=("kept", "mine"))
    current = CardForm(FormKind.TYPED, "q", "theirs", ("old", "kept", "theirs"))
    expected = CardForm(FormKind.TYPED, "mine", "theirs", ("kept", "theirs", "mine"))
    assert merge_card_forms(base, edited, current) == expected
