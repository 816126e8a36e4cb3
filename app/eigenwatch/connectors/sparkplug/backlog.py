"""Historical metrics: what edge nodes have stored while they could not publish, and forward afterwards."""

import math
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from operator import itemgetter

import numpy as np
from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.sources.changes import (
    Changes,
    Hold,
    Reading,
    Sampled,
    Standing,
    Unit,
    longest_hold,
)

_TIME = itemgetter(1)

MOST_READINGS, LONGEST_WAIT = 500_000, clock.MINUTE  # after which a backlog is delivered unfinished


class Backlog:
    """Gathers history until it stops coming, since a row needs readings from many messages.

    History has only the changes. What stood at its start is known from before the outage.
    """

    def __init__(self, before: Iterable[Reading], periods: Collection[int], max_silence: int) -> None:
        """`before` are the last readings of the previous connection."""
        self._periods, self._max_silence = periods, max_silence
        self._before = {reading[0]: reading for reading in before}
        self._after: dict[str, Reading] = {}  # from the birth that ended the outage
        self._histories: dict[str, tuple[Names, list[Reading]]] = {}  # by node, with its tags
        self._first_came = self._last_came = 0

    def interrupted(self, last: Reading) -> None:
        self._before[last[0]] = last
        self._after.pop(last[0], None)

    def resumed(self, first: Reading) -> None:
        self._after.setdefault(first[0], first)

    def add(self, node: str, tags: Names, readings: list[Reading], now: int) -> None:
        self._first_came, self._last_came = self._first_came if self._histories else now, now
        self._histories.setdefault(node, (tags, []))[1].extend(readings)

    def take(self, until: int, is_last: bool = False) -> Iterator[Sampled]:
        """The history's rows, once the live ones, which reach `until`, have passed its arrival."""
        is_whole = until > self._last_came
        count = sum(len(history) for _, history in self._histories.values())
        is_overdue = is_last or until > self._first_came + LONGEST_WAIT or count > MOST_READINGS
        if not (count and (is_whole or is_overdue)):
            return iter(())
        readings: list[Reading] = []
        for tags, history in self._histories.values():
            history.sort(key=_TIME)
            start, end = self._span(tags, history, is_whole)
            births = (self._after[tag] for tag in tags if tag in self._after)
            readings += self._opening(tags, history, start) + history
            readings += (birth for birth in births if start <= birth[1] <= end)
            readings += ((tag, end + 1, math.nan) for tag in tags)
            self._before |= {reading[0]: reading for reading in history}
        self._histories.clear()
        return self._rows(sorted(readings, key=_TIME), until)

    def _span(self, tags: Names, history: list[Reading], is_whole: bool) -> Span:
        """Joined to the last reading before it, unless there was time for one to be lost in between."""
        first, last = history[0][1], history[-1][1]
        known = max((self._before[tag][1] for tag in tags if tag in self._before), default=first)
        born = max((self._after[tag][1] for tag in tags if tag in self._after), default=last)
        follows_on = 0 < first - known < 1.5 * min(self._periods)
        return Span(known + 1 if follows_on else first, max(last, born - 1) if is_whole else last)

    def _opening(self, tags: Names, history: list[Reading], start: int) -> list[Reading]:
        """A tag without history stood still, unless its birth shows that a change was lost."""
        changed = {tag for tag, _, _ in history}
        pairs = ((self._before[t], self._after[t]) for t in tags if t in self._before and t in self._after)
        return [
            (tag, start, value)
            for (tag, at, value), (_, born, found) in pairs
            if at <= start < born and (tag in changed or value == found)
        ]

    def _rows(self, readings: list[Reading], until: int) -> Iterator[Sampled]:
        """Held apart from the live values, which are newer; a piece at a time, and none for a silence."""
        tags = tuple({tag: None for tag, _, _ in readings})
        units = [Unit(tags, period) for period in self._periods]
        longest = longest_hold(tags, units)
        standing, done, start, end = Standing(), 0, readings[0][1], min(readings[-1][1], until)
        while start <= end:
            span = Span(start, min(start + longest, end))
            own = readings[done : (done := bisect_right(readings, span.end, key=_TIME))]
            changes = Changes.of(own, span)
            changes = changes._replace(signs_of_life=changes.times, max_silence=self._max_silence)
            hold = Hold(replace(standing, until=start - 1), changes)
            table, standing, start = hold.rows(tags, units), hold.after(), span.end + 1
            if len(table):
                yield Sampled(replace(table, delivered=~np.isnan(table.values)), span)
            if start > standing.last_sign_of_life + max(self._max_silence, *self._periods):
                start = readings[done][1] if done < len(readings) else end + 1
