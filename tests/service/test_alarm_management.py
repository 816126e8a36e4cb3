import csv
from datetime import datetime

import pytest

from eigenwatch.demo.plant import TAGS
from tests.harness import Server, eventually, ok, picture, refusal, stamp, table, timeline

AT_ONCE = {"on_delay": 1, "off_delay": 1}


def act(server, alarm, action, **body):
    return ok(server.http.post(f"/v1/alarms/{alarm['id']}/{action}", json=body))


def on_the_list(unit):
    return [alarm["id"] for alarm in unit.alarms(attention=True)]


def test_an_alarm_stays_on_the_list_until_it_is_both_cleared_and_acknowledged(service):
    unit = service.trained(policy=AT_ONCE | {"priority": "low"})
    cleared, active = unit.send(table(timeline("x.x")))["alarms"]
    assert on_the_list(unit) == [cleared["id"], active["id"]]
    for alarm in (cleared, active):
        done = act(service, alarm, "acknowledge")
        assert (done["acknowledged_by"], done["priority"]) == ("local", "low")
        assert datetime.fromisoformat(done["acknowledged_at"]).year > 2024
    assert on_the_list(unit) == [active["id"]]
    unit.send(table(timeline("."), start=3))
    assert on_the_list(unit) == []


def test_the_deadband_holds_an_alarm_until_the_statistics_are_well_below_their_limits(server):
    unit, rows = server.trained(policy=AT_ONCE | {"deadband": 0.5}), timeline("x..")
    far = unit.backtest(table(rows[:1]))
    ratio = max(far["statistics"][name][0] / limit for name, limit in far["limits"].items())
    rows[1] = rows[2] + (rows[0] - rows[2]) * (0.75 / ratio) ** 0.5
    reply = unit.send(table(rows))
    assert (picture(reply["exceeded"]), picture(reply["in_alarm"])) == ("x..", "xx.")


def test_a_shelf_hides_an_alarm_and_its_repeats_and_ends_by_itself_across_a_restart(database_url, tmp_path):
    with Server(database_url, tmp_path) as server:
        unit = server.trained(policy=AT_ONCE)
        (first,) = unit.send(table(timeline("x")))["alarms"]
        act(server, first, "shelve", seconds=2, reason="testing the valve")
        _, repeat = unit.send(table(timeline(".x"), start=1))["alarms"]
        assert repeat["shelf_reason"] == "testing the valve"
        act(server, repeat, "acknowledge")
        assert on_the_list(unit) == []
        server.restart()
        eventually(lambda: not unit.alarms(shelved=True))
        (back,) = unit.alarms(attention=True)
        assert (back["id"], back["state"], back["acknowledged"]) == (repeat["id"], "active", False)
        story = [event["type"] for event in server.get("/v1/events", alarm_id=first["id"])["items"]]
        assert story == ["raised", "shelved", "cleared", "unshelved"]


def test_a_shelf_needs_a_reason_and_can_be_ended_early(server):
    unit = server.trained(policy=AT_ONCE)
    (alarm,) = unit.send(table(timeline("x")))["alarms"]
    assert "reason" in refusal(
        server.http.post(f"/v1/alarms/{alarm['id']}/shelve", json={"seconds": 60}), 422
    )
    act(server, alarm, "shelve", seconds=3600, reason="known")
    assert act(server, alarm, "unshelve")["shelved_until"] is None
    assert unit.send(table(timeline(".x"), start=1))["alarms"][1]["shelved_until"] is None


def test_the_end_of_a_shelf_acknowledges_no_alarm_that_nobody_saw(service):
    unit = service.trained(policy=AT_ONCE)
    (seen,) = unit.send(table(timeline("x")))["alarms"]
    act(service, seen, "shelve", seconds=3600, reason="known")
    _, *unseen = unit.send(table(timeline(".x.x."), start=1))["alarms"]
    assert act(service, seen, "unshelve")["acknowledged_by"] == "local"
    assert on_the_list(unit) == [alarm["id"] for alarm in unseen]
    ends = [event["detail"]["acknowledged"] for event in unit.events() if event["type"] == "unshelved"]
    assert sorted(ends) == [False, False, True]


def test_every_comment_is_kept_with_who_and_when(tmp_path):
    with Server(f"sqlite:///{tmp_path}/plant.db", tmp_path, admin_token="only-for-this-test") as server:
        unit = server.trained(policy=AT_ONCE)
        (alarm,) = unit.send(table(timeline("x")))["alarms"]
        tokens = {
            name: ok(server.http.post("/v1/tokens", json={"name": name, "role": role}), 201)["token"]
            for name, role in {"day": "operate", "night": "operate", "panel": "read"}.items()
        }

        def say(who, action, text):
            path, headers = f"/v1/alarms/{alarm['id']}/{action}", {"Authorization": f"Bearer {tokens[who]}"}
            return server.http.post(path, json={"comment": text}, headers=headers)

        ok(say("day", "acknowledge", "Valve sticks."))
        assert ok(say("night", "acknowledge", "Fitter called."))["acknowledged_by"] == "day"
        act(server, alarm, "shelve", seconds=3600, reason="known")
        act(server, alarm, "unshelve")
        assert act(server, alarm, "acknowledge")["comment"] == "Valve sticks."
        refusal(say("panel", "comments", "Hello."), 403)
        assert "comment" in refusal(say("day", "comments", ""), 422)
        comments = ok(say("day", "comments", "Valve freed."))["comments"]

        said = [("day", "Valve sticks."), ("night", "Fitter called."), ("day", "Valve freed.")]
        assert [(comment["by"], comment["text"]) for comment in comments] == said
        assert [
            (e["actor"], e["detail"]["comment"]) for e in unit.events() if e["detail"].get("comment")
        ] == said
        (row,) = csv.DictReader(server.http.get("/v1/alarms.csv").text.splitlines())
        assert row["comments"].split(" | ") == [f"{c['at']} {c['by']}: {c['text']}" for c in comments]


