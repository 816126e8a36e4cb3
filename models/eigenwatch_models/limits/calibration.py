"""Limits that hold on new data.

A model fits its own training rows too well, and neighbouring rows are too alike to stand in for new ones.
So whole blocks of time are held out in turn, and the limits come from how those blocks score.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from .. import constants
from ..arrays import Flags, Floats, pieces
from ..kernel.gaps import TINY
from ..options import Options
from ..preprocessing.moving_average import average, variance_ratio
from ..preprocessing.scaling import MAX_DEVIATION
from ..preprocessing.training_set import FOLDS, MIN_VARIANCE
from .smoother import Smoother
from .textbook import Limits

ON_DELAY = 5  # rows in succession that the service takes for an alarm, by default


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
    alarm_limits: Floats | None = None


def calibrate(
    held_out: HeldOut,
    theory_limits: Limits,
    parts: Floats,
    options: Options,
    period: float,
    tag_axes: Floats | None,
) -> Calibration:
    """Limits that a share `alpha` of the held-out rows exceed in any statistic; `parts` divide it."""
    statistics, smoother = held_out.statistics, None
    shares = _shares(statistics, parts, options.alpha)
    theory = np.array([theory_limits(share)[index] for index, share in enumerate(shares)])
    floor = np.maximum(theory, MIN_VARIANCE)
    if options.smoothing:
        smoother, limits = _calibrate_smoothed(held_out, floor, parts, options.smoothing, options.alpha)
        if tag_axes is not None:
            spreads = _tag_limits(held_out, smoother, tag_axes, options.alpha)
            smoother = replace(smoother, tag_axes=tag_axes * np.sqrt(limits[0]) / spreads)
        statistics = held_out.smoothed(smoother)
    else:
        limits = np.maximum(_root_limits(statistics, shares, 0.0) ** 3, floor)
    rate = float((statistics > limits).any(axis=1).mean())
    least = limits.copy()
    if held_out.coordinates is not None:  # an average of coordinates has any error of the baseline in full
        least[0] *= 1 + _shortness(statistics)
    return Calibration(
        limits,
        smoother,
        rate,
        _alarm_limits(statistics, period).clip(least, constants.MOST_ALARM_RATIO * limits),
    )


def _alarm_limits(statistics: Floats, period: float) -> Floats:
    """What a statistic stays above for a whole on-delay in only one row per `FALSE_ALARM_TIME`.

    Each halving of the share of rows above it multiplies a quantile by r, which is taken between the 90% and
    95% points, where upsets cannot move it. That power law is trusted down to one row of a long record, and
    as far as rows can be counted in a short one. Beyond, each halving adds as much as the last did, as in
    the tail of χ².
    """
    lasting = np.lib.stride_tricks.sliding_window_view(statistics, ON_DELAY, axis=0).min(axis=2) + TINY
    share = min(period / constants.FALSE_ALARM_TIME, 0.1)
    countable = min(max(share, constants.TAIL_ROWS / len(lasting)), 0.1)
    tenth, twentieth, seen = np.quantile(lasting, [0.9, 0.95, 1 - countable], axis=0)
    ratio = np.minimum(twentieth / tenth, 2.0)  # any more, and the tail would have no mean
    reach = min(max(share, 1 / len(lasting), countable * _shortness(statistics) ** 2), 0.1)
    beyond = tenth * ratio ** np.log2(0.1 / reach) * (1 + (ratio - 1) * np.log2(reach / share))
    return np.asarray(np.maximum(beyond, seen))


def _shortness(rows: Floats) -> float:
    return min(constants.SHORT_RECORD / len(rows), 1.0)


def _tag_limits(held_out: HeldOut, smoother: Smoother, tag_axes: Floats, alpha: float) -> Floats:
    """(m,) for the average along each tag's axis. A tag with a long tail then deafens no other."""
    assert held_out.coordinates is not None
    averages = smoother.shortened(held_out.statistics[:, 0], held_out.coordinates)
    average(
        averages,
        smoother.half_life,
        np.zeros(len(tag_axes)),
        np.zeros(len(averages), np.bool_),
        held_out.breaks,
    )
    # With few rows for its tags, a model underrates new rows along these axes by the square of this.
    inflation = np.median(np.vecdot(averages, averages)) / len(tag_axes)
    along = np.abs(averages @ tag_axes)
    share, normal = constants.SINGLE_TAG_SHARE * alpha, NormalDist()
    counted = max(share, 1 / _independent(along, smoother.half_life))
    spreads = np.quantile(along, 1 - counted, axis=0) / -normal.inv_cdf(counted / 2)
    doubt = 1 + constants.TAIL_ROWS / _independent(along, smoother.half_life)
    spreads = np.maximum(np.maximum(spreads, 1.0) * doubt, inflation)
    limits = spreads * -normal.inv_cdf(share / 2 / len(tag_axes))
    # Tails that are longer than a normal one add up over the tags.
    return np.asarray(limits * max(_limit((along / limits).max(axis=1), share, smoother.half_life), 1.0))


