"""The connection that publishes events: in order, a page at a time.

It is not the subscriber's, because some brokers cut off a client that publishes where it may not, and that
must not stop the samples.
"""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import orjson
from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode

from eigenwatch.connectors.mqtt.broker import Broker
from eigenwatch.connectors.mqtt.connection import Connection
from eigenwatch.domain import clock
from eigenwatch.monitoring.service import Service
from eigenwatch.storage.events import Event

PAGE = 10  # events in flight; few, since a broker limits how many a client may have


class Publisher(Connection):
    def __init__(self, service: Service, broker: Broker, wake: Callable[[], None], after: int) -> None:
        super().__init__(broker, f"{service.settings.mqtt_client_id}-events", wake)
        self._events = service.events
        self._prefix = service.settings.mqtt_topic_prefix
        self._published = self._sent = after  # event ids
        self._packets_sent = self._packets_accepted = 0
        self.on_publish = self._replied
        self.open()

    def step(self, save: Callable[[int], None]) -> None:
        """Once the broker has accepted the whole page, `save` its last id and send the next. Never waits."""
        if not self.is_connected() or self._packets_accepted < self._packets_sent:
            return
        if self._sent > self._published:
            save(self._sent)
            self._published = self._sent
        page = self._events.page(self._published, PAGE)
        for event in page.events:
            if event.monitor is not None:  # the others are about access
                self._send(event)
        self._sent = page.next
        if page.events:
            self.wake()  # there may have been nothing to send, and so no reply to come

    def _send(self, event: Event) -> None:
        payload = orjson.dumps(asdict(event) | {"at": clock.rfc3339(event.at)})
        self._packets_sent += 1
        self.publish(f"{self._prefix}/{event.monitor}/events", payload, qos=1)

    def _replied(self, _: Client, __: Any, ___: int, reason: ReasonCode, ____: Any) -> None:
        if reason.is_failure:
            self.fail(f"an event on {self._prefix}/+/events was refused ({reason})")
        else:
            self._packets_accepted += 1
            self.wake()
