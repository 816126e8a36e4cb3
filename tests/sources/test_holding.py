"""Sample and hold, against a reading-by-reading account of the same."""

import math
from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from eigenwatch.domain.span import Span
from eigenwatch.monitoring.sources.changes import Changes, Hold, Standing, Unit
from eigenwatch.monitoring.sources.checkpoint import Checkpoint

TAGS = ("a", "b")


def cells(pieces, period):
    """{(time, tag): value} of what has a value. Between two pieces the state is stored and read again."""
    standing, found = Standing(), {}
    for piece in pieces:
        hold = Hold(standing, piece)
        table = hold.rows(TAGS, [Unit(TAGS, period)])
        for row, column in zip(*np.nonzero(~np.isnan(table.values)), strict=True):
            found[int(table.times[row]), table.tags[column]] = table.values[row, column]
        standing = Checkpoint.read(Checkpoint(standing=hold.after()).position).standing
    return found


@given(
    st.lists(
        st.tuples(st.sampled_from(TAGS), st.integers(-5, 60), st.sampled_from([1.0, 2.0, 3.0, math.nan]))
    ),
    st.sets(st.integers(1, 49)),
    st.integers(1, 7),
    st.integers(0, 9),
)
def test_rows_do_not_depend_on_how_the_readings_are_cut(readings, cuts, period, early):
    """Readings may come `early`, ahead of their span."""
    readings.sort(key=lambda reading: reading[1])
    pieces = [
        Changes.of(
            [r for r in readings if (not start or start <= r[1] - early) and r[1] - early < end],
            Span(start, end - 1),
        )
        for start, end in pairwise([0, *sorted(cuts), 50])
    ]
    expected = {}
    for time in range(0, 50, period):
        last = {tag: value for tag, read_at, value in readings if read_at <= time}
        expected |= {(time, tag): value for tag, value in last.items() if not math.isnan(value)}
    assert cells(pieces, period) == expected
    assert cells(Changes.of(readings, Span(0, 49)).parts(early + 1), period) == expected


def test_nothing_is_held_over_a_time_in_which_the_source_was_away():
    before = Changes.of([("a", 0, 1), ("b", 0, 2)], Span(0, 10))
    back = Changes.of([("a", 0, 1)], Span(30, 30))
    assert cells([before, back], 10) == {(0, "a"): 1, (0, "b"): 2, (10, "a"): 1, (10, "b"): 2, (30, "a"): 1}


def test_a_late_reading_corrects_the_rows_since_its_time():
    first, late = Changes.of([("a", 0, 1)], Span(0, 20)), Changes.of([("a", 5, 7)], Span(5, 30))
    assert cells([first, late], 10) == {(0, "a"): 1, (10, "a"): 7, (20, "a"): 7, (30, "a"): 7}


def test_a_silent_unit_is_not_kept_alive_by_another_nor_by_the_tag_that_they_share():
    units = [Unit((f"{name} flow", f"{name} setpoint", "weather"), 10) for name in ("live", "dead")]
    tags = tuple(sorted({tag for unit in units for tag in unit.tags}))
    readings = [(tag, 0, 1) for tag in tags]
    readings += [(tag, time, 2) for tag in ("live flow", "weather") for time in range(20, 100, 20)]
    table = Hold(Standing(), Changes.of(readings, Span(0, 99))._replace(max_silence=30)).rows(tags, units)
    held_until = {tag: table.times[~np.isnan(table.values[:, at])].max() for at, tag in enumerate(tags)}
    assert held_until == {tag: 30 if tag.startswith("dead") else 90 for tag in tags}
