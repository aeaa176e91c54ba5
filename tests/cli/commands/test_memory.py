import json
from contextlib import closing
from datetime import timedelta

import pytest

from quizapp.scheduling.fsrs import DEFAULT_PARAMETERS
from quizapp.scheduling.memory_columns import build_history_columns
from quizapp.scheduling.optimizer import compute_log_loss
from quizapp.storage.memory_columns import read_memory_columns
from quizapp.study import memory_fitting
from quizapp.study.memory import load_memory_model
from tests.benchmarks.memory import build_collections
from tests.support.memory import fit_in_anki, log_simulated_reviews
from tests.support.study import build_numbered_deck_text


@pytest.fixture
def run_json(run_cli, collection):
    return lambda *arguments: json.loads(run_cli(*arguments, "--json").stdout)


def test_optimize_keeps_the_defaults_for_an_empty_log(run_cli, run_json):
    result = run_json("optimize")
    assert tuple(result.pop("parameters")) == DEFAULT_PARAMETERS
    assert result == {
        "adopted": False,
        "log_loss_before": None,
        "log_loss_after": None,
        "reviews": 0,
        "held_out_reviews": 0,
    }
    assert "a fit needs 400 reviews, and the log has 0" in run_cli("optimize").stdout


def test_optimize_fits_an_imported_history_as_well_as_anki(collection, run_cli, run_json, tmp_path):
    with closing(build_collections(tmp_path, 3000)) as anki:
        anki_parameters = fit_in_anki(anki)
    run_cli("import", tmp_path / "all.apkg")
    result = run_json("optimize")
    assert result["adopted"]
    assert load_memory_model(collection).parameters == tuple(result["parameters"])
    history = build_history_columns(read_memory_columns(collection.db), collection.today)
    loss, anki_loss = (
        compute_log_loss(history, parameters, history.elapsed_days > 0)
        for parameters in (result["parameters"], anki_parameters)
    )
    assert loss < anki_loss + 0.002
    assert "Kept the current parameters" in run_cli("optimize").stdout


def test_only_a_study_command_starts_the_background_optimizer(collection, add_deck, run_cli, monkeypatch):
    commands = []
    monkeypatch.setattr(memory_fitting, "Popen", lambda command, **_: commands.append(command))
    add_deck(build_numbered_deck_text(150))
    log_simulated_reviews(collection, 1000)
    run_cli("answer", 1, "good")  # disabled by the environment
    monkeypatch.delenv("QUIZAPP_AUTO_OPTIMIZE")
    run_cli("due")
    assert not commands
    run_cli("answer", 2, "good")
    assert len(commands) == 1


def test_cards_and_stats_report_the_estimates(add_deck, run_cli, run_json, clock):
    add_deck(build_numbered_deck_text(4))
    for card_id, rating in [(2, "easy"), (3, "good"), (4, "good")]:
        run_cli("answer", card_id, rating)
    clock.shift(timedelta(days=10))
    run_cli("answer", 4, "again")
    cards = run_json("cards", "--sort", "recall")
    assert [card["id"] for card in cards] == [4, 3, 2, 1]
    assert [[card[key] for key in ("recall", "stability", "difficulty", "known")] for card in cards[1:]] == [
        pytest.approx([0.7744, 2.3065, 2.1181, False], abs=1e-4),
        pytest.approx([0.8867, 8.2956, 1, True], abs=1e-4),
        [None, None, None, False],
    ]
    memory = run_json("stats")["memory"]
    assert [item["answers"] for item in memory.pop("calibration")] == [0, 0, 1, 0, 0, 0]
    mean_recall = (0 + 0.7744 + 0.8867) / 3  # the card that was just missed counts 0
    expected = {"known": 1, "studied": 3, "recall": mean_recall, "predicted": 0.7744, "actual": 0, "answers": 1}
    assert memory == pytest.approx(expected, abs=1e-4)
    assert "1 of 4 cards known (estimate)" in run_cli("stats").stdout
