"""Connections and transactions, the same on SQLite and PostgreSQL."""

import logging
import secrets
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

import orjson
import sqlalchemy as sa
from sqlalchemy import Connection as Connection
from sqlalchemy.dialects import postgresql, sqlite

from eigenwatch.domain.errors import InvalidError, UnavailableError
from eigenwatch.storage import schema
from eigenwatch.storage.drivers import postgres
from eigenwatch.storage.drivers.room import Pages, Room, tend_reserve
from eigenwatch.storage.drivers.writer import WriterLock

log = logging.getLogger(__name__)

PATIENCE = 30  # seconds to wait for a lock, a free connection or an answer
LEAST_SQLITE = (3, 35)  # for RETURNING
_PAGE_BYTES = 16_384  # a chunk spans many pages, and each costs a system call
_ROOM_NEEDED = 2**20  # bytes
# An InternalError is how PostgreSQL says that it has turned read-only, or has ended an idle transaction.
_OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.InternalError, sa.exc.TimeoutError)

_FULL = (
    "The database's disk is full. Free some, delete a monitor or set `retention_days`, then send it again."
)


class CannotStoreError(UnavailableError):
    """The database is there, but is full, read-only or locked."""


class Outage(NamedTuple):
    """When a monitor's batches could not be stored."""

    first: int
    last: int
    is_over: bool = False


def has_wal_reset_bug(version: tuple[int, ...] = sqlite3.sqlite_version_info) -> bool:
    """Whether a checkpoint beside a commit can lose that commit (sqlite.org/wal.html)."""
    return not (version >= (3, 51, 3) or (3, 50, 7) <= version < (3, 51) or (3, 44, 6) <= version < (3, 45))


