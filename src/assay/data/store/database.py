"""Opening a study's file, migrating it, and transactions."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from stat import S_IWUSR
from typing import Any

from assay.errors import AssayError

APPLICATION_ID = int.from_bytes(b"asay")
SECONDS_TO_WAIT_FOR_LOCK = 60
OLDEST_SQLITE = (3, 35)  # for RETURNING and DROP COLUMN

# WAL mode shares memory and locks between processes, which network file systems do not carry.
_LOCAL_DISK = "A study needs a local disk, not a network drive"

_REMEDIES = {
    "SQLITE_BUSY": f"another program has held it for a long time. Let that finish, and try again. {_LOCAL_DISK}",
    "SQLITE_FULL": "the disk is full. Free some space, and run the command again",
    "SQLITE_IOERR": f"the disk gave an error, or is full. Check it, and run the command again. {_LOCAL_DISK}",
    "SQLITE_PROTOCOL": f"its locks do not work. {_LOCAL_DISK}: move it to one",
    "SQLITE_READONLY": "it, its folder or its -wal file is read-only. Copy it to a folder that you can write to",
    "SQLITE_CANTOPEN": "it cannot be opened. Check that it is a file, in a folder that you can write to",
    "SQLITE_NOTADB": "this is not a study. Name the study first, and inputs after their options",
    "SQLITE_CORRUPT": "the file is damaged. Restore it from a copy",
}


def migrations() -> list[str]:
    scripts = (path for path in files("assay.data.store").iterdir() if path.name.endswith(".sql"))
    return [script.read_text("utf-8") for script in sorted(scripts, key=lambda script: script.name)]


class Database:
    """One connection, for one thread. The file is made if it is missing."""

    def __init__(self, path: Path | None, *, shared: bool = False) -> None:
        """With no path it is an empty, temporary study. Threads that take turns may use a `shared` one."""
        _check_sqlite()
        self.path = path
        if path:
            _free_side_files(path)
        with self._explained():
            self._connection = sqlite3.connect(
                path or "",
                timeout=SECONDS_TO_WAIT_FOR_LOCK,
                isolation_level=None,
                check_same_thread=not shared,
            )
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def copy_to(self, path: Path) -> None:
        """Write the study as it stands to a new file, even while a job is adding to it."""
        with self._explained(), closing(sqlite3.connect(path)) as copy:
            self._connection.backup(copy)

    def query(self, sql: str, *values: object) -> Iterator[Any]:
        with self._explained():
            yield from self._connection.execute(sql, values)

    def row(self, sql: str, *values: object) -> Any:
        """Of a query with one row. It is called a million times in a large report, and so is kept bare."""
        try:
            return self._connection.execute(sql, values).fetchone()
        except sqlite3.Error:
            with self._explained():
                raise

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = list(self.query(sql, *values))
        return rows[0][0] if rows else None

    def run(self, sql: str, *values: object) -> None:
        self.value(sql, *values)

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            self._connection.executemany(sql, rows)

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[None]:
        """All or nothing, and one unchanging view to read. Inside another transaction it is part of that."""
        if self._connection.in_transaction:
            yield
            return
        with self._explained():
            self._connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            with self._connection:
                yield

    def _migrate(self) -> None:
        scripts = migrations()
        version = self._format(len(scripts))
        self.run("PRAGMA foreign_keys = ON")
        if version == len(scripts):
            return
        self.run("PRAGMA journal_mode = WAL")
        with self.transaction():
            for script in scripts[self._format(len(scripts)) :]:  # another process may have come first
                for statement in _statements(script):
                    self.run(statement)
            self.run(f"PRAGMA application_id = {APPLICATION_ID}")
            self.run(f"PRAGMA user_version = {len(scripts)}")

    def _format(self, newest: int) -> int:
        """How many migrations the file has had. One that is not ours to change is refused."""
        with self.transaction(writes=False):
            is_blank = not self.value("SELECT count(*) FROM sqlite_master")
            application, version = self.value("PRAGMA application_id"), self.value("PRAGMA user_version")
        if application != APPLICATION_ID and (application or version or not is_blank):
            raise AssayError(
                f"{self.path}: this is another program's database, not a study. Name another file."
            )
        if version > newest:
            raise AssayError(
                f"{self.path}: this study has format {version}, and this assay reads up to {newest}. Upgrade assay."
            )
        return int(version)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            name = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            if name not in _REMEDIES:
                raise
            raise AssayError(f"{self.path}: {_REMEDIES[name]}.") from error


def _check_sqlite() -> None:
    """Python uses the system's SQLite, which on a cluster can be years old."""
    remedy = "Use a Python that brings its own, such as conda's or uv's."
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        needed = ".".join(map(str, OLDEST_SQLITE))
        raise AssayError(
            f"A study needs SQLite {needed} or later, and this Python has {sqlite3.sqlite_version}. {remedy}"
        )
    if sqlite3.sqlite_version_info < (3, 38):  # until then, JSON was an option
        with closing(sqlite3.connect(":memory:")) as blank:
            if ("ENABLE_JSON1",) not in blank.execute("PRAGMA compile_options"):
                raise AssayError(
                    f"A study needs SQLite's JSON functions, which this Python's lacks. {remedy}"
                )


def _free_side_files(path: Path) -> None:
    """SQLite leaves these beside a study that was read-only, and as read-only, which would keep it so for good."""
    for side in (Path(f"{path.resolve()}-{ending}") for ending in ("wal", "shm")):
        with suppress(OSError):  # there is none, or it is another user's
            if path.stat().st_mode & S_IWUSR and not side.stat().st_mode & S_IWUSR:
                side.chmod(path.stat().st_mode)


def _statements(script: str) -> Iterator[str]:
    # executescript() would commit the transaction that makes a migration all or nothing.
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
