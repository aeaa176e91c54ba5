import json
import random
import shutil
import tracemalloc
from datetime import timedelta
from hashlib import sha256

import pytest

from quizapp.collection.editing.cards import add_block
from quizapp.collection.sync import exchange, file_format
from quizapp.collection.sync.channel import SyncReport
from quizapp.collection.sync.file_format import UnsupportedFormatError, compress_batch, serialize_file
from quizapp.collection.sync.runner import run_sync
from quizapp.collection.sync.target import DirectoryTarget
from quizapp.errors import QuizappError
from tests.collection.sync.devices import sync_until_idle
from tests.support.study import build_numbered_deck_text

DECK_TEXT = build_numbered_deck_text(2)
FIRST, SECOND = "Question 1?", "Question 2?"
VALID_ENTRY = [1, 5, 0, 1, 0, 740_000, 3, None, 0, None, None, 1, 250, 1, 740_001, 740_001, 0, 1, None, None, 0, 0]
DAMAGES = {
    "empty": lambda content: b"",
    "truncated index": lambda content: content[:100],
    "truncated data": lambda content: content[:-1],
    "changed index": lambda content: content.replace(b'[["', b'[["0', 1),
    "changed data": lambda content: content[:-1] + bytes([content[-1] ^ 1]),
}


@pytest.fixture
def pair(network):
    """Two devices with the same deck. The first has sent one review."""
    laptop = network.create_device(DECK_TEXT)
    laptop.review_card(FIRST)
    laptop.sync()
    return laptop, network.create_device(DECK_TEXT)


def write_foreign_file(network, *payloads, channel_name="log"):
    name, content = serialize_file(compress_batch(channel_name, payload) for payload in payloads)
    (directory := network.target / "quizapp-sync/other").mkdir()
    (directory / name).write_bytes(content)


def build_entry_payload(index=0, value=1):
    row = [*VALID_ENTRY[:index], value, *VALID_ENTRY[index + 1 :]]
    return json.dumps([[cell] for cell in row]).encode()


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_file_is_reported_and_applied_once_it_is_whole(network, pair, damage):
    [path], desktop = network.list_target_files(), pair[1]
    path.write_bytes(DAMAGES[damage](content := path.read_bytes()))
    [message] = desktop.sync().warning_messages
    assert path.name in message
    assert desktop.count_reviews() == 0
    path.write_bytes(content)
    shutil.copy(path, path.with_stem("conflicted copy"))
    assert desktop.sync().warning_messages == []
    assert desktop.count_reviews() == 1


def test_a_device_replaces_its_own_damaged_file(network, pair):
    [path] = network.list_target_files()
    path.write_bytes(path.read_bytes()[:-5])
    pair[0].review_card(SECOND)
    pair[0].sync()
    assert pair[1].sync().warning_messages == []
    assert pair[1].count_reviews() == 2


def test_a_device_deletes_its_damaged_file_without_resending_if_a_merged_file_has_the_content(network, pair):
    laptop, [path] = pair[0], network.list_target_files()
    for _ in range(exchange.MERGE_FILE_COUNT - 1):
        laptop.review_card(SECOND)
        laptop.sync()
    path.write_bytes(b"")
    assert laptop.sync().sent_bytes == 0
    assert (pair[1].sync().warning_messages, pair[1].count_reviews()) == ([], exchange.MERGE_FILE_COUNT)


@pytest.mark.parametrize(
    "payload",
    [b"[]", b"\xff", b"[[1]]", b"imports\n", b"imports\n" + bytes(47), b"imports\n" + bytes(48)]
    + [build_entry_payload(*change) for change in ((1, 2**63), (3, 99), (5, "x"), (5, 0), (10, "[]"), (12, None))]
    + [build_entry_payload(*change) for change in ((7, 2**63 - 1), (10, '{"a": "\ud800"}'), (10, '{"steps": [1]}'))],
)
def test_a_file_with_an_invalid_payload_is_skipped_whole(network, pair, payload):
    write_foreign_file(network, build_entry_payload(), payload)
    report = pair[1].sync()
    assert " are invalid" in report.warning_messages[0]
    assert (report.waiting_counts, pair[1].count_reviews()) == ({"files": 1}, 1)


