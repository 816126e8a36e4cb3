from typing import Annotated, Any, Literal

from pydantic import Field

from eigenwatch.api.schemas.common import (
    MAX_ID,
    NO_NUL,
    Between,
    Command,
    Labelled,
    Limit,
    NotBlank,
    Page,
    Query,
    Remark,
    Reply,
    Statement,
    Text,
    Timestamp,
)
from eigenwatch.domain import alarm as domain
from eigenwatch.domain.alarm import Kind, Priority, State
from eigenwatch.storage.alarms import AlarmFilter, rank


class Contribution(Reply):
    tag: str = Field(examples=["TV-110"])
    share: float = Field(description="This tag's part of the blame, from 0 to 1.", examples=[0.81])
    value: float | None = Field(description="What the tag read when it was furthest off.", examples=[45.2])
    expected: float | None = Field(description="What the other tags implied then.", examples=[41.1])
    unit: str | None = Field(None, examples=["%"])
    reason: str | None = Field(None, description="In a sensor alarm, what is wrong with the tag.")


class Candidate(Reply):
    fault: str = Field(examples=["fouling"])
    confidence: float = Field(description="From 0 to 1.", examples=[0.97])


class Diagnosis(Candidate):
    """The likeliest known fault, or "unknown" where the rows resemble none."""

    known: bool
    candidates: list[Candidate] = Field(description="The nearest known faults, first the likeliest.")
    classifier: int = Field(description="Its version.", examples=[1])
    rows: int = Field(description="The exceeding rows that it rests on.", examples=[40])


class Comment(Reply):
    at: Timestamp
    by: str | None = Field(examples=["night-shift"])
    text: str = Field(examples=["Valve freed."])


class Alarm(Reply):
    """An episode: raised after the on-delay, cleared after the off-delay."""

    id: int | None = Field(description="null in a backtest, which stores nothing.", examples=[7])
    monitor: str = Field(examples=["reactor"])
    version: int = Field(description="The model that raised it.", examples=[1])
    kind: Kind
    subject: str = Field(
        description="The tag of a drift alarm; 2 or 3 for a further fault; otherwise empty.", examples=[""]
    )
    state: State
    priority: Priority
    message: str = Field(examples=["Abnormal operation; look at TV-110 first."])
    started_at: Timestamp = Field(description="The first sample over a limit.")
    raised_at: Timestamp = Field(description="The sample that completed the on-delay.")
    cleared_at: Timestamp | None
    acknowledged: bool
    acknowledged_at: Timestamp | None
    acknowledged_by: str | None
    comment: str | None = Field(description="The last that came with an acknowledgement.")
    comments: list[Comment] = Field(description="All of them, oldest first.")
    shelved_until: Timestamp | None
    shelf_reason: str | None
    label: str | None = Field(description="The fault that an operator found behind it.")
    peak: dict[str, float] = Field(examples=[{"t2": 54.0, "spe": 210.7}])
    top_tag: str | None = Field(description="The tag most to blame as it was raised.", examples=["TV-110"])
    first_out: list[Contribution] = Field(description="The `contributions` as it was raised.")
    contributions: list[Contribution] = Field(description="The tags most to blame, first the worst.")
    diagnosis: Diagnosis | None = Field(description="Of a process alarm, if a classifier was active.")
    late: bool = Field(False, description="Raised from rows that came late.")


class AlarmTotals(Reply):
    alarms: int = Field(examples=[305])
    active: int = Field(examples=[5])
    unacknowledged: int = Field(examples=[302])


class Alarms(Page[Alarm]):
    totals: AlarmTotals | None = Field(description="Of all that match, on every page; null unless asked for.")


class AlarmsBetween(Between, Labelled):
    monitor: Text | None = None
    state: State | None = None
    kind: Kind | None = None
    subject: Text | None = None
    acknowledged: bool | None = None
    shelved: bool | None = None
    labelled: bool | None = None
    attention: bool | None = Field(
        None, description="The operator's list: active or unacknowledged, and not shelved."
    )

    @property
    def filter(self) -> AlarmFilter:
        named = self.model_dump(include=set(AlarmsBetween.model_fields) - {"start", "end", "label"})
        return AlarmFilter(**named, labels=self.labels, **self.span._asdict())


