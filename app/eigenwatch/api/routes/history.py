from typing import Annotated

import numpy as np
from fastapi import Query, Request, Response

from eigenwatch.api.arrow_replies import OR_ARROW, arrow_reply, wants_arrow
from eigenwatch.api.requests import MonitorName, TheService, new_router
from eigenwatch.api.schemas.samples import (
    HistoryQuery,
    SampleHistory,
    SamplesQuery,
    ScoreHistory,
    array_reply,
    verdict_columns,
    verdicts_of,
)
from eigenwatch.domain import clock
from eigenwatch.domain.scored import AFTER_GAP, LATE
from eigenwatch.monitoring.history import charts
from eigenwatch.tables.times.utc import as_datetimes

router = new_router("history")


@router.get("/v1/monitors/{name}/samples", response_model=SampleHistory, responses=OR_ARROW)
def get_samples(
    request: Request, service: TheService, name: MonitorName, query: Annotated[SamplesQuery, Query()]
) -> Response:
    """Stored values, as they were received."""
    rows, resume = charts.samples(
        service.store, name, query.span, query.limit, query.points, query.run, tuple(query.tag)
    )
    summary, times = {"monitor": name, "next": _cursor(resume)}, as_datetimes(rows.times)
    if wants_arrow(request):
        time_column = "timestamp"
        while time_column in rows.tags:
            time_column += "_"
        return arrow_reply({time_column: times} | dict(zip(rows.tags, rows.values.T, strict=True)), summary)
    matrix = {"tags": rows.tags, "timestamps": times, "rows": np.ascontiguousarray(rows.values)}
    return array_reply(summary | matrix)


@router.get("/v1/monitors/{name}/scores", response_model=ScoreHistory, responses=OR_ARROW)
def get_scores(
    request: Request, service: TheService, name: MonitorName, query: Annotated[HistoryQuery, Query()]
) -> Response:
    """Stored scores and verdicts."""
    chart = charts.scores(service.store, name, query.span, query.limit, query.points, query.run)
    summary = {
        "monitor": name,
        "limits": chart.limits[chart.active_version],
        "limits_by_version": {str(version): limits for version, limits in chart.limits.items()},
        "next": _cursor(chart.resume),
    }
    rows = chart.rows
    versions, runs = np.ascontiguousarray(rows.versions), np.ascontiguousarray(rows.run_numbers)
    flags = {"late": rows.has(LATE), "after_gap": rows.has(AFTER_GAP)}
    if wants_arrow(request):
        return arrow_reply(verdict_columns(rows) | {"version": versions, "run": runs} | flags, summary)
    return array_reply(summary | verdicts_of(rows) | {"versions": versions, "runs": runs} | flags)


def _cursor(resume: int | None) -> str | None:
    return None if resume is None else clock.rfc3339(resume)
