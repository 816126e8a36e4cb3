"""The room on a SQLite file's disk. Alarms and deletions need some too, so samples never get the last of it.

A reserve file holds part of that margin against other programs, and is given up when the disk runs short.
"""

import random
import shutil
import sqlite3
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

if sys.platform != "win32":
    import resource

MARGIN = 2**25  # bytes, or an eighth of a small disk; the reserve file is half of it
AMPLE = 2**33  # bytes; more than any one transaction takes


class Pages(NamedTuple):
    """In bytes, as a transaction sees them. Some may as yet be only in the log."""

    total: int
    unused: int

    @classmethod
    def of(cls, connection: sqlite3.Connection) -> "Pages":
        size, total, unused = (
            connection.execute(f"PRAGMA {name}").fetchall()[0][0]
            for name in ("page_size", "page_count", "freelist_count")
        )
        return cls(total * size, unused * size)


class Room(NamedTuple):
    """In bytes, at one moment."""

    file: int  # the database's size
    free: int  # how far it can grow
    reserve: int
    margin: int

    @classmethod
    def around(cls, database: Path) -> "Room":
        capacity, _, free = shutil.disk_usage(database.parent)
        file = _size(database)
        if sys.platform != "win32":
            limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
            if limit != resource.RLIM_INFINITY:
                capacity, free = min(capacity, limit), min(free, limit - file)
        reserve = _size(_reserve_of(database))
        return cls(file, free, reserve, min(MARGIN, capacity // 8))

    @property
    def is_ample(self) -> bool:
        return self.free > AMPLE

    def is_full(self, pages: Pages) -> bool:
        return self._left(pages) + self.reserve + pages.unused < self.margin

    def can_grow(self, before: Pages, after: Pages) -> bool:
        """New pages go to the log, and then to the file. A log that cannot be copied there never empties."""
        return after.total <= before.total or self._left(after) >= after.total - before.total

    def _left(self, pages: Pages) -> int:
        return self.free - max(pages.total - self.file, 0)


def tend_reserve(database: Path) -> Room:
    """Make the reserve, or give it up. Call it with the writer's lock."""
    room, path = Room.around(database), _reserve_of(database)
    wanted = room.margin // 2 if room.free + room.reserve >= 2 * room.margin else 0
    if room.reserve == wanted:
        return room
    with suppress(OSError):  # storing comes first
        if wanted:
            path.write_bytes(random.randbytes(wanted))  # zeros take no room on a disk that compresses
        else:
            path.unlink()
    return Room.around(database)


def _reserve_of(database: Path) -> Path:
    return Path(f"{database}-reserve")


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
