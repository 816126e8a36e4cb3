"""Smooths the statistics, with a memory of upsets whose bounds are calibrated along with the limits."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats
from ..compiling import as_flags
from ..kernel.gaps import TINY
from ..kernel.lanes import LANES
from ..kernel.products import panels_of
from ..kernel.smoothing import smooth_rows


@dataclass(frozen=True, eq=False)
class Smoother:
    """Averages each statistic's cube root, which is close to normal and gives a spike little weight.

    Attributes:
        start: (k,), the average after a break. Like the next two, it is a cube root.
        ceiling: (k,), the most that is remembered of one row. The excess counts in its own row only, so a
            huge fault scores huge at once.
        cap: (k,), the highest that the average goes, so that it falls under the limit soon after a fault.
        tag_axes: (c, m). `t2` is no less than the square of the averaged coordinates along any of these,
            each of which shows a bias in one tag.
    """

    half_life: float
    start: Floats
    ceiling: Floats
    cap: Floats
    tag_axes: Floats | None = None

    @property
    def bounds(self) -> Floats:
        return np.array([self.start, self.ceiling, self.cap], np.float64)

    def smooth(
        self, statistics: Floats, level: Floats, breaks: Flags | None, coordinates: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The smoothed statistics, (n, k), and the last level, which is all zeros at a fresh start.

        Given the `coordinates` of `t2`, (n, c), it is the squared length of their average instead: noise
        cancels and a lasting shift does not. Each row is first shortened to the cap, and the level is
        (k + c,). Rows of NaN leave the level as it is.
        """
        count, width = len(statistics), len(level) - len(self.start)
        smoothed, level = np.array(statistics, np.float64, order="C"), np.array(level, np.float64)
        averages = np.empty((count, 0)) if coordinates is None else np.array(coordinates, order="C")
        axes = panels_of(np.empty((width, 0)) if self.tag_axes is None else self.tag_axes)
        along = np.empty((count, len(axes) * LANES))
        smooth_rows.run(smoothed, averages, as_flags(breaks), self.half_life, self.bounds, axes, level, along)
        return smoothed, level

    def shortened(self, t2: Floats, coordinates: Floats) -> Floats:
        """The coordinates, (n, c), with the squared length `t2`, (n,), but no more than the cap."""
        length = np.minimum(t2, self.cap[0] ** 3)
        stretch: Floats = np.sqrt(length / (np.vecdot(coordinates, coordinates) + TINY))
        return coordinates * stretch[:, None]
