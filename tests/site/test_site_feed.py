"""`POST /v1/samples` and labels, as a collector and an engineer see them."""

import uuid
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from eigenwatch.demo import plant
from eigenwatch.demo.plant import Reactor
from tests.harness import ok, refusal, stamp, table, timeline
from tests.site.test_site_deliveries import joined
from tests.units import steady

TAGS = tuple(plant.TAGS)
ROWS = timeline("....xxxxxx....")


def names(*units):
    return [f"{unit.name}.{tag}" for unit in units for tag in TAGS]


def post(server, body, headers=None, **query):
    content = {"json": body} if isinstance(body, dict) else {"content": body}
    return server.http.post("/v1/samples", headers=headers, params=query, **content)


def record(unit, when, row=ROWS[0]):
    return {"timestamp": when, "values": dict(zip(names(unit), row.tolist(), strict=True))}


def csv(header, *rows):
    return "\n".join(",".join(map(str, line)) for line in [["time", *header], *rows]).encode()


def test_each_monitor_takes_its_tags_as_if_they_had_been_posted_to_it(service):
    (faulty, calm), twin, direct = joined(service), service.trained(), service.trained()
    twin.patch(site_tags=dict(zip(TAGS, names(faulty), strict=True)))
    values = np.column_stack([ROWS, timeline("." * len(ROWS)), np.ones(len(ROWS))])
    body = table(values, tags=[*names(faulty), *map(str.lower, names(calm)), "Stray"])

    reply, expected = ok(post(service, body)), direct.send(table(ROWS))
    assert reply["monitors"].keys() == {faulty.name, calm.name, twin.name}
    assert reply["monitors"][faulty.name]["counts"] == expected["counts"]
    assert {alarm["monitor"] for alarm in reply["alarms"]} == {faulty.name, twin.name}
    assert (reply["untaken"], reply["refused"]) == (["Stray"], {})
    for unit in (faulty, twin):
        for resource in ("scores", "samples"):
            assert unit.get(resource) | {"monitor": ""} == direct.get(resource) | {"monitor": ""}

    again = ok(post(service, body))
    assert [each["counts"]["duplicate"] for each in again["monitors"].values()] == [len(ROWS)] * 3
    assert (again["alarms"], calm.get()["samples"]) == ([], len(ROWS))


def test_rows_without_times_are_stored_once_for_each_key(service):
    units, key = joined(service), {"Idempotency-Key": uuid.uuid4().hex}
    body = {"tags": names(*units), "rows": np.tile(ROWS[:2], 2).tolist()}
    for _ in range(2):
        ok(post(service, body, key))
    assert "Idempotency-Key" in refusal(post(service, body | {"rows": body["rows"][:1]}, key), 409)
    assert [unit.get()["samples"] for unit in units] == [2, 2]


def test_one_monitors_bad_rows_lose_no_others(server):
    sound, early = joined(server)
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    reply = ok(post(server, {"samples": [record(sound, stamp(0)), record(early, tomorrow)]}))
    assert list(reply["monitors"]) == [sound.name]
    assert "in the future" in reply["refused"][early.name]
    assert early.name in refusal(post(server, {"samples": [record(early, tomorrow)]}), 422)
    assert [unit.get()["samples"] for unit in (sound, early)] == [1, 0]


def test_a_blank_row_is_not_a_monitors_but_a_bad_one_is(server):
    fast, slow = joined(server)
    row, blank, bad = ROWS[0].tolist(), [""] * len(TAGS), ["Bad"] * len(TAGS)
    lines = [[stamp(second), *row, *own] for second, own in enumerate([row, blank, bad, blank])]
    reply = ok(post(server, csv(names(fast, slow), *lines)))
    assert reply["monitors"][fast.name]["counts"]["accepted"] == 4
    assert f"1 of {TAGS[0]}" in reply["monitors"][slow.name]["warnings"][0]
    scores = slow.get("scores")
    assert (scores["timestamps"], scores["exceeded"]) == ([stamp(0), stamp(2)], [False, None])


def test_each_monitor_reads_local_times_in_its_own_zone_through_the_repeated_hour(server):
    berlin, utc = server.trained(timezone="Europe/Berlin"), server.trained()
    for unit in (berlin, utc):
        unit.patch(site_tags=f"{unit.name}.{{tag}}")
    for local in ("02:20", "02:50", "02:10"):
        ok(post(server, csv(names(berlin, utc), [f"2024-10-27 {local}", *np.tile(ROWS[0], 2)])))
    assert [at[11:16] for at in berlin.get("scores")["timestamps"]] == ["00:20", "00:50", "01:10"]
    assert [at[11:16] for at in utc.get("scores")["timestamps"]] == ["02:10", "02:20", "02:50"]


