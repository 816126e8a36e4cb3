"""Finds the cells of a training table that are no readings: error codes, dropouts and wild values."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from ..arrays import Flags, Floats, Indices
from ..options import MIN_ROWS

LARGEST_READING = 1e140  # sums of squares of anything larger may overflow
WILD_SPANS = 100  # a cell this many times the tag's usual span outside that span is an error code
ABSURD_SPANS = WILD_SPANS**3  # no state of the process is this far away
ROUNDING = 1e-12  # a spread this small, relative to the value, is floating-point noise
# Of either sign: rows of nines, and the ends of 16-bit and 32-bit integers.
CUSTOMARY_CODES = (999, 999.9, 9999, 9999.9, 99999, 999999, 32767, 32768, 65535, 2**31 - 1, 2**31, 2**32 - 1)
# A tag that mostly holds one value has no span to judge by, so these sizes stand in for one.
LARGE, LARGE_FROM_ZERO, HUGE = 1e6, 1e9, 1e18
GAP = 3.0  # spans of the densest half without a reading, which part a level from the tag's usual values
NEAR = 0.1  # as a share of the distance that it is compared with
LEAST_CELLS = 3  # of a level
BRIEF = 2.0  # rows in the mean run; a real state lasts longer
LONGEST_FAILURE = 0.25  # of the readings; a level that is held for longer is a state
ANALOGUE = 10  # distinct values; a tag with fewer, such as a setpoint, repeats them by nature


def without_overflow(values: Floats, order: Literal["C", "F"] = "C") -> Floats:
    """A copy, with NaN for what is too large to square."""
    cleaned = np.array(values, order=order)
    cleaned[(cleaned > LARGEST_READING) | (cleaned < -LARGEST_READING)] = np.nan
    return cleaned


def without_error_codes(values: Floats, classes: Sequence[Indices] = ()) -> Floats:
    """A copy of the (n, m) values, with NaN for what no sensor measured.

    Given the rows of each of some `classes`, a cell is far out or not within its own class, because a rare
    fault may lie very far from all the others.
    """
    cleaned = without_overflow(values, "F")
    for column in cleaned.T:
        if np.count_nonzero(~np.isnan(column)) >= MIN_ROWS:
            column[_customary_codes(column)] = np.nan
        column[_out_of_proportion(column, HUGE, HUGE)] = np.nan
    if not classes:
        return _blank_far_cells(cleaned, [0.0] * values.shape[1])
    readings = (column[~np.isnan(column)] for column in cleaned.T)
    spans = [float(np.ptp(np.quantile(own, [0.05, 0.95]))) if len(own) else 0.0 for own in readings]
    for rows in classes:
        cleaned[rows] = _blank_far_cells(cleaned[rows], spans)
    return cleaned


def _blank_far_cells(values: Floats, least_spans: list[float]) -> Floats:
    suspects = []
    for column, least_span in zip(values.T, least_spans, strict=True):
        column[_wild(column, least_span)] = np.nan
        if np.count_nonzero(~np.isnan(column)) >= MIN_ROWS:
            suspects += [(column, cells, column[cells]) for cells in _suspect_levels(column)]
    # All are blanked before any is judged, so that tags that fail together do not vouch for each other.
    for column, cells, _ in suspects:
        column[cells] = np.nan
    for column, cells, readings in [suspect for suspect in suspects if _others_move_too(values, suspect[1])]:
        column[cells] = readings
    return values


def is_code(values: Floats, low: Floats, high: Floats) -> Flags:
    """A customary code, such as −9999, where the tag's readings from `low` to `high` come nowhere near."""
    size = np.abs(values)
    return np.asarray(
        np.isin(size, CUSTOMARY_CODES) & (np.maximum(low - values, values - high) > NEAR * size)
    )


def _customary_codes(column: Floats) -> Flags:
    coded = np.isin(np.abs(column), CUSTOMARY_CODES)
    others = column[~(coded | np.isnan(column))]
    if not (coded.any() and len(others)):
        return np.zeros_like(coded)
    return is_code(column, others.min(), others.max())


