"""The root `quizapp` command: the subcommand table, error reporting and the debug log."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import StringIO, TextIOWrapper
from typing import Any, override
lazy import logging
lazy import traceback

import click

from quizapp.errors import QuizappError
from quizapp.garbage_collection import defer_garbage_collection, freeze_live_objects
lazy from quizapp.cli.commands import (
    authoring,
    collection,
    config,
    editing,
    exams,
    import_export,
    memory,
    plans,
    sources,
    study,
    sync,
)
lazy from quizapp.collection.sync.background import start_background_sync
lazy from quizapp.collection.sync.runner import apply_waiting_reviews
lazy from quizapp.collection.sync.status import get_configuration_path
lazy from quizapp.config import DataPaths
lazy from quizapp.study.memory_fitting import start_background_optimizer
lazy from quizapp.text import find_closest_match
lazy from quizapp.typeset import strip_control_characters

_MAX_SHORT_HELP_LENGTH = 200  # by default, Click truncates a command's summary at the terminal width
_STUDY_COMMAND_NAMES = (None, "answer", "drill", "exam", "review")  # None opens Home
_DECK_ADDING_COMMAND_NAMES = ("add", "import", "update")

# The lambdas defer the lazy imports, so that a command loads only its own module.
_COMMAND_LOADERS_BY_TASK: dict[str, dict[str, Callable[[], click.Command]]] = {
    "Study": {
        "review": lambda: study.review_command,
        "due": lambda: study.due_command,
        "answer": lambda: study.answer_command,
        "lab": lambda: study.lab_command,
        "calc": lambda: study.calc_command,
    },
    "Prepare for an exam": {
        "plan": lambda: plans.plan_command,
        "drill": lambda: study.drill_command,
        "exam": lambda: exams.exam_command,
    },
    "Manage cards": {
        "note": lambda: authoring.note_command,
        "cards": lambda: collection.cards_command,
        "edit": lambda: authoring.edit_command,
        "tag": lambda: editing.tag_command,
        "move": lambda: editing.move_command,
        "delete": lambda: editing.delete_command,
    },
    "Manage decks": {
        "add": lambda: sources.add_command,
        "update": lambda: sources.update_command,
        "rename": lambda: editing.rename_command,
        "remove": lambda: sources.remove_command,
        "import": lambda: import_export.import_command,
        "export": lambda: import_export.export_command,
    },
    "Write decks": {
        "new": lambda: authoring.new_command,
        "check": lambda: authoring.check_command,
        "preview": lambda: authoring.preview_command,
        "paper": lambda: exams.paper_command,
    },
    "Progress, settings and backups": {
        "stats": lambda: collection.stats_command,
        "optimize": lambda: memory.optimize_command,
        "config": lambda: config.config_command,
        "sync": lambda: sync.sync_command,
        "backup": lambda: collection.backup_command,
        "restore": lambda: collection.restore_command,
    },
}
_COMMAND_LOADERS = {name: load for loaders in _COMMAND_LOADERS_BY_TASK.values() for name, load in loaders.items()}


class _RootGroup(click.Group):
    """Loads subcommands on demand, and reports every exception as a message instead of a traceback."""

    @override
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_COMMAND_LOADERS)

    @override
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _COMMAND_LOADERS[cmd_name]() if cmd_name in _COMMAND_LOADERS else None

    @override
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        name_width = max(map(len, _COMMAND_LOADERS))
        for task, loaders in _COMMAND_LOADERS_BY_TASK.items():
            with formatter.section(task):
                summaries = {name: load().get_short_help_str(_MAX_SHORT_HELP_LENGTH) for name, load in loaders.items()}
                formatter.write_dl([(name.ljust(name_width), summary) for name, summary in summaries.items()])

    @override
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand:  # Click suggests only the commands that are already loaded
            suggestion = find_closest_match(args[0], list(_COMMAND_LOADERS))
            raise click.NoSuchCommand(args[0], possibilities=[suggestion] if suggestion else None, ctx=ctx) from None

    @override
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _convert_exceptions():  # --help and --version print during parsing
            return super().parse_args(ctx, args)

    @override
    def invoke(self, ctx: click.Context) -> Any:
        with _convert_exceptions():
            return super().invoke(ctx)


@click.group(
    "quizapp", cls=_RootGroup, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="quizapp", message="%(prog)s %(version)s")
@click.pass_context
def cli(ctx: click.Context) -> None:
    """Spaced-repetition flashcards and generated problems.

    With no command, opens the Home screen: your decks and their due counts.
    """
    if os.environ.get("QUIZAPP_DEBUG"):
        ctx.with_resource(_open_debug_log())
        # The arguments are omitted, because they can hold card text or a URL with a password.
        logging.getLogger(__name__).debug("Running command: %s", ctx.invoked_subcommand or "home")
    if ctx.invoked_subcommand in _STUDY_COMMAND_NAMES:
        paths = DataPaths.from_environment()
        ctx.call_on_close(lambda: start_background_sync(paths))  # also after Ctrl+C or an error
        if ctx.invoked_subcommand != "answer":
            start_background_sync(paths)
    if ctx.invoked_subcommand is None:
        study.run_home_screen()


@cli.result_callback()
@click.pass_context
def _run_follow_up_tasks(ctx: click.Context, result: object) -> None:
    if ctx.invoked_subcommand in _STUDY_COMMAND_NAMES:
        start_background_optimizer(DataPaths.from_environment())
    elif ctx.invoked_subcommand in _DECK_ADDING_COMMAND_NAMES:
        paths = DataPaths.from_environment()
        if get_configuration_path(paths).exists():
            apply_waiting_reviews(paths)


def main() -> None:
    """Configure the process and run `cli`. This is the entry point of the console script."""
    defer_garbage_collection()
    # A character that the locale cannot encode must neither end a session nor become a different symbol.
    for stream, error_handler in ((sys.stdin, "replace"), (sys.stdout, "backslashreplace")):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors=error_handler)
    sys.stdin = sys.stdin or StringIO()  # treat a closed stdin as end of input
    try:
        cli(prog_name="quizapp")
    finally:
        freeze_live_objects()  # skips a needless garbage collection at exit


@contextmanager
def _open_debug_log() -> Iterator[None]:
    """Append the records of the `quizapp` loggers to `debug.log` in the data directory.

    Users attach this file to bug reports, so log only ids and counts: never card text or credentials.
    """
    directory = DataPaths.from_environment().directory
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    handler = logging.FileHandler(directory / "debug.log", encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(process)d %(name)s: %(message)s"))
    logger = logging.getLogger("quizapp")
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.setLevel(logging.NOTSET)
        logger.removeHandler(handler)
        handler.close()


@contextmanager
def _convert_exceptions() -> Iterator[None]:
    """Re-raise any exception that Click does not handle as a `ClickException`."""
    try:
        yield
    except click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError:
        raise
    except Exception as error:
        if isinstance(error, QuizappError):
            message = str(error)
        elif isinstance(error, OSError) and error.strerror:
            message = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
        else:
            message = _report_crash(error)
        raise click.ClickException(strip_control_characters(message)) from error


def _report_crash(error: Exception) -> str:
    """Log the unexpected `error`, save its traceback to `last-crash.txt`, and return the message for the user."""
    error_name = type(error).__name__
    # Log the stack without the exception's message, which can quote card text.
    logging.getLogger(__name__).debug(
        "Unexpected %s\n%s", error_name, "".join(traceback.format_tb(error.__traceback__))
    )
    message = f"quizapp stopped with an internal error ({error_name}: {error}). All earlier answers are saved."
    path = DataPaths.from_environment().directory / "last-crash.txt"
    try:
        path.write_text("".join(traceback.format_exception(error)), encoding="utf-8")
    except OSError:
        return message
    return f"{message} The traceback, for a bug report, is in {path}."
