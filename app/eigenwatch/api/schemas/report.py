from pydantic import Field

from eigenwatch.api.schemas.alarms import BlamedTag
from eigenwatch.api.schemas.common import Between, Labelled, Reply, Timestamp
from eigenwatch.domain.alarm import Kind, State
from eigenwatch.monitoring.reporting.attention import Reason


class ReportQuery(Between, Labelled):
    pass


class Unwatched(Reply):
    """Seconds by cause. A moment counts once, under the first cause that holds."""

    no_model: float = Field(description="Before the monitor was created.", examples=[0])
    out_of_service: float = Field(examples=[28_800])
    no_data: float = Field(description="Its feed was dead, or it had none.", examples=[1440])


class PeriodFigures(Reply):
    alarms: int = Field(description="Those active at some time in the period.", examples=[23])
    raised: int = Field(description="Those of them that were raised in it.", examples=[22])
    by_kind: dict[Kind, int]
    seconds_in_alarm: float = Field(description="With an active process alarm.", examples=[18_144])
    share_in_alarm: float = Field(examples=[0.03])
    seconds_unwatched: Unwatched
    share_unwatched: float = Field(examples=[0.05])
    unacknowledged: int
    seconds_to_acknowledge: dict[str, float] | None = Field(examples=[{"median": 42.0, "max": 310.5}])


class FleetFigures(PeriodFigures):
    """Counts and times are sums over the monitors, and shares are means."""

    monitors: int = Field(examples=[12])
    drifting_tags: int = Field(examples=[2])


class MonitorFigures(PeriodFigures):
    monitor: str = Field(examples=["reactor"])
    top_tags: list[BlamedTag] = Field(description="The tags most often first to blame.")


class MonitorsTag(BlamedTag):
    monitor: str = Field(examples=["reactor"])


class DriftingTag(MonitorsTag):
    seconds: float = Field(description="Of the period, with a drift alarm.", examples=[86_400])
    alarm_id: int = Field(description="The last of its drift alarms in the period.", examples=[7])
    state: State = Field(description="Of that alarm, now.")
    message: str = Field(examples=["TI-109 has drifted up by 4.2 °C, and is steady."])


class Need(Reply):
    monitor: str = Field(examples=["reactor"])
    reason: Reason
    message: str = Field(examples=["It has never had a sample. Connect its feed."])
    alarm_id: int | None = Field(description="The alarm behind it, if there is one.")


class FleetReport(Reply):
    start: Timestamp = Field(alias="from")
    end: Timestamp = Field(alias="to")
    made_at: Timestamp
    fleet: FleetFigures
    monitors: list[MonitorFigures] = Field(description="All of them, first the longest in alarm.")
    top_tags: list[MonitorsTag] = Field(description="The ten most often first to blame.")
    drifting_tags: list[DriftingTag] = Field(description="The 100 that drifted for longest.")
    attention: list[Need] = Field(description="What needs an engineer at `made_at`, whatever the period.")
