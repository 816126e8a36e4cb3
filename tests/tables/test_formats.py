import gzip
import subprocess
import sys
from datetime import date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from eigenwatch.domain.errors import InvalidError, UnsupportedFormatError
from eigenwatch.tables import MEDIA_TYPES, is_compressed, read_table
from tests.tables.helpers import NAN, as_arrow, as_feather, as_parquet, as_xlsx, read, times_of

EVENING = datetime.fromisoformat("2024-01-13 18:00")
typed_formats = pytest.mark.parametrize("write", [as_arrow, as_feather, as_parquet])


@typed_formats
def test_every_kind_of_number_is_a_tag(write):
    parsed = read(
        write(
            {
                "single": pa.array([1.5, None], pa.float32()),
                "integer": pa.array([2**24 + 1, None], pa.int32()),
                "flag": [True, False],
                "decimal": [Decimal("0.1"), None],
                "state": pa.array(["ON", "Bad"]).dictionary_encode(),
                "empty": [None, None],
                "infinite": [float("inf"), 1],
                "blob": [b"x", b"y"],
            }
        )
    )
    expected = [[1.5, 2**24 + 1, 1, 0.1, 1, NAN, NAN], [NAN, NAN, 0, NAN, NAN, NAN, 1]]
    assert_array_equal(parsed.table.values, expected)
    assert list(parsed.ignored) == ["blob"]


@typed_formats
@pytest.mark.parametrize(
    "times",
    [
        {"timestamp": pa.array([EVENING], pa.timestamp("ns"))},
        {"timestamp": pa.array([1705165200], pa.timestamp("s", "Asia/Tokyo"))},
        {"timestamp": [1705165200000]},
        {"timestamp": pa.array(["2024-01-13T17:00:00Z"], pa.large_string())},
        {"date": [date(2024, 1, 13)], "time": [time(18)]},
        {"__index_level_0__": [EVENING]},
    ],
)
def test_every_kind_of_time_is_read(write, times):
    assert times_of(read(write({"A": [1.5], **times}), timezone="Europe/Berlin")) == ["2024-01-13T17:00:00Z"]


@typed_formats
def test_the_long_layout_is_read_from_typed_formats(write):
    table = read(write({"tag": ["A", "B"], "timestamp": [EVENING] * 2, "value": [1, 2]})).table
    assert (table.tags, table.values.tolist()) == (("A", "B"), [[1, 2]])


def test_a_workbook_is_read_like_a_saved_file():
    rows = [
        ["Reactor"],
        [],
        ["Date", "Time", "A", "B", "fault"],
        [None, None, "°C", "bar"],
        [date(2024, 1, 13), time(18), 1.234, 2, 4],
        [],
        [date(2024, 1, 14), time(0), "Bad Input", "#N/A", 0],
        ["Total", None, 1.234, 2],
    ]
    parsed = read(as_xlsx([["Cover"]], rows), label="fault")
    assert times_of(parsed) == ["2024-01-13T18:00:00Z", "2024-01-14T00:00:00Z"]
    assert_array_equal(parsed.table.values, [[1.234, 2], [NAN, NAN]])
    assert parsed.status_counts == {"A": {"Bad Input": 1}, "B": {"#N/A": 1}}
    assert (parsed.units, parsed.labels.tolist()) == ({"A": "°C", "B": "bar"}, ["4", "0"])


@pytest.mark.parametrize(
    "content_type", [*MEDIA_TYPES, "application/x-www-form-urlencoded", "Text/Plain; charset=utf-8"]
)
def test_a_signature_outweighs_the_content_type(content_type):
    assert read_table(as_parquet({"A": [1.5]}), content_type).table.values.tolist() == [[1.5]]


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (b"A\n1", "multipart/form-data; boundary=x"),
        (b"<a/>", "text/xml"),
        (gzip.compress(b"%PDF-1.7", mtime=0), None),
    ],
)
def test_another_format_is_refused(body, content_type):
    with pytest.raises(UnsupportedFormatError, match="Send CSV, JSON"):
        read_table(body, content_type)


@pytest.mark.parametrize("content_type", [kind for kind in MEDIA_TYPES if not kind.startswith("text/")])
def test_a_body_that_is_not_what_its_type_says_is_refused(content_type):
    with pytest.raises(InvalidError, match="cannot be read"):
        read_table(b"A,B\n1.5,2\n", content_type)


def test_plain_json_does_not_load_the_libraries_of_other_formats():
    script = """
import sys
from eigenwatch.tables import read_table
read_table(b'{"tags": ["A"], "timestamps": ["2024-03-01 06:00"], "rows": [[1]]}', None)
print([name for name in ("pyarrow", "python_calamine") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize("tags", [1, 500])
def test_what_may_be_larger_than_it_looks_is_known_before_it_is_read(tags):
    columns = {f"tag {number}": [1.5, None] for number in range(tags)}
    packed = [as_arrow(columns, compression=codec) for codec in ("lz4", "zstd")]
    assert all(map(is_compressed, [*packed, as_feather(columns), as_parquet(columns), as_xlsx([["A"], [1]])]))
    assert not any(
        map(is_compressed, [as_arrow(columns), packed[0][:40], b"\xff" * 4, b"A\n1.5", b"{}", b""])
    )
