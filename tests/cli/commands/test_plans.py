import json

import pytest

from tests.support.study import build_numbered_deck_text


def test_budget_is_set_kept_changed_and_removed(add_deck, run_cli, clock):
    add_deck(build_numbered_deck_text(100))
    assert json.loads(run_cli("plan", "--json").stdout) == []

    def run_plan(*options):
        [plan] = json.loads(run_cli("plan", "deck", *options, "--json").stdout)
        return plan

    plan = run_plan("--exam", "+4", "--minutes", "10")
    assert plan | {"deck": "deck", "exam_date": "2027-03-05", "coverage": 0, "recall_if_idle": 0} == plan
    assert 0.4 < plan["expected_recall"] < 0.64  # four days of 16 new cards
    assert [day["day"] for day in plan["days"]] == [f"2027-03-0{number}" for number in range(1, 6)]
    assert json.loads(run_cli("due", "--json").stdout)["new"] == plan["days"][0]["new"] == 16
    assert "36 cards will still be unseen on exam day" in run_cli("plan").stdout
    assert run_plan("--exam", "+5")["minutes_per_day"] == 10
    assert run_plan("--minutes", "30")["exam_date"] == "2027-03-06"
    assert run_plan("--minutes", "none")["minutes_per_day"] is None
    assert json.loads(run_cli("plan", "--clear", "--json").stdout) == []


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        *((f"deck --exam +5 --minutes {text}", "from 1 to 1440") for text in ("0", "-5", "1441", "2.5", "nan")),
        ("deck --minutes 20", "an exam date is required"),
        ("--minutes 20", "Specify the deck"),
        ("deck --minutes 20 --clear", "either --minutes or --clear"),
    ],
)
def test_invalid_budget_is_rejected(add_deck, run_cli, arguments, expected_message):
    add_deck(build_numbered_deck_text(1))
    result = run_cli("plan", *arguments.split())
    assert result.exit_code
    assert expected_message in result.stderr
    assert "no plan" in run_cli("plan").stdout


def test_deck_without_its_own_plan_is_distinguished_from_no_plan(add_deck, run_cli, clock):
    add_deck(build_numbered_deck_text(1))
    add_deck(build_numbered_deck_text(1, "Other"), "other.md")
    assert "There is no plan" in run_cli("plan", "other").stdout
    run_cli("plan", "deck", "--exam", "+5")
    assert "other has no plan of its own" in run_cli("plan", "other").stdout
