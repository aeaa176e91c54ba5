"""Tests for CSV import: separators, headers, columns and rows."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from quizapp.formats.models import ConversionError
from quizapp.formats.tabular.dialect import split_rows
from quizapp.typeset import typeset_text
from tests.formats.helpers import get_question_answer_pairs, import_text, join_warning_reasons, round_trip_cards

EXPECTED_PAIRS = [("gato", "cat"), ("perro", "dog")]


@pytest.mark.parametrize(
    "text",
    [
        "gato,cat\nperro,dog",
        "gato;cat\r\nperro;dog\r\n",
        "gato\tcat\rperro\tdog\r",
        "gato | cat\nperro | dog\n",
        "gato, cat\nperro, dog\n",
        '"gato" , "cat"\n"perro", "dog"\n',
        "\ufeffQuestion,Answer\ngato,cat\nperro,dog\n",
        " FRONT ; BACK \ngato;cat\nperro;dog\n",
        "Correct answer,Question text\ncat,gato\ndog,perro\n",
        "Frage;Antwort\ngato;cat\nperro;dog\n",
        "Q,A\ngato,cat\nperro,dog\n",
        "sep=;\ngato;cat\nperro;dog\n",
        '"sep=|"\r\nterm|definition\r\ngato|cat\r\nperro|dog\r\n',
        "\n\n,,,\n,gato,,cat,\n,,,,\n\n,perro,,dog,\n",
        "Animals,\n,\nquestion,answer\ngato,cat\nperro,dog\n",
        "Animals, week 3\nquestion,answer\ngato,cat\nperro,dog\n",
        "Animals, week 3\nSpanish,English\ngato,cat\nperro,dog\n",
        "Animals, week 3\n\ngato,cat\nperro,dog\n",
        "Animals, week 3\ngato;cat\nperro;dog\n",
        "Saved:,2026-03-01\nfront,back\ngato,cat\nperro,dog\n",
        "Animals\ngato\tcat\nperro\tdog\n",
        ",question,answer\n0,gato,cat\n1,perro,dog\n",
        "1,gato,cat\n2,perro,dog\n",
        "No.,Spanish,English,\n101.,gato,cat,\n102.,perro,dog,\n",
        "#,Beast,Ours\n1,gato,cat\n2,perro,dog\n",
        "Q1,gato,cat\nQ2,perro,dog\n",
        "#,Spanish,English\n1,gato,cat\n5,perro,dog\n",
        "gato,cat\r\r\nperro,dog\r\r\n",
        "question,answer\ngato,cat\nquestion,answer\nperro,dog\n",
        "| Beast | Ours |\n|---|:---:|\n| gato | cat |\n| perro | dog |\n",
    ],
)
def test_table_layout_variants_parse_identically(tmp_path, text):
    assert get_question_answer_pairs(import_text(tmp_path, text)) == EXPECTED_PAIRS


@pytest.mark.parametrize(
    ("text", "expected_pair"),
    [
        ("pi;3,14\ne;2,72\n", ("pi", "3,14")),
        ("1,5;3\n2,5;5\n", ("1,5", "3")),
        ("big, large;grande\nsmall, little;chico\n", ("big, large", "grande")),
        ("grande,big; large\nchico,small; little\n", ("grande", "big; large")),
        ("x,y\tp,q\nu,v\tr,s\n", ("x,y", "p,q")),
        ("P(A|B),given\nP(A),alone\nP(B),other\n", ("P(A|B)", "given")),
        ('"a;b","one\r\ntwo ""2"""\nc,d\n', ("a;b", 'one\ntwo "2"')),
        ('"To be" opens what?\tHamlet\n', ('"To be" opens what?', "Hamlet")),
        ('A 12" record,LP\nx,y\n', ('A 12" record', "LP")),
        ("007,1822\n", ("007", "1822")),
        ("up,down\nin,out\nhot,cold\nold,new\nwet,dry\nfront,back\n", ("up", "down")),
        ("Event,Year\nHastings,1066\n", ("Hastings", "1066")),
        ("Battle,Year\nHastings,1066\nCrécy,1346\nAgincourt,1415\n", ("Hastings", "1066")),
        ("word,palabra\n", ("word", "palabra")),
        ("Peak,Metres\nK2,8611\nEtna,3357\nFuji,3776\n", ("K2", "8611")),
        ("English,Tagalog\ndog,aso\ncat,pusa\ncow,baka\n", ("dog", "aso")),
        ("up,down\n\nin,out\n\nfront,back\n\nold,new\n", ("up", "down")),
        ("1,uno\n2,dos\n3,tres\n", ("1", "uno")),
        ("year,año\nday,día\n", ("year", "año")),
    ],
)
def test_first_card_has_expected_sides(tmp_path, text, expected_pair):
    assert get_question_answer_pairs(import_text(tmp_path, text))[0] == expected_pair


