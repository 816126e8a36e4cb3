"""Fisher's discriminant, on the tags or on a kernel map of them."""

from dataclasses import dataclass

import numpy as np
import scipy

from ..arrays import Floats
from ..preprocessing.kernel_map import KernelMap, fit_kernel_map
from .labelled import LabelledRows
from .scatter import FLOOR, scatters, steadied

KERNEL_ROWS = 30_000
KERNEL_TOLERANCE = 1e-6  # classes may differ in details that a coarser basis would not span


@dataclass(frozen=True, eq=False)
class Fisher:
    """The r ≤ c − 1 directions w that maximise wᵀ Sb w / wᵀ Sw w, the best first.

    They are scaled so that a class has unit variance along each. `centres`, (c, r), are the classes' means.
    """

    kernel: KernelMap | None
    origin: Floats
    directions: Floats
    centres: Floats

    def project(self, samples: Floats) -> Floats:
        return ((self.kernel(samples) if self.kernel else samples) - self.origin) @ self.directions

    def log_likelihoods(self, samples: Floats) -> Floats:
        """(n, c), up to a constant per row."""
        closeness: Floats = self.project(samples) @ self.centres.T - 0.5 * (self.centres**2).sum(axis=1)
        return closeness


def fit_fisher(rows: LabelledRows, sharpness: float | None = None) -> Fisher:
    """With a `sharpness`, on a kernel that falls to exp(−sharpness) at the usual distance of two rows."""
    kernel, features = None, rows.samples
    if sharpness:
        rows = rows.thinned(KERNEL_ROWS)
        kernel = fit_kernel_map(rows.samples, sharpness / (2 * features.shape[1]), tolerance=KERNEL_TOLERANCE)
        features = kernel(rows.samples)
    means, within, between = scatters(features, rows.codes)
    width = len(within)
    # The floor keeps a direction in which no class varies: it is the best there is, not one to discard.
    ridge = FLOOR
    if kernel:
        # A basis of nearly as many samples as there are rows would fit their noise.
        ridge = np.trace(within + between) / width * (FLOOR + (width / len(features)) ** 3)
    else:
        within = steadied(within, len(features) - len(means))
    _, axes = scipy.linalg.eigh(between, within + (ridge or FLOOR) * np.eye(width))
    directions = axes[:, ::-1][:, : len(means) - 1]
    origin = features.mean(axis=0)
    return Fisher(kernel, origin, directions, (means - origin) @ directions)
