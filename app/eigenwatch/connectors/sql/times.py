"""Times as a historian keeps them: with an offset, by the local clock, or counted from 1970."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from eigenwatch.connectors.sql.options import Options
from eigenwatch.domain import clock
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Times

_UNITS = {"s": clock.SECOND, "ms": 1000, "us": 1}
_MARGIN = clock.SECOND  # so that it does not matter whether the query writes < or <=


def bounds(options: Options, span: Span) -> dict[str, datetime | int]:
    """The query's parameters, which cover the span. An hour that autumn repeats is asked for whole."""
    start, end = span.start - _MARGIN, span.end + _MARGIN
    if options.time_unit:
        return {"start": start // _UNITS[options.time_unit], "end": end // _UNITS[options.time_unit] + 1}
    first, last = (clock.to_datetime(at).astimezone(options.zone) for at in (start, end))
    return {
        "start": first.replace(tzinfo=None) - _repeated_for(first),
        "end": last.replace(tzinfo=None) + _repeated_for(last),
    }


def touches_repeated_hour(options: Options, span: Span) -> bool:
    ends = (span.start - _MARGIN, span.end + _MARGIN)
    return any(_repeated_for(clock.to_datetime(at).astimezone(options.zone)) for at in ends)


def read_times(options: Options, cells: Sequence[Any], series: Sequence[Any]) -> Times:
    """`series` says whose each row is.

    A local time that occurs twice is the second once its series has shown it, or a later one, before.
    """
    times, passed, gone_back = np.empty(len(cells), np.int64), dict[Any, datetime](), set()
    known = {cell: _read(options, cell) for cell in set(cells)}
    for row, cell in enumerate(cells):
        times[row], moment, shift = known[cell]
        if moment and shift:
            key = series[row], moment.date()
            if key in passed and moment < passed[key]:
                gone_back.add(key)
            if key in gone_back or passed.get(key) == moment:
                times[row] += shift // clock.MICROSECOND
            passed[key] = moment
    return times


def _read(options: Options, cell: Any) -> tuple[int, datetime | None, timedelta | None]:
    """The instant; and of a local time also the clock's reading, and how much later that comes again."""
    try:
        if options.time_unit:
            return round(cell * _UNITS[options.time_unit]), None, None
        moment = cell if isinstance(cell, datetime) else datetime.fromisoformat(cell)
    except (TypeError, ValueError):
        raise InvalidError(
            f"The column `time` holds {str(cell)[:40]!r}. Select a date with a time, or a number with the "
            "key `time_unit`."
        ) from None
    if moment.tzinfo:
        return clock.from_datetime(moment), None, None
    return options.instant(moment), moment, _repeated_for(moment.replace(tzinfo=options.zone))


def _repeated_for(moment: datetime) -> timedelta:
    """By how much the clocks go back, if this is a time that they show twice."""
    first, second = (moment.replace(fold=fold).utcoffset() or timedelta() for fold in (0, 1))
    return max(first - second, timedelta())
