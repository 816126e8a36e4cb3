"""What an episode's rows tell of its alarm: peaks, culprits and diagnosis, stage by stage."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from eigenwatch.domain.lifecycle import Finding
from eigenwatch.domain.table import Flags, Floats, Indices, Times
from eigenwatch.monitoring.stream.judging.delays import Delays
from eigenwatch.monitoring.stream.judging.evidence import contributions, new_leaders, weigh
from eigenwatch.monitoring.stream.judging.opinion import Diagnosis, Opinion, reconsider
from eigenwatch.monitoring.stream.state import Episode
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Explanation


class Stretch(Struct, frozen=True):
    """n consecutive rows, as they are for every subject."""

    times: Times
    readings: Floats  # under the watch's tags
    values: Floats  # (n, m) as the model saw them
    after_gap: Flags
    interrupted: Flags  # the gaps that restart the delays
    suppressed: Flags


class Detection(Struct, frozen=True):
    """What the detector makes of those rows, for the alarm of one subject."""

    subject: str
    statistics: Floats  # (n, k)
    scorable: Flags
    exceeded: Flags
    severity: Floats
    explain: Callable[[Indices], Explanation]


class Stage(Struct, frozen=True):
    """Some consecutive rows of one episode."""

    episode: Episode  # as it was before these rows
    rows: slice
    raised: int | None  # the row, if it is among these
    cleared: int | None


def follow(
    watch: Watch, stretch: Stretch, seen: Detection, whole: Stage, witnesses: Indices, explained: Explanation
) -> tuple[Episode, list[Finding]]:
    """The episode after these rows, and at most one finding. The `witnesses` count as evidence.

    A stage ends where the alarm is raised, and where another tag takes the lead. So each of those is reported
    as it stood at its row, wherever the batch ends.
    """

    def time_of(row: int | None) -> int | None:
        return None if row is None else int(stretch.times[row])

    episode, stages, turns = whole.episode, [], []
    if len(witnesses) and (whole.raised is not None or episode.delays.in_alarm):
        turns = witnesses[new_leaders(episode.evidence, explained.share)].tolist()
    if whole.raised is not None:
        turns = [whole.raised, *(row for row in turns if row > whole.raised)]
    heard = witnesses.tolist()
    ends = sorted({*(row + 1 for row in turns), whole.rows.stop})
    for first, end in pairwise([whole.rows.start, *ends]):
        raised = None if episode.delays.in_alarm else whole.raised
        stage = Stage(episode, slice(first, end), raised, whole.cleared if end == ends[-1] else None)
        highest = np.fmax.reduce(seen.statistics[first:end], axis=0, initial=0.0).tolist()
        tops = zip(watch.statistics, highest, strict=True)
        peak = episode.peak | {name: max(top, episode.peak.get(name, 0.0)) for name, top in tops}
        opinion, diagnoses = _diagnose(watch, stretch, seen, stage)
        episode = replace(episode, peak=peak, opinion=opinion)
        at = slice(bisect_left(heard, first), bisect_left(heard, end))
        if len(values := stretch.values.take(witnesses[at], axis=0)):
            evidence = weigh(episode.evidence, explained.share[at], values, explained.expected[at])
            episode = replace(episode, evidence=evidence, rows_wanted=episode.rows_wanted - len(values))
        if raised is not None:
            episode = replace(episode, delays=Delays(in_alarm=True))
        details = _news(watch, seen.subject, stage, episode) if episode.delays.in_alarm else {}
        if details or diagnoses or stage.cleared is not None:
            times = episode.started_at, time_of(raised), time_of(stage.cleared)
            stages.append(Finding("process", *times, details, diagnoses=(*diagnoses,), subject=seen.subject))
    if len(stages) <= 1:
        return episode, stages
    details = {name: value for found in stages for name, value in found.details.items()}
    raised_at, earlier = stages[0].raised_at, tuple(stages[:-1])
    return episode, [replace(stages[-1], raised_at=raised_at, details=details, stages=earlier)]


def _diagnose(
    watch: Watch, stretch: Stretch, seen: Detection, stage: Stage
) -> tuple[Opinion | None, list[Diagnosis]]:
    before, rows = stage.episode.opinion, stage.rows
    if watch.faults is None:
        return before, []
    trusted = np.hstack([stretch.values[rows], stretch.readings[rows, len(watch.model.tags) :]])
    values = trusted.take(watch.columns.classifier, axis=1)
    raised = -1 if stage.episode.delays.in_alarm else len(values)
    if stage.raised is not None:
        raised = stage.raised - rows.start
    after_gap, exceeded = stretch.after_gap[rows], seen.exceeded[rows]
    return reconsider(watch.faults, before or Opinion(), values, after_gap, exceeded, raised)


def _news(watch: Watch, subject: str, stage: Stage, after: Episode) -> dict[str, Any]:
    """The fields of the alarm that the stage has changed."""
    details: dict[str, Any] = {}
    if stage.raised is not None or after.peak != stage.episode.peak:
        details["peak"] = after.peak
    if after.evidence and (stage.raised is not None or after.evidence is not stage.episode.evidence):
        details["contributions"] = contributions(after.evidence, watch.model.tags, watch.profile.unit)
    if stage.raised is not None:
        advice = f"; look at {blamed[0]['tag']} first" if (blamed := details.get("contributions")) else ""
        what = "A further fault, on top of the active alarm" if subject else "Abnormal operation"
        details["message"] = f"{what}{advice}."
    return details
