"""Lays the detectors of a model's modes out for the compiled loop."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from ..arrays import Floats
from ..kernel.layout import MODE, PRODUCT, Plan
from ..kernel.products import padded, panels_of
from ..preprocessing.scaling import LEAST_PRESENT
from .unimodal import UnimodalDetector

Role = Literal["running", "stopped", "transition", "accepted"]


class Mode(NamedTuple):
    role: Role
    detector: UnimodalDetector
    shift: Floats  # (m,), of the mode from its detector's own centre
    slack: Floats  # (k,), its limits over its detector's
    longest: int = 0  # rows that a transition may last

    @classmethod
    def of(cls, detector: UnimodalDetector, role: Role = "running") -> "Mode":
        return cls(role, detector, np.zeros(len(detector.scaler.mean)), np.ones(len(detector.limits)))

    @property
    def centre(self) -> Floats:
        return self.detector.scaler.mean + self.shift


class Shelf:
    """Arrays, end to end."""

    def __init__(self) -> None:
        self._arrays: list[Floats] = [np.empty(0)]

    def put(self, array: Floats) -> int:
        """Returns where it starts."""
        self._arrays.append(array)
        return sum(earlier.size for earlier in self._arrays[:-1])

    def joined(self) -> Floats:
        return np.concatenate(self._arrays, axis=None)


def plan_of(modes: Sequence[Mode]) -> Plan:
    limits, tags = modes[0].detector.limits, len(modes[0].shift)
    records, products = np.zeros(len(modes), MODE), np.zeros((len(modes), len(limits)), PRODUCT)
    smoothers, weights = np.zeros((len(modes), 3, len(limits))), Shelf()
    memory_at = starts_at = gaps_at = 0
    for number, (role, detector, _, _, longest) in enumerate(modes):
        record, statistics = records[number], detector.statistics
        record["lags"], record["longest"] = detector.lags, min(longest, np.iinfo(np.intp).max)
        record["follows"] = role in ("running", "accepted")
        record["memory_at"], record["starts_at"], record["gaps_at"] = memory_at, starts_at, gaps_at
        memory_at += detector.memory_size
        starts, gaps = statistics.table_sizes(tags)
        starts_at, gaps_at = starts_at + starts, gaps_at + tags**2 + gaps
        if statistics.key:
            record["key"] = statistics.key
            products[number, 0]["width"] = detector.card["components"]
        else:
            products[number] = [
                (weights.put(panels_of(own)), len(own), padded(own.shape[1]), is_complement)
                for own, is_complement in statistics.products()
            ]
        if smoother := detector.smoother:
            record["half_life"], record["averaged"] = smoother.half_life, detector.averaged
            smoothers[number] = smoother.bounds
            if smoother.tag_axes is not None:
                record["axes_at"], record["axes"] = weights.put(panels_of(smoother.tag_axes)), padded(tags)
        if detector.regression is not None:
            record["regression_at"] = weights.put(detector.regression.T)
    scalers = [(mode.centre, mode.detector.scaler.scale, 1 / mode.detector.scaler.scale) for mode in modes]
    heights = [(limits / (mode.detector.limits * mode.slack), _spans(mode, modes[0])) for mode in modes]
    fewest = int(np.searchsorted(np.arange(tags + 1) / tags, LEAST_PRESENT))
    return Plan(
        records, products, weights.joined(), np.array(scalers), smoothers, np.array(heights), limits, fewest
    )


def starts_of(modes: Sequence[Mode]) -> Floats:
    return np.concatenate([mode.detector.statistics.starts_table(len(mode.shift)) for mode in modes])


def gaps_of(modes: Sequence[Mode]) -> Floats:
    tables, tags = Shelf(), len(modes[0].shift)
    for mode in modes:
        statistics = mode.detector.statistics
        tables.put(np.asarray(np.linalg.inv(statistics.gaussian.covariance[:tags, :tags]), np.float64))
        tables.put(statistics.gaps_table())
    return tables.joined()


def _spans(mode: Mode, first: Mode) -> Floats:
    ratios = mode.detector.alarm_limits / mode.detector.limits
    if mode.role == "accepted":  # its few recent rows may have been calm ones
        ratios = np.maximum(ratios, first.detector.alarm_limits / first.detector.limits)
    return np.asarray(np.maximum(np.log(ratios), 1e-12))
