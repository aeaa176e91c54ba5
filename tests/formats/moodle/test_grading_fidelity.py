"""Tests that the order of choices, wildcards and the form of a response keep their meaning."""

import pytest

from quizapp.formats.moodle.xml_writer import write_moodle_xml
from tests.formats.helpers import build_export_data
from tests.formats.moodle.helpers import format_answer, format_question, import_cards, import_questions, list_verdicts

OPTIONS = ("Iron", "Neither of these", "Tin", "The first and the third")


def export_xml(directory, source):
    write_moodle_xml(build_export_data(directory, source, 1), directory / "out.xml")
    return (directory / "out.xml").read_text(encoding="utf-8")


@pytest.mark.parametrize(("setting", "is_fixed"), [("0", True), ("false", True), ("1", False), ("true", False)])
def test_shuffle_setting_is_imported(tmp_path, setting, is_fixed):
    answers = [format_answer(text, 100 * (text == OPTIONS[-1])) for text in OPTIONS]
    question = format_question("multichoice", "Metals?", f"<shuffleanswers>{setting}</shuffleanswers>", *answers)
    [card] = import_cards(tmp_path, question)
    assert ({card.ask(seed).options for seed in range(10)} == {OPTIONS}) is is_fixed


@pytest.mark.parametrize(("gap_type", "is_fixed"), [("MC", True), ("MULTICHOICE_V", True), ("MCS", False)])
def test_gap_type_sets_shuffling(tmp_path, gap_type, is_fixed):
    [card] = import_cards(tmp_path, format_question("cloze", f"Pick {{1:{gap_type}:x~=y~z}}"))
    assert ({card.ask(seed).options for seed in range(10)} == {("x", "y", "z")}) is is_fixed


def test_fixed_order_is_exported(tmp_path):
    xml = export_xml(tmp_path, "Q: Metals?\n@noshuffle\n- [ ] Iron\n- [ ] Tin\n- [x] 1 and 2")
    assert "<shuffleanswers>false" in xml


@pytest.mark.parametrize(
    ("pattern", "correct_responses", "incorrect_responses"),
    [
        (
            "width*height",
            ["width*height", "width * height", "width × height", "width times height"],
            ["width+height", "width-height", "width / height", "width**height", "width*2*height", "width plus height"],
        ),
        ("2*pi", ["2pi", "2*pi"], ["25pi", "2/pi"]),
        ("fuel*oxygen", ["fuel and oxygen", "fuel, a heat-source and oxygen"], ["oxygen"]),
        ("yel*", ["yellow", "yellow 5"], ["red"]),
    ],
)
def test_wildcard_rejects_different_formula(tmp_path, pattern, correct_responses, incorrect_responses):
    question = format_question("shortanswer", "What?", format_answer(pattern))
    [card] = import_cards(tmp_path, question)
    assert set(list_verdicts(card.ask(), *correct_responses)) == {"right"}
    assert set(list_verdicts(card.ask(), *incorrect_responses)) == {"wrong"}
    [warning] = import_questions(tmp_path, question).warnings
    assert "wildcard" in warning.reason


@pytest.mark.parametrize(
    "source",
    [
        "Q: Risk? Give a fraction, or a decimal to three significant figures.\n@number 1/3",
        "Q: Two errors in six.\n@part Risk? Give a fraction.\n@number 1/3\n@part Twice that?\n@number 2/3",
    ],
)
def test_request_for_fraction_is_not_exported(tmp_path, source):
    text = export_xml(tmp_path, source).partition("<questiontext")[2]
    assert "Risk?" in text
    assert "Give a fraction" not in text
    assert "Answer with a decimal number" in text


def test_question_that_needs_its_fraction_is_not_contradicted(tmp_path):
    xml = export_xml(tmp_path, "Q: Write one in three as a fraction.\n@number 1/3")
    assert "one in three as a fraction" in xml.partition("<questiontext")[2]
    assert "not a fraction" not in xml
