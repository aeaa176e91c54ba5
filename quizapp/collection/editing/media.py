"""Copy the images and sounds of a moved card to where its new deck can reach them."""

import re
from contextlib import suppress
from pathlib import Path

lazy from markdown_it.common.utils import unescapeAll

from quizapp.cards.diagnostics import quote_excerpt
from quizapp.cards.media import MEDIA_SUFFIXES, MediaError, resolve_media_path
from quizapp.cards.parsing.syntax import RegionKind, RegionMap, is_cloze_block
from quizapp.collection.editing.document import DeckDocument
from quizapp.collection.editing.transaction import EditTransaction
from quizapp.collection.names import generate_numbered_names
from quizapp.errors import QuizappError
from quizapp.formats.models import MEDIA_DIRECTORY, format_media_target
from quizapp.typeset.markdown.obsidian import EMBED_REGEX, EMBED_TARGET_PREFIX

# Escapes and typed answers are matched only to be skipped: they are plain text.
_LINK_PATTERN = re.compile(
    rf"\\.|\n@(?:text|wildcard)\b.*|{EMBED_REGEX}|!\[(?:[^\[\]\\]|\\.|\[[^\[\]]*\])*+\]\(\s*"
    r"(?P<link><[^>\n]+>|(?:\{\{[^{}\n]*\}\}|[^\s()\\]|\\.|\([^\s()]*\))++)"
)


def transfer_media(
    transaction: EditTransaction, block_text: str, origin: DeckDocument, destination: DeckDocument
) -> str:
    """Return `block_text` with links that work in `destination`. The originals stay, as other cards may use them.

    Raise QuizappError if a link has a placeholder, since the files that it can refer to are not known.
    """
    is_same_directory = origin.path.parent == destination.path.parent
    if "![" not in block_text or (is_same_directory and origin.root_directory == destination.root_directory):
        return block_text
    regions = RegionMap(block_text, is_cloze=is_cloze_block(block_text))

    def transfer_link(match: re.Match[str]) -> str:
        if not (group := match.lastgroup) or regions.get_kind_at(match.start()) is not RegionKind.TEXT:
            return match[0]
        if group == "link":
            target = unescapeAll(match[group].removeprefix("<").removesuffix(">"))
        else:
            target = EMBED_TARGET_PREFIX + match[group].strip()
        path = _resolve_target(target, origin)
        if path is None and "{{" in target:
            raise QuizappError(
                f"The link {quote_excerpt(match[group])} has a placeholder, so its files cannot be copied. "
                f"The card can move only to a deck in {origin.path.parent}. Nothing was changed."
            )
        if path is None or path.suffix.lower() not in MEDIA_SUFFIXES or path == _resolve_target(target, destination):
            return match[0]
        name = _copy_file(transaction, path, destination)
        new_target = format_media_target(name) if group == "link" else f"{MEDIA_DIRECTORY}/{name}"  # an embed is no URL
        return block_text[match.start() : match.start(group)] + new_target + block_text[match.end(group) : match.end()]

    return _LINK_PATTERN.sub(transfer_link, block_text)


def _resolve_target(target: str, document: DeckDocument) -> Path | None:
    with suppress(MediaError):
        return resolve_media_path(target, document.path, document.root)
    return None


def _copy_file(transaction: EditTransaction, path: Path, destination: DeckDocument) -> str:
    """Copy `path` to the media directory of `destination`, and return its name there. Overwrite nothing."""
    content, directory = path.read_bytes(), destination.path.parent / MEDIA_DIRECTORY
    paths = (directory / (stem + path.suffix) for stem in generate_numbered_names(path.stem))
    new_path = next(candidate for candidate in paths if transaction.read_file(candidate) in (None, content))
    if not new_path.resolve().is_relative_to(destination.root_directory.resolve()):
        raise QuizappError(
            f"{new_path} resolves to a path outside the deck's source, which a card may not open. Nothing was changed."
        )
    transaction.write_file(new_path, content)
    return new_path.name
