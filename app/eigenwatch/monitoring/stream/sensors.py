"""Readings that cannot be trusted, which the model estimates from the others, and their sensor alarms."""

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace
from numpy.typing import NDArray

from eigenwatch.domain.columns import Names, flagged, listed, select_columns
from eigenwatch.domain.compiling import (
    ByteMatrix,
    DenseFlags,
    DenseMatrix,
    Matrix,
    UpdatedByteMatrix,
    UpdatedFloats,
    UpdatedIntegers,
    compiled,
)
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.domain.table import Flags, Floats, Indices, Times
from eigenwatch.monitoring.stream.judging.evidence import contribution
from eigenwatch.monitoring.watch.profile import LEAST_STREAK
from eigenwatch.monitoring.watch.watch import Watch

_REASONS = ("", "missing", "frozen", "stuck outside its normal range")
_MISSING, _FROZEN, _STUCK = 1, 2, 3


class Sensors(Struct, frozen=True):
    """(m,) over the model's tags: the last reading, and for how many rows it has stood."""

    last: Floats
    stood: NDArray[np.int64] = field(name="runs")  # as it is stored
    failed: dict[str, str] = {}  # tag → reason; the sensor alarm is active while there is any
    involved: dict[str, tuple[str, float]] = {}  # every tag of that alarm → its reason and reading
    cleaning: Floats | None = None  # (2, m), the state of `Model.withhold`

    def for_tags(self, tags: Names, wanted: Names) -> "Sensors":
        stood = select_columns(self.stood, tags, wanted, 0)
        cleaning = None if self.cleaning is None else select_columns(self.cleaning, tags, wanted)
        return replace(self, last=select_columns(self.last, tags, wanted), stood=stood, cleaning=cleaning)


def check(
    watch: Watch, before: Sensors | None, times: Times, values: Floats, suppressed: Flags, held: Names = ()
) -> tuple[Floats, list[Finding], Sensors]:
    """The (n, m) `values` with NaN for what cannot be trusted. A row is never judged by later ones.

    The `held` tags are reported by exception, so they can be missing but not frozen.
    """
    m = values.shape[1]
    before = before or Sensors(np.full(m, np.nan), np.zeros(m, np.int64))
    withheld, cleaning = watch.model.withhold(values, before.cleaning)
    if np.count_nonzero(withheld):
        values = np.where(withheld, np.nan, values)  # so a code that lasts is reported as a missing tag
    resting = suppressed  # in a shutdown, everything stands still
    if watch.stopped_modes is not None:  # scoring, which knows the mode better, has to come later
        resting = resting | watch.stopped_modes[_nearest(values, *watch.mode_centres)]
    is_held = flagged(watch.model.tags, held) if held else np.zeros(m, np.bool_)
    last, stood = before.last.copy(), before.stood.copy()
    faults = np.zeros(values.shape, np.uint8)
    found = _find_faults(values, resting, is_held, watch.sensor_bounds, last, stood, faults)
    after = Sensors(last, stood, before.failed, before.involved, cleaning)
    if not (found or before.failed):
        return values, [], after
    trusted = values if watch.model.takes_rows_as_given else np.where(faults == _FROZEN, np.nan, values)
    return trusted, *_follow(watch, after, faults, times, values)


@compiled
def _nearest(values: Matrix, centres: Matrix, scale: Floats) -> Indices:
    """(n,) the centre that each row lies nearest to, by the tags that it has."""
    nearest = np.zeros(len(values), np.intp)
    for row in range(len(values)):
        least = np.inf
        for mode in range(len(centres)):
            distance = 0.0
            for j in range(len(scale)):
                off = abs(values[row, j] - centres[mode, j]) / scale[j]
                distance += 0.0 if np.isnan(off) else off
            if distance < least:
                nearest[row], least = mode, distance
    return nearest


@compiled
def _find_faults(
    values: DenseMatrix,
    resting: Flags,
    held: DenseFlags,
    bounds: Matrix,
    last: UpdatedFloats,
    stood: UpdatedIntegers,
    faults: UpdatedByteMatrix,
) -> bool:
    """Sets the `faults`, indices into _REASONS, and says if there are any. Moves `last` and `stood` on."""
    found = False
    bits, last_bits = values.view(np.int64), last.view(np.int64)  # so that missing equals missing
    for row in range(len(values)):
        longest, running = 0, not resting[row]
        for j in range(len(last)):  # without branches, so that several tags are done at a time
            stands = running & (bits[row, j] == last_bits[j]) & (np.isnan(values[row, j]) | (not held[j]))
            stood[j], last_bits[j] = stood[j] * stands + 1, bits[row, j]
            longest = max(longest, stood[j])
        if longest < LEAST_STREAK:
            continue
        for j in range(len(last)):
            reading, missing = last[j], np.isnan(last[j])
            if stood[j] >= bounds[j, 0 if missing else 1]:
                # A real fault can pin a tag. Outside its normal range it keeps its value, and so its blame.
                outside = reading < bounds[j, 2] or reading > bounds[j, 3]
                faults[row, j], found = _MISSING if missing else _STUCK if outside else _FROZEN, True
    return found


@compiled
def _turns(faults: ByteMatrix) -> list[int]:
    """The first row, and those whose faults differ from the row before."""
    turns = [0]
    for row in range(1, len(faults)):
        differs = False
        for j in range(faults.shape[1]):
            differs |= faults[row, j] != faults[row - 1, j]
        if differs:
            turns.append(row)
    return turns


def _follow(
    watch: Watch, before: Sensors, faults: ByteMatrix, times: Times, values: Floats
) -> tuple[list[Finding], Sensors]:
    """One alarm covers all the tags that are failed together."""
    findings, failed, involved = [], before.failed, before.involved
    for row in _turns(faults):
        found = {
            watch.model.tags[j]: (_REASONS[faults[row, j]], float(values[row, j]))
            for j in faults[row].nonzero()[0].tolist()
        }
        if (now := {tag: reason for tag, (reason, _) in found.items()}) == failed:
            continue
        at, widened = int(times[row]), bool(failed and now.keys() - involved.keys())
        involved = involved | found
        named = listed([f"{tag} is {involved[tag][0]}" for tag in now or involved])
        blamed = [
            contribution(tag, watch.profile.unit(tag), 1 / len(involved), reading, np.nan) | {"reason": why}
            for tag, (why, reading) in involved.items()
        ]
        details = {"message": f"Check the sensors: {named}.", "contributions": blamed}
        findings.append(
            Finding("sensor", None, None if failed else at, None if now else at, details, widened)
        )
        failed, involved = now, involved if now else {}
    return findings, replace(before, failed=failed, involved=involved)
