"""The remembered sync target, and the identity of this device."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from quizapp.collection.source_paths import redact_url_credentials, to_absolute_path
from quizapp.collection.sync.status import get_configuration_path, get_sync_directory
from quizapp.collection.sync.target import DirectoryTarget, Target
from quizapp.config import DataPaths
from quizapp.errors import QuizappError
from quizapp.files import write_atomically
from quizapp.storage.sessions import get_host_ids
lazy from quizapp.collection.sources.git import parse_repository_url
lazy from quizapp.collection.sync.git_target import GitTarget


class SyncConfiguration(NamedTuple):
    """The content of the configuration file. The field names are its keys."""

    location: str  # an absolute path, or a git URL with its credentials
    is_git: bool
    device_id: str
    data_directory: str  # this and `host_ids` detect a copy of the data directory, which is another device
    host_ids: list[str]

    @property
    def display_location(self) -> str:
        return redact_url_credentials(self.location) if self.is_git else self.location

    def create_target(self, paths: DataPaths) -> Target:
        if self.is_git:
            return GitTarget(self.location, get_git_cache_directory(paths))
        return DirectoryTarget(Path(self.location))


def get_git_cache_directory(paths: DataPaths) -> Path:
    return get_sync_directory(paths) / "repository"


def load_configuration(paths: DataPaths) -> SyncConfiguration | None:
    """Return the configuration, or None if sync is off. A copy of a data directory gets a new device id."""
    path = get_configuration_path(paths)
    try:
        configuration = SyncConfiguration(**json.loads(path.read_bytes()))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError) as error:
        raise QuizappError(f"{path} is damaged. Run `quizapp sync --off`, then `quizapp sync TARGET`.") from error
    if configuration.data_directory != str(paths.directory) or set(get_host_ids()).isdisjoint(configuration.host_ids):
        configuration = _create_for_new_device(paths, configuration.location, is_git=configuration.is_git)
        save_configuration(paths, configuration)
    return configuration


def prepare_configuration(paths: DataPaths, target_text: str) -> SyncConfiguration:
    """Return an unsaved configuration for the directory or git URL `target_text`, and create that directory."""
    if not target_text.strip():
        raise QuizappError("TARGET is empty. Name a directory or a git URL.")
    if not (url := parse_repository_url(target_text)):
        directory = to_absolute_path(target_text)
        if directory.resolve().is_relative_to(paths.directory.resolve()):
            raise QuizappError(f"{directory} is in the data directory. Choose a directory that your devices share.")
        DirectoryTarget(directory).create_root()
    configuration = _create_for_new_device(paths, url or str(directory), is_git=bool(url))
    previous = load_configuration(paths)
    return configuration._replace(device_id=previous.device_id) if previous else configuration


def save_configuration(paths: DataPaths, configuration: SyncConfiguration) -> None:
    with write_atomically(get_configuration_path(paths)) as temporary_path:
        temporary_path.touch(mode=0o600)
        temporary_path.write_text(json.dumps(configuration._asdict()), "utf-8")


def _create_for_new_device(paths: DataPaths, location: str, *, is_git: bool) -> SyncConfiguration:
    return SyncConfiguration(location, is_git, os.urandom(8).hex(), str(paths.directory), get_host_ids())
