"""Following the events, for any number of waiting pollers at the cost of one."""

import asyncio
import contextlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from eigenwatch.domain.errors import UnavailableError
from eigenwatch.monitoring.store import Store
from eigenwatch.storage import events
from eigenwatch.storage.events import Event

T = TypeVar("T")

MOST_POLLERS = 1000
LOOK_EVERY = 0.2  # seconds; events of other processes show only in the database


class EventPage(NamedTuple):
    events: list[Event]
    next: int  # the `after` to ask with next


class EventFeed:
    """Lives on the event loop."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._readers = ThreadPoolExecutor(2, "events")  # the loop's own threads may all be in backtests
        self._pollers = 0
        self._newest = 0
        self._closing = False
        self._news = asyncio.Condition()
        self._committed_here = asyncio.Event()

    def page(
        self, after: int, limit: int, monitor: str | None = None, alarm_id: int | None = None
    ) -> EventPage:
        with self._store.read() as db:
            found = events.page(db, after, limit, monitor, alarm_id)
            # A filtered page that is not full has been through every event so far.
            return EventPage(found, found[-1].id if len(found) == limit else max(after, events.newest_id(db)))

    async def wait(
        self, after: int, limit: int, seconds: float, monitor: str | None, alarm_id: int | None
    ) -> EventPage:
        """The next page, as soon as it has an event, or empty after `seconds`."""
        if self._pollers >= MOST_POLLERS:
            raise UnavailableError(f"{MOST_POLLERS} pollers are waiting already. Ask again later.")
        self._pollers += 1
        try:
            page = await self._read(self.page, after, limit, monitor, alarm_id)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while seconds and not page.events and not self._closing:
                        async with self._news:
                            while self._newest <= page.next and not self._closing:
                                await self._news.wait()
                        page = await self._read(self.page, page.next, limit, monitor, alarm_id)
        finally:
            self._pollers -= 1
        return page

    async def run(self) -> None:
        """Wake the pollers whenever there are new events, until cancelled."""
        loop = asyncio.get_running_loop()

        def committed() -> None:
            if self._pollers:
                loop.call_soon_threadsafe(self._committed_here.set)

        self._store.on_events.append(committed)
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._committed_here.wait(), LOOK_EVERY)
            self._committed_here.clear()
            if self._pollers:
                with contextlib.suppress(UnavailableError):
                    self._newest = await self._read(self._newest_id)
                async with self._news:
                    self._news.notify_all()

    def release_pollers(self) -> None:
        """Answer them now, so that a shutdown need not wait for them. Safe in a signal handler."""
        self._closing = True

    async def _read(self, query: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._readers, query, *arguments)

    def _newest_id(self) -> int:
        with self._store.read() as db:
            return events.newest_id(db)
