"""An exception for each status code."""

from typing import ClassVar


class Error(Exception):
    """The base of widetable's exceptions. `code` is the number of the status code.

    A write that raised has changed nothing, unless `outcome_unknown` is true.
    """

    code: ClassVar[int] = 2
    outcome_unknown: bool = False


class CancelledError(Error):
    """The call was stopped."""

    code = 1


class InvalidArgumentError(Error, ValueError):
    """An argument, a value or a statement is wrong, whatever the database holds."""

    code = 3


class DeadlineExceededError(Error):
    """The call, or a transaction's retries, ran out of time."""

    code = 4


class NotFoundError(Error, LookupError):
    """There is no such database, table, family or column."""

    code = 5


class AlreadyExistsError(Error):
    """The table or the family exists, or a value of a unique index is taken."""

    code = 6


class PermissionDeniedError(Error):
    """The system or the server refuses access."""

    code = 7


class ResourceExhaustedError(Error):
    """The disk is full, or memory or file descriptors have run out."""

    code = 8


class FailedPreconditionError(Error):
    """The database is closed, read-only or in use, or otherwise not in a state for this call."""

    code = 9


class AbortedError(Error):
    """A transaction met a conflict. Nothing was written, and a new attempt may succeed."""

    code = 10


class OutOfRangeError(Error):
    """The changes that were asked for are no longer kept, or a time does not fit a datetime."""

    code = 11


class UnimplementedError(Error):
    """This backend, or this build of the module, cannot do that."""

    code = 12


class InternalError(Error):
    """widetable has found a bug of its own."""

    code = 13


class UnavailableError(Error):
    """An I/O error, or a server that does not answer."""

    code = 14


class DataLossError(Error):
    """A file is damaged."""

    code = 15


class UnauthenticatedError(Error):
    """There are no credentials, or the server refuses them."""

    code = 16


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


class BulkError(Error):
    """Some entries of `bulk_apply` failed, and the others were applied.

    `failures` has the exception of each, by its position.
    """

    failures: dict[int, Error]


def error_for(code: int, message: bytes, outcome_unknown: bool) -> Error:
    """The exception for a status. The native module calls this."""
    error = _BY_CODE.get(code, Error)(message.decode(errors="backslashreplace"))
    error.outcome_unknown = outcome_unknown
    return error
