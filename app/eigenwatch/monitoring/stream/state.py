"""All that a stream's next batch needs to know of the ones before. It is stored with every commit."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names
from eigenwatch.domain.rows import Rows
from eigenwatch.monitoring.stream.drifts import Drifting
from eigenwatch.monitoring.stream.judging.delays import Delays
from eigenwatch.monitoring.stream.judging.evidence import EVIDENCE_ROWS, Evidence
from eigenwatch.monitoring.stream.judging.opinion import Opinion
from eigenwatch.monitoring.stream.sensors import Sensors
from eigenwatch.monitoring.stream.waiting import Silence
from eigenwatch.monitoring.watch.grid import Held
from eigenwatch.monitoring.watch.running import Shutdown
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Model

MOST_KIN = 100

Trouble = Literal["stopped", "late", "refused", "partial", "unscorable"]


class Pace(Struct, frozen=True):
    """Since this moment of the clock and this stamp, so many batches have kept pace with the clock."""

    since: int
    stamp: int
    batches: int = 0


class Death(Struct, frozen=True):
    """A source's word that an edge node or a device has gone offline, and these tags with it."""

    name: str
    tags: Names
    at: int


class Feed(Struct, frozen=True, omit_defaults=True):
    timeout: int | None = None  # µs; None while only history has come
    fed_at: int = 0  # by the clock
    missed: int = 0  # batches in a row that were late or refused
    unscorable_rows: int = 0  # in a row
    alarm: Trouble | None = None
    trouble: Trouble = "stopped"  # what has kept samples from the stream since `fed_at`
    pace: Pace | None = None
    began: int | None = None  # the time of the first live row
    deaths: tuple[Death, ...] = ()  # each with an alarm of its own

    @property
    def due(self) -> int | None:
        """When the feed will count as stopped."""
        return None if self.timeout is None or self.alarm else self.fed_at + self.timeout


class Episode(Struct, frozen=True):
    """An active process alarm, or a streak of exceedances that may yet become one."""

    started_at: int
    delays: Delays = Delays()
    peak: dict[str, float] = {}
    evidence: Evidence | None = None
    rows_wanted: int = EVIDENCE_ROWS
    opinion: Opinion | None = None


class StreamState(Struct, frozen=True, omit_defaults=True):
    run: int = 0  # how many resets came before
    reset_at: int = 0  # by the clock
    newest: int = clock.BEGINNING  # the time of the last live row
    step: int = 0  # and its distance from the one before
    unbroken: int = clock.END  # rows since the last gap
    off_pace: float = 0.0  # the share of recent steps that were far from the period
    memory: Any = None  # the model's `State`, once `unpack_state` has decoded it
    episodes: dict[str, Episode] = {}  # by subject
    drifts: dict[str, Drifting] = {}  # by tag
    kin: tuple[int, ...] = ()  # the earlier versions whose baseline the live one carries on
    sensors: Sensors | None = None
    moved: Names = ()  # tags that were constant in training, and have been reported to move
    shutdown: Shutdown | None = None
    suppressed: bool = False  # whether the last live row was
    pending: Rows | None = None  # partial rows
    silence: Silence = {}
    trailing: int = 0  # µs by which one collector's tags have lately been behind another's
    held: Held | None = None
    by_exception: Names = ()  # tags whose source reports only changes, so that standing still is no fault
    feed: Feed = Feed()

    @property
    def latest(self) -> int | None:
        """The time of the newest row, scored or pending."""
        if self.pending:
            return int(self.pending.times[-1])
        return None if self.newest == clock.BEGINNING else self.newest

    def fed_with(self, tags: Names, by_exception: bool) -> "StreamState":
        """How a tag came last is how it is judged."""
        if self.by_exception == (tags if by_exception else ()):
            return self
        given = set(tags)
        others = tuple(tag for tag in self.by_exception if tag not in given)
        return replace(self, by_exception=others + tags if by_exception else others)

    def across_models(self, earlier: Watch, model: Model) -> "StreamState":
        """Lags, smoothers and delay counters start afresh; process alarms keep culprits and diagnosis.

        The baseline, and with it any drift, carries on only if the models differ just by acceptances.
        """
        memory = model.resume(earlier.model, self.memory)
        episodes = {
            subject: replace(episode, delays=Delays(in_alarm=True), evidence=None, rows_wanted=0)
            for subject, episode in self.episodes.items()
            if episode.delays.in_alarm
        }
        return replace(
            self,
            off_pace=0.0,
            memory=memory,
            drifts=self.drifts if memory else {},
            kin=(*self.kin[-MOST_KIN:], earlier.version) if memory else (),
            episodes=episodes,
            sensors=self.sensors and self.sensors.for_tags(earlier.model.tags, model.tags),
            moved=(),
        )

    def without_alarms(self) -> "StreamState":
        """A feed is still expected, and gets its whole time again."""
        feed = Feed(self.feed.timeout, clock.now(), pace=self.feed.pace, began=self.feed.began)
        return replace(self, episodes={}, drifts={}, sensors=None, feed=feed)

    def afresh(self) -> "StreamState":
        feed = replace(self.without_alarms().feed, began=None)
        return StreamState(self.run + 1, clock.now(), feed=feed)
