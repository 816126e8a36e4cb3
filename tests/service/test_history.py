import numpy as np

from eigenwatch.demo.plant import TAGS, Reactor
from tests.harness import stamp, table

LIVE = Reactor(seed=2).run(12_000)


def test_samples_come_back_as_received_with_tags_the_model_does_not_use(service):
    unit, values = service.trained(), np.column_stack([LIVE[:20], np.arange(20)])
    values[3, 2] = np.nan
    batch = table(values, tags=[*TAGS, "extra"])
    assert "extra" in unit.send(batch)["warnings"][0]
    assert unit.get("samples") == {"monitor": unit.name, **batch, "next": None}
    some = unit.get("samples", tag="extra", **{"from": stamp(5), "to": "2024-03-01T01:00:07+01:00"})
    assert some["rows"] == [[5], [6], [7]]


def test_pages_cover_the_history_once_whatever_order_it_came_in(service):
    unit, seconds = service.trained(), np.arange(900)
    for part in (seconds[600:], seconds[:600:2], seconds[1:600:2]):
        unit.send(table(LIVE[part], seconds=part))
    rows, page = [], {"next": stamp(0)}
    while page["next"]:
        page = unit.get("samples", limit=140, cursor=page["next"])
        assert len(page["rows"]) <= 140
        rows += page["rows"]
    assert rows == LIVE[:900].tolist()


def test_thinning_keeps_the_peaks_and_the_gaps(service):
    unit, values = service.trained(), LIVE.copy()
    values[[1234, 7001, 11_990], 0] += np.array([40, 30, 20]) * LIVE[:, 0].std()
    seconds = np.arange(12_000) + 500 * (np.arange(12_000) >= 6100)
    for part in np.split(np.arange(12_000), 8):
        unit.send(table(values[part], seconds=seconds[part]))
    full = unit.get("scores", limit=20_000)
    spe = dict(zip(full["timestamps"], full["statistics"]["spe"], strict=True))
    for points in (50, 2000):
        thin = unit.get("scores", points=points)
        assert points / 3 < len(thin["timestamps"]) <= points
        assert thin["statistics"]["spe"] == [spe[at] for at in thin["timestamps"]]
        assert {stamp(1234), stamp(7501), stamp(12_490)} <= set(thin["timestamps"])
        (gap,) = np.flatnonzero(thin["after_gap"])
        assert thin["timestamps"][gap - 1] < stamp(6100) < thin["timestamps"][gap]
    assert unit.get("samples", points=50)["timestamps"] == unit.get("scores", points=50)["timestamps"]


def test_an_empty_history_is_empty(service):
    unit = service.trained()
    assert unit.get("scores", points=10)["timestamps"] == unit.get("samples", points=10)["rows"] == []
