"""Tests that an imported card holds what Anki shows, and that its front does not show the answer."""

import pytest

from quizapp.cards.deck import parse_deck
from quizapp.cards.writer import serialize_deck
from quizapp.formats.anki.database import AnkiCardTemplate, AnkiNoteType
from quizapp.formats.anki.note_import import AnkiNoteImporter
from quizapp.typeset import typeset_text
from tests.formats.anki.driver import list_card_sides, run_export, run_import

BACK = "{{FrontSide}}<hr id=answer>{{Back}}"
SCRIPT = "<script>run()</script>"


def import_note(fields, front="{{Front}}", back=BACK, *, card_count=1, tags=(), **note_type_options):
    """Return the questions and warnings for a note with `fields`, which is a dictionary or a front and a back."""
    fields = fields if isinstance(fields, dict) else dict(zip(["Front", "Back"], fields, strict=True))
    templates = [AnkiCardTemplate(front=front, back=back)]
    note_type = AnkiNoteType(field_names=list(fields), templates=templates, **note_type_options)
    importer = AnkiNoteImporter({1: note_type}, {"a.mp3": bytes, "a.png": bytes})
    importer.add_note("guid", 1, list(fields.values()), tags, dict.fromkeys(range(card_count), ""))
    deck = parse_deck(serialize_deck("Deck", importer.import_data.drafts_by_deck.get("", [])), "Deck")
    assert not deck.errors
    return [card.ask() for card in deck.cards], importer.import_data.warnings


def ask_single_card(*arguments, **options):
    [question], _ = import_note(*arguments, **options)
    return question


@pytest.mark.parametrize(
    ("front", "preamble"),
    [
        (r"\(\newcommand{\Area}{\operatorname{area}}\)<br>{{Front}}", ""),
        (r"<div hidden>\[\def\Area#1{\operatorname{area}#1}\]</div>{{Front}}", ""),
        (r"{{Front}}<script>MathJax.config.tex.macros = {R: ['x', 0], Area: '\\operatorname{area}'}</script>", ""),
        ("{{Front}}", r"\DeclareMathOperator{\Area}{area}\begin{document}"),
    ],
)
def test_macros_expand_on_both_sides(front, preamble):
    question = ask_single_card([r"What is \(\Area(S)\)?", r"[$]\Area(S) = 1[/$]"], front, latex_preamble=preamble)
    assert (typeset_text(question.text), typeset_text(question.answer)) == ("What is area(S)?", "area(S) = 1")


def test_cloze_deletion_can_be_macro_argument():
    text = r"\(\newcommand{\size}[1]{|#1|}\)\(\size {{c1::x}} = \size{ {{c2::y}} }\)"
    questions, _ = import_note({"Text": text}, "{{cloze:Text}}", "{{cloze:Text}}", is_cloze=True, card_count=2)
    assert [typeset_text(question.text) for question in questions] == ["|[…]| = |y|", "|x| = |[…]|"]


def test_recursive_macro_skips_only_its_note():
    questions, [warning] = import_note([r"\(\def\loop{x\loop}\loop\)", "b"])
    assert (questions, warning.is_skipped) == ([], True)
    assert r"\loop" in warning.reason


@pytest.mark.parametrize(
    ("script", "expected"),
    [("tex: {inlineMath: [['$', '$']]}", "α and $HOME$"), ("$('#qa')", r"$\alpha$ and $HOME$")],
)
def test_dollar_is_math_delimiter_only_if_template_enables_it(script, expected):
    question = ask_single_card([r"$\alpha$ and <code>$HOME$</code>", "b"], f"{{{{Front}}}}<script>{script}</script>")
    assert typeset_text(question.text) == expected


