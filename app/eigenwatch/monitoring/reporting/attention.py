"""Why monitors need an engineer, as things stand now."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from eigenwatch.domain import clock
from eigenwatch.monitoring.alarms.figures import are_stale
from eigenwatch.monitoring.fleet import Overview
from eigenwatch.monitoring.upkeep.attention import needing_attention
from eigenwatch.storage.alarms import Summaries
from eigenwatch.storage.database import Connection

# In the order in which they are listed.
Reason = Literal["stale", "candidate", "standing_alarm", "no_data", "sensor_fault", "warning"]


class Need(NamedTuple):
    monitor: str
    reason: Reason
    message: str
    alarm_id: int | None = None


def needs_of_models(db: Connection) -> Iterator[Need]:
    for name, live, is_stale, candidate in needing_attention(db):
        if is_stale:
            yield Need(
                name, "stale", f"Too many samples exceed model {live}'s limits. Find the fault, or retrain."
            )
        if candidate:
            yield Need(name, "candidate", f"Model {candidate} is offered in place of model {live}.")


def needs_of_stream(monitor: Overview, active: Summaries) -> Iterator[Need]:
    """`active` holds the monitor's active alarms."""
    name, tally = monitor.row.name, monitor.tally
    standing = active.id[are_stale(active, tally.newest)].tolist()
    for alarm in monitor.active_alarms:
        message = f"Since {clock.rfc3339(alarm.raised_at)}: {alarm.message}"
        if alarm.kind == "feed":
            yield Need(name, "no_data", alarm.message, alarm.id)
        elif alarm.kind == "sensor":
            yield Need(name, "sensor_fault", message, alarm.id)
        elif alarm.id in standing:
            yield Need(name, "standing_alarm", message, alarm.id)
    if not (tally.received or monitor.active_alarms or monitor.row.out_of_service is not None):
        yield Need(name, "no_data", "It has never had a sample. Connect its feed.")
    for notice in tally.notices:
        yield Need(name, "warning", notice)
