"""Monitors as this process last saw them. Should one be stale, its revision will show that."""

import time
from collections.abc import Iterable, Mapping

from eigenwatch.monitoring.monitor import Monitor

MOST_BYTES = 2**32
WEIGH_EVERY = 3  # seconds; to keep an order of use and a sum of sizes would slow every sample


class MonitorCache:
    """For any thread: each step is one operation of a dict."""

    def __init__(self, most_bytes: int = MOST_BYTES) -> None:
        self._monitors: dict[str, Monitor] = {}
        self._most_bytes = most_bytes
        self._weigh_at = 0.0
        self.get = self._monitors.get
        self.contested: set[str] = set()  # stale when last locked, as another worker had fed them

    def trusted(self, name: str) -> Monitor | None:
        """Unless it is likely to be stale."""
        return None if name in self.contested else self._monitors.get(name)

    def keep(self, monitors: Mapping[str, Monitor]) -> None:
        self._monitors.update(monitors)
        if time.monotonic() > self._weigh_at:
            self._weigh_at = time.monotonic() + WEIGH_EVERY
            self._trim()

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            self._monitors.pop(name, None)
            self.contested.discard(name)

    def _trim(self) -> None:
        """Those stay that were fed last."""
        room = self._most_bytes
        for monitor in sorted(self._monitors.copy().values(), key=lambda monitor: -monitor.state.feed.fed_at):
            if (room := room - monitor.size) < 0:
                self.forget([monitor.name])
