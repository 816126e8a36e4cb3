from typing import Annotated, Self

from pydantic import AfterValidator, Field

from eigenwatch.api.schemas.common import (
    MAX_VERSION,
    Command,
    Labelled,
    Limit,
    Query,
    Reply,
    Statement,
    Text,
    Timestamp,
)
from eigenwatch.domain.policy import Policy
from eigenwatch.domain.site import LABEL_NAME, TAG
from eigenwatch.monitoring.fleet import Overview, Status
from eigenwatch.monitoring.monitor import policy_of

_PRINTABLE = r"^[^\x00-\x1f\x7f]*$"
SiteName = Annotated[str, Field(min_length=1, max_length=256, pattern=_PRINTABLE)]
LabelName = Annotated[str, Field(pattern=f"^{LABEL_NAME}$")]
LabelValue = Annotated[str, Field(max_length=200, pattern=_PRINTABLE)]


def _names_every_tag(site_tags: str | dict[str, str]) -> str | dict[str, str]:
    if isinstance(site_tags, str) and TAG not in site_tags:
        raise ValueError(f"a pattern needs {TAG} where the monitor's tag goes, such as P01.{TAG}")
    if not site_tags:
        raise ValueError("name at least one tag, or send null to leave the site feed")
    if isinstance(site_tags, dict) and not all(name.strip() for name in site_tags.values()):
        raise ValueError("a site's tag has no name; leave out the tags that the site feed does not bring")
    return site_tags


SiteTags = Annotated[SiteName | dict[SiteName, SiteName], AfterValidator(_names_every_tag)]


class Monitor(Reply):
    name: str = Field(examples=["reactor"])
    status: Status
    active_version: int = Field(examples=[1])
    active_classifier: int | None = Field(description="The one that diagnoses its alarms.", examples=[1])
    method: str = Field(examples=["pca"])
    period: float | None = Field(description="Seconds between samples in training.", examples=[180])
    samples: int = Field(description="The number of rows stored.", examples=[960])
    last_sample_at: Timestamp | None = Field(description="After a reset, that of the newest stored row.")
    statistics: dict[str, float] = Field(description="Of the last scored sample.", examples=[{"t2": 9.1}])
    limits: dict[str, float] = Field(examples=[{"t2": 25.69}])
    active_alarms: list[int] = Field(description="Their ids.", examples=[[7]])
    alpha: float = Field(description="The share of samples that should exceed a limit.", examples=[0.01])
    exceedance_rate: float | None = Field(description="The share that did, of the last thousand or so.")
    stale: bool = Field(description="Whether that share is so high that the model no longer fits.")
    out_of_service: str | None = Field(description="The reason, while it is.")
    site_tags: str | dict[str, str] | None = Field(description="Its tags' names in the site feed.")
    labels: dict[str, str] = Field(examples=[{"area": "north"}])
    warnings: list[str]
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
                "active_classifier": row.active_classifier,
                "samples": tally.stored,
                "last_sample_at": tally.last_sample_at,
                "statistics": tally.recent.latest,
                "active_alarms": [alarm.id for alarm in overview.active_alarms],
                "exceedance_rate": tally.recent.exceedance_rate,
                "stale": overview.stale,
                "out_of_service": row.out_of_service,
                "site_tags": row.site_tags,
                "labels": row.labels,
                "warnings": overview.warnings,
                "policy": policy_of(row),
                "created_at": row.created_at,
            }
        )


class MonitorsQuery(Labelled):
    limit: Limit = 1000
    cursor: Text = ""


class MonitorSettings(Command):
    active_version: int = Field(1, strict=True, ge=1, le=MAX_VERSION, examples=[2])
    active_classifier: int | None = Field(None, strict=True, ge=1, le=MAX_VERSION, description="null: none.")
    policy: Policy = Field(Policy(), examples=[{"on_delay": 3}])
    out_of_service: Statement | None = Field(
        None, description="A reason silences all its alarms; null ends that."
    )
    site_tags: SiteTags | None = Field(
        None,
        description="Joins the site feed: a pattern, or the site's name for each tag. null leaves it.",
        examples=["P01.{tag}"],
    )
    labels: dict[LabelName, LabelValue | None] | None = Field(
        None, description="null removes a label, or all.", examples=[{"area": "north"}]
    )


class ExpectedSettings(MonitorSettings):
    out_of_service: Text | None = None  # exactly as it was stored


class MonitorPatch(MonitorSettings):
    """Only what is given changes, also within `policy` and `labels`."""

    expected: ExpectedSettings | None = Field(
        None,
        description="Settings as you last read them. Unless they are still in force, nothing changes: 409.",
        examples=[{"policy": {"on_delay": 5}}],
    )


class RetentionQuery(Query):
    days: float = Field(gt=0, le=1e5, examples=[30])


class Retention(Reply):
    oldest_kept: Timestamp = Field(description="So many days before now.")
    older: int = Field(description="The stored samples from before then.", examples=[120])
    stored: int = Field(description="All stored samples.", examples=[960])
