"""Manual backups, and repair of the scheduling states."""

import logging
from pathlib import Path

from quizapp.collection.backups.create import create_backup, create_backup_at_path
from quizapp.collection.collection import Collection
from quizapp.config import DataPaths
from quizapp.storage.backup_files import BackupReason, list_backups
from quizapp.storage.review_log import rebuild_scheduling_states

logger = logging.getLogger(__name__)

SKIPPED_FROM_BACKUP_MESSAGE = "Skipped, because a backup holds only readable files with valid names, outside .git:"


def has_backup_content(path: Path) -> bool:
    """Return whether a backup to `path` would replace data. An empty file, such as `mktemp` creates, has none."""
    return path.exists() and path.stat().st_size > 0


def create_manual_backup(paths: DataPaths, output_path: Path | None) -> Path:
    """Write a backup to `output_path`, or to the backups directory, and return its path."""
    logger.debug("Creating a manual backup")
    return create_backup_at_path(paths, output_path) if output_path else create_backup(paths, BackupReason.MANUAL)


def list_backup_paths(paths: DataPaths) -> list[Path]:
    """Return the path of each backup in the backups directory, newest first."""
    return [backup.path for backup in list_backups(paths)]


def rebuild_states_from_log(collection: Collection) -> int:
    """Back up, then restore each scheduling state from the log. Return how many changed."""
    logger.debug("Rebuilding the scheduling states from the review log")
    create_backup(collection.paths, BackupReason.BEFORE_RESTORE)
    return rebuild_scheduling_states(collection.db)
