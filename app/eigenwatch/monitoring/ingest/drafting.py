"""Scores a commit's deliveries before its locks are taken, on the monitors as they were last seen.

What this leaves undone, or gets from a stale monitor, is done under the lock.
"""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import NoReturn

from eigenwatch.monitoring.cache import MonitorCache
from eigenwatch.monitoring.ingest.delivery import Draft, Ticket

SHARED_CELLS = 2**15  # a delivery of more frees the interpreter for so long that a second thread pays


class Drafter:
    def __init__(self, cache: MonitorCache) -> None:
        self._cache = cache
        self._helper = ThreadPoolExecutor(1, "drafter")

    def draft(self, tickets: list[Ticket], arrivals: Callable[[], list[Ticket]], until: float) -> None:
        """The tickets, each for another monitor, and those that arrive before all are done or time is up."""
        waiting = deque(tickets)
        helped: Future[None] | None = None
        while time.monotonic() < until:
            waiting += arrivals()
            with suppress(IndexError, RuntimeError):  # the helper has taken the last, or cannot start
                is_free = not helped or helped.done()
                if len(waiting) > 1 and waiting[0].delivery.cells > SHARED_CELLS and is_free:
                    helped = self._helper.submit(self._help, waiting, until)
            if not self._draft_next(waiting):
                break
        if helped:
            helped.result()

    def close(self) -> None:
        self._helper.shutdown()

    def _help(self, waiting: deque[Ticket], until: float) -> None:
        while time.monotonic() < until and self._draft_next(waiting):
            pass

    def _draft_next(self, waiting: deque[Ticket]) -> bool:
        """False if none is left."""
        try:
            ticket = waiting.popleft()
        except IndexError:
            return False
        if known := self._cache.trusted(ticket.delivery.monitor):
            with suppress(Exception):  # it comes again under the lock, where its cause can be told
                ticket.draft_on(known, _no_connection, "quick")
        return True


def draft_following(draft: object, tickets: list[Ticket], until: float) -> None:
    """A lane's next slow deliveries, each on the monitor as the last leaves it, to share its commit."""
    with suppress(Exception):
        for ticket in tickets:
            if not isinstance(draft, Draft) or ticket.delivery.is_bulk or time.monotonic() > until:
                return
            draft = ticket.draft_on(draft.entry.monitor, _no_connection, "slow")


def _no_connection() -> NoReturn:
    raise LookupError("stored rows are read under the lock")
