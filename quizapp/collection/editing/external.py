"""Open a deck file in the user's editor."""

from pathlib import Path
from typing import Self

from quizapp.cards.parsing.splitter import read_deck_text, split_deck
from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.collection.editing.read_only import create_editable_copy, get_read_only_reason
from quizapp.collection.external_programs import open_editor
from quizapp.collection.source_paths import resolve_deck_path
from quizapp.collection.sources.standalone import read_standalone_deck
from quizapp.errors import QuizappError
from quizapp.storage.cards import read_card
from quizapp.storage.decks import DeckFile, DeckSource


class DeckEditSession:
    """One deck file to open in the user's editor, optionally at `line_number`."""

    def __init__(self, collection: Collection, deck_file: DeckFile, line_number: int | None = None) -> None:
        self._collection, self._deck_file, self._line_number = collection, deck_file, line_number

    @classmethod
    def from_deck(cls, collection: Collection, node: DeckNode) -> Self:
        """Edit the file of `node` at its first error. Raise QuizappError unless `node` identifies one file."""
        deck_files = node.files or node.get_subtree_files()
        if len(deck_files) != 1:
            names = [collection.deck_tree.nodes_by_deck_id[file.id].name_parts[-1] for file in deck_files[:3]]
            examples = f", such as {', '.join(map(repr, names))}" if names else ""
            raise QuizappError(f"Choose one deck to edit{examples}.")
        return cls(collection, deck_files[0], next((line_number for line_number, _ in deck_files[0].errors), None))

    @classmethod
    def from_card(cls, collection: Collection, card_id: int) -> Self:
        """Edit the file that defines `card_id`, at the first line of that card."""
        card = read_card(collection.db, card_id)
        if card is None or card.deck_id not in collection.deck_tree.nodes_by_deck_id:
            raise QuizappError(f"There is no current card with the id {card_id}.")
        [deck_file] = collection.deck_tree.nodes_by_deck_id[card.deck_id].files
        session = cls(collection, deck_file)
        blocks = split_deck(read_deck_text(session.file_path), deck_file.name).blocks
        if matching_blocks := [block for block in blocks if block.text == card.block_text]:
            session._line_number = min(matching_blocks, key=lambda block: block.topic != card.topic).line_number
        return session

    @property
    def file_path(self) -> Path:
        return resolve_deck_path(self._source_root, self._deck_file.path)

    @property
    def read_only_reason(self) -> str:
        """A message that explains why edits would be overwritten, or "" if the deck is editable."""
        return get_read_only_reason(self._source)

    def create_editable_copy(self) -> Path:
        """Copy the whole source into the decks directory, point the collection at the copy, and return its path."""
        return create_editable_copy(self._collection, self._source)

    def run_editor(self) -> str:
        """Run the editor, and return the first error that the edit introduced, or "". A rerun opens at that error."""
        if self.read_only_reason:
            raise QuizappError(self.read_only_reason)
        previous_messages = {message for _, message in self._deck_file.errors}
        open_editor(self.file_path, self._line_number)
        for error in read_standalone_deck(self._source_root, self._deck_file.path).errors:
            if error.message not in previous_messages:
                self._line_number = error.line
                return f"Line {error.line}: {error.message}"
        return ""

    @property
    def _source(self) -> DeckSource:
        return self._collection.sources_by_id[self._deck_file.source_id]

    @property
    def _source_root(self) -> Path:
        return self._collection.get_source_root(self._deck_file.source_id)