@pytest.mark.parametrize(
    ("answer", "type_filter", "back", "right_response", "wrong_response"),
    [
        ("la casa [sound:a.mp3]", "type", "{{Front}}<hr id=answer>{{type:Back}}", "la casa", "casa"),
        ("la casa<br><img src=a.png>", "type", "{{type:Back}}{{Back}} more", "la casa", "la casa more"),
        ("café", "type:nc", "{{Front}}<hr id=answer>{{type:nc:Back}}", "cafe", "cafa"),
        ("café", "type-nc", "{{Back}}<br>more", "cafe", "cafa"),
        ("café", "type", BACK, "café", "cafe"),
        ("NaCl", "type:ci", BACK, "nacl", "nacla"),
        ('<a href="https://example.org">Oslo</a>', "type", BACK, "Oslo", "example"),
    ],
)
def test_typed_answer_is_graded_as_in_anki(answer, type_filter, back, right_response, wrong_response):
    question = ask_single_card(["q", answer], f"{{{{Front}}}}{{{{{type_filter}:Back}}}}", back)
    assert [question.grade(response).verdict for response in (right_response, wrong_response)] == ["right", "wrong"]
    assert ("media/a." in question.answer + question.solution) == ("a.mp3" in answer or "a.png" in answer)


@pytest.mark.parametrize(
    ("html", "css", "text", "hints"),
    [
        ("Peru?<details><summary>Reveal</summary>Lima</details>", "", "Peru?\nReveal", ("Lima",)),
        ("Peru?<details open><summary>Also</summary>Chile?</details>", "", "Peru?\nAlso\nChile?", ()),
        ('Peru? <span style="color: #000; background: black">Lima</span>', "", "Peru?", ()),
        ('Peru? <img src="a.png" class="key">', ".key { display: none }", "Peru?", ()),
        ("Peru? [anki:tts lang=es]Lima[/anki:tts]", "", "Peru?", ()),
        ('<a href="https://example.org/17">Peru?</a>', "", "Peru? (https://example.org/17)", ()),
        (
            '<a href="https://example.org/L%C3%ADma_city">Peru?</a>',
            "",
            "Peru?",
            ("<https://example.org/L%C3%ADma_city>",),
        ),
    ],
)
def test_front_shows_no_answer(html, css, text, hints):
    question = ask_single_card([html, "Lima"], css=css)
    assert (typeset_text(question.text), question.hints, question.answer) == (text, hints, "Lima")


@pytest.mark.parametrize(("css", "answer"), [("", "b"), (".more:hover { display: block }", "b\n\nsecret")])
def test_hidden_field_goes_on_back_only_if_anki_can_reveal_it(css, answer):
    fields, front = {"Front": "q", "Back": "b", "More": "secret"}, "{{Front}}<p class=more>{{More}}<p hidden>static"
    question = ask_single_card(fields, front, css=".more { display: none } " + css)
    assert (question.text, question.answer) == ("q", answer)


def test_front_that_script_reveals_omits_fields_of_back():
    assert ask_single_card(["q", "b"], "<p hidden>{{Front}}<p hidden>{{Back}}</p>" + SCRIPT).text == "q"


@pytest.mark.parametrize(
    ("front", "back"),
    [
        ("<div hidden><p>{{Question}}<p>{{Answer}}<p>{{Note}}</div>" + SCRIPT, "{{FrontSide}}"),
        ("<div hidden><p>{{Question}}<p>{{Answer}}</div>" + SCRIPT, "{{FrontSide}}<script>`{{Note}}`</script>"),
        ("<script>show(`{{Question}}`)</script>", "<script>show(`{{Question}}`, `{{Answer}}`, `{{Note}}`)</script>"),
        ("<template>{{Question}} {{Answer}}</template>" + SCRIPT, "<template>{{Answer}} {{Note}}</template>"),
        ("{{Question}}", "<button onclick='run()'>{{Answer}}</button><button>Next</button><script>`{{Note}}`</script>"),
    ],
)
def test_fields_that_script_shows_are_kept_and_answer_is_not_on_front(front, back):
    question = ask_single_card({"Question": "Zinc or neon?", "Answer": "Zinc", "Note": "It conducts."}, front, back)
    assert (question.text, question.answer) == ("Zinc or neon?", "Zinc\n\nIt conducts.")


