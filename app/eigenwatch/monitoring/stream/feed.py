"""Feed alarms: the unit is unwatched, because its samples have stopped, miss the stream, or cannot be scored.

A timer runs for a feed, and none for a load of history: the end of a file is not a feed that has stopped.
"""

import numpy as np
from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.domain.columns import listed, select_columns
from eigenwatch.domain.compiling import Matrix, compiled
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.monitoring.stream.advance import Outcome
from eigenwatch.monitoring.stream.state import Death, Feed, Pace, StreamState, Trouble
from eigenwatch.monitoring.watch.watch import Watch

MISSED_BATCHES = 5  # in a row, where no timer runs
UNSCORABLE_ROWS = 30  # in a row; more than it takes for a sensor alarm, which would say it better
PACE_TOLERANCE = 4  # a feed's stamps move on at the clock's pace, within this factor,
PACED_BATCHES = 2  # and for this many batches after the first

_MESSAGES: dict[Trouble, str] = {
    "stopped": "No new samples since {fed_at}.",
    "late": "Samples arrive, but none is newer than {newest}. Check the clock, or reset the monitor.",
    "refused": "Samples arrive, but are refused for their timestamps. Check the clocks of the service and "
    "the collector, and the time zone.",
    "partial": "Samples arrive, but have waited for their other tags since {fed_at}. Check the collectors.",
    "unscorable": "Samples arrive, but with too few tags each to be scored. If the tags are logged at "
    "different moments, train with `period`.",
}


def after_batch(watch: Watch, before: StreamState, outcome: Outcome, now: int) -> Outcome:
    """The outcome, with what the batch says about its feed."""
    state, feed = outcome.state, outcome.state.feed
    accepted = len(outcome.live.times)
    waits = not accepted and state.latest != before.latest
    findings: list[Finding] = []
    if accepted or (waits and (watch.profile.grid or not before.pending)):
        feed, findings = _fed(watch, outcome, now)
    elif waits:
        feed = replace(feed, trouble="partial")
    elif len(outcome.late):
        feed, last = replace(feed, trouble="late"), int(outcome.late.times[-1])
        if feed.timeout is None:
            pace = _pace(feed.pace, last, now)
            timeout = watch.feed_timeout if pace.batches >= PACED_BATCHES else None
            feed = replace(feed, pace=pace, timeout=timeout)
        if feed.began is not None and last < feed.began:  # later ones fill a hole, as a backlog does
            feed, findings = _missed(watch, replace(state, feed=feed), now)
    return replace(outcome, findings=outcome.findings + findings, state=replace(state, feed=feed))


def refused(watch: Watch, state: StreamState, now: int) -> tuple[Feed, list[Finding]]:
    """After a batch whose timestamps could not be believed."""
    return _missed(watch, replace(state, feed=replace(state.feed, trouble="refused")), now)


def stopped(state: StreamState, now: int) -> tuple[Feed, list[Finding]]:
    """Raise the alarm, with what is known of the cause."""
    feed = state.feed
    message = _MESSAGES[feed.trouble].format(
        fed_at=clock.rfc3339(feed.fed_at - feed.fed_at % clock.SECOND),
        newest=clock.rfc3339(state.latest or 0),
    )
    finding = Finding("feed", min(feed.fed_at or now, now), now, details={"message": message})
    return replace(feed, alarm=feed.trouble), [finding]


def died(watch: Watch, feed: Feed, death: Death) -> tuple[Feed, list[Finding]]:
    """Raise an alarm that lasts until one of the tags has a newer value."""
    tags = tuple(tag for tag in death.tags if tag in watch.awaited)
    if not tags or watch.out_of_service:
        return feed, []
    others = tuple(known for known in feed.deaths if known.name != death.name)
    after = _with_deaths(watch, feed, (*others, replace(death, tags=tags)))
    if others != feed.deaths:  # its alarm is still active
        return after, []
    message = f"{death.name} has gone offline, so there are no readings of {listed(tags)}."
    return after, [Finding("feed", death.at, death.at, details={"message": message}, subject=death.name)]


