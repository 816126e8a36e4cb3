"""What training learnt about the data, apart from the statistics. It travels in the model's file."""

from functools import cached_property

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from eigenwatch import clock
from eigenwatch.tables import Dialect, Parsed
from eigenwatch.tables.table import Floats, Times


class TagReport(BaseModel):
    """One tag in the training data."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    unit: str | None = None
    missing_share: float = Field(0.0, description="The share of rows without a value.")
    min: float | None = None
    max: float | None = None
    status_counts: dict[str, int] = Field({}, description="Status texts read as missing, and how often.")
    dropped: str | None = Field(None, description="Why the model does not use the tag.")


class Profile(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    period: float | None = Field(None, gt=0, le=1e10)  # seconds between rows; None if they had no times
    trained_from: int | None = None
    trained_to: int | None = None
    dialect: Dialect = Dialect()
    reports: dict[str, TagReport] = {}

    @cached_property
    def tags(self) -> tuple[str, ...]:
        """Every tag of the training data, whether the model uses it or not."""
        return tuple(self.reports)

    @cached_property
    def step(self) -> int | None:
        """The period in microseconds."""
        return None if self.period is None else max(1, round(self.period * clock.SECOND))


def usual_step(times: Times | None) -> int | None:
    """The median distance between distinct, ascending times."""
    steps = np.diff(times) if times is not None else np.empty(0)
    steps = steps[steps > 0]
    return int(np.quantile(steps, 0.5, method="lower")) if len(steps) else None


def report_tag(tag: str, column: Floats, parsed: Parsed, dropped: str | None) -> TagReport:
    present = column[~np.isnan(column)]
    return TagReport(
        unit=parsed.units.get(tag),
        missing_share=1 - len(present) / len(column),
        min=present.min() if len(present) else None,
        max=present.max() if len(present) else None,
        status_counts=parsed.status_counts.get(tag, {}),
        dropped=dropped,
    )
