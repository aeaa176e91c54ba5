"""Compare one deck file with the card blocks that are stored for it."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from quizapp.cards.card import Card, build_cards
from quizapp.cards.deck import BudgetedCardValidator
from quizapp.cards.diagnostics import DeckError
from quizapp.cards.parsing.splitter import CardBlock, DeckSettings, Topic, split_deck_file
from quizapp.collection.indexing.identities import KnownIdentities, SiblingKeysByCardId
from quizapp.storage.card_index import read_stored_blocks
from quizapp.storage.database import Database
from quizapp.storage.decks import DeckFile, StoredDeckError, has_deck_settings

_POSITION_SPACING = 1 << 20  # leaves gaps, so that an insertion does not renumber other blocks
_NO_STORED_BLOCK = ("", "", 0, None)

type _StoredBlock = tuple[str, str, int, int | None]  # text, topic, first sibling id, position


class AddedBlock(NamedTuple):
    """A new or edited block, with the sibling cards that it defines."""

    block: CardBlock
    cards: list[Card]
    deck_file: DeckFile
    position: int
    known_card_ids: SiblingKeysByCardId  # the stored cards that it holds, if quizapp made the edit
    card_keys: Mapping[str, int]  # the global keys of its cards by sibling key, if another device made the edit


@dataclass
class DeckDiff:
    """The changes to one deck file. An edited block is both removed and added.

    A stored block is identified by the id of its first sibling card.
    """

    deck_file: DeckFile
    settings: DeckSettings = field(default_factory=DeckSettings)
    topics: list[Topic] = field(default_factory=list)
    errors: list[StoredDeckError] = field(default_factory=list)
    invalid_blocks: list[CardBlock] = field(default_factory=list)
    added_blocks: list[AddedBlock] = field(default_factory=list)
    removed_first_sibling_ids: list[int] = field(default_factory=list)
    positions_by_first_sibling_id: dict[int, int] = field(default_factory=dict)  # of unchanged blocks that moved
    is_visible: bool = False

    def reject_block(self, block: CardBlock, error: DeckError) -> None:
        self.errors.append(StoredDeckError(error.line, error.message))
        self.invalid_blocks.append(block)


def diff_deck_file(
    db: Database,
    deck_file: DeckFile,
    root: Path,
    text: str,
    validator: BudgetedCardValidator,
    identities: KnownIdentities,
    *,
    is_listed_if_empty: bool,
) -> DeckDiff:
    """Diff the `text` of `deck_file` in `root` with the stored blocks. Cards are built only for added blocks."""
    path = root / deck_file.path
    parsed_deck = split_deck_file(text, path, root)
    diff = DeckDiff(
        replace(deck_file, name=parsed_deck.name),
        settings=parsed_deck.settings,
        topics=parsed_deck.topics,
        errors=[StoredDeckError(error.line, error.message) for error in parsed_deck.errors],
        is_visible=is_listed_if_empty or bool(parsed_deck.blocks),
    )
    known_ids = identities.card_ids_by_path.get(path, {})
    card_keys = identities.card_keys_by_path.get(path, {})
    stored_blocks = _match_stored_blocks(db, diff, parsed_deck.blocks, identities.card_ids, known_ids)
    positions = assign_block_positions([position for _, _, _, position in stored_blocks])
    for index, (block, stored_block, position) in enumerate(
        zip(parsed_deck.blocks, stored_blocks, positions, strict=True)
    ):
        _, _, first_sibling_id, stored_position = stored_block
        if stored_position is None:
            _add_block(diff, block, position, known_ids.get(index, {}), card_keys.get(index, {}), validator)
        elif position != stored_position:
            diff.positions_by_first_sibling_id[first_sibling_id] = position
    return diff


def diff_unavailable_file(db: Database, deck_file: DeckFile, error_message: str) -> DeckDiff:
    """Return the diff of a file that is temporarily unreadable or, if `error_message` is empty, deleted."""
    diff = DeckDiff(deck_file, errors=[StoredDeckError(0, error_message)] if error_message else [])
    _match_stored_blocks(db, diff, blocks=[])
    return diff


def assign_block_positions(stored_positions: Sequence[int | None]) -> list[int]:
    """Return increasing sort keys that reuse `stored_positions` where possible. None stands for a new block."""
    positions: list[int] = []
    last_position = pending_count = 0
    for position in stored_positions:
        if position is None or position - last_position <= pending_count:
            pending_count += 1
            continue
        if pending_count:
            step = (position - last_position) // (pending_count + 1)
            positions += range(last_position + step, last_position + step * pending_count + 1, step)
        positions.append(position)
        last_position, pending_count = position, 0
    end_position = last_position + _POSITION_SPACING * pending_count
    positions += range(last_position + _POSITION_SPACING, end_position + 1, _POSITION_SPACING)
    return positions


def _match_stored_blocks(
    db: Database,
    diff: DeckDiff,
    blocks: list[CardBlock],
    edited_card_ids: Container[int] = (),
    edited_indices: Container[int] = (),
) -> list[_StoredBlock]:
    """Return the stored block identical to each of `blocks`, or `_NO_STORED_BLOCK`. Record the others as removed.

    The blocks of `edited_card_ids` and at `edited_indices` are never paired, since a duplicate could take their place.
    """
    stored_blocks: dict[tuple[str, str], list[_StoredBlock]] = {}
    for stored_block in reversed(read_stored_blocks(db, diff.deck_file.id)):
        if stored_block[2] in edited_card_ids:
            diff.removed_first_sibling_ids.append(stored_block[2])
        else:
            stored_blocks.setdefault(stored_block[:2], []).append(stored_block)  # by text and topic
    # Deck settings apply to every card, so no stored block is reusable after they change.
    reusable_blocks = stored_blocks if has_deck_settings(db, diff.deck_file.id, diff.settings) else {}
    matches = [
        group.pop() if index not in edited_indices and (group := reusable_blocks.get(block[:2])) else _NO_STORED_BLOCK
        for index, block in enumerate(blocks)
    ]
    diff.removed_first_sibling_ids += [card_id for group in stored_blocks.values() for _, _, card_id, _ in group]
    return matches


def _add_block(
    diff: DeckDiff,
    block: CardBlock,
    position: int,
    known_card_ids: SiblingKeysByCardId,
    card_keys: Mapping[str, int],
    validator: BudgetedCardValidator,
) -> None:
    try:
        cards = build_cards(block, diff.settings)
        validator.validate(cards[0])
    except DeckError as error:
        diff.reject_block(block, error)
    else:
        diff.added_blocks.append(AddedBlock(block, cards, diff.deck_file, position, known_card_ids, card_keys))
