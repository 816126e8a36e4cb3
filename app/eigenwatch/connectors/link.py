"""A source's end of the site feed, for one connection."""

import logging
import math
import threading

from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names
from eigenwatch.domain.table import Table
from eigenwatch.monitoring.ingest.delivery import NO_SAMPLES, SITE, Delivery, SiteReceipt
from eigenwatch.monitoring.runner import Tenure
from eigenwatch.monitoring.service import Service
from eigenwatch.monitoring.site.deaths import report_death
from eigenwatch.monitoring.site.routing import Routing
from eigenwatch.monitoring.sources.changes import (
    Changes,
    Hold,
    Piece,
    Reading,
    Standing,
    Unit,
    longest_hold,
    own_tags,
)
from eigenwatch.monitoring.sources.checkpoint import Checkpoint
from eigenwatch.monitoring.sources.ledger import Digest, Ledger
from eigenwatch.monitoring.stream.state import Death
from eigenwatch.storage.deliveries import SourceCheckpoint

log = logging.getLogger(__name__)


class Link:
    """For one thread at a time. When other tags are wanted it is `over`, and the source gets a new one."""

    def __init__(self, name: str, service: Service, routing: Routing, tenure: Tenure) -> None:
        self.name, self._service, self._tenure = name, service, tenure
        self.over = threading.Event()
        self.tags: Names = routing.tags  # the site tags that monitors want, from this source or another
        self.periods = routing.periods
        self.route(routing)
        self.has_delivered = False
        self.can_resend = True  # if the source cannot, its deliveries are stored even during a shutdown
        self.trouble: str | None = None  # what is amiss though it delivers; shown from the next delivery
        self._silent_since: dict[str, int] = {}  # by monitor, as last reported
        stored = Checkpoint.read(service.ingest.position(name))
        asked = set(stored.wanted)
        self.new_tags = tuple(tag for tag in self.tags if tag not in asked)  # since the checkpoint
        self._stored = replace(stored, standing=stored.standing.of(self.tags))

    @property
    def checkpoint(self) -> int | None:
        """The source's time up to which all is stored; None before its first delivery."""
        return self._stored.until

    @property
    def last_readings(self) -> list[Reading]:
        """Those that stand at the checkpoint, and then of any that came ahead of it."""
        held = self._stored.standing
        return [*zip(held.tags, held.read_at.tolist(), held.values.tolist(), strict=True), *held.ahead]

    def route(self, routing: Routing) -> None:
        """Monitors come and go without a new connection, while the tags and periods stay the same."""
        members = routing.members.values()
        self._routing = routing
        self.units = {member.name: Unit(tuple(member.names.values()), member.period) for member in members}

    def connected(self) -> None:
        if not self._tenure.lease.connected:
            log.info("the source %r is connected", self.name)
            self._tenure.record(connected=True, failure=self.trouble)

    def begin(self, start: int) -> None:
        """Make a first checkpoint, so that an outage before the first delivery is made up for too."""
        self._commit(NO_SAMPLES, replace(self._stored, until=start - 1))

    def ledger(self) -> Ledger:
        """The source keeps it up, and each commit stores it as it then is: without that delivery."""
        assert self.checkpoint is not None
        ledger = self._stored.ledger or Ledger(self.checkpoint)
        if ledger.until < self.checkpoint:
            ledger.extend(self.checkpoint, Digest(), clock.now(), pause=0)
        ledger.ask_for(self.tags)
        ledger.heard = {name: at for name, at in ledger.heard.items() if name in self.units}
        self._stored = replace(self._stored, ledger=ledger)
        return ledger

    def deliver(self, piece: Piece) -> None:
        """Returns once the samples and the checkpoint are committed. What is sent again is stored once.

        A source that reports by exception delivers about every second while it is alive, if need be without
        readings. Each monitor then gets a row at every multiple of its period.
        """
        now = clock.now()
        stored = replace(self._stored, delivered_at=now, wanted=self.tags)
        if not isinstance(piece, Changes):
            self._commit(piece.table, _reaching(stored, piece.span.end))
        else:
            for part in piece.parts(longest_hold(self.tags, self.units.values())):
                hold = Hold(stored.standing, part)
                table = hold.rows(self.tags, self.units.values())
                stored = _reaching(replace(stored, standing=hold.after()), part.span.end)
                if len(table) or part.span.end == piece.span.end:
                    self._commit(table, stored)
        self.has_delivered = True

    def deliver_again(self, tags: Names, before: Standing, changes: Changes) -> Standing:
        """For a span behind the checkpoint, given what stood before it. Returns what stands at its end."""
        for part in changes.parts(longest_hold(self.tags, self.units.values())):
            hold = Hold(replace(before, until=part.span.end), part)
            table, before = hold.rows(tags, self.units.values()), hold.after()
            standing = Hold(self._stored.standing, part).after()  # a late reading may be a tag's newest
            self._commit(table, replace(self._stored, standing=standing))
        return before

    def report(self, death: Death) -> None:
        """Raise a feed alarm for each monitor that takes any of these site tags."""
        report_death(self._service.store, self._routing, death)

    def report_loss(self) -> None:
        """The source itself has died, with all the tags that had a value."""
        if self.checkpoint is not None:
            tags = tuple(tag for tag, _, value in self.last_readings if not math.isnan(value))
            self.report(Death(f"The source '{self.name}'", tags, self.checkpoint))

    def report_silences(self, max_silence: int) -> None:
        """The units that are held no longer, since none of their own tags has had a reading for so long."""
        read_at = {tag: at for tag, at, _ in self.last_readings}
        units = self.units  # another thread may replace them
        for (name, unit), own in zip(units.items(), own_tags(units.values(), read_at), strict=True):
            held_until = max((read_at[tag] for tag in own), default=clock.END) + max(max_silence, unit.period)
            if held_until < self._stored.standing.until and self._silent_since.get(name) != held_until:
                self.report(Death(f"A collector of the source '{self.name}'", own, held_until))
                self._silent_since[name] = held_until

    def _commit(self, table: Table, checkpoint: Checkpoint) -> None:
        content = table if table.values.size else NO_SAMPLES
        position = SourceCheckpoint(self.name, checkpoint.position)
        withdrawn = self._tenure.over if self.can_resend else None
        receipt = self._service.ingest.deliver(
            Delivery(SITE, content, withdrawn=withdrawn, checkpoint=position)
        )
        assert isinstance(receipt, SiteReceipt)
        self._stored = checkpoint
        refusals = (
            f"The monitor '{name}' refused its samples: {why}" for name, why in receipt.refused.items()
        )
        if (failure := next(refusals, self.trouble)) != self._tenure.lease.failure:
            if failure:
                log.warning("the source %r has trouble: %s", self.name, failure)
            self._tenure.record(failure=failure)


def _reaching(checkpoint: Checkpoint, end: int) -> Checkpoint:
    return replace(checkpoint, until=end if checkpoint.until is None else max(checkpoint.until, end))
