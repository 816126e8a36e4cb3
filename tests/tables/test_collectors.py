"""Bodies as Telegraf, Ignition, Node-RED and pandas write them."""

import gzip
import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from eigenwatch.domain.errors import InvalidError, TooLargeError
from eigenwatch.tables import is_compressed, read_table
from tests.tables.helpers import NAN, read, times_of

T0, T1 = "2024-05-14T09:00:00Z", "2024-05-14T09:00:10Z"
GOOD = "The operation succeeded. StatusGood (0x0)"
BAD = "There has been a failure in the sensor. StatusBadSensorFailure (0x808C0000)"


def cells(parsed):
    return dict(zip(parsed.table.tags, parsed.table.values.T.tolist(), strict=True))


def test_line_protocol_has_escapes_comments_and_five_kinds_of_field():
    body = (
        "# exported\r\n\r\n"
        r"feed\ pump,unit=P\,1,host=edge,area=a\=b flow\ in=-1.5e2,starts=3i,hours=4u,on=T,off=false,"
        'note="a \\"b\\", c=1 2\nd",set="2.5" 1715677200123456789\r\n'
        r"tank,path=C:\x level=.5 1715677200123456789"
    )
    parsed = read(body)
    fields = {"flow in": -150, "starts": 3, "hours": 4, "on": 1, "off": 0, "set": 2.5}
    expected = {f"feed pump.a=b.P,1.{field}": [value] for field, value in fields.items()}
    assert cells(parsed) == expected | {r"tank.C:\x.level": [0.5]}
    assert times_of(parsed) == ["2024-05-14T09:00:00.123457Z"]
    assert list(parsed.ignored) == ["feed pump.a=b.P,1.note"]


@pytest.mark.parametrize("zeros", [0, 3, 6, 9])
def test_the_precision_shows_in_the_time(zeros):
    assert times_of(read(f"m a=1 1715677200{'0' * zeros}")) == [T0]


def test_lines_without_times_are_consecutive_samples():
    parsed = read("m a=1\nm b=2\nm a=3,b=4\n")
    assert (cells(parsed), parsed.table.times) == ({"m.a": [1, 3], "m.b": [2, 4]}, None)


def test_a_reading_that_gives_way_is_reported():
    parsed = read("m a=1 1715677200\nm a=2 1715677200")
    assert cells(parsed) == {"m.a": [2]}
    assert "gave way" in parsed.warnings[0]


def test_a_number_too_large_is_missing():
    assert_array_equal(read("m a=1e999,b=1").table.values, [[NAN, 1]])


def test_a_title_with_an_equals_sign_is_not_line_protocol():
    assert cells(read("Logger ID=5\ntime,A\n2024-05-14 09:00,1.5\n")) == {"A": [1.5]}


@pytest.mark.parametrize("line", ["m a=", "m a=1,", "m a=NaN", 'm a="open', "m,t a=1", "m a=1 soon", "m"])
def test_a_bad_line_is_refused_by_its_number(line):
    with pytest.raises(InvalidError, match="Line 2 cannot be read"):
        read(f"m a=1 1715677200\n{line}\n")


def as_lines(metrics):
    return "".join(
        f"{each['name']},{','.join(map('='.join, each['tags'].items()))} "
        f"{','.join(f'{key}={json.dumps(cell)}' for key, cell in each['fields'].items())} "
        f"{each['timestamp']}000000000\n"
        for each in metrics
    )


