"""The cards whose text differs from the imported file's, and the archive of the text that an import replaces."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from quizapp.cards.writer import serialize_blocks
from quizapp.collection.collection import Collection
from quizapp.collection.file_transaction import FileTransaction
from quizapp.collection.names import choose_timestamped_path
from quizapp.collection.transfer.manifest import MANIFEST_DIRECTORY_NAME

_ARCHIVE_DIRECTORY = f"{MANIFEST_DIRECTORY_NAME}/replaced"  # relative to the decks directory


class ChangeKind(Enum):
    APPLIED = auto()  # the file's text replaces the deck's
    CONFLICT = auto()  # not applied: the user has edited or deleted the card too
    EXPORTED = auto()  # not applied: the card was exported from this collection, and its source is authoritative


@dataclass(frozen=True, kw_only=True)
class CardChange:
    """One card block, with `new_text` as the imported file has it."""

    kind: ChangeKind
    deck_name: str
    old_text: str
    new_text: str


def stage_replaced_text(
    collection: Collection, changes: Sequence[CardChange], transaction: FileTransaction
) -> Path | None:
    """Stage a new Markdown file with the old text of the applied `changes`. Return its path, or None without any."""
    blocks = [(change.deck_name, change.old_text) for change in changes if change.kind is ChangeKind.APPLIED]
    if not blocks:
        return None
    path = choose_timestamped_path(collection.paths.decks_directory / _ARCHIVE_DIRECTORY)
    transaction.stage_replacement(path, None, serialize_blocks(blocks).lstrip().encode())
    return path
