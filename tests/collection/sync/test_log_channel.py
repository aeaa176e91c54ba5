from datetime import date, timedelta

import fsrs
import pytest

from quizapp.collection.backups.create import create_backup_at_path
from quizapp.collection.restore import restore_backup
from quizapp.collection.sync import log_payload
from quizapp.collection.transfer.exporter import export_deck
from quizapp.collection.transfer.importer import import_file
from quizapp.formats.models import InputFile
from quizapp.scheduling.state import Rating, SM2State
from quizapp.storage import review_log
from quizapp.storage.review_history import read_card_history
from quizapp.study.card_actions import reschedule_cards, reset_cards, suspend_cards, undo_card_action
from quizapp.study.memory import load_memory_model, read_card_memory
from quizapp.study.settings import update_settings
from tests.collection.sync.devices import sync_until_idle
from tests.support.study import build_numbered_deck_text

DECK_TEXT = build_numbered_deck_text(3)
FIRST, SECOND = "Question 1?", "Question 2?"
DAY = timedelta(days=1)


@pytest.fixture
def pair(network):
    return network.create_device(DECK_TEXT), network.create_device(DECK_TEXT)


@pytest.fixture
def exporter(network, clock, tmp_path):
    """A device that has reviewed `FIRST` on two days, and then exported `deck.apkg`."""
    device = network.create_device(DECK_TEXT)
    for _ in range(2):
        device.review_card(FIRST)
        clock.shift(DAY)
    export_deck(device.collection, device.collection.deck_tree.root, tmp_path / "deck.apkg", variant_count=1)
    return device


def test_history_from_one_device_keeps_its_exact_schedule(pair, clock):
    laptop, desktop = pair
    for days in (1, 6, 15, 38):
        laptop.review_card(FIRST)
        clock.shift(days * DAY)
    reschedule_cards(laptop.collection, [laptop.cards[FIRST].id], date(2027, 12, 24))
    expected = laptop.get_state(FIRST)
    update_settings(desktop.collection, desktop.collection.deck_tree.root, {"scheduler": "fsrs"})
    assert laptop.sync().sent_counts["reviews"] == 4
    report = desktop.sync()
    assert (report.received_counts["reviews"], report.received_counts["merged_cards"]) == (4, 0)
    sync_until_idle(*pair)
    assert desktop.get_state(FIRST) == expected


@pytest.mark.parametrize("order", [1, -1])
def test_concurrent_reviews_are_replayed_in_time_order(pair, clock, order):
    laptop, desktop = pair
    for device, days in ((laptop, 1), (desktop, 6), (laptop, 0)):
        device.review_card(FIRST)
        clock.shift(days * DAY)
    sync_until_idle(*pair[::order])
    state = laptop.get_state(FIRST)
    assert (state.sm2_state, state.review_count, state.due_date) == (SM2State(3, 250, 15), 3, date(2027, 3, 23))
    assert len(read_card_history(laptop.collection.db, laptop.cards[FIRST].id, 10)) == laptop.count_reviews() == 3


def test_concurrent_reviews_under_fsrs_get_the_interval_of_py_fsrs(pair, clock):
    scheduler, card = fsrs.Scheduler(learning_steps=(), relearning_steps=(), enable_fuzzing=False), fsrs.Card()
    for device, rating in zip(pair * 2, (Rating.GOOD, Rating.AGAIN, Rating.GOOD, Rating.EASY), strict=True):
        update_settings(device.collection, device.collection.deck_tree.root, {"scheduler": "fsrs"})
        clock.shift(4 * DAY)
        device.review_card(FIRST, rating)
        card, _ = scheduler.review_card(card, fsrs.Rating(rating), device.collection.get_review_time().timestamp)
    sync_until_idle(*pair)
    assert pair[0].get_state(FIRST).interval_days == (card.due - card.last_review).days


def test_suspension_and_reset_merge_with_concurrent_reviews(pair, clock):
    laptop, desktop = pair
    laptop.review_card(SECOND, Rating.EASY)
    sync_until_idle(*pair)
    suspend_cards(laptop.collection, [laptop.cards[FIRST].id])
    reset_cards(laptop.collection, [laptop.cards[SECOND].id])
    clock.shift(6 * DAY)
    desktop.review_card(FIRST)
    desktop.review_card(SECOND)
    sync_until_idle(*pair)
    assert (laptop.get_state(FIRST).is_suspended, laptop.get_state(FIRST).review_count) == (True, 1)
    assert (laptop.get_state(SECOND).sm2_state, laptop.get_state(SECOND).review_count) == (SM2State(1, 250, 1), 2)


def test_undo_removes_a_review_on_which_another_device_has_built(pair, clock):
    laptop, desktop = pair
    entry_ids = laptop.review_card(FIRST, Rating.EASY)
    sync_until_idle(*pair)
    clock.shift(6 * DAY)
    desktop.review_card(FIRST)
    clock.shift(DAY)
    undo_card_action(laptop.collection, entry_ids)
    sync_until_idle(*pair)
    assert (desktop.get_state(FIRST).sm2_state, desktop.count_reviews()) == (SM2State(1, 250, 1), 1)


