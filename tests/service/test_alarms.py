"""Alarms as timelines: `.` is a normal sample, `x` exceeds, `?` is unscorable."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from eigenwatch.demo.plant import TAGS, Reactor
from eigenwatch.monitoring.alarms.events import MOST_POLLERS
from tests.harness import ok, picture, refusal, stamp, table, timeline

DELAYS = {"on_delay": 3, "off_delay": 2}
FIRST_TAG = next(iter(TAGS))


@pytest.mark.parametrize(
    ("samples", "in_alarm"),
    [
        ("xx.xx.xx.", "........."),
        (".xxxx....", "...xxx..."),
        ("xxx.x.x..", "..xxxxxx."),
        ("x?x??x.??.", ".....xxxx."),
        ("xxx..xxx", "..xx...x"),
    ],
)
def test_delays_count_consecutive_scored_samples(service, samples, in_alarm):
    whole, by_row = service.trained(policy=DELAYS), service.trained(policy=DELAYS)
    rows = timeline(samples)
    assert picture(whole.send(table(rows))["in_alarm"]) == in_alarm
    replies = [by_row.send(table(rows[[row]], start=row)) for row in range(len(rows))]
    assert picture(reply["in_alarm"][0] for reply in replies) == in_alarm


def test_an_alarm_is_one_episode_with_times_a_peak_and_a_culprit(service):
    unit, rows = service.trained(policy=DELAYS), timeline("..xxxxx....")
    raised = unit.send(table(rows[:5]))
    assert [alarm["state"] for alarm in raised["alarms"]] == ["active"]
    assert unit.get()["status"] == "alarm"
    middle = unit.send(table(rows[5:7], start=5))
    assert middle["alarms"] == []
    (alarm,) = unit.send(table(rows[7:], start=7))["alarms"]

    assert unit.alarms() == [alarm] == [service.get(f"/v1/alarms/{alarm['id']}")]
    assert (alarm["kind"], alarm["state"], alarm["acknowledged"]) == ("process", "cleared", False)
    assert [alarm[f"{moment}_at"] for moment in ("started", "raised", "cleared")] == [
        stamp(2),
        stamp(4),
        stamp(8),
    ]
    assert alarm["peak"]["spe"] == max(raised["statistics"]["spe"] + middle["statistics"]["spe"])
    culprit = alarm["contributions"][0]
    assert culprit["tag"] == FIRST_TAG
    assert culprit["value"] in rows[2:7, 0]
    assert abs(culprit["expected"] - rows[0, 0]) < 0.1 * abs(culprit["value"] - rows[0, 0])
    assert unit.get()["status"] == "normal"


def test_a_gap_restarts_the_delays_but_neither_raises_nor_clears(service):
    unit = service.trained(policy=DELAYS)
    seconds = [0, 1, *range(100, 110), 200, 201]  # gaps that are closer are the feed's rhythm
    reply = unit.send(table(timeline("xxxxxxxxxxx..."), seconds=seconds))
    assert picture(reply["in_alarm"]) == "....xxxxxxxxx."
    assert picture(unit.get("scores")["after_gap"]) == "..x.........x."


def test_a_feed_slower_than_the_training_data_still_alarms(server):
    reply = server.trained(policy=DELAYS).send(table(timeline("..xxx"), seconds=range(0, 300, 60)))
    assert picture(reply["in_alarm"]) == "....x"


def test_an_active_alarm_is_neither_lost_nor_doubled_by_a_change_of_model(service):
    unit, rows = service.trained(policy=DELAYS), timeline("xxx.xxxx..")
    unit.send(table(rows[:4]))
    unit.train(table(Reactor(seed=1).run(1000)), method="pca", exclude=list(TAGS)[-1], activate=True)
    assert picture(unit.send(table(rows[4:], start=4))["in_alarm"]) == "xxxxx."
    (alarm,) = unit.alarms()
    assert (alarm["version"], alarm["cleared_at"]) == (1, stamp(9))
    assert alarm["contributions"][0]["tag"] == FIRST_TAG


def test_alarms_are_filtered_and_paged_newest_first(service):
    unit = service.trained(policy=DELAYS)
    unit.send(table(timeline("xxx.." * 4 + "xxx")))
    ids = [alarm["id"] for alarm in unit.alarms()]
    ok(service.http.post(f"/v1/alarms/{ids[1]}/acknowledge"))

    def found(**query):
        return [ids.index(alarm["id"]) for alarm in unit.alarms(**query)]

    assert found(state="active") == [4]
    assert found(acknowledged=True) == [1]
    assert found(kind="sensor") == []
    assert found(**{"from": stamp(7), "to": stamp(17)}) == [1, 2, 3]
    first = service.get("/v1/alarms", monitor=unit.name, limit=3)
    second = service.get("/v1/alarms", monitor=unit.name, limit=3, cursor=first["next"])
    assert [alarm["id"] for alarm in first["items"] + second["items"]] == ids[::-1]
    assert second["next"] is None


def test_the_first_acknowledgement_stands(service):
    unit = service.trained(policy=DELAYS)
    path = f"/v1/alarms/{unit.send(table(timeline('xxx')))['alarms'][0]['id']}/acknowledge"
    assert "comment" in refusal(service.http.post(path, json={"comment": "a\0b"}), 422)
    first = ok(service.http.post(path, json={"comment": "it's the valve; 50 % open"}))
    assert (first["acknowledged"], first["state"]) == (True, "active")
    assert first["comment"] == "it's the valve; 50 % open"
    assert ok(service.http.post(path, json={"comment": first["comment"]})) == first
    second = ok(service.http.post(path, json={"comment": "again"}))
    assert second | {"comments": second["comments"][:1]} == first
    assert "999999" in refusal(service.http.post("/v1/alarms/999999/acknowledge"), 404)


def test_events_tell_the_whole_story_without_gaps(service):
    unit = service.trained(policy=DELAYS)
    (alarm,) = unit.send(table(timeline("xxx..")))["alarms"]
    service.http.post(f"/v1/alarms/{alarm['id']}/acknowledge")
    service.http.delete(unit.path)
    assert [(event["type"], event["alarm_id"]) for event in unit.events()] == [
        *((type, None) for type in ("monitor_created", "model_trained", "model_activated", "policy_changed")),
        *((type, alarm["id"]) for type in ("raised", "cleared", "acknowledged")),
        ("monitor_deleted", None),
    ]
    page = service.get("/v1/events", limit=10_000)
    assert [event["id"] for event in page["items"]] == list(range(1, page["next"] + 1))


def test_a_long_poll_returns_with_the_next_event_or_empty_handed(service):
    unit = service.trained(policy=DELAYS)
    after = service.get("/v1/events", monitor=unit.name)["next"]
    assert service.get("/v1/events", after=after, wait=0.1) == {"items": [], "next": after}
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(service.get, "/v1/events", after=after, wait=100)
        time.sleep(0.3)
        assert not poll.done()
        unit.send(table(timeline("xxx")))
        assert [event["type"] for event in poll.result(30)["items"]] == ["raised"]


def test_a_long_poll_whose_client_has_gone_gives_up_its_place(server):
    request = f"GET /v1/events?after={10**9}&wait=300 HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode()
    for _ in range(MOST_POLLERS // 100 + 1):
        with ExitStack() as stack:
            for _ in range(100):
                stack.enter_context(socket.create_connection(("127.0.0.1", server.port))).sendall(request)
            # A new connection is accepted after those, so by its reply they are all waiting.
            ok(httpx.get(f"{server.url}/v1/events?after={10**9}", verify=False, trust_env=False))
    assert server.get("/v1/events", after=10**9, wait=0.01)["items"] == []