def test_a_period_has_the_alarms_that_were_active_in_it(service):
    unit, day = service.trained(policy=AT_ONCE), 86_400
    seconds = [0, 5, 10, 20 * day, 22 * day, 23 * day, 30 * day]
    short, long, later, standing = (
        a["id"] for a in unit.send(table(timeline("x.x.x.x"), seconds=seconds))["alarms"]
    )

    def period(start, end):
        query = {"from": stamp(start), "to": stamp(end)}
        ids, figures = [alarm["id"] for alarm in unit.alarms(**query)], unit.get("alarm-figures", **query)
        export = service.http.get("/v1/alarms.csv", params=query | {"monitor": unit.name}).text
        assert [int(line.split(",")[0]) for line in export.splitlines()[:0:-1]] == ids
        assert figures["alarms"] == len(ids)
        return ids, figures["raised"], figures["rate_per_hour"], figures["share_in_alarm"]

    assert period(7 * day, 14 * day) == ([long], 0, 0, 1)
    assert period(4, 14) == ([short, long], 1, pytest.approx(360), 0.5)
    assert period(5, 9) == ([], 0, 0, 0)
    assert period(19 * day, 24 * day) == ([long, later], 1, 1 / 120, 0.4)
    assert period(40 * day, 41 * day) == ([standing], 0, 0, 1)

    query, paged = {"monitor": unit.name, "from": stamp(4), "limit": 1}, []
    for _ in range(4):
        page = service.get("/v1/alarms", **query)
        paged, query["cursor"] = paged + [alarm["id"] for alarm in page["items"]], page["next"]
    assert (paged, page["next"]) == ([standing, later, long, short], None)


def test_out_of_service_a_monitor_stores_and_scores_but_does_not_alarm(service):
    unit = service.trained(policy=AT_ONCE)
    unit.send(table(timeline("x")))
    assert unit.patch(out_of_service="turnaround")["status"] == "out_of_service"
    reply = unit.send(table(timeline("xx"), start=1))
    assert (picture(reply["exceeded"]), picture(reply["in_alarm"])) == ("xx", "..")
    assert [alarm["state"] for alarm in unit.alarms()] == ["cleared"]
    unit.patch(out_of_service=None)
    assert unit.send(table(timeline("x"), start=3))["alarms"][0]["state"] == "active"
    changes = [(event["type"], event["actor"]) for event in unit.events() if "service" in event["type"]]
    assert changes == [("monitor_out_of_service", "local"), ("monitor_in_service", "local")]


@pytest.mark.parametrize("text", ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", ' =HYPERLINK("x")', "ok;=1+1"])
def test_no_text_in_the_csv_export_can_become_a_formula(server, text):
    unit = server.trained(policy=AT_ONCE)
    (alarm,) = unit.send(table(timeline("x")))["alarms"]
    act(server, alarm, "acknowledge", comment=text)
    ok(server.http.put(f"/v1/alarms/{alarm['id']}/label", json={"label": text}))
    lines = (
        server.http.get("/v1/alarms.csv", params={"monitor": unit.name})
        .content.decode("utf-8-sig")
        .splitlines()
    )
    (row,) = csv.DictReader(lines)
    assert row["comment"].replace("'", "") == row["label"].replace("'", "") == text
    assert (row["raised_at"], row["top_tag"]) == (stamp(0), next(iter(TAGS)))
    for separator in ",;":
        cells = next(csv.reader(lines[1:], delimiter=separator))
        assert not [cell for cell in cells if cell.strip().startswith(("=", "+", "-", "@"))]


def test_alarm_figures_of_a_known_timeline(service):
    unit, hour = service.trained(policy=AT_ONCE), 3600
    flood = [second for minute in range(12) for second in (45 * minute, 45 * minute + 1)]
    chatter = [2 * hour + second for second in range(6)]
    standing = [5 * hour, 40 * hour]
    alarms = unit.send(table(timeline("x." * 16), seconds=flood + chatter + standing))["alarms"]
    act(service, alarms[0], "acknowledge")

    figures = unit.get("alarm-figures")
    assert (figures["alarms"], figures["rate_per_hour"], figures["unacknowledged"]) == (16, 16 / 40, 15)
    assert figures["floods"] == [{"from": stamp(0), "to": stamp(495), "alarms": 12}]
    burst = {"from": stamp(7200), "to": stamp(7204), "alarms": 3}
    assert figures["chattering"] == [burst | {"kind": "process", "subject": ""}]
    assert figures["stale"] == [alarms[-1]["id"]]
    assert 0 < figures["seconds_to_acknowledge"]["median"] < 600
    assert figures["top_tags"] == [{"tag": next(iter(TAGS)), "alarms": 16}]
    part = unit.get("alarm-figures", **{"from": stamp(hour), "to": stamp(3 * hour)})
    assert (part["rate_per_hour"], part["floods"]) == (1.5, [])
    assert service.trained().get("alarm-figures")["rate_per_hour"] is None
