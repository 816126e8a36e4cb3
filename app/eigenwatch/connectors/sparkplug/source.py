"""`type = "sparkplug"`: follows the edge nodes that the monitors' site tags name."""

import time
from collections import defaultdict
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from eigenwatch.connectors.link import Link
from eigenwatch.connectors.mqtt.broker import Broker
from eigenwatch.connectors.source import Seconds, Source, microseconds
from eigenwatch.connectors.sparkplug.backlog import Backlog
from eigenwatch.connectors.sparkplug.host import PATIENCE, Host
from eigenwatch.connectors.sparkplug.network import Collected, Network
from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names, listed
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.sources.changes import Changes
from eigenwatch.settings import load_settings

BIRTH_GRACE = clock.SECOND  # for nodes that are born of themselves, on seeing our STATE
LAST_WORDS = 0.5  # seconds for what nodes have sent before they learn that we are leaving


def _is_id(text: str) -> bool:
    return bool(text) and not set(text) & set("/+#\0")


def _checked_id(text: str) -> str:
    if not _is_id(text):
        raise ValueError("a Sparkplug id is not empty, and has no /, + or #")
    return text


Id = Annotated[str, AfterValidator(_checked_id)]


class SparkplugSource(Source):
    subscribes: ClassVar[bool] = True

    host_id: Id = "eigenwatch"
    groups: list[Id] | None = Field(None, min_length=1)
    delay_seconds: float = Field(3, ge=0.1, le=3600)  # by which rows trail the clock
    max_silence_seconds: Seconds = 60  # for which history is held without a reading

    @model_validator(mode="after")
    def _has_a_broker(self) -> Self:
        _broker()
        return self

    def pull(self, link: Link) -> None:
        link.can_resend = False
        before, nodes = link.last_readings, self._nodes(link.tags)
        _finish(link)
        backlog = Backlog(before, link.periods, microseconds(self.max_silence_seconds))
        network = Network(nodes, backlog)
        client_id = f"{self.host_id}-sparkplug-{link.name}"
        host = Host(_broker(), self.host_id, client_id, nodes, network.take, network.is_urgent.set)
        try:
            deadline = time.monotonic() + PATIENCE
            while host.online_since is None:
                if not network.is_urgent.wait(deadline - time.monotonic()):
                    host.fail(f"there was no answer for {PATIENCE} s")
                network.is_urgent.clear()
                host.check()
            link.connected()
            self._follow(link, host, network, host.online_since)
        finally:
            host.leave()
            host.close()

    def _follow(self, link: Link, host: Host, network: Network, since: int) -> None:
        delay = microseconds(self.delay_seconds)
        # Apart from the rows before, so that nothing is held across the time when we were away.
        until = max(since - delay, (link.checkpoint or 0) + 1)
        while not (link.over.is_set() or host.failure):
            network.is_urgent.clear()
            for node in network.to_be_reborn(silent_too=clock.now() > since + BIRTH_GRACE):
                host.request_rebirth(node)
            if (heard := host.catch_up()) is None:
                break
            span = Span(until + 1, until := max(until, heard - delay))
            if heard > since + 2 * BIRTH_GRACE + delay:
                unnamed = network.unnamed()
                link.trouble = f"No birth has named these tags: {listed(unnamed)}." if unnamed else None
            _deliver(link, network.collect(heard, until), span)
            network.is_urgent.wait(min(1, self.delay_seconds / 2))
        if not host.failure:
            network.is_left = True
            host.leave()
            time.sleep(LAST_WORDS)
            host.catch_up()
        _deliver(link, network.collect(until, until, is_last=True), Span(until + 1, until))
        if not link.over.is_set():
            host.check()

    def _nodes(self, tags: Names) -> dict[str, Names]:
        """The wanted tags that could be Sparkplug's, by group/node."""
        nodes = defaultdict(list)
        for tag in tags:
            *ids, _ = tag.split("/", 2)
            if len(ids) == 2 and all(map(_is_id, ids)) and (self.groups is None or ids[0] in self.groups):
                nodes["/".join(ids)].append(tag)
        return {path: tuple(own) for path, own in nodes.items()}


def _broker() -> Broker:
    if (broker := Broker.of(load_settings())) is None:
        raise InvalidError("a Sparkplug source uses the MQTT connector's broker, so set EIGENWATCH_MQTT_URL")
    return broker


def _finish(link: Link) -> None:
    """Make the rows of the readings that an earlier connection has stored ahead of its checkpoint."""
    newest = max((at for _, at, _ in link.last_readings), default=0)
    if link.checkpoint is not None and newest > link.checkpoint:
        link.deliver(Changes.of((), Span(link.checkpoint + 1, newest)))


def _deliver(link: Link, collected: Collected, span: Span) -> None:
    for death in collected.deaths:
        link.report(death)
    link.deliver(Changes.of(collected.readings, span))
    for piece in collected.history:
        link.deliver(piece)
