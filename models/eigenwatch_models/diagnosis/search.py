"""The search for the tags to blame in a window, which `diagnosis/contributions.py` describes.

With g = P u and J a tag's cells, its estimate is u_J − (P_JJ)⁻¹ g_J, and the distance drops by
g_Jᵀ (P_JJ)⁻¹ g_J. To set a cell aside is one step of Cholesky's factoring, which leaves the P and g of the
others.
"""

from functools import partial
from typing import NamedTuple

import numba
import numpy as np

from ..compiling import FlagVector, IndexVector, Matrices, Matrix, Vector, allocating, compiled, entry
from ..kernel.gaps import count_missing
from ..kernel.layout import copy
from ..kernel.measuring import NONLINEAR, make_window
from ..kernel.products import multiply

MAX_CULPRITS = 8
BLAME, EXPECTED = range(2)  # the rows of a finding


class Batch(NamedTuple):
    """n rows of a stream."""

    values: Matrix  # (n, m)
    offsets: Matrix  # (n, m) of their level; no rows if it has none
    breaks: FlagVector
    past: Vector  # the scaled samples before them, newest first


class Search(NamedTuple):
    """Room for a window of d cells, which are m tags at each of some lags."""

    is_aside: FlagVector  # (d,)
    order: IndexVector  # (d,), of the cells that are set aside
    factors: Matrix  # (d, d), a row of Cholesky's factor for each of those
    pulls: Matrix  # (2, d): the g that each had, over the root of its P; and its error
    remaining: (
        Matrices  # (4, depth + 1, d): each tag's P_JJ, and g; at present, at first, to solve, and whole
    )
    drops: Vector  # (m,)
    odds: Vector  # (m,)
    findings: Matrices  # (2, 2, m), of the two searches
    departures: Matrix  # (depth, m)
    windows: Matrices  # (3, r, d): some windows, the same with zeros for NaN, and their g

    @classmethod
    def of(cls, depth: int, tags: int, rows: int) -> "Search":
        width = depth * tags
        return cls(
            *(np.empty(width, np.bool_), np.empty(width, np.intp), np.empty((width, width))),
            *(np.empty((2, width)), np.empty((4, depth + 1, width)), np.empty(tags), np.empty(tags)),
            *(np.empty((2, 2, tags)), np.empty((depth, tags)), np.empty((3, rows, width))),
        )


@partial(entry, frees_interpreter=True)
def blame_rows(
    precision: Matrix,
    key: int,
    scaler: Matrix,
    fewest: int,
    batch: Batch,
    rows: IndexVector,
    own: IndexVector,
    search: Search,
    shares: Matrix,
    expected: Matrix,
) -> None:
    """Fills in the `shares` and `expected` values, (len(rows), m), at their `own` places."""
    tags, whole, step = len(search.drops), search.remaining[3], search.windows.shape[1]
    for lag in range(len(whole) - 1):
        for at in range(0, len(precision), tags):
            for tag in range(tags):
                whole[lag, at + tag] = precision[lag * tags + tag, at + tag]
    for start in range(0, len(own), step):
        places = own[start : start + step]
        windows, slopes = search.windows[0], search.windows[2]
        for at, place in enumerate(places):
            _window_of(batch, rows[place], scaler, search.departures, windows[at])
            for cell, value in enumerate(windows[at]):
                search.windows[1, at, cell] = 0.0 if np.isnan(value) else value
        multiply(search.windows[1][: len(places)], precision, slopes[: len(places)])
        for at, place in enumerate(places):
            if tags - count_missing(windows[at, :tags]) >= fewest:
                copy(slopes[at], whole[-1])
                _blame(precision, key, windows[at], search, shares[place], expected[place])
            for tag in range(tags):
                expected[place, tag] = scaler[0, tag] + expected[place, tag] * scaler[1, tag]
                if len(batch.offsets):
                    expected[place, tag] += batch.offsets[rows[place], tag]


