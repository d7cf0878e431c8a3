"""Change streams."""

from __future__ import annotations

from datetime import datetime
from typing import Any, NamedTuple

from . import _native
from ._errors import FailedPreconditionError
from ._mutation import OperationKind

# In the order of the library's ChangeRecord::Kind.
_KINDS = ("mutation", "drop_rows", "schema_change", "heartbeat")


class Operation(NamedTuple):
    """One operation of a mutation. `kind` names the method of `Mutation` that makes it.

    `column` is the family for "delete_family". `start` and `end` are those of "delete_column".
    """

    kind: str
    column: str | None
    value: Any
    timestamp: datetime | None
    start: datetime | None
    end: datetime | None


class ChangeRecord(NamedTuple):
    """A record of a change stream. `token` is the place after it, to resume from.

    Its kind is "mutation", of the row `key`; "drop_rows", of [key, end); "schema_change"; or
    "heartbeat", which says that the reader has had every change so far.
    """

    kind: str
    time: datetime
    token: str
    key: bytes | None
    end: bytes | None
    operations: list[Operation]
    commit: int
    ends_commit: bool


class ChangeReader:
    """An iterator of a table's changes, from `Table.changes`.

    `token` is the place that it has reached, or None before its first step.
    """

    def __init__(self, cursor: _native.ChangeCursor, table: _native.Table, beats: bool) -> None:
        self._cursor: _native.ChangeCursor | None = cursor
        self._table = table
        self._heartbeats = beats
        self._interrupted = False
        self.token: str | None = None

    def __iter__(self) -> ChangeReader:
        return self

    def __next__(self) -> ChangeRecord:
        if self._interrupted:
            raise FailedPreconditionError("the stream was interrupted; start one from its token")
        try:
            return self._next_change()
        except KeyboardInterrupt:
            # A record may have been taken from the cursor, and going on would skip it.
            self._interrupted = True
            raise

    def _next_change(self) -> ChangeRecord:
        while (cursor := self._cursor) and (record := cursor.next(self._table)):
            kind, time, token, key, end, steps, commit, ends_commit = record
            operations = [
                Operation(OperationKind(kind).name.lower(), *rest) for kind, *rest in steps
            ]
            change = ChangeRecord(
                _KINDS[kind], time, token, key, end, operations, commit, ends_commit
            )
            self.token = token
            if self._heartbeats or change.kind != "heartbeat":
                return change
        raise StopIteration

    def close(self) -> None:
        """Ends the iteration, even if another thread is waiting in it."""
        self._cursor = None

    def __enter__(self) -> ChangeReader:  # noqa: PYI034 - Python 3.10 has no Self.
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
