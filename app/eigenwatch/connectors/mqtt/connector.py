"""The MQTT connector. Every worker runs one; only the holder of the lease connects to the broker."""

import logging
import threading
import time
import uuid

from cachetools import TTLCache

from eigenwatch.connectors.mqtt.broker import Broker
from eigenwatch.connectors.mqtt.connection import Connection
from eigenwatch.connectors.mqtt.poison import Trials
from eigenwatch.connectors.mqtt.publisher import Publisher
from eigenwatch.connectors.mqtt.subscriber import Subscriber
from eigenwatch.monitoring.alarms.events import LOOK_EVERY
from eigenwatch.monitoring.runner import Runner, Tenure
from eigenwatch.monitoring.service import Service
from eigenwatch.storage.leases import Lease

log = logging.getLogger(__name__)


class MqttConnector:
    """In each of the runner's rounds, it replaces any connection that has failed."""

    def __init__(self, service: Service, broker: Broker) -> None:
        self._service = service
        self._broker = broker
        self._trials = Trials(service.database, uuid.uuid4().hex)
        self._subscriber: Subscriber | None = None
        self._publisher: Publisher | None = None
        self._complaints: TTLCache[tuple[str, str], bool] = TTLCache(100, ttl=60)
        self._news = threading.Event()
        service.store.on_events.append(self._news.set)
        name, seconds = service.settings.mqtt_client_id, service.settings.mqtt_lease_seconds
        self._runner = Runner(service.database, name, self._work, seconds, self._trials.tidy)
        self._runner.start()

    def close(self) -> None:
        self._runner.close()

    def _work(self, tenure: Tenure) -> None:
        try:
            while not tenure.over.is_set():
                ends_at = time.monotonic() + self._runner.round
                self._connect(tenure.lease)
                self._tend(tenure, ends_at)
        finally:
            self._disconnect()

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

    def _tend(self, tenure: Tenure, until: float) -> None:
        """Publish events, and keep the lease's `connected` true to the facts."""
        while time.monotonic() < until and not tenure.over.is_set():
            if tenure.lease.connected != self._connected:
                tenure.record(connected=self._connected)
            if self._publisher:
                self._publisher.step(lambda event_id: tenure.record(published=event_id))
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
