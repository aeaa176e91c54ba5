"""The fast paths that use the raw `sqlite3` driver: bulk reads and inserts, and the statements of a review."""

import sqlite3
from collections import namedtuple
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import batched, chain
from typing import Any

from sqlalchemy import ClauseElement, Select, Table, literal
from sqlalchemy.dialects import sqlite
from sqlalchemy.schema import CreateIndex, DropIndex
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.types import TypeEngine
lazy import numpy as np

from quizapp.storage.database import Database, count_rows, translate_sqlite_error
lazy from quizapp.scheduling.history_columns import IntColumn

_ROWS_PER_STATEMENT = 200
_ROWS_PER_CHUNK = 20 * _ROWS_PER_STATEMENT  # small enough to stay in the CPU cache
_INDEX_REBUILD_THRESHOLD = 20_000  # inserted rows
_DIALECT = sqlite.dialect(paramstyle="named")

type ParameterBatches = Iterable[Sequence[object]]


class PreparedStatement:
    """A Core statement that is compiled once and executed by the driver. Column types still convert its parameters.

    Use this only for the four statements that answer a card and load the next one. They are so small that running
    them through `Database.execute` makes that step 60% slower.
    """

    def __init__(self, statement: ClauseElement) -> None:
        compiled = statement.compile(dialect=_DIALECT)
        assert isinstance(compiled, SQLCompiler)
        self._sql = compiled.string
        self._constants = {name: bind.value for bind, name in compiled.bind_names.items() if not bind.required}
        processors = {name: bind.type.bind_processor(_DIALECT) for bind, name in compiled.bind_names.items()}
        self._bind_processors = [(name, process) for name, process in processors.items() if process]

    def execute(self, db: Database, parameters: dict[str, Any]) -> sqlite3.Cursor:
        values = self._constants | parameters
        for name, process in self._bind_processors:
            values[name] = process(values[name])
        try:
            return db.driver_connection.execute(self._sql, values)
        except sqlite3.Error as error:
            raise translate_sqlite_error(error, db.path) from error


class PreparedQuery(PreparedStatement):
    """A prepared SELECT of at most one row."""

    def __init__(self, query: Select[*tuple[Any, ...]]) -> None:
        super().__init__(query)
        self._row_type = namedtuple("Row", query.selected_columns.keys())  # type: ignore[misc]
        processors = (column.type.result_processor(_DIALECT, None) for column in query.selected_columns)
        self._result_processors = [(index, process) for index, process in enumerate(processors) if process]

    def fetch_row(self, db: Database, **parameters: object) -> Any:
        """Return the row, with an attribute for each column key, or None if there is none."""
        cursor = self.execute(db, parameters)
        try:
            values = list(cursor.fetchone() or ())
        except sqlite3.Error as error:
            raise translate_sqlite_error(error, db.path) from error
        if not values:
            return None
        for index, process in self._result_processors:
            values[index] = process(values[index])
        return self._row_type(*values)


def fetch_raw_rows(db: Database, query: Select[*tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """Return the rows of `query` as plain tuples of stored values, which the column types have not converted."""
    cursor = PreparedStatement(query).execute(db, {})
    try:
        return cursor.fetchall()
    except sqlite3.Error as error:
        raise translate_sqlite_error(error, db.path) from error


def batch_rows(rows: Iterable[Sequence[object]]) -> ParameterBatches:
    """Yield the values of `rows` as one flat list per INSERT statement."""
    for batch in batched(rows, _ROWS_PER_STATEMENT, strict=False):
        yield list(chain.from_iterable(batch))


def batch_columns(columns: Sequence[IntColumn]) -> ParameterBatches:
    """Yield the values of `columns`, in row-major order, as one flat list per INSERT statement."""
    for chunk_start in range(0, len(columns[0]), _ROWS_PER_CHUNK):
        rows = np.stack([column[chunk_start : chunk_start + _ROWS_PER_CHUNK] for column in columns], axis=1)
        for start in range(0, len(rows), _ROWS_PER_STATEMENT):
            yield rows[start : start + _ROWS_PER_STATEMENT].ravel().tolist()


def bulk_insert_rows(
    db: Database,
    table: Table,
    keys: Sequence[str],
    batches: ParameterBatches,
    *,
    null_sentinels: Mapping[str, int | str],
    constants: Mapping[str, Hashable],
) -> None:
    """Insert `batches`, whose rows have one value for each column in `keys`. Call this inside a transaction.

    One INSERT of many rows is several times as fast as `executemany`. `batches` bypass the column types, so their
    values must be in stored form.

    `null_sentinels` gives the value that represents NULL in a column, because the driver is slow to bind None.
    `constants` gives the columns that have the same value in every row, because literals are faster than parameters.
    """
    column_sql = dict.fromkeys(keys, "?")
    column_sql |= {key: f"nullif(?, {_render_literal(value)})" for key, value in null_sentinels.items()}
    column_sql |= {key: _render_literal(value, table.c[key].type) for key, value in constants.items()}
    column_names = ", ".join(f'"{table.c[key].name}"' for key in column_sql)
    row_sql = f"({', '.join(column_sql.values())})"
    sql, batch_size = "", 0
    try:
        for batch in batches:
            if len(batch) != batch_size:
                batch_size = len(batch)
                rows_sql = ", ".join([row_sql] * (batch_size // len(keys)))
                # OR FAIL avoids a statement journal. The enclosing transaction rolls back a partial insert.
                sql = f"INSERT OR FAIL INTO {table.name} ({column_names}) VALUES {rows_sql}"
            db.driver_connection.execute(sql, batch)
    except sqlite3.Error as error:
        raise translate_sqlite_error(error, db.path) from error


@contextmanager
def defer_indexes(db: Database, table: Table, new_row_count: int) -> Iterator[None]:
    """Drop the full indexes of `table` and rebuild them after the block, if that is faster than updating them.

    Call this inside a transaction, whose rollback restores the indexes if the block raises.
    """
    should_rebuild = new_row_count > _INDEX_REBUILD_THRESHOLD and new_row_count > count_rows(db, table)
    indexes = [index for index in table.indexes if should_rebuild and index.dialect_options["sqlite"]["where"] is None]
    for index in indexes:
        db.execute(DropIndex(index, if_exists=True))
    yield
    for index in indexes:
        db.execute(CreateIndex(index))


@lru_cache(typed=True)  # an import renders the same constants for each deck
def _render_literal(value: Hashable, sql_type: TypeEngine[Any] | None = None) -> str:
    return str(literal(value, sql_type).compile(dialect=_DIALECT, compile_kwargs={"literal_binds": True}))
