"""Card identities that are known because quizapp made the edit, and therefore need no matching by text."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from pathlib import Path

type SiblingKeysByCardId = Mapping[int, str]  # the cards of one block
type CardIdsByBlock = Mapping[int, SiblingKeysByCardId]  # by the index of the block in its file


@dataclass(frozen=True, kw_only=True)
class KnownIdentities:
    """The blocks that hold the cards of one edit."""

    card_ids: Set[int] = frozenset()  # all edited cards; one that is in no block was deleted
    card_ids_by_path: Mapping[Path, CardIdsByBlock] = frozendict()
    # For an edit from another device: the global key of each card, by block index and then by sibling key.
    card_keys_by_path: Mapping[Path, Mapping[int, Mapping[str, int]]] = frozendict()
    keeps_due_dates: bool = False  # the edit changes no card's meaning, even if it changes its text


NO_KNOWN_IDENTITIES = KnownIdentities()
