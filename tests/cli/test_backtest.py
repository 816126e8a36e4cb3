import re

from eigenwatch.demo.plant import Reactor
from tests.harness import stamp, table, timeline

ROWS = timeline("." * 20 + "x" * 10 + "." * 70 + "x" * 20 + "." * 80)


def failures(*spans):
    return [f"--failure={stamp(start)}/{stamp(end)}" for start, end in spans]


def test_versions_stand_side_by_side(eigenwatch, server, csv_file):
    unit = server.trained()
    unit.train(table(Reactor(seed=1).run(1000), start=-5000), method="pca", exclude=table(ROWS)["tags"][0])
    known = failures((20, 59), (110, 139), (7200, 7300))
    text = eigenwatch("backtest", unit.name, csv_file(ROWS), *known, "--version=1", "--version=2").text
    lines = [re.split(r"\s{2,}", line.strip()) for line in text.splitlines()]
    assert ["version 1 (pca)", "version 2 (pca)"] in lines
    assert ["False alarms", "1", "0"] in lines
    assert ["Failures caught", "1 of 2", "0 of 2"] in lines
    assert ["2024-03-01 00:00 UTC", f"caught after 0:00:04: {table(ROWS)['tags'][0]}", "missed"] in lines
    assert ["2024-03-01 00:01 UTC", "missed; in alarm since 0:00:06 before", "missed"] in lines
    assert ["2024-03-01 02:00 UTC", "no data", "no data"] in lines
    assert "Warning for version 1 (pca): An alarm that already stood" in text


def test_without_a_file_it_takes_the_stored_samples(eigenwatch, server):
    unit = server.trained()
    unit.send(table(ROWS))
    (live,) = eigenwatch("backtest", unit.name, "--from", stamp(50), "--json").json["candidates"]
    assert (live["version"], live["evaluation"]["false_alarms"]) == (1, 1)
    assert "no model version 9" in eigenwatch("backtest", unit.name, "--version", 9).error
