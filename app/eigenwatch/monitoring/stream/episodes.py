"""Process alarms: from rows over their limits to episodes with a start, an end and culprits."""

import dataclasses
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from eigenwatch.domain.columns import select_columns
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.domain.rows import Rows
from eigenwatch.domain.table import Flags, Floats, Indices, Times
from eigenwatch.monitoring.stream.delays import Delays, Verdicts, apply_delays
from eigenwatch.monitoring.stream.evidence import EVIDENCE_ROWS, Evidence, contributions, leaders, weigh
from eigenwatch.monitoring.stream.opinion import Diagnosis, Opinion, reconsider
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Explanation, Scores

_NOTHING = Explanation(np.empty((0, 0)), np.empty((0, 0)))


class Episode(Struct, frozen=True):
    """An active alarm, or a streak of exceedances that may yet become one."""

    started_at: int
    delays: Delays = Delays()
    peak: dict[str, float] = {}
    evidence: Evidence | None = None
    rows_wanted: int = EVIDENCE_ROWS
    opinion: Opinion | None = None

    def across_models(self) -> "Episode | None":
        """An alarm outlives its model, with its diagnosis and the culprits found; a streak does not."""
        return (
            Episode(self.started_at, Delays(in_alarm=True), self.peak, None, 0, self.opinion)
            if self.delays.in_alarm
            else None
        )


class Run(NamedTuple):
    """n consecutive rows, as the model saw and scored them."""

    rows: Rows  # with every tag that came
    values: Floats  # (n, m), the model's tags
    after_gap: Flags
    interrupted: Flags  # the gaps that restart the delays
    suppressed: Flags
    memory: Floats | None  # the model's state before the first row
    scores: Scores


class _Span(NamedTuple):
    """The rows of one episode within a run."""

    episode: Episode  # as it was before these rows
    rows: slice
    raised: int | None  # the row, if it is among these
    cleared: int | None


def track(watch: Watch, before: Episode | None, run: Run) -> tuple[Flags, list[Finding], Episode | None]:
    """Which rows are in alarm, what that means for the alarms, and the episode left open."""
    exceeded = run.scores.exceeded
    if before is None and _only_strays(run.scores, watch.policy.on_delay):
        return np.zeros(len(exceeded), np.bool_), [], None
    calm = np.all(run.scores.statistics <= watch.clearing_levels, axis=1)
    verdicts = Verdicts(run.scores.scorable, exceeded, calm, run.interrupted, run.suppressed)
    in_alarm, streak, delays = apply_delays(verdicts, watch.policy, before.delays if before else Delays())
    spans = list(_spans(before, run, in_alarm, streak))

    findings, left_open = [], None
    for span, witnesses, explained in _explained(watch, run, spans):
        episode, stages = _follow(watch, run, span, witnesses, explained)
        if stages:
            findings.append(_summed_up(stages))
        if span.cleared is None:
            left_open = replace(episode, delays=delays)
    return in_alarm, findings, left_open


def _only_strays(scores: Scores, on_delay: int) -> bool:
    """The usual case: no streak of exceedances is long enough to alarm, or goes on at the end."""
    if not np.count_nonzero(scores.exceeded):
        return True
    marks = scores.exceeded[scores.scorable].tobytes()
    return not marks[-1] and b"\1" * on_delay not in marks


def _spans(before: Episode | None, run: Run, in_alarm: Flags, streak: Times) -> Iterator[_Span]:
    n = len(in_alarm)
    counted = np.flatnonzero(run.scores.exceeded & ~run.suppressed)

    def streak_ending_at(row: int) -> tuple[Episode, int]:
        first = np.searchsorted(counted, row, "right") - streak[row]
        if first < 0 and before is not None:
            return before, 0
        return Episode(int(run.rows.times[counted[first]])), int(counted[first])

    was_in_alarm = before is not None and before.delays.in_alarm
    switches = iter(np.flatnonzero(np.diff(in_alarm, prepend=was_in_alarm)).tolist())
    if before is not None and was_in_alarm:
        cleared = next(switches, None)
        yield _Span(before, slice(0, n if cleared is None else cleared), None, cleared)
    for raised in switches:
        (episode, first), cleared = streak_ending_at(raised), next(switches, None)
        yield _Span(episode, slice(first, n if cleared is None else cleared), raised, cleared)
    if streak[-1] and not in_alarm[-1]:
        episode, first = streak_ending_at(n - 1)
        yield _Span(episode, slice(first, n), None, None)


