"""Add a card from its plain question and answer, as `quizapp note` does."""

import re
from collections.abc import Sequence

from quizapp.cards.writer import CardDraft, serialize_draft
from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.collection.editing.cards import append_block, validate_tags
from quizapp.collection.editing.decks import resolve_deck_file_argument
from quizapp.collection.editing.document import DeckDocument
from quizapp.collection.editing.transaction import EditTransaction, begin_edit
from quizapp.collection.names import parse_deck_name
from quizapp.config import DECK_NAME_SEPARATOR
from quizapp.errors import QuizappError
from quizapp.storage.decks import SourceKind

INBOX_DECK_NAME = "inbox"

_CLOZE_DELETION_PATTERN = re.compile(r"\[[^\]\s][^\]]*\](?!\()|\{\{c\d+::")


def add_card(
    collection: Collection,
    question: str,
    answer: str,
    deck_name: str = INBOX_DECK_NAME,
    tags: Sequence[str] = (),
    *,
    has_reverse: bool = False,
) -> DeckNode:
    """Append a card to the managed deck `deck_name`, and return that deck. An empty `answer` makes a cloze card.

    A linked file is written only if `deck_name` is its path.
    """
    question, answer = question.strip(), answer.strip()
    if not question:
        raise QuizappError("The card needs a question.")
    if not answer and (has_reverse or not has_cloze_deletion(question)):
        raise QuizappError(f"The card needs an answer{'' if has_reverse else ', or a [blank] in its question'}.")
    validate_tags(tags)
    draft = CardDraft(question=question, answer=answer, tags=tags, has_reverse=has_reverse, is_cloze=not answer)
    with begin_edit(collection) as transaction:
        result = append_block(transaction, _open_deck(transaction, deck_name.strip()), serialize_draft(draft))
    return collection.deck_tree.find_deck(result.deck_name)


def is_user_owned_deck(collection: Collection, deck: DeckNode) -> bool:
    """Return whether `deck` is in a managed file, which no other program or person writes."""
    return any(collection.sources_by_id[file.source_id].kind is SourceKind.MANAGED for file in deck.files)


def has_cloze_deletion(text: str) -> bool:
    return bool(_CLOZE_DELETION_PATTERN.search(text))


def _open_deck(transaction: EditTransaction, name: str) -> DeckDocument:
    collection = transaction.collection
    full_name, deck = DECK_NAME_SEPARATOR.join(parse_deck_name(name)), collection.deck_tree.find_optional_deck(name)
    if deck and is_user_owned_deck(collection, deck):
        return transaction.open_document(deck.files[0])
    for deck_file in collection.deck_tree.root.get_subtree_files():
        # Beside a linked deck of the same name, the managed one is listed with a number.
        is_managed = collection.sources_by_id[deck_file.source_id].kind is SourceKind.MANAGED
        if is_managed and deck_file.name.casefold() == full_name.casefold():
            return transaction.open_document(deck_file)
    if deck := resolve_deck_file_argument(collection, name):
        return transaction.open_document(deck.files[0])
    return transaction.create_document(full_name)
