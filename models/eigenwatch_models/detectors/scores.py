"""What a model makes of some rows, at each of its levels."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Indices
from .drift import Drift
from .protocol import S, Scores


class Reference(NamedTuple):
    """What n rows were compared with, which is all that it takes to explain them."""

    depth: int  # of the level; 0 is the baseline
    modes: Indices  # (n,)
    offsets: Floats | None  # (n, m); None for a baseline that never moves
    restarts: Flags | None = None  # (n,), where the level began


@dataclass(frozen=True, eq=False)
class LayeredScores(Scores[S]):
    """Against the baseline, unless taken from `stacked`.

    Attributes:
        severity: (n,), how much each row counts towards an alarm: 0 within the limits, 1 at an alarm limit.
        stacked: the scores at the further levels. A row that fits a lower level has statistics of 0 there.
        block_ends: the rows between which the baseline's offset runs straight.
        drifts: the rows at which drift was looked for, each with the tags that were then drifting.
    """

    severity: Floats
    reference: Reference
    stacked: Sequence["LayeredScores[Any]"] = ()
    block_ends: Sequence[int] = ()
    drifts: list[tuple[int, list[Drift]]] = field(default_factory=list)

    @property
    def modes(self) -> Indices:
        """(n,) each row's mode, as the card numbers them."""
        return self.reference.modes

    def at_depth(self, depth: int) -> "LayeredScores[Any]":
        """The scores at a level, which are calm while there is no such level."""
        if depth <= len(self.stacked):
            return self.stacked[depth - 1] if depth else self
        none = np.zeros_like(self.exceeded)
        reference = Reference(depth, self.modes, None)
        return LayeredScores(
            self.statistics * 0, self.scorable, none, self.state, None, np.zeros(len(none)), reference
        )

    @staticmethod
    def of_levels(
        levels: list["LayeredScores[Any]"],
        state: S,
        ends: Sequence[int],
        drifts: list[tuple[int, list[Drift]]],
    ) -> "LayeredScores[S]":
        """From the scores at each level by itself."""
        first, *stacked = accumulate(levels, _above)
        return LayeredScores(
            *(first.statistics, first.scorable, first.exceeded, state, first.predictions),
            *(first.severity, first.reference, stacked, [end - 1 for end in ends], drifts),
        )


def _above(lower: LayeredScores[Any], own: LayeredScores[Any]) -> LayeredScores[Any]:
    return replace(
        own,
        statistics=own.statistics * lower.exceeded[:, None],
        exceeded=own.exceeded & lower.exceeded,
        severity=np.minimum(own.severity, lower.severity),
    )


def joined(parts: list[LayeredScores[S]]) -> LayeredScores[S]:
    """Of consecutive rows."""
    if len(parts) == 1:
        return parts[0]
    depths = range(1 + max(len(part.stacked) for part in parts))
    first, *stacked = (_joined_level([part.at_depth(depth) for part in parts]) for depth in depths)
    starts = list(zip(accumulate((len(part.exceeded) for part in parts), initial=0), parts, strict=False))
    return replace(
        first,
        stacked=stacked,
        block_ends=[start + row for start, part in starts for row in part.block_ends],
        drifts=[(start + row, found) for start, part in starts for row, found in part.drifts],
    )


def _joined_level(parts: list[LayeredScores[Any]]) -> LayeredScores[Any]:
    def join(arrays: list[Any]) -> Any:
        """Zeros stand in for an array that only some parts have."""
        if (like := next((array for array in arrays if array is not None), None)) is None:
            return None
        return np.concatenate(
            [
                np.zeros((len(part.exceeded), *like.shape[1:]), like.dtype) if array is None else array
                for part, array in zip(parts, arrays, strict=True)
            ]
        )

    names = ("statistics", "scorable", "exceeded", "predictions", "severity")
    arrays = {name: join([getattr(part, name) for part in parts]) for name in names}
    reference = Reference(
        parts[0].reference.depth, *(join([p.reference[at] for p in parts]) for at in (1, 2, 3))
    )
    return LayeredScores(**arrays, state=parts[-1].state, reference=reference)
