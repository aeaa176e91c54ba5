"""Time each screen and each daily command: python -m tests.benchmarks.screens DATA_DIRECTORY

Wall milliseconds in real processes, on a copy of the directory. Each screen is opened for the first
time in its process, so its imports count.
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.launch import QUIZAPP_COMMAND
from tests.support.terminal import TerminalProcess

RUN_COUNT = 3
# The keys that precede a screen from Home, the key that opens it, and a string that it displays.
SCREENS = {
    "Review": ("", "\r", " done, "),
    "Help": ("", "?", "More"),
    "Settings": ("", "s", "Back"),
    "Import": ("", "i", "Back"),
    "Drill": ("", "d", "Back"),
    "Exam menu": ("", "x", "Back"),
    "Exam": ("x", "\r", "Question 1 of"),
    "Plan": ("", "t", "Back"),
    "Add card": ("", "a", "Question"),
    "Labs": ("", "l", "envelope"),
    "A lab": ("l", "\r", "Chebyshev"),
    "Browse": ("", "b", "Search"),
    "Browse, with its rows": ("", "b", "100,000 cards"),
    "Progress": ("", "p", "Forecast"),
    "Progress, with its figures": ("", "p", "treak"),
}
COMMANDS = ("due", "answer 1 good", "cards zebrafinch", "cards --json", "stats", "backup")


def time_screen(data_directory, preceding_keys, key, expected_text):
    with TerminalProcess(QUIZAPP_COMMAND, QUIZAPP_HOME=str(data_directory), PYTHONDONTWRITEBYTECODE="") as terminal:
        terminal.wait_for_text("All decks")
        terminal.wait_until_idle(0.3)
        for preceding_key in preceding_keys:
            terminal.send_keys(preceding_key)
            terminal.wait_until_idle(0.6)
        start_time = time.perf_counter()
        terminal.send_keys(key)
        terminal.wait_for_text(expected_text, timeout_seconds=15)
        return (time.perf_counter() - start_time) * 1000


def time_command(data_directory, command):
    environment = os.environ | {"QUIZAPP_HOME": str(data_directory), "PYTHONDONTWRITEBYTECODE": ""}
    start_time = time.perf_counter()
    subprocess.run([*QUIZAPP_COMMAND, *command.split()], env=environment, capture_output=True, check=True)
    return (time.perf_counter() - start_time) * 1000


def run_on_copy(source_directory, job, *arguments):
    with TemporaryDirectory() as temporary_directory:
        data_directory = shutil.copytree(source_directory, Path(temporary_directory, "copy"))
        # Mark today's backup as attempted, so that none runs during the measurement.
        (data_directory / "backups").mkdir(exist_ok=True)
        (data_directory / "backups" / "last-attempt.txt").touch()
        time_command(data_directory, "due")  # a copied deck looks edited, and is reindexed
        return job(data_directory, *arguments)


def main(source_directory):
    jobs = {name: (time_screen, *steps) for name, steps in SCREENS.items()}
    jobs |= {f"quizapp {command}": (time_command, command) for command in COMMANDS}
    for name, job in jobs.items():
        median_ms = statistics.median(run_on_copy(source_directory, *job) for _ in range(RUN_COUNT))
        print(f"{name:<28}{median_ms:8.0f} ms", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
