from datetime import timedelta

import pytest

from quizapp.collection.editing.cards import add_block
from quizapp.collection.editing.decks import create_deck, rename_deck
from quizapp.collection.sources.registry import remove_decks
from quizapp.errors import QuizappError
from quizapp.study.plans import load_active_plans, set_deck_plan
from tests.collection.helpers import get_review_counts, list_deck_names
from tests.support.study import rate_card_by_question


def rename_by_name(collection, old_name, new_name):
    return rename_deck(collection, collection.deck_tree.find_deck(old_name), new_name)


def test_empty_deck_is_listed_and_takes_cards(collection):
    create_deck(collection, " Spanish :: Verbs ")
    assert list_deck_names(collection) == ["Spanish", "Spanish::Verbs"]
    assert add_block(collection, "Q: ir\nA: to go", "spanish::verbs").deck_name == "Spanish::Verbs"


@pytest.mark.parametrize("name", ["", "a::", "::a", "a\nb", "x" * 501, "TAKEN"])
def test_invalid_or_existing_name_is_refused(collection, name):
    create_deck(collection, "taken")
    create_deck(collection, "other")
    for action in (lambda: create_deck(collection, name), lambda: rename_by_name(collection, "other", name)):
        with pytest.raises(QuizappError, match=r"Invalid deck name|already"):
            action()
    assert list_deck_names(collection) == ["taken", "other"]


def test_rename_takes_subdecks_options_and_plans_along(collection, add_deck):
    add_deck("Q: a\nA: b\n", "Spanish.md")
    add_block(collection, "Q: c\nA: d", "Spanish::Verbs")
    rate_card_by_question(collection, "c")
    collection.paths.config_path.write_text('# mine\n[decks."Spanish::Verbs"]\nnew_per_day = 5 # few\n')
    set_deck_plan(collection, collection.deck_tree.find_deck("Verbs"), collection.today + timedelta(days=9))
    rename_by_name(collection, "Spanish", "Languages::Español")
    assert list_deck_names(collection) == ["Languages", "Languages::Español", "Languages::Español::Verbs"]
    assert get_review_counts(collection) == {"a": 0, "c": 1}
    assert collection.settings.decks == {"Languages::Español::Verbs": {"new_per_day": 5}}
    assert all(comment in collection.paths.config_path.read_text() for comment in ("# mine", "# few"))
    assert [plan.deck.name for plan in load_active_plans(collection)] == ["Languages::Español::Verbs"]


def test_deck_in_a_directory_is_renamed_within_it_or_out_of_it(collection, add_deck):
    path = add_deck("Q: a\nA: b\n", "course/one.md")
    add_deck("Q: c\nA: d\n", "course/two.md")
    rename_by_name(collection, "one", "course::First")
    assert path.read_text() == '---\nname = "First"\n---\n\nQ: a\nA: b\n'
    rename_by_name(collection, "First", "Alone")
    rename_by_name(collection, "course", "Lectures")
    assert list_deck_names(collection) == ["Alone", "Lectures", "Lectures::two"]
    remove_decks(collection, "Alone")
    assert list(get_review_counts(collection)) == ["c"]


def test_parent_name_that_ends_with_a_colon_is_refused(collection, add_deck):
    path = add_deck("Q: a\nA: b\n", "course/deck.md")
    with pytest.raises(QuizappError, match="colon"):
        rename_deck(collection, collection.deck_tree.find_deck("course"), "Unit 1:")
    assert path.read_text() == "Q: a\nA: b\n"
