"""The layout of the data directory, and the settings in its `config.toml`."""

import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

lazy import tomlkit
lazy from platformdirs import user_data_path

from quizapp.errors import QuizappError
lazy from quizapp.files import read_text_file, write_atomically

SETTING_DESCRIPTIONS = {
    "new_per_day": "new cards per day, for each top-level deck",
    "due_per_day": "due cards per day, in total",
    "scheduler": "sm2 or fsrs",
    "desired_retention": "the recall probability at which fsrs makes a card due",
    "day_starts_at": "the hour at which the study day starts",
    "theme": "Ctrl+P in the app lists the themes",
}
DECK_OPTION_KEYS = ("new_per_day", "due_per_day", "scheduler", "desired_retention")
DECK_NAME_SEPARATOR = "::"
SCHEDULER_NAMES = ("sm2", "fsrs")
MIN_DESIRED_RETENTION, MAX_DESIRED_RETENTION = 0.7, 0.99

type SettingValue = int | float | str
type OptionsByDeck = dict[str, dict[str, SettingValue]]  # by full deck name

_INTEGER_RANGES = {"new_per_day": range(100_001), "due_per_day": range(100_001), "day_starts_at": range(24)}
_MAX_DIGIT_COUNT = 9


@dataclass(frozen=True)
class DataPaths:
    """The paths within one data directory."""

    directory: Path

    @classmethod
    def from_environment(cls) -> Self:
        """Use `$QUIZAPP_HOME` if it is set, or else the platform's user data directory."""
        if directory := os.environ.get("QUIZAPP_HOME"):
            return cls(Path(directory).expanduser().resolve())
        return cls(user_data_path("quizapp", appauthor=False))

    @property
    def database_path(self) -> Path:
        return self.directory / "quizapp.db"

    @property
    def config_path(self) -> Path:
        return self.directory / "config.toml"

    @property
    def decks_directory(self) -> Path:
        """The managed decks and their media: imports and cards added in the app."""
        return self.directory / "decks"

    @property
    def clones_directory(self) -> Path:
        return self.directory / "clones"

    @property
    def backups_directory(self) -> Path:
        return self.directory / "backups"

    @property
    def lock_path(self) -> Path:
        return self.directory / "lock"

    @property
    def pending_restore_directory(self) -> Path:
        """A directory that exists only from the commit point of a restore until its last file is installed."""
        return self.directory / "restoring"


@dataclass(frozen=True)
class Settings:
    """The keys of `config.toml`, with their defaults."""

    new_per_day: int = 20
    due_per_day: int = 200
    scheduler: str = "sm2"
    desired_retention: float = 0.9
    day_starts_at: int = 4
    theme: str = "quizapp-dark"
    decks: OptionsByDeck = field(default_factory=dict)

    def list_deck_values(self, key: str, name_parts: Sequence[str]) -> list[tuple[tuple[str, ...], Any]]:
        """Return each deck from the top level down to `name_parts` that sets `key`, with its value."""
        if not self.decks:
            return []
        ancestors = (tuple(name_parts[: index + 1]) for index in range(len(name_parts)))
        options = ((parts, self.decks.get(DECK_NAME_SEPARATOR.join(parts), {})) for parts in ancestors)
        return [(parts, deck_options[key]) for parts, deck_options in options if key in deck_options]

    def get_value(self, key: str, name_parts: Sequence[str] = ()) -> Any:
        """Return the value of `key` in the deck `name_parts`: its own, its nearest ancestor's or the global one."""
        deck_values = self.list_deck_values(key, name_parts)
        return deck_values[-1][1] if deck_values else getattr(self, key)


def read_settings(path: Path) -> Settings:
    """Return the settings in `path`, or the defaults if it does not exist. Raise QuizappError if it is invalid."""
    with _prefix_errors_with_path(path):
        values = tomllib.loads(_read_config_text(path))
        options_by_deck = _get_deck_tables(values)
        for deck_name, options in [(None, values), *options_by_deck.items()]:
            for key, value in options.items():
                if deck_name is not None or key != "decks":
                    validate_setting(key, value, deck_name)
    return Settings(**values)


def read_explicit_settings(path: Path) -> dict[str | None, dict[str, SettingValue]]:
    """Return only the values that `path` sets, by deck name, with None for the global settings."""
    options_by_deck = read_settings(path).decks
    with _prefix_errors_with_path(path):
        values = tomllib.loads(_read_config_text(path))
    values.pop("decks", None)
    return dict([(None, values), *options_by_deck.items()])


