import errno
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from functools import partial
from itertools import count
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from quizapp.collection import restore
from quizapp.collection.collection import Collection
from quizapp.collection.editing.inbox import is_user_owned_deck
from quizapp.collection.restore import restore_backup
from tests.collection.helpers import GitRepository, parse_suggested_arguments
from tests.support.terminal import TerminalProcess

PAGE_SIZE_BYTES = 4096


class SimulatedKill(BaseException):
    """Stands in for SIGKILL: no `except Exception` catches it."""


@pytest.fixture
def read_state(run_cli):
    """A function that returns the user-visible state: cards, statistics and settings."""

    def read_command_outputs():
        results = [run_cli("cards", "--json"), run_cli("stats", "--json"), run_cli("config", "new_per_day")]
        assert [result.exit_code for result in results] == [0, 0, 0], results[0].stderr
        return [result.stdout for result in results]

    return read_command_outputs


def modify_collection(run_cli, paths):
    """Change the database, the settings and a managed deck."""
    run_cli("answer", 2, "easy")
    run_cli("config", "new_per_day", "9")
    with (paths.decks_directory / "inbox.md").open("a") as file:
        file.write("Q: Later?\nA: Yes\n")


def corrupt_table(database_path, table_name="events"):
    """Overwrite the root page of `table_name`, which opening the database does not read."""
    with closing(sqlite3.connect(database_path)) as connection:
        [(root_page,)] = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table_name])
    with database_path.open("r+b") as file:
        file.seek((root_page - 1) * PAGE_SIZE_BYTES)
        file.write(b"\xff" * PAGE_SIZE_BYTES)


def write_member(archive_path, name, content=b"x"):
    """Add or replace the member `name` of the zip file `archive_path`."""
    with ZipFile(archive_path) as archive:
        comment, members = archive.comment, {member: archive.read(member) for member in archive.namelist()}
    with ZipFile(archive_path, "w", ZIP_DEFLATED) as archive:
        archive.comment = comment
        for member_name, member_content in (members | {name: content}).items():
            archive.writestr(member_name, member_content)


def execute_in_archive(archive_path, sql):
    """Run `sql` on the database inside `archive_path`."""
    database_path = archive_path.with_suffix(".db")
    with ZipFile(archive_path) as archive:
        database_path.write_bytes(archive.read("quizapp.db"))
    with closing(sqlite3.connect(database_path)) as connection:
        connection.executescript(sql)
    write_member(archive_path, "quizapp.db", database_path.read_bytes())


def flip_byte(path):
    content = bytearray(path.read_bytes())
    content[300] ^= 0xFF
    path.write_bytes(content)


def read_directory_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def test_restore_into_empty_directory_reproduces_collection(backup_path, run_cli, read_state, paths):
    expected_state = read_state()
    shutil.rmtree(paths.directory)
    assert run_cli("restore", backup_path).stdout == f"Restored {backup_path}\n"
    assert read_state() == expected_state
    assert (paths.decks_directory / ".imports/manifest").read_text() == "manifest content"


def test_missing_path_sources_are_restored_as_copies(backup_path, run_cli, read_state, paths, tmp_path):
    expected_state = read_state()
    shutil.rmtree(paths.directory)
    (tmp_path / "zoo").rename(tmp_path / "elsewhere")
    (tmp_path / "sîngle.md").unlink()
    assert f"{tmp_path / 'zoo'} is not on this machine" in run_cli("restore", backup_path).stdout
    assert read_state() == expected_state
    copied_names = {path.name for path in (paths.decks_directory / "restored").rglob("*.*")}
    assert copied_names == {"ants.md", "a nest.png", "sîngle.md"}

    run_cli("remove", "zoo")
    run_cli("add", tmp_path / "elsewhere")
    [card] = json.loads(run_cli("cards", '"ant 2"', "--json").stdout)
    assert (card["deck"], card["interval"]) == ("elsewhere::ants", 6)


def test_git_source_is_restored_without_its_repository(collection, run_cli, read_state, paths, tmp_path):
    upstream = GitRepository(tmp_path / "course")
    upstream.commit_deck("Q: Cloned?\nA: Yes\n")
    collection.close()
    run_cli("add", upstream.url)
    run_cli("answer", 1, "good")
    run_cli("backup", tmp_path / "saved.zip")
    expected_state = read_state()
    shutil.rmtree(paths.directory)
    run_cli("restore", tmp_path / "saved.zip")
    assert read_state() == expected_state
    assert [path.name for path in paths.clones_directory.glob("*/*")] == ["deck.md"]


