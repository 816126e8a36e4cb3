"""A server's raw history (OPC 10000-11, ReadRawModifiedDetails), in pieces of bounded size."""

import math
from collections.abc import AsyncIterator, Mapping, Sequence

import numpy as np
from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.uaerrors import UaStatusCodeError

from eigenwatch.connectors.opcua import nodes, session
from eigenwatch.domain import clock
from eigenwatch.domain.errors import UnavailableError
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.sources.changes import Changes, Reading

READINGS_PER_PIECE = 100_000  # aimed at, by the length of the next piece
READINGS_PER_REPLY = 20_000
FIRST_LENGTH, LONGEST_LENGTH = clock.MINUTE, clock.DAY

# Any other failure may pass, and skipping it would lose readings for good.
_KEEPS_NONE = {
    "BadHistoryOperationUnsupported",
    "BadHistoryOperationInvalid",
    "BadServiceUnsupported",
    "BadNotSupported",
    "BadNotImplemented",
    "BadNotReadable",
    "BadUserAccessDenied",
    "BadNodeIdUnknown",
    "BadNoData",
    "BadNoDataAvailable",
}


async def recorded(client: Client, names: Mapping[str, str]) -> dict[str, ua.NodeId]:
    """The nodes of the tags whose history this user may read."""
    tags = await session.resolve(client, names)
    rights = await session.read(client, list(tags.values()), AttributeIds.UserAccessLevel)
    return {tag: tags[tag] for tag, right in zip(tags, rights, strict=True) if nodes.has_history(right)}


async def pieces(
    client: Client, tags: Mapping[str, ua.NodeId], span: Span, max_silence: int, missing: Sequence[str] = ()
) -> AsyncIterator[Changes]:
    """The span without a break, from the first record on. A tag is missing until its own first record."""
    start, length = max(span.start, 0), FIRST_LENGTH
    if start > span.end:
        return
    # Each node of a call may need a continuation point.
    limits = "OperationLimits_MaxNodesPerHistoryReadData", "MaxHistoryContinuationPoints"
    reader = _Reader(client, list(tags.items()), await session.limit(client, *limits))
    before = await reader.last_before(start)
    opening = dict.fromkeys([*tags, *missing], math.nan) | {tag: value for tag, _, value in before}
    readings: list[Reading] = []
    while start <= span.end:
        end = start + length
        if not readings and end < span.end:  # step over a silence, however long
            onward = await reader.first_within(Span(start, span.end))
            end = max(start, min((time for _, time, _ in onward), default=span.end)) + length
        end = min(end, span.end)
        readings = await reader.within(Span(start, end))
        signs = sorted(time for _, time, _ in before + readings)
        if opening and not before:
            start = min(signs, default=end)
        changes = Changes.of(
            [(tag, start, value) for tag, value in opening.items()] + readings, Span(start, end)
        )
        yield changes._replace(signs_of_life=np.array(signs, np.int64), max_silence=max_silence)
        if readings:
            growth = min(READINGS_PER_PIECE / len(readings), 4)
            length = min(max(round(length * growth), clock.SECOND), LONGEST_LENGTH)
        start, before, opening = end + 1, [], {}


class _Reader:
    def __init__(self, client: Client, tags: Sequence[tuple[str, ua.NodeId]], per_call: int) -> None:
        self._client, self._tags, self._per_call = client, tags, per_call

    async def last_before(self, moment: int) -> list[Reading]:
        """A start after the end reads backwards; node-opcua does so only for the first node of a call."""
        return await self._read(moment, -clock.SECOND, 1, per_call=1, to_the_end=False)

    async def first_within(self, span: Span) -> list[Reading]:
        return await self._read(*span, 1, self._per_call, to_the_end=False)

    async def within(self, span: Span) -> list[Reading]:
        """Servers differ on whether the end is included, so a millisecond more is asked for."""
        page = READINGS_PER_REPLY // min(len(self._tags), self._per_call)
        readings = await self._read(span.start, span.end + 1000, page, self._per_call, to_the_end=True)
        return [reading for reading in readings if reading[1] <= span.end]

    async def _read(self, start: int, end: int, page: int, per_call: int, to_the_end: bool) -> list[Reading]:
        details = ua.ReadRawModifiedDetails(
            IsReadModified=False,
            StartTime=clock.to_datetime(start),
            EndTime=clock.to_datetime(end),
            NumValuesPerNode=page,
            ReturnBounds=False,
        )
        readings: list[Reading] = []
        for part in session.parts(self._tags, per_call):
            asked, release = {tag: ua.HistoryReadValueId(NodeId=node) for tag, node in part}, False
            while asked:
                results = await self._call(details, list(asked.values()), release)
                for tag, result in zip(list(asked), results, strict=True):
                    for value in getattr(result.HistoryData, "DataValues", None) or ():
                        if (time := nodes.moment(value)) and min(start, end) <= time <= max(start, end):
                            readings.append((tag, time, nodes.number(value)))
                    asked[tag].ContinuationPoint = result.ContinuationPoint
                    if not result.ContinuationPoint:
                        del asked[tag]
                release = not to_the_end
        return readings

    async def _call(
        self, details: ua.ReadRawModifiedDetails, asked: list[ua.HistoryReadValueId], release: bool
    ) -> list[ua.HistoryReadResult]:
        parameters = ua.HistoryReadParameters(details, ua.TimestampsToReturn.Source, release, asked)
        try:
            results = await self._client.uaclient.history_read(parameters)
        except UaStatusCodeError as error:
            results = [ua.HistoryReadResult(ua.StatusCode(error.code)) for _ in asked]
        if release:
            return [ua.HistoryReadResult() for _ in asked]
        for result in results:
            if result.StatusCode.is_bad() and result.StatusCode.name not in _KEEPS_NONE:
                raise UnavailableError(
                    f"The server's history cannot be read ({result.StatusCode.name}). "
                    "To go on without filling the gap, give the source max_fill_seconds = 0."
                )
        return results
