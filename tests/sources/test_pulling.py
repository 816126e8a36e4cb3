"""A running service that pulls from historians."""

import json
import time
from collections import Counter

import numpy as np
import pytest
from typer.testing import CliRunner

from eigenwatch.cli import app
from eigenwatch.demo.plant import TAGS, Reactor
from tests.harness import START, Server, empty_database, eventually, refusal, stamp, table, timeline
from tests.production.relay import Relay
from tests.sources.historian import URLS, at, declare, historian

LONG = "tag VARCHAR(40), value DECIMAL(12, 4), quality INTEGER"
GOOD, BAD = 192, 0
FIRST_TAG, *_, LAST_TAG = TAGS


def readings(prefix, second, row):
    return [(at(second), f"{prefix}.{tag}", float(value), GOOD) for tag, value in zip(TAGS, row, strict=True)]


def state(server, name):
    return next(source for source in server.get("/v1/sources")["items"] if source["name"] == name)


def reaches(server, name, second):
    eventually(lambda: state(server, name)["checkpoint"] == stamp(second))


def stored(unit):
    page = unit.get("samples", limit=10_000)
    return page["timestamps"], np.array(page["rows"], float)[:, [page["tags"].index(tag) for tag in TAGS]]


def corrected(unit):
    """The row that was stored last for each time."""
    times, values = stored(unit)
    return list(dict(zip(times, values.tolist(), strict=True)).values())


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    """A service, and the historian with a row per reading that it pulls from."""
    folder = tmp_path_factory.mktemp("pulling")
    with historian("postgresql", LONG) as source:
        keys = {"url": source.url, "query": source.query(), "good_quality": GOOD, "start": stamp(0)}
        locked = keys | {"url": source.url.replace("@", ":hunter2@").rpartition("/")[0] + "/hunter2"}
        config = declare(folder / "sources.toml", historian=keys, locked=locked)
        with Server(f"sqlite:///{folder / 'e.db'}", folder, config=config) as server:
            yield server, source


def test_values_are_held_at_each_monitors_period_only_while_they_are_known(plant):
    server, source = plant
    normal = timeline(".")[0].round(4)
    source.write(readings("Q", -3600, normal))  # long before the source's start
    source.write(readings("Q", -60, normal)[1:2])
    quiet, slow = server.trained("quiet"), server.unit("slow")
    slow.train(table(Reactor(seed=1).run(300), seconds=range(-3000, 0, 10)), method="pca")
    for unit in (quiet, slow):
        unit.patch(site_tags="Q.{tag}")
    eventually(lambda: server.metric("eigenwatch_source_lag_seconds", source="historian"))
    server.restart()  # so that it has surely seen both monitors

    source.write([(at(second), "another unit", second, GOOD) for second in range(0, 101, 20)])
    reaches(server, "historian", 100)
    times, values = stored(quiet)
    assert times == [stamp(second) for second in range(101)]
    assert (values == normal).all()
    assert stored(slow)[0] == [stamp(second) for second in range(0, 101, 10)]
    assert quiet.alarms() == []
    assert quiet.backtest(None, source="history")["alarms"] == []
    unheld = server.trained()
    assert "is frozen" in unheld.send(table(values))["alarms"][0]["message"]

    source.write([(at(110), f"Q.{FIRST_TAG}", 1, BAD), (at(150), "another unit", 0, GOOD)])
    reaches(server, "historian", 150)
    assert np.isnan(stored(quiet)[1][:, 0]).nonzero()[0].tolist() == list(range(110, 151))
    assert [alarm["message"] for alarm in quiet.alarms()] == [f"Check the sensors: {FIRST_TAG} is missing."]

    source.write([(at(second), "another unit", 0, GOOD) for second in range(200, 2001, 100)])
    reaches(server, "historian", 2000)
    assert stored(quiet)[0][-1] == stamp(110 + 600)


def test_a_failing_source_tells_its_cause_without_the_password(plant):
    server, _ = plant
    failed = eventually(lambda: (found := state(server, "locked"))["error"] and found)
    assert 'database "…" does not exist' in failed["error"]
    assert not failed["connected"]
    assert server.metric("eigenwatch_source_connected", source="locked", type="sql") == 0
    assert "hunter2" not in server.log.read_text()
    eventually(lambda: server.metric("eigenwatch_source_connected", source="historian") == 1)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "is_long"), list(zip(URLS, (False, True), strict=True)))
def test_nothing_is_lost_or_doubled_when_the_service_is_killed_and_the_source_cut_off(
    kind, is_long, tmp_path
):
    rows = Reactor(seed=2).run(3000).round(4)
    wide = ", ".join(f'"W.{tag}" DECIMAL(12, 4)' for tag in TAGS)
    with historian(kind, LONG if is_long else wide) as source:

        def write(seconds):
            source.write(
                [reading for second in seconds for reading in readings("W", second, rows[second])]
                if is_long
                else [(at(second), *rows[second].tolist()) for second in seconds]
            )

        relay = Relay(source.url)
        keys = {"url": relay.url, "query": source.query(), "good_quality": GOOD, "timeout_seconds": 2}
        config = declare(tmp_path / "sources.toml", historian=keys | {"start": stamp(0)})
        with Server(
            f"sqlite:///{tmp_path / 'e.db'}", tmp_path, config=config, source_lease_seconds=2
        ) as server:
            unit = server.trained()
            write(range(2000))
            unit.patch(site_tags="W.{tag}")
            eventually(lambda: state(server, "historian")["last_delivery_at"])
            server.kill()
            write(range(2000, 2400))
            server.launch().wait()
            reaches(server, "historian", 2399)

            for fail, seconds in ((relay.cut, range(2400, 2700)), (relay.freeze, range(2700, 3000))):
                write(seconds[:100])
                fail()
                write(seconds[100:])
                eventually(lambda: not state(server, "historian")["connected"])
                assert state(server, "historian")["error"]
                relay.mend()
                reaches(server, "historian", seconds[-1])
            times, values = stored(unit)
            assert times == [stamp(second) for second in range(3000)]
            assert (values == rows).all()
            assert server.metric("eigenwatch_samples_total") == 3000
            assert state(server, "historian")["error"] is None
        relay.close()


