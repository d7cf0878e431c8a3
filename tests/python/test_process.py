"""Signals, fork, exit and a server. Each program runs in a process of its own."""

import os
import re
import subprocess
import sys
import textwrap
from datetime import timedelta

import pytest
import widetable

PRELUDE = """
import datetime, os, signal, sys, threading, widetable
signal.signal(signal.SIGINT, signal.default_int_handler)
db = widetable.open(sys.argv[1])
table = db.create_table("t", "f", key="{id:int}", change_stream=datetime.timedelta(days=1))
"""


def run(tmp_path, program):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program), tmp_path / "db"]
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, timeout=300
    ).stdout


# None of these calls ever ends by itself, so it does not matter when the signal comes.
@pytest.mark.parametrize(
    "call",
    [
        "list(table.changes())",
        "db.sql('WITH c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) SELECT max(n) FROM c')",
        "db.ingest('t', endless, allow_repeats=True)",
        "pyarrow.table(table.as_of(endless, time='at'))",
    ],
)
def test_ctrl_c_stops_a_long_call(tmp_path, call):
    setup = ""
    if "endless" in call:
        pytest.importorskip("pyarrow")
        # No Python code feeds the stream, since that would handle the signal itself.
        setup = (
            "import itertools, pyarrow; "
            "at = pyarrow.array(range(9999), pyarrow.timestamp('s')); "
            "batch = pyarrow.record_batch({'id': range(9999), 'at': at}); "
            "batches = itertools.repeat(batch); "
            "endless = pyarrow.RecordBatchReader.from_batches(batch.schema, batches)"
        )
    program = f"""
        {setup}
        try:
            threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
            try:
                {call}
            except OSError:  # A stream's consumer raises its own error, and ours follows it.
                threading.main_thread()
        except KeyboardInterrupt:
            print("stopped with", len(list(table.read_rows())), "rows")
    """
    assert run(tmp_path, program) == "stopped with 0 rows\n"


def test_a_child_can_use_nothing_of_its_parents_and_harms_nothing(tmp_path):
    program = """
        table.put("k", {"f:x": "before"})
        rows, stream = table.read_rows(), table.scan(columns=["x"])
        capsule = stream.__arrow_c_stream__()
        if os.fork() == 0:
            uses = [db.close, lambda: table.read_row("k"), lambda: next(rows)]
            for use in [*uses, stream.__arrow_c_stream__]:
                try:
                    use()
                except widetable.FailedPreconditionError as error:
                    print("fork" in str(error))
            print(widetable.open(sys.argv[1], read_only=True).table("t").read_row("k")["x"])
            sys.exit()
        assert os.wait()[1] == 0
        table.put("k", {"f:x": "after"})
        db.close()
        print(widetable.open(sys.argv[1]).table("t").read_row("k")["x"])
    """
    assert run(tmp_path, program).split() == ["True"] * 4 + ["b'before'", "b'after'"]


def test_the_interpreter_exits_while_daemon_threads_are_in_calls(tmp_path):
    program = """
        def read():
            while True:
                table.read_row("k")
        for work in (read, lambda: list(table.changes())):
            threading.Thread(target=work, daemon=True).start()
        table.put("k", {"f:x": "kept"})
    """
    run(tmp_path, program)
    with widetable.open(tmp_path / "db") as db:
        assert db.table("t").read_row("k")["x"] == b"kept"


@pytest.fixture
def url(tmp_path):
    program = os.environ.get("WIDETABLE_PROGRAM")
    if not program:
        pytest.skip("WIDETABLE_PROGRAM does not name the widetable program")
    command = [program, "--db", tmp_path / "db", "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        try:
            line = next(line for line in server.stdout if b"Listening on" in line)
            yield "widetable://" + re.search(r"127\.0\.0\.1:\d+", line.decode())[0]
        finally:
            server.kill()


def test_a_server_and_a_reader_beside_it(url, tmp_path):
    pyarrow = pytest.importorskip("pyarrow")
    at = pyarrow.array([1, 2, 1], pyarrow.timestamp("us", "UTC"))
    records = pyarrow.table({"id": [1, 1, 2], "at": at, "x": [1.5, None, 3]})
    with widetable.connect(url) as db:
        table = db.ingest("t", records, key="{id:int}", family="f", time="at")
        assert pyarrow.table(table.scan(columns=["x"]))["x"].to_pylist() == [None, 3]
        joined = table.as_of(records.drop_columns("x"), time="at", columns=["x"])
        assert pyarrow.table(joined) == records
        table.set_change_stream(timedelta(days=1))
        changes = table.changes(table.change_token())
        db.run_transaction(lambda txn: txn.table(table).put(table.key(id=3), {"f:x": 4}))
        assert next(changes).operations[0].value == 4
        with widetable.open(tmp_path / "db", read_only=True) as beside:
            assert beside.sql("SELECT x FROM t WHERE id = 3").rows == [(4.0,)]
