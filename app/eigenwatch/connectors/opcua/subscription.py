"""The changes that a server reports, and up to when it has reported them all."""

import math
import time
from collections.abc import Mapping, Sequence

from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.attribute_ids import AttributeIds

from eigenwatch.connectors.opcua import nodes, session
from eigenwatch.domain import clock
from eigenwatch.monitoring.sources.changes import Reading

QUEUE = 100  # readings of a node that the server keeps between two messages

# The server's clock is subscribed to as well. Not all servers fill in a message's own PublishTime.
_CLOCK = nodes.standard("Server_ServerStatus_CurrentTime")


class Subscription:
    def __init__(self, client: Client, tags: Mapping[str, str], sampling_interval: float) -> None:
        self.reported_until = self._server_time = clock.BEGINNING
        self.refused = dict.fromkeys(tags, "")  # the tags that are not subscribed to, and the server's reason
        self._not_numbers: set[str] = set()
        self._client, self._names, self._tags = client, tags, list(tags)
        self._sampling_interval = sampling_interval
        self._readings: list[Reading] = []
        self._read_at: dict[str, int] = {}
        self._next_number, self._heard_at = 1, time.monotonic()
        self._failure: str | None = None

    async def open(self) -> None:
        self._heard_at = time.monotonic()
        interval = min(max(self._sampling_interval, 0.1), 1)
        parameters = ua.CreateSubscriptionParameters(
            RequestedPublishingInterval=1000 * interval,
            RequestedLifetimeCount=math.ceil(2 * session.TIMEOUT / interval),
            RequestedMaxKeepAliveCount=1,
            PublishingEnabled=True,
        )
        self._id = (await self._client.uaclient.create_subscription(parameters, self._receive)).SubscriptionId
        (status,) = await self._monitor([(len(self._tags), _CLOCK)])
        status.check()
        await self.add_refused()

    async def add_refused(self) -> None:
        """A server that has just started may not have all its nodes yet."""
        found = await session.resolve(self._client, {tag: self._names[tag] for tag in self.refused})
        self.refused |= {tag: "no such namespace" for tag in self.refused if tag not in found}
        wanted = [(handle, found[tag]) for handle, tag in enumerate(self._tags) if tag in found]
        size = await session.limit(self._client, "OperationLimits_MaxMonitoredItemsPerCall")
        for part in session.parts(wanted, size):
            for (handle, _), status in zip(part, await self._monitor(part), strict=True):
                if status.is_good():
                    del self.refused[self._tags[handle]]
                else:
                    self.refused[self._tags[handle]] = status.name

    def take(self, until: int) -> list[Reading]:
        """The readings up to then, in the order of their arrival."""
        taken = [reading for reading in self._readings if reading[1] <= until]
        self._readings = [reading for reading in self._readings if reading[1] > until]
        return taken

    @property
    def newest(self) -> int:
        return max([self.reported_until, *self._read_at.values()])

    @property
    def failure(self) -> str | None:
        is_silent = time.monotonic() - self._heard_at > session.TIMEOUT
        return self._failure or ("the server has fallen silent" if is_silent else None)

    @property
    def trouble(self) -> str | None:
        if not (causes := self.refused | dict.fromkeys(sorted(self._not_numbers), "not a number")):
            return None
        some = ", ".join(f"{tag} ({cause})" for tag, cause in list(causes.items())[:5])
        return f"{len(causes)} of the tags cannot be read: {some}. Check with `eigenwatch opcua browse`."

    async def _monitor(self, handles: Sequence[tuple[int, ua.NodeId]]) -> list[ua.StatusCode]:
        items = [
            ua.MonitoredItemCreateRequest(
                ua.ReadValueId(node, AttributeIds.Value),
                ua.MonitoringMode.Reporting,
                ua.MonitoringParameters(
                    handle, 1000 * self._sampling_interval, QueueSize=QUEUE, DiscardOldest=True
                ),
            )
            for handle, node in handles
        ]
        parameters = ua.CreateMonitoredItemsParameters(self._id, ua.TimestampsToReturn.Both, items)
        return [
            result.StatusCode for result in await self._client.uaclient.create_monitored_items(parameters)
        ]

    def _receive(self, result: ua.PublishResult) -> None:
        """Nothing is taken after a break, since the next session fills in from there."""
        message = result.NotificationMessage
        notifications = message.NotificationData or []
        if any(isinstance(notification, ua.StatusChangeNotification) for notification in notifications):
            self._failure = self._failure or "the server has gone away"
        elif notifications and message.SequenceNumber != self._next_number:
            self._failure = self._failure or "a message from the server was lost"
        if self._failure:
            return
        self._next_number += bool(notifications)
        for notification in notifications:
            for item in notification.MonitoredItems:
                if item.ClientHandle < len(self._tags):
                    self._note(self._tags[item.ClientHandle], item.Value)
                elif now := item.Value.to_python():
                    self._server_time, self._heard_at = clock.from_datetime(now), time.monotonic()
        if not result.MoreNotifications:
            self.reported_until = self._server_time

    def _note(self, tag: str, value: ua.DataValue) -> None:
        """A reading follows the one before it, even if the device's clock has been set back."""
        self._read_at[tag] = max(nodes.moment(value) or self._server_time, self._read_at.get(tag, 0))
        self._readings.append((tag, self._read_at[tag], nodes.number(value)))
        if not nodes.may_be_number(value):
            self._not_numbers.add(tag)
