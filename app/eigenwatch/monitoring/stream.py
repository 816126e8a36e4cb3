"""The one path for samples: (watch, state, batch) → scores, findings and the next state.

It works on whole arrays, touches no database, and gives the same result however an ordered stream is cut.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from eigenwatch import clock
from eigenwatch.columns import select_columns
from eigenwatch.monitoring import episodes
from eigenwatch.monitoring.gaps import follows_gap
from eigenwatch.monitoring.lifecycle import Finding
from eigenwatch.monitoring.rows import Rows
from eigenwatch.monitoring.triage import Recall, Triage, find, triage
from eigenwatch.monitoring.watch import Watch
from eigenwatch.storage import scored
from eigenwatch.storage.scored import AFTER_GAP, EXCEEDED, IN_ALARM, LATE, NO_ROWS, Scored
from eigenwatch.tables.table import Flags, Floats
from eigenwatch_models import Scores


class StreamState(Struct, frozen=True, omit_defaults=True):
    """All that the next batch needs to know of the ones before."""

    newest: int = clock.BEGINNING  # the time of the last live row
    step: int = 0  # and its distance from the one before
    memory: Floats | None = None  # the model's lags and smoothers
    episode: episodes.Episode | None = None

    def across_models(self) -> "StreamState":
        return replace(self, memory=None, episode=self.episode and self.episode.across_models())


class Outcome(NamedTuple):
    answer: Scored  # for the caller: a row for each of the batch's, in its order
    live: Scored  # to store
    late: Scored  # to store
    duplicates: int
    findings: list[Finding]
    state: StreamState


def advance(
    watch: Watch, state: StreamState, batch: Rows, *, timed: bool = True, recall: Recall | None = None
) -> Outcome:
    """Score a batch. `recall` looks up stored rows, and is left out where there can be none.

    Rows that are not `timed` carry stamps of arrival, which say nothing about gaps.
    """
    if recall is None and batch.times[0] > state.newest and batch.ascending():
        live, findings, state = _score_live(watch, state, batch, timed)
        return Outcome(live, live, NO_ROWS, 0, findings, state)
    parts = triage(batch, state.newest, recall or (lambda _: NO_ROWS))
    live, findings, state = _score_live(watch, state, parts.live, timed)
    late = _score_late(watch, parts.late)
    return Outcome(_answer(batch, parts, live, late), live, late, len(parts.duplicates), findings, state)


def _score_live(
    watch: Watch, state: StreamState, rows: Rows, timed: bool
) -> tuple[Scored, list[Finding], StreamState]:
    if not len(rows):
        return NO_ROWS, [], state
    steps = np.empty_like(rows.times)
    steps[0] = rows.times[0] - state.newest if state.newest > clock.BEGINNING else 0
    steps[1:] = rows.times[1:] - rows.times[:-1]
    after_gap = follows_gap(steps, watch.profile.step if timed else None, state.step)

    values = select_columns(rows.values, rows.tags, watch.model.tags)
    scores = watch.model.score(values, state.memory, after_gap)
    run = episodes.Run(rows.times, values, after_gap, np.zeros(len(rows), np.bool_), state.memory, scores)
    in_alarm, findings, episode = episodes.track(watch, state.episode, run)

    state = StreamState(int(rows.times[-1]), int(steps[-1]), scores.state, episode)
    return _scored(watch, rows, scores, (in_alarm, IN_ALARM), (after_gap, AFTER_GAP)), findings, state


def _score_late(watch: Watch, rows: Rows) -> Scored:
    """Late rows are a stream of their own, from a fresh state."""
    if not len(rows):
        return NO_ROWS
    after_gap = follows_gap(np.diff(rows.times, prepend=rows.times[0]), watch.profile.step)
    scores = watch.model.score(select_columns(rows.values, rows.tags, watch.model.tags), None, after_gap)
    return _scored(watch, rows, scores, (np.ones(len(rows), np.bool_), LATE))


def _scored(watch: Watch, rows: Rows, scores: Scores, *marks: tuple[Flags, np.uint8]) -> Scored:
    verdicts = scores.exceeded * EXCEEDED
    for marked, verdict in marks:
        verdicts[marked] |= verdict
    versions = np.full(len(rows), watch.version, np.int32)
    return Scored(rows.times, versions, verdicts, watch.statistics, scores.statistics, rows.tags, rows.values)


def _answer(batch: Rows, parts: Triage, live: Scored, late: Scored) -> Scored:
    """Each live row once, and an entry for each late row and each duplicate, in the order of the batch."""
    known = scored.concatenate([parts.stored, live, late])
    repeated = find(batch.take(parts.duplicates), known)
    entries = np.concatenate([np.arange(len(parts.stored), len(known)), repeated])

    first_given = np.full(len(live), len(batch))
    np.minimum.at(first_given, np.searchsorted(live.times, batch.times[parts.live_from]), parts.live_from)
    positions = np.concatenate([first_given, parts.late_from, parts.duplicates])
    return known.without_values().take(entries[np.argsort(positions, kind="stable")])
