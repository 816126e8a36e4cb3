"""Evidence over time: a fault lasts, so each row adds to what the rows before it said."""

import numpy as np
import scipy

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
    kept = np.full(len(values), decay) if breaks is None else np.where(breaks, 0.0, decay)
    added = values.copy()
    added[0] += kept[0] * before
    # The recurrence is a linear system with two diagonals.
    sums: Floats = scipy.linalg.solve_banded(
        (1, 0), [np.ones(len(kept)), -np.roll(kept, -1)], added, check_finite=False
    )
    return sums
