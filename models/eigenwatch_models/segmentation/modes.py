"""Finds a unit's ways of running: cluster the medians of short windows, then merge what is not well apart.

Ward's method gives too many clusters. The closest two are merged until all are `APART`, by their medians and
median deviations, which the rows of a ramp between them hardly move. So drift, however far, stays one mode.
"""

from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from .. import constants
from ..arrays import Flags, Floats, Indices, stretches
from ..preprocessing.scaling import MAX_DEVIATION

NO_MODE = -1
DEVIATION_PER_MAD = 1.4826
# These bound the effort.
MOST_WINDOWS, MOST_CLUSTERS, ROWS_FOR_SPREAD = 1000, 16, 500


class Cluster(NamedTuple):
    centre: Floats  # (m,)
    spread: Floats

    def cost(self, samples: Floats) -> Floats:
        """(n,) minus the log of Cauchy's likelihood, for which a few tags far out matter less than many."""
        terms = np.log1p(((samples - self.centre) / self.spread).clip(-MAX_DEVIATION, MAX_DEVIATION) ** 2)
        return np.asarray(np.nansum(terms + np.log(self.spread), axis=1))

    def is_away(self, samples: Floats) -> Flags:
        """(n,) whether as many tags are far from it as it takes to make a mode."""
        return _of_enough_tags(np.nan_to_num(np.abs(samples - self.centre) / self.spread)) > constants.AWAY


class Transition(NamedTuple):
    modes: tuple[int, int]  # the lower number first
    start: int
    stop: int


class Segments(NamedTuple):
    labels: Indices  # (n,): a mode's number, with 0 for the commonest running one, or NO_MODE
    modes: list[Cluster]
    stopped: list[bool]
    transitions: list[Transition]


def segment(samples: Floats, zero: Floats) -> Segments:
    """`samples`, (n, m), are scaled, complete and in time order; `zero` is where each tag reads 0."""
    clusters = _clusters(samples)
    labels, _ = nearest(samples, clusters)
    sizes = np.bincount(labels, minlength=len(clusters))
    stopped = [any(_is_off(one, other, zero) for other in clusters) for one in clusters]
    order = sorted(range(len(clusters)), key=lambda k: (stopped[k], -sizes[k]))
    kept = order[:1] + [k for k in order[1:] if _is_mode(labels, k, stopped[k])]
    while True:
        modes = [clusters[k] for k in kept]
        labels, away = nearest(samples, modes)  # the rows of other clusters are left to the search for upsets
        transitions = _transitions(labels, away)
        for _, start, stop in transitions:
            labels[start:stop] = NO_MODE
        passed = [
            k for number, k in enumerate(kept) if number and np.sum(labels == number) < constants.LASTING
        ]
        if not passed:
            return Segments(labels, modes, [stopped[k] for k in kept], transitions)
        kept.remove(passed[-1])  # nearly all of it lay on the way between others


def separation(one: Cluster, other: Cluster) -> Floats:
    """(m,) the distance between the centres, over the sum of the spreads."""
    return np.abs(one.centre - other.centre) / (one.spread + other.spread)


