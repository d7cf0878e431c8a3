"""Arrow's PyCapsule interface, which pyarrow, Polars, DuckDB and pandas share."""

from collections.abc import Callable
from typing import Any, Protocol


class ArrowSource(Protocol):
    """Anything that gives an Arrow stream of records, such as a DataFrame or a DuckDB relation."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrowStream:
    """Records that are read in batches, as their consumer asks for them.

    Pass it to `polars.DataFrame` or `pyarrow.table`, or name its variable in DuckDB's SQL. Each
    use reads the table afresh, so the database must still be open.
    """

    def __init__(self, start: Callable[[], object]) -> None:
        start()  # Raises for wrong arguments here, where the caller's line is in the traceback.
        self._start = start

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        """A capsule with a new stream. It keeps its own schema, whatever is requested."""
        return self._start()

    def to_pandas(self) -> Any:
        """All records as a pandas DataFrame, in which integers stay integers beside nulls.

        This needs pyarrow.
        """
        import pandas
        import pyarrow

        table = pyarrow.table(self)
        return table.to_pandas(types_mapper={pyarrow.int64(): pandas.Int64Dtype()}.get)


def capsule_of(source: ArrowSource) -> object:
    if not hasattr(source, "__arrow_c_stream__"):
        raise TypeError(
            f"a {type(source).__name__} has no __arrow_c_stream__; pass a DataFrame of Polars or "
            "of pandas 2.2, a pyarrow Table or RecordBatchReader, or a DuckDB relation"
        )
    return source.__arrow_c_stream__()
