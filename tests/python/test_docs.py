"""The Python snippets of docs/."""

import re
from datetime import timedelta
from pathlib import Path

import pytest
import widetable

ROOT = Path(__file__).resolve().parents[2]


def snippets_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_every_snippet_compiles():
    pages = [(page, text) for page in (ROOT / "docs").glob("*.md") for text in snippets_of(page)]
    assert pages
    for page, text in pages:
        compile(text, page, "exec")


def test_the_python_page_runs(tmp_path, monkeypatch, capsys):
    polars, pyarrow, _, _ = map(pytest.importorskip, ["polars", "pyarrow", "duckdb", "pandas"])
    monkeypatch.chdir(tmp_path)
    flights = polars.read_csv(ROOT / "examples/data/flights.csv", try_parse_dates=True)
    flights.write_parquet("flights.parquet")
    first, *others = snippets_of(ROOT / "docs/python.md")
    names = {}
    exec(first, names)  # noqa: S102 - the page is ours.

    legs = flights.drop_nulls("tailnum").unique(["tailnum", "time"]).rename({"time": "landed"})
    labels = legs.select("tailnum", label_time="landed")
    with widetable.open("demo") as db:
        names.update(db=db, flights=db.table("flights"), legs=legs, labels=labels)
        names.update(pyarrow=pyarrow, timedelta=timedelta)
        for text in others:
            exec(text, names)  # noqa: S102
        assert db.table("users").read_row("bob")["plan"] == "paid"
    assert len(names["training"]) == len(labels) and "HNL" in capsys.readouterr().out
