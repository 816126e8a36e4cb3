"""How a monitor turns scores into alarms."""

from pydantic import BaseModel, ConfigDict, Field

from eigenwatch.storage.alarms import Priority


class Policy(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)

    on_delay: int = Field(
        5, ge=1, le=1_000_000, description="Consecutive samples over a limit that raise an alarm."
    )
    off_delay: int = Field(
        10, ge=1, le=1_000_000, description="Consecutive samples under every limit that clear it."
    )
    deadband: float = Field(
        0.0, ge=0, lt=1, description="To clear, statistics must be this fraction below their limits."
    )
    priority: Priority = Field("high", description="The priority of this monitor's process alarms.")
