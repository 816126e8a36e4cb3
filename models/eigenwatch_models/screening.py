"""Decides which tags and cells of a training table can be learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Floats
from .error_codes import ROUNDING, without_error_codes
from .errors import ModelError
from .options import MIN_ROWS
from .scaling import LEAST_PRESENT, Scaler
from .shutdowns import find_shutdowns

MIN_SPARSE_READINGS = 10


@dataclass(frozen=True, eq=False)
class Screened:
    tags: tuple[str, ...]
    scaler: Scaler
    scaled: Floats  # (n, len(tags)), NaN where missing
    dropped_tags: dict[str, str]
    warnings: list[str]
    shutdowns: list[tuple[int, int]]  # half-open ranges of rows, which are blank in `scaled`


def screen(
    values: Floats, tags: Sequence[str], *, sparse: bool = False, skip_shutdowns: bool = False
) -> Screened:
    """Drop empty and constant tags, blank impossible cells, and autoscale the rest.

    With `sparse`, a tag needs only a few values, and it is for the caller to mind if none is left.
    """
    rows = int((~np.isnan(values)).any(axis=1).sum())
    if not sparse:
        require_rows(rows, "rows with values")
    cleaned = without_error_codes(values)
    blanked = np.isnan(cleaned).sum(axis=0) - np.isnan(values).sum(axis=0)
    shutdowns = find_shutdowns(cleaned) if skip_shutdowns else []
    for start, stop in shutdowns:
        rows -= int((~np.isnan(values[start:stop])).any(axis=1).sum())
        cleaned[start:stop] = np.nan
    least = MIN_SPARSE_READINGS if sparse else LEAST_PRESENT * rows
    scaled = np.empty(values.shape)
    kept: list[str] = []
    means, scales, warnings = [], [], []
    dropped_tags = {}
    for tag, column, wild in zip(tags, cleaned.T, blanked, strict=True):
        readings = column[~np.isnan(column)]
        if wild:
            warnings.append(f"{tag}: {wild} of its values are far outside its range and count as missing.")
        if reason := _reason_to_drop(readings, len(values) if sparse else rows, least):
            dropped_tags[tag] = reason
            continue
        means.append(readings.mean())
        scales.append(readings.std(ddof=1))
        scaled[:, len(kept)] = (column - means[-1]) / scales[-1]
        kept.append(tag)
    if not (kept or sparse):
        raise ModelError("Every tag is constant or mostly missing; train on a period when the unit runs.")
    scaler = Scaler(np.array(means), np.array(scales))
    return Screened(tuple(kept), scaler, scaled[:, : len(kept)], dropped_tags, warnings, shutdowns)


def require_rows(rows: int, kind: str) -> None:
    if rows < MIN_ROWS:
        raise ModelError(f"Too few {kind}: {rows}. Train on at least {MIN_ROWS} rows, and better hundreds.")


def _reason_to_drop(readings: Floats, rows: int, least: float) -> str | None:
    if not len(readings):
        return "no values: missing in every row"
    if len(readings) < least:
        return f"mostly missing: values in {len(readings)} of {rows} rows"
    if readings.std() <= ROUNDING * abs(readings[0]):
        return f"constant at {readings[0]:zg}"
    return None
