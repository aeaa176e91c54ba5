"""The counts that the Home screen displays."""

from dataclasses import dataclass
from typing import NamedTuple

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.storage.exams import get_unfinished_exam_id
from quizapp.storage.queues import count_seen_and_total_cards
from quizapp.study.queue_builder import QueueBuilder


class DeckCounts(NamedTuple):
    """The counts of a deck and its subdecks. The first two are its part of today's session on all decks."""

    due_count: int = 0
    new_count: int = 0
    seen_count: int = 0  # cards that have a due date
    card_count: int = 0


@dataclass(frozen=True, kw_only=True)
class CollectionOverview:
    """A snapshot of the collection. The counts of each deck's own cards and of its subdecks add up to its counts."""

    queue_builder: QueueBuilder
    active_root: DeckNode
    unstarted_course: DeckNode | None  # not a descendant of `active_root`
    counts_by_deck: dict[DeckNode, DeckCounts]
    unfinished_exam_id: int | None

    @property
    def root_decks(self) -> list[DeckNode]:
        """`active_root`, followed by `unstarted_course` if there is one."""
        return [self.active_root, *([self.unstarted_course] if self.unstarted_course else [])]


def load_overview(collection: Collection) -> CollectionOverview:
    queue_builder = QueueBuilder(collection)
    root = queue_builder.active_root
    course = next(
        (deck for name, deck in collection.deck_tree.root.children.items() if name not in root.children), None
    )
    due_counts, new_counts = queue_builder.count_queue_by_deck_id(root.get_subtree_deck_ids())
    card_counts = count_seen_and_total_cards(collection.db)
    counts_by_deck: dict[DeckNode, DeckCounts] = {}

    def sum_subtree_counts(deck: DeckNode) -> DeckCounts:
        rows = [
            (due_counts.get(file.id, 0), new_counts.get(file.id, 0), *card_counts.get(file.id, (0, 0)))
            for file in deck.files
        ]
        rows += map(sum_subtree_counts, deck.children.values())
        counts_by_deck[deck] = DeckCounts(*(rows[0] if len(rows) == 1 else map(sum, zip(*rows, strict=True))))
        return counts_by_deck[deck]

    for deck in filter(None, (root, course)):
        sum_subtree_counts(deck)
    return CollectionOverview(
        queue_builder=queue_builder,
        active_root=root,
        unstarted_course=course,
        counts_by_deck=counts_by_deck,
        unfinished_exam_id=get_unfinished_exam_id(collection.db),
    )