@compiled
def _window_of(batch: Batch, row: int, scaler: Matrix, departures: Matrix, window: Vector) -> None:
    first = max(row + 1 - len(departures), 0)
    for at in range(first, row + 1):
        copy(batch.values[at], departures[at - first])
        if len(batch.offsets):
            _subtract(departures[at - first], 1.0, batch.offsets[at])
    make_window(departures, row - first, scaler, batch.breaks[first:], batch.past, window)


@compiled
def _blame(
    precision: Matrix, key: int, window: Vector, search: Search, shares: Vector, expected: Vector
) -> None:
    """The `expected` values are scaled."""
    tags, depth, best, other = len(shares), len(search.departures), search.findings[0], search.findings[1]
    # Chance alone rarely gives any of the tags a larger drop (Laurent and Massart's bound on χ²).
    surprise = np.log(10 * tags)
    chance = depth + 2 * np.sqrt(depth * surprise) + 2 * surprise
    first = int(np.intp(-1))  # a literal would compile `_search` twice
    missing = _begin(precision, key, window, search)
    gain, culprits = _search(precision, key, window, search, missing, chance, first, best)
    if culprits > 1:
        for tag in range(tags):
            if not np.isnan(window[tag]) and (first < 0 or abs(window[tag]) > abs(window[first])):
                first = tag
        is_new = first != search.order[missing]  # or else it would take the same course again
        if (
            is_new
            and _search(precision, key, window, search, missing, chance, first, other)[0] > gain + chance
        ):
            best = other
    total = 0.0
    for tag in range(tags):
        total += best[BLAME, tag]
    for tag in range(tags):
        shares[tag], expected[tag] = best[BLAME, tag] / total, best[EXPECTED, tag]


@compiled
def _begin(precision: Matrix, key: int, window: Vector, search: Search) -> int:
    """Sets the missing cells aside, with the lags of a tag that is missing now, and returns their number."""
    tags, count = len(search.drops), int(np.intp(0))
    _copy_rows(search.remaining[3], search.remaining[0])
    for cell in range(len(window) if count_missing(window) else 0):
        if np.isnan(window[cell]) or np.isnan(window[cell % tags]):
            _set_aside(precision, key, cell, count, search)
            count += 1
    _copy_rows(search.remaining[0], search.remaining[1])
    return count


@compiled
def _search(
    precision: Matrix,
    key: int,
    window: Vector,
    search: Search,
    count: int,
    chance: float,
    first: int,
    finding: Matrix,
) -> tuple[float, int]:
    """Returns the sum of the culprits' drops, each less `chance`, and their number.

    A `first` tag, unless it is −1, is set aside whatever its drop, and shares the blame evenly with the next.
    """
    blame, drops, odds, is_aside = finding[BLAME], search.drops, search.odds, search.is_aside
    tags, gain, total = len(drops), 0.0, 0.0
    _copy_rows(search.remaining[1], search.remaining[0])
    for cell in range(len(window)):
        is_aside[cell] = False
    for tag in range(tags):
        blame[tag] = 0.0
    for at in range(count):
        is_aside[search.order[at]] = True
    for step in range(MAX_CULPRITS):
        if key:
            _reconstruct_nonlinear(key, window, is_aside, drops, finding[EXPECTED])
        else:
            _reconstruct(window, search, count, finding[EXPECTED])
        is_forced, worst, suspects = first >= 0 and step == 0, -1, 0
        for tag in range(tags):
            suspects += not is_aside[tag]
            if is_aside[tag] or (is_forced and tag != first):
                drops[tag] = -np.inf
            elif worst < 0 or drops[tag] > drops[worst]:
                worst = tag
        weight, sum_of_odds = max(drops[worst], 1e-12), 0.0
        for tag in range(tags):  # so tags that the data cannot tell apart share alike
            odds[tag] = np.exp((drops[tag] - drops[worst]) / 2) if drops[worst] - drops[tag] < 100 else 0.0
            sum_of_odds += odds[tag]
        total += weight
        for tag in range(tags):
            blame[tag] += weight * odds[tag] / sum_of_odds
            if first >= 0 and step == 1:
                blame[tag] = total * (odds[tag] / sum_of_odds + (tag == first)) / 2
        if not (drops[worst] > chance or is_forced):
            return gain, step
        gain += drops[worst] - chance
        if suspects == 1 or step == MAX_CULPRITS - 1:
            break
        for cell in range(worst, len(window), tags):
            if not is_aside[cell]:
                _set_aside(precision, key, cell, count, search)
                count += 1
    return gain, step + 1


