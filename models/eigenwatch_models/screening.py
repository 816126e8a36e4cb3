"""Decides which tags and cells of a training table can be learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Floats
from .errors import ModelError
from .options import MIN_ROWS
from .scaling import LEAST_PRESENT, Scaler

LARGEST_READING = 1e140  # sums of squares of anything larger may overflow
WILD_SPANS = 100  # a cell this many times the tag's usual span outside that span is an error code
MIN_SPARSE_READINGS = 10
ROUNDING = 1e-12  # a spread this small, relative to the value, is floating-point noise


@dataclass(frozen=True, eq=False)
class Screened:
    tags: tuple[str, ...]
    scaler: Scaler
    scaled: Floats  # (n, len(tags)), NaN where missing
    dropped_tags: dict[str, str]
    warnings: list[str]


def screen(values: Floats, tags: Sequence[str], *, sparse: bool = False) -> Screened:
    """Drop empty and constant tags, blank impossible cells, and autoscale the rest.

    With `sparse`, a tag needs only a few values, and it is for the caller to mind if none is left.
    """
    rows = int((~np.isnan(values)).any(axis=1).sum())
    if not sparse:
        require_rows(rows, "rows with values")
    least = MIN_SPARSE_READINGS if sparse else LEAST_PRESENT * rows
    scaled = np.empty(values.shape)
    kept: list[str] = []
    means, scales, warnings = [], [], []
    dropped_tags = {}
    for tag, given in zip(tags, values.T, strict=True):
        column, wild = _without_wild_cells(given)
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
    return Screened(tuple(kept), scaler, scaled[:, : len(kept)], dropped_tags, warnings)


def require_rows(rows: int, kind: str) -> None:
    if rows < MIN_ROWS:
        raise ModelError(f"Too few {kind}: {rows}. Train on at least {MIN_ROWS} rows, and better hundreds.")


def _without_wild_cells(given: Floats) -> tuple[Floats, int]:
    column = given.copy()
    wild = np.abs(column) > LARGEST_READING
    readings = np.sort(column[~(wild | np.isnan(column))])
    if len(readings) >= MIN_ROWS:
        edge = max(1, len(readings) // 100)
        low, high = readings[edge], readings[-1 - edge]
        # A tag that rarely leaves one value, such as a standby pump, has no span to judge by.
        if high - low > ROUNDING * abs(high):
            margin = WILD_SPANS * (high - low)
            wild |= (column < low - margin) | (column > high + margin)
    column[wild] = np.nan
    return column, int(wild.sum())


def _reason_to_drop(readings: Floats, rows: int, least: float) -> str | None:
    if not len(readings):
        return "no values: missing in every row"
    if len(readings) < least:
        return f"mostly missing: values in {len(readings)} of {rows} rows"
    if readings.std() <= ROUNDING * abs(readings[0]):
        return f"constant at {readings[0]:zg}"
    return None
