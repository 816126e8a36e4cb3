"""Makes a candidate: the live version's options, on the monitor's clean history."""

from contextlib import closing
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from eigenwatch.domain import clock
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Table
from eigenwatch.monitoring.monitor import Monitor
from eigenwatch.monitoring.sources.loaded import Loaded
from eigenwatch.monitoring.store import Store
from eigenwatch.monitoring.training.learning import InheritedOptions, Training, package
from eigenwatch.monitoring.training.preparation import RowFilter
from eigenwatch.monitoring.upkeep import history
from eigenwatch.monitoring.upkeep.comparison import Comparison, read_labelled
from eigenwatch.monitoring.upkeep.history import Split
from eigenwatch.monitoring.watch.profile import Profile
from eigenwatch.storage.database import Database
from eigenwatch.storage.versions import Trained
from eigenwatch_models import Model, Options
from eigenwatch_models.arrays import Progress, stretches


class Candidate(NamedTuple):
    monitor_id: int
    live_version: int
    trained: Trained
    comparison: Comparison


@dataclass(frozen=True)
class Retraining:
    """Reads on a connection of its own, and so also in another process."""

    database_url: str = field(repr=False)
    monitor: str

    def __call__(self, progress: Progress) -> Candidate:
        def part(start: float, end: float) -> Progress:
            return lambda done, stage: progress(start + (end - start) * done, stage)

        progress(0.0, "Reading the history")
        with closing(Database(self.database_url)) as database, database.read() as db:
            monitor = Store(database).monitor(db, self.monitor)
            stored, labelled = history.read(db, monitor), read_labelled(db, monitor)
        live = monitor.watch
        split = history.split(stored, live, part(0.05, 0.25))
        del stored  # fitting needs the room
        model = Model.from_bytes(_training(monitor, split)(part(0.25, 0.9)).file)
        profile = _as_strict_on_sensors(Profile.model_validate(model.metadata), live.profile)
        progress(0.9, "Comparing with the live version")
        candidate = replace(live, model=model, profile=profile)
        comparison = Comparison.of(live, candidate, split.later, labelled, monitor.state.by_exception)
        return Candidate(monitor.id, live.version, package(model, profile), comparison)


def _training(monitor: Monitor, split: Split) -> Training:
    profile, rows, inherited = monitor.watch.profile, split.earlier, InheritedOptions.of(monitor)
    omit = tuple(Span(int(rows.times[a]), int(rows.times[b - 1])) for a, b in stretches(~split.clean))
    if profile.period is None:  # the live version counts rows, whatever their times
        table, row_filter = Table(rows.tags, rows.values[split.clean]), RowFilter()
    else:
        table, row_filter = Table(rows.tags, rows.values, rows.times), RowFilter(omit=omit)
    given = _options_of(monitor.watch.model)
    asked = given | {
        "exclude": list(inherited.exclude),
        "source": "history",
        "from": clock.rfc3339(rows.times[0]),
        "to": clock.rfc3339(rows.times[-1]),
        "omit": ["/".join(map(clock.rfc3339, span)) for span in omit],
    }
    tags: dict[str, Any] = {key: tuple(given.get(key, ())) for key in ("outputs", "context")}
    options = Options(**given | tags)
    units = {tag: report.unit for tag, report in profile.reports.items() if report.unit}
    return Training(Loaded(table, units), options, inherited.exclude, row_filter, inherited, asked)


def _options_of(model: Model) -> dict[str, Any]:
    """As they were asked for, so that what training chose is chosen afresh; or else as the card has them."""
    card: dict[str, Any] = dict(model.card)
    if not (asked := card.get("options")):
        chosen = ("components", "lags", "smoothing") if card["method"] == "auto" else ()
        asked = card | {"limits": card["limit_kind"]} | dict.fromkeys(chosen)
    return {option.name: asked[option.name] for option in fields(Options) if option.name in asked}


def _as_strict_on_sensors(profile: Profile, live: Profile) -> Profile:
    """A sensor is stuck or silent for some time before its alarm, which must not become its habit."""
    reports = dict(profile.reports)
    for tag in reports.keys() & live.reports.keys():
        old, new = live.reports[tag], reports[tag]
        if old.dropped is None:
            frozen_after = min(filter(None, (old.frozen_after, new.frozen_after)), default=None)
            bounds = {
                "missing_after": min(old.missing_after, new.missing_after),
                "frozen_after": frozen_after,
            }
            reports[tag] = new.model_copy(update=bounds)
    return profile.model_copy(update={"reports": reports})
