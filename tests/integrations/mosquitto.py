"""A real Mosquitto of the test's own, and a collector's view of it."""

import getpass
import json
import socket
import subprocess
import uuid

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from tests.harness import eventually, free_port, program

PATIENCE = 120
PASSWORD = "correct:horse/battery"


class Mosquitto:
    """Open to all on `port`. With `secure`, `tls_port` takes a client certificate and a password."""

    def __init__(self, folder, secure=False, acl_file=None):
        self.folder, self.port, self.tls_port = folder, free_port(), free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        lines = [
            f"user {getpass.getuser()}",
            "per_listener_settings true",
            "persistence true",
            f"persistence_location {folder}/",
            "max_queued_messages 0",
            f"listener {self.port} 127.0.0.1",
            "allow_anonymous true",
            f"acl_file {acl_file}" if acl_file else "",
        ]
        self.config = folder / "mosquitto.conf"
        self.config.write_text("\n".join([*lines, *(self._secure_listener() if secure else []), ""]))

    def __enter__(self):
        with (self.folder / "mosquitto.log").open("a") as log:
            self.process = subprocess.Popen([program("mosquitto"), "-c", self.config], stdout=log, stderr=log)
        eventually(self._listens, PATIENCE)
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(PATIENCE)

    def restart(self):
        self.__exit__()
        self.__enter__()

    @property
    def secure_settings(self):
        return {
            "mqtt_url": f"mqtts://127.0.0.1:{self.tls_port}",
            "mqtt_username": "eigenwatch",
            "mqtt_password": PASSWORD,
            "mqtt_ca_file": self.folder / "broker.crt",
            "mqtt_cert_file": self.folder / "client.crt",
            "mqtt_key_file": self.folder / "client.key",
        }

    def _listens(self):
        assert self.process.poll() is None, (self.folder / "mosquitto.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _secure_listener(self):
        def run(name, *arguments):
            subprocess.run([program(name), *arguments], cwd=self.folder, check=True, capture_output=True)

        for name in ("broker", "client"):
            options = (
                "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 "
                f"-subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.crt"
            )
            run("openssl", *options.split())
        run("mosquitto_passwd", "-b", "-c", "passwords", "eigenwatch", PASSWORD)
        return [
            f"listener {self.tls_port} 127.0.0.1",
            f"password_file {self.folder}/passwords",
            f"certfile {self.folder}/broker.crt",
            f"keyfile {self.folder}/broker.key",
            f"cafile {self.folder}/client.crt",
            "require_certificate true",
        ]


class Collector:
    """Publishes samples, and gathers `events` in a session that outlasts a restart of the broker."""

    def __init__(self, broker):
        self.events, subscribed = [], []
        self.client = Client(
            CallbackAPIVersion.VERSION2, uuid.uuid4().hex, protocol=MQTTProtocolVersion.MQTTv5
        )
        self.client.on_subscribe = lambda *_: subscribed.append(True)
        self.client.on_message = lambda _, __, got: self.events.append((got.topic, json.loads(got.payload)))
        session = Properties(PacketTypes.CONNECT)
        session.SessionExpiryInterval = 3600
        self.client.connect("127.0.0.1", broker.port, clean_start=False, properties=session)
        self.client.loop_start()
        self.client.subscribe("eigenwatch/+/events", qos=1)
        eventually(lambda: subscribed, PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def send(self, unit, body, key=None, qos=1):
        """A body is JSON if it is a dict. Without a unit, it is for the site."""
        properties = Properties(PacketTypes.PUBLISH)
        if key is not None:
            properties.UserProperty = ("Idempotency-Key", key)
        payload = json.dumps(body) if isinstance(body, dict) else body
        topic = f"eigenwatch/{unit.name}/samples" if unit else "eigenwatch/samples"
        self.last_sent = self.client.publish(topic, payload, qos, properties=properties)
        return self.last_sent

    def events_of(self, unit):
        """Each once, in the order in which they first came."""
        topic = f"eigenwatch/{unit.name}/events"
        return list({event["id"]: event for at, event in list(self.events) if at == topic}.values())


def connected(server):
    eventually(lambda: server.metric("eigenwatch_mqtt_connected"), PATIENCE)
    return server


def stored(unit, count):
    eventually(lambda: unit.get()["samples"] >= count, PATIENCE)
