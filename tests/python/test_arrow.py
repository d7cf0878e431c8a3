"""Arrow in and out, against pyarrow, Polars, pandas and DuckDB."""

import runpy
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import pytest
import widetable

duckdb = pytest.importorskip("duckdb")
pandas = pytest.importorskip("pandas")
pa = pytest.importorskip("pyarrow")
polars = pytest.importorskip("polars")

ROOT = Path(__file__).resolve().parents[2]
TIME = pa.timestamp("us", "UTC")
FLOATS = pa.list_(pa.float32())
T0 = datetime(2024, 1, 1, tzinfo=timezone.utc)
TEXTS = ["", None, "é", "twelve bytes", "more than twelve bytes"]
BLOBS = [b"\xff", None, b"", bytes(20)]
LISTS = [[1.0, 2.0], None, [0.25, -1.0], [float("inf"), 0.0]]


def read(stream):
    table = pa.table(stream)
    table.validate(full=True)
    return table


def load(db, values, **options):
    records = pa.table({"id": range(len(values)), "x": values})
    return db.ingest("t", records, key="{id:int}", family="f", **options)


@pytest.mark.parametrize(
    ("given", "back", "values"),
    [
        *((f"int{bits}", pa.int64(), [0, None, -(2 ** (bits - 1))]) for bits in (8, 16, 32, 64)),
        *((f"uint{bits}", pa.int64(), [0, None, 2**bits - 1]) for bits in (8, 16, 32)),
        (pa.bool_(), pa.int64(), [True, None, False] * 4),
        (pa.float32(), pa.float64(), [1.0, None, 0.25]),
        (pa.float64(), pa.float64(), [1.0, None, 5e-324, float("-inf")]),
        *(
            (kind, pa.string(), TEXTS)
            for kind in (pa.string(), pa.large_string(), pa.string_view())
        ),
        *(
            (kind, pa.binary(), BLOBS)
            for kind in (pa.binary(), pa.large_binary(), pa.binary_view())
        ),
        (pa.binary(2), pa.binary(), [b"ab", None, b"\0\xff"]),
        (pa.dictionary(pa.int8(), pa.string()), pa.string(), TEXTS * 2),
        *(
            (pa.timestamp(unit, "Asia/Tokyo"), TIME, [T0, None, T0.replace(year=1900)])
            for unit in ("s", "ms", "us", "ns")
        ),
        (FLOATS, FLOATS, [*LISTS, []]),
        (pa.large_list(pa.float64()), FLOATS, LISTS),
        (pa.list_(pa.float32(), 2), FLOATS, LISTS),
        (pa.null(), pa.binary(), [None, None]),
    ],
)
def test_values_come_back(db, given, back, values):
    table = load(db, pa.array(values, given)[1:])
    column = read(table.scan())["x"]
    assert column.type == back and column.to_pylist() == values[1:]
    assert polars.DataFrame(table.scan(columns=["x"]))["x"].to_list() == values[1:]
    assert [row.get("x") for row in table.read_rows()] == values[1:]


@pytest.mark.parametrize(
    ("values", "stored", "message"),
    [
        (pa.array([1, 2**63], pa.uint64()), None, '"x", row 1: 9223372036854775808'),
        (pa.array([1000, 1001], pa.timestamp("ns")), None, '"x", row 1: .*microsecond'),
        (pa.array([0, 2**62], pa.timestamp("s")), None, '"x", row 1: .*too far'),
        (pa.array([[0.5], [0.1]]), None, '"x", row 1: .*float32'),
        (pa.array([[0.5], [None]]), None, '"x", row 1: .*null'),
        (pa.array([Decimal(1)]), None, '"x": .*decimal'),
        (pa.array([[1]]), None, '"x": .*list'),
        (pa.array([1.0, 1.5]), "int64", '"x", row 1: 1.5'),
        (pa.array([1, 2**53 + 1]), "double", '"x", row 1: .*exactly'),
        (pa.array([b"a", b"\xff"]), "text", '"x", row 1'),
        (pa.array([b"", b"\xffwidetable:null\xfe\xff"]), None, '"x", row 1: .*kNullValue'),
        (pa.array(["1"]), "int64", '"x" has the type text'),
    ],
)
def test_what_does_not_fit_is_named_and_nothing_is_written(db, values, stored, message):
    types = {"f:x": stored} if stored else {}
    table = db.create_table("t", "f", types=types)
    with pytest.raises(widetable.InvalidArgumentError, match=message):
        load(db, values)
    assert list(table.read_rows()) == [] and table.types == types


