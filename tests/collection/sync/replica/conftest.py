import shutil
from contextlib import ExitStack

import pytest

from quizapp.collection.collection import Collection
from quizapp.config import DataPaths
from tests.collection.sync.replica.devices import Device


@pytest.fixture
def create_device(tmp_path, empty_database, monkeypatch):
    """A function that returns a new device: an empty one, or a copy of the data directory of `original`."""
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    published_payloads = []
    with ExitStack() as exit_stack:

        def create(name, original=None):
            paths = DataPaths(tmp_path / name)
            if original:
                original.collection.db.execute_sql("PRAGMA wal_checkpoint(TRUNCATE)")
                ignore = shutil.ignore_patterns("session-*", "*-shm", "*-wal")
                shutil.copytree(original.collection.paths.directory, paths.directory, ignore=ignore)
            else:
                paths.directory.mkdir()
                shutil.copy(empty_database, paths.database_path)
            collection = Collection(paths)
            exit_stack.callback(collection.close)
            collection.db.execute_sql("PRAGMA synchronous = OFF")
            return Device(collection, published_payloads)

        yield create


@pytest.fixture
def laptop(create_device):
    return create_device("laptop")


@pytest.fixture
def desktop(create_device):
    return create_device("desktop")
