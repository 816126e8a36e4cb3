"""Some rows against one mode: values → scaled samples → windows → statistics → smoothed ones."""

from typing import Any
from weakref import WeakValueDictionary

import numba
import numpy as np

from ..compiling import FlagVector, Matrices, Matrix, Vector, allocating, compiled
from ..preprocessing.scaling import MAX_DEVIATION
from .gaps import complete_start, complete_window, count_missing
from .lanes import LANES
from .layout import Plan, Tables, Work, copy, dot, matrix_in
from .products import panels_in, project
from .smoothing import smooth

LEAST_REMAINDER = 1e-4  # of a squared length; a smaller difference would have lost too many digits
NONLINEAR: WeakValueDictionary[int, Any] = WeakValueDictionary()  # statistics that measure in Python


@compiled
def measure(
    plan: Plan,
    tables: Tables,
    number: int,
    breaks: FlagVector,
    scorable: FlagVector,
    memory: Vector,
    work: Work,
) -> None:
    """From `work.departures` to this mode's `work.statistics` and `work.predictions`."""
    mode, count, tags = plan.modes[number], len(scorable), work.departures.shape[1]
    width, products = (mode.lags + 1) * tags, plan.products[number]
    windows = matrix_in(work.cells[0], 0, count, width)
    coordinates = matrix_in(work.cells[1], 0, count, products[0].width)
    statistics, factors = work.statistics[number, :count], work.factors
    past, averages = memory[mode.memory_at :][: width - tags], memory[mode.memory_at + width - tags :]
    for row in range(count):
        make_window(work.departures, row, plan.scalers[number], breaks, past, windows[row])
    copy(windows[-1], past)

    for row in range(count):
        for s in range(len(products)):
            factors[row, s] = 1.0 if scorable[row] else np.nan
        window = windows[row]
        missing = count_missing(window) if scorable[row] and not mode.key else 0
        if missing and missing % tags == 0 and count_missing(window[width - missing :]) == missing:
            complete_start(window, tags, missing, tables.starts[mode.starts_at :], factors[row])
        elif missing:
            complete_window(window, tags, number, tables.gaps[mode.gaps_at :], work.gaps, factors[row])
    if mode.key:
        _measure_nonlinear(mode.key, windows, scorable, statistics, coordinates)
    else:
        for s in range(len(products)):
            product = products[s]
            weights = panels_in(plan.weights, product.at, product.height, product.width)
            projected = matrix_in(work.cells[2 if s else 1], 0, count, product.width)
            project(windows, weights, projected)
            for row in range(count):
                length = dot(projected[row], projected[row])
                if product.is_complement:
                    length = _remainder(windows[row], weights, projected[row], length)
                statistics[row, s] = length * factors[row, s]

    outputs = work.predictions.shape[2]
    if outputs:
        _predict(
            windows, matrix_in(plan.weights, mode.regression_at, outputs, width + 1), work.predictions[number]
        )
    if mode.half_life:
        axes = panels_in(plan.weights, mode.axes_at, mode.averaged, mode.axes)
        level, along = (
            averages[: len(products) + mode.averaged],
            matrix_in(work.cells[2], 0, count, mode.axes),
        )
        smooth(statistics, coordinates, breaks, mode.half_life, plan.smoothers[number], axes, level, along)


@compiled
def make_window(
    values: Matrix, row: int, scaler: Matrix, breaks: FlagVector, past: Vector, window: Vector
) -> None:
    """The row and those before it, scaled, and then the `past`. What lies before a break is missing."""
    centre, gain = scaler[0], scaler[2]
    for at in range(0, len(window), len(centre)):
        if row < 0:
            copy(past, window[at:])
            return
        sample, readings = window[at:], values[row]
        for j in range(len(centre)):
            z = (readings[j] - centre[j]) * gain[j]
            sample[j] = MAX_DEVIATION if z > MAX_DEVIATION else -MAX_DEVIATION if z < -MAX_DEVIATION else z
        if len(breaks) and breaks[row]:
            for j in range(len(centre), len(sample)):
                sample[j] = np.nan
            return
        row -= 1


@compiled
def _remainder(window: Vector, directions: Matrices, along: Vector, length: float) -> float:
    """The squared length of what the orthonormal `directions`, in panels, leave of a window."""
    cells = window[: directions.shape[1]]
    whole = dot(cells, cells)
    if whole - length >= LEAST_REMAINDER * whole:
        return whole - length
    remainder = 0.0
    for j in range(len(cells)):
        left = cells[j]
        for panel in range(len(directions)):
            left -= dot(directions[panel, j], along[panel * LANES :])
        remainder += left**2
    return remainder


@compiled
def _predict(windows: Matrix, regression: Matrix, predictions: Matrix) -> None:
    for row in range(len(windows)):
        for output in range(len(regression)):
            predictions[row, output] = dot(windows[row], regression[output]) + regression[output, -1]


@allocating
def _measure_nonlinear(
    key: int, windows: Matrix, scorable: FlagVector, statistics: Matrix, coordinates: Matrix
) -> None:
    with numba.objmode():
        _call_back(key, windows, scorable, statistics, coordinates)


def _call_back(
    key: int, windows: Matrix, scorable: FlagVector, statistics: Matrix, coordinates: Matrix
) -> None:
    statistics[:] = np.nan
    windows[scorable], statistics[scorable], coordinates[scorable] = NONLINEAR[key].complete(
        windows[scorable]
    )
