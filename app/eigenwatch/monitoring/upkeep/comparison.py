"""A candidate beside the live version: on later rows, and on the alarms that people have labelled."""

from typing import NamedTuple, Self

from pydantic import BaseModel, Field

from eigenwatch.domain import clock
from eigenwatch.domain.alarm import Alarm
from eigenwatch.domain.columns import Names, listed
from eigenwatch.domain.rows import Rows, overlay
from eigenwatch.domain.scored import SUPPRESSED, concatenate
from eigenwatch.monitoring.evaluation.failures import Failures
from eigenwatch.monitoring.evaluation.figures import Evaluation, evaluate
from eigenwatch.monitoring.evaluation.replay import replay
from eigenwatch.monitoring.history import retrieval
from eigenwatch.monitoring.monitor import Monitor
from eigenwatch.monitoring.stream.acceptance import BEFORE_ALARM
from eigenwatch.monitoring.upkeep.history import span_of
from eigenwatch.monitoring.watch.profile import usual_step
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch.storage import alarms
from eigenwatch.storage.alarms import AlarmFilter
from eigenwatch.storage.database import Connection

MOST_LABELLED = 100  # the newest
ROWS_BEFORE, ROWS_WITHIN = 300, 1000  # of a labelled alarm: for the detector to settle, and to catch it in


class Labelled(NamedTuple):
    alarm: Alarm
    rows: Rows | None  # around its start; None if they are no longer stored


class Record(BaseModel):
    """How one version did on the later rows, outside the labelled alarms."""

    false_alarms: int = Field(description="Process alarms.")
    alarms_per_week: float | None
    share_in_alarm: float | None
    drift_alarms: int


class Catch(BaseModel):
    """Whether each version raises an alarm that was labelled; null if its samples are no longer stored."""

    alarm_id: int
    label: str | None
    live: bool | None
    candidate: bool | None


class Comparison(BaseModel):
    later_from: str = Field(description="The first of the later rows, which the candidate has not learnt.")
    later_to: str
    later_rows: int
    live: Record
    candidate: Record
    labelled: list[Catch]
    worse: list[str] = Field(description="Each way in which the candidate is worse, as a sentence.")

    @classmethod
    def of(
        cls, live: Watch, candidate: Watch, later: Rows, labelled: list[Labelled], held: Names = ()
    ) -> Self:
        faults = [alarm for alarm, _ in labelled]
        old, new = (
            Record.model_validate(_judge(watch, later, faults, held), from_attributes=True)
            for watch in (live, candidate)
        )
        catches = [
            Catch(
                alarm_id=fault.alarm.id or 0,
                label=fault.alarm.label,
                live=_catches(live, fault, held),
                candidate=_catches(candidate, fault, held),
            )
            for fault in labelled
        ]
        return cls(
            later_from=clock.rfc3339(later.times[0]),
            later_to=clock.rfc3339(later.times[-1]),
            later_rows=len(later),
            live=old,
            candidate=new,
            labelled=catches,
            worse=_does_worse(old, new, catches) + _knows_less(live, candidate),
        )

    def summary(self) -> str:
        old, new, judged = self.live, self.candidate, [c for c in self.labelled if c.live is not None]
        caught = (
            f"Labelled alarms caught: {sum(bool(c.candidate) for c in judged)} of {len(judged)}, against "
            f"{sum(bool(c.live) for c in judged)}."
            if judged
            else "There is no labelled alarm to try it on."
        )
        return (
            f"Alarms on {self.later_rows:,} later rows: {new.false_alarms}, against the live version's "
            f"{old.false_alarms}. Time in alarm: {new.share_in_alarm or 0:.1%}, against "
            f"{old.share_in_alarm or 0:.1%}. {caught}"
        )


def read_labelled(db: Connection, monitor: Monitor) -> list[Labelled]:
    """Oldest first."""
    wanted, tags = (
        AlarmFilter(monitor=monitor.name, kind="process", labelled=True),
        monitor.watch.profile.tags,
    )
    found = []
    for alarm in alarms.page(db, wanted, None, MOST_LABELLED)[::-1]:
        own = retrieval.page(db, monitor.id, span_of(alarm), ROWS_WITHIN, "values", tags)[0]
        before = retrieval.latest(db, monitor.id, alarm.started_at, ROWS_BEFORE, tags)
        before = before.between(clock.BEGINNING, alarm.started_at - 1).take(slice(-ROWS_BEFORE, None))
        rows = concatenate([before, own]).of_run(None)
        found.append(Labelled(alarm, overlay(rows.take(~rows.has(SUPPRESSED)), tags) if len(own) else None))
    return found


def _judge(watch: Watch, rows: Rows, faults: list[Alarm], held: Names) -> Evaluation:
    """To notice a fault a few rows sooner than the alarm did is to catch it."""
    failures = Failures(tuple(map(span_of, faults)), lead=BEFORE_ALARM * (usual_step(rows.times) or 0))
    return evaluate(replay(watch, rows, timed=watch.profile.period is not None, held=held), failures)


def _catches(watch: Watch, fault: Labelled, held: Names) -> bool | None:
    return _judge(watch, fault.rows, [fault.alarm], held).caught > 0 if fault.rows else None


def _does_worse(old: Record, new: Record, catches: list[Catch]) -> list[str]:
    missed = [f"{catch.alarm_id} ({catch.label})" for catch in catches if catch.live and not catch.candidate]
    findings = {
        "It raises more alarms.": new.false_alarms > old.false_alarms,
        "It spends more time in alarm.": (new.share_in_alarm or 0) > (old.share_in_alarm or 0),
        "It raises more drift alarms.": new.drift_alarms > old.drift_alarms,
        f"It misses labelled alarms that the live version catches: {', '.join(missed)}.": missed,
    }
    return [sentence for sentence, holds in findings.items() if holds]


def _knows_less(live: Watch, candidate: Watch) -> list[str]:
    """What the later rows may not show."""
    lost = [tag for tag in live.model.tags if tag not in candidate.model.tags]
    old, new = (
        sum(mode["role"] in ("running", "stopped") for mode in watch.model.card.get("modes", ()))
        for watch in (live, candidate)
    )
    findings = {
        f"It no longer watches {listed(lost)}.": lost,
        f"It knows fewer ways of running: {new}, against {old}.": new < old,
    }
    return [sentence for sentence, holds in findings.items() if holds]
