"""Published exports. The expected values are read from them with the standard library."""

import csv
from datetime import UTC, datetime

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.tables.helpers import NAN, read


def number(cell):
    try:
        return float(cell)
    except ValueError:
        return NAN


def reference(path, delimiter, time_format):
    header, *rows = csv.reader(path.read_text().splitlines(), delimiter=delimiter, skipinitialspace=True)
    times = [datetime.strptime(row[0], time_format).replace(tzinfo=UTC).timestamp() * 1e6 for row in rows]
    return tuple(header[1:]), np.array(times), np.array([list(map(number, row[1:])) for row in rows])


@pytest.mark.parametrize(
    ("name", "delimiter", "time_format"),
    [
        ("petrobras.csv", ",", "%Y-%m-%d %H:%M:%S"),
        ("pump.csv", ";", "%Y-%m-%d %H:%M:%S"),
        ("wastewater.txt", "\t", "%d-%m-%y %H:%M"),
        ("water_network.csv", ",", "%d/%m/%y %H"),
    ],
)
def test_an_export_reads_with_no_options(plant_data, name, delimiter, time_format):
    path = plant_data / "exports" / name
    tags, times, values = reference(path, delimiter, time_format)
    parsed = read(path.read_bytes())
    assert parsed.table.tags == tags
    assert_array_equal(parsed.table.times, times)
    assert_array_equal(parsed.table.values, values)
    assert parsed.warnings == []


@pytest.mark.parametrize(
    "name",
    [
        "long_hmi_log.csv",
        "long_with_quality.csv",
        "semicolon_decimal_comma_cp1252.csv",
        "tabs_utf16_newest_first.txt",
        "title_units_status.csv",
    ],
)
def test_a_historian_layout_equals_the_clean_file(plant_data, name):
    folder = plant_data / "exports" / "same_table"
    tags, times, values = reference(folder / "clean.csv", ",", "%Y-%m-%dT%H:%M:%SZ")
    table = read((folder / name).read_bytes()).table
    order = np.argsort(table.times)
    assert table.tags == tags
    assert_array_equal(table.times[order], times)
    assert_array_equal(table.values[order], values)
    assert table.delivered is None
