"""Run a sync with the remembered target, one at a time, and record its outcome."""

import shutil
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from quizapp.collection.collection import Collection
from quizapp.collection.sync.channel import SyncReport
from quizapp.collection.sync.configuration import (
    SyncConfiguration,
    get_git_cache_directory,
    load_configuration,
    prepare_configuration,
    save_configuration,
)
from quizapp.collection.sync.engine import apply_waiting_data, sync_collection
from quizapp.collection.sync.status import (
    SyncStatus,
    get_configuration_path,
    get_sync_directory,
    read_sync_status,
    write_sync_status,
)
from quizapp.config import DataPaths
from quizapp.errors import QuizappError
from quizapp.storage.database import Database
from quizapp.storage.lifecycle import try_acquire_exclusive_lock
from quizapp.storage.log_sync import count_waiting_entries

LOCK_TIMEOUT_SECONDS = 900

_LOCK_POLL_INTERVAL_SECONDS = 0.1


def acquire_sync_lock(paths: DataPaths) -> Database:
    """Wait until no other sync runs on `paths`, and return a lock. Close it to release it."""
    deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
    while not (lock := try_acquire_exclusive_lock(DataPaths(get_sync_directory(paths)))):
        if time.monotonic() > deadline:
            raise QuizappError(f"Another sync has been running for more than {LOCK_TIMEOUT_SECONDS} s.")
        time.sleep(_LOCK_POLL_INTERVAL_SECONDS)
    return lock


def run_sync(collection: Collection, target_text: str | None = None) -> tuple[SyncConfiguration, SyncReport]:
    """Sync with `target_text` and remember it if that succeeds, or else sync with the remembered target.

    The report includes the conflicts and one-time warnings that background runs have found since the last call.
    """
    paths = collection.paths
    with closing(acquire_sync_lock(paths)):
        remembered = load_configuration(paths)
        if not (configuration := remembered if target_text is None else prepare_configuration(paths, target_text)):
            raise QuizappError("Sync is off. Run `quizapp sync TARGET` with a directory or a git URL.")
        report = SyncReport()
        try:
            sync_collection(collection, configuration.create_target(paths), configuration.device_id, report)
        except (QuizappError, OSError) as error:
            if configuration == remembered:
                record_failure(paths, error, report)
            raise
        if configuration != remembered:
            save_configuration(paths, configuration)
        status = _add_unprinted_messages(paths, report)
        write_sync_status(paths, SyncStatus(succeeded_at=time.time(), warning_messages=report.warning_messages))
    report.conflict_messages = status.conflict_messages
    report.warning_messages = status.one_time_warning_messages + report.warning_messages
    return configuration, report


def run_unattended_sync(paths: DataPaths, should_defer: Callable[[int], bool]) -> None:
    """Sync with the remembered target, if any, and record the outcome. The caller must hold `acquire_sync_lock`.

    `should_defer` is passed to `sync_collection`.
    """
    report = SyncReport()
    try:
        if not (configuration := load_configuration(paths)):
            return
        with closing(Collection(paths)) as collection:
            sync_collection(
                collection, configuration.create_target(paths), configuration.device_id, report, should_defer
            )
    except Exception as error:  # there is no terminal, so even an internal error must reach the status
        record_failure(paths, error, report)
    else:
        status = replace(_add_unprinted_messages(paths, report), warning_messages=report.warning_messages)
        write_sync_status(paths, replace(status, succeeded_at=time.time(), error_message=""))


def apply_waiting_reviews(paths: DataPaths) -> None:
    """Give newly added cards the log entries that were waiting for them, if there are any."""
    with closing(Collection(paths)) as collection:
        if count_waiting_entries(collection.db):
            with closing(acquire_sync_lock(paths)):
                apply_waiting_data(collection, SyncReport())


def record_failure(paths: DataPaths, error: Exception, report: SyncReport) -> None:
    """Store the reason for `error`, and the messages that `report` had before it."""
    if isinstance(error, OSError) and error.strerror:
        message = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    else:
        message = str(error) if isinstance(error, QuizappError) else f"Internal error ({type(error).__name__})."
    write_sync_status(paths, replace(_add_unprinted_messages(paths, report), error_message=message))


def turn_sync_off(paths: DataPaths) -> bool:
    """Forget the target, and return whether there was one. The collection and the target keep their data."""
    if not get_configuration_path(paths).exists():
        return False
    with closing(acquire_sync_lock(paths)):
        get_configuration_path(paths).unlink(missing_ok=True)
        shutil.rmtree(get_git_cache_directory(paths), ignore_errors=True)
    return True


def _add_unprinted_messages(paths: DataPaths, report: SyncReport) -> SyncStatus:
    """Return the stored status with the messages of `report` that no later sync would repeat."""
    status = read_sync_status(paths) or SyncStatus()
    warning_messages = status.one_time_warning_messages + report.one_time_warning_messages
    return replace(
        status,
        conflict_messages=list(dict.fromkeys(status.conflict_messages + report.conflict_messages)),
        one_time_warning_messages=list(dict.fromkeys(warning_messages)),
    )
