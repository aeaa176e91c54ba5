"""Three devices take seeded random actions, behind an unreliable file-sync service.

`SYNC_SEEDS=0-200` runs that range of seeds, and `SYNC_STEPS` sets the length of each run.
"""

import os
import random
import re
import sys
from collections import Counter
from datetime import timedelta
from itertools import count

import pytest

from quizapp.collection.backups.create import create_backup_at_path
from quizapp.collection.editing.cards import add_block, delete_cards, move_cards, replace_block
from quizapp.collection.editing.decks import rename_deck
from quizapp.collection.restore import restore_backup
from quizapp.collection.sync import exchange
from quizapp.errors import QuizappError
from quizapp.scheduling.review_log import LogEntryKind
from quizapp.scheduling.state import Rating
from quizapp.storage.card_keys import read_card_ids_by_key, read_card_keys
from quizapp.storage.cards import list_cards, read_card
from quizapp.storage.log_sync import read_card_logs, read_waiting_entries
from quizapp.study import card_actions
from quizapp.study.settings import update_settings
from tests.support.study import build_numbered_deck_text

SEEDS = range(*map(int, os.environ.get("SYNC_SEEDS", "0-1").split("-")))
STEP_COUNT = int(os.environ.get("SYNC_STEPS", "70"))
DECK_NAMES = ("Inbox", "Birds", "Rivers")
CLOCK_OFFSETS = [timedelta(days=days) for days in (0, 0, 0.01, -0.01, 3, -3, 400, -400)]
KILLED_STATUS = 9
TEXT_PATTERN = re.compile(r"text-\d+-end")


