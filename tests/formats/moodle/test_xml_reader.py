"""Tests for the Moodle XML reader."""

from base64 import b64encode

import pytest

from quizapp.formats.models import ConversionError
from quizapp.formats.moodle import xml_reader
from quizapp.typeset import typeset_text
from tests.formats.helpers import import_text, join_warning_reasons, round_trip_cards
from tests.formats.moodle.helpers import (
    format_answer,
    format_question,
    format_text,
    import_cards,
    import_questions,
    list_verdicts,
)

TRUE_FALSE_BANK = """<?xml version="1.0" encoding="UTF-8"?>
<quiz>
<question type="truefalse"><questiontext><text>Ice is cold.</text></questiontext>
<answer fraction="100"><text>true</text></answer>
<answer fraction="0"><text>false</text></answer></question>
</quiz>"""


def format_file(name, content, path="/"):
    return f'<file name="{name}" path="{path}" encoding="base64">{b64encode(content).decode()}</file>'


@pytest.mark.parametrize("name", ["bank.xml", "bank.txt"])
def test_bank_is_detected_by_extension_or_content(tmp_path, name):
    (card,) = round_trip_cards(tmp_path, import_text(tmp_path, TRUE_FALSE_BANK, name))
    assert (card.question, card.answer) == ("Ice is cold.", "True")


def test_choice_keeps_category_id_tags_hints_and_feedback(tmp_path):
    (card,) = import_cards(
        tmp_path,
        f'<question type="category">{format_text("category", "$course$/top/Heat/a//b")}</question>',
        format_question(
            "multichoice",
            "<p>Which is a <b>metal</b>?</p>",
            format_answer("iron"),
            format_answer("neon", 0, "A gas."),
            format_answer("<p><br></p>", 0),
            "<idnumber>m1</idnumber>",
            f"<tags>{format_text('tag', 'unit 1')}</tags>",
            format_text("hint", "It rusts."),
            format_text("generalfeedback", "Group 8."),
            format_text("correctfeedback", "<p>Your answer is correct.</p>"),
            format_text("incorrectfeedback", "See page 4."),
        ),
    )
    question = card.ask()
    assert (card.topic, card.id, card.tags, question.hints) == ("Heat › a/b", "m1", ("unit_1",), ("It rusts.",))
    assert (question.text, sorted(question.options)) == ("Which is a **metal**?", ["iron", "neon"])
    assert question.solution == "Group 8.\n\n*If you were wrong:* See page 4."
    result = question.grade(str(question.options.index("neon") + 1))
    assert (result.verdict, result.message) == ("wrong", "A gas.")


@pytest.mark.parametrize(
    ("type_name", "children", "expected_answer"),
    [
        ("truefalse", [format_answer("false"), format_answer("true", 0)], "False"),
        ("truefalse", [format_answer("true", 0)], "False"),
        ("truefalse", [format_answer("Falsch"), format_answer("Wahr", 0)], "Falsch"),
        (
            "multichoice",
            ["<single>false</single>", *map(format_answer, "abc", (50, 50, -100), strict=True)],
            "- a\n- b",
        ),
        ("multichoiceset", [*map(format_answer, "abc", (100, 0, 100), strict=True)], "- a\n- c"),
        ("ordering", [*map(format_answer, "cab", (1, 2, 3), strict=True)], "1. c\n2. a\n3. b"),
        ("essay", [format_text("graderinfo", "Mention heat.")], "Mention heat."),
        ("shortanswer", [format_answer("List<T>")], r"List\<T>"),
    ],
)
def test_question_has_expected_answer(tmp_path, type_name, children, expected_answer):
    (card,) = import_cards(tmp_path, format_question(type_name, "Which?", *children))
    assert card.answer == expected_answer


@pytest.mark.parametrize(("usecase", "expected_verdict"), [(0, "right"), (1, "wrong")])
def test_short_answer_follows_case_setting(tmp_path, usecase, expected_verdict):
    answers = format_answer("Lima"), f"<usecase>{usecase}</usecase>"
    (card,) = import_cards(tmp_path, format_question("shortanswer", "Capital?", *answers))
    assert list_verdicts(card.ask(), "Lima", "lima") == ["right", expected_verdict]


def test_numerical_keeps_tolerance_and_unit(tmp_path):
    units = "".join(
        f"<unit><multiplier>{multiplier}</multiplier><unit_name>{name}</unit_name></unit>"
        for name, multiplier in (("m", "1.0000"), ("cm", "100"))
    )
    source = format_question("numerical", "Height?", format_answer("2.5", tolerance="0.1"), f"<units>{units}</units>")
    (card,) = import_cards(tmp_path, source)
    assert list_verdicts(card.ask(), "2.6 m", "2.4", "2.61", "2.5 cm") == ["right", "right", "wrong", "ask"]
    assert "first unit" in join_warning_reasons(import_questions(tmp_path, source), is_skipped=False)