@pytest.mark.parametrize(
    "write",
    [
        as_lines,
        lambda metrics: json.dumps({"metrics": metrics}),
        lambda metrics: "\n".join(map(json.dumps, metrics)),
    ],
)
def test_telegraf_names_its_readings_and_gives_their_quality(write):
    readings = [(0, {"A": 1.5}, GOOD), (0, {"B": 2}, "OK (0x0)"), (10, {"A": 1.5}, BAD), (20, {}, BAD)]
    tags = {"unit": "P1", "host": "edge", "area": "north"}
    metrics = [
        {"fields": {"Quality": quality} | fields, "name": "opcua", "tags": tags, "timestamp": 1715677200 + at}
        for at, fields, quality in readings
    ]
    parsed = read_table(write(metrics).encode(), "text/plain; charset=utf-8")
    assert (parsed.table.tags, times_of(parsed)) == (("opcua.north.P1.A", "opcua.north.P1.B"), [T0, T1])
    assert_array_equal(parsed.table.values, [[1.5, 2], [NAN, NAN]])
    assert parsed.table.delivered.tolist() == [[True, True], [True, False]]
    assert list(parsed.status_counts) == ["opcua.north.P1.A"]
    assert cells(read(write(metrics[:1]))) == {"opcua.north.P1.A": [1.5]}


def test_a_products_quality_is_a_reading():
    assert cells(read("kiln quality=97.5,heat=3")) == {"kiln.quality": [97.5], "kiln.heat": [3]}


def test_ignitions_metrics_are_named_by_their_path():
    def metric(name, **rest):
        return {"name": name, "timestamp": 1715677200000, "dataType": "Float", "value": 1.5} | rest

    def quality(code):
        return {"Quality": {"type": "Int32", "value": code}}

    metrics = [
        metric("A"),
        metric("B", properties=quality(192)),
        metric("C", properties=quality(-2147483136)),
    ]
    topic = {"namespace": "spBv1.0", "groupId": "G", "edgeNodeId": "E", "deviceId": "D", "type": "DDATA"}
    parsed = read({"topic": topic, "payload": {"timestamp": 1715677200999, "metrics": metrics, "seq": 2}})
    assert (parsed.table.tags, times_of(parsed)) == (("G/E/D/A", "G/E/D/B", "G/E/D/C"), [T0])
    assert_array_equal(parsed.table.values, [[1.5, 1.5, NAN]])


@pytest.mark.parametrize("known", [(), ("A", "B")])
@pytest.mark.parametrize("time", [{"timestamp": T0}, {"time": 1715677200000}, {"ts": 1715677200}, {}])
def test_a_flat_object_is_a_row(time, known):
    parsed = read({"A": 1.5} | time | {"B": True}, known_tags=known)
    assert cells(parsed) == {"A": [1.5], "B": [1]}
    assert times_of(parsed) == [T0] if time else parsed.table.times is None


@pytest.mark.parametrize("known", [(), ("A",)])
def test_a_time_that_says_utc_is_not_local(known):
    assert times_of(read({"time_utc": T0[:-1], "A": 1}, known_tags=known, timezone="Asia/Tokyo")) == [T0]


def test_flat_objects_may_be_partial_rows_or_single_readings():
    partial = read(json.dumps([{"time": T0, "A": 1}, {"time": T0, "B": 2}]))
    assert partial.table.delivered.tolist() == [[True, False], [False, True]]
    readings = [{"name": name, "value": 1.5, "timestamp": T0, "qualityCode": 192} for name in "AB"]
    assert cells(read(json.dumps(readings))) == {"A": [1.5], "B": [1.5]}


FRAME = pd.DataFrame({"A": [1.5, None], "B": [7, 2]}, index=pd.to_datetime([T0, T1]))


@pytest.mark.filterwarnings("ignore:.*epoch")
@pytest.mark.parametrize("known", [(), ("A", "B")])
@pytest.mark.parametrize("dates", ["epoch", "iso"])
@pytest.mark.parametrize("times_in", ["index", "timestamp", "unnamed column", None])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records", "lines"])
def test_every_form_of_pandas_reads_alike(orient, times_in, dates, known):
    frame = {
        "index": FRAME,
        "timestamp": FRAME.reset_index(names="timestamp"),
        "unnamed column": FRAME.reset_index(),
        None: FRAME.reset_index(drop=True),
    }[times_in]
    if (orient, times_in) == ("table", "unnamed column"):
        frame = frame.rename_axis("row")  # or pandas refuses, having two of the name "index"
    form = {"orient": "records", "lines": True} if orient == "lines" else {"orient": orient}
    parsed = read(frame.to_json(date_format="iso" if orient == "table" else dates, **form), known_tags=known)
    assert parsed.table.tags == ("A", "B")
    assert_array_equal(parsed.table.values, FRAME.to_numpy())
    if times_in is None or (times_in, form["orient"]) == ("index", "records"):  # which has no index
        assert parsed.table.times is None
    else:
        assert times_of(parsed) == [T0, T1]


