"""A historian's table in a real database, and a service that pulls from it."""

import os
import uuid
from contextlib import contextmanager
from datetime import timedelta

import pytest
import sqlalchemy as sa

from tests.harness import POSTGRES, START

URLS = {
    "postgresql": POSTGRES,
    "mariadb": os.environ.get("TEST_MARIADB_URL", "mysql://root@127.0.0.1:3306/test"),
}
TIME = {"postgresql": "TIMESTAMP", "mariadb": "DATETIME(6)"}  # without an offset


def at(second):
    return (START + timedelta(seconds=second)).replace(tzinfo=None)


class Historian:
    def __init__(self, url, engine, table):
        self.url, self.table, self._engine = url, table, engine

    def write(self, rows):
        marks = ", ".join(["%s"] * len(rows[0]))
        with self._engine.begin() as db:
            db.exec_driver_sql(f"INSERT INTO {self.table} VALUES ({marks})", [tuple(row) for row in rows])

    def query(self, columns="*", order=""):
        return f"SELECT {columns} FROM {self.table} WHERE time >= :start AND time < :end {order}"


@contextmanager
def historian(kind, columns, time=None):
    """A new table with a column `time`, and these others."""
    engine = sa.create_engine(URLS[kind].replace("mysql:", "mysql+pymysql:"))
    table = f"historian_{uuid.uuid4().hex}"
    try:
        with engine.begin() as db:
            db.exec_driver_sql(f"CREATE TABLE {table} (time {time or TIME[kind]}, {columns})")
            db.exec_driver_sql(f"CREATE INDEX {table}_time ON {table} (time)")
    except sa.exc.OperationalError:
        pytest.skip(f"no {kind} at {URLS[kind]}; TEST_POSTGRES_URL and TEST_MARIADB_URL name others")
    try:
        yield Historian(URLS[kind], engine, table)
    finally:
        with engine.begin() as db:
            db.exec_driver_sql(f"DROP TABLE {table}")
        engine.dispose()


def declare(path, **sources):
    """Write a configuration of SQL sources that poll quickly."""
    lines = []
    for name, keys in sources.items():
        lines.append(f"[sources.{name}]")
        for key, value in ({"type": "sql", "poll_seconds": 0.1, "delay_seconds": 0} | keys).items():
            lines.append(f"{key} = {str(value).lower() if isinstance(value, bool) else repr(value)}")
    path.write_text("\n".join(lines))
    return path
