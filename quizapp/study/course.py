"""The built-in course, which stays out of the daily queue of a user with other decks until they start it."""

from quizapp.collection.collection import Collection
from quizapp.collection.deck_tree import DeckNode
from quizapp.collection.source_paths import BUILTIN_SOURCE_NAME
from quizapp.storage.decks import SourceKind
from quizapp.storage.lessons import has_study_history


def find_course(collection: Collection) -> DeckNode | None:
    """Return the top-level deck of the built-in course, or None if it was removed or holds a deck of the user's."""
    course = collection.deck_tree.root.children.get(BUILTIN_SOURCE_NAME)
    deck_files = course.get_subtree_files() if course else []
    is_builtin = all(collection.sources_by_id[file.source_id].kind is SourceKind.BUILTIN for file in deck_files)
    return course if is_builtin else None


def find_unstarted_course(collection: Collection) -> DeckNode | None:
    """Return the built-in course if `collection` has another deck and the course has no study history."""
    course = find_course(collection) if len(collection.deck_tree.root.children) > 1 else None
    return course if course and not has_study_history(collection.db, course.get_subtree_deck_ids()) else None


def get_active_root(collection: Collection) -> DeckNode:
    """Return the node that "All decks" stands for: the root deck, or a copy of it without the unstarted course."""
    root, course = collection.deck_tree.root, find_unstarted_course(collection)
    if course is None:
        return root
    return DeckNode((), children={name: deck for name, deck in root.children.items() if deck is not course})
