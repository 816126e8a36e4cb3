from dataclasses import fields
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field

from eigenwatch.api.schemas.common import MAX_VERSION, Duration, Interval, Limit, Query, Reply, Text
from eigenwatch.api.schemas.tables import SourceQuery
from eigenwatch.domain import clock
from eigenwatch.domain.policy import RunCondition, SettlingTime
from eigenwatch.monitoring.training.preparation import RowFilter
from eigenwatch.monitoring.watch.forecast import Forecast
from eigenwatch.monitoring.watch.profile import TagReport
from eigenwatch_models import METHODS, Options

_DEFAULTS = Options()


Period = Annotated[Duration, Field(ge=0.001)]


class Activation(Query):
    activate: bool = Field(False, description="Go live at once. A monitor's first model always does.")


class TrainingQuery(SourceQuery, Activation):
    method: str = Field(_DEFAULTS.method, json_schema_extra={"enum": [*METHODS]}, max_length=100)
    components: int | None = Field(None, description="How many directions T² watches; chosen if not given.")
    alpha: float = Field(_DEFAULTS.alpha, description="The share of normal samples that may exceed a limit.")
    limits: Literal["calibrated", "theory"] = Field(
        "calibrated", description="From held-out blocks of time, or from the textbook formulas."
    )
    lags: int | None = Field(None, description="How many past samples are scored together with each one.")
    smoothing: float | None = Field(None, description="A half-life in samples; not with `limits=theory`.")
    expansion: Literal["linear", "quadratic"] = Field("linear", description="The features of `sfa`.")
    outputs: list[Text] = Field([], description="The quality tags, for `pls` and `cca`; repeat the key.")
    context: list[Text] = Field(
        [], description="Tags such as load and weather, which explain and are never blamed; repeat the key."
    )
    exclude: list[Text] = Field([], description="Tags to leave out; repeat the key.")
    period: Period | None = Field(
        None, description="Align tags logged at different moments on a grid of this step: seconds, or `5min`."
    )
    include: list[Interval] = Field([], description="Learn only from this `start/end`; repeat the key.")
    omit: list[Interval] = Field([], description="Leave this `start/end` out; repeat the key.")
    run_condition: RunCondition | None = None
    settling_time: SettlingTime | None = None

    @classmethod
    def like(cls, card: dict[str, Any]) -> Self:
        """The options that gave this model, less those about the times and the reading of its own file."""
        options = card.get("options") or {name: card[name] for name in ("method", "alpha")}
        general = cls.model_fields.keys() - SourceQuery.model_fields.keys() - {"include", "omit"}
        return cls.model_validate({name: options[name] for name in general & options.keys()})

    @property
    def row_filter(self) -> RowFilter:
        omit = (*self.omit, *self.outside)
        return RowFilter(self.period, tuple(self.include), omit, self.run_condition, self.settling_time)

    @property
    def recorded(self) -> dict[str, Any]:
        """As the query is written, for the card."""
        spans = {
            name: ["/".join(map(clock.rfc3339, span)) for span in getattr(self, name)]
            for name in ("include", "omit")
        }
        plain = self.model_dump(mode="json", by_alias=True, exclude={"activate", "exclude", *spans})
        return plain | spans | {"exclude": list(filter(None, self.exclude))}

    @property
    def options(self) -> Options:
        given = self.model_dump(include={field.name for field in fields(Options)})
        given["outputs"] = tuple(self.outputs)
        given["context"] = tuple(filter(None, self.context))
        return Options(**given)


class VersionsQuery(Query):
    limit: Limit = 100
    cursor: int = Field(0, ge=0, le=MAX_VERSION)


class Versioned(Reply):
    model_config = ConfigDict(extra="allow")  # each method adds what is particular to it

    monitor: str = Field(examples=["reactor"])
    version: int = Field(examples=[1])
    active: bool
    created_at: datetime
    method: str = Field(examples=["pca"])
    tags: list[str] = Field(description="The tags that it uses.", examples=[["TI-109", "TV-110"]])
    dropped_tags: dict[str, str] = Field(description="Tag → reason.", examples=[{"XS-100": "constant"}])
    warnings: list[str]


class ModelCard(Versioned):
    """What was trained, on what, and how far to trust it."""

    components: int = Field(examples=[11])
    alpha: float = Field(description="The share of samples over a limit that was aimed at.", examples=[0.01])
    limits: dict[str, float] = Field(examples=[{"t2": 25.69, "spe": 41.69}])
    limit_kind: Literal["calibrated", "theory"]
    outputs: list[str] = Field([], description="The quality tags of `pls` and `cca`.")
    context: list[str] = Field([], description="The tags that explain the others and are never blamed.")
    angles: list[str] = Field([], description="The tags that were found to be angles.")
    lags: int
    smoothing: float | None
    summary: list[str] = Field(description="What was chosen and why, in sentences.")
    set_aside: list[dict[str, Any]] = Field(description="Upsets that it did not learn from: rows and times.")
    omitted: list[dict[str, Any]] = Field(
        [],
        description="The periods in `omit`, and how many rows each took away.",
        examples=[[{"from": "2024-03-01T06:00:00Z", "to": "2024-03-02T06:00:00Z", "rows": 481}]],
    )
    held_out_false_alarm_rate: float | None = Field(
        description="The share over the limits of the rows that set them. It is no forecast.",
        examples=[0.008],
    )
    forecast: Forecast | None = Field(
        None,
        description="What to expect in service; null for a model from the library or an earlier release.",
    )
    rows: int = Field(examples=[500])
    period: float | None = Field(description="Seconds between samples.", examples=[180])
    aligned: bool = Field(description="Whether readings are put on a grid of that period.")
    run_condition: str | None
    options: dict[str, Any] | None = Field(
        None,
        description="The query that repeats the training; null if the model file does not say.",
        examples=[{"method": "pca", "omit": ["2024-03-01T06:00:00Z/2024-03-02T06:00:00Z"]}],
    )
    trained_from: datetime | None
    trained_to: datetime | None
    tag_reports: dict[str, TagReport]
    dialect: dict[str, Any] = Field(description="How the file was read; later batches are read the same way.")


class Job(Reply):
    """A training run or a comparison in the background."""

    id: str = Field(examples=["5f0c2e1b9a7d4c3e8b6a1d2f3c4b5a69"])
    monitor: str = Field(examples=["reactor"])
    state: Literal["running", "done", "failed"]
    progress: float = Field(description="From 0 to 1.", examples=[0.4])
    stage: str = Field(examples=["calibrating the limits"])
    result: dict[str, Any] | None = Field(description="The card or the comparison, once done.")
    error: str | None = Field(description="Why it failed.")
