import shutil

import pytest

from quizapp.collection.editing.inbox import add_card
from quizapp.collection.sources.registry import add_path_source
from quizapp.errors import QuizappError
from tests.collection.helpers import get_review_counts, list_deck_names, list_review_counts, parse_suggested_arguments
from tests.support.study import build_numbered_deck_text, rate_card_by_question


@pytest.fixture
def course_directory(collection, add_deck, tmp_path):
    """A directory source with two decks, each with one reviewed card."""
    add_deck(build_numbered_deck_text(1, "One"), "my course/week1.md")
    add_deck(build_numbered_deck_text(1, "Two"), "my course/late/week2.md")
    rate_card_by_question(collection, "One 1?")
    rate_card_by_question(collection, "Two 1?")
    return tmp_path / "my course"


def test_adding_parent_directory_preserves_review_history(collection, tmp_path):
    path = tmp_path / "course" / "deck.md"
    path.parent.mkdir()
    path.write_text(build_numbered_deck_text(2))
    add_path_source(collection, path)
    rate_card_by_question(collection, "Question 1?")
    add_path_source(collection, path.parent)
    add_path_source(collection, path)
    assert list_deck_names(collection) == ["course", "course::deck"]
    assert list_review_counts(collection) == [1, 0]


def test_adding_parent_directory_keeps_source_in_hidden_subdirectory(collection, add_deck, tmp_path):
    hidden_path = tmp_path / "all" / ".private" / "deck.md"
    hidden_path.parent.mkdir(parents=True)
    hidden_path.write_text(build_numbered_deck_text(1, "Hidden"))
    add_path_source(collection, hidden_path)
    add_deck(build_numbered_deck_text(1), "all/deck.md")
    assert len(get_review_counts(collection)) == 2


@pytest.mark.parametrize(
    ("file_name", "text", "expected_message"),
    [
        ("missing.md", None, "no file or directory"),
        ("prose.md", "Only prose.", "No cards were found"),
        ("table.csv", "a,b", "quizapp import"),
    ],
)
def test_failed_add_leaves_sources_unchanged(collection, tmp_path, file_name, text, expected_message):
    if text:
        (tmp_path / file_name).write_text(text)
    original_sources = dict(collection.sources_by_id)
    with pytest.raises(QuizappError, match=expected_message):
        add_path_source(collection, tmp_path / file_name)
    assert collection.sources_by_id == original_sources


def test_adding_moved_directory_removes_old_source(collection, tmp_path):
    old_directory = tmp_path / "old"
    old_directory.mkdir()
    (old_directory / "deck.md").write_text(build_numbered_deck_text(2))
    add_path_source(collection, old_directory)
    add_path_source(collection, old_directory.rename(tmp_path / "new"))
    assert list_deck_names(collection) == ["new", "new::deck"]
    assert collection.error_messages == []


def test_missing_source_is_still_reported_after_adding_unrelated_source(collection, add_deck, tmp_path):
    add_deck(build_numbered_deck_text(2, "a"), "usb-drive/deck.md").parent.rename(tmp_path / "unmounted")
    add_deck(build_numbered_deck_text(2, "b"), "other/deck.md")
    [error_message] = collection.error_messages
    assert "usb-drive" in error_message


@pytest.mark.parametrize(
    ("name_template", "expected_questions"),
    [("my course", []), ("{}", []), ("week1", ["Two 1?"]), ("{}/week1.md", ["Two 1?"]), ("late", ["One 1?"])],
)
def test_printed_command_undoes_removal(collection, course_directory, run_cli, name_template, expected_questions):
    result = run_cli("remove", name_template.format(course_directory))
    for path in course_directory.rglob("*.md"):
        path.write_text(path.read_text() + "\n")
    assert list(get_review_counts(collection)) == expected_questions
    assert len(list(course_directory.rglob("*.md"))) == 2
    run_cli(*parse_suggested_arguments(result.stdout))
    assert get_review_counts(collection) == {"One 1?": 1, "Two 1?": 1}


def test_adding_removed_file_restores_only_that_file(collection, course_directory, run_cli):
    run_cli("remove", "week1")
    run_cli("remove", "week2")
    run_cli("add", course_directory / "week1.md")
    assert get_review_counts(collection) == {"One 1?": 1}


@pytest.mark.parametrize("name_template", ["my course", "{}"])
def test_deleted_directory_can_be_removed(collection, course_directory, run_cli, name_template):
    shutil.rmtree(course_directory)
    assert "2 cards archived" in run_cli("remove", name_template.format(course_directory)).stdout
    assert get_review_counts(collection) == {}
    assert collection.error_messages == []


def test_deleted_file_can_be_removed_by_deck_name(add_deck, run_cli):
    add_deck('---\nname = "Verbs"\n---\n' + build_numbered_deck_text(1)).unlink()
    assert "1 card archived" in run_cli("remove", "verbs").stdout


@pytest.mark.parametrize("name_template", ["", "weak1", "{}/..", "{}/missing.md"])
def test_unknown_name_removes_nothing(collection, course_directory, run_cli, name_template):
    assert run_cli("remove", name_template.format(course_directory)).exit_code == 1
    assert len(get_review_counts(collection)) == 2


def test_builtin_source_keeps_review_history_when_removed_and_added(collection, run_cli):
    run_cli("add", "builtin")
    first_question = next(iter(get_review_counts(collection)))
    rate_card_by_question(collection, first_question)
    assert "quizapp add builtin" in run_cli("remove", "Generalisation").stdout
    assert get_review_counts(collection) == {}
    run_cli("add", "builtin")
    assert get_review_counts(collection)[first_question] == 1


def test_adding_card_leaves_removed_inbox_restorable(collection, run_cli):
    add_card(collection, "a", "b")
    rate_card_by_question(collection, "a")
    restore_arguments = parse_suggested_arguments(run_cli("remove", "inbox").stdout)
    run_cli("note", "c", "d")
    assert get_review_counts(collection) == {"c": 0}
    run_cli(*restore_arguments)
    assert get_review_counts(collection) == {"a": 1, "c": 0}
