"""Card search over in-memory columns, fast enough to run on each key press, and card listing."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache, reduce
from operator import and_, or_
from typing import Any, NamedTuple

lazy import numpy as np
lazy from numpy.typing import NDArray

from quizapp.collection.collection import Collection
from quizapp.config import DECK_NAME_SEPARATOR
from quizapp.errors import QuizappError
from quizapp.scheduling.state import LEECH_LAPSE_THRESHOLD, MATURE_INTERVAL_DAYS
from quizapp.storage.cards import CardListItem, list_cards, read_search_rows, read_search_rows_by_id
from quizapp.storage.shared_blocks import read_full_texts
from quizapp.study.memory import load_memory_model, read_card_memories
from quizapp.study.search_query import (
    MAX_SEARCH_TERM_COUNT,
    BooleanOperation,
    Negation,
    QueryMode,
    QueryNode,
    SearchTerm,
    parse_query,
)
from quizapp.study.search_text import BooleanMask, FullTextIndex, TextIndex, fold_case, strip_accents
lazy from quizapp.study.memory_columns import replay_cards

_TEXT_COLUMN_COUNT = 4  # kind, topic, tags and text, which follow the fields of `CardSearchRow`
_MAX_INT64 = 2**63 - 1
_SINGLE_LABEL_QUERY_PATTERN = re.compile(r'(?P<minus>-?)(?P<label>(?:deck|topic):[^"]+)')

type Int64Array = NDArray[np.int64]


class CardSearchRow(NamedTuple):
    """The integer columns of one card. Dates are ordinals, with 0 for None."""

    id: int
    deck_id: int
    due_day: int
    relearning_day: int
    interval_days: int
    ease: int
    lapse_count: int
    is_suspended: int


class LabelIndex:
    """A dictionary-encoded column with few distinct values, each of which `split_labels` splits into labels."""

    def __init__(self, column: Sequence[str], split_labels: Callable[[str], list[str]]) -> None:
        codes_by_value = {value: code for code, value in enumerate(dict.fromkeys(column))}
        self._codes = np.fromiter(map(codes_by_value.__getitem__, column), np.intp, len(column))
        self._codes_by_label: dict[str, list[int]] = defaultdict(list)
        for value, code in codes_by_value.items():
            for label in split_labels(fold_case(value)):
                self._codes_by_label[_delimit_levels(label)].append(code)
        self._unaccented_labels = {label: strip_accents(label) for label in self._codes_by_label}

    def match_label(self, name: str, *, is_exact: bool) -> BooleanMask:
        """Match `name` against whole `::` levels. Failing that, ignore accents, and then match word prefixes.

        This way `week1` does not also match `week10`, but a name can still be abbreviated. With `is_exact`, only a
        `name` that ends in `*` has these fallbacks.
        """
        labels = [label for label in self._codes_by_label if _delimit_levels(name) in label]
        if not labels and (not is_exact or name.endswith("*")):
            name, items = strip_accents(name), self._unaccented_labels.items()
            prefix_pattern = re.compile(f"(?<![a-z]){re.escape(name.rstrip('*'))}")
            labels = [label for label, text in items if _delimit_levels(name) in text]
            labels = labels or [label for label, text in items if prefix_pattern.search(text)]
        return np.isin(self._codes, [code for label in labels for code in self._codes_by_label[label]])


class SearchResults:
    """An ordered view of some cards of a `SearchIndex`. It reflects `reload_scheduling_states`."""

    def __init__(self, table: Int64Array, indices: Int64Array) -> None:
        self._table, self._indices = table, indices

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, index: int) -> CardSearchRow:
        return CardSearchRow._make(self._table[:, self._indices[index]].tolist())

    @property
    def card_ids(self) -> Sequence[int]:
        # Unlike a list, a memoryview creates no object for each card.
        return memoryview(self._table[CardSearchRow._fields.index("id")][self._indices])


class SearchIndex:
    """The searchable cards of `deck_ids`. It holds no connection, so one thread can build it for another."""

    def __init__(self, collection: Collection, deck_ids: Sequence[int]) -> None:
        columns = list(zip(*read_search_rows(collection.db, deck_ids), strict=True))
        *integer_columns, kinds, topics, tags, texts = columns or [()] * (
            len(CardSearchRow._fields) + _TEXT_COLUMN_COUNT
        )
        self._table = np.array(integer_columns, np.int64)
        self._columns: dict[str, Int64Array] = dict(zip(CardSearchRow._fields, self._table, strict=True))
        self._text_index = TextIndex(texts)
        match_substring = self._text_index.match_substring
        if full_texts := read_full_texts(collection.db):
            card_full_texts = [full_texts.get(card_id, "") for card_id in self._columns["id"].tolist()]
            match_substring = FullTextIndex(self._text_index, card_full_texts).match_substring
        self.match_substring = lru_cache(2 * MAX_SEARCH_TERM_COUNT)(match_substring)
        deck_names = {deck_id: collection.deck_tree.nodes_by_deck_id[deck_id].name for deck_id in deck_ids}
        self._label_indexes = {
            "deck": LabelIndex([deck_names[deck_id] for deck_id in self._columns["deck_id"].tolist()], str.splitlines),
            "kind": LabelIndex(kinds, str.splitlines),
            "topic": LabelIndex(topics, str.splitlines),
            "tag": LabelIndex(tags, str.split),
        }
        self._recall_keys: NDArray[np.float64] | None = None
        self.sort("deck")

    def __len__(self) -> int:
        return len(self._sorted_indices)

    def load_sort_keys(self, collection: Collection, order: str) -> None:
        """Prepare to `sort` by `order`. Only "recall" needs this, and it replays every card's history."""
        if order == "recall":
            card_ids = self._columns["id"]
            memory = replay_cards(collection, load_memory_model(collection), card_ids.tolist())
            self._recall_keys = memory.get_sort_keys(card_ids, collection.today)

    def sort(self, order: str, *, reverse: bool = False) -> None:
        """Sort later results by `order`, one of `SORT_ORDERS`. Cards without such a value come last."""
        if order == "recall":
            assert self._recall_keys is not None, "`load_sort_keys` must be called first"
            indices = np.argsort(self._recall_keys, kind="stable")
        elif order == "question":
            indices = np.array(self._text_index.get_sorted_indices(), np.int64)
        else:
            indices = np.argsort(self._get_sort_keys(order), kind="stable")
        self._sorted_indices: Int64Array = indices[::-1].copy() if reverse else indices

    def reload_scheduling_states(self, collection: Collection, card_ids: Iterable[int]) -> None:
        """Reread the integer columns of `card_ids`, without sorting again."""
        indices_by_id = {card_id: index for index, card_id in enumerate(self._columns["id"].tolist())}
        if rows := [row for row in read_search_rows_by_id(collection.db, card_ids) if row.card_id in indices_by_id]:
            self._table[:, [indices_by_id[row.card_id] for row in rows]] = np.array(rows, np.int64).T

    def find_cards(self, query: str, today: date, mode: QueryMode = QueryMode.INCREMENTAL) -> SearchResults:
        """Return the cards that match `query`. Raise QuizappError if it is invalid in `mode`."""
        indices = self._sorted_indices
        if node := parse_query(query, mode):
            indices = indices.compress(self._match_node(node, today, mode)[indices])
        return SearchResults(self._table, indices)

    def _match_node(self, node: QueryNode, today: date, mode: QueryMode) -> BooleanMask:
        """Return a mask of the cards that match `node`. It may be cached, so the caller must not modify it."""
        match node:
            case BooleanOperation(is_disjunction, operands):
                masks = (self._match_node(operand, today, mode) for operand in operands)
                return reduce(or_ if is_disjunction else and_, masks)
            case Negation(operand):
                return ~self._match_node(operand, today, mode)
            case SearchTerm(field=""):
                return self.match_substring(strip_accents(node.value))
            case SearchTerm(field="is"):
                return self._match_state(node.value, today.toordinal())
        mask = self._label_indexes[node.field].match_label(node.value, is_exact=mode is QueryMode.EXACT)
        if mode is QueryMode.EXACT and not mask.any():
            raise QuizappError(f"No card has the {node.field} {node.value!r}. Give the whole name, or end it in *.")
        return mask

    def _match_state(self, state: str, today_ordinal: int) -> BooleanMask:
        due, interval, suspended = (self._columns[name] for name in ("due_day", "interval_days", "is_suspended"))
        is_due = ((due > 0) & (due <= today_ordinal)) | (self._columns["relearning_day"] == today_ordinal)
        masks: dict[str, BooleanMask] = {
            "due": is_due & (suspended == 0),
            "new": interval == 0,  # the vectorized form of `SchedulingState.is_new`
            "young": (interval > 0) & (interval < MATURE_INTERVAL_DAYS),
            "mature": interval >= MATURE_INTERVAL_DAYS,
            "suspended": suspended == 1,
            "leech": self._columns["lapse_count"] >= LEECH_LAPSE_THRESHOLD,
        }
        return masks[state]

    def _get_sort_keys(self, order: str) -> Int64Array:
        if order == "deck":
            return np.zeros_like(self._columns["id"])  # the rows are read in deck order
        if order == "lapses":
            return -self._columns["lapse_count"]
        column = self._columns[{"due": "due_day", "interval": "interval_days", "ease": "ease"}[order]]
        has_value = (column if order == "due" else self._columns["interval_days"]) > 0
        return np.where(has_value, column, _MAX_INT64)


