import asyncio
import re
from typing import Annotated

from fastapi import Query, Request, Response
from starlette.routing import Route

from eigenwatch.api.requests import (
    MonitorName,
    TheService,
    new_router,
    read_query,
    read_source,
    read_upload,
    service_of,
)
from eigenwatch.api.schemas.samples import BacktestQuery, Scores, scores_reply
from eigenwatch.api.schemas.tables import TABLE_BODY, TABLE_BODY_OR_HISTORY, TableQuery, query_parameters
from eigenwatch.errors import InvalidError
from eigenwatch.monitoring.ingest.backtest import backtest
from eigenwatch.monitoring.ingest.batches import MAX_KEY_LENGTH, Batch
from eigenwatch.monitoring.ingest.upload import NO_OPTIONS
from eigenwatch.monitoring.monitor import NAME_PATTERN, no_such_monitor

router = new_router("samples")

_SAMPLES = "/v1/monitors/{name}/samples"
_IS_NAME = re.compile(NAME_PATTERN).fullmatch
LONG_REPLY = 20_000  # rows; a longer one is written off the event loop
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Makes a batch without timestamps safe to send again.",
    "schema": {"type": "string", "maxLength": MAX_KEY_LENGTH},
}


@router.post(
    _SAMPLES,
    response_model=Scores,
    openapi_extra=TABLE_BODY | {"parameters": [*query_parameters(TableQuery), _IDEMPOTENCY_KEY]},
)
async def post_samples(request: Request, name: MonitorName) -> Response:
    """Score and store a batch, and raise and clear alarms. The reply comes once all of it is on disk."""
    options = read_query(request, TableQuery) if request.scope["query_string"] else NO_OPTIONS
    key = request.headers.get("idempotency-key") or None
    service = await service_of(request)
    receipt = await service.ingest.take(Batch(name, await read_upload(request, options), key))
    if len(receipt.outcome.answer) > LONG_REPLY:
        return await asyncio.to_thread(scores_reply, receipt)
    return scores_reply(receipt)


async def _post_samples_directly(request: Request) -> Response:
    request.scope["route"] = DIRECT_ROUTE  # for the latency metric; only FastAPI's own routes set it
    if not _IS_NAME(name := request.path_params["name"]):
        raise no_such_monitor(name[:100])
    return await post_samples(request, name)


# FastAPI's handling of parameters costs more than scoring a sample. So the hottest route reads its own, and
# is reached by this plain route; the declaration above is for the OpenAPI document.
DIRECT_ROUTE = Route(_SAMPLES, _post_samples_directly, methods=["POST"])


@router.post("/v1/monitors/{name}/backtest", response_model=Scores, openapi_extra=TABLE_BODY_OR_HISTORY)
async def post_backtest(
    request: Request, service: TheService, name: MonitorName, query: Annotated[BacktestQuery, Query()]
) -> Response:
    """Score a table, or stored history, from a fresh state, storing nothing."""
    if query.source == "body" and (query.start or query.end):
        raise InvalidError("`from` and `to` pick stored samples; add `source=history`, or leave them out.")
    source = await read_source(request, name, query)
    return await asyncio.to_thread(lambda: scores_reply(backtest(service.store, name, query.version, source)))
