"""Devices for sync tests: real data directories, each with an open collection."""

import shutil
from collections import Counter

from quizapp.collection.collection import Collection
from quizapp.collection.sources.registry import add_path_source
from quizapp.collection.sync.runner import run_sync
from quizapp.config import DataPaths
from quizapp.scheduling.state import Rating
from quizapp.storage.cards import list_cards
from quizapp.storage.review_log import rebuild_scheduling_states
from quizapp.storage.stats import invalidate_daily_stats, read_daily_stats
from quizapp.study.card_actions import ReviewRecorder
from tests.support.study import get_cards_by_question


class Device:
    """A collection in `directory` that syncs with `target`."""

    def __init__(self, directory, target):
        self.paths, self.target = DataPaths(directory), target
        self.collection = Collection(self.paths)

    @property
    def cards(self):
        """The active cards by question."""
        return get_cards_by_question(self.collection)

    def close(self):
        self.collection.close()

    def reopen(self):
        self.collection = Collection(self.paths)

    def sync(self):
        return run_sync(self.collection, str(self.target))[1]

    def link_deck(self, text, name="deck.md"):
        path = self.paths.directory.with_name(f"{self.paths.directory.name}-{name}")
        path.write_text(text)
        add_path_source(self.collection, path)

    def review_card(self, question, rating=Rating.GOOD):
        """Review the card `question`, and return the argument for `undo_card_action`."""
        card_id = self.cards[question].id
        return {card_id: ReviewRecorder(self.collection).record_review(card_id, rating)[0]}

    def get_state(self, question):
        return self.cards[question].scheduling_state

    def read_snapshot(self):
        """Return the text and state of each card, after checking the data that is derived from the log."""
        db = self.collection.db
        assert rebuild_scheduling_states(db) == 0
        deck_ids = self.collection.deck_tree.root.get_subtree_deck_ids()
        stats = read_daily_stats(db, None), read_daily_stats(db, deck_ids)
        invalidate_daily_stats(db)
        assert stats == (read_daily_stats(db, None), read_daily_stats(db, deck_ids))
        return Counter((card.question, card.answer, card.scheduling_state) for card in list_cards(db))

    def count_reviews(self):
        return sum(stats.review_count for stats in read_daily_stats(self.collection.db, None).values())


class DeviceFactory:
    """Creates devices under `directory` from `empty_database`. By default they share `target`."""

    def __init__(self, directory, empty_database):
        self._directory, self._empty_database = directory, empty_database
        self.target, self.devices = directory / "target", []

    def create_device(self, deck_text=None, copy_of=None):
        """Return a new device: a copy of the data directory of `copy_of`, or one with the linked deck `deck_text`."""
        directory = self._directory / f"device-{len(self.devices)}"
        if copy_of:
            copy_of.close()
            shutil.copytree(copy_of.paths.directory, directory)
            copy_of.reopen()
        else:
            directory.mkdir()
            shutil.copy(self._empty_database, directory / "quizapp.db")
        self.devices.append(device := Device(directory, self.target))
        if deck_text:
            device.link_deck(deck_text)
        return device

    def list_target_files(self):
        return sorted(self.target.rglob("*.qsync"))


def sync_until_idle(*devices):
    """Sync `devices` in turn until none sends anything, and check that they are then equal."""
    for _ in range(5):
        if not sum([device.sync().sent_bytes for device in devices]):
            snapshots = [device.read_snapshot() for device in devices]
            assert snapshots == snapshots[:1] * len(devices)
            return
    raise AssertionError("The devices were still sending after 5 rounds.")
