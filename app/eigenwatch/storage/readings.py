"""A chunk's values as bytes, in half the room where that loses nothing: the disk sets the pace of ingest.

Instruments report a few decimal digits, or single precision. Either fits 32 bits, and is used only if
every value of the chunk comes back exactly.
"""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from eigenwatch.storage.packing import pack, unpack
from eigenwatch.tables.table import Floats

_WORTHWHILE = 2**13  # values
_MISSING = -(2**31)
_SAMPLE_ROWS = 4
_POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # all exact


class _Readings(Struct, omit_defaults=True):
    tags: tuple[str, ...]
    values: NDArray[Any]  # (n, m); float64, float32, or int32 to divide by `scales`
    scales: Floats | None = None  # (m,) powers of ten

    def restored(self) -> Floats:
        if self.scales is None:
            return self.values.astype(np.float64, copy=False)
        values: Floats = self.values / self.scales
        values[self.values == _MISSING] = np.nan
        return values


def pack_readings(tags: tuple[str, ...], values: Floats) -> bytes:
    if values.size >= _WORTHWHILE:
        with np.errstate(all="ignore"):
            for narrow in (_decimal, _single):
                # A few rows first, so that data which does not fit costs next to nothing.
                if narrow(values[:_SAMPLE_ROWS]) and (narrowed := narrow(values)):
                    return pack(_Readings(tags, *narrowed))
    return pack(_Readings(tags, values))


def unpack_readings(data: bytes) -> tuple[tuple[str, ...], Floats]:
    readings = unpack(data, _Readings)
    return readings.tags, readings.restored()


def _decimal(values: Floats) -> tuple[NDArray[np.int32], Floats] | None:
    """Nine digits, placed by each tag's largest value. Division rounds as reading the digits would."""
    largest = np.fmax.reduce(np.abs(values), axis=0, initial=1e-12)
    if largest.max() >= 2e9:
        return None
    scales = _POWERS_OF_TEN[np.log10(2e9 / largest).astype(np.intp)]
    digits = values * scales
    np.rint(digits, out=digits)
    if not _all_but_missing(digits / scales == values, values):
        return None
    return np.fmax(digits, _MISSING, out=digits).astype(np.int32), scales


def _single(values: Floats) -> tuple[NDArray[np.float32], None] | None:
    narrowed = values.astype(np.float32)
    return (narrowed, None) if _all_but_missing(narrowed == values, values) else None


def _all_but_missing(exact: NDArray[np.bool_], values: Floats) -> bool:
    return bool(exact.all() or np.isnan(values[~exact]).all())
