"""The sync file: an immutable, checksummed and versioned container of batches.

Layout: the line `quizapp-sync VERSION`, a line with the SHA-256 of the index, a line with the index, and the batches.
The index is a JSON array with the id and the size of each batch. A batch is a Zstandard frame that holds a channel
name, a newline and a payload, and its id is the SHA-256 of that frame. Merging files therefore only concatenates.
"""

import json
import re
from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple
lazy from compression import zstd

from quizapp.collection.sync.channel import MAX_PAYLOAD_BYTES, InvalidPayloadError
from quizapp.errors import QuizappError

FORMAT_VERSION = 1
FILE_SUFFIX = ".qsync"
MAX_FILE_BYTES = MAX_PAYLOAD_BYTES + 2**24  # both as stored and decompressed
MAX_BATCH_COUNT = 50_000  # per file

_VERSION_PATTERN = re.compile(rb"quizapp-sync (\d{1,9})\n")
_MAX_CHANNEL_NAME_BYTES = 100
_MAX_INDEX_BYTES = 100 * MAX_BATCH_COUNT


class IncompleteFileError(QuizappError):
    """A sync file is truncated or damaged. A file-sync service may still be writing it."""


class UnsupportedFormatError(QuizappError):
    """A newer release wrote to the sync target."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"The sync target was written by a newer quizapp ({reason}). Upgrade quizapp on this device. "
            "Nothing was sent or received."
        )


class Batch(NamedTuple):
    """One compressed payload."""

    id: str
    frame: bytes


def compress_batch(channel_name: str, payload: bytes) -> Batch:
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise QuizappError(f"An item of {channel_name} exceeds the sync limit of {MAX_PAYLOAD_BYTES >> 20} MiB.")
    frame = zstd.compress(b"%b\n%b" % (channel_name.encode(), payload), level=1)
    return Batch(sha256(frame).hexdigest(), frame)


def decompress_batch(batch: Batch) -> tuple[str, bytes]:
    """Return the channel name and the payload of `batch`."""
    decompressor = zstd.ZstdDecompressor()
    try:
        content = decompressor.decompress(batch.frame, MAX_PAYLOAD_BYTES + _MAX_CHANNEL_NAME_BYTES)
    except zstd.ZstdError as error:
        raise InvalidPayloadError(f"a batch cannot be decompressed: {error}") from error
    if not decompressor.eof:
        raise InvalidPayloadError(f"a batch is truncated or expands to more than {MAX_PAYLOAD_BYTES >> 20} MiB")
    channel_name, _, payload = content.partition(b"\n")
    return channel_name[:_MAX_CHANNEL_NAME_BYTES].decode(errors="replace"), payload


def compute_decompressed_size(batches: Iterable[Batch]) -> int:
    """Return the total size that the frames of `batches` declare. Decompression verifies these sizes."""
    try:
        sizes = [zstd.get_frame_info(batch.frame).decompressed_size for batch in batches]
    except zstd.ZstdError as error:
        raise InvalidPayloadError(f"a batch cannot be decompressed: {error}") from error
    return sum(MAX_PAYLOAD_BYTES if size is None else size for size in sizes)


def serialize_file(batches: Iterable[Batch]) -> tuple[str, bytes]:
    """Return the name and the content of a file with `batches`. Equal names imply equal content."""
    frames_by_id = dict(batches)
    index = json.dumps([(batch_id, len(frame)) for batch_id, frame in frames_by_id.items()]).encode()
    checksum = sha256(index).hexdigest()
    header = b"quizapp-sync %d\n%b\n%b\n" % (FORMAT_VERSION, checksum.encode(), index)
    return checksum[:32] + FILE_SUFFIX, b"".join([header, *frames_by_id.values()])


def parse_file(content: bytes) -> list[Batch]:
    """Return the verified batches of the file `content`. Raise `IncompleteFileError` or `UnsupportedFormatError`."""
    if not (match := _VERSION_PATTERN.match(content)):
        raise IncompleteFileError("it has no header")
    if (version := int(match[1])) > FORMAT_VERSION:
        raise UnsupportedFormatError(f"its format version is {version}, and this release reads {FORMAT_VERSION}")
    try:
        _, checksum, index, body = content.split(b"\n", 3)
        if len(index) > _MAX_INDEX_BYTES or sha256(index).hexdigest().encode() != checksum:
            raise IncompleteFileError("its index is too large or has a wrong checksum")
        batches, offset = [], 0
        for batch_id, size in json.loads(index):
            if size <= 0:  # overlapping batches could copy `body` any number of times
                raise ValueError(size)
            batches.append(Batch(batch_id, body[offset : offset + size]))
            offset += size
    except (ValueError, TypeError, RecursionError) as error:
        raise IncompleteFileError("its index is truncated or invalid") from error
    if offset != len(body):
        raise IncompleteFileError(f"it has {len(body):,} of {offset:,} bytes of data")
    if any(sha256(batch.frame).hexdigest() != batch.id for batch in batches):
        raise IncompleteFileError("its data has a wrong checksum")
    return batches
