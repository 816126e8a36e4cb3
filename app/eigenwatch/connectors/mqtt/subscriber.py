"""The connection that takes samples, in a session that the broker keeps while we are away."""

import logging
from collections.abc import Callable
from typing import Any

from paho.mqtt import MQTTException
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from eigenwatch.connectors.mqtt.broker import Broker
from eigenwatch.connectors.mqtt.connection import Connection
from eigenwatch.connectors.mqtt.inbox import WINDOW, Inbox
from eigenwatch.connectors.mqtt.poison import Trials
from eigenwatch.domain.errors import InvalidError
from eigenwatch.monitoring.service import Service

log = logging.getLogger(__name__)

NEVER = 0xFFFFFFFF  # as a session's expiry
LARGEST_PACKET = 2**25  # bytes; the broker drops a larger one, which could use up memory before it is refused


class Subscriber(Connection):
    def __init__(self, service: Service, broker: Broker, trials: Trials, wake: Callable[[], None]) -> None:
        super().__init__(broker, service.settings.mqtt_client_id, wake)
        self.subscribed = False
        self._inbox = Inbox(service, trials, self.ack)
        self.on_subscribe = self._granted
        self.on_message = lambda _client, _data, message: self._inbox.take(message)
        session = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        session.SessionExpiryInterval = NEVER
        session.ReceiveMaximum = WINDOW
        session.MaximumPacketSize = LARGEST_PACKET
        self.open(session)

    @property
    def usable(self) -> bool:
        return not (self.failure or self._inbox.halted.is_set())

    def accepted(self, session_present: bool) -> None:
        if not session_present:
            log.warning("new MQTT session: the broker has kept no earlier samples for this client id")
        # A retained message would come again with every connection.
        options = SubscribeOptions(qos=1, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND)
        self.subscribe([(topic, options) for topic in self._inbox.topic_filters])

    def close(self) -> None:
        self._inbox.drain()
        super().close()

    def _handle_publish(self) -> MQTTErrorCode:
        """paho ends the connection over a property that brokers pass, such as one with a byte-order mark.

        It has no hook for that, and the message would come again first on every connection.
        """
        try:
            return super()._handle_publish()
        except MQTTException as error:
            packet = self._in_packet["packet"]  # the topic's length, the topic, the packet's id
            end = 2 + int.from_bytes(packet[:2], "big")
            message = MQTTMessage(int.from_bytes(packet[end : end + 2], "big"), bytes(packet[2:end]))
            message.qos = self._in_packet["command"] >> 1 & 3
            self._inbox.refuse(message, InvalidError(f"Its MQTT properties cannot be read: {error}."))
            return MQTTErrorCode.MQTT_ERR_SUCCESS

    def _granted(self, _: Client, __: Any, ___: int, reasons: list[ReasonCode], ____: Any) -> None:
        (own, site), (for_own, for_site) = self._inbox.topic_filters, reasons
        if for_site.value != 1:  # the quality of service. A plant without a site feed need not allow it
            log.warning("%s was not granted at QoS 1 (%s), so the site feed misses messages", site, for_site)
        if for_own.value == 1:
            log.info("subscribed to %s", own)
            self.subscribed = True
            self.wake()
        else:
            self.fail(f"{own} was not granted at QoS 1 ({for_own})")
