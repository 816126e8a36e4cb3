"""From a table of normal operation to a model with its profile. Touches no database."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from eigenwatch import clock
from eigenwatch.columns import select_columns
from eigenwatch.errors import InvalidError
from eigenwatch.monitoring.batches import listed
from eigenwatch.monitoring.gaps import follows_gap
from eigenwatch.monitoring.profile import Profile, report_tag, usual_step
from eigenwatch.monitoring.upload import Upload
from eigenwatch.storage.versions import Trained
from eigenwatch.tables import Dialect
from eigenwatch_models import Model, Options, fit

Progress = Callable[[float, str], None]


@dataclass(frozen=True)
class Training:
    upload: Upload
    options: Options
    exclude: tuple[str, ...] = ()
    dialect: Dialect = field(default_factory=Dialect)

    def __call__(self, progress: Progress) -> Trained:
        progress(0.0, "reading the table")
        parsed = self.upload.read(self.dialect, known_tags=self.exclude + tuple(self.options.outputs))
        tags, values, times = parsed.table.tags, parsed.table.values, parsed.table.times
        if unknown := [tag for tag in self.exclude if tag not in tags and tag not in parsed.ignored]:
            raise InvalidError(f"`exclude` names {listed(unknown)}, but the table's tags are {listed(tags)}.")
        step = after_gap = None
        if times is not None:
            if (np.diff(times) < 0).any():
                order = np.argsort(times, kind="stable")
                times, values = times[order], values[order]
            step = usual_step(times)
            after_gap = follows_gap(np.diff(times, prepend=times[0]), step)

        used = tuple(tag for tag in tags if tag not in self.exclude)
        model = fit(
            select_columns(values, tags, used),
            used,
            self.options,
            breaks=after_gap,
            progress=lambda done, stage: progress(0.2 + 0.75 * done, stage),
        )
        dropped = dict.fromkeys(self.exclude, "excluded") | parsed.ignored | model.card["dropped_tags"]
        profile = Profile(
            period=step and step / clock.SECOND,
            trained_from=None if times is None else times[0],
            trained_to=None if times is None else times[-1],
            dialect=parsed.dialect,
            reports={
                tag: report_tag(tag, values[:, j], parsed, dropped.get(tag)) for j, tag in enumerate(tags)
            },
        )
        card = model.card | {"dropped_tags": dropped, "warnings": [*parsed.warnings, *model.card["warnings"]]}
        return package(replace(model, card=card), profile)


def package(model: Model, profile: Profile) -> Trained:
    """The model as it is stored, with the card that the service shows."""
    facts = profile.model_dump(mode="json")
    card: dict[str, Any] = model.card | {
        "period": profile.period,
        "trained_from": None if profile.trained_from is None else clock.rfc3339(profile.trained_from),
        "trained_to": None if profile.trained_to is None else clock.rfc3339(profile.trained_to),
        "dialect": facts["dialect"],
        "tag_reports": facts["reports"],
    }
    headline = {name: card[name] for name in ("method", "alpha", "limits", "period")}
    return Trained(replace(model, metadata=facts).to_bytes(), card, headline)