def parse_setting(key: str, raw_value: str, deck_name: str | None = None) -> SettingValue:
    """Convert `raw_value` to the type of the setting `key`. Raise QuizappError if either is invalid."""
    value: SettingValue = raw_value
    if key in _INTEGER_RANGES and raw_value.isdecimal() and len(raw_value) <= _MAX_DIGIT_COUNT:
        value = int(raw_value)
    elif key == "desired_retention":
        with suppress(ValueError):
            value = round(float(raw_value.removesuffix("%")) / (100 if raw_value.endswith("%") else 1), 6)
    elif key == "scheduler":
        value = raw_value.lower().replace("-", "")
    validate_setting(key, value, deck_name)
    return value


def save_setting(path: Path, key: str, value: SettingValue | None, deck_name: str | None = None) -> None:
    save_settings(path, {deck_name: {key: value}})


def save_settings(path: Path, values_by_deck: Mapping[str | None, Mapping[str, SettingValue | None]]) -> None:
    """Write `values_by_deck` to `path`, preserving the file's comments and layout.

    The deck name None stands for the global settings, and the value None removes a key.
    """
    text = format_settings(path, values_by_deck)
    with _prefix_errors_with_path(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with write_atomically(path.resolve()) as temporary_path:
            temporary_path.write_text(text, encoding="utf-8")


def format_settings(path: Path, values_by_deck: Mapping[str | None, Mapping[str, SettingValue | None]]) -> str:
    """Return the text that `save_settings` would write."""
    with _prefix_errors_with_path(path):
        document = tomlkit.parse(_read_config_text(path))
        _get_deck_tables(document)
        for deck_name, values in values_by_deck.items():
            table = document
            if deck_name is not None:
                table = document.setdefault("decks", tomlkit.table(is_super_table=True)).setdefault(deck_name, {})
            for key, value in values.items():
                if value is None:
                    table.pop(key, None)
                else:
                    validate_setting(key, value, deck_name)
                    table[key] = value
            if deck_name is not None and not table:
                _get_deck_tables(document).pop(deck_name)
        return document.as_string()


def format_renamed_deck_options(path: Path, new_names: Mapping[str, str]) -> str:
    """Return the text of `path`, with the options of each deck in `new_names` under its new name."""
    with _prefix_errors_with_path(path):
        document = tomlkit.parse(_read_config_text(path))
        tables = _get_deck_tables(document)
        tables.update({new_names[name]: tables.pop(name) for name in list(tables) if name in new_names})
        return document.as_string()


def validate_setting_key(key: str, deck_name: str | None = None) -> None:
    """Raise QuizappError unless `key` names a setting, or a deck option if `deck_name` is given."""
    if deck_name is not None and key not in DECK_OPTION_KEYS:
        raise QuizappError(
            f"{key!r} cannot be set for the deck {deck_name!r}. A deck's options are {', '.join(DECK_OPTION_KEYS)}."
        )
    if key not in SETTING_DESCRIPTIONS:
        raise QuizappError(f"There is no setting {key!r}. The settings are {', '.join(SETTING_DESCRIPTIONS)}.")


def _get_deck_tables(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `decks` table of `values`. Raise QuizappError unless it holds only tables."""
    tables = values.get("decks", {})
    if not (isinstance(tables, dict) and all(isinstance(table, dict) for table in tables.values())):
        raise QuizappError('decks must hold a table for each deck, such as [decks."Spanish::Verbs"].')
    return tables


def validate_setting(key: str, value: object, deck_name: str | None) -> None:
    """Raise QuizappError unless `value` is valid for `key`, globally or in the deck `deck_name`."""
    validate_setting_key(key, deck_name)
    if valid_range := _INTEGER_RANGES.get(key):
        is_valid, expected = type(value) is int and value in valid_range, f"an integer from 0 to {valid_range[-1]}"
    elif key == "desired_retention":
        is_valid = type(value) is float and MIN_DESIRED_RETENTION <= value <= MAX_DESIRED_RETENTION
        expected = f"a number from {MIN_DESIRED_RETENTION} to {MAX_DESIRED_RETENTION}"
    elif key == "scheduler":
        is_valid, expected = value in SCHEDULER_NAMES, " or ".join(SCHEDULER_NAMES)
    else:
        is_valid, expected = isinstance(value, str), "a quoted string"
    if not is_valid:
        scope = "" if deck_name is None else f" of the deck {deck_name!r}"
        raise QuizappError(f"{key}{scope} must be {expected}, not {value!r}.")


def _read_config_text(path: Path) -> str:
    return read_text_file(path) if path.exists() else ""


@contextmanager
def _prefix_errors_with_path(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise QuizappError(f"{path}: {error.strerror}.") from error
    except (ValueError, QuizappError) as error:
        raise QuizappError(f"{path}: {error}") from error