def list_cards_in_deck_order(collection: Collection) -> list[CardListItem]:
    ranks = {deck_id: rank for rank, deck_id in enumerate(collection.deck_tree.root.get_subtree_deck_ids())}
    return sorted(list_cards(collection.db), key=lambda card: (ranks[card.deck_id], card.position, card.id))


def search_cards(
    collection: Collection, query: str, order: str = "deck", *, is_exact: bool = False
) -> list[CardListItem]:
    """Return the cards that match `query`, sorted by `order`, one of `SORT_ORDERS`.

    Raise QuizappError if `query` is malformed. A caller that changes the cards sets `is_exact`: see `QueryMode`.
    """
    mode = QueryMode.EXACT if is_exact else QueryMode.COMPLETE
    if not query and order == "deck" and not is_exact:
        return list_cards_in_deck_order(collection)
    index = SearchIndex(collection, collection.deck_tree.root.get_subtree_deck_ids())
    index.load_sort_keys(collection, order)
    index.sort(order)
    # A shell strips the quotes from deck:"Week 3", so first try the whole query as one label.
    if match := _SINGLE_LABEL_QUERY_PATTERN.fullmatch(query):
        with suppress(QuizappError):
            if index.find_cards(f'"{match["label"]}"', collection.today, mode):
                query = f'{match["minus"]}"{match["label"]}"'
    results = index.find_cards(query, collection.today, mode)
    ranks = {card_id: rank for rank, card_id in enumerate(results.card_ids)}
    return sorted(list_cards(collection.db, list(ranks)), key=lambda card: ranks[card.id])


