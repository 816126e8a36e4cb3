"""A column of time stamps, as text or as numbers, to instants."""

import re
from collections.abc import Sequence

import numpy as np

from eigenwatch.domain.clock import DAY, SECOND
from eigenwatch.domain.table import Flags, Floats, Indices, Times
from eigenwatch.tables.names import quote
from eigenwatch.tables.parsing import Parsing
from eigenwatch.tables.times.dates import parse_dates, unreadable_time
from eigenwatch.tables.times.utc import EARLIEST, LATEST, in_range, parse_rfc_3339
from eigenwatch.tables.times.zones import to_utc

_EARLIEST_EPOCH = 3e8  # seconds, in 1979; smaller numbers count rows or elapsed time
_SPREADSHEET_DAYS = (25_569, 73_051)  # 1970 and 2100, counted from 1900
_DAYS_BEFORE_1904 = 1462
_COMPACT = re.compile(r"(19[7-9]|20\d)\d(\d{4}|(0[1-9]|1[0-2])[0-3]\d[0-2]\d|\d{8}|\d{10})")
_OFFSET_IN_NAME = re.compile(r"(?:utc|gmt)(?: ?([-+])([01]?\d):?([0-5]\d)?)?", re.IGNORECASE)


def times_from_texts(
    texts: Sequence[str], column: str, parsing: Parsing, series: Indices | None = None
) -> Times:
    if (times := parse_rfc_3339(texts)) is not None:
        return times
    return finish_times(*parse_dates(texts, column, parsing), column, parsing, series)


def times_from_numbers(
    numbers: Floats, column: str, parsing: Parsing, series: Indices | None = None
) -> Times | None:
    """Epoch times in any unit, 20240113060000, or spreadsheet days. None for numbers that only count."""
    if not (finite := np.abs(numbers) < 1e20).all():
        row = int(finite.argmin())
        raise unreadable_time("" if np.isnan(numbers[row]) else numbers[row], row, column)
    low, high, whole = numbers.min(), numbers.max(), not (numbers % 1).any()
    if whole and _COMPACT.fullmatch(f"{low:.0f}") and _COMPACT.fullmatch(f"{high:.0f}") and high < 2 * low:
        return times_from_texts([f"{number:.0f}" for number in numbers], column, parsing, series)
    if _SPREADSHEET_DAYS[0] < low and high < _SPREADSHEET_DAYS[1] and _counts_days(numbers, column, parsing):
        days = numbers - _SPREADSHEET_DAYS[0] + _DAYS_BEFORE_1904 * parsing.days_from_1904
        return finish_times(
            np.rint(days * (DAY / 1000)).astype(np.int64) * 1000, True, column, parsing, series
        )
    if high < _EARLIEST_EPOCH:
        return None
    per_second = next(unit for unit in (1e9, 1e6, 1e3, 1) if high >= _EARLIEST_EPOCH * unit)
    if not (
        fits := (numbers >= _EARLIEST_EPOCH * per_second) & (numbers <= LATEST / SECOND * per_second)
    ).all():
        row = int(fits.argmin())
        raise unreadable_time(f"{numbers[row]:.15g}", row, column)
    return np.rint(numbers * (SECOND / per_second)).astype(np.int64)


def _counts_days(numbers: Floats, column: str, parsing: Parsing) -> bool:
    """Elapsed seconds pass through the same range, but mostly in whole steps, and not as a "date"."""
    if re.search("(?i)dat|stamp", column):
        return True
    if re.search(r"(?i)elapsed|sec|min|[\W_]m?s\b", column) or not (numbers % 1).any():
        return False
    parsing.warn(f"The numbers in column {quote(column)} were read as a spreadsheet's dates.")
    return True


def finish_times(
    times: Times, local: Flags | bool, column: str, parsing: Parsing, series: Indices | None = None
) -> Times:
    """Check the years, and move the times that are `local` to UTC."""
    if not in_range(times):
        row = int(((times < EARLIEST) | (times > LATEST)).argmax())
        raise unreadable_time(np.datetime64(int(times[row]), "us"), row, column)
    zone = parsing.dialect.timezone
    if named := _OFFSET_IN_NAME.search(column):
        sign, hours, minutes = named.groups("0")
        return times - local * int(f"{sign}1") * (60 * int(hours) + int(minutes)) * 60 * SECOND
    if zone is None or not np.any(local):
        return times
    rows = np.broadcast_to(local, times.shape)
    times = times.copy()
    times[rows] = to_utc(times[rows], zone, parsing, None if series is None else series[rows])
    return times
