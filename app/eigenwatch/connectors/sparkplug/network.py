"""The edge nodes that monitors depend on. The network thread brings messages, and the source's collects."""

import logging
import threading
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cachetools import TTLCache

from eigenwatch.connectors.sparkplug.backlog import Backlog
from eigenwatch.connectors.sparkplug.node import News, Node
from eigenwatch.connectors.sparkplug.payload import decode
from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names
from eigenwatch.domain.errors import InvalidError
from eigenwatch.metrics import SPARKPLUG_MESSAGES
from eigenwatch.monitoring.sources.changes import Reading, Sampled
from eigenwatch.monitoring.stream.state import Death

log = logging.getLogger(__name__)

REBIRTH_INTERVAL = 10 * clock.SECOND  # at least, between two requests to one node
ACCEPTED, UNKNOWN, REFUSED = (SPARKPLUG_MESSAGES.labels(name) for name in ("accepted", "unknown", "refused"))
_LEVELS = dict.fromkeys(("NBIRTH", "NDATA", "NDEATH"), 4) | dict.fromkeys(("DBIRTH", "DDATA", "DDEATH"), 5)


class Collected(NamedTuple):
    readings: list[Reading]
    history: Iterator[Sampled]
    deaths: list[Death]


class Network:
    def __init__(self, tags_by_node: Mapping[str, Names], backlog: Backlog) -> None:
        self.is_urgent = threading.Event()  # set for what should not wait for the next delivery
        self.is_left = False  # nodes that wait for us die when we leave, which tells nothing of their tags
        self._news, self._backlog = News(), backlog
        self._nodes = {path: Node(path, tags, self._news, backlog) for path, tags in tags_by_node.items()}
        self._asked_at: dict[str, int] = {}
        self._complaints: TTLCache[str, bool] = TTLCache(100, ttl=60)
        self._lock = threading.Lock()

    def take(self, topic: str, body: bytes) -> None:
        levels = topic.split("/")  # the namespace, group, verb, node and perhaps device
        if len(levels) != _LEVELS.get(levels[2]) or (self.is_left and levels[2] == "NDEATH"):
            return
        try:
            payload = decode(body)
        except InvalidError as error:
            REFUSED.inc()
            if topic not in self._complaints:
                self._complaints[topic] = True
                log.warning("refused a Sparkplug message on %r: %r", topic, str(error))
            return
        node, verb, device = self._nodes[f"{levels[1]}/{levels[3]}"], levels[2], "".join(levels[4:])
        with self._lock:
            now = clock.now()
            (ACCEPTED if node.take(verb, device, payload, now) else UNKNOWN).inc()
            if verb.endswith("DEATH") or (node.needs_birth and self._may_ask(node, now)):
                self.is_urgent.set()

    def collect(self, heard: int, until: int, is_last: bool = False) -> Collected:
        """All that the broker had at `heard` is taken, and rows are to be made up to `until`."""
        with self._lock:
            for node in self._nodes.values():
                node.review(heard)
            news = self._news
            collected = Collected(news.readings, self._backlog.take(until, is_last), news.deaths)
            news.readings, news.deaths = [], []
        return collected

    def to_be_reborn(self, silent_too: bool) -> list[str]:
        """The nodes to ask now. A silent one is asked only once, as it is born anyway when it returns."""
        with self._lock:
            now, asked = clock.now(), []
            for path, node in self._nodes.items():
                is_silent = silent_too and not node.is_heard and path not in self._asked_at
                if is_silent or (node.needs_birth and self._may_ask(node, now)):
                    self._asked_at[path], node.needs_birth = now, False
                    asked.append(path)
        return asked

    def unnamed(self) -> list[str]:
        with self._lock:
            return sorted(tag for node in self._nodes.values() for tag in node.unnamed)

    def _may_ask(self, node: Node, now: int) -> bool:
        return now >= self._asked_at.get(node.path, clock.BEGINNING) + REBIRTH_INTERVAL
