import json

import pytest
from numpy.testing import assert_array_equal

from eigenwatch.domain.errors import InvalidError
from eigenwatch.tables import read_table
from tests.tables.helpers import NAN, read, times_of


def test_records_match_by_name_and_tell_null_from_absent():
    records = [{"A": 1, "B": 2}, {"B": 4, "A": None}, {"B": 1e200}]
    table = read({"samples": [{"values": values} for values in records]}).table
    assert (table.tags, table.times) == (("A", "B"), None)
    assert_array_equal(table.values, [[1, 2], [NAN, 4], [NAN, 1e200]])
    assert table.delivered.tolist() == [[True, True], [True, True], [False, True]]


@pytest.mark.parametrize(
    "stamp", ["2024-01-13T18:00:00Z", "2024-01-13T19:00:00", 1705168800, "1705168800000"]
)
def test_times_may_be_local_or_epoch(stamp):
    parsed = read({"tags": ["A"], "timestamps": [stamp], "rows": [[1]]}, timezone="Europe/Berlin")
    assert times_of(parsed) == ["2024-01-13T18:00:00Z"]


def test_text_and_booleans_mean_what_they_do_in_a_file():
    rows = [[True, "12.5", "ON"], [False, 1.234, "Infinity"], [None, "Bad", False]]
    parsed = read({"tags": ["A", "B", "C"], "rows": rows})
    assert_array_equal(parsed.table.values, [[1, 12.5, 1], [0, 1.234, NAN], [NAN, NAN, 0]])
    assert parsed.status_counts == {"B": {"Bad": 1}, "C": {"Infinity": 1}}


def test_a_label_may_be_text_or_a_number():
    parsed = read(
        {"samples": [{"values": {"fault": 4, "A": 1}}, {"values": {"fault": "leak"}}]}, label="fault"
    )
    assert (parsed.table.tags, parsed.labels.tolist()) == (("A",), ["4", "leak"])
    assert parsed.table.delivered.tolist() == [[True], [False]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_json_may_come_from_windows(encoding):
    assert read('{"tags": ["T °C"], "rows": [[1]]}'.encode(encoding)).table.tags == ("T °C",)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('{"tags": ["A"], "rows": [[Infinity]]}', "no NaN or Infinity"),
        ('{"tags": ["A"], "rows": [[1e999]]}', r"out of range.*\[0\]\[0\]"),
        ('{"tags": ["A"], "rows": [[1]]', "truncated"),
        ('{"tags": ["A"], "rows": ' + "[" * 100_000, "cannot be read"),
        ({"tags": ["A", "B"], "rows": [[1, [2]]]}, r"got `array`.*\[0\]\[1\]"),
        ({"tags": ["A"], "rows": [[1], 2]}, "Expected `array`"),
        ('{"tags": ["\\ud800"], "rows": [[1]]}', "cannot be read"),
        ({"tags": ["A\0"], "rows": [[1]]}, "control character"),
        ({"tags": ["A", " A"], "rows": [[1, 2]]}, "appears 2 times"),
        ({"tags": ["A"], "rows": [[1], [1, 2]]}, "Row 2 has 2 values for 1 tags"),
        ({"tags": ["A"], "rows": [[1]], "timestamps": []}, "0 timestamps for 1 rows"),
        ({"tags": ["A"], "rows": [[1]], "timestamps": [7]}, "too small"),
        ({"tags": ["A"], "rows": [[1], [2]], "timestamps": ["2024-03-01", None]}, "missing.*row 2"),
        ({"samples": [{"time": "2024-03-01", "values": {"A": 1}}]}, "unknown field `time`"),
        ({"samples": [{"values": {}}]}, "no numeric column"),
        ({"samples": []}, "no rows"),
        ({}, "neither records nor a matrix"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_json_is_refused_with_its_cause(body, message):
    with pytest.raises(InvalidError, match=message):
        read(body)


@pytest.mark.parametrize(
    ("cell", "value"), [(-7, -7), (None, NAN), (True, 1), (2**70, 2**70), ("Bad", NAN), ("null", NAN)]
)
def test_a_long_matrix_may_hold_any_cell(cell, value):
    rows = [[at / 7, at] for at in range(500)]
    table = read({"tags": ["A", "B"], "rows": [*rows, [0, cell]]}).table
    assert_array_equal(table.values, [*rows, [0, float(value)]])


@pytest.mark.parametrize("last", [[[1, [2]]], [[1], [2, 3, 4]], [[1, 2], 3], [[1, {}]], [[[1, 2], []]]])
def test_a_long_matrix_must_be_rectangular(last):
    with pytest.raises(InvalidError):
        read({"tags": ["A", "B"], "rows": [[1.5, 2.5]] * 500 + last})


@pytest.mark.parametrize("odd_tag", ["C", 'the "C"', "°C"])
@pytest.mark.parametrize("last_row", [{}, {"A": None}, {"D": 1.0}])
def test_many_records_read_the_same_whether_or_not_the_tags_are_known(odd_tag, last_row):
    rows = [{"A": row / 7, "B": row, odd_tag: -row} for row in range(999)]
    rows.append(rows[0] | last_row)
    samples = [{"timestamp": 1_700_000_000 + at, "values": values} for at, values in enumerate(rows)]
    body = json.dumps({"samples": samples}).encode()
    known, unknown = (read_table(body, None, known_tags=tags).table for tags in [("A", "B", odd_tag), ()])
    assert (known.tags, known.times.tolist()) == (unknown.tags, unknown.times.tolist())
    assert_array_equal(known.values, unknown.values)
    assert_array_equal(known.delivered, unknown.delivered)
