"""Open and migrate a study's SQLite file, run transactions, and put SQLite's errors in plain words."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from stat import S_IWUSR
from typing import Any

import msgspec

from assay.errors import AssayError

APPLICATION_ID = int.from_bytes(b"asay")
LOCK_TIMEOUT_SECONDS = 60
MIGRATIONS = sorted(Path(__file__).parent.glob("*.sql"))

# WAL mode shares memory and locks between processes, which network file systems do not support.
_LOCAL_DISK = "A study needs a local disk, not a network drive"

_REMEDIES = {
    "SQLITE_BUSY": f"another program has locked it for a long time. Let that finish, and try again. {_LOCAL_DISK}",
    "SQLITE_FULL": "the disk is full. Free some space, and try again",
    "SQLITE_IOERR": f"the disk gave an error, or is full. Check it, and try again. {_LOCAL_DISK}",
    "SQLITE_PROTOCOL": f"file locks do not work there. {_LOCAL_DISK}: move it to one",
    "SQLITE_READONLY": "it, its folder or its -wal file is read-only. Copy it to a folder that you can write to",
    "SQLITE_CANTOPEN": "it cannot be opened. Check that it is a file, in a folder that you can write to",
    "SQLITE_NOTADB": "this is not a study. Name the study first, and inputs after their options",
    "SQLITE_CORRUPT": "the file is damaged. Restore it from a copy",
}


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class Database:
    """A database is one connection to a study's file, which it creates or migrates as needed.

    With no path, the study is empty and temporary. Several threads may take turns to use a `shared` connection.
    """

    def __init__(self, path: Path | None, *, shared: bool = False) -> None:
        _check_sqlite()
        self.path = path
        if path:
            _make_side_files_writable(path)
        with self._explaining_errors():
            self._connection = sqlite3.connect(
                path or "", timeout=LOCK_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=not shared
            )
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def copy_to(self, path: Path) -> None:
        """Write a consistent copy of the study to a new file, even while a job is adding to it."""
        with self._explaining_errors(), closing(sqlite3.connect(path)) as copy:
            self._connection.backup(copy)

    def query(self, sql: str, *values: object) -> Iterator[Any]:
        with self._explaining_errors():
            yield from self._connection.execute(sql, values)

    def column(self, sql: str, *values: object) -> list[Any]:
        """Return the values of a query that selects one column."""
        return [value for (value,) in self.query(sql, *values)]

    def row(self, sql: str, *values: object) -> Any:
        """Return a query's first row, or None."""
        try:  # a large study calls this a million times, so the context manager is entered only on an error
            rows = self._connection.execute(sql, values).fetchall()
        except sqlite3.Error:
            with self._explaining_errors():
                raise
        return rows[0] if rows else None

    def value(self, sql: str, *values: object) -> Any:
        """Return the first column of a query's first row, or None."""
        row = self.row(sql, *values)
        return row and row[0]

    def run(self, sql: str, *values: object) -> None:
        self.row(sql, *values)

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            self._connection.executemany(sql, rows)

    def insert(self, table: str, **columns: object) -> int:
        """Insert one row, and return its rowid."""
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) RETURNING rowid"
        return int(self.value(sql, *columns.values()))

    def insert_many(self, table: str, columns: str, rows: Iterable[Sequence[object]]) -> None:
        """Insert rows that have a value for each of the comma-separated `columns`."""
        self.run_many(f"INSERT INTO {table} ({columns}) VALUES (?{', ?' * columns.count(',')})", rows)

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[None]:
        """Run a block in one transaction, or as part of the transaction that is already open."""
        if self._connection.in_transaction:
            yield
            return
        with self._explaining_errors():
            self._connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            with self._connection:
                yield

    def _migrate(self) -> None:
        is_current = self._checked_format() == len(MIGRATIONS)
        self.run("PRAGMA foreign_keys = ON")
        if is_current:
            return
        self.run("PRAGMA journal_mode = WAL")
        with self.transaction():
            for script in MIGRATIONS[self._checked_format() :]:  # another process may have migrated it by now
                for statement in _statements(script.read_text("utf-8")):
                    self.run(statement)
            self.run(f"PRAGMA application_id = {APPLICATION_ID}")
            self.run(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _checked_format(self) -> int:
        """Return how many migrations the file has had. Refuse a file from another program or a newer assay."""
        with self.transaction(writes=False):
            has_tables = self.value("SELECT count(*) FROM sqlite_master")
            application, version = self.value("PRAGMA application_id"), self.value("PRAGMA user_version")
        if application != APPLICATION_ID and (application or version or has_tables):
            raise AssayError(f"{self.path}: this is another program's database. Name another file.")
        if version > len(MIGRATIONS):
            raise AssayError(
                f"{self.path}: this study has format {version}, and this assay reads up to {len(MIGRATIONS)}. "
                "Upgrade assay."
            )
        return int(version)

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            name = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            if name not in _REMEDIES:
                raise
            raise AssayError(f"{self.path}: {_REMEDIES[name]}.") from error


def _check_sqlite() -> None:
    """Refuse an SQLite that is too old. Python uses the system's library, which on a cluster can be years old."""
    remedy = "Use a Python that includes its own SQLite, such as conda's or uv's."
    if sqlite3.sqlite_version_info < (3, 35):  # which added RETURNING and DROP COLUMN
        raise AssayError(
            f"A study needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}. {remedy}"
        )
    if sqlite3.sqlite_version_info < (3, 38):  # until then, the JSON functions were optional
        with closing(sqlite3.connect(":memory:")) as blank:
            if ("ENABLE_JSON1",) not in blank.execute("PRAGMA compile_options"):
                raise AssayError(f"A study needs SQLite's JSON functions, which this Python lacks. {remedy}")


def _make_side_files_writable(path: Path) -> None:
    """Fix the read-only -wal and -shm files that SQLite leaves beside a study that was once read-only."""
    for side in (Path(f"{path.resolve()}-{ending}") for ending in ("wal", "shm")):
        with suppress(OSError):  # the file is missing, or it is another user's
            if path.stat().st_mode & S_IWUSR and not side.stat().st_mode & S_IWUSR:
                side.chmod(path.stat().st_mode)


def _statements(script: str) -> Iterator[str]:
    """Split an SQL script into statements, because `executescript` would commit the migration's transaction."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
