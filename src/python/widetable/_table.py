"""A table: its rows, and what a transaction cannot do."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Literal

from . import _native
from ._arrow import ArrowSource, ArrowStream, capsule_of
from ._changes import ChangeReader
from ._filter import Filter
from ._rows import Rows, select
from ._schema import Family, TypeName, native_family, native_type
from ._values import Key, duration_micros, each_bytes, to_bounds, to_micros


class Table(Rows):
    """A table, from `Database.table`, `create_table` or `ingest`, or from a `Snapshot`."""

    __slots__ = ()

    def scan(
        self,
        *,
        prefix: Key | None = None,
        start: Key | None = None,
        end: Key | None = None,
        keys: Iterable[Key] | None = None,
        columns: Iterable[str] | None = None,
        filter: Filter | None = None,
        limit: int | None = None,
        reversed: bool = False,
    ) -> ArrowStream:
        """A record for each row that `read_rows` would give, with each column's newest value.

        A name in `columns` is a field of the key, "_key", a qualifier or "family:qualifier". By
        default they are the key's fields, or else "_key", and then all columns in sorted order.
        """
        selection = select(keys, prefix, start, end, filter, limit, reversed)
        names = None if columns is None else each_bytes(columns)
        return ArrowStream(lambda: self._native.scan(selection, names, False))

    def scan_cells(
        self,
        *,
        prefix: Key | None = None,
        start: Key | None = None,
        end: Key | None = None,
        keys: Iterable[Key] | None = None,
        filter: Filter | None = None,
        limit: int | None = None,
        reversed: bool = False,
    ) -> ArrowStream:
        """A record for each cell: _key, family, qualifier, timestamp, and value as it is stored.

        The arguments are those of `read_rows`, so `limit` counts rows.
        """
        selection = select(keys, prefix, start, end, filter, limit, reversed)
        return ArrowStream(lambda: self._native.scan(selection, None, True))

    def ingest_cells(self, cells: ArrowSource, *, allow_repeats: bool = False) -> None:
        """Loads records like those of `scan_cells`, all or none, as `Database.ingest` does."""
        self._native.ingest_cells(capsule_of(cells), allow_repeats)

    def as_of(
        self,
        labels: ArrowSource,
        *,
        time: str,
        columns: Iterable[str] | None = None,
        max_age: timedelta | None = None,
    ) -> ArrowStream:
        """Each label, in its order, followed by the features as they were at its `time`.

        The labels need a column for each field of the key. A feature is the newest value at or
        before the label's time, and is null if there is none or if it is older than `max_age`. One
        that has the name of a label's column is called "family:qualifier".
        """
        names = None if columns is None else each_bytes(columns)
        age = duration_micros(max_age)
        return ArrowStream(lambda: self._native.as_of(capsule_of(labels), time, names, age))

    def changes(
        self,
        start: Literal["now", "oldest"] | str | datetime = "now",
        *,
        prefix: Key | None = None,
        follow: bool = True,
        heartbeats: bool = False,
    ) -> ChangeReader:
        """The table's changes in the order of their commits, from a token or a time.

        With `follow` it waits for more once it has caught up, and with `heartbeats` it then says so
        ten times a second. The table needs a change stream.
        """
        time = None if isinstance(start, str) else to_micros(start)
        token = start if isinstance(start, str) and start not in ("now", "oldest") else None
        rows = to_bounds(prefix, None, None)
        cursor = _native.ChangeCursor(self._native, start == "oldest", time, token, rows, follow)
        return ChangeReader(cursor, self._native, heartbeats)

    def change_token(self) -> str:
        """The place after every write so far, or after those that a snapshot holds."""
        return self._native.change_token()

    @property
    def gc_rules(self) -> dict[str, str]:
        """Each family's GC rule, in words."""
        return self._native.describe()[0]

    @property
    def types(self) -> dict[str, str]:
        """The type of each "family:qualifier", or whole family, that has one."""
        return self._native.describe()[1]

    @property
    def key_format(self) -> str | None:
        """The template of the table's keys."""
        return self._native.key_format()

    def add_family(self, family: str | Family) -> None:
        """Adds a family."""
        self._native.alter(_native.SchemaChange.add_family(native_family(family)))

    def drop_family(self, family: str) -> None:
        """Deletes a family with its cells, for good."""
        self._native.alter(_native.SchemaChange.drop_family(family))

    def set_gc_rule(
        self, family: str, *, max_versions: int | None, max_age: timedelta | None
    ) -> None:
        """Replaces the family's limits. Cells that are past them are gone for good."""
        limits = Family(family, max_versions=max_versions, max_age=max_age)
        self._native.alter(_native.SchemaChange.set_gc(native_family(limits)))

    def set_type(self, column: Key, type: TypeName) -> None:
        """Declares the type of "family:qualifier", or of a family. No stored cell is checked."""
        self._native.alter(_native.SchemaChange.set_type(native_type(column, type)))

    def set_change_stream(self, retention: timedelta | None) -> None:
        """Keeps the table's changes for this long. None stops that, and deletes them."""
        self._native.alter(_native.SchemaChange.set_change_stream(duration_micros(retention)))