def test_oversized_payloads_and_files_are_skipped(network, pair, monkeypatch):
    write_foreign_file(network, b" " * 2**21)
    monkeypatch.setattr(file_format, "MAX_PAYLOAD_BYTES", 2**20)
    assert "expands to more than 1 MiB" in pair[1].sync().warning_messages[0]
    monkeypatch.setattr(exchange, "MAX_FILE_BYTES", 2**20)
    assert "it expands to more than" in pair[1].sync().warning_messages[0]
    monkeypatch.setattr(exchange, "MAX_FILE_BYTES", 10)
    assert "is larger than" in pair[1].sync().warning_messages[0]


@pytest.mark.parametrize("change", ["version", "channel"])
def test_a_newer_format_is_refused_untouched(network, pair, change):
    if change == "channel":
        write_foreign_file(network, b"", channel_name="future")
    else:
        network.list_target_files()[0].with_stem("newer").write_bytes(b"quizapp-sync 2\nanything")
    desktop, paths = pair[1], network.list_target_files()
    desktop.review_card(SECOND)
    with pytest.raises(UnsupportedFormatError, match="Upgrade quizapp"):
        desktop.sync()
    assert (network.list_target_files(), desktop.count_reviews()) == (paths, 1)


def test_an_emptied_target_gets_everything_again_but_an_absent_one_is_an_error(network, pair):
    desktop = pair[1]
    desktop.sync()
    shutil.rmtree(network.target / "quizapp-sync")
    with pytest.raises(QuizappError, match="Connect its drive"):
        run_sync(desktop.collection)
    assert list(network.target.iterdir()) == []
    desktop.sync()
    (lab := network.create_device(DECK_TEXT)).sync()
    assert lab.get_state(FIRST) == pair[0].get_state(FIRST)


def test_daily_files_are_merged_and_no_batch_is_received_twice(network, pair, clock):
    laptop, desktop = pair
    for day in range(12):
        clock.shift(timedelta(days=1))
        laptop.review_card(SECOND)
        sent_bytes = laptop.sync().sent_bytes
        report = desktop.sync()
        assert day == 0 or (0 < report.received_bytes < sent_bytes < 1000 and not report.sent_bytes)
    assert len(network.list_target_files()) <= 7
    for path in network.list_target_files():
        path.touch()  # as copying the target does
    assert laptop.sync().sent_bytes == desktop.sync().received_bytes == 0
    sync_until_idle(laptop, desktop, lab := network.create_device(DECK_TEXT))
    assert lab.count_reviews() == 13


@pytest.mark.parametrize("linked_part", ["file", "directory"])
def test_nothing_is_written_through_a_symbolic_link_in_the_target(network, pair, tmp_path, linked_part):
    [path], outside_path = network.list_target_files(), tmp_path / "outside/private.txt"
    outside_path.parent.mkdir()
    outside_path.write_text("private")
    path.unlink()
    if linked_part == "file":
        path.symlink_to(outside_path)
    else:
        path.parent.rmdir()
        path.parent.symlink_to(outside_path.parent)
    with pytest.raises(QuizappError, match="is a symbolic link"):
        pair[0].sync()
    assert [path.read_bytes() for path in outside_path.parent.iterdir()] == [b"private"]


def test_an_index_with_negative_sizes_is_refused_before_the_batches_are_copied():
    batch = compress_batch("log", random.Random(0).randbytes(2**16))
    index = json.dumps([[batch.id, size] for size in (len(batch.frame), -len(batch.frame)) * 500]).encode()
    content = b"quizapp-sync 1\n%b\n%b\n%b" % (sha256(index).hexdigest().encode(), index, batch.frame + b"\0")
    tracemalloc.start()
    with pytest.raises(file_format.IncompleteFileError):
        file_format.parse_file(content)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 10 * len(content)


def test_a_large_update_is_applied_in_groups_of_files(network, monkeypatch):
    laptop, desktop = network.create_device("Q: Linked?\nA: Yes\n"), network.create_device()
    laptop.review_card("Linked?")
    for number in range(4):
        add_block(laptop.collection, f"Q: Card {number}?\nA: Yes\n", "Deck")
        laptop.review_card(f"Card {number}?")
        laptop.sync()
    monkeypatch.setattr(exchange, "MAX_GROUP_BYTES", 1)
    file_exchange = exchange.FileExchange(desktop.collection.db, DirectoryTarget(network.target), "new", SyncReport())
    assert [len(group) for group in file_exchange.receive_batches(len)] == [2, 2, 2, 2]
    report = desktop.sync()
    assert (report.received_counts["reviews"], report.waiting_counts) == (4, {"log_entries": 1})
    desktop.link_deck("Q: Linked?\nA: Yes\n")
    sync_until_idle(laptop, desktop)
