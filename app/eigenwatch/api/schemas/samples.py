"""Scores and history. These replies are written straight from arrays, so the classes only describe them."""

from datetime import datetime
from typing import Any

import numpy as np
import orjson
from fastapi import Response
from pydantic import BaseModel, Field

from eigenwatch.api.arrow_replies import arrow_reply
from eigenwatch.api.schemas.alarms import Alarm
from eigenwatch.api.schemas.common import MAX_VERSION, Between, Moment, Reply, Text
from eigenwatch.domain import clock
from eigenwatch.domain.scored import EXCEEDED, IN_ALARM, Scored
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Floats
from eigenwatch.monitoring.ingest.delivery import Receipt, SiteReceipt
from eigenwatch.tables.times.utc import JSON_OPTIONS, as_datetimes

MAX_HISTORY_ROWS = 1_000_000


class Counts(Reply):
    accepted: int = Field(description="Rows that went into the live stream.", examples=[3])
    duplicate: int = Field(description="Rows that were stored already.", examples=[0])
    late: int = Field(description="Rows whose time the live stream had passed.", examples=[0])
    pending: int = Field(description="Partial rows that wait for their other tags.", examples=[0])
    unscorable: int = Field(description="Entries of this reply with too few values to score.", examples=[1])


class Verdicts(BaseModel):
    timestamps: list[datetime] = Field(examples=[[f"2024-03-01T00:00:0{i}Z" for i in range(3)]])
    statistics: dict[str, list[float | None]] = Field(
        description="null where a row is unscorable.",
        examples=[{"t2": [9.1, 31.0, None], "spe": [20.3, 88.2, None]}],
    )
    exceeded: list[bool | None] = Field(
        description="Whether any statistic is over its limit.", examples=[[False, True, None]]
    )
    in_alarm: list[bool] = Field(examples=[[False, False, False]])
    mode: list[int] = Field(description="As the model's card numbers them.", examples=[[0, 0, 0]])
    limits: dict[str, float] = Field(examples=[{"t2": 25.69, "spe": 41.69}])
    predictions: dict[str, list[float | None]] | None = Field(
        None, description="Only from a model that predicts its `outputs`.", examples=[None]
    )


class BatchSummary(BaseModel):
    monitor: str = Field(examples=["reactor"])
    version: int = Field(examples=[1])
    counts: Counts
    limits: dict[str, float] = Field(examples=[{"t2": 25.69, "spe": 41.69}])
    alarms: list[Alarm] = Field(description="Those that the batch raised or cleared.")
    warnings: list[str]


class Scores(Verdicts, BatchSummary):
    """One entry per row, in the order given; where readings merge into rows, per row completed."""


class Taken(Reply):
    version: int = Field(examples=[1])
    counts: Counts
    warnings: list[str]


class SiteSummary(Reply):
    monitors: dict[str, Taken] = Field(description="By name, those that had rows in the table.")
    refused: dict[str, str] = Field(description="By monitor, why none of its rows was stored.")
    alarms: list[Alarm] = Field(description="Those that the table raised or cleared.")
    untaken: list[str] = Field(description="The tags that no monitor takes. They are not stored.")
    warnings: list[str]


class ScoreHistory(Verdicts):
    """In time order. `limits` are the active model's."""

    monitor: str = Field(examples=["reactor"])
    versions: list[int] = Field(description="The model that scored each row.", examples=[[1, 1, 1]])
    limits_by_version: dict[str, dict[str, float]] = Field(examples=[{"1": {"t2": 25.69, "spe": 41.69}}])
    runs: list[int] = Field(description="How many resets came before each row.", examples=[[0, 0, 0]])
    late: list[bool]
    after_gap: list[bool] = Field(description="Whether the stream broke off before this row.")
    next: str | None = Field(description="The `cursor` of the next page; null on the last.")


class SampleHistory(Reply):
    """In time order, as a matrix that can be posted again."""

    monitor: str = Field(examples=["reactor"])
    tags: list[str] = Field(examples=[["TI-109", "TV-110"]])
    timestamps: list[datetime] = Field(examples=[["2024-03-01T00:00:00Z"]])
    rows: list[list[float | None]] = Field(examples=[[[120.4, 41.1]]])
    next: str | None = Field(description="The `cursor` of the next page; null on the last.")


