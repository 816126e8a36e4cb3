"""What Prometheus scrapes.

A monitor's figures are read from the database at each scrape, so every worker and replica gives the same
answer, and a deleted monitor is gone at once. Only the process's own counters live in memory.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from eigenwatch.domain import clock
from eigenwatch.domain.alarm import Kind
from eigenwatch.monitoring import fleet
from eigenwatch.monitoring.fleet import Overview
from eigenwatch.monitoring.service import Service
from eigenwatch.monitoring.sources.states import SourceState, source_states
from eigenwatch.notifications.notifier import Notifier, TargetState
from eigenwatch.storage import events, leases

T = TypeVar("T")

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"  # where several workers add up their counters
KINDS = get_args(Kind)
BRIEF_ALARMS_SHOW = 5 * clock.MINUTE  # so that one which comes and goes between two scrapes is seen
TOP_TAGS = 3  # of an alarm; a series for every tag would swamp Prometheus

disable_created_metrics()  # type: ignore[no-untyped-call]
PROCESS = CollectorRegistry()
REQUEST_SECONDS = Histogram(
    "eigenwatch_request_duration_seconds",
    "Time to answer an HTTP request.",
    ["method", "route", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
    registry=PROCESS,
)
SPARKPLUG_MESSAGES = Counter(
    "eigenwatch_sparkplug_messages",
    "Sparkplug messages that were accepted, refused, unknown for want of a birth, or lost on the way.",
    ["outcome"],
    registry=PROCESS,
)
MQTT_MESSAGES = Counter(
    "eigenwatch_mqtt_messages",
    "MQTT messages that were accepted, refused, or deferred for the broker to deliver again.",
    ["outcome"],
    registry=PROCESS,
)
REFUSED_BATCHES = Counter(
    "eigenwatch_refused_batches",
    "Batches posted over HTTP that were not stored, by the reply's status.",
    ["status"],
    registry=PROCESS,
)


class Series(NamedTuple):
    """A metric of each monitor: one value (or none), or values by further `labels` (several as a tuple)."""

    name: str
    help: str
    read: Callable[[Overview], float | Mapping[Any, float] | None]
    labels: str = ""  # separated by spaces


def _culprits(overview: Overview) -> dict[tuple[str, ...], float]:
    return {
        (*alarm.key, blamed["tag"]): blamed["share"]
        for alarm in overview.current_alarms
        for blamed in alarm.contributions[:TOP_TAGS]
    }


def _drifts(overview: Overview) -> dict[str, float]:
    return {
        blamed["tag"]: blamed["value"] - blamed["expected"]
        for alarm in overview.active_alarms
        if alarm.kind == "drift"
        for blamed in alarm.contributions
    }


SERIES = [
    Series("samples_total", "Samples stored.", lambda m: m.tally.received),
    Series("statistic", "The last scored sample's statistic.", lambda m: m.tally.recent.latest, "statistic"),
    Series("mode", "The last scored sample's mode, as the card numbers it.", lambda m: m.tally.recent.mode),
    Series("late_samples_total", "Samples that came late.", lambda m: m.tally.late),
    Series("exceeded_samples_total", "Live samples over a limit.", lambda m: m.tally.exceeded),
    Series(
        "statistic_peak",
        "The statistic's highest value among the samples received in the last one to two minutes.",
        lambda m: m.tally.recent.peaks(clock.now()),
        "statistic",
    ),
    Series(
        "exceedance_ratio",
        "The share of recent samples over a limit.",
        lambda m: m.tally.recent.exceedance_rate,
    ),
    Series("alpha_ratio", "The share that the active model promises.", lambda m: m.headline["alpha"]),
    Series("model_stale", "1 if the active model no longer fits.", lambda m: m.stale),
    Series("model_version", "The active model.", lambda m: m.row.active_version),
    Series("out_of_service", "1 while the monitor is.", lambda m: m.row.out_of_service is not None),
    Series("unstored", "1 while the monitor's batches cannot be stored.", lambda m: m.unstored),
    Series("limit", "The active model's control limit.", lambda m: m.headline["limits"], "statistic"),
    Series("alarms_active", "Active alarms, shelved or not.", lambda m: len(m.active_alarms)),
    Series(
        "alarms_active_by_kind",
        "Active alarms of one kind, shelved or not.",
        lambda m: {kind: sum(alarm.kind == kind for alarm in m.active_alarms) for kind in KINDS},
        "kind",
    ),
    Series(
        "alarms_shelved",
        "Active alarms that are shelved.",
        lambda m: {(*alarm.key, alarm.priority): 1 for alarm in m.active_alarms if alarm.shelved_until},
        "kind subject priority",
    ),
    Series(
        "alarms_notifiable",
        "Unshelved alarms that are active, or were raised in the last five minutes and are unacknowledged.",
        lambda m: {(*alarm.key, alarm.priority): 1 for alarm in m.current_alarms if not alarm.shelved_until},
        "kind subject priority",
    ),
    Series("contribution_ratio", "A leading tag's share of an alarm's blame.", _culprits, "kind subject tag"),
    Series("drift", "How far a tag with a drift alarm has moved, in its own unit.", _drifts, "tag"),
    Series("alarms_total", "Alarms raised.", lambda m: sum(m.tally.raised.values())),
    Series(
        "alarms_by_kind_total",
        "Alarms of one kind raised.",
        lambda m: {kind: m.tally.raised.get(kind, 0) for kind in KINDS},
        "kind",
    ),
    Series(
        "last_sample_timestamp_seconds",
        "The time of the newest live sample.",
        lambda m: m.tally.newest and m.tally.newest / clock.SECOND,
    ),
]

TARGET_SERIES: list[tuple[str, str, Callable[[TargetState], float | None]]] = [
    ("backlog", "Events that the target has yet to be told of.", lambda t: t.backlog),
    ("failing", "1 while the target does not take its messages.", lambda t: t.failing),
    (
        "last_success_timestamp_seconds",
        "When the target last took a message.",
        lambda t: t.last_success_at and t.last_success_at / clock.SECOND,
    ),
]

SOURCE_SERIES: list[tuple[str, str, Callable[[SourceState], float | None]]] = [
    ("connected", "1 while a worker is connected to the source.", lambda s: s.connected),
    ("failing", "1 from an error until a delivery that has none.", lambda s: s.error is not None),
    ("lag_seconds", "How far the source's checkpoint is behind the clock.", lambda s: s.lag_seconds),
    (
        "last_delivery_timestamp_seconds",
        "When the source last delivered.",
        lambda s: s.last_delivery_at and s.last_delivery_at / clock.SECOND,
    ),
]


class _Stored(Collector):
    def __init__(self, service: Service, notifier: Notifier) -> None:
        self._service = service
        self._notifier = notifier

    def collect(self) -> Iterator[Metric]:
        overviews = fleet.overviews(self._service.store, brief_since=clock.now() - BRIEF_ALARMS_SHOW)
        yield GaugeMetricFamily("eigenwatch_monitors", "Monitors that exist.", len(overviews))
        yield _labels(overviews)
        for series in SERIES:
            yield _family(series, overviews)
        if self._service.settings.mqtt_url:
            yield from self._mqtt()
        if states := self._notifier.states():
            targets = [({"route": state.route, "target": state.target}, state) for state in states]
            yield from _gauges("notification", TARGET_SERIES, targets)
        if self._service.sources:
            sources = source_states(self._service.database, self._service.sources)
            yield from _gauges(
                "source", SOURCE_SERIES, [({"source": s.name, "type": s.type}, s) for s in sources]
            )

    def _mqtt(self) -> Iterator[Metric]:
        with self._service.store.read() as db:
            lease = leases.find(db, self._service.settings.mqtt_client_id)
            behind = events.newest_id(db) - lease.published if lease else 0
        connected = lease is not None and lease.connected and not lease.expired
        yield GaugeMetricFamily("eigenwatch_mqtt_connected", "1 while a worker is subscribed.", connected)
        yield GaugeMetricFamily(
            "eigenwatch_mqtt_unpublished_events", "Events that the broker has yet to accept.", behind
        )


def _labels(overviews: list[Overview]) -> Metric:
    """On a series of their own, so that changing a label starts no other series afresh."""
    family = GaugeMetricFamily("eigenwatch_monitor_info", "1, with the monitor's labels.")
    for overview in overviews:
        family.add_sample(family.name, {"monitor": overview.row.name, **overview.row.labels}, 1)
    return family


def _family(series: Series, overviews: list[Overview]) -> Metric:
    kind = CounterMetricFamily if series.name.endswith("_total") else GaugeMetricFamily
    family = kind(f"eigenwatch_{series.name}", series.help, labels=["monitor", *series.labels.split()])
    for overview in overviews:
        found = series.read(overview)
        values: Mapping[Any, float] = {(): found} if isinstance(found, int | float) else found or {}
        for key, value in values.items():
            family.add_metric([overview.row.name, *([key] if isinstance(key, str) else key)], value)
    return family


def _gauges(
    noun: str,
    series: Sequence[tuple[str, str, Callable[[T], float | None]]],
    states: list[tuple[dict[str, str], T]],
) -> Iterator[Metric]:
    for name, help, read in series:
        family = GaugeMetricFamily(f"eigenwatch_{noun}_{name}", help)
        for labels, state in states:
            if (value := read(state)) is not None:
                family.add_sample(family.name, labels, value)
        yield family


def exposition(service: Service, notifier: Notifier) -> bytes:
    own: Collector = PROCESS
    if SHARED_FOLDER_VARIABLE in os.environ:
        own = MultiProcessCollector(None)  # type: ignore[no-untyped-call]
    return generate_latest(own) + generate_latest(_Stored(service, notifier))