def test_a_monitor_on_a_grid_shares_a_table_with_one_that_is_not(server):
    (plain,), gridded, direct = joined(server, 1), server.trained(period=2), server.trained(period=2)
    gridded.patch(site_tags=f"{plain.name}.{{tag}}")
    lines = [[stamp(second), *row] for second, row in enumerate(ROWS.tolist())]
    lines[4][1] = lines[5][1] = ""
    ok(post(server, csv(names(plain), *lines)))
    direct.send(csv(TAGS, *lines))
    assert gridded.get("samples")["rows"] == direct.get("samples")["rows"]
    assert gridded.get("samples")["rows"][2][0] == ROWS[3, 0]  # held
    assert plain.get("samples")["rows"][4][0] is None


def test_each_monitor_reads_a_shared_tags_text_as_its_training_file_had_it(server):
    kilo, mega, rows = server.unit(), server.unit(), steady(60, 0)[:, :3].tolist()
    for unit, sign in ((kilo, "kW"), (mega, "MW")):
        lines = ([stamp(at - 99), f"{a:.2f} {sign}", b, c] for at, (a, b, c) in enumerate(rows))
        unit.train(csv(["Power", "B", "C"], *lines), method="pca")
        unit.patch(site_tags=f"{kilo.name}.{{tag}}")
    ok(post(server, csv([f"{kilo.name}.{tag}" for tag in ("Power", "B", "C")], [stamp(0), "5 MW", 1, 2])))
    assert [unit.get("samples")["rows"] for unit in (kilo, mega)] == [[[5000, 1, 2]], [[5, 1, 2]]]


def test_a_column_that_cannot_be_read_loses_only_its_own_monitors_rows(server):
    sound, odd = joined(server)
    lines = [[stamp(at), *ROWS[0], cell, *ROWS[0, 1:]] for at, cell in enumerate(['"1,5"', "1.5"])]
    reply = ok(post(server, csv(names(sound, odd), *lines)))
    assert "decimal marks" in reply["refused"][odd.name]
    assert [unit.get()["samples"] for unit in (sound, odd)] == [2, 0]


def test_the_encoding_is_named_when_no_tag_is_taken(server):
    (unit,) = joined(server, 1)
    unit.patch(site_tags=f"锅炉{unit.name}.{{tag}}")
    body = csv([f"锅炉{name}" for name in names(unit)], [stamp(0), *ROWS[0]]).decode().encode("gbk")
    assert "`encoding`" in ok(post(server, body))["warnings"][0]
    reply = ok(post(server, body, encoding="gbk"))
    assert (list(reply["monitors"]), reply["warnings"]) == ([unit.name], [])


def test_a_new_version_takes_its_own_tags(server):
    (unit,) = joined(server, 1)
    assert ok(post(server, table(ROWS[:1], tags=names(unit))))["untaken"] == []
    unit.train(table(Reactor(1).run(300)[:, :4], -5000, TAGS[:4]), method="pca", activate=True)
    assert ok(post(server, table(ROWS[:1], 1, names(unit))))["untaken"] == names(unit)[4:]


def test_a_sites_table_may_be_wider_than_a_units(server):
    (unit,), strays = joined(server, 1), [f"S{n}" for n in range(12_000)]
    body = table(np.append(ROWS[0], np.zeros(len(strays)))[None], tags=names(unit) + strays)
    assert ok(post(server, body))["untaken"] == strays
    assert "10,000" in refusal(unit.post("samples", body), 413)


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        ({"site_tags": "P01."}, "{tag}"),
        ({"site_tags": {}}, "null"),
        ({"site_tags": {"P01.flow": TAGS[0]}}, "keys are the monitor's tags"),
        ({"labels": {"my area": "north"}}, "labels"),
        ({"labels": {"monitor": "north"}}, "metrics"),
    ],
)
def test_a_slip_in_joining_or_labelling_is_refused(server, patch, cause):
    assert cause in refusal(server.http.patch(server.trained().path, json=patch), 422)


def test_labels_filter_monitors_alarms_and_the_report_and_reach_the_metrics(service):
    north, south, site = service.trained(), service.trained(), f'{uuid.uuid4().hex} "Süd": 1\' OR %'
    north.patch(labels={"site": site, "area": "north", "old": "x"})
    south.patch(labels={"site": site, "area": "007"})
    assert north.patch(labels={"old": None})["labels"] == {"area": "north", "site": site}
    for unit in (north, south):
        unit.send(table(ROWS))

    for label, wanted in [([f"site:{site}"], [north, south]), ([f"site:{site}", "area=007"], [south])]:
        found = [
            [each["name"] for each in service.get("/v1/monitors", label=label)["items"]],
            [each["monitor"] for each in service.get("/v1/alarms", label=label)["items"]],
            [each["monitor"] for each in service.get("/v1/report", label=label)["monitors"]],
        ]
        assert [sorted(each) for each in found] == [sorted(unit.name for unit in wanted)] * 3
    assert service.metric("eigenwatch_monitor_info", monitor=north.name, site=site, area="north") == 1
    assert "area:north" in refusal(service.http.get("/v1/monitors?label=north"), 422)
