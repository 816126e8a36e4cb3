"""From a replay and the known failures to the figures that an operator would feel."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.domain.alarm import Alarm, Kind
from eigenwatch.domain.scored import SUPPRESSED
from eigenwatch.domain.span import Span, within
from eigenwatch.domain.table import Flags, Times
from eigenwatch.monitoring.evaluation.failures import NO_FAILURES, Failures
from eigenwatch.monitoring.evaluation.replay import Replay
from eigenwatch.monitoring.watch.gaps import follows_gap
from eigenwatch.monitoring.watch.profile import usual_step

WEEK = 7 * clock.DAY


@dataclass(frozen=True)
class Verdict:
    """On one failure."""

    start: int
    end: int
    rows: int  # that were watched in its window; with none, it was neither caught nor missed
    raised_at: int | None  # of the first process alarm in its window
    top_tag: str | None  # of that alarm
    standing_since: int | None  # when the newest process alarm was raised that stood as the window opened
    other_alarms: list[Kind]  # the other kinds that were raised in its window

    @property
    def caught(self) -> bool:
        return self.raised_at is not None

    @property
    def delay(self) -> float | None:
        """Seconds from its start to the alarm; below zero for an early warning."""
        return None if self.raised_at is None else (self.raised_at - self.start) / clock.SECOND

    @property
    def time_left(self) -> float | None:
        """Seconds from the alarm to its end."""
        return None if self.raised_at is None else (self.end - self.raised_at) / clock.SECOND


@dataclass(frozen=True)
class Evaluation:
    """All but `failures` and `acceptances` is about the quiet time."""

    quiet_days: float | None  # None if the rows have no times, and the model no period
    share_unscorable: float | None  # in which no alarm could have come
    share_learnt: float | None  # in the training period, where a model looks better than it is
    false_alarms: int  # process alarms
    alarms_per_week: float | None  # of those; None without quiet time
    share_in_alarm: float | None
    drift_alarms: int
    sensor_alarms: int
    acceptances: int
    failures: list[Verdict]  # in the order given

    @property
    def caught(self) -> int:
        return sum(failure.caught for failure in self.failures)

    @property
    def missed(self) -> int:
        return sum(failure.rows > 0 and not failure.caught for failure in self.failures)


def evaluate(replay: Replay, failures: Failures = NO_FAILURES) -> Evaluation:
    """Time counts where there are rows, and the run condition holds."""
    rows, profile = replay.outcome.live, replay.watch.profile
    period = profile.step
    running = ~rows.has(SUPPRESSED)
    lasting = _durations(rows.times, period) if replay.timed else np.full(len(rows), period or 1)
    quiet = lasting * (running & failures.quiet(rows.times))
    quiet_time, has_clock = int(quiet.sum()), bool(replay.timed or period)
    first, last = profile.trained_from, profile.trained_to
    learnt = within(rows.times, [] if first is None or last is None else [Span(first, last)])

    def share(among: Flags) -> float | None:
        return int(quiet[among].sum()) / quiet_time if quiet_time else None

    is_false = failures.quiet(np.array([alarm.raised_at for alarm in replay.alarms], np.int64))
    raised = Counter(alarm.kind for alarm, counts in zip(replay.alarms, is_false, strict=True) if counts)
    in_alarm = within(rows.times, [_standing(alarm) for alarm in replay.process_alarms])
    times = rows.times[running & ~rows.unscorable]
    return Evaluation(
        quiet_days=quiet_time / clock.DAY if has_clock else None,
        share_unscorable=share(rows.unscorable),
        share_learnt=share(learnt),
        false_alarms=raised["process"],
        alarms_per_week=raised["process"] * WEEK / quiet_time if has_clock and quiet_time else None,
        share_in_alarm=share(in_alarm),
        drift_alarms=raised["drift"],
        sensor_alarms=raised["sensor"],
        acceptances=len(replay.acceptances),
        failures=[_verdict(span, failures.window(span), replay.alarms, times) for span in failures.spans],
    )


def _durations(times: Times, period: int | None) -> Times:
    """A row stands for the time until the next; the last, and one before a gap, for the usual step."""
    usual = usual_step(times) or period or 0
    steps = np.diff(times, append=times[-1:] + usual)
    return np.where(follows_gap(steps, usual), usual, steps)


def _standing(alarm: Alarm) -> Span:
    return Span(alarm.raised_at, clock.END if alarm.cleared_at is None else alarm.cleared_at - 1)


def _verdict(failure: Span, window: Span, alarms: Sequence[Alarm], watched: Times) -> Verdict:
    """An alarm that already stood catches nothing: it told the operator nothing new."""
    new = [alarm for alarm in alarms if window.start <= alarm.raised_at <= window.end]
    first = next((alarm for alarm in new if alarm.kind == "process"), None)
    stood = (a for a in alarms if a.kind == "process" and a.raised_at < window.start <= _standing(a).end)
    return Verdict(
        *failure,
        rows=int(watched.searchsorted(window.end, "right") - watched.searchsorted(window.start)),
        raised_at=first.raised_at if first else None,
        top_tag=first.top_tag if first else None,
        standing_since=max((alarm.raised_at for alarm in stood), default=None),
        other_alarms=sorted({alarm.kind for alarm in new if alarm.kind != "process"}),
    )
