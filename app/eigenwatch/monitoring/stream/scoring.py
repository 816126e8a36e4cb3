"""Complete, ordered rows → scores, verdicts and findings."""

from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from eigenwatch.domain.columns import Names, select_columns
from eigenwatch.domain.compiling import Matrix, UpdatedBytes, compiled
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.domain.rows import Rows
from eigenwatch.domain.scored import AFTER_GAP, EXCEEDED, IN_ALARM, NO_ROWS, STOPPED, SUPPRESSED, Scored
from eigenwatch.domain.table import Flags, Floats, Indices
from eigenwatch.monitoring.stream import drifts, episodes, sensors
from eigenwatch.monitoring.stream.judging import further
from eigenwatch.monitoring.stream.stages import Detection, Stretch
from eigenwatch.monitoring.stream.state import Episode, StreamState
from eigenwatch.monitoring.watch.gaps import keep_pace
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Scores

SUBJECTS = ("", "2", "3")  # of the process alarms: the first, and those of further faults under it
_DOWN = SUPPRESSED | STOPPED


def score_live(
    watch: Watch, state: StreamState, rows: Rows, timed: bool
) -> tuple[Scored, list[Finding], StreamState]:
    if not (n := len(rows.times)):
        return NO_ROWS, [], state
    steps, after_gap, interrupted = np.empty(n, np.int64), np.empty(n, np.bool_), np.empty(n, np.bool_)
    newest, step, unbroken, off_pace = keep_pace(
        *(rows.times, timed, watch.profile.step or 0, watch.delays),
        *(state.newest, state.step, state.unbroken, state.off_pace),
        *(steps, after_gap, interrupted),
    )

    given = select_columns(rows.values, rows.tags, watch.tags)
    restarts, suppressed, shutdown = after_gap, np.zeros(n, np.bool_), None
    if watch.run_rule:
        suppressed, shutdown = watch.run_rule.idle(
            given[:, watch.columns.condition[0]], steps, state.shutdown
        )
    if watch.out_of_service:
        suppressed[:] = True
    if watch.run_rule or state.suppressed:
        # What the smoothers saw of a shutdown must not raise an alarm after it.
        restarts = after_gap | (np.concatenate(([state.suppressed], suppressed[:-1])) > suppressed)

    readings, values = in_service(watch, given)
    trusted, of_sensors, checked = sensors.check(
        watch, state.sensors, rows.times, values, suppressed, state.by_exception
    )
    idle = suppressed if watch.run_rule or watch.out_of_service else None
    scores = watch.model.score(trusted, state.memory, restarts, idle=idle)

    in_alarm, findings, left_open = scores.exceeded, of_sensors, state.episodes
    if left_open or np.count_nonzero(scores.exceeded):  # or else no row is in alarm either
        stretch = Stretch(rows.times, readings, trusted, restarts, interrupted, suppressed)
        in_alarm, found, left_open = _track(watch, state, stretch, scores, rows.delivered)
        findings += found
    _give_verdicts(scores.exceeded, in_alarm, after_gap, suppressed, verdicts := np.empty(n, np.uint8))
    if watch.stopped_modes is not None:
        verdicts[watch.stopped_modes[scores.modes]] |= STOPPED
    drifting = state.drifts
    if scores.drifts:  # a drift is neither raised nor cleared while the unit is down
        looks = [(int(rows.times[at]), now) for at, now in scores.drifts if not verdicts[at] & _DOWN]
        found, drifting = drifts.track(watch, drifting, looks)
        findings += found

    state = replace(
        state,
        newest=newest,
        step=step,
        unbroken=unbroken,
        off_pace=off_pace,
        memory=scores.state,
        episodes=left_open,
        drifts=drifting,
        sensors=checked,
        moved=_moved(watch, state.moved, given, suppressed),
        shutdown=shutdown,
        suppressed=suppressed.item(-1),
    )
    scored = Scored(
        rows.times,
        _repeated(watch.version, n),
        verdicts,
        watch.statistics,
        scores.statistics,
        rows.tags,
        rows.values,
        watch.model.outputs,
        scores.predictions,
        _repeated(state.run, n) if state.run else None,
        modes=scores.modes.astype(np.uint8) if watch.has_modes and np.count_nonzero(scores.modes) else None,
        offset_tags=() if scores.reference.offsets is None else watch.model.columns,
        offsets=scores.reference.offsets,
    )
    if trusted is not values or readings is not given:
        scored = _with_withheld(scored, watch.model.tags, given, trusted)
    return scored, findings, state