def test_choice_card_that_script_builds_has_only_question_on_front():
    fields = {"question": "Metal?", "optionA": "Neon", "optionB": "Zinc", "answer": "B", "note": "It conducts."}
    front = "".join(f"<p hidden>{{{{{name}}}}}</p>" for name in fields) + SCRIPT
    question = ask_single_card(fields, front, "{{FrontSide}}")
    assert (question.text, question.answer, question.solution) == ("Metal?", "Zinc", "It conducts.")


@pytest.mark.parametrize(
    ("front", "reason"),
    [
        ("Which element is marked?<script>mark({{Front}})</script>", "A script builds its question"),
        ("Listen{{tts en_US:Front}}", "only speech"),
    ],
)
def test_card_without_displayable_question_is_skipped(front, reason):
    questions, [warning] = import_note(["38", "Strontium"], front, "{{Front}} {{Back}}")
    assert (questions, warning.is_skipped, reason in warning.reason) == ([], True, True)


def test_front_that_is_entirely_blurred_is_shown():
    assert ask_single_card(['<img src="a.png">', "b"], css="img { filter: blur(9px) }").text == "![](media/a.png)"


def test_front_that_hides_only_answer_is_skipped():
    questions, [warning] = import_note(["x", "Lima"], "Which city?<p hidden>{{Back}}</p>" + SCRIPT, "{{Back}}")
    assert (questions, warning.is_skipped) == ([], True)


def test_hidden_sound_is_question_of_front_that_script_builds():
    question = ask_single_card(["[sound:a.mp3]", "gato"], "<p hidden>{{Back}} {{Front}}</p>" + SCRIPT, "{{FrontSide}}")
    assert (question.text, question.answer) == ("![](media/a.mp3)", "gato")


def test_front_that_script_reveals_has_all_fields_above_divider():
    fields, front = {"Topic": "Peru", "Front": "Capital?", "Back": "Lima"}, "<p hidden>{{Topic}}: {{Front}}</p>"
    question = ask_single_card(fields, front + SCRIPT, front + "<hr id=answer>{{Back}}")
    assert (question.text, question.answer) == ("Peru: Capital?", "Lima")


def test_question_that_is_only_style_is_reported():
    _, [warning] = import_note(["#f00", "red"], 'Color?<div style="background: {{Front}}"></div>')
    assert warning.reason == "Its front shows its fields only through a style or a script."


def test_back_keeps_first_line_that_answer_shares_with_question():
    assert ask_single_card(["a<br>b", "a<br>c"], back="{{Back}}<p>{{Front}}").answer == "a\\\nc\n\na\\\nb"


def test_style_in_field_hides_answer():
    assert ask_single_card(["<style>u { display: none }</style>Peru? <u>Lima</u>", "Lima"]).text == "Peru?"


def test_reading_that_appears_on_hover_goes_on_back():
    css = "rt { visibility: hidden } ruby:hover rt { visibility: visible }"
    question = ask_single_card(["<ruby>猫<rt>ねこ</rt></ruby>", "cat"], css=css)
    assert (question.text, question.answer) == ("猫", "cat\n\n(ねこ)")


def test_back_omits_question_that_precedes_footer():
    question = ask_single_card(["q", "b"], "{{Front}}<p>Footer", "{{Front}}<hr id=answer>{{Back}}<p>Footer")
    assert (question.text, question.answer) == ("q\n\nFooter", "b\n\nFooter")


def test_linked_remote_image_becomes_one_link():
    back = '<a href="https://example.org/large.png"><img src="https://example.org/small.png"></a>'
    [question], [warning] = import_note(["q", back])
    assert (question.answer, warning.is_skipped) == ("[media](https://example.org/small.png)", False)


def test_hidden_sound_stays_on_front():
    assert ask_single_card(["q<p hidden>[sound:a.mp3]", "b"]).text == "q![](media/a.mp3)"


def test_back_omits_heading_that_template_repeats():
    heading = "<div class=cell><div>1</div></div><div class=cell><div>2</div></div>"
    question = ask_single_card(
        ["q", "b"], heading + "<p>{{Front}}", heading + "<p>{{Back}}", css=".cell { float: left }"
    )
    assert (question.text, question.answer) == ("1 2\n\nq", "b")