def test_matching_and_rated_statements_become_card_per_row(tmp_path):
    pairs = [("Peru", "Lima"), ("Chad", "N'Djamena"), ("", "Oslo")]
    subquestions = (format_text("subquestion", left, "", format_text("answer", right)) for left, right in pairs)
    grid = f'<row number="1">{format_text("optiontext", "Ice sinks")}</row>' + "".join(
        f'<column number="{number}">{format_text("responsetext", label)}</column>'
        f'<weight rownumber="1" columnnumber="{number}"><value>{number - 1}.000</value></weight>'
        for number, label in enumerate(("Yes", "No"), 1)
    )
    cards = import_cards(tmp_path, format_question("matching", "Of", *subquestions), format_question("mtf", "So", grid))
    assert [(card.question, card.answer, len(card.ask().options)) for card in cards] == [
        ("Of\n\nPeru", "Lima", 3),
        ("Of\n\nChad", "N'Djamena", 3),
        ("So\n\nIce sinks", "No", 2),
    ]


def test_mixed_cloze_becomes_card_per_gap_and_shows_no_answer(tmp_path):
    html = r"{1:SAC:=Lima#Yes~%50%Cusco} has {2:NM:=10,5:1} million, {:MCS:Asia~=S\#A \}} {1:MR:=p~=q~r}"
    text, number, choice, several = (card.ask() for card in import_cards(tmp_path, format_question("cloze", html)))
    assert typeset_text(text.text) == "_____ has (…) million, (…) (…)"
    assert list_verdicts(text, "Lima", "lima", "Cusco") == ["right", "wrong", "wrong"]
    assert list_verdicts(number, "11.5", "11.6") == ["right", "wrong"]
    assert (typeset_text(choice.answer), len(choice.options), len(several.key.split())) == ("S#A }", 2, 2)


def test_numerical_cloze_becomes_problem_in_parts(tmp_path):
    html = r"Then \(x = {1:NUMERICAL:=3~%0%4#Off by one.}\) and y = {1:NM:=0.5:0.1}."
    (card,) = import_cards(tmp_path, format_question("cloze", html, format_text("hint", "Add.")))
    question = card.ask()
    assert typeset_text(question.text) == "Then x = __1__ and y = __2__."
    assert list_verdicts(question, "3; 0.6", "3; 0.7") == ["right", "wrong"]
    assert ("Off by one." in question.grade("4").message, question.parts[0].hints) == (True, ("Add.",))


def test_long_cloze_quotes_sentence_of_asked_gap(tmp_path):
    html = "Ice is {1:SA:=cold} here. " + "Some filler text. " * 30 + "Fire is {1:SA:=hot}."
    cards = import_cards(tmp_path, format_question("cloze", html))
    assert [card.question.split("\n\n> ")[1].replace("\\", "") for card in cards] == [
        "Ice is _____ here.",
        "Fire is _____.",
    ]


@pytest.mark.parametrize(("type_name", "tag"), [("gapselect", "selectoption"), ("ddwtos", "dragbox")])
def test_missing_words_offer_their_group(tmp_path, type_name, tag):
    words = (("cat", 1), ("sat", 2), ("dog", 1), ("ran", 2))
    options = (format_text(tag, word, "", f"<group>{group}</group>") for word, group in words)
    cards = import_cards(tmp_path, format_question(type_name, "The [[3]] [[2]].", *options))
    assert [(card.answer, sorted(card.ask().options)) for card in cards] == [
        ("dog", ["cat", "dog"]),
        ("sat", ["ran", "sat"]),
    ]


def test_attachments_are_named_by_content(tmp_path):
    html = '<img src="@@PLUGINFILE@@/maps/old%20Paris.png?time=1" alt="Paris">'
    import_data = import_questions(
        tmp_path,
        *(
            format_question("shortanswer", html, format_answer("x"), files=format_file("old Paris.png", data, "/maps/"))
            for data in (b"one", b"two")
        ),
    )
    targets = [card.question.removeprefix("![](media/")[:-1] for card in round_trip_cards(tmp_path, import_data)]
    assert [import_data.media_loaders[target]() for target in targets] == [b"one", b"two"]
    assert "Paris" not in "".join(targets)
    assert not import_data.warnings


def test_legacy_image_is_imported_and_missing_image_is_reported(tmp_path):
    image = f"<image>a/b.gif</image><image_base64>{b64encode(b'GIF89a').decode()}</image_base64>"
    html = '<img src="@@PLUGINFILE@@/gone.png">'
    import_data = import_questions(tmp_path, format_question("shortanswer", html, format_answer("x"), image))
    assert [load() for load in import_data.media_loaders.values()] == [b"GIF89a"]
    assert "not in the file" in join_warning_reasons(import_data, is_skipped=False)