def _track(
    watch: Watch, state: StreamState, stretch: Stretch, scores: Scores[Any], delivered: Flags | None
) -> tuple[Flags, list[Finding], dict[str, Episode]]:
    """Over all subjects: the rows in alarm, the findings, and the episodes left open."""
    batch = stretch.values, state.memory, stretch.after_gap
    findings: list[Finding] = []
    left_open, in_alarm = dict(state.episodes), None
    above = None  # the rows in which the next subject is in alarm, and so stands for what is left
    for depth in range(len(SUBJECTS) - 1, -1, -1):
        subject = SUBJECTS[depth]
        if depth > len(scores.stacked) and subject not in state.episodes:
            continue
        own = scores.at_depth(depth)
        explain = partial(watch.model.explain, *batch, reference=own.reference)
        seen = Detection(subject, own.statistics, own.scorable, own.exceeded, own.severity, explain)
        if depth and np.count_nonzero(own.exceeded):
            seen = _calmed(seen, further.recovering(watch.model, batch, scores, depth), clears=False)
        if above is not None and np.count_nonzero(above):
            seen = _calmed(seen, above & further.undone(watch.model, batch, scores, depth), clears=True)
        before = state.episodes.get(subject)
        above, found, episode = episodes.track(watch, before, stretch, _fresh(seen, delivered))
        in_alarm, findings = above if in_alarm is None else in_alarm | above, found + findings
        if episode:
            left_open[subject] = episode
        elif before:
            del left_open[subject]
    assert in_alarm is not None  # the first subject is always tracked
    return in_alarm, findings, left_open


@compiled
def _give_verdicts(
    exceeded: Flags, in_alarm: Flags, after_gap: Flags, suppressed: Flags, verdicts: UpdatedBytes
) -> None:
    for row in range(len(verdicts)):
        judged = exceeded[row] * EXCEEDED | in_alarm[row] * IN_ALARM
        verdicts[row] = judged | after_gap[row] * AFTER_GAP | suppressed[row] * SUPPRESSED


def _repeated(number: int, n: int) -> NDArray[np.int32]:
    """`np.full`, in a third of its time."""
    numbers = np.empty(n, np.int32)
    numbers.fill(number)
    return numbers


def in_service(watch: Watch, given: Floats) -> tuple[Floats, Floats]:
    """Rows under the watch's tags, missing where one is out of service; and the model's columns of them."""
    if len(watch.columns.ignored):
        given = given.copy()
        given[:, watch.columns.ignored] = np.nan
    m = len(watch.model.tags)
    return given, np.ascontiguousarray(given if len(watch.tags) == m else given[:, :m])


def _with_withheld(scored: Scored, tags: Names, given: Floats, seen: Floats) -> Scored:
    """Record which readings the model did not see, so that a row can be explained as it was scored."""
    withheld = np.isnan(seen) & ~np.isnan(given[:, : len(tags)])
    if not len(some := np.flatnonzero(withheld.any(axis=0))):
        return scored
    return replace(scored, withheld_tags=tuple(tags[j] for j in some), withheld=withheld[:, some])


def _calmed(seen: Detection, rows: Flags, *, clears: bool) -> Detection:
    """These rows do not count towards an alarm; with `clears`, they count towards its end."""
    statistics = np.where(rows[:, None], 0.0, seen.statistics) if clears else seen.statistics
    return replace(seen, statistics=statistics, exceeded=seen.exceeded & ~rows)


def _fresh(seen: Detection, delivered: Flags | None) -> Detection:
    """A row of held values alone says nothing new, so it neither counts towards an alarm nor clears one."""
    if delivered is None:
        return seen
    fresh = np.logical_or.reduce(delivered, axis=1)
    statistics = np.where(fresh[:, None], seen.statistics, np.nan)
    return replace(
        seen, statistics=statistics, scorable=seen.scorable & fresh, exceeded=seen.exceeded & fresh
    )


def _moved(watch: Watch, reported: Names, given: Floats, suppressed: Flags) -> Names:
    if not watch.constants:
        return reported
    moving = _moving(given, suppressed, watch.columns.constants, watch.constant_values).tolist()
    return tuple(tag for tag, moves in zip(watch.constants, moving, strict=True) if moves or tag in reported)


@compiled
def _moving(given: Matrix, suppressed: Flags, columns: Indices, usual: Floats) -> Flags:
    """The tolerance lets a historian store the same constant in single precision."""
    moving = np.zeros(len(columns), np.bool_)
    for row in range(len(given)):
        for j, column in enumerate(columns):
            moving[j] |= not suppressed[row] and abs(given[row, column] - usual[j]) > 1e-6 * abs(usual[j])
    return moving
