"""The connection that takes samples, in a session that the broker keeps while we are away."""

import logging
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from eigenwatch.connectors.broker import Broker
from eigenwatch.connectors.connection import Connection
from eigenwatch.connectors.inbox import WINDOW, Inbox
from eigenwatch.monitoring.service import Service

log = logging.getLogger(__name__)

NEVER = 0xFFFFFFFF  # as a session's expiry


class Subscriber(Connection):
    def __init__(self, service: Service, broker: Broker, wake: Callable[[], None]) -> None:
        super().__init__(broker, service.settings.mqtt_client_id, wake)
        self.subscribed = False
        self._inbox = Inbox(service, self.ack)
        self.on_subscribe = self._granted
        self.on_message = lambda _client, _data, message: self._inbox.take(message)
        session = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        session.SessionExpiryInterval = NEVER
        session.ReceiveMaximum = WINDOW
        self.open(session)

    @property
    def usable(self) -> bool:
        return not (self.failure or self._inbox.halted.is_set())

    def accepted(self, session_present: bool) -> None:
        if not session_present:
            log.warning("new MQTT session: the broker has kept no earlier samples for this client id")
        # A retained message would come again with every connection.
        options = SubscribeOptions(qos=1, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND)
        self.subscribe(self._inbox.topic_filter, options=options)

    def close(self) -> None:
        self._inbox.drain()
        super().close()

    def _granted(self, _: Client, __: Any, ___: int, reasons: list[ReasonCode], ____: Any) -> None:
        if reasons[0].value == 1:  # the quality of service
            log.info("subscribed to %s", self._inbox.topic_filter)
            self.subscribed = True
            self.wake()
        else:
            self.fail(f"{self._inbox.topic_filter} was not granted at QoS 1 ({reasons[0]})")
