"""One session's deliveries: the history since the checkpoint, and then the subscription's changes."""

import asyncio
import math
import time
from collections.abc import Mapping
from typing import NamedTuple

from asyncua import ua
from asyncua.client.client import Client

from eigenwatch.connectors.link import Link
from eigenwatch.connectors.opcua import history, session
from eigenwatch.connectors.opcua.subscription import Subscription
from eigenwatch.domain import clock
from eigenwatch.domain.errors import ClockError
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.sources.changes import Changes

DELIVER_EVERY = 0.5  # seconds
ASK_AGAIN_EVERY = 30  # seconds; for the nodes that the server has refused
CLOCK_TOLERANCE = clock.MINUTE


class Timing(NamedTuple):
    """The source's keys of these names, in microseconds."""

    sampling: int
    delay: int
    max_fill: int
    max_silence: int


class Stream:
    def __init__(self, client: Client, link: Link, tags: Mapping[str, str], timing: Timing) -> None:
        self._client, self._link, self._tags, self._timing = client, link, tags, timing
        self._subscription = Subscription(client, tags, timing.sampling / clock.SECOND)
        self._recorded: dict[str, ua.NodeId] = {}
        self._live_from = self._next = clock.END  # where the subscription takes over, and how far it has got

    async def run(self) -> None:
        running = await session.server_times(self._client)
        self._check_clock(running.end)
        self._recorded = await history.recorded(self._client, self._tags)
        await asyncio.to_thread(self._link.connected)
        # Most of a long gap is filled first, or the subscription's changes would pile up meanwhile.
        await self._fill(running.end - self._timing.delay - clock.MINUTE, running.start)
        await self._subscription.open()
        subscribed_at = (await session.server_times(self._client)).end
        self._live_from = self._next = max(subscribed_at, self._link.checkpoint or 0) + 1
        await self._follow(running.start)

    async def _follow(self, started_at: int) -> None:
        subscription, asked_at = self._subscription, time.monotonic()
        while not (self._link.over.is_set() or subscription.failure):
            await asyncio.sleep(DELIVER_EVERY)
            until = subscription.reported_until - self._timing.sampling - self._timing.delay
            if until >= self._next == self._live_from:
                await self._fill(self._live_from - 1, started_at)
                if self._link.over.is_set():  # the gap may still be open
                    return
            await self._pass_on(until)
            if subscription.refused and time.monotonic() - asked_at > ASK_AGAIN_EVERY:
                await subscription.add_refused()
                asked_at = time.monotonic()
        # What has arrived may be in no history: the server keeps none, or has died with it.
        if self._next > self._live_from and (subscription.failure or len(self._recorded) < len(self._tags)):
            await self._pass_on(subscription.newest)
        if subscription.failure:
            raise ConnectionError(subscription.failure)

    async def _pass_on(self, until: int) -> None:
        """A change that has missed its row counts from the next."""
        if until < self._next:
            return
        self._check_clock(until)
        unknown = self._tags if self._next == self._live_from else ()
        readings = [(tag, self._next, math.nan) for tag in unknown]
        readings += [(tag, max(at, self._next), value) for tag, at, value in self._subscription.take(until)]
        self._link.trouble = self._subscription.trouble
        await self._deliver(Changes.of(readings, Span(self._next, until)))
        self._next = until + 1

    async def _fill(self, until: int, started_at: int) -> None:
        """Before the server started it may have been down, so only its records make rows there."""
        if self._link.checkpoint is None or not self._recorded:
            return
        start = max(self._link.checkpoint, until - self._timing.max_fill) + 1
        unrecorded = [tag for tag in self._tags if tag not in self._recorded]
        before, since = Span(start, min(until, started_at)), Span(max(start, started_at + 1), until)
        for span, silence in ((before, 0), (since, self._timing.max_silence)):
            async for piece in history.pieces(self._client, self._recorded, span, silence, unrecorded):
                if self._link.over.is_set():
                    return
                await self._deliver(piece)

    async def _deliver(self, changes: Changes) -> None:
        await asyncio.to_thread(self._link.deliver, changes)  # the session must stay alive meanwhile

    def _check_clock(self, now: int) -> None:
        """Samples from the future would be refused, and leave the checkpoint beyond the true ones."""
        if (ahead := now - clock.now()) > CLOCK_TOLERANCE:
            raise ClockError(
                f"The server's clock is {round(ahead / clock.MINUTE)} min ahead of ours. Set both right."
            )
        if now + CLOCK_TOLERANCE < (checkpoint := self._link.checkpoint or 0):
            raise ClockError(
                f"The server's clock has gone back: it had reached {clock.rfc3339(checkpoint)}. Set it right."
            )
