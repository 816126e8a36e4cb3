"""All that a stream's next batch needs to know of the ones before. It is stored with every commit."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from eigenwatch import clock
from eigenwatch.columns import Names
from eigenwatch.monitoring.stream.episodes import Episode
from eigenwatch.monitoring.stream.grid import Held
from eigenwatch.monitoring.stream.rows import Rows
from eigenwatch.monitoring.stream.running import Shutdown
from eigenwatch.monitoring.stream.sensors import Sensors
from eigenwatch.monitoring.stream.waiting import Silence
from eigenwatch.tables.table import Floats


class Feed(Struct, frozen=True, omit_defaults=True):
    timeout: int | None = None  # µs; None until samples near the present have armed the watch
    fed_at: int = 0  # by the clock
    late_batches: int = 0  # in a row
    unscorable_rows: int = 0  # likewise
    alarm: Literal["stopped", "late", "unscorable"] | None = None

    @property
    def due(self) -> int | None:
        """When the feed will count as stopped."""
        return None if self.timeout is None or self.alarm else self.fed_at + self.timeout


class StreamState(Struct, frozen=True, omit_defaults=True):
    newest: int = clock.BEGINNING  # the time of the last live row
    step: int = 0  # and its distance from the one before
    off_pace: float = 0.0  # the share of recent steps that were far from the period
    memory: Floats | None = None  # the model's lags and smoothers
    episode: Episode | None = None
    sensors: Sensors | None = None
    moved: Names = ()  # tags that were constant in training, and have been reported to move
    shutdown: Shutdown | None = None
    suppressed: bool = False  # whether the last live row was
    pending: Rows | None = None  # partial rows
    silence: Silence = {}
    held: Held | None = None
    feed: Feed = Feed()

    @property
    def latest(self) -> int | None:
        """The time of the newest row, scored or pending."""
        if self.pending:
            return int(self.pending.times[-1])
        return None if self.newest == clock.BEGINNING else self.newest

    def across_models(self, tags: Names, new_tags: Names) -> "StreamState":
        """Lags, smoothers and delay counters start afresh; active alarms stay as they are."""
        return replace(
            self,
            off_pace=0.0,
            memory=None,
            episode=self.episode and self.episode.across_models(),
            sensors=self.sensors and self.sensors.for_tags(tags, new_tags),
            moved=(),
        )

    def without_alarms(self) -> "StreamState":
        return replace(self, episode=None, sensors=None, feed=Feed())
