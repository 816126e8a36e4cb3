"""Cuts a site's table into the tables that its monitors would have been sent."""

from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar
from zoneinfo import ZoneInfo

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names
from eigenwatch.domain.errors import EigenwatchError, InvalidError, TooLargeError, detached
from eigenwatch.domain.table import Flags, Table
from eigenwatch.monitoring.site.routing import Plan, Routing, Share
from eigenwatch.monitoring.site.ways import Way
from eigenwatch.monitoring.sources.upload import Upload
from eigenwatch.tables import Dialect, Parsed, limits

T = TypeVar("T")

_PLAIN = Way(Dialect(), False)
_NEAR = 2 * clock.HOUR  # to a change of the clocks


class Split:
    """Raises an `EigenwatchError` if the content can be read in no monitor's way.

    `latest` gives the newest time of a monitor's stream, which places rows in the hour that autumn repeats.
    """

    def __init__(
        self, content: Upload | Table, routing: Routing, latest: Callable[[str], int | None]
    ) -> None:
        self._content, self._routing, self._latest = content, routing, latest
        self._readings: dict[tuple[Way, bool, int | None], Parsed] = {}
        self.tables: dict[str, Parsed] = {}  # by monitor
        self.refused: dict[str, EigenwatchError] = {}
        self.follows_streams = False  # whether it has asked `latest`, and so holds only for now

        first, plan = self._read_somehow()
        self.warnings = first.warnings
        self.untaken: Names = (*plan.untaken, *first.ignored)
        self._cells = 0  # as they will be scored: a tag may serve many monitors, and each has all its tags
        for way, shares in plan.shares.items():
            try:
                for after, some in self._by_latest(way, shares).items():
                    self._cut(way, after, some, first.table.tags)
            except TooLargeError:
                raise
            except EigenwatchError as refusal:
                names = (s.member.name for s in shares if s.member.name not in self.tables)
                self.refused |= dict.fromkeys(names, detached(refusal))

    def _read_somehow(self) -> tuple[Parsed, Plan]:
        """Any reading shows whose tags are there, so that the other monitors' ways need not be tried."""
        refusals = []
        for way in self._routing.dialects or [_PLAIN]:
            try:
                parsed = self._read(way)
                return parsed, self._routing.plan(parsed.table.tags)
            except EigenwatchError as refusal:
                refusals.append(detached(refusal))
        raise refusals[0]

    def _read(self, way: Way, after: int | None = None, blank_is_absent: bool = False) -> Parsed:
        if isinstance(self._content, Table):
            return Parsed(self._content, way.dialect)
        blank_is_absent = blank_is_absent or way.blank_is_absent
        if (key := (way, blank_is_absent, after)) not in self._readings:
            with limits.for_site():
                self._readings[key] = self._content.read(
                    self._routing.dialects.get(way, way.dialect),
                    known_tags=self._routing.tags,
                    after=after,
                    blank_is_absent=blank_is_absent,
                )
        return self._readings[key]

    def _by_latest(self, way: Way, shares: list[Share]) -> dict[int | None, list[Share]]:
        """All together, unless the clocks change near the table's times. Then by their streams' minute."""
        parsed = self._read(way)
        times, zone = parsed.table.times, parsed.dialect.timezone
        if isinstance(self._content, Table) or times is None or zone is None:
            return {None: shares}
        first, last = int(times.min()), int(times.max())
        if len({_offset(end + step, zone) for end in (first, last) for step in (-_NEAR, _NEAR)}) == 1:
            return {None: shares}
        self.follows_streams, self.warnings = True, []
        by_minute = defaultdict(list)
        for share in shares:
            latest = self._latest(share.member.name)
            near = None if latest is None else min(max(latest, first - _NEAR), last + _NEAR)
            by_minute[near and near // clock.MINUTE].append((near, share))
        return {some[0][0]: [share for _, share in some] for some in by_minute.values()}

    def _cut(self, way: Way, after: int | None, shares: list[Share], header: Names) -> None:
        parsed = self._read(way, after)
        table = parsed.table
        if table.tags != header:
            names = {share.member.name for share in shares}
            shares = [s for s in self._routing.plan(table.tags).shares.get(way, ()) if s.member.name in names]
        read = table.delivered
        if read is None and np.isnan(table.values).any():
            read = ~np.isnan(table.values)
        for share in shares:
            if reasons := _of_tags(parsed.unreadable, table, share):
                self.refused[share.member.name] = InvalidError(" ".join(reasons.values()))
                continue
            statuses = _of_tags(parsed.status_counts, table, share)
            rows = _rows_of(share, read)
            if statuses and rows is not None and not rows.all():  # "Bad" is a reading, and a blank is none
                marked = self._read(way, after, blank_is_absent=True).table
                if marked.values.shape == table.values.shape:
                    rows = _rows_of(share, marked.delivered)
            if table.held and table.times is not None:
                has_value = ~np.isnan(table.values[:, share.columns]).all(axis=1)
                rows = has_value & (table.times % share.member.period == 0)
            if len(own := _part(table, share, rows)):
                self._cells += len(own) * len(share.member.names)
                limits.check_cells(self._cells)
                self.tables[share.member.name] = Parsed(own, way.dialect, status_counts=statuses)


def _offset(moment: int, zone: str) -> timedelta | None:
    return (clock.EPOCH + moment * clock.MICROSECOND).astimezone(ZoneInfo(zone)).utcoffset()


def _rows_of(share: Share, read: Flags | None) -> Flags | None:
    """Those that have a reading of any of its tags. None stands for all."""
    return None if read is None else np.asarray(read.take(share.columns, axis=1).any(axis=1))


def _of_tags(notes: dict[str, T], table: Table, share: Share) -> dict[str, T]:
    """Those that are about the share's columns, by the monitor's own names."""
    if not notes:
        return {}
    names = zip(share.tags, (table.tags[at] for at in share.columns), strict=True)
    return {tag: notes[name] for tag, name in names if name in notes}


def _part(table: Table, share: Share, rows: Flags | None) -> Table:
    """These `rows` of the share's columns, less the tags that none of them mentions."""
    tags, values, times = share.tags, table.values.take(share.columns, axis=1), table.times
    delivered = None if table.delivered is None else table.delivered.take(share.columns, axis=1)
    if rows is not None and not rows.all():
        values, times = values[rows], None if times is None else times[rows]
        delivered = None if delivered is None else delivered[rows]
    if delivered is not None and not delivered.all():
        used = np.flatnonzero(delivered.any(axis=0))
        tags, values, delivered = (
            tuple(tags[at] for at in used),
            values.take(used, 1),
            delivered.take(used, 1),
        )
    return Table(tags, values, times, None if delivered is None or delivered.all() else delivered, table.held)
