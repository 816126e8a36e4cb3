"""Columns that only count the rows or tell the time. Learnt as tags, they would soon raise an alarm."""

import re

import numpy as np

from eigenwatch.domain.clock import DAY, SECOND
from eigenwatch.domain.table import Floats, Times
from eigenwatch.tables.parsing import ENOUGH_ROWS
from eigenwatch.tables.roles import Role, hints_of_time, role_of

_UNITS_OF_TIME = (1e-3, 1, 1e3, SECOND, 60 * SECOND, 3600 * SECOND, DAY)  # in microseconds
# A part, its whole, and its first number.
_CALENDAR = (("m", "h", 0), ("h", "D", 0), ("D", "M", 1), ("M", "Y", 1))
_MOSTLY = 0.9  # a counter may skip, or start again


def is_counter(name: str, values: Floats, times: Times | None, leads: bool, is_key: bool = False) -> bool:
    """A ramp or a totaliser rises by amounts of its own, and is none. `leads`: no tag is to its left."""
    if not (np.abs(values) < 1e20).all():
        return False
    steps, are_whole = np.diff(values), not (values % 1).any()
    if are_whole and (is_key or role_of(name) is Role.COUNTER):  # then a few rows will do
        signs = np.sign(steps) if leads else steps
        if (signs == 1).all() or (signs == -1).all() or re.search("(?i)index|unnamed", name):
            return True  # a data frame's rows may be shuffled
    if len(values) < ENOUGH_ROWS or not steps.any():
        return False
    usual = np.median(steps)
    if are_whole and (leads or abs(usual) == 1) and usual and np.mean(steps == usual) >= _MOSTLY:
        return True
    if times is not None:
        return _tells_time(values, times)
    if hints_of_time((name,)) and (steps > 0).all():
        return True
    if leads and usual > 0 and np.mean(np.abs(steps - usual) < usual / 4) >= _MOSTLY:
        return True
    rises = steps[steps > 0]  # from zero on, as elapsed time does
    if steps.min() < 0 or len(rises) < ENOUGH_ROWS or not 0 <= values[0] <= rises.max():
        return False
    return bool((not are_whole or np.ptp(rises) == 0) if leads else np.allclose(steps, usual))


def _tells_time(values: Floats, times: Times) -> bool:
    """As time elapsed in any unit, to within half a row; or as the minute, hour, day or month."""
    slack, elapsed = np.median(np.abs(np.diff(times))) / 2, times - times[0]
    if any(np.abs((values - values[0]) * unit - elapsed).max() < slack for unit in _UNITS_OF_TIME):
        return True
    stamps = times.astype("M8[us]")
    return any(
        np.array_equal(
            values - first, (stamps.astype(f"M8[{part}]") - stamps.astype(f"M8[{whole}]")).view("i8")
        )
        for part, whole, first in _CALENDAR
    )


def may_count(values: Floats) -> list[int]:
    """The columns worth a closer look: a measurement turns round often, even in its first rows."""
    head = values[: 5 * ENOUGH_ROWS]
    turns = np.minimum((head[1:] > head[:-1]).sum(axis=0), (head[1:] < head[:-1]).sum(axis=0))
    return [int(at) for at in np.flatnonzero(4 * turns < len(head))] if len(head) >= ENOUGH_ROWS else []