def _explained(watch: Watch, run: Run, spans: list[_Span]) -> Iterator[tuple[_Span, Indices, Explanation]]:
    """Each span with those of its rows that count as evidence, and their explanation."""
    witnesses: list[Indices] = [
        span.rows.start + np.flatnonzero(run.scores.exceeded[span.rows])[: span.episode.rows_wanted]
        for span in spans
    ]
    rows = np.concatenate(witnesses) if spans else np.empty(0, np.intp)
    explained = watch.model.explain(run.values, run.memory, run.after_gap, rows) if len(rows) else _NOTHING
    for span, own in zip(spans, witnesses, strict=True):
        at = np.searchsorted(rows, own)
        yield span, own, Explanation(explained.share[at], explained.expected[at])


def _follow(
    watch: Watch, run: Run, span: _Span, witnesses: Indices, explained: Explanation
) -> tuple[Episode, list[Finding]]:
    """Take the span in stages that end where the alarm is raised, and where another tag takes the lead.

    So each of those is reported as it stood at its row, wherever the batch ends.
    """
    episode, findings, turns = span.episode, [], []
    if span.raised is not None or episode.delays.in_alarm:
        if len(witnesses):
            turns = witnesses[np.diff(leaders(episode.evidence, explained.share)) != 0].tolist()
        if span.raised is not None:
            turns = [span.raised, *(row for row in turns if row > span.raised)]
    ends = sorted({*(row + 1 for row in turns), span.rows.stop})
    for first, end in pairwise([span.rows.start, *ends]):
        raised = None if episode.delays.in_alarm else span.raised
        stage = _Span(episode, slice(first, end), raised, span.cleared if end == ends[-1] else None)
        episode = _with_peaks(watch, run, stage)
        if len(at := np.flatnonzero((witnesses >= first) & (witnesses < end))):
            values = run.values[witnesses[at]]
            evidence = weigh(episode.evidence, explained.share[at], values, explained.expected[at])
            episode = replace(episode, evidence=evidence, rows_wanted=episode.rows_wanted - len(at))
        episode, diagnoses = _diagnose(watch, run, stage, episode)
        if raised is not None:
            episode = replace(episode, delays=Delays(in_alarm=True))
        if episode.delays.in_alarm:
            findings += _report(watch, run, stage, episode, diagnoses)
    return episode, findings


def _summed_up(stages: list[Finding]) -> Finding:
    details = {name: value for stage in stages for name, value in stage.details.items()}
    return dataclasses.replace(
        stages[-1], raised_at=stages[0].raised_at, details=details, stages=tuple(stages[:-1])
    )


def _with_peaks(watch: Watch, run: Run, span: _Span) -> Episode:
    before = span.episode.peak
    highest = np.fmax.reduce(run.scores.statistics[span.rows], axis=0, initial=0.0).tolist()
    peak = {
        name: max(value, before.get(name, 0.0)) for name, value in zip(watch.statistics, highest, strict=True)
    }
    return replace(span.episode, peak=before | peak)


def _diagnose(watch: Watch, run: Run, span: _Span, episode: Episode) -> tuple[Episode, list[Diagnosis]]:
    if watch.faults is None:
        return episode, []
    tags, rows = watch.faults.classifier.tags, span.rows
    values = select_columns(run.rows.values[rows], run.rows.tags, tags)
    withheld = select_columns(np.isnan(run.values[rows]), watch.model.tags, tags, False)
    values = np.where(withheld | [tag in watch.policy.tags_out_of_service for tag in tags], np.nan, values)
    raised = -1 if span.episode.delays.in_alarm else len(values)
    opinion, diagnoses = reconsider(
        watch.faults,
        episode.opinion or Opinion(),
        values,
        run.after_gap[rows],
        run.scores.exceeded[rows],
        raised if span.raised is None else span.raised - rows.start,
    )
    return replace(episode, opinion=opinion), diagnoses


def _report(
    watch: Watch, run: Run, span: _Span, episode: Episode, diagnoses: list[Diagnosis]
) -> list[Finding]:
    details: dict[str, Any] = {}
    if span.raised is not None or episode.peak != span.episode.peak:
        details["peak"] = episode.peak
    if episode.evidence and (span.raised is not None or episode.evidence is not span.episode.evidence):
        details["contributions"] = contributions(episode.evidence, watch.model.tags, watch.profile.unit)
    if span.raised is not None:
        blamed = details.get("contributions")
        details["message"] = "Abnormal operation" + (
            f"; look at {blamed[0]['tag']} first." if blamed else "."
        )
    if not (details or diagnoses) and span.cleared is None:
        return []
    raised_at, cleared_at = (
        None if row is None else int(run.rows.times[row]) for row in (span.raised, span.cleared)
    )
    return [
        Finding("process", episode.started_at, raised_at, cleared_at, details, diagnoses=tuple(diagnoses))
    ]
