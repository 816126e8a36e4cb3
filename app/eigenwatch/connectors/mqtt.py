"""The MQTT connector. Every worker runs one; only the holder of the lease connects to the broker."""

import logging
import threading
import time
import uuid
from contextlib import suppress
from typing import Any

from cachetools import TTLCache

from eigenwatch.connectors.broker import Broker
from eigenwatch.connectors.connection import Connection
from eigenwatch.connectors.poison import Trials
from eigenwatch.connectors.publisher import Publisher
from eigenwatch.connectors.subscriber import Subscriber
from eigenwatch.domain import clock
from eigenwatch.domain.errors import UnavailableError
from eigenwatch.monitoring.alarms.events import LOOK_EVERY
from eigenwatch.monitoring.service import Service
from eigenwatch.storage import leases
from eigenwatch.storage.leases import Lease

log = logging.getLogger(__name__)

LONGEST_ROUND = 5  # seconds


class MqttConnector:
    """In each round it claims the lease and, if it holds it, replaces any connection that has failed."""

    def __init__(self, service: Service, broker: Broker) -> None:
        self._service = service
        self._broker = broker
        self._name = service.settings.mqtt_client_id
        self._holder = uuid.uuid4().hex
        self._trials = Trials(service.database, self._holder)
        self._term = round(service.settings.mqtt_lease_seconds * clock.SECOND)
        self._round = min(service.settings.mqtt_lease_seconds / 3, LONGEST_ROUND)
        self._subscriber: Subscriber | None = None
        self._publisher: Publisher | None = None
        self._complaints: TTLCache[tuple[str, str], bool] = TTLCache(100, ttl=60)
        self._stop = threading.Event()
        self._news = threading.Event()
        service.store.on_events.append(self._news.set)
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._news.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stop.is_set():
            ends_at = time.monotonic() + self._round
            try:
                self._trials.tidy()
                if lease := self._claim():
                    self._connect(lease)
                    self._tend(lease, ends_at)
                else:
                    self._disconnect()
            except Exception as error:
                if not isinstance(error, UnavailableError):  # which the database has logged
                    log.exception("the MQTT connector failed, and will start again")
                self._disconnect()  # the lease may lapse
            self._stop.wait(ends_at - time.monotonic())
        self._disconnect()
        with suppress(UnavailableError):
            self._trials.tidy()
            self._update(expires_at=0)  # so that a successor need not wait

    def _connect(self, lease: Lease) -> None:
        if self._subscriber and not self._subscriber.usable:
            self._retire(self._subscriber, "samples")
            self._subscriber = None
        if self._publisher and self._publisher.failure:
            self._retire(self._publisher, "events")
            self._publisher = None
        if self._subscriber is None:
            self._trials.recall()
            self._subscriber = Subscriber(self._service, self._broker, self._trials, self._news.set)
        if self._publisher is None and not self._subscriber.failure:
            self._publisher = Publisher(self._service, self._broker, self._news.set, lease.published)

    def _tend(self, lease: Lease, until: float) -> None:
        """Publish events, and keep the lease's `connected` true to the facts."""
        connected = lease.connected
        while time.monotonic() < until and not self._stop.is_set():
            if connected != self._connected:
                connected = self._connected
                self._update(connected=connected)
            if self._publisher:
                self._publisher.step(lambda event_id: self._update(published=event_id))
            self._news.wait(LOOK_EVERY)
            self._news.clear()

    @property
    def _connected(self) -> bool:
        return self._subscriber is not None and self._subscriber.subscribed and self._subscriber.usable

    def _retire(self, connection: Connection, purpose: str) -> None:
        """A cause is logged once a minute, however often the attempts fail."""
        if (cause := connection.failure) and (purpose, cause) not in self._complaints:
            self._complaints[purpose, cause] = True
            log.warning("the MQTT connection to %s for %s failed: %s", self._broker, purpose, cause)
        connection.close()

    def _disconnect(self) -> None:
        for connection in filter(None, (self._subscriber, self._publisher)):
            connection.close()
        self._subscriber = self._publisher = None

    def _claim(self) -> Lease | None:
        until = clock.now() + self._term
        with self._service.database.write() as db:
            return leases.claim(db, self._name, self._holder, until, connected=self._connected)

    def _update(self, **columns: Any) -> None:
        with self._service.database.write() as db:
            leases.update(db, self._name, self._holder, **columns)
