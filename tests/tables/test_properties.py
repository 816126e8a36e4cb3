"""Whatever is written is read back exactly; whatever else arrives is read soundly or refused."""

import csv
import io
import json
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from eigenwatch.domain.errors import EigenwatchError
from tests.tables.helpers import as_arrow, as_feather, as_parquet, as_xlsx, microseconds, read

TAGS = ("FI-101", "Temp, °C", 'Pipe 2"')
MOMENTS = st.datetimes(
    datetime.fromisoformat("1900-01-01"), datetime.fromisoformat("2200-12-31"), timezones=st.just(UTC)
)
NUMBERS = st.none() | st.floats(allow_nan=False, allow_infinity=False)
ROWS = st.lists(st.tuples(MOMENTS, NUMBERS, NUMBERS, NUMBERS), min_size=1, max_size=5)


def as_csv(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


@given(ROWS)
def test_every_format_returns_exactly_what_was_written(rows):
    moments, *columns = zip(*rows, strict=True)
    stamps, matrix = [moment.isoformat() for moment in moments], [row[1:] for row in rows]
    typed = {"timestamp": moments} | {
        tag: pa.array(cells, pa.float64()) for tag, cells in zip(TAGS, columns, strict=True)
    }
    german = [
        [
            f"{moment:%d.%m.%Y %H:%M:%S,%f}",
            *("" if cell is None else repr(cell).replace(".", ",") for cell in cells),
        ]
        for moment, *cells in rows
    ]
    records = [
        {"timestamp": stamp, "values": dict(zip(TAGS, row, strict=True))}
        for stamp, row in zip(stamps, matrix, strict=True)
    ]
    for parsed in [
        read(as_csv([("time", *TAGS), *zip(stamps, *columns, strict=True)])),
        read(as_csv([("Zeit", *TAGS), *german], ";").encode("cp1252"), date_order="dmy", decimal="comma"),
        read({"tags": TAGS, "timestamps": stamps, "rows": matrix}),
        read({"samples": records}),
        read(as_arrow(typed)),
        read(as_parquet(typed)),
    ]:
        assert parsed.table.tags == TAGS
        assert parsed.table.times.tolist() == [microseconds(stamp) for stamp in stamps]
        assert_array_equal(parsed.table.values, np.array(matrix, dtype=float))


def assert_sound_or_refused(body, **options):
    try:
        parsed = read(body, **options)
    except EigenwatchError as error:
        message = str(error)
    else:
        table, message = parsed.table, " ".join(parsed.warnings)
        assert table.values.size > 0
        assert table.values.shape[1] == len(set(table.tags))
        assert not np.isinf(table.values).any()
        for per_row in (table.times, table.delivered, parsed.labels):
            assert per_row is None or len(per_row) == len(table)
    assert len(message.encode()) < 4000


NAMES = st.sampled_from(
    ["time", "date", "tag", "value", "quality", "unit", "index", "A", "A quality", "B", ""]
)
CELLS = st.sampled_from(
    [
        *[
            "",
            " ",
            "0",
            "1",
            "192",
            "1.5",
            "1,5",
            "1,234",
            "1.234",
            "1e999",
            "-1e200",
            "nan",
            "5 %",
            "٣",
            "²",
        ],
        *[
            "Bad",
            "Good",
            "ON",
            "Total",
            "A",
            "kPa",
            '"',
            "$RT_OFF$",
            "1705168800",
            "45304.75",
            "20240230",
            "06:00",
        ],
        *[
            "2024-10-27 02:30",
            "2024-03-31 02:30",
            "2024-03-01T00:00:00Z",
            "0001-01-01",
            "03/04/05",
            "1 Jan 24",
        ],
    ]
) | st.text(max_size=4)
GRIDS = st.integers(1, 4).flatmap(
    lambda width: st.tuples(st.tuples(*[NAMES] * width), st.lists(st.tuples(*[CELLS] * width), max_size=3))
)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "timezone": st.just("Europe/Berlin"),
        "decimal": st.just("comma"),
        "time_column": st.just("B"),
        "label": st.just("A"),
        "known_tags": st.just(("A", "B")),
        "blank_is_absent": st.just(True),
    },
)


@settings(max_examples=200)
@given(GRIDS, st.sampled_from(",;\t"), OPTIONS)
def test_any_grid_is_read_soundly_or_refused(grid, delimiter, options):
    names, rows = grid
    assert_sound_or_refused(as_csv([names, *rows], delimiter), **options)
    assert_sound_or_refused({"tags": names, "rows": rows, "timestamps": [row[0] for row in rows]}, **options)
    assert_sound_or_refused({"tags": names, "rows": rows}, **options)


COLUMNS = {
    "timestamp": pa.array([1705168800, 1705168860], pa.timestamp("s")),
    "A": [1.5, None],
    "B": ["ON", "Bad"],
}
BODIES = [
    b'time;A;B\n;kPa;%\n13.01.2024 06:00;1,5;"ON"\n13.01.2024 06:01;2;Bad\n',
    json.dumps(
        {"samples": [{"timestamp": "2024-03-01T00:00:00Z", "values": {"A": 1.5, "B": None}}]}
    ).encode(),
    as_arrow(COLUMNS),
    as_feather(COLUMNS),
    as_parquet(COLUMNS),
    as_xlsx([["time", "A"], ["2024-03-01", 1.5]]),
]


@settings(max_examples=200)
@given(st.integers(0, len(BODIES) - 1), st.integers(0, 10_000), st.binary(min_size=1, max_size=4))
def test_a_damaged_body_is_read_soundly_or_refused(which, position, damage):
    body = BODIES[which]
    at = position % len(body)
    assert_sound_or_refused(body[:at] + damage + body[at + len(damage) :])
    assert_sound_or_refused(body[:at])
