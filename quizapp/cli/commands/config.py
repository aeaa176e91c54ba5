"""The `config` command."""

from typing import Any

import click

from quizapp.cli.options import (
    complete_deck_names,
    complete_setting_names,
    is_interactive,
    open_collection,
    print_sanitized,
)
from quizapp.config import (
    DECK_OPTION_KEYS,
    SETTING_DESCRIPTIONS,
    DataPaths,
    Settings,
    parse_setting,
    read_settings,
    save_setting,
    validate_setting_key,
)
from quizapp.errors import QuizappError
lazy from quizapp.collection.collection import Collection
lazy from quizapp.collection.deck_tree import DeckNode
lazy from quizapp.study.retention_forecast import format_retention_table
lazy from quizapp.study.settings import SCHEDULER_KEYS, find_setting_origin, forecast_workloads
lazy from quizapp.tui.base_app import validate_theme_name


# A negative number must be reported as an invalid value, not as an unknown option.
@click.command("config", context_settings={"ignore_unknown_options": True})
@click.argument("key", required=False, shell_complete=complete_setting_names)
@click.argument("raw_value", metavar="[VALUE]", required=False)
@click.option(
    "--deck", "deck_query", metavar="DECK", shell_complete=complete_deck_names, help="Only this deck and its subdecks."
)
@click.option("--unset", is_flag=True, help="Remove KEY, so that the inherited or default value applies.")
def config_command(key: str | None, raw_value: str | None, deck_query: str | None, unset: bool) -> None:
    """Show the settings, or change one.

    \b
      quizapp config new_per_day 30
      quizapp config new_per_day 5 --deck Spanish
      quizapp config scheduler fsrs
    """
    if unset and (key is None or raw_value is not None):
        raise click.UsageError("--unset takes a KEY and no VALUE.")
    path = DataPaths.from_environment().config_path
    deck = None if deck_query is None else _find_deck(deck_query)
    deck_name, name_parts = (deck.name, deck.name_parts) if deck else (None, ())
    if key is None:
        settings = read_settings(path)
        print_sanitized(
            "\n".join(_format_deck_options(settings, deck) if deck else [f"# {path}", *_format_all(settings)])
        )
        return
    validate_setting_key(key, deck_name)
    if unset:
        save_setting(path, key, None, deck_name)
        print_sanitized(f"{key} = {read_settings(path).get_value(key, name_parts)}")
    elif raw_value is None:
        print_sanitized(str(read_settings(path).get_value(key, name_parts)))
        if key in SCHEDULER_KEYS:
            _print_workload(deck_name, {})
    else:
        value = parse_setting(key, raw_value, deck_name)
        if key == "theme":
            validate_theme_name(raw_value)
        if key in SCHEDULER_KEYS and _print_workload(deck_name, {key: value}) and is_interactive():
            click.confirm(f"Set {key} to {value}?", default=True, abort=True, err=True)
        save_setting(path, key, value, deck_name)
        print_sanitized(f"{key} = {value}" + (f" for {deck_name} and its subdecks" if deck else ""))


def _print_workload(deck_name: str | None, changes: dict[str, Any]) -> bool:
    """Print the simulated workloads to stderr, marking the settings after `changes`. Return whether there are any."""
    try:
        collection = Collection()
    except QuizappError:
        return False  # this command must remain able to repair an invalid setting
    with collection:
        deck = collection.deck_tree.root if deck_name is None else collection.deck_tree.find_deck(deck_name)
        forecasts, marked_retention = forecast_workloads(collection, deck, changes)
    if forecasts:
        click.echo("\n".join(format_retention_table(forecasts, marked_retention)), err=True)
    if "desired_retention" in changes and marked_retention is None:
        click.echo("desired_retention applies only once scheduler is fsrs.", err=True)
    return bool(forecasts)


def _find_deck(query: str) -> DeckNode:
    with open_collection() as collection:
        return collection.deck_tree.find_deck(query)


def _format_all(settings: Settings) -> list[str]:
    lines = [_format_line(key, getattr(settings, key), comment) for key, comment in SETTING_DESCRIPTIONS.items()]
    for deck_name, options in settings.decks.items():
        lines += ["", f"[{deck_name}]", *(f"{key} = {value}" for key, value in options.items())]
    return lines


def _format_deck_options(settings: Settings, deck: DeckNode) -> list[str]:
    lines = [f"# {deck.name}"]
    for key in DECK_OPTION_KEYS:
        origin_parts = find_setting_origin(settings, key, deck)
        origin = f"set on {origin_parts[-1]}" if origin_parts else "the global setting"
        lines.append(_format_line(key, settings.get_value(key, deck.name_parts), origin))
    return lines


def _format_line(key: str, value: object, comment: str) -> str:
    return f"{f'{key} = {value}':<26}# {comment}"
