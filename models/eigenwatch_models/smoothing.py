"""Exponentially weighted moving averages of the statistics, with a bounded memory of upsets."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import ceil

import numpy as np

from .arrays import Flags, Floats

# Both in half-lives.
FORGOTTEN = 64  # what is older is lost in rounding
LONGEST_PIECE = 800  # 2 to this power leaves room for the values, short of overflow
TINY = 1e-30
USUAL_ROWS = 2000


def decay(half_life: float | None) -> float:
    """The share of the average that survives one sample."""
    return float(0.5 ** (1 / half_life)) if half_life else 0.0


def variance_ratio(half_life: float | None) -> float:
    """The variance of the average of independent samples, over that of one sample."""
    return (1 - decay(half_life)) / (1 + decay(half_life))


@dataclass(frozen=True, eq=False)
class Smoother:
    """Averages each statistic's cube root, which is close to normal and gives a spike little weight.

    Attributes:
        start: (k,), the average after a break. Like the next two, it is a cube root.
        ceiling: (k,), the most that is remembered of one row. The excess counts in its own row only, so a
            huge fault scores huge at once.
        cap: (k,), the highest that the average goes, so that it falls under the limit soon after a fault.
    """

    half_life: float
    start: Floats
    ceiling: Floats
    cap: Floats

    def smooth(
        self, statistics: Floats, level: Floats, breaks: Flags | None, coordinates: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The smoothed statistics, (n, k), and the last level, which is all zeros at a fresh start.

        Given the `coordinates` of `t2`, (n, c), it is the squared length of their average instead: noise
        cancels and a lasting shift does not. Each row is first shortened to the cap, and the level is
        (k + c,). Rows of NaN leave the level as it is.
        """
        count = len(self.start)
        roots = np.cbrt(statistics)
        remembered = np.minimum(roots, self.ceiling)
        levels = np.empty((len(statistics), len(level)))
        np.subtract(remembered, self.start, out=levels[:, :count])
        if coordinates is not None:
            length = np.minimum(statistics[:, 0], self._longest)
            stretch = np.sqrt(length / (np.vecdot(coordinates, coordinates) + TINY))
            np.multiply(coordinates, stretch[:, None], out=levels[:, count:])
        average(levels, self.half_life, level, np.isnan(roots[:, 0]), breaks, self._headroom)
        roots -= remembered
        roots += levels[:, :count]
        roots += self.start
        smoothed = roots * roots * roots
        if coordinates is not None:
            shift = levels[:, count:]
            height = statistics[:, 0] / self._highest
            # The average needs some rows to build up, so a row far over the ceiling speaks for itself.
            alone = self._longest * (height - 1)
            smoothed[:, 0] = np.maximum(np.vecdot(shift, shift) * np.maximum(height, 1.0), alone)
        return smoothed, levels[-1]

    @cached_property
    def _headroom(self) -> Floats:
        return self.cap - self.start

    @cached_property
    def _longest(self) -> float:
        return float(self.cap[0] ** 3)

    @cached_property
    def _highest(self) -> float:
        return float(self.ceiling[0] ** 3)


def average(
    values: Floats,
    half_life: float,
    level: Floats,
    skipped: Flags,
    breaks: Flags | None = None,
    cap: Floats | None = None,
) -> None:
    """Replace `values`, (n, c), by y(t) = min(cap, d y(t−1) + (1 − d) x(t)), where d is the decay.

    y starts from `level`, and from 0 after a break; `cap` is for the leading columns. Times d⁻ᵗ, the
    recurrence is a running sum and the cap a running minimum, so there is no loop over rows.
    """
    step = min(1 / half_life, FORGOTTEN)
    if np.count_nonzero(skipped) or (breaks is not None and np.count_nonzero(breaks)):
        ticks = (~skipped).astype(np.float64)
        if breaks is not None:
            ticks[breaks] = ceil(FORGOTTEN / step)
        pieces = _pieces(ticks.cumsum(), step)
        values[skipped] = 0.0
    else:
        pieces = (_usual_pieces if len(values) <= USUAL_ROWS else _even_pieces)(len(values), step)
    for rows, growth, weight, shrinkage in pieces:
        sums = values[rows]
        sums *= weight
        sums[0] += level
        np.add.accumulate(sums, out=sums)
        if cap is not None:
            capped = sums[:, : len(cap)]
            if np.count_nonzero(capped > (highest := cap * growth)):
                capped += np.minimum.accumulate(np.minimum(highest - capped, 0.0))
        sums *= shrinkage
        level = sums[-1]


def _pieces(clock: Floats, step: float) -> list[tuple[slice, Floats, Floats, Floats]]:
    """Stretches short enough for d⁻ᵗ not to overflow: their rows, then d⁻ᵗ, (1 − d) d⁻ᵗ and dᵗ as columns."""
    pieces, first, began = [], 0, 0.0
    while first < len(clock):
        stop = int(clock.searchsorted(began + LONGEST_PIECE // step, "right"))
        growth = np.exp2((clock[first:stop, None] - began) * step)
        pieces.append((slice(first, stop), growth, (1 - 0.5**step) * growth, 1 / growth))
        first, began = stop, clock[stop - 1]
    return pieces


def _even_pieces(rows: int, step: float) -> list[tuple[slice, Floats, Floats, Floats]]:
    return _pieces(np.arange(1.0, rows + 1), step)


_usual_pieces = lru_cache(maxsize=256)(_even_pieces)  # a feed's batches are mostly of one length
