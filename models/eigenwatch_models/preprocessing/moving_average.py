"""The exponentially weighted moving average."""

from math import ceil

import numpy as np

from ..arrays import Flags, Floats

# Both in half-lives.
FORGOTTEN = 64  # what is older is lost in rounding
LONGEST_PIECE = 800  # 2 to this power leaves room for the values, short of overflow


def decay(half_life: float | None) -> float:
    """The share of the average that survives one sample."""
    return float(0.5 ** (1 / half_life)) if half_life else 0.0


def variance_ratio(half_life: float | None) -> float:
    """The variance of the average of independent samples, over that of one sample."""
    return (1 - decay(half_life)) / (1 + decay(half_life))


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
    ticks = np.where(skipped, 0.0, 1.0)
    if breaks is not None:
        ticks[breaks] = ceil(FORGOTTEN / step)
    values[skipped] = 0.0
    clock, first, began = ticks.cumsum(), 0, 0.0
    while first < len(clock):  # in stretches short enough for d⁻ᵗ not to overflow
        stop = int(clock.searchsorted(began + LONGEST_PIECE // step, "right"))
        sums, growth = values[first:stop], np.exp2((clock[first:stop, None] - began) * step)
        sums *= (1 - 0.5**step) * growth
        sums[0] += level
        np.add.accumulate(sums, out=sums)
        if cap is not None:
            capped = sums[:, : len(cap)]
            capped += np.minimum.accumulate(np.minimum(cap * growth - capped, 0.0))
        sums *= 1 / growth
        level, first, began = sums[-1], stop, clock[stop - 1]


def fading_sums(values: Floats, half_life: float, before: Floats, breaks: Flags | None = None) -> Floats:
    """sum(t) = d sum(t−1) + values(t), (n, k), from the sums `before`, (k,), and from 0 at a break."""
    sums = values / (1 - decay(half_life))
    average(sums, half_life, before, np.zeros(len(values), np.bool_), breaks)
    return sums
