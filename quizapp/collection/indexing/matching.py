"""Match newly parsed cards to stored cards, so that an edited or moved card keeps its review history."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from quizapp.cards.parsing.syntax import CHOICE_MARKER_REGEX
from quizapp.storage.card_index import IndexedCard
lazy from quizapp.cards.cloze import DELETION_PLACEHOLDER, build_question_excerpt
lazy from quizapp.collection.indexing.fuzzy_matching import compute_text_similarity, find_fuzzy_matches

_CHOICE_PATTERN = re.compile(rf"\n{CHOICE_MARKER_REGEX} *(.*)")
_MIN_CHOICE_SIMILARITY = 70  # out of 100


class ParsedCard(NamedTuple):
    """The fields of a newly parsed card that matching compares with those of an `IndexedCard`."""

    source_id: int
    deck_id: int
    id: str | None  # the declared @id
    sibling_key: str
    question: str
    answer: str
    block_text: str


type _AnyCard = IndexedCard | ParsedCard
type _BlockKey = tuple[int, str]  # deck id and block text
type _KeyFunction = Callable[[_AnyCard], Hashable]  # a falsy key excludes the card


def match_cards(parsed_cards: Sequence[ParsedCard], stored_cards: Sequence[IndexedCard]) -> dict[int, IndexedCard]:
    """Map indices of `parsed_cards` one to one to `stored_cards`, applying the most reliable rule first."""
    matcher = _CardMatcher(parsed_cards, stored_cards)
    matcher.match_by_declared_id()
    matcher.match_by_key(lambda card: (card.deck_id, card.sibling_key, *_normalize_sides(card)))
    matcher.match_by_key(lambda card: (card.deck_id, card.sibling_key, card.block_text))  # its macros changed
    matcher.match_by_key(lambda card: (card.source_id, *_normalize_sides(card)))
    matcher.match_by_key(_normalize_sides)
    matcher.match_by_key(lambda card: (card.sibling_key, card.block_text))  # moved to a deck with other macros
    if matcher.remap_moved_sources():
        matcher.match_by_declared_id()
    matcher.match_by_unique_key(lambda card: (card.deck_id, normalize_whitespace(card.question)))
    matcher.match_by_unique_key(lambda card: (card.source_id, normalize_whitespace(card.question)))
    matcher.match_by_key(_get_first_paragraph_key)
    matcher.match_by_similarity()
    matcher.match_by_unique_key(_get_excerpt_key)
    matcher.match_siblings(matcher.get_matched_blocks())
    return matcher.matches


def match_block_cards(
    parsed_cards: Sequence[ParsedCard], stored_cards: Sequence[IndexedCard], sibling_keys: Mapping[int, str]
) -> dict[int, IndexedCard]:
    """Like `match_cards`, for two versions that are known to be of one block. At least one card is matched.

    `sibling_keys` has each stored card's key by id. For an undo, that is the key from before the edit.
    """
    if len(parsed_cards) == len(stored_cards) == 1:
        return {0: stored_cards[0]}
    new = parsed_cards[0]
    matcher = _CardMatcher(
        parsed_cards,
        [
            old._replace(id=None, sibling_key=sibling_keys[old.card_id], deck_id=new.deck_id, block_text=new.block_text)
            for old in stored_cards
        ],
    )
    matcher.match_by_key(lambda card: (card.sibling_key, *_normalize_sides(card)))
    matcher.match_by_key(_normalize_sides)
    matcher.match_siblings({(new.deck_id, new.block_text): (new.deck_id, new.block_text)})
    cards_by_id = {card.card_id: card for card in stored_cards}
    return {index: cards_by_id[card.card_id] for index, card in matcher.matches.items()} or {0: stored_cards[0]}


def normalize_whitespace(text: str) -> str:
    """Collapse each run of whitespace in `text`, so that rewrapping a paragraph does not change a card."""
    return " ".join(text.split())


@lru_cache(maxsize=8)  # consecutive siblings have the same block
def list_choices(block_text: str) -> tuple[str, ...]:
    """Return the options of the choice card in `block_text`, or an empty tuple for another kind of card."""
    return tuple(_CHOICE_PATTERN.findall(block_text))


class _CardMatcher:
    """Matching rules, each of which considers only the cards that earlier rules left unmatched."""

    def __init__(self, parsed_cards: Sequence[ParsedCard], stored_cards: Sequence[IndexedCard]) -> None:
        self.matches: dict[int, IndexedCard] = {}
        self._parsed_cards, self._stored_cards = parsed_cards, stored_cards
        self._unmatched_parsed = dict(enumerate(parsed_cards))
        # Sorting by status gives active cards priority over archived ones.
        self._unmatched_stored = {card.card_id: card for card in sorted(stored_cards, key=lambda card: card.status)}

    def match_by_declared_id(self) -> None:
        """Match by @id and sibling key, and then by @id alone where it identifies a single card."""
        self.match_by_key(lambda card: card.id and (card.source_id, card.id, card.sibling_key))
        if not (self._unmatched_parsed and self._unmatched_stored):
            return
        remapped_cards = [self._unmatched_stored.get(card.card_id, card) for card in self._stored_cards]
        unique_ids = _find_unique_ids(self._parsed_cards) & _find_unique_ids(remapped_cards)
        self.match_by_key(lambda card: key if (key := (card.source_id, card.id)) in unique_ids else None)

    def remap_moved_sources(self) -> bool:
        """If at least half of a source's cards matched in another source, move its unmatched cards there too.

        Return whether any source moved.
        """
        card_counts = Counter(card.source_id for card in self._stored_cards)
        moves = Counter((card.source_id, self._parsed_cards[index].source_id) for index, card in self.matches.items())
        new_source_ids = {old: new for (old, new), n in moves.items() if old != new and 2 * n >= card_counts[old]}
        for card in list(self._unmatched_stored.values()):
            if card.source_id in new_source_ids:
                self._unmatched_stored[card.card_id] = card._replace(source_id=new_source_ids[card.source_id])
        return bool(new_source_ids)

    def match_by_key(self, get_key: _KeyFunction) -> None:
        """Match cards with equal keys in order, unless they declare different @ids."""
        for indices, candidates in self._group_unmatched(get_key):
            pools_by_id: dict[str | None, list[IndexedCard]] = defaultdict(list)
            for candidate in reversed(candidates):
                pools_by_id[candidate.id].append(candidate)
            for index in indices:
                declared_id = self._unmatched_parsed[index].id
                pools = (pools_by_id[declared_id], pools_by_id[None]) if declared_id else pools_by_id.values()
                if pool := next(filter(None, pools), None):
                    self._record_match(index, pool.pop())

    def match_by_unique_key(self, get_key: _KeyFunction) -> None:
        """Match a key only if one parsed card and one stored card of the highest-priority status have it."""
        for indices, candidates in self._group_unmatched(get_key):
            best = [card for card in candidates if card.status == candidates[0].status]
            if len(indices) == len(best) == 1 and _are_compatible(self._unmatched_parsed[indices[0]], best[0]):
                self._record_match(indices[0], best[0])

    def match_by_similarity(self) -> None:
        """Match reworded cards within each source."""
        for indices, candidates in self._group_unmatched(lambda card: card.source_id):
            parsed_cards = [self._unmatched_parsed[index] for index in indices]
            # An archived duplicate must not make the match with the active card ambiguous.
            distinct_candidates = list({_normalize_sides(card): card for card in reversed(candidates)}.values())
            for new_index, old_index in find_fuzzy_matches(parsed_cards, distinct_candidates):
                self._record_match(indices[new_index], distinct_candidates[old_index])

    def get_matched_blocks(self) -> dict[_BlockKey, _BlockKey]:
        """Map each matched card's old block to its new one, since one match identifies the whole block."""
        return {
            (card.deck_id, card.block_text): (self._parsed_cards[index].deck_id, self._parsed_cards[index].block_text)
            for index, card in self.matches.items()
        }

    def match_siblings(self, new_blocks_by_old_block: dict[_BlockKey, _BlockKey]) -> None:
        """Match the cards of each old block with those of its new version."""

        def get_new_block(card: _AnyCard) -> Hashable:
            block = (card.deck_id, card.block_text)
            return new_blocks_by_old_block.get(block) if isinstance(card, IndexedCard) else block

        def get_context_key(sides: slice, card: _AnyCard) -> Hashable:
            return (words := _get_deletion_context(card)[sides]) and (get_new_block(card), words)

        self.match_by_key(lambda card: (get_new_block(card), card.sibling_key))
        for sides in (slice(2), slice(1), slice(1, 2)):  # both words, the preceding word, the following word
            self.match_by_unique_key(partial(get_context_key, sides))

    def _group_unmatched(self, get_key: _KeyFunction) -> list[tuple[list[int], list[IndexedCard]]]:
        """Return the parsed card indices and the stored cards of each key that has both."""
        if not (self._unmatched_parsed and self._unmatched_stored):
            return []
        indices_by_key, cards_by_key = defaultdict(list), defaultdict(list)
        for index, parsed_card in self._unmatched_parsed.items():
            if key := get_key(parsed_card):
                indices_by_key[key].append(index)
        for stored_card in self._unmatched_stored.values():
            if (key := get_key(stored_card)) in indices_by_key:
                cards_by_key[key].append(stored_card)
        return [(indices, cards_by_key[key]) for key, indices in indices_by_key.items() if key in cards_by_key]

    def _record_match(self, index: int, stored_card: IndexedCard) -> None:
        self.matches[index] = stored_card
        del self._unmatched_parsed[index], self._unmatched_stored[stored_card.card_id]


