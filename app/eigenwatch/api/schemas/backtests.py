from contextlib import suppress
from datetime import datetime
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from fastapi import Response
from pydantic import AfterValidator, BaseModel, Field, PlainValidator, WithJsonSchema, model_validator

from eigenwatch.api.schemas.common import Duration, Reply, Text, Timestamp, VersionNumber, restore_plus
from eigenwatch.api.schemas.samples import BatchSummary, Verdicts, scores_reply, summary_of
from eigenwatch.api.schemas.tables import SourceQuery
from eigenwatch.domain import clock
from eigenwatch.domain.alarm import Kind
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.backtests.trial import Judged, Trial
from eigenwatch.monitoring.evaluation.failures import Failures
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import METHODS

MOST_FAILURES = 1000
MOST_CANDIDATES = 10  # versions, and as many methods
_YEARS = range(1700, 2251)


def _plant_time(text: str, is_end: bool = False) -> datetime:
    text = restore_plus(text.strip())
    with suppress(ValueError):
        if (at := clock.read_moment(text, is_end=is_end)).year in _YEARS:
            return at
    raise ValueError(f"{text[:50]!r} is no date or time; write it as 2024-03-01 or 2024-03-01T06:00")


def _end(text: str) -> datetime:
    return _plant_time(text, is_end=True)


def _ends(text: str) -> tuple[datetime, datetime]:
    if len(ends := text.split("/")) != 2:
        raise ValueError("write a start and an end with a slash between, such as 2024-03-01T06:00/2024-03-02")
    return _plant_time(ends[0]), _end(ends[1])


def _method(name: str) -> str:
    if name not in METHODS:
        raise ValueError(f"there is no such method; use one of {', '.join(METHODS)}")
    return name


_TEXT = WithJsonSchema({"type": "string"})
PlantInterval = Annotated[tuple[datetime, datetime], PlainValidator(_ends), _TEXT]
PlantEnd = Annotated[datetime, PlainValidator(_end), _TEXT]
Method = Annotated[str, AfterValidator(_method), WithJsonSchema({"type": "string", "enum": [*METHODS]})]


class TrialQuery(SourceQuery):
    failure: list[PlantInterval] = Field(
        [],
        max_length=MOST_FAILURES,
        description="A known failure as `start/end`, by default in the table's time zone; repeat the key.",
    )
    lead: Duration = Field(0, description="How long before a failure an alarm warns of it: seconds, or `6h`.")
    recovery: Duration = Field(0, description="How long after a failure an alarm is not yet false.")
    accept_after: Annotated[Duration, Field(ge=0.001)] | None = Field(
        None, description="Play an operator who accepts a process alarm once it has stood for so long."
    )

    @model_validator(mode="after")
    def _bounds_need_history(self) -> Self:
        if self.source == "body" and (self.start or self.end):
            raise ValueError("`from` and `to` pick stored samples; add `source=history`, or leave them out")
        return self

    def instant(self, at: datetime, watch: Watch) -> int:
        """A time without an offset is in the same zone as such a time in the table."""
        zone = ZoneInfo(self.timezone or watch.profile.dialect.timezone or "UTC")
        return clock.from_datetime(at if at.tzinfo else at.replace(tzinfo=zone))

    def trial(self, watch: Watch, after: datetime | None = None) -> Trial:
        spans = tuple(Span(*(self.instant(at, watch) for at in ends)) for ends in self.failure)
        for number, span in enumerate(spans, 1):
            if span.end < span.start:
                raise InvalidError(f"`failure` number {number} ends before it starts. Write it as start/end.")
        lead, recovery, patience = (
            round(seconds * clock.SECOND) for seconds in (self.lead, self.recovery, self.accept_after or 0)
        )
        until = None if after is None else self.instant(after, watch)
        return Trial(Failures(spans, lead, recovery), patience or None, until)


class BacktestQuery(TrialQuery):
    version: VersionNumber | None = Field(None, description="The model to try; by default the active one.")
    rows: bool = Field(True, description="`false` leaves out all that has an entry for each row.")


class ComparisonQuery(TrialQuery):
    version: list[VersionNumber] = Field(
        [], max_length=MOST_CANDIDATES, description="Repeat the key. With no candidate, it is the active one."
    )
    method: list[Method] = Field(
        [], max_length=MOST_CANDIDATES, description="A method to train, and not to store; repeat the key."
    )
    outputs: list[Text] = Field([], description="The quality tags, for `pls` and `cca`; repeat the key.")
    train_until: PlantEnd | None = Field(
        None, description="Methods learn from the rows up to this time. All are judged on the later ones."
    )

    @model_validator(mode="after")
    def _methods_need_rows(self) -> Self:
        if self.method and self.train_until is None:
            raise ValueError("A `method` needs `train_until`, the time up to which it learns from the rows")
        return self


class Failure(Reply):
    start: Timestamp
    end: Timestamp
    caught: bool = Field(description="Whether a new process alarm came during it, or in the `lead` before.")
    raised_at: Timestamp | None = Field(description="Of the first such alarm.")
    delay: float | None = Field(description="Seconds from `start` to the alarm; negative if that came first.")
    time_left: float | None = Field(description="Seconds from the alarm to `end`.")
    top_tag: str | None = Field(description="Of that alarm.", examples=["TV-110"])
    standing_since: Timestamp | None = Field(
        description="When a process alarm that already stood was raised."
    )
    other_alarms: list[Kind] = Field(description="The other kinds of alarm that were raised meanwhile.")
    rows: int = Field(description="The rows watched meanwhile. With none, it is neither caught nor missed.")


class Evaluation(Reply):
    """Quiet time is that outside the failures, their `lead` and their `recovery`."""

    alarms_per_week: float | None = Field(description="`false_alarms` per week of quiet time.")
    share_in_alarm: float | None = Field(description="Of the quiet time, with an active process alarm.")
    false_alarms: int = Field(description="Process alarms raised in quiet time.")
    drift_alarms: int = Field(description="Raised in quiet time.")
    sensor_alarms: int = Field(description="Raised in quiet time.")
    quiet_days: float | None
    share_unscorable: float | None = Field(description="Of the quiet time, with too few values to score.")
    share_learnt: float | None = Field(description="Of the quiet time, inside the model's training period.")
    acceptances: int = Field(description="How often the operator of `accept_after` accepted.")
    caught: int
    missed: int
    failures: list[Failure] = Field(description="In the order given.")


class BacktestSummary(BatchSummary):
    """With `rows=false`."""

    timed: bool = Field(description="False if the table had no times; the reply's then only number its rows.")
    evaluation: Evaluation


class Backtest(Verdicts, BacktestSummary):
    """The reply to a batch, with the evaluation."""


class Candidate(Reply):
    version: int | None = Field(description="null for a method that was trained for the comparison.")
    method: str = Field(examples=["pca"])
    evaluation: Evaluation
    warnings: list[str]


class Comparison(BaseModel):
    monitor: str = Field(examples=["reactor"])
    candidates: list[Candidate] = Field(description="The versions and then the methods, in the order given.")


def backtest_reply(judged: Judged, *, with_rows: bool, as_arrow: bool) -> Response:
    evaluation = Evaluation.model_validate(judged.evaluation).model_dump(mode="json")
    summary = summary_of(judged.receipt) | {"timed": judged.timed, "evaluation": evaluation}
    return scores_reply(summary, judged.receipt.answer if with_rows else None, as_arrow)