def test_reviews_wait_for_their_card_and_are_passed_on_to_a_new_target(network, tmp_path):
    laptop, desktop, lab = network.create_device(DECK_TEXT), network.create_device(), network.create_device()
    laptop.review_card(SECOND)
    laptop.sync()
    assert desktop.sync().waiting_counts["log_entries"] == 1
    desktop.target = lab.target = tmp_path / "stick"
    desktop.sync()
    lab.sync()
    lab.link_deck("Q: Question 2?\nA: Answer 2\n", "other-name.md")
    assert not lab.sync().waiting_counts
    assert lab.get_state(SECOND) == laptop.get_state(SECOND)


def test_entries_with_equal_ids_are_all_kept(pair, clock, monkeypatch):
    laptop, desktop = pair
    position = review_log.get_next_log_position(laptop.collection.db, laptop.collection.get_review_time())
    with monkeypatch.context() as patch:
        patch.setattr(review_log, "_generate_log_position", lambda _: position)
        laptop.review_card(FIRST)
        undo_card_action(desktop.collection, desktop.review_card(SECOND))
        desktop.review_card(SECOND, Rating.EASY)
    sync_until_idle(*pair)
    assert (laptop.get_state(FIRST).interval_days, laptop.get_state(SECOND).interval_days) == (1, 6)
    assert laptop.count_reviews() == desktop.count_reviews() == 2


def test_copies_share_their_past_and_become_different_devices(network, clock):
    laptop = network.create_device(DECK_TEXT)
    laptop.review_card(FIRST)
    laptop.sync()
    laptop.review_card(SECOND)
    desktop = network.create_device(copy_of=laptop)
    laptop.sync()
    assert desktop.sync().sent_counts["reviews"] == 0
    clock.shift(DAY)
    desktop.review_card(FIRST)
    sync_until_idle(laptop, desktop)
    assert laptop.count_reviews() == desktop.count_reviews() == 3
    assert len({path.parent for path in network.list_target_files()}) == 2


def test_sync_after_restoring_an_old_backup_brings_later_reviews_back(pair, clock, tmp_path):
    laptop, desktop = pair
    laptop.review_card(FIRST)
    laptop.sync()
    backup_path = create_backup_at_path(laptop.paths, tmp_path / "old.zip")
    clock.shift(DAY)
    laptop.review_card(FIRST)
    desktop.review_card(SECOND)
    sync_until_idle(*pair)
    expected = desktop.read_snapshot()
    laptop.close()
    restore_backup(laptop.paths, backup_path)
    laptop.reopen()
    assert laptop.count_reviews() == 1
    sync_until_idle(*pair)
    assert (laptop.read_snapshot(), laptop.count_reviews()) == (expected, 3)


def test_a_later_import_of_the_same_package_changes_no_schedule_or_memory(network, exporter, clock, tmp_path):
    laptop, desktop = network.create_device(), network.create_device()
    import_file(laptop.collection, InputFile(tmp_path / "deck.apkg"))
    clock.shift(6 * DAY)
    laptop.review_card(FIRST)
    laptop.review_card(SECOND)
    expected = laptop.read_snapshot()
    clock.shift(DAY)
    import_file(desktop.collection, InputFile(tmp_path / "deck.apkg"))
    sync_until_idle(laptop, desktop)
    assert (desktop.read_snapshot(), desktop.count_reviews()) == (expected, 4)
    assert read_card_memory(desktop.collection, load_memory_model(desktop.collection), desktop.cards[SECOND].id)


def test_an_import_after_the_first_sync_is_sent(network, exporter, tmp_path):
    laptop, desktop = network.create_device("Q: Other?\nA: Yes\n"), network.create_device("Q: Other?\nA: Yes\n")
    laptop.review_card("Other?")
    laptop.sync()
    import_file(laptop.collection, InputFile(tmp_path / "deck.apkg"))
    sync_until_idle(laptop, desktop)
    assert desktop.count_reviews() == 3


def test_exported_reviews_yield_to_their_originals(network, exporter, clock, tmp_path):
    desktop = network.create_device(DECK_TEXT)
    import_file(desktop.collection, InputFile(tmp_path / "deck.apkg"))
    assert desktop.count_reviews() == 2
    clock.shift(6 * DAY)
    exporter.review_card(FIRST)
    expected = exporter.read_snapshot()
    sync_until_idle(desktop, exporter)
    assert (desktop.read_snapshot(), desktop.count_reviews(), exporter.count_reviews()) == (expected, 3, 3)


def test_the_entry_for_an_edited_answer_is_accepted(pair):
    laptop, desktop = pair
    laptop.review_card(FIRST, Rating.EASY)
    laptop.sync()
    laptop.link_deck(DECK_TEXT.replace("Answer 1", "Something else"))
    assert laptop.sync().sent_counts["other_log_entries"] == 1
    assert desktop.sync().received_counts["other_log_entries"] == 1


def test_entries_are_split_into_payloads_that_the_receiver_accepts(pair, monkeypatch):
    for question in (FIRST, SECOND) * 3:
        pair[0].review_card(question)
    monkeypatch.setattr(log_payload, "MAX_JSON_BYTES", 300)
    sync_until_idle(*pair)
    assert pair[1].count_reviews() == 6