class AlarmsQuery(AlarmsBetween):
    limit: Limit = 100
    cursor: str | None = Field(None, pattern=r"^([0-3]_)?-?[0-9]{1,18}_[0-9]{1,18}$")
    order: Literal["newest", "urgency"] = Field(
        "newest", description="`urgency` puts the active ones first, by priority; within that, newest first."
    )
    totals: bool = Field(False, description="Also count all that match.")

    def cursor_after(self, alarm: domain.Alarm) -> str:
        place = f"{alarm.raised_at}_{alarm.id}"
        return f"{rank(alarm)}_{place}" if self.order == "urgency" else place

    @property
    def rank(self) -> int:
        return int(self.cursor[0]) if self.cursor and self.cursor.count("_") == 2 else 0

    @property
    def before(self) -> tuple[int, int] | None:
        if self.cursor is None:
            return None
        *_, raised_at, alarm_id = self.cursor.split("_")
        return int(raised_at), int(alarm_id)


class Acknowledgement(Command):
    comment: Remark = Field(None, examples=["Cooling water valve sticks; maintenance is on it."])


class Acknowledgements(Acknowledgement):
    ids: list[Annotated[int, Field(strict=True, ge=0, le=MAX_ID)]] = Field(
        min_length=1, max_length=1000, fail_fast=True, examples=[[7, 8]]
    )


class Acceptance(Command):
    comment: Remark = Field(None, examples=["The new catalyst runs cooler."])


class Commenting(Command):
    comment: Statement = Field(examples=["Valve freed."])


class Shelving(Command):
    seconds: float = Field(gt=0, le=30 * 86_400, strict=True, description="For how long.", examples=[3600])
    reason: Statement = Field(examples=["Transmitter is being replaced."])


class Labelling(Command):
    label: Annotated[str, Field(max_length=100, pattern=NO_NUL), NotBlank] | None = Field(
        description="null removes it.", examples=["fouling"]
    )


class Burst(Reply):
    start: Timestamp = Field(alias="from")
    end: Timestamp = Field(alias="to")
    alarms: int = Field(examples=[14])


class Chatter(Burst):
    kind: Kind
    subject: str


class BlamedTag(Reply):
    tag: str = Field(examples=["TV-110"])
    alarms: int = Field(examples=[9])


class AlarmFigures(Reply):
    monitor: str = Field(examples=["reactor"])
    start: Timestamp | None = Field(alias="from")
    end: Timestamp | None = Field(alias="to")
    alarms: int = Field(description="Those active at some time in the period.", examples=[23])
    raised: int = Field(description="Those of them that were raised in it.", examples=[22])
    by_kind: dict[Kind, int]
    rate_per_hour: float | None = Field(description="Of raisings.", examples=[0.14])
    share_in_alarm: float | None = Field(
        description="The share of the period's time with an active process alarm.", examples=[0.03]
    )
    floods: list[Burst] = Field(description="More than 10 alarms in 10 minutes.")
    chattering: list[Chatter] = Field(
        description="Three of one kind and subject in a minute, or in four rounds of the delays."
    )
    stale: list[int] = Field(description="Alarms that stood for more than a day.")
    unacknowledged: int
    seconds_to_acknowledge: dict[str, float] | None = Field(examples=[{"median": 42.0, "max": 310.5}])
    top_tags: list[BlamedTag] = Field(description="The tags most often first to blame.")


class Event(Reply):
    id: int = Field(examples=[12])
    type: str = Field(examples=["raised"])
    monitor: str | None = Field(examples=["reactor"])
    alarm_id: int | None = Field(examples=[7])
    at: Timestamp = Field(description="When it was recorded, by the service's clock.")
    actor: str | None = Field(description="Who acted; null where the service itself did.")
    detail: dict[str, Any] = Field(examples=[{"kind": "process", "top_tag": "TV-110"}])


class EventsQuery(Query):
    after: int = Field(0, ge=0, le=MAX_ID, description="The `next` of the last reply.")
    wait: float = Field(0, ge=0, le=300, description="Seconds to wait for an event if there is none yet.")
    limit: Limit = 1000
    monitor: Text | None = None
    alarm_id: int | None = Field(None, ge=1, le=MAX_ID)


class Events(Reply):
    items: list[Event]
    next: int = Field(description="The `after` to send next.", examples=[12])
