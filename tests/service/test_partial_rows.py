"""Collectors that each send some of the tags, and tags that are logged at different moments."""

import numpy as np
import pytest

from eigenwatch.demo.plant import TAGS, Reactor
from tests.harness import picture, stamp, table, timeline

NAMES = list(TAGS)
LIVE = Reactor(seed=2).run(30)
HALVES = slice(6), slice(6, None)


def share(half, rows):
    return table(LIVE[rows][:, half], seconds=rows, tags=NAMES[half])


def as_csv(matrix):
    rows = ([at, *map(repr, row)] for at, row in zip(matrix["timestamps"], matrix["rows"], strict=True))
    return "\n".join(map(",".join, [["timestamp", *matrix["tags"]], *rows]))


def as_long(matrix):
    rows = zip(matrix["timestamps"], matrix["rows"], strict=True)
    return long((tag, at, value) for at, row in rows for tag, value in zip(matrix["tags"], row, strict=True))


def long(readings):
    return "\n".join(["tag,time,value", *(f"{tag},{at},{float(value)!r}" for tag, at, value in readings)])


def spe(replies):
    return [value for reply in replies for value in reply["statistics"]["spe"]]


@pytest.mark.parametrize("layout", [dict, as_csv, as_long])
def test_two_collectors_give_the_scores_of_one(service, layout):
    unit = service.trained(lags=1)
    replies = [unit.send(layout(share(half, [row]))) for row in range(8) for half in HALVES]
    assert [reply["counts"]["pending"] for reply in replies] == [1, 0] * 8
    assert spe(replies) == pytest.approx(spe([unit.backtest(table(LIVE[:8]))]), rel=1e-9)
    assert unit.send(layout(share(HALVES[0], [7])))["counts"]["duplicate"] == 1
    assert unit.get("samples")["rows"] == LIVE[:8].tolist()


def test_with_max_wait_they_may_send_whole_batches(service):
    unit = service.trained(policy={"max_wait": 60})
    replies = [unit.send(share(half, rows)) for rows in (range(15), range(15, 30)) for half in HALVES]
    assert [len(reply["timestamps"]) for reply in replies] == [0, 15, 0, 15]
    assert spe(replies) == pytest.approx(spe([unit.backtest(table(LIVE))]), rel=1e-9)


def test_a_pending_row_is_stored_and_outlives_a_reset(service):
    unit = service.trained()
    unit.send(share(HALVES[0], [0]))
    assert unit.send(share(HALVES[0], [0]))["counts"]["duplicate"] == 1
    for _ in range(2):
        assert (unit.get()["samples"], unit.get("samples")["rows"]) == (1, [LIVE[0, :6].tolist()])
        unit.post("reset")


def test_a_collector_that_has_stopped_is_not_waited_for_until_it_is_back(server):
    unit, (first, second) = server.trained(), HALVES

    def completed(half, row):
        return unit.send(share(half, [row]))["timestamps"]

    assert [completed(first, row) for row in range(4)] == [[], [stamp(0)], [stamp(1), stamp(2)], [stamp(3)]]
    assert unit.send(share(second, [3]))["counts"]["late"] == 1
    assert (completed(first, 4), completed(second, 4)) == ([], [stamp(4)])


def test_a_null_counts_as_delivered(server):
    row = LIVE[:1].copy()
    row[0, 3] = np.nan
    assert server.trained().send(table(row))["timestamps"] == [stamp(0)]


def logged(values, start):
    """Tag j is read j seconds into each minute, and the last tag only every third minute."""
    return [
        (tag, stamp(60 * (start + row) + j), values[row, j])
        for row in range(len(values))
        for j, tag in enumerate(NAMES)
        if tag != NAMES[-1] or row % 3 == 0
    ]