def test_pre_restore_backup_undoes_restore(backup_path, run_cli, read_state, paths):
    backed_up_state = read_state()
    modify_collection(run_cli, paths)
    modified_state = read_state()
    result = restore_backup(paths, backup_path)
    assert read_state() == backed_up_state != modified_state
    run_cli("restore", result.pre_restore_backup_path)
    assert read_state() == modified_state


def test_invalid_setting_does_not_block_restore(backup_path, run_cli):
    write_member(backup_path, "config.toml", "new_per_day = -1")
    assert run_cli("restore", backup_path).exit_code == 0
    assert "new_per_day must be" in run_cli("due").stderr


def test_corruption_found_in_tui_exits_with_restore_command(populated_collection, run_cli, paths):
    run_cli("due")
    corrupt_table(paths.database_path, "tallied")
    with TerminalProcess([sys.executable, "-m", "quizapp"]) as terminal:
        terminal.wait_for_text("All decks")
        terminal.send_keys("p")
        terminal.wait_for_text(f"\n  quizapp restore {paths.backups_directory}/")


def test_files_excluded_from_backups_are_preserved(backup_path, paths):
    (paths.decks_directory / ".git").mkdir()
    (paths.decks_directory / ".git/HEAD").write_text("ref")
    result = restore_backup(paths, backup_path)
    assert (result.replaced_data_directory / "decks/.git/HEAD").read_text() == "ref"


@pytest.mark.skipif(sys.platform != "linux", reason="other platforms reject these file names")
@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9.md"), "a\\..\\b.md", "unreadable.md"], ids=ascii)
def test_file_skipped_by_backup_is_listed_and_survives_restore(backup_path, run_cli, paths, monkeypatch, name):
    original_write = ZipFile.write

    def write_unless_unreadable(archive, path, member_name):  # permission bits do not restrict root
        if path.name == "unreadable.md":
            raise PermissionError(errno.EACCES, "Permission denied")
        original_write(archive, path, member_name)

    monkeypatch.setattr(ZipFile, "write", write_unless_unreadable)
    (paths.decks_directory / name).write_text("only copy")
    expected_name = os.fsencode(name).decode(errors="replace")
    assert run_cli("backup", backup_path, "--force").stderr.endswith(f":\n  {paths.decks_directory / expected_name}\n")
    result = restore_backup(paths, backup_path)
    assert (result.replaced_data_directory / "decks" / name).read_text() == "only copy"


def test_complete_backup_needs_no_replaced_directory(backup_path, run_cli, paths):
    assert run_cli("backup").stderr == ""
    assert restore_backup(paths, backup_path).replaced_data_directory is None


def test_repeated_restores_delete_no_backup(backup_path, run_cli, read_state, paths):
    modify_collection(run_cli, paths)
    original_state = read_state()
    for day in range(1, 8):
        shutil.copy(backup_path, paths.backups_directory / f"2020-01-0{day}-000000-before-restore.zip")
    oldest_path = paths.backups_directory / "2020-01-01-000000-before-restore.zip"
    results = [restore_backup(paths, oldest_path) for _ in range(6)]
    run_cli("backup")
    assert not oldest_path.exists()
    assert run_cli("restore", results[0].pre_restore_backup_path).exit_code == 0
    assert read_state() == original_state


@pytest.fixture
def external_directory(tmp_path, monkeypatch):
    """A directory that behaves like another file system: no rename can enter or leave it."""
    directory, original_rename = tmp_path / "external", os.rename
    directory.mkdir()

    def rename_within_file_system(source, target):
        if len({(Path(path).parent.resolve() / "entry").is_relative_to(directory) for path in (source, target)}) > 1:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        original_rename(source, target)

    monkeypatch.setattr(os, "rename", rename_within_file_system)
    return directory


def replace_with_symlinks(paths, external_directory, names=("quizapp.db", "config.toml", "decks")):
    for name in names:
        shutil.move(paths.directory / name, external_directory / f"my-{name}")
        (paths.directory / name).symlink_to(external_directory / f"my-{name}")


@pytest.mark.parametrize("name", ["quizapp.db", "config.toml", "decks", "backups", "lock"])
def test_restore_writes_through_symlinked_entry(backup_path, run_cli, read_state, paths, external_directory, name):
    backed_up_state = read_state()
    replace_with_symlinks(paths, external_directory, [name])
    modify_collection(run_cli, paths)
    modified_state = read_state()
    result = restore_backup(paths, backup_path)
    assert (paths.directory / name).readlink() == external_directory / f"my-{name}"
    assert set(external_directory.iterdir()) == {external_directory / f"my-{name}", *result.replaced_target_directories}
    assert len(result.replaced_target_directories) == (name == "decks")
    assert read_state() == backed_up_state != modified_state
    run_cli("restore", result.pre_restore_backup_path)
    assert read_state() == modified_state


