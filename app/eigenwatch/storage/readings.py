"""A chunk's values as bytes, in as little room as loses nothing.

Instruments report a few decimal digits, or single precision, which fit 16 or 32 bits. Each value is restored
and compared as it is packed, and one that does not come back exactly is kept whole beside the others.
"""

import math
from typing import Annotated, Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from eigenwatch.domain.compiling import DenseMatrix, compiled
from eigenwatch.domain.table import Flags, Floats, Indices
from eigenwatch.storage.packing import pack, unpack

DenseVector = Annotated[Floats, {"layout": "C"}]

_WORTHWHILE = 2**11  # values
_SAMPLE_ROWS = 4
_MOST_EXCEPTIONS = 1 / 8  # of the values; each takes 12 bytes
_POWERS_OF_TEN = np.array([float(10**power) for power in range(16)])  # all exact
_MISSING = {2: -(2**15), 4: -(2**31)}  # by the bytes of an integer


class _Readings(Struct, omit_defaults=True):
    """With `scales`, a reading is (value + origin) / scale. Division rounds as reading the digits would."""

    tags: tuple[str, ...]
    values: NDArray[Any]  # (n, m)
    scales: Floats | None = None  # (m,) powers of ten, or (1,) for all
    origins: Floats | None = None  # (m,) whole numbers
    exceptions: Floats | None = None  # (e,)
    exceptions_at: NDArray[np.int32] | None = None  # (e,) positions among all the values, row after row
    sparse: bool = False  # `values` is (n, 0), and all is missing but the exceptions

    def take(self, rows: Indices) -> "_Readings":
        """Some ascending rows, still packed."""
        taken = replace(self, values=self.values[rows])
        if self.exceptions is not None and self.exceptions_at is not None:
            own_rows, columns = np.divmod(self.exceptions_at, len(self.tags))
            places = np.full(len(self.values), -1, np.int32)
            places[rows] = np.arange(len(rows))
            kept = (moved := places[own_rows]) >= 0
            taken.exceptions, taken.exceptions_at = (
                self.exceptions[kept],
                (moved * len(self.tags) + columns)[kept],
            )
        return taken

    def restored(self) -> Floats:
        readings = self.values.astype(np.float64, copy=False)
        if self.sparse:
            readings = np.full((len(readings), len(self.tags)), np.nan)
        if self.scales is not None:
            if self.origins is not None:
                readings += self.origins
            readings /= self.scales
            if np.count_nonzero(missing := self.values == _MISSING[self.values.itemsize]):
                readings[missing] = np.nan
        if self.exceptions is not None and self.exceptions_at is not None:
            readings.put(self.exceptions_at, self.exceptions)
        return readings


def pack_readings(tags: tuple[str, ...], values: Floats) -> bytes:
    if values.size < _WORTHWHILE:
        return pack(_Readings(tags, values))
    values = np.ascontiguousarray(values)
    sample = values[:: -(-len(values) // _SAMPLE_ROWS)].copy()
    if _few(~np.isnan(sample[-1])) and _few(present := ~np.isnan(values)):
        return _with_exceptions(_Readings(tags, values[:, :0], sparse=True), values, np.flatnonzero(present))
    for kind in (np.int16, np.int32):
        missing = _MISSING[kind().itemsize]
        scales, origins = _place(sample, kind is np.int16)
        if (found := _digits(values, scales, origins, missing)) is not None:
            digits, inexact = found
            return _with_exceptions(
                _Readings(tags, digits.astype(kind, copy=False), scales, origins), values, inexact
            )
    with np.errstate(all="ignore"):
        if _few(_lost_in_single(sample)) and _few(lost := _lost_in_single(values)):
            return _with_exceptions(_Readings(tags, values.astype(np.float32)), values, np.flatnonzero(lost))
    return pack(_Readings(tags, values))


def unpack_readings(data: bytes, rows: Indices | None = None) -> tuple[tuple[str, ...], Floats]:
    """The tags, and the values of all rows or of some."""
    readings = unpack(data, _Readings)
    return readings.tags, (readings if rows is None else readings.take(rows)).restored()


def _few(exceptions: Flags) -> bool:
    return bool(np.count_nonzero(exceptions) <= _MOST_EXCEPTIONS * exceptions.size)


def _lost_in_single(values: Floats) -> Flags:
    """False where a value is missing."""
    return np.abs(values.astype(np.float32) - values) > 0


def _with_exceptions(readings: _Readings, values: Floats, at: Indices) -> bytes:
    if len(at):
        readings.exceptions, readings.exceptions_at = values.take(at), at.astype(np.int32)
    return pack(readings)


@compiled
def _place(sample: DenseMatrix, is_short: bool) -> tuple[Floats, Floats]:
    """Each tag's scale and origin, from a few rows.

    Short digits have the fewest decimals that these rows need. Long ones are nine, placed by the largest
    value, as other rows may have more decimals than these.
    """
    scales, origins = np.ones(sample.shape[1]), np.zeros(sample.shape[1])
    for tag in range(sample.shape[1]):
        for scale in _POWERS_OF_TEN:
            is_exact, fits = True, True
            for value in sample[:, tag]:
                is_exact &= not abs(np.rint(value * scale) / scale - value) > 0
                fits &= not abs(value) * scale > 1e9
            if is_exact if is_short else fits:
                scales[tag] = scale
                if is_short:
                    break
        for value in sample[:, tag]:
            if abs(value) * scales[tag] < 2.0**53:
                origins[tag] = np.rint(value * scales[tag])
    return scales, origins


@compiled
def _digits(
    values: DenseMatrix, scales: DenseVector, origins: DenseVector, missing: int
) -> tuple[NDArray[np.int32], Indices] | None:
    """`missing` stands for what is missing or does not come back; the positions are those of the latter.

    It gives up, with None, as soon as too many have not: data that does not fit costs next to nothing.
    """
    digits, inexact, width = np.empty(values.shape, np.int32), 0, values.shape[1]
    positions = np.empty(int(_MOST_EXCEPTIONS * values.size) + 1, np.intp)
    for row in range(len(values)):
        listed = inexact
        for tag in range(width):
            value = values[row, tag]
            whole = np.rint(value * scales[tag]) + 0.0  # as it will be restored, where a zero has no sign
            own = whole - origins[tag]
            is_same = ((own + origins[tag]) / scales[tag] == value) & (
                math.copysign(1.0, whole) == math.copysign(1.0, value)
            )
            is_kept = is_same & (abs(own) < -missing)
            digits[row, tag] = np.int32(own if is_kept else float(missing))
            inexact += (not is_kept) & (value == value)
        if inexact > _MOST_EXCEPTIONS * width * min(len(values), row + 4 * _SAMPLE_ROWS):
            return None
        for tag in range(width if inexact > listed else 0):
            if digits[row, tag] == missing and not np.isnan(values[row, tag]):
                positions[listed], listed = row * width + tag, listed + 1
    return digits, positions[:inexact]
