"""The API's replies as data frames, indexed by time."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from eigenwatch.frames.optional import needing
from eigenwatch.frames.zones import Zone

with needing("pandas"):
    import pandas as pd

Json = dict[str, Any]
Stamps = Sequence[str | None]
Indexer = Callable[[Stamps], "pd.Index[Any]"]

# What tells most comes first, and these are there even if no alarm is.
_ALARM_COLUMNS = (
    *("kind", "top_tag", "message", "started_at", "cleared_at", "state", "priority", "subject", "id"),
    *("monitor", "version", "acknowledged", "label", "contributions", "raised_at"),
)


def by_time(zone: Zone) -> Indexer:
    def times(stamps: Stamps) -> pd.DatetimeIndex:
        instants = pa.array(stamps, pa.string()).cast(pa.timestamp("us", "UTC"))
        found = pd.DatetimeIndex(instants.to_pandas(), name="timestamp").tz_convert(zone.tz)
        return found.tz_localize(None) if zone.naive else found

    return times


def by_number(rows: Stamps, numbers: Any) -> Indexer:
    """For rows that had no times, and whose stamps only tell them apart. By default they count from 0."""
    number = dict(zip(rows, range(len(rows)) if numbers is None else numbers, strict=True))
    return lambda stamps: pd.Index(pd.Series([number.get(stamp) for stamp in stamps]), name="row")


def scores(pages: Iterable[Json], index: Indexer) -> pd.DataFrame:
    """From the reply to a batch, or from pages of stored scores."""
    return pd.concat([_scores(page, index) for page in pages])


def samples(pages: Iterable[Json], index: Indexer) -> pd.DataFrame:
    frames = [
        pd.DataFrame(
            np.array(page["rows"], float).reshape(len(page["rows"]), len(page["tags"])),
            index(page["timestamps"]),
            page["tags"],
        )
        for page in pages
    ]
    return pd.concat(frames) if frames else pd.DataFrame(index=index([]))


def alarms(items: Sequence[Json], index: Indexer) -> pd.DataFrame:
    rows = [
        {name: value for name, value in alarm.items() if name != "peak"}
        | {f"peak_{name}": value for name, value in alarm["peak"].items()}
        | {"diagnosis": (alarm["diagnosis"] or {}).get("fault")}
        for alarm in items
    ]
    return _records(rows, _ALARM_COLUMNS, index).set_index("raised_at")


def failures(items: Sequence[Json], index: Indexer) -> pd.DataFrame:
    return _records(items, ("start", "end", "caught", "raised_at"), index).astype({"caught": bool})


def _scores(page: Json, index: Indexer) -> pd.DataFrame:
    versions = pd.Series(
        page["versions"] if "versions" in page else page["version"], range(len(page["mode"]))
    )
    limits = page.get("limits_by_version") or {page["version"]: page["limits"]}
    columns: Json = {}
    for name, values in page["statistics"].items():
        by_version = {int(version): each.get(name) for version, each in limits.items()}
        columns[name] = np.array(values, float)
        columns[f"{name}_limit"] = versions.map(by_version).to_numpy(float)
    columns |= {
        "exceeded": pd.array(page["exceeded"], "boolean"),
        "in_alarm": np.array(page["in_alarm"], bool),
        "mode": np.array(page["mode"], int),
        "version": versions.to_numpy(int),
    }
    for tag, values in (page.get("predictions") or {}).items():
        columns[f"predicted {tag}"] = np.array(values, float)
    return pd.DataFrame(columns, index(page["timestamps"]))


def _records(rows: Sequence[Json], first: Sequence[str], index: Indexer) -> pd.DataFrame:
    names = list(dict.fromkeys([*first, *(name for row in rows for name in row)]))
    frame = pd.DataFrame(list(rows), columns=names)
    for name in names:
        if name in ("start", "end") or name.endswith(("_at", "_until")):
            frame[name] = index([row.get(name) for row in rows])
    return frame
