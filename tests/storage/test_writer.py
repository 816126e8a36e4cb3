"""The lock that keeps commits and checkpoints apart. Two `Database`s stand in for two processes."""

import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from eigenwatch.domain.errors import InvalidError, UnavailableError
from eigenwatch.storage.database import Database, has_wal_reset_bug

HOLDER = """
import sys
from eigenwatch.storage.database import Database
with Database(sys.argv[1]).write():
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path}/plant.db"


def run(database, statement):
    with database.write() as db:
        db.exec_driver_sql(statement)


def test_nothing_is_written_or_checkpointed_while_another_process_writes_and_its_death_frees_the_lock(url):
    with closing(Database(url, patience=0.3)) as database:
        run(database, "CREATE TABLE notes (text)")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-c", HOLDER, url], **pipes) as holder:
            holder.stdout.readline()
            if has_wal_reset_bug():
                with pytest.raises(UnavailableError, match="busy"):
                    database.checkpoint()
            with pytest.raises(UnavailableError, match="busy"):
                run(database, "INSERT INTO notes VALUES ('refused')")
            holder.kill()
        run(database, "INSERT INTO notes VALUES ('kept')")
        with database.read() as db:
            assert db.exec_driver_sql("SELECT text FROM notes").all() == [("kept",)]


def test_a_busy_writer_does_not_starve_another(url):
    done = threading.Event()
    with closing(Database(url)) as busy, closing(Database(url, patience=1)) as other:
        run(busy, "CREATE TABLE turns (who)")

        def write_without_pause():
            while not done.is_set():
                with busy.write():
                    done.wait(0.05)

        (thread := threading.Thread(target=write_without_pause)).start()
        try:
            for _ in range(10):
                run(other, "INSERT INTO turns VALUES ('other')")
                done.wait(0.01)
        finally:
            done.set()
            thread.join()
        with other.read() as db:
            assert db.exec_driver_sql("SELECT count(*) FROM turns").scalar() == 10


def test_the_releases_with_the_wal_reset_bug_are_those_that_sqlite_names():
    faulty = [(3, 35, 0), (3, 44, 5), (3, 45, 0), (3, 50, 6), (3, 51, 0), (3, 51, 2)]
    fixed = [(3, 44, 6), (3, 50, 7), (3, 51, 3), (3, 54, 0)]
    assert [version for version in faulty + fixed if has_wal_reset_bug(version)] == faulty


def test_too_old_a_sqlite_is_refused_with_the_remedy(url, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(InvalidError, match=r"3\.34\.1.*3\.35 or later.*PostgreSQL"):
        Database(url)
