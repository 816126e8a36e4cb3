import pytest
from numpy.testing import assert_array_equal

from eigenwatch.domain.errors import InvalidError
from tests.tables.helpers import NAN, read, times_of

TIMES = ["2024-03-01T00:00:00Z", "2024-03-01T00:01:00Z"]
HEADER, FIRST, SECOND = "time,FI 1,TI 2\n", f"{TIMES[0]},1.5,2500\n", f"{TIMES[1]},-0.25,3\n"
CLEAN = HEADER + FIRST + SECOND

SAVED = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("-0.25", '"-0,25"'),
    "thousands commas": CLEAN.replace("2500", '"2,500"'),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("2500", "2.500"),
    "thousands spaces": CLEAN.replace("2500", "2\u202f500"),
    "typographic minus": CLEAN.replace("-0.25", "−0.25"),
    "padded": CLEAN.replace(",", " ,  ").replace("FI 1", "FI   1"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the data only": HEADER + (FIRST + SECOND).replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "empty rows": f"\n{HEADER},,\n{FIRST}\n  \n,,\n{SECOND},,\n",
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Unit 3; hourly values\n\n" + CLEAN,
    "export details": "Site,North\nExported,2024-03-02 08:00\nRows,2\n\n" + CLEAN,
    "group names": ",Feed,Reactor\n" + CLEAN,
    "descriptions": HEADER + ",Feed flow to the reactor,Temperature of the jacket\n" + FIRST + SECOND,
    "no units": HEADER + ",-,-\n" + FIRST + SECOND,
    "quotes after spaces": HEADER + f'"{TIMES[0]}", "1.5", "2500"\n , , \n' + SECOND,
    "totals": CLEAN + "Total,1.25,2503\n",
    "joined exports": HEADER + FIRST + HEADER + SECOND,
    "row count": CLEAN + "\n(2 rows affected)\n",
    "index": f",{HEADER}0,{FIRST}1,{SECOND}",
    "row numbers": f"No.,{HEADER}17,{FIRST}18,{SECOND}",
    "comments": f'note,{HEADER}"new batch,\nsee log",{FIRST},{SECOND}',
    "unnamed times": CLEAN.removeprefix("time"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(way):
    parsed = read(SAVED[way])
    assert parsed.table.tags == ("FI 1", "TI 2")
    assert parsed.table.values.tolist() == [[1.5, 2500], [-0.25, 3]]
    assert times_of(parsed) == TIMES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_lone_degree_sign_survives_every_encoding(encoding):
    assert read("time;T\n;°C\n2024-03-01;1".encode(encoding)).units == {"T": "°C"}


@pytest.mark.parametrize(
    ("text", "units"),
    [
        ("time,A,B\n,[kg/h],furlongs\n2024-03-01,1,2", {"A": "kg/h", "B": "furlongs"}),
        ("Tag,A1,B1\nTime,kPa,°C\n2024-03-01,1,2", {"A1": "kPa", "B1": "°C"}),
        ("time,A [bar],B (spare)\n2024-03-01,1,2", {"A [bar]": "bar"}),
        ("time,A,B\n2024-03-01,1 %,2", {"A": "%"}),
    ],
)
def test_units_are_kept(text, units):
    parsed = read(text)
    assert parsed.units == units
    assert parsed.table.values.tolist() == [[1, 2]]


def test_status_text_is_missing_and_counted():
    parsed = read("A,B,C\n1.5,Bad Input,#N/A\nI/O Timeout,2,#N/A\ninf,Tripped,\n")
    assert_array_equal(parsed.table.values, [[1.5, NAN, NAN], [NAN, 2, NAN], [NAN] * 3])
    assert parsed.status_counts == {
        "A": {"I/O Timeout": 1, "inf": 1},
        "B": {"Bad Input": 1, "Tripped": 1},
        "C": {"#N/A": 2},
    }


def test_a_text_column_is_no_tag_unless_the_monitor_knows_it():
    assert read("A,B\n1.5,Smith").ignored == {"B": "holds text, such as 'Smith'"}
    assert read("A,B\n1.5,Tripped", known_tags=("A", "B")).status_counts == {"B": {"Tripped": 1}}


def test_off_is_zero_for_a_pump_but_missing_for_a_flow():
    training = read("pump,flow\nON,2.5\noff,Off\nBad,3\n")
    assert_array_equal(training.table.values, [[1, 2.5], [0, NAN], [NAN, 3]])
    batch = read("pump,flow\nOFF,Off\n", training.dialect, known_tags=("pump", "flow"))
    assert_array_equal(batch.table.values, [[0, NAN]])


@pytest.mark.parametrize(
    "text",
    [
        "A,A Quality,B,B.quality\n1.5,Good,2,Good\n3,Bad,4,Good\n",
        "A,Quality,B,Quality\n1.5,192,2,192\n3,24,4,216\n",
    ],
)
def test_a_number_of_bad_quality_is_missing(text):
    table = read(text).table
    assert table.tags == ("A", "B")
    assert_array_equal(table.values, [[1.5, 2], [NAN, 4]])


def test_tags_that_only_sound_like_other_columns_stay_tags():
    table = read("P1,P1 Status,Quality,N,Run time,T\n1.5,ON,98.5,0.2,17,300\n2,OFF,97,0.1,18,301\n").table
    assert table.tags == ("P1", "P1 Status", "Quality", "N", "Run time", "T")
    assert table.times is None


@pytest.mark.parametrize("header", ["time,101,205", "0,1,2"])
def test_tags_may_be_numbered(header):
    assert read(f"{header}\n2024-03-01,7,8\n").table.tags == tuple(header.split(",")[1:])


def test_rows_of_mostly_text_are_still_data():
    assert read("who,mode,A\nSmith,Min,3\nJones,Max,4\n").table.values.tolist() == [[3], [4]]
    assert read("mode,A\nMin,3\nMax,4\n").table.values.tolist() == [[3], [4]]


@pytest.mark.parametrize("row", ["2024-03-01;1.234;0,5;;Bad;ON", '2024-03-01,"1,234",0.5,,1e999, 7'])
def test_a_row_reads_the_same_alone_as_among_others(row):
    header = row[10].join(["time", *"ABCDE"])
    alone, among = (read(f"{header}\n" + f"{row}\n" * count, blank_is_absent=True).table for count in (1, 3))
    assert alone.values[0, :2].tolist() == [1234, 0.5]
    assert_array_equal(alone.values[0], among.values[0])
    assert_array_equal(alone.delivered[0], among.delivered[0])


def test_names_come_back_as_the_monitor_spells_them():
    assert read(" fi  1 ,ti,TI\n1.5,2,3", known_tags=("FI 1", "TI", "ti")).table.tags == ("FI 1", "ti", "TI")
    assert read("STEP,A\n3,1.5", known_tags=("Step", "A")).table.tags == ("Step", "A")


@pytest.mark.parametrize("row", ["2024-03-01,,", "2024-03-01,Bad,#N/A"])
def test_a_row_with_nothing_in_it_is_a_table(row):
    assert_array_equal(read(f"time,A,B\n{row}\n").table.values, [[NAN, NAN]])


def test_blanks_are_absent_only_on_request():
    text = "time,A,B,C\n2024-03-01,,Bad,NaN\n2024-03-02,1, ,\n"
    assert read(text).table.delivered is None
    delivered = read(text, blank_is_absent=True).table.delivered
    assert delivered.tolist() == [[False, True, True], [True, False, False]]


def test_labels_are_text():
    parsed = read("A,Fault\n1.5,4.0\n2,007\n3,\n", label="fault")
    assert parsed.table.tags == ("A",)
    assert parsed.labels.tolist() == ["4", "007", ""]
    with pytest.raises(InvalidError, match=r"'class'.*'A', 'Fault'"):
        read("A,Fault\n1.5,4\n", label="class")


def test_a_comma_that_reads_both_ways_needs_the_option():
    text = "A;B\n1,234;5\n"
    with pytest.raises(InvalidError, match=r"'A'.*'1,234'.*`decimal=comma`"):
        read(text)
    assert read(text, decimal=",").table.values[0, 0] == 1.234
    assert read(text, decimal=".").table.values[0, 0] == 1234
    assert read(text + "1;0,5\n").table.values[0, 0] == 1.234


@pytest.mark.parametrize(
    ("batch", "time", "value"),
    [
        ("Zeit;A\n01.02.2024 06:00;1,234", "2024-02-01T06:00:00Z", 1.234),
        ("Zeit;A\n01.02.2024 06:00;1.234", "2024-02-01T06:00:00Z", 1234),
        ("Zeit;A\n2024-01-02 06:00;1.25", "2024-01-02T06:00:00Z", 1.25),
        ("time,A\n1/14/2024 6:00 PM,1.234", "2024-01-14T18:00:00Z", 1.234),
        (
            {"tags": ["A"], "timestamps": ["2024-01-02T06:00:00Z"], "rows": [["1.234"]]},
            "2024-01-02T06:00:00Z",
            1.234,
        ),
    ],
)
def test_what_training_settled_holds_for_batches_that_look_alike(batch, time, value):
    parsed = read(batch, read("Zeit;A\n13.01.2024 06:00;0,5\n").dialect, known_tags=("A",))
    assert (times_of(parsed), parsed.table.values.tolist()) == ([time], [[value]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("\n \n", "no rows"),
        (HEADER, "no rows"),
        ("time,who\n2024-03-01,Smith\n", "no numeric column.*'who'"),
        (FIRST + SECOND, "no header"),
        ("A,B,A\n1.5,2,3\n", "'A' appears 2 times"),
        (CLEAN + "2024-03-02,1\n", "row 3 has 2 cells"),
        (CLEAN + "2024-03-02,1,2,3\n", "row 3 has 4 cells"),
        (HEADER + "2024-03-02,1,5,2,5\n", "Column 4 has no name"),
        (CLEAN + ",1,2\n", "time is missing.*row 3"),
        ("A;B\n1,5;1\n2.5;1\n", "'A' mixes decimal marks"),
        (CLEAN.replace("2500", '"2500'), "quote in column 'TI 2', data row 1"),
        ("A\0,B\n1,2\n", "NUL"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, message):
    with pytest.raises(InvalidError, match=message):
        read(text)
