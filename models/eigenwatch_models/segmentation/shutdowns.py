"""Finds shutdowns and their like: stretches so far out that they would spoil even the tags' scales."""

import numpy as np

from ..arrays import Flags, Floats, Indices
from ..options import MIN_ROWS

EXTREME, BACK = 8.0, 3.0  # standard deviations of usual running: where a stretch counts, and where it ends
EXTREME_ALONE = 20.0  # for a tag that the others do not follow
CLIP, CLIP_ROUNDS = 4.0, 10
SHORTEST = 5  # rows; anything shorter is a spike
MOST_FOR_ONE_TAG, MOST_FOR_MANY = 2, 8  # like stretches; what comes more often is a way of running
MANY_TAGS = 1 / 5
ROWS_FOR_SPREAD = 2_000
REMEDY = "If the unit was not running normally, leave that time out with `run_condition` or `omit`."
_ALL = slice(None)


def find_shutdowns(values: Floats) -> list[tuple[int, int]]:
    """Half-open ranges of rows in (n, m) values. Together they are a minority, or there are none."""
    together, alone = far_rows(values, EXTREME_ALONE)
    filled = ~np.isnan(values).all(axis=1)
    if len(stretches(alone)) > MOST_FOR_ONE_TAG:
        alone[:] = False  # in a restless plant some tag or other is always far out
    for far in (together | alone, together):
        if np.sum(filled & ~far) > max(MIN_ROWS, int(np.sum(filled & far))):
            return stretches(far)
    return []


def far_rows(
    values: Floats, extreme_alone: float = EXTREME, among: Indices | slice = _ALL
) -> tuple[Flags, Flags]:
    """(n,) twice: where many tags are far out together, and where one is. What recurs is in neither."""
    count, width = len(values[among, 0]), values.shape[1]
    together, alone = np.zeros((2, count), dtype=np.bool_)
    tags_out = np.zeros(count, dtype=np.intp)
    for at in range(width):
        column = np.ascontiguousarray(values[among, at])
        present = np.flatnonzero(~np.isnan(column))
        distance = _distances(column[present])
        excursions = _excursions(distance)
        far = extreme_alone * _flicker(distance, excursions) if excursions else np.inf
        for start, stop, likes in excursions:
            rows = slice(present[start], present[stop - 1] + 1)
            tags_out[rows] += likes <= MOST_FOR_MANY
            if likes <= MOST_FOR_ONE_TAG and np.sum(distance[start:stop] > far) >= SHORTEST:
                alone[rows] = True
    many = max(2, MANY_TAGS * width)
    for start, stop in _reaching(tags_out >= many / 2, tags_out >= many):
        together[start:stop] = True
    return together, alone


def has_two_states(values: Floats) -> bool:
    """Whether many tags of a complete table, not counting on/off ones, move between levels far apart."""
    split = 0
    for column in values.T:
        steps = np.diff(np.quantile(column, np.linspace(0.02, 0.98, 13)))
        split += int(np.count_nonzero(steps) > 2 and np.sort(steps)[-2:].sum() > 0.75 * steps.sum())
    return split >= max(2, MANY_TAGS * values.shape[1])


def stretches(flags: Flags) -> list[tuple[int, int]]:
    """The half-open ranges in which `flags` is true."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _reaching(raised: Flags, peak: Flags) -> list[tuple[int, int]]:
    """The raised stretches that are at their peak for longer than a spike."""
    if not peak.any():
        return []
    return [(start, stop) for start, stop in stretches(raised) if peak[start:stop].sum() >= SHORTEST]


def _excursions(distance: Floats) -> list[tuple[int, int, int]]:
    """A tag's extreme stretches, each with how many are at least half as far and a third as long."""
    if not (extreme := _reaching(distance > BACK, distance > EXTREME)):
        return []
    starts, stops = np.array(stretches(distance > BACK)).T
    peaks, lengths = np.maximum.reduceat(distance, starts), stops - starts
    return [
        (start, stop, int(np.sum((2 * peaks >= distance[start:stop].max()) & (3 * lengths >= stop - start))))
        for start, stop in extreme
    ]


def _flicker(distance: Floats, excursions: list[tuple[int, int, int]]) -> float:
    """How much wider than its core the tag is between excursions, as when it is coarsely rounded."""
    between = distance.copy()
    for start, stop, _ in excursions:
        between[start:stop] = 0
    return max(1.0, float(np.quantile(between, 0.95)) / 2)  # a normal tag is within 2σ that often


def _distances(readings: Floats) -> Floats:
    """In standard deviations of usual running; 0 for an on/off tag or a pump that is mostly off."""
    if len(readings) >= MIN_ROWS:
        centre, spread = _usual(np.sort(readings[:: len(readings) // ROWS_FOR_SPREAD + 1]))
        if spread:
            return np.abs(readings - centre) / spread
    return np.zeros(len(readings))


def _usual(ordered: Floats) -> tuple[float, float]:
    """The mean and standard deviation of the densest half, grown by all that adjoins it."""
    half = len(ordered) // 2
    start = int(np.argmin(ordered[half:] - ordered[: len(ordered) - half]))
    core = ordered[start : start + half + 1]
    if core[0] == core[-1]:
        return float(core[0]), 0.0
    for _ in range(CLIP_ROUNDS):
        grown = ordered[np.abs(ordered - core.mean()) <= CLIP * core.std()]
        if len(grown) <= len(core):
            break
        core = grown
    return float(core.mean()), float(core.std())
