"""Limits that hold on new data.

A model fits its own training rows too well, and neighbouring rows are too alike to stand in for new ones.
So whole blocks of time are held out in turn, and the limits come from how those blocks score.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .arrays import Floats, Indices, pieces
from .completion import complete
from .history import MIN_VARIANCE, History
from .limits import moment_limit
from .methods import METHODS, Projection
from .options import Options
from .scaling import enough_present
from .smoothing import Smoother
from .windows import windows_at

BLOCKS = 5
TAIL_ROWS = 30  # a quantile with fewer rows beyond it is extrapolated, not counted
CEILING = 2.0  # the most that a smoother remembers of one row, in unsmoothed limits


@dataclass(frozen=True, eq=False)
class Calibration:
    limits: Floats
    smoother: Smoother | None = None
    false_alarm_rate: float | None = None


def held_out_statistics(
    history: History, scored: History, scaled: Floats, options: Options, progress: Callable[[float], object]
) -> Floats:
    """(len(scored), k): each row scored by a model that has not seen its block.

    `history` is what the method learns from, and `scored` the same with any extra lags that it needs.
    `scaled` holds the samples with their gaps, so that they are scored as live samples would be.
    """
    parts = []
    for done, block in enumerate(np.array_split(scored.rows, BLOCKS)):
        progress(done / BLOCKS)
        rest = _hold_out(history, scaled, block)
        projection = METHODS[options.method].fit(rest, options)
        if scored is history:
            detector = projection.detector(rest, options)
        else:
            longer = replace(rest.with_lags(scored.lags), noise_floor=scored.noise_floor)
            detector = projection.detector(longer, options)
        centre = np.tile(rest.centre, scored.lags + 1)
        for rows in pieces(block, scored.width):
            _, statistics = detector.complete(windows_at(scaled, rows, scored.lags) - centre)
            parts.append(statistics)
    return np.concatenate(parts)


def _hold_out(history: History, scaled: Floats, block: Indices) -> History:
    rest = history.without(block)
    if len(rest) > 2 * scaled.shape[1]:
        return rest
    # With so few rows, cells that were estimated with the block's help would give the block away.
    usable = enough_present(scaled)
    usable[block] = False
    samples, unseen = complete(scaled, np.flatnonzero(usable))
    return replace(rest, samples=samples, unseen=unseen)


def calibrate(held_out: Floats, history: History, projection: Projection, options: Options) -> Calibration:
    """Limits that a share `alpha` of the held-out rows exceed in any statistic, and never below theory."""
    share = _share_each(held_out, options.alpha)
    theory = np.maximum(projection.theory_limits(share), MIN_VARIANCE)
    result = Calibration(np.maximum(_upper_quantiles(held_out, share), theory))
    if options.smoothing:
        ceiling = CEILING * result.limits
        smoother = Smoother(options.smoothing, np.minimum(held_out, ceiling).mean(axis=0), ceiling)
        held_out, _ = smoother.smooth(held_out, smoother.start, history.ages[history.rows] == history.lags)
        share = _share_each(held_out, options.alpha)
        floor = np.maximum(_moment_limits(np.minimum(held_out, ceiling), share), MIN_VARIANCE)
        result = Calibration(np.maximum(_upper_quantiles(held_out, share), floor), smoother)
    return replace(result, false_alarm_rate=float((held_out > result.limits).any(axis=1).mean()))


def _share_each(statistics: Floats, alpha: float) -> float:
    """The rate for each statistic that gives `alpha` for all: alpha / k, or more if they rise together."""
    countable = max(alpha, _countable_share(statistics))
    together = (statistics > np.quantile(statistics, 1 - countable, axis=0)).any(axis=1).mean()
    return alpha / float(np.clip(together / countable, 1, statistics.shape[1]))


def _upper_quantiles(statistics: Floats, share: float) -> Floats:
    """The values, (k,), that `share` of the rows exceed. Beyond the data, the tail is exponential."""
    countable = max(share, _countable_share(statistics))
    threshold: Floats = np.quantile(statistics, 1 - countable, axis=0)
    excess = np.sort(statistics, axis=0)[-round(countable * len(statistics)) :] - threshold
    # An exponential tail all but never reaches ten times its median: such a row is an upset.
    length: Floats = np.minimum(excess, 10 * np.median(excess, axis=0)).mean(axis=0)
    return threshold + length * float(np.log(countable / share))


def _moment_limits(smoothed: Floats, share: float) -> Floats:
    """Limits, (k,), from the mean and variance, which stand in for theory once statistics are smoothed.

    Smoothed rows are few in effect, so both moments are taken one standard error high.
    """
    blocks = np.array_split(smoothed, BLOCKS)
    means = np.array([block.mean(axis=0) for block in blocks])
    squares = np.array([np.mean((block - smoothed.mean(axis=0)) ** 2, axis=0) for block in blocks])
    mean, variance = (
        each.mean(axis=0) + each.std(axis=0, ddof=1) / np.sqrt(BLOCKS) for each in (means, squares)
    )
    return np.array([moment_limit(*moments, share) for moments in zip(mean, variance, strict=True)])


def _countable_share(statistics: Floats) -> float:
    return min(TAIL_ROWS / len(statistics), 0.25)
