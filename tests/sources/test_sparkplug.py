"""A running service, a real Mosquitto, and edge nodes whose payloads npm's `sparkplug-payload` encodes."""

import threading
from contextlib import contextmanager
from datetime import datetime

import numpy as np
import pytest

from eigenwatch.configuration import load_configuration
from eigenwatch.demo.plant import TAGS, Reactor
from eigenwatch.domain.errors import InvalidError
from tests.harness import Server, eventually, table, timeline
from tests.integrations.mosquitto import PATIENCE, Mosquitto
from tests.peers.sparkplug import Codec, EdgeNode, metric, milliseconds

NORMAL = dict(zip(TAGS, timeline(".")[0].tolist(), strict=True))
FIRST, SECOND, *_ = TAGS
PERIOD = 100  # ms


@pytest.fixture(scope="module")
def codec():
    with Codec() as running:
        yield running


@contextmanager
def serving(folder, delay, acl_file=None):
    config = folder / "sources.toml"
    config.write_text(f'[sources.edge]\ntype = "sparkplug"\ndelay_seconds = {delay}\n')
    with Mosquitto(folder, acl_file=acl_file) as broker:
        settings = {"config": config, "mqtt_url": broker.url, "source_lease_seconds": 3}
        with Server(f"sqlite:///{folder / 'e.db'}", folder, **settings) as server:
            yield server, broker


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    """All monitors join at the start, since each that joins later makes the source connect again."""
    with serving(tmp_path_factory.mktemp("sparkplug"), delay=0.3) as (server, broker):
        halves = {tag: f"Plant/Two/{'AB'[at % 2]}/{tag}" for at, tag in enumerate(TAGS)}
        join(server, "both", halves)
        join(server, "quiet", "Plant/One/Reactor/{tag}")
        join(server, "other", "Plant/Two/C/{tag}")
        unnamed = f"Plant/One/Reactor/{sorted(TAGS)[7]} and {3 * len(TAGS) - 8} more."
        eventually(lambda: (source(server)["error"] or "").endswith(unnamed), PATIENCE)
        yield server, broker


def join(server, name, site_tags, **options):
    unit = server.unit(name)
    seconds = np.arange(-300, 0) * PERIOD / 1000
    unit.train(table(Reactor(seed=1).run(300), seconds=seconds), method="pca", **options)
    unit.patch(site_tags=site_tags)
    return unit


