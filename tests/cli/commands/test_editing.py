import json

import pytest


@pytest.fixture
def list_cards(add_deck, run_cli):
    """A function that returns the given JSON fields of each card. The collection starts with three cards."""
    add_deck('---\nname = "Spanish::Words"\n---\nQ: perro\n@reverse\nA: dog\n\nQ: gato\nA: cat\n')
    return lambda *keys: [tuple(map(card.get, keys)) for card in json.loads(run_cli("cards", "--json").stdout)]


def test_tag_command_includes_siblings(list_cards, run_cli):
    assert run_cli("tag", "gato", "--add", "a", "--add", "b").stdout == "Changed the tags of 1 card.\n"
    run_cli("answer", 1, "easy")
    result = run_cli("tag", "-is:new", "or", "tag:a", "--add", "c", "--remove", "a")
    assert result.stdout == "Changed the tags of 3 cards, including 1 sibling.\n"
    assert list_cards("tags") == [(["c"],), (["c"],), (["b", "c"],)]


def test_move_command_creates_the_deck(list_cards, run_cli):
    assert run_cli("move", "gato", "--to", "Pets").stdout == "Moved 1 card to the new deck Pets.\n"
    assert run_cli("move", "perro", "--to", "pets").stdout == "Moved 2 cards to Pets.\n"
    assert list_cards("id", "deck") == [(3, "Pets"), (1, "Pets"), (2, "Pets")]


@pytest.mark.parametrize("arguments", [["gato"], ["", "--yes"], ["--yes"], ["tag:", "--yes"], ["zebra", "--yes"]])
def test_delete_command_needs_a_match_and_a_confirmation(list_cards, run_cli, arguments):
    assert run_cli("delete", *arguments, input="y\n").exit_code == 1
    assert len(list_cards("id")) == 3


def test_delete_command_deletes_the_matches(list_cards, run_cli):
    assert run_cli("delete", "perro", "--yes").stdout.startswith("Deleted 2 cards.")
    assert list_cards("question") == [("gato",)]


@pytest.mark.parametrize(
    ("deck", "name", "expected"),
    [
        ("Words", "New", "Spanish::New"),
        ("Spanish::Words", "New", "New"),
        ("Words", "A::B", "A::B"),
        ("Spanish", "S", "S::Words"),
    ],
)
def test_rename_command_replaces_the_name_as_typed(list_cards, run_cli, deck, name, expected):
    assert run_cli("rename", deck, name).exit_code == 0
    assert set(list_cards("deck")) == {(expected,)}


def test_note_command_takes_tags_a_reverse_and_a_linked_path(list_cards, run_cli, tmp_path):
    run_cli("note", "pez", "fish", "--tag", "a", "--tag", "b", "--reverse", "--deck", tmp_path / "deck.md")
    assert list_cards("deck", "question", "tags")[3:] == [
        ("Spanish::Words", "pez", ["a", "b"]),
        ("Spanish::Words", "fish", ["a", "b"]),
    ]


def test_builtin_course_needs_the_copy_option(run_cli):
    assert "--copy" in run_cli("rename", "Generalisation", "Theory").stderr
    assert run_cli("rename", "Generalisation", "Theory", "--copy").stdout.endswith(
        "Renamed Generalisation to Theory.\n"
    )
    assert {card["deck"].partition("::")[0] for card in json.loads(run_cli("cards", "--json").stdout)} == {"Theory"}


def test_help_groups_the_commands_by_task(run_cli):
    sections = run_cli("--help").stdout.split("\n\n")
    assert all(
        f"\n  {name} " in next(filter(lambda text: text.startswith("Manage cards:"), sections))
        for name in ("tag", "move")
    )
