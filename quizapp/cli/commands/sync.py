"""The `sync` command."""

from collections.abc import Mapping

import click

from quizapp.cli.options import json_option, open_collection, print_json, print_sanitized
lazy from quizapp.collection.sync.runner import run_sync, turn_sync_off
lazy from quizapp.config import DataPaths


@click.command("sync")
@click.argument("target", required=False, type=click.Path(readable=False))
@click.option("--off", "turn_off", is_flag=True, help="Forget the target and stop syncing. No data is deleted.")
@json_option
def sync_command(target: str | None, turn_off: bool, as_json: bool) -> None:
    """Sync with your other devices, through a directory or a git repository.

    TARGET is a directory that your devices share (Dropbox, Syncthing, a USB stick) or a git URL. It is remembered, and
    then also synced in the background. It holds your cards unencrypted.
    """
    if turn_off:
        if target is not None:
            raise click.UsageError("--off takes no TARGET.")
        was_on = turn_sync_off(DataPaths.from_environment())
        if as_json:
            print_json({"target": None})
        else:
            click.echo("Sync is off. No data was deleted." if was_on else "Sync was already off.")
        return
    with open_collection() as collection:
        configuration, report = run_sync(collection, target)
    if as_json:
        print_json(
            {
                "target": configuration.display_location,
                "device": configuration.device_id,
                "other_devices": report.other_device_count,
                "sent": {"bytes": report.sent_bytes, "reviews": 0, **report.sent_counts},
                "received": {"bytes": report.received_bytes, "reviews": 0, **report.received_counts},
                "waiting": dict(+report.waiting_counts),
                "conflicts": report.conflict_messages,
                "warnings": report.warning_messages,
            }
        )
        return
    print_sanitized(f"Synced with {configuration.display_location}.")
    click.echo(f"Sent: {_format_counts(report.sent_counts)}.\nReceived: {_format_counts(report.received_counts)}.")
    if +report.waiting_counts:
        click.echo(f"Waiting for a card or a file that is not here yet: {_format_counts(report.waiting_counts)}.")
    if target is not None and not report.other_device_count:
        click.echo("No other device has written to this target yet. Run the same command on each of them.")
    for message in report.conflict_messages:
        print_sanitized(f"Conflict: {message}")
    for message in report.warning_messages:
        print_sanitized(message, err=True)


def _format_counts(counts: Mapping[str, int]) -> str:
    """Return `counts`, whose keys are plural nouns, as in "1 review, 2 log entries"."""
    parts = []
    for key, count in counts.items():
        singular = f"{key.removesuffix('ies')}y" if key.endswith("ies") else key.removesuffix("s")
        parts += [f"{count:,} {(singular if count == 1 else key).replace('_', ' ')}"] if count else []
    return ", ".join(parts) or "nothing"
