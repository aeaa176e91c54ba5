"""Text decoding, newline normalization and the primitives for crash-safe file updates."""

import errno
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedWriter
from pathlib import Path
lazy import shutil
lazy from tempfile import TemporaryDirectory

lazy import webencodings

_STALE_DIRECTORY_AGE_SECONDS = 24 * 60 * 60


def read_text_file(path: Path, encoding: str = "utf-8", errors: str = "strict") -> str:
    """Decode `path` by its byte-order mark, or else as `encoding`, without translating newlines.

    `errors` is the codec error handler. The default raises UnicodeDecodeError. Raise OSError unless `path` is a regular
    file, because reading a FIFO or a device may never finish.
    """
    if not stat.S_ISREG(path.stat().st_mode):
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    if not webencodings.lookup(encoding):  # a name that only Python knows, such as cp437
        return path.read_bytes().decode(encoding, errors)
    return decode_text(path.read_bytes(), encoding, errors)


def decode_text(content: bytes, encoding: str = "utf-8", errors: str = "strict") -> str:
    """Decode `content` by its byte-order mark, or else as `encoding`."""
    text: str = webencodings.decode(content, encoding, errors=errors)[0]
    return text


def encode_like(text: str, content: bytes) -> bytes:
    """Encode `text` with the byte-order mark of `content`, or as UTF-8 if that has none."""
    encoding = webencodings.decode(content[:3], "utf-8")[1].codec_info.name
    byte_order_mark = "\ufeff".encode(encoding)
    return byte_order_mark * content.startswith(byte_order_mark) + text.encode(encoding)


def normalize_newlines(text: str) -> str:
    """Replace each CRLF and lone CR in `text` with LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def fsync_directory(directory: Path) -> None:
    """Flush the entries of `directory` to disk, where the platform supports it."""
    with suppress(OSError):  # Windows cannot open a directory
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def write_durably(path: Path) -> Iterator[BufferedWriter]:
    """Open `path` for binary writing, and flush it to disk when the block exits normally."""
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def rename_durably(source: Path, target: Path) -> None:
    """Rename `source` to `target` and flush the new directory entry to disk."""
    source.rename(target)
    fsync_directory(target.parent)


@contextmanager
def write_atomically(path: Path, temporary_prefix: str = ".writing-") -> Iterator[Path]:
    """Yield a temporary path that durably replaces `path` when the block exits normally.

    The temporary path has the same file name, in a sibling directory whose name starts with `temporary_prefix`.
    An existing file keeps its permissions, and is left unchanged if the block raises. If `path` is a symlink, its
    target is replaced. Raise OSError if that target exists and is not a regular file.
    """
    target_path = path.resolve() if path.is_symlink() else path
    if path.is_symlink() and target_path.exists(follow_symlinks=False) and not target_path.is_file():
        raise OSError(errno.EINVAL, "Not a regular file", str(target_path))
    with TemporaryDirectory(dir=target_path.parent, prefix=temporary_prefix) as temporary_directory:
        temporary_path = Path(temporary_directory, path.name)
        yield temporary_path
        with temporary_path.open("r+b") as file:
            os.fsync(file.fileno())
        if target_path.exists():
            shutil.copymode(target_path, temporary_path)
        temporary_path.replace(target_path)
    fsync_directory(target_path.parent)


def delete_stale_directories(parent_directory: Path, prefix: str) -> None:
    """Delete the temporary directories named `prefix`* that killed processes left in `parent_directory`.

    A directory modified in the last 24 hours is kept, because a running process may own it.
    """
    for directory in parent_directory.glob(f"{prefix}*"):
        with suppress(OSError):
            if time.time() - directory.stat().st_mtime > _STALE_DIRECTORY_AGE_SECONDS:
                shutil.rmtree(directory, ignore_errors=True)
