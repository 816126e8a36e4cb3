"""Estimates missing values from the present ones.

For zero-mean normal u with precision P, the missing part M given the observed part O has

    covariance C = (P_MM)⁻¹,    mean −C P_MO u_O

so a row costs one inverse of the size of what it lacks.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Flags, Floats, Indices, pieces

# Rows that lack the same cells share one inverse once that saves about this many numbers.
WORTH_SHARING = 2_000


@dataclass(frozen=True, eq=False)
class Gap:
    """Some rows, (g,), that each lack k cells.

    `columns` is (g, k) and `covariance`, that of the estimates' errors, is (g, k, k). When the rows all
    lack the same cells the first axis of both has length 1, and broadcasts.
    """

    rows: Indices
    columns: Indices
    covariance: Floats


def blocks(matrices: Floats, columns: Indices) -> Floats:
    """The square blocks (…, g, k, k) that each row of `columns`, (g, k), picks from matrices (…, d, d)."""
    cells = columns[:, :, None] * matrices.shape[-1] + columns[:, None, :]
    picked: Floats = matrices.reshape(*matrices.shape[:-2], -1).take(cells, axis=-1)
    return picked


@dataclass(frozen=True, eq=False)
class Gaussian:
    """How the d cells of a normal window vary together."""

    covariance: Floats

    @cached_property
    def precision(self) -> Floats:
        return np.ascontiguousarray(np.linalg.inv(self.covariance), dtype=np.float64)

    def fill(self, windows: Floats) -> Iterator[Gap]:
        """Replace each NaN of `windows`, (n, d), in place, yielding each group of rows once it is filled."""
        missing = np.isnan(windows)
        np.copyto(windows, 0.0, where=missing)
        for rows, columns in _groups(missing):
            covariance = np.linalg.inv(blocks(self.precision, columns)).astype(np.float64, copy=False)
            if len(columns) == 1:
                estimates = windows[rows] @ self.precision[columns[0]].T @ covariance[0].T
            else:
                estimates = np.matvec(covariance, np.matvec(self.precision[columns], windows[rows]))
            windows[rows[:, None], columns] = -estimates
            yield Gap(rows, columns, covariance)

    def estimate(self, readings: Floats) -> tuple[Floats, Floats]:
        """The rows with no NaN left, and the standard error of each cell, 0 where it was read."""
        samples, errors = readings.copy(), np.zeros_like(readings)
        for gap in self.fill(samples):
            errors[gap.rows[:, None], gap.columns] = np.sqrt(np.diagonal(gap.covariance, axis1=1, axis2=2))
        return samples, errors


def _groups(missing: Flags) -> Iterator[tuple[Indices, Indices]]:
    """The incomplete rows with their missing columns, in groups that one array operation can serve."""
    width = missing.shape[1]
    counts = np.add.reduce(missing, axis=1, dtype=np.int32)
    for count in (np.bincount(counts)[1:].nonzero()[0] + 1).tolist():
        rows = (counts == count).nonzero()[0]
        if (len(rows) - 1) * count**2 >= WORTH_SHARING:
            packed = np.ascontiguousarray(np.packbits(missing[rows], axis=1))
            keys = packed.view(f"V{packed.shape[1]}").ravel()
            _, pattern, repeats = np.unique(keys, return_inverse=True, return_counts=True)
            shared = (repeats - 1) * count**2 >= WORTH_SHARING
            for common in np.flatnonzero(shared):
                for alike in pieces(rows[pattern == common], width):
                    yield alike, np.flatnonzero(missing[alike[0]])[None]
            rows = rows[~shared[pattern]]
        for unlike in pieces(rows, count * width):
            yield unlike, missing[unlike].ravel().nonzero()[0].reshape(-1, count) % width