@pytest.mark.parametrize(
    ("text", "location", "suggested_option", "options", "expected_last_pair"),
    [
        ("a1,b\nc,d, e\n", "line 2", "--answer 2-", {"answer": "2-"}, ("c", "d, e")),
        ('q,a\n"x\ny",z\nc,d,e\n', "line 4", "--answer 2", {"answer": "2"}, ("c", "d\n\ne")),
        ("a1,b\nkm,1,000\n", "line 2", "--answer 2-", {"answer": "2-"}, ("km", "1,000")),
        ("If so, what,that\n", "line 1", "--answer 2-", {"answer": "2-"}, ("If so", "what,that")),
        ("x,b;c\nd,e;f\n", "line 1", '--separator ";"', {"separator": ";"}, ("d,e", "f")),
        ("x - b, c\nd - e, f\n", "line 1", '--separator " - "', {"separator": " - "}, ("d", "e, f")),
        ("x = 1\ny = 2\n", "line 1", '--separator " = "', {"separator": " = "}, ("y", "2")),
        ("x=1\ny=2\n", "line 1", '--separator "="', {"separator": "="}, ("y", "2")),
        ("x->1\ny->2\n", "line 1", '--separator "->"', {"separator": "->"}, ("y", "2")),
        ("uno,one;dos,two", "line 1", "--row-separator", {"row_separator": ";"}, ("dos", "two")),
    ],
)
def test_ambiguity_error_names_line_and_resolving_option(
    tmp_path, text, location, suggested_option, options, expected_last_pair
):
    with pytest.raises(ConversionError) as exc_info:
        import_text(tmp_path, text)
    assert location in str(exc_info.value)
    assert suggested_option in str(exc_info.value)
    assert get_question_answer_pairs(import_text(tmp_path, text, **options))[-1] == expected_last_pair


@pytest.mark.parametrize("text", ["Haus\nBaum\n", "das Haus\ndie Frau, -en\nder Baum\ndie E-Mail\n"])
def test_list_with_one_column_is_named_as_such(tmp_path, text):
    with pytest.raises(ConversionError, match="only one column, as on line 1") as exc_info:
        import_text(tmp_path, text)
    assert "separator" not in str(exc_info.value)


@pytest.mark.parametrize("text", ['a,b\nc,"d\ne,f\n', 'a,b\nc,"d\ne,"f"\n', 'sep=;\n"c;d\n'])
def test_unclosed_quote_raises_error_with_line_number(tmp_path, text):
    with pytest.raises(ConversionError, match=r"quote .* line 2"):
        import_text(tmp_path, text)


def test_skipped_rows_are_reported_with_line_numbers(tmp_path):
    import_data = import_text(tmp_path, 'Title\nq,a,level\n"x\ny",z,1\nalone,\n,lost\n\nsum,#REF!\n')
    locations = [warning.location.partition(":")[0] for warning in import_data.warnings]
    assert locations == ["line 1", "line 5", "line 6", "line 8"]


def test_deck_tags_topic_and_hint_columns_are_imported(tmp_path):
    text = 'Deck,Tags,Front,Back,Chapter,Hint\nA::B,"big cat, wild",x,y,One,Roar\n,p q,z,w\n'
    decks = import_text(tmp_path, text).drafts_by_deck
    (first_draft,), (second_draft,) = decks["A::B"], decks[""]
    assert (first_draft.tags, first_draft.topic, first_draft.hints) == (("big cat", "wild"), "One", ["Roar"])
    assert second_draft.tags == ("p", "q")


