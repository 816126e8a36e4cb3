from typing import Annotated

import numpy as np
from fastapi import Query, Response

from eigenwatch.api.requests import MonitorName, TheService, new_router
from eigenwatch.api.schemas.samples import (
    HistoryQuery,
    SampleHistory,
    SamplesQuery,
    ScoreHistory,
    array_reply,
    verdicts_of,
)
from eigenwatch.domain import clock
from eigenwatch.domain.scored import AFTER_GAP, LATE
from eigenwatch.monitoring.history import charts
from eigenwatch.tables import format_times

router = new_router("history")


@router.get("/v1/monitors/{name}/samples", response_model=SampleHistory)
def get_samples(service: TheService, name: MonitorName, query: Annotated[SamplesQuery, Query()]) -> Response:
    """Stored values, as they were received."""
    rows, resume = charts.samples(
        service.store, name, query.span, query.limit, query.points, query.run, tuple(query.tag)
    )
    return array_reply(
        {
            "monitor": name,
            "tags": rows.tags,
            "timestamps": format_times(rows.times),
            "rows": np.ascontiguousarray(rows.values),
            "next": None if resume is None else clock.rfc3339(resume),
        }
    )


@router.get("/v1/monitors/{name}/scores", response_model=ScoreHistory)
def get_scores(service: TheService, name: MonitorName, query: Annotated[HistoryQuery, Query()]) -> Response:
    """Stored scores and verdicts."""
    chart = charts.scores(service.store, name, query.span, query.limit, query.points, query.run)
    return array_reply(
        {
            "monitor": name,
            **verdicts_of(chart.rows),
            "limits": chart.limits[chart.active_version],
            "limits_by_version": {str(version): limits for version, limits in chart.limits.items()},
            "versions": np.ascontiguousarray(chart.rows.versions),
            "runs": np.ascontiguousarray(chart.rows.run_numbers),
            "late": chart.rows.has(LATE),
            "after_gap": chart.rows.has(AFTER_GAP),
            "next": None if chart.resume is None else clock.rfc3339(chart.resume),
        }
    )
