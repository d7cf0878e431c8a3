import pytest
import widetable


@pytest.fixture
def db(tmp_path):
    with widetable.open(tmp_path / "db") as database:
        yield database


@pytest.fixture
def table(db):
    types = {"f": "int64", "f:name": "text"}
    return db.create_table("t", ["f", "raw"], types=types)
