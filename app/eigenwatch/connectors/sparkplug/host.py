"""The host application's connection: its STATE, its subscriptions and its rebirth requests."""

import logging
import threading
from collections.abc import Callable, Collection
from typing import Any

import orjson
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from eigenwatch.connectors.mqtt.broker import Broker
from eigenwatch.connectors.mqtt.connection import Connection
from eigenwatch.connectors.sparkplug.payload import MILLISECOND, rebirth_request
from eigenwatch.domain import clock
from eigenwatch.domain.errors import UnavailableError

log = logging.getLogger(__name__)

NAMESPACE = "spBv1.0"
PATIENCE = 10  # seconds for the broker to answer


class Host(Connection):
    """Its session is clean, as Sparkplug demands. `take` gets each message, on the network thread."""

    def __init__(
        self,
        broker: Broker,
        host_id: str,
        client_id: str,
        nodes: Collection[str],
        take: Callable[[str, bytes], None],
        wake: Callable[[], None],
    ) -> None:
        super().__init__(broker, client_id, wake)
        self.online_since: int | None = None
        self._state_topic = f"{NAMESPACE}/STATE/{host_id}"
        self._filters = [self._state_topic, *(_topic(node, "+") + "/#" for node in nodes)]
        self._take = take
        self._stamp = clock.now() // MILLISECOND  # by which edge nodes match our birth and our death
        self._is_leaving = False
        self._answer = threading.Event()
        self.on_subscribe, self.on_message, self.on_publish = self._granted, self._received, self._replied
        self.will_set(self._state_topic, self._state_body(online=False), qos=1, retain=True)
        self.open()

    def accepted(self, session_present: bool) -> None:
        # A retained birth would bring a dead node to life.
        options = SubscribeOptions(qos=1, noLocal=True, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND)
        self.subscribe([(topic, options) for topic in self._filters])

    def fail(self, cause: str) -> None:
        super().fail(cause)
        self._answer.set()

    def catch_up(self) -> int | None:
        """Return a time up to which all that the broker had is taken: its answer to a ping comes behind that.

        So no value is held across a connection that has died in silence, or that we are behind on.
        None if the connection has failed.
        """
        self._answer.clear()
        asked_at = clock.now()
        if not self.failure and (self._send_pingreq() or not self._answer.wait(PATIENCE)):
            self.fail(f"there was no answer for {PATIENCE} s")
        return None if self.failure else asked_at

    def check(self) -> None:
        if self.failure:
            raise UnavailableError(f"The connection to the broker {self._broker} failed: {self.failure}.")

    def request_rebirth(self, node: str) -> None:
        log.info("asking the edge node %r for a rebirth", node)
        self.publish(_topic(node, "NCMD"), rebirth_request(clock.now() // MILLISECOND))

    def leave(self) -> None:
        """The broker drops our will if we disconnect in order, so we publish our death ourselves."""
        if not self._is_leaving:
            self._is_leaving = True
            self._announce(online=False)

    def _handle_pingresp(self) -> MQTTErrorCode:
        """paho has no callback for it."""
        self._answer.set()
        return super()._handle_pingresp()

    def _granted(self, _: Client, __: Any, ___: int, reasons: list[ReasonCode], ____: Any) -> None:
        for topic, reason in zip(self._filters, reasons, strict=True):
            if reason.is_failure:
                return self.fail(f"the subscription to {topic} was refused ({reason})")
        return self._announce(online=True)

    def _replied(self, _: Client, __: Any, ___: int, reason: ReasonCode, ____: Any) -> None:
        if reason.is_failure:
            self.fail(f"a message on {self._state_topic} was refused ({reason})")
        elif self.online_since is None:
            self.online_since = clock.now()
            self.wake()

    def _received(self, _: Client, __: Any, message: MQTTMessage) -> None:
        if message.qos:
            self.ack(message.mid, message.qos)
        if (topic := message.topic) != self._state_topic:
            self._take(topic, bytes(message.payload))
        elif b"true" not in message.payload and not self._is_leaving:  # an earlier connection's will
            self._announce(online=True)

    def _announce(self, online: bool) -> None:
        self.publish(self._state_topic, self._state_body(online), qos=1, retain=True)

    def _state_body(self, online: bool) -> bytes:
        return orjson.dumps({"online": online, "timestamp": self._stamp})


def _topic(node: str, verb: str) -> str:
    group, _, name = node.partition("/")
    return f"{NAMESPACE}/{group}/{verb}/{name}"