class Database:
    def __init__(self, url: str, patience: float = PATIENCE) -> None:
        self.engine = _create_engine(url, patience)
        self.patience = patience
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self.unstored: dict[str, Outage] = {}  # by monitor; what this process has yet to get into the record
        self._path = Path(self.engine.url.database or "").resolve()
        self._writer = WriterLock(self._path)
        self._has_ample_room = not self.is_sqlite  # at the last look; while it has, writes need not measure
        self._was_full = False
        self._write_has_failed = False
        self._log_has_grown = False

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view of the data."""
        with self._connect() as db:
            if self.is_sqlite:
                db.exec_driver_sql("BEGIN")
            else:
                db.execution_options(isolation_level="REPEATABLE READ")
                # A reader holds no locks, and may compute for long between its queries.
                db.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends, or rolled back if it raises."""
        try:
            with self._begin_sqlite() if self.is_sqlite else self._connect(writing=True) as db:
                before = None if self._has_ample_room else _pages(db)
                yield db
                if before:
                    self._check_growth(before, _pages(db))
                db.commit()
        except UnavailableError:
            self._write_has_failed = True
            self._has_ample_room = not self.is_sqlite
            raise

    def checkpoint(self) -> None:
        """Copy SQLite's log into its file in small steps. Otherwise a commit does, and all wait for long."""
        if self._log_has_grown:
            self._log_has_grown = False
            with self._turn() if has_wal_reset_bug() else nullcontext(), self._connect(writing=True) as db:
                _checkpoint(db)

    def is_full(self) -> bool:
        """Whether SQLite's disk is down to the margin that samples may not use."""
        if not self.is_sqlite:
            return False
        room = Room.around(self._path)
        if room.is_ample:
            self._was_full = False
        else:
            self._has_ample_room = False
            with self.read() as db:
                self._was_full = room.is_full(_pages(db))
        return self._was_full

    def require_room(self) -> None:
        """Costs nothing unless the disk was full at the last look."""
        if self._was_full and self.is_full():
            raise CannotStoreError(_FULL)

    def check(self) -> None:
        """Raise UnavailableError unless the database answers and has room for samples."""
        if self.is_full():
            raise CannotStoreError(_FULL)
        with self.read() as db:
            db.execute(sa.select(schema.counters))
        if self._write_has_failed:
            filler = secrets.token_hex(_ROOM_NEEDED // 2)
            trial = {"id": filler[:32], "monitor": "", "state": "done", "progress": 1, "updated_at": 0}
            for statement in (
                schema.jobs.insert().values(stage=filler, **trial),
                schema.jobs.delete().filter_by(id=trial["id"]),
            ):
                with self.write() as db:
                    db.execute(statement)
            self._write_has_failed = False

    def close(self) -> None:
        self.engine.dispose()
        self._writer.close()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        try:
            with self._writer.held(self.patience):
                yield
        except OSError as error:
            log.warning("database unavailable: %r", error)
            raise CannotStoreError("The database is busy or read-only. Send the request again.") from error

    @contextmanager
    def _begin_sqlite(self) -> Iterator[Connection]:
        """The lock outlasts the commit, which may make a checkpoint of its own."""
        with self._turn():
            if not self._has_ample_room:
                self._has_ample_room = tend_reserve(self._path).is_ample
            with self._connect(writing=True) as db:
                if not self._has_ample_room and (room := Room.around(self._path)).free < 4 * room.margin:
                    with suppress(sa.exc.OperationalError):  # the log may still have room
                        _checkpoint(db)  # so that the log starts over instead of growing
                db.exec_driver_sql("BEGIN IMMEDIATE")  # a deferred one fails when it turns to writing
                yield db
            self._log_has_grown = True

    def _check_growth(self, before: Pages, after: Pages) -> None:
        room = Room.around(self._path)
        if not room.can_grow(before, after):
            raise CannotStoreError(_FULL)
        self._was_full = room.is_full(after)

    @contextmanager
    def _connect(self, writing: bool = False) -> Iterator[Connection]:
        is_there = False
        try:
            with self.engine.connect() as db:
                is_there = True
                yield db
        except _OUTAGES as error:
            log.warning("database unavailable: %s", getattr(error, "orig", error))
            is_there = is_there and not getattr(error, "connection_invalidated", False)
            kind = CannotStoreError if writing and is_there else UnavailableError
            raise kind("The database is down, busy or full. Send the request again.") from error


def is_cramped(db: Connection) -> bool:
    """Whether SQLite's log might outgrow the disk in a transaction that touches most of the file."""
    if db.dialect.name != "sqlite":
        return False
    room = Room.around(Path(db.engine.url.database or "").resolve())
    return room.free < room.file + room.margin


def commit_step(db: Connection) -> None:
    """On SQLite, commit what is done and empty the log. No other writer gets in between."""
    db.commit()
    db.exec_driver_sql("PRAGMA wal_checkpoint(RESTART)").close()
    db.exec_driver_sql("BEGIN IMMEDIATE")


def _pages(db: Connection) -> Pages:
    return Pages.of(cast(sqlite3.Connection, db.connection.driver_connection))


def _checkpoint(db: Connection) -> None:
    db.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").close()


def execute_many(db: Connection, statement: str, rows: Sequence[tuple[Any, ...]]) -> None:
    """SQL with a `?` for each value. To bind values by name and type costs more than to write them."""
    if rows:
        db.exec_driver_sql(statement if db.dialect.name == "sqlite" else statement.replace("?", "%s"), rows)


def as_json(value: Any) -> str:
    return orjson.dumps(value).decode()


def insert_into(db: Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """The database's own insert, which can say what to do on a conflict."""
    return sqlite.insert(table) if db.dialect.name == "sqlite" else postgresql.insert(table)


def insert_if_new(db: Connection, table: sa.Table, row: dict[str, Any]) -> bool:
    """Insert the row unless one of its unique values is taken; say whether it was inserted."""
    insert = insert_into(db, table).values(row)
    return db.execute(insert.on_conflict_do_nothing().returning(*table.primary_key)).first() is not None


def _create_engine(text: str, patience: float) -> sa.Engine:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unknown")
    options: dict[str, Any] = {
        "hide_parameters": True,
        "pool_size": 5,
        "pool_use_lifo": True,  # the connection last used has the warm cache
        "max_overflow": 10,
        "pool_timeout": patience,
        "json_serializer": as_json,
        "json_deserializer": orjson.loads,
    }
    if url.get_backend_name() in ("postgresql", "postgres"):
        return postgres.create_engine(url, patience, **options)
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        if sqlite3.sqlite_version_info < LEAST_SQLITE:
            raise InvalidError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and Eigenwatch needs 3.35 or later. Use a "
                "Python with a newer SQLite, or set EIGENWATCH_DATABASE_URL to a PostgreSQL database."
            )
        engine = sa.create_engine(url, connect_args={"timeout": patience, "isolation_level": None}, **options)
        sa.event.listen(engine, "connect", _configure_sqlite)
        return engine
    raise InvalidError(
        "EIGENWATCH_DATABASE_URL must be sqlite:///path/to/file.db or postgresql://user@host/database."
    )


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute(f"PRAGMA page_size={_PAGE_BYTES}")
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            break
        except sqlite3.OperationalError as error:
            # Two processes that switch a new file to WAL can fail at once, whatever the timeout.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    connection.execute("PRAGMA synchronous=FULL")  # NORMAL can lose commits in a power cut
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA wal_autocheckpoint=4000")  # pages; if `checkpoint` never catches up
    connection.execute("PRAGMA secure_delete=OFF")  # some builds would zero every merged chunk
    connection.execute("PRAGMA cache_size=-65536")  # KiB; holds a commit's pages, so each is written once
    connection.execute(f"PRAGMA journal_size_limit={2**27}")  # the log shrinks again after a bulk load
