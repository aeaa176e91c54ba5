from datetime import timedelta

import pytest

from quizapp.collection.collection import Collection
from quizapp.collection.editing.inbox import add_card
from quizapp.scheduling.state import Rating
from quizapp.study.card_actions import bury_cards
from quizapp.study.lessons import is_first_launch
from tests.support.study import build_numbered_deck_text, get_cards_by_question, rate_card_by_question, start_review

DECK_TEXT = """\
## Cells

A cell has a membrane.

Q: Cell 1?
A: a

Q: Cell 2?
A: b

## Bare

Q: Bare 1?
A: c

# Genetics

Heredity comes next.

## Genes

A gene is inherited.

Q: Gene 1?
A: d
"""


def list_presented_items(session):
    """Complete `session`, and return the section names of each lesson and the text of each question, in order."""
    items = []
    while session.current_card:
        if lesson := session.pending_lesson:
            items.append([section.name for section in lesson.sections])
            session.complete_lesson()
        items.append(session.current_card.attempt.card.question)
        session.rate_card(Rating.GOOD)
    return items


def test_lesson_precedes_first_card_and_includes_preceding_introduction(collection, add_deck):
    add_deck(DECK_TEXT)
    expected_items = [["Cells"], "Cell 1?", "Cell 2?", "Bare 1?", ["Genetics", "Genes"], "Gene 1?"]
    assert list_presented_items(start_review(collection)) == expected_items


def test_lesson_is_pending_until_completed_and_survives_edit(collection, add_deck):
    path = add_deck(DECK_TEXT)
    assert start_review(collection).pending_lesson
    start_review(collection).complete_lesson()
    path.write_text(DECK_TEXT.replace("a membrane", "a lipid membrane"))
    collection.refresh()
    assert start_review(collection).pending_lesson is None


def test_undo_does_not_repeat_lesson(collection, add_deck):
    add_deck(DECK_TEXT)
    session = start_review(collection)
    session.complete_lesson()
    session.rate_card(Rating.GOOD)
    session.undo()
    assert session.pending_lesson is None


def test_topic_with_reviewed_card_has_no_lesson(collection, add_deck):
    add_deck(DECK_TEXT)
    rate_card_by_question(collection, "Cell 2?")
    assert list_presented_items(start_review(collection)) == ["Cell 1?", "Bare 1?", ["Genetics", "Genes"], "Gene 1?"]


def test_same_topic_name_in_another_deck_has_its_own_lesson(collection, add_deck):
    add_deck(DECK_TEXT, "first.md")
    add_deck("## Cells\n\nA battery has cells.\n\nQ: Volts?\nA: 1.5\n", "second.md")
    list_presented_items(start_review(collection, "first"))
    assert "A battery has cells." in start_review(collection, "second").pending_lesson.markdown


def test_new_card_in_due_queue_gets_its_lesson(collection, add_deck, clock):
    add_deck(DECK_TEXT)
    bury_cards(collection, [get_cards_by_question(collection)["Gene 1?"].id])
    clock.shift(timedelta(days=1))
    assert list_presented_items(start_review(collection))[:2] == [["Genetics", "Genes"], "Gene 1?"]


def test_deck_without_notes_has_no_lesson(collection, add_deck):
    add_deck("## Heading\n\n" + build_numbered_deck_text(1))
    assert list_presented_items(start_review(collection)) == ["Question 1?"]


def test_plain_review_prints_lesson_once_without_consuming_input(collection, add_deck, run_cli):
    add_deck('---\nlabs = { Cells = ["coins"] }\n---\n' + DECK_TEXT)
    output = run_cli("review", "--plain", input="\n3\n").output
    assert output.index("A cell has a membrane.") < output.index("quizapp lab coins") < output.index("Cell 1?")
    assert "You reviewed 1 card" in output
    assert "membrane" not in run_cli("review", "--plain", input="").output


@pytest.mark.parametrize(
    "use_collection",
    [lambda collection: start_review(collection).complete_lesson(), lambda collection: add_card(collection, "Q", "A")],
)
def test_first_launch_ends_with_history_or_own_deck(use_collection):
    with Collection() as collection:
        assert is_first_launch(collection)
        use_collection(collection)
        assert not is_first_launch(collection)
