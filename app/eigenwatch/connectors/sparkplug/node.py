"""One edge node's session, as a host follows it: births, data and deaths become readings of site tags."""

import math
from dataclasses import dataclass, field

from eigenwatch.connectors.sparkplug.backlog import Backlog
from eigenwatch.connectors.sparkplug.catalogue import Catalogue
from eigenwatch.connectors.sparkplug.payload import MILLISECOND, Payload
from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names
from eigenwatch.metrics import SPARKPLUG_MESSAGES
from eigenwatch.monitoring.sources.changes import Reading
from eigenwatch.monitoring.stream.state import Death
from eigenwatch.tables.names import tidy

SEQUENCE = 256  # numbers, after which they begin again
REORDER_TIMEOUT = clock.SECOND // 2  # for a message that another has overtaken
LOST = SPARKPLUG_MESSAGES.labels("lost")


@dataclass
class News:
    """What is yet to be delivered."""

    readings: list[Reading] = field(default_factory=list)
    deaths: list[Death] = field(default_factory=list)


class Node:
    def __init__(self, path: str, tags: Names, news: News, backlog: Backlog) -> None:
        """`path` is group/node, and `tags` are the wanted site tags that begin with it."""
        self.path, self.tags = path, tags
        self.unnamed = set(tags)  # by any birth so far
        self.needs_birth = False  # set anew by each message that we take while out of step
        self._wanted, self._news, self._backlog = frozenset(tags), news, backlog
        self._catalogues: dict[str, Catalogue] = {}  # of what is alive, by device; the node's own is under ""
        self._last: dict[str, Reading] = {}
        self.is_heard = False
        self._bd_seq: int | None = None
        self._seq: int | None = None
        self._missing: set[int] = set()  # sequence numbers
        self._doubtful: dict[str, int] = {}  # tag → since when; it may have changed without our knowing
        self._gap_at = 0
        self._is_in_step = False  # whether we have had a birth, and understood all that followed it

    def take(self, verb: str, device: str, payload: Payload, now: int) -> bool:
        """Whether the message could be understood in full."""
        self.is_heard = True
        if verb == "NDEATH":
            # The broker may publish the will of an earlier connection after the birth of the next.
            if (bd_seq := _bd_seq(payload)) == self._bd_seq or None in (bd_seq, self._bd_seq):
                self._die("", now)
            return True
        if verb == "NBIRTH":
            self._begin(payload, now)
        is_understood = "" in self._catalogues and self._follow(verb, device, payload, now)
        self._is_in_step &= is_understood
        self.needs_birth = not self._is_in_step
        return is_understood

    def review(self, heard: int) -> None:
        """Given all that the broker had at `heard`, stop holding what was not confirmed in time."""
        if self._missing and heard > self._gap_at + REORDER_TIMEOUT:
            LOST.inc(len(self._missing))
            self._missing.clear()
            self._is_in_step, self.needs_birth = False, True
        for tag, since in list(self._doubtful.items()):
            if heard > since + REORDER_TIMEOUT:
                self._note(tag, since, math.nan)

    def _begin(self, birth: Payload, now: int) -> None:
        if (bd_seq := _bd_seq(birth)) != self._bd_seq:
            self._interrupt(self.tags)
        self._bd_seq, self._seq, self._is_in_step = bd_seq, None, True
        self._missing.clear()
        self._catalogues = {"": Catalogue(self.path, self._wanted)}
        self._doubt(self.tags, now)

    def _follow(self, verb: str, device: str, payload: Payload, now: int) -> bool:
        was_overtaken = self._count(payload, now)
        if verb == "DDEATH":
            self._die(device, now)
            return True
        if verb == "DBIRTH":
            self._catalogues[device] = Catalogue(f"{self.path}/{device}", self._wanted)
            self._doubt(self._tags_of(device), now)
        if (catalogue := self._catalogues.get(device)) is None:
            return False
        is_birth, catalogue.lacks_an_alias, history = verb.endswith("BIRTH"), False, []
        sent = payload.timestamp or now // MILLISECOND
        lead = max(0, sent * MILLISECOND - now)  # of the node's clock
        for tag, stamp, value, is_historical in catalogue.read(payload.metrics, sent):
            # A birth tells what holds now, though it may date a value by its last change.
            at = max(0, min((sent if is_birth and not is_historical else stamp) * MILLISECOND - lead, now))
            is_newest = tag not in self._last or at > self._last[tag][1]
            if is_historical:
                history.append((tag, at, value))
            if is_birth or is_newest or not (is_historical or was_overtaken):
                self._note(tag, at, value)
            elif not is_historical and at < self._last[tag][1]:
                self._news.readings.append((tag, at, value))
            if is_birth:
                self._backlog.resumed(self._last[tag])
                self.unnamed.discard(tag)
        if history:
            self._backlog.add(self.path, self.tags, history, now)
        return not catalogue.lacks_an_alias

    def _count(self, payload: Payload, now: int) -> bool:
        """Follow the sequence numbers; return whether a later message has overtaken this one."""
        if not payload.HasField("seq"):
            return False
        seq, last = payload.seq % SEQUENCE, self._seq
        step = 1 if last is None else (seq - last) % SEQUENCE
        if step != 1 and seq in self._missing:
            self._missing.remove(seq)
            if not self._missing:
                self._doubtful = {tag: at for tag, at in self._doubtful.items() if at < self._gap_at}
            return True
        if step > 1:
            self._gap_at = self._gap_at if self._missing else now
            self._missing.update((seq - back) % SEQUENCE for back in range(1, step))
            self._doubt(self.tags, now)
        self._seq = seq
        return False

    def _die(self, device: str, now: int) -> None:
        tags = self._tags_of(device)
        self._interrupt(tags)
        for tag in tags:
            self._note(tag, now, math.nan)
        if device:
            self._catalogues.pop(device, None)
        else:
            self._catalogues, self._bd_seq, self.needs_birth = {}, None, False
            self._missing.clear()
        self._news.deaths.append(Death(f"{self.path}/{device}" if device else self.path, tags, now))

    def _interrupt(self, tags: Names) -> None:
        alive = set().union(*(catalogue.tags for catalogue in self._catalogues.values()))
        for tag in alive.intersection(tags, self._last):
            self._backlog.interrupted(self._last[tag])

    def _note(self, tag: str, at: int, value: float) -> None:
        """What comes last holds, even if the node's clock dates it before its death or an earlier reading."""
        if (last := self._last.get(tag)) and last[1] > at:
            at = last[1]
        self._last[tag] = reading = tag, at, value
        self._news.readings.append(reading)
        self._doubtful.pop(tag, None)

    def _doubt(self, tags: Names, since: int) -> None:
        self._doubtful = dict.fromkeys(tags, since) | self._doubtful

    def _tags_of(self, device: str) -> Names:
        prefix = tidy(f"{self.path}/{device}/")
        return tuple(tag for tag in self.tags if tag.startswith(prefix)) if device else self.tags


def _bd_seq(payload: Payload) -> int | None:
    """The number that a node's birth shares with the death of the same connection."""
    return next((m.long_value or m.int_value for m in payload.metrics if m.name == b"bdSeq"), None)
