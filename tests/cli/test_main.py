import subprocess
import sys
from importlib.metadata import version

import click
import pytest

from quizapp.cli.main import cli
from tests.support.study import build_numbered_deck_text


@pytest.mark.parametrize(
    ("args", "exit_code", "expected_message"),
    [
        pytest.param(["answer", "77", "good"], 1, "no active card", id="unknown-card"),
        pytest.param(["answer", "9" * 30, "good"], 1, "no active card", id="card-id-overflow"),
        pytest.param(["answer", "1", "perfect"], 2, "again", id="unknown-rating"),
        pytest.param(["review", "--plain", "nowhere"], 1, "no deck named", id="unknown-deck"),
        pytest.param(["review", "--plain", "--limit", "-1"], 2, "--limit", id="negative-limit"),
        pytest.param(["review"], 1, "--plain", id="no-terminal"),
        pytest.param(["calc", "9^9^9"], 1, "large", id="calculator-overflow"),
        pytest.param(["frobnicate"], 2, "No such command", id="unknown-command"),
    ],
)
def test_invalid_arguments_print_error_and_exit_nonzero(collection, run_cli, args, exit_code, expected_message):
    result = run_cli(*args)
    assert (result.exit_code, result.stdout) == (exit_code, "")
    assert expected_message in result.stderr


def test_version_option_prints_package_version(run_cli):
    assert run_cli("--version").stdout == f"quizapp {version('quizapp')}\n"


def test_crash_prints_message_and_saves_traceback(collection, run_cli, monkeypatch, data_directory):
    monkeypatch.setattr("quizapp.cli.commands.study.load_overview", lambda _: 1 / 0)
    result = run_cli("due")
    assert result.exit_code == 1
    assert "Traceback" not in result.stderr
    assert "Traceback" in (data_directory / "last-crash.txt").read_text()


@pytest.mark.parametrize("args", [["due"], ["review", "--plain"], ["--help"]], ids=" ".join)
def test_non_tui_commands_do_not_import_heavy_libraries(add_deck, args):
    add_deck(build_numbered_deck_text(1))
    command = [sys.executable, "-X", "importtime", "-m", "quizapp", *args]
    result = subprocess.run(command, input="", capture_output=True, text=True, check=True)
    module_names = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in module_names
    assert not module_names & {"textual", "alembic", "numpy", "lark"}


def test_version_option_imports_no_command_module():
    script = (
        "import sys; from quizapp.cli.main import cli; cli(['--version'], standalone_mode=False); print(*sys.modules)"
    )
    assert "quizapp.cli.commands" not in subprocess.check_output([sys.executable, "-c", script], text=True)


def test_command_table_keys_match_command_names():
    context = click.Context(cli)
    names = cli.list_commands(context)
    assert [cli.get_command(context, name).name for name in names] == sorted(names)


def test_debug_log_is_off_by_default(collection, run_cli, monkeypatch, data_directory):
    monkeypatch.delenv("QUIZAPP_DEBUG", raising=False)
    assert run_cli("due").exit_code == 0
    assert not (data_directory / "debug.log").exists()


def test_debug_log_records_commands_and_events_without_card_text(collection, run_cli, monkeypatch, data_directory):
    monkeypatch.setenv("QUIZAPP_DEBUG", "1")
    run_cli("note", "Secret question?", "Secret answer")
    run_cli("review", "--plain", input=":suspend\n")
    log_text = (data_directory / "debug.log").read_text()
    assert [line.partition(": ")[2] for line in log_text.splitlines()] == [
        "Running command: note",
        "Running command: review",
        "Starting review session: card_count=1",
        "Applied SUSPEND: card_count=1",
    ]


def test_debug_log_records_crash_stack_without_exception_message(run_cli, monkeypatch, data_directory):
    monkeypatch.setenv("QUIZAPP_DEBUG", "1")
    monkeypatch.setattr("quizapp.cli.commands.study.evaluate_calculator_input", lambda text, **_: int(text))
    assert run_cli("calc", "Secret").exit_code == 1
    log_text = (data_directory / "debug.log").read_text()
    assert "Unexpected ValueError" in log_text
    assert "in calc_command" in log_text
    assert "Secret" not in log_text


@pytest.mark.parametrize(("typo", "command"), [("reveiw", "review"), ("imprt", "import")])
def test_misspelled_command_suggests_the_right_one(run_cli, typo, command):
    result = run_cli(typo)
    assert result.exit_code == 2
    assert f"Did you mean '{command}'?" in result.stderr
