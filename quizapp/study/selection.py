"""Resolution of deck names, paths, tags, topics and kinds to cards. Tags, topics and kinds are case-insensitive."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.collection.source_paths import to_absolute_path
from quizapp.errors import QuizappError
from quizapp.scheduling.queue import CardSelection
from quizapp.storage.cards import read_topics_and_tags
from quizapp.study.course import get_active_root
lazy from quizapp.cards.answer_types import ANSWER_TYPES, PROBLEM_KINDS
lazy from quizapp.cards.card_types import CARD_TYPES
lazy from quizapp.collection.sources.registry import add_path_source
lazy from quizapp.storage.practice import read_matching_card_ids

CALCULATION_KIND = "calculation"  # stands for every kind whose answer is computed
_MAX_LISTED_LABEL_COUNT = 12

type CardLabels = tuple[str, Iterable[str]]  # one card's topic and tags
type _LabelMatcher = Callable[[str, set[str]], set[str]]  # (case-folded name, known labels) -> matching labels


def select_cards(
    collection: Collection, decks: Sequence[str] = (), tags: Sequence[str] = (), topics: Sequence[str] = ()
) -> CardSelection:
    """Select the cards of `decks`, or of all decks, that match `tags` and `topics`.

    Each of `decks` is a deck name or a path. A path is added to the collection as a source. Without `decks`, the
    unstarted built-in course is left out, unless `tags` and `topics` match no other deck.
    """
    named_ids = {deck_id for name in decks for deck_id in _resolve_deck_ids(collection, name)}
    all_ids = collection.deck_tree.root.get_subtree_deck_ids()
    if decks:
        return _select_by_labels(collection, [deck_id for deck_id in all_ids if deck_id in named_ids], tags, topics)
    active_ids = get_active_root(collection).get_subtree_deck_ids()
    try:
        return _select_by_labels(collection, active_ids, tags, topics)
    except QuizappError:
        if active_ids == all_ids:
            raise
    return _select_by_labels(collection, all_ids, tags, topics)


def filter_cards(
    collection: Collection, selection: CardSelection, kinds: Sequence[str] = (), *, is_studied: bool = False
) -> CardSelection:
    """Narrow `selection` to the cards with any one of `kinds` and, if `is_studied`, to those that are not new.

    Raise QuizappError if a kind is unknown, or if a filter leaves no card.
    """
    if not kinds and not is_studied:
        return selection
    stored_kinds = [stored_kind for kind in kinds for stored_kind in _resolve_kind(kind)]
    if card_ids := read_matching_card_ids(collection.db, selection, stored_kinds, studied_only=is_studied):
        return selection._replace(card_ids=card_ids)
    if not kinds:
        raise QuizappError("You have not studied any of these cards yet.")
    subject = "the cards that you have studied here" if is_studied else "these cards"
    raise QuizappError(f"None of {subject} has the kind {' or '.join(kinds)}.")


def format_filter_labels(kinds: Sequence[str], *, is_studied: bool) -> list[str]:
    """Describe the arguments of `filter_cards`, for a title. The order and case of `kinds` make no difference."""
    return [*sorted({kind.casefold() for kind in kinds}), *(["studied"] if is_studied else [])]


def find_deck_by_name_or_path(collection: Collection, name: str) -> DeckNode:
    """Return the deck called `name`, or else the deck whose file is at that path. Raise QuizappError if neither."""
    try:
        return collection.deck_tree.find_deck(name)
    except QuizappError:
        if deck := collection.find_deck_at_path(to_absolute_path(name)):
            return deck
        raise


def build_label_filter(
    card_labels: Sequence[CardLabels], tags: Sequence[str], topics: Sequence[str]
) -> Callable[[CardLabels], bool]:
    """Return a predicate that requires any one of `tags` and any one of `topics`. An empty list matches every card.

    Raise QuizappError if a tag, a topic or their combination matches none of `card_labels`.
    """
    matching_tags = _resolve_labels("tag", tags, {tag for _, names in card_labels for tag in names}, _match_tags)
    matching_topics = _resolve_labels("topic", topics, {topic for topic, _ in card_labels}, _match_topics)

    def is_match(labels: CardLabels) -> bool:
        topic, card_tags = labels
        return (not topics or topic in matching_topics) and (not tags or not matching_tags.isdisjoint(card_tags))

    if tags and topics and not any(map(is_match, card_labels)):
        raise QuizappError(f"No card has both the tag {' or '.join(tags)} and the topic {' or '.join(topics)}.")
    return is_match


def _select_by_labels(
    collection: Collection, deck_ids: Sequence[int], tags: Sequence[str], topics: Sequence[str]
) -> CardSelection:
    if not tags and not topics:
        return CardSelection(deck_ids)
    rows = read_topics_and_tags(collection.db, deck_ids)
    labels_by_id = {card_id: (topic, tag_text.split()) for card_id, topic, tag_text in rows}
    is_match = build_label_filter(list(labels_by_id.values()), tags, topics)
    return CardSelection(deck_ids, [card_id for card_id, labels in labels_by_id.items() if is_match(labels)])


def _resolve_deck_ids(collection: Collection, name: str) -> list[int]:
    try:
        return collection.deck_tree.find_deck(name).get_subtree_deck_ids()
    except QuizappError:
        if not name or not to_absolute_path(Path(name)).exists():
            raise
    return [deck_file.id for deck_file in add_path_source(collection, Path(name)).deck_files]


def _resolve_kind(name: str) -> list[str]:
    """Return the values of `Card.kind` that `name` stands for."""
    # A problem is stored under the kind of its answer, so "problem" itself is no card's kind.
    known_kinds = {*CARD_TYPES, *ANSWER_TYPES, *PROBLEM_KINDS} - {"problem"}
    if (kind := name.casefold()) == CALCULATION_KIND:
        return list(PROBLEM_KINDS)
    if kind not in known_kinds:
        raise QuizappError(
            f"There is no kind {name!r}. The kinds are: {', '.join([CALCULATION_KIND, *sorted(known_kinds)])}."
        )
    return [kind]


def _resolve_labels(kind: str, names: Iterable[str], known_labels: set[str], match_labels: _LabelMatcher) -> set[str]:
    resolved_labels: set[str] = set()
    for name in names:
        if not (matches := match_labels(name.casefold(), known_labels)):
            labels = sorted(filter(None, known_labels))
            listing = ", ".join(labels[:_MAX_LISTED_LABEL_COUNT]) + (", …" if labels[_MAX_LISTED_LABEL_COUNT:] else "")
            hint = f"Their {kind}s are: {listing}." if labels else f"They have no {kind}s."
            raise QuizappError(f"None of these cards has the {kind} {name!r}. {hint}")
        resolved_labels |= matches
    return resolved_labels


def _match_tags(name: str, tags: set[str]) -> set[str]:
    """Return the `tags` that equal `name` or are nested under it."""
    return {tag for tag in tags if f"{tag.casefold()}::".startswith(f"{name}::")}


def _match_topics(name: str, topics: set[str]) -> set[str]:
    """Return the `topics` that equal `name` or, if none does, those that contain it."""
    exact_matches = {topic for topic in topics if topic.casefold() == name}
    return exact_matches or {topic for topic in topics if name in topic.casefold()}