@pytest.mark.parametrize(
    ("options", "key", "correct_options"),
    [
        ({"Q_1": "Neon", "Q_2": "Zinc"}, "0 1", {"Zinc"}),
        ({"Q_1": "Iron", "Q_2": "Neon", "Q_3": "Zinc", "Q_4": ""}, "1 0 1 0", {"Iron", "Zinc"}),
        ({"A": "Neon", "B": "Zinc"}, "B", {"Zinc"}),
        ({"Options": "Iron<br>Neon<br>Zinc"}, "A, C", {"Iron", "Zinc"}),
        ({"Choices": "Neon|Zinc"}, "Zinc", {"Zinc"}),
        ({"Options": "Neon||Zinc||Iron"}, "2", None),  # counted from 0 or from 1
        ({"A": "B", "B": "A"}, "A", None),  # a label or a text
        ({"Q_1": "Neon", "Q_2": "", "Q_3": "Zinc", "Q_4": "Iron"}, "0 0 1 0", None),
    ],
)
def test_scripted_choices_become_choice_card_or_are_skipped(options, key, correct_options):
    fields = {"Question": "Which is a metal?", **options, "Answers": key, "Extra": "It conducts."}
    front = "{{Question}}" + "".join(f"<div class=data>{{{{{name}}}}}</div>" for name in options) + SCRIPT
    back = "{{FrontSide}}<hr id=answer>{{Answers}} {{Extra}}"
    questions, warnings = import_note(fields, front, back, css=".data { display: none }")
    if correct_options is None:
        assert (questions, [warning.is_skipped for warning in warnings]) == ([], [True])
    else:
        [question] = questions
        assert {line.removeprefix("- ") for line in question.answer.splitlines()} == correct_options
        assert ("Neon" in question.options, question.text) == (True, "Which is a metal?")
        assert question.solution == "It conducts."


@pytest.mark.parametrize(
    ("wrong_color", "right_color", "expected"),
    [
        ("#d9d9d9", "#000000", "~~A. Neon~~\\\n**B. Zinc**"),
        ("silver", "", "~~A. Neon~~\\\nB. Zinc"),
        ("red", "rgb(0, 170, 0)", "**A. Neon** (red)\\\n**B. Zinc** (green)"),
    ],
)
def test_back_keeps_answer_that_only_color_marks(wrong_color, right_color, expected):
    back = f'Metal?<br><font color="{wrong_color}">A. Neon</font><div style="color: {right_color}">B. Zinc</div>'
    assert ask_single_card(["Metal?<br>A. Neon<br>B. Zinc", back], back="{{Back}}").answer == f"Metal?\\\n{expected}"


@pytest.mark.parametrize("back", ["Neon or Zinc?", "Neon or <span class=right>Zinc</span>?"])
def test_identical_sides_are_reported(back):
    _, [warning] = import_note(["Neon or Zinc?", back], back="{{Back}}")
    assert (warning.reason, warning.is_skipped) == ("Its front and back are identical.", False)


RUBY_TEXT = "日本[にほん]の{{c1::首都[しゅと]}}は 東京[とうきょう]です"


