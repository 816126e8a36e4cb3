from typing import Annotated, Literal

from pydantic import Field

from eigenwatch.api.schemas.common import Reply, Text, Timestamp, VersionNumber
from eigenwatch.api.schemas.models import Versioned
from eigenwatch.api.schemas.tables import TableQuery
from eigenwatch_models.classifiers import CLASSIFIER_METHODS
from eigenwatch_models.diagnosis.criteria import CRITERIA
from eigenwatch_models.selection import MAX_COUNT

_LABEL = "The column that names each row's class."
Excluded = Annotated[list[Text], Field(description="Tags to leave out; repeat the key.")]


class ClassifierQuery(TableQuery):
    label: Text | None = Field(None, description=f"{_LABEL} Required with a table.")
    source: Literal["body", "alarms"] = Field(
        "body", description="`alarms` learns from the monitor's labelled alarms, and takes no body."
    )
    method: str = Field("auto", json_schema_extra={"enum": [*CLASSIFIER_METHODS]}, max_length=100)
    exclude: Excluded = Field([])
    activate: bool = Field(True, description="Diagnose alarms with it from now on.")


class Projections(Reply):
    labels: list[str] = Field(examples=[["fouling"]])
    points: list[list[float]] = Field(description="On up to three directions.", examples=[[[4.1, -0.3]]])


class ClassifierCard(Versioned):
    """What was learnt, and how well it does on rows that it was not fitted to."""

    chosen: str = Field(description="What the method settled on.", examples=["autoregressive"])
    uses_past: bool = Field(description="Whether a row's verdict also rests on the rows before it.")
    basis: int | None = Field(description="The number of basis samples of the kernel, if there is one.")
    source: Literal["body", "alarms"]
    period: float | None = Field(description="Seconds between the labelled rows.", examples=[180])
    classes: list[str] = Field(examples=[["fouling", "leak"]])
    rows: int = Field(examples=[960])
    class_rows: dict[str, int] = Field(examples=[{"fouling": 480, "leak": 480}])
    held_out: Literal["blocks of time", "random rows"]
    error: float = Field(description="The share of held-out rows that it got wrong.", examples=[0.01])
    confusion: list[list[int]] = Field(
        description="Held-out rows by true class (down) and verdict (across), in the order of `classes`.",
        examples=[[[476, 4], [6, 474]]],
    )
    projections: Projections = Field(description="A sample of the rows along Fisher's directions.")


class ClassifyQuery(TableQuery):
    version: VersionNumber | None = Field(None, description="The active classifier if not given.")
    projections: bool = Field(False, description="Also give each row's place along Fisher's directions.")


class Classification(Reply):
    """An entry per row, in the order given."""

    monitor: str = Field(examples=["reactor"])
    version: int = Field(description="The classifier.", examples=[1])
    timestamps: list[Timestamp] | None = Field(description="null if the table has none.")
    labels: list[str | None] = Field(
        description="The likeliest class; null where too few tags are present.", examples=[["fouling"]]
    )
    confidence: list[float | None] = Field(
        description="Its probability among the classes.", examples=[[0.98]]
    )
    known: list[bool] = Field(description="false where the row does not resemble even that class.")
    projections: list[list[float | None]] | None
    warnings: list[str]


class SelectionQuery(TableQuery):
    label: Text = Field(description=_LABEL)
    criterion: str = Field("j2", json_schema_extra={"enum": [*CRITERIA]}, max_length=100)
    count: int = Field(10, ge=1, le=MAX_COUNT, description="How many tags to choose.")
    exclude: Excluded = Field([])


class Selection(Reply):
    criterion: str = Field(examples=["j2"])
    higher_is_better: bool
    tags: list[str] = Field(description="Each is the best next step.", examples=[["TI-109", "LV-104"]])
    values: list[float] = Field(description="The criterion of the tags so far.", examples=[[12.4, 19.0]])
    dropped_tags: dict[str, str] = Field(description="Tag → reason.", examples=[{"XS-100": "constant"}])
    warnings: list[str]
