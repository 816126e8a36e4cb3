"""A labelled table, checked, scaled and with its gaps filled: what classifiers and selection learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Flags, Floats, Indices, as_breaks, as_values
from ..errors import ModelError
from ..preprocessing.cleaning import (
    without_error_codes,
    without_overflow,
)
from ..preprocessing.completion import draw_missing
from ..preprocessing.screening import Screened, screen
from ..preprocessing.windows import run_ages
from .scatter import FLOOR, class_means

MAX_CLASSES, MAX_TAGS = 64, 400


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """n labelled rows, in the order given. Every class is among them.

    Attributes:
        samples: (n, m), autoscaled, with no NaN.
        codes: (n,), the number of each row's class.
        breaks: (n,), true where a run starts.
    """

    samples: Floats
    codes: Indices
    breaks: Flags

    @cached_property
    def counts(self) -> Indices:
        return np.bincount(self.codes)

    @cached_property
    def priors(self) -> Floats:
        return self.counts / len(self.codes)

    @cached_property
    def ages(self) -> Indices:
        return run_ages(len(self.codes), self.breaks)

    @cached_property
    def members(self) -> list[Indices]:
        """The row numbers of each class."""
        return [np.flatnonzero(self.codes == code) for code in range(len(self.counts))]

    def only(self, rows: Indices) -> "LabelledRows":
        """Some of the rows. Wherever others are left out, a new run starts."""
        return LabelledRows(
            self.samples[rows], self.codes[rows], self.breaks[rows] | (np.diff(rows, prepend=-2) > 1)
        )

    def thinned(self, most: int) -> "LabelledRows":
        """At most `most` rows, where the larger classes give way."""
        if len(self.codes) <= most:
            return self
        return self.only(
            np.sort(np.concatenate([some(own, most // len(self.members)) for own in self.members]))
        )


def some(rows: Indices, most: int) -> Indices:
    """Drawn at random, since a stride could fall in step with a cycle in the data."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).permutation(rows)[:most])


@dataclass(frozen=True, eq=False)
class Labelled(Screened):
    """`rows.samples` is `scaled` with its gaps filled."""

    classes: tuple[str, ...]
    rows: LabelledRows


def prepare(
    values: ArrayLike, tags: Sequence[str], labels: Sequence[object], breaks: ArrayLike | None = None
) -> Labelled:
    """Leave out what cannot be learnt from. A change of label starts a new run, as `breaks` do."""
    tags = list(tags)
    matrix = as_values(values, tags)
    if len(labels) != len(matrix):
        raise ModelError(f"There are {len(labels)} labels for {len(matrix)} rows; give one for each row.")
    if len(set(tags)) < len(tags):
        raise ModelError("A tag's name is repeated; give each column its own.")
    matrix = without_overflow(matrix)
    names = np.array(["" if label is None else str(label) for label in labels], dtype=object)
    usable = np.flatnonzero((names != "") & ~np.isnan(matrix).all(axis=1))
    classes, codes = _classes(names[usable].tolist())
    warnings = []
    if len(usable) < len(matrix):
        warnings.append(f"{len(matrix) - len(usable)} rows have no label or no values, and are left out.")

    starts = np.diff(usable, prepend=-2) > 1
    starts |= np.diff(codes, prepend=-1) != 0
    if (given := as_breaks(breaks, len(matrix))) is not None:
        starts |= given[usable]
    rows = LabelledRows(matrix[usable], codes, starts)

    screened = screen(rows.samples, without_error_codes(rows.samples, rows.members), tags)
    readings, count = screened.scaled, len(screened.tags)
    if not count:
        raise ModelError("Every tag is constant or mostly missing, so nothing tells the classes apart.")
    if count > MAX_TAGS:
        raise ModelError(f"The table has {count} tags; exclude some, to leave at most {MAX_TAGS}.")
    rows = replace(rows, samples=draw_missing(readings, class_means(readings, codes)[codes], starts, FLOOR))
    screened.warnings[:0] = warnings
    return Labelled(**vars(screened), classes=classes, rows=rows)


def _classes(names: list[str]) -> tuple[tuple[str, ...], Indices]:
    classes = sorted(set(names), key=_numbers_first)
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if classes else "no class"
        raise ModelError(f"The labelled rows hold {found}; give rows of at least two classes.")
    if len(classes) > MAX_CLASSES:
        raise ModelError(
            f"The labels hold {len(classes)} different values, and at most {MAX_CLASSES} classes can be "
            "learnt. Check that the label column names faults, not measurements."
        )
    code_of = {name: code for code, name in enumerate(classes)}
    codes = np.array([code_of[name] for name in names], dtype=np.intp)
    for name, count in zip(classes, np.bincount(codes), strict=True):
        if count < 2:
            raise ModelError(f"The class {name!r} has only one row; give it at least two, or leave it out.")
    return tuple(classes), codes


def _numbers_first(name: str) -> tuple[bool, int, str]:
    """Puts "2" before "10"."""
    return not name.isdecimal(), len(name) * name.isdecimal(), name
