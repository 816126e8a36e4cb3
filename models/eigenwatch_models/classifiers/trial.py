"""Tries a recipe on rows that it was not fitted to."""

from dataclasses import replace

import numpy as np

from ..arrays import Indices
from ..diagnosis.autoregression import MAX_ROWS
from ..diagnosis.discriminant import Discriminant, Past, Recipe, fit_discriminant
from ..diagnosis.labelled import Labelled
from ..diagnosis.novelty import NoveltyTest, fit_novelty_test
from ..preprocessing.imputer import Gaussian
from ..preprocessing.scaling import enough_present

TEMPERATURES = [1.0, 1.25, 1.5, 2.0, 2.5, 3.0, 4.0, 6.0, 10.0, 20.0, 50.0, 200.0, 1e3, 1e4, 1e5]
NEGLIGIBLE = 100  # log odds; the exponential of far more takes long to come out as 0


class Trial:
    """Gathers, fold by fold, what a recipe says of held-out rows.

    Each held-out block is classified from a fresh state, so no verdict gains from the blocks around it.

    Attributes:
        loss: half of Brier's score: like the share of errors, but it also sees near misses and empty guesses.
        temperature: 1 or more; that at which the probabilities best foretell the held-out labels.
        ample: the last fold's discriminant, if that had as many rows of every class as a fit draws on.
    """

    def __init__(self, recipe: Recipe, table: Labelled, folds: Indices, gaussian: Gaussian) -> None:
        self.recipe = recipe
        self.loss, self.temperature = 1.0, 1.0
        self.ample: Discriminant | None = None
        self._table, self._folds, self._gaussian = table, folds, gaussian
        self._tried = np.zeros(len(folds), np.bool_)
        self._evidence = np.zeros((len(folds), len(table.classes)))
        self._errors = np.zeros(table.scaled.shape)  # of each row under its own class

    def hold_out(self, fold: int) -> None:
        rows = np.flatnonzero(self._folds == fold)
        others = self._table.rows.only(np.flatnonzero(self._folds != fold))
        discriminant = fit_discriminant(others, self.recipe)
        self.ample = discriminant if others.counts.min() * len(others.counts) >= MAX_ROWS else None
        held = self._table.rows.only(rows)
        readings = np.pad(self._table.scaled[rows], ((discriminant.lags, 0), (0, 0)))
        past = Past(*self._gaussian.estimate(readings), held.ages)
        counted = enough_present(self._table.scaled[rows])
        evidence = discriminant.log_odds(past, counted, belief=np.zeros(len(self._table.classes)))
        self._tried[rows], self._evidence[rows] = True, evidence
        self._errors[rows] = discriminant.errors(past, held.codes)
        self.loss, self.temperature = self._best_temperature()

    @property
    def rows_tried(self) -> int:
        return int(self._tried.sum())

    def confusion(self) -> Indices:
        """(c, c): how many rows of each class (down) were taken for each class (across)."""
        classes, codes = len(self._table.classes), self._table.rows.codes[self._tried]
        pairs = codes * classes + self._evidence[self._tried].argmax(axis=1)
        return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)

    def novelty_test(self) -> NoveltyTest:
        rows = self._table.rows.only(np.flatnonzero(self._tried))
        rows = replace(rows, breaks=rows.breaks | (np.diff(self._folds[self._tried], prepend=-1) != 0))
        return fit_novelty_test(
            self._errors[self._tried], rows, has_memory=self.recipe.kind == "autoregressive"
        )

    def _best_temperature(self) -> tuple[float, float]:
        """The least loss, and the temperature that gives it."""
        evidence, codes = self._evidence[self._tried].T.copy(), self._table.rows.codes[self._tried]
        evidence -= evidence.max(axis=0)
        losses = []
        for temperature in TEMPERATURES:
            misses = np.exp(np.maximum(evidence / temperature, -NEGLIGIBLE))
            misses /= misses.sum(axis=0)
            misses[codes, np.arange(len(codes))] -= 1
            losses.append(float(np.vdot(misses, misses) / len(codes) / 2))
        return min(zip(losses, TEMPERATURES, strict=True))
