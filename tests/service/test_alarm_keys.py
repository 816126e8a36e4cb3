"""Several alarms of one kind, told apart by their subjects."""

import csv

import pytest
from prometheus_client.parser import text_string_to_metric_families

from eigenwatch.domain import clock
from eigenwatch.domain.lifecycle import MOST_SUBJECTS, Finding
from eigenwatch.monitoring.store import Store
from eigenwatch.storage.database import Database
from tests.harness import START, ok, stamp, table, timeline

BLAME = {"contributions": [{"tag": "FI-101", "share": 1.0, "value": 2.0, "expected": 1.0}]}


@pytest.fixture
def report(service):
    """Speak as a detector would, through a store of its own on the service's database."""
    store = Store(Database(service.database_url))

    def report(unit, *findings):
        with store.transaction(unit.name) as transaction:
            transaction.report(transaction.monitor(unit.name), list(findings))

    yield report
    store.database.close()


def at(second):
    return second and clock.from_datetime(START) + second * clock.SECOND


def found(subject, raised=None, cleared=None, kind="process", late=False):
    return Finding(kind, at(raised), at(raised), at(cleared), BLAME, late=late, subject=subject)


def subjects(unit, **query):
    return [alarm["subject"] for alarm in unit.alarms(**query)]


def series(unit, name):
    """The subject of each series that a scrape has of the metric."""
    families = text_string_to_metric_families(unit.server.http.get("/metrics").text)
    (family,) = (family for family in families if family.name == f"eigenwatch_{name}")
    own = [sample.labels for sample in family.samples if sample.labels["monitor"] == unit.name]
    assert len({tuple(labels.values()) for labels in own}) == len(own)
    return sorted({labels["subject"] for labels in own})


def test_two_alarms_of_a_kind_are_raised_shelved_and_cleared_each_by_itself(service, report):
    unit = service.trained()
    unit.send(table(timeline("x" * 5)))
    report(unit, found("2", raised=6))
    assert subjects(unit, state="active") == ["", "2"]
    assert [subjects(unit, subject=subject) for subject in ("", "2")] == [[""], ["2"]]
    assert [event["detail"]["subject"] for event in unit.events() if event["type"] == "raised"] == ["", "2"]
    assert series(unit, "alarms_notifiable") == series(unit, "contribution_ratio") == ["", "2"]
    assert service.metric("eigenwatch_alarms_active_by_kind", monitor=unit.name, kind="process") == 2

    second = f"/v1/alarms/{unit.alarms()[1]['id']}"
    ok(service.http.post(f"{second}/shelve", json={"seconds": 3600, "reason": "known"}))
    assert (series(unit, "alarms_notifiable"), series(unit, "alarms_shelved")) == ([""], ["2"])
    unit.send(table(timeline("." * 10), start=5))
    assert subjects(unit, state="active") == ["2"]

    report(unit, found("2", cleared=20), found("2", raised=21), found("3", raised=22))
    assert (subjects(unit, shelved=True), subjects(unit, attention=True)) == (["2", "2"], ["", "3"])
    assert series(unit, "alarms_notifiable") == ["", "3"]  # the first has cleared, but nobody has seen it
    ok(service.http.post(f"{second}/unshelve"))
    assert subjects(unit, attention=True) == ["", "2", "3"]
    export = service.http.get("/v1/alarms.csv", params={"monitor": unit.name}).text.splitlines()
    assert [line["subject"] for line in csv.DictReader(export)] == ["3", "2", "2", ""]

    ok(unit.post("reset"))
    assert subjects(unit, state="active") == []


def test_a_late_excursion_joins_only_an_alarm_of_its_own_key(service, report):
    unit = service.trained()
    report(unit, found("", 10, 20))
    report(unit, found("2", 15, 30, late=True))
    report(unit, found("2", 25, 40, late=True))
    ends = [(alarm["subject"], alarm["cleared_at"]) for alarm in unit.alarms()]
    assert ends == [("", stamp(20)), ("2", stamp(40))]


def test_a_flood_of_subjects_is_capped_and_hides_no_other_alarm(service, report):
    unit, names = service.trained(), [f"tag {number}" for number in range(MOST_SUBJECTS + 1)]
    report(unit, *(found(name, 1, kind="sensor") for name in names))
    report(unit, found("", 2, kind="sensor"), found("2", 3))
    assert subjects(unit) == [*names[:-1], "", "2"]

    report(unit, found(names[0], cleared=4, kind="sensor"), found("next", 5, kind="sensor"))
    assert subjects(unit, state="active") == [*names[1:-1], "", "2", "next"]
