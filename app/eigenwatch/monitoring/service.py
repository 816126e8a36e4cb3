"""The running parts of one worker."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names, listed
from eigenwatch.domain.errors import InvalidError, NotFoundError
from eigenwatch.domain.site import TAG, SiteTags
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.alarms.events import EventFeed
from eigenwatch.monitoring.housekeeping import Housekeeping
from eigenwatch.monitoring.ingest.committer import Ingest
from eigenwatch.monitoring.sources.recorded import Recorded
from eigenwatch.monitoring.sources.states import OWN_SOURCES, Declared
from eigenwatch.monitoring.sources.stored import Stored
from eigenwatch.monitoring.store import Store
from eigenwatch.monitoring.tokens import Tokens
from eigenwatch.monitoring.training.trainer import Trainer
from eigenwatch.settings import Settings
from eigenwatch.storage.database import Database
from eigenwatch_models.compiling import compile_all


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

    def recorded(
        self, source: str, name: str, span: Span, site_tags: str | None, tags: Names, period: float | None
    ) -> Recorded:
        """A declared source's history, for training. What is not given is as the monitor has it."""
        with_history = [known for known, declared in self.sources.items() if declared.has_history]
        if source not in with_history:
            choices = listed([*OWN_SOURCES, *with_history])
            raise InvalidError(f"There is no source '{source}' with history. `source` can be {choices}.")
        if span.start == clock.BEGINNING:
            raise InvalidError("Say with `from` where the source's history is to begin.")
        pattern: SiteTags | None = site_tags
        step = None if period is None else round(period * clock.SECOND)
        with self.store.read() as db, suppress(NotFoundError):
            monitor = self.store.monitor(db, name)
            profile = monitor.watch.profile
            pattern, tags, step = pattern or monitor.site_tags, tags or profile.tags, step or profile.step
        if not (pattern or tags):
            raise InvalidError("Say which tags to read: with `site_tags`, such as P01.{tag}, or with `tag`.")
        past = Span(max(span.start, 0), min(span.end, clock.now()))
        return Recorded(self.sources[source], past, pattern or TAG, tuple(dict.fromkeys(tags)), step)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await asyncio.to_thread(compile_all)  # before any request has to wait for it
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
