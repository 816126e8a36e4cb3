"""What an outcome does to a monitor, made ready to be written. That takes some work, but no lock."""

from msgspec import Struct
from msgspec.structs import replace

from eigenwatch.domain.lifecycle import Finding
from eigenwatch.monitoring.monitor import Monitor
from eigenwatch.monitoring.stream.advance import Outcome
from eigenwatch.storage import chunks, monitors
from eigenwatch.storage.chunks import Packed
from eigenwatch.storage.events import Event
from eigenwatch.storage.packing import pack


class Entry(Struct, frozen=True):
    monitor: Monitor  # afterwards, at a new revision
    columns: monitors.Stream
    chunks: list[Packed]
    events: list[Event]
    findings: list[Finding]

    @classmethod
    def of(cls, before: Monitor, outcome: Outcome, now: int) -> "Entry":
        packed: list[Packed] = []
        tail, state, events = before.tail, outcome.state, []
        for rows in (outcome.live, outcome.late):
            if len(rows.times):
                added, tail = chunks.add(before.id, tail, rows)
                packed += added
        if state.moved and (moved := [tag for tag in state.moved if tag not in before.state.moved]):
            events.append(Event("constant_tags_moved", before.name, detail={"tags": moved}))
        tally = before.tally.after(outcome, now)
        version, alpha, recent = before.watch.version, before.watch.alpha, tally.recent
        if recent.looks_stale(alpha) and version not in tally.gone_stale:  # once for each version
            detail = {"message": recent.staleness(alpha), "version": version}
            detail |= {"exceedance_rate": recent.exceedance_rate, "alpha": alpha}
            events.append(Event("model_stale", before.name, detail=detail))
            tally = replace(tally, gone_stale=(*tally.gone_stale, version))
        after = replace(before, revision=monitors.new_revision(), state=state, tally=tally, tail=tail)
        return cls(after, stream_columns(after), packed, events, outcome.findings)


def stream_columns(monitor: Monitor) -> monitors.Stream:
    feed, tail = monitor.state.feed, pack(monitor.tail) if monitor.tail else None
    due = None if monitor.watch.out_of_service else feed.due
    return monitor.revision, due, feed.timeout, pack(monitor.tally), pack(monitor.state), tail, monitor.id