def test_clone_is_restored_into_symlinked_directory(collection, run_cli, paths, tmp_path, external_directory):
    upstream = GitRepository(tmp_path / "course")
    upstream.commit_deck("Q: Cloned?\nA: Yes\n")
    collection.close()
    run_cli("add", upstream.url)
    run_cli("backup", tmp_path / "saved.zip")
    shutil.rmtree(paths.clones_directory)
    paths.clones_directory.symlink_to(external_directory)
    assert run_cli("restore", tmp_path / "saved.zip").exit_code == 0
    assert [path.name for path in external_directory.glob("*/*")] == ["deck.md"]


def test_unrelated_files_in_symlinked_decks_directory_are_kept(backup_path, run_cli, paths, external_directory):
    replace_with_symlinks(paths, external_directory, ["decks"])
    (external_directory / "my-decks/thesis.tex").write_text("only copy")
    output = run_cli("restore", backup_path).stdout
    assert Path(output.split("kept in ")[-1].strip(), "my-decks/thesis.tex").read_text() == "only copy"


def test_unarchivable_files_are_kept_next_to_symlink_target(backup_path, run_cli, paths, external_directory, tmp_path):
    replace_with_symlinks(paths, external_directory, ["decks"])
    (paths.decks_directory / "linked").symlink_to(tmp_path / "zoo")
    output = run_cli("restore", backup_path).stdout
    [replaced_directory] = external_directory.glob("my-decks.replaced-*")
    assert f"kept in {replaced_directory}\n" in output
    assert (replaced_directory / "my-decks/linked").readlink() == tmp_path / "zoo"


@pytest.mark.parametrize(
    ("name", "target", "expected_message"),
    [("config.toml", "pipe", "not a regular file"), ("config.toml", "absent/file", "cannot be written")],
)
def test_unusable_symlink_target_changes_nothing(backup_path, run_cli, paths, tmp_path, name, target, expected_message):
    os.mkfifo(tmp_path / "pipe")
    (paths.directory / name).unlink()
    (paths.directory / name).symlink_to(tmp_path / target)
    database_inode = paths.database_path.stat().st_ino
    assert expected_message in run_cli("restore", backup_path).stderr
    assert (tmp_path / "pipe").is_fifo()
    assert paths.database_path.stat().st_ino == database_inode


def test_symlink_to_parent_of_data_directory_is_rejected(backup_path, run_cli, paths, tmp_path):
    shutil.rmtree(paths.decks_directory)
    paths.decks_directory.symlink_to(tmp_path)
    assert "also contains" in run_cli("restore", backup_path).stderr
    assert backup_path.exists()


def test_card_added_to_symlinked_decks_directory_is_managed(collection, run_cli, paths, external_directory):
    paths.decks_directory.symlink_to(external_directory)
    run_cli("note", "Question?", "Answer")
    collection.refresh()
    assert is_user_owned_deck(collection, collection.deck_tree.find_deck("inbox"))
    assert "part of the backup" in run_cli("backup", paths.decks_directory / "saved.zip").stderr
    assert run_cli("remove", paths.decks_directory / "inbox.md").exit_code == 0


@pytest.mark.parametrize("has_symlinks", [False, True])
def test_restore_is_atomic_when_killed_at_any_rename(backup_path, run_cli, read_state, paths, tmp_path, has_symlinks):
    restored_state = read_state()
    modify_collection(run_cli, paths)
    initial_state, original_rename, states_after_kill = read_state(), Path.rename, []
    initial_directory = shutil.copytree(paths.directory, tmp_path / "initial")
    for kill_index in count():
        rename_indices = count()

        def rename_or_kill(source, target, kill_index=kill_index, rename_indices=rename_indices):
            if next(rename_indices) == kill_index:
                raise SimulatedKill
            return original_rename(source, target)

        shutil.rmtree(paths.directory)
        shutil.copytree(initial_directory, paths.directory)
        if has_symlinks:
            (external_directory := tmp_path / f"external-{kill_index}").mkdir()
            replace_with_symlinks(paths, external_directory)
        with pytest.MonkeyPatch.context() as patch, suppress(SimulatedKill):
            patch.setattr(Path, "rename", rename_or_kill)
            restore_backup(paths, backup_path)
            break
        states_after_kill.append(read_state())
        assert paths.decks_directory.is_symlink() == has_symlinks
    assert len(states_after_kill) > 8
    assert states_after_kill == [initial_state] + [restored_state] * (len(states_after_kill) - 1)


