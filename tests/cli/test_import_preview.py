"""Tests for the reading that `import` shows, and for the prompt that changes it."""

import sys

import click
import pytest
from click.testing import CliRunner

from quizapp.cli.import_preview import confirm_reading
from quizapp.errors import QuizappError
from quizapp.formats.models import InputFile
from quizapp.formats.registry import read_input_file
from tests.formats.helpers import get_question_answer_pairs
from tests.support.terminal import TerminalProcess

DRUGS_CSV = "Drug,Indication\nAspirin,Pain\nInsulin,Diabetes\nWarfarin,Clots\n"


def run_prompt(tmp_path, content, replies):
    """Answer the prompt for a CSV file with `replies`. Return the first accepted card and the output."""
    (tmp_path / "cards.csv").write_bytes(content)
    command = click.command()(lambda: confirm_reading(InputFile(tmp_path / "cards.csv"), read_input_file)[1])
    result = CliRunner().invoke(command, input="\n".join([*replies, ""]), standalone_mode=False, catch_exceptions=False)
    return get_question_answer_pairs(result.return_value)[0], result.output


@pytest.mark.parametrize(
    ("content", "replies", "expected_pair"),
    [
        (DRUGS_CSV.encode(), [""], ("Drug", "Indication")),
        (DRUGS_CSV.encode(), ["x", "h", ""], ("Aspirin", "Pain")),
        (DRUGS_CSV.encode(), ["help", "yes"], ("Drug", "Indication")),
        (DRUGS_CSV.encode(), ["Header", "y"], ("Aspirin", "Pain")),
        (DRUGS_CSV.encode(), ["t", "2", ""], ("Insulin", "Diabetes")),
        (b"Country,Capital\nPeru,Lima\n", ["h", ""], ("Country", "Capital")),
        (b"Front,Back\nx,y\n", ["c", "back", "question", ""], ("y", "x")),
        (b"x,y\n", ["c", "Z", "hint", "e", "klingon", ""], ("x", "y")),
        (b"x,caf\x8e\n", ["e", "macintosh", ""], ("x", "café")),
        (b"x = 1\ny = 2\n", ["", "s", " = ", ""], ("x", "1")),
        (b"c,d, e\na1,b\n", ["c", "2-", ""], ("c", "d, e")),
        (b"uno,one;dos,two", ["r", ";", ""], ("uno", "one")),
        (b"<b>x</b>,y\n", ["f", "anki-text", ""], ("**x**", "y")),
    ],
)
def test_replies_change_reading(tmp_path, content, replies, expected_pair):
    assert run_prompt(tmp_path, content, replies)[0] == expected_pair


def test_prompt_shows_reading_and_three_cards(tmp_path):
    assert run_prompt(tmp_path, DRUGS_CSV.encode(), [""])[1].splitlines()[:12] == [
        "Format:     csv",
        "Encoding:   ascii",
        "Separator:  comma",
        "Header:     none, so the first row is a card",
        "Columns:    A = question, B = answer",
        "Card 1:     Q: Drug",
        "            A: Indication",
        "Card 2:     Q: Aspirin",
        "            A: Pain",
        "Card 3:     Q: Insulin",
        "            A: Diabetes",
        "4 notes to import, 0 skipped.",
    ]


def test_quitting_imports_nothing(tmp_path):
    with pytest.raises(QuizappError, match="Nothing was imported"):
        run_prompt(tmp_path, b"x,y\n", ["q"])


@pytest.mark.parametrize(("options", "expected_text"), [([], "Imported 3 cards"), (["--yes"], "Imported 4 cards")])
def test_import_asks_on_terminal_unless_confirmed(collection, tmp_path, options, expected_text):
    (tmp_path / "drugs.csv").write_text(DRUGS_CSV)
    with TerminalProcess([sys.executable, "-m", "quizapp", "import", tmp_path / "drugs.csv", *options]) as terminal:
        if not options:
            terminal.wait_for_text("Press Enter to import")
            terminal.send_keys("h\n\n")
        terminal.wait_for_text(expected_text)


def test_report_shows_reading_and_first_card(run_cli, tmp_path):
    (tmp_path / "x.csv").write_bytes("front;back;note;id\nDon’t \x1b[2J;do not;x;7\n".encode("utf-16"))
    output = run_cli("import", tmp_path / "x.csv", "--column", "id=ignore").output
    assert "Encoding:   UTF-16\nSeparator:  semicolon\nHeader:     line 1\n" in output
    assert "C “note” = extra" in output
    assert "First card: Q: Don’t" in output
    assert output.endswith("A: do not\n               note: x\n")
    assert "\x1b" not in output


def test_unknown_column_role_is_usage_error(run_cli, tmp_path):
    result = run_cli("import", tmp_path / "x.csv", "--column", "B=front")
    assert (result.exit_code, "question, answer, extra" in result.output) == (2, True)
