"""The operator's list is counted and ordered by the service, however long it is."""

import pytest

from tests.harness import ok, refusal, stamp, table, timeline

AT_ONCE = {"on_delay": 1, "off_delay": 1}


def walk(service, **query):
    found, cursor = [], {}
    while True:
        page = service.get("/v1/alarms", limit=2, **query, **cursor)
        found += [(alarm["monitor"], alarm["raised_at"]) for alarm in page["items"]]
        if page["next"] is None:
            return found
        cursor = {"cursor": page["next"]}


def test_active_alarms_come_first_and_totals_cover_every_page(service):
    low, high, noisy = (service.trained(policy=AT_ONCE | {"priority": p}) for p in ("low", "high", "high"))
    for unit, start, pattern in [(high, 0, ".xx"), (low, 10, ".xx"), (noisy, 20, ".x.x.x.")]:
        unit.patch(labels={"list": high.name})
        unit.send(table(timeline(pattern), start=start))
    label = f"list:{high.name}"
    ok(service.http.post(f"/v1/alarms/{low.alarms()[0]['id']}/acknowledge"))

    active = [(high.name, stamp(1)), (low.name, stamp(11))]
    cleared = [(noisy.name, stamp(second)) for second in (25, 23, 21)]
    assert walk(service, label=label, attention=True, order="urgency") == active + cleared
    assert walk(service, label=label, order="urgency", **{"from": stamp(23)}) == active + cleared[:2]
    assert walk(service, label=label) == cleared + active[::-1]

    def totals(**query):
        return service.get("/v1/alarms", label=label, limit=1, totals=True, **query)["totals"]

    assert totals(attention=True) == {"alarms": 5, "active": 2, "unacknowledged": 4}
    assert totals(**{"from": stamp(23)}) == {"alarms": 4, "active": 2, "unacknowledged": 3}
    assert totals(state="cleared") == {"alarms": 3, "active": 0, "unacknowledged": 3}


def test_many_are_acknowledged_by_id_all_or_none(service):
    units = [service.trained(policy=AT_ONCE) for _ in range(2)]
    for unit in units:
        unit.send(table(timeline(".x.x")))
    ids = [unit.alarms()[0]["id"] for unit in units]

    def acknowledge(ids):
        return service.http.post("/v1/alarms/acknowledge", json={"ids": ids, "comment": "Start-up"})

    def states():
        return [alarm["acknowledged"] for unit in units for alarm in unit.alarms()]

    assert "no alarm 999999999" in refusal(acknowledge([*ids, 999_999_999]), 404)
    assert states() == [False] * 4
    for _retry in range(2):
        assert [alarm["comment"] for alarm in ok(acknowledge(ids * 2))["items"]] == ["Start-up"] * 2
    assert states() == [True, False] * 2
    assert [event["type"] for event in units[0].events()].count("acknowledged") == 1


@pytest.mark.parametrize("blank", ["", " \t\u00a0\n"])
def test_a_reason_must_say_something(server, blank):
    unit = server.trained(policy=AT_ONCE)
    (alarm,) = unit.send(table(timeline(".x")))["alarms"]
    path = f"/v1/alarms/{alarm['id']}"

    for reply in [
        server.http.post(f"{path}/shelve", json={"seconds": 60, "reason": blank}),
        server.http.post(f"{path}/comments", json={"comment": blank}),
        server.http.put(f"{path}/label", json={"label": blank}),
        server.http.patch(unit.path, json={"out_of_service": blank}),
    ]:
        assert "only spaces" in refusal(reply, 422)
    assert ok(server.http.post(f"{path}/acknowledge", json={"comment": blank}))["comments"] == []


def test_a_return_to_service_is_no_stop_and_a_reset_keeps_the_last_sample(server):
    unit = server.trained()
    assert unit.get()["last_sample_at"] is None
    unit.patch(out_of_service="Turnaround")
    unit.send(table(timeline("...")))
    assert unit.patch(out_of_service=None)["status"] == "waiting"
    unit.send(table(timeline("..."), start=3))
    assert unit.get()["status"] == "normal"
    assert ok(unit.post("reset"))["last_sample_at"] == stamp(5)

    unit.patch(out_of_service="Turnaround", policy={"run_condition": "FI-101 > 1000000"})
    unit.send(table(timeline("..."), start=10))
    assert unit.patch(out_of_service=None)["status"] == "stopped"
