"""What the rows say for each class, by whichever recipe was chosen."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Indices, pieces
from ..windows import windows_at
from .fisher import Fisher, fit_fisher
from .labelled import Rows
from .memory import accumulate
from .network import Network, fit_network
from .predictor import Predictor, fit_predictor

Kind = Literal["fisher", "gaussian", "network", "autoregressive"]

# No one order suits all faults, and the errors of several partly cancel.
ORDERS = (1, 2, 3, 4, 5)
LEAST_WINDOWS = 10  # of every class, for an order to be used
MAX_WIDTH, MAX_WEIGHTS = 600, 4_000_000  # of one order: they bound the time to train and the file's size


class Recipe(NamedTuple):
    name: str
    kind: Kind
    sharpness: float | None = None  # of the kernel under Fisher's discriminant


class Past(NamedTuple):
    """n rows to judge, after as many earlier ones as the judge has lags."""

    samples: Floats
    doubt: Floats  # the standard error of each cell that had to be estimated
    ages: Indices  # (n,), the rows since a break


@dataclass(frozen=True, eq=False)
class Judge:
    """Whatever the kind, `fisher` gives the projections and `predictors` tell how strange a row is.

    `predictors` are in rising order of lags. The first has none.
    """

    kind: Kind
    fisher: Fisher
    predictors: tuple[Predictor, ...]
    network: Network | None
    log_priors: Floats

    @property
    def has_memory(self) -> bool:
        return self.kind == "autoregressive"

    @property
    def lags(self) -> int:
        return self.predictors[-1].lags

    def log_odds(self, past: Past, counted: Flags, belief: Floats) -> Floats:
        """(n, c), up to a constant per row. `belief`, (c,), is the last row of the batch before.

        A row that is not `counted` leaves the belief as it is.
        """
        samples = past.samples[self.lags :]
        if self.network:
            return self.network.log_odds(samples, self.fisher)
        if self.kind == "fisher":
            return self.fisher.log_likelihoods(samples) + self.log_priors
        alone, summed = np.zeros((2, len(samples), len(self.log_priors)))
        voices = np.zeros((len(samples), 1))
        for predictor in self.predictors:
            for rows, said, _ in self._hear(predictor, past, counted):
                (summed if predictor.lags else alone)[rows] += said
                voices[rows] += predictor.lags > 0
        if not self.has_memory:
            return alone + self.log_priors
        # No priors: how long each fault was recorded for says nothing about which one is going on now.
        going_on = np.divide(summed, voices, out=alone.copy(), where=voices > 0)
        return accumulate(going_on, alone, belief, past.ages == 0, samples.shape[1])

    def errors(self, past: Past, codes: Indices) -> Floats:
        """(n, m): each row's errors of prediction, if it were of the class that `codes` gives it."""
        errors = np.empty((len(codes), past.samples.shape[1]))
        wanted = np.ones(len(codes), np.bool_)
        # One lag where there is a past. More would explain away too much of an unknown fault.
        for predictor in reversed(self.predictors[:2]):
            for rows, _, by_class in self._hear(predictor, past, wanted):
                errors[rows] = by_class[np.arange(len(rows)), codes[rows]]
            wanted = past.ages < predictor.lags
        return errors

    def _hear(
        self, predictor: Predictor, past: Past, wanted: Flags
    ) -> Iterator[tuple[Indices, Floats, Floats]]:
        """Those of the rows that have enough of a past, with their log likelihoods and errors."""
        heard = np.flatnonzero(wanted & (past.ages >= predictor.lags))
        for rows in pieces(heard, predictor.offsets.size + len(predictor.weights)):
            samples, doubt = (windows_at(cells, rows + self.lags, predictor.lags) for cells in past[:2])
            yield rows, *predictor.weigh(samples, doubt)


def fit_judge(rows: Rows, recipe: Recipe) -> Judge:
    fisher = fit_fisher(rows, recipe.sharpness)
    orders = [lags for lags in ORDERS if recipe.kind == "autoregressive" and _affordable(rows, lags)]
    predictors = tuple(fit_predictor(rows, lags) for lags in (0, *orders))
    network = fit_network(rows, fisher) if recipe.kind == "network" else None
    return Judge(recipe.kind, fisher, predictors, network, np.log(rows.priors))


def _affordable(rows: Rows, lags: int) -> bool:
    tags = rows.samples.shape[1]
    width = tags * (lags + 1)
    fewest = min(np.count_nonzero(rows.ages[own] >= lags) for own in rows.members)
    return bool(
        fewest >= LEAST_WINDOWS and width <= MAX_WIDTH and width * tags * len(rows.members) <= MAX_WEIGHTS
    )
