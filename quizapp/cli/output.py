"""The progress indicator and the change and warning lists of `import` and `export`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Event, Thread
from time import monotonic

import click

from quizapp.collection.transfer.changes import CardChange
from quizapp.config import DataPaths
from quizapp.formats.models import ConversionWarning
from quizapp.study.transfer_report import format_card_changes, format_warnings

PROGRESS_DELAY_SECONDS = 1.0
MAX_DISPLAYED_WARNING_COUNT = 25
_PROGRESS_REFRESH_SECONDS = 0.25
_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def show_progress(steps: Sequence[str]) -> Iterator[Callable[[str], None]]:
    """Display the current step on stderr, once the work has taken `PROGRESS_DELAY_SECONDS`.

    Yield a callback to call with each of `steps` as it starts.
    """
    started_steps, finished, start_time = [steps[0]], Event(), monotonic()
    is_terminal = sys.stderr.isatty()

    def report_progress() -> None:
        previous_line, timeout = "", PROGRESS_DELAY_SECONDS
        while not finished.wait(timeout):
            step, timeout = started_steps[-1], _PROGRESS_REFRESH_SECONDS
            line = f"[{steps.index(step) + 1}/{len(steps)}] {step}…"
            if is_terminal:
                click.echo(f"{_CLEAR_LINE}{line} {monotonic() - start_time:.0f} s", nl=False, err=True)
            elif line != previous_line:
                click.echo(line, err=True)
            previous_line = line
        if is_terminal and previous_line:
            click.echo(_CLEAR_LINE, nl=False, err=True)

    thread = Thread(target=report_progress, daemon=True)
    thread.start()
    try:
        yield started_steps.append
    finally:
        finished.set()
        thread.join()


def print_card_changes(changes: Sequence[CardChange]) -> None:
    """Print every one of `changes` as a line diff of its whole block, grouped by kind and deck."""
    for text in format_card_changes(changes):
        click.echo(f"{text}\n")


def print_conversion_warnings(warnings: Sequence[ConversionWarning], report_file_name: str | None) -> None:
    """Print `warnings` by reason.

    A long list is truncated, and written in full to `report_file_name` in the data directory, unless that is None.
    """
    lines = format_warnings(warnings, MAX_DISPLAYED_WARNING_COUNT if report_file_name else len(warnings))
    for line in lines:
        click.echo(line)
    if report_file_name and (all_lines := format_warnings(warnings, len(warnings))) != lines:
        path = DataPaths.from_environment().directory / report_file_name
        path.write_text("\n".join(all_lines).lstrip() + "\n", encoding="utf-8")
        click.echo(f"\nThe full list is in {path}")
