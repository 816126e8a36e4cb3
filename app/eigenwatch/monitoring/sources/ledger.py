"""What a historian had in each stretch of time when it was last read, and when to look there again.

Rows can be written long after their time, and no query asks for just those. So each stretch is read again at
growing intervals, and delivered again if it has changed.
"""

from collections.abc import Mapping

from msgspec import Struct, field

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names
from eigenwatch.domain.span import Span

HORIZON = 7 * clock.DAY  # a stretch is read for the last time once it is this far behind the checkpoint
GROWTH = 3  # of the time since a stretch was stirred, from one reading of it to the next
LONGEST = 15 * clock.MINUTE  # up to which stretches are merged; new rows wait while one is read


class Digest(Struct, frozen=True, array_like=True):
    """Of a set of readings. That of two sets is the sum of theirs."""

    count: int = 0
    checksum: int = 0

    def __add__(self, other: "Digest") -> "Digest":
        return Digest(self.count + other.count, (self.checksum + other.checksum) % 2**64)


class Stretch(Struct, array_like=True):
    span: Span
    digest: Digest
    stirred_at: int  # by the service's clock: when there was last a reason to expect more rows in it
    due: int
    is_owed: bool = False  # to the monitors, as it has changed

    def stir(self, now: int) -> None:
        self.stirred_at, self.due = now, min(self.due, now)


class Ledger(Struct):
    """The stretches follow each other up to `until`."""

    until: int
    stretches: list[Stretch] = field(default_factory=list)  # oldest first
    asked: dict[str, Span] = field(default_factory=dict)  # the time in which each tag counts for digests
    heard: dict[str, int] = field(default_factory=dict)  # the time of each monitor's newest reading

    def ask_for(self, tags: Names) -> None:
        """From now on. A tag that is given up is remembered for as long as a digest has it."""
        oldest = self.stretches[0].span.start if self.stretches else clock.END
        ended = {tag: Span(start, min(end, self.until)) for tag, (start, end) in self.asked.items()}
        kept = {tag: span for tag, span in ended.items() if span.end >= oldest}
        self.asked = kept | {tag: Span(kept[tag].start if tag in kept else self.until + 1) for tag in tags}

    def extend(self, until: int, digest: Digest, now: int, pause: int) -> None:
        """Stretches are merged as they age, so that they stay few."""
        merged: list[Stretch] = []
        for new in (*self.stretches, Stretch(Span(self.until + 1, until), digest, now, now + pause)):
            old = merged[-1] if merged else None
            if old and _may_merge(old, new, longest=min((until - new.span.end) // 2, LONGEST)):
                old.span, old.digest = Span(old.span.start, new.span.end), old.digest + new.digest
                old.stirred_at, old.due = max(old.stirred_at, new.stirred_at), min(old.due, new.due)
            else:
                merged.append(new)
        self.until, self.stretches = until, merged

    def hear(self, spans: Mapping[str, Span], max_silence: int, now: int) -> None:
        """Each monitor's first and last new reading. After a silence, its collector may forward a backlog."""
        for name, (first, last) in spans.items():
            if first - (before := self.heard.get(name, first)) > max_silence:
                for stretch in self.stretches:
                    if stretch.span.end > before:
                        stretch.stir(now)
            self.heard[name] = last

    def next_due(self, now: int) -> Stretch | None:
        """The one that has been due for longest. Those that are owed go in the order of their time."""
        owed = next((stretch for stretch in self.stretches if stretch.is_owed), None)
        due = (each for each in self.stretches if each.due <= now and (each is owed or not each.is_owed))
        return min(due, key=lambda stretch: stretch.due, default=None)

    def changed(self, stretch: Stretch, digest: Digest, now: int, pause: int) -> None:
        """It is delivered once it has stopped changing, and after a look at its neighbours.

        So a backlog is traced to its start first. Rows that are gone were only thinned out or purged.
        """
        if digest.count >= stretch.digest.count:
            at = self.stretches.index(stretch)
            for neighbour in self.stretches[max(at - 1, 0) : at + 2]:
                neighbour.stir(now)
            stretch.is_owed = True
        stretch.digest, stretch.due = digest, now + pause

    def settled(self, stretch: Stretch, now: int, pause: int, carries_on: bool = False) -> None:
        """The monitors have all of it. A late value that is held `carries_on` into the next stretch."""
        stretch.is_owed, stretch.due = False, now + max((GROWTH - 1) * (now - stretch.stirred_at), pause)
        at = self.stretches.index(stretch)
        if carries_on and at + 1 < len(self.stretches):
            following = self.stretches[at + 1]
            following.is_owed, following.due = True, following.due if following.is_owed else now
        if self.until - stretch.span.end > HORIZON:
            del self.stretches[at]


def _may_merge(old: Stretch, new: Stretch, longest: int) -> bool:
    fits = old.span.end + 1 == new.span.start and new.span.end - old.span.start <= longest
    return fits and not (old.is_owed or new.is_owed)
