"""A chunk's values as bytes, in as little room as loses nothing.

Instruments report a few decimal digits, or single precision, which fit 16 or 32 bits. Each value is restored
and compared as it is packed, and one that does not come back exactly is kept whole beside the others.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from eigenwatch.domain.table import Flags, Floats, Indices
from eigenwatch.storage.packing import pack, unpack

_WORTHWHILE = 2**13  # values
_SAMPLE_ROWS = 4
_MOST_EXCEPTIONS = 1 / 8  # of the values; each takes 12 bytes
_POWERS_OF_TEN = np.array([float(10**power) for power in range(16)])  # all exact
_MISSING = {2: -(2**15), 4: -(2**31)}  # by the bytes of an integer


class _Readings(Struct, omit_defaults=True):
    """With `scales`, a reading is (value + origin) / scale. Division rounds as reading the digits would."""

    tags: tuple[str, ...]
    values: NDArray[Any]  # (n, m)
    scales: Floats | None = None  # (m,) powers of ten; (1,) if all are the same, which is quicker
    origins: Floats | None = None  # (m,) whole numbers
    exceptions: Floats | None = None  # (e,)
    exceptions_at: NDArray[np.int32] | None = None  # (e,) positions among all the values, row after row
    sparse: bool = False  # `values` is (n, 0), and all is missing but the exceptions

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
    if values.size >= _WORTHWHILE:
        sample = values[:: -(-len(values) // _SAMPLE_ROWS)]
        if _few(~np.isnan(sample[-1])) and _few(present := ~np.isnan(values)):
            at = np.flatnonzero(present).astype(np.int32)
            return pack(_Readings(tags, values[:, :0], None, None, values.take(at), at, sparse=True))
        with np.errstate(all="ignore"):
            for form in _forms(tags, sample):
                if narrowed := _narrowed(form, values):
                    return pack(narrowed)
    return pack(_Readings(tags, values))


def unpack_readings(data: bytes) -> tuple[tuple[str, ...], Floats]:
    readings = unpack(data, _Readings)
    return readings.tags, readings.restored()


def _forms(tags: tuple[str, ...], sample: Floats) -> Iterator[_Readings]:
    """Those that suit a few rows, narrowest first; so data that fits none costs next to nothing."""
    for kind, decimals_for in ((np.int16, _fewest_decimals), (np.int32, _most_decimals)):
        decimals = decimals_for(sample)
        scales = _POWERS_OF_TEN[decimals if np.count_nonzero(decimals - decimals[0]) else decimals[:1]]
        digits = np.rint(sample * scales)
        origins = np.fmax.reduce(digits, initial=-(2.0**53))
        if _few(_differ(digits / scales, sample) | (digits - origins <= _MISSING[kind().itemsize])):
            yield _Readings(tags, np.empty(0, kind), scales, origins)
    if _few(_differ(sample.astype(np.float32), sample)):
        yield _Readings(tags, np.empty(0, np.float32))


def _fewest_decimals(sample: Floats) -> Indices:
    powers = _POWERS_OF_TEN[:, None, None]
    inexact = _differ(np.rint(sample * powers) / powers, sample)  # (powers, rows, m)
    decimals: Indices = np.logical_or.reduce(inexact, axis=1).argmin(axis=0)
    return decimals


def _most_decimals(sample: Floats) -> Indices:
    """Nine digits, placed by each tag's largest value; other rows may have more decimals than these."""
    largest = np.fmax.reduce(np.abs(sample), initial=0.0).clip(1e9 / _POWERS_OF_TEN[-1], 1e9)
    decimals: Indices = np.log10(1e9 / largest).astype(np.intp)
    return decimals


def _differ(restored: NDArray[np.floating[Any]], values: Floats) -> Flags:
    """False where a value is missing."""
    return np.abs(restored - values) > 0


def _few(exceptions: Flags) -> bool:
    return bool(np.count_nonzero(exceptions) <= _MOST_EXCEPTIONS * exceptions.size)


def _narrowed(form: _Readings, values: Floats) -> _Readings | None:
    """The values in this form, unless too many would be exceptions."""
    numbers = values
    if form.scales is not None and form.origins is not None:
        numbers = values * form.scales
        numbers -= form.origins
        np.rint(numbers, out=numbers)
    narrowed = replace(form, values=numbers.astype(form.values.dtype, order="C"))
    differs = narrowed.restored().view(np.int64) != values.view(np.int64)  # bits, for the sign of a zero
    if not np.count_nonzero(differs):
        return narrowed
    missing = np.isnan(values)
    narrowed.values[missing] = np.nan if form.scales is None else _MISSING[narrowed.values.itemsize]
    if not _few(differs := differs & ~missing):
        return None
    at = np.flatnonzero(differs).astype(np.int32)
    return replace(narrowed, exceptions=values.take(at), exceptions_at=at)
