"""The running parts of one worker."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager

from eigenwatch.domain import clock
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.alarms.events import EventFeed
from eigenwatch.monitoring.housekeeping import Housekeeping
from eigenwatch.monitoring.ingest.committer import Ingest
from eigenwatch.monitoring.sources.states import Declared
from eigenwatch.monitoring.sources.stored import Stored
from eigenwatch.monitoring.store import Store
from eigenwatch.monitoring.tokens import Tokens
from eigenwatch.monitoring.training.trainer import Trainer
from eigenwatch.settings import Settings
from eigenwatch.storage.database import Database


class Service:
    def __init__(self, settings: Settings, sources: Mapping[str, Declared] | None = None) -> None:
        self.settings = settings
        self.sources = sources or {}
        self.database = Database(settings.database_url.get_secret_value(), settings.database_timeout)
        self.store = Store(self.database)
        self.tokens = Tokens(self.store, settings.admin_token)
        self.ingest = Ingest(self.store, round(settings.future_tolerance * clock.SECOND))
        self.trainer = Trainer(self.database, most_bytes=settings.max_body_bytes)
        self.events = EventFeed(self.store)
        self.on_stop: list[Callable[[], None]] = []  # called while all the parts still run

    def stored(self, name: str, span: Span) -> Stored:
        """The monitor's samples, as a source for training or a backtest."""
        with self.store.read() as db:
            monitor = self.store.monitor(db, name)
        units = {tag: report.unit for tag, report in monitor.watch.profile.reports.items() if report.unit}
        return Stored(self.settings.database_url.get_secret_value(), monitor.id, span, units)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        feed = asyncio.create_task(self.events.run())
        housekeeping = Housekeeping(self.store, self.settings.database_url.get_secret_value())
        try:
            yield
        finally:
            feed.cancel()
            for stop in self.on_stop:
                await asyncio.to_thread(stop)
            for part in (housekeeping, self.trainer, self.ingest, self.database):
                await asyncio.to_thread(part.close)
