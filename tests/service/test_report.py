"""The fleet report of a drawn timeline. Its figures are worked out by hand, in hours from the start."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from eigenwatch.domain import clock
from eigenwatch.domain.alarm import Alarm
from eigenwatch.storage import alarms, monitors, schema, upkeep
from eigenwatch.storage.database import Database
from tests.harness import (
    START,
    Server,
    empty_database,
    eventually,
    live_table,
    refusal,
    stamp,
    table,
    timeline,
)

HOUR = 3600


def at(hour):
    return None if hour is None else clock.from_datetime(START + timedelta(hours=hour))


def period(first, last):
    return {"from": stamp(first * HOUR), "to": stamp(last * HOUR)}


def backdate(db, unit, created, service=()):
    """Move the monitor's creation, and its changes in and out of `service`, to these hours."""
    monitors.update(db, monitors.find(db, unit.name).id, {"created_at": at(created)})
    changes = [event["id"] for event in unit.events() if event["type"].endswith("_service")]
    for event, hour in zip(changes, service, strict=True):
        db.execute(schema.events.update().filter_by(id=event).values(at=at(hour)))


def add_alarm(db, unit, kind, raised, cleared, tag=None, *, started=None, waited=None):
    alarm = Alarm(
        monitor_id=monitors.find(db, unit.name).id,
        monitor=unit.name,
        version=1,
        kind=kind,
        subject=tag if kind == "drift" else "",
        state="active" if cleared is None else "cleared",
        priority="high",
        started_at=at(started or raised),
        raised_at=at(raised),
        cleared_at=at(cleared),
        announced_at=at(raised),
        acknowledged=waited is not None,
        acknowledged_at=waited and at(raised) + waited * clock.SECOND,
        message=f"A {kind} alarm at {raised}.",
        first_out=[{"tag": tag, "share": 1.0, "value": 1.0, "expected": 0.0}] if tag else [],
    )
    alarms.insert(db, alarm)


def hourly(first, last):
    return table(timeline("." * (last - first + 1)), seconds=range(first * HOUR, last * HOUR + 1, HOUR))


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def plant(request, tmp_path_factory):
    """A service of its own, as the fleet's figures are of every monitor."""
    folder = tmp_path_factory.mktemp("report")
    with empty_database(request.param, folder) as url, Server(url, folder) as server:
        server.when_empty = server.get("/v1/report")
        kiln, mill, pump, idle = map(server.trained, ("kiln", "mill", "pump", "idle"))
        kiln.send(hourly(0, 200))
        mill.send(hourly(0, 200))
        pump.send(hourly(20, 30))  # history, loaded after its creation at 50
        pump.send(hourly(55, 90))
        for reason in ("relining", "relining takes longer", None):
            mill.patch(out_of_service=reason)
        with closing(Database(url)) as database, database.write() as db:
            backdate(db, kiln, 0)
            add_alarm(db, kiln, "process", 1, 2, "TI-1", waited=9000)  # over before the period
            add_alarm(db, kiln, "process", 5, 20, "TI-1", waited=60)
            add_alarm(db, kiln, "process", 15, 25, "PI-2", waited=600)  # overlaps the one before
            add_alarm(db, kiln, "process", 16, 18, "TI-1")  # lies within both
            add_alarm(db, kiln, "process", 100, None, "TI-1", waited=120)
            add_alarm(db, kiln, "drift", 0, 14, "TI-9")
            add_alarm(db, kiln, "drift", 60, 70, "TI-9")
            backdate(db, mill, 0, service=(40, 45, 60))
            add_alarm(db, mill, "feed", 31, 44, started=30)  # partly out of service too
            add_alarm(db, mill, "feed", 111, 120, started=108)  # raised only after the period
            add_alarm(db, mill, "process", 70, 75, "TI-1", waited=30)
            add_alarm(db, mill, "sensor", 80, 90, "FI-3")
            add_alarm(db, mill, "drift", 90, None, "FI-4")
            backdate(db, pump, 50)
            backdate(db, idle, 0)
            offered = monitors.find(db, "pump").id
            upkeep.save_try(db, offered, upkeep.Try(at(90), 47, None, None))
            upkeep.replace_candidate(db, offered, version=2, against=1, offer={"version": 2})
        yield server


@pytest.fixture
def report(plant):
    return plant.get("/v1/report", **period(10, 110))


def by_name(report, figure):
    return {unit["monitor"]: unit[figure] for unit in report["monitors"]}


def hours(seconds):
    return {cause: time / HOUR for cause, time in seconds.items() if time}


def test_overlapping_alarms_count_once_and_only_within_the_period(report):
    # The kiln: 10 to 25, and 100 to 110. The mill: 70 to 75; its other kinds are no process alarms.
    shares = [("kiln", 0.25), ("mill", 0.05), ("idle", 0), ("pump", 0)]
    assert list(by_name(report, "share_in_alarm").items()) == shares
    fleet = report["fleet"]
    assert (fleet["seconds_in_alarm"], fleet["share_in_alarm"]) == (30 * HOUR, pytest.approx(30 / 400))
    assert (fleet["monitors"], fleet["alarms"], fleet["raised"], fleet["unacknowledged"]) == (4, 10, 8, 6)
    assert fleet["by_kind"] == {"process": 5, "drift": 3, "sensor": 1, "feed": 1}


def test_the_fleets_time_to_acknowledge_is_over_alarms_and_not_over_monitors(report):
    assert report["fleet"]["seconds_to_acknowledge"] == {"median": 90, "max": 600}  # 30, 60, 120, 600
    assert by_name(report, "seconds_to_acknowledge")["kiln"] == {"median": 120, "max": 600}


