"""Follows background syncs for a running app, and describes their status."""

from datetime import datetime

from quizapp.collection.collection import Collection
from quizapp.collection.sync.background import start_background_sync
from quizapp.collection.sync.status import SyncStatus, read_sync_status
from quizapp.config import read_settings
from quizapp.storage.review_log import get_last_entry_id
from quizapp.study.formatting import format_count

SYNC_POLL_INTERVAL_SECONDS = 1


class SyncMonitor:
    """The sync status of `collection`. `status` is None while sync is off."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self.status = read_sync_status(collection.paths)
        self._last_entry_id = get_last_entry_id(collection.db) if self.status else None

    def sync_if_studied(self) -> None:
        """Start a background sync if the review log has grown since the last call."""
        if self.status and (last_entry_id := get_last_entry_id(self._collection.db)) != self._last_entry_id:
            self._last_entry_id = last_entry_id
            start_background_sync(self._collection.paths)

    def has_new_status(self) -> bool:
        return read_sync_status(self._collection.paths) != self.status

    def reload_status(self) -> None:
        """Read the status, and if a sync has finished since the last call, the settings that it may have changed."""
        if (status := read_sync_status(self._collection.paths)) != self.status:
            self.status = status
            self._collection.settings = read_settings(self._collection.paths.config_path)


def format_sync_status(status: SyncStatus, now: datetime) -> str:
    """Return when sync last succeeded, and why it has not since. `now` is in local time."""
    sentences = ["Not synced yet."]
    if status.succeeded_at is not None:
        time = datetime.fromtimestamp(status.succeeded_at)
        day = "today" if time.date() == now.date() else f"on {time.day} {time:%B %Y}"
        sentences = [f"{'Last synced' if status.error_message else 'Synced'} {day} at {time:%H:%M}."]
    if status.error_message:
        sentences.append(status.error_message)
    problems = {"conflict": status.conflict_messages, "warning": status.all_warning_messages}
    if counts := [format_count(len(messages), noun) for noun, messages in problems.items() if messages]:
        sentences.append(f"{' and '.join(counts)}: run `quizapp sync` for details.")
    return " ".join(sentences)
