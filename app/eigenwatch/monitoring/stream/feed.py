"""Feed alarms: the unit is unwatched, because its samples have stopped, are all late, or cannot be scored."""

from math import isnan
from typing import Literal

from msgspec.structs import replace

from eigenwatch import clock
from eigenwatch.monitoring.alarms.lifecycle import Finding
from eigenwatch.monitoring.stream.advance import Outcome
from eigenwatch.monitoring.stream.state import Feed
from eigenwatch.monitoring.stream.watch import Watch

LATE_BATCHES = 5  # in a row, with nothing else
UNSCORABLE_ROWS = 30  # in a row; more than it takes for a sensor alarm, which would say it better
_UNSCORABLE = (
    "Samples arrive, but with too few tags each to be scored. If the tags are logged at different moments, "
    "train with the `period` option."
)


def after_batch(watch: Watch, outcome: Outcome, now: int) -> Outcome:
    """The outcome, with what the batch says about its feed."""
    feed, findings = outcome.state.feed, outcome.findings
    if watch.out_of_service:
        return outcome
    if len(outcome.live) or (outcome.pending and not len(outcome.late) and not outcome.duplicates):
        blind = _unscorable_rows(outcome)
        alarm: Literal["unscorable"] | None = "unscorable" if blind >= UNSCORABLE_ROWS else None
        if feed.alarm and feed.alarm != alarm:
            findings = [*findings, Finding("feed", cleared_at=now)]
        if alarm and feed.alarm != alarm:
            findings = [*findings, Finding("feed", raised_at=now, details={"message": _UNSCORABLE})]
        feed = Feed(_timeout(watch, outcome, now), now, unscorable_rows=blind, alarm=alarm)
    elif len(outcome.late):
        feed = replace(feed, late_batches=feed.late_batches + 1)
        if feed.late_batches >= LATE_BATCHES and not feed.alarm:
            newest = clock.rfc3339(max(outcome.state.newest, outcome.late.times[-1]))
            message = (
                f"Samples arrive, but none is newer than {newest}. Check the clock, or reset the monitor."
            )
            findings = [*findings, Finding("feed", raised_at=now, details={"message": message})]
            feed = replace(feed, alarm="late")
    return outcome._replace(findings=findings, state=replace(outcome.state, feed=feed))


def stopped(feed: Feed, now: int) -> tuple[Feed, Finding]:
    message = f"No new samples since {clock.rfc3339(feed.fed_at - feed.fed_at % clock.SECOND)}."
    return replace(feed, alarm="stopped"), Finding("feed", feed.fed_at, now, details={"message": message})


def usual_timeout(watch: Watch) -> int:
    if watch.policy.feed_timeout is not None:
        return round(watch.policy.feed_timeout * clock.SECOND)
    return max(clock.MINUTE, 10 * (watch.profile.step or 0))


def _unscorable_rows(outcome: Outcome) -> int:
    """How many rows in a row have been, where neither a shutdown nor a sensor alarm accounts for it."""
    state, live = outcome.state, outcome.live
    if len(live) and not isnan(live.scores[-1, 0]):
        return 0
    unscorable = live.unscorable.tobytes()
    most_have_failed = state.sensors and 2 * len(state.sensors.failed) > len(state.sensors.last)
    if state.suppressed or most_have_failed:
        return 0
    if scored := unscorable.rstrip(b"\1"):
        return len(unscorable) - len(scored)
    return state.feed.unscorable_rows + len(unscorable)


def _timeout(watch: Watch, outcome: Outcome, now: int) -> int | None:
    """None while only history has come in: the end of a file is not a feed that has stopped."""
    state, timeout = outcome.state, usual_timeout(watch)
    if state.feed.timeout is None and now - (state.latest or 0) > max(timeout, clock.MINUTE):
        return None
    if watch.policy.feed_timeout is None and len(outcome.live):
        # A collector that sends five minutes of samples at a time is silent for five minutes.
        covered = state.newest - int(outcome.live.times[0]) + state.step
        timeout = max(timeout, min(3 * covered, clock.HOUR))
    return timeout
