"""A deck file that is being edited, with the ids of the cards in each of its blocks."""

from collections import defaultdict
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Self

from quizapp.cards.editing import DeckText, EditedDeck
from quizapp.cards.parsing.macro_files import read_source_macros
from quizapp.cards.parsing.splitter import MAX_DECK_FILE_BYTES, DeckSettings
from quizapp.cards.writer import serialize_deck
from quizapp.collection.collection import Collection
from quizapp.collection.indexing.identities import CardIdsByBlock, SiblingKeysByCardId
from quizapp.collection.source_paths import resolve_deck_path
from quizapp.errors import QuizappError
from quizapp.files import decode_text, encode_like
from quizapp.storage.cards import read_export_rows
from quizapp.storage.database import Database
from quizapp.storage.decks import DeckFile
lazy from quizapp.cards.macro_transfer import render_with_macros


class DocumentEdit(NamedTuple):
    """The new content of a file, and the cards of the blocks that differ, before and after."""

    content: bytes
    old_card_ids_by_block: CardIdsByBlock
    new_card_ids_by_block: CardIdsByBlock


class DeckDocument:
    """Edit `text` in place, but move blocks through `remove_block` and `append_moved_block`."""

    def __init__(self, path: Path, root: Path, content: bytes | None, text: str) -> None:
        self.path, self.root = path, root
        self.root_directory = path.parent if root == path else root  # bounds the media links
        self.content = content  # as read, or None for a new file
        self.text = DeckText(text, path.stem, read_source_macros(path, root)[0])
        self.log_base = self.text.outline.settings.log_base  # including a pending change
        self.card_ids_by_block: dict[int, SiblingKeysByCardId] = {}  # an invalid block has none
        self.has_removed_blocks = False
        self._settings_by_moved_index: dict[int, DeckSettings] = {}

    @classmethod
    def from_name(cls, path: Path, deck_name: str) -> Self:
        """Return an empty deck called `deck_name`, to be created at `path`."""
        return cls(path, path, None, serialize_deck(deck_name, []))

    @classmethod
    def from_file(cls, collection: Collection, deck_file: DeckFile) -> Self:
        root = collection.get_source_root(deck_file.source_id)
        path = resolve_deck_path(root, deck_file.path)
        content = path.read_bytes()
        return cls(path, root, content, decode_text(content))

    def load_card_ids(self, db: Database, deck_id: int) -> None:
        """Fill `card_ids_by_block`, by pairing blocks in order with stored ones that have the same text and topic."""
        stored_ids = defaultdict(list)
        for (_, *key), rows in groupby(reversed(read_export_rows(db, deck_id)), lambda row: row[:3]):
            stored_ids[tuple(key)].append(dict(sorted(row[3:] for row in rows)))
        for index, block in enumerate(self.text.outline.blocks):
            if candidates := stored_ids.get((block.text, block.topic)):
                self.card_ids_by_block[index] = candidates.pop()

    def set_log_base(self, log_base: str) -> None:
        self.log_base = log_base
        self.text.set_setting("log", log_base)

    def remove_block(self, index: int) -> str:
        """Remove the block at `index`, and return its text."""
        self.has_removed_blocks = True
        return self.text.remove_block(index)

    def append_moved_block(self, block_text: str, origin: DeckDocument, origin_index: int) -> None:
        """Append `block_text` as the new version of the block at `origin_index` in `origin`."""
        index = self.text.append_block(block_text, origin.text.get_block(origin_index).topic)
        self.card_ids_by_block[index] = origin.card_ids_by_block[origin_index]
        self._settings_by_moved_index[index] = origin.text.outline.settings

    def render(self) -> DocumentEdit:
        """Apply the edits. Raise QuizappError if the file would be too large or would not parse as intended."""
        edited = self._render_text()
        content = encode_like(edited.text, self.content or b"")
        if len(content) > MAX_DECK_FILE_BYTES:
            raise QuizappError(f"{self.path} would be over {MAX_DECK_FILE_BYTES >> 20} MB. Nothing was changed.")
        old_blocks, new_blocks = self.text.outline.blocks, edited.outline.blocks
        old_ids = {index: ids for index, ids in self.card_ids_by_block.items() if index < len(old_blocks)}
        new_ids = {}
        has_same_settings = edited.outline.settings == self.text.outline.settings
        for new_index, index in enumerate(edited.block_indices):
            if has_same_settings and index in old_ids and old_blocks[index].text == new_blocks[new_index].text:
                del old_ids[index]
            elif index in self.card_ids_by_block:
                new_ids[new_index] = self.card_ids_by_block[index]
        return DocumentEdit(content, old_ids, new_ids)

    def _render_text(self) -> EditedDeck:
        try:
            if self.has_removed_blocks or self._settings_by_moved_index:
                return render_with_macros(self.text, self._settings_by_moved_index)
            return self.text.render()
        except QuizappError as error:
            raise QuizappError(f"{self.path} was not changed, because {error}.") from error
