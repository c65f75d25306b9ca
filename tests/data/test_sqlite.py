"""What a study needs of SQLite and of its disk."""

import sqlite3
from pathlib import Path

import pytest

from assay import AssayError
from assay.data.store.database import Database
from tests.studies import write


class WithoutJson(sqlite3.Connection):
    def execute(self, sql):
        return super().execute("SELECT 'THREADSAFE=1'" if sql == "PRAGMA compile_options" else sql)


def test_an_old_sqlite_is_refused_before_any_file_is_made(assay, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    printed = assay("add", "s.db", "--topics", write("t.tsv", "t\tWhy?\n"), status=2)
    assert "needs SQLite 3.35 or later, and this Python has 3.34.1" in printed.err
    assert not Path("s.db").exists()


def test_so_is_one_that_was_built_without_json(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 35, 0))
    monkeypatch.setattr(sqlite3, "connect", WithoutJson)
    with pytest.raises(AssayError, match="JSON functions"):
        Database(None)


@pytest.mark.parametrize(
    "name", ["SQLITE_IOERR_SHMMAP", "SQLITE_IOERR_LOCK", "SQLITE_PROTOCOL", "SQLITE_BUSY"]
)
def test_the_errors_of_a_network_drive_ask_for_a_local_disk(monkeypatch, name):
    def connect(path, real=sqlite3.connect, **options):
        if path == ":memory:":
            return real(path)
        error = sqlite3.OperationalError()
        error.sqlite_errorname = name
        raise error

    monkeypatch.setattr(sqlite3, "connect", connect)
    with pytest.raises(AssayError, match="needs a local disk"):
        Database(Path("s.db"))
