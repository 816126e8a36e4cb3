"""Whether the baseline has left the range that training showed, and in which tags."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .. import constants
from ..arrays import Flags, Floats

EVERY = 60  # rows between looks
GAIN = 0.25  # of the averages, at each look
OFF_DELAY = 10  # looks
MOST_DRIFTING = 5  # tags at a time
HOLDS = 2  # the row of a state that is positive for the drifting tags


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
        precision = self._precision
        deviations = np.maximum(
            np.abs(scaled @ precision) / np.sqrt(np.diag(precision)), np.abs(scaled) / self._spread
        )
        return np.asarray(deviations.max(axis=1) <= constants.AWAY)

    def start(self, offset: Floats) -> Floats:
        """A state, (3, m): the average offset, the average of that, and the looks left to each drift."""
        return np.array([offset, offset, np.zeros(len(offset))])

    def look(self, state: Floats, offset: Floats, centre: Floats) -> tuple[Floats, list[Drift]]:
        """The drifting tags, with one more at most; `centre` is that of the present mode."""
        recent = state[0] + GAIN * (offset - state[0])
        averages = np.array([recent, state[1] + GAIN * (recent - state[1])])
        scaled = (averages - self.centre) / self.scale
        moved, deviations = self._deviations(scaled, before := state[HOLDS] > 0)
        holds = np.where(
            before & (deviations > constants.DRIFT_CLEARED), OFF_DELAY, np.maximum(state[HOLDS] - 1, 0)
        )
        worst = int(np.where(before, 0.0, deviations).argmax())
        if deviations[worst] > constants.DRIFT_RAISED and np.count_nonzero(holds) < MOST_DRIFTING:
            holds[worst] = OFF_DELAY
        moved *= self.scale
        per_row = (moved[0] - moved[1]) * GAIN / (1 - GAIN) / EVERY
        return np.array([*averages, holds]), [
            Drift(j, float(centre[j] + recent[j]), float(moved[0, j]), float(per_row[j]))
            for j in np.flatnonzero(holds).tolist()
        ]

    def moved(self, offset: Floats, drifting: Flags) -> Floats:
        """(m,) the part of the offset that is drift."""
        scaled = ((offset - self.centre) / self.scale)[None]
        return np.asarray(self._deviations(scaled, drifting)[0][0] * drifting * self.scale)

    def repaired(self, state: Floats, offset: Floats) -> Flags:
        """(m,) the drifting tags that the offset puts back: too near to be drift, and most of the way."""
        drifting = state[HOLDS] > 0
        before, now = (
            self._deviations(((own - self.centre) / self.scale)[None], drifting)[1]
            for own in (state[0], offset)
        )
        return np.asarray(drifting & (now < np.minimum(constants.DRIFT_RAISED, before / 2)))

    def reaching(self, way: Floats) -> Self:
        """Widened so that it takes in the old centre and all the `way` on from it, within 1.5 deviations."""
        covariance = self.covariance + np.outer(way / self.scale, way / self.scale) / 9
        return replace(self, centre=self.centre + way / 2, covariance=covariance)

    def _deviations(self, scaled: Floats, drifting: Flags) -> tuple[Floats, Floats]:
        """How far each tag is off in the two averages, (2, m), and in standard deviations in the first.

        That is from the centre or, if that says more, from its estimate by the tags that are not drifting.
        """
        sound, covariance = ~drifting, self.covariance
        precision = np.linalg.inv(covariance[sound][:, sound]) if drifting.any() else self._precision
        errors, variances = np.empty_like(scaled), np.empty(len(sound))
        errors[:, sound], variances[sound] = scaled[:, sound] @ precision, 1 / np.diag(precision)
        errors[:, sound] *= variances[sound]
        slopes = precision @ covariance[sound][:, drifting]
        errors[:, drifting] = scaled[:, drifting] - scaled[:, sound] @ slopes
        variances[drifting] = np.diag(covariance)[drifting] - np.sum(
            covariance[sound][:, drifting] * slopes, 0
        )
        related, alone = np.abs(errors[0]) / np.sqrt(variances), np.abs(scaled[0]) / self._spread
        return np.where(related > alone, errors, scaled), np.maximum(related, alone)

    @cached_property
    def _precision(self) -> Floats:
        return np.asarray(np.linalg.inv(self.covariance), dtype=np.float64)

    @cached_property
    def _spread(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))
