import shutil
from pathlib import Path

from quizapp.storage.card_keys import assign_missing_keys, hash_to_key, read_card_ids_by_key, read_card_keys
from quizapp.storage.lifecycle import open_database

RELEASES_DIRECTORY = Path(__file__).parents[1] / "releases"


def test_the_hash_is_stable():
    # printf 'a\0001' | b2sum -l 64
    assert hash_to_key("a", 1) == 0xCD85A665880B4301 >> 1


def test_a_key_is_that_of_the_first_text_and_survives_an_edit(collection, add_deck):
    path = add_deck("Q: Capital of Peru?\nA: Lima")
    path.write_text("Q: Capital of Peru?\nA: Lima, on the coast")
    collection.refresh()
    assert read_card_keys(collection.db) == {1: hash_to_key("", "", "", "Capital of Peru?", "Lima")}
    edited_key = hash_to_key("", "", "", "Capital of Peru?", "Lima, on the coast")
    assert read_card_ids_by_key(collection.db, [edited_key]) == {edited_key: 1}


def test_identical_cards_get_distinct_keys_whenever_they_are_assigned(collection, add_deck):
    add_deck("Q: q\nA: a\n\nQ: q\nA: a")
    assign_missing_keys(collection.db)
    add_deck("Q: q\nA: a", "other.md")
    key = hash_to_key("", "", "", "q", "a")
    assert read_card_keys(collection.db) == {1: key, 2: hash_to_key(key, 1), 3: hash_to_key(key, 2)}


def test_two_migrated_copies_of_a_released_database_agree_on_every_key(tmp_path):
    [released_path, *_] = sorted(RELEASES_DIRECTORY.rglob("quizapp.db"))
    keys_by_copy = []
    for name in ("first.db", "second.db"):
        db = open_database(Path(shutil.copyfile(released_path, tmp_path / name)), before_migration=lambda db: None)
        keys_by_copy.append(read_card_keys(db))
        card_ids = {card_id for (card_id,) in db.execute_sql("SELECT id FROM cards")}
        db.close()
    assert keys_by_copy[0] == keys_by_copy[1]
    assert keys_by_copy[0].keys() == card_ids
    assert len(set(keys_by_copy[0].values())) == len(card_ids) > 0
