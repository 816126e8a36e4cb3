"""Evidence over time: a fault lasts, so each row adds to what the rows before it said."""

import numpy as np

from ..arrays import Flags, Floats

SWITCH = 1e-4  # the chance, at each row, that the class is drawn anew
# Every tag adds errors of estimation that repeat from row to row. With so many tags, a row counts for half
# of what its likelihood claims.
HALVING_TAGS = 26
LEAST_PROBABILITY = 1e-300


def accumulate(going_on: Floats, setting_in: Floats, belief: Floats, breaks: Flags, tags: int) -> Floats:
    """The forward pass of a hidden Markov model: each row's log probabilities, (n, c), given all so far.

    A class may take over gradually, so that the row still follows from its past, or by a step, so that it
    does not. No array operation can replace the loop, since every step is normalised.

    Args:
        going_on: (n, c), log likelihoods given the rows before.
        setting_in: (n, c), log likelihoods of each row alone.
        belief: (c,), the log probabilities of the row before.
    """
    likelihoods = np.stack([going_on, setting_in]) / (1 + tags / HALVING_TAGS)
    beliefs, stepped = np.exp(likelihoods - likelihoods.max(axis=(0, 2), keepdims=True))
    drawn_anew = SWITCH / going_on.shape[1] * (beliefs + stepped)
    belief = np.exp(belief)
    for row, anew, fresh in zip(beliefs, drawn_anew, breaks.tolist(), strict=True):
        row[:] = anew if fresh else row * belief + anew
        row /= row.sum()
        belief = row
    log_beliefs: Floats = np.log(np.maximum(beliefs, LEAST_PROBABILITY))
    return log_beliefs
