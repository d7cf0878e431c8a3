"""Bigtable's sorted wide-column map, embedded, with Arrow in and out.

>>> with widetable.open("demo") as db:
...     users = db.ingest("users", frame, key="{user}", family="f", time="time")
...     training = polars.DataFrame(users.as_of(labels, time="label_time"))

Every object may be shared between threads, and calls release the GIL. None works in the child of a
fork. Failures are subclasses of `Error`, or a `TypeError` for an argument of the wrong kind.
"""

from . import _native
from ._arrow import ArrowSource, ArrowStream
from ._changes import ChangeReader, ChangeRecord, Operation
from ._database import Database, Snapshot, SqlResult, Transaction, connect, open
from ._errors import (
    AbortedError,
    AlreadyExistsError,
    BulkError,
    CancelledError,
    DataLossError,
    DeadlineExceededError,
    Error,
    FailedPreconditionError,
    InternalError,
    InvalidArgumentError,
    NotFoundError,
    OutOfRangeError,
    PermissionDeniedError,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
    UnimplementedError,
)
from ._filter import Filter
from ._mutation import Mutation
from ._native import Row
from ._rows import Rows
from ._schema import Family
from ._table import Table
from ._values import Cell

__version__: str = _native.version

__all__ = [
    "AbortedError",
    "AlreadyExistsError",
    "ArrowSource",
    "ArrowStream",
    "BulkError",
    "CancelledError",
    "Cell",
    "ChangeReader",
    "ChangeRecord",
    "DataLossError",
    "Database",
    "DeadlineExceededError",
    "Error",
    "FailedPreconditionError",
    "Family",
    "Filter",
    "InternalError",
    "InvalidArgumentError",
    "Mutation",
    "NotFoundError",
    "Operation",
    "OutOfRangeError",
    "PermissionDeniedError",
    "ResourceExhaustedError",
    "Row",
    "Rows",
    "Snapshot",
    "SqlResult",
    "Table",
    "Transaction",
    "UnauthenticatedError",
    "UnavailableError",
    "UnimplementedError",
    "connect",
    "open",
]

# Tracebacks and help() then show the names that users know.
for _name in __all__:
    globals()[_name].__module__ = __name__
