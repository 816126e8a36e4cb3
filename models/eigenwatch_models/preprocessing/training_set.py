"""The training data as a method sees it: scaled, complete, centred windows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..arrays import Flags, Floats, Indices, pieces
from .imputer import Gaussian
from .windows import windows_at

# No relation between tags is trusted more finely than 1% of a standard deviation.
MIN_VARIANCE = 1e-4
RANK_TOLERANCE = 1e-12  # of the largest variance
AMPLE_ROWS_PER_COLUMN = 5
FOLDS = 10  # stretches of time that are held out in turn


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Windows are built a piece at a time, so lags do not multiply the memory that training takes.

    Attributes:
        samples: (all rows, m), scaled, with missing cells estimated.
        ages: for each sample, how many usable samples precede it without a break.
        rows: the samples to learn from; each has at least `lags` before it.
        unseen: (m, m), the covariance that estimates lack in comparison with readings.
        noise: (m,), variance that each reading may have beyond what these show.
        followed: whether a baseline has been taken off the samples.
        noise_floor: the least variance that any direction is believed to have.
        tags: the m names.
        outputs: (all rows, q), the scaled outputs that are to be predicted; NaN where missing.
        estimated: (all rows,), true where a sample has estimated cells.
        held_out: how many rows calibration has taken away; a method sizes its model as if it had them.
        allowance: (d, d), covariance that new windows may have beyond these; it replaces the noise floor.
        averages: the training set of the samples' moving average, for a method that watches it.
    """

    samples: Floats
    ages: Indices
    rows: Indices
    lags: int
    unseen: Floats
    noise: Floats | None = None
    followed: bool = False
    noise_floor: float = MIN_VARIANCE
    tags: tuple[str, ...] = ()
    outputs: Floats = field(default_factory=lambda: np.empty((0, 0)))
    estimated: Flags | None = None
    held_out: int = 0
    allowance: Floats | None = None
    averages: "TrainingSet | None" = None

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return len(self.unseen) * (self.lags + 1)

    @cached_property
    def centre(self) -> Floats:
        """(m,), the mean of the rows to learn from."""
        return self._sums[-1, : len(self.unseen)] / len(self)

    def windows(self, rows: Indices) -> Floats:
        windows = windows_at(self.samples, rows, self.lags)
        windows -= np.tile(self.centre, self.lags + 1)
        return windows

    def changes(self, steps: Indices) -> Floats:
        return self.windows(steps) - self.windows(steps - 1)

    def spread_rows(self, at_most: int) -> Indices:
        """Rows from all through the training set, for a method that cannot afford every one."""
        return self.rows[np.linspace(0, len(self) - 1, min(at_most, len(self))).round().astype(np.intp)]

    def without(self, block: Indices, margin: int = 0) -> Self:
        """The same training set with a stretch of its rows held out, and `margin` more on each side."""
        first = max(int(np.searchsorted(self.rows, block[0])) - margin, 0)
        stop = int(np.searchsorted(self.rows, block[-1], "right")) + margin
        gone = self.rows[first:stop]
        rest = replace(
            self,
            rows=np.concatenate([self.rows[:first], self.rows[stop:]]),
            held_out=self.held_out + len(gone),
            averages=self.averages.without(block, margin) if self.averages else None,
        )
        # Filling its cache by subtraction makes all the blocks together cost one pass over the rows.
        vars(rest)["_sums"] = self._sums - self._sum_over(gone)
        return rest

    def with_lags(self, lags: int) -> Self:
        """The same training set in longer windows, less the rows that have too short a past."""
        if lags == self.lags:
            return self
        return replace(self, lags=lags, rows=self.rows[self.ages[self.rows] >= lags])

    @cached_property
    def covariance(self) -> Floats:
        """(d, d), of the windows."""
        centre = np.tile(self.centre, self.lags + 1)
        cross = np.outer(centre, self._sums[-1] - len(self) / 2 * centre)
        covariance: Floats = (self._sums[:-1] - (cross + cross.T)) / (len(self) - 1)
        return covariance + self._unseen_in_windows

    @cached_property
    def steps(self) -> Indices:
        """The rows whose window directly follows another."""
        return self.rows[self.ages[self.rows] > self.lags]

    @cached_property
    def step_covariance(self) -> Floats:
        """(d, d), of the change from one window to the next."""
        return self._mean_square(self.changes, self.steps, estimates=2)

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The principal variances, (d,), largest first, and their directions, the columns of (d, d)."""
        variances, directions = np.linalg.eigh(self.covariance)
        return np.maximum(variances[::-1], 0.0), np.ascontiguousarray(directions[:, ::-1])

    @property
    def rank(self) -> int:
        variances, _ = self.spectrum
        return max(1, int(np.sum(variances > RANK_TOLERANCE * variances[0])))

    @cached_property
    def whitener(self) -> Floats:
        """(d, d): maps windows to uncorrelated scores of unit variance, or less below the noise floor."""
        variances, directions = self.spectrum
        return directions / np.sqrt(np.maximum(variances, self.noise_floor))

    @cached_property
    def gaussian(self) -> Gaussian:
        if self.allowance is not None:
            return Gaussian(self.covariance + self.allowance)
        variances, directions = self.spectrum
        root = directions * np.sqrt(np.maximum(variances, self.noise_floor))
        return Gaussian(root @ root.T)

    def with_noise_floor(self) -> Self:
        """Choose the floor under which the last fifth of the rows is likeliest, given the others.

        With few rows for the width, the smallest variances are far too small, or zero.
        """
        if len(self) + self.held_out >= AMPLE_ROWS_PER_COLUMN * self.width:
            return self
        held_out = self.rows[-(len(self) // 5) :]
        rest = self.without(held_out)
        variances, directions = rest.spectrum
        later = self._mean_square(rest.windows, held_out)
        found = np.sum(directions * (later @ directions), axis=0)
        floors = np.geomspace(MIN_VARIANCE, 1.0, 41)
        believed = np.maximum(variances, floors[:, None])
        deviance = np.sum(np.log(believed) + found / believed, axis=1)
        return replace(self, noise_floor=float(floors[deviance.argmin()]))

    def _mean_square(self, take: Callable[[Indices], Floats], rows: Indices, estimates: int = 1) -> Floats:
        total = np.zeros((self.width, self.width))
        for part in map(take, pieces(rows, self.width)):
            total += part.T @ part
        return total / len(rows) + estimates * self._unseen_in_windows

    @property
    def _unseen_in_windows(self) -> Floats:
        unseen = self.unseen if self.noise is None else self.unseen + np.diag(self.noise)
        return np.asarray(np.kron(np.eye(self.lags + 1), unseen), dtype=np.float64)

    @cached_property
    def _sums(self) -> Floats:
        return self._sum_over(self.rows)

    def _sum_over(self, rows: Indices) -> Floats:
        """(d + 1, d): Σ uᵀu over the uncentred windows u, with Σ u as the last row."""
        sums = np.zeros((self.width + 1, self.width))
        for piece in pieces(rows, min(self.width, 250)):  # each also costs a pass over the sums
            windows = windows_at(self.samples, piece, self.lags)
            sums[:-1] += windows.T @ windows
            sums[-1] += windows.sum(axis=0)
        return sums