class Simulation:
    """The devices, each with its own replica of the target, and what must survive whatever they do."""

    def __init__(self, network, clock, seed):
        self.rng, self.clock, self.numbers = random.Random(seed), clock, count()
        random.seed(seed)  # for the entry ids
        first = network.create_device(build_numbered_deck_text(2, "Linked"))
        self.reviews, self.undone_reviews = set(), set()  # pairs of a card key and an entry id
        self.texts, self.replaced_texts = set(), set()  # a user who replaces or deletes a text has seen it
        self.undo_stacks, self.backup_paths = {}, {}
        for action in (self.add_card, self.add_card, self.review_card):
            action(first)
        self.devices = [first, network.create_device(copy_of=first), network.create_device()]
        self.devices[2].link_deck("Q: Linked 2?\nA: Answer 2\n\nQ: Linked 1?\nA: Answer 1\n")
        for device in self.devices:
            device.target = network.target.with_name(f"target-of-{device.paths.directory.name}")
        self.clock_offsets = dict.fromkeys(self.devices, timedelta())
        self.owners = {}  # by the name of a device's directory at the target

    def run_step(self):
        weights = {
            self.review_card: 10,
            self.undo_action: 3,
            self.change_state: 3,
            self.add_card: 2,
            self.add_cloze_card: 1,
            self.rename_some_deck: 1,
            self.edit_card: 4,
            self.move_card: 2,
            self.delete_card: 1,
            self.change_scheduler: 0.5,
            self.skew_clock: 1,
            self.sync_device: 9,
            self.deliver_some_files: 9,
            self.kill_during_sync: 2,
            self.back_up_or_restore: 0.5,
        }
        device, [action] = self.rng.choice(self.devices), self.rng.choices(list(weights), list(weights.values()))
        print(device.paths.directory.name, action.__name__)
        self.clock.shift(timedelta(hours=self.rng.choice([0, 1, 30])) + (offset := self.clock_offsets[device]))
        action(device)
        self.clock.shift(-offset)

    def choose_card(self, device, *, is_editable=False):
        cards = [card for card in list_cards(device.collection.db) if not (is_editable and "Linked" in card.question)]
        return self.rng.choice(cards) if cards else None

    def create_text(self):
        self.texts.add(text := f"text-{next(self.numbers)}-end")
        return text

    def review_card(self, device):
        card_id, rating = self.choose_card(device).id, self.rng.choice(list(Rating))
        entry_id, _ = card_actions.ReviewRecorder(device.collection).record_review(card_id, rating)
        self.reviews.add(review := (read_card_keys(device.collection.db)[card_id], entry_id))
        self.undo_stacks.setdefault(device, []).append(({card_id: entry_id}, review))

    def change_state(self, device):
        collection, card_ids = device.collection, [self.choose_card(device).id]
        entry_ids = self.rng.choice(
            [
                card_actions.suspend_cards,
                card_actions.unsuspend_cards,
                card_actions.reset_cards,
                card_actions.bury_cards,
                lambda *arguments: card_actions.reschedule_cards(*arguments, collection.today + timedelta(days=9)),
            ]
        )(collection, card_ids)
        self.undo_stacks.setdefault(device, []).append((entry_ids, None))

    def undo_action(self, device):
        if self.undo_stacks.get(device):
            entry_ids, review = self.undo_stacks[device].pop()
            try:
                card_actions.undo_card_action(device.collection, entry_ids)
            except QuizappError as error:
                assert "changed since" in str(error)
            else:
                self.undone_reviews |= {review} - {None}

    def add_card(self, device):
        add_block(device.collection, f"Q: {self.create_text()}\nA: {self.create_text()}", self.rng.choice(DECK_NAMES))

    def add_cloze_card(self, device):
        block_text = f"C: {self.create_text()} [{self.create_text()}] and [{self.create_text()}]"
        add_block(device.collection, block_text, self.rng.choice(DECK_NAMES))

    def rename_some_deck(self, device):
        if card := self.choose_card(device, is_editable=True):
            deck = device.collection.deck_tree.nodes_by_deck_id[card.deck_id]
            rename_deck(device.collection, deck, f"Deck {next(self.numbers)}")

    def edit_card(self, device):
        if card := self.choose_card(device, is_editable=True):
            stored_card = read_card(device.collection.db, card.id)
            self.replaced_texts.add(old_text := self.rng.choice(TEXT_PATTERN.findall(stored_card.block_text)))
            replace_block(device.collection, stored_card, stored_card.block_text.replace(old_text, self.create_text()))

    def move_card(self, device):
        if card := self.choose_card(device, is_editable=True):
            move_cards(device.collection, [card.id], self.rng.choice(DECK_NAMES))

    def delete_card(self, device):
        if card := self.choose_card(device, is_editable=True):
            self.replaced_texts.update(TEXT_PATTERN.findall(read_card(device.collection.db, card.id).block_text))
            delete_cards(device.collection, [card.id])

    def change_scheduler(self, device):
        root = device.collection.deck_tree.root
        update_settings(device.collection, root, {"scheduler": self.rng.choice(["sm2", "fsrs"])})

    def skew_clock(self, device):
        self.clock_offsets[device] = self.rng.choice(CLOCK_OFFSETS)

    def sync_device(self, device):
        report = device.sync()
        self.record_owned_directories(device)
        return report

    def record_owned_directories(self, device):
        for directory in device.target.glob("*/*"):
            self.owners.setdefault(directory.name, device)

    def deliver_some_files(self, device, probability=0.7):
        """Pass each write and deletion of the other devices to `device` with `probability`, or else maybe garble it."""
        for name, owner in self.owners.items():
            source, destination = (item.target / "quizapp-sync" / name for item in (owner, device))
            if owner is device:
                continue
            destination.mkdir(parents=True, exist_ok=True)
            # Sorting by size keeps the run reproducible, since the names are not.
            for path in sorted(source.glob("*.qsync"), key=lambda path: path.stat().st_size):
                content, copy_path = path.read_bytes(), destination / path.name
                if self.rng.random() < probability:
                    if not copy_path.exists() or copy_path.read_bytes() != content:
                        copy_path.write_bytes(content)
                elif not copy_path.exists() and self.rng.random() < 0.5:
                    copy_path.write_bytes(content[: int(self.rng.random() * len(content))])
                elif self.rng.random() < 0.2:
                    copy_path.with_stem(f"{path.stem} (copy)").write_bytes(content)
            for path in destination.glob("*.qsync"):
                if not (source / path.name).exists() and self.rng.random() < probability:
                    path.unlink()

    def kill_during_sync(self, device):
        """Sync in a child process that exits, without cleanup, at a random commit or file operation."""
        remaining_count = self.rng.randint(1, 25)

        def count_operation():
            nonlocal remaining_count
            if not (remaining_count := remaining_count - 1):
                os._exit(KILLED_STATUS)

        device.close()
        if not (process_id := os.fork()):
            status = 1
            try:
                device.reopen()
                events = ("os.rename", "os.remove", "os.mkdir")
                sys.addaudithook(lambda event, _: event in events and count_operation())
                connection = device.collection.db.driver_connection
                connection.set_trace_callback(lambda sql: sql in ("BEGIN IMMEDIATE", "COMMIT") and count_operation())
                device.sync()
                status = 0
            finally:
                os._exit(status)
        assert os.waitstatus_to_exitcode(os.waitpid(process_id, 0)[1]) in (0, KILLED_STATUS)
        device.reopen()
        self.record_owned_directories(device)

    def back_up_or_restore(self, device):
        """Restore the device's backup, if it has one. What it has sent until then must come back."""
        if backup_path := self.backup_paths.pop(device, None):
            self.sync_device(device)
            device.close()
            restore_backup(device.paths, backup_path)
            device.reopen()
            self.undo_stacks.pop(device, None)
        else:
            backup_path = device.paths.directory.with_name(f"backup-{next(self.numbers)}.zip")
            self.backup_paths[device] = create_backup_at_path(device.paths, backup_path)

    def deliver_everything(self):
        for _ in range(6):
            reports = []
            for device in self.devices:
                self.deliver_some_files(device, probability=1)
                reports.append(self.sync_device(device))
            if not any(report.sent_bytes or report.warning_messages for report in reports):
                return
        raise AssertionError("The devices were still sending after 6 rounds.")

    def check_reviews(self, device):
        """Check that `device` holds each review once, and that each card's state counts those that were not undone."""
        db = device.collection.db
        card_ids = read_card_ids_by_key(db, {key for key, _ in self.reviews})
        logs, waiting = read_card_logs(db, list(card_ids.values())), read_waiting_entries(db)
        for key, entry_id in self.reviews:
            entries = logs[card_ids[key]].values() if key in card_ids else waiting[key][1]
            assert sum(entry[0] == entry_id and entry[2] == LogEntryKind.REVIEW for entry in entries) == 1
        expected_counts = Counter(card_ids.get(key) for key, _ in self.reviews - self.undone_reviews)
        for card in list_cards(db):
            assert card.scheduling_state.review_count == expected_counts[card.id], card.question
        assert device.count_reviews() == len(self.reviews - self.undone_reviews)


def read_deck_files(device):
    return {path.name: path.read_text() for path in device.paths.decks_directory.glob("*.md")}


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")  # the child uses no other thread's locks
@pytest.mark.parametrize("seed", SEEDS)
def test_three_devices_converge_and_lose_no_review_or_text(network, clock, monkeypatch, seed):
    monkeypatch.setattr(exchange, "MERGE_FILE_COUNT", 3)  # so that short runs merge files too
    simulation = Simulation(network, clock, seed)
    for _ in range(STEP_COUNT):
        simulation.run_step()
    simulation.deliver_everything()
    first = simulation.devices[0]
    for device in simulation.devices:
        assert read_deck_files(device) == read_deck_files(first)
        assert device.read_snapshot() == first.read_snapshot()
        assert device.collection.settings == first.collection.settings
        assert device.collection.error_messages == []
        simulation.check_reviews(device)
    all_text = "".join(read_deck_files(first).values())
    assert {text for text in simulation.texts - simulation.replaced_texts if text not in all_text} == set()
