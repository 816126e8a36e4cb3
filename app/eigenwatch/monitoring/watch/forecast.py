"""What a model's card says to expect of it in service."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat


class FalseAlarms(BaseModel):
    """From a trial, in which a model of the first half of the training rows watched the second half."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    per: Literal["week", "1,000 samples"] = Field(description="A table without times has no weeks.")
    expected: PositiveFloat | None = Field(
        description="Process alarms in normal running. Null if the trial had none: only the range is known.",
        examples=[0.7],
    )
    low: NonNegativeFloat = Field(examples=[0.05])
    high: PositiveFloat = Field(examples=[5.2])
    trial_rows: int = Field(ge=1, examples=[950])
    trial_alarms: int = Field(ge=0, examples=[4])
    trial_share_in_alarm: float = Field(ge=0, le=1, description="With nobody accepting.", examples=[0.03])


class Forecast(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    false_alarms: FalseAlarms | None = Field(description="Null if the rows allow no trial.")
    smallest_biases: dict[str, PositiveFloat | None] = Field(
        description="Tag → the smallest lasting bias, in its unit, that alarms nine times in ten; null if "
        "none does. It is empty after an acceptance, or if no calm stretch of rows was long enough.",
        examples=[{"TI-109": 0.42}],
    )
    within: int = Field(ge=1, description="The samples in which such a bias alarms.", examples=[25])
    on_delay: int = Field(ge=1, description="Of the policy that the figures are for.", examples=[5])
    off_delay: int = Field(ge=1, examples=[10])
