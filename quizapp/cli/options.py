"""Options, shell completion and setup that several commands share."""

import codecs
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from quizapp.errors import QuizappError
lazy from quizapp.collection.collection import Collection, load_deck_tree_read_only
lazy from quizapp.config import SETTING_DESCRIPTIONS, DataPaths
lazy from quizapp.study.search_query import join_query_arguments
lazy from quizapp.typeset import strip_control_characters

MAX_DISPLAYED_ERROR_COUNT = 20

force_option = click.option("--force", is_flag=True, help="Overwrite existing files without asking.")
copy_option = click.option(
    "--copy", "allow_copy", is_flag=True, help="Copy a built-in or git deck first, without asking."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
tag_option = click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only cards with this tag.")
topic_option = click.option("--topic", "topics", multiple=True, metavar="TOPIC", help="Only cards of this topic.")

# A negated term such as -hash must be parsed neither as an unknown option nor as -h.
QUERY_COMMAND_SETTINGS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def _join_query(ctx: click.Context, param: click.Parameter, arguments: tuple[str, ...]) -> str:
    if arguments == ("-h",):
        click.echo(ctx.get_help())
        ctx.exit()
    if option := next((argument for argument in arguments if argument.startswith("--")), None):
        raise click.NoSuchOption(option)
    return join_query_arguments(arguments)


query_argument = click.argument("query", nargs=-1, callback=_join_query)


def add_selection_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the `decks`, `tags` and `topics` parameters of `select_cards` to a command."""
    decks_argument = click.argument("decks", nargs=-1, metavar="[DECK]...", shell_complete=complete_deck_names)
    return decks_argument(tag_option(topic_option(function)))


def complete_deck_names(ctx: click.Context, param: click.Parameter, prefix: str) -> list[str]:
    """Return the full deck names and last name parts that start with `prefix`. It never modifies the collection."""
    decks = load_deck_tree_read_only(DataPaths.from_environment()).root.walk()
    names = dict.fromkeys(name for deck in decks if deck.name_parts for name in (deck.name, deck.name_parts[-1]))
    return [name for name in names if name.casefold().startswith(prefix.casefold())]


def complete_setting_names(ctx: click.Context, param: click.Parameter, prefix: str) -> list[str]:
    return [name for name in SETTING_DESCRIPTIONS if name.startswith(prefix)]


@contextmanager
def open_collection() -> Iterator[Collection]:
    """Open the collection and print its indexing report, for commands without a TUI."""
    with Collection() as collection:
        print_indexing_report(collection)
        yield collection


def print_indexing_report(collection: Collection) -> None:
    """Print the card changes found at startup, and the deck errors, to stderr."""
    if changes_text := str(collection.startup_changes):
        click.echo(changes_text, err=True)
    for message in collection.error_messages[:MAX_DISPLAYED_ERROR_COUNT]:
        click.echo(message, err=True)
    if (omitted_count := len(collection.error_messages) - MAX_DISPLAYED_ERROR_COUNT) > 0:
        click.echo(f"There are {omitted_count:,} more errors. `quizapp check` lists them all.", err=True)


def print_sanitized(text: str, *, err: bool = False) -> None:
    """Print untrusted `text` without its terminal control characters, to stderr if `err` is true."""
    click.echo(strip_control_characters(text), err=err)


def print_json(data: object) -> None:
    """Print `data` as JSON, with dates in ISO 8601 format."""
    click.echo(json.dumps(data, default=str))


def is_interactive() -> bool:
    """Return whether a prompt on stderr can be seen and answered."""
    return sys.stdin.isatty() and sys.stderr.isatty()


def confirm_overwrite(output_paths: Sequence[Path], *, force: bool) -> None:
    """Raise unless each of `output_paths` is unused, `force` is true, or the user agrees on a terminal.

    Call it once, with every path that the command writes, so that a refusal leaves nothing written.
    """
    existing_paths = [path for path in output_paths if path.exists(follow_symlinks=False)]
    for path in existing_paths:
        if path.exists() and not path.is_file():
            raise QuizappError(f"{path} exists and is not a regular file. Nothing was written. Choose another name.")
    if force or not existing_paths:
        return
    verb, pronoun = ("exists", "it") if len(existing_paths) == 1 else ("exist", "them")
    message = f"{' and '.join(map(str, existing_paths))} already {verb}."
    if not is_interactive():
        raise QuizappError(f"{message} Nothing was written. Choose another name, or overwrite {pronoun} with --force.")
    if not click.confirm(strip_control_characters(f"{message} Overwrite {pronoun}?"), default=False, err=True):
        raise QuizappError("Nothing was written.")


def require_terminal() -> None:
    """Raise QuizappError unless stdin and stdout are a UTF-8 terminal."""
    if not (sys.stdin.isatty() and sys.stdout and sys.stdout.isatty()):
        raise QuizappError(
            "This command needs a terminal. To study through a pipe, use `quizapp review --plain`. "
            "`drill` and `exam` take `--plain` too."
        )
    if codecs.lookup(sys.stdout.encoding).name != "utf-8":
        raise QuizappError(
            f"This command needs a UTF-8 terminal, but the locale's encoding is {sys.stdout.encoding}. "
            "Set LC_ALL=C.UTF-8, or use `quizapp review --plain`."
        )
