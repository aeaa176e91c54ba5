"""Nested daily limits: a card is shown only while every limit that covers its deck has room."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import NamedTuple, Self


class DailyLimit(NamedTuple):
    """The maximum number of cards per day in the deck `name_parts` and its subdecks."""

    name_parts: tuple[str, ...]
    card_count: int


type LimitChain = tuple[DailyLimit, ...]  # all the limits that cover one deck, never empty


class DailyQuota:
    """Tracks how much of each limit is used, for the decks in `chains_by_deck_id`."""

    def __init__(self, chains_by_deck_id: Mapping[int, LimitChain], studied_deck_ids: Iterable[int]) -> None:
        """`studied_deck_ids` holds the deck of each card that has counted toward these limits today."""
        self._chains_by_deck_id = chains_by_deck_id
        self._deck_counts = Counter(itertools.chain.from_iterable(chains_by_deck_id.values()))
        self._used_counts = Counter(itertools.chain.from_iterable(map(chains_by_deck_id.__getitem__, studied_deck_ids)))
        self._lifted_limits: set[DailyLimit] = set()

    def start_session(self, deck_ids: Sequence[int]) -> Self:
        """Return a copy for a session on `deck_ids`. A subdeck studied by itself may exceed a parent's limit."""
        quota = copy(self)
        quota._used_counts = self._used_counts.copy()
        chains = {self._chains_by_deck_id[deck_id] for deck_id in deck_ids}
        shared_limits = [limit for limit in next(iter(chains), ()) if all(limit in chain for chain in chains)]
        quota._lifted_limits = {
            limit
            for limit in shared_limits[:-1]
            if limit.card_count < shared_limits[-1].card_count and self._deck_counts[limit] > len(deck_ids)
        }
        return quota

    def get_available_count(self, chain: LimitChain) -> int:
        used_counts, lifted_limits = self._used_counts, self._lifted_limits
        return max(0, min([limit.card_count - used_counts[limit] for limit in chain if limit not in lifted_limits]))

    def allocate(self, chain: LimitChain, requested_count: int) -> int:
        """Use up to `requested_count` cards of every limit in `chain`, and return how many were granted."""
        if granted_count := min(requested_count, self.get_available_count(chain)):
            for limit in chain:
                self._used_counts[limit] += granted_count
        return granted_count

    def allocate_all(self, requested_counts: Counter[LimitChain]) -> int:
        """Allocate each of `requested_counts`, and return the total granted. Limits nest, so order does not matter."""
        return sum(self.allocate(chain, count) for chain, count in requested_counts.items())

    def find_exceeded_limits(self, requested_counts: Counter[LimitChain]) -> set[DailyLimit]:
        """Return the limits that hold back a requested card which the limits nested in them allow."""
        pending_counts, exceeded_limits = requested_counts.copy(), set()
        while pending_counts:
            chain = max(pending_counts, key=len)  # innermost first
            count, allowed_count = pending_counts.pop(chain), self.get_available_count(chain[-1:])
            if count > allowed_count:
                exceeded_limits.add(chain[-1])
            if chain[:-1]:
                pending_counts[chain[:-1]] += min(count, allowed_count)
        return exceeded_limits
