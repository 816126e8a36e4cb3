"""Quality columns in each historian's spelling."""

import numpy as np
import pytest

from eigenwatch.errors import InvalidError
from tests.tables.helpers import read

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
