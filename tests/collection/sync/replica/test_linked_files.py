"""Cards of linked files, whose text does not travel."""

import pytest

from quizapp.collection.sources.registry import add_path_source
from quizapp.scheduling.review_log import LogEntryKind
from quizapp.scheduling.state import SchedulingState
from quizapp.storage.card_keys import read_card_ids_by_key, read_card_keys
from quizapp.storage.review_log import ReviewLogEntry, append_entries

OLD_TEXT, NEW_TEXT = "Q: Capital of Peru?\nA: Lima", "Q: Largest Andean lake?\nA: Titicaca"


def link_file(device, text):
    path = device.collection.paths.directory.with_suffix(".md")
    path.write_text(text)
    add_path_source(device.collection, path)
    return path


def resolve_key(device, other_device, question):
    """Return the id on `device` of the key that `other_device` gave to the card `question`."""
    [key] = read_card_keys(other_device.db, [other_device.find_card_id(question)]).values()
    return read_card_ids_by_key(device.db, [key]).get(key)


def test_a_file_that_was_edited_between_two_adds_has_the_same_cards(laptop, desktop):
    link_file(laptop, OLD_TEXT)
    laptop.edit_card("Capital of Peru?", NEW_TEXT)
    laptop.sync()
    desktop.sync()
    link_file(desktop, NEW_TEXT)
    desktop.sync()
    for device, other_device in ((laptop, desktop), (desktop, laptop)):
        assert resolve_key(device, other_device, "Largest Andean lake?") == device.find_card_id("Largest Andean lake?")
    assert b"Andean" not in b"".join(laptop.published_payloads)


@pytest.mark.parametrize("is_file_first", [False, True])
def test_a_rewritten_card_keeps_its_history_whether_the_file_or_the_sync_arrives_first(laptop, desktop, is_file_first):
    link_file(laptop, OLD_TEXT)
    path = link_file(desktop, OLD_TEXT)
    card_id = desktop.find_card_id("Capital of Peru?")
    entry = ReviewLogEntry(card_id=card_id, kind=LogEntryKind.DRILL, state_after=SchedulingState())
    with desktop.db.begin_transaction():
        append_entries(desktop.db, desktop.collection.get_review_time(), [entry])
    laptop.edit_card("Capital of Peru?", NEW_TEXT)
    laptop.sync()
    if not is_file_first:
        desktop.sync()
    path.write_text(NEW_TEXT)
    desktop.sync()
    assert desktop.find_card_id("Largest Andean lake?") == card_id
    assert resolve_key(desktop, laptop, "Largest Andean lake?") == card_id


def test_a_card_that_moves_into_a_managed_deck_takes_its_history_along(laptop, desktop):
    link_file(laptop, f"{OLD_TEXT}\n\n{NEW_TEXT}")
    path = link_file(desktop, f"{OLD_TEXT}\n\n{NEW_TEXT}")
    card_id = desktop.find_card_id("Capital of Peru?")
    laptop.move_card("Capital of Peru?", "inbox")
    laptop.sync()
    desktop.sync()
    assert path.read_text() == f"{OLD_TEXT}\n\n{NEW_TEXT}"
    path.write_text(NEW_TEXT)
    desktop.sync()
    assert desktop.find_card_id("Capital of Peru?") == card_id
    assert desktop.read_files() == laptop.read_files()
