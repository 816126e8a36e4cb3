"""A real service for the demo, in a child process, that leaves nothing behind."""

import os
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from tempfile import TemporaryDirectory
from threading import Thread

from eigenwatch.client import Client
from eigenwatch.domain.errors import EigenwatchError, UnavailableError

_HOST = "127.0.0.1"
_START_SECONDS = 120
_STOP_SECONDS = 10


def free_port(preferred: int) -> int:
    """The preferred port, or any free one if that is taken."""
    try:
        return _try_port(preferred)
    except OSError:
        return _try_port(0)


@contextmanager
def temporary_service(port: int) -> Iterator[str]:
    """Run `eigenwatch serve` on a database of its own, and yield its URL once it is ready."""
    try:
        _try_port(port)  # or whatever listens there would be taken for the demo's service, and fed its data
    except OSError as error:
        raise UnavailableError(
            f"Cannot listen on port {port} ({os.strerror(error.errno or 0)}); choose another with --port."
        ) from error

    with TemporaryDirectory(prefix="eigenwatch-demo-") as folder, closing(_Service(port, folder)) as service:
        try:
            service.wait_until_ready()
            yield service.url
        except EigenwatchError as error:
            raise EigenwatchError(f"{error} The service last logged: {''.join(service.log_tail)}") from error


def _try_port(port: int) -> int:
    with socket.create_server((_HOST, port)) as listener:
        return int(listener.getsockname()[1])


class _Service:
    def __init__(self, port: int, folder: str) -> None:
        self.url = f"http://{_HOST}:{port}"
        # The user's own settings may name a real database or broker, which the demo must not touch.
        environment = {
            name: value for name, value in os.environ.items() if not name.upper().startswith("EIGENWATCH_")
        }
        self._process = subprocess.Popen(
            [sys.executable, "-m", "eigenwatch", "serve", "--host", _HOST, "--port", str(port)],
            cwd=folder,
            env=environment | {"EIGENWATCH_DATABASE_URL": "sqlite:///demo.db"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
        self.log_tail: deque[str] = deque(maxlen=1)
        lines = (line.strip() for line in self._process.stdout or () if line.strip())
        self._log_reader = Thread(target=self.log_tail.extend, args=[lines], daemon=True)
        self._log_reader.start()

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        with Client(self.url) as client:
            while not client.is_ready():
                if not self._log_reader.is_alive() or time.monotonic() > deadline:
                    raise UnavailableError("The demo's service did not start.")
                time.sleep(0.1)

    def close(self) -> None:
        self._process.terminate()
        # The log ends only when the service's own children, which share it, are gone too.
        self._log_reader.join(_STOP_SECONDS)
        self._process.kill()
        self._process.wait()