def in_milliseconds(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


def stored(unit):
    """The times in milliseconds, and the rows."""
    page = unit.get("samples", limit=10_000)
    times = [in_milliseconds(text) for text in page["timestamps"]]
    rows = [[row[page["tags"].index(tag)] for tag in TAGS] for row in page["rows"]]
    return np.array(times, np.int64), np.array(rows, float)


def passes(unit, moment):
    eventually(lambda: (stored(unit)[0] > moment).any(), PATIENCE)


def source(server):
    return server.get("/v1/sources")["items"][0]


def feed_alarms(unit):
    return [(alarm["subject"], alarm["cleared_at"] is None) for alarm in unit.alarms(kind="feed")]


def test_a_quiet_node_is_held_until_its_will_and_alarms_at_once(plant, codec):
    server, broker = plant
    unit = server.unit("quiet")
    node = EdgeNode(broker, codec, "One", {"Reactor": dict(NORMAL)}, primary="eigenwatch")
    with node:
        node.client.publish(node.topic("NDEATH"), node.death(node.bd_seq - 1))
        eventually(lambda: unit.get()["samples"] > 10, PATIENCE)
        assert unit.alarms() == []
    eventually(lambda: feed_alarms(unit) == [("Plant/One", True)])
    assert unit.get()["status"] == "no_data"
    [alarm] = unit.alarms()
    assert alarm["message"].startswith(f"Plant/One has gone offline, so there are no readings of {FIRST}, ")
    died = in_milliseconds(alarm["raised_at"])

    eventually(lambda: in_milliseconds(source(server)["checkpoint"]) > died)
    born = milliseconds()
    with node:
        eventually(lambda: feed_alarms(unit) == [("Plant/One", False)])
    times, rows = stored(unit)
    assert not ((died < times) & (times < born)).any()
    assert not (times % PERIOD).any()
    assert (rows == list(NORMAL.values())).all()


def test_a_devices_death_concerns_only_its_monitors_and_a_gap_brings_a_birth(plant, codec):
    server, broker = plant
    both, other = server.unit("both"), server.unit("other")
    with EdgeNode(broker, codec, "Two", {device: dict(NORMAL) for device in "ABC"}, "eigenwatch") as node:
        passes(both, milliseconds())
        node.publish("DDEATH", "A")
        eventually(lambda: feed_alarms(both) == [("Plant/Two/A", True)])
        passes(both, milliseconds())
        assert np.isnan(stored(both)[1][-1]).tolist() == [at % 2 == 0 for at in range(len(TAGS))]
        assert feed_alarms(both) == [("Plant/Two/A", True)], "the other device's rows do not clear it"
        node.birth_of("A")
        eventually(lambda: feed_alarms(both) == [("Plant/Two/A", False)])

        with node.lock:
            node.values["C"][FIRST], node.seq = 101.5, node.seq + 1
            node.publish("DDATA", "C", [metric(node.aliases["C", SECOND], NORMAL[SECOND])])
        eventually(lambda: stored(other)[1][-1, 0] == 101.5)
        [request] = node.commands[-1]["metrics"]
        assert (request["name"], request["type"], request["value"]) == (
            "Node Control/Rebirth",
            "Boolean",
            True,
        )
        assert server.metric("eigenwatch_sparkplug_messages_total", outcome="lost") == 1
        assert feed_alarms(other) == []


@pytest.mark.parametrize(
    ("keys", "url", "cause"),
    [
        ("", "", "set EIGENWATCH_MQTT_URL"),
        ('host_id = "a/b"', "mqtt://127.0.0.1", "at sources.edge.host_id, a Sparkplug id"),
        ('groups = ["#"]', "mqtt://127.0.0.1", "at sources.edge.groups, entry 1, a Sparkplug id"),
    ],
)
def test_a_source_that_could_never_work_is_refused(tmp_path, monkeypatch, keys, url, cause):
    if url:
        monkeypatch.setenv("EIGENWATCH_MQTT_URL", url)
    (config := tmp_path / "sources.toml").write_text(f'[sources.edge]\ntype = "sparkplug"\n{keys}')
    with pytest.raises(InvalidError, match=cause):
        load_configuration(config)


@pytest.mark.slow
def test_a_broker_that_refuses_or_is_away_shows_as_the_sources_error(tmp_path):
    (acl := tmp_path / "acl").write_text("topic read #\n")
    with serving(tmp_path, delay=1, acl_file=acl) as (server, broker):
        eventually(lambda: "was refused (Not authorized)" in (source(server)["error"] or ""), PATIENCE)
        broker.__exit__()
        eventually(lambda: "Connection refused" in source(server)["error"], PATIENCE)
        assert not source(server)["connected"]


@contextmanager
def counting(node):
    """Changes a tag in the middle of every period, to a value that tells the period. Gives those times."""
    sent, stop = [], threading.Event()

    def count():
        at = milliseconds() // PERIOD * PERIOD + PERIOD * 3 // 2
        while not stop.wait(max(0, at - milliseconds()) / 1000):
            node.change("Reactor", {FIRST: reading(at)}, at)
            sent.append(at)
            at += PERIOD

    thread = threading.Thread(target=count)
    thread.start()
    try:
        yield sent
    finally:
        stop.set()
        thread.join()


def reading(at):
    return NORMAL[FIRST] + at % 10**6 / 10**7


@pytest.mark.slow
def test_a_node_that_waits_for_us_loses_only_what_was_on_its_way(tmp_path, codec):
    with serving(tmp_path, delay=2) as (server, broker):
        unit = join(server, "reactor", "Plant/One/Reactor/{tag}")
        outages = [
            (server.stop, server.launch),
            (server.kill, server.launch),
            (broker.process.kill, broker.__enter__),
        ]
        at_risk = []
        with EdgeNode(broker, codec, "One", {"Reactor": dict(NORMAL)}, primary="eigenwatch") as node:
            passes(unit, milliseconds())
            with counting(node) as sent:
                eventually(lambda: len(sent) > 5)
                for end, resume in outages:
                    safe = in_milliseconds(source(server)["checkpoint"])
                    end()
                    eventually(lambda: len(node.stored) > 10, PATIENCE)
                    at_risk.append(range(safe, node.stored[0][1][0]["timestamp"]))
                    resume()
                    server.wait()
                    eventually(lambda: node.is_born and not node.stored, PATIENCE)
                    passes(unit, last := milliseconds() + 2000)
        times, rows = stored(unit)

    due = np.arange(sent[0], last, PERIOD) + PERIOD // 2  # the row that follows a change shows it
    rows, times = rows[np.isin(times, due)], times[np.isin(times, due)]
    assert len(set(times)) == len(times)
    assert rows[:, 0].tolist() == [reading(at - PERIOD // 2) for at in times.tolist()]
    assert (rows[:, 1:] == list(NORMAL.values())[1:]).all()
    _, *killed = at_risk  # an orderly stop loses nothing
    assert [at for at in np.setdiff1d(due, times).tolist() if not any(at in span for span in killed)] == []
    births, deaths = ({s["timestamp"] for s in node.states if s["online"] is on} for on in (True, False))
    assert len(births & deaths) >= 2, "a death of ours has the timestamp of its birth"


@pytest.mark.slow
def test_a_silent_node_of_another_host_is_asked_for_its_birth_after_our_restart(tmp_path, codec):
    with serving(tmp_path, delay=0.3) as (server, broker):
        with EdgeNode(broker, codec, "One", {"Reactor": dict(NORMAL)}) as node:
            unit = join(server, "reactor", "Plant/One/Reactor/{tag}", period=PERIOD / 1000)
            passes(unit, milliseconds())
            server.kill()
            killed = milliseconds()
            node.change("Reactor", {FIRST: 101.5})
            server.launch().wait()
            passes(unit, milliseconds())
            times, rows = stored(unit)
            broker.process.kill()
            eventually(lambda: feed_alarms(unit)[-1:] == [("The source 'edge'", True)])
            assert unit.get()["status"] == "no_data"
        assert len(node.commands) == 2
        assert set(rows[times > killed, 0]) == {101.5}
