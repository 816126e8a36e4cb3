"""Bounds the work in hand, so that overload gets a quick 503 and not a growing queue."""

import asyncio
from collections import Counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eigenwatch.api.problems import problem_of
from eigenwatch.domain.errors import UnavailableError

MOST_REQUESTS = 200  # at work at once, and as many again with a large body
SMALL = 2**16  # bytes of a body; the HTTP server buffers as much for any connection
SILENCE = 60  # seconds without a byte of its body, after which an upload gives up its memory
_UNCOUNTED = {"/healthz", "/readyz", "/v1/events"}  # long polls and batches have their own bounds


class Admission:
    """A request takes a place only once its body is in, so that slow senders keep nobody out."""

    def __init__(self, app: ASGIApp, most_bytes: int) -> None:
        self._app = app
        self._bytes_left = most_bytes
        self._at_work: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path, received, whole, place = scope["path"], 0, False, None
        counted = not (path in _UNCOUNTED or (scope["method"] == "POST" and path.endswith("/samples")))
        if counted and not _has_body(scope):
            try:
                place = self._take_place("requests")
            except UnavailableError as busy:
                return await problem_of(busy)(scope, receive, send)

        async def receive_counted() -> Message:
            nonlocal received, whole, place
            holds_room = (counted or received) and not whole
            message = await (_unless_silent(receive) if holds_room else receive())
            whole = not message.get("more_body")
            size = len(message.get("body", b""))
            if size > self._bytes_left and received + size > SMALL:
                raise UnavailableError(
                    "Other uploads fill the memory set aside for them. Send this one again."
                )
            received += size
            self._bytes_left -= size
            if counted and whole and not place and message["type"] == "http.request":
                place = self._take_place("uploads" if received > SMALL else "requests")
            return message

        try:
            await self._app(scope, receive_counted, send)
        finally:
            if place:
                self._at_work[place] -= 1
            self._bytes_left += received

    def _take_place(self, kind: str) -> str:
        if self._at_work[kind] >= MOST_REQUESTS:
            raise UnavailableError(f"{MOST_REQUESTS} {kind} are under way already. Send this one again.")
        self._at_work[kind] += 1
        return kind


def _has_body(scope: Scope) -> bool:
    headers = dict(scope["headers"])
    is_declared = b"transfer-encoding" in headers or int(headers.get(b"content-length", 0)) > 0
    return is_declared and scope["method"] in ("POST", "PUT", "PATCH")


async def _unless_silent(receive: Receive) -> Message:
    """A sender that lost its power or its network never closes its connection."""
    try:
        async with asyncio.timeout(SILENCE):
            return await receive()
    except TimeoutError:
        raise UnavailableError(f"No more of the body came for {SILENCE} seconds. Send it again.") from None
