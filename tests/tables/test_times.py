from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from eigenwatch.domain.errors import InvalidError
from eigenwatch.tables import Dialect, ReadOptions, format_times
from tests.tables.helpers import microseconds, read, stamped, times_of


@pytest.mark.parametrize(
    "stamp",
    [
        "2024-01-13T18:00:00Z",
        "2024-01-13 18:00",
        "2024-01-13T23:30:00+05:30",
        "2024-01-13 13:00:00 -0500",
        "2024-01-13 18:00:00.0000000",
        "2024-01-13 19:00:00 CET",
        "2024/1/13 18:00 UTC",
        "13.01.2024 18:00:00,000",
        "13/01/24 18",
        "1/13/2024 6:00:00 PM",
        "13-Jan-24 18:00:00",
        "13JAN2024:18:00:00",
        "13. Januar 2024 18:00",
        "Sat, Jan 13, 2024 6:00 p.m.",
        "20240113T180000Z",
        "20240113180000",
        "1705168800",
        "1705168800000",
        "1705168800000000",
        "1705168800000000000",
        "45304.75",
    ],
)
def test_the_usual_spellings_of_one_instant(stamp):
    assert times_of(read(stamped(stamp))) == ["2024-01-13T18:00:00Z"]


def test_twelve_and_twenty_four_o_clock():
    parsed = read(stamped("1/13/2024 12:00 AM", "1/13/2024 12:00 PM", "1/13/2024 24:00"))
    assert times_of(parsed) == ["2024-01-13T00:00:00Z", "2024-01-13T12:00:00Z", "2024-01-14T00:00:00Z"]


@pytest.mark.parametrize(
    "text",
    [
        "Date,Time,A\n13/01/2024,18:00:00,1",
        "Uhrzeit;Datum;A\n18:00;13.01.2024;1",
        "A,when\n1,2024-01-13 18:00",
        "Day,Month,Year,Hour,Minute,A\n13,1,2024,18,0,1",
        "date,time,A\n20240113,18:00,1",
        "ts,A\n1705168800,1",
        "Time (s),A,timestamp\n0,1,2024-01-13 18:00",
    ],
)
def test_the_time_column_is_found(text):
    parsed = read(text)
    assert (parsed.table.tags, times_of(parsed)) == (("A",), ["2024-01-13T18:00:00Z"])


def test_the_time_column_can_be_named():
    text = "start,end,A\n2024-01-13,2024-01-14,1"
    assert times_of(read(text, time_column="end")) == ["2024-01-14T00:00:00Z"]
    with pytest.raises(InvalidError, match=r"`time_column` names 'stop'.*'start', 'end'"):
        read(text, time_column="stop")
    assert times_of(read(stamped("2024-01-15"), time_column="end", known_tags=("A",))) == [
        "2024-01-15T00:00:00Z"
    ]


@pytest.mark.parametrize(
    "text", ["time,A\n0,1\n180,2", "index,A\n1,1\n2,2", ",A\n0,1\n1,2", "time,A\n6:00,1\n6:01,2"]
)
def test_a_counter_is_neither_time_nor_tag(text):
    table = read(text).table
    assert (table.tags, table.times) == (("A",), None)


@pytest.mark.parametrize(
    "stamps",
    [
        ["03/04/2024 06:00", "03/04/2024 07:00"],
        ["01/02/2024", "01/03/2024", "01/04/2024"],  # days of January, or the first of each month
    ],
)
def test_day_or_month_first_needs_the_option(stamps):
    with pytest.raises(InvalidError, match=r"'time'.*`date_order=dmy` or `date_order=mdy`"):
        read(stamped(*stamps))


def test_the_option_settles_the_order_and_is_never_overruled():
    assert times_of(read(stamped("03/04/05"), date_order="dmy")) == ["2005-04-03T00:00:00Z"]
    assert times_of(read(stamped("03/04/05"), date_order="mdy")) == ["2005-03-04T00:00:00Z"]
    assert times_of(read(stamped("03/04/05"), date_order="ymd")) == ["2003-04-05T00:00:00Z"]
    with pytest.raises(InvalidError, match="does not fit `date_order=mdy`"):
        read(stamped("13/04/2024"), date_order="mdy")


@pytest.mark.parametrize(
    ("pattern", "order"), [("%d/%m/%y", "dmy"), ("%m/%d/%y", "mdy"), ("%y/%m/%d", "ymd")]
)
def test_rows_that_run_through_midnight_show_the_order(pattern, order):
    times = [datetime(2011, 3, 4, tzinfo=UTC) + timedelta(hours=hour) for hour in range(72)]
    parsed = read(stamped(*(time.strftime(f"{pattern} %H:%M") for time in times)))
    assert parsed.dialect.date_order == order
    assert parsed.table.times.tolist() == [time.timestamp() * 1e6 for time in times]


