"""Which mode a row is in, and how much it counts towards an alarm."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiling import Matrices, Matrix, Vector, compiled
from ..preprocessing.scaling import MAX_DEVIATION
from .layout import Rules


@compiled
def choose(
    modes: NDArray[Any], scalers: Matrices, rules: Rules, values: Vector, ratios: Vector, head: Any
) -> int:
    """The mode whose statistics a row gets. `head.mode` becomes the unit's, which differs if none fits.

    `ratios`, (M,), are the statistics over their limits. A unit stays in its mode while that fits.
    A transition comes last, and only for so long: a unit that stays between two modes is abnormal.
    """
    best = 0
    for number in range(len(modes)):
        if not modes[number].longest and ratios[number] < ratios[best]:
            best = number
    if ratios[best] <= 1:
        if modes[head.home].longest or ratios[head.home] > 1:
            head.home = best
        head.mode, head.astray, head.travelled = head.home, 0, False
        return int(head.home)

    head.astray += 1
    least, is_away = np.inf, True
    for number in range(len(modes)):
        if not modes[number].longest:
            cost, far = _cost(values, scalers[number], rules.away)
            # A fault takes a unit out of its mode but not into another, unless several tags say so.
            cost -= 2 * np.log1p(rules.away**2) * (number == head.home)
            if cost < least:
                least, head.mode = cost, number
            is_away &= far >= min(len(values), max(2.0, np.rint(rules.share_of_tags * len(values))))
    head.travelled |= is_away
    for number in range(len(modes)):
        if modes[number].longest and ratios[number] <= 1:
            # Rows that stay near their mode are a fault, which a transition must not hide for long.
            share = 1.0 if head.travelled else _heads_for(values, scalers[head.home], scalers[number, 0]) / 2
            if head.astray <= share * modes[number].longest:
                best = head.mode = number
    return best


@compiled
def severity(statistics: Vector, limits: Vector, spans: Vector, least: float) -> float:
    """(ln(s / limit) / ln(alarm limit / limit))² of the worst s, up to 1; 0 within the limits."""
    worst = 0.0
    for s in range(len(limits)):
        if statistics[s] > limits[s]:
            worst = max(worst, least, (np.log(statistics[s] / limits[s]) / spans[s]) ** 2)
    return min(worst, 1.0)


@compiled
def _cost(values: Vector, scaler: Matrix, away: float) -> tuple[float, int]:
    """Minus the log of Cauchy's likelihood, as in segmentation; and how many tags are far from the centre."""
    cost, far = 0.0, 0
    for j in range(len(values)):
        if not np.isnan(values[j]):
            z = min(abs(values[j] - scaler[0, j]) * scaler[2, j], MAX_DEVIATION)
            cost += np.log((1 + z * z) * scaler[1, j])
            far += z > away
    return cost, far


@compiled
def _heads_for(values: Vector, home: Matrix, centre: Vector) -> bool:
    """Whether a row lies on the side of its home that faces this centre."""
    along = 0.0
    for j in range(len(values)):
        if not np.isnan(values[j]):
            along += (values[j] - home[0, j]) * (centre[j] - home[0, j]) / home[1, j] ** 2
    return along > 0
