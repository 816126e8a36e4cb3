"""Scores windows with missing cells M, which get the estimates −C P_MO u_O, where C = (P_MM)⁻¹.

Estimates are tamer than readings: a filled window has covariance Σ − C, so its statistic u A uᵀ has mean
tr(A(Σ − C)) and variance 2 tr((A(Σ − C))²). A factor makes up for that.

A detector's table of gaps has, one after another: the precision of a sample, (m, m), and of a window, P;
then for each statistic A, AΣA and the four `MOMENTS`. Its smaller table of starts is for the windows after
a break, which lack their oldest sample, their oldest two, and so on. Each has its −P_OM C, and its factors.
"""

import numpy as np

from ..compiling import IndexMatrix, IndexVector, Matrices, Matrix, Vector, allocating, compiled, entry
from .layout import Gaps, copy, dot, matrix_in
from .products import multiply

# The mean and variance on complete windows, the share of that variance left by smoothing, and the normal
# deviate of the limit.
MOMENTS = 4
MAX_CORRECTION = 10.0  # a statistic that has lost nearly all its evidence is not blown up from what remains
FEW = 48  # cells, up to which plain loops invert faster than LAPACK
TINY = 1e-30


class NoStartsError(Exception):
    """The loop asks for the table of starts."""


class NoGapsError(Exception):
    """Likewise for the table of gaps."""


@compiled
def count_missing(cells: Vector) -> int:
    count = 0
    for j in range(len(cells)):
        count += np.isnan(cells[j])
    return count


@compiled
def complete_sample(sample: Vector, tables: Vector, gaps: Gaps) -> None:
    columns = _open(sample, tables, gaps.columns)
    precision = matrix_in(tables, 0, len(sample), len(sample))
    covariance = matrix_in(gaps.squares[0], 0, columns, columns)
    error_covariance(precision, gaps.columns, covariance)
    _fill(sample, precision, gaps.columns, covariance, gaps.slopes)


@compiled
def complete_start(window: Vector, tags: int, size: int, tables: Vector, factors: Vector) -> None:
    """Fills a window that lacks just its last `size` cells, and sets the `factors`, (k,)."""
    if not len(tables):
        raise NoStartsError
    at, known = 0, len(window) - size
    for smaller in range(tags, size, tags):
        at += (len(window) - smaller) * smaller + len(factors)
    multiply(
        matrix_in(window, 0, 1, known), matrix_in(tables, at, known, size), matrix_in(window, known, 1, size)
    )
    copy(tables[at + known * size :], factors)


