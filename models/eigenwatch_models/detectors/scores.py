"""What a model makes of some rows, at each of its levels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ..arrays import Flags, Floats, Indices
from ..kernel.layout import Results
from .drift import Drift

S = TypeVar("S")


class Reference(NamedTuple):
    """What n rows were compared with, which is all that it takes to explain them."""

    depth: int  # of the level; 0 is the baseline
    modes: Indices  # (n,)
    offsets: Floats | None  # (n, m); None for a baseline that never moves
    restarts: Flags | None = None  # (n,), where the level began


@dataclass(eq=False, slots=True)
class Scores(Generic[S]):
    """The verdict on n rows: against the baseline, unless taken from `stacked`.

    Attributes:
        statistics: (n, k), in the order of the model's limits; NaN in unscorable rows, else finite.
        scorable: (n,), false where too few tags are present.
        exceeded: (n,), true where any statistic is over its limit.
        state: to pass along with the next batch.
        predictions: (n, len(outputs)), in engineering units, NaN in unscorable rows; None without outputs.
        severity: (n,), how much each row counts towards an alarm: 0 within the limits, 1 at an alarm limit.
        stacked: the scores at the further levels. A row that fits a lower level has statistics of 0 there.
        drifts: the rows at which drift was looked for, each with the tags that were then drifting.
    """

    statistics: Floats
    scorable: Flags
    exceeded: Flags
    state: S
    predictions: Floats | None
    severity: Floats
    reference: Reference
    stacked: Sequence["Scores[Any]"] = ()
    drifts: Sequence[tuple[int, list[Drift]]] = ()

    @property
    def modes(self) -> Indices:
        """(n,) each row's mode, as the card numbers them."""
        return self.reference.modes

    def restart(self, depth: int, row: int) -> None:
        """Notes that the level began at this row."""
        own = self.at_depth(depth)
        if (restarts := own.reference.restarts) is None:
            restarts = np.zeros_like(self.exceeded)
            own.reference = own.reference._replace(restarts=restarts)
        restarts[row] = True

    def at_depth(self, depth: int) -> "Scores[Any]":
        """The scores at a level, which are calm while there is no such level."""
        if depth <= len(self.stacked):
            return self.stacked[depth - 1] if depth else self
        none = np.zeros_like(self.exceeded)
        reference = Reference(depth, self.modes, None)
        return Scores(
            self.statistics * 0, self.scorable, none, self.state, None, np.zeros(len(none)), reference
        )


def scores_of(results: Results, state: S, follows: bool, depth: int = 0) -> Scores[S]:
    """At a level, and at the baseline with those above it; `follows` tells whether the baseline moves."""
    statistics, severity, exceeded, modes, offsets, scorable, predictions = results
    scores = Scores(
        statistics[depth],
        scorable,
        exceeded[depth],
        state,
        predictions if predictions.shape[1] and not depth else None,
        severity[depth],
        Reference(depth, modes[depth], offsets[depth] if depth or follows else None),
    )
    if not depth and len(modes) > 1:
        statistics[1:, ~scorable] = np.nan
        scores.stacked = [scores_of(results, state, follows, above) for above in range(1, len(modes))]
    return scores