def held(values):
    values = values.copy()
    values[:, -1] = values[np.arange(len(values)) // 3 * 3, -1]
    return values


@pytest.mark.parametrize("options", [{}, {"period": "1min"}])
def test_unaligned_tags_are_put_on_a_grid_in_training_and_across_batches(server, options):
    normal, unit, twin = Reactor(seed=1).run(300), server.unit(), server.unit()
    card = unit.train(long(logged(normal, -300)), method="pca", **options)
    aligned = twin.train(table(held(normal), seconds=range(-18_000, 0, 60)), method="pca")
    assert (card["period"], card["aligned"], card["rows"]) == (60, True, 300)
    assert card["limits"] == pytest.approx(aligned["limits"])

    readings = logged(LIVE[:28], 0)
    replies = [unit.send(long(readings[at : at + 17])) for at in range(0, len(readings), 17)]
    expected = twin.backtest(table(held(LIVE[:28]), seconds=range(0, 28 * 60, 60)))
    assert [at for reply in replies for at in reply["timestamps"]] == expected["timestamps"]
    assert spe(replies) == pytest.approx(spe([expected]))


def test_a_slot_takes_the_last_reading_and_holds_it_for_a_bounded_time(server):
    unit = server.unit()
    unit.train(table(Reactor(seed=1).run(1000), start=-1000), method="pca", period=10)
    unit.send(table(LIVE[:4]))
    unit.send(table(LIVE[4:10], start=4))
    unit.send(table(LIVE[10:12], seconds=[200, 210]))
    assert unit.send(table(LIVE[:4]))["counts"]["duplicate"] == 1
    stored = unit.get("samples")
    assert stored["timestamps"] == [stamp(second) for second in (0, 10, 20, 30, 40, 50, 200, 210)]
    assert stored["rows"] == LIVE[[9, 9, 9, 9, 9, 9, 10, 11]].tolist()


def test_too_fine_a_grid_is_refused(server):
    body = table(Reactor(seed=1).run(300), seconds=range(0, 300 * 3600, 3600))
    assert server.unit().post("models", body, period="1ms").status_code == 413


def test_a_feed_faster_than_its_grid_scores_alike_however_it_is_cut(server):
    normal = table(Reactor(seed=1).run(300), seconds=range(-1800, 0, 6))
    unit = server.unit()
    unit.train(normal, method="pca", period=6)
    replies = [unit.send(table(LIVE[[row]], start=row)) for row in range(30)]
    assert spe(replies[::6]) == pytest.approx(spe([unit.backtest(table(LIVE))]))
    assert (unit.get("samples")["rows"], unit.alarms()) == (LIVE[::6].tolist(), [])


def test_held_values_alone_raise_no_alarm(server):
    reply = server.trained(period=1).send(table(timeline("..x."), seconds=[0, 1, 2, 60]))
    assert (picture(reply["exceeded"]), reply["alarms"]) == ("..xxxxxx.", [])


def test_collectors_on_different_clocks_get_a_grid(server):
    normal = Reactor(seed=1).run(300)
    fast = [(tag, stamp(60 * row), normal[row, j]) for row in range(300) for j, tag in enumerate(NAMES[:10])]
    slow = [(NAMES[j], stamp(60 * row + 7), normal[row, j]) for row in range(0, 300, 2) for j in (10, 11)]
    card = server.unit().train(long(fast + slow), method="pca")
    assert (card["period"], card["rows"], len(card["tags"])) == (60, 300, 12)


def test_unaligned_readings_for_a_monitor_without_a_grid_raise_a_feed_alarm(server):
    unit = server.trained()
    alarm = unit.send(long(logged(LIVE[:4], 0)))["alarms"][-1]
    assert (alarm["kind"], "`period`" in alarm["message"]) == ("feed", True)
    unit.send(table(LIVE[:1], start=1000))
    assert unit.alarms(state="active") == []


def test_a_share_that_came_late_is_there_for_retraining(server):
    unit = server.trained()
    for half in HALVES:
        unit.send(share(half, range(30)))
    assert unit.train(None, source="history", method="pca")["dropped_tags"] == {}
