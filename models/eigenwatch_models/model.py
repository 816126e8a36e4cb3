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
from .live_cleaning import LiveCleaner, Withheld
from .methods import METHODS
from .outputs import Predictor
from .scaling import Scaler, enough_present
from .smoothing import TINY, Smoother
from .structure import Structure
from .windows import stream_windows

CACHED_CELLS = 200_000  # a long batch is scored in pieces that stay in the processor's cache
WIDE, MANY_MISSING = 750, 30  # cells of a window


@dataclass(frozen=True, eq=False)
class Scores:
    """The verdict on n rows.

    Attributes:
        statistics: (n, k), in the order of the model's limits; NaN in unscorable rows, else finite.
        scorable: (n,), false where too few tags are present.
        exceeded: (n,), true where any statistic is over its limit.
        state: a flat array to pass along with the next batch: the lags, then the smoothers' levels.
        predictions: (n, len(outputs)), in engineering units, NaN in unscorable rows; None without outputs.
    """

    statistics: Floats
    scorable: Flags
    exceeded: Flags
    state: Floats
    predictions: Floats | None = None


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
    predictor: Predictor | None = field(repr=False)
    layout: Structure = field(repr=False)
    metadata: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        """The tags that it predicts. They are not among `tags`."""
        return tuple(self.card["outputs"]) if self.predictor else ()

    @cached_property
    def lags(self) -> int:
        """How many earlier samples a score depends on: the card's `lags`, and one more for a step."""
        return len(self.detector.gaussian.covariance) // len(self.tags) - 1

    def is_slow_on(self, values: Floats) -> bool:
        """Whether such a batch, (n, any), may take tens of milliseconds to score and explain."""
        width = len(self.detector.gaussian.covariance)
        if type(self.detector) is not Detector or width > WIDE or len(values) * width > 4 * CACHED_CELLS:
            return True
        # Estimating the missing cells of a window costs the cube of their number.
        return width > 2 * MANY_MISSING and bool(
            np.count_nonzero(np.isnan(values)) * width > MANY_MISSING * values.size
        )

    def withhold(self, values: ArrayLike, state: Floats | None = None) -> Withheld:
        """The error codes and dropouts in the next batch of a stream, to be set to NaN before `score`.

        A textbook model takes all rows as given. `state` is from the batch before; None starts afresh.
        """
        found = self._cleaner.withhold(as_values(values, self.tags), state)
        if self.card["limit_kind"] == "theory":
            found.cells[:] = False
        return found

    def score(
        self, values: ArrayLike, state: Floats | None = None, breaks: ArrayLike | None = None
    ) -> Scores:
        """Score the next batch of a stream. How the stream is cut into batches makes no difference.

        Args:
            values: (n, len(tags)), or a data frame with these tags; in time order. NaN is missing.
            state: from the scores of the batch before; None starts afresh.
            breaks: (n,), true where a row follows a gap, so that lags and smoothers start afresh.
        """
        matrix = as_values(values, self.tags)
        count = len(matrix)
        breaks = as_breaks(breaks, count)
        state = self._own_copy(state)
        if not count:
            none, predictions = np.empty(0, np.bool_), np.empty((0, len(self.outputs)))
            return Scores(
                np.empty((0, len(self.limits))), none, none, state, predictions if self.predictor else None
            )

        step = CACHED_CELLS // len(self.detector.gaussian.covariance)
        if count <= step:
            return self._advance(matrix, state, breaks)
        parts = [
            self._advance(matrix[rows], state, None if breaks is None else breaks[rows])
            for rows in (slice(first, first + step) for first in range(0, count, step))
        ]
        return Scores(
            np.concatenate([part.statistics for part in parts]),
            np.concatenate([part.scorable for part in parts]),
            np.concatenate([part.exceeded for part in parts]),
            state,
            np.concatenate([np.asarray(part.predictions) for part in parts]) if self.predictor else None,
        )

    def _advance(self, values: Floats, state: Floats, breaks: Flags | None) -> Scores:
        """Score some rows, and move `state` on past them in place."""
        windows = samples = self.scaler.standardise(values)
        if self.lags:
            windows = stream_windows(samples, self._past(state), breaks, np.arange(len(samples)))
            state[: self._past_size] = windows[-1, : self._past_size]

        statistics, coordinates = self.detector.measure(windows)
        scorable = complete = np.isfinite(statistics.dot(self._ones))
        if np.count_nonzero(complete) < len(complete):
            scorable = enough_present(samples)
            statistics[~scorable] = np.nan
            to_fill = scorable & ~complete
            rows = slice(None) if to_fill.all() else to_fill  # which spares some copies
            windows[rows], statistics[rows] = self.detector.complete(windows[rows])
            if self._averaged and self.smoother:
                coordinates[rows] = self.detector.coordinates(windows[rows])

        if self.smoother:
            level = state[self._past_size :]
            averaged = coordinates if self._averaged else None
            statistics, level[:] = self.smoother.smooth(statistics, level, breaks, averaged)
        exceeded = (statistics > self._limits).dot(self._any)
        predictions = self.predictor(windows) if self.predictor else None
        return Scores(statistics, scorable, exceeded, state, predictions)

    def explain(
        self,
        values: ArrayLike,
        state: Floats | None = None,
        breaks: ArrayLike | None = None,
        rows: ArrayLike | None = None,
    ) -> Explanation:
        """Share out the blame for the `rows` (all by default) of a batch that is given as to `score`."""
        windows, scorable = self._windows(values, state, breaks, rows)
        share, expected = np.zeros((2, len(windows), len(self.tags)))
        share[scorable], expected[scorable] = contributions(self.detector, windows[scorable], len(self.tags))
        return Explanation(share, self.scaler.restore(expected))

    def project(
        self, values: ArrayLike, state: Floats | None = None, breaks: ArrayLike | None = None
    ) -> Floats:
        """The coordinates, (n, components), of a batch that is given as to `score`; NaN where unscorable.

        The squared length of a row is its `t2` before smoothing.
        """
        windows, scorable = self._windows(values, state, breaks, None)
        coordinates = np.full((len(windows), self.card["components"]), np.nan)
        if scorable.any():
            filled, statistics = self.detector.complete(windows[scorable])
            found = self.detector.coordinates(filled)
            # Where cells are missing, t2 makes up for the tameness of their estimates.
            stretch = np.sqrt(statistics[:, 0] / np.maximum(np.vecdot(found, found), TINY))
            coordinates[scorable] = found * stretch[:, None]
        return coordinates

    def structure(self) -> dict[str, Any]:
        """What the components mean, as plain JSON.

        It has `tags`, `components` (their names), `loadings` (a row per tag of its correlations with the
        components), `variance_explained` (per component), and what is particular to the method.
        """
        return self.layout.describe(self.tags, METHODS[self.card["method"]].prefix)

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

    def _windows(
        self, values: ArrayLike, state: Floats | None, breaks: ArrayLike | None, rows: ArrayLike | None
    ) -> tuple[Floats, Flags]:
        """The windows of some rows of a batch, and which of them are scorable."""
        samples = self.scaler.standardise(as_values(values, self.tags))
        picked = as_rows(rows, len(samples))
        past = self._past(self._own_copy(state))
        windows = stream_windows(samples, past, as_breaks(breaks, len(samples)), picked)
        return windows, enough_present(samples[picked])

    def _own_copy(self, state: Floats | None) -> Floats:
        if state is None:
            return self._fresh_state.copy()
        copy = np.array(state, dtype=np.float64)
        if copy.shape != self._fresh_state.shape:
            raise ModelError("The stream state comes from another model; pass None to start afresh.")
        return copy

    def _past(self, state: Floats) -> Floats:
        return state[: self._past_size].reshape(self.lags, len(self.tags))

    @property
    def _past_size(self) -> int:
        return self.lags * len(self.tags)

    @cached_property
    def _cleaner(self) -> LiveCleaner:
        resting = self.card.get("rest_at_zero")
        return LiveCleaner(self.scaler, None if resting is None else np.isin(self.tags, resting))

    @cached_property
    def _fresh_state(self) -> Floats:
        levels = len(self.limits) + self._averaged if self.smoother else 0
        return np.concatenate([np.full(self._past_size, np.nan), np.zeros(levels)])

    @cached_property
    def _averaged(self) -> int:
        """How many coordinates the smoother averages."""
        return int(self.card["components"]) if METHODS[self.card["method"]].averages else 0

    @cached_property
    def _ones(self) -> Floats:
        """A product with these sums a row, in a third of the time that a reduction takes to start."""
        return np.ones(len(self.limits))

    @cached_property
    def _any(self) -> Flags:
        return self._ones.astype(np.bool_)

    @cached_property
    def _limits(self) -> Floats:
        return np.array(list(self.limits.values()))
