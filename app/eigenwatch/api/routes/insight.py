import asyncio
from typing import Annotated, Any

from fastapi import Query, Request, Response

from eigenwatch.api.requests import MonitorName, TheService, new_router, read_source
from eigenwatch.api.schemas import insight
from eigenwatch.api.schemas.common import VersionNumber
from eigenwatch.api.schemas.samples import array_reply
from eigenwatch.api.schemas.tables import TABLE_BODY_OR_HISTORY
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.scored import AFTER_GAP
from eigenwatch.monitoring.history import explanations
from eigenwatch.monitoring.training import models
from eigenwatch.monitoring.training.learning import Training
from eigenwatch.monitoring.training.preparation import RowFilter
from eigenwatch.monitoring.training.preview import Preview
from eigenwatch.tables import format_times
from eigenwatch_models import Options

router = new_router("insight")


@router.get("/v1/monitors/{name}/contributions", response_model=insight.Contributions)
def get_contributions(
    service: TheService, name: MonitorName, query: Annotated[insight.ContributionsQuery, Query()]
) -> Any:
    """Which tags are behind the scores of a stored time range; `from` equal to `to` asks about one sample."""
    return explanations.blame(service.store, name, query.span, query.run, query.version, query.count)


@router.get("/v1/monitors/{name}/trend", response_model=insight.Trend)
def get_trend(
    service: TheService, name: MonitorName, query: Annotated[insight.TrendQuery, Query()]
) -> Response:
    """One tag's stored values beside those that the model expected, and its baseline."""
    trend = explanations.trend(
        service.store, name, query.tag, query.span, query.run, query.version, query.points
    )
    return array_reply(
        {
            "monitor": name,
            "version": trend.watch.version,
            "tag": query.tag,
            "unit": trend.watch.profile.unit(query.tag),
            "timestamps": format_times(trend.rows.times),
            "values": trend.values,
            "expected": trend.expected,
            "baseline": trend.baseline,
            "trained": trend.trained,
            "after_gap": trend.rows.has(AFTER_GAP),
        }
    )


@router.get("/v1/monitors/{name}/models/{version}/structure", response_model=insight.Structure)
def get_structure(service: TheService, name: MonitorName, version: VersionNumber) -> Response:
    """Loadings, variance explained and a score plot's points."""
    return array_reply(models.structure(service.store, name, version))


@router.post("/v1/preview", response_model=insight.Preview, openapi_extra=TABLE_BODY_OR_HISTORY)
async def preview_table(
    request: Request, service: TheService, query: Annotated[insight.PreviewQuery, Query()]
) -> Response:
    """Read a table, or stored samples, as training would, and store nothing."""
    if query.source == "history" and not query.monitor:
        raise InvalidError("`source=history` reads a monitor's stored samples; name it with `monitor`.")
    source = await read_source(request, query.monitor or "", query)
    inherited = await asyncio.to_thread(models.inherited_options, service.store, query.monitor or "")
    row_filter = RowFilter(query.period, omit=query.outside, run_condition=query.run_condition)
    preview = Preview(Training(source, Options(), (), row_filter, inherited), query.points)
    return array_reply(await asyncio.wrap_future(service.trainer.run(preview, dict)))