@compiled
def _set_aside(precision: Matrix, key: int, cell: int, count: int, search: Search) -> None:
    """After `count` others."""
    search.is_aside[cell], search.order[count] = True, cell
    if key:
        return
    factor, remaining, tags = search.factors[count], search.remaining[0], len(search.drops)
    copy(precision[cell], factor)
    for earlier in range(count):
        _subtract(factor, search.factors[earlier, cell], search.factors[earlier])
    inverse = 1 / np.sqrt(factor[cell])
    for j in range(len(factor)):
        factor[j] *= inverse
    search.pulls[0, count] = remaining[-1, cell] * inverse
    _subtract(remaining[-1], search.pulls[0, count], factor)
    for lag in range(len(remaining) - 1):
        for at in range(0, len(factor), tags):
            _subtract_products(remaining[lag, at : at + tags], factor[lag * tags :], factor[at:])


@compiled
def _reconstruct(window: Vector, search: Search, count: int, expected: Vector) -> None:
    """Each tag's drop and its newest value's estimate: for all tags together, from the oldest lag on."""
    tags, system, drops, ratios = len(expected), search.remaining[2], search.drops, search.odds
    _copy_rows(search.remaining[0], system)
    for tag in range(tags):
        drops[tag] = 0.0
    for lag in range(len(system) - 2, -1, -1):
        at = lag * tags
        slopes, pivots, is_aside = system[-1, at:], system[lag, at:], search.is_aside[at:]
        for tag in range(tags):
            pivots[tag] = 0.0 if is_aside[tag] else 1 / pivots[tag]
            drops[tag] += slopes[tag] ** 2 * pivots[tag]
        for newer in range(lag):
            couplings = system[newer, at:]
            for tag in range(tags):
                ratios[tag] = couplings[tag] * pivots[tag]
            _subtract_products(system[-1, newer * tags : (newer + 1) * tags], ratios, slopes)
            for to in range(0, at, tags):
                _subtract_products(system[newer, to : to + tags], ratios, system[lag, to:])
    for tag in range(tags):
        expected[tag] = window[tag] - system[-1, tag] * system[0, tag]
    errors, order = search.pulls[1], search.order
    for at in range(count - 1, -1, -1):  # the cells that are aside, by substituting back
        error, cell = search.pulls[0, at], order[at]
        for later in range(at + 1, count):
            error -= search.factors[at, order[later]] * errors[later]
        errors[at] = error / search.factors[at, cell]
        if cell < tags:
            expected[cell] = (0.0 if np.isnan(window[cell]) else window[cell]) - errors[at]


@allocating
def _reconstruct_nonlinear(
    key: int, window: Vector, is_aside: FlagVector, drops: Vector, expected: Vector
) -> None:
    with numba.objmode():
        _call_back(key, window, is_aside, drops, expected)


def _call_back(key: int, window: Vector, is_aside: FlagVector, drops: Vector, expected: Vector) -> None:
    drops[:], expected[:] = NONLINEAR[key].reconstruct(
        np.where(is_aside, np.nan, window).reshape(1, -1, len(drops))
    )


@compiled
def _copy_rows(source: Matrix, target: Matrix) -> None:
    copy(source.reshape(source.size), target.reshape(target.size))


@compiled
def _subtract(target: Vector, times: float, source: Vector) -> None:
    for j in range(len(target)):
        target[j] -= times * source[j]


@compiled
def _subtract_products(target: Vector, first: Vector, second: Vector) -> None:
    for j in range(len(target)):
        target[j] -= first[j] * second[j]
