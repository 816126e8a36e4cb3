"""Tries a recipe on rows that it was not fitted to."""

from dataclasses import replace

import numpy as np

from ..arrays import Indices
from ..gaussian import Gaussian
from ..scaling import enough_present
from .familiarity import Familiarity, fit_familiarity
from .judge import Past, Recipe, fit_judge
from .labelled import Labelled
from .missing import estimate_missing

SOFTENINGS = [1.0, 1.25, 1.5, 2.0, 2.5, 3.0, 4.0, 6.0, 10.0, 20.0, 50.0, 200.0, 1e3, 1e4, 1e5]
NEGLIGIBLE = 100  # log odds; the exponential of far more takes long to come out as 0


class Trial:
    """Gathers, fold by fold, what a recipe says of held-out rows.

    Each held-out block is classified from a fresh state, so no verdict gains from the blocks around it.

    Attributes:
        loss: half of Brier's score: like the share of errors, but it also sees near misses and empty guesses.
        softening: the temperature, 1 or more, at which the probabilities best foretell the held-out labels.
    """

    def __init__(self, recipe: Recipe, table: Labelled, folds: Indices, gaussian: Gaussian) -> None:
        self.recipe = recipe
        self.loss, self.softening = 1.0, 1.0
        self._table, self._folds, self._gaussian = table, folds, gaussian
        self._tried = np.zeros(len(folds), np.bool_)
        self._evidence = np.zeros((len(folds), len(table.classes)))
        self._errors = np.zeros_like(table.readings)  # of each row under its own class

    def hold_out(self, fold: int) -> None:
        rows = np.flatnonzero(self._folds == fold)
        judge = fit_judge(self._table.rows.only(np.flatnonzero(self._folds != fold)), self.recipe)
        held = self._table.rows.only(rows)
        readings = np.pad(self._table.readings[rows], ((judge.lags, 0), (0, 0)))
        past = Past(*estimate_missing(self._gaussian, readings), held.ages)
        counted = enough_present(self._table.readings[rows])
        evidence = judge.log_odds(past, counted, belief=np.zeros(len(self._table.classes)))
        self._tried[rows], self._evidence[rows] = True, evidence
        self._errors[rows] = judge.errors(past, held.codes)
        self.loss, self.softening = self._soften()

    @property
    def rows_tried(self) -> int:
        return int(self._tried.sum())

    def confusion(self) -> Indices:
        """(c, c): how many rows of each class (down) were taken for each class (across)."""
        counts = np.zeros((len(self._table.classes),) * 2, np.intp)
        np.add.at(
            counts, (self._table.rows.codes[self._tried], self._evidence[self._tried].argmax(axis=1)), 1
        )
        return counts

    def familiarity(self) -> Familiarity:
        rows = self._table.rows.only(np.flatnonzero(self._tried))
        rows = replace(rows, breaks=rows.breaks | (np.diff(self._folds[self._tried], prepend=-1) != 0))
        return fit_familiarity(
            self._errors[self._tried], rows, has_memory=self.recipe.kind == "autoregressive"
        )

    def _soften(self) -> tuple[float, float]:
        """The least loss, and the softening that gives it."""
        evidence, codes = self._evidence[self._tried].T.copy(), self._table.rows.codes[self._tried]
        evidence -= evidence.max(axis=0)
        losses = []
        for softening in SOFTENINGS:
            misses = np.exp(np.maximum(evidence / softening, -NEGLIGIBLE))
            misses /= misses.sum(axis=0)
            misses[codes, np.arange(len(codes))] -= 1
            losses.append(float(np.vdot(misses, misses) / len(codes) / 2))
        return min(zip(losses, SOFTENINGS, strict=True))