class StoredQuery(Between):
    run: int | None = Field(
        None,
        ge=0,
        le=MAX_VERSION,
        description="Only the rows that came after this many resets; by default, each time's latest run.",
    )


class HistoryQuery(StoredQuery):
    limit: int = Field(10_000, ge=1, le=MAX_HISTORY_ROWS, description="The most rows in a page.")
    cursor: Moment | None = None
    points: int | None = Field(
        None,
        ge=1,
        le=100_000,
        description="Thin the whole range to at most this many rows, keeping the peaks.",
    )

    @property
    def span(self) -> Span:
        span = super().span
        return (
            span if self.cursor is None else Span(max(span.start, clock.from_datetime(self.cursor)), span.end)
        )


class SamplesQuery(HistoryQuery):
    tag: list[Text] = Field([], max_length=10_000, description="Only these tags; repeat the key.")


def array_reply(content: dict[str, Any]) -> Response:
    """JSON in which NumPy arrays are lists, their times RFC 3339, and NaN null."""
    return Response(orjson.dumps(content, option=JSON_OPTIONS), media_type="application/json")


def verdicts_of(rows: Scored) -> dict[str, Any]:
    exceeded: Any = rows.has(EXCEEDED)
    if np.count_nonzero(unscorable := rows.unscorable):
        exceeded = np.ma.masked_array(exceeded, unscorable).tolist()
    verdicts = {
        "timestamps": as_datetimes(rows.times),
        "statistics": _by_name(rows.statistics, rows.scores),
        "exceeded": exceeded,
        "in_alarm": rows.has(IN_ALARM),
        "mode": np.ascontiguousarray(rows.mode_numbers),
    }
    if rows.outputs:
        verdicts["predictions"] = _by_name(rows.outputs, rows.predictions)
    return verdicts


def _by_name(names: tuple[str, ...], columns: Floats) -> dict[str, Floats]:
    return {name: np.ascontiguousarray(columns[:, at]) for at, name in enumerate(names)}


def verdict_columns(rows: Scored) -> dict[str, Any]:
    """What `verdicts_of` has, for an Arrow reply."""
    exceeded: Any = rows.has(EXCEEDED)
    if np.count_nonzero(unscorable := rows.unscorable):
        exceeded = np.ma.masked_array(exceeded, unscorable)
    return {
        "timestamp": as_datetimes(rows.times),
        **_by_name(rows.statistics, rows.scores),
        "exceeded": exceeded,
        "in_alarm": rows.has(IN_ALARM),
        "mode": rows.mode_numbers,
        **_by_name(tuple(f"predicted {tag}" for tag in rows.outputs), rows.predictions),
    }


def scores_reply(summary: dict[str, Any], rows: Scored | None, as_arrow: bool) -> Response:
    if as_arrow:
        return arrow_reply({} if rows is None else verdict_columns(rows), summary)
    return array_reply(summary if rows is None else summary | verdicts_of(rows))


def site_reply(site: SiteReceipt) -> Response:
    warnings = list(site.warnings)
    if site.untaken and not (site.receipts or site.refused):
        warnings.append("No monitor took a tag. Check `site_tags`; if the names are garbled, set `encoding`.")
    monitors = {
        taken.monitor: {"version": taken.watch.version, "counts": taken.counts, "warnings": taken.warnings}
        for taken in site.receipts
    }
    return array_reply(
        {
            "monitors": monitors,
            "refused": {name: str(refusal) for name, refusal in site.refused.items()},
            "alarms": [alarm for taken in site.receipts if taken.alarms for alarm in _alarms(taken)],
            "untaken": site.untaken,
            "warnings": warnings,
        }
    )


def _alarms(receipt: Receipt) -> list[dict[str, Any]]:
    return [Alarm.model_validate(alarm).model_dump(mode="json") for alarm in receipt.alarms]


def summary_of(receipt: Receipt) -> dict[str, Any]:
    return {
        "monitor": receipt.monitor,
        "version": receipt.watch.version,
        "counts": receipt.counts,
        "limits": receipt.watch.model.limits,
        "alarms": _alarms(receipt),
        "warnings": receipt.warnings,
    }
