"""Choosing cells."""

from __future__ import annotations

from datetime import datetime

from . import _native
from ._values import Key, optional_micros, split_column, to_bounds, to_bytes, to_micros


class Filter:
    """Chooses among the cells of each row that is read. A row with none left is not returned.

    >>> Filter.columns("m:dest", "m:origin") & Filter.latest(1)

    In `a & b`, `b` gets the cells that `a` lets through. `a | b` has the cells of both, so one that
    passes both comes twice. Values and patterns are compared with the stored bytes.
    """

    __slots__ = ("_native",)

    def __init__(self, native: _native.Filter) -> None:
        native.check()
        self._native = native

    def __and__(self, other: Filter) -> Filter:
        return Filter(_native.Filter.chain([self._native, other._native]))

    def __or__(self, other: Filter) -> Filter:
        return Filter(_native.Filter.interleave([self._native, other._native]))

    def __bool__(self) -> bool:
        raise TypeError('combine filters with "&" and "|", not with "and" and "or"')

    @staticmethod
    def family(name: str) -> Filter:
        """The cells of one family."""
        return Filter(_native.Filter.family(name))

    @staticmethod
    def columns(*names: Key) -> Filter:
        """These columns, each named as "family:qualifier"."""
        return Filter(_native.Filter.columns([split_column(name) for name in names]))

    @staticmethod
    def column_range(
        family: str, *, prefix: Key | None = None, start: Key | None = None, end: Key | None = None
    ) -> Filter:
        """The family's columns whose qualifiers have the prefix, or lie in [start, end)."""
        return Filter(_native.Filter.column_range(family, to_bounds(prefix, start, end)))

    @staticmethod
    def timestamp_range(start: datetime | None = None, end: datetime | None = None) -> Filter:
        """Cells whose timestamps lie in [start, end)."""
        return Filter(_native.Filter.timestamp_range(optional_micros(start), optional_micros(end)))

    @staticmethod
    def latest(versions: int = 1) -> Filter:
        """The newest versions of each column."""
        return Filter(_native.Filter.latest(versions))

    @staticmethod
    def as_of(time: datetime) -> Filter:
        """The newest cell of each column whose timestamp is at or before `time`."""
        return Filter(_native.Filter.as_of(to_micros(time)))

    @staticmethod
    def value(value: Key) -> Filter:
        """Cells that hold exactly these bytes."""
        return Filter(_native.Filter.value(to_bytes(value)))

    @staticmethod
    def value_range(start: Key | None = None, end: Key | None = None) -> Filter:
        """Cells whose bytes lie in [start, end)."""
        return Filter(_native.Filter.value_range(to_bounds(None, start, end)))

    @staticmethod
    def row_key_regex(pattern: Key) -> Filter:
        """Rows whose whole key matches the RE2 pattern."""
        return Filter(_native.Filter.row_key_regex(to_bytes(pattern)))

    @staticmethod
    def qualifier_regex(pattern: Key) -> Filter:
        """Cells whose whole qualifier matches the RE2 pattern."""
        return Filter(_native.Filter.qualifier_regex(to_bytes(pattern)))

    @staticmethod
    def value_regex(pattern: Key) -> Filter:
        """Cells whose whole value matches the RE2 pattern."""
        return Filter(_native.Filter.value_regex(to_bytes(pattern)))

    @staticmethod
    def row_sample(probability: float) -> Filter:
        """Each whole row with this probability, drawn afresh by each read."""
        return Filter(_native.Filter.row_sample(probability))

    @staticmethod
    def cells_per_row_limit(cells: int) -> Filter:
        """The first cells of each row."""
        return Filter(_native.Filter.cells_per_row_limit(cells))

    @staticmethod
    def cells_per_row_offset(cells: int) -> Filter:
        """All but the first cells of each row."""
        return Filter(_native.Filter.cells_per_row_offset(cells))

    @staticmethod
    def strip_value() -> Filter:
        """Every cell, with its value emptied."""
        return Filter(_native.Filter.strip_value())

    @staticmethod
    def condition(
        predicate: Filter, if_true: Filter | None = None, if_false: Filter | None = None
    ) -> Filter:
        """`if_true` for a row in which `predicate` passes a cell, and `if_false` for any other.

        By default these are the whole row, and nothing.
        """
        first = _native.Filter.chain([]) if if_true is None else if_true._native
        second = _native.Filter.interleave([]) if if_false is None else if_false._native
        return Filter(_native.Filter.condition(predicate._native, first, second))


def native_filter(filter: Filter | None) -> _native.Filter | None:
    if filter is not None and not isinstance(filter, Filter):
        raise TypeError(f"expected a Filter, not {type(filter).__name__}")
    return None if filter is None else filter._native
