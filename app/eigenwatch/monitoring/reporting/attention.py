"""Why a monitor needs an engineer, as things stand now."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from eigenwatch.domain import clock
from eigenwatch.monitoring.alarms.figures import are_stale
from eigenwatch.monitoring.fleet import Overview
from eigenwatch.storage.alarms import Summaries

Reason = Literal["stale", "candidate", "standing_alarm", "no_data", "sensor_fault", "warning"]


class Need(NamedTuple):
    monitor: str
    reason: Reason
    message: str
    alarm_id: int | None = None


def needs(monitor: Overview, active: Summaries) -> Iterator[Need]:
    """`active` holds its active alarms."""
    name, tally = monitor.row.name, monitor.tally
    if monitor.stale:
        share = f"{tally.recent.exceedance_rate:.0%}"
        yield Need(
            name, "stale", f"{share} of recent samples exceed a limit. Unless that is a fault, retrain."
        )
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
