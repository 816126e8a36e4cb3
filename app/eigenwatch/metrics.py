"""What Prometheus scrapes.

A monitor's figures are read from the database at each scrape, so every worker and replica gives the same
answer, and a deleted monitor is gone at once. Only the process's own counters live in memory.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, get_args

from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from eigenwatch import clock
from eigenwatch.monitoring import fleet
from eigenwatch.monitoring.fleet import Overview
from eigenwatch.monitoring.store import Store
from eigenwatch.storage.alarms import Kind

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"  # where several workers add up their counters
KINDS = get_args(Kind)

PROCESS = CollectorRegistry()
REQUEST_SECONDS = Histogram(
    "eigenwatch_request_duration_seconds",
    "Time to answer an HTTP request.",
    ["method", "route", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60),
    registry=PROCESS,
)


class Series(NamedTuple):
    """A metric of each monitor: one value (or none), or one for each value of a further `label`."""

    name: str
    help: str
    read: Callable[[Overview], float | dict[str, float] | None]
    label: str | None = None


SERIES = [
    Series("samples_total", "Samples stored.", lambda m: m.tally.received),
    Series("statistic", "The last scored sample's statistic.", lambda m: m.tally.recent.latest, "statistic"),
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
    Series("limit", "The active model's control limit.", lambda m: m.headline["limits"], "statistic"),
    Series(
        "alarms_active",
        "Alarms that are active.",
        lambda m: {kind: sum(alarm.kind == kind for alarm in m.active_alarms) for kind in KINDS},
        "kind",
    ),
    Series(
        "alarms_total",
        "Alarms raised.",
        lambda m: {kind: m.tally.raised.get(kind, 0) for kind in KINDS},
        "kind",
    ),
    Series(
        "last_sample_timestamp_seconds",
        "The time of the newest live sample.",
        lambda m: m.tally.newest and m.tally.newest / clock.SECOND,
    ),
]


class _Fleet(Collector):
    def __init__(self, overviews: list[Overview]) -> None:
        self._overviews = overviews

    def collect(self) -> Iterable[Metric]:
        for series in SERIES:
            kind = CounterMetricFamily if series.name.endswith("_total") else GaugeMetricFamily
            family = kind(f"eigenwatch_{series.name}", series.help, labels=["monitor", series.label or ""])
            for labels, value in self._values(series):
                family.add_metric(labels, value)
            yield family

    def _values(self, series: Series) -> Iterator[tuple[list[str], float]]:
        for overview in self._overviews:
            found = series.read(overview)
            if isinstance(found, dict):
                yield from (([overview.row.name, label], value) for label, value in found.items())
            elif found is not None:
                yield [overview.row.name], found


def exposition(store: Store) -> bytes:
    own: Collector = PROCESS
    if SHARED_FOLDER_VARIABLE in os.environ:
        own = MultiProcessCollector(None)  # type: ignore[no-untyped-call]
    return generate_latest(own) + generate_latest(_Fleet(fleet.overviews(store)))
