"""Arrays of instants, to and from their RFC 3339 spelling."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from eigenwatch.domain.clock import from_datetime
from eigenwatch.domain.table import Times

EARLIEST = from_datetime(datetime(1900, 1, 1, tzinfo=UTC))
LATEST = from_datetime(datetime(2201, 1, 1, tzinfo=UTC)) - 1
_MANY = 50  # stamps, which Arrow reads faster than Python does

JSON_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z


def as_datetimes(times: Times | Sequence[int]) -> NDArray[np.datetime64]:
    """What orjson, given JSON_OPTIONS, writes as `format_times` does."""
    return np.ascontiguousarray(times, dtype=np.int64).view("datetime64[us]")


def format_times(times: Times | Sequence[int]) -> list[str]:
    """RFC 3339 in UTC, with six decimals where a time has a fraction of a second."""
    texts: list[str] = orjson.loads(orjson.dumps(as_datetimes(times), option=JSON_OPTIONS))
    return texts


def in_range(times: Times) -> bool:
    """Whether all are within the years allowed. On short arrays, `argmin` is far quicker than `min`."""
    return times.item(times.argmin()) >= EARLIEST and times.item(times.argmax()) <= LATEST


def parse_rfc_3339(stamps: Sequence[object]) -> Times | None:
    """The instants, if every stamp is ISO text with an offset, within the years allowed."""
    if len(stamps) >= _MANY and (times := _parse_many(stamps)) is not None:
        return times if in_range(times) else None
    try:
        ticks = [from_datetime(datetime.fromisoformat(stamp)) for stamp in stamps]  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return None
    times = np.array(ticks, dtype=np.int64)
    return times if in_range(times) else None


def _parse_many(stamps: Sequence[Any]) -> Times | None:
    # Imported here, so that a feed of single samples never loads Arrow.
    import pyarrow as pa

    from eigenwatch.tables.cells.arrays import from_texts

    try:
        ticks = from_texts(stamps).cast(pa.timestamp("us", "UTC")).view(pa.int64())
    except (TypeError, ValueError, OverflowError):
        return None
    return np.from_dlpack(ticks).astype(np.int64)
