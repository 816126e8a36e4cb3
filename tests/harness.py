"""A real `eigenwatch serve`, and a caller's view of it."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import httpx
import numpy as np
import psycopg
import pytest
from prometheus_client.parser import text_string_to_metric_families

from eigenwatch.demo.plant import TAGS, Reactor, Season

POSTGRES = os.environ.get("TEST_POSTGRES_URL", "postgresql://postgres@127.0.0.1:5432/test")
START = datetime(2024, 3, 1, tzinfo=UTC)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    return found or pytest.skip(f"{name} is not installed")


def eventually(check, seconds=30):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {check}"
        time.sleep(0.05)
    return result


@contextmanager
def empty_database(kind, folder):
    """The URL of a new SQLite file, or of a new schema in the PostgreSQL test database."""
    if kind == "sqlite":
        yield f"sqlite:///{folder / 'eigenwatch.db'}"
        return
    schema = f"test_{uuid.uuid4().hex}"
    try:
        admin = psycopg.connect(POSTGRES, autocommit=True, connect_timeout=5)
    except psycopg.OperationalError:
        pytest.skip(f"no PostgreSQL at {POSTGRES}; TEST_POSTGRES_URL names another")
    with admin:
        admin.execute(f"CREATE SCHEMA {schema}")
        try:
            yield f"{POSTGRES}?options=-csearch_path%3D{schema}"
        finally:
            admin.execute(f"DROP SCHEMA {schema} CASCADE")


class Server:
    """Keyword settings become EIGENWATCH_* variables. Use it in a `with` block."""

    def __init__(self, database_url, folder, workers=1, **settings):
        self.database_url, self.port = database_url, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / f"server-{self.port}.log"
        self.command = [
            sys.executable,
            "-m",
            "eigenwatch",
            "serve",
            f"--port={self.port}",
            f"--workers={workers}",
        ]
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("EIGENWATCH_")}
        for name, value in {"database_url": database_url, **settings}.items():
            self.env[f"EIGENWATCH_{name.upper()}"] = str(value)
        token = settings.get("admin_token")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.http = httpx.Client(
            base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False
        )
        self._names = (f"unit-{number}" for number in itertools.count(1))
        self._model_files = {}

    def __enter__(self):
        self.launch()
        try:
            return self.wait()
        except BaseException:  # a server that never got ready must not outlive the test
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()
        self.http.close()

    def launch(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, env=self.env, stdout=log, stderr=log, start_new_session=True
            )
        return self

    def wait(self):
        def ready():
            assert self.process.poll() is None, self.log.read_text()
            try:
                return ok(self.http.get("/readyz"))
            except httpx.TransportError:
                return False

        eventually(ready, 60)
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait(60)

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def restart(self):
        self.stop()
        self.launch().wait()

    def get(self, path, **query):
        return ok(self.http.get(path, params=query))

    def metric(self, name, **labels):
        """The sum of the samples with this name and these labels; None if there are none."""
        values = [
            sample.value
            for family in text_string_to_metric_families(self.http.get("/metrics").text)
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def unit(self, name=None):
        """A handle on a monitor that need not exist yet."""
        return Unit(self, name or next(self._names))

    def trained(self, name=None, policy=None, **options):
        """A new monitor of the simulated reactor: PCA, unless the options name another method.

        A server trains each model once and then imports it, which is quicker.
        """
        unit, key = self.unit(name), repr(options)
        if key in self._model_files:
            ok(unit.post("models/import", self._model_files[key]), 201)
        else:
            card = unit.train(table(Reactor(seed=1).run(1000), start=-5000), **{"method": "pca", **options})
            export = self.http.get(f"{unit.path}/models/{card['version']}/export")
            self._model_files[key] = export.raise_for_status().content
        if policy:
            unit.patch(policy=policy)
        return unit

    def drifting(self, name=None):
        """A new monitor with drift alarms, in a summer far warmer than the one that it was trained on."""
        unit = self.unit(name)
        unit.train(table(Reactor(1, Season(year=8000, swing=3)).run(8000), start=-10_000))
        unit.send(table(Reactor(2, Season(year=32_000, swing=5)).run(8000)))
        return unit


class Unit:
    """One monitor. A body is JSON if it is a dict, and otherwise a file's content."""

    def __init__(self, server, name):
        self.server, self.name, self.path = server, name, f"/v1/monitors/{name}"

    def post(self, resource, body=None, headers=None, **query):
        content = {"json": body} if isinstance(body, dict) else {"content": body}
        return self.server.http.post(f"{self.path}/{resource}", params=query, headers=headers, **content)

    def train(self, body, **query):
        return ok(self.post("models", body, **query), 201)

    def send(self, body, **query):
        return ok(self.post("samples", body, **query))

    def backtest(self, body, **query):
        return ok(self.post("backtest", body, **query))

    def get(self, resource="", **query):
        return self.server.get(f"{self.path}/{resource}".rstrip("/"), **query)

    def patch(self, **fields):
        return ok(self.server.http.patch(self.path, json=fields))

    def alarms(self, **query):
        """Oldest first."""
        return self.server.get("/v1/alarms", monitor=self.name, **query)["items"][::-1]

    def events(self):
        return self.server.get("/v1/events", monitor=self.name)["items"]


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refusal(response, status):
    """The `detail` of a problem reply."""
    assert response.headers["content-type"] == "application/problem+json", response.text[:500]
    return ok(response, status)["detail"]


def stamp(second):
    return (START + timedelta(seconds=float(second))).isoformat().replace("+00:00", "Z")


def table(values, start=0, tags=tuple(TAGS), seconds=None):
    """A JSON matrix with a row a second from `start`, or at these `seconds`."""
    seconds = range(start, start + len(values)) if seconds is None else seconds
    rows = np.where(np.isnan(values), None, values).tolist()
    return {"tags": list(tags), "timestamps": [stamp(second) for second in seconds], "rows": rows}


def timeline(pattern):
    """Reactor rows from a picture: `.` is normal, `x` has the first tag far off, `?` is all missing.

    Normal rows lie close to the mean, so that none exceeds by chance.
    """
    history = Reactor(seed=1).run(1000)
    mean, spread = history.mean(axis=0), history.std(axis=0)
    rows = mean + 0.2 * (history[: len(pattern)] - mean)
    marks = np.array(list(pattern))
    rows[marks == "x", 0] += 30 * spread[0]
    rows[marks == "?"] = np.nan
    return rows


def picture(flags):
    return "".join({True: "x", False: ".", None: "?"}[flag] for flag in flags)


def live_table(values):
    """A JSON matrix with a row a second that ends now."""
    now = (datetime.now(UTC) - START).total_seconds()
    return table(values, seconds=now + np.arange(1 - len(values), 1))
