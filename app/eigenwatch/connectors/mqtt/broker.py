"""Where the MQTT broker is, and how each side proves itself to the other."""

import ssl
from typing import NamedTuple

from pydantic import AnyUrl, SecretStr

from eigenwatch.domain.errors import InvalidError
from eigenwatch.settings import Settings

_PORTS = {"mqtt": 1883, "mqtts": 8883}


class Broker(NamedTuple):
    host: str
    port: int
    tls: ssl.SSLContext | None
    username: str | None
    password: SecretStr | None

    @classmethod
    def of(cls, settings: Settings) -> "Broker | None":
        if settings.mqtt_url is None:
            return None
        scheme, host, port = _parse(settings.mqtt_url.get_secret_value())
        if settings.mqtt_password and not settings.mqtt_username:
            raise InvalidError("EIGENWATCH_MQTT_PASSWORD needs EIGENWATCH_MQTT_USERNAME too.")
        if settings.mqtt_key_file and not settings.mqtt_cert_file:
            raise InvalidError("EIGENWATCH_MQTT_KEY_FILE needs EIGENWATCH_MQTT_CERT_FILE too.")
        if scheme == "mqtt" and (settings.mqtt_ca_file or settings.mqtt_cert_file):
            raise InvalidError(
                "A certificate is given for MQTT, but mqtt:// is not encrypted. Begin EIGENWATCH_MQTT_URL "
                "with mqtts://."
            )
        tls = _tls(settings) if scheme == "mqtts" else None
        return cls(host, port, tls, settings.mqtt_username, settings.mqtt_password)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def _parse(text: str) -> tuple[str, str, int]:
    try:
        url = AnyUrl(text)
    except ValueError:
        url = AnyUrl("unknown:")
    if (
        url.scheme not in _PORTS
        or not url.host
        or url.username
        or url.password
        or url.query
        or url.path not in (None, "/")
    ):
        raise InvalidError(
            "EIGENWATCH_MQTT_URL must be mqtt://host[:port] or mqtts://host[:port]. Credentials go in "
            "EIGENWATCH_MQTT_USERNAME and EIGENWATCH_MQTT_PASSWORD."
        )
    return url.scheme, url.host.strip("[]"), url.port or _PORTS[url.scheme]


def _tls(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.mqtt_ca_file)
        if settings.mqtt_cert_file:
            # Without a password, OpenSSL would wait at the terminal for that of an encrypted key.
            context.load_cert_chain(settings.mqtt_cert_file, settings.mqtt_key_file, password="")
    except OSError as error:
        raise InvalidError(
            f"EIGENWATCH_MQTT_CA_FILE, _CERT_FILE or _KEY_FILE cannot be used: {error}. They must be "
            "readable PEM files, and the key must be the certificate's and not encrypted."
        ) from None
    return context
