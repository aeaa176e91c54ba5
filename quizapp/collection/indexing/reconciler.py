"""Apply deck diffs to the stored cards: insert, update, reschedule and archive."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from operator import attrgetter
from typing import override

from quizapp.collection.indexing.identities import KnownIdentities
from quizapp.scheduling.study_day import ReviewTime
from quizapp.storage.database import Database
from quizapp.storage.schema import CardStatus
lazy from quizapp.cards.card import find_declared_id
lazy from quizapp.cards.deck import build_duplicate_id_error
lazy from quizapp.collection.indexing.diff import AddedBlock, DeckDiff
lazy from quizapp.collection.indexing.fuzzy_matching import compute_text_similarity
lazy from quizapp.collection.indexing.matching import ParsedCard, match_block_cards, match_cards, normalize_whitespace
lazy from quizapp.collection.indexing.rescheduling import reschedule_edited_cards
lazy from quizapp.storage.card_index import (
    IndexedCard,
    PositionedCard,
    find_cards_by_declared_id,
    get_next_card_id,
    insert_cards,
    merge_unreviewed_duplicates,
    read_cards_in_blocks,
    read_inactive_cards,
    set_card_status,
    update_block_positions,
    update_cards,
)
lazy from quizapp.storage.card_keys import (
    add_text_aliases,
    assign_missing_keys,
    compute_text_key,
    read_aliased_card_ids,
)
lazy from quizapp.storage.shared_blocks import SharedBlock, get_next_shared_block_id, insert_shared_blocks

_MIN_INVALID_BLOCK_SIMILARITY = 60  # out of 100; at this level, an invalid block counts as an edit of a stored card
_MAX_INVALID_BLOCK_COMPARISON_COUNT = 10_000

_get_key_text = attrgetter("id", "sibling_key", "question", "answer")

type _CardUpdate = tuple[IndexedCard, PositionedCard]  # a stored card and its new version
type _PathsByDeclaredId = dict[tuple[int, str | None], str]  # keyed by source id and @id


@dataclass(kw_only=True)
class CardChangeCounts:
    """The number of cards that one refresh added, changed, restored from the archive and archived."""

    added: int = 0
    changed: int = 0
    restored: int = 0
    archived: int = 0

    @override
    def __str__(self) -> str:
        """Return a summary such as "Cards: 2 added, 1 archived.", or "" if every count is 0."""
        counts = {"added": self.added, "changed": self.changed, "restored": self.restored, "archived": self.archived}
        summary = ", ".join(f"{card_count:,} {label}" for label, card_count in counts.items() if card_count)
        return f"Cards: {summary}." if summary else ""


def apply_deck_diffs(
    db: Database, diffs: Sequence[DeckDiff], review_time: ReviewTime, identities: KnownIdentities
) -> CardChangeCounts:
    """Write `diffs` to the database, matching their added blocks against removed and inactive cards."""
    removed_cards = read_cards_in_blocks(db, [card_id for diff in diffs for card_id in diff.removed_first_sibling_ids])
    _reject_duplicate_ids(db, diffs, removed_card_ids={card.card_id for card in removed_cards})
    added_blocks = [added_block for diff in diffs for added_block in diff.added_blocks]
    candidates = removed_cards + read_inactive_cards(db)
    matches = _match_added_cards(added_blocks, candidates, identities) if candidates else {}
    _match_by_alias(db, added_blocks, [card for card in candidates if card.card_id not in identities.card_ids], matches)

    # Positions are keyed by sibling group, so they are written before the groups change.
    update_block_positions(db, dict(item for diff in diffs for item in diff.positions_by_first_sibling_id.items()))
    shared_block_ids = _store_shared_blocks(db, added_blocks)
    new_cards, updates = _assign_card_ids(added_blocks, shared_block_ids, matches, get_next_card_id(db))
    insert_cards(db, new_cards)
    if identities.card_keys_by_path:
        assign_missing_keys(db, _get_given_keys(added_blocks, matches, new_cards))
    _store_updates(db, updates)
    if not identities.keeps_due_dates:
        reschedule_edited_cards(db, review_time, updates)

    matched_ids = {card.card_id for card in matches.values()}
    deleted_ids = identities.card_ids - matched_ids
    set_card_status(db, deleted_ids, CardStatus.ARCHIVED)
    unmatched_cards = [
        card for card in candidates if card.card_id not in matched_ids and card.card_id not in deleted_ids
    ]
    archived_count = len(deleted_ids) + _deactivate_cards(db, diffs, unmatched_cards)
    restored_count = sum(old.status == CardStatus.ARCHIVED for old, _ in updates)
    # Siblings have the same pair of texts, which is compared once.
    edits = Counter((old.block_text, new.block_text) for old, new in updates if old.status != CardStatus.ARCHIVED)
    changed_count = sum(
        card_count
        for (old_text, new_text), card_count in edits.items()
        if normalize_whitespace(old_text) != normalize_whitespace(new_text)
    )
    return CardChangeCounts(
        added=len(new_cards), changed=changed_count, restored=restored_count, archived=archived_count
    )


def _store_updates(db: Database, updates: Sequence[_CardUpdate]) -> None:
    """Store the new version of each card. Its global key is a hash of the old text, so it comes first."""
    rewritten_ids = [
        old.card_id
        for old, new in updates
        if old.deck_id != new.deck_id or _get_key_text(old) != _get_key_text(new.card)
    ]
    if rewritten_ids:
        assign_missing_keys(db)
    update_cards(db, [new for _, new in updates])
    add_text_aliases(db, rewritten_ids)


def _match_added_cards(
    added_blocks: Sequence[AddedBlock], candidates: Sequence[IndexedCard], identities: KnownIdentities
) -> dict[int, IndexedCard]:
    """Map the index of each card in `added_blocks` to its stored version: by known identity, or else by text."""
    parsed_cards = _list_parsed_cards(added_blocks)
    if not (identities.card_ids or identities.card_keys_by_path):
        return match_cards(parsed_cards, candidates)
    cards_by_id, matches, start = {card.card_id: card for card in candidates}, {}, 0
    keyed_indices: set[int] = set()
    for added_block in added_blocks:
        end = start + len(added_block.cards)
        if added_block.card_keys:
            keyed_indices.update(range(start, end))
            ids_by_sibling = {sibling_key: card_id for card_id, sibling_key in added_block.known_card_ids.items()}
            for index, parsed_card in enumerate(added_block.cards, start):
                if (card_id := ids_by_sibling.get(parsed_card.sibling_key)) in cards_by_id:
                    matches[index] = cards_by_id[card_id]
        elif stored_cards := [cards_by_id[id_] for id_ in added_block.known_card_ids if id_ in cards_by_id]:
            for offset, card in match_block_cards(
                parsed_cards[start:end], stored_cards, added_block.known_card_ids
            ).items():
                matches[start + offset] = card
        start = end
    indices = [index for index in range(len(parsed_cards)) if index not in matches and index not in keyed_indices]
    other_candidates = [card for card in candidates if card.card_id not in identities.card_ids]
    other_matches = match_cards([parsed_cards[index] for index in indices], other_candidates)
    return matches | {indices[offset]: card for offset, card in other_matches.items()}


def _match_by_alias(
    db: Database, added_blocks: Sequence[AddedBlock], candidates: Sequence[IndexedCard], matches: dict[int, IndexedCard]
) -> None:
    """Add to `matches` the new cards whose text is known to be a version of one of `candidates`, here or elsewhere."""
    matched_ids = {card.card_id for card in matches.values()}
    unmatched = {card.card_id: card for card in candidates if card.card_id not in matched_ids}
    if not (unmatched and added_blocks and (card_ids_by_key := read_aliased_card_ids(db))):
        return
    for index, (block, card) in enumerate((added, card) for added in added_blocks for card in added.cards):
        if index not in matches and not block.card_keys:
            key = compute_text_key("", card.id, card.sibling_key, card.question, card.answer)
            if stored_card := unmatched.pop(card_ids_by_key.get(key, 0), None):
                matches[index] = stored_card


def _get_given_keys(
    added_blocks: Iterable[AddedBlock], matches: dict[int, IndexedCard], new_cards: Sequence[PositionedCard]
) -> dict[int, int]:
    """Return the global keys that another device gave to `new_cards`, by card id."""
    keys = (block.card_keys.get(card.sibling_key) for block in added_blocks for card in block.cards)
    new_keys = (key for index, key in enumerate(keys) if index not in matches)
    return {card.card_id: key for card, key in zip(new_cards, new_keys, strict=True) if key is not None}


def _list_parsed_cards(added_blocks: Iterable[AddedBlock]) -> list[ParsedCard]:
    return [
        ParsedCard(deck_file.source_id, deck_file.id, card.id, card.sibling_key, card.question, card.answer, block.text)
        for block, cards, deck_file, *_ in added_blocks
        for card in cards
    ]


def _reject_duplicate_ids(db: Database, diffs: Sequence[DeckDiff], removed_card_ids: set[int]) -> None:
    """Reject each added block whose @id is already used in its source. The existing card keeps the @id."""
    ids_by_source_id: dict[int, set[str]] = defaultdict(set)
    for diff in diffs:
        declared_ids = (added_block.cards[0].id for added_block in diff.added_blocks)
        ids_by_source_id[diff.deck_file.source_id].update(filter(None, declared_ids))
    owner_paths: _PathsByDeclaredId = {
        (source_id, declared_id): path
        for source_id, source_declared_ids in ids_by_source_id.items()
        if source_declared_ids
        for declared_id, card_id, path in find_cards_by_declared_id(db, source_id, source_declared_ids)
        if card_id not in removed_card_ids
    }
    # A card that quizapp edited is an existing card, so it claims its @id before the others do.
    for is_known in (True, False):
        for diff in diffs:
            if ids_by_source_id[diff.deck_file.source_id]:
                diff.added_blocks = [
                    block
                    for block in diff.added_blocks
                    if bool(block.known_card_ids) != is_known or _claim_declared_id(block, diff, owner_paths)
                ]


def _claim_declared_id(added_block: AddedBlock, diff: DeckDiff, owner_paths: _PathsByDeclaredId) -> bool:
    """Register the @id of `added_block` in `owner_paths`. If it is taken, reject the block and return False."""
    declared_id, block = added_block.cards[0].id, added_block.block
    key = (diff.deck_file.source_id, declared_id)
    if key in owner_paths:
        location = "another card of this file" if owner_paths[key] == diff.deck_file.path else owner_paths[key]
        diff.reject_block(block, build_duplicate_id_error(str(declared_id), block.line_number, location))
        return False
    if declared_id:
        owner_paths[key] = diff.deck_file.path
    return True


def _store_shared_blocks(db: Database, added_blocks: Sequence[AddedBlock]) -> list[int | None]:
    """Insert those of `added_blocks` that define several cards. Return the id of each block, or None for one card."""
    new_block_ids = count(get_next_shared_block_id(db))
    block_ids = [next(new_block_ids) if len(added_block.cards) > 1 else None for added_block in added_blocks]
    shared_blocks = [
        SharedBlock(block_id, added_block.block.text, added_block.cards[0].full_text)
        for block_id, added_block in zip(block_ids, added_blocks, strict=True)
        if block_id
    ]
    insert_shared_blocks(db, shared_blocks)
    return block_ids


def _assign_card_ids(
    added_blocks: Iterable[AddedBlock],
    shared_block_ids: Iterable[int | None],
    matches: dict[int, IndexedCard],
    first_new_card_id: int,
) -> tuple[list[PositionedCard], list[_CardUpdate]]:
    """Return the unmatched cards with new ids, and the matched cards with the ids of their stored versions."""
    new_card_ids, parsed_indices = count(first_new_card_id), count()
    new_cards, updates = [], []
    for (block, cards, deck_file, position, _, _), block_id in zip(added_blocks, shared_block_ids, strict=True):
        stored_cards = [matches.get(next(parsed_indices)) for _ in cards]
        card_ids = [stored_card.card_id if stored_card else next(new_card_ids) for stored_card in stored_cards]
        sibling_group_id = min(card_ids) if len(card_ids) > 1 else None
        for card, card_id, stored_card in zip(cards, card_ids, stored_cards, strict=True):
            positioned_card = PositionedCard(
                card, card_id, deck_file.id, position, sibling_group_id, block.text, block_id
            )
            if stored_card:
                updates.append((stored_card, positioned_card))
            else:
                new_cards.append(positioned_card)
    return new_cards, updates


def _deactivate_cards(db: Database, diffs: Sequence[DeckDiff], unmatched_cards: list[IndexedCard]) -> int:
    """Archive the cards missing from `diffs` and return their count. A card masked by an error becomes unavailable."""
    missing_cards_by_deck_id: dict[int, list[IndexedCard]] = defaultdict(list)
    for card in unmatched_cards:
        if card.status != CardStatus.ARCHIVED:
            missing_cards_by_deck_id[card.deck_id].append(card)
    unavailable_ids, archived_ids = set[int](), set[int]()
    for diff in diffs:
        missing_cards = missing_cards_by_deck_id[diff.deck_file.id]
        unavailable_ids.update(card.card_id for card in _find_cards_masked_by_errors(diff, missing_cards))
        archived_ids.update(card.card_id for card in missing_cards)
    archived_ids -= unavailable_ids
    set_card_status(db, unavailable_ids, CardStatus.UNAVAILABLE)
    set_card_status(db, archived_ids, CardStatus.ARCHIVED)
    merge_unreviewed_duplicates(db, archived_ids)
    return len(archived_ids)


def _find_cards_masked_by_errors(diff: DeckDiff, missing_cards: list[IndexedCard]) -> list[IndexedCard]:
    """Return those of `missing_cards` that may still be in the file but failed to parse."""
    blocks = diff.invalid_blocks
    has_file_level_error = len(diff.errors) > len(blocks)
    if has_file_level_error or len(blocks) * len(missing_cards) > _MAX_INVALID_BLOCK_COMPARISON_COUNT:
        return missing_cards
    declared_ids = {find_declared_id(block) for block in blocks} - {None}
    return [
        card
        for card in missing_cards
        if card.id in declared_ids
        or any(
            compute_text_similarity(card.block_text, block.text) >= _MIN_INVALID_BLOCK_SIMILARITY for block in blocks
        )
    ]
