"""The samples of one MQTT connection: passed on in order, and acknowledged in order once committed."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from paho.mqtt.client import MQTTMessage

from eigenwatch.connectors.mqtt.poison import Trials, Watchdog
from eigenwatch.domain.errors import EigenwatchError, InvalidError, TooLargeError, UnavailableError
from eigenwatch.metrics import MQTT_MESSAGES
from eigenwatch.monitoring.ingest.delivery import SITE, Delivery, Result, SiteReceipt
from eigenwatch.monitoring.service import Service
from eigenwatch.monitoring.sources.upload import Upload

log = logging.getLogger(__name__)

WINDOW = 500  # messages in flight: enough to fill commits, and few enough to leave room for HTTP
MAX_MESSAGE_BYTES = 2**21  # a window of them must fit in memory
ACCEPTED, REFUSED, DEFERRED = (MQTT_MESSAGES.labels(name) for name in ("accepted", "refused", "deferred"))


@dataclass
class _InFlight:
    message: MQTTMessage
    settled: bool = False
    deferred: bool = False


class Inbox:
    """When a message cannot be stored for now, the inbox halts, and those behind it are withdrawn.

    None of them is acknowledged, so the next connection gets them all again, in their order.
    """

    def __init__(self, service: Service, trials: Trials, acknowledge: Callable[[int, int], object]) -> None:
        self.halted = threading.Event()
        self._ingest = service.ingest
        self._prefix = service.settings.mqtt_topic_prefix
        self._most_bytes = min(service.settings.max_body_bytes, MAX_MESSAGE_BYTES)
        self._acknowledge = acknowledge
        self._trials = trials
        self._watchdog = Watchdog()
        self._in_flight: deque[_InFlight] = deque()
        self._changed = threading.Condition()

    @property
    def topic_filters(self) -> tuple[str, str]:
        """A monitor's samples, and the site's."""
        return f"{self._prefix}/+/samples", f"{self._prefix}/samples"

    def take(self, message: MQTTMessage) -> None:
        """Blocks while the window is full, which also holds back messages that need no acknowledgement."""
        entry = self._admit(message, 1 if message.dup else WINDOW)
        done = partial(self._settle, entry)
        try:
            delivery = self._delivery(message)
            self._trials.refuse_if_fatal(message)
            if message.dup:
                with self._trials.of(message):
                    self._ingest.submit(delivery, done)
                    self._wait_for_all()
            else:
                self._ingest.submit(delivery, done)
        except EigenwatchError as error:
            done(error)

    def refuse(self, message: MQTTMessage, cause: EigenwatchError) -> None:
        self._settle(self._admit(message, WINDOW), cause)

    def drain(self) -> None:
        """Withdraw what still waits, and see the rest through."""
        self.halted.set()
        self._wait_for_all()

    def _admit(self, message: MQTTMessage, window: int) -> _InFlight:
        with self._changed:
            self._changed.wait_for(lambda: len(self._in_flight) < window)
            if not self._in_flight:
                self._watchdog.wind()
            self._in_flight.append(entry := _InFlight(message))
        return entry

    def _wait_for_all(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._in_flight)

    def _delivery(self, message: MQTTMessage) -> Delivery:
        if self.halted.is_set():
            raise UnavailableError("The connection is closing.")
        monitor = message.topic.removeprefix(f"{self._prefix}/").removesuffix("/samples")
        if message.topic == f"{self._prefix}/samples":
            monitor = SITE
        elif message.topic != f"{self._prefix}/{monitor}/samples":
            raise InvalidError(
                f"The topic is not {' or '.join(self.topic_filters)}, so the session holds an older "
                "subscription. Set a new EIGENWATCH_MQTT_CLIENT_ID."
            )
        if len(message.payload) > self._most_bytes:
            raise TooLargeError(
                f"The message is larger than the limit of {self._most_bytes:,} bytes. Send it in parts."
            )
        properties = {name.lower(): text for name, text in getattr(message.properties, "UserProperty", ())}
        key = properties.get("idempotency-key") or None
        upload = Upload(bytes(message.payload), "application/json")
        return Delivery(monitor, upload, key, may_repeat=message.qos > 0, withdrawn=self.halted)

    def _settle(self, entry: _InFlight, result: Result) -> None:
        with self._changed:
            if isinstance(result, UnavailableError):
                self._defer(entry, result)
            elif isinstance(result, Exception):
                _refuse(entry.message, result)
            elif isinstance(result, SiteReceipt) and result.refused:
                _refuse(entry.message, result.refusal)
            else:
                ACCEPTED.inc()
            entry.settled = True
            while self._in_flight and self._in_flight[0].settled:
                if not (first := self._in_flight.popleft()).deferred:
                    self._acknowledge(first.message.mid, first.message.qos)
            if self._in_flight:
                self._watchdog.wind()
            else:
                self._watchdog.stop()
            self._changed.notify_all()

    def _defer(self, entry: _InFlight, cause: UnavailableError) -> None:
        if not self.halted.is_set():
            log.warning("MQTT messages are left with the broker for now: %s", cause)
        self.halted.set()
        entry.deferred = True
        DEFERRED.inc()


def _refuse(message: MQTTMessage, cause: Exception) -> None:
    """It is acknowledged like any other: sent again, it would fail again and hold up the rest."""
    REFUSED.inc()
    fault = None if isinstance(cause, EigenwatchError) else cause
    log.warning("refused an MQTT message on %r: %r", message.topic, str(cause), exc_info=fault)
