"""Sync in another process, so that neither the network nor a merge can delay a card."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
lazy from subprocess import DEVNULL, Popen
lazy from threading import Event, Thread

from quizapp.collection.sync.status import get_configuration_path, get_sync_directory
from quizapp.config import DataPaths
from quizapp.garbage_collection import defer_garbage_collection
lazy from quizapp.collection.sync.channel import SyncReport
lazy from quizapp.collection.sync.engine import UpdateTooLargeError
lazy from quizapp.collection.sync.runner import acquire_sync_lock, record_failure, run_unattended_sync
lazy from quizapp.storage.lifecycle import try_acquire_exclusive_lock
lazy from quizapp.storage.sessions import count_sessions

# Applying more than this could hold the write lock long enough to delay an answer noticeably.
MAX_BYTES_DURING_SESSION = 256 * 2**10

_SESSION_POLL_INTERVAL_SECONDS = 0.05


def start_background_sync(paths: DataPaths) -> None:
    """Start `run_background_sync` in another process if sync is on, and return immediately."""
    with suppress(OSError):
        if get_configuration_path(paths).exists():
            # -P keeps the working directory, which may be an untrusted deck with Python files, off `sys.path`.
            command = [sys.executable, "-P", "-m", __name__, str(paths.directory)]
            Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)


def run_background_sync(paths: DataPaths) -> None:
    """Sync once a running sync has finished. Do nothing if another process is already waiting to do that."""
    if not (queue_lock := try_acquire_exclusive_lock(DataPaths(get_sync_directory(paths) / "queue"))):
        return
    with closing(queue_lock):
        lock = acquire_sync_lock(paths)
    with closing(lock), _give_sessions_priority(paths) as should_defer:
        run_unattended_sync(paths, should_defer)


@contextmanager
def _give_sessions_priority(paths: DataPaths) -> Iterator[Callable[[int], bool]]:
    """Yield the `should_defer` of a sync, and exit this process if a session starts during a large update.

    Such an update can hold the write lock for longer than an answer waits for it. A sync may be killed at any point.
    """
    update_started, sync_finished = Event(), Event()

    def should_defer(size: int) -> bool:
        if size <= MAX_BYTES_DURING_SESSION:
            return False
        if count_sessions(paths) > 1:
            return True
        update_started.set()
        return False

    def watch_sessions() -> None:
        while not sync_finished.wait(_SESSION_POLL_INTERVAL_SECONDS):
            if update_started.is_set() and count_sessions(paths) > 1:
                with suppress(OSError):
                    record_failure(paths, UpdateTooLargeError(), SyncReport())
                os._exit(1)

    (thread := Thread(target=watch_sessions)).start()
    try:
        yield should_defer
    finally:
        sync_finished.set()
        thread.join()


if __name__ == "__main__":
    defer_garbage_collection()
    run_background_sync(DataPaths(Path(sys.argv[1])))
