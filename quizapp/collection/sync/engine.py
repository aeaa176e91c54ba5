"""One sync: record the local changes, receive and apply the new batches, then send what the target lacks."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from quizapp.collection.collection import Collection
from quizapp.collection.file_transaction import recover_transaction
from quizapp.collection.sources.registry import open_transaction
from quizapp.collection.sync.channel import Channel, SyncReport
from quizapp.collection.sync.exchange import FileExchange
from quizapp.collection.sync.file_format import Batch, UnsupportedFormatError, compress_batch, decompress_batch
from quizapp.collection.sync.log_channel import LogChannel
from quizapp.collection.sync.replica.channel import ReplicaChannel, estimate_reindexed_bytes, fetch_missing_clones
from quizapp.collection.sync.target import Target
from quizapp.errors import QuizappError

_DECK_BYTES_PER_RECEIVED_BYTE = 8  # reindexing this much deck text takes about as long as applying one received byte


class UpdateTooLargeError(QuizappError):
    """Applying the received data would hold the write lock for longer than the caller allows."""

    def __init__(self) -> None:
        super().__init__("A large update is waiting. Quit quizapp to apply it, or run `quizapp sync`.")


def sync_collection(
    collection: Collection,
    target: Target,
    device_id: str,
    report: SyncReport,
    should_defer: Callable[[int], bool] = lambda received_bytes: False,
) -> None:
    """Exchange changes with `target`, and describe them in `report`. No two calls may run at once for one collection.

    Raise `UpdateTooLargeError`, before applying or sending anything, if `should_defer` the update's size.
    The target is never accessed while the write lock is held.
    """
    db = collection.db
    exchange = FileExchange(db, target, device_id, report)
    recover_transaction(db, collection.paths)
    collection.refresh()
    channels = _create_all_channels(collection)
    for channel in channels:
        channel.record_local_changes()
    for received in exchange.receive_batches(partial(_decode_batch, {channel.name: channel for channel in channels})):
        deck_bytes = estimate_reindexed_bytes(
            collection, (payload for name, payload in received if name != LogChannel.name)
        )
        if should_defer(report.received_bytes + deck_bytes // _DECK_BYTES_PER_RECEIVED_BYTE):
            raise UpdateTooLargeError
        _apply_payloads(collection, channels, received, report, exchange.save_received_files)
    with db.begin_read_transaction():
        exchange.send_batches(
            compress_batch(channel.name, payload)
            for channel in channels
            for payload in channel.collect_payloads(report, is_full=exchange.needs_full_send)
        )
    if exchange.has_unsaved_changes:
        with db.begin_transaction():
            for channel in channels:
                channel.mark_collected_as_sent()
            exchange.save_all_files()
    clone_report = SyncReport()
    if fetch_missing_clones(collection, clone_report):
        apply_waiting_data(collection, report)
    report.waiting_counts += clone_report.waiting_counts
    report.warning_messages = list(dict.fromkeys(report.warning_messages + clone_report.warning_messages))


def apply_waiting_data(collection: Collection, report: SyncReport) -> None:
    """Apply what earlier syncs received for cards that have been added since. The target is not accessed."""
    channels = _create_all_channels(collection)
    for channel in channels:
        channel.record_local_changes()
    _apply_payloads(collection, channels, (), report)


def _create_all_channels(collection: Collection) -> list[Channel[Any]]:
    return [ReplicaChannel(collection), LogChannel(collection)]  # the log needs the cards that the first creates


def _decode_batch(channels_by_name: Mapping[str, Channel[Any]], batch: Batch) -> tuple[str, Any]:
    name, payload = decompress_batch(batch)
    if name not in channels_by_name:
        raise UnsupportedFormatError(f"it has data of the unknown kind {name!r}")
    return name, channels_by_name[name].decode_payload(payload)


def _apply_payloads(
    collection: Collection,
    channels: Sequence[Channel[Any]],
    received: Sequence[tuple[str, Any]],
    report: SyncReport,
    before_commit: Callable[[], None] = lambda: None,
) -> None:
    report.waiting_counts &= Counter(files=report.waiting_counts["files"])  # the channels count the others again
    try:
        with open_transaction(collection):
            for channel in channels:
                channel.apply_payloads([payload for name, payload in received if name == channel.name], report)
            before_commit()
    finally:
        recover_transaction(collection.db, collection.paths)
