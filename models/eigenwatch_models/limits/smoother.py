"""Smooths the statistics, with a memory of upsets whose bounds are calibrated along with the limits."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats
from ..preprocessing.moving_average import average

TINY = 1e-30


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

    def smooth(
        self, statistics: Floats, level: Floats, breaks: Flags | None, coordinates: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The smoothed statistics, (n, k), and the last level, which is all zeros at a fresh start.

        Given the `coordinates` of `t2`, (n, c), it is the squared length of their average instead: noise
        cancels and a lasting shift does not. Each row is first shortened to the cap, and the level is
        (k + c,). Rows of NaN leave the level as it is.
        """
        count, longest, highest = len(self.start), self.cap[0] ** 3, self.ceiling[0] ** 3
        roots = np.cbrt(statistics)
        remembered = np.minimum(roots, self.ceiling)
        levels = np.empty((len(statistics), len(level)))
        np.subtract(remembered, self.start, out=levels[:, :count])
        if coordinates is not None:
            levels[:, count:] = self.shortened(statistics[:, 0], coordinates)
        average(levels, self.half_life, level, np.isnan(roots[:, 0]), breaks, self.cap - self.start)
        roots -= remembered
        roots += levels[:, :count]
        roots += self.start
        smoothed = roots * roots * roots
        if coordinates is not None:
            shift = levels[:, count:]
            height = statistics[:, 0] / highest
            # The average needs some rows to build up, so a row far over the ceiling speaks for itself.
            alone = longest * (height - 1)
            distance = np.vecdot(shift, shift)
            if self.tag_axes is not None:
                np.maximum(distance, np.abs(shift @ self.tag_axes).max(axis=1) ** 2, out=distance)
            smoothed[:, 0] = np.maximum(distance * np.maximum(height, 1.0), alone)
        return smoothed, levels[-1].copy()

    def shortened(self, t2: Floats, coordinates: Floats) -> Floats:
        """The coordinates, (n, c), with the squared length `t2`, (n,), but no more than the cap."""
        length = np.minimum(t2, self.cap[0] ** 3)
        stretch: Floats = np.sqrt(length / (np.vecdot(coordinates, coordinates) + TINY))
        return coordinates * stretch[:, None]
