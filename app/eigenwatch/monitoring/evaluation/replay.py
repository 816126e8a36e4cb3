"""The live path for samples from a fresh state, with the alarms that it raises."""

import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import astuple, replace

from eigenwatch.domain import lifecycle
from eigenwatch.domain.alarm import Alarm
from eigenwatch.domain.backfill import backfill
from eigenwatch.domain.columns import Names
from eigenwatch.domain.errors import ConflictError
from eigenwatch.domain.lifecycle import Change, Finding
from eigenwatch.domain.rows import Rows, merge
from eigenwatch.domain.scored import Scored, concatenate
from eigenwatch.monitoring.evaluation.operator import Operator
from eigenwatch.monitoring.stream import acceptance
from eigenwatch.monitoring.stream.advance import Outcome, advance
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.monitoring.watch.profile import Profile
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models.arrays import Progress

BATCH = 20_000  # rows
ATTENDED_BATCH = 1200  # shorter, since one is scored again up to where the operator acts


class Replay(NamedTuple):
    watch: Watch  # as it began
    timed: bool
    outcome: Outcome  # of all the rows as one batch, without their values
    alarms: list[Alarm]  # of every kind, as they stood at the end; oldest first
    acceptances: list[int]  # when the operator accepted

    @property
    def process_alarms(self) -> list[Alarm]:
        return [alarm for alarm in self.alarms if alarm.kind == "process"]


def replay(
    watch: Watch,
    rows: Rows,
    operator: Operator | None = None,
    *,
    timed: bool = True,
    held: Names = (),
    progress: Progress = lambda done, stage: None,
) -> Replay:
    """What the service would have done with one row or more, had the monitor been in service.

    Args:
        timed: False if the times only number the rows.
        held: the tags that are reported by exception.
    """
    watch = dataclasses.replace(watch, out_of_service=False)
    if timed and watch.profile.grid:
        rows = watch.profile.grid.snap(rows)  # so that no cut goes through a slot
    if operator:
        rows = merge(rows)[0]
    rounds = operator.rounds(rows.times) if operator else None
    total, never = len(rows), len(rows) + 1
    # How a stream is cut makes no difference only if it is in order.
    batch = ATTENDED_BATCH if operator else BATCH if rows.ascending() else total

    def next_acceptance(alarms: Sequence[Alarm]) -> int:
        return min((rounds.due(alarm, seen) or never for alarm in alarms), default=never) if rounds else never

    unit, seen = _Unit(watch, held), 0
    while seen < total:
        progress(seen / total, "Scoring")
        stop, due = never, min(seen + batch, total, next_acceptance(unit.active))
        while due < stop:
            stop = due
            outcome = advance(
                unit.watch, unit.state, rows.take(slice(seen, stop)), timed=timed, final=stop == total
            )
            alarms = unit.alarms_after(outcome.findings)
            due = next_acceptance(alarms)
        unit.take(outcome, alarms)
        if due == stop:
            with suppress(ConflictError):  # the alarm is about to clear
                unit.accept()
        seen = stop
    return Replay(watch, timed, unit.outcome(), unit.alarms(), unit.acceptances)


class _Unit:
    """What the database would hold of it."""

    def __init__(self, watch: Watch, held: Names) -> None:
        self.watch, self.state = watch, StreamState(by_exception=held)
        self.active: list[Alarm] = []
        self.acceptances: list[int] = []
        self._ended: list[Alarm] = []
        self._outcomes: list[Outcome] = []
        self._recent: list[Scored] = []  # with their values, as far back as an acceptance looks

    def alarms_after(self, findings: Sequence[Finding]) -> list[Alarm]:
        """Those that are active and those that the findings raise, as they would then stand."""
        changes = lifecycle.follow((f for f in findings if not f.late), self.watch.new_alarm, self.active)
        alarms = [*self.active, *(change.alarm for change in changes)]
        return list({(alarm.key, alarm.raised_at): alarm for alarm in alarms}.values())

    def take(self, outcome: Outcome, alarms: Sequence[Alarm]) -> None:
        self.state = outcome.state
        self._keep(alarms)
        self._recent.append(outcome.live)
        while sum(map(len, self._recent[1:])) >= acceptance.rows_wanted(self.watch, "process"):
            del self._recent[0]
        answer, live, late = (rows.without_values() for rows in (outcome.answer, outcome.live, outcome.late))
        self._outcomes.append(replace(outcome, answer=answer, live=live, late=late))

    def accept(self) -> None:
        """One acceptance ends every process alarm that stands."""
        model, self.state = acceptance.accept(self.watch, self.state, "process", concatenate(self._recent))
        profile, now = Profile.model_validate(model.metadata), self.state.newest
        self.watch = dataclasses.replace(self.watch, model=model, profile=profile)
        self._keep(
            [lifecycle.accept(Change(a), now, {}).alarm if a.kind == "process" else a for a in self.active]
        )
        self.acceptances.append(now)

    def outcome(self) -> Outcome:
        answers, live, late, duplicates, findings, _ = zip(*map(astuple, self._outcomes), strict=True)
        found = [finding for some in findings for finding in some]
        return Outcome(
            concatenate(answers), concatenate(live), concatenate(late), sum(duplicates), found, self.state
        )

    def alarms(self) -> list[Alarm]:
        """Late rows are here those that share their time with another."""
        known = sorted(self._ended + self.active, key=lambda alarm: alarm.raised_at)
        excursions = (finding for outcome in self._outcomes for finding in outcome.findings if finding.late)
        changes = [change for found in excursions for change in backfill(found, known, self.watch.new_alarm)]
        late = [change.alarm for change in changes if "raised" in change.events]
        return sorted(known + late, key=lambda alarm: alarm.raised_at)

    def _keep(self, alarms: Sequence[Alarm]) -> None:
        self._ended += [alarm for alarm in alarms if alarm.state != "active"]
        self.active = [alarm for alarm in alarms if alarm.state == "active"]
