import os
import shutil
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
import time_machine
from click.testing import CliRunner
from hypothesis import settings

from quizapp.cli.main import cli
from quizapp.collection.collection import Collection
from quizapp.collection.sources.registry import add_path_source
from quizapp.storage.decks import SourceKind, add_source, set_source_removed
from quizapp.storage.lifecycle import open_database

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers():
    """Screen and process tests wait for about half of their time, so each core can run two."""
    return min(2 * (os.process_cpu_count() or 1), 16)


@pytest.fixture(autouse=True)
def data_directory(tmp_path, monkeypatch):
    """A temporary data directory, so that no test touches the user's collection."""
    directory = tmp_path / "quizapp-home"
    monkeypatch.setenv("QUIZAPP_HOME", str(directory))
    monkeypatch.setenv("QUIZAPP_AUTO_OPTIMIZE", "0")  # a background process would outlive the test
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # each subprocess would compile quizapp again
    return directory


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """The path of a migrated database in which the built-in course is removed."""
    path = tmp_path_factory.mktemp("template") / "quizapp.db"
    db = open_database(path, before_migration=print)
    set_source_removed(db, add_source(db, SourceKind.BUILTIN, "builtin"), is_removed=True)
    db.close()
    return path


@pytest.fixture
def collection(data_directory, empty_database):
    """An open collection without cards."""
    data_directory.mkdir(exist_ok=True)
    shutil.copy(empty_database, data_directory / "quizapp.db")
    with Collection() as open_collection:
        yield open_collection


@pytest.fixture
def disable_fsync(collection):
    collection.db.execute_sql("PRAGMA synchronous = OFF")


@pytest.fixture
def add_deck(collection, tmp_path):
    """A function that writes `text` to the deck file `name`, adds it to the collection and returns its path."""

    def write_and_add_deck(text, name="deck.md"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        add_path_source(collection, tmp_path / Path(name).parts[0])
        return path

    return write_and_add_deck


@pytest.fixture
def clock():
    """A fake clock that starts at noon in Berlin on Monday 1 March 2027."""
    with time_machine.travel(datetime(2027, 3, 1, 12, tzinfo=ZoneInfo("Europe/Berlin"))) as traveller:
        yield traveller


@pytest.fixture
def run_cli():
    """A function that invokes the command line in this process."""
    return lambda *args, input=None: CliRunner().invoke(cli, [*map(str, args)], input=input)
