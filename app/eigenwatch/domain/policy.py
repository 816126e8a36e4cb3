"""How a monitor turns scores into alarms."""

import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from eigenwatch.domain.alarm import Priority

_COMPARISON = re.compile(r"\s*(.+?)\s*(>=|<=|==|!=|>|<|=)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")


class Comparison(NamedTuple):
    tag: str
    operator: str
    value: float

    @classmethod
    def parse(cls, text: str) -> "Comparison":
        if (match := _COMPARISON.fullmatch(text)) is None:
            raise ValueError("write a tag, one of > >= < <= = != and a number, such as FI-101 > 5")
        return cls(match[1], match[2], float(match[3]))


def _comparable(text: str) -> str:
    Comparison.parse(text)
    return text


RunCondition = Annotated[
    str,
    Field(max_length=300, description="What holds while the unit runs.", examples=["FI-101 > 5"]),
    AfterValidator(_comparable),
]
SettlingTime = Annotated[
    float,
    Field(ge=0, le=1e7, description="Seconds from a start-up to normal operation; by default ten samples."),
]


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
    max_wait: float = Field(
        0.0,
        ge=0,
        le=1e7,
        description="Seconds that the stream may move on while a partial row waits for its other tags.",
    )
    feed_timeout: float | None = Field(
        None,
        gt=0,
        le=1e8,
        description="Seconds of silence that raise a feed alarm; by default, from the feed.",
    )
    tags_out_of_service: list[str] = Field(
        [], max_length=10_000, description="Tags to estimate from the others, whatever they read."
    )
    run_condition: RunCondition | None = None
    settling_time: SettlingTime | None = None
    retention_days: float | None = Field(
        None, gt=0, le=1e5, description="Delete samples older than this; by default all are kept."
    )
    retrain_every_days: float | None = Field(
        None, gt=0, le=1e5, description="Train a candidate model this often; by default never."
    )
    retrain_when_stale: bool = Field(False, description="Train a candidate when the live version goes stale.")
    retrain_history_days: float = Field(
        365.0, gt=0, le=1e5, description="How far back from the newest sample a candidate's rows may go."
    )
    auto_promote: bool = Field(
        False, description="Put a candidate live without a person, if it is no worse and no alarm stands."
    )
