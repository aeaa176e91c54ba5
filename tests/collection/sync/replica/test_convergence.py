"""Random edits on three devices, with late, reordered and repeated payloads and with interrupted syncs."""

import os
import re
from contextlib import suppress
from itertools import count
from random import Random

import pytest

from quizapp.cards.editing import list_block_tags
from quizapp.collection.editing.cards import delete_cards, move_cards, replace_block, tag_cards
from quizapp.collection.editing.decks import rename_deck
from quizapp.collection.editing.transaction import undo_edit
from quizapp.collection.sources.registry import add_path_source, remove_decks
from quizapp.config import save_setting
from quizapp.errors import QuizappError
from quizapp.storage.card_keys import read_card_keys
from quizapp.storage.cards import list_cards, read_card
from tests.collection.sync.replica.devices import assert_equal_states, sync_until_idle

SEEDS = range(*map(int, os.environ.get("SYNC_SEEDS", "6-7").split("-")))
STEP_COUNT = int(os.environ.get("SYNC_STEPS", "60"))
TOKEN_PATTERN = re.compile(r"token\d+x")


class Simulation:
    """Every typed text has a unique token, which must survive unless a device that has it edits it away."""

    def __init__(self, seed):
        self.random, self.numbers = Random(seed), count()
        self.expected_tokens = set()

    def create_token(self):
        return f"token{next(self.numbers)}x"

    def create_block(self, subject=None):
        subject, token = subject or f"subject{next(self.numbers)}y", self.create_token()
        return self.random.choice(
            [
                f"Q: {subject}\nA: {token}",
                f"Q: {subject}\n@id {subject}\nA: {token}\n\nSecond paragraph.",
                f"Q: {subject}\n@reverse\nA: {token}",
                f"C: {subject} has [one] and [two] {token}",
            ]
        )

    def choose_deck_name(self):
        return self.random.choice(["inbox", "inbox", "French", "Physics"])

    def choose_card(self, device):
        card_ids = sorted(card.id for card in list_cards(device.db))
        if not card_ids:
            raise QuizappError("no cards")
        return read_card(device.db, self.random.choice(card_ids[: self.random.choice([3, 100])]))

    def add_card(self, device):
        block = self.create_block() if self.random.random() < 0.85 else "Q: common\nA: to all devices"
        return device.add_card(block, self.choose_deck_name())

    def edit_card(self, device):
        card = self.choose_card(device)
        subject = re.search(r"subject\d+y|common", card.block_text)[0]
        return replace_block(device.collection, card, self.create_block(subject))

    def tag_card(self, device):
        card = self.choose_card(device)
        removed_tags = [tag for tag in list_block_tags(card.block_text) if self.random.random() < 0.5]
        return tag_cards(device.collection, [card.id], [self.create_token()], removed_tags)

    def move_card(self, device):
        return move_cards(device.collection, [self.choose_card(device).id], self.choose_deck_name())

    def delete_card(self, device):
        return delete_cards(device.collection, [self.choose_card(device).id])

    def undo_synced_edit(self, device):
        result = self.random.choice([self.add_card, self.edit_card, self.move_card, self.delete_card])(device)
        device.sync(lambda indices: [])
        undo_edit(device.collection, result)

    def edit_file(self, device):
        """Insert notes or a card, or reorder the cards, as in a text editor."""
        for path in self.random.sample(paths := sorted(device.decks_directory.glob("*.md")), min(len(paths), 1)):
            header, *chunks = re.split(r"(?m)^(?=Q:|C:|## )", path.read_text().rstrip() + "\n\n")
            new_chunk = self.random.choice(["## Topic", f"## Notes\n\n{self.create_token()}", self.create_block(), ""])
            if new_chunk:
                chunks.insert(self.random.randint(0, len(chunks)), f"{new_chunk}\n\n")
            else:
                self.random.shuffle(chunks)
            device.write_file(path.name, header + "".join(chunks))

    def write_media(self, device):
        device.write_file(f"media/{self.random.choice('ab')}.png", self.create_token())

    def change_setting(self, device):
        value = self.random.choice([None, self.random.randrange(100)])
        save_setting(device.collection.paths.config_path, "new_per_day", value, self.random.choice([None, "inbox"]))

    def rename_deck(self, device):
        deck = device.collection.deck_tree.find_deck(self.choose_deck_name())
        rename_deck(device.collection, deck, f"Renamed {next(self.numbers)}")

    def toggle_deck(self, device):
        path = device.decks_directory / f"{self.choose_deck_name()}.md"
        if self.random.random() < 0.5:
            remove_decks(device.collection, str(path))
        else:
            add_path_source(device.collection, path)

    def sync_device(self, device):
        def select_indices(indices):
            if self.random.random() < 0.5:
                return indices
            repeated = self.random.sample(range(len(device.published_payloads)), min(len(indices), 1))
            return self.random.sample(indices, self.random.randint(0, len(indices))) + repeated

        def interrupt_randomly():
            if self.random.random() < 0.1:
                raise KeyboardInterrupt

        with suppress(KeyboardInterrupt):
            device.sync(select_indices, is_full=self.random.random() < 0.05, before_commit=interrupt_randomly)
        device.collection.refresh()

    def run_step(self, device):
        if self.random.random() < 0.35:
            self.sync_device(device)
            return
        actions = [self.add_card, self.edit_card, self.tag_card, self.move_card, self.edit_file] * 3
        actions += [self.delete_card, self.undo_synced_edit, self.write_media, self.change_setting]
        old_tokens = list_tokens(device)
        with suppress(QuizappError):
            self.random.choice([*actions, self.rename_deck, self.toggle_deck])(device)
        new_tokens = list_tokens(device)
        self.expected_tokens = (self.expected_tokens | (new_tokens - old_tokens)) - (old_tokens - new_tokens)


def list_tokens(device):
    contents = (content for path, content in device.read_files().items() if not path.startswith("."))
    return {token for content in contents for token in TOKEN_PATTERN.findall(content.decode())}


def assert_keys_keep_their_subjects(device, subjects_by_key):
    """A card's history belongs to its key, so a key must never pass to another card."""
    keys = read_card_keys(device.db)
    for card in list_cards(device.db):
        subject = re.search(r"subject\d+y|common", read_card(device.db, card.id).block_text)[0]
        assert subjects_by_key.setdefault(keys[card.id], subject) == subject


@pytest.mark.parametrize("seed", SEEDS)
def test_devices_converge_without_losing_text(create_device, seed):
    simulation, first, subjects_by_key = Simulation(seed), create_device("first"), {}
    for _ in range(4):
        first.add_card(simulation.create_block())
    simulation.expected_tokens = list_tokens(first)
    devices = [first, create_device("copy", first), create_device("new")]
    for _ in range(STEP_COUNT):
        device = simulation.random.choice(devices)
        simulation.run_step(device)
        assert_keys_keep_their_subjects(device, subjects_by_key)
    sync_until_idle(*devices)
    late_device = create_device("late")
    late_device.sync(lambda indices: indices[::-1])
    assert_equal_states(late_device, first)
    assert simulation.expected_tokens <= list_tokens(first)
    assert_keys_keep_their_subjects(late_device, subjects_by_key)
