"""From engineering units to standard deviations, and back."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Floats

# Values are clipped this many standard deviations out: far past any limit, far short of overflow.
MAX_DEVIATION = 1e6
LEAST_PRESENT = 1 / 3


@dataclass(frozen=True, eq=False)
class Scaler:
    """z = (x − mean) / scale, with one mean and one scale, both (m,), from training."""

    mean: Floats
    scale: Floats

    def standardise(self, values: Floats) -> Floats:
        scaled, farthest = np.subtract(values, self.mean, order="C"), MAX_DEVIATION * self.scale
        scaled.clip(-farthest, farthest, out=scaled)
        scaled *= 1 / self.scale
        return scaled

    def restore(self, scaled: Floats) -> Floats:
        return self.mean + scaled * self.scale


def enough_present(values: Floats) -> Flags:
    """Which rows have enough tags left to estimate the others from."""
    width = values.shape[1]
    present: Floats = (width - np.add.reduce(np.isnan(values), axis=1, dtype=np.int32)) / width
    return present >= LEAST_PRESENT
