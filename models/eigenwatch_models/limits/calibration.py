"""Limits that hold on new data.

A model fits its own training rows too well, and neighbouring rows are too alike to stand in for new ones.
So whole blocks of time are held out in turn, and the limits come from how those blocks score.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, pieces
from ..options import Options
from ..preprocessing.moving_average import variance_ratio
from ..preprocessing.scaling import MAX_DEVIATION
from ..preprocessing.training_set import MIN_VARIANCE
from .smoother import Smoother
from .textbook import Limits

TAIL_ROWS = 30  # a quantile with fewer independent rows beyond it is extrapolated, not counted
SPIKE_SHARE = 0.25  # of alpha: how many rows are over the smoother's ceiling
HEADROOM = 0.5  # how far an average may pass its limit, as a share of the way from its start to the limit
LONGEST_ROW = 1.5  # in limits: how much longer than usual a row of averaged coordinates may be
PARTS = 5  # of the training set, most of which must have a long tail for it to count
DEVIATION_PER_MAD = 1.4826
FEWEST_FOR_SHAPE = 250  # independent rows; fewer cannot tell a normal tail from a long one
TAIL_BY_CHANCE = 0.2  # in standard deviations: over two standard errors of the mean of the highest rows


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows as scored by models that have not seen their blocks.

    Attributes:
        statistics: (n, k), not smoothed.
        breaks: (n,), true in the first row of a run.
        coordinates: (n, m), of `t2`, if smoothing averages them.
    """

    statistics: Floats
    breaks: Flags
    coordinates: Floats | None

    def smoothed(self, smoother: Smoother) -> Floats:
        extra = 0 if self.coordinates is None else self.coordinates.shape[1]
        level = np.zeros(self.statistics.shape[1] + extra)
        smoothed = np.empty_like(self.statistics)
        for rows in pieces(np.arange(len(smoothed)), len(level)):
            coordinates = None if self.coordinates is None else self.coordinates[rows]
            smoothed[rows], level = smoother.smooth(
                self.statistics[rows], level, self.breaks[rows], coordinates
            )
        return smoothed


class Calibration(NamedTuple):
    limits: Floats
    smoother: Smoother | None = None
    false_alarm_rate: float | None = None


def calibrate(held_out: HeldOut, theory_limits: Limits, parts: Floats, options: Options) -> Calibration:
    """Limits that a share `alpha` of the held-out rows exceed in any statistic; `parts` divide it."""
    statistics, smoother = held_out.statistics, None
    shares = _shares(statistics, parts, options.alpha)
    theory = np.array([theory_limits(share)[index] for index, share in enumerate(shares)])
    floor = np.maximum(theory, MIN_VARIANCE)
    if options.smoothing:
        smoother, limits = _calibrate_smoothed(held_out, floor, parts, options.smoothing, options.alpha)
        statistics = held_out.smoothed(smoother)
    else:
        limits = np.maximum(_root_limits(statistics, statistics, shares, 0.0) ** 3, floor)
    return Calibration(limits, smoother, float((statistics > limits).any(axis=1).mean()))


def _calibrate_smoothed(
    held_out: HeldOut, theory: Floats, parts: Floats, half_life: float, alpha: float
) -> tuple[Smoother, Floats]:
    """The smoother, and the limits of what it gives. Its bounds are cube roots."""
    rows = held_out.statistics
    # Spikes may be of any size, so their tail is taken to follow a power law.
    logs = np.array(
        [_upper_quantile(each, SPIKE_SHARE * alpha, 0.0) for each in np.log(rows + MIN_VARIANCE).T]
    )
    ceiling = np.maximum(np.exp(np.minimum(logs / 3, np.log(MAX_DEVIATION))), np.cbrt(theory))
    start = np.minimum(np.cbrt(rows), ceiling).mean(axis=0)
    averaged = np.arange(len(theory)) < (held_out.coordinates is not None)
    longest = np.cbrt(np.median(rows, axis=0) + LONGEST_ROW * theory)
    smoother = Smoother(half_life, start, ceiling, np.where(averaged, longest, ceiling))

    smoothed = held_out.smoothed(smoother)
    roots = _root_limits(smoothed, rows, _shares(smoothed, parts, alpha), half_life)
    # Theory is for single rows, which vary more, or for averaged coordinates, which were whitened as such.
    narrowed = start + (np.cbrt(theory) - start) * np.sqrt(variance_ratio(half_life))
    roots = np.maximum(roots, np.where(averaged, np.cbrt(theory), narrowed))
    cap = np.where(
        averaged, np.maximum(longest, np.cbrt(LONGEST_ROW) * roots), roots + HEADROOM * np.abs(roots - start)
    )
    return replace(smoother, cap=cap), roots**3


