"""The training data as a method sees it: scaled, complete, centred windows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from .arrays import Floats, Indices, pieces
from .gaussian import Gaussian
from .windows import windows_at

# No relation between tags is trusted more finely than 1% of a standard deviation.
MIN_VARIANCE = 1e-4
AMPLE_ROWS_PER_COLUMN = 5


@dataclass(frozen=True, eq=False)
class History:
    """Windows are built a piece at a time, so lags do not multiply the memory that training takes.

    Attributes:
        samples: (all rows, m), scaled, with missing cells estimated.
        ages: for each sample, how many usable samples precede it without a break.
        rows: the samples to learn from; each has at least `lags` before it.
        unseen: (m, m), the covariance that estimates lack in comparison with readings.
        noise_floor: the least variance that any direction is believed to have.
    """

    samples: Floats
    ages: Indices
    rows: Indices
    lags: int
    unseen: Floats
    noise_floor: float = MIN_VARIANCE

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return len(self.unseen) * (self.lags + 1)

    @cached_property
    def centre(self) -> Floats:
        """(m,), the mean of the rows to learn from."""
        weights = np.zeros(len(self.samples))
        weights[self.rows] = 1 / len(self)
        return weights @ self.samples

    def windows(self, rows: Indices) -> Floats:
        windows = windows_at(self.samples, rows, self.lags)
        windows -= np.tile(self.centre, self.lags + 1)
        return windows

    def spread_windows(self, at_most: int) -> Floats:
        """Windows from all through the history, for a method that cannot afford every one."""
        picked = np.linspace(0, len(self) - 1, min(at_most, len(self))).round().astype(np.intp)
        return self.windows(self.rows[picked])

    def without(self, block: Indices) -> Self:
        """The same history with a stretch of its rows held out."""
        return replace(self, rows=self.rows[(self.rows < block[0]) | (self.rows > block[-1])])

    @cached_property
    def covariance(self) -> Floats:
        """(d, d), of the windows."""
        return self._mean_square(
            (self.windows(rows) for rows in pieces(self.rows, self.width)), len(self) - 1
        )

    @cached_property
    def steps(self) -> Indices:
        """The rows whose window directly follows another."""
        return self.rows[self.ages[self.rows] > self.lags]

    @cached_property
    def step_covariance(self) -> Floats:
        """(d, d), of the change from one window to the next."""
        changes = (self.windows(rows) - self.windows(rows - 1) for rows in pieces(self.steps, self.width))
        return self._mean_square(changes, len(self.steps), estimates=2)

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The principal variances, (d,), largest first, and their directions, the columns of (d, d)."""
        variances, directions = np.linalg.eigh(self.covariance)
        return np.maximum(variances[::-1], 0.0), np.ascontiguousarray(directions[:, ::-1])

    @cached_property
    def whitener(self) -> Floats:
        """(d, d): maps windows to uncorrelated scores of unit variance, or less below the noise floor."""
        variances, directions = self.spectrum
        return directions / np.sqrt(np.maximum(variances, self.noise_floor))

    @cached_property
    def gaussian(self) -> Gaussian:
        variances, directions = self.spectrum
        root = directions * np.sqrt(np.maximum(variances, self.noise_floor))
        return Gaussian(root @ root.T)

    def with_noise_floor(self) -> Self:
        """Choose the floor under which the last fifth of the rows is likeliest, given the others.

        With few rows for the width, the smallest variances are far too small, or zero.
        """
        if len(self) >= AMPLE_ROWS_PER_COLUMN * self.width:
            return self
        held_out = self.rows[-(len(self) // 5) :]
        rest = self.without(held_out)
        variances, directions = rest.spectrum
        later = self._mean_square(
            (rest.windows(rows) for rows in pieces(held_out, self.width)), len(held_out)
        )
        found = np.sum(directions * (later @ directions), axis=0)
        floors = np.geomspace(MIN_VARIANCE, 1.0, 41)
        believed = np.maximum(variances, floors[:, None])
        deviance = np.sum(np.log(believed) + found / believed, axis=1)
        return replace(self, noise_floor=float(floors[deviance.argmin()]))

    def _mean_square(self, parts: Iterator[Floats], count: int, estimates: int = 1) -> Floats:
        total = np.zeros((self.width, self.width))
        for part in parts:
            total += part.T @ part
        return total / count + estimates * np.kron(np.eye(self.lags + 1), self.unseen)
