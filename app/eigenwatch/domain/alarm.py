"""An alarm: one episode, with a start and an end."""

from typing import Any, Literal

from msgspec import Struct

Kind = Literal["process", "drift", "sensor", "feed"]
State = Literal["active", "cleared"]
Priority = Literal["low", "medium", "high"]
Key = tuple[Kind, str]  # with the subject; a monitor has at most one active alarm of each key


class Alarm(Struct, frozen=True, kw_only=True):
    id: int | None = None  # None until stored
    monitor_id: int
    monitor: str
    version: int
    kind: Kind
    subject: str = ""  # tells alarms of one kind apart
    state: State = "active"
    priority: Priority
    started_at: int
    raised_at: int
    cleared_at: int | None = None
    announced_at: int
    late: bool = False  # raised from rows that came late
    acknowledged: bool = False
    acknowledged_at: int | None = None
    acknowledged_by: str | None = None
    comment: str | None = None  # the last that came with an acknowledgement
    comments: list[dict[str, Any]] = []  # at, by, text; oldest first
    shelved_until: int | None = None
    shelf_reason: str | None = None
    shelved_by: str | None = None  # None if it came onto a shelf, or has widened there, unseen
    label: str | None = None
    message: str = ""
    peak: dict[str, float] = {}
    first_out: list[dict[str, Any]] = []  # the contributions as it was raised
    contributions: list[dict[str, Any]] = []
    diagnosis: dict[str, Any] | None = None

    @property
    def key(self) -> Key:
        return self.kind, self.subject

    @property
    def top_tag(self) -> str | None:
        """First out. Release 0.1.0 kept only the `contributions`."""
        return self.first_out[0]["tag"] if self.first_out else self.leading_tag

    @property
    def leading_tag(self) -> str | None:
        return self.contributions[0]["tag"] if self.contributions else None

    @property
    def duration_digits(self) -> int | None:
        return None if self.cleared_at is None else len(str(self.cleared_at - self.raised_at))
