"""The outcome of the latest sync, which a background run leaves for Home and for the next command."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from quizapp.config import DataPaths
lazy from quizapp.files import write_atomically


@dataclass(frozen=True, kw_only=True)
class SyncStatus:
    succeeded_at: float | None = None  # seconds since the Unix epoch
    error_message: str = ""  # why the latest sync failed
    warning_messages: list[str] = field(default_factory=list)
    # These two are kept until `quizapp sync` has printed them.
    conflict_messages: list[str] = field(default_factory=list)
    one_time_warning_messages: list[str] = field(default_factory=list)

    @property
    def all_warning_messages(self) -> list[str]:
        return self.one_time_warning_messages + self.warning_messages


def get_sync_directory(paths: DataPaths) -> Path:
    """Return the directory for this device's sync files. Backups exclude it, because a git URL can hold a password."""
    return paths.directory / "sync"


def get_configuration_path(paths: DataPaths) -> Path:
    """Return the file that names the target. It exists only while sync is on."""
    return get_sync_directory(paths) / "target.json"


def read_sync_status(paths: DataPaths) -> SyncStatus | None:
    """Return the status, or None if sync is off."""
    if not get_configuration_path(paths).exists():
        return None
    with suppress(OSError, ValueError, TypeError):
        return SyncStatus(**json.loads(_get_status_path(paths).read_bytes()))
    return SyncStatus()


def write_sync_status(paths: DataPaths, status: SyncStatus) -> None:
    with write_atomically(_get_status_path(paths)) as temporary_path:
        temporary_path.write_text(json.dumps(asdict(status)), "utf-8")


def _get_status_path(paths: DataPaths) -> Path:
    return get_sync_directory(paths) / "status.json"
