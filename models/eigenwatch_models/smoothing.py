"""An exponentially weighted moving average of the statistics, with a bounded memory of upsets."""

from dataclasses import dataclass

import numpy as np

from .arrays import Flags, Floats


def decay(half_life: float | None) -> float:
    """The share of the average that survives one sample."""
    return float(0.5 ** (1 / half_life)) if half_life else 0.0


def variance_ratio(half_life: float | None) -> float:
    """The variance of the average of independent samples, over that of one sample."""
    return (1 - decay(half_life)) / (1 + decay(half_life))


@dataclass(frozen=True, eq=False)
class Smoother:
    """level(t) = decay × level(t−1) + (1 − decay) × min(statistic(t), ceiling).

    What exceeds `ceiling`, (k,), counts in its own row only. So a huge fault scores huge, yet is forgotten
    within a few half-lives of its end. `start`, (k,), is the level after a break.
    """

    half_life: float
    start: Floats
    ceiling: Floats

    def smooth(self, statistics: Floats, level: Floats, breaks: Flags | None) -> tuple[Floats, Floats]:
        """The smoothed statistics, (n, k), and the last level. Rows of NaN leave the level as it is."""
        skipped = np.isnan(statistics[:, :1])
        keep = np.where(skipped, 1.0, decay(self.half_life))
        remembered = np.where(skipped, 0.0, np.minimum(statistics, self.ceiling))
        excess = (1 - keep) * (statistics - remembered)
        added = (1 - keep) * remembered
        if breaks is not None:
            added[breaks] += keep[breaks] * self.start
            keep[breaks] = 0.0
        added[0] += keep[0] * level
        levels = _recurrence(keep, added)
        return levels + excess, levels[-1]


def _recurrence(keep: Floats, added: Floats) -> Floats:
    """Solve y(t) = keep(t) y(t−1) + added(t) in place, in log₂ n passes that each double the reach."""
    reach = 1
    while reach < len(added):
        added[reach:] += keep[reach:] * added[:-reach]
        keep[reach:] = keep[reach:] * keep[:-reach]
        reach *= 2
    return added
