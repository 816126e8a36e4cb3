"""Evidence over time: a fault lasts, so each row adds to what the rows before it said."""

import numpy as np
from scipy.signal import lfilter

from ..arrays import Flags, Floats

SWITCH = 1e-4  # the chance, at each row, that the class is drawn anew
# Errors of prediction are not quite independent, so a row counts for less than its likelihood claims.
ROW_WEIGHT = 1 / 3


def accumulate(evidence: Floats, belief: Floats, breaks: Flags) -> Floats:
    """The forward pass of a hidden Markov model: each row's probabilities, (n, c), given all so far.

    `belief`, (c,), holds those of the row before. No array operation can replace the loop, since every
    step is normalised; it costs a tenth of what the likelihoods do.
    """
    classes = evidence.shape[1]
    beliefs: Floats = np.exp(ROW_WEIGHT * (evidence - evidence.max(axis=1, keepdims=True)))
    drawn_anew = SWITCH / (1 - SWITCH) / classes
    for row, fresh in zip(beliefs, breaks.tolist(), strict=True):
        if not fresh:
            row *= belief + drawn_anew
        row /= row.sum()
        belief = row
    return beliefs


def fading_sums(values: Floats, half_life: float, before: Floats, breaks: Flags | None = None) -> Floats:
    """sum(t) = decay × sum(t−1) + values(t), (n, k), from the sums `before`, (k,), and from 0 at a break."""
    decay = 0.5 ** (1 / half_life)
    runs = np.split(values, [] if breaks is None else np.flatnonzero(breaks))
    starts = [before, *[np.zeros_like(before)] * (len(runs) - 1)]
    return np.concatenate(
        [
            lfilter([1.0], [1.0, -decay], run, axis=0, zi=decay * start[None])[0] if len(run) else run
            for run, start in zip(runs, starts, strict=True)
        ]
    )
