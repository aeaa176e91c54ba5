import json
from pathlib import Path

import pytest

from quizapp.scheduling.state import Rating
from tests.collection.helpers import list_review_counts
from tests.support.editors import install_fake_editor
from tests.support.study import (
    build_numbered_deck_text,
    complete_review,
    rate_card_by_question,
    start_review,
)


def test_edit_command_opens_deck_file_or_card_line(add_deck, run_cli, monkeypatch, tmp_path):
    path = add_deck(build_numbered_deck_text(3), "a $b; c.md")
    get_editor_calls = install_fake_editor(monkeypatch, tmp_path, ("Answer 2", "Two"))
    assert run_cli("edit", "a $b; c").stdout == "Cards: 1 changed.\n"
    assert run_cli("edit", "--card", 3).stdout == "No card changed.\n"
    assert get_editor_calls() == [[str(path)], ["+7", str(path)]]


def test_builtin_course_is_editable_only_as_copy(run_cli, monkeypatch, tmp_path, paths):
    get_editor_calls = install_fake_editor(monkeypatch, tmp_path, ("\nQ:", "\nQ: Local\nA: edit\n\nQ:"))
    run_cli("answer", 1, "good")
    result = run_cli("edit", "--card", 1)
    assert result.exit_code == 1
    assert "--copy" in result.stderr
    assert get_editor_calls() == []
    assert "Cards: 1 added." in run_cli("edit", "--card", 1, "--copy").stdout
    [(_, edited_path)] = get_editor_calls()
    assert Path(edited_path).parent == paths.decks_directory / "Generalisation"
    cards = json.loads(run_cli("cards", "--json").stdout)
    assert [card["id"] for card in cards if card["reviews"]] == [1]


def test_plain_review_can_edit_and_add_cards(collection, add_deck, run_cli, monkeypatch, tmp_path):
    add_deck(build_numbered_deck_text(2))
    install_fake_editor(monkeypatch, tmp_path, ("Answer 1", "Corrected"))
    result = run_cli("review", "--plain", input="\ne\na\nHund\ndog\n3\n")
    output_before_edit, output_after_edit = result.stdout.split("Cards: 1 changed.")
    assert "Answer 1" in output_before_edit
    assert "Corrected" in output_after_edit
    assert list_review_counts(collection) == [1, 0, 0]


@pytest.mark.parametrize(("new_answer", "expected_rating"), [(42, Rating.GOOD), (43, Rating.AGAIN)])
def test_response_is_regraded_after_answer_is_edited(collection, add_deck, new_answer, expected_rating):
    path = add_deck("Q: Six sevens?\n@count 41\n")
    session = start_review(collection)
    session.current_card.attempt.submit_response("42")
    path.write_text(f"Q: Six sevens?\n@count {new_answer}\n")
    session.reload_decks()
    assert session.current_card.attempt.is_finished
    assert session.current_card.attempt.suggested_rating == expected_rating


def test_review_session_skips_deleted_cards(collection, add_deck):
    path = add_deck(build_numbered_deck_text(4))
    session = start_review(collection)
    path.write_text("Q: Question 2?\nA: Answer 2\n\nQ: Question 4?\nA: Answer 4\n")
    assert str(session.reload_decks()) == "Cards: 2 archived."
    assert complete_review(session) == ["Question 2?", "Question 4?"]


def test_card_edited_during_relearning_needs_only_one_more_review(collection, add_deck, clock):
    path = add_deck(build_numbered_deck_text(1))
    rate_card_by_question(collection, "Question 1?", Rating.AGAIN)
    session = start_review(collection)
    path.write_text("Q: Question 1?\nA: Corrected\n")
    session.reload_decks()
    assert complete_review(session) == ["Question 1?"]
    assert complete_review(start_review(collection)) == []
