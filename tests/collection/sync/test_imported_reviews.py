import numpy as np
import pytest

from quizapp.collection.sync.imported_reviews import insert_new_reviews
from quizapp.storage.imported_review_sync import insert_reviews, read_card_reviews
from quizapp.storage.review_log import get_imported_entry_ids
from tests.collection.sync.devices import sync_until_idle

DECK_TEXT = "Q: Question?\nA: Answer\n"
TIMESTAMP_MS, DAY = 1_700_000_000_000, 738_838


def build_columns(device, rows):
    """Return the columns of the Good reviews `rows`: an offset from `TIMESTAMP_MS`, and one from `DAY`."""
    card_id = device.cards["Question?"].id
    return np.array([(card_id, TIMESTAMP_MS + offset_ms, DAY + days, 3, 900, 1) for offset_ms, days in rows]).T


def import_reviews(device, *rows):
    with device.collection.db.begin_transaction():
        return insert_new_reviews(device.collection.db, build_columns(device, rows))


def read_rows(device):
    _, columns = read_card_reviews(device.collection.db, [device.cards["Question?"].id])
    return sorted(zip((columns[1] - TIMESTAMP_MS).tolist(), (columns[2] - DAY).tolist(), strict=True))


@pytest.mark.parametrize("order", [1, -1])
def test_each_imported_review_counts_once_even_if_its_study_days_differ(network, order):
    laptop, desktop = network.create_device(DECK_TEXT), network.create_device(DECK_TEXT)
    import_reviews(laptop, (0, 0), (1, 0), (5000, 1), (6000, 0))
    import_reviews(desktop, (1, 0), (2, 0), (5000, 0), (6000, 1))
    sync_until_idle(*[laptop, desktop][::order])
    assert read_rows(laptop) == read_rows(desktop) == [(0, 0), (1, 0), (2, 0), (5000, 0), (6000, 0)]


def test_imported_reviews_wait_for_their_card_and_are_passed_on_to_a_new_target(network, tmp_path):
    laptop, desktop, lab = network.create_device(DECK_TEXT), network.create_device(), network.create_device(DECK_TEXT)
    import_reviews(laptop, (0, 0), (5000, 1))
    assert laptop.sync().sent_counts["reviews"] == desktop.sync().waiting_counts["log_entries"] == 2
    desktop.target = lab.target = tmp_path / "stick"
    desktop.sync()
    assert lab.sync().received_counts["reviews"] == 2
    desktop.link_deck(DECK_TEXT)
    assert not desktop.sync().waiting_counts
    assert read_rows(desktop) == read_rows(lab) == [(0, 0), (5000, 1)]


def test_a_used_entry_id_is_replaced_by_the_next_unused_one(network):
    device = network.create_device(DECK_TEXT)
    columns = build_columns(device, [(9, 0)] * 4)
    first_id = get_imported_entry_ids(TIMESTAMP_MS, device.cards["Question?"].id)
    with device.collection.db.begin_transaction():
        insert_reviews(device.collection.db, first_id + np.array([0, 1, 3, 7]), columns)
    entry_ids = import_reviews(device, (0, 0), (0, 0), (0, 0), (1, 0))
    assert [entry_id - first_id for entry_id in entry_ids] == [2, 4, 5, 2**21]
