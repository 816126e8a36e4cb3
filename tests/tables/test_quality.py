"""Quality columns in each historian's spelling."""

import numpy as np
import pytest

from eigenwatch.domain.errors import InvalidError
from tests.tables.helpers import as_arrow, as_parquet, as_xlsx, read

SPELLINGS = [
    ("G", "B"),
    ("0xC0", "0x00"),
    (0, 2147483648),
    (0, -2147483648),
    (100, 0),
    (1, 0),
    ("Gut", "Schlecht"),
]


def wide(qualities, name="T0.Quality"):
    return f"T0,{name},T1\n" + "".join(f"1.5,{quality},2.5\n" for quality in qualities)


def long(qualities):
    rows = (f"T0,2024-03-01 {row // 60:02}:{row % 60:02},1.5,{cell}\n" for row, cell in enumerate(qualities))
    return "tag,time,value,quality\n" + "".join(rows)


def missing(parsed):
    return np.flatnonzero(np.isnan(parsed.table.values[:, 0])).tolist()


@pytest.mark.parametrize("layout", [wide, long])
@pytest.mark.parametrize(("good", "bad"), SPELLINGS)
def test_a_bad_reading_is_missing_in_training_and_alone_in_a_batch(layout, good, bad):
    training = read(layout([good] * 10 + [bad] + [good] * 140))
    assert "T0.Quality" not in training.table.tags
    assert missing(training) == [10]
    for cell, expected in ((good, []), (bad, [0])):
        assert missing(read(layout([cell]), training.dialect, known_tags=training.table.tags)) == expected


@pytest.mark.parametrize("name", ["T0 Quality", "T0 Status"])
@pytest.mark.parametrize("word", ["Fault", "Suspect", "Substituted", "Schlecht", "Never seen"])
def test_a_column_that_training_took_for_a_quality_stays_one(name, word):
    dialect = read(wide(["Good"] * 3, name)).dialect
    assert missing(read(wide([word], name), dialect, known_tags=("T0", "T1"))) == [0]


def test_a_column_that_training_took_for_no_quality_stays_none():
    dialect = read(wide(["Filling", "Maintenance", "Draining"], "T0 Status")).dialect
    assert missing(read(wide(["Maintenance"], "T0 Status"), dialect, known_tags=("T0", "T1"))) == []


@pytest.mark.parametrize("codes", [[100, 0, 100], [3] * 150 + [0]])
def test_codes_of_unknown_meaning_do_not_become_a_tag(codes):
    with pytest.raises(InvalidError, match=r"'T0.Quality'.*`good_quality`"):
        read(wide(codes))
    assert missing(read(wide(codes), good_quality=codes[0])) == [codes.index(0)]


@pytest.mark.parametrize(
    ("name", "cells"), [("Quality", [3, 5, 8]), ("Quality", [0, 1]), ("T0 Status", [0, 100])]
)
def test_a_grade_or_a_state_stays_a_tag(name, cells):
    assert name in read(wide(cells, name)).table.tags


@pytest.mark.parametrize("word", ["Bueno", "Bad"])
def test_training_on_no_good_reading_names_the_column_and_a_feed_goes_on(word):
    with pytest.raises(InvalidError, match=rf"'quality' marks no reading as good, but says '{word}'"):
        read(long([word] * 30))
    dialect = read(long(["Good"] * 30)).dialect
    assert len(missing(read(long([word] * 30), dialect, known_tags=("T0",)))) == 30


