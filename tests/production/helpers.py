import socket
import sys
from contextlib import contextmanager

import psutil
import pytest

from eigenwatch.demo.plant import Reactor
from tests.harness import eventually, refusal

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="sets the limits of another process")


def upsets(seed, count):
    """`count` times over: 40 rows with a faulty transmitter, then 60 normal ones."""
    plant = Reactor(seed)
    return [plant.run(rows, fault) for _ in range(count) for rows, fault in ((40, "sensor_bias"), (60, None))]


def put_off(response):
    """The `detail` of a 503 that says when to come back."""
    detail = refusal(response, 503)
    assert int(response.headers["retry-after"]) > 0
    return detail


def family(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def have_ended(processes):
    def runs(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(runs, processes))


def training_runs(server, count=1):
    """Their processes, once that many are at work. Only they are nicer than the service."""
    usual = psutil.Process(server.process.pid).nice()

    def at_work():
        found = [process for process in family(server) if process.nice() > usual]
        return found if len(found) >= count else None

    return eventually(at_work, 60)


@contextmanager
def opened(server, request_line, headers=""):
    """A connection on which only the head of a request has been sent."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(f"{request_line} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n".encode())
        yield connection
