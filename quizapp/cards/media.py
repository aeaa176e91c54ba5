"""Resolve and identify the images and audio that cards refer to. Decks are untrusted input."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from unicodedata import normalize
from urllib.parse import unquote
lazy from hashlib import sha256
lazy from tempfile import TemporaryDirectory

from quizapp.cards.diagnostics import quote_excerpt
from quizapp.errors import QuizappError
from quizapp.files import write_atomically
from quizapp.typeset.markdown.obsidian import EMBED_TARGET_PREFIX
lazy from quizapp.cards.svg import MAX_SVG_BYTES, SvgDocument, SvgError

_SOURCE_ROOT_PREFIX = "@/"
_NON_RELATIVE_TARGET_PATTERN = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|[/\\]")  # a URL, a drive or an absolute path

# MIME type, file suffixes and signature. SVG is excluded, so that it must pass through `convert_to_raster`.
_MEDIA_TYPES = (
    ("image/png", ".png", rb"\x89PNG\r\n\x1a\n"),
    ("image/jpeg", ".jpg .jpeg .jfif", rb"\xff\xd8\xff"),
    ("image/gif", ".gif", rb"GIF8[79]a"),
    ("image/webp", ".webp", rb"RIFF....WEBP"),
    ("image/avif", ".avif", rb"....ftypavi[fs]"),
    ("image/bmp", ".bmp", rb"BM....\0\0\0\0"),
    ("image/tiff", ".tif .tiff", rb"II\*\0|MM\0\*"),
    ("audio/mpeg", ".mp3 .aac", rb"ID3[\2-\4]|\xff[\xe0-\xfd]"),
    ("audio/wav", ".wav", rb"RIFF....WAVE"),
    ("audio/ogg", ".ogg .oga .opus .spx", rb"OggS\0"),
    ("audio/flac", ".flac", rb"fLaC"),
    ("audio/mp4", ".m4a", rb"\0...ftyp"),
)
MEDIA_SUFFIXES = frozenset([".svg", *(suffix for _, suffixes, _ in _MEDIA_TYPES for suffix in suffixes.split())])


class MediaError(QuizappError):
    """A media reference does not resolve to a file inside its deck's source."""

    hint = "Put the file in the deck's directory and refer to it by a path relative to the deck."

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason}. {self.hint}")
        self.reason = reason


class InvalidSvgError(MediaError):
    """An SVG file cannot be rasterized."""

    hint = "Replace the file, or export it as PNG."


def resolve_media_path(target: str, deck_file: Path, root: Path) -> Path:
    """Return the file that the link `target` in `deck_file` refers to.

    `root` is the deck's source: a directory, or the deck file itself. Raise MediaError if the file
    is missing or outside the source. A `target` is relative to the deck, unless it starts with hashcards' `@/`
    or is that of an Obsidian embed.
    """
    prefix = next(filter(target.startswith, (_SOURCE_ROOT_PREFIX, EMBED_TARGET_PREFIX)), "")
    target = target.removeprefix(prefix)
    name = unquote(target).replace("\\", "/")
    if _NON_RELATIVE_TARGET_PATTERN.match(name):
        raise MediaError(f"{quote_excerpt(name)} is a URL or an absolute path, which a deck may not open")
    try:
        root_directory = (root if root.is_dir() else root.parent).resolve()
        # The root of a hashcards collection or an Obsidian vault can be a subdirectory of the source.
        ancestors = deck_file.parents[: max(len(deck_file.parts) - len(root.parts), 1) if prefix else 1]
        directories = reversed(ancestors) if prefix == _SOURCE_ROOT_PREFIX else ancestors
        # macOS treats composed and decomposed accents as equal, so a deck that was written there can have either.
        spellings = dict.fromkeys((name, target, normalize("NFC", name), normalize("NFD", name)))
        candidates = [(directory / spelling).resolve() for directory in directories for spelling in spellings]
        for path in chain(candidates, _search_source(root, name) if prefix == EMBED_TARGET_PREFIX else ()):
            if path.is_relative_to(root_directory) and path.is_file():
                return path
    except (OSError, ValueError, RuntimeError) as error:  # name too long, NUL character or symlink loop
        raise MediaError(f"{quote_excerpt(name)} is not a valid file name") from error
    if candidates[0].is_relative_to(root_directory):
        raise MediaError(f"The file {quote_excerpt(name)} is missing")
    raise MediaError(f"{quote_excerpt(name)} is outside the deck's source")


def _search_source(root: Path, name: str) -> Iterator[Path]:
    """Yield each path that ends in `name` in the directory `root`, outside hidden directories."""
    for directory, subdirectory_names, _ in root.walk():
        subdirectory_names[:] = sorted(child for child in subdirectory_names if not child.startswith("."))
        yield (directory / name).resolve()


def convert_to_raster(path: Path) -> Path:
    """Return `path`, or for an SVG file a PNG rendering with the same stem that exists until the process exits.

    Call this before any media file is shown or exported. Raise MediaError if the SVG is invalid or past a limit.
    """
    if path.suffix.lower() != ".svg":
        return path
    try:
        with path.open("rb") as file:
            content = file.read(MAX_SVG_BYTES + 1)
        png_path = Path(_create_raster_directory().name, sha256(content).hexdigest()[:16], f"{path.stem}.png")
        if not png_path.exists():
            png_content = SvgDocument(content).rasterize(background="white")  # figures assume a white page
            png_path.parent.mkdir(parents=True, exist_ok=True)
            with write_atomically(png_path) as temporary_path:  # another thread may be about to read it
                temporary_path.write_bytes(png_content)
    except SvgError as error:
        raise InvalidSvgError(f"{quote_excerpt(path.name)} {error}") from error
    except OSError as error:
        raise InvalidSvgError(f"{quote_excerpt(path.name)} cannot be converted: {error.strerror}") from error
    return png_path


def detect_media_type(path: Path) -> str:
    """Return the MIME type of `path`, such as "image/png".

    Raise QuizappError unless the suffix and the file signature agree that it is an image, or that it is audio.
    """
    name, suffix = quote_excerpt(path.name), path.suffix.lower()
    declared_type = next((mime_type for mime_type, suffixes, _ in _MEDIA_TYPES if suffix in suffixes.split()), None)
    if declared_type is None:
        raise QuizappError(f"{name} has an unsupported file type. Use PNG, JPEG, SVG, MP3 or Ogg.")
    try:
        with path.open("rb") as file:
            header = file.read(16)
    except OSError as error:
        raise QuizappError(f"{name} cannot be read: {error.strerror}.") from error
    top_level_type = declared_type.partition("/")[0]
    for mime_type, _, signature in _MEDIA_TYPES:
        if mime_type.startswith(top_level_type) and re.match(signature, header, re.DOTALL):
            return mime_type
    raise QuizappError(f"{name} is damaged, or its content does not match its extension. Replace the file.")


@cache
def _create_raster_directory() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="quizapp-", ignore_cleanup_errors=True)