def test_leftover_write_ahead_log_is_backed_up_and_not_replayed(backup_path, run_cli, read_state, paths):
    expected_state = read_state()
    script = (
        "import os; from quizapp.collection.collection import Collection; "
        "from quizapp.scheduling.sm2 import Rating; from quizapp.study.card_actions import record_review_by_id; "
        "collection = Collection(); record_review_by_id(collection, '2', Rating.EASY); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert (paths.directory / "quizapp.db-wal").stat().st_size
    result = restore_backup(paths, backup_path)
    assert read_state() == expected_state
    run_cli("restore", result.pre_restore_backup_path)
    assert json.loads(run_cli("cards", "--json").stdout)[1]["interval"] == 6


def test_restore_fails_while_collection_is_open(backup_path, run_cli, monkeypatch):
    monkeypatch.setattr("quizapp.storage.database.BUSY_TIMEOUT_SECONDS", 0.01)
    with Collection():
        result = run_cli("restore", backup_path)
    assert result.exit_code == 1
    assert "Another quizapp" in result.stderr
    assert run_cli("restore", backup_path).exit_code == 0


@pytest.mark.parametrize(
    "corrupt_database",
    [lambda path: path.write_bytes(b"junk" * 999), lambda path: path.write_bytes(b""), corrupt_table],
    ids=["not-sqlite", "empty", "corrupt-table"],
)
def test_suggested_command_recovers_from_corruption(populated_collection, run_cli, read_state, paths, corrupt_database):
    expected_state = read_state()
    (paths.backups_directory / "2999-01-01-000000-daily.zip").write_bytes(b"PK truncated")
    corrupt_database(paths.database_path)
    corrupt_content = paths.database_path.read_bytes()
    result = run_cli("answer", 1, "good")
    assert result.exit_code == 1
    assert "is damaged" in result.stderr
    assert run_cli(*parse_suggested_arguments(result.stderr)).exit_code == 0
    assert read_state() == expected_state
    assert [path.read_bytes() for path in paths.directory.glob("replaced-*/quizapp.db")] == [corrupt_content]


def test_missing_database_is_not_recreated_when_backups_exist(populated_collection, run_cli, paths):
    run_cli("due")
    paths.database_path.unlink()
    assert "quizapp restore" in run_cli("due").stderr
    assert not paths.database_path.exists()


@pytest.mark.parametrize(
    ("corrupt_archive", "expected_message"),
    [
        (os.unlink, "no backup file"),
        (lambda path: path.write_bytes(path.read_bytes()[:-200]), "truncated"),
        (flip_byte, "damaged"),
        (lambda path: ZipFile(path, "w").close(), "not a backup"),
        (partial(write_member, name="decks/../../../../escaped.md"), "unexpected file"),
        (partial(write_member, name="decks/..\\..\\escaped.md"), "unexpected file"),
        (partial(write_member, name="/escaped.md"), "unexpected file"),
        (partial(write_member, name="decks/.GIT/config"), "unexpected file"),
        (partial(write_member, name="copies/3/zoo/HEAD"), "unexpected file"),
        (partial(write_member, name="quizapp.db-wal"), "unexpected file"),
        (partial(write_member, name="decks/inbox.md/below"), "cannot be extracted"),
        (partial(write_member, name="decks/bomb.md", content=bytes(5_000_000)), "times its size"),
        (partial(write_member, name="quizapp.db", content=b""), "database is damaged"),
        (partial(write_member, name="quizapp.db", content=b"junk" * 999), "database is damaged"),
        (partial(execute_in_archive, sql="UPDATE alembic_version SET version_num = '0999'"), "newer"),
        (partial(execute_in_archive, sql="DROP TRIGGER events_never_delete"), "do not match quizapp's schema"),
        (partial(execute_in_archive, sql="UPDATE sources SET location = '../../x' WHERE kind = 'own'"), "outside"),
        (partial(execute_in_archive, sql="UPDATE decks SET faults = 'not JSON'"), "cannot be restored"),
    ],
)
def test_invalid_archive_changes_no_file(
    backup_path, run_cli, tmp_path, monkeypatch, corrupt_archive, expected_message
):
    monkeypatch.setattr(restore, "RATIO_CHECK_THRESHOLD_BYTES", 1_000_000)
    corrupt_archive(backup_path)
    original_files = read_directory_tree(tmp_path)
    result = run_cli("restore", backup_path)
    assert result.exit_code == 1, result.stderr
    assert expected_message in result.stderr
    assert read_directory_tree(tmp_path) == original_files