def test_a_later_ingest_keeps_the_stored_types(db):
    load(db, pa.nulls(2))
    load(db, [1, 2])
    table = db.ingest("t", pandas.DataFrame({"id": [1, 2], "x": [None, 3.0]}))
    assert table.types == {"f:x": "int64"}
    assert table.scan().to_pandas()["x"].tolist() == [1, pandas.NA, 3]
    with pytest.raises(widetable.FailedPreconditionError, match="key format"):
        db.ingest("t", pa.table({"id": [1]}), key="x{id:int}")


def test_a_source_that_fails_writes_nothing(db, table):
    batch = pa.record_batch({"_key": ["k"], "f:n": [1]})

    def batches():
        yield batch
        raise RuntimeError("the download broke")

    with pytest.raises(widetable.Error, match="the download broke"):
        db.ingest("t", pa.RecordBatchReader.from_batches(batch.schema, batches()))
    assert table.read_row("k") is None


def test_repeats_are_refused_unless_nothing_is_lost(db):
    records = pa.table({"id": ["a", "a", "a"], "x": [1, 1, 2]})
    db.ingest("t", records[:2], key="{id}", family="f")
    with pytest.raises(widetable.InvalidArgumentError, match="row 2 .* row 0"):
        db.ingest("t", records)
    assert db.ingest("t", records, allow_repeats=True).read_row("a")["x"] == 2


def test_a_key_that_rounds_a_time_loses_none_of_it(db):
    times = [T0 + timedelta(hours=5), T0 + timedelta(days=1, seconds=1)]
    records = pa.table({"at": times, "born": [date(1960, 1, 2), None]})
    table = db.ingest("t", records, key="{at:day}", family="f", time="at")
    born = datetime(1960, 1, 2, tzinfo=timezone.utc)
    assert read(table.scan()).to_pydict() == {"at": times, "born": [born, None]}


def test_no_column_is_left_out_in_silence(db):
    table = load(db, range(300))
    table.put(table.key(id=299), {"f:late": "v"})
    with pytest.raises(Exception, match="f:late"):
        read(table.scan())
    assert read(table.scan(columns=["late"]))["late"].to_pylist() == [None] * 299 + [b"v"]
    table.put(table.key(id=0), {"f:early": "v"})
    assert read(table.scan()).column_names == ["id", "early", "late", "x"]
    with pytest.raises(widetable.NotFoundError, match="typo"):
        table.scan(columns=["typo"])


def test_batches_are_bounded_and_cells_copy_a_table(db):
    table = load(db, [bytes([n]) * 2**20 for n in range(40)])
    for stream in (table.scan(), table.scan_cells()):
        assert max(batch.nbytes for batch in read(stream).to_batches()) < 18 * 2**20
    copy = db.create_table("copy", "f")
    copy.ingest_cells(table.scan_cells())
    assert read(copy.scan_cells()) == read(table.scan_cells())


def test_a_null_in_a_history_is_null_to_every_reader(db):
    history = pa.table({"id": [1, 1], "at": pa.array([5, 7], TIME), "x": [3, None]})
    table = db.ingest("t", history, key="{id:int}", family="f", time="at")
    assert read(table.scan()).select(["id", "x"]).to_pylist() == [{"id": 1, "x": None}]
    assert table.read_row(table.key(id=1), widetable.Filter.columns("f:x")).get("x") is None
    assert db.sql("SELECT id, x FROM t").rows == [(1, None)]
    copy = db.create_table("copy", "f")
    copy.ingest_cells(table.scan_cells())
    assert read(copy.scan_cells())["value"].to_pylist()[2:] == [None, bytes(7) + b"\3"]


def test_records_of_keys_alone_come_back(db):
    records = pa.table({"id": [1, 2]})
    assert read(db.ingest("t", records, key="{id:int}", family="f").scan()) == records


