"""\"This is normal now\", as a function of a stream's state."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from eigenwatch.domain.alarm import Kind
from eigenwatch.domain.errors import ConflictError
from eigenwatch.domain.scored import IN_ALARM, LATE, NO_ROWS, SUPPRESSED, Scored
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Floats
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.monitoring.watch.profile import Profile
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Model, ModelError, State

MOST_ROWS, MOST_VALUES = 20_000, 1_000_000  # to learn from, so that it takes seconds
REPLAYED_ROWS = 60  # enough for a level to settle
BEFORE_ALARM, AFTER_ALARM = 8, 3  # rows in which a fault was already, or still, at work
SPREADS = 3  # standard deviations that a tag's normal range gets around an accepted level


def learns_from_rows(watch: Watch, kind: Kind) -> bool:
    """Whether accepting fits a detector, which takes far longer than moving one."""
    return kind == "process" and bool(watch.model.card.get("baseline_half_life"))


def rows_wanted(watch: Watch, kind: Kind) -> int:
    """How many of the last stored rows `accept` can use."""
    if not learns_from_rows(watch, kind):
        return REPLAYED_ROWS
    return min(2 * watch.model.card["rows"], MOST_ROWS, MOST_VALUES // len(watch.model.tags))


def accept(
    watch: Watch, state: StreamState, kind: Kind, recent: Scored | None = None
) -> tuple[Model, StreamState]:
    """A model for which the present state is normal too, and the state with which the stream goes on.

    All alarms of the `kind`, process or drift, end with it. The model's `metadata` is its profile.

    Args:
        recent: the last stored rows, with their values.
    """
    rows = (recent or NO_ROWS).of_run(state.run)
    rows = rows.take(~rows.has(LATE)).between(*Span()).take(slice(-rows_wanted(watch, kind), None))
    try:
        if kind == "drift":
            model = watch.model.accept_drift(state.memory or watch.model.start())
        else:
            normal = _without_alarms(watch, rows) if learns_from_rows(watch, kind) else None
            breaks = None if normal is None else rows.restarts
            model = watch.model.accept(_present(watch, state, rows), normal, breaks, watch.profile.period)
    except ModelError as error:
        raise ConflictError(
            f"{error} Send more samples: the alarm clears, or can then be accepted."
        ) from None
    model = dataclasses.replace(model, metadata=_profile(watch, state, model).model_dump(mode="json"))
    return model, after_accepting(watch, state, kind, model)


def after_accepting(watch: Watch, state: StreamState, kind: Kind, model: Model) -> StreamState:
    """The state under the `model` that `accept` made, from this state or from one a little earlier."""
    state = state.across_models(watch, model)
    if kind == "process":
        return replace(state, episodes={})
    return replace(state, drifts={})


def _present(watch: Watch, state: StreamState, rows: Scored) -> State:
    """Just after a change of model or an upgrade, the detector has yet to see the rows of the alarm."""
    memory: State = state.memory or watch.model.start()
    if len(memory.recent) or len(memory.levels) > 1 or not state.episodes:
        return memory
    began = min(episode.started_at for episode in state.episodes.values())
    rows = rows.between(began, state.newest).take(slice(-REPLAYED_ROWS, None))
    replayed: State = watch.model.score(rows.as_seen(watch.model.tags), memory, rows.restarts).state
    return replayed


def _without_alarms(watch: Watch, rows: Scored) -> Floats:
    unsound = rows.has(SUPPRESSED)
    alarmed = np.flatnonzero(rows.has(IN_ALARM))
    unsound[(alarmed[:, None] + np.arange(-BEFORE_ALARM, AFTER_ALARM + 1)).clip(0, len(rows) - 1)] = True
    return np.where(unsound[:, None], np.nan, rows.as_seen(watch.model.tags))


def _profile(watch: Watch, state: StreamState, model: Model) -> Profile:
    """With each tag's normal range stretched to the accepted level, if that lies outside it."""
    reports = dict(watch.profile.reports)
    levels, margins = model.latest_level * [[1], [SPREADS]]
    readings = state.sensors.last if state.sensors else levels
    for tag, level, margin, reading in zip(model.tags, levels, margins, readings, strict=True):
        if (usual := reports[tag].normal_range) and not usual[0] <= level <= usual[1]:
            ends = [*usual, level - margin, level + margin, reading]
            stretched = float(np.nanmin(ends)), float(np.nanmax(ends))
            reports[tag] = reports[tag].model_copy(update={"normal_range": stretched})
    if forecast := watch.profile.forecast:
        # The forecast of false alarms allows for acceptances. But a bias may now be normal.
        forecast = forecast.model_copy(update={"smallest_biases": {}})
    return watch.profile.model_copy(update={"reports": reports, "forecast": forecast})
