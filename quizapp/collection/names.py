"""Names of new decks and of their files."""

import re
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from quizapp.config import DECK_NAME_SEPARATOR
from quizapp.errors import QuizappError

MAX_DECK_NAME_LENGTH = 500

_UNSAFE_FILE_NAME_PATTERN = re.compile(r'[\0-\x1f\x7f<>:"/\\|?*]+|^[. ]+')
_WINDOWS_DEVICE_NAME_PATTERN = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)
_MAX_FILE_STEM_BYTES = 120
_CONTROL_OR_SURROGATE_PATTERN = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")


def parse_deck_name(name: str) -> tuple[str, ...]:
    """Return the levels of the full deck name `name` that the user typed. Raise QuizappError if it is invalid."""
    parts = tuple(" ".join(part.split()) for part in name.split(DECK_NAME_SEPARATOR))
    if len(name) > MAX_DECK_NAME_LENGTH or _CONTROL_OR_SURROGATE_PATTERN.search(name) or not all(parts):
        raise QuizappError(
            f"Invalid deck name {name[:MAX_DECK_NAME_LENGTH]!r}: expected 1 to {MAX_DECK_NAME_LENGTH} printable "
            f"characters, with text on both sides of each {DECK_NAME_SEPARATOR}."
        )
    return parts


def generate_numbered_names(name: str) -> Iterator[str]:
    """Yield `name`, "`name` (2)", "`name` (3)" and so on."""
    return (f"{name} ({number})" if number > 1 else name for number in count(1))


def choose_timestamped_path(directory: Path) -> Path:
    """Return an unused path for a Markdown file in `directory`, named after the local time."""
    paths = (directory / f"{stem}.md" for stem in generate_numbered_names(time.strftime("%Y-%m-%d-%H%M%S")))
    return next(path for path in paths if not path.exists())


def reserve_unique_file_name(deck_name: str, used_names: set[str], suffix: str = ".md") -> str:
    """Return a portable file name for `deck_name`, and add it to `used_names`, which is case-folded."""
    stem = _UNSAFE_FILE_NAME_PATTERN.sub("_", deck_name.replace(DECK_NAME_SEPARATOR, " - "))
    stem = stem.encode()[:_MAX_FILE_STEM_BYTES].decode(errors="ignore").strip() or "deck"
    stem = f"_{stem}" if _WINDOWS_DEVICE_NAME_PATTERN.match(stem) else stem
    candidates = (name + suffix for name in generate_numbered_names(stem))
    file_name = next(name for name in candidates if name.casefold() not in used_names)
    used_names.add(file_name.casefold())
    return file_name
