"""Late rows are judged where they belong: the stream is run again over them and their stored neighbours."""

import numpy as np
from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names, select_columns
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.domain.rows import Rows, overlay
from eigenwatch.domain.scored import EXCEEDED, IN_ALARM, LATE, Scored
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Flags, Times
from eigenwatch.monitoring.stream import sensors
from eigenwatch.monitoring.stream.scoring import in_service, score_live
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.monitoring.watch.gaps import follows_gap, mark_interruptions
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import State

WARM_UP = 200  # rows that fill a model's lags and smoothers
MOST_NEIGHBOURS = 10_000


def reach(watch: Watch) -> int:
    """How many stored rows before and after late ones have a say in their alarms."""
    return min(WARM_UP + watch.delays, MOST_NEIGHBOURS)


def judge(
    watch: Watch, state: StreamState, late: Rows, neighbours: Scored
) -> tuple[Scored, list[Finding], StreamState]:
    """`late` is ascending, and `state` the live stream's, which goes on from these rows if they reach it."""
    rows, is_late = _up_to_holes(watch, *among(late, neighbours, watch.tags))
    baseline = _baseline_at(int(rows.times[0]), watch, state, neighbours)
    then = StreamState(run=state.run, memory=baseline, by_exception=state.by_exception)
    scored, found, after = score_live(watch, then, rows, timed=True)
    own = scored.take(is_late)
    own = replace(own, tags=late.tags, values=late.values, verdicts=own.verdicts | LATE)

    end = int(rows.times[-1])
    # The levels under an alarm depend on all its rows, so a run over a part of it would number them anew.
    is_under_alarm = neighbours.between(int(rows.times[0]), end).has(IN_ALARM).any()
    is_alarmed = any(episode.delays.in_alarm for episode in state.episodes.values())
    untold = late.times[~_amid_alarm(late.times, neighbours)]
    going_on = {
        subject: episode
        for subject, episode in after.episodes.items()
        if end == state.newest
        and not (subject or is_alarmed)
        and _any_between(late.times, episode.started_at)
    }
    findings = [
        replace(f, late=True, cleared_at=f.cleared_at or (None if f.subject in going_on else end))
        for f in found
        if f.kind == "process"
        and not (f.subject and is_under_alarm)
        and _any_between(untold, f.started_at, f.cleared_at)
    ]
    if going_on:
        state = replace(
            state, episodes=state.episodes | going_on, memory=_smoothed(watch, state.memory, after.memory)
        )
    if late.times[-1] == state.newest and state.sensors and state.sensors.failed:
        newest = rows.take(np.flatnonzero(is_late)[-1:])  # it may have the tags that were missed
        values, suppressed = in_service(watch, newest.values)[1], np.array([state.suppressed])
        _, found, checked = sensors.check(
            watch, state.sensors, newest.times, values, suppressed, state.by_exception
        )
        findings, state = findings + found, replace(state, sensors=checked)
    return own, findings, state


def among(late: Rows, neighbours: Scored, tags: Names) -> tuple[Rows, Flags]:
    """The late rows among their neighbours, and which they are. Each completes the stored row of its time."""
    stored = overlay(neighbours, tags)
    values = select_columns(late.values, late.tags, tags)
    if len(shared := np.flatnonzero(np.isin(late.times, stored.times))):
        values, earlier = values.copy(), stored.values[stored.times.searchsorted(late.times[shared])]
        values[shared] = np.where(np.isnan(values[shared]), earlier, values[shared])
    stored = stored.take(~np.isin(stored.times, late.times))
    times = np.concatenate([late.times, stored.times])
    order = np.argsort(times, kind="stable")
    return Rows(times, tags, np.concatenate([values, stored.values])).take(order), order < len(late)


def _baseline_at(time: int, watch: Watch, state: StreamState, neighbours: Scored) -> State | None:
    """From the stored row nearest in time, among those whose model had the baseline of this one."""
    own = np.flatnonzero(np.isin(neighbours.versions, (*state.kin, watch.version)))
    if neighbours.offsets is None or not len(own):
        return None
    nearest = own[[np.abs(neighbours.times[own] - time).argmin()]]
    return watch.model.start(neighbours.take(nearest).offsets_of(watch.model.columns)[0])


def _amid_alarm(times: Times, neighbours: Scored) -> Flags:
    """Where the live rows on both sides exceeded in an alarm, which tells all that there is to tell."""
    live = neighbours.take(~neighbours.has(LATE)).between(*Span())
    alarmed = np.append(live.has(IN_ALARM) & live.has(EXCEEDED), False)  # the last is for "no such row"
    amid: Flags = (
        alarmed[live.times.searchsorted(times, "right") - 1] & alarmed[live.times.searchsorted(times)]
    )
    return amid


def _smoothed(watch: Watch, live: State | None, rerun: State) -> State:
    """The live levels, with the lags and smoothers that have seen the late rows."""
    return rerun if live is None else watch.model.with_lags_of(rerun, live)


def _up_to_holes(watch: Watch, rows: Rows, is_late: Flags) -> tuple[Rows, Flags]:
    """What lies beyond a hole says nothing about the late rows, and the hole may yet be filled."""
    gaps = follows_gap(np.diff(rows.times, prepend=rows.times[0]), watch.profile.step)
    mark_interruptions(gaps, watch.delays, clock.END, is_hole := np.empty_like(gaps))
    holes = np.flatnonzero(is_hole)
    first, last = np.flatnonzero(is_late)[[0, -1]]
    start = holes[holes <= first].max(initial=max(0, first - reach(watch)))
    stop = holes[holes > last].min(initial=last + 1 + reach(watch))
    return rows.take(slice(start, stop)), is_late[start:stop]


def _any_between(times: Times, start: int | None, end: int | None = None) -> bool:
    return bool(times.searchsorted(start or 0) < times.searchsorted(end or clock.END, "right"))
