"""A small neural network, for classes that interleave so finely that no one centre stands for each."""

import warnings
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from .fisher import Fisher
from .labelled import LabelledRows
from .scatter import FLOOR, whitener

HIDDEN = (32, 32)
ITERATIONS = 400
MAX_ROWS = 30_000
PENALTY = 0.01


@dataclass(frozen=True, eq=False)
class Network:
    """Layers of tanh units over a sample and its Fisher projection."""

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    def log_odds(self, samples: Floats, fisher: Fisher) -> Floats:
        """(n, c), up to a constant per row."""
        units = np.hstack([samples, fisher.project(samples)]) @ self.weights[0] + self.biases[0]
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            units = np.tanh(units) @ weights + biases
        # Of two classes, only the second has a unit.
        return np.hstack([np.zeros_like(units), units]) if units.shape[1] == 1 else units


def fit_network(rows: LabelledRows, fisher: Fisher) -> Network:
    # Imported here, since classifying does not need it and it takes a second to load.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    rows = rows.thinned(MAX_ROWS)
    inputs = np.hstack([rows.samples, fisher.project(rows.samples)])
    white = whitener(inputs.T @ inputs / len(inputs) + np.diag(FLOOR + 1e-3 * inputs.var(axis=0)))
    learner = MLPClassifier(
        HIDDEN, "tanh", solver="lbfgs", alpha=PENALTY, max_iter=ITERATIONS, random_state=0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # held-out rows judge the result
        learner.fit((inputs @ white).astype(np.float32), rows.codes)
    first, *others = (np.asarray(layer, np.float64) for layer in learner.coefs_)
    return Network((white @ first, *others), tuple(np.asarray(b, np.float64) for b in learner.intercepts_))
