import subprocess

import numpy as np
import pytest

from eigenwatch.demo.plant import GRADES, Reactor
from eigenwatch.domain import clock
from eigenwatch.monitoring import fleet
from eigenwatch.monitoring.store import Store
from eigenwatch.storage.database import Database
from tests.harness import eventually, ok, program, table, timeline

BRIEF = "x" * 5 + "." * 10


def act(unit, action, **body):
    ok(unit.server.http.post(f"/v1/alarms/{unit.alarms()[-1]['id']}/{action}", json=body))


def alarm_gauges(unit):
    names = ("active", "shelved", "notifiable")
    return {name for name in names if unit.server.metric(f"eigenwatch_alarms_{name}", monitor=unit.name)}


def test_an_excursion_between_two_scrapes_shows_until_it_is_acknowledged(service):
    unit = service.trained(policy={"priority": "low"})
    assert alarm_gauges(unit) == set()

    spe = unit.send(table(timeline(BRIEF)))["statistics"]["spe"]

    assert service.metric("eigenwatch_statistic", monitor=unit.name, statistic="spe") == spe[-1]
    assert service.metric("eigenwatch_statistic_peak", monitor=unit.name, statistic="spe") == max(spe)
    assert service.metric("eigenwatch_alarms_by_kind_total", monitor=unit.name, kind="process") == 1
    assert service.metric("eigenwatch_alarms_notifiable", monitor=unit.name, priority="low") == 1
    assert alarm_gauges(unit) == {"notifiable"}
    act(unit, "acknowledge")
    assert alarm_gauges(unit) == set()


def test_a_cleared_alarm_shows_only_while_it_is_recent(service):
    unit, before = service.trained(), clock.now()
    unit.send(table(timeline(BRIEF)))
    store = Store(Database(service.database_url))

    def shown(since):
        (own,) = (one for one in fleet.overviews(store, brief_since=since) if one.row.name == unit.name)
        return len(own.current_alarms)

    assert (shown(before), shown(clock.now())) == (1, 0)
    store.database.close()


def test_an_active_alarm_is_notifiable_unless_shelved_and_so_are_those_that_follow(service):
    unit = service.trained()
    unit.send(table(timeline("x" * 5)))
    act(unit, "acknowledge")
    assert alarm_gauges(unit) == {"active", "notifiable"}

    act(unit, "shelve", seconds=3600, reason="repair")
    assert alarm_gauges(unit) == {"active", "shelved"}

    unit.send(table(timeline("." * 10 + BRIEF), start=5))
    assert (len(unit.alarms()), alarm_gauges(unit)) == (2, set())

    unit.send(table(timeline("x" * 5), start=30))
    act(unit, "unshelve")
    assert alarm_gauges(unit) == {"active", "notifiable"}


def test_drift_notifies_at_low_priority_and_says_how_far(server):
    unit = server.drifting()

    def metric(name, **labels):
        return server.metric(f"eigenwatch_{name}", monitor=unit.name, **labels)

    assert metric("alarms_notifiable", kind="drift", subject="TI-109", priority="low") == 1
    assert metric("alarms_active_by_kind", kind="process") == 0
    assert metric("drift", tag="TI-109") > 0
    act(unit, "accept")
    assert (metric("drift"), metric("alarms_active")) == (None, 0)


def test_the_mode_follows_the_grade(server):
    unit, reactor, stays = server.unit(), Reactor(1), []
    for grade in "ABABAB":
        reactor.ramp(GRADES[grade])
        stays.append(reactor.run(600))
    card = unit.train(table(np.vstack(stays[:4]), start=-5000))
    assert server.metric("eigenwatch_mode", monitor=unit.name) is None

    for start, rows, level in [(0, stays[4], 50), (600, stays[5], 60)]:
        unit.send(table(rows, start=start))
        mode = card["modes"][int(server.metric("eigenwatch_mode", monitor=unit.name))]
        assert mode["tags"]["LI-104"] == pytest.approx(level, abs=1)


def test_only_the_top_tags_appear_and_a_deleted_monitor_leaves_nothing(site):
    unit, rows = site.trained("Kühler 2.1"), timeline("." * 5)
    unit.send(table(rows * 1.5))
    blamed = unit.alarms(kind="process")[0]["contributions"]

    shares = [
        site.metric("eigenwatch_contribution_ratio", monitor=unit.name, kind="process", tag=one["tag"])
        for one in blamed
    ]
    assert shares[:4] == [*(pytest.approx(one["share"]) for one in blamed[:3]), None]
    check = subprocess.run(
        [program("promtool"), "check", "metrics"],
        input=site.http.get("/metrics").content,
        capture_output=True,
    )
    assert (check.returncode, check.stdout + check.stderr) == (0, b"")

    site.http.delete(unit.path).raise_for_status()
    assert unit.name not in site.http.get("/metrics").text


def test_requests_to_any_worker_are_counted_by_all(site):
    def counted():
        return site.metric("eigenwatch_request_duration_seconds_count", route="/healthz") or 0

    before = counted()
    for _ in range(40):
        ok(site.http.get("/healthz", headers={"Connection": "close"}))

    # A request is counted just after its reply has left.
    eventually(lambda: counted() == before + 40)
    for _ in range(10):
        site.http.get("/readyz", headers={"Connection": "close"})
        assert counted() == before + 40
