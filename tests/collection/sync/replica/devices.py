"""Collections that exchange the payloads of the replica channel through a list."""

from quizapp.collection.editing.cards import add_block, delete_cards, move_cards, replace_block
from quizapp.collection.file_transaction import recover_transaction
from quizapp.collection.sources.registry import open_transaction
from quizapp.collection.sync.channel import SyncReport
from quizapp.collection.sync.replica.channel import ReplicaChannel, fetch_missing_clones
from quizapp.config import read_settings
from quizapp.storage.card_keys import assign_missing_keys
from quizapp.storage.cards import list_cards, read_card

LOCAL_PATHS = (".deleted/sync/", ".imports/exports.json", "sync-marker.txt")


class Device:
    def __init__(self, collection, published_payloads):
        self.collection, self.db = collection, collection.db
        self.decks_directory = collection.paths.decks_directory
        self.published_payloads = published_payloads
        self.received_indices = set()

    def sync(self, select_indices=list, *, is_full=False, before_commit=lambda: None):
        """Apply the new payloads that `select_indices` returns, and publish the local changes."""
        collection, report = self.collection, SyncReport()
        collection.refresh()
        channel = ReplicaChannel(collection)
        channel.record_local_changes()
        indices = select_indices(sorted(set(range(len(self.published_payloads))) - self.received_indices))
        payloads = [channel.decode_payload(self.published_payloads[index]) for index in indices]
        try:
            with open_transaction(collection):
                channel.apply_payloads(payloads, report)
                before_commit()
        finally:
            recover_transaction(self.db, collection.paths)
        self.received_indices.update(indices)
        for payload in channel.collect_payloads(report, is_full=is_full):
            self.received_indices.add(len(self.published_payloads))
            self.published_payloads.append(payload)
            report.sent_bytes += len(payload)
        channel.mark_collected_as_sent()
        fetch_missing_clones(collection, report)
        return report

    def find_card_id(self, question):
        [card_id] = [card.id for card in list_cards(self.db) if card.question == question]
        return card_id

    def add_card(self, block_text, deck_name="inbox"):
        return add_block(self.collection, block_text, deck_name)

    def edit_card(self, question, block_text):
        return replace_block(self.collection, read_card(self.db, self.find_card_id(question)), block_text)

    def move_card(self, question, deck_name):
        return move_cards(self.collection, [self.find_card_id(question)], deck_name)

    def delete_card(self, question):
        return delete_cards(self.collection, [self.find_card_id(question)])

    def read_text(self, path):
        return (self.decks_directory / path).read_bytes().decode()

    def write_file(self, path, content):
        (self.decks_directory / path).parent.mkdir(parents=True, exist_ok=True)
        (self.decks_directory / path).write_bytes(content.encode() if isinstance(content, str) else content)
        self.collection.refresh()

    def read_files(self):
        paths = (path for path in self.decks_directory.rglob("*") if path.is_file())
        contents = {path.relative_to(self.decks_directory).as_posix(): path.read_bytes() for path in paths}
        return {path: content for path, content in contents.items() if not path.startswith(LOCAL_PATHS)}

    def read_cards(self):
        """Return the deck path, topic, question and answer of each active card, by its lowest key or alias."""
        assign_missing_keys(self.db)
        keys, collection = (
            dict(self.db.execute_sql("SELECT card_id, min(key) FROM card_keys GROUP BY 1")),
            self.collection,
        )
        names = {file.id: collection.get_deck_path(file).name for file in collection.deck_tree.root.get_subtree_files()}
        return {
            keys[card.id]: (names[card.deck_id], card.topic, card.question, card.answer) for card in list_cards(self.db)
        }


def sync_until_idle(*devices):
    """Sync `devices` in turn until none has anything to send or receive, and assert that they are then equal."""
    for _ in range(4):
        if not sum(device.sync().sent_bytes for device in devices):
            break
    else:
        raise AssertionError("the devices still send changes after 4 rounds")
    for device in devices[1:]:
        assert_equal_states(device, devices[0])


def assert_equal_states(device, other_device):
    assert device.read_files() == other_device.read_files()
    assert device.read_cards() == other_device.read_cards()
    assert read_settings(device.collection.paths.config_path) == read_settings(
        other_device.collection.paths.config_path
    )