def test_each_unwatched_hour_has_one_cause(report):
    assert {name: hours(time) for name, time in by_name(report, "seconds_unwatched").items()} == {
        "kiln": {},
        "mill": {"out_of_service": 20, "no_data": 10 + 2},
        "pump": {"no_model": 10 + 20, "no_data": 5 + 20},
        "idle": {"no_data": 100},
    }
    assert by_name(report, "share_unwatched") == {"kiln": 0, "mill": 0.32, "pump": 0.55, "idle": 1}
    assert hours(report["fleet"]["seconds_unwatched"]) == {
        "no_model": 30,
        "out_of_service": 20,
        "no_data": 137,
    }
    assert report["fleet"]["share_unwatched"] == pytest.approx(187 / 400)


def test_tags_are_told_apart_by_monitor(report):
    blamed = [(tag["monitor"], tag["tag"], tag["alarms"]) for tag in report["top_tags"]]
    assert blamed[:2] == [("kiln", "TI-1", 3), ("kiln", "TI-9", 2)]
    assert ("mill", "TI-1", 1) in blamed
    drifting = [
        (tag["monitor"], tag["tag"], tag["alarms"], tag["seconds"] / HOUR, tag["state"], tag["message"])
        for tag in report["drifting_tags"]
    ]
    assert drifting == [
        ("mill", "FI-4", 1, 20, "active", "A drift alarm at 90."),
        ("kiln", "TI-9", 2, 4 + 10, "cleared", "A drift alarm at 60."),
    ]


def test_attention_is_about_the_present(plant, report):
    needs = [(need["reason"], need["monitor"]) for need in report["attention"] if need["reason"] != "warning"]
    assert needs == [
        ("candidate", "pump"),
        ("standing_alarm", "kiln"),
        ("standing_alarm", "mill"),
        ("no_data", "idle"),
    ]
    assert plant.get("/v1/report", **period(-9, -8))["attention"] == report["attention"]


def test_it_agrees_with_each_monitors_own_figures(plant, report):
    for unit in report["monitors"]:
        own = plant.unit(unit["monitor"]).get("alarm-figures", **period(10, 110))
        shared = own.keys() & unit.keys()
        assert len(shared) == 8
        assert {name: unit[name] for name in shared} == {name: own[name] for name in shared}


def test_the_period_is_a_week_by_default_and_ends_now_at_the_latest(plant):
    assert plant.get("/v1/report", to=stamp(168 * HOUR))["from"] == stamp(0)
    assert plant.get("/v1/report", to="0001-01-02")["from"] == "0001-01-01T00:00:00Z"
    report = plant.get("/v1/report", **{"from": stamp(100 * HOUR), "to": "9999-01-01"})
    assert report["to"] == report["made_at"]
    assert by_name(report, "share_in_alarm")["kiln"] == 1


def test_a_service_without_monitors_has_a_report(plant):
    assert plant.when_empty["monitors"] == plant.when_empty["attention"] == []
    assert plant.when_empty["fleet"]["seconds_to_acknowledge"] is None


@pytest.mark.parametrize(
    ("query", "words"),
    [
        (period(2, 1), "`from` (2024-03-01T02:00:00Z) must be before `to`"),
        (period(1, 1), "no length"),
        ({"from": "2999-01-01"}, "has not begun"),
        ({"from": "last week"}, "`from`"),
        ({"since": stamp(0)}, "unknown option"),
    ],
)
def test_a_bad_period_is_refused(server, query, words):
    assert words in refusal(server.http.get("/v1/report", params=query), 422)


def latest(server, unit, since):
    report = server.get("/v1/report", **{"from": since})
    needs = [need["reason"] for need in report["attention"] if need["monitor"] == unit.name]
    return set(hours(by_name(report, "seconds_unwatched")[unit.name])), needs


def test_a_live_feed_is_watched_until_it_dies(server):
    unit = server.trained(policy={"feed_timeout": 3600})
    unit.send(live_table(timeline("...")))
    since = datetime.now(UTC).isoformat()
    assert latest(server, unit, since) == (set(), [])
    unit.patch(policy={"feed_timeout": 0.1})
    eventually(lambda: unit.alarms(kind="feed"))
    assert latest(server, unit, since) == ({"no_data"}, ["no_data"])


def test_a_new_monitor_does_not_inherit_the_outage_of_a_deleted_one(server):
    unit = server.trained()
    unit.patch(out_of_service="scrapped")
    assert latest(server, unit, datetime.now(UTC).isoformat()) == ({"out_of_service"}, [])
    server.http.delete(unit.path).raise_for_status()
    server.trained(unit.name)
    assert latest(server, unit, datetime.now(UTC).isoformat()) == ({"no_data"}, ["no_data"])


def test_time_whose_samples_retention_has_deleted_stays_watched(server):
    unit = server.trained()
    with closing(Database(server.database_url)) as database, database.write() as db:
        backdate(db, unit, 0)
    unit.send(hourly(0, 50))
    unit.patch(policy={"retention_days": 1})
    eventually(lambda: unit.get()["samples"] == 0)
    assert by_name(server.get("/v1/report", **period(0, 100)), "share_unwatched")[unit.name] == 0.5


def test_a_stale_model_needs_attention(server):
    unit = server.trained()
    unit.send(table(timeline("x" * 500)))
    assert "stale" in latest(server, unit, stamp(0))[1]
