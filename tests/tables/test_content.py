"""What a column is, told by its cells; and what must not be mistaken for it."""

from datetime import datetime, timedelta
from io import BytesIO

import numpy as np
import openpyxl
import pytest
import xlwt
from numpy.testing import assert_array_equal
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from pydantic import ValidationError

from eigenwatch.domain.errors import EigenwatchError, InvalidError
from eigenwatch.tables import ReadOptions
from tests.tables.helpers import NAN, read, stamped, times_of

ROWS = np.arange(30)
EVENING = datetime.fromisoformat("2024-01-13 18:00")
TIMES = [EVENING + timedelta(minutes=10 * row) for row in range(30)]
NOISE = np.random.default_rng(0).normal(50, 2, 30).round(2)


def csv(**columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join(",".join(map(str, row)) for row in [columns, *rows])


def batch(text, trained):
    return read(text, trained.dialect, known_tags=trained.table.tags)


@pytest.mark.parametrize(
    "cells",
    [ROWS + 7, 100 - ROWS, ROWS % 20, ROWS * 600, (ROWS / 6).round(2), [time.hour for time in TIMES]],
    ids=["up", "down", "again", "seconds", "hours", "hour of day"],
)
def test_a_column_that_counts_or_tells_the_time_is_no_tag_and_that_is_said(cells):
    text = csv(t=TIMES, A=NOISE, X=cells)
    trained = read(text)
    assert (trained.table.tags, list(trained.ignored)) == (("A",), ["X"])
    assert "'X'" in trained.warnings[0]
    assert batch("time,A,X\n2024-02-01,1.5,9\n", trained).table.tags == ("A",)
    assert read(text, value_column="X").table.tags == read(text, known_tags=("X",)).table.tags == ("A", "X")


@pytest.mark.parametrize("cells", [20 + ROWS / 2, NOISE.cumsum(), NOISE.cumsum().round() + 1.7e9, ROWS // 9])
def test_a_ramp_or_a_totaliser_is_a_tag(cells):
    assert read(csv(t=TIMES, A=NOISE, X=cells)).table.tags == ("A", "X")


@pytest.mark.parametrize(
    "stamp",
    [
        "2024年1月13日(土) 18時00分",
        "2024. 1. 13. 오후 6:00:00",
        "13 tháng 1 năm 2024 18:00",
        "2024_01_13_18_00_00",
        "2024:01:13 18:00:00",
        "13 01 2024 18h00",
        "13.01.2024 г. 18:00",
        "18:00:00 13/01/2024",
        "Sat Jan 13 18:00:00 2024",
        "samedi 13 janvier 2024 18:00 Uhr",
        "2024-01-13T19:00:00+01:00[Europe/Paris]",
        "2024011318",
    ],
)
def test_a_date_is_its_numbers(stamp):
    assert times_of(read(stamped(stamp))) == ["2024-01-13T18:00:00Z"]


@pytest.mark.parametrize("stamp", ["13 января 2024 18:00", "2024-W02-6", "2024-01-13 6:00 chiều"])
def test_what_looks_like_a_time_and_cannot_be_read_is_refused(stamp):
    with pytest.raises(InvalidError, match="'X'"):
        read(f"X;A\n{stamp};1.5\n")


def test_a_word_beside_the_clock_is_harmless_once_the_afternoon_has_shown_it():
    trained = read(stamped("13.01.2024 18:00 Uhr"))
    assert times_of(batch(stamped("14.01.2024 06:00 Uhr"), trained)) == ["2024-01-14T06:00:00Z"]


def test_readings_that_share_no_times_are_told_apart_by_their_names():
    table = read(csv(wer=["p", "q"] * 15, wann=TIMES, was=NOISE)).table
    assert table.tags == ("p", "q")
    assert_array_equal(table.values[:2], [[NOISE[0], NAN], [NAN, NOISE[1]]])
    assert read(csv(wer=["p"] * 15 + ["q"] * 15, wann=TIMES, was=NOISE)).table.tags == ("was",)


@pytest.mark.parametrize("times", [[*range(15)] * 2, ["2024-01-13"] * 30], ids=["elapsed", "coarse"])
def test_a_name_beside_times_that_only_happen_to_repeat_is_text(times):
    table = read(csv(time=times, product=["p"] * 15 + ["q"] * 15, A=NOISE)).table
    assert (table.tags, len(table)) == (("A",), 30)


def test_options_name_the_tag_and_value_columns():
    text = "x,y,z,t\n7,1.5,2.5,2024-01-13\n"
    table = read(text, tag_column="x", value_column="z").table
    assert (table.tags, table.values.tolist()) == (("7",), [[2.5]])
    assert read(text, tag_column="x").table.tags == ("7 y", "7 z")
    with pytest.raises(InvalidError, match="`tag_column` names 'w'"):
        read(text, tag_column="w")


def test_a_prefix_is_converted_to_the_unit_of_training_and_another_unit_is_missing():
    trained = read("time,P\n2024-01-13,1.2 kW\n2024-01-14,970 W\n")
    assert (trained.table.values.tolist(), trained.units) == ([[1200], [970]], {"P": "W"})
    parsed = batch("time,P\n2024-01-15,5.0 kW\n2024-01-16,3 bar\n", trained)
    assert_array_equal(parsed.table.values, [[5000], [NAN]])
    assert parsed.status_counts == {"P": {"3 bar": 1}}


def test_two_words_keep_the_meaning_that_training_gave_them():
    trained = read(csv(t=TIMES, A=NOISE, P=["停止"] * 5 + ["運転"] * 25))
    assert batch("t,A,P\n2024-02-01,1.5,停止\n", trained).table.values.tolist() == [[1.5, 0]]


def test_an_encoding_is_named_and_never_overrules_unicode():
    for body in ("Расход\n1.5".encode(each) for each in ("cp1251", "utf-8", "utf-16")):
        assert read(body, encoding="windows-1251").table.tags == ("Расход",)
    with pytest.raises(InvalidError, match="`encoding`"):
        read(b"\x81 \n1.5", encoding="gbk")


@pytest.mark.parametrize("name", ["klingon", "base64", "punycode", "unicode_escape", "a\0"])
def test_only_a_code_page_is_an_encoding(name):
    with pytest.raises(ValidationError, match="code page"):
        ReadOptions(encoding=name)


def as_xls(rows, from_1904=False):
    workbook = xlwt.Workbook()
    workbook.dates_1904, sheet = from_1904, workbook.add_sheet("Data")
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            is_date = isinstance(cell, datetime)
            sheet.write(
                row, column, cell, xlwt.easyxf(num_format_str="M/D/YY h:mm" if is_date else "General")
            )
    workbook.save(sink := BytesIO())
    return sink.getvalue()


@pytest.mark.parametrize("stamp", [EVENING, 45304.75 - 1462])
def test_a_workbook_may_count_its_days_from_1904(stamp):
    rows, workbook = [["Date", "A"], [stamp, 1.5]], openpyxl.Workbook()
    workbook.epoch = CALENDAR_MAC_1904
    for row in rows:
        workbook.active.append(row)
    workbook.save(new := BytesIO())
    for body in (new.getvalue(), as_xls(rows, from_1904=True)):
        assert times_of(read(body)) == ["2024-01-13T18:00:00Z"]


def test_an_old_workbook_is_read_and_a_damaged_one_refused():
    body = as_xls([["Date", "A"], [45304.75, 1.5]])
    assert times_of(read(body)) == ["2024-01-13T18:00:00Z"]
    with pytest.raises(EigenwatchError, match="workbook"):
        read(body[:600])
