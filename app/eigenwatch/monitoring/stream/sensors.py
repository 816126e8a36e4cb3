"""Readings that cannot be trusted, which the model estimates from the others, and their sensor alarms."""

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace
from numpy.typing import NDArray

from eigenwatch.domain.columns import Names, listed, select_columns
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.domain.streaks import streaks
from eigenwatch.domain.table import Flags, Floats, Indices, Times
from eigenwatch.monitoring.stream.judging.evidence import contribution
from eigenwatch.monitoring.watch.profile import LEAST_STREAK, changes
from eigenwatch.monitoring.watch.watch import Watch

_BLOCK = LEAST_STREAK // 3  # rows; see `_suspects`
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
    changed = changes(values, before.last)
    changed[suppressed] = True  # in a shutdown, everything stands still
    if watch.stopped_modes:
        changed[_at_rest(watch, values)] = True
    if held:
        changed |= select_columns(np.ones(len(held), np.bool_), held, watch.model.tags, False) & ~np.isnan(
            values
        )
    stood = _last_stood(changed, before.stood)
    columns = _suspects(watch, before, changed)
    if not len(columns) and not before.failed:
        return values, [], Sensors(values[-1].copy(), stood, cleaning=cleaning)

    faults = _faults(watch, columns, values[:, columns], changed[:, columns], before.stood[columns])
    findings, after = _follow(watch, before, columns, faults, times, values)
    trusted = values.copy()
    if not watch.model.takes_rows_as_given:
        trusted[:, columns] = np.where(faults == _FROZEN, np.nan, values[:, columns])
    return trusted, findings, replace(after, last=values[-1].copy(), stood=stood, cleaning=cleaning)


def _at_rest(watch: Watch, values: Floats) -> Flags:
    """(n,) the rows that lie nearest to a stopped mode. Scoring, which knows better, has to come later."""
    modes = watch.model.detector.inner.modes
    known = np.array([modes[0].detector.scaler.scale, *(mode.centre for mode in modes)])
    scale, *centres = watch.model.inputs.by_tag(known) if watch.model.inputs else known
    distances = [np.nansum(np.abs(values - centre) / scale, axis=1) for centre in centres]
    return np.isin(np.argmin(distances, axis=0), watch.stopped_modes)


def _last_stood(changed: Flags, carried: Times) -> Times:
    """(m,) for how many rows each tag's last reading has stood."""
    stood = np.where(changed[-1], 1, carried + len(changed))
    if len(changed) > 1 and len(standing := (~changed[-1]).nonzero()[0]):
        rows_back = changed[::-1, standing]
        stood[standing] = np.where(rows_back.any(axis=0), rows_back.argmax(axis=0) + 1, stood[standing])
    return stood


def _suspects(watch: Watch, before: Sensors, changed: Flags) -> Indices:
    """The few columns that may hold too long a streak, so that the others cost next to nothing.

    Such a streak either covers one of the batch's blocks, or reaches less than two blocks into the batch.
    """
    n = len(changed)
    bounds = watch.sensor_bounds
    tolerated = np.where(np.isnan(before.last), bounds.missing_after, bounds.frozen_after)
    suspect = before.stood + min(n, 2 * _BLOCK) >= tolerated
    if n >= _BLOCK:
        moving = np.logical_or.reduce(changed[: n - n % _BLOCK].reshape(n // _BLOCK, _BLOCK, -1), axis=1)
        suspect |= ~moving.all(axis=0)
    return suspect.nonzero()[0]


def _faults(watch: Watch, columns: Indices, values: Floats, changed: Flags, carried: Times) -> Indices:
    """(n, c) indices into _REASONS."""
    missing_after, frozen_after, low, high = (bound[columns] for bound in watch.sensor_bounds)
    stood, missing = streaks(np.ones_like(changed), changed, carried), np.isnan(values)
    # A real fault can pin a tag. Outside its normal range it keeps its value, and so its blame.
    fault = np.where(missing, _MISSING, np.where((values < low) | (values > high), _STUCK, _FROZEN))
    return np.where(stood >= np.where(missing, missing_after, frozen_after), fault, 0)


def _follow(
    watch: Watch, before: Sensors, columns: Indices, faults: Indices, times: Times, values: Floats
) -> tuple[list[Finding], Sensors]:
    """One alarm covers all the tags that are failed together."""
    findings, failed, involved = [], before.failed, before.involved
    for row in [0, *(np.flatnonzero((faults[1:] != faults[:-1]).any(axis=1)) + 1)]:
        found = {
            watch.model.tags[columns[j]]: (_REASONS[faults[row, j]], float(values[row, columns[j]]))
            for j in np.flatnonzero(faults[row])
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
