"""Asks the historian, a bounded piece of time after another."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import sqlalchemy as sa

from eigenwatch.connectors.source import microseconds
from eigenwatch.connectors.sql.options import Options
from eigenwatch.connectors.sql.result import Readings, read_result
from eigenwatch.connectors.sql.times import bounds, touches_repeated_hour
from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names
from eigenwatch.domain.errors import InvalidError, UnavailableError
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.sources.changes import Changes, Piece, Sampled
from eigenwatch.storage.drivers import postgres

MOST_CELLS = 400_000  # of one result
MOST_ROWS = 50_000
FIRST_WINDOW, LEAST_WINDOW = 10 * clock.MINUTE, clock.SECOND


class Reader:
    def __init__(self, options: Options, engine: sa.Engine, tags: Names | None) -> None:
        self._options, self._engine, self._tags = options, engine, tags
        self._query = sa.text(options.query)
        if "tags" in self._query.compile().params:
            if tags is None:
                raise InvalidError("The source's query has :tags, so it cannot be searched. List the tags.")
            names = tags or (None,)  # an empty list would be taken for one of integers
            self._query = self._query.bindparams(sa.bindparam("tags", names, expanding=True))
        self._window = FIRST_WINDOW

    def pieces(self, span: Span) -> Iterator[tuple[Readings, Span]]:
        """The window shrinks where it holds too much, and grows where it holds little."""
        start = span.start
        while start <= span.end:
            window = Span(start, min(start + self._window, span.end))
            length = window.end - window.start
            can_shrink = length > LEAST_WINDOW and not touches_repeated_hour(self._options, window)
            names, rows = self._ask(window, bounded=can_shrink)
            if can_shrink and len(rows) > _most_rows(names):
                self._window = max(length // 4, LEAST_WINDOW)
                continue
            if length == self._window and 2 * len(rows) < _most_rows(names):
                self._window *= 2
            yield read_result(self._options, names, rows, self._tags).within(window), window
            start = window.end + 1

    def before(self, start: int, tags: Names | None, lookback: int) -> Iterator[Changes]:
        """The held readings before `start`, ever further back, until each tag has one. They make no rows."""
        unheard, limit = set(tags or ()), start - lookback
        end, length = start - 1, clock.MINUTE
        while end >= limit and (unheard or tags is None):
            for readings, _ in self.pieces(Span(max(end - length, limit), end)):
                if not isinstance(piece := self.piece(readings, Span(start, start - 1)), Changes):
                    return
                if len(readings.times):
                    unheard -= set(piece.tags)
                    yield piece
            end, length = end - length - 1, 2 * length

    def alive_until(self, readings: Readings, window: Span) -> int:
        """As far as the newest row, since a database answers also when nothing writes to it."""
        newest = int(readings.written.max(initial=clock.BEGINNING))
        return window.end if self._options.hold_until_now else newest

    def piece(self, readings: Readings, span: Span) -> Piece:
        if not readings.by_exception:
            return Sampled(readings.table(), span)
        silence = microseconds(self._options.max_silence_seconds)
        used, tag_of = np.unique(readings.tag_of, return_inverse=True)  # the others may be another source's
        tags = tuple(readings.tags[at] for at in used)
        return Changes(tags, tag_of, readings.times, readings.values, span, silence)

    def _ask(self, window: Span, bounded: bool) -> tuple[list[str], list[Any]]:
        """Each time in a transaction of its own, which sees the newest rows and is rolled back."""
        try:
            with self._engine.connect() as db:
                result = db.execution_options(stream_results=True).execute(
                    self._query, bounds(self._options, window)
                )
                with result:
                    names = list(result.keys())
                    return names, list(result.fetchmany(_most_rows(names) + 1) if bounded else result.all())
        except sa.exc.DBAPIError as error:  # its own text would quote the query and its parameters
            is_passing = isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError)
            raise (UnavailableError if is_passing else InvalidError)(
                f"The query failed: {error.orig}"
            ) from None


def _most_rows(names: list[str]) -> int:
    return min(MOST_ROWS, MOST_CELLS // len(names))


@contextmanager
def reading(options: Options, tags: Names | None) -> Iterator[Reader]:
    engine = _engine(options)
    try:
        yield Reader(options, engine, tags)
    finally:
        engine.dispose()


def _engine(options: Options) -> sa.Engine:
    """With a limit on every wait, and a session whose clock is the one that the bounds are written in."""
    url, seconds = options.address, options.timeout_seconds
    if url.get_driver_name() == "psycopg":
        given = url.query.get("options", "")
        zoned = url.update_query_dict({"options": f"{given} -cTimeZone={options.timezone or 'UTC'}"})
        return postgres.create_engine(zoned, seconds)
    settings: dict[str, Any] = {}
    if url.get_driver_name() == "pymysql":
        settings = dict.fromkeys(("connect_timeout", "read_timeout", "write_timeout"), seconds)
        settings["init_command"] = None if options.timezone else "SET time_zone = '+00:00'"
    return sa.create_engine(url, pool_pre_ping=True, connect_args=settings)