def test_a_learnt_order_does_not_pass_to_dates_of_another_shape():
    with pytest.raises(InvalidError, match="date_order"):
        read(stamped("1/2/2024 6:00 PM"), read(stamped("13.01.2024")).dialect)


@pytest.mark.parametrize(
    "stamp",
    [
        *("yesterday", "2024-02-30", "2024-01-13 25:00", "1899-12-31", "9999-01-01T00:00:00Z"),
        *("024-03-01T00:00:00Z", "003/01/24 06:00"),  # cut-off years
    ],
)
def test_a_bad_time_is_refused_with_its_row(stamp):
    with pytest.raises(InvalidError, match="'time', data row 2"):
        read(stamped("2024-01-13T00:00:00Z", stamp))


def around(change, zone, minutes):
    """Instants for three hours either side of a clock change, and what the wall clock showed."""
    instants = [
        datetime.fromisoformat(change) + timedelta(minutes=step) for step in range(-180, 180, minutes)
    ]
    walls = [instant.astimezone(ZoneInfo(zone)).strftime("%Y-%m-%d %H:%M") for instant in instants]
    return [microseconds(instant.isoformat()) for instant in instants], walls


CHANGES = [
    ("2024-03-31T01:00Z", "Europe/Berlin"),
    ("2024-10-27T01:00Z", "Europe/Berlin"),
    ("2024-11-03T07:00Z", "America/Chicago"),
    ("2024-04-07T03:00Z", "America/Santiago"),  # at midnight
]


@pytest.mark.parametrize(("change", "zone"), CHANGES)
@pytest.mark.parametrize("minutes", [5, 30, 60])
@pytest.mark.parametrize("direction", [1, -1])
def test_local_times_pass_through_a_clock_change(change, zone, minutes, direction):
    instants, walls = around(change, zone, minutes)
    assert read(stamped(*walls[::direction]), timezone=zone).table.times.tolist() == instants[::direction]


@pytest.mark.parametrize(("minutes", "size"), [(10, 1), (30, 1), (10, 2), (10, 5), (5, 7)])
def test_the_repeated_hour_may_arrive_in_pieces_and_be_retried(minutes, size):
    instants, walls = around(*CHANGES[1], minutes)
    after = None
    for start in range(0, len(walls), size):
        for _ in range(2):
            times = read(
                stamped(*walls[start : start + size]), timezone="Europe/Berlin", after=after
            ).table.times
            assert times.tolist() == instants[start : start + size]
            after = int(times[-1])


@pytest.mark.parametrize("minutes", [5, 15, 30])
@pytest.mark.parametrize("size", [2, 4, 8, 11, 12, 13])
@pytest.mark.parametrize("new", [1, 2])
def test_the_repeated_hour_may_arrive_in_batches_that_overlap(minutes, size, new):
    instants, walls = around(*CHANGES[1], minutes)
    after = None
    for stop in range(1, len(walls) + 1, new):
        batch = slice(max(0, stop - size), stop)
        times = read(stamped(*walls[batch]), timezone="Europe/Berlin", after=after).table.times
        assert times.tolist() == instants[batch]
        after = int(times[-1])


def test_a_time_that_the_clocks_skipped_is_refused():
    with pytest.raises(InvalidError, match="2024-03-31T02:30:00 in data row 1 does not exist"):
        read(stamped("2024-03-31 02:30"), timezone="Europe/Berlin")


@pytest.mark.parametrize("stamp", ["2024-01-13T18:00:00Z", "13.01.2024 19:00 +01:00", "1705168800"])
def test_the_zone_leaves_absolute_times_alone(stamp):
    assert times_of(read(stamped(stamp), timezone="Asia/Tokyo")) == ["2024-01-13T18:00:00Z"]


def test_a_fraction_is_printed_only_where_there_is_one():
    texts = ["1900-01-01T00:00:00Z", "2024-03-01T00:00:00.250000Z", "1969-12-31T23:59:59.999999Z"]
    assert format_times([microseconds(text) for text in texts]) == texts


def test_a_dialect_is_a_value_that_options_override():
    learnt = read("Zeit;A\n13.01.2024;0,5\n14.01.2024;1\n", timezone="europe/berlin").dialect
    assert {Dialect.model_validate_json(learnt.model_dump_json())} == {learnt}
    changed = learnt.overridden_by(ReadOptions(decimal="."))
    assert (changed.timezone, changed.date_order, changed.decimal) == ("Europe/Berlin", "dmy", "point")
    with pytest.raises(ValidationError, match="IANA"):
        ReadOptions(timezone="Europe/Atlantis")
