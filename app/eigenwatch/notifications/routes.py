"""Which events go to which targets, as the configuration declares it."""

from fnmatch import fnmatchcase
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr

from eigenwatch.domain.alarm import Kind, Priority
from eigenwatch.storage.events import Event

Name = Annotated[str, Field(pattern=r"^[\w-]{1,50}$")]
EventType = Literal[
    "raised",
    "cleared",
    "widened",
    "culprit_changed",
    "diagnosed",
    "acknowledged",
    "accepted",
    "commented",
    "model_stale",
    "candidate_offered",
    "candidate_promoted",
    "candidate_dismissed",
    "candidate_failed",
    "model_activated",
    "constant_tags_moved",
    "monitor_out_of_service",
    "monitor_in_service",
]


def _usable(url: SecretStr) -> SecretStr:
    from eigenwatch.notifications.sending import recipients  # Apprise takes a second to load

    recipients(url)
    return url


class Route(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    targets: dict[Name, Annotated[SecretStr, AfterValidator(_usable)]] = Field(min_length=1)
    monitors: list[str] = Field(["*"], min_length=1)
    kinds: list[Kind] = Field(list(get_args(Kind)), min_length=1)
    priorities: list[Priority] = Field(list(get_args(Priority)), min_length=1)
    events: list[EventType] = Field(["raised"], min_length=1)
    digest_after: int = Field(10, ge=0, le=1_000_000, strict=True)  # events in ten minutes, as in ISA-18.2
    digest_seconds: float = Field(60, ge=1, le=86_400, strict=True)  # at least, between two digests

    @property
    def types(self) -> set[str]:
        """An alarm that comes back from its shelf needs attention as a new one does."""
        return {*self.events, "unshelved"} if "raised" in self.events else {*self.events}

    def covers(self, event: Event) -> bool:
        """Kinds and priorities choose among alarms; a monitor's other events have neither."""
        return any(fnmatchcase(event.monitor or "", pattern) for pattern in self.monitors) and (
            event.alarm_id is None
            or (event.detail["kind"] in self.kinds and event.detail["priority"] in self.priorities)
        )