def _fed(watch: Watch, outcome: Outcome, now: int) -> tuple[Feed, list[Finding]]:
    state, before = outcome.state, outcome.state.feed
    latest = state.latest or 0
    pace, blind = _pace(before.pace, latest, now), _unscorable_rows(outcome)
    is_feed = (
        (before.timeout is not None and before.began is not None)  # after a reset, history may follow
        or now - latest <= max(watch.feed_timeout, clock.MINUTE)
        or pace.batches >= PACED_BATCHES
    )
    began = int(outcome.live.times[0]) if before.began is None and len(outcome.live) else before.began
    timeout = _timeout(watch, outcome, pace, now) if is_feed else None
    feed = Feed(timeout, now, unscorable_rows=blind, pace=pace, began=began)
    cleared = []
    if before.deaths:
        over = [death for death in before.deaths if _is_over(watch, death, outcome)]
        cleared = [Finding("feed", cleared_at=now, subject=death.name) for death in over]
        feed = _with_deaths(watch, feed, tuple(death for death in before.deaths if death not in over))
    is_blind = blind >= UNSCORABLE_ROWS and not (watch.out_of_service or feed.deaths)
    if is_blind and before.alarm == "unscorable":
        return replace(feed, alarm="unscorable"), cleared
    if before.alarm:
        cleared.append(Finding("feed", cleared_at=now))
    if not is_blind:
        return feed, cleared
    feed, raised = stopped(replace(state, feed=replace(feed, trouble="unscorable")), now)
    return feed, cleared + raised


def _is_over(watch: Watch, death: Death, outcome: Outcome) -> bool:
    live, tags = outcome.live, tuple(tag for tag in death.tags if tag in watch.awaited)
    return not tags or not np.isnan(select_columns(live.values[live.times > death.at], live.tags, tags)).all()


def _with_deaths(watch: Watch, feed: Feed, deaths: tuple[Death, ...]) -> Feed:
    """Where they account for every tag, the timer would only repeat their alarms."""
    is_cut_off = {tag for death in deaths for tag in death.tags}.issuperset(watch.awaited)
    return replace(feed, deaths=deaths, timeout=None if is_cut_off else feed.timeout)


def _missed(watch: Watch, state: StreamState, now: int) -> tuple[Feed, list[Finding]]:
    """A batch that did nothing for the live stream. The timer sees to that, unless the clock stepped back."""
    feed = state.feed
    if feed.alarm or watch.out_of_service or (feed.timeout is not None and feed.fed_at <= now):
        return feed, []
    feed = replace(feed, missed=feed.missed + 1)
    return stopped(replace(state, feed=feed), now) if feed.missed >= MISSED_BATCHES else (feed, [])


def _pace(before: Pace | None, latest: int, now: int) -> Pace:
    if before:
        elapsed, covered = now - before.since, latest - before.stamp
        if elapsed <= PACE_TOLERANCE * covered and covered <= PACE_TOLERANCE * elapsed:
            return Pace(before.since, before.stamp, before.batches + 1)
    return Pace(now, latest)


def _unscorable_rows(outcome: Outcome) -> int:
    """How many rows in a row have been, where neither a shutdown nor a sensor alarm accounts for it."""
    state = outcome.state
    most_have_failed = state.sensors and 2 * len(state.sensors.failed) > len(state.sensors.last)
    if state.suppressed or most_have_failed:
        return 0
    return _unscorable_streak(outcome.live.scores, state.feed.unscorable_rows)


@compiled
def _unscorable_streak(scores: Matrix, in_a_row: int) -> int:
    for row in range(len(scores)):
        in_a_row = in_a_row + 1 if np.isnan(scores[row, 0]) else 0
    return in_a_row


def _timeout(watch: Watch, outcome: Outcome, pace: Pace, now: int) -> int:
    if watch.policy.feed_timeout is not None or not len(outcome.live.times):
        return watch.feed_timeout
    # A collector that sends five minutes of samples at a time is silent for five minutes.
    covered = outcome.state.newest - outcome.live.times.item(0) + outcome.state.step
    interval = (now - pace.since) // pace.batches if pace.batches else 0
    return max(watch.feed_timeout, min(3 * covered, max(clock.HOUR, 3 * interval)))
