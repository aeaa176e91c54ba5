"""Deck names agree between devices, since deck options and plans refer to them."""

from quizapp.collection.sources.registry import add_path_source
from tests.collection.sync.replica.devices import sync_until_idle


def test_decks_with_one_name_get_the_same_numbers_on_every_device(laptop, desktop):
    expected_paths = {"geo": "geo.md", "geo (2)": "geo (2).md"}
    for path in expected_paths.values():
        laptop.write_file(path, f'---\nname = "geo"\n---\n\nQ: {path}\nA: answer\n')
        add_path_source(laptop.collection, laptop.decks_directory / path)
    sync_until_idle(laptop, desktop)
    for collection in (laptop.collection, desktop.collection):
        decks = collection.deck_tree.nodes_by_deck_id.values()
        assert {deck.name: collection.get_deck_path(deck.files[0]).name for deck in decks} == expected_paths