def _out_of_proportion(column: Floats, least: float, least_from_zero: float) -> Flags:
    """The cells past the first leap in size by a factor of `WILD_SPANS`² to at least `least`."""
    size = np.abs(column)
    if not np.count_nonzero(size >= least):
        return np.zeros(len(column), dtype=np.bool_)
    sizes = np.unique(size)
    lower, upper = sizes[:-1], sizes[1:]
    leaps = upper[(upper > WILD_SPANS**2 * lower) & (upper >= np.where(lower > 0, least, least_from_zero))]
    return np.asarray(size >= leaps.min(initial=np.inf))


def _wild(column: Floats, least_span: float) -> Flags:
    readings = np.sort(column[~np.isnan(column)])
    if len(readings) >= (3 if least_span else MIN_ROWS):
        edge = max(1, len(readings) // 100)
        low, high = readings[edge], readings[-1 - edge]
        # A tag that rarely leaves one value, such as a standby pump, has no span to judge by.
        if (span := max(high - low, least_span)) > ROUNDING * abs(high):
            return np.asarray((column < low - WILD_SPANS * span) | (column > high + WILD_SPANS * span))
    return np.zeros(len(column), dtype=np.bool_)


def _suspect_levels(column: Floats) -> Iterator[Flags]:
    """The cells of each level that lies apart from the tag's densest half, and looks like a failed sensor."""
    readings = np.sort(column[~np.isnan(column)])
    count, steps = len(readings), np.diff(readings)
    if not steps.any():
        return
    large = _out_of_proportion(column, LARGE, LARGE_FROM_ZERO)
    if 0 < 2 * large.sum() < count:
        yield large
        yield from _suspect_levels(np.where(large, np.nan, column))
        return
    spread = max(np.min(readings[count // 2 :] - readings[: count - count // 2]), steps[steps > 0].min())
    edges = np.concatenate([[0], np.flatnonzero(steps > GAP * spread) + 1, [count]])
    main = int(np.searchsorted(edges, count // 2, "right"))
    usual = readings[edges[main - 1] : edges[main]]
    span = usual[-1] - usual[0]
    if len(usual) == count or span <= ROUNDING * abs(usual[0]):
        return
    is_analogue = np.count_nonzero(np.diff(usual)) >= ANALOGUE
    is_mostly_off = abs(np.median(usual)) <= span  # so a higher level may be the tag's working one

    wild = np.zeros(len(column), dtype=np.bool_)
    if is_analogue and not is_mostly_off:
        spans = np.maximum(usual[0] - column, column - usual[-1]) / span
        wild = spans > WILD_SPANS
        if wild.sum() >= BRIEF * _runs(wild):  # a quiet tag may really move that far, and stay
            wild = spans > WILD_SPANS**2
        if wild.sum() > count // 100:  # fewer have been judged by the wider span, which spares heavy tails
            yield wild
    for at in np.flatnonzero(np.diff(edges) >= LEAST_CELLS):
        low, high = readings[edges[at]], readings[edges[at + 1] - 1]
        cells = (column >= low) & (column <= high)
        if at == main - 1 or wild[cells].all():
            continue
        is_brief = cells.sum() < BRIEF * _runs(cells)
        is_near_zero = max(-low, high) <= NEAR * np.abs(usual).min()
        if low < high:
            is_suspect = is_near_zero and is_brief
        elif is_mostly_off and low > 0:
            is_suspect = is_analogue and (is_brief or low > ABSURD_SPANS * span)
        else:
            is_suspect = is_analogue or is_near_zero
        if is_suspect and (is_brief or cells.sum() <= LONGEST_FAILURE * count):
            yield cells


def _others_move_too(values: Floats, rows: Flags) -> bool:
    """Whether some tag shows that the process was in another state in these rows, as when a pump stops."""
    by_chance = 1 + 4 / np.sqrt(_runs(rows))  # standard deviations; a run may be a single case of a slow tag
    for column in values.T:
        present = ~np.isnan(column)
        inside, outside = column[rows & present], column[~rows & present]
        if 2 * len(inside) > rows.sum() and len(outside) > 1:
            usual = outside.mean()
            if abs(np.median(inside) - usual) > by_chance * outside.std() + ROUNDING * abs(usual):
                return True
    return False


def _runs(flags: Flags) -> int:
    return int(flags[0] + np.count_nonzero(flags[1:] & ~flags[:-1]))