def _clusters(samples: Floats) -> list[Cluster]:
    from scipy.cluster.hierarchy import fcluster, linkage

    count, tags = samples.shape
    length = max(constants.BLOCK, count // MOST_WINDOWS)
    windows = samples[: count - count % length].reshape(-1, length, tags)[:, :: length // constants.BLOCK]
    steps = np.diff(np.sort(windows.reshape(-1, tags), axis=0), axis=0)
    resolution = np.where(steps > 0, steps, np.inf).min(axis=0)  # so a switch sets no modes apart by itself
    labels = np.zeros(len(windows), np.intp)
    if len(windows) > 1:
        labels = fcluster(linkage(np.median(windows, axis=1), "ward"), MOST_CLUSTERS, "maxclust")

    def describe(label: int) -> Cluster:
        rows = windows[labels == label].reshape(-1, tags)
        rows = rows[:: len(rows) // ROWS_FOR_SPREAD + 1]
        centre = np.median(rows, axis=0)
        spread = DEVIATION_PER_MAD * np.median(np.abs(rows - centre), axis=0)
        return Cluster(centre, np.maximum(spread, resolution / 2))

    clusters = {label: describe(label) for label in np.unique(labels).tolist()}
    while pair := _too_close(clusters) or _alternating(labels, length):
        labels[labels == pair[1]] = pair[0]
        del clusters[pair[1]]
        clusters[pair[0]] = describe(pair[0])
    return list(clusters.values())


def _too_close(clusters: dict[int, Cluster]) -> tuple[int, int] | None:
    apart = {
        (a, b): _of_enough_tags(separation(clusters[a], clusters[b])) for a, b in combinations(clusters, 2)
    }
    closest = min(apart, key=lambda pair: float(apart[pair]), default=None)
    return closest if closest and apart[closest] < constants.APART else None


def _alternating(labels: Indices, length: int) -> tuple[int, int] | None:
    """A cluster's commonest predecessor, and that cluster, if it keeps coming for short visits."""
    entries = np.flatnonzero(np.diff(labels)) + 1
    for label in np.unique(labels).tolist():
        before = labels[entries[labels[entries] == label] - 1]
        if len(before) > 1 and length * np.sum(labels == label) < constants.LASTING * len(before):
            return int(np.bincount(before).argmax()), label
    return None


def _of_enough_tags(sizes: Floats) -> Floats:
    """Along the last axis, the size that as many tags reach as it takes to make a mode."""
    tags = sizes.shape[-1]
    enough = min(tags, max(2, round(constants.SHARE_OF_TAGS * tags)))
    return np.partition(sizes, -enough, axis=-1)[..., -enough]


def nearest(samples: Floats, clusters: list[Cluster]) -> tuple[Indices, Flags]:
    """Each row's cluster, and whether it is away even from that one."""
    if len(clusters) == 1:
        return np.zeros(len(samples), np.intp), np.zeros(len(samples), np.bool_)
    labels = np.argmin([own.cost(samples) for own in clusters], axis=0)
    away = [own.is_away(samples) for own in clusters]
    return labels, np.array(away)[labels, np.arange(len(labels))]


def _is_off(one: Cluster, other: Cluster, zero: Floats) -> bool:
    """Whether enough tags that read well above zero in the other cluster have all but fallen to it."""
    fallen = np.abs(one.centre - zero) < constants.LONG_SHARE * np.abs(other.centre - zero)
    return bool(fallen.mean() >= constants.SHARE_OF_TAGS) and bool(
        _of_enough_tags(fallen * separation(one, other)) > constants.APART
    )


def _is_mode(labels: Indices, label: int, stopped: bool) -> bool:
    """A state is normal if it lasts, recurs, is the last or is a stop; not if it is only passed through."""
    visits = [(a, b) for a, b in stretches(labels == label) if b - a >= constants.BLOCK]
    rows = sum(stop - start for start, stop in visits)
    if rows < constants.LASTING:
        return False
    if stopped or visits[-1][1] > len(labels) - constants.BLOCK:
        return True
    returns = sum(
        labels[max(start - constants.BLOCK, 0)] == labels[stop + constants.BLOCK - 1]
        for start, stop in visits
    )
    return bool(returns > 1 or rows >= constants.LONG_SHARE * len(labels))


def _transitions(labels: Indices, away: Flags) -> list[Transition]:
    """The stretches between a stay in one mode and a stay in another, with their first and last steps.

    To pass through a mode on the way is no stay in it.
    """
    stays = sorted(
        (start, stop, mode)
        for mode in np.unique(labels).tolist()
        for start, stop in stretches((labels == mode) & ~away)
        if stop - start >= constants.LASTING
    )
    return [
        Transition((min(one, other), max(one, other)), left - constants.BLOCK, entered + constants.BLOCK)
        for (_, left, one), (entered, _, other) in pairwise(stays)
        if one != other and np.count_nonzero(away[left:entered]) > 1
    ]
