"""An explicit map into the feature space of a Gaussian kernel, on a few well-chosen basis samples.

The basis is that of Fan, Li and Song: each step adds the sample that most lowers the summed sin² of the
feature-space angle between the samples and the span of the basis. The map is Nyström's. Its size depends on
the basis and not on the rows.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Indices, pieces

MAX_BASIS = 200
TOLERANCE = 1e-3  # the mean sin² at which the basis is good enough
# The basis is chosen among so many rows, for how well it spans so many: time and memory have a bound.
CANDIDATES, WITNESSES = 1_000, 2_000
LEAST_NOVELTY = 1e-6  # a candidate with a smaller sin² would only add rounding errors


@dataclass(frozen=True, eq=False)
class KernelMap:
    """φ(x) = k(x, basis) @ projection, for the kernel k(x, y) = exp(−gamma |x − y|²).

    φ(x) · φ(y) approximates k(x, y), and 1 − |φ(x)|² is the sin² of what the basis misses of x.

    Attributes:
        basis: (b, d), samples.
        projection: (b, b), such that projection @ projectionᵀ is the inverse of k(basis, basis).
    """

    basis: Floats
    gamma: float
    projection: Floats

    def __call__(self, samples: Floats) -> Floats:
        """(n, b), for complete samples, (n, d)."""
        mapped = np.empty((len(samples), len(self.basis)))
        for rows in pieces(np.arange(len(samples)), len(self.basis)):
            mapped[rows] = gaussian_kernel(samples[rows], self.basis, self.gamma) @ self.projection
        return mapped


def gaussian_kernel(left: Floats, right: Floats, gamma: float) -> Floats:
    """exp(−gamma |x − y|²) for each row x of `left` and y of `right`."""
    distances: Floats = np.vecdot(left, left)[:, None] - 2 * left @ right.T + np.vecdot(right, right)
    return np.exp(-gamma * np.maximum(distances, 0.0))


def fit_kernel_map(
    samples: Floats, gamma: float | None = None, *, max_basis: int = MAX_BASIS, tolerance: float = TOLERANCE
) -> KernelMap:
    """Choose a basis for complete, scaled samples, (n, d).

    By default the kernel falls to 1/e at the root-mean-square distance between two samples.
    """
    drawn = np.random.default_rng(0).permutation(len(samples))[:WITNESSES]
    witnesses = samples[drawn]
    gamma = gamma or 1 / (2 * float(witnesses.var(axis=0).sum()) or 1.0)
    chosen, coordinates = _greedy_basis(
        gaussian_kernel(witnesses[:CANDIDATES], witnesses, gamma), max_basis, tolerance
    )
    # The coordinates of the chosen rows are the Cholesky factor of their kernel matrix.
    projection = np.linalg.inv(np.triu(coordinates[:, chosen])).astype(np.float64, copy=False)
    return KernelMap(witnesses[chosen], gamma, projection)


def _greedy_basis(kernel: Floats, max_basis: int, tolerance: float) -> tuple[Indices, Floats]:
    """The chosen candidates, (b,), and the witnesses' coordinates in their span, (b, w).

    `kernel` is (c, w), between the candidates and the witnesses, whose first c they are. With R the kernel
    of what the span misses, adding j lowers the summed sin² by |R_j|² / R_jj. R is never formed.
    """
    candidates, witnesses = kernel.shape
    coordinates = np.zeros((min(max_basis, candidates), witnesses))
    missed = np.ones(witnesses)  # R_jj, which is sin²
    reach = np.vecdot(kernel, kernel)  # |R_j|²
    chosen: list[int] = []
    for size in range(len(coordinates)):
        novelty = missed[:candidates]
        if size and (missed.mean() <= tolerance or novelty.max() < LEAST_NOVELTY):
            break
        gain = np.where(novelty < LEAST_NOVELTY, -np.inf, reach / np.maximum(novelty, LEAST_NOVELTY))
        best = int(gain.argmax())
        known = coordinates[:size]
        axis = (kernel[best] - known[:, best] @ known) / np.sqrt(missed[best])
        overlap = kernel @ axis - (known @ axis) @ known[:, :candidates]
        reach += axis[:candidates] * (axis[:candidates] * (axis @ axis) - 2 * overlap)
        missed -= axis**2
        coordinates[size] = axis
        chosen.append(best)
    return np.array(chosen, dtype=np.intp), coordinates[: len(chosen)]
