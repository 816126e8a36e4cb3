"""A labelled table, checked, scaled and with its gaps filled: what classifiers and selection learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Flags, Floats, Indices, as_breaks, as_values
from ..error_codes import LARGEST_READING, WILD_SPANS, garbage
from ..errors import ModelError
from ..scaling import LEAST_PRESENT
from ..windows import run_ages
from .missing import draw_missing

MAX_CLASSES, MAX_TAGS = 64, 400
ROUNDING = 1e-9  # a spread this small, relative to the value, is no measurement


@dataclass(frozen=True, eq=False)
class Rows:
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

    def only(self, rows: Indices) -> "Rows":
        """Some of the rows. Wherever others are left out, a new run starts."""
        return Rows(self.samples[rows], self.codes[rows], self.breaks[rows] | (np.diff(rows, prepend=-2) > 1))

    def thinned(self, most: int) -> "Rows":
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
class Labelled:
    """`rows.samples` is (values − mean) / scale, and `readings` is the same with NaN where missing."""

    tags: tuple[str, ...]
    classes: tuple[str, ...]
    mean: Floats
    scale: Floats
    readings: Floats
    rows: Rows
    dropped_tags: dict[str, str]
    warnings: list[str]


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
    matrix = np.where(np.abs(matrix) <= LARGEST_READING, matrix, np.nan)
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
    rows = Rows(matrix[usable], codes, starts)

    dropped_tags = {}
    for tag, column in zip(tags, rows.samples.T, strict=True):
        if reason := _reason_to_drop(column):
            dropped_tags[tag] = reason
        elif wild := _blank_wild_cells(column, rows.members):
            warnings.append(f"{tag}: {wild} of its values are far outside its range and count as missing.")
    kept = [j for j, tag in enumerate(tags) if tag not in dropped_tags]
    if not kept:
        raise ModelError("Every tag is constant or mostly missing, so nothing tells the classes apart.")
    if len(kept) > MAX_TAGS:
        raise ModelError(f"The table has {len(kept)} tags; exclude some, to leave at most {MAX_TAGS}.")

    readings = rows.samples[:, kept]
    mean, scale = np.nanmean(readings, axis=0), np.nanstd(readings, axis=0)
    readings = (readings - mean) / scale
    rows = replace(rows, samples=draw_missing(readings, codes, starts))
    return Labelled(
        tuple(tags[j] for j in kept), classes, mean, scale, readings, rows, dropped_tags, warnings
    )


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


def _reason_to_drop(column: Floats) -> str | None:
    readings = column[~np.isnan(column)]
    if len(readings) < LEAST_PRESENT * len(column):
        return f"mostly missing: values in {len(readings)} of {len(column)} rows"
    if readings.std() <= ROUNDING * abs(readings[0]):
        return f"constant at {readings[0]:zg}"
    return None


def _blank_wild_cells(column: Floats, members: list[Indices]) -> int:
    """Cells are judged within their class, because a rare fault may lie very far from all the others."""
    huge = garbage(column)
    column[huge], blanked = np.nan, int(huge.sum())
    overall = np.ptp(np.nanquantile(column, [0.05, 0.95]))
    for own in members:
        own = own[~np.isnan(column[own])]
        if not len(own):
            continue
        low, high = np.quantile(column[own], [0.05, 0.95], method="nearest")
        # A tag that rarely leaves one value, such as a standby pump, has no span to judge by.
        if (span := max(overall, high - low)) > ROUNDING * abs(high):
            wild = own[(column[own] < low - WILD_SPANS * span) | (column[own] > high + WILD_SPANS * span)]
            column[wild] = np.nan
            blanked += len(wild)
    return blanked
