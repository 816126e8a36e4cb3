"""A backtest's evaluation, and several models side by side. A row is a second, from 2024-03-01T00:00Z."""

import numpy as np
import pytest

from eigenwatch.demo.plant import TAGS, Reactor
from tests.harness import eventually, ok, refusal, stamp, table, timeline

# With the default delays, the alarms stand over rows 24 to 38 and 104 to 128.
ROWS = table(timeline("." * 20 + "x" * 10 + "." * 70 + "x" * 20 + "." * 80))
WEEK = 604_800


def during(start, end):
    return f"{stamp(start)}/{stamp(end)}"


@pytest.fixture(scope="module")
def unit(server):
    return server.trained()


def test_failures_are_caught_or_missed_in_the_order_given(unit):
    failures = [during(150, 159), during(100, 139), during(5000, 6000)]
    reply = unit.backtest(ROWS, failure=failures)
    figures = reply["evaluation"]
    missed, caught, outside = figures["failures"]
    assert (missed["caught"], missed["raised_at"], missed["rows"]) == (False, None, 10)
    assert (caught["caught"], caught["raised_at"], caught["top_tag"]) == (True, stamp(104), next(iter(TAGS)))
    assert (caught["delay"], caught["time_left"]) == (4, 35)
    assert (outside["caught"], outside["rows"], figures["caught"], figures["missed"]) == (False, 0, 1, 1)
    assert stamp(5000) in reply["warnings"][0]
    assert (figures["alarms_per_week"], figures["share_in_alarm"]) == pytest.approx((WEEK / 150, 15 / 150))

    brief = unit.backtest(ROWS, failure=failures, rows=False)
    assert reply.keys() - brief.keys() == {"timestamps", "statistics", "exceeded", "in_alarm", "mode"}
    assert brief.items() <= reply.items()


def test_an_alarm_before_a_failure_warns_of_it_only_within_the_lead(unit):
    late, early = (unit.backtest(ROWS, failure=during(110, 130), lead=lead) for lead in (0, "1min"))
    (missed,), (caught,) = late["evaluation"]["failures"], early["evaluation"]["failures"]
    assert (missed["caught"], missed["standing_since"]) == (False, stamp(104))
    assert (caught["caught"], caught["delay"]) == (True, -6)
    assert [reply["evaluation"]["false_alarms"] for reply in (late, early)] == [2, 1]


def test_dates_are_in_the_monitors_zone_and_cover_their_day(server):
    unit = server.trained(timezone="Asia/Tokyo")
    given = ["2024-03-01/2024-03-01", "2024-03-01 09:01/2024-03-01T00:02:00 00:00"]
    figures = unit.backtest(ROWS, failure=given)["evaluation"]
    assert [(failure["start"], failure["end"]) for failure in figures["failures"]] == [
        ("2024-02-29T15:00:00Z", "2024-03-01T14:59:59.999999Z"),
        (stamp(60), stamp(120)),
    ]
    assert (figures["quiet_days"], figures["alarms_per_week"], figures["share_in_alarm"]) == (0, None, None)


def test_rows_without_times_last_the_models_period(unit):
    untimed = {"tags": ROWS["tags"], "rows": ROWS["rows"]}
    assert unit.backtest(untimed)["evaluation"]["alarms_per_week"] == pytest.approx(2 * WEEK / 200)
    assert "no times" in refusal(unit.post("backtest", untimed, failure=during(0, 9)), 422)


def test_the_operator_accepts_and_nothing_is_stored(unit):
    rows = Reactor(seed=2).run(600)
    rows[100:, 0] += 30 * rows[:, 0].std()
    events = unit.events()
    reply = unit.backtest(table(rows[::-1], seconds=range(599, -1, -1)), accept_after="100s")
    # It is raised at 104, and the operator comes every 50 s.
    assert [(alarm["raised_at"], alarm["cleared_at"]) for alarm in reply["alarms"]] == [
        (stamp(104), stamp(249))
    ]
    assert reply["evaluation"]["acceptances"] == 1
    assert unit.events() == events


def test_versions_and_methods_are_judged_on_the_same_rows(service):
    unit, rows = service.trained(), Reactor(seed=2).run(1000)
    rows[np.r_[200:230, 800:830], 0] += 30 * rows[:, 0].std()
    unit.send(table(rows))
    terms = {"source": "history", "failure": [during(200, 239), during(800, 849)]}
    query = terms | {"version": 1, "method": "pca", "train_until": stamp(599)}
    started = ok(unit.post("comparison", headers={"Prefer": "respond-async"}, **query), 202)
    job = eventually(lambda: (job := service.get(f"/v1/jobs/{started['id']}"))["state"] != "running" and job)
    stored, trained = job["result"]["candidates"]
    assert [(each["version"], each["method"]) for each in (stored, trained)] == [(1, "pca"), (None, "pca")]
    assert [failure["caught"] for failure in trained["evaluation"]["failures"]] == [False, True]
    assert len(unit.get("models")["items"]) == 1

    unit.train(None, source="history", method="pca", to=stamp(599), omit=during(200, 239))
    for candidate, version in ((stored, 1), (trained, 2)):
        alone = unit.backtest(None, version=version, **terms, **{"from": stamp(600)})
        assert candidate["evaluation"] == alone["evaluation"]
    on_all = ok(unit.post("comparison", version=[1, 2], **terms))["candidates"]
    assert [each["evaluation"]["share_learnt"] for each in on_all] == [0, 560 / 910]


@pytest.mark.parametrize(
    ("resource", "query", "status", "cause"),
    [
        ("backtest", {"failure": "2024-03-01"}, 422, "a slash between"),
        ("backtest", {"failure": "2024-02-30/2024-03-01"}, 422, "'2024-02-30' is no date"),
        ("backtest", {"failure": "0001-01-01/9999-12-31"}, 422, "is no date"),
        ("backtest", {"failure": during(9, 8)}, 422, "ends before it starts"),
        ("backtest", {"lead": "soon"}, 422, "such as 90s"),
        ("backtest", {"accept_after": 0}, 422, "accept_after"),
        ("backtest", {"version": [1, 2]}, 422, "comparison"),
        ("comparison", {"version": [1, 7]}, 404, "no model version 7"),
        ("comparison", {"method": "magic"}, 422, "use one of auto"),
        ("comparison", {"method": "pca"}, 422, "needs `train_until`"),
        ("comparison", {"method": "pca", "train_until": "2020-01-01"}, 422, "`pca` cannot be trained"),
        ("comparison", {"train_until": "2025-01-01"}, 422, "none are left"),
    ],
)
def test_bad_terms_are_explained(unit, resource, query, status, cause):
    assert cause in refusal(unit.post(resource, ROWS, **query), status)
