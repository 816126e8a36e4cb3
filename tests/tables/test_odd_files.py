"""Files as people save them, each held to what the folder's expected.json says."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.harness import Server, refusal
from tests.tables.helpers import microseconds, read

FOLDER = Path(__file__).parents[3] / "shared" / "data" / "odd_files"
FREE_NAMES = {"influx_two_sensors.csv", "influx_v1_group_by.csv", "telegraf_batch.json"}
NAMES = sorted(path.name for path in FOLDER.glob("*") if path.name != "expected.json") or ["absent"]


@pytest.fixture
def odd(plant_data, name):
    expected = json.loads((FOLDER / "expected.json").read_text())[name]
    return (FOLDER / name).read_bytes(), expected, expected.get("options", {})


@pytest.mark.parametrize("name", NAMES)
def test_a_file_reads_as_expected(name, odd):
    body, expected, options = odd
    table = read(body, **options).table
    assert list(table.tags) == expected["tags"] or name in FREE_NAMES
    assert table.values.shape == (expected["rows"], len(expected["tags"]))
    first = expected["first_timestamp"]
    assert (table.times is None) if first is None else (table.times[0] == microseconds(first))
    rows = [expected[key] for key in ("first_row", "second_row") if key in expected]
    assert_allclose(table.values[: len(rows)], np.array(rows, dtype=float))
    assert table.times is None or (np.diff(table.times) > 0).all()


@pytest.mark.parametrize("name", [name for name in NAMES if not name.endswith(".json")])
def test_one_row_reads_as_training_settled_it(name, odd):
    body, _, options = odd
    trained, lines = read(body, **options), body.splitlines(keepends=True)
    whole = trained.table
    first = next(
        at for at, line in enumerate(lines) if b"62.37" in line or b"182.95" in line or b" 00:00" in line
    )
    for line in (lines[first], lines[first + 7], lines[first + 30]):
        batch = read(b"".join([*lines[:first], line]), trained.dialect, known_tags=whole.tags).table
        assert set(batch.tags) <= set(whole.tags)
        assert (batch.times is None) == (whole.times is None)
        columns = [whole.tags.index(tag) for tag in batch.tags]
        rows = (
            [lines.index(line) - first] if batch.times is None else np.searchsorted(whole.times, batch.times)
        )
        sent = ~np.isnan(batch.values)
        assert sent.any()
        assert_array_equal(batch.values[sent], whole.values[rows][:, columns][sent])


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_file_is_trained_on_posted_and_backtested(server, name, odd):
    body, expected, options = odd
    unit = server.unit()
    card = unit.train(body, **options)
    assert len(card["tags"]) == len(expected["tags"])
    for reply in (unit.backtest(body), unit.send(body)):
        assert reply["counts"]["accepted"] + reply["counts"]["pending"] == expected["rows"]
    if expected["first_timestamp"]:
        assert microseconds(reply["timestamps"][0]) == microseconds(expected["first_timestamp"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "column", "change"),
    [
        ("huge_values_by_day.csv", 1, lambda power: power + 1e6),
        ("wind_direction_through_north.csv", 3, lambda angle: (angle + 180) % 360),
    ],
)
def test_odd_values_in_training_hide_no_fault(server, odd, column, change):
    header, *rows = (line.split(",") for line in odd[0].decode().splitlines()[:31])
    for row in rows:
        row[column] = str(change(float(row[column])))
    unit = server.unit()
    unit.train(odd[0])
    assert all(unit.send("\n".join(map(",".join, [header, *rows])))["exceeded"])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["zh_gbk.csv"])
def test_the_encoding_is_named_in_a_refusal_and_may_be_the_default_of_a_site(server, odd, tmp_path):
    body, in_unicode = odd[0], odd[0].decode("gbk")
    unit = server.unit()
    unit.train(in_unicode)
    assert "`encoding`" in refusal(unit.post("samples", body), 422)
    assert unit.send(body, encoding="gbk")["counts"]["accepted"] == 48
    with Server(f"sqlite:///{tmp_path}/site.db", tmp_path, encoding="gbk") as site:
        for file in (body, in_unicode):
            assert site.unit().train(file)["tags"] == odd[1]["tags"]
