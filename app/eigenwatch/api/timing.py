"""Sees that every request gets a reply, and counts it: by route template, which bounds the labels."""

import asyncio
import time
from functools import cache
from http import HTTPMethod

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eigenwatch.api.problems import problem
from eigenwatch.metrics import REFUSED_BATCHES, REQUEST_SECONDS


@cache
def _histogram(method: str, route: str, status: int) -> Histogram:
    return REQUEST_SECONDS.labels(method, route, status)


class Timing:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        for status in (400, 401, 403, 404, 409, 413, 415, 422, 500, 503):
            REFUSED_BATCHES.labels(status)  # Prometheus sees no increase in a series that starts at 1

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.perf_counter(), 0

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, note_status)
        except asyncio.CancelledError:  # the time to drain is over, and uvicorn would answer 500
            if status:
                raise
            await problem(503, "The service is stopping. Send the request again.")(
                scope, receive, note_status
            )
        finally:
            status = status or 500
            if status >= 400 and scope["method"] == "POST" and scope["path"].endswith("/samples"):
                REFUSED_BATCHES.labels(status).inc()
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            route = getattr(scope.get("route"), "path", "other")
            _histogram(method, route, status).observe(time.perf_counter() - began)
