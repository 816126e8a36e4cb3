"""A `[sources.NAME]` table whose type is `sql`."""

from collections.abc import Iterator
from typing import ClassVar

from eigenwatch.connectors.link import Link
from eigenwatch.connectors.source import Source, microseconds
from eigenwatch.connectors.sql.options import Options
from eigenwatch.connectors.sql.poller import Poller
from eigenwatch.connectors.sql.reader import reading
from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.sources.changes import Piece

HEAD_START = 2 * clock.MINUTE  # before the present, where the very first reading begins


class SqlSource(Source, Options):
    has_history: ClassVar[bool] = True

    def pull(self, link: Link) -> None:
        if not link.tags:
            return self._stand_by(link)
        if link.checkpoint is None:
            now = clock.now() - microseconds(self.delay_seconds)
            link.begin(self.instant(self.start) if self.start else now - HEAD_START)
        ledger = link.ledger()
        with reading(self, tuple(ledger.asked)) as reader:
            return Poller(self, reader, link, ledger).run()

    def history(self, tags: Names | None, span: Span) -> Iterator[Piece]:
        with reading(self, tags) as reader:
            yield from reader.before(span.start, tags, microseconds(self.lookback_seconds))
            start = span.start
            for readings, window in reader.pieces(span):
                if (end := reader.alive_until(readings, window)) >= start:
                    yield reader.piece(readings, Span(start, end))
                    start = end + 1

    def _stand_by(self, link: Link) -> None:
        """Until a monitor joins, only show whether the query works."""
        with reading(self, ()) as reader:
            while not link.over.is_set():
                next(reader.pieces(Span(now := clock.now(), now)))
                link.connected()
                link.over.wait(self.poll_seconds)
