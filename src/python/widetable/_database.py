"""Databases, snapshots and transactions."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any, TypeVar

from . import _native
from ._arrow import ArrowSource, capsule_of
from ._errors import AbortedError, CancelledError
from ._rows import Rows
from ._schema import Family, TypeName, native_family, native_type
from ._table import Table
from ._values import duration_micros, to_bytes, to_int64, to_micros

_Result = TypeVar("_Result")
_MILLISECOND = timedelta(milliseconds=1)


def open(
    path: str | os.PathLike[str],
    *,
    read_only: bool = False,
    create: bool = True,
    memory_budget: int | None = None,
) -> Database:
    """Opens the database in a directory, and with `create` makes one if there is none.

    One process at a time may write. With `read_only`, this opens the state of this moment beside
    it. `memory_budget` is in bytes, and 256 MiB by default.
    """
    return Database(_native.Database.open(os.fsencode(path), read_only, create, memory_budget))


def connect(
    url: str,
    *,
    token: str | None = None,
    ca_certificates: str | None = None,
    timeout: timedelta = timedelta(minutes=1),
) -> Database:
    """Connects to "widetable://HOST:PORT" or "bigtable://PROJECT/INSTANCE".

    `token` and `ca_certificates`, which are PEM, are for a widetable server. `timeout` is for each
    call.
    """
    millis = timeout // _MILLISECOND
    return Database(_native.Database.connect(url, millis, token or "", ca_certificates or ""))


@dataclass(frozen=True)
class SqlResult:
    """The result of `Database.sql`. Iterating it gives the rows.

    `rows_changed` counts the rows that an INSERT, an UPDATE or a DELETE has changed.
    """

    columns: list[str]
    rows: list[tuple[Any, ...]]
    rows_changed: int

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return iter(self.rows)


class Snapshot:
    """All tables at one moment. It keeps that moment's files while it or a table of it lives."""

    def __init__(self, native: _native.Snapshot) -> None:
        self._native = native

    def table(self, name: str) -> Table:
        """The table as it was, for reading."""
        return Table(self._native.table(name))


class Transaction:
    """Reads and writes that take effect all together or not at all, and are serializable."""

    def __init__(self, database: Database, native: _native.Transaction) -> None:
        self._database = database
        self._native = native

    def table(self, table: str | Table) -> Rows:
        """The table's rows as this transaction sees them, with its own writes on top."""
        if isinstance(table, str):
            table = self._database.table(table)
        return Rows(self._native.table(table._native))


def _sql_parameter(value: object) -> object:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, numbers.Integral):
        return to_int64(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, datetime):
        to_micros(value)  # Refuses a time without a zone.
        return value.astimezone(timezone.utc).replace(tzinfo=None).isoformat(" ")
    if isinstance(value, bytes | bytearray | memoryview):
        return to_bytes(value)
    raise TypeError(f"a {type(value).__name__} cannot be a parameter of SQL")


class Database:
    """A database, from `open` or `connect`. A `with` block closes it."""

    def __init__(self, native: _native.Database) -> None:
        self._native = native

    def __enter__(self) -> Database:  # noqa: PYI034 - Python 3.10 has no Self.
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Flushes and unlocks the database. Any later use raises `FailedPreconditionError`."""
        self._native.close()

    def flush(self) -> None:
        """Makes every write so far survive a power cut."""
        self._native.flush()

    def tables(self) -> list[str]:
        """The tables' names, sorted."""
        return self._native.tables()

    def table(self, name: str) -> Table:
        """The table, which must exist."""
        return Table(self._native.table(name))

    def create_table(
        self,
        name: str,
        families: Iterable[str | Family] | str | Family,
        *,
        key: str | None = None,
        types: Mapping[str, TypeName] | None = None,
        change_stream: timedelta | None = None,
        exist_ok: bool = False,
    ) -> Table:
        """Creates a table. With `exist_ok`, one that exists gets the parts that it lacks.

        `key` is a key template. `types` are for each "family:qualifier", or for a whole family.
        `change_stream` is how long to keep the table's changes.
        """
        listed = [families] if isinstance(families, str | Family) else families
        natives = [native_family(family) for family in listed]
        typed = [native_type(column, kind) for column, kind in (types or {}).items()]
        retention = duration_micros(change_stream)
        return Table(self._native.create_table(name, natives, key, typed, retention, exist_ok))

    def drop_table(self, name: str) -> None:
        """Deletes the table with its rows."""
        self._native.drop_table(name)

    def ingest(
        self,
        name: str,
        records: ArrowSource,
        *,
        key: str | None = None,
        family: str | None = None,
        time: str | None = None,
        allow_repeats: bool = False,
    ) -> Table:
        """Loads records into a table, which it creates if need be, and stores their types.

        `key` is a key template whose fields are columns. The other columns go to `family`. Both
        may be left out once the table has them. The column `time` gives the cells' timestamps.

        All records appear at once, or after an error none does, except through `connect` or in a
        replicated database. Two with the same key and time but other values are an error, unless
        `allow_repeats` lets the last one win.
        """
        capsule = capsule_of(records)
        return Table(self._native.ingest(name, capsule, key, family, time, allow_repeats))

    def snapshot(self) -> Snapshot:
        """All tables as they are now, for reads that agree with each other."""
        return Snapshot(self._native.snapshot())

    @contextmanager
    def transaction(self, *, sync: bool = False) -> Iterator[Transaction]:
        """A transaction that commits at the end of a `with` block, unless that raises.

        A conflict raises `AbortedError`. `run_transaction` retries instead.
        """
        native = self._native.begin()
        try:
            yield Transaction(self, native)
        except BaseException:
            native.end(False, sync)
            raise
        native.end(True, sync)

    def run_transaction(
        self,
        function: Callable[[Transaction], _Result],
        *,
        sync: bool = False,
        timeout: timedelta | None = timedelta(minutes=10),
    ) -> _Result:
        """Calls `function` in a transaction, commits that, and returns the function's result.

        After a conflict it does both again, so the function must be safe to repeat. An exception
        from the function rolls back, and is raised here.
        """
        result: _Result
        failure: BaseException | None = None

        def attempt(native: _native.Transaction) -> int:
            nonlocal result, failure
            try:
                result = function(Transaction(self, native))
            except BaseException as error:  # noqa: BLE001 - it is raised again below.
                failure = error
                return error.code if isinstance(error, AbortedError) else CancelledError.code
            failure = None
            return 0

        millis = None if timeout is None else timeout // _MILLISECOND
        try:
            self._native.run_transaction(attempt, sync, millis)
        except (AbortedError, CancelledError):
            if failure is None:
                raise
        if failure is not None:
            raise failure
        return result

    def sql(self, statements: str, parameters: Sequence[object] = ()) -> SqlResult:
        """Runs SQLite's SQL on the tables, and returns the last result. Each ? takes a parameter.

        Each call is a session of its own, so a BEGIN needs its COMMIT in the same call.
        """
        if isinstance(parameters, str | bytes | Mapping):
            raise TypeError("the parameters must be a list or a tuple")
        return SqlResult(*self._native.sql(statements, [_sql_parameter(p) for p in parameters]))
