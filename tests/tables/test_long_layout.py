import pytest
from numpy.testing import assert_array_equal

from eigenwatch.domain.errors import InvalidError
from tests.tables.helpers import NAN, read, times_of


def test_readings_become_a_row_per_time():
    parsed = read(
        "Tag,Time,Value,Quality,Unit\n"
        "flow,2024-03-02,2.5,Good,kg/h\n"
        "pump,2024-03-02,ON,Good,\n"
        "FLOW,2024-03-01,9,Bad,kg/h\n"
        "flow,2024-03-03,I/O Timeout,Good,kg/h\n"
        "shift,2024-03-03,Smith,Good,\n",
        known_tags=("flow",),
    )
    assert parsed.table.tags == ("flow", "pump")
    assert times_of(parsed) == [f"2024-03-0{day}T00:00:00Z" for day in (1, 2, 3)]
    assert_array_equal(parsed.table.values, [[NAN, NAN], [2.5, 1], [NAN, NAN]])
    assert parsed.table.delivered.tolist() == [[True, False], [True, True], [True, False]]
    assert parsed.status_counts == {"flow": {"Bad": 1, "I/O Timeout": 1}}
    assert (parsed.units, list(parsed.ignored)) == ({"flow": "kg/h"}, ["shift"])


def test_the_later_of_two_readings_holds_with_a_warning():
    parsed = read("tag,time,value\nA,2024-03-01,1\nA,2024-03-01,2\n")
    assert parsed.table.values.tolist() == [[2]]
    assert "'A'" in parsed.warnings[0]


def test_each_tag_passes_through_the_repeated_hour_by_itself():
    clocks = ["02:15", "02:45", "02:15", "02:45"]
    rows = [f"{tag},2024-10-27 {clock},{n}\n" for tag in "AB" for n, clock in enumerate(clocks)]
    parsed = read("tag,time,value\n" + "".join(rows), timezone="Europe/Berlin")
    assert [time[11:16] for time in times_of(parsed)] == ["00:15", "00:45", "01:15", "01:45"]
    assert parsed.table.values.tolist() == [[0, 0], [1, 1], [2, 2], [3, 3]]


def test_a_quality_code_is_never_guessed_from_one_reading():
    batch = "tag,time,value,quality\nA,2024-03-01,1.5,0\n"
    with pytest.raises(InvalidError, match=r"'quality'.*`good_quality`"):
        read(batch)
    assert read(batch, good_quality=0).table.values.tolist() == [[1.5]]
    opc = read(batch + "A,2024-03-02,2,192\n").dialect
    assert_array_equal(read(batch, opc).table.values, [[NAN]])


def test_each_tag_may_have_its_own_time_column():
    parsed = read("A time,A,B time,B\n2024-03-01,1.5,2024-03-02,3\n2024-03-02,2,,\n")
    assert parsed.table.tags == ("A", "B")
    assert_array_equal(parsed.table.values, [[1.5, NAN], [2, 3]])
    assert parsed.table.delivered.tolist() == [[True, False], [True, True]]


def test_labels_follow_their_times():
    parsed = read("tag,time,value,class\nA,2024-03-02,1,leak\nA,2024-03-01,2,fine\n", label="class")
    assert parsed.labels.tolist() == ["fine", "leak"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tag,value\nA,1.5\n", "no dates"),
        ("tag,time,value\nA,2024-03-01,1\n,2024-03-01,2\n", "row 2 names no tag"),
    ],
)
def test_a_reading_needs_a_time_and_a_tag(text, message):
    with pytest.raises(InvalidError, match=message):
        read(text)