def _shares(statistics: Floats, parts: Floats, alpha: float) -> Floats:
    """The rates, (k,), that give `alpha` for all: each statistic's part, or more if they rise together."""
    countable = max(alpha, _countable_share(len(statistics))) * parts / parts.max()
    thresholds = [
        np.quantile(column, 1 - share) for column, share in zip(statistics.T, countable, strict=True)
    ]
    together = (statistics > thresholds).any(axis=1).mean()
    rates: Floats = alpha * countable / np.clip(together, countable.max(), countable.sum())
    return rates


def _root_limits(statistics: Floats, unsmoothed: Floats, shares: Floats, half_life: float) -> Floats:
    columns = zip(np.cbrt(statistics).T, np.cbrt(unsmoothed).T, shares, strict=True)
    return np.array([_limit(roots, single, share, half_life) for roots, single, share in columns])


def _upper_quantile(values: Floats, share: float, half_life: float) -> float:
    """The value that `share` of the rows exceed. Beyond the data, the tail is exponential."""
    countable = max(share, _countable_share(_independent(values, half_life)))
    threshold = np.quantile(values, 1 - countable)
    excess = np.sort(values)[-max(round(countable * len(values)), 1) :] - threshold
    # An exponential tail all but never reaches ten times its median: such a row is an upset.
    length = np.minimum(excess, 10 * np.median(excess)).mean()
    return float(threshold + length * np.log(countable / share))


def _limit(roots: Floats, single: Floats, share: float, half_life: float) -> float:
    """The quantile of a statistic's cube roots, checked against the spread of their bulk.

    It is no lower than a normal tail would give, since the tail of a few rows can be short by luck. And an
    average is close to normal, so there a tail that is longer than exponential belongs to upsets,
    unless most parts of the rows have it. If the tail is normal as far as chance can tell, in the `single`
    rows too, the normal quantile is taken: it rests on every row, and so varies far less.
    """
    middle, spread = _bulk(roots)
    low = middle - spread * NormalDist().inv_cdf(share)
    if _has_normal_tail(single, 0.0) and _has_normal_tail(roots, half_life):
        deviate = -NormalDist().inv_cdf(share)
        error = np.sqrt((1 + deviate**2 / 2) / _independent(roots, half_life))
        return float(roots.mean() + roots.std() * (deviate + error / 2))  # too low costs more than too high
    high = np.inf
    if half_life:
        parts = [np.quantile(part, 1 - share) for part in np.array_split(roots, PARTS)]
        high = max(middle - spread * np.log(share), np.median(parts))
    return float(np.clip(_upper_quantile(roots, share, half_life), low, high))


def _bulk(roots: Floats) -> tuple[float, float]:
    """The median, and the standard deviation that goes with the median distance from it."""
    middle = float(np.median(roots))
    return middle, float(DEVIATION_PER_MAD * np.median(np.abs(roots - middle)))


def _has_normal_tail(roots: Floats, half_life: float) -> bool:
    """Whether the mean of the highest roots is within chance of that of a normal sample."""
    independent = _independent(roots, half_life)
    if independent < FEWEST_FOR_SHAPE:
        return False
    share = _countable_share(independent)
    expected = NormalDist().pdf(NormalDist().inv_cdf(share)) / share
    highest = np.sort(roots)[-round(share * len(roots)) :].mean()
    return bool(abs(highest - roots.mean() - expected * roots.std()) < TAIL_BY_CHANCE * roots.std())


def _independent(values: Floats, half_life: float) -> float:
    return len(values) / (1 + half_life / 2)


def _countable_share(independent_rows: float) -> float:
    return min(TAIL_ROWS / independent_rows, 0.25)
