"""A package is carried to a device that lacks its cards, and the two devices are synced later."""

import pytest

from quizapp.collection.transfer.exporter import export_deck
from quizapp.collection.transfer.importer import import_file
from quizapp.formats.models import InputFile
from quizapp.storage.cards import list_cards, read_card
from tests.collection.sync.replica.devices import sync_until_idle

BLOCKS = ["Q: Peru?\nA: Lima", "Q: chien\n@reverse\nA: dog", "C: [Paris] is in [France].", "C: {{c2::a}} {{c5::b}}"]


@pytest.fixture
def package(laptop, desktop, tmp_path):
    for block in BLOCKS:
        laptop.add_card(block)
    export_deck(laptop.collection, laptop.collection.deck_tree.root, tmp_path / "all.apkg", 1)
    import_file(desktop.collection, InputFile(tmp_path / "all.apkg"))
    return InputFile(tmp_path / "all.apkg")


@pytest.mark.parametrize("step", [1, -1])
def test_the_imported_cards_become_their_originals(laptop, desktop, package, step):
    original_text = laptop.read_text("inbox.md")
    answers_by_id = [{card.id: card.answer for card in list_cards(device.db)} for device in (laptop, desktop)]
    sync_until_idle(*[laptop, desktop][::step])
    assert desktop.read_text("inbox.md") == original_text
    assert [{card.id: card.answer for card in list_cards(device.db)} for device in (laptop, desktop)] == answers_by_id
    assert import_file(desktop.collection, package).added_card_count == 0


def test_an_edited_copy_is_kept_as_a_conflict(laptop, desktop, package):
    block_text = read_card(desktop.db, desktop.find_card_id("Peru?")).block_text
    desktop.edit_card("Peru?", block_text.replace("Lima", "Cusco"))
    sync_until_idle(laptop, desktop)
    cards = [card for card in list_cards(laptop.db) if card.question == "Peru?"]
    assert sorted((card.answer, card.tags) for card in cards) == [("Cusco", ["sync-conflict"]), ("Lima", [])]
