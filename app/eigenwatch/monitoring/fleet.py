"""Monitors as an operator sees them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from eigenwatch.domain import clock
from eigenwatch.domain.alarm import Alarm
from eigenwatch.domain.site import Labels
from eigenwatch.monitoring.monitor import find_row, tally_of
from eigenwatch.monitoring.store import Store
from eigenwatch.monitoring.tally import Tally
from eigenwatch.storage import alarms, monitors
from eigenwatch.storage.monitors import MonitorRow

Status = Literal[
    "out_of_service", "no_data", "alarm", "stopped", "unscorable", "sensor_fault", "waiting", "normal"
]


@dataclass(frozen=True, slots=True)
class Overview:
    row: MonitorRow
    tally: Tally
    active_alarms: list[Alarm]
    brief_alarms: Sequence[Alarm] = ()  # recent and unacknowledged, though they may have cleared
    unstored: bool = False  # its batches cannot be stored; there may be no room to record an alarm either

    @property
    def current_alarms(self) -> list[Alarm]:
        """One of each key at most: the active one, or else a brief one."""
        return list({alarm.key: alarm for alarm in (*self.brief_alarms, *self.active_alarms)}.values())

    @property
    def headline(self) -> dict[str, Any]:
        """The active model's method, alpha, limits and period."""
        return self.row.headline or {}

    @property
    def stale(self) -> bool:
        return is_stale(self.row, self.tally)

    @property
    def status(self) -> Status:
        """The first thing that is true; `normal` only of a unit that is really being watched."""
        kinds, recent = {alarm.kind for alarm in self.active_alarms}, self.tally.recent
        conditions: dict[Status, bool] = {
            "out_of_service": self.row.out_of_service is not None,
            "alarm": "process" in kinds,
            "no_data": "feed" in kinds or self.unstored,
            "stopped": recent.suppressed,
            "unscorable": not recent.scorable,
            "sensor_fault": "sensor" in kinds,
            "waiting": not recent.latest,
        }
        return next((status for status, holds in conditions.items() if holds), "normal")

    @property
    def warnings(self) -> list[str]:
        warnings = list(self.tally.notices)
        if self.unstored:
            warnings.append("Samples cannot be stored. Check the database, and the room on its disk.")
        if self.stale:
            warnings.append(self.tally.recent.staleness(self.headline["alpha"]))
        return warnings


def is_stale(row: MonitorRow, tally: Tally) -> bool:
    return row.headline is not None and tally.recent.looks_stale(row.headline["alpha"])


def overviews(
    store: Store, after: str = "", limit: int | None = None, brief_since: int = clock.END, labels: Labels = ()
) -> list[Overview]:
    is_unstored = _unstored(store)
    with store.read() as db:
        rows, active, brief = monitors.page(db, after, limit, labels), defaultdict(list), defaultdict(list)
        for alarm in alarms.active(db):
            active[alarm.monitor_id].append(alarm)
        for alarm in alarms.unacknowledged_since(db, brief_since):
            brief[alarm.monitor_id].append(alarm)
    return [
        Overview(row, tally_of(row), active[row.id], brief[row.id], is_unstored(row.name)) for row in rows
    ]


def overview(store: Store, name: str) -> Overview:
    unstored = _unstored(store)(name)
    with store.read() as db:
        row = find_row(db, name)
        return Overview(row, tally_of(row), alarms.active(db, row.id), unstored=unstored)


def _unstored(store: Store) -> Callable[[str], bool]:
    """Ask before reading the alarms: an outage is forgotten only once its alarm is stored."""
    is_full, outages = store.database.is_full(), store.database.unstored.copy()
    return lambda name: is_full or (name in outages and not outages[name].is_over)