@pytest.mark.parametrize(("question", "answer"), [("OURS", "beast"), ("3", "1"), ("c", "A")])
def test_columns_are_selected_by_heading_number_or_letter(tmp_path, question, answer):
    text = "Beast,Legs,Ours\ngato,4,cat\n"
    import_data = import_text(tmp_path, text, question=question, answer=answer, header=True)
    assert get_question_answer_pairs(import_data) == [("cat", "gato\n\n**Legs:** 4")]


@pytest.mark.parametrize(
    ("header", "answer", "expected_choices"),
    [
        ("A,B,C,Answer", "b", ["3"]),
        ("A,B,C,Correct", "2", ["2"]),
        ("Option A,Option B,Option C,Correct answer", '"A, B"', ["2", "3"]),
        ("Choice 1,Choice 2,Choice 3,Answer", "1", ["2"]),
        ("Choice 1,Choice 2,Choice 3,Answer", "2", None),
        ("A,B,C,Answer", "D", None),
    ],
)
def test_option_columns_become_choices(tmp_path, header, answer, expected_choices):
    import_data = import_text(tmp_path, f"Question,{header}\nWhich is prime?,2,3,4,{answer}\n")
    drafts = import_data.drafts_by_deck.get("", [])
    correct_choices = [[choice.text for choice in draft.choices if choice.is_correct] for draft in drafts]
    assert correct_choices == ([expected_choices] if expected_choices else [])
    assert bool(import_data.warnings) == (expected_choices is None)


def test_tags_column_is_not_used_as_missing_side(tmp_path):
    with pytest.raises(ConversionError, match="No column contains the question"):
        import_text(tmp_path, "answer,tags\nParis,geo\n")


def test_unknown_column_error_lists_headings(tmp_path):
    with pytest.raises(ConversionError, match=r"no column “side”.*“front”"):
        import_text(tmp_path, "front,back\nx,y\n", question="side")


def test_quizlet_export_with_custom_separators_is_imported(tmp_path):
    text = '"gato" :: cat\nor tom\n\nperro :: dog\n\n'
    import_data = import_text(tmp_path, text, "set.txt", separator=" :: ", row_separator="\n\n")
    assert get_question_answer_pairs(import_data) == [('"gato"', "cat\nor tom"), ("perro", "dog")]


@pytest.mark.parametrize("text", ["Q: x\nA: y", "@id x", "---", "$5 or $x$", "[a] *b*", "a\n- [x] b"])
def test_deck_syntax_in_cell_is_escaped(tmp_path, text):
    (card,) = round_trip_cards(tmp_path, import_text(tmp_path, f'q,a\n"{text}",answer\n'))
    assert (card.kind, typeset_text(card.question)) == ("basic", text)


@given(st.lists(st.lists(st.text('ab ,;"\n'), min_size=2), min_size=1), st.sampled_from(",;\t"))
def test_split_rows_inverts_csv_writer(rows, separator):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows(rows)
    assert split_rows(stream.getvalue(), separator) == rows


def test_html_warning_suggests_anki_text_format(tmp_path):
    import_data = import_text(tmp_path, "a<br>b,x\n")
    assert get_question_answer_pairs(import_data) == [("a<br>b", "x")]
    assert "--format anki-text" in join_warning_reasons(import_data, is_skipped=False)


def test_question_with_anki_deletions_is_cloze_card(tmp_path):
    text = "Text,Extra\n{{c1::$5}} buys [one] *{{c2::tea::drink}}*,\nA {{c1::b}},why\n"
    cards = round_trip_cards(tmp_path, import_text(tmp_path, text))
    questions = [typeset_text(card.ask().text) for card in cards]
    assert questions == ["[…] buys [one] *tea*", "$5 buys [one] *[drink…]*", "A […]"]
    assert cards[2].ask().solution == "why"
