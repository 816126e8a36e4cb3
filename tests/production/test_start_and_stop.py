import os
import signal
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor

import orjson
import pytest

from eigenwatch.demo.plant import Reactor
from eigenwatch.domain.errors import EigenwatchError
from eigenwatch.server import serve
from tests.harness import Server, eventually, free_port, ok, table, timeline
from tests.production.helpers import family, have_ended, opened, put_off, training_runs

LONG = table(Reactor(seed=1).run(20_000))  # trains for long enough to be caught at it


def test_a_database_that_cannot_be_reached_is_named_in_one_line_without_its_password(tmp_path):
    place = f"127.0.0.1:{free_port()}/plant"
    server = Server(f"postgresql://watch:hunter2@{place}?password=hunter2", tmp_path).launch()
    assert server.process.wait(60) == 1
    [line] = server.log.read_text().splitlines()
    assert f"Cannot use the database postgresql://watch@{place}" in line
    assert "refused" in line
    assert "hunter2" not in line


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://watch:p@hunter2@127.0.0.1/plant", "%40"),
        ("sqlite:///absent/folder.db", "unable to open"),
        ("sqlite:///notes.txt", "not a database"),
        ("hunter2", "must be sqlite"),
    ],
)
def test_other_faults_of_the_database_url_are_explained(url, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EIGENWATCH_DATABASE_URL", url)
    (tmp_path / "notes.txt").write_text("Not a database, but longer than the header of one. " * 10)
    with pytest.raises(EigenwatchError, match=cause) as caught:
        serve("127.0.0.1", free_port(), 1)
    assert "hunter2" not in str(caught.value)


def test_a_busy_port_is_named_before_a_database_is_made(tmp_path, monkeypatch):
    monkeypatch.setenv("EIGENWATCH_DATABASE_URL", f"sqlite:///{tmp_path}/new.db")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(EigenwatchError, match=rf"port {port} \(Address already in use\)"):
            serve("127.0.0.1", port, 1)
    assert not list(tmp_path.iterdir())


def test_sigterm_answers_every_open_request_and_leaves_nothing_behind(database_url, tmp_path):
    server = Server(database_url, tmp_path, workers=2, drain_seconds=7)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        server.env["TMPDIR"] = scratch
        with server:
            unit, body = server.trained(), orjson.dumps(table(timeline("...")))
            head = f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n"
            with (
                opened(server, "GET /v1/events?after=1000&wait=300") as poll,
                opened(server, f"POST {unit.path}/samples", head) as upload,
            ):
                assert upload.recv(1000).startswith(b"HTTP/1.1 100")
                training = pool.submit(server.unit().post, "models", LONG, method="kpca")
                training_runs(server)[0].suspend()  # so that it cannot end in time
                processes = family(server)

                os.killpg(server.process.pid, signal.SIGTERM)  # as systemd does
                assert poll.recv(1000).startswith(b"HTTP/1.1 200")
                upload.sendall(body)
                assert upload.recv(1000).startswith(b"HTTP/1.1 200")
            assert "Send it again" in put_off(training.result())
            assert server.process.wait(60) == 0
        eventually(lambda: have_ended(processes))
        assert os.listdir(scratch) == []  # noqa: PTH208
    assert all(orjson.loads(line)["level"] == "INFO" for line in server.log.read_text().splitlines())


@pytest.mark.slow
def test_a_request_that_outlasts_the_drain_gets_503(tmp_path):
    head = "Content-Length: 10\r\nExpect: 100-continue\r\n"
    with (
        Server(f"sqlite:///{tmp_path}/plant.db", tmp_path, drain_seconds=5) as server,
        opened(server, "POST /v1/monitors/kiln/samples", head) as batch,
        opened(server, "POST /v1/monitors/kiln/models", head) as upload,
    ):
        assert all(one.recv(1000).startswith(b"HTTP/1.1 100") for one in (batch, upload))
        server.stop()
        for reply in (batch.recv(1000), upload.recv(1000)):
            assert reply.startswith(b"HTTP/1.1 503")
            assert b"retry-after" in reply
    assert "Traceback" not in server.log.read_text()


@pytest.mark.slow
def test_workers_and_training_runs_do_not_outlive_a_killed_service(database_url, tmp_path):
    server = Server(database_url, tmp_path, workers=2)
    with tempfile.TemporaryDirectory() as scratch:
        server.env["TMPDIR"] = scratch
        with server:
            ok(server.unit().post("models", LONG, {"Prefer": "respond-async"}, method="kpca"), 202)
            training_runs(server)
            processes = family(server)
            server.process.kill()
            eventually(lambda: have_ended(processes), 60)
