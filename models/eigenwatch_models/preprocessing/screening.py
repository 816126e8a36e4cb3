"""Decides which tags and cells of a training table can be learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Flags, Floats, Indices
from ..errors import ModelError
from ..options import MIN_ROWS
from .cleaning import ROUNDING
from .scaling import LEAST_PRESENT, Scaler
from .training_set import MIN_VARIANCE

MIN_SPARSE_READINGS = 10
RARE_ZERO = 0.01  # of the rows; a more common zero is within the tag's 1–99% span


@dataclass(frozen=True, eq=False)
class Screened:
    tags: tuple[str, ...]
    scaler: Scaler
    scaled: Floats  # (n, len(tags)), NaN where missing
    dropped_tags: dict[str, str]
    warnings: list[str]
    rest_at_zero: list[str]  # the tags for which a zero is no dropout


def screen(
    values: Floats,
    cleaned: Floats,
    tags: Sequence[str],
    sparse: bool = False,
) -> Screened:
    """Drop empty and constant tags, and autoscale the rest. With `sparse`, a tag needs only a few values.

    `cleaned` is what the cleaner has left of the `values`. It is overwritten.
    """
    given = ~np.isnan(values)
    used = np.any(given, axis=1)
    missing = np.isnan(cleaned)
    blanked = (missing & given).sum(axis=0) if missing.any() else np.zeros(0, np.intp)
    warnings = [
        f"{tags[at]}: {blanked[at]} of its values are far outside its range and count as missing."
        for at in np.flatnonzero(blanked).tolist()
    ]

    rests = np.mean(cleaned == 0, axis=0) > RARE_ZERO
    counts, mean, scale = _centre(cleaned, missing)
    rows = len(values) if sparse else int(used.sum())
    least = MIN_SPARSE_READINGS if sparse else LEAST_PRESENT * rows
    figures = zip(counts.tolist(), mean.tolist(), scale.tolist(), strict=True)
    reasons = [_reason_to_drop(*own, rows, least) for own in figures]
    kept = [at for at, reason in enumerate(reasons) if reason is None]
    scaled = np.divide(cleaned if len(kept) == len(tags) else cleaned[:, kept], scale[kept], order="C")
    dropped_tags = {tag: reason for tag, reason in zip(tags, reasons, strict=True) if reason}
    scaler = Scaler(mean[kept], scale[kept])
    names, resting = tuple(tags[at] for at in kept), [tags[at] for at in kept if rests[at]]
    return Screened(names, scaler, scaled, dropped_tags, warnings, resting)


def rescaled(screened: Screened, scaled: Floats) -> Screened:
    """Other rows of the same tags, such as one mode's, autoscaled by themselves. It overwrites `scaled`.

    Every tag stays. One that stands still here, as a set-point does, gets noise of 1% of its whole spread;
    one without readings is taken to be anywhere in it.
    """
    counts, mean, scale = _centre(scaled, np.isnan(scaled))
    random = np.random.default_rng(0)
    for at in np.flatnonzero(scale <= np.sqrt(ROUNDING)).tolist():
        scale[at] = np.sqrt(MIN_VARIANCE) if counts[at] else 1.0
        scaled[:, at] = random.normal(0, scale[at], len(scaled))
    scaled /= scale
    scaler = Scaler(screened.scaler.restore(mean), screened.scaler.scale * scale)
    return replace(screened, scaler=scaler, scaled=scaled)


def _centre(values: Floats, missing: Flags) -> tuple[Indices, Floats, Floats]:
    """Subtract each column's mean in place. Return its count of readings, mean and standard deviation."""
    holes = np.nonzero(missing) if missing.any() else (np.zeros(0, np.intp),) * 2
    counts = len(values) - np.bincount(holes[1], minlength=values.shape[1])
    mean = np.zeros(values.shape[1])
    for _ in range(2):  # the second round takes out the rounding of the first, which would pass for a spread
        values[holes] = 0.0
        shift = np.ones(len(values)) @ values / np.maximum(counts, 1)
        values -= shift
        mean += shift
    values[holes] = 0.0
    scale = np.sqrt(np.einsum("ij,ij->j", values, values) / np.maximum(counts - 1, 1))
    values[holes] = np.nan
    return counts, mean, scale


def require_rows(rows: int, kind: str) -> None:
    if rows < MIN_ROWS:
        raise ModelError(f"Too few {kind}: {rows}. Train on at least {MIN_ROWS} rows, and better hundreds.")


def _reason_to_drop(count: int, mean: float, scale: float, rows: int, least: float) -> str | None:
    if not count:
        return "no values: missing in every row"
    if count < least:
        return f"mostly missing: values in {count} of {rows} rows"
    if scale <= ROUNDING * abs(mean):
        return f"constant at {mean:zg}"
    return None
