"""Add, edit, tag, move and delete cards. Each change applies to whole blocks, and thus to a card's siblings too."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from quizapp.cards.card import build_cards
from quizapp.cards.diagnostics import DeckError, quote_excerpt
from quizapp.cards.editing import add_block_tags, list_block_tags, remove_block_tags
from quizapp.cards.parsing.splitter import normalize_deck_text, split_deck
from quizapp.cards.writer import serialize_blocks
from quizapp.collection.collection import Collection
from quizapp.collection.editing.decks import open_or_create_deck, resolve_deck_file_argument
from quizapp.collection.editing.document import DeckDocument
from quizapp.collection.editing.transaction import EditResult, EditTransaction, begin_edit
from quizapp.collection.names import choose_timestamped_path
from quizapp.errors import QuizappError
from quizapp.storage.card_index import get_next_card_id, read_deck_ids
from quizapp.storage.cards import StoredCard
lazy from quizapp.collection.editing.media import transfer_media

DELETED_CARDS_DIRECTORY = ".deleted"  # in the decks directory

_SURROGATE_PATTERN = re.compile("[\ud800-\udfff]")

type _BlockLocation = tuple[DeckDocument, int]  # a document and the index of one of its blocks


def add_block(collection: Collection, block_text: str, deck_name: str) -> EditResult:
    """Append the card `block_text` to `deck_name`, which is created if no deck has that full name."""
    with begin_edit(collection) as transaction:
        return append_block(transaction, open_or_create_deck(transaction, deck_name), block_text)


def append_block(transaction: EditTransaction, document: DeckDocument, block_text: str) -> EditResult:
    """Append the card `block_text` to `document`, and commit `transaction`."""
    block_text = _validate_block(block_text, document)
    if any(block.text == block_text for block in document.text.outline.blocks):
        raise QuizappError("That card is already in the deck.")
    document.text.append_block(block_text)
    first_card_id = get_next_card_id(transaction.collection.db)
    result = transaction.commit(keeps_due_dates=False)
    card_ids = range(first_card_id, get_next_card_id(transaction.collection.db))
    return replace(result, card_ids=list(card_ids), deck_name=_get_deck_name(transaction.collection, document))


def replace_block(
    collection: Collection, card: StoredCard, block_text: str, deck_name: str | None = None
) -> EditResult:
    """Replace the block of `card` with `block_text`, and move it if `deck_name` is the full name of another deck.

    Raise QuizappError if the block has changed since `card` was read.
    """
    with begin_edit(collection) as transaction:
        [(document, index)] = locations = _locate_blocks(transaction, [card.id])
        if document.text.get_block(index).text != card.block_text:
            raise QuizappError(f"This card was changed in {document.path} meanwhile, so your edit was not saved.")
        document.text.replace_block(index, _validate_block(block_text, document))
        destination = document if deck_name is None else open_or_create_deck(transaction, deck_name)
        if destination is not document:
            _move_block(transaction, document, index, destination)
        result = transaction.commit(_list_card_ids(locations), keeps_due_dates=False)
        return replace(result, deck_name=_get_deck_name(collection, destination))


def tag_cards(
    collection: Collection, card_ids: Iterable[int], added_tags: Sequence[str], removed_tags: Sequence[str]
) -> EditResult:
    """Add and remove tags, ignoring case. The result lists only the cards whose tags change."""
    validate_tags(added_tags)
    removed = {tag.casefold() for tag in removed_tags}
    if conflicting_tags := [tag for tag in added_tags if tag.casefold() in removed]:
        raise QuizappError(f"The tag {conflicting_tags[0]!r} cannot be both added and removed.")
    with begin_edit(collection) as transaction:
        locations, changed_locations = _locate_blocks(transaction, card_ids), []
        for document in dict.fromkeys(document for document, _ in locations):
            _move_deck_tags_to_blocks(document, removed)
        for document, index in locations:
            block = document.text.get_block(index)
            text = _add_missing_tags(block.text, document.text.outline.settings.tags, added_tags)
            if (text := remove_block_tags(text, removed) if removed else text) != block.text:
                document.text.replace_block(index, text)
                changed_locations.append((document, index))
        return transaction.commit(_list_card_ids(changed_locations))


def move_cards(collection: Collection, card_ids: Iterable[int], deck_name: str) -> EditResult:
    """Move `card_ids` to the end of `deck_name`, a name or path, which is created if it matches no deck."""
    with begin_edit(collection) as transaction:
        locations = _locate_blocks(transaction, card_ids)
        deck = collection.deck_tree.find_optional_deck(deck_name) or resolve_deck_file_argument(collection, deck_name)
        destination = open_or_create_deck(transaction, deck.name if deck else deck_name)
        locations = [(document, index) for document, index in locations if document is not destination]
        for document, index in locations:
            _move_block(transaction, document, index, destination)
        result = transaction.commit(_list_card_ids(locations))
        return replace(result, deck_name=_get_deck_name(collection, destination))


def delete_cards(collection: Collection, card_ids: Iterable[int]) -> EditResult:
    """Remove `card_ids` from their files and archive their history.

    Their text is saved in a new file in `DELETED_CARDS_DIRECTORY`, which is the first of the result's `file_changes`.
    """
    with begin_edit(collection) as transaction:
        if locations := _locate_blocks(transaction, card_ids):
            names = {document: _get_deck_name(collection, document) for document in dict(locations)}
            text = serialize_blocks((names[document], document.remove_block(index)) for document, index in locations)
            path = choose_timestamped_path(collection.paths.decks_directory / DELETED_CARDS_DIRECTORY)
            transaction.write_file(path, text.lstrip().encode())
        return transaction.commit(_list_card_ids(locations))


def validate_tags(tags: Iterable[str]) -> None:
    """Raise QuizappError unless each of `tags` is stored and read back unchanged."""
    for tag in tags:
        if not tag or " " in tag or not tag.isprintable() or tag.endswith(",") or "<!--" in tag:
            raise QuizappError(f"Invalid tag {tag!r}: expected one word, with no final comma and no <!--.")


def _locate_blocks(transaction: EditTransaction, card_ids: Iterable[int]) -> list[_BlockLocation]:
    """Return the distinct blocks of `card_ids`, in deck order. Raise QuizappError if a card no longer exists."""
    collection, pending_ids = transaction.collection, set(card_ids)
    deck_ids, locations = read_deck_ids(collection.db, pending_ids), []
    for deck_file in collection.deck_tree.root.get_subtree_files():
        if deck_file.id in deck_ids:
            document = transaction.open_document(deck_file)
            document.load_card_ids(collection.db, deck_file.id)
            for index, block_card_ids in document.card_ids_by_block.items():
                if not pending_ids.isdisjoint(block_card_ids):
                    pending_ids.difference_update(block_card_ids)
                    locations.append((document, index))
    if pending_ids:
        raise QuizappError(f"The card {min(pending_ids)} was removed from its deck meanwhile. Nothing was changed.")
    return locations


def _list_card_ids(locations: Iterable[_BlockLocation]) -> Iterator[int]:
    return chain.from_iterable(document.card_ids_by_block[index] for document, index in locations)


def _get_deck_name(collection: Collection, document: DeckDocument) -> str:
    deck = collection.find_deck_at_path(document.path)
    return deck.name if deck else ""


def _validate_block(block_text: str, document: DeckDocument) -> str:
    """Return `block_text` normalized. Raise QuizappError unless it is one valid block in `document`."""
    if _SURROGATE_PATTERN.search(block_text) or "\0" in block_text:
        raise QuizappError("The card's text is not UTF-8. Check your terminal's encoding.")
    block_text = normalize_deck_text(block_text).lstrip()
    blocks = split_deck(block_text, "").blocks
    if [block.text for block in blocks] != [block_text]:
        raise QuizappError("The text must be one card that starts with Q: or C:, with no heading or --- line.")
    try:
        build_cards(blocks[0], document.text.outline.settings)
    except DeckError as error:
        raise QuizappError(error.message) from error
    return block_text


def _add_missing_tags(block_text: str, deck_tags: Sequence[str], tags: Sequence[str]) -> str:
    """Return `block_text` with those of `tags` that neither it nor `deck_tags` has."""
    missing_tags = {tag.casefold(): tag for tag in tags}
    for tag in (*deck_tags, *list_block_tags(block_text)) if tags else ():
        missing_tags.pop(tag.casefold(), None)
    return add_block_tags(block_text, list(missing_tags.values()))


def _move_deck_tags_to_blocks(document: DeckDocument, folded_tags: set[str]) -> None:
    """Move `folded_tags` from the front matter to each block, so that single cards can lose them."""
    outline = document.text.outline
    # Each word of a TOML string is a tag of its own.
    if moved_tags := [tag for tag in outline.settings.tags if not folded_tags.isdisjoint(tag.casefold().split())]:
        document.text.set_setting("tags", [tag for tag in outline.settings.tags if tag not in moved_tags])
        for index, block in enumerate(outline.blocks):
            document.text.replace_block(index, add_block_tags(block.text, moved_tags))


def _move_block(transaction: EditTransaction, origin: DeckDocument, index: int, destination: DeckDocument) -> None:
    """Move a block with all that it inherits from its deck: its topic, tags, media and macros."""
    old_settings, new_settings = origin.text.outline.settings, destination.text.outline.settings
    block = origin.text.get_block(index)._replace(text=origin.remove_block(index))
    if origin.log_base and not destination.log_base and not destination.text.outline.blocks:
        destination.set_log_base(origin.log_base)
    log_bases = {origin.log_base, destination.log_base} - {None}
    if len(log_bases) > 1 and build_cards(block, old_settings)[0].is_computed:
        raise QuizappError(
            f"{quote_excerpt(block.text)} is graded with the `log` base {origin.log_base}, but {destination.path} "
            f"would have the base {destination.log_base}. Nothing was changed."
        )
    text = _add_missing_tags(block.text, new_settings.tags, old_settings.tags)
    destination.append_moved_block(transfer_media(transaction, text, origin, destination), origin, index)
