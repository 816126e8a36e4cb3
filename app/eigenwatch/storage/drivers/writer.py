"""One writer at a time on a SQLite file, among all threads and processes.

SQLite's own wait polls and sleeps, so a busy process starves the others, and it does not cover checkpoints.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

if sys.platform != "win32":
    import fcntl


class WriterLock:
    """Two empty files beside the database, which the system unlocks when their holder dies.

    Whoever waits for the lock holds the queue, so the process that has just written cannot get in before it.
    """

    def __init__(self, database: Path) -> None:
        self._paths = f"{database}-queue", f"{database}-lock"
        self._threads = threading.Lock()
        self._waiter = ThreadPoolExecutor(1, "flock")  # which has no timeout of its own
        self._files: list[FileIO] = []

    @contextmanager
    def held(self, patience: float) -> Iterator[None]:
        """Raises TimeoutError after `patience` seconds."""
        deadline = time.monotonic() + patience
        if not self._threads.acquire(timeout=patience):
            raise TimeoutError("another writer holds the database")
        taken: Future[None] | None = None
        try:
            if sys.platform != "win32":
                self._files = self._files or [FileIO(path, opener=_open_or_create) for path in self._paths]
                try:
                    self._lock(fcntl.LOCK_NB)
                except BlockingIOError:
                    taken = self._waiter.submit(self._lock)
                    taken.result(deadline - time.monotonic())
            yield
        finally:
            if taken:  # if the caller has given up, the lock is let go as soon as it comes
                taken.add_done_callback(lambda _: self._release())
            else:
                self._release()

    def close(self) -> None:
        while self._files:
            self._files.pop().close()

    def _lock(self, flags: int = 0) -> None:
        queue, lock = self._files
        fcntl.flock(queue, fcntl.LOCK_EX | flags)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | flags)
        finally:
            fcntl.flock(queue, fcntl.LOCK_UN)

    def _release(self) -> None:
        if self._files:
            fcntl.flock(self._files[1], fcntl.LOCK_UN)
        self._threads.release()


def _open_or_create(path: str, flags: int) -> int:
    try:
        return os.open(path, flags | os.O_CREAT, 0o666)
    except OSError as error:
        raise OSError(f"unable to open {path} ({error.strerror})") from None
