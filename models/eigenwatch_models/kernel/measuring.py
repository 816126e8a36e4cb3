"""Some rows against one mode: values → scaled samples → windows → statistics → smoothed ones."""

from typing import Any
from weakref import WeakValueDictionary

import numba
import numpy as np

from ..compiling import FlagVector, Matrix, Vector, allocating, compiled
from ..preprocessing.scaling import MAX_DEVIATION
from .gaps import complete_window, count_missing
from .layout import Plan, Work, copy, dot, matrix_in, multiply
from .smoothing import smooth

LEAST_REMAINDER = 1e-4  # of a squared length; a smaller difference would have lost too many digits
NONLINEAR: WeakValueDictionary[int, Any] = WeakValueDictionary()  # statistics that measure in Python


@compiled
def measure(
    plan: Plan,
    tables: Vector,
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
    coordinates = matrix_in(work.cells[2], 0, count, products[0].width)
    statistics, factors = work.statistics[number, :count], work.factors
    past, averages = memory[mode.memory_at :][: width - tags], memory[mode.memory_at + width - tags :]
    _make_windows(work.departures, plan.scalers[number], breaks, past, windows)

    for row in range(count):
        for s in range(len(products)):
            factors[row, s] = 1.0 if scorable[row] else np.nan
        if scorable[row] and not mode.key and count_missing(windows[row]):
            complete_window(windows[row], tags, number, tables[mode.tables_at :], work.gaps, factors[row])
    if mode.key:
        _measure_nonlinear(mode.key, windows, scorable, statistics, coordinates)
    else:
        for s in range(len(products)):
            product = products[s]
            weights = matrix_in(plan.weights, product.at, product.height, product.width)
            projected = matrix_in(work.cells[3 if s else 2], 0, count, product.width)
            _project(windows, weights, work.cells[1], projected)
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
        axes = matrix_in(plan.weights, mode.axes_at, mode.averaged, mode.axes)
        level, along = (
            averages[: len(products) + mode.averaged],
            matrix_in(work.cells[3], 0, count, mode.axes),
        )
        smooth(statistics, coordinates, breaks, mode.half_life, plan.smoothers[number], axes, level, along)


@compiled
def _make_windows(values: Matrix, scaler: Matrix, breaks: FlagVector, past: Vector, windows: Matrix) -> None:
    """Each is a scaled sample and the `past`, which moves on. What lies before a break is missing."""
    centre, gain = scaler[0], scaler[2]
    for row in range(len(windows)):
        window, readings = windows[row], values[row]
        if len(breaks) and breaks[row]:
            for j in range(len(past)):
                past[j] = np.nan
        for j in range(len(centre)):
            z = (readings[j] - centre[j]) * gain[j]
            window[j] = MAX_DEVIATION if z > MAX_DEVIATION else -MAX_DEVIATION if z < -MAX_DEVIATION else z
        copy(past, window[len(centre) :])
        copy(window, past)


@compiled
def _project(windows: Matrix, weights: Matrix, room: Vector, projected: Matrix) -> None:
    """The weights may end before the oldest lags."""
    leading = windows
    if len(weights) < windows.shape[1]:
        leading = matrix_in(room, 0, len(windows), len(weights))
        for row in range(len(windows)):
            copy(windows[row], leading[row])
    if weights.size:
        multiply(leading, weights, projected)


@compiled
def _remainder(window: Vector, directions: Matrix, along: Vector, length: float) -> float:
    """The squared length of what the orthonormal `directions` leave of a window."""
    cells = window[: len(directions)]
    whole = dot(cells, cells)
    if whole - length >= LEAST_REMAINDER * whole:
        return whole - length
    remainder = 0.0
    for j in range(len(cells)):
        remainder += (cells[j] - dot(directions[j], along)) ** 2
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
