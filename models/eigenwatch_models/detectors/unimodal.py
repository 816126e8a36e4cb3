"""The detector of one way of running: values → scaled samples → windows → statistics → smoothed ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ..arrays import Flags, Floats, Indices, Times, pieces, slices
from ..diagnosis.contributions import MAX_CULPRITS, Explanation, contributions
from ..errors import ModelError
from ..limits.smoother import TINY, Smoother
from ..methods import METHODS
from ..options import MAX_WIDTH
from ..persistence import MAX_UNIT, Archive, require
from ..preprocessing.imputer import Gaussian
from ..preprocessing.scaling import Scaler, enough_present
from ..preprocessing.windows import stream_windows
from .card import Card, read_card
from .linear import LinearStatistics
from .protocol import Detector, Scores
from .statistics import arrays_of, read_statistics

WIDE, MANY_MISSING = 750, 30  # cells of a window
MANY_CELLS = 800_000
SMOOTHER_ARRAYS = ("start", "ceiling", "cap")


class UnimodalState(NamedTuple):
    past: Floats  # (lags, m): the last scaled samples, newest first
    level: Floats  # the smoother's; empty without one


@dataclass(frozen=True, eq=False)
class UnimodalDetector(Detector[UnimodalState]):
    """Made by `fit_unimodal` or `load`.

    Attributes:
        regression: (d + 1, q): the outputs in engineering units, from a window and a constant.
        loadings: (cells of a window, components), the correlation of each cell with each component.
        details: what is particular to the method, as plain JSON.
    """

    card: Card
    scaler: Scaler
    statistics: LinearStatistics
    smoother: Smoother | None
    regression: Floats | None
    loadings: Floats
    details: dict[str, Any]

    @cached_property
    def lags(self) -> int:
        return self._width // len(self.scaler.mean) - 1

    def is_slow_on(self, values: Floats) -> bool:
        width = self._width
        if type(self.statistics) is not LinearStatistics or width > WIDE or len(values) * width > MANY_CELLS:
            return True
        # Estimating the missing cells of a window costs the cube of their number.
        return width > 2 * MANY_MISSING and bool(
            np.count_nonzero(np.isnan(values)) * width > MANY_MISSING * values.size
        )

    def mean_departure(self, departures: Floats) -> Floats:
        """(m,) the mean of some rows less the centre, in engineering units, with missing cells estimated."""
        rows = departures[enough_present(departures)] / self.scaler.scale
        for _ in self._present.fill(rows):
            pass
        return np.asarray(rows.sum(axis=0) / max(len(rows), 1) * self.scaler.scale)

    def score(
        self, values: Floats, state: UnimodalState | None, breaks: Flags | None, times: Times | None
    ) -> Scores[UnimodalState]:
        """Lags and smoothing count rows, so the `times` make no difference."""
        past, level = self._checked(state)
        count, regression = len(values), self.regression
        statistics = np.empty((len(self.limits), count)).T  # work along a short last axis is slow
        scorable = np.empty(count, np.bool_)
        predictions = None if regression is None else np.empty((count, regression.shape[1]))
        for rows in slices(count, self._width):
            restarts = None if breaks is None else breaks[rows]
            windows = samples = self.scaler.standardise(values[rows])
            if self.lags:
                windows = stream_windows(samples, past, restarts, np.arange(len(samples)))
                past = windows[-1, : past.size].reshape(past.shape).copy()
            found, coordinates, scorable[rows] = self._measure(samples, windows)
            if self.smoother:
                found, level = self.smoother.smooth(found, level, restarts, coordinates)
            statistics[rows] = found
            if regression is not None and predictions is not None:
                predictions[rows] = regression[-1] + windows @ regression[:-1]
        exceeded = np.logical_or.reduce(statistics > self.limits, axis=1)
        return Scores(statistics, scorable, exceeded, UnimodalState(past, level), predictions)

    def _measure(self, samples: Floats, windows: Floats) -> tuple[Floats, Floats | None, Flags]:
        """The statistics, any coordinates to average, and which rows are scorable. It fills the `windows`."""
        statistics, coordinates = self.statistics.measure(windows)
        scorable = complete = np.isfinite(np.add.reduce(statistics, axis=1))
        if np.count_nonzero(complete) < len(complete):
            scorable = enough_present(samples)
            statistics[~scorable] = np.nan
            rows = scorable & ~complete
            windows[rows], statistics[rows], coordinates[rows] = self.statistics.complete(windows[rows])
        return statistics, coordinates if self._averaged else None, scorable

    def explain(
        self, values: Floats, state: UnimodalState | None, breaks: Flags | None, rows: Indices
    ) -> Explanation:
        windows, scorable = self._windows(values, state, breaks, rows)
        share, expected = np.zeros((2, len(rows), values.shape[1]))
        depth, reconstruct = self.lags + 1, self.statistics.reconstruct
        for piece in pieces(np.flatnonzero(scorable), self._width * depth * MAX_CULPRITS):
            by_tag = windows[piece].reshape(len(piece), depth, -1)
            share[piece], expected[piece] = contributions(reconstruct, by_tag)
        return Explanation(share, self.scaler.restore(expected))

    def project(self, values: Floats, state: UnimodalState | None, breaks: Flags | None) -> Floats:
        windows, scorable = self._windows(values, state, breaks, np.arange(len(values)))
        coordinates = np.full((len(windows), self.card["components"]), np.nan)
        _, statistics, found = self.statistics.complete(windows[scorable])
        # Where cells are missing, t2 makes up for the tameness of their estimates.
        stretch = np.sqrt(statistics[:, 0] / np.maximum(np.vecdot(found, found), TINY))
        coordinates[scorable] = found * stretch[:, None]
        return coordinates

    def structure(self) -> dict[str, Any]:
        tags, prefix = self.card["tags"], METHODS[self.card["method"]].prefix
        return {
            "tags": list(tags),
            "components": [f"{prefix}{number + 1}" for number in range(self.loadings.shape[1])],
            "loadings": self.loadings[: len(tags)].tolist(),
            "variance_explained": np.mean(self.loadings**2, axis=0).tolist(),
            **self.details,
        }

    def contents(self, prefix: str) -> dict[str, Any]:
        own: dict[str, Any] = {"card": self.card, "window_lags": self.lags, "details": self.details}
        own |= {"mean": self.scaler.mean, "scale": self.scaler.scale, "loadings": self.loadings}
        own |= arrays_of(self.statistics)
        if self.smoother:
            own |= {f"smoother_{name}": getattr(self.smoother, name) for name in SMOOTHER_ARRAYS}
            if self.smoother.tag_axes is not None:
                own["tag_axes"] = self.smoother.tag_axes
        if self.regression is not None:
            own |= {"output_coefficients": self.regression[:-1], "output_offset": self.regression[-1]}
        return {prefix + name: value for name, value in own.items()}

    @classmethod
    def load(cls, archive: Archive) -> Self:
        """From `archive.under(prefix)`, if it was saved with a prefix."""
        card, lags = read_card(archive), archive.json("window_lags", int)
        tags, outputs = len(card["tags"]), len(card["outputs"])
        width, fitted_width = tags * (lags + 1), tags * (card["lags"] + 1)
        require(lags - card["lags"] in (0, 1) and width <= MAX_WIDTH, "bad lags")
        scaler = Scaler(*(archive.array(name, (tags,), MAX_UNIT) for name in ("mean", "scale")))
        require(np.all(scaler.scale > 0), "bad scales")
        smoother = regression = None
        if card["smoothing"]:
            shape = (len(card["limits"]),)
            start, ceiling, cap = (archive.array(f"smoother_{name}", shape) for name in SMOOTHER_ARRAYS)
            require(np.all((start >= 0) & (ceiling > 0) & (cap > 0)), "bad smoother")
            has_axes = "alarm_limits" in card and METHODS[card["method"]].averages  # format 1 has neither
            axes = archive.array("tag_axes", (card["components"], tags)) if has_axes else None
            smoother = Smoother(card["smoothing"], start, ceiling, cap, axes)
        if METHODS[card["method"]].outputs == "predicted":
            coefficients = archive.array("output_coefficients", (width, outputs), MAX_UNIT)
            regression = np.vstack([coefficients, archive.array("output_offset", (outputs,), MAX_UNIT)])
        statistics = read_statistics(archive, card, width, fitted_width)
        loadings = archive.array("loadings", (fitted_width, card["components"]), 1.0)
        return cls(card, scaler, statistics, smoother, regression, loadings, archive.json("details", dict))

    def _windows(
        self, values: Floats, state: UnimodalState | None, breaks: Flags | None, rows: Indices
    ) -> tuple[Floats, Flags]:
        """The windows of some rows of a batch, and which of them are scorable."""
        samples = self.scaler.standardise(values)
        return stream_windows(samples, self._checked(state).past, breaks, rows), enough_present(samples[rows])

    def _checked(self, state: UnimodalState | None) -> UnimodalState:
        past, level = fresh = self._fresh_state
        if state is None:
            return fresh
        if (
            type(state) is not UnimodalState
            or state.past.shape != past.shape
            or len(state.level) != len(level)
        ):
            raise ModelError("The stream state comes from another model; pass None to start afresh.")
        return state

    @cached_property
    def _fresh_state(self) -> UnimodalState:
        levels = len(self.limits) + self._averaged if self.smoother else 0
        return UnimodalState(np.full((self.lags, len(self.scaler.mean)), np.nan), np.zeros(levels))

    @cached_property
    def _present(self) -> Gaussian:
        tags = len(self.scaler.mean)
        return Gaussian(self.statistics.gaussian.covariance[:tags, :tags])

    @cached_property
    def _averaged(self) -> int:
        """How many coordinates the smoother averages."""
        return self.card["components"] if METHODS[self.card["method"]].averages else 0

    @cached_property
    def limits(self) -> Floats:
        return np.array(list(self.card["limits"].values()))

    @cached_property
    def alarm_limits(self) -> Floats:
        """Without any, every row that exceeds counts in full towards an alarm."""
        return np.array(list(self.card.get("alarm_limits", self.card["limits"]).values()))

    @property
    def _width(self) -> int:
        return len(self.statistics.gaussian.covariance)