def _normalize_sides(card: _AnyCard) -> tuple[str, str]:
    return normalize_whitespace(card.question), normalize_whitespace(card.answer)


def _get_first_paragraph_key(card: _AnyCard) -> Hashable:
    """Return a key that tells cards with the same question apart after their answers gain further paragraphs."""
    first_paragraph = card.answer.partition("\n\n")[0]
    return first_paragraph and (card.deck_id, card.sibling_key, card.question, first_paragraph)


def _get_deletion_context(card: _AnyCard) -> tuple[str, ...]:
    """Return the words before and after a cloze deletion, which identify it after its own text is edited."""
    before, placeholder, after = card.question.partition(DELETION_PLACEHOLDER)
    return ("".join(before.split()[-1:]), "".join(after.split()[:1])) if placeholder else ()


def _get_excerpt_key(card: _AnyCard) -> Hashable:
    """Return a key that a cloze card keeps when an edit changes its question from the whole text to an excerpt."""
    if DELETION_PLACEHOLDER not in card.question:
        return None
    return card.source_id, card.sibling_key, build_question_excerpt(card.question)


def _find_unique_ids(cards: Sequence[_AnyCard]) -> set[tuple[int, str | None]]:
    """Return the (source id, @id) pairs that exactly one of `cards` has."""
    id_counts = Counter((card.source_id, card.id) for card in cards if card.id)
    return {key for key, count in id_counts.items() if count == 1}


def _are_compatible(parsed_card: ParsedCard, stored_card: IndexedCard) -> bool:
    """Return False if the @ids or the choices show that the cards are different."""
    if parsed_card.id and stored_card.id:
        return parsed_card.id == stored_card.id
    # A generic question such as "Which of these is true?" is identified only by its choices.
    new_choices = list_choices(parsed_card.block_text)
    old_choices = list_choices(stored_card.block_text)
    if not (new_choices and old_choices) or not set(new_choices).isdisjoint(old_choices):
        return True
    return compute_text_similarity(" ".join(new_choices), " ".join(old_choices)) >= _MIN_CHOICE_SIMILARITY
