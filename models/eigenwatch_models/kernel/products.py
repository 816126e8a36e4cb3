"""Multiplies a few rows by a model's weights.

BLAS rearranges the weights anew for each call, which for a block of rows takes longer than the arithmetic.
Here that is done once, into panels of eight columns (Goto and van de Geijn 2008). Each row's sums run in the
same order, however many rows there are.
"""

import numpy as np

from ..arrays import Floats
from ..compiling import Matrices, Matrix, Vector, compiled, inlined
from .lanes import LANES, add_product, load, store, zeros

TILE = 6  # rows whose sums stay in the processor's registers


def padded(width: int) -> int:
    return -(-width // LANES) * LANES


def panels_of(weights: Floats) -> Floats:
    """(height, width) → (panels, height, LANES), with zeros for the columns past the last."""
    height, width = weights.shape
    wide = np.zeros((height, padded(width)))
    wide[:, :width] = weights
    return np.ascontiguousarray(wide.reshape(height, padded(width) // LANES, LANES).swapaxes(0, 1))


@inlined
def panels_in(cells: Vector, at: int, height: int, width: int) -> Matrices:
    return cells[at : at + height * width].reshape((width // LANES, height, LANES))


@compiled
def project(rows: Matrix, panels: Matrices, product: Matrix) -> None:
    """The `product` has the panels' padded width. Rows may be longer than the panels are high."""
    for number in range(len(panels)):
        _times_panel(rows, panels[number], product, number * LANES)


@compiled
def multiply(rows: Matrix, matrix: Matrix, product: Matrix) -> None:
    """For a matrix that is not in panels. Its last eight columns may overlap those before."""
    width = matrix.shape[1]
    if width >= LANES:
        for column in range(0, width, LANES):
            first = min(column, width - LANES)
            _times_panel(rows, matrix[:, first:], product, first)
        return
    for row in range(len(rows)):
        for column in range(width):
            total = 0.0
            for j in range(len(matrix)):
                total += rows[row, j] * matrix[j, column]
            product[row, column] = total


@compiled
def _times_panel(rows: Matrix, panel: Matrix, product: Matrix, column: int) -> None:
    last = len(rows) - 1
    for a in range(0, len(rows), TILE):  # a short tile repeats its last row
        b, c, d, e, f = (
            min(a + 1, last),
            min(a + 2, last),
            min(a + 3, last),
            min(a + 4, last),
            min(a + 5, last),
        )
        row_a, row_b, row_c, row_d, row_e, row_f = rows[a], rows[b], rows[c], rows[d], rows[e], rows[f]
        sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = zeros()
        for j in range(len(panel)):
            weights = load(panel[j])
            sum_a, sum_b = add_product(sum_a, row_a[j], weights), add_product(sum_b, row_b[j], weights)
            sum_c, sum_d = add_product(sum_c, row_c[j], weights), add_product(sum_d, row_d[j], weights)
            sum_e, sum_f = add_product(sum_e, row_e[j], weights), add_product(sum_f, row_f[j], weights)
        for row, sums in ((a, sum_a), (b, sum_b), (c, sum_c), (d, sum_d), (e, sum_e), (f, sum_f)):
            store(sums, product[row, column:])
