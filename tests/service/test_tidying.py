import json
from contextlib import closing

import pytest

from eigenwatch.demo.plant import Reactor
from eigenwatch.storage.database import Database
from tests.harness import eventually, live_table, stamp, table

LIVE = Reactor(seed=2).run(8400)


def stored(server, unit, figure):
    with closing(Database(server.database_url)) as database, database.read() as db:
        own = f"monitor_id = (SELECT id FROM monitors WHERE name = '{unit.name}')"
        return db.exec_driver_sql(f"SELECT {figure} FROM chunks WHERE {own}").scalar()


def test_small_chunks_are_merged_and_the_history_stays_the_same(service):
    unit = service.trained()
    replies = [unit.send(table(LIVE[at : at + 200], start=at)) for at in range(0, 8400, 200)]

    eventually(lambda: stored(service, unit, 'max("rows")') >= 4000)
    assert stored(service, unit, 'sum("rows")') == 8400
    assert unit.get("samples")["rows"] == LIVE.tolist()
    assert unit.get("scores")["statistics"]["t2"] == [
        t2 for reply in replies for t2 in reply["statistics"]["t2"]
    ]
    assert unit.send(table(LIVE[500:510], start=500))["counts"]["duplicate"] == 10


def test_single_rows_make_few_chunks_and_each_can_be_read_at_once(service):
    unit, whole = service.trained(), service.trained()
    whole.send(table(LIVE[:80]))
    for at in range(80):
        unit.send(table(LIVE[[at]], start=at))
        if at % 9 == 0:
            assert unit.get("samples")["rows"] == LIVE[: at + 1].tolist()
    assert 0 < stored(service, unit, "count(*)") < 10
    scores, expected = unit.get("scores"), whole.get("scores")
    assert scores["timestamps"] == expected["timestamps"]
    assert scores["statistics"]["t2"] == pytest.approx(expected["statistics"]["t2"])
    assert unit.send(table(LIVE[:80]))["counts"]["duplicate"] == 80


def test_retention_reaches_the_newest_few_rows(service):
    unit = service.trained()
    unit.send(table(LIVE[:2]))
    assert unit.patch(policy={"retention_days": 30})["samples"] == 0
    assert unit.get("samples")["rows"] == []


def test_retention_is_opt_in_and_deletes_only_what_is_older(service):
    unit = service.trained()
    unit.send(table(LIVE[:300]))
    recent = unit.send(live_table(LIVE[:5]))
    assert unit.get()["samples"] == 305
    assert unit.patch(policy={"retention_days": 30})["samples"] == 5
    assert unit.get("scores")["timestamps"] == recent["timestamps"]


def test_ever_new_tag_names_take_no_more_room_than_their_readings(server):
    unit, sent = server.trained(), 0
    for start in range(0, 8400, 200):
        batch = table(LIVE[start : start + 200], start=start)
        samples = [
            {"timestamp": at, "values": dict(zip(batch["tags"], row, strict=True)) | {f"note {at}": 1.5}}
            for at, row in zip(batch["timestamps"], batch["rows"], strict=True)
        ]
        sent += len(json.dumps(samples))
        unit.send({"samples": samples})
    eventually(lambda: stored(server, unit, 'max("rows")') > 200)
    assert stored(server, unit, "sum(length(readings))") < sent
    last = unit.get("samples", tag=f"note {stamp(8399)}")["rows"]
    assert last == [[None]] * 8399 + [[1.5]]
