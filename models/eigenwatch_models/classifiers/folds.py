"""Whether the order of a table's rows means anything, and so how rows may be held out."""

import numpy as np

from ..arrays import Indices
from ..diagnosis.labelled import Labelled, LabelledRows
from ..diagnosis.scatter import FLOOR, class_means

FOLDS = 4
LONGEST_BLOCK = 250  # rows
SETTLED_AGE = 5  # most rows of a class are at least this far into a run, if its runs are stretches of time
LEAST_AUTOCORRELATION = 0.4  # which a quarter of the tags must reach


def is_time_series(table: Labelled, *, timed: bool) -> bool:
    """Whether a row's predecessors tell of the process, rather than of how somebody sorted the table."""
    rows = table.rows
    if any(np.median(rows.ages[own]) < SETTLED_AGE for own in rows.members):
        return False
    if not timed and _is_designed(table):
        return False
    deviations = rows.samples - class_means(rows.samples, rows.codes)[rows.codes]
    # Scaled per class, so that one violent class cannot answer for all.
    deviations /= np.sqrt(class_means(deviations**2, rows.codes) + FLOOR)[rows.codes]
    following = np.flatnonzero(~rows.breaks)
    autocorrelation = (deviations[following] * deviations[following - 1]).mean(axis=0)
    return bool(np.quantile(np.abs(autocorrelation), 0.75) >= LEAST_AUTOCORRELATION)


def _is_designed(table: Labelled) -> bool:
    """A sweep over settings looks autocorrelated too, but half its tags take only a few values."""
    levels = np.array([len(np.unique(column)) for column in table.scaled.T])
    return bool(np.mean(levels <= np.sqrt(len(table.scaled))) >= 0.5)


def assign_folds(rows: LabelledRows, *, in_blocks: bool) -> Indices:
    """(n,): the fold in which each row is held out. Every class is spread over the folds."""
    folds = np.empty(len(rows.codes), np.intp)
    for own in rows.members:
        blocks = FOLDS * -(-len(own) // (FOLDS * LONGEST_BLOCK))
        order = own if in_blocks else np.random.default_rng(0).permutation(own)
        folds[order] = np.arange(len(own)) * blocks // len(own) % FOLDS
    return folds
