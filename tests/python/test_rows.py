"""The everyday API. It needs nothing but the module."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest
import widetable
from widetable import Family, Filter, Mutation

T0 = datetime(2024, 1, 1, tzinfo=timezone.utc)
DAY = timedelta(days=1)


def keys(rows):
    return [row.key for row in rows]


@pytest.mark.parametrize(
    ("type_name", "values", "misfits"),
    [
        ("int64", [0, -(2**63), 2**63 - 1], [2**63, 1.5, "1", b"12345678"]),
        ("double", [1.5, float("inf"), 3], [2**53 + 1, "1.5", 10**400]),
        ("text", ["", "é\0"], [1, b"\xff"]),
        ("bytes", [b"", b"\xff"], [1]),
        ("time", [T0, datetime.min.replace(tzinfo=timezone.utc)], [T0.replace(tzinfo=None), 1]),
        ("floats", [[], [0.25, -1.0]], [b"1234", [None], [1e300]]),
        ("number", [10**30, -0.5], [float("nan"), "x"]),
    ],
)
def test_values_keep_their_type_or_are_refused(db, type_name, values, misfits):
    table = db.create_table("t", "f", types={"f:x": type_name})
    for value in values:
        table.put("k", {"f:x": value})
        assert table.read_row("k")["x"] == value
    for value in misfits:
        with pytest.raises(widetable.InvalidArgumentError, match="x"):
            table.put("k", {"f:x": value})
    assert table.read_row("k").to_dict() == {"f:x": values[-1]}


def test_a_handle_follows_types_that_another_sets(db, table):
    table.put("k", {"raw:x": "text"})
    assert table.read_row("k")["x"] == b"text"
    db.table("t").set_type("raw:x", "text")
    assert table.read_row("k")["x"] == "text"


def test_rows(table):
    table.put("k", {"f:n": 1, "raw:n": b"r", "f:name": "ada"}, timestamp=T0)
    table.put("k", {"f:n": 2}, timestamp=T0 + DAY)
    table.put("k", {"f:name": None}, timestamp=T0 + DAY)
    row = table.read_row(b"k")
    assert row.cells() == [
        ("f:n", T0 + DAY, 2),
        ("f:n", T0, 1),
        ("f:name", T0 + DAY, None),
        ("f:name", T0, "ada"),
        ("raw:n", T0, b"r"),
    ]
    assert list(row) == ["f:n", "raw:n"] and "f:n" in row and row.get("name", 7) == 7
    with pytest.raises(KeyError):
        row["name"]
    with pytest.raises(widetable.InvalidArgumentError, match="several families"):
        row["n"]
    assert table.read_row("k", Filter.family("f") & Filter.as_of(T0))["n"] == 1
    assert [row and row.key for row in table.read_many(["x", "k"])] == [None, b"k"]
    table.delete_row("k")
    assert table.read_row("k") is None


def test_ranges_and_filters(table):
    every = [b"a", b"a\xff", b"a\xff\xff", b"b", b"\xff"]
    table.bulk_apply((key, Mutation().set("raw:v", key).set("f:n", 1)) for key in every)
    assert keys(table.read_rows()) == every
    assert keys(table.read_rows(prefix=b"a\xff")) == every[1:3]
    assert keys(table.read_rows(prefix=b"\xff")) == every[4:]
    assert keys(table.read_rows(end="b", reversed=True, limit=2)) == [every[2], every[1]]
    assert keys(table.read_rows(keys=[])) == []
    (row,) = table.read_rows(filter=Filter.condition(Filter.value("b")))
    assert row.to_dict() == {"f:n": 1, "raw:v": b"b"}
    assert keys(table.read_rows(filter=Filter.value("a") | Filter.row_key_regex("b"))) == [
        b"a",
        b"b",
    ]
    for nothing in ({}, {"prefix": ""}, {"prefix": "a", "all": True}):
        with pytest.raises(widetable.InvalidArgumentError):
            table.drop_rows(**nothing)
    table.drop_rows(prefix="a")
    assert keys(table.read_rows()) == every[3:]


def test_keys_by_their_fields(db):
    table = db.create_table("t", "f", key="{device}#{time:time:desc}#{n:int}")
    fields = {"device": "d#1", "time": T0, "n": -4}
    assert table.parse_key(table.key(**fields)) == fields
    with pytest.raises(widetable.InvalidArgumentError, match="device"):
        table.key(time=T0)


def test_families(db):
    table = db.create_table("t", [Family("f", max_versions=1), Family("s", aggregation="sum")])
    for n in (1, 2):
        table.apply("k", Mutation().set("f:x", str(n)).add_to_cell("s:total", n, timestamp=T0))
    assert [cell.value for cell in table.read_row("k").cells()] == [b"2", 3]
    table.drop_family("s")
    table.set_gc_rule("f", max_versions=None, max_age=DAY)
    assert table.gc_rules == {"f": "maxage=1d"}


def test_conditions_and_bulk_failures(table):
    claim = Mutation().set("f:name", "ada")
    taken = Filter.columns("f:name")
    assert [table.check_and_mutate("k", taken, if_false=claim) for _ in "12"] == [False, True]
    with pytest.raises(widetable.BulkError) as raised:
        table.bulk_apply([("a", claim), ("", claim), ("b", claim)])
    assert list(pickle.loads(pickle.dumps(raised.value)).failures) == [1]
    assert keys(table.read_rows()) == [b"a", b"b", b"k"]


def test_errors_have_the_class_of_their_code(db, table, tmp_path):
    with pytest.raises(widetable.NotFoundError):
        db.table("absent")
    with pytest.raises(widetable.AlreadyExistsError):
        db.create_table("t", "f")
    with pytest.raises(widetable.FailedPreconditionError):
        widetable.open(tmp_path / "db")
    with pytest.raises(widetable.InvalidArgumentError):
        Filter.row_key_regex("(")


def test_snapshots_and_read_only_opens_keep_their_moment(db, table, tmp_path):
    table.put("k", {"f:n": 1})
    snapshot = db.snapshot()
    with widetable.open(tmp_path / "db", read_only=True) as beside:
        table.put("k", {"f:n": 2})
        for old in (snapshot.table("t"), beside.table("t")):
            assert old.read_row("k")["n"] == 1
            with pytest.raises(widetable.FailedPreconditionError):
                old.put("k", {"f:n": 3})


def test_a_transaction_commits_rolls_back_or_conflicts(db, table):
    with db.transaction() as txn:
        rows = txn.table(table)
        rows.put("k", {"f:n": 1})
        assert keys(rows.read_rows()) == [b"k"] and table.read_row("k") is None
        unread = rows.read_rows()
    for late in (lambda: rows.put("k", {"f:n": 9}), lambda: next(unread)):
        with pytest.raises(widetable.FailedPreconditionError):
            late()
    with pytest.raises(ZeroDivisionError), db.transaction() as txn:
        txn.table("t").put("k", {"f:n": 2})
        raise ZeroDivisionError
    with pytest.raises(widetable.AbortedError), db.transaction() as txn:
        txn.table("t").increment("k", "f:n", 100)
        table.increment("k", "f:n")
    assert table.read_row("k")["n"] == 2


def test_a_function_is_retried_and_its_exception_rolls_back(db, table):
    kept = []

    def add_ten(txn):
        kept.append(txn.table(table))
        total = kept[-1].increment("k", "f:n", 10)
        if len(kept) == 1:
            table.increment("k", "f:n")
        return total

    assert db.run_transaction(add_ten) == 11 and len(kept) == 2
    with pytest.raises(widetable.FailedPreconditionError):
        kept[0].read_row("k")
    with pytest.raises(ZeroDivisionError):
        db.run_transaction(lambda txn: add_ten(txn) / 0)
    assert table.read_row("k")["n"] == 11


def test_threads_lose_no_update(db, table):
    def add_one(txn):
        rows = txn.table(table)
        rows.put("k", {"f:n": sum(row["n"] for row in rows.read_rows()) + 1})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(db.run_transaction, [add_one] * 200))
    assert table.read_row("k")["n"] == 200


def test_changes(table):
    table.set_change_stream(DAY)
    live = table.changes()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(next, live)
        table.apply("k", Mutation().set("f:n", 1, timestamp=T0).delete_family("raw"))
        first = waiting.result()
        waiting = pool.submit(list, live)
        live.close()
        assert waiting.result() == []
    assert [op[:4] for op in first.operations] == [
        ("set", "f:n", 1, T0),
        ("delete_family", "raw", None, None),
    ]
    table.drop_rows(prefix="k")
    (drop,) = table.changes(first.token, follow=False)
    assert (drop.kind, drop.key, drop.end) == ("drop_rows", b"k", b"l")
    assert next(table.changes("oldest", follow=False)) == first


def test_sql(db, table):
    table.put("a", {"f:n": 1, "f:name": "ada"})
    assert db.sql("INSERT INTO t(_key, n) VALUES (?, ?)", ["b", 2]).rows_changed == 1
    result = db.sql("SELECT name, n / 2.0 half, ? FROM t", [b"\xff"])
    assert result.columns[:2] == ["name", "half"]
    assert list(result) == [("ada", 0.5, b"\xff"), (None, 1.0, b"\xff")]
    with pytest.raises(widetable.InvalidArgumentError, match="COMMIT"):
        db.sql("BEGIN; DELETE FROM t")
    assert keys(table.read_rows()) == [b"a", b"b"]


def test_use_after_close(db, table):
    table.put("k", {"f:n": 1})
    row, rows, stream = table.read_row("k"), table.read_rows(), table.scan()
    db.close()
    uses = [db.tables, db.snapshot, stream.__arrow_c_stream__, lambda: next(rows)]
    uses += [lambda: table.read_row("k"), lambda: table.put("k", {"f:n": 2})]
    for use in [*uses, lambda: db.sql("SELECT * FROM t")]:
        with pytest.raises(widetable.FailedPreconditionError, match="closed"):
            use()
    assert row["n"] == 1
