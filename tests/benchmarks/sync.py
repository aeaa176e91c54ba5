"""Sync beside Anki with its bundled server on loopback: python -m tests.benchmarks.sync [CARD_COUNT REVIEW_COUNT]

Times are CPU milliseconds with the collection open, and Anki's include its server. The last column is the whole
`quizapp sync` command. Reading the server's CPU time needs Linux.
"""

import os
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import time_machine

from quizapp.collection.collection import Collection
from quizapp.collection.sync.runner import run_sync
from quizapp.config import DataPaths
from quizapp.garbage_collection import defer_garbage_collection
from quizapp.scheduling.state import Rating
from quizapp.study.review import ReviewSession
from quizapp.study.selection import select_cards
from tests.benchmarks import import_export, workload
from tests.benchmarks.timing import measure_cpu_ms, time_call

DAILY_REVIEW_COUNT = 200
RUN_COUNT = 5
FIRST_SEND, FIRST_RECEIVE = "First sync, sending", "First sync, receiving"
DAY_SEND, DAY_RECEIVE, IDLE = "A day, sending", "A day, receiving", "Nothing new"


@contextmanager
def run_anki_server(directory):
    """Yield the URL of a new server, and a function that returns its CPU milliseconds so far."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    environment = os.environ | {
        "SYNC_USER1": "user:password",
        "SYNC_BASE": str(directory),
        "SYNC_HOST": "127.0.0.1",
        "SYNC_PORT": str(port),
        "MAX_SYNC_PAYLOAD_MEGS": "2000",
    }
    command = [sys.executable, "-m", "anki.syncserver"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            clock_id = ~server.pid << 3 | 2  # as clock_getcpuclockid(3) computes it
            yield f"http://127.0.0.1:{port}/", lambda: time.clock_gettime(clock_id) * 1000
        finally:
            server.kill()


def time_anki(workload_directory, directory):
    """Return the times of each job."""
    times_ms = defaultdict(list)
    with run_anki_server(directory / "server") as (url, get_server_ms):

        def time_job(job_name, function):
            server_start_ms = get_server_ms()
            times_ms[job_name].append(measure_cpu_ms(function) + get_server_ms() - server_start_ms)

        def sync_fully(anki, *, upload):
            anki.close_for_full_sync()
            anki.full_upload_or_download(auth=auth, server_usn=None, upload=upload)
            anki.reopen(after_full_sync=True)

        sender = workload.open_anki_collection(shutil.copy(workload_directory / workload.ANKI_DATABASE_NAME, directory))
        receiver = workload.open_anki_collection(directory / "receiver.anki2")
        auth = sender.sync_login("user", "password", url)
        time_job(FIRST_SEND, lambda: sync_fully(sender, upload=True))
        time_job(FIRST_RECEIVE, lambda: sync_fully(receiver, upload=False))
        for _ in range(RUN_COUNT):
            for _ in range(DAILY_REVIEW_COUNT):
                if card := sender.sched.getCard():
                    sender.sched.answerCard(card, Rating.GOOD)
            time_job(DAY_SEND, lambda: sender.sync_collection(auth, sync_media=False))
            time_job(DAY_RECEIVE, lambda: receiver.sync_collection(auth, sync_media=False))
            time_job(IDLE, lambda: receiver.sync_collection(auth, sync_media=False))
        assert len({anki.db.scalar("SELECT count(*) FROM revlog") for anki in (sender, receiver)}) == 1
        sender.close()
        receiver.close()
    return times_ms


def study_one_day(collection, traveller):
    traveller.shift(timedelta(days=1))
    session = ReviewSession(collection, select_cards(collection), limit=DAILY_REVIEW_COUNT, ahead_days=36_500)
    for _ in range(DAILY_REVIEW_COUNT):
        if session.pending_lesson:
            session.complete_lesson()
        session.rate_card(Rating.GOOD)


def time_command(collection):
    """Return the CPU milliseconds of `quizapp sync` on `collection`."""
    environment = os.environ | {"QUIZAPP_HOME": str(collection.paths.directory)}
    start = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "quizapp", "sync"], env=environment, check=True, capture_output=True)
    end = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (end.ru_utime + end.ru_stime - start.ru_utime - start.ru_stime) * 1000


def time_quizapp(workload_directory, directory, day_count):
    """Return the times of each job in this process and as a command, and print the sizes."""
    times_ms, command_times_ms, sizes, target = defaultdict(list), {}, defaultdict(list), directory / "target"

    def time_job(job_name, collection):
        (_, report), time_ms = time_call(run_sync, collection, str(target))
        times_ms[job_name].append(time_ms)
        sizes[job_name].append(report.sent_bytes)

    shutil.copytree(workload_directory / workload.DATA_DIRECTORY_NAME, directory / "sender")
    with (
        closing(Collection(DataPaths(directory / "sender"))) as sender,
        closing(Collection(DataPaths(directory / "receiver"))) as receiver,
        time_machine.travel(datetime.now(UTC)) as traveller,
    ):
        time_job(FIRST_SEND, sender)
        time_job(FIRST_RECEIVE, receiver)
        for _ in range(day_count):
            study_one_day(sender, traveller)
            for job_name, collection in ((DAY_SEND, sender), (DAY_RECEIVE, receiver), (IDLE, receiver)):
                time_job(job_name, collection)
        study_one_day(sender, traveller)
        for job_name, collection in ((DAY_SEND, sender), (DAY_RECEIVE, receiver), (IDLE, receiver)):
            command_times_ms[job_name] = time_command(collection)
    print(f"Sent: {sizes[FIRST_SEND][0]:,} bytes at first, then at most {max(sizes[DAY_SEND]):,} a day.")
    print(f"Files after {day_count} days: {len(list(target.rglob('*.qsync')))}")
    return times_ms, command_times_ms


def compare_with_anki(workload_directory, day_count=RUN_COUNT):
    """Print the median time of each job. With a `day_count` above `RUN_COUNT`, quizapp's are of the last days."""
    with TemporaryDirectory(dir=workload_directory) as temporary_directory:
        anki_times_ms = time_anki(workload_directory, Path(temporary_directory))
        times_ms, command_times_ms = time_quizapp(workload_directory, Path(temporary_directory), day_count)
    print(f"{'CPU ms':<24}{'Anki':>10}{'quizapp':>10}{'ratio':>8}{'command':>10}")
    for name, times in times_ms.items():
        anki_ms, quizapp_ms = statistics.median(anki_times_ms[name]), statistics.median(times[-RUN_COUNT:])
        command_text = f"{command_times_ms[name]:10,.0f}" if name in command_times_ms else ""
        print(f"{name:<24}{anki_ms:10,.1f}{quizapp_ms:10,.1f}{anki_ms / quizapp_ms:7.1f}×{command_text}")
    import_ms = import_export.time_in_subprocess("quizapp", workload_directory, "import", "all.apkg")
    print(f"{'Import of the package':<34}{import_ms:10,.1f}")


if __name__ == "__main__":
    defer_garbage_collection()  # as the command does
    with TemporaryDirectory() as directory_name:
        workload.build_workload(Path(directory_name), *map(int, sys.argv[1:]))
        compare_with_anki(Path(directory_name), int(os.environ.get("SYNC_DAYS", RUN_COUNT)))
