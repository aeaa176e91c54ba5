import pytest

from quizapp.collection.editing.decks import create_deck
from quizapp.collection.sources.registry import add_path_source, remove_decks
from quizapp.collection.sources.restoration import list_removed_decks, restore_deck
from quizapp.errors import QuizappError
from tests.support.study import get_cards_by_question, rate_card_by_question


def list_removed_names(collection):
    return [deck.name for deck in list_removed_decks(collection)]


def test_removals_are_restored_one_at_a_time(collection, add_deck):
    for name in ("a", "b"):
        add_deck(f"Q: {name}\nA: 1\n", f"zoo/{name}.md")
    state = rate_card_by_question(collection, "a")
    zoo_a = collection.deck_tree.find_deck("a")
    remove_decks(collection, "a")
    assert list_removed_names(collection) == ["zoo::a"]
    zoo = collection.deck_tree.find_deck("zoo")
    remove_decks(collection, "zoo")
    assert list_removed_names(collection) == ["zoo"]
    restore_deck(collection, zoo)
    assert list(get_cards_by_question(collection)) == ["b"]
    restore_deck(collection, zoo_a)
    assert get_cards_by_question(collection)["a"].scheduling_state == state
    assert not list_removed_names(collection)


def test_empty_decks_are_restored_under_their_parent(collection):
    for name in ("Lang::A", "Lang::B"):
        create_deck(collection, name)
    remove_decks(collection, "Lang")
    [deck] = list_removed_decks(collection)
    restore_deck(collection, deck)
    assert [node.name for node in collection.deck_tree.root.walk()] == ["", "Lang", "Lang::A", "Lang::B"]


def test_source_that_a_directory_replaced_is_not_listed(collection, tmp_path):
    (directory := tmp_path / "zoo").mkdir()
    (directory / "a.md").write_text("Q: a\nA: 1\n")
    add_path_source(collection, directory / "a.md")
    deck = collection.deck_tree.find_deck("a")
    add_path_source(collection, directory)
    assert not list_removed_names(collection)
    with pytest.raises(QuizappError, match="overlaps"):
        restore_deck(collection, deck)
    remove_decks(collection, "zoo")
    assert list_removed_names(collection) == ["zoo"]


def test_deleted_file_is_not_listed_or_restored(collection, add_deck):
    path = add_deck("Q: a\nA: 1\n")
    deck = collection.deck_tree.find_deck("deck")
    remove_decks(collection, "deck")
    path.unlink()
    assert not list_removed_names(collection)
    with pytest.raises(QuizappError, match="deck cannot be restored"):
        restore_deck(collection, deck)
    assert not collection.error_messages
