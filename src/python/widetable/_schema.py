"""Families and types."""

from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import Literal

from . import _native
from ._errors import InvalidArgumentError
from ._values import Key, duration_micros, to_bytes

TypeName = Literal["bytes", "text", "int64", "double", "time", "floats", "number"]

# In the order of the library's Aggregation.
_AGGREGATIONS = (None, "sum", "min", "max", "distinct_count")


@dataclass(frozen=True)
class Family:
    """A column family. A cell is collected once it is past either limit, and by default never.

    The cells of a family with an `aggregation` are written with `Mutation.add_to_cell`.
    """

    name: str
    _: KW_ONLY
    max_versions: int | None = None
    max_age: timedelta | None = None
    aggregation: Literal["sum", "min", "max", "distinct_count"] | None = None


def native_family(family: str | Family) -> _native.Family:
    if isinstance(family, str):
        family = Family(family)
    if family.aggregation not in _AGGREGATIONS:
        raise InvalidArgumentError(
            f"aggregation is {family.aggregation!r}, not one of {_AGGREGATIONS}"
        )
    age = duration_micros(family.max_age)
    return _native.Family(
        family.name, family.max_versions, age, _AGGREGATIONS.index(family.aggregation)
    )


def native_type(column: Key, type_name: TypeName) -> _native.ColumnType:
    family, colon, qualifier = to_bytes(column).partition(b":")
    return _native.ColumnType(family, qualifier if colon else None, type_name)
