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

    @np.errstate(over="ignore")  # what overflows is clipped
    def standardise(self, values: Floats) -> Floats:
        scaled = np.subtract(values, self.mean, order="C")
        scaled *= self._gain
        if not np.vdot(scaled, scaled) < MAX_DEVIATION**2:  # far quicker than the clipping that it saves
            scaled.clip(-MAX_DEVIATION, MAX_DEVIATION, out=scaled)
        return scaled

    @cached_property
    def _gain(self) -> Floats:
        return 1 / self.scale

    def restore(self, scaled: Floats) -> Floats:
        return self.mean + scaled * self.scale


def enough_present(values: Floats) -> Flags:
    """Which rows have enough tags left to estimate the others from."""
    width = values.shape[1]
    present: Floats = (width - np.add.reduce(np.isnan(values), axis=1, dtype=np.int32)) / width
    return present >= LEAST_PRESENT
