"""What a model's components mean in terms of the tags, for plots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import Floats
from .features import typical_windows
from .history import MIN_VARIANCE, History
from .methods import Projection


@dataclass(frozen=True, eq=False)
class Structure:
    """The components of `t2`.

    Attributes:
        loadings: (cells of a window, components), the correlation of each cell with each component.
        details: what is particular to the method, as plain JSON.
    """

    loadings: Floats
    details: dict[str, Any]

    @property
    def variance_explained(self) -> Floats:
        """(components,), each one's share of the variance of the scaled windows."""
        shares: Floats = np.mean(self.loadings**2, axis=0)
        return shares

    def describe(self, tags: Sequence[str], prefix: str) -> dict[str, Any]:
        return {
            "tags": list(tags),
            "components": [f"{prefix}{number + 1}" for number in range(self.loadings.shape[1])],
            "loadings": self.loadings[: len(tags)].tolist(),
            "variance_explained": self.variance_explained.tolist(),
            **self.details,
        }


def find_structure(history: History, projection: Projection) -> Structure:
    """Components have unit variance and are uncorrelated, so their shares of the variance add up."""
    weights = projection.weights["t2"]
    variances = np.diag(history.covariance)
    if projection.loadings is not None:
        cross = projection.loadings
    elif projection.features is None:
        cross = history.covariance @ weights[: history.width]
    else:
        windows = typical_windows(history)
        features = projection.features(windows)
        cross = windows.T @ (features @ weights[: features.shape[1]]) / (len(windows) - 1)
        variances = windows.var(axis=0, ddof=1)
    loadings = cross / np.sqrt(np.maximum(variances, MIN_VARIANCE))[:, None]
    return Structure(np.ascontiguousarray(np.clip(loadings, -1.0, 1.0)), projection.details)