# Good and not good, from OPC 10000-4, OPC DA 3.0, PROFIBUS PA, Ignition 7 and Telegraf's OPC UA input.
UA = [0, 0x00960000, 0x00000402, 0x002F0000, 0x00000480, 0x00A70500], [0x80000000, 0x40900000, 0x808C0402]
DA = [0xC0, 0xD8, 0x01C0, 0x80C3, 0x80], [0, 0x18, 0x40, 0x0100, 0x0400, 0x0154]
STANDARDS = {
    "UA": UA,
    "UA in hex": [[f"0x{code:08X}" for code in codes] for codes in UA],
    "UA with signs": (UA[0], [-2147483648, -2138307582]),
    "UA with thousands": (["0", "9 830 400", "1.026"], ["2.147.483.648"]),
    "UA without a 0": ([0x402], [0x80000000]),
    "DA": DA,
    "DA with signs": ([-32576, 448], [-32768, 0, -1]),
    "DA with a high byte": ([0x01C0], [0x0100, 0]),
    "Siemens": (["16#80"], ["16#00", "16#4C"]),
    "Ignition": ([192], [404, 410, 500]),
    "names": (["GoodLocalOverride", "Good_Clamped"], ["UncertainLastUsableValue", "Bad (0x0)", "Not Good"]),
    "Telegraf": (
        ["OK (0x0)", "OK\u00a0(0x0)", "The operation succeeded. StatusGood (0x0)"],
        ["The operation failed. StatusBad (0x80000000)", "StatusUncertainSubNormal (0x40950000)"],
    ),
}


def as_rows(columns):
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def as_csv(columns):
    return "".join(",".join(map(str, row)) + "\n" for row in as_rows(columns))


def as_records(columns):
    return {"samples": [{"values": dict(zip(columns, row, strict=True))} for row in as_rows(columns)[1:]]}


def as_matrix(columns):
    return {"tags": list(columns), "rows": as_rows(columns)[1:]}


def beside(name):
    return lambda cells: {"T0": [1.5] * len(cells), name: cells}


def below(cells):
    times = [1_700_000_000 + row for row in range(len(cells))]
    return {"tag": ["T0"] * len(cells), "time": times, "value": [1.5] * len(cells), "StatusCode": cells}


@pytest.mark.parametrize("standard", STANDARDS)
@pytest.mark.parametrize(
    ("layout", "write"),
    [
        (beside("T0.Quality"), as_csv),
        (beside("T0.StatusCode"), as_arrow),
        (beside("T0 Quality"), lambda columns: as_xlsx(as_rows(columns))),
        (beside("T0_quality_code"), as_records),
        (beside("T0.Quality"), as_matrix),
        (below, as_csv),
        (below, as_parquet),
    ],
)
def test_only_readings_that_are_not_good_are_missing_however_a_feed_is_cut(standard, layout, write):
    good, bad = STANDARDS[standard]
    training = read(write(layout([*good, *bad])))
    assert training.table.tags == ("T0",)
    assert missing(training) == list(range(len(good), len(good) + len(bad)))
    for cell in [*good, *bad]:
        alone = read(write(layout([cell])), training.dialect, known_tags=("T0",))
        assert (alone.table.tags, missing(alone)) == (("T0",), [0] * (cell in bad))


@pytest.mark.parametrize("name", ["StatusCode", "T0.StatusCode"])
def test_a_status_code_that_was_always_good_in_training_is_a_quality(name):
    training = read(wide([0] * 3, name))
    assert training.table.tags == ("T0", "T1")
    assert missing(read(wide([0x80000000], name), training.dialect, known_tags=("T0", "T1"))) == [0]


def test_a_long_json_matrix_of_numbers_has_qualities_too():
    assert missing(read(as_matrix(beside("T0.Quality")([0] + [192] * 3000)))) == [0]


def test_small_codes_stay_bad_where_0_is_good():
    assert missing(read(long([0, 1, 16, 0x402]), good_quality=0)) == [1, 2]


def test_a_sensor_that_is_dead_throughout_does_not_make_0_the_good_code():
    values = read("A,A.Quality,B,B.Quality\n" + "1.5,0,2.5,192\n" * 150).table.values
    assert np.isnan(values).sum(axis=0).tolist() == [150, 0]


@pytest.mark.parametrize("rows", [1, 150])
def test_the_length_of_a_live_batch_decides_nothing(rows):
    dialect = read(wide(["Filling", "Draining"], "T0 Status")).dialect
    assert missing(read(wide(["Maintenance"] * rows, "T0 Status"), dialect, known_tags=("T0", "T1"))) == []
    with pytest.raises(InvalidError, match="good_quality"):
        read(long([0] * rows), dialect, known_tags=("T0",))
