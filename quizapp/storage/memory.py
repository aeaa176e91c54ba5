"""Queries for the memory model: the log entries that it replays, and the runs of its optimizer."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from sqlalchemy import Executable, Integer, bindparam, func, insert, select

from quizapp.scheduling.fsrs import Parameters
from quizapp.scheduling.memory_history import MEMORY_KINDS, MemoryLogEntry
from quizapp.scheduling.review_log import LogEntryKind
from quizapp.storage.card_states import IS_ACTIVE, as_stored_integer
from quizapp.storage.database import Database, count_rows, in_json_array
from quizapp.storage.review_log import has_entry_kind, is_not_undone
from quizapp.storage.schema import JsonText, card_states, parameter_fits, review_log

# An imported review cannot be undone, and most entries of a large log are of that kind.
IS_MEMORY_ENTRY = has_entry_kind(LogEntryKind.IMPORTED_REVIEW) | (has_entry_kind(*MEMORY_KINDS) & is_not_undone())


class ParameterFit(NamedTuple):
    """One run of the optimizer."""

    timestamp_ms: int
    review_count: int  # `count_log_entries` at that time
    parameters: Parameters  # those in use after the run


def read_memory_entries(
    db: Database, card_ids: Iterable[int], before_entry_id: int = 2**63 - 1
) -> list[MemoryLogEntry]:
    """Return the entries of `card_ids` that precede `before_entry_id`, sorted by card id and then in log order."""
    [columns] = db.fetch_rows(_build_entries_query(), card_ids=list(card_ids), before_entry_id=before_entry_id)
    return list(map(MemoryLogEntry._make, zip(*columns, strict=True)))


def read_active_card_ids(db: Database, deck_ids: Sequence[int]) -> list[int]:
    query = select(card_states.c.card_id).where(in_json_array(card_states.c.deck_id, deck_ids), IS_ACTIVE)
    return list(db.execute(query).scalars().all())


def count_log_entries(db: Database) -> int:
    """Return the size of the review log. Counting only the reviews would read the table instead of an index."""
    return count_rows(db, review_log)


def has_log_entry(db: Database, entry_id: int) -> bool:
    return count_rows(db, review_log, review_log.c.id == entry_id) > 0


def read_latest_fit(db: Database) -> ParameterFit | None:
    for row in db.fetch_rows(_build_latest_fit_query()):
        return ParameterFit(row.timestamp_ms, row.review_count, tuple(row.parameters))
    return None


def insert_fit(db: Database, fit: ParameterFit) -> None:
    with db.begin_transaction():
        db.execute(insert(parameter_fits).values(fit._asdict()))


@cache
def _build_entries_query() -> Executable:
    columns = {key: as_stored_integer(review_log.c[key]) for key in MemoryLogEntry._fields}
    columns["previous_interval"] = func.coalesce(review_log.c.previous_interval, -1, type_=Integer)
    entries = (
        select(*(column.label(key) for key, column in columns.items()))
        .where(in_json_array(review_log.c.card_id, bindparam("card_ids")))
        .where(IS_MEMORY_ENTRY, review_log.c.id < bindparam("before_entry_id"))
        .order_by(review_log.c.card_id, review_log.c.id)
        .subquery()
    )
    # One JSON array per column is faster to fetch than one row per entry.
    return select(*(func.json_group_array(column, type_=JsonText) for column in entries.c))


@cache
def _build_latest_fit_query() -> Executable:
    return select(*parameter_fits.c[ParameterFit._fields]).order_by(parameter_fits.c.id.desc()).limit(1)
