"""Reading and writing rows, in a transaction or outside one."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from . import _native
from ._errors import BulkError, FailedPreconditionError, InvalidArgumentError
from ._filter import Filter, native_filter
from ._mutation import Mutation, pack
from ._native import Row
from ._values import Key, each_bytes, split_column, to_bounds, to_bytes, to_int64, to_micros


def select(
    keys: Iterable[Key] | None,
    prefix: Key | None,
    start: Key | None,
    end: Key | None,
    filter: Filter | None,
    limit: int | None,
    reversed: bool,
) -> _native.Selection:
    if limit is not None and to_int64(limit) < 0:
        raise InvalidArgumentError(f"the limit is negative: {limit}")
    if keys is not None and (prefix, start, end) != (None, None, None):
        raise InvalidArgumentError("give either keys or a range of keys")
    ranges = [to_bounds(prefix, start, end)] if keys is None else []
    chosen = [] if keys is None else each_bytes(keys)
    return _native.Selection(chosen, ranges, native_filter(filter), limit, reversed)


class Rows:
    """The rows of a table. A key is bytes, or text that stands for its UTF-8.

    A write that has returned survives the death of the process, and with `sync` a power cut too.
    Inside a transaction, it is the transaction's `sync` that counts.
    """

    __slots__ = ("_native",)

    def __init__(self, native: _native.Table) -> None:
        self._native = native

    @property
    def name(self) -> str:
        """The table's name."""
        return self._native.name()

    def __repr__(self) -> str:
        return f"<widetable.{type(self).__name__} {self.name!r}>"

    def key(self, /, **fields: Key | int | datetime) -> bytes:
        """The key that has these fields, by the table's key format."""
        key_format = self._key_format()
        types = key_format.fields()
        if fields.keys() != types.keys():
            raise InvalidArgumentError(f"the key's fields are {list(types)}, not {list(fields)}")
        converters: dict[str, Any] = {"text": to_bytes, "int64": to_int64, "time": to_micros}
        return key_format.build([converters[types[name]](fields[name]) for name in types])

    def parse_key(self, key: Key) -> dict[str, Any]:
        """The fields of `key`, by the table's key format."""
        return self._key_format().parse(to_bytes(key))

    def _key_format(self) -> _native.KeyFormat:
        template = self._native.key_format()
        if template is None:
            raise FailedPreconditionError(f"table {self.name!r} has no key format")
        return _native.KeyFormat(template)

    def read_row(self, key: Key, filter: Filter | None = None) -> Row | None:
        """The row, or None if it does not exist or the filter leaves nothing of it."""
        return self._native.read_row(
            key if type(key) is bytes else to_bytes(key),
            None if filter is None else native_filter(filter),
        )

    def read_many(self, keys: Iterable[Key], filter: Filter | None = None) -> list[Row | None]:
        """As `read_row` for each key, in their order, but faster and from one moment."""
        return self._native.read_many(each_bytes(keys), native_filter(filter))

    def read_rows(
        self,
        *,
        prefix: Key | None = None,
        start: Key | None = None,
        end: Key | None = None,
        keys: Iterable[Key] | None = None,
        filter: Filter | None = None,
        limit: int | None = None,
        reversed: bool = False,
    ) -> Iterator[Row]:
        """The rows that have the prefix, or lie in [start, end), or have these keys, or else all.

        They come in key order, as they were when this was called.
        """
        selection = select(keys, prefix, start, end, filter, limit, reversed)
        return self._iterate(_native.RowCursor(self._native, selection))

    def _iterate(self, cursor: _native.RowCursor) -> Iterator[Row]:
        while rows := cursor.next(self._native):
            yield from rows

    def put(
        self,
        key: Key,
        values: Mapping[str, Any],
        *,
        timestamp: datetime | None = None,
        sync: bool = False,
    ) -> None:
        """Sets a cell of each "family:qualifier" in `values`, all at once.

        None writes a null, as in `Mutation.set`.
        """
        mutation = Mutation()
        for column, value in values.items():
            mutation.set(column, value, timestamp=timestamp)
        self.apply(key, mutation, sync=sync)

    def delete_row(self, key: Key, *, sync: bool = False) -> None:
        """Deletes the row, if it exists."""
        self.apply(key, Mutation().delete_row(), sync=sync)

    def apply(self, key: Key, mutation: Mutation, *, sync: bool = False) -> None:
        """Applies `mutation` to one row, atomically."""
        self._native.apply(to_bytes(key), pack(self._native, key, mutation), sync)

    def bulk_apply(self, entries: Iterable[tuple[Key, Mutation]], *, sync: bool = False) -> None:
        """Applies each mutation to its row, in order, and faster than a call for each.

        If a value cannot be converted, nothing is applied. An entry that the table refuses fails
        alone, and `BulkError` then says which.
        """
        packed = [(to_bytes(key), pack(self._native, key, mutation)) for key, mutation in entries]
        if failures := self._native.bulk_apply(packed, sync):
            index, first = failures[0]
            error = BulkError(f"{len(failures)} of {len(packed)} failed; entry {index}: {first}")
            error.failures = dict(failures)
            error.outcome_unknown = any(failure.outcome_unknown for _, failure in failures)
            raise error

    def check_and_mutate(
        self,
        key: Key,
        predicate: Filter,
        *,
        if_true: Mutation | None = None,
        if_false: Mutation | None = None,
        sync: bool = False,
    ) -> bool:
        """Applies `if_true` if `predicate` passes a cell of the row, and otherwise `if_false`.

        No other write comes in between. Returns which it was.
        """
        yes, no = (pack(self._native, key, branch or Mutation()) for branch in (if_true, if_false))
        return self._native.check_and_mutate(to_bytes(key), predicate._native, yes, no, sync)

    def increment(self, key: Key, column: Key, amount: int = 1, *, sync: bool = False) -> int:
        """Adds to an int64, which starts from 0, and returns the new number."""
        return self._native.increment(to_bytes(key), *split_column(column), to_int64(amount), sync)

    def drop_rows(
        self,
        *,
        prefix: Key | None = None,
        start: Key | None = None,
        end: Key | None = None,
        all: bool = False,
        sync: bool = False,
    ) -> None:
        """Deletes the rows that have the prefix, or lie in [start, end), at once.

        To delete every row, pass `all=True`. Nothing else may stand for every row.
        """
        bounds = to_bounds(prefix, start, end)
        if all != (bounds == (b"", None)):
            raise InvalidArgumentError("give either a prefix or a bound, or else all=True")
        self._native.drop_rows(bounds, sync)
