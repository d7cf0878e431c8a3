"""From Parquet to a training set: will a flight leave late, given its aircraft's last leg?

    python examples/training_set.py [FLIGHTS.parquet]

Without a file, it makes one from the sample in examples/data. It needs Polars and DuckDB.
"""

import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import duckdb
import polars
import widetable


def build_training_set(db: widetable.Database, flights: polars.DataFrame) -> polars.DataFrame:
    # A feature's time is when it became known. For an arrival's delay, that is the landing.
    landed = polars.col("time") + polars.duration(
        minutes=polars.col("dep_delay") + polars.col("air_time")
    )
    legs = flights.select("tailnum", last_delay="arr_delay", landed=landed).drop_nulls()
    # The source has a few aircraft that land twice in the same minute.
    aircraft = db.ingest(
        "aircraft", legs, key="{tailnum}", family="m", time="landed", allow_repeats=True
    )

    labels = flights.drop_nulls("dep_delay").select(
        "tailnum", label_time="time", late=polars.col("dep_delay") > 15
    )
    return polars.DataFrame(aircraft.as_of(labels, time="label_time", max_age=timedelta(hours=12)))


def main(arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory() as work:
        parquet = Path(arguments[0] if arguments else f"{work}/flights.parquet")
        if not arguments:
            sample = Path(__file__).parent / "data/flights.csv"
            polars.read_csv(sample, try_parse_dates=True).write_parquet(parquet)
        with widetable.open(f"{work}/db") as db:
            training = build_training_set(db, polars.read_parquet(parquet))

    leaks = (training["landed"] > training["label_time"]).sum()
    print(f"{len(training)} labels; {leaks} features come from after their label's time")
    duckdb.sql("""
        SELECT last_delay > 15 AS last_leg_late, count(*) AS flights, avg(late::INT) AS share_late
        FROM training GROUP BY ALL ORDER BY ALL
    """).show()


if __name__ == "__main__":
    main(sys.argv[1:])
