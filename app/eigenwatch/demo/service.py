"""A real service for the demo, in a child process, that leaves nothing behind."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from eigenwatch.client import Client
from eigenwatch.errors import UnavailableError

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

    url = f"http://{_HOST}:{port}"
    with TemporaryDirectory(prefix="eigenwatch-demo-") as folder:
        log = Path(folder, "service.log")
        process = _start(port, Path(folder), log)
        try:
            _wait_until_ready(url, process, log)
            yield url
        finally:
            _stop(process)


def _try_port(port: int) -> int:
    with socket.create_server((_HOST, port)) as listener:
        return int(listener.getsockname()[1])


def _start(port: int, folder: Path, log: Path) -> subprocess.Popen[bytes]:
    # The user's own settings may name a real database or broker, which the demo must not touch.
    environment = {
        name: value for name, value in os.environ.items() if not name.upper().startswith("EIGENWATCH_")
    }
    environment["EIGENWATCH_DATABASE_URL"] = f"sqlite:///{folder / 'demo.db'}"
    with log.open("wb") as output:
        return subprocess.Popen(
            [sys.executable, "-m", "eigenwatch", "serve", "--host", _HOST, "--port", str(port)],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )


def _wait_until_ready(url: str, process: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    with Client(url) as client:
        while not client.is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise UnavailableError(f"The demo's service did not start. {last_line}")
            time.sleep(0.1)


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
