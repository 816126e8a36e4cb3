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


def spelt(pattern, times=TIMES):
    return [time.strftime(pattern) for time in times]


def assert_times(parsed, times):
    assert (parsed.table.tags, times_of(parsed)) == (("A",), spelt("%Y-%m-%dT%H:%M:%SZ", times))


THROUGH_NOON = [time - timedelta(hours=9) for time in TIMES]


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("morning", "afternoon"),
    [
        ("{} π.μ.", "{} μ.μ."),
        ("{} ص", "{} م"),
        ("ÖÖ {}", "ÖS {}"),
        ("{} पूर्वाह्न", "{} अपराह्न"),
        ("{} a", "{} p"),
    ],
)
def test_noon_shows_which_word_means_morning(morning, afternoon, direction):
    times = THROUGH_NOON[::direction]
    clocks = [(morning if time.hour < 12 else afternoon).format(f"{time:%I:%M}") for time in times]
    trained = read(csv(x=spelt("%Y/%m/%d", times), y=clocks, A=NOISE))
    assert_times(trained, times)
    assert_times(batch(stamped("2024/01/13 " + afternoon.format("6:00")), trained), [EVENING])


@pytest.mark.parametrize(
    ("stamps", "message"),
    [
        (spelt("%Y-%m-%d %I:%M م"), "morning or afternoon"),
        (spelt("%Y-%m-%d %I:%M", THROUGH_NOON), "from 12 back to 1"),
        (spelt("%y%m%d%H%M%S"), "not a time"),
        (spelt("%d%m%Y %H%M%S"), "not a time"),
    ],
)
def test_times_that_leave_a_doubt_are_refused(stamps, message):
    with pytest.raises(InvalidError, match=message):
        read(csv(x=stamps, A=NOISE))


@pytest.mark.parametrize(
    "patterns",
    [
        "%Y%m%d|%H:%M",
        "%Y%m%d|%-H%M",
        "%d.%m.%Y|%-H%M%S",
        "%d.%m.%Y|%H.%M.%S",
        "%Y|%b|%d|%H|%M",
        "%H|%M|%d|%m|%Y",
        "%m/%d/%Y|%I:%M:%S|%p",
        "%y年%m月%d日 %H:%M",
        "２０２４／%m／%d %H：%M",
        "%d de enero de %Y %H:%M",
        "DT#%Y-%m-%d-%H:%M:%S",
    ],
)
def test_a_time_is_read_from_any_parts_and_so_is_one_row_later(patterns):
    times = [time - timedelta(hours=9 if "%p" in patterns else 18) for time in TIMES]
    columns = {f"x{at}": spelt(pattern, times) for at, pattern in enumerate(patterns.split("|"))}
    header, _, second, *_ = (text := csv(**columns, A=NOISE)).splitlines()
    assert_times(trained := read(text), times)
    assert_times(batch(f"{header}\n{second}", trained), times[1:2])


def test_a_spreadsheets_days_are_times_under_any_heading():
    assert_times(read(csv(x=45304.75 + ROWS / 144, A=NOISE)), TIMES)


@pytest.mark.parametrize(
    "columns",
    [
        {"X": NOISE.cumsum().astype(int), "t": TIMES, "A": NOISE},
        {"X": (NOISE % 2).cumsum().round(3), "A": NOISE},
        {"A": NOISE, "X": ROWS / 2},
    ],
    ids=["a database's key", "uneven elapsed time", "elapsed time at the end"],
)
def test_a_key_or_elapsed_time_is_no_tag_and_that_is_said(columns):
    parsed = read(csv(**columns))
    assert (parsed.table.tags, "'X'" in parsed.warnings[0]) == (("A",), True)


@pytest.mark.parametrize("elapsed", [{}, {"s": ROWS // 2 * 10}])
def test_names_that_take_turns_without_dates_do_not_become_one_tag(elapsed):
    with pytest.raises(InvalidError, match="row per reading"):
        read(csv(**elapsed, wer=["p", "q"] * 15, was=NOISE))


def test_a_k_multiplies_among_plain_numbers_and_is_kelvin_otherwise():
    assert read("time,A,B\n2024-01-13,970,300 K\n2024-01-14,1.2 K,301 K").table.values.tolist() == [
        [970, 300],
        [1200, 301],
    ]


def test_readings_that_gave_way_are_counted():
    assert read("tag,time,value\nA,2024-03-01,1\nA,2024-03-01,2\n").overwritten == 1
