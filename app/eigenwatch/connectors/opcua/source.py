"""A `[sources.NAME]` table whose type is `opcua`."""

import asyncio
import struct
from collections.abc import AsyncGenerator, Iterator
from typing import ClassVar

from asyncua.ua.ua_binary import nodeid_to_binary
from asyncua.ua.uaerrors import UaError
from pydantic import Field, field_validator

from eigenwatch.connectors.link import Link
from eigenwatch.connectors.opcua import history, nodes, session
from eigenwatch.connectors.opcua.access import Access
from eigenwatch.connectors.opcua.stream import Stream, Timing
from eigenwatch.connectors.source import Seconds, Source, microseconds
from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.sources.changes import Changes


class OpcUaSource(Source, Access):
    has_history: ClassVar[bool] = True
    subscribes: ClassVar[bool] = True

    tags: dict[str, str] = Field(min_length=1)  # each site tag's node
    sampling_seconds: float | None = Field(None, ge=0, le=10, strict=True)
    delay_seconds: float = Field(2, ge=0, le=3600, strict=True)  # that a change gets to reach us
    max_fill_seconds: Seconds = 7 * 86_400
    max_silence_seconds: Seconds = 600  # in the history, of all tags at once

    @field_validator("tags")
    @classmethod
    def _are_nodes(cls, tags: dict[str, str]) -> dict[str, str]:
        for tag, name in tags.items():
            try:
                nodeid_to_binary(nodes.parse(name)[1])
            except (UaError, struct.error):
                raise ValueError(
                    f"write the node of {tag!r} as `eigenwatch opcua browse` shows it, such as ns=2;s=Flow"
                ) from None
        return tags

    def pull(self, link: Link) -> None:
        asyncio.run(self._pull(link))

    def history(self, tags: Names | None, span: Span) -> Iterator[Changes]:
        pieces = self._history(tags, span)
        with asyncio.Runner() as runner:
            try:
                while piece := runner.run(_next(pieces)):
                    yield piece
            finally:
                runner.run(_close(pieces))

    async def _pull(self, link: Link) -> None:
        """A server that hangs must not hold up the end: `asyncio.run` cancels what is left."""
        streaming = asyncio.create_task(self._stream(link))
        while not (streaming.done() or link.over.is_set()):
            await asyncio.wait([streaming], timeout=1)
        await asyncio.wait([streaming], timeout=session.FAREWELL)
        if streaming.done():
            streaming.result()

    async def _stream(self, link: Link) -> None:
        sampling = self.sampling_seconds
        if sampling is None:
            sampling = min([1, *(period / clock.SECOND / 2 for period in link.periods)])
        seconds = (sampling, self.delay_seconds, self.max_fill_seconds, self.max_silence_seconds)
        timing = Timing(*map(microseconds, seconds))
        async with session.connect(self) as client:
            await Stream(client, link, self._among(link.tags), timing).run()

    async def _history(self, tags: Names | None, span: Span) -> AsyncGenerator[Changes]:
        if not (wanted := self._among(tags)):
            return
        async with session.connect(self) as client:
            if not (recorded := await history.recorded(client, wanted)):
                raise InvalidError(
                    "The server has no history of these tags that this login may read. Train from a file."
                )
            past = Span(span.start, min(span.end, (await session.server_times(client)).end))
            silence = microseconds(self.max_silence_seconds)
            async for piece in history.pieces(client, recorded, past, silence):
                yield piece

    def _among(self, tags: Names | None) -> dict[str, str]:
        return self.tags if tags is None else {tag: self.tags[tag] for tag in tags if tag in self.tags}


async def _next(pieces: AsyncGenerator[Changes]) -> Changes | None:
    return await anext(pieces, None)


async def _close(pieces: AsyncGenerator[Changes]) -> None:
    await pieces.aclose()
