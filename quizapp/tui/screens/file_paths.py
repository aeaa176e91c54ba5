"""Paths as the user types and reads them, and the files that a partly typed path can mean."""

import os
import shlex
from contextlib import suppress
from pathlib import Path

lazy from platformdirs import user_desktop_path, user_documents_path, user_downloads_path

from quizapp.collection.source_paths import replace_undecodable_bytes, to_absolute_path
from quizapp.formats.registry import FORMATS

_IMPORT_EXTENSIONS = tuple(extension for file_format in FORMATS for extension in file_format.extensions)


def parse_path(text: str) -> Path:
    """Return the path in `text`. A terminal quotes or escapes the path of a dropped file, as for a shell."""
    path = to_absolute_path(text.strip())
    with suppress(ValueError):  # unbalanced quotes, or several words
        if not os.path.lexists(path):
            [word] = shlex.split(text)
            return to_absolute_path(word)
    return path


def format_path(path: Path) -> str:
    """Return `path` with the home directory abbreviated to `~`."""
    home = to_absolute_path("~")
    return replace_undecodable_bytes(str(Path("~", path.relative_to(home)) if path.is_relative_to(home) else path))


def get_default_directory() -> Path:
    """Return the directory that is proposed for a new file."""
    return next(path for path in (user_documents_path(), to_absolute_path("~"), Path.cwd()) if path.is_dir())


def list_path_completions(text: str) -> list[str]:
    """Return the entries of the directory in `text` whose names contain its last component. A directory ends in `/`.

    For an empty `text`, return the importable files of the usual directories instead, newest first.
    """
    if not text:
        directories = (user_downloads_path(), user_desktop_path(), user_documents_path(), Path("~"), Path())
        paths = [
            Path(entry.path)
            for directory in dict.fromkeys(map(to_absolute_path, directories))
            for entry in _scan_directory(directory)
            if entry.name.lower().endswith(_IMPORT_EXTENSIONS)
        ]
        return list(map(format_path, sorted(paths, key=_get_modification_time, reverse=True)))
    directory_text, name = os.path.split("~/" if text == "~" else text)
    completions = [
        os.path.join(directory_text, entry.name) + ("/" if os.path.isdir(entry) else "")  # noqa: PTH112, PTH118
        for entry in _scan_directory(to_absolute_path(directory_text))
        if name.casefold() in entry.name.casefold() and (name.startswith(".") or not entry.name.startswith("."))
    ]
    return sorted(
        map(replace_undecodable_bytes, completions), key=lambda path: (not path.startswith(text), path.casefold())
    )


def _scan_directory(directory: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(directory))
    except OSError:
        return []


def _get_modification_time(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:  # a broken symbolic link
        return 0.0
