"""Times the Python module on the flights, beside pandas with sqlite3, and beside the C++ call.

compare.py POINT_READS_PROGRAM FLIGHTS.csv[.gz] [REPETITIONS]
"""

import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pandas
import pyarrow
import widetable

KEY = "{carrier}#{time:time:desc}#{flight:int}"
READS = 100_000
seconds: dict[str, list[float]] = defaultdict(list)


@contextmanager
def timed(name: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds[name].append(time.perf_counter() - started)


def time_sqlite(flights: pandas.DataFrame, path: Path, name: str, keyed: bool) -> None:
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA cache_size = -262144")
        if keyed:
            key = "PRIMARY KEY(carrier, time DESC, flight)"
            db.execute(f"CREATE TABLE flights({', '.join(flights)}, {key}) WITHOUT ROWID")
        with timed(f"{name} ingest"):
            flights.to_sql("flights", db, index=False, if_exists="append")
            db.commit()
        with timed(f"{name} scan"):
            back = pandas.read_sql("SELECT * FROM flights", db)
    assert back["dep_delay"].sum() == flights["dep_delay"].sum()


def time_widetable(flights: pandas.DataFrame, path: Path) -> None:
    with widetable.open(path) as db:
        with timed("ingest"):
            table = db.ingest("flights", flights, key=KEY, family="m", time="time")
        with timed("scan"):
            back = pyarrow.table(table.scan())
        with timed("scan to pandas"):
            frame = table.scan().to_pandas()
    assert len(back) == len(flights) and frame["dep_delay"].sum() == flights["dep_delay"].sum()


def time_point_reads(path: Path, program: str) -> None:
    with widetable.open(path, read_only=True) as db:
        table = db.table("flights")
        every_key = pyarrow.table(table.scan(columns=["_key"]))["_key"].to_pylist()
        # Made afresh, so that they lie in order in memory as the C++ program's do.
        lines = b"\n".join(random.Random(1).choices(every_key, k=READS))
        keys = lines.split(b"\n")
        for name in ("warm-up", "read"):
            with timed(name):
                for key in keys:
                    table.read_row(key)
        with timed("read a value"):
            for key in keys:
                table.read_row(key)["m:dest"]
    printed = subprocess.check_output([program, path, "flights"], input=lines)
    seconds["C++ read"].append(float(printed))


def main(program: str, csv: str, repetitions: str = "5") -> None:
    flights = pandas.read_csv(csv, parse_dates=["time"])
    # Integers are SQLite's quickest times. Converting to and from them is not counted.
    tuned = flights.assign(time=flights["time"].astype("int64"))
    for _ in range(int(repetitions)):
        with tempfile.TemporaryDirectory() as name:
            work = Path(name)
            time_widetable(flights, work / "ours")
            time_sqlite(flights, work / "same", "same", keyed=True)
            time_sqlite(tuned, work / "tuned", "tuned", keyed=True)
            time_sqlite(tuned, work / "heap", "heap", keyed=False)
            time_point_reads(work / "ours", program)
    median = {name: statistics.median(times) for name, times in seconds.items()}

    print(
        f"{len(flights):,} flights; pandas {pandas.__version__}, SQLite {sqlite3.sqlite_version}\n"
    )
    print("| Task, ms (ratio) | widetable | SQLite | Times as integers | And no key |")
    print("|---|--:|--:|--:|--:|")
    for title, ours, theirs in (
        ("Load a pandas DataFrame", "ingest", "ingest"),
        ("Scan into Arrow, for the first time", "scan", "scan"),
        ("Scan again, into pandas", "scan to pandas", "scan"),
    ):
        peers = (median[f"{peer} {theirs}"] for peer in ("same", "tuned", "heap"))
        cells = " | ".join(f"{1000 * peer:.0f} ({peer / median[ours]:.1f})" for peer in peers)
        print(f"| {title} | {1000 * median[ours]:.0f} | {cells} |")
    print("\n| Point read | µs | Times the C++ call |\n|---|--:|--:|")
    for title, name in (
        ("C++ `ReadRow` and `Find`", "C++ read"),
        ("`read_row(key)`", "read"),
        ('`read_row(key)["m:dest"]`', "read a value"),
    ):
        ratio = median[name] / median["C++ read"]
        print(f"| {title} | {1e6 * median[name] / READS:.2f} | {ratio:.1f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