def test_gap_on_its_own_line_is_not_quoted(tmp_path):
    html = "Some words. " * 40 + "<br>{1:SA:=a}<br>Then {1:SA:=b} follows."
    cards = import_cards(tmp_path, format_question("cloze", html))
    assert ["\n> " in card.question for card in cards] == [False, True]


def test_markdown_heading_needs_no_space(tmp_path):
    question = format_question("shortanswer", "#Title\n\n```\n#include <a>\n```", format_answer("a"))
    import_data = import_questions(tmp_path, question.replace('format="html"', 'format="markdown"'))
    assert import_data.drafts_by_deck[""][0].question == "# Title\n\n```\n#include <a>\n```"


def test_inline_image_that_spans_lines_is_imported_in_gap(tmp_path):
    html = 'Pick {1:MC:=<img\nsrc="data:image/png;base64,aGVs \nbG8=">~one\ntwo}'
    import_data = import_questions(tmp_path, format_question("cloze", html))
    ((name, load_content),) = import_data.media_loaders.items()
    assert load_content() == b"hello"
    assert [choice.text for choice in import_data.drafts_by_deck[""][0].choices] == [f"![](media/{name})", "one\\\ntwo"]


@pytest.mark.parametrize(
    "template",
    [
        '<span lang="{}" class="multilang">{}</span>',
        "<span class='multilang' lang='{}'>{}</span>",
        "{{mlang {}}}{}{{mlang}}",
    ],
)
def test_translated_text_keeps_first_language_of_question(tmp_path, template):
    question = format_question(
        "multichoice",
        template.format("en", "Which barks?") + template.format("de", "Wer bellt?"),
        format_answer(template.format("de", "Hund") + template.format("en", "Dog")),
        format_answer(template.format("de", "Katze"), 0),
    )
    import_data = import_questions(tmp_path, question)
    (draft,) = import_data.drafts_by_deck[""]
    assert [draft.question, *(choice.text for choice in draft.choices)] == ["Which barks?", "Dog", "Katze"]
    assert "one language" in join_warning_reasons(import_data, is_skipped=False)


def test_hidden_and_collapsed_text_is_not_on_front(tmp_path):
    html = 'Capital?<span style="display: none">Lima</span><details><summary>Show</summary>It is Lima.</details>'
    (card,) = import_cards(tmp_path, format_question("shortanswer", html, format_answer("Lima")))
    assert ("Lima" in card.question, "It is Lima." in card.ask().solution) == (False, True)


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        (format_question("ddmarker", "Drag."), "ddmarker"),
        (format_question("description", "Read."), "description"),
        (format_question("essay", "Discuss."), "essay"),
        (format_question("cloze", "No gap."), "without gaps"),
        (format_question("cloze", r"{1:MC:=\frac{1}{2}~3}"), "brace"),
        (format_question("cloze", "{1:SHORT:=Lima} {1:SA:=Peru}"), "unknown type"),
        (format_question("gapselect", "The [[1]]."), "does not have"),
        (format_question("multichoice", "Which?", format_answer("a", "most")), "not a number"),
        (format_question("truefalse", "So?", format_answer("true", 0), format_answer("false", 0)), "Exactly one"),
    ],
)
def test_invalid_question_is_named_and_others_are_imported(tmp_path, question, reason):
    import_data = import_questions(tmp_path, format_question("shortanswer", "First", format_answer("a")), question)
    assert [card.question for card in round_trip_cards(tmp_path, import_data)] == ["First"]
    (warning,) = import_data.warnings
    assert (warning.location, warning.is_skipped, reason in warning.reason) == ("question 2: “Title”", True, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE quiz [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><quiz>&b;</quiz>', "entities"),
        ('<!DOCTYPE quiz [<!ENTITY a SYSTEM "secret.txt">]><quiz>&a;</quiz>', "entities"),
        ("\n\n<?xml version='1.0'?><quiz>\n<question></quiz>", "line 4"),
        ("<feed/>", "root element"),
        ("<quiz>" + "<a/>" * 20 + "</quiz>", "limit of 20 tags"),
    ],
)
def test_invalid_document_is_rejected(tmp_path, monkeypatch, text, message):
    monkeypatch.setattr(xml_reader, "MAX_TAG_COUNT", 20)
    with pytest.raises(ConversionError, match=message):
        import_text(tmp_path, text, "bank.xml", format="moodle-xml")


def test_latex_group_in_double_braces_is_not_placeholder(tmp_path):
    (card,) = import_cards(tmp_path, format_question("numerical", r"\(\frac{{mv}}{2}\)?", format_answer(1)))
    assert typeset_text(card.ask().text) == typeset_text(r"$\frac{mv}{2}$?")
