"""Whether the baseline has left the range that training showed, and in which tags."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .. import constants
from ..arrays import Flags, Floats
from ..kernel.drifting import HOLDS, Range, deviate, look


class Drift(NamedTuple):
    """One tag, in its units."""

    column: int
    value: float  # where its baseline is
    moved: float  # from where training, and the tags that have not drifted, put it
    per_row: float  # how fast that has lately changed


@dataclass(frozen=True, eq=False)
class TrainedRange:
    """How the training rows lay around their modes' centres: at `centre`, with this scaled covariance."""

    centre: Floats
    scale: Floats
    covariance: Floats

    def holds(self, offsets: Floats) -> Flags:
        """(n,) whether each of the offsets, (n, m), could be a training row's."""
        scaled = np.nan_to_num((offsets - self.centre) / self.scale)
        _, _, spread, precision = self._range
        deviations = np.maximum(
            np.abs(scaled @ precision) / np.sqrt(np.diag(precision)), np.abs(scaled) / spread
        )
        return np.asarray(deviations.max(axis=1) <= constants.AWAY)

    def start(self, offset: Floats) -> Floats:
        """A state, (3, m): the average offset, the average of that, and the looks left to each drift."""
        return np.array([offset, offset, np.zeros(len(offset))])

    def look(self, state: Floats, offset: Floats, centre: Floats) -> tuple[Floats, list[Drift]]:
        """The drifting tags, with one more at most; `centre` is that of the present mode."""
        state, found = state.copy(), np.empty((3, len(offset)))
        look.run(self._range, constants.DRIFT_RAISED, constants.DRIFT_CLEARED, offset, state, found)
        return state, [
            Drift(j, centre.item(j) + state.item(0, j), found.item(0, j), found.item(1, j))
            for j in state[HOLDS].nonzero()[0].tolist()
        ]

    def moved(self, offset: Floats, drifting: Flags) -> Floats:
        """(m,) the part of the offset that is drift."""
        return np.asarray(self._deviations(offset, drifting)[0] * drifting)

    def repaired(self, state: Floats, offset: Floats) -> Flags:
        """(m,) the drifting tags that the offset puts back: too near to be drift, and most of the way."""
        drifting = state[HOLDS] > 0
        before, now = (self._deviations(own, drifting)[1] for own in (state[0], offset))
        return np.asarray(drifting & (now < np.minimum(constants.DRIFT_RAISED, before / 2)))

    def reaching(self, way: Floats) -> Self:
        """Widened so that it takes in the old centre and all the `way` on from it, within 1.5 deviations."""
        covariance = self.covariance + np.outer(way / self.scale, way / self.scale) / 9
        return replace(self, centre=self.centre + way / 2, covariance=covariance)

    def _deviations(self, offset: Floats, drifting: Flags) -> Floats:
        """(2, m): how far each tag is off, in its units and in standard deviations."""
        found = np.empty((2, len(offset)))
        deviate.run(self._range, np.array([offset]), drifting, found)
        return found

    @cached_property
    def _range(self) -> Range:
        parts = self.centre, self.scale, np.sqrt(np.diag(self.covariance)), np.linalg.inv(self.covariance)
        return Range._make(np.ascontiguousarray(part, float) for part in parts)
