"""From engineering units to standard deviations, and back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Flags, Floats

# Values are clipped this many standard deviations out: far past any limit, far short of overflow.
MAX_DEVIATION = 1e6
LEAST_PRESENT = 1 / 3


@dataclass(frozen=True, eq=False)
class Scaler:
    """z = (x − mean) / scale, with one mean and one scale, both (m,), from training."""

    mean: Floats
    scale: Floats

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        return self.mean - MAX_DEVIATION * self.scale, self.mean + MAX_DEVIATION * self.scale

    def standardise(self, values: Floats) -> Floats:
        low, high = self._bounds
        scaled = np.maximum(values, low, order="C")
        np.minimum(scaled, high, out=scaled)
        scaled -= self.mean
        scaled /= self.scale
        return scaled

    def restore(self, scaled: Floats) -> Floats:
        return self.mean + scaled * self.scale


def enough_present(values: Floats) -> Flags:
    """Which rows have enough tags left to estimate the others from."""
    present: Floats = (~np.isnan(values)).mean(axis=1)
    return present >= LEAST_PRESENT
