"""An import that is killed or interrupted changes both the deck files and the database, or neither."""

import errno
import os
import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from quizapp.collection.collection import Collection
from quizapp.collection.editing.cards import tag_cards
from quizapp.errors import QuizappError
from tests.formats.anki.driver import list_card_sides, run_import

# Runs an import and exits without any cleanup after the given number of calls to a function.
KILLED_IMPORT_SCRIPT = """
import itertools, os, pkgutil, sys
from quizapp.cli.main import cli

csv_path, owner_name, function_name, call_count = sys.argv[1:]
owner, call_numbers = pkgutil.resolve_name(owner_name), itertools.count(1)
original_function = getattr(owner, function_name)

def call_and_exit(*args, **kwargs):
    result = original_function(*args, **kwargs)
    return result if next(call_numbers) < int(call_count) else os._exit(9)

setattr(owner, function_name, call_and_exit)
cli(["import", csv_path])
"""
MOVE_FUNCTION = ("quizapp.collection.file_transaction", "_move_atomically")
OLD_CSV = "question,answer,deck\nz,0,One\na,1,One\nb,2,One\n"
NEW_CSV = "question,answer,deck\nz,0,One\na,1,One\nb,two,One\nc,3,One\nd,4,Two\n"
OLD_CARDS = [("z", "0"), ("a", "1"), ("b", "2")]
NEW_CARDS = [("z", "0"), ("a", "1"), ("b", "two"), ("c", "3"), ("d", "4")]


@pytest.fixture
def csv_path(collection, tmp_path):
    """A file that was imported as `OLD_CSV` and then changed to `NEW_CSV`."""
    path = tmp_path / "cards.csv"
    path.write_text(OLD_CSV)
    run_import(collection, path)
    path.write_text(NEW_CSV)
    return path


def read_deck_files(paths):
    return {path: path.read_bytes() for path in paths.decks_directory.rglob("*") if path.is_file()}


def run_killed_import(csv_path, owner_name, function_name, call_count):
    command = [sys.executable, "-c", KILLED_IMPORT_SCRIPT, csv_path, owner_name, function_name, str(call_count)]
    assert subprocess.run(command, check=False).returncode == 9


@pytest.mark.parametrize(
    ("kill_point", "expected_cards"),
    [
        (("quizapp.collection.file_transaction:FileTransaction", "stage_file", 1), OLD_CARDS),
        ((*MOVE_FUNCTION, 1), OLD_CARDS),
        ((*MOVE_FUNCTION, 4), OLD_CARDS),
        (("quizapp.collection.transfer.importer", "_get_target_deck_paths", 1), OLD_CARDS),
        (("quizapp.collection.file_transaction", "roll_back_uncommitted_files", 2), NEW_CARDS),
    ],
    ids=["while-staging", "after-first-move", "after-last-move", "before-commit", "after-commit"],
)
def test_killed_import_is_atomic(paths, csv_path, kill_point, expected_cards):
    original_files = read_deck_files(paths)
    run_killed_import(csv_path, *kill_point)
    with closing(Collection()) as collection:
        assert list_card_sides(collection) == expected_cards
        assert (read_deck_files(paths) == original_files) == (expected_cards == OLD_CARDS)
        run_import(collection, csv_path)
        assert list_card_sides(collection) == NEW_CARDS
        assert collection.error_messages == []
    assert sorted(path.name for path in paths.decks_directory.glob("*.md")) == ["One.md", "Two.md"]
    assert not list(paths.directory.glob(".staging*"))


def test_rollback_preserves_file_edited_after_kill(collection, paths, csv_path):
    run_killed_import(csv_path, *MOVE_FUNCTION, call_count=3)
    with (paths.decks_directory / "One.md").open("a") as file:
        file.write("\nQ: local\nA: edit\n")
    run_import(collection, csv_path)
    assert sorted(list_card_sides(collection)) == sorted([*NEW_CARDS, ("local", "edit")])