def test_bare_values_are_named_as_pandas_names_them():
    assert cells(read(pd.DataFrame([[1.5, 2.5]]).to_json(orient="values"))) == {"0": [1.5], "1": [2.5]}


@pytest.mark.parametrize(
    "body",
    [
        '{"A": {"value": 1, "unit": "bar"}}',
        '{"time": 1715677200, "values": {"A": 1}}',
        '{"metrics": []}',
        '{"metrics": [7]}',
        '{"name": "m", "fields": {"a": [1]}}',
        '{"columns": ["A"], "data": [[1, 2]]}',
        '{"A": 1}\n{"A": ',
        '{"A":' * 100_000,
        "[[]]",
        "[{}]",
    ],
    ids=lambda body: body[:30],
)
def test_other_json_is_refused(body):
    with pytest.raises(InvalidError):
        read(body)


@pytest.mark.parametrize("body", [b"m.a\n1.5", b"m a=1.5", b'{"m.a": 1.5}'])
def test_any_format_may_be_gzipped(body):
    packed = gzip.compress(body)
    assert is_compressed(packed)
    assert cells(read(packed)) == {"m.a": [1.5]}
    with pytest.raises(InvalidError, match="gzip"):
        read(packed[:-5])


def test_the_limits_apply_to_what_gzip_unpacks_to():
    body = b"A\n" + b"1.5\n" * 1000
    assert np.all(read(gzip.compress(body), most_bytes=len(body)).table.values == 1.5)
    with pytest.raises(TooLargeError, match="unpacks to"):
        read(gzip.compress(body), most_bytes=len(body) - 1)


NAME = st.text('ab ,=é"#', min_size=1, max_size=4).map("n{}z".format)
FIELD = st.floats(allow_nan=False, allow_infinity=False) | st.booleans() | st.text('x ,="\\\n#', max_size=6)


@settings(max_examples=150)
@given(
    st.lists(st.tuples(NAME, NAME, st.dictionaries(NAME, FIELD, max_size=3), st.integers(0, 2)), min_size=1)
)
def test_lines_mean_what_the_same_metrics_do_as_json(drawn):
    def name(text):
        return re.sub("([ ,=])", r"\\\1", text)

    def value(cell):
        return '"{}"'.format(re.sub(r'(["\\])', r"\\\1", cell)) if isinstance(cell, str) else cell

    def outcome(body):
        parsed = read(body)
        return repr(cells(parsed)), times_of(parsed), parsed.status_counts, parsed.warnings

    metrics = [
        {"name": series, "tags": {"t": tag}, "fields": {"a": 1.5} | fields, "timestamp": 1715677200 + at}
        for series, tag, fields, at in drawn
    ]
    lines = "".join(
        f"{name(each['name'])},t={name(each['tags']['t'])} "
        f"{','.join(f'{name(key)}={value(cell)}' for key, cell in each['fields'].items())} "
        f"{each['timestamp']}\n"
        for each in metrics
    )
    assert outcome(lines) == outcome({"metrics": metrics})


@pytest.mark.parametrize("lines", ['# a="\nm b=2\n# "', 'm,t="x b=2\nm,t=y" b=3'])
def test_quotes_outside_the_fields_swallow_no_line(lines):
    with pytest.raises(InvalidError, match="Line 3 cannot be read"):
        read(f'm,t=x a=1,note="two\nlines" 1715677200\n{lines}\n')
