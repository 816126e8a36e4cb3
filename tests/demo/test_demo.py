import signal
import socket
import sys

import httpx
import pytest

from eigenwatch.demo.plant import FAULTS
from eigenwatch.demo.service import free_port
from tests.demo.running import running_demo
from tests.demo.test_monitoring import WARMED
from tests.harness import eventually


def demo_on(port):
    return [sys.executable, "-m", "eigenwatch", "demo", "--port", str(port)]


def test_the_demo_tells_its_story_keeps_streaming_and_leaves_nothing_behind(tmp_path):
    users_settings = {"EIGENWATCH_DATABASE_URL": "sqlite:///plant.db", "EIGENWATCH_ADMIN_TOKEN": "x" * 40}
    with running_demo(demo_on(free_port(0)), tmp_path, **users_settings) as demo:
        assert demo.first_culprit() in FAULTS["fouling"].culprits
        assert demo.read_until(r"Diagnosis: (\S+)")[1] == "fouling"
        assert demo.output.count("The grade change raised no alarm.") == 2
        assert demo.read_until(r"cold spell.*?Drift alarm \d+ raised.*?(\S+) has drifted down")[1] in WARMED
        assert demo.read_until(r"second fault.*?Alarm \d+ raised.*?([A-Z]{2}-\d{3})")[1] == "PI-111"

        with httpx.Client(base_url=demo.url(), trust_env=False) as api:
            second, first = api.get("/v1/alarms", params={"kind": "process"}).json()["items"]
            assert (first["state"], second["state"], second["subject"]) == ("active", "active", "2")
            assert first["contributions"][0]["unit"]
            assert "<title>Eigenwatch" in api.get(demo.read_until(r"Watch it live at (\S+)")[1]).text
            stored = api.get("/v1/monitors/reactor").json()["samples"]
            eventually(lambda: api.get("/v1/monitors/reactor").json()["samples"] > stored)

        assert demo.has_processes()
        assert demo.stop(signal.SIGINT) == 0
        assert not demo.has_processes()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_demo_that_is_ended_while_it_starts_leaves_nothing_behind(tmp_path):
    with running_demo(demo_on(free_port(0)), tmp_path) as demo:
        eventually(lambda: any(tmp_path.glob("*/demo.db")))

        assert demo.stop(signal.SIGTERM) == 0
        assert not demo.has_processes()
    assert list(tmp_path.iterdir()) == []


def test_a_port_in_use_is_refused_when_asked_for_and_avoided_otherwise(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with running_demo(demo_on(port), tmp_path) as demo:
            demo.read_until(f"Error: Cannot listen on port {port} .* choose another with --port")
            assert demo.process.wait() == 1

        assert free_port(port) != port
    assert free_port(port) == port
