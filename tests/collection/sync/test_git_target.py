import subprocess

import pytest

from quizapp.collection.editing.cards import add_block
from quizapp.collection.sources.clones import add_git_source
from quizapp.collection.sync.git_target import GitTarget
from quizapp.errors import QuizappError
from tests.collection.helpers import FRANCE_CARD, GitRepository


@pytest.fixture
def repository(tmp_path):
    subprocess.run(["git", "init", "--quiet", "--bare", path := tmp_path / "remote.git"], check=True)
    return path


def test_a_bare_repository_brings_the_collection_to_a_new_device(network, repository):
    network.target = repository
    laptop, desktop = network.create_device(), network.create_device()
    add_block(laptop.collection, FRANCE_CARD, "Capitals")
    laptop.review_card("What is the capital of France?")
    laptop.sync()
    desktop.sync()
    desktop.review_card("What is the capital of France?")
    desktop.sync()
    laptop.sync()
    assert laptop.read_snapshot() == desktop.read_snapshot()
    assert laptop.count_reviews() == 2
    assert [path.name for path in (repository / "refs/heads").iterdir()] == ["quizapp-sync"]


def test_a_push_that_loses_a_race_is_repeated(repository, tmp_path):
    first, second = (GitTarget(repository.as_uri(), tmp_path / name) for name in ("first", "second"))
    assert first.list_files() == second.list_files() == {}
    first.write_file("a/old.qsync", b"old")
    first.commit_changes()
    second.write_file("b/other.qsync", b"\0other")
    second.commit_changes()
    first.write_file("a/new.qsync", b"new")
    first.delete_file("a/old.qsync")
    first.commit_changes()
    (tmp_path / "second/refs/heads/quizapp-sync.lock").touch()  # as a killed fetch leaves it
    contents = {name: second.read_file(name) for name in second.list_files()}
    assert contents == {"a/new.qsync": b"new", "b/other.qsync": b"\0other"}


def test_reviews_stay_unsent_after_a_rejected_push(network, repository):
    network.target = repository
    device = network.create_device(FRANCE_CARD)
    device.review_card("What is the capital of France?")
    subprocess.run(["git", "-C", repository, "config", "receive.maxInputSize", "1"], check=True)
    with pytest.raises(QuizappError, match="git failed"):
        device.sync()
    subprocess.run(["git", "-C", repository, "config", "--unset", "receive.maxInputSize"], check=True)
    assert device.sync().sent_counts["reviews"] == 1


def test_one_sync_clones_a_git_source_and_applies_its_reviews(network, tmp_path):
    (course := GitRepository(tmp_path / "course")).commit_deck(FRANCE_CARD)
    laptop, desktop = network.create_device(), network.create_device()
    add_git_source(laptop.collection, course.url)
    laptop.review_card("What is the capital of France?")
    laptop.sync()
    report = desktop.sync()
    assert (report.received_counts["reviews"], report.waiting_counts) == (1, {})
    assert desktop.read_snapshot() == laptop.read_snapshot()


def test_the_cache_does_not_store_the_url_even_if_reflogs_are_enabled(repository, tmp_path, monkeypatch):
    (config_path := tmp_path / "gitconfig").write_text("[core]\nlogAllRefUpdates = always\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config_path))
    target = GitTarget(repository.as_uri(), tmp_path / "cache")
    target.list_files()
    target.write_file("a/file.qsync", b"content")
    target.commit_changes()
    assert list(target.list_files()) == ["a/file.qsync"]
    cached_paths = [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert [path for path in cached_paths if repository.name.encode() in path.read_bytes()] == []
