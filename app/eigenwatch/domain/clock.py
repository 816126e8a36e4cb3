"""Inside the service a time is an integer: microseconds since 1970, UTC."""

import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from datetime import time as day_time
from typing import Annotated

from annotated_types import Interval

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
BEGINNING, END = -(2**62), 2**62  # open ends of a time range

Instant = Annotated[int, Interval(ge=-(10**16), le=10**16)]  # for pydantic: years that a date can show

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
YEAR_ONE = (datetime.min.replace(tzinfo=UTC) - EPOCH) // MICROSECOND  # the first time that can be written


def now() -> int:
    return time.time_ns() // 1000


def from_datetime(moment: datetime) -> int:
    return (moment - EPOCH) // MICROSECOND


def to_datetime(instant: int) -> datetime:
    return EPOCH + int(instant) * MICROSECOND


def read_moment(text: str, *, is_end: bool) -> datetime:
    """From ISO 8601, perhaps without a zone; or a ValueError.

    An end includes the whole day of a date alone, and both passes of the hour that autumn repeats.
    """
    at = datetime.fromisoformat(text)
    with suppress(ValueError):
        at = datetime.combine(date.fromisoformat(text), day_time.max if is_end else day_time.min)
    return at.replace(fold=int(is_end))


def rfc3339(instant: int) -> str:
    return to_datetime(instant).isoformat().replace("+00:00", "Z")
