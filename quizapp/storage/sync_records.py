"""Queries on the replicated records of sync, and on the local baselines that reveal changes to them."""

from collections.abc import Iterable, Mapping

from sqlalchemy import ColumnElement, bindparam, delete, insert, select, true, update

from quizapp.storage.database import Database, in_json_array
from quizapp.storage.raw_driver import batch_rows, bulk_insert_rows
from quizapp.storage.schema import sync_baselines, sync_records

_IS_UNSENT = sync_records.c.is_unsent == true()  # in the form that uses the partial index
_STATES_BY_RANGE_QUERY = select(sync_records.c.state).where(
    sync_records.c.path.between(bindparam("first"), bindparam("last"))
)
_BASELINES_QUERY = select(*sync_baselines.c["name", "value"]).where(sync_baselines.c.kind == bindparam("kind"))


def read_states_by_id(db: Database, record_ids: Iterable[int]) -> list[str]:
    return _read_states(db, in_json_array(sync_records.c.id, record_ids))


def read_states_by_path(db: Database, paths: Iterable[str]) -> list[str]:
    return _read_states(db, in_json_array(sync_records.c.path, paths))


def read_states_by_prefix(db: Database, prefix: str) -> list[str]:
    """Return the states of the records whose path starts with `prefix`."""
    return list(db.execute(_STATES_BY_RANGE_QUERY, first=prefix, last=f"{prefix}\U0010ffff").scalars().all())


def read_states_containing(db: Database, text: str) -> list[str]:
    return _read_states(db, sync_records.c.state.contains(text, autoescape=True))


def has_records(db: Database) -> bool:
    return db.fetch_scalar(select(sync_records.c.id).limit(1)) is not None


def has_records_in(db: Database, location: str) -> bool:
    """Return whether a record has the path `location`, or one in the directory `location`."""
    is_inside = (sync_records.c.path == location) | sync_records.c.path.between(
        f"{location}/", f"{location}/\U0010ffff"
    )
    return db.fetch_scalar(select(sync_records.c.id).where(is_inside).limit(1)) is not None


def list_record_paths(db: Database) -> list[str]:
    return list(db.execute(select(sync_records.c.path).distinct()).scalars().all())


def list_states(db: Database, *, only_unsent: bool) -> list[tuple[int, str, str]]:
    """Return the `id`, `path` and `state` of records, ordered by path."""
    query = select(*sync_records.c["id", "path", "state"])
    return sorted(db.fetch_rows(query.where(_IS_UNSENT) if only_unsent else query), key=lambda row: row[1])


def save_states(db: Database, rows: Mapping[int, tuple[str, str]], *, is_unsent: bool) -> None:
    """Insert or replace `rows`, each a path and a state by record id. Call this inside a transaction."""
    if rows:
        db.execute(delete(sync_records).where(in_json_array(sync_records.c.id, rows)))
        batches = batch_rows((record_id, *rows[record_id]) for record_id in sorted(rows))
        constants = {"is_unsent": is_unsent}
        bulk_insert_rows(db, sync_records, ("id", "path", "state"), batches, null_sentinels={}, constants=constants)


def read_unsent_ids(db: Database) -> set[int]:
    return set(db.execute(select(sync_records.c.id).where(_IS_UNSENT)).scalars())


def mark_records_sent(db: Database, record_ids: Iterable[int]) -> None:
    is_selected = in_json_array(sync_records.c.id, record_ids)
    db.execute(update(sync_records).where(is_selected, _IS_UNSENT).values(is_unsent=False))


def read_baselines(db: Database, kind: str) -> dict[str, str]:
    """Return the baselines of `kind`, by name."""
    return dict(db.fetch_rows(_BASELINES_QUERY, kind=kind))


def save_baselines(db: Database, kind: str, values_by_name: Mapping[str, str | None]) -> None:
    """Store `values_by_name` as baselines of `kind`. The value None deletes one."""
    if values_by_name:
        db.execute(
            delete(sync_baselines).filter_by(kind=kind).where(in_json_array(sync_baselines.c.name, values_by_name))
        )
        rows = (
            {"kind": kind, "name": name, "value": value} for name, value in values_by_name.items() if value is not None
        )
        db.execute_many(insert(sync_baselines), rows)


def _read_states(db: Database, condition: ColumnElement[bool]) -> list[str]:
    return list(db.execute(select(sync_records.c.state).where(condition)).scalars().all())