def test_interrupted_import_changes_nothing(collection, paths, csv_path, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    original_files = read_deck_files(paths)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("quizapp.collection.indexing.reconciler.get_next_card_id", raise_interrupt)
        run_import(collection, csv_path)
    assert read_deck_files(paths) == original_files
    assert list_card_sides(collection) == OLD_CARDS


def test_next_refresh_deletes_files_of_killed_first_import(collection, paths, tmp_path):
    (tmp_path / "cards.csv").write_text(NEW_CSV)
    run_killed_import(tmp_path / "cards.csv", *MOVE_FUNCTION, call_count=3)
    assert read_deck_files(paths)
    assert list_card_sides(collection) == []
    assert read_deck_files(paths) == {}


def test_target_directories_are_flushed_after_renames_and_before_commit(collection, paths, tmp_path, monkeypatch):
    flushed_inodes, original_fsync = set(), os.fsync
    manifest_path = paths.decks_directory / ".imports/1.txt"  # the last file that an import installs

    def record_fsync(descriptor):
        if collection.db.in_transaction and manifest_path.exists():
            flushed_inodes.add(os.fstat(descriptor).st_ino)
        original_fsync(descriptor)

    monkeypatch.setattr(os, "fsync", record_fsync)
    (tmp_path / "cards.csv").write_text(OLD_CSV)
    run_import(collection, tmp_path / "cards.csv")
    assert flushed_inodes >= {
        path.stat().st_ino for path in (paths.directory, paths.decks_directory, manifest_path.parent)
    }


def test_file_saved_during_a_copy_to_another_file_system_is_kept(collection, add_deck, monkeypatch):
    path, original_replace, original_copy = add_deck("Q: a\nA: b\n"), os.replace, shutil.copy2

    def replace_within_file_system(source, target):
        if source.parent.name.startswith(".staging"):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        original_replace(source, target)

    def copy_and_save(source, target):
        original_copy(source, target)
        path.write_text("Q: a\nA: saved\n")

    monkeypatch.setattr(os, "replace", replace_within_file_system)
    monkeypatch.setattr(shutil, "copy2", copy_and_save)
    with pytest.raises(QuizappError, match="meanwhile"):
        tag_cards(collection, [1], ["x"], [])
    assert path.read_text() == "Q: a\nA: saved\n"


def test_failed_copy_to_other_file_system_leaves_deck_files_intact(collection, paths, csv_path, monkeypatch):
    original_files, original_replace = read_deck_files(paths), os.replace

    def replace_within_file_system(source, target):
        if ("decks" in source.parts) != ("decks" in target.parts):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        original_replace(source, target)

    def copy_partially(source, target):
        target.write_bytes(source.read_bytes()[:5])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", replace_within_file_system)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(shutil, "copy2", copy_partially)
        run_import(collection, csv_path)
    assert read_deck_files(paths) == original_files
    run_import(collection, csv_path)
    assert list_card_sides(collection) == NEW_CARDS


@pytest.mark.parametrize("is_source_edited", [False, True])
def test_killed_move_keeps_the_card_in_some_file(collection, add_deck, is_source_edited):
    source, destination = add_deck("Q: a\nA: 1\n\nQ: b\nA: 2\n", "one.md"), add_deck("Q: c\nA: 3\n", "two.md")
    script = KILLED_IMPORT_SCRIPT.replace('["import", csv_path]', '["move", "2", "--to", "two"]')
    assert subprocess.run([sys.executable, "-c", script, "", *MOVE_FUNCTION, "2"], check=False).returncode == 9
    if is_source_edited:
        source.write_text("Q: a\nA: 1\n\n<!-- typed after the crash -->\n")
    collection.refresh()
    assert sorted(list_card_sides(collection)) == [("a", "1"), ("b", "2"), ("c", "3")]
    assert ["Q: b" in path.read_text() for path in (source, destination)] == [not is_source_edited, is_source_edited]


def test_rollback_does_not_depend_on_modification_times(collection, paths, csv_path):
    original_files = read_deck_files(paths)
    run_killed_import(csv_path, *MOVE_FUNCTION, call_count=4)
    for path in read_deck_files(paths):
        os.utime(path, (0, int(path.stat().st_mtime)))  # as a file system with one-second resolution stores it
    collection.refresh()
    assert read_deck_files(paths) == original_files


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="needs the privilege to change a file's owner")
def test_replaced_file_keeps_its_owner_and_group(collection, paths, csv_path):
    os.chown(path := paths.decks_directory / "One.md", 1234, 5678)
    run_import(collection, csv_path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)
