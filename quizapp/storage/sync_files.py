"""The record of the files at the sync target whose batches this collection holds."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from quizapp.storage.database import Database, in_json_array
from quizapp.storage.schema import sync_files


class HeldFile(NamedTuple):
    signature: str
    batch_ids: list[str]


def read_signatures(db: Database) -> dict[str, str]:
    """Return the signature of each held file by name."""
    return dict(db.fetch_rows(select(sync_files.c.name, sync_files.c.signature)))


def read_batch_ids(db: Database, names: Iterable[str] | None = None) -> dict[str, list[str]]:
    """Return the batch ids of all held files, or of those in `names`, by name."""
    query = select(sync_files.c.name, sync_files.c.batch_ids)
    return dict(db.fetch_rows(query if names is None else query.where(in_json_array(sync_files.c.name, names))))


def save_held_files(db: Database, files_by_name: Mapping[str, HeldFile], deleted_names: Iterable[str]) -> None:
    """Delete the records of `deleted_names`, then store `files_by_name`. Call this inside a transaction."""
    if names := [*deleted_names, *files_by_name]:
        db.execute(delete(sync_files).where(in_json_array(sync_files.c.name, names)))
        db.execute_many(insert(sync_files), ({"name": name, **file._asdict()} for name, file in files_by_name.items()))
