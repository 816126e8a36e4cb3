"""Finds the rows of a training table that are unlike everything else in it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Flags, Floats, Indices, pieces
from ..preprocessing.training_set import TrainingSet
from .shutdowns import REMEDY, far_rows, has_two_states, stretches

BLOCKS = 10
ROUNDS = 2  # a large upset hides a smaller one until it is set aside
SPAN = 9  # rows in the running median, which passes over spikes
RARE = 4.0  # standard deviations of the log distance
UPSET_FACTOR, SPIKE_FACTOR = 3.0, 10.0  # times the usual squared distance
LEAST_SWAY = 0.5  # the variance that an upset adds along its direction, as a share of what is there
LONGEST_UPSET = 0.15  # of the rows; what lasts longer is a way of running
MOST_SET_ASIDE = 0.25
FAR_ABOVE_ALPHA, BY_CHANCE = 3, 5  # times alpha, and rows on top of that
ROWS_FOR_STATES = 2_000


@dataclass(frozen=True, eq=False)
class Upsets:
    """Positions in the training set's rows.

    Attributes:
        periods: half-open stretches that the unit left normal operation for, and came back from.
        in_period: (n,), true in those stretches.
        spike: (n,), true in other rows that are far out.
        kept: half-open stretches as far out as the periods, but too long or too late to be upsets.
    """

    periods: list[tuple[int, int]]
    in_period: Flags
    spike: Flags
    kept: list[tuple[int, int]]


def find_upsets(training: TrainingSet, *, in_time_order: bool) -> Upsets:
    """`training` has no lags."""
    learnt = training
    for _ in range(ROUNDS):
        upsets = _judge(_held_out_distances(learnt, training.rows), in_time_order)
        calm = ~(upsets.in_period | upsets.spike)
        if calm.all():
            break
        learnt = replace(training, rows=training.rows[calm])
    return upsets


def doubts(
    training: TrainingSet,
    kept: list[tuple[int, int]],
    shutdowns: list[tuple[int, int]],
    false_alarm_rate: float | None,
    alpha: float,
    name_row: Callable[[int], str],
) -> list[str]:
    """Warnings that a model may have learnt more than normal operation, or less.

    Args:
        training: what the model learnt from.
        kept: far stretches of the table's rows that are known to be in it.
        shutdowns: the stretches that screening took out.
    """
    warnings, rows, count = [], training.rows, len(training.samples)
    far = np.zeros(count, dtype=np.bool_)
    far[rows] = np.logical_or(*far_rows(training.samples, among=rows))
    for start, stop in kept:
        far[start:stop] = True
    if far.any():
        warnings.append(
            f"Rows {_spell(stretches(far), name_row)} lie far from the rest but were learnt as normal, "
            f"which can hide faults. {REMEDY}"
        )
    elif has_two_states(training.samples[training.spread_rows(ROWS_FOR_STATES)]):
        warnings.append(
            f"Many tags switch between levels far apart. Learning them all can hide faults. {REMEDY}"
        )
    if shutdowns and (shutdowns[-1][1] == count or sum(b - a for a, b in shutdowns) > LONGEST_UPSET * count):
        warnings.append(
            f"Rows {_spell(shutdowns, name_row)} were set aside as a shutdown or the like. If that is how "
            "the unit should run, it will alarm; choose the rows to learn from with "
            "`run_condition` or `omit`."
        )
    if false_alarm_rate and false_alarm_rate > FAR_ABOVE_ALPHA * alpha + BY_CHANCE / len(training):
        warnings.append(
            f"{false_alarm_rate:.1%} of the held-out rows exceed the limits, far more than alpha, so part of "
            f"the training period is unlike the rest. {REMEDY}"
        )
    return warnings


def _spell(ranges: list[tuple[int, int]], name_row: Callable[[int], str]) -> str:
    named = ", ".join(f"{name_row(start)} to {name_row(stop - 1)}" for start, stop in ranges[:3])
    return f"{named} and others" if len(ranges) > 3 else named


def _held_out_distances(learnt: TrainingSet, rows: Indices) -> Floats:
    """The log of each row's squared Mahalanobis distance from the rows that are well apart in time."""
    parts = []
    for block in np.array_split(rows, BLOCKS):
        rest = learnt.without(block, margin=len(block) // 2)  # or an upset across two blocks excuses itself
        precision = np.linalg.inv(rest.covariance + rest.noise_floor * np.eye(rest.width))
        for piece in pieces(block, rest.width):
            samples = rest.windows(piece)
            parts.append(np.vecdot(samples @ precision, samples))
    distances: Floats = np.log(np.concatenate(parts) + learnt.noise_floor)
    return distances


def _judge(distances: Floats, in_time_order: bool) -> Upsets:
    from scipy.ndimage import median_filter

    count = len(distances)
    # Over one of k like events the sway adds up to 1 / (k − 1), so what recurs is learnt as normal.
    sway = (np.exp(distances) - np.exp(np.median(distances))) / count
    spike = (distances > _far(distances, SPIKE_FACTOR)) & (sway > LEAST_SWAY)
    in_period = np.zeros(count, dtype=np.bool_)
    periods, kept = [], []
    if in_time_order:
        lasting = median_filter(distances, SPAN)
        far = _far(lasting, UPSET_FACTOR)
        # A period reaches out to where the distance is halfway back to usual.
        raised = lasting > (np.median(lasting) + far) / 2
        peaks = [
            (lasting[start:stop].max(), start, stop)
            for start, stop in stretches(raised)
            if sway[start:stop].sum() > LEAST_SWAY
        ]
        room = MOST_SET_ASIDE * count
        for _, start, stop in sorted((peak for peak in peaks if peak[0] > far), reverse=True):
            spike[start:stop] = False
            # What lasts to the end is how the unit runs now, for all that the table can tell.
            if stop - start <= min(LONGEST_UPSET * count, room) and stop < count:
                periods.append((start, stop))
                in_period[start:stop] = True
                room -= stop - start
            else:
                kept.append((start, stop))
    return Upsets(sorted(periods), in_period, spike, sorted(kept))


def _far(distances: Floats, factor: float) -> float:
    """Both rare and large. The spread is that of the lower half, which upsets leave alone."""
    low, usual = np.quantile(distances, [0.16, 0.5])
    return float(usual + max(RARE * (usual - low), np.log(factor)))
