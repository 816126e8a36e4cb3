"""Ways in and out besides HTTP. Their libraries are extras, imported only where the settings ask."""

from importlib.util import find_spec

from eigenwatch.connectors.mqtt.broker import Broker
from eigenwatch.domain.errors import InvalidError
from eigenwatch.monitoring.service import Service
from eigenwatch.settings import Settings


def check(settings: Settings) -> None:
    """Refuse, before any worker starts, what could never connect."""
    if Broker.of(settings) and not find_spec("paho"):
        raise InvalidError(
            "EIGENWATCH_MQTT_URL is set, but paho-mqtt is missing. Install Eigenwatch with its `mqtt` extra."
        )


def start(service: Service) -> None:
    if broker := Broker.of(service.settings):
        from eigenwatch.connectors.mqtt.connector import MqttConnector

        service.on_stop.append(MqttConnector(service, broker).close)
