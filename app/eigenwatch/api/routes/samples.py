import asyncio
import re
from functools import partial

from fastapi import Request, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from eigenwatch.api.arrow_replies import OR_ARROW, wants_arrow
from eigenwatch.api.problems import REFUSALS, problem_of
from eigenwatch.api.requests import (
    MonitorName,
    new_router,
    read_query,
    read_upload,
    service_of,
)
from eigenwatch.api.schemas.samples import Scores, SiteSummary, scores_reply, site_reply, summary_of
from eigenwatch.api.schemas.tables import TABLE_BODY, TableQuery, query_parameters
from eigenwatch.monitoring.ingest.delivery import MAX_KEY_LENGTH, SITE, Delivery, Receipt, SiteReceipt
from eigenwatch.monitoring.monitor import NAME_PATTERN, no_such_monitor
from eigenwatch.monitoring.sources.upload import NO_OPTIONS

router = new_router("samples")

_IS_NAME = re.compile(NAME_PATTERN).fullmatch
LONG_REPLY = 20_000  # rows; a longer one is written off the event loop
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Makes a batch without timestamps safe to send again.",
    "schema": {"type": "string", "maxLength": MAX_KEY_LENGTH},
}
_SAMPLES = TABLE_BODY | {"parameters": [*query_parameters(TableQuery), _IDEMPOTENCY_KEY]}


@router.post("/v1/monitors/{name}/samples", response_model=Scores, responses=OR_ARROW, openapi_extra=_SAMPLES)
async def post_samples(request: Request, name: MonitorName) -> Response:
    """Score and store a batch, and raise and clear alarms. The reply comes once all of it is on disk."""
    receipt = await _deliver(request, name)
    assert isinstance(receipt, Receipt)
    reply = partial(scores_reply, summary_of(receipt), receipt.answer, wants_arrow(request))
    return await asyncio.to_thread(reply) if len(receipt.answer) > LONG_REPLY else reply()


@router.post("/v1/samples", response_model=SiteSummary, openapi_extra=_SAMPLES)
async def post_site_samples(request: Request) -> Response:
    """The site feed: each monitor that has joined takes its tags from the table, all in one commit.

    A monitor whose rows are refused keeps no other from storing its own. If all are, so is the request.
    """
    site = await _deliver(request, SITE)
    assert isinstance(site, SiteReceipt)
    if site.refused and not site.receipts:
        raise site.refusal
    return site_reply(site)


async def _deliver(request: Request, to: str) -> Receipt | SiteReceipt:
    options = read_query(request, TableQuery) if request.scope["query_string"] else NO_OPTIONS
    key = request.headers.get("idempotency-key") or None
    service = await service_of(request)
    return await service.ingest.take(Delivery(to, await read_upload(request, options), key))


class Direct:
    """Takes posted samples straight to their route: routing and parameters cost more than scoring one."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        (self._route,) = [r for r in router.routes if isinstance(r, Route) and r.endpoint is post_samples]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or not (found := self._route.path_regex.fullmatch(scope["path"])):
            return await self._app(scope, receive, send)
        scope["route"] = self._route  # for the latency metric
        try:
            if not _IS_NAME(name := found["name"]):
                raise no_such_monitor(name[:100])
            reply = await post_samples(Request(scope, receive), name)
        except REFUSALS as error:
            reply = problem_of(error)
        await reply(scope, receive, send)
