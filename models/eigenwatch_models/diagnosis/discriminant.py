"""What the rows say for each class, by whichever recipe was chosen."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Indices, pieces
from ..preprocessing.windows import windows_at
from .autoregression import Autoregression, fit_autoregression
from .fisher import Fisher, fit_fisher
from .hidden_markov import accumulate
from .labelled import LabelledRows
from .network import Network, fit_network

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
    """n rows to classify, after as many earlier ones as the discriminant has lags."""

    samples: Floats
    uncertainty: Floats  # the standard error of each cell that had to be estimated
    ages: Indices  # (n,), the rows since a break


@dataclass(frozen=True, eq=False)
class Discriminant:
    """Whatever the kind, `fisher` gives the projections and `regressions` tell how strange a row is.

    `regressions` are in rising order of lags. The first has none.
    """

    kind: Kind
    fisher: Fisher
    regressions: tuple[Autoregression, ...]
    network: Network | None
    log_priors: Floats

    @property
    def has_memory(self) -> bool:
        return self.kind == "autoregressive"

    @property
    def lags(self) -> int:
        return self.regressions[-1].lags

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
        terms = np.zeros((len(samples), 1))
        for regression in self.regressions:
            for rows, term, _ in self._likelihoods(regression, past, counted):
                (summed if regression.lags else alone)[rows] += term
                terms[rows] += regression.lags > 0
        if not self.has_memory:
            return alone + self.log_priors
        # No priors: how long each fault was recorded for says nothing about which one is going on now.
        going_on = np.divide(summed, terms, out=alone.copy(), where=terms > 0)
        return accumulate(going_on, alone, belief, past.ages == 0, samples.shape[1])

    def errors(self, past: Past, codes: Indices) -> Floats:
        """(n, m): each row's errors of prediction, if it were of the class that `codes` gives it."""
        errors = np.empty((len(codes), past.samples.shape[1]))
        wanted = np.ones(len(codes), np.bool_)
        # One lag where there is a past. More would explain away too much of an unknown fault.
        for regression in reversed(self.regressions[:2]):
            for rows, _, by_class in self._likelihoods(regression, past, wanted):
                errors[rows] = by_class[np.arange(len(rows)), codes[rows]]
            wanted = past.ages < regression.lags
        return errors

    def _likelihoods(
        self, regression: Autoregression, past: Past, wanted: Flags
    ) -> Iterator[tuple[Indices, Floats, Floats]]:
        """Those of the rows that have enough of a past, with their log likelihoods and errors."""
        usable = np.flatnonzero(wanted & (past.ages >= regression.lags))
        for rows in pieces(usable, regression.offsets.size + len(regression.weights)):
            samples, uncertainty = (
                windows_at(cells, rows + self.lags, regression.lags) for cells in past[:2]
            )
            yield rows, *regression.weigh(samples, uncertainty)


def fit_discriminant(rows: LabelledRows, recipe: Recipe) -> Discriminant:
    fisher = fit_fisher(rows, recipe.sharpness)
    orders = [lags for lags in ORDERS if recipe.kind == "autoregressive" and _affordable(rows, lags)]
    regressions = tuple(fit_autoregression(rows, lags) for lags in (0, *orders))
    network = fit_network(rows, fisher) if recipe.kind == "network" else None
    return Discriminant(recipe.kind, fisher, regressions, network, np.log(rows.priors))


def _affordable(rows: LabelledRows, lags: int) -> bool:
    tags = rows.samples.shape[1]
    width = tags * (lags + 1)
    fewest = min(np.count_nonzero(rows.ages[own] >= lags) for own in rows.members)
    return bool(
        fewest >= LEAST_WINDOWS and width <= MAX_WIDTH and width * tags * len(rows.members) <= MAX_WEIGHTS
    )
