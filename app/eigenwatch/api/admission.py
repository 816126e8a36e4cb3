"""Bounds the work in hand, so that overload gets a quick 503 and not a growing queue."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eigenwatch.api.problems import problem_of
from eigenwatch.errors import UnavailableError

MOST_REQUESTS = 200  # at once, apart from batches and long polls, which have bounds of their own
SILENCE = 60  # seconds without a byte of its body, after which an upload gives up its place
_UNCOUNTED = {"/healthz", "/readyz", "/v1/events"}


class Admission:
    def __init__(self, app: ASGIApp, most_bytes: int) -> None:
        self._app = app
        self._bytes_left = most_bytes
        self._requests_left = MOST_REQUESTS

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path, received, whole = scope["path"], 0, False
        counted = not (path in _UNCOUNTED or (scope["method"] == "POST" and path.endswith("/samples")))
        if counted and not self._requests_left:
            busy = UnavailableError(f"{MOST_REQUESTS} requests are under way already. Send this one again.")
            return await problem_of(busy)(scope, receive, send)

        async def receive_counted() -> Message:
            nonlocal received, whole
            holds_room = (counted or received) and not whole
            message = await (_unless_silent(receive) if holds_room else receive())
            whole = not message.get("more_body")
            size = len(message.get("body", b""))
            if size > self._bytes_left:
                raise UnavailableError(
                    "Other uploads fill the memory set aside for them. Send this one again."
                )
            received += size
            self._bytes_left -= size
            return message

        self._requests_left -= counted
        try:
            await self._app(scope, receive_counted, send)
        finally:
            self._requests_left += counted
            self._bytes_left += received


async def _unless_silent(receive: Receive) -> Message:
    """A sender that lost its power or its network never closes its connection."""
    try:
        async with asyncio.timeout(SILENCE):
            return await receive()
    except TimeoutError:
        raise UnavailableError(f"No more of the body came for {SILENCE} seconds. Send it again.") from None
