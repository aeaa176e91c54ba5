"""Operations that write, each killed at 20 random points."""

import json
import random
import shutil

import pytest

from quizapp.collection.collection import Collection
from quizapp.collection.sources.registry import add_path_source
from quizapp.scheduling.state import Rating
from quizapp.storage.lifecycle import open_database
from quizapp.storage.schema import metadata
from tests.integration.reliability.processes import ChildProcess, query_database, run_cli_job
from tests.support.study import build_numbered_deck_text, complete_review, start_review

KILL_COUNT = 20


@pytest.fixture
def kill_repeatedly(data_directory, tmp_path):
    """A generator function that runs `job` on a fresh copy of the data, kills it and yields its reports."""

    def run_and_kill(job, *args):
        data_directory.mkdir(exist_ok=True)
        initial_directory = shutil.copytree(data_directory, tmp_path / "untouched")
        complete_run = ChildProcess(data_directory, job, *args)
        complete_run.collect_reports()
        rng = random.Random(1)
        for _ in range(KILL_COUNT):
            shutil.rmtree(data_directory)
            shutil.copytree(initial_directory, data_directory)
            yield ChildProcess(data_directory, job, *args).kill_after(rng.uniform(0, complete_run.elapsed_seconds))
            assert query_database(data_directory, "PRAGMA integrity_check") == [("ok",)]
            assert query_database(data_directory, "PRAGMA foreign_key_check") == []

    return run_and_kill


@pytest.fixture
def get_review_counts(run_cli):
    """A function that returns each question and its review count, as a new launch reads them."""

    def list_review_counts():
        result = run_cli("cards", "--json")
        assert result.exit_code == 0, result.stderr
        return [(card["question"], card["reviews"]) for card in json.loads(result.stdout)]

    return list_review_counts


def review_all_cards(report):
    with Collection() as collection:
        session = start_review(collection, new_limit=1000)
        while session.current_card:
            session.rate_card(Rating.GOOD)
            report("saved")


def test_kill_during_review_keeps_acknowledged_reviews(
    collection, add_deck, kill_repeatedly, get_review_counts, data_directory
):
    add_deck(build_numbered_deck_text(150))
    collection.close()
    interrupted_count = 0
    for acknowledgments in kill_repeatedly(review_all_cards):
        saved = sum(reviews for _, reviews in get_review_counts())
        assert saved - len(acknowledgments) in (0, 1)
        assert query_database(data_directory, "SELECT count(*) FROM events") == [(saved,)]
        interrupted_count += 0 < saved < 150
    assert interrupted_count


def test_kill_during_indexing_keeps_history(collection, add_deck, kill_repeatedly, get_review_counts):
    path = add_deck(build_numbered_deck_text(60, "What is item"))
    complete_review(start_review(collection))
    collection.close()
    path.write_text(build_numbered_deck_text(90, "What is the item"))
    for _ in kill_repeatedly(run_cli_job, "due"):
        assert get_review_counts() == [(f"What is the item {n}?", int(n <= 20)) for n in range(1, 91)]


def test_import_is_atomic(collection, add_deck, kill_repeatedly, get_review_counts, run_cli, tmp_path):
    add_deck(build_numbered_deck_text(3))
    complete_review(start_review(collection))
    collection.close()
    csv_path = tmp_path / "words.csv"
    csv_path.write_text("front,back\n" + "".join(f"word {n},meaning {n}\n" for n in range(1000)))
    before = get_review_counts()
    after = before + [(f"word {n}", 0) for n in range(1000)]
    for finished in kill_repeatedly(run_cli_job, "import", csv_path):
        assert get_review_counts() in ([after] if finished else [before, after])
        assert run_cli("import", csv_path).exit_code == 0
        assert get_review_counts() == after


def open_and_migrate(report, path):
    open_database(path, before_migration=print).close()


def test_migration_is_atomic(kill_repeatedly, data_directory):
    for _ in kill_repeatedly(open_and_migrate, data_directory / "quizapp.db"):
        tables = {name for (name,) in query_database(data_directory, "SELECT tbl_name FROM sqlite_master")}
        assert tables in (set(), {*metadata.tables, "alembic_version"})
        open_and_migrate(None, data_directory / "quizapp.db")


def test_restore_is_atomic(collection, kill_repeatedly, get_review_counts, run_cli, tmp_path):
    collection.close()
    run_cli("note", "First?", "1")
    run_cli("answer", 1, "good")
    assert run_cli("backup", tmp_path / "saved.zip").exit_code == 0
    saved = get_review_counts()
    run_cli("note", "Second?", "2")
    run_cli("answer", 2, "good")
    current = get_review_counts()
    assert (len(saved), len(current)) == (1, 2)
    for finished in kill_repeatedly(run_cli_job, "restore", tmp_path / "saved.zip"):
        assert get_review_counts() in ([saved] if finished else [saved, current])


def test_bulk_move_is_atomic(collection, kill_repeatedly, run_cli, data_directory):
    # Inside the data directory, so that each run starts from the same files.
    (data_directory / "linked").mkdir()
    for name in ("one", "two", "three"):
        (data_directory / f"linked/{name}.md").write_text(build_numbered_deck_text(150, name))
    add_path_source(collection, data_directory / "linked")
    complete_review(start_review(collection))
    collection.close()

    def read_state():
        cards = json.loads(run_cli("cards", "--json").stdout)
        files = {path.name: path.read_bytes() for path in data_directory.rglob("*.md")}
        return [(card["id"], card["deck"], card["question"], card["due"]) for card in cards], files

    before = read_state()
    states = [read_state() for _ in kill_repeatedly(run_cli_job, "move", "1", "--to", "New")]
    assert run_cli("move", "1", "--to", "New").exit_code == 0
    after = read_state()
    assert before != after
    assert all(state in (before, after) for state in states)
