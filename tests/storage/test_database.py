import shutil
import sqlite3
from contextlib import closing

from eigenwatch.storage.database import Database


def test_a_checkpoint_brings_commits_into_the_file_itself(tmp_path):
    def tables_without_the_log():
        with closing(sqlite3.connect(shutil.copy(tmp_path / "plant.db", tmp_path / "copy.db"))) as copy:
            return copy.execute("SELECT name FROM sqlite_master").fetchall()

    with closing(Database(f"sqlite:///{tmp_path}/plant.db")) as database:
        with database.write() as db:
            db.exec_driver_sql("CREATE TABLE notes (text)")
        assert tables_without_the_log() == []
        database.checkpoint()
        assert tables_without_the_log() == [("notes",)]