@pytest.mark.slow
def test_a_dead_collector_raises_its_feed_alarm_and_its_backlog_is_found_after_a_restart(tmp_path):
    """With two workers on PostgreSQL. The last tag is a setpoint, which is written only when it changes."""
    zero = int(time.time()) // 10 * 10 - 10_000 - int(START.timestamp())
    rows = timeline("." * 500 + "x" * 30 + "." * 470).round(4)
    rows[:, -1] = np.where(np.arange(1000) < 300, rows[0, -1], rows[1, -1])
    with historian("postgresql", LONG) as source, empty_database("postgresql", tmp_path) as url:

        def write(**nths):
            source.write(
                [
                    reading
                    for prefix in nths
                    for nth in nths[prefix]
                    for reading in readings(prefix, zero + 10 * nth, rows[nth])
                    if nth in (0, 300) or not reading[1].endswith(LAST_TAG)
                ]
            )

        keys = {"url": source.url, "query": source.query(), "good_quality": GOOD, "start": stamp(zero)}
        config = declare(tmp_path / "sources.toml", historian=keys | {"max_silence_seconds": 30})
        with Server(url, tmp_path, workers=2, config=config, source_lease_seconds=2) as server:
            alive, dead = units = server.unit("alive"), server.unit("dead")
            for unit in units:
                past = table(Reactor(seed=1).run(1000), seconds=range(0, 10_000, 10))
                assert unit.train(past, method="pca", period=10)["aligned"]
                unit.patch(site_tags=unit.name + ".{tag}")
            server.restart()  # so that it has surely seen both monitors
            write(dead=range(100), alive=range(100))
            for first in range(100, 900, 200):
                write(alive=range(first, first + 200))
                reaches(server, "historian", zero + 10 * (first + 199))
            eventually(lambda: dead.get()["status"] == "no_data")
            assert (dead.get()["samples"], alive.alarms(kind="feed")) == (100 + 3, [])

            server.kill()
            write(dead=range(100, 999), alive=range(900, 999))
            server.launch().wait()
            eventually(lambda: len(set(stored(dead)[0])) == 999, 90)
            server.restart()
            write(dead=[999], alive=[999])
            for unit in units:
                eventually(lambda unit=unit: len(set(stored(unit)[0])) == 1000)
            eventually(lambda: corrected(dead) == rows.tolist(), 90)
            assert corrected(alive) == rows.tolist()
            assert not any(alarm["cleared_at"] is None for alarm in dead.alarms(kind="feed"))
            for unit in units:
                [alarm] = unit.alarms(kind="process")
                assert (alarm["late"], alarm["started_at"]) == (unit is dead, stamp(zero + 5000))

            # A time is stored twice only where a held value has been corrected.
            repeated = [when for when, count in Counter(stored(dead)[0]).items() if count > 1]
            assert set(repeated) <= {stamp(zero + 10 * nth) for nth in (100, 101, 102, *range(899, 1000))}
            assert (len(stored(alive)[0]), len(stored(dead)[0])) == (1000, 1000 + len(repeated))


def test_a_new_monitor_trains_from_the_history_and_joins(plant):
    server, source = plant
    rows = Reactor(seed=3).run(300).round(4)
    first = -(10**6)
    source.write([each for nth, row in enumerate(rows) for each in readings("T", first + 10 * nth, row)])
    span = {"source": "historian", "from": stamp(first), "to": stamp(first + 2990), "method": "pca"}
    unit = server.unit()
    card = unit.train(None, site_tags="T.{tag}", **span)
    from_file = server.unit().train(table(rows, seconds=range(first, first + 3000, 10)), method="pca")
    assert (card["rows"], card["period"], set(card["tags"])) == (300, 10, set(from_file["tags"]))
    assert card["limits"] == pytest.approx(from_file["limits"])
    assert unit.get()["site_tags"] == "T.{tag}"

    some = list(TAGS)[:3]
    options = [f"--{key}={value}" for key, value in span.items()] + [f"--tag={tag}" for tag in some]
    run = CliRunner().invoke(app, ["train", unit.name, "--json", f"--url={server.url}", *options])
    assert json.loads(run.stdout)["tags"] == some


@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ({"source": "another"}, 422, "`source` can be body, history, historian, locked"),
        ({"source": "postgresql://127.0.0.1/test"}, 422, "source"),
        ({"from": None}, 422, "Say with `from`"),
        ({"site_tags": None}, 422, "Say which tags"),
        ({"site_tags": "P01"}, 422, "site_tags"),
        ({"source": "body"}, 422, "need `source`"),
        ({}, 422, "no readings of nobody.{tag}"),
        ({"source": "locked"}, 503, 'database "…" does not exist'),
    ],
)
def test_training_from_a_source_says_what_is_wrong(plant, query, status, cause):
    query = {"source": "historian", "from": stamp(0), "site_tags": "nobody.{tag}"} | query
    given = {key: value for key, value in query.items() if value}
    assert cause in refusal(plant[0].unit().post("models", **given), status)
