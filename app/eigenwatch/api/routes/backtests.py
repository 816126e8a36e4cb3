import asyncio
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.responses import JSONResponse

from eigenwatch.api.arrow_replies import OR_ARROW, wants_arrow
from eigenwatch.api.requests import MonitorName, TheService, new_router, read_source
from eigenwatch.api.routes.jobs import ACCEPTED, Prefer, run_training
from eigenwatch.api.schemas import backtests as schemas
from eigenwatch.api.schemas.tables import TABLE_BODY_OR_HISTORY
from eigenwatch.domain.errors import InvalidError
from eigenwatch.monitoring.backtests.comparison import Candidate, Comparison
from eigenwatch.monitoring.backtests.trial import Backtest
from eigenwatch.monitoring.monitor import Monitor, with_version
from eigenwatch.monitoring.store import Store

router = new_router("backtests")


@router.post(
    "/v1/monitors/{name}/backtest",
    response_model=schemas.Backtest | schemas.BacktestSummary,
    responses=OR_ARROW,
    openapi_extra=TABLE_BODY_OR_HISTORY,
)
async def post_backtest(
    request: Request, service: TheService, name: MonitorName, query: Annotated[schemas.BacktestQuery, Query()]
) -> Response:
    """Score a table, or stored history, from a fresh state and judge the alarms, storing nothing."""
    if len(request.query_params.getlist("version")) > 1:
        raise InvalidError(
            f"A backtest tries one `version`. POST /v1/monitors/{name}/comparison takes several."
        )
    source = await read_source(request, name, query)

    def run() -> Response:
        (monitor,) = _versions(service.store, name, [query.version])
        judged = Backtest(monitor, source, query.trial(monitor.watch)).run()
        return schemas.backtest_reply(judged, with_rows=query.rows, as_arrow=wants_arrow(request))

    return await asyncio.to_thread(run)


@router.post(
    "/v1/monitors/{name}/comparison",
    response_model=schemas.Comparison,
    responses=ACCEPTED,
    openapi_extra=TABLE_BODY_OR_HISTORY,
)
async def compare_models(
    request: Request,
    service: TheService,
    name: MonitorName,
    query: Annotated[schemas.ComparisonQuery, Query()],
    prefer: Prefer = "",
) -> Response:
    """Backtest several versions or methods on the same rows, and give the evaluation of each."""
    source = await read_source(request, name, query)
    live, *versions = await asyncio.to_thread(_versions, service.store, name, [None, *query.version])
    if not (versions or query.method):
        versions = [live]
    trial = query.trial(live.watch, query.train_until)
    comparison = Comparison(live, versions, query.method, tuple(query.outputs), source, trial)

    def describe(found: list[Candidate]) -> dict[str, Any]:
        candidates = [schemas.Candidate.model_validate(candidate) for candidate in found]
        return schemas.Comparison(monitor=name, candidates=candidates).model_dump(mode="json")

    reply = await run_training(service, name, prefer, comparison, describe)
    return reply if isinstance(reply, Response) else JSONResponse(reply)  # its times are written out already


def _versions(store: Store, name: str, versions: Sequence[int | None]) -> list[Monitor]:
    with store.read() as db:
        monitor = store.monitor(db, name)
        return [with_version(db, monitor, version) for version in versions]
