"""Changes to one row."""

from __future__ import annotations

import struct
from datetime import datetime
from enum import IntEnum
from typing import Any, NamedTuple

from . import _native
from ._errors import InvalidArgumentError
from ._values import Key, encode, optional_micros, split_column, to_bytes, to_micros


class OperationKind(IntEnum):
    """As in the library's RowOperation::Kind."""

    SET = 0
    ADD_TO_CELL = 1
    DELETE_COLUMN = 2
    DELETE_FAMILY = 3
    DELETE_ROW = 4


class _Step(NamedTuple):
    kind: OperationKind
    family: bytes = b""
    qualifier: bytes = b""
    value: Any = b""
    time: int | None = None
    end: int | None = None


class Mutation:
    """Operations on one row, which apply in order, and all or none. Each method returns `self`.

    >>> table.apply("ada", Mutation().delete_family("cart").set("profile:plan", "paid"))

    A value is converted to its column's type when the mutation is applied.
    """

    def __init__(self) -> None:
        self._steps: list[_Step] = []

    def set(self, column: Key, value: Any, *, timestamp: datetime | None = None) -> Mutation:
        """Writes a cell of "family:qualifier". By default it takes the commit's time.

        None writes a null: the column has no value from then on, but keeps its older versions.
        """
        family, qualifier = split_column(column)
        return self._add(OperationKind.SET, family, qualifier, value, optional_micros(timestamp))

    def add_to_cell(self, column: Key, value: int, *, timestamp: datetime) -> Mutation:
        """Folds `value` into a cell of an aggregate family. Each timestamp has its own total."""
        family, qualifier = split_column(column)
        return self._add(OperationKind.ADD_TO_CELL, family, qualifier, value, to_micros(timestamp))

    def delete_column(
        self, column: Key, *, start: datetime | None = None, end: datetime | None = None
    ) -> Mutation:
        """Deletes the column's versions in [start, end): by default, all of them."""
        times = optional_micros(start), optional_micros(end)
        return self._add(OperationKind.DELETE_COLUMN, *split_column(column), b"", *times)

    def delete_family(self, family: str) -> Mutation:
        """Deletes the row's cells in `family`."""
        return self._add(OperationKind.DELETE_FAMILY, to_bytes(family))

    def delete_row(self) -> Mutation:
        """Deletes all of the row's cells."""
        return self._add(OperationKind.DELETE_ROW)

    def _add(self, *fields: Any) -> Mutation:
        self._steps.append(_Step(*fields))
        return self


def _encode_step(table: _native.Table, key: Key, step: _Step) -> _Step:
    if step.kind > OperationKind.ADD_TO_CELL:
        return step
    if step.kind == OperationKind.SET and step.value is None:
        return step._replace(value=_native.NULL_VALUE)
    adds = step.kind == OperationKind.ADD_TO_CELL
    type_name = "int64" if adds else table.type_of(step.family, step.qualifier)
    try:
        return step._replace(value=encode(type_name, step.value))
    except (TypeError, ValueError, OverflowError, struct.error) as error:
        column = (step.family + b":" + step.qualifier).decode(errors="backslashreplace")
        remedy = "; Table.set_type gives the column another" if type_name == "bytes" else ""
        raise InvalidArgumentError(
            f'column "{column}", row {key!r}: the value does not fit the type {type_name}: '
            f"{error}{remedy}"
        ) from None


def pack(table: _native.Table, key: Key, mutation: Mutation) -> list[_Step]:
    """The operations of `mutation`, with their values in the types of `table`."""
    if not isinstance(mutation, Mutation):
        raise TypeError(f"expected a Mutation, not {type(mutation).__name__}")
    return [_encode_step(table, key, step) for step in mutation._steps]
