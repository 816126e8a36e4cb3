"""The service's clock steps, as when NTP corrects it."""

import os
import time

import pytest

from tests.harness import Server, eventually, live_table, refusal, timeline

STEPPING_CLOCK = """
import pathlib, time
true_time, step = time.time_ns, pathlib.Path(__file__).with_name("step")
time.time_ns = lambda: true_time() + int(step.read_text()) * 10**9
"""


@pytest.fixture(scope="module")
def stepping(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clock")

    def set_clock(seconds_ahead):
        (folder / "next").write_text(str(seconds_ahead))
        (folder / "next").replace(folder / "step")

    set_clock(0)
    (folder / "sitecustomize.py").write_text(STEPPING_CLOCK)
    server = Server(f"sqlite:///{folder}/plant.db", folder)
    server.env["PYTHONPATH"] = os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])])
    with server:
        yield server, set_clock


def test_a_step_back_refuses_batches_visibly_and_does_not_stop_the_feed_watch(stepping):
    server, set_clock = stepping
    set_clock(0)
    unit = server.trained(policy={"feed_timeout": 2})
    unit.send(live_table(timeline("...")))
    set_clock(-3600)
    assert "future" in refusal(unit.post("samples", live_table(timeline("."))), 422)
    assert server.metric("eigenwatch_refused_batches_total", status="422") == 1
    eventually(lambda: unit.get()["status"] == "no_data")


def test_a_step_forward_is_no_silence(stepping):
    server, set_clock = stepping
    set_clock(0)
    unit = server.trained(policy={"feed_timeout": 600})
    unit.send(live_table(timeline("...")))
    set_clock(7200)
    time.sleep(1.2)  # two rounds of the feed watch
    assert unit.alarms() == []
