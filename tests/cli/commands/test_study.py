import json

import pytest


def test_first_launch_loads_builtin_course(run_cli):
    result = run_cli("due", "--json")
    counts = json.loads(result.stdout)
    assert (counts["due"], counts["new"], counts["backlog"], result.stderr) == (0, 20, 0, "")
    assert counts["decks"][0]["deck"] == "Generalisation"


def test_add_answer_and_cards_round_trip(collection, run_cli, tmp_path, clock):
    deck_path = tmp_path / "pets.md"
    deck_path.write_text("## Dogs\n\nQ: Hund?\n@tags de\nA: *dog*\n\nQ: Broken\n")
    add_result = run_cli("add", deck_path)
    assert "1 added" in add_result.stdout
    assert f"{deck_path}:7:" in add_result.stderr
    [card] = json.loads(run_cli("cards", "--json").stdout)
    assert card["due"] is None
    assert run_cli("answer", card["id"], "easy").exit_code == 0
    [card] = json.loads(run_cli("cards", "--json").stdout)
    expected_fields = {
        "deck": "pets",
        "topic": "Dogs",
        "kind": "basic",
        "tags": ["de"],
        "suspended": False,
        "question": "Hund?",
        "answer": "*dog*",
        "due": "2027-03-07",
        "lapses": 0,
        "repetitions": 2,
        "ease": 2.6,
        "interval": 6,
        "reviews": 1,
    }
    assert card.items() >= expected_fields.items()


@pytest.mark.parametrize(("expression", "expected"), [("finite_n(500, 0.1, 0.01)", "576"), ("-2^2", "-4")])
def test_calc_prints_result(run_cli, expression, expected):
    assert run_cli("calc", expression).stdout.replace("−", "-") == f"{expected}\n"


def test_due_lists_each_decks_part_and_omits_unstarted_course(run_cli, tmp_path):
    for name in ("a", "b"):
        (path := tmp_path / f"zoo/{name}.md").parent.mkdir(exist_ok=True)
        path.write_text("".join(f"Q: {name}{number}?\nA: {number}\n\n" for number in range(15)))
    run_cli("add", tmp_path / "zoo")
    output = " ".join(run_cli("due").stdout.split())
    assert "0 due and 20 new today. Due New Deck 0 20 zoo 0 15 a 0 5 b The built-in course is not started." in output
