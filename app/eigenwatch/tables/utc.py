"""Arrays of instants, to and from their RFC 3339 spelling."""

from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
import orjson
from numpy.typing import NDArray

from eigenwatch.clock import DAY, EPOCH, SECOND, from_datetime
from eigenwatch.tables.table import Times

EARLIEST = from_datetime(datetime(1900, 1, 1, tzinfo=UTC))
LATEST = from_datetime(datetime(2201, 1, 1, tzinfo=UTC)) - 1

JSON_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z


def as_datetimes(times: Times | Sequence[int]) -> NDArray[np.datetime64]:
    """What orjson, given JSON_OPTIONS, writes as `format_times` does."""
    return np.ascontiguousarray(times, dtype=np.int64).view("datetime64[us]")


def format_times(times: Times | Sequence[int]) -> list[str]:
    """RFC 3339 in UTC, with six decimals where a time has a fraction of a second."""
    texts: list[str] = orjson.loads(orjson.dumps(as_datetimes(times), option=JSON_OPTIONS))
    return texts


def parse_rfc_3339(stamps: Sequence[object]) -> Times | None:
    """The instants, if every stamp is ISO text with an offset, within the years allowed."""
    try:
        spans = [datetime.fromisoformat(stamp) - EPOCH for stamp in stamps]  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return None
    times = [span.days * DAY + span.seconds * SECOND + span.microseconds for span in spans]
    return np.array(times, dtype=np.int64) if min(times) >= EARLIEST and max(times) <= LATEST else None
