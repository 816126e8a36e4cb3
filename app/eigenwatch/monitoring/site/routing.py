"""Which monitor takes which of the site's tags. It is worked out once for each header, not for each table."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names
from eigenwatch.domain.site import SiteTags, site_names
from eigenwatch.domain.table import Indices
from eigenwatch.monitoring.monitor import Monitor
from eigenwatch.monitoring.site.ways import Reader, Way, agree
from eigenwatch.monitoring.store import Store
from eigenwatch.storage import monitors
from eigenwatch.storage.database import Connection
from eigenwatch.tables.names import fold, tidy

CACHED_COLUMNS = 2_000_000  # of the headers whose plans are kept


class Member(NamedTuple):
    """A monitor that has joined."""

    name: str
    terms: tuple[int, int, SiteTags | None]  # all that the rest depends on
    names: dict[str, str]  # the site's, by the monitor's
    reader: Reader
    period: int  # µs between the rows that it takes of held values

    @classmethod
    def of(cls, monitor: Monitor) -> "Member":
        profile, site_tags = monitor.watch.profile, monitor.site_tags or {}
        names = {tag: tidy(name) for tag, name in site_names(site_tags, profile.tags).items()}
        reader = Reader.of(profile, site_tags)
        return cls(monitor.name, terms_of(monitor), names, reader, profile.step or clock.SECOND)


def terms_of(monitor: Monitor) -> tuple[int, int, SiteTags | None]:
    return monitor.id, monitor.watch.version, monitor.site_tags


class Share(NamedTuple):
    """A member's columns in a table."""

    member: Member
    tags: Names  # the monitor's own names, in its own order
    columns: Indices


class Plan(NamedTuple):
    shares: dict[Way, list[Share]]
    untaken: Names
    size: int


class Routing:
    """The members at one revision of the site."""

    def __init__(self, revision: int | None, members: Iterable[Member]) -> None:
        self.revision = revision
        self.members = {member.name: member for member in members}
        self.tags = tuple(dict.fromkeys(n for member in self.members.values() for n in member.names.values()))
        self.periods = frozenset(member.period for member in self.members.values())
        self._takers: dict[str, list[str]] = defaultdict(list)  # by the folded name
        for member in self.members.values():
            for name in member.names.values():
                self._takers[name.casefold()].append(member.name)
        self._ways, self.dialects = agree({name: member.reader for name, member in self.members.items()})
        self._plans: LRUCache[Names, Plan] = LRUCache(CACHED_COLUMNS, lambda plan: plan.size)

    def plan(self, header: Names) -> Plan:
        """For the one thread that has the site's lane."""
        if (plan := self._plans.get(header)) is None:
            plan = self._plans[header] = self._make_plan(header)
        return plan

    def _make_plan(self, header: Names) -> Plan:
        exact = {name: at for at, name in enumerate(header)}
        folded = {fold(name): at for name, at in exact.items()}
        shares: dict[Way, list[Share]] = {}
        taken = np.zeros(len(header), np.bool_)
        for taker in sorted({taker for name in folded for taker in self._takers.get(name, ())}):
            member = self.members[taker]
            own = {exact[name] for name in member.names.values() if name in exact}
            found = {}
            for tag, name in member.names.items():
                if name in exact:
                    found[tag] = exact[name]
                elif (at := folded.get(name.casefold())) is not None and at not in own:
                    found[tag] = at
            share = Share(member, tuple(found), np.array(list(found.values()), np.intp))
            shares.setdefault(self._ways[taker], []).append(share)
            taken[share.columns] = True
        untaken = tuple(header[at] for at in np.flatnonzero(~taken))
        return Plan(shares, untaken, min(10 + len(header), CACHED_COLUMNS))


class Router:
    """Keeps the routing up with the database, whichever process has changed it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self.last_seen = Routing(None, ())

    def routing(self, db: Connection) -> Routing:
        """One small query, unless a monitor has joined, left or changed its model."""
        revision = monitors.site_revision(db)
        with self._lock:
            if revision != self.last_seen.revision:
                members = [self._member(db, row) for row in monitors.joined(db)]
                self.last_seen = Routing(revision, members)
            return self.last_seen

    def _member(self, db: Connection, row: monitors.Joined) -> Member:
        known = self.last_seen.members.get(row.name)
        if known and known.terms == (row.id, row.active_version, row.site_tags):
            return known
        monitor = self._store.monitor(db, row.name, (row.id, row.revision))
        self._store.cache.keep({row.name: monitor})
        return Member.of(monitor)
