"""What there is to plot."""

from datetime import datetime

from pydantic import ConfigDict, Field

from eigenwatch.api.schemas.alarms import Contribution
from eigenwatch.api.schemas.common import Reply, Text, VersionNumber
from eigenwatch.api.schemas.models import Period
from eigenwatch.api.schemas.samples import StoredQuery
from eigenwatch.api.schemas.tables import SourceQuery
from eigenwatch.domain.policy import RunCondition
from eigenwatch.monitoring.monitor import NAME_PATTERN
from eigenwatch.monitoring.watch.profile import TagReport


class ExplainQuery(StoredQuery):
    version: VersionNumber | None = Field(
        None, description="By default, for each row the model that scored it."
    )


class ContributionsQuery(ExplainQuery):
    count: int = Field(10, ge=1, le=10_000, description="The most tags to list.")


class TrendQuery(ExplainQuery):
    tag: Text
    points: int = Field(2000, ge=1, le=20_000, description="The most rows; those at which the scores peak.")


class Contributions(Reply):
    monitor: str = Field(examples=["reactor"])
    version: int = Field(examples=[1])
    rows: int = Field(description="How many rows the shares are the mean of.", examples=[120])
    exceeded: bool = Field(description="True: of the rows over a limit. False: there were none, so of all.")
    contributions: list[Contribution]


class Trend(Reply):
    monitor: str = Field(examples=["reactor"])
    version: int = Field(examples=[1])
    tag: str = Field(examples=["TV-110"])
    unit: str | None = Field(examples=["%"])
    timestamps: list[datetime]
    values: list[float | None] = Field(examples=[[45.2]])
    expected: list[float | None] = Field(description="What the other tags implied.", examples=[[41.1]])
    baseline: list[float | None] = Field(
        description="The level that the model followed; null if it has none, or did not score the rows.",
        examples=[[44.9]],
    )
    trained: list[float | None] = Field(
        description="The tag's mean level in training, in each row's mode; null with `baseline`.",
        examples=[[40.3]],
    )
    after_gap: list[bool]


class Structure(Reply):
    """Each method adds what is particular to it."""

    model_config = ConfigDict(extra="allow")

    tags: list[str] = Field(examples=[["TI-109", "TV-110"]])
    components: list[str]
    loadings: list[list[float]] = Field(
        description="A row per tag, a column per component; rotated for `fa`."
    )
    variance_explained: list[float] = Field(description="The fraction, per component.")
    training_scores: list[list[float]] = Field(
        description="Some training rows on the first components, scaled so that T² is the squared length."
    )


class PreviewQuery(SourceQuery):
    monitor: str | None = Field(
        None, pattern=NAME_PATTERN, description="Read it as this monitor would; `source=history` needs it."
    )
    period: Period | None = None
    run_condition: RunCondition | None = None
    points: int = Field(500, ge=1, le=20_000, description="The most stretches in a trend.")


class Envelope(Reply):
    min: list[float | None]
    max: list[float | None]


class Preview(Reply):
    """The trends cut the rows into stretches, with each tag's lowest and highest value in each."""

    rows: int = Field(examples=[3169])
    period: float | None = Field(examples=[300])
    tag_reports: dict[str, TagReport]
    ignored: dict[str, str] = Field(description="Columns that are no tags, and why.")
    warnings: list[str]
    first_rows: list[int] = Field(description="Where each stretch begins.")
    timestamps: list[datetime] | None = Field(description="And when; null if the table has no times.")
    ends_at: datetime | None = Field(description="The time of the last row.")
    landmarks: list[datetime] | None = Field(
        description="The times of evenly spaced rows of the table as it was given. Those of two previews "
        "show how far another way of reading has moved its rows."
    )
    timezone: str = Field(description="That of times which name none.", examples=["Europe/Berlin"])
    after_gap: list[bool]
    trends: dict[str, Envelope]
