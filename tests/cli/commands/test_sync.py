import json
import stat
import subprocess
import sys
import zipfile
from contextlib import closing

from quizapp.cli import main
from quizapp.collection.sync import background, runner
from quizapp.collection.sync.log_channel import LogChannel
from quizapp.collection.sync.status import get_configuration_path, read_sync_status
from tests.collection.helpers import FRANCE_CARD, get_review_counts, wait_until
from tests.collection.sync.devices import DeviceFactory
from tests.support.study import rate_card_by_question

QUESTION = "What is the capital of France?"


def test_sync_remembers_its_target_until_turned_off(collection, add_deck, run_cli, tmp_path):
    assert "Sync is off" in run_cli("sync").output
    add_deck(FRANCE_CARD)
    assert "No other device" in run_cli("sync", tmp_path / "shared").output
    rate_card_by_question(collection, QUESTION)
    report = json.loads(run_cli("sync", "--json").stdout)
    assert (report["target"], report["sent"]["reviews"]) == (str(tmp_path / "shared"), 1)
    assert (report["received"], report["conflicts"]) == ({"bytes": 0, "reviews": 0}, [])
    assert "Sent: nothing.\nReceived: nothing." in run_cli("sync").output
    assert run_cli("sync", "--off").exit_code == 0
    assert run_cli("sync").exit_code == 1


def test_a_deck_gets_its_waiting_reviews_as_soon_as_it_is_added(collection, run_cli, tmp_path, empty_database):
    with closing(laptop := DeviceFactory(tmp_path, empty_database).create_device(FRANCE_CARD)):
        laptop.review_card(QUESTION)
        laptop.sync()
    assert "not here yet: 1 log entry." in run_cli("sync", laptop.target).output
    (tmp_path / "capitals.md").write_text(FRANCE_CARD)
    run_cli("add", tmp_path / "capitals.md")
    assert get_review_counts(collection) == {QUESTION: 1}


def test_an_unusable_target_is_refused_and_the_previous_one_is_kept(collection, run_cli, tmp_path, data_directory):
    run_cli("sync", tmp_path / "shared")
    (tmp_path / "file").touch()
    expected_errors = {
        tmp_path / "unmounted/stick": "there is no directory",
        tmp_path / "file": "is not a directory",
        data_directory / "decks": "is in the data directory",
        (tmp_path / "absent.git").as_uri(): "git failed",
        "": "TARGET is empty",
    }
    for target, message in expected_errors.items():
        assert message in run_cli("sync", target).output
    assert f"Synced with {tmp_path / 'shared'}." in run_cli("sync").output


def test_the_password_of_a_git_url_is_only_in_a_private_file(collection, run_cli, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "sync_collection", lambda *_: None)
    assert "https://example.invalid/cards.git" in run_cli("sync", "https://me:secret@example.invalid/cards.git").output
    assert stat.S_IMODE(get_configuration_path(collection.paths).stat().st_mode) == 0o600
    run_cli("backup", tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        assert not any(b"secret" in archive.read(name) for name in archive.namelist())


def test_a_session_starts_a_background_sync_at_launch_and_at_its_end(add_deck, run_cli, monkeypatch):
    add_deck(FRANCE_CARD)
    monkeypatch.setattr(main, "start_background_sync", (calls := []).append)
    run_cli("due")
    assert calls == []
    run_cli("review", "--plain", input="")
    assert len(calls) == 2


def test_a_background_process_records_why_it_failed(collection, run_cli, tmp_path):
    run_cli("sync", tmp_path / "stick")
    (tmp_path / "stick").rename(tmp_path / "unplugged")
    background.start_background_sync(collection.paths)
    wait_until(lambda: read_sync_status(collection.paths).error_message)
    status = read_sync_status(collection.paths)
    assert status.succeeded_at
    assert "Connect its drive" in status.error_message


def test_a_large_update_waits_until_the_session_ends(tmp_path, empty_database, monkeypatch):
    network = DeviceFactory(tmp_path, empty_database)
    laptop, desktop = network.create_device(FRANCE_CARD), network.create_device(FRANCE_CARD)
    with closing(laptop), closing(desktop):
        desktop.sync()
        laptop.review_card(QUESTION)
        laptop.sync()
        monkeypatch.setattr(background, "MAX_BYTES_DURING_SESSION", 10)
        background.run_background_sync(desktop.paths)
        assert "A large update is waiting" in read_sync_status(desktop.paths).error_message
        assert desktop.count_reviews() == 0
    background.run_background_sync(desktop.paths)
    assert read_sync_status(desktop.paths).error_message == ""
    desktop.reopen()
    with closing(desktop):
        assert desktop.count_reviews() == 1


# Runs a background sync that treats any update as large, and creates a marker file when it stalls in applying one.
STALLED_SYNC_SCRIPT = """
import pathlib, sys, time
from quizapp.collection.sync import background
from quizapp.collection.sync.log_channel import LogChannel
from quizapp.config import DataPaths

data_directory, marker_path = map(pathlib.Path, sys.argv[1:])
background.MAX_BYTES_DURING_SESSION = 10
LogChannel.apply_payloads = lambda *_: marker_path.touch() or time.sleep(60)
background.run_background_sync(DataPaths(data_directory))
"""


def test_a_large_update_is_abandoned_when_a_session_starts(tmp_path, empty_database):
    network = DeviceFactory(tmp_path, empty_database)
    laptop, desktop = network.create_device(FRANCE_CARD), network.create_device(FRANCE_CARD)
    with closing(laptop), closing(desktop):
        desktop.sync()
        laptop.review_card(QUESTION)
        laptop.sync()
    marker_path = tmp_path / "applying"
    process = subprocess.Popen([sys.executable, "-c", STALLED_SYNC_SCRIPT, desktop.paths.directory, marker_path])
    wait_until(marker_path.exists)
    desktop.reopen()
    with closing(desktop):
        desktop.review_card(QUESTION)
        assert process.wait() == 1
        assert "A large update is waiting" in read_sync_status(desktop.paths).error_message
        desktop.sync()
        assert desktop.count_reviews() == 2


def test_a_warning_that_no_later_sync_repeats_is_kept_until_it_is_printed(collection, run_cli, tmp_path, monkeypatch):
    run_cli("sync", tmp_path / "shared")
    with monkeypatch.context() as patch:
        patch.setattr(LogChannel, "apply_payloads", lambda _, __, report: report.one_time_warning_messages.append("X!"))
        background.run_background_sync(collection.paths)
    background.run_background_sync(collection.paths)
    assert read_sync_status(collection.paths).all_warning_messages == ["X!"]
    assert [json.loads(run_cli("sync", "--json").stdout)["warnings"] for _ in range(2)] == [["X!"], []]
