from typing import Self

from pydantic import Field

from eigenwatch.api.schemas.common import MAX_VERSION, Command, Limit, Query, Reply, Text, Timestamp
from eigenwatch.monitoring.fleet import Overview, Status
from eigenwatch.monitoring.policy import Policy


class Monitor(Reply):
    name: str = Field(examples=["reactor"])
    status: Status
    active_version: int = Field(examples=[1])
    method: str = Field(examples=["pca"])
    period: float | None = Field(description="Seconds between samples in training.", examples=[180])
    samples: int = Field(description="The number of rows stored.", examples=[960])
    last_sample_at: Timestamp | None
    statistics: dict[str, float] = Field(description="Of the last scored sample.", examples=[{"t2": 9.1}])
    limits: dict[str, float] = Field(examples=[{"t2": 25.69}])
    active_alarms: list[int] = Field(description="Their ids.", examples=[[7]])
    policy: Policy
    created_at: Timestamp

    @classmethod
    def of(cls, overview: Overview) -> Self:
        row, tally = overview.row, overview.tally
        return cls.model_validate(
            {
                **overview.headline,
                "name": row.name,
                "status": overview.status,
                "active_version": row.active_version,
                "samples": tally.stored,
                "last_sample_at": tally.newest,
                "statistics": tally.recent.latest,
                "active_alarms": [alarm.id for alarm in overview.active_alarms],
                "policy": Policy.model_validate(row.policy, strict=False),
                "created_at": row.created_at,
            }
        )


class MonitorsQuery(Query):
    limit: Limit = 1000
    cursor: Text = ""


class MonitorPatch(Command):
    """Only what is given changes, also within `policy`."""

    active_version: int = Field(1, strict=True, ge=1, le=MAX_VERSION, examples=[2])
    policy: Policy = Field(Policy(), examples=[{"on_delay": 3}])
