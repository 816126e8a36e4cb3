"""Polls a SQL historian.

It counts as alive only as far as its newest row, since a database answers also when nothing writes to it.
"""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from eigenwatch.connectors.link import Link
from eigenwatch.connectors.source import Source
from eigenwatch.connectors.sql.options import Options, microseconds
from eigenwatch.connectors.sql.reader import Reader, reading
from eigenwatch.connectors.sql.result import Readings
from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Times
from eigenwatch.monitoring.sources.changes import Changes, Piece, Sampled


class SqlSource(Source, Options):
    has_history: ClassVar[bool] = True

    def pull(self, link: Link) -> None:
        overlap, delay = microseconds(self.overlap_seconds), microseconds(self.delay_seconds)
        first = self.instant(self.start) if self.start else clock.BEGINNING
        if link.tags and link.checkpoint is None:
            link.begin(first := first if self.start else clock.now() - delay - overlap)

        def since() -> int:
            return max(first, (link.checkpoint or 0) + 1 - overlap)

        with reading(self, link.tags) as reader:
            for standing in self._standing(reader, link.new_tags, since()):
                link.deliver(standing)
            seen = np.empty(0, np.int64)  # the readings of the last poll that the next will bring again
            while not link.over.is_set():
                now, recent = clock.now() - delay, list[tuple[int, Times]]()
                for readings, window in reader.pieces(Span(min(since(), now) if link.tags else now, now)):
                    link.connected()
                    if link.over.is_set():
                        return
                    marks = readings.fingerprints()
                    self._pass_on(link, readings, window, readings.times[~np.isin(marks, seen)])
                    recent = [(end, some) for end, some in (*recent, (window.end, marks)) if end >= since()]
                seen = np.concatenate([seen[:0], *(marks for _, marks in recent)])
                link.over.wait(self.poll_seconds)

    def history(self, tags: Names | None, span: Span) -> Iterator[Piece]:
        with reading(self, tags) as reader:
            yield from self._standing(reader, tags, span.start)
            start = span.start
            for readings, window in reader.pieces(span):
                if (end := self._alive_until(readings, window)) >= start:
                    yield self._piece(readings, Span(start, end))
                    start = end + 1

    def _pass_on(self, link: Link, readings: Readings, window: Span, unseen: Times) -> None:
        """Deliver what is past the checkpoint, and everything from the first reading that came late."""
        if link.checkpoint is None or not link.tags:
            return
        start, end = int(unseen.min(initial=link.checkpoint + 1)), self._alive_until(readings, window)
        if end < start:
            return
        # More readings of the newest time may be on their way, so its row waits for the next poll.
        waits = readings.by_exception and end in unseen
        link.deliver(self._piece(readings.within(Span(start, end)), Span(start, end - waits)))

    def _alive_until(self, readings: Readings, window: Span) -> int:
        return window.end if self.always_alive else int(readings.written.max(initial=clock.BEGINNING))

    def _piece(self, readings: Readings, span: Span) -> Piece:
        if not readings.by_exception:
            return Sampled(readings.table(), span)
        signs, silence = None if self.always_alive else readings.written, self.max_silence_seconds
        return Changes(
            readings.tags,
            readings.tag_of,
            readings.times,
            readings.values,
            span,
            signs,
            microseconds(silence),
        )

    def _standing(self, reader: Reader, tags: Names | None, start: int) -> Iterator[Piece]:
        """The readings before `start`, ever further back, until each tag has one. They make no rows."""
        unheard, limit = set(tags or ()), start - microseconds(self.lookback_seconds)
        end, length = start - 1, clock.MINUTE
        while end >= limit and (unheard or tags is None):
            for readings, _ in reader.pieces(Span(max(end - length, limit), end)):
                if not readings.by_exception:
                    return
                if len(readings.times):
                    unheard -= {readings.tags[at] for at in np.unique(readings.tag_of)}
                    yield self._piece(readings, Span(start, start - 1))
            end, length = end - length - 1, 2 * length
