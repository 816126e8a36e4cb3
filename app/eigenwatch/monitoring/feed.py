"""Feed alarms: the unit is unwatched, because its samples have stopped or are all late."""

from msgspec.structs import replace

from eigenwatch import clock
from eigenwatch.monitoring.lifecycle import Finding
from eigenwatch.monitoring.state import Feed
from eigenwatch.monitoring.stream import Outcome
from eigenwatch.monitoring.watch import Watch

LATE_BATCHES = 5  # in a row, with nothing else


def after_batch(watch: Watch, outcome: Outcome, now: int) -> Outcome:
    """The outcome, with what the batch says about its feed."""
    feed, findings = outcome.state.feed, outcome.findings
    if watch.out_of_service:
        return outcome
    if len(outcome.live) or (outcome.pending and not len(outcome.late) and not outcome.duplicates):
        if feed.alarm:
            findings = [*findings, Finding("feed", cleared_at=now)]
        feed = Feed(_timeout(watch, outcome, now), now)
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
