"""Options as Python has them, to the API's query."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from eigenwatch.domain.errors import InvalidError
from eigenwatch.frames.zones import Zone

_QUERY_NAMES = {"start": "from", "end": "to", "failures": "failure"}
_PERIODS = {"failure", "include", "omit"}
_TAGS = {"tag", "exclude", "context", "outputs"}


def query_of(options: Mapping[str, Any], zone: Zone) -> dict[str, Any]:
    query: dict[str, Any] = {}
    for option, value in options.items():
        name = _QUERY_NAMES.get(option, option)
        if value is None:
            continue
        if name in ("from", "to"):
            query[name] = zone.spell(value, option, is_end=name == "to")
        elif name in _PERIODS:
            query[name] = [
                f"{zone.spell(start, option, is_end=False)}/{zone.spell(end, option, is_end=True)}"
                for start, end in _periods(value, option)
            ]
        elif name in _TAGS:
            query[name] = [tag_name(tag) for tag in (value if _is_several(value) else [value])]
        elif name in ("time_column", "tag_column", "value_column"):
            query[name] = tag_name(value)
        else:
            query[name] = value.total_seconds() if isinstance(value, timedelta) else value
    return query


def tag_name(label: Any) -> str:
    """Of a column. The levels of a label such as ("P01", "flow") are joined by dots."""
    return ".".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _periods(given: Any, option: str) -> list[tuple[Any, ...]]:
    """From one period, several, or a data frame of two columns."""
    if hasattr(given, "itertuples"):
        given = given.itertuples(index=False, name=None)
    periods = [_ends(each) for each in (given if _is_several(given) else [given])]
    if [len(ends) for ends in periods] == [1, 1] and isinstance(given, tuple):
        return [given]
    for ends in periods:
        if len(ends) != 2:
            raise InvalidError(
                f"`{option}` takes pairs of a start and an end, such as [('2024-03-01', '2024-03-02')], "
                f"but has {ends!r}."
            )
    return periods


def _ends(period: Any) -> tuple[Any, ...]:
    if isinstance(period, str):
        return tuple(period.split("/"))
    if hasattr(period, "left"):  # pandas' Interval
        return period.left, period.right
    return tuple(period) if _is_several(period) else (period,)


def _is_several(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)
