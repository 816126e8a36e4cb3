"""A consistent copy of a SQLite database that is in use."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from eigenwatch.domain.errors import ConflictError, InvalidError, NotFoundError, UnavailableError
from eigenwatch.storage.database import Database


def back_up(database: Database, target: Path) -> None:
    """The file appears whole or not at all."""
    if not database.is_sqlite:
        raise InvalidError("This command copies SQLite files. Back PostgreSQL up with pg_dump.")
    source = Path(database.engine.url.database or "")
    if not source.is_file():
        raise NotFoundError(
            f"There is no database at {source}. Set EIGENWATCH_DATABASE_URL as for the service."
        )
    if target.exists():
        raise ConflictError(f"{target} exists already. Name a new file.")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            unfinished = Path(folder, target.name)
            with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(unfinished)) as copy:
                live.backup(copy)  # in one step, and so of one moment
            unfinished.replace(target)
    except (OSError, sqlite3.Error) as error:
        raise UnavailableError(f"The backup to {target} failed: {error}.") from None