def serialize_cards(collection: Collection, cards: Sequence[CardListItem]) -> list[dict[str, Any]]:
    """Return the output of `quizapp cards --json`."""
    model, today = load_memory_model(collection), collection.today
    memories = read_card_memories(collection, model, (card.id for card in cards))
    return [
        serialize_card(collection, card)
        | {
            "recall": memory and memory.compute_recall(model, today),
            "stability": memory and memory.state.stability,
            "difficulty": memory and memory.state.difficulty,
            "known": memory is not None and memory.is_known(model, today),
        }
        for card in cards
        for memory in [memories.get(card.id)]
    ]


def serialize_card(collection: Collection, card: CardListItem) -> dict[str, Any]:
    """Return the stored fields of `card`."""
    state = card.scheduling_state
    return {
        "id": card.id,
        "deck": collection.deck_tree.nodes_by_deck_id[card.deck_id].name,
        "topic": card.topic,
        "kind": card.kind,
        "question": card.question,
        "answer": card.answer,
        "tags": card.tags,
        "suspended": state.is_suspended,
        "leech": state.is_leech,
        "repetitions": state.sm2_state.repetition_count,
        "ease": state.sm2_state.ease / 100,
        "interval": state.interval_days,
        "due": state.due_date,
        "lapses": state.lapse_count,
        "reviews": state.review_count,
    }


def _delimit_levels(name: str) -> str:
    return f"{DECK_NAME_SEPARATOR}{name}{DECK_NAME_SEPARATOR}"
