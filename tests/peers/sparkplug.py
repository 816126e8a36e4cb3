"""Sparkplug's other end: npm's `sparkplug-payload` encodes, and an edge node publishes."""

import json
import subprocess
import threading
import time

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.harness import eventually
from tests.peers import node


class Codec:
    def __enter__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(node("sparkplug_codec.js"), text=True, **pipes)
        self._lock = threading.Lock()
        return self

    def __exit__(self, *_):
        self.process.communicate()

    def encode(self, metrics=(), **payload):
        return bytes.fromhex(self._ask({"metrics": list(metrics), **payload}))

    def decode(self, body):
        return self._ask(body.hex())

    def _ask(self, question):
        with self._lock:
            print(json.dumps(question), file=self.process.stdin, flush=True)
            return json.loads(self.process.stdout.readline())


def metric(name, value, type="Double", **fields):
    """A number for a name is an alias."""
    return {"alias" if isinstance(name, int) else "name": name, "type": type, "value": value, **fields}


def milliseconds():
    return time.time_ns() // 10**6


class EdgeNode:
    """Reports `values` (device → name → value) by exception, under aliases, in MQTT 3.1.1.

    With a `primary` host, it stores its changes while that is away, and forwards them after its next birth.
    """

    def __init__(self, broker, codec, name, values, primary=None):
        self.broker, self.codec, self.name, self.values, self.primary = broker, codec, name, values, primary
        pairs = ((device, own) for device in values for own in values[device])
        self.aliases = {pair: alias for alias, pair in enumerate(pairs)}
        self.bd_seq, self.seq, self.is_born = 0, 0, False
        self.stored, self.commands, self.states = [], [], []
        self.lock = threading.RLock()

    def __enter__(self):
        self.bd_seq += 1
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.will_set(self.topic("NDEATH"), self.death(self.bd_seq), qos=1)
        self.client.on_connect = lambda *_: self.client.subscribe(
            [(self.topic("NCMD"), 1), (f"spBv1.0/STATE/{self.primary}", 1)]
        )
        self.client.on_subscribe = lambda *_: self.primary or self.birth()
        self.client.on_disconnect = lambda *_: setattr(self, "is_born", False)
        self.client.on_message = self._received
        self.client.reconnect_delay_set(1, 1)
        self.client.connect("127.0.0.1", self.broker.port)
        self.client.loop_start()
        eventually(lambda: self.is_born)
        return self

    def __exit__(self, *_):
        """Without a goodbye, so that the broker publishes the will."""
        self.client.loop_stop()
        if connection := self.client.socket():
            connection.close()
        self.is_born = False

    def topic(self, verb, device=None):
        return "/".join(filter(None, ("spBv1.0", "Plant", verb, self.name, device)))

    def death(self, bd_seq):
        return self.codec.encode([metric("bdSeq", bd_seq, "Int64")])

    def publish(self, verb, device=None, metrics=()):
        with self.lock:
            body = self.codec.encode(metrics, seq=self.seq, timestamp=milliseconds())
            self.seq = (self.seq + 1) % 256
            self.client.publish(self.topic(verb, device), body)

    def birth(self):
        with self.lock:
            self.seq = 0
            self.publish("NBIRTH", metrics=[metric("bdSeq", self.bd_seq, "Int64")])
            for device in self.values:
                self.birth_of(device)
            self.is_born = True
            while self.stored:
                self.publish("DDATA", *self.stored.pop(0))

    def birth_of(self, device):
        own = self.values[device].items()
        self.publish("DBIRTH", device, [metric(n, v, alias=self.aliases[device, n]) for n, v in own])

    def change(self, device, values, at=None):
        with self.lock:
            self.values[device].update(values)
            fields = {"timestamp": at or milliseconds(), "isHistorical": not self.is_born}
            metrics = [metric(self.aliases[device, name], value, **fields) for name, value in values.items()]
            if self.is_born:
                self.publish("DDATA", device, metrics)
            else:
                self.stored.append((device, metrics))

    def _received(self, _, __, message):
        if "/NCMD/" in message.topic:
            self.commands.append(self.codec.decode(message.payload))
            return self.birth()
        self.states.append(state := json.loads(message.payload))
        with self.lock:
            if state["online"] and not self.is_born:
                self.birth()
            elif not state["online"] and self.is_born:
                self.is_born = False
                self.client.publish(self.topic("NDEATH"), self.death(self.bd_seq))
