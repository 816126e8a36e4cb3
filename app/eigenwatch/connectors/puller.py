"""Keeps the sources connected. Every worker runs this; only the holder of a source's lease pulls from it."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from eigenwatch.connectors.link import Link
from eigenwatch.connectors.source import Source
from eigenwatch.domain.errors import UnavailableError
from eigenwatch.monitoring.runner import Runner, Tenure, close_all
from eigenwatch.monitoring.service import Service
from eigenwatch.monitoring.site.routing import Router, Routing
from eigenwatch.monitoring.sources.states import lease_of

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE = 1, 30  # seconds between attempts; each is twice the one before
LOOK_EVERY = 1  # seconds; for monitors that have joined or left
FAREWELL = 5  # seconds that a shutdown waits for the sources; they resume from their checkpoints anyway


class Puller:
    def __init__(self, service: Service, sources: Mapping[str, Source]) -> None:
        self._service = service
        self._router = Router(service.store)
        self._runners = [
            Runner(
                service.database,
                lease_of(name),
                partial(self._work, name, source),
                service.settings.source_lease_seconds,
            )
            for name, source in sources.items()
        ]
        for runner in self._runners:
            runner.start()

    def close(self) -> None:
        close_all(self._runners, FAREWELL)

    def _work(self, name: str, source: Source, tenure: Tenure) -> None:
        pause = FIRST_PAUSE
        while not tenure.over.is_set():
            link = Link(name, self._service, self._routing(), tenure)
            try:
                self._session(source, link, tenure)
            except Exception as error:
                if tenure.over.is_set():  # its last delivery was withdrawn
                    return
                if (cause := source.cause_of(error)) != tenure.lease.failure:
                    log.warning("the source %r failed: %s", name, cause)
                tenure.record(connected=False, failure=cause)
                if source.subscribes and not link.has_delivered:  # a break that mends at once is no alarm
                    link.report_loss()
                pause = FIRST_PAUSE if link.has_delivered else pause
                tenure.over.wait(pause)
                pause = min(2 * pause, LONGEST_PAUSE)

    def _routing(self) -> Routing:
        with self._service.store.read() as db:
            return self._router.routing(db)

    def _session(self, source: Source, link: Link, tenure: Tenure) -> None:
        """Until the source fails, the lease is lost, or other tags are wanted."""
        threading.Thread(target=self._watch, args=(link, tenure), name="site tags", daemon=True).start()
        try:
            source.pull(link)
            if not link.over.is_set():
                raise UnavailableError("The source has closed the connection.")
        finally:
            link.over.set()

    def _watch(self, link: Link, tenure: Tenure) -> None:
        try:
            while not (tenure.over.wait(LOOK_EVERY) or link.over.is_set()):
                with suppress(UnavailableError):  # the source's next delivery will meet that too
                    routing = self._routing()
                    if (routing.tags, routing.periods) != (link.tags, link.periods):
                        return
                    link.route(routing)
        finally:
            link.over.set()
