"""A trained model. Scoring runs values → scaled samples → windows → statistics → smoothed statistics."""

from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import archive
from .arrays import Flags, Floats, as_breaks, as_rows, as_values
from .contributions import Explanation, contributions
from .detector import Detector
from .errors import ModelError
from .scaling import Scaler, enough_present
from .smoothing import Smoother
from .windows import stream_windows


@dataclass(frozen=True, eq=False)
class Scores:
    """The verdict on n rows.

    Attributes:
        statistics: (n, k), in the order of the model's limits; NaN in unscorable rows, else finite.
        scorable: (n,), false where too few tags are present.
        exceeded: (n,), true where any statistic is over its limit.
        state: a flat array to pass along with the next batch: the lags, then the smoothers' levels.
    """

    statistics: Floats
    scorable: Flags
    exceeded: Flags
    state: Floats


@dataclass(frozen=True, eq=False)
class Model:
    """Made by `fit` or `load`. It never changes, so threads and streams can share one.

    Attributes:
        tags: the columns that `score` takes, in order.
        limits: the control limit of each statistic, `t2` and `spe` first.
        card: what was trained and how, as plain JSON.
        metadata: any JSON that the caller wants saved with the model; set it with `dataclasses.replace`.
    """

    tags: tuple[str, ...]
    limits: dict[str, float]
    card: dict[str, Any] = field(repr=False)
    scaler: Scaler = field(repr=False)
    detector: Detector = field(repr=False)
    smoother: Smoother | None = field(repr=False)
    metadata: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def lags(self) -> int:
        return len(self.detector.gaussian.covariance) // len(self.tags) - 1

    def score(
        self, values: ArrayLike, state: Floats | None = None, breaks: ArrayLike | None = None
    ) -> Scores:
        """Score the next batch of a stream. How the stream is cut into batches makes no difference.

        Args:
            values: (n, len(tags)), in time order; NaN is missing.
            state: from the scores of the batch before; None starts afresh.
            breaks: (n,), true where a row follows a gap, so that lags and smoothers start afresh.
        """
        samples = self.scaler.standardise(as_values(values, len(self.tags)))
        count = len(samples)
        breaks = as_breaks(breaks, count)
        state = self._own_copy(state)
        if not count:
            return Scores(
                np.empty((0, len(self.limits))), np.empty(0, np.bool_), np.empty(0, np.bool_), state
            )

        windows = samples
        if self.lags:
            windows = stream_windows(samples, self._past(state), breaks, np.arange(count))
            state[: self._past_size] = windows[-1, : self._past_size]

        statistics = self.detector.statistics(windows)
        incomplete = np.isnan(statistics[:, 0])
        scorable = ~incomplete
        if np.count_nonzero(incomplete):
            scorable = enough_present(samples)
            rows = incomplete & scorable
            statistics[rows] = self.detector.statistics_with_gaps(windows[rows])

        if self.smoother:
            level = state[self._past_size :]
            statistics, level[:] = self.smoother.smooth(statistics, level, breaks)
        exceeded = np.logical_or.reduce(statistics > self._limits, axis=1)
        return Scores(statistics, scorable, exceeded, state)

    def explain(
        self,
        values: ArrayLike,
        state: Floats | None = None,
        breaks: ArrayLike | None = None,
        rows: ArrayLike | None = None,
    ) -> Explanation:
        """Share out the blame for the `rows` (all by default) of a batch that is given as to `score`."""
        samples = self.scaler.standardise(as_values(values, len(self.tags)))
        picked = as_rows(rows, len(samples))
        past = self._past(self._own_copy(state))
        windows = stream_windows(samples, past, as_breaks(breaks, len(samples)), picked)
        scorable = enough_present(samples[picked])
        share, expected = np.zeros((len(picked), len(self.tags))), np.zeros((len(picked), len(self.tags)))
        share[scorable], expected[scorable] = contributions(
            self.detector.gaussian, windows[scorable], len(self.tags)
        )
        return Explanation(share, self.scaler.restore(expected))

    def to_bytes(self) -> bytes:
        return archive.pack(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**archive.unpack(data))

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(self.to_bytes())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        return cls.from_bytes(Path(path).read_bytes())

    def _own_copy(self, state: Floats | None) -> Floats:
        copy = np.array(self._fresh_state if state is None else state, dtype=np.float64)
        if copy.shape != self._fresh_state.shape:
            raise ModelError("The stream state comes from another model; pass None to start afresh.")
        return copy

    def _past(self, state: Floats) -> Floats:
        return state[: self._past_size].reshape(self.lags, len(self.tags))

    @property
    def _past_size(self) -> int:
        return self.lags * len(self.tags)

    @cached_property
    def _fresh_state(self) -> Floats:
        return np.concatenate(
            [np.full(self._past_size, np.nan), self.smoother.start if self.smoother else []]
        )

    @cached_property
    def _limits(self) -> Floats:
        return np.array(list(self.limits.values()))
