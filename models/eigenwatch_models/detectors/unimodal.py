"""The detector of one way of running, as trained and saved. `kernel/measuring.py` scores by it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..arrays import Flags, Floats
from ..kernel.gaps import TINY
from ..limits.smoother import Smoother
from ..methods import METHODS
from ..options import MAX_WIDTH
from ..persistence import MAX_UNIT, Archive, require
from ..preprocessing.scaling import Scaler, enough_present
from ..preprocessing.windows import stream_windows
from .card import Card, read_card
from .linear import LinearStatistics
from .statistics import arrays_of, read_statistics

WIDE, MANY_MISSING = 750, 30  # cells of a window
MANY_CELLS = 800_000
SMOOTHER_ARRAYS = ("start", "ceiling", "cap")


@dataclass(frozen=True, eq=False)
class UnimodalDetector:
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
        if width > WIDE or len(values) * width > MANY_CELLS:
            return True
        # Estimating the missing cells of a window costs the cube of their number.
        return width > 2 * MANY_MISSING and bool(
            np.count_nonzero(np.isnan(values)) * width > MANY_MISSING * values.size
        )

    def project(self, values: Floats, past: Floats, breaks: Flags | None) -> Floats:
        samples = self.scaler.standardise(values)
        windows = stream_windows(samples, past, breaks, np.arange(len(values)))
        scorable = enough_present(samples)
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

    @cached_property
    def memory_size(self) -> int:
        """The cells that it takes in a stream's state."""
        return self.lags * len(self.scaler.mean) + (len(self.limits) + self.averaged if self.smoother else 0)

    @cached_property
    def averaged(self) -> int:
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
