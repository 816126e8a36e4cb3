"""What training learnt about the data, apart from the statistics. It travels in the model's file."""

import sys
from functools import cached_property

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from eigenwatch.domain import clock
from eigenwatch.domain.policy import RunCondition, SettlingTime
from eigenwatch.domain.table import Flags, Floats, Times
from eigenwatch.monitoring.watch.forecast import Forecast
from eigenwatch.monitoring.watch.grid import Grid
from eigenwatch.tables import Dialect, Parsed

# A sensor has failed when it stands still this many times longer than it ever did in training,
STREAK_MARGIN = 4
LEAST_STREAK = 20  # and for at least this many rows.
_ALL = slice(None)


class TagReport(BaseModel):
    """One tag in the training data."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    unit: str | None = None
    missing_share: float = Field(0.0, description="The share of rows without a value.")
    min: float | None = None
    max: float | None = None
    normal_range: tuple[float, float] | None = Field(
        None, description="The range without upsets and error codes."
    )
    status_counts: dict[str, int] = Field({}, description="Status texts read as missing, and how often.")
    dropped: str | None = Field(None, description="Why the model does not use the tag.")
    frozen_after: int | None = Field(
        None,
        ge=LEAST_STREAK,
        description="Equal readings in a row that raise a sensor alarm; null for never.",
    )
    missing_after: int = Field(
        LEAST_STREAK, ge=LEAST_STREAK, description="Missing readings in a row that do."
    )

    @property
    def constant(self) -> float | None:
        """Its value, if it was dropped for never moving."""
        is_constant = (self.dropped or "").startswith("constant")
        return self.normal_range[0] if is_constant and self.normal_range else None


class Profile(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    period: float | None = Field(None, gt=0, le=1e10)  # seconds between rows; None if they had no times
    trained_from: clock.Instant | None = None
    trained_to: clock.Instant | None = None
    dialect: Dialect = Dialect()
    grid: Grid | None = None
    run_condition: RunCondition | None = None  # the version's own, in force while it is live
    settling_time: SettlingTime | None = None
    reports: dict[str, TagReport] = {}
    training_scores: list[list[float]] = []  # a sample of rows on the first components, to plot
    forecast: Forecast | None = None

    @cached_property
    def tags(self) -> tuple[str, ...]:
        """Every tag of the training data, whether the model uses it or not."""
        return tuple(map(sys.intern, self.reports))  # as a model's are, so that they compare at a glance

    def unit(self, tag: str) -> str | None:
        return self.reports[tag].unit if tag in self.reports else None

    @cached_property
    def step(self) -> int | None:
        """The period in microseconds."""
        return None if self.period is None else max(1, round(self.period * clock.SECOND))


def usual_step(times: Times) -> int | None:
    """The median distance between distinct, ascending times."""
    steps = np.diff(times)
    steps = steps[steps > 0]
    return int(np.quantile(steps, 0.5, method="lower")) if len(steps) else None


def report_tag(
    tag: str, column: Floats, parsed: Parsed, dropped: str | None, normal: Flags | slice = _ALL
) -> TagReport:
    """`normal` picks the rows that the model learnt from."""
    present, learnt = column[~np.isnan(column)], np.ascontiguousarray(column[normal])
    bits = learnt.view(np.int64)  # so that missing equals missing
    starts = np.flatnonzero(np.append(True, bits[1:] != bits[:-1]))
    lengths, missing = np.diff(starts, append=len(learnt)), np.isnan(learnt[starts])
    readings = learnt[starts][~missing]
    is_switch = not len(readings) or np.isin(readings, (readings.min(), readings.max())).all()
    return TagReport(
        unit=parsed.units.get(tag),
        missing_share=1 - len(present) / len(column),
        min=present.min() if len(present) else None,
        max=present.max() if len(present) else None,
        normal_range=_normal_range(readings) if len(readings) else None,
        status_counts=parsed.status_counts.get(tag, {}),
        dropped=dropped,
        frozen_after=None if is_switch else _too_long(lengths[~missing]),
        missing_after=_too_long(lengths[missing]),
    )


def _normal_range(readings: Floats) -> tuple[float, float]:
    """Without what lies far outside the bulk. Too narrow a range is the safer error: it hides no fault."""
    low, high = np.quantile(readings[:: len(readings) // 10_000 + 1], [0.15, 0.85], method="nearest").tolist()
    inside = readings[(readings >= low - 3 * (high - low)) & (readings <= high + 3 * (high - low))]
    return inside.min(), inside.max()


def _too_long(lengths: Times) -> int:
    return max(LEAST_STREAK, STREAK_MARGIN * int(lengths.max(initial=0)))
