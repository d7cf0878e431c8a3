"""From Python's keys, names, times and values to what the native module takes."""

import numbers
import operator
import struct
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

from ._errors import InvalidArgumentError

# Text stands for its UTF-8.
Key = str | bytes
# The least key of a range, and the least key above it if there is one.
Bounds = tuple[bytes, bytes | None]

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MICROSECOND = timedelta(microseconds=1)


class Cell(NamedTuple):
    """One version of one column, which is named as "family:qualifier"."""

    column: str
    timestamp: datetime
    value: Any


def to_bytes(value: object) -> bytes:
    if isinstance(value, str):
        return value.encode(errors="surrogateescape")
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    raise TypeError(f"expected str or bytes, not {type(value).__name__}")


def each_bytes(values: Iterable[Key]) -> list[bytes]:
    if isinstance(values, str | bytes):
        raise TypeError(f"expected a list, not the single {values!r}")
    return [to_bytes(value) for value in values]


def split_column(column: Key) -> tuple[bytes, bytes]:
    family, colon, qualifier = to_bytes(column).partition(b":")
    if not colon:
        raise InvalidArgumentError(f'name the column {column!r} as "family:qualifier"')
    return family, qualifier


def to_int64(value: Any) -> int:
    number = operator.index(value)
    if not -(2**63) <= number < 2**63:
        raise InvalidArgumentError(f"{number} does not fit an int64")
    return number


def to_micros(time: datetime) -> int:
    if not isinstance(time, datetime):
        raise TypeError(f"expected a datetime, not {type(time).__name__}")
    if time.utcoffset() is None:
        raise InvalidArgumentError(f"{time} has no time zone; give it one, such as timezone.utc")
    if getattr(time, "nanosecond", 0):
        raise InvalidArgumentError(f"{time} is finer than a microsecond; round it first")
    return (time - _EPOCH) // _MICROSECOND


def optional_micros(time: datetime | None) -> int | None:
    return None if time is None else to_micros(time)


def duration_micros(duration: timedelta | None) -> int | None:
    if duration is not None and not isinstance(duration, timedelta):
        raise TypeError(f"expected a timedelta, not {type(duration).__name__}")
    return None if duration is None else to_int64(duration // _MICROSECOND)


def to_bounds(prefix: Key | None, start: Key | None, end: Key | None) -> Bounds:
    if prefix is None:
        return b"" if start is None else to_bytes(start), None if end is None else to_bytes(end)
    if start is not None or end is not None:
        raise InvalidArgumentError("give either a prefix, or a start and an end")
    stem = to_bytes(prefix).rstrip(b"\xff")
    return to_bytes(prefix), stem[:-1] + bytes([stem[-1] + 1]) if stem else None


def _encode_real(type_name: str, value: Any) -> bytes:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"expected a number, not {type(value).__name__}")
    whole = isinstance(value, numbers.Integral)
    number = operator.index(value) if isinstance(value, numbers.Integral) else float(value)
    if type_name == "number":
        return repr(int(number) if whole else number).encode()
    if whole and float(number) != number:
        raise InvalidArgumentError(f"a double cannot hold {number} exactly")
    return struct.pack(">d", number)


def encode(type_name: str, value: Any) -> bytes:
    """The bytes that a column of that type stores for `value`."""
    if type_name == "int64":
        return struct.pack(">q", to_int64(value))
    if type_name == "time":
        return struct.pack(">q", to_micros(value))
    if type_name in ("double", "number"):
        return _encode_real(type_name, value)
    if type_name == "floats":
        if isinstance(value, str | bytes | bytearray):
            raise TypeError(f"expected a list of floats, not {type(value).__name__}")
        return struct.pack(f"<{len(value)}f", *value)
    return to_bytes(value)