def test_labels_keep_their_columns_whatever_their_types(db):
    count = 10_000
    at = pa.array([5, 7], TIME)
    history = pa.table({"id": [1, 1], "at": at, "x": ["old", None]})
    table = db.ingest("t", history, key="{id:int}", family="f", time="at")
    assert table.read_row(table.key(id=1)).get("x") is None
    labels = pa.table(
        {
            "id": [1] * count,
            "at": pa.array(range(count), pa.timestamp("ns")),
            "x": [{"a": [n]} if n % 3 else None for n in range(count)],
            "kind": pa.array([str(n % 5) for n in range(count)]).dictionary_encode(),
            "pair": pa.array([[n, n] for n in range(count)], pa.list_(pa.int32(), 2)),
            "text": pa.array(
                [f"{n:20}" if n % 7 else None for n in range(count)], pa.string_view()
            ),
            "none": pa.nulls(count),
        }
    )[3:]
    features = ["old" if 5000 <= n < 7000 else None for n in range(3, count)]
    expected = labels.append_column("f:x", pa.array(features))
    assert read(table.as_of(labels, time="at", columns=["x"])) == expected
    joined = table.as_of(polars.DataFrame(labels), time="at", columns=["x"])
    assert polars.DataFrame(joined).rows() == polars.DataFrame(expected).rows()
    with pytest.raises(widetable.InvalidArgumentError, match='no column "id"'):
        table.as_of(labels.drop_columns("id"), time="at")


@pytest.fixture(params=["examples/data/flights.csv", "../shared/data/nycflights13.csv.gz"])
def flights(request):
    if not (ROOT / request.param).exists():
        pytest.skip(f"{request.param} is missing")
    return polars.read_csv(ROOT / request.param, try_parse_dates=True)


def test_duckdb_queries_a_scan(db, flights):
    key = "{carrier}#{time:time:desc}#{flight:int}"
    table = db.ingest("flights", flights, key=key, family="m", time="time")
    order = ["carrier", "time", "flight"]
    assert (
        polars.DataFrame(table.scan(columns=flights.columns))
        .sort(order)
        .equals(flights.sort(order))
    )
    united = table.scan(prefix="UA#", columns=["dep_delay"])  # noqa: F841 - DuckDB finds it.
    totals = "SELECT count(*), count(dep_delay), sum(dep_delay) FROM "
    expected = duckdb.sql(totals + "flights WHERE carrier = 'UA'").fetchall()
    assert duckdb.sql(totals + "united").fetchall() == expected


@pytest.mark.parametrize("hours", [None, 24])
def test_the_join_equals_duckdbs(db, flights, hours):
    history = flights.drop_nulls("tailnum").unique(["tailnum", "time"], keep="first")
    aircraft = db.ingest("aircraft", history, key="{tailnum}", family="m", time="time")
    # A third of the labels lie exactly on a record's time, and a third just before one.
    labels = (
        flights.sample(50_000, with_replacement=True, seed=1)
        .with_row_index("n")
        .select(
            "n",
            "tailnum",
            label_time=polars.col("time")
            + polars.duration(microseconds=polars.col("n").cast(int) % 3 - 1),
        )
    )
    features = ["time", "dest", "dep_delay", "arr_delay"]
    max_age = hours and timedelta(hours=hours)
    ours = aircraft.as_of(labels, time="label_time", columns=features, max_age=max_age)
    fresh = f"epoch_us(label_time) - epoch_us(time) <= {(hours or 10**6) * 3600 * 10**6}"
    chosen = ", ".join(f"CASE WHEN {fresh} THEN h.{name} END AS {name}" for name in features)
    # DuckDB takes a DataFrame for tiny, and would join by nested loops.
    duckdb.sql("SET asof_loop_join_threshold = 0")
    theirs = duckdb.sql(
        f"SELECT l.*, {chosen} FROM labels l ASOF LEFT JOIN history h "
        "ON l.tailnum = h.tailnum AND l.label_time >= h.time ORDER BY n"
    )
    result = read(ours)
    assert result == pa.table(theirs).cast(result.schema) and len(result) == 50_000
    assert 0 < result["dest"].null_count < result["dep_delay"].null_count < 50_000


def test_the_example(capsys):
    runpy.run_path(str(ROOT / "examples/training_set.py"))["main"]([])
    assert "; 0 features come from after their label's time" in capsys.readouterr().out
