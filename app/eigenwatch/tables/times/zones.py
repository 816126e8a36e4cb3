"""Local times to UTC, through both clock changes."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np

from eigenwatch.domain.clock import DAY, EPOCH, MICROSECOND
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.table import Flags, Indices, Times
from eigenwatch.tables.parsing import Parsing
from eigenwatch.tables.times.utc import format_times


def to_utc(wall: Times, zone: str, parsing: Parsing, series: Indices | None = None) -> Times:
    """The instants at which clocks in `zone` showed these times.

    An autumn hour shows twice, and only the order of the rows tells which is meant. Where rows of several
    tags are mixed, `series` says whose each is.
    """
    first, second = _by_both_offsets(wall, ZoneInfo(zone))
    if (skipped := first > second).any():
        row = int(skipped.argmax())
        raise InvalidError(
            f"The time {_spell(wall[row])} in data row {row + 1:,} does not exist in {zone}: the clocks "
            "skipped it. If the logger ignores daylight saving, set `timezone` to a fixed one, "
            "such as Etc/GMT-1 for UTC+1."
        )
    repeated = first < second
    if not repeated.any():
        return first
    times, days = first.copy(), wall // DAY
    series = np.zeros(len(wall), np.intp) if series is None else series
    for each in np.unique(series[repeated]):
        rows = np.flatnonzero(series == each)
        if _is_newest_first(wall[rows], second[rows] - first[rows]):
            rows = rows[::-1]
        for day in np.unique(days[rows][repeated[rows]]):
            inside = repeated[rows] & (days[rows] == day)
            hour = rows[inside]
            later = _second_pass(first[hour], second[hour], not inside[0], not inside[-1], parsing)
            times[hour[later]] = second[hour[later]]
    return times


def _by_both_offsets(wall: Times, zone: ZoneInfo) -> tuple[Times, Times]:
    """Each time by the offset before a clock change, and by that after it. Mostly the two are equal."""

    def offsets(times: Times, fold: int) -> Times:
        clocks = (EPOCH + timedelta(microseconds=time) for time in times.tolist())
        found = (zone.utcoffset(clock.replace(tzinfo=None, fold=fold)) or timedelta() for clock in clocks)
        return np.array([offset // MICROSECOND for offset in found], dtype=np.int64)

    # Only a day that ends on another offset than it began needs asking row by row.
    days, day_of = np.unique(wall // DAY * DAY, return_inverse=True)
    at_start, at_end = offsets(days, 0), offsets(days + DAY - 1, 1)
    first = wall - at_start[day_of]
    second = first.copy()
    if (changing := (at_start != at_end)[day_of]).any():
        times, time_of = np.unique(wall[changing], return_inverse=True)
        first[changing], second[changing] = ((times - offsets(times, fold))[time_of] for fold in (0, 1))
    return first, second


def _is_newest_first(wall: Times, shifts: Times) -> bool:
    steps, shift = np.diff(wall), np.minimum(shifts[1:], shifts[:-1])
    # Inside the repeated hour, 02:55 → 02:00 is five minutes on, and 02:00 → 02:55 may be five back.
    steps = np.where(2 * steps <= -shift, steps + shift, np.where(2 * steps > shift, steps - shift, steps))
    return bool(np.sign(steps).sum() < 0)


def _second_pass(first: Times, second: Times, led_in: bool, led_out: bool, parsing: Parsing) -> Flags:
    """Which rows of one repeated hour, oldest first, came after the clocks went back."""
    position, steps = np.arange(len(first)), np.diff(first)
    (backward,) = np.nonzero(steps < 0)
    if len(backward) > 1:
        raise InvalidError(
            f"The rows around {format_times(second[:1])[0]}, when the clocks went back, are out of order, so "
            "the two passes of that hour cannot be told apart. Sort the rows by time, or write times in UTC."
        )
    if len(backward) == 1:
        return np.asarray(position > backward[0])
    if len(first) % 2 == 0 and not steps[::2].any() and steps[1::2].all():  # every time is there twice
        return np.asarray(position % 2 == 1)

    after = parsing.after
    if led_in or led_out:
        later = not led_in
    elif after is None:
        later = False
        parsing.warn("The times lie in the hour that autumn repeats, and were read as its first pass.")
    elif first[0] <= after <= first[-1] or second[0] <= after <= second[-1]:  # some rows are sent again
        later = after >= second[0]
    else:
        later = abs(second[0] - after) <= abs(first[0] - after)
    return np.full(len(first), later)


def _spell(wall: int) -> str:
    return format_times([wall])[0].removesuffix("Z")
