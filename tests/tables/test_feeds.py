"""A table means the same in the bare form that feeds send, which is read quickly, as in any other."""

import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eigenwatch.domain.errors import EigenwatchError
from tests.tables.helpers import as_arrow, microseconds, read, times_of

KNOWN = ("A", "B (kPa)", "Step", "Run time")
NAMES = st.lists(
    st.sampled_from([*KNOWN, *KNOWN, " a ", "C", "value", "A quality", "index", "date", "ts", ""]),
    min_size=1,
    max_size=3,
)
STAMPS = st.sampled_from(
    [
        *["2024-03-01T00:00:00Z"] * 4,
        *["2024-10-27 02:30:00", "2024-03-01T00:00:00.5+01:00", "13.01.2024 06:00", "03/04/2024 06:00"],
        *["2024-03-01", "06:00", "1705168800", "1", "Total", "", " 2024-03-01T00:00:00Z", "0001-01-01"],
    ]
)
CELLS = st.sampled_from(
    [
        *["1.5", "0", "-2e3"] * 6,
        *["", " ", " 1.5", "1,5", "1,234", "1.234", "inf", "nan", "Bad", "0x10", "+1"],
        *["null", "true", "[1]", "1],[2", ".5", "007", "1e999", "1\r2"],
    ]
)
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "timezone": st.just("Europe/Berlin"),
        "decimal": st.sampled_from(["point", "comma"]),
        "date_order": st.just("dmy"),
        "time_column": st.sampled_from(["time", "A"]),
    },
)


def matrix(stamps):
    return {"tags": ["A"], "timestamps": stamps, "rows": [[1.5]] * len(stamps)}


def outcome(body, **options):
    try:
        parsed = read(body, known_tags=KNOWN, **options)
    except EigenwatchError as error:
        return str(error)
    table = parsed.table
    times = None if table.times is None else table.times.tolist()
    return table.tags, times, repr(table.values.tolist()), table.delivered, parsed.warnings, parsed.units


@pytest.mark.parametrize(
    "body",
    [
        "\ufefftimestamp,b (kPa),A\r\n2024-03-01T00:00:00Z,1.5,\r\n",
        "Zeit;B (kPa);A\n01.03.2024 00:00;1.5;\n\n",
        as_arrow(
            {
                "B (kPa)": pa.array([1.5], pa.float32()),
                "A": pa.array([None], pa.int16()),
                "time": pa.array([1709251200], pa.timestamp("s")),
            }
        ),
    ],
    ids=["csv", "semicolons", "arrow"],
)
def test_one_sample_of_a_feed(body):
    parsed = read(body, known_tags=KNOWN, decimal="point", date_order="dmy")
    assert (parsed.table.tags, times_of(parsed)) == (("B (kPa)", "A"), ["2024-03-01T00:00:00Z"])
    np.testing.assert_array_equal(parsed.table.values, [[1.5, np.nan]])


@settings(max_examples=500)
@given(NAMES, st.data(), st.sampled_from(",;\t"), st.sampled_from(["\n", "\r\n", "\n\n"]), OPTIONS)
def test_csv_means_the_same_with_a_quoted_name(names, data, delimiter, line_end, options):
    rows = data.draw(st.lists(st.tuples(STAMPS, *[CELLS] * len(names)), min_size=1, max_size=3))
    body = line_end.join(delimiter.join(cells) for cells in [("time", *names), *rows])
    assert outcome(body, **options) == outcome(body.replace("time", '"time"', 1), **options)


@settings(max_examples=200)
@given(NAMES, st.data(), st.sampled_from([None, "lz4"]), OPTIONS)
def test_an_arrow_stream_means_the_same_as_an_arrow_file(names, data, compression, options):
    def column(cells, kind):
        return pa.array(data.draw(st.lists(cells, min_size=2, max_size=2)), kind)

    columns = [column(st.sampled_from([0, 1, 1.5, None, np.inf]), pa.float64()) for _ in names]
    ticks = st.sampled_from([1709251200, 1729996200, 10**15, None])
    kind = data.draw(st.sampled_from([pa.timestamp("s"), pa.timestamp("us", "UTC"), pa.string()]))
    at = data.draw(st.integers(0, len(names)))
    columns.insert(at, column(STAMPS if kind == pa.string() else ticks, kind))
    table = pa.table(columns, names=[*names[:at], "time", *names[at:]])
    stream, file = (as_arrow(table, writer, compression) for writer in (pa.ipc.new_stream, pa.ipc.new_file))
    assert outcome(stream, **options) == outcome(file, **options)


JSON_CELLS = st.sampled_from([*[1.5, 7, -1e300] * 4, None, True, 2**70, "1.5", "Bad", [1], {}])


@settings(max_examples=300)
@given(
    st.fixed_dictionaries(
        {
            "tags": st.sampled_from([KNOWN, KNOWN[::-1], ["A", "a", "C", "D"], ["A"], [], None]),
            "rows": st.lists(st.lists(JSON_CELLS, min_size=4, max_size=4) | JSON_CELLS, max_size=2),
        },
        optional={"timestamps": st.none() | st.lists(STAMPS, max_size=2), "time": st.just([])},
    )
)
def test_a_json_matrix_means_the_same_at_any_length(document):
    body = json.dumps(document)
    assert outcome(body.ljust(100_000)) == outcome(body)


@pytest.mark.parametrize(
    "stamp",
    [
        "2024-03-01T00:00:00Z",
        "2024-03-01 01:02:03.000456+05:30",
        "2024-03-01T00:00:00.123456789Z",
        "1900-01-01T00:00-0800",
        "20240301T000000Z",
    ],
)
def test_many_stamps(stamp):
    assert read(matrix([stamp] * 100)).table.times.tolist() == [microseconds(stamp)] * 100


@pytest.mark.parametrize("odd", ["2024-02-30T00:00:00Z", "1899-12-31T00:00:00Z", "März", "", None, 1.7e9])
def test_one_odd_stamp_among_many_is_not_passed_over(odd):
    assert "data row 101" in outcome(matrix(["2024-03-01T00:00:00Z"] * 100 + [odd]))


def test_one_local_stamp_among_many_is_read_in_its_zone():
    parsed = read(matrix(["2024-03-01T00:00:00Z"] * 100 + ["2024-03-01T06:00:00"]), timezone="Europe/Berlin")
    assert times_of(parsed)[-2:] == ["2024-03-01T00:00:00Z", "2024-03-01T05:00:00Z"]
