"""An alarm keeps the culprits that raised it, and tells of those that come later."""

import csv

import numpy as np
import pytest

from eigenwatch.demo.plant import TAGS, Reactor
from tests.harness import ok, stamp, table, timeline

PRECURSOR, *_, CONSEQUENCE = TAGS
SPREAD = Reactor(seed=1).run(1000).std(axis=0)


def breakdown():
    """The first tag is off in rows 2 to 9, and the last in rows 10 to 39."""
    rows = timeline(".." + "x" * 8 + "." * 45)
    rows[10:40, -1] += 30 * SPREAD[-1]
    return rows


@pytest.mark.parametrize("cuts", [[], [4, 8, 25], range(1, 55)], ids=["whole", "cut", "by row"])
def test_the_first_culprit_stays_and_a_later_one_is_an_event(server, cuts):
    unit, rows = server.trained(), breakdown()
    for part in np.split(np.arange(len(rows)), cuts):
        unit.send(table(rows[part], start=part[0]))
    (alarm,) = unit.alarms()
    (as_raised,) = unit.backtest(table(rows[:7]))["alarms"]

    assert alarm["raised_at"] == stamp(6)
    assert alarm["message"] == f"Abnormal operation; look at {PRECURSOR} first."
    assert alarm["first_out"] == [pytest.approx(tag) for tag in as_raised["contributions"]]
    assert alarm["top_tag"] == PRECURSOR
    later = {tag["tag"]: tag["share"] for tag in alarm["contributions"][:2]}
    assert later == pytest.approx({CONSEQUENCE: 30 / 38, PRECURSOR: 8 / 38}, abs=0.01)
    story = [(e["type"], e["detail"]) for e in unit.events() if e["alarm_id"]]
    assert [type for type, _ in story] == ["raised", "culprit_changed", "cleared"]
    assert story[0][1]["top_tag"] == story[1][1]["top_tag"] == PRECURSOR
    assert story[1][1]["leading_tag"] == CONSEQUENCE
    assert unit.get("alarm-figures")["top_tags"] == [{"tag": PRECURSOR, "alarms": 1}]
    export = server.http.get("/v1/alarms.csv", params={"monitor": unit.name}).text
    (line,) = csv.DictReader(export.splitlines())
    assert (line["top_tag"], line["leading_tag"]) == (PRECURSOR, CONSEQUENCE)


def test_an_on_delay_longer_than_the_evidence_still_names_the_culprit(server):
    unit, rows = server.trained(policy={"on_delay": 70}), timeline("x" * 70)
    unit.send(table(rows[:65]))
    (alarm,) = unit.send(table(rows[65:], start=65))["alarms"]
    assert alarm["top_tag"] == PRECURSOR


def test_a_raised_event_tells_of_its_own_moment_though_the_batch_goes_on(server):
    unit, rows = server.trained(), Reactor(seed=2).run(200)
    rows[10:, 0] = rows[100:, -1] = np.nan
    unit.send(table(rows))
    (alarm,) = unit.alarms(kind="sensor")
    raised, widened = ok(server.http.get("/v1/events", params={"alarm_id": alarm["id"]}))["items"]
    assert [CONSEQUENCE in event["detail"]["message"] for event in (raised, widened)] == [False, True]
    assert [tag["tag"] for tag in alarm["first_out"]] == [PRECURSOR]


def test_a_culprits_value_is_the_reading_that_was_off_though_lags_carry_the_blame_on(server):
    unit, rows = server.trained(lags=3, smoothing=3), timeline("." * 60)
    rows[10:13, 0] += np.array([10, 14, 12]) * SPREAD[0]
    (alarm,) = unit.send(table(rows))["alarms"]
    span = unit.get("contributions", **{"from": stamp(0), "to": stamp(59)})
    for culprit, *_ in (alarm["contributions"], alarm["first_out"], span["contributions"]):
        assert (culprit["tag"], culprit["value"]) == (PRECURSOR, rows[11, 0])