def _calibrate_smoothed(
    held_out: HeldOut, theory: Floats, parts: Floats, half_life: float, alpha: float
) -> tuple[Smoother, Floats]:
    """The smoother, and the limits of what it gives. Its bounds are cube roots."""
    rows, longer = held_out.statistics, 1 + constants.HEADROOM
    # Spikes may be of any size, so their tail is taken to follow a power law.
    logs = np.array(
        [_upper_quantile(each, constants.SPIKE_SHARE * alpha, 0.0) for each in np.log(rows + MIN_VARIANCE).T]
    )
    ceiling = np.maximum(np.exp(np.minimum(logs / 3, np.log(MAX_DEVIATION))), np.cbrt(theory))
    start = np.minimum(np.cbrt(rows), ceiling).mean(axis=0)
    averaged = np.arange(len(theory)) < (held_out.coordinates is not None)
    longest = np.cbrt(np.median(rows, axis=0) + longer * theory)
    smoother = Smoother(half_life, start, ceiling, np.where(averaged, longest, ceiling))

    smoothed = held_out.smoothed(smoother)
    roots = _root_limits(smoothed, _shares(smoothed, parts, alpha), half_life)
    # Theory is for single rows, which vary more, or for averaged coordinates, which were whitened as such.
    narrowed = start + (np.cbrt(theory) - start) * np.sqrt(variance_ratio(half_life))
    roots = np.maximum(roots, np.where(averaged, np.cbrt(theory), narrowed))
    cap = np.where(
        averaged,
        np.maximum(longest, np.cbrt(longer) * roots),
        roots + constants.HEADROOM * np.abs(roots - start),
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


def _root_limits(statistics: Floats, shares: Floats, half_life: float) -> Floats:
    return np.array([_limit(*own, half_life) for own in zip(np.cbrt(statistics).T, shares, strict=True)])


def _upper_quantile(values: Floats, share: float, half_life: float) -> float:
    """The value that `share` of the rows exceed. Beyond the data, the tail is exponential."""
    countable = max(share, _countable_share(_independent(values, half_life)))
    threshold = np.quantile(values, 1 - countable)
    excess = np.sort(values)[-max(round(countable * len(values)), 1) :] - threshold
    # An exponential tail all but never reaches ten times its median: such a row is an upset.
    length = np.minimum(excess, 10 * np.median(excess)).mean()
    return float(threshold + length * np.log(countable / share))


def _limit(roots: Floats, share: float, half_life: float) -> float:
    """The quantile of a statistic's cube roots, checked against the spread of their bulk.

    It is no lower than a normal tail would give, since the tail of a few rows can be short by luck. And an
    average is close to normal, so there a tail that is longer than exponential belongs to upsets,
    unless most parts of the rows have it.
    """
    middle = np.median(roots)
    spread = np.median(np.abs(roots - middle)) / NormalDist().inv_cdf(0.75)
    low, high = middle - spread * NormalDist().inv_cdf(share), np.inf
    if half_life:
        parts = [np.quantile(part, 1 - share) for part in np.array_split(roots, FOLDS // 2)]
        high = max(middle - spread * np.log(share), np.median(parts))
    return float(np.clip(_upper_quantile(roots, share, half_life), low, high))


def _independent(values: Floats, half_life: float) -> float:
    return len(values) / (1 + half_life / 2)


def _countable_share(independent_rows: float) -> float:
    return min(constants.TAIL_ROWS / independent_rows, 0.25)
