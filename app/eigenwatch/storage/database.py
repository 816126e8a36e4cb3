"""Connections and transactions, the same on SQLite and PostgreSQL."""

import logging
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy import Connection as Connection
from sqlalchemy.dialects import postgresql, sqlite

from eigenwatch.errors import InvalidError, UnavailableError
from eigenwatch.storage import postgres, schema

log = logging.getLogger(__name__)

PATIENCE = 30  # seconds to wait for a lock, a free connection or an answer
_PAGE_BYTES = 16_384  # a chunk spans many pages, and each costs a system call
_ROOM_NEEDED = 2**20  # bytes
# An InternalError is how PostgreSQL says that it has turned read-only, or has ended an idle transaction.
_OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.InternalError, sa.exc.TimeoutError)


class Database:
    def __init__(self, url: str, patience: float = PATIENCE) -> None:
        self.engine = _create_engine(url, patience)
        self._patience = patience
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        # SQLite's own wait for its one writer polls and sleeps; threads hand a lock over at once.
        self._writer = threading.Lock()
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
        if self.is_sqlite and not self._writer.acquire(timeout=self._patience):
            raise UnavailableError("The database is busy. Send the request again.")
        try:
            with self._connect() as db:
                if self.is_sqlite:
                    db.exec_driver_sql("BEGIN IMMEDIATE")  # a deferred one fails when it turns to writing
                yield db
                db.commit()
            self._log_has_grown = self.is_sqlite
        except UnavailableError:
            self._write_has_failed = True
            raise
        finally:
            if self.is_sqlite:
                self._writer.release()

    def checkpoint(self) -> None:
        """Copy SQLite's log into its file while writers go on. Otherwise a commit does, and all wait."""
        if self._log_has_grown:
            self._log_has_grown = False
            with self._connect() as db:
                db.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").close()

    def check(self) -> None:
        """Raise UnavailableError unless the database answers and, after a failed write, has room again."""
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

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as db:
                yield db
        except _OUTAGES as error:
            log.warning("database unavailable: %s", getattr(error, "orig", error))
            raise UnavailableError("The database is down, busy or full. Send the request again.") from error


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
        "json_serializer": lambda value: orjson.dumps(value).decode(),
        "json_deserializer": orjson.loads,
    }
    if url.get_backend_name() in ("postgresql", "postgres"):
        return postgres.create_engine(url, patience, **options)
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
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
    connection.execute("PRAGMA wal_autocheckpoint=2000")  # pages; if `checkpoint` never catches up
    connection.execute("PRAGMA secure_delete=OFF")  # some builds would zero every merged chunk
    connection.execute("PRAGMA cache_size=-16384")  # KiB; holds a commit's pages, so each is written once
    connection.execute(f"PRAGMA journal_size_limit={2**26}")  # the log shrinks again after a bulk load
