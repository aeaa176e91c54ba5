from zipfile import ZipFile

import pytest

from quizapp.collection.collection import Collection
from quizapp.collection.sources.registry import add_path_source
from quizapp.collection.transfer.changes import ChangeKind
from quizapp.collection.transfer.exporter import export_deck
from quizapp.collection.transfer.importer import import_file
from quizapp.collection.transfer.package_keys import read_package_card_keys
from quizapp.config import DataPaths
from quizapp.formats.models import InputFile

BLOCKS = ["Q: Capital of Peru?\nA: Lima", "Q: chien\n@reverse\nA: dog", "C: [Paris] is in [France]."]


@pytest.fixture
def package_path(collection, add_deck, tmp_path):
    add_deck("\n\n".join(BLOCKS))
    export_deck(collection, collection.deck_tree.root, tmp_path / "deck.apkg", 1)
    return tmp_path / "deck.apkg"


@pytest.fixture
def other_collection(tmp_path):
    with Collection(DataPaths(tmp_path / "other-home")) as collection:
        yield collection


def test_another_device_adds_only_the_cards_that_it_lacks_and_reports_differences(
    package_path, other_collection, tmp_path
):
    path = tmp_path / "renamed.md"
    path.write_text(f"{BLOCKS[2]}\n\n{BLOCKS[0]}")
    add_path_source(other_collection, path)
    path.write_text(f"{BLOCKS[2]}\n\n{BLOCKS[0]}, on the coast")
    result = import_file(other_collection, InputFile(package_path))
    assert (result.added_card_count, result.unchanged_note_count) == (2, 1)
    assert [change.kind for change in result.changes] == [ChangeKind.EXPORTED]
    assert import_file(other_collection, InputFile(package_path)).added_card_count == 0


@pytest.mark.parametrize("content", ["{", "[]", '{"note": "text"}', '{"note": [true, {"": -1}]}'])
def test_invalid_keys_are_ignored(tmp_path, content):
    with ZipFile(tmp_path / "deck.apkg", "w") as package:
        package.writestr("quizapp-card-keys.json", content)
    assert read_package_card_keys(tmp_path / "deck.apkg") == {}
