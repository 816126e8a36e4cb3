"""The API's replies as data frames, indexed by time."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from eigenwatch.frames.optional import needing
from eigenwatch.frames.zones import Zone

with needing("pandas"):
    import pandas as pd

Json = dict[str, Any]
Page = tuple[pa.Table, Json]  # of history: its rows, with their times first, and the rest of the reply
Stamps: TypeAlias = "Sequence[str | None] | pa.ChunkedArray"
Indexer = Callable[[Stamps], "pd.Index[Any]"]

# What tells most comes first, and these are there even if no alarm is.
_ALARM_COLUMNS = (
    *("kind", "top_tag", "message", "started_at", "cleared_at", "state", "priority", "subject", "id"),
    *("monitor", "version", "acknowledged", "label", "contributions", "raised_at"),
)


def by_time(zone: Zone) -> Indexer:
    def times(stamps: Stamps) -> pd.DatetimeIndex:
        found = pd.DatetimeIndex(_instants(stamps).to_pandas(), name="timestamp").tz_convert(zone.tz)
        return found.tz_localize(None) if zone.naive else found

    return times


def by_number(rows: Stamps, numbers: Any) -> Indexer:
    """For rows that had no times, and whose stamps only tell them apart. By default they count from 0."""

    def ticks(stamps: Stamps) -> Any:
        return _instants(stamps).cast(pa.int64()).to_pylist()

    number = dict(zip(ticks(rows), range(len(rows)) if numbers is None else numbers, strict=True))
    return lambda stamps: pd.Index(pd.Series([number.get(tick) for tick in ticks(stamps)]), name="row")


def _instants(stamps: Stamps) -> Any:
    column = stamps if isinstance(stamps, pa.ChunkedArray) else pa.array(stamps, pa.string())
    return column.cast(pa.timestamp("us", "UTC"))


def scores(rows: pa.Table, reply: Json, index: Indexer) -> pd.DataFrame:
    """From the reply to a batch."""
    rows = rows.append_column("version", pa.repeat(reply["version"], len(rows)))
    return _scores(rows, {reply["version"]: reply["limits"]}, index)


def stored_scores(pages: Iterable[Page], index: Indexer) -> pd.DataFrame:
    return pd.concat([_scores(rows, summary["limits_by_version"], index) for rows, summary in pages])


def samples(pages: Iterable[Page], index: Indexer) -> pd.DataFrame:
    frames = [rows.remove_column(0).to_pandas().set_axis(index(rows[0])) for rows, _ in pages]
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


def _scores(rows: pa.Table, limits: dict[Any, dict[str, float]], index: Indexer) -> pd.DataFrame:
    """`limits` are by version."""
    columns = {name: rows[name].to_numpy() for name in rows.column_names[1:]}
    names, versions = list(columns), pd.Series(columns["version"], dtype=int)
    found: Json = {}
    for name in names[: names.index("exceeded")]:  # the statistics
        by_version = {int(version): each.get(name) for version, each in limits.items()}
        found[name] = np.array(columns[name], float)
        found[f"{name}_limit"] = versions.map(by_version).to_numpy(float)
    found |= {
        "exceeded": pd.array(columns["exceeded"], "boolean"),
        "in_alarm": np.array(columns["in_alarm"], bool),
        "mode": np.array(columns["mode"], int),
        "version": versions.to_numpy(),
    }
    found |= {name: np.array(columns[name], float) for name in names if name.startswith("predicted ")}
    return pd.DataFrame(found, index(rows[0]))


def _records(rows: Sequence[Json], first: Sequence[str], index: Indexer) -> pd.DataFrame:
    names = list(dict.fromkeys([*first, *(name for row in rows for name in row)]))
    frame = pd.DataFrame(list(rows), columns=names)
    for name in names:
        if name in ("start", "end") or name.endswith(("_at", "_until")):
            frame[name] = index([row.get(name) for row in rows])
    return frame