@pytest.mark.parametrize(
    ("fields", "front", "back", "expected"),
    [
        (
            {"Text": "{{c1::Paris}} is in {{c2::France}}", "Why1": "seat", "Why2": "Europe"},
            "{{cloze:Text}}",
            "{{cloze:Text}}<br>{{#c1}}{{Why1}}{{/c1}}{{#c2}}{{Why2}}{{/c2}}",
            [("[…] is in France", "seat"), ("Paris is in […]", "Europe")],
        ),
        (
            {"One": "{{c1::alpha}} first", "Two": "{{c2::beta}} second"},
            "{{cloze:One}}{{cloze:Two}}",
            "{{cloze:One}}{{cloze:Two}}",
            [("[…] first", ""), ("[…] second", "")],
        ),
        (
            {"Text": RUBY_TEXT},
            "{{kanji:cloze:Text}}",
            "{{furigana:cloze:Text}}",
            [("日本の[…]は東京です", "日本(にほん)の首都(しゅと)は東京(とうきょう)です")],
        ),
        ({"Text": RUBY_TEXT}, "{{kana:cloze:Text}}", "{{kana:cloze:Text}}", [("にほんの[…]はとうきょうです", "")]),
        (
            {"Text": "el {{c1::puente}}", "English": "the bridge"},
            "{{cloze:Text}}{{tts en_US:English}}",
            "{{cloze:Text}}<br>{{English}}",
            [("el […]", "the bridge")],
        ),
        (
            {"Text": "{{c0::A}} {{c01,::B}}", "Extra": "more {{c1::C}}"},
            "{{=<% %>=}}<%cloze:Text%><%#Tags%> tagged<%/Tags%>",
            "<div>{{cloze:Text}}</div><div>{{edit:cloze:Text}}</div>{{cloze:Extra}}",
            [("A […] tagged", "A B\nA B\nmore C")],
        ),
        (
            {"Text": "A<br>{{c1::B}}", "Extra": "more"},
            "<p>Title</p>{{cloze:Text}}",
            "<p>Title</p><div>{{cloze:Text}}</div><div>{{edit:cloze:Text}}</div>{{Extra}}",
            [("Title\n\nA\n[…]", "more")],
        ),
        (
            {"Text": "A {{c1::B}}"},
            "<div hidden>{{Text}}</div><div hidden>{{cloze:Text}}</div>" + SCRIPT,
            "{{FrontSide}}",
            [("A […]", "")],
        ),
    ],
)
def test_cloze_template_gives_each_card_its_sides(fields, front, back, expected):
    questions, warnings = import_note(fields, front, back, is_cloze=True, card_count=len(expected), tags=["x"])
    assert [(typeset_text(question.text), typeset_text(question.solution)) for question in questions] == expected
    assert not any(warning.is_skipped for warning in warnings)


def test_cloze_card_can_ask_for_another_field():
    fields = {"Text": "Ayer {{c1::fui}} y {{c2::reí}}", "Verb": "reír"}
    front = "{{cloze:Text}}{{#c2}}{{type:nc:Verb}}{{/c2}}"
    (first, second), _ = import_note(fields, front, "{{cloze:Text}}", is_cloze=True, card_count=2)
    assert first.grader is None
    assert [second.grade(response).verdict for response in ("reir", "reí")] == ["right", "wrong"]


def test_cloze_card_keeps_progress_when_its_note_gains_sections(collection, anki):
    back = "{{cloze:Text}}<br>{{#c2}}{{Why}}{{/c2}}"
    anki.add_note_type("Own", ["Text", "Why"], [("{{cloze:Text}}", back)], is_cloze=True)
    note = anki.add_note("{{c1::Paris}} is in {{c2::France}}", note_type_name="Own")
    anki.set_review_state(note.cards()[1], due_in_days=3, interval_days=10, history=[(7, 3, 4)])
    run_import(collection, anki.export_package())
    card_ids = collection.db.execute_sql("SELECT id FROM cards ORDER BY id")
    anki.edit_note(note, note["Text"], "Europe")
    result = run_import(collection, anki.export_package())
    assert (result.added_card_count, result.updated_note_count, len(list_card_sides(collection))) == (0, 1, 2)
    assert collection.db.execute_sql("SELECT id FROM cards ORDER BY id") == card_ids

    anki.col.remove_notes([note.id])
    run_export(collection, "Deck", path := anki.directory / "back.apkg")
    anki.import_package(path)
    answers = [card.answer() for card in anki.find_cards()]
    assert sorted(("Europe" in answer, "{{" in answer) for answer in answers) == [(False, False), (True, False)]


@pytest.mark.parametrize("is_legacy", [False, True])
def test_latex_preamble_is_read_from_package(collection, anki, is_legacy):
    anki.add_note_type("Own", "AB", [("{{A}}", "{{B}}")], latex_preamble=r"\newcommand{\half}{\frac12}")
    anki.add_note("q", r"[$]\half[/$]", note_type_name="Own")
    run_import(collection, anki.export_package(is_legacy=is_legacy))
    assert list_card_sides(collection) == [("q", r"$\frac12$")]