@compiled
def complete_window(
    window: Vector, tags: int, mode: int, tables: Vector, gaps: Gaps, factors: Vector
) -> None:
    """Likewise whatever it lacks. A dead sensor gives the same gap many times."""
    size, width = _open(window, tables, gaps.columns), len(window)
    precision, forms = matrix_in(tables, tags**2, width, width), tables[tags**2 + width**2 :]
    samples = (size - 1) // tags
    at = tags**2 * samples * (samples + 1) * (2 * samples + 1) // 6  # past the room for smaller gaps
    slot = mode * (len(gaps.columns) // tags) + samples
    covariance, known = matrix_in(gaps.covariances[mode], at, size, size), gaps.factors[slot]
    if _is_new(gaps.columns[:size], gaps.known[slot]):
        error_covariance(precision, gaps.columns, covariance)
        _correct(forms, width, gaps.columns, covariance, gaps.squares, known)
    _fill(window, precision, gaps.columns, covariance, gaps.slopes)
    copy(known, factors)


@entry
def correct_each(
    forms: Vector, width: int, columns: IndexMatrix, covariances: Matrices, squares: Matrix, factors: Matrix
) -> None:
    """The `factors`, (g, k), of g gaps; `forms` are the tables from the first A on."""
    for gap in range(len(columns)):
        _correct(forms, width, columns[gap], covariances[gap], squares, factors[gap])


@compiled
def _open(cells: Vector, tables: Vector, columns: IndexVector) -> int:
    """Lists the missing cells in `columns`, and sets them to zero."""
    if not len(tables):
        raise NoGapsError
    size = 0
    for j in range(len(cells)):  # without a branch, which would be mispredicted at each
        columns[size] = j
        size += np.isnan(cells[j])
    for i in range(size):
        cells[columns[i]] = 0.0
    return size


@compiled
def _is_new(columns: IndexVector, known: IndexVector) -> bool:
    """Whether they differ from the `known` ones, which they then replace."""
    is_new, known[0] = known[0] != len(columns), len(columns)
    for i in range(len(columns)):
        is_new |= known[1 + i] != columns[i]
        known[1 + i] = columns[i]
    return bool(is_new)


@compiled
def _pick(matrix: Matrix, columns: IndexVector, block: Matrix) -> None:
    """Of a symmetric matrix, half of which thus stays out of the processor's cache."""
    for i in range(len(block)):
        row = matrix[columns[i]]
        for j in range(i + 1):
            block[i, j] = block[j, i] = row[np.uintp(columns[j])]


@compiled
def error_covariance(precision: Matrix, columns: IndexVector, covariance: Matrix) -> None:
    """By Gauss and Jordan, which needs no pivoting for a precision."""
    _pick(precision, columns, covariance)
    size = len(covariance)
    if size > FEW:
        _invert_large(covariance)
        return
    for i in range(size):
        inverse, covariance[i, i] = 1 / covariance[i, i], 1.0
        for j in range(size):
            covariance[i, j] *= inverse
        for other in range(size):
            if other != i:
                share, covariance[other, i] = covariance[other, i], 0.0
                for j in range(size):
                    covariance[other, j] -= share * covariance[i, j]


@allocating
def _invert_large(matrix: Matrix) -> None:
    inverse = np.linalg.inv(matrix)
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            matrix[i, j] = inverse[i, j]


@compiled
def _fill(cells: Vector, precision: Matrix, columns: IndexVector, covariance: Matrix, slopes: Vector) -> None:
    for i in range(len(covariance)):
        slopes[i] = dot(cells, precision[columns[i]])
    for i in range(len(covariance)):
        cells[columns[i]] = -dot(covariance[i], slopes)


@compiled
def _correct(
    forms: Vector, width: int, columns: IndexVector, covariance: Matrix, squares: Matrix, factors: Vector
) -> None:
    """The factors that keep the false-alarm rate of filled windows at that of complete ones."""
    size = len(covariance)
    block, lost = matrix_in(squares[0], 0, size, size), matrix_in(squares[1], 0, size, size)
    for s in range(len(factors)):
        own = forms[s * (2 * width**2 + MOMENTS) :]
        _pick(matrix_in(own, 0, width, width), columns, block)
        multiply(block, covariance, lost)
        _pick(matrix_in(own, width**2, width, width), columns, block)
        lost_mean = lost_variance = 0.0
        for i in range(size):
            lost_mean += lost[i, i]
            for j in range(size):
                lost_variance += 4 * block[i, j] * covariance[i, j] - 2 * lost[i, j] * lost[j, i]
        moments = own[2 * width**2 :]
        factor = _quantile(moments, 0.0, 0.0) / _quantile(moments, lost_mean, lost_variance)
        factors[s] = min(max(factor, 1.0), MAX_CORRECTION)


@compiled
def _quantile(moments: Vector, lost_mean: float, lost_variance: float) -> float:
    """Near the limit of a scaled χ² with the moments that are left, after smoothing (Wilson and Hilferty)."""
    mean = max(moments[0] - lost_mean, TINY)
    # 2 / (9 × degrees of freedom); there is at least one, whatever rounding says.
    skew = min(max((moments[1] - lost_variance) / mean**2, 0.0), 2.0) * moments[2] / 9
    return float(mean * (1 - skew + moments[3] * np.sqrt(skew)) ** 3)
