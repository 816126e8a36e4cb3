"""One connection to the MQTT broker. It is never reopened, as packet ids mean nothing on the next."""

import threading
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, ConnectFlags
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from eigenwatch.connectors.mqtt.broker import Broker

KEEPALIVE = 30  # seconds
FAREWELL = 5  # seconds to wait for the last packets to leave


class Connection(Client):
    """`wake` is called, on the network thread, whenever there may be something for the owner to do."""

    def __init__(self, broker: Broker, client_id: str, wake: Callable[[], None]) -> None:
        super().__init__(
            CallbackAPIVersion.VERSION2,
            client_id,
            protocol=MQTTProtocolVersion.MQTTv5,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        self.failure: str | None = None
        self.wake = wake
        self._broker = broker
        self._ended = threading.Event()
        self.on_connect = self._answered
        self.on_disconnect = lambda _client, _data, _flags, reason, _: self.fail(f"it was cut ({reason})")

    def open(self, session: Properties | None = None) -> None:
        """With a `session`, resume the one that the broker keeps under our client id."""
        host, port, tls, username, password = self._broker
        self.username_pw_set(username, password.get_secret_value() if password else None)
        if tls:
            self.tls_set_context(tls)
        try:
            self.connect(host, port, KEEPALIVE, clean_start=session is None, properties=session)
        except OSError as error:
            self.fail(str(error))
            self._ended.set()
        else:
            self.loop_start()

    def accepted(self, session_present: bool) -> None:
        self.wake()

    def fail(self, cause: str) -> None:
        self.failure = self.failure or cause
        self.wake()

    def close(self) -> None:
        self.disconnect()
        self._ended.wait(FAREWELL)

    def loop_forever(self, timeout: float = 1.0, retry_first_connection: bool = False) -> MQTTErrorCode:
        """The network thread. paho has no callback for some of the ways in which it can end."""
        try:
            return super().loop_forever(timeout)
        finally:
            self.fail("it ended")
            self._ended.set()

    def _answered(self, _: Client, __: Any, flags: ConnectFlags, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            self.fail(f"it was refused ({reason})")
        else:
            self.accepted(flags.session_present)
