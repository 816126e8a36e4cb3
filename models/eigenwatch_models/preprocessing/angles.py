"""Finds the tags that are angles, and gives them as columns that do not jump at north."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats
from ..options import MIN_ROWS
from .cleaning import CUSTOMARY_CODES

TURNS = (360.0, 2 * np.pi)
ROUNDED = 1.001  # 2π may be written as 6.29
STRAYS = 0.002  # the share of readings over a third of a turn from the mean, above which an angle roams
ALIKE = 3.0  # the factor within which crossings of north must match the other steps, in size and in number


class Angle(NamedTuple):
    turn: float
    start: float  # of its readings: 0, or minus half a turn
    mean: float
    roams: bool  # if so it is a cosine and a sine; otherwise one column, cut opposite the mean

    def names(self, tag: str) -> list[str]:
        return [f"{tag} (cosine)", f"{tag} (sine)"] if self.roams else [tag]

    def columns(self, readings: Floats) -> list[Floats]:
        """Of (n,) readings. What is far off the dial is an error code, and no direction."""
        readings = np.where(np.abs(readings) <= 2 * self.turn, readings, np.nan)
        if self.roams:
            return [wave(readings * (2 * np.pi / self.turn)) for wave in (np.cos, np.sin)]
        # Two turns on, so that nothing takes north for a dropout or a shutdown.
        return [2 * self.turn + self.mean + shortest(readings - self.mean, self.turn)]

    def reading(self, columns: Floats) -> Floats:
        """The inverse of `columns`, from (…, 1) or (…, 2)."""
        angle = columns[..., 0]
        if self.roams:
            angle = np.arctan2(columns[..., 1], angle) * self.turn / (2 * np.pi)
        return np.asarray((angle - self.start) % self.turn + self.start)


def shortest(difference: Floats, turn: float) -> Floats:
    return (difference + turn / 2) % turn - turn / 2


def find_angles(values: Floats, tags: Sequence[str], breaks: Flags | None) -> dict[str, Angle]:
    """Among the (n, m) values, in time order."""
    runs = np.cumsum(np.zeros(len(values)) if breaks is None else breaks, dtype=np.float64)
    found = {tag: _angle(column, runs) for tag, column in zip(tags, values.T, strict=True)}
    return {tag: angle for tag, angle in found.items() if angle}


def _angle(column: Floats, runs: Floats) -> Angle | None:
    size = np.abs(column)
    kept = size <= max(TURNS) * ROUNDED
    if kept.sum() < MIN_ROWS or not (np.isin(size[~kept], CUSTOMARY_CODES) | ~np.isfinite(size[~kept])).all():
        return None
    readings, joined = column[kept], np.diff(runs[kept]) == 0
    low, high = readings.min(), readings.max()
    for turn in TURNS:
        start = 0.0 if low >= 0 else -turn / 2
        fits = low >= start * ROUNDED and high <= (start + turn) * ROUNDED and high - low > turn / 2
        if fits and _wraps(readings - start, joined, turn):
            mean = float(np.angle(np.exp(2j * np.pi * readings / turn).sum()) * turn / (2 * np.pi))
            roams = np.mean(np.abs(shortest(readings - mean, turn)) > turn / 3) > STRAYS
            return Angle(turn, start, mean, bool(roams))
    return None


def _wraps(readings: Floats, joined: Flags, turn: float) -> bool:
    """Whether the jumps between the ends of 0 to `turn` are ordinary steps, once the ends are joined."""
    moves = joined & (np.diff(readings) != 0)
    before, jumps = readings[:-1][moves], np.diff(readings)[moves]
    steps, crosses = shortest(jumps, turn), np.abs(jumps) > turn / 2
    # A counter, or a level that is dumped, jumps one way only.
    if crosses.all() or not (jumps[crosses] > 0).any() or not (jumps[crosses] < 0).any():
        return False
    crossing, others = np.median(np.abs(steps[crosses])), np.abs(steps[~crosses])
    usual = others @ others / others.sum()  # a step is as likely to cross a point as it is long
    # A valve jumps to an end stop and a failed sensor to zero, whereas an angle lands anywhere.
    sides = readings[readings < turn / 4], readings[readings > 3 * turn / 4]
    spread = min(np.ptp(side) if len(side) else 0.0 for side in sides)
    # A tag that rests at either end would cross far more often, if its steps could take it there.
    tried = before + np.random.default_rng(0).permutation(steps)
    return bool(
        0 < crossing <= min(ALIKE * usual, ALIKE * spread, turn / 6)
        and np.sum((tried < 0) | (tried > turn)) <= ALIKE * (crosses.sum() + 1)
    )
