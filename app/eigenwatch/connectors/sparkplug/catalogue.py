"""The metrics of one edge node or device, as its birth has declared them."""

import math
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from eigenwatch.connectors.sparkplug.payload import TEMPLATE, Metric, is_good, number
from eigenwatch.tables.names import tidy


class _Entry(NamedTuple):
    path: str
    datatype: int
    tag: str | None  # None if no monitor wants it


class Catalogue:
    """A metric's site tag is `path`, a slash and its name. A template's members go on in the same way."""

    def __init__(self, path: str, wanted: Collection[str]) -> None:
        self.tags: set[str] = set()  # those of the wanted that it has
        self.lacks_an_alias = False
        self._path, self._wanted = path, wanted
        self._by_alias: dict[int, _Entry] = {}
        self._by_name: dict[tuple[str, bytes], _Entry] = {}

    def read(
        self, metrics: Iterable[Metric], stamp: int, parent: str | None = None
    ) -> Iterator[tuple[str, int, float, bool]]:
        """(tag, milliseconds, value, whether it is historical) of the wanted ones."""
        for metric in metrics:
            if (entry := self._entry(metric, parent or self._path)) is None:
                self.lacks_an_alias = True
            elif entry.tag:
                value = number(metric, entry.datatype)
                yield entry.tag, metric.timestamp or stamp, value, metric.is_historical
            elif entry.datatype == TEMPLATE and not metric.template_value.is_definition:
                yield from self._members(metric, entry.path, metric.timestamp or stamp)

    def _members(self, template: Metric, path: str, stamp: int) -> Iterator[tuple[str, int, float, bool]]:
        for tag, at, value, is_historical in self.read(template.template_value.metrics, stamp, path):
            yield tag, at, value if is_good(template) else math.nan, is_historical or template.is_historical
        if template.is_null:
            for tag in self.tags:
                if tag.startswith(f"{path}/"):
                    yield tag, stamp, math.nan, template.is_historical

    def _entry(self, metric: Metric, parent: str) -> _Entry | None:
        """Data may leave out the name and the data type, which are then those of the first mention."""
        if not (name := metric.name):
            return self._by_alias.get(metric.alias) if metric.HasField("alias") else None
        if (entry := self._by_name.get((parent, name))) is None:
            path = tidy(f"{parent}/{name.decode(errors='replace')}")
            entry = _Entry(path, metric.datatype, path if path in self._wanted else None)
            self._by_name[parent, name] = entry
            if metric.HasField("alias"):
                self._by_alias[metric.alias] = entry
            if entry.tag:
                self.tags.add(entry.tag)
        return entry
