"""Makes the model that a monitor stores: from rows of normal operation, or from an exported file."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow
from pydantic import ValidationError

from eigenwatch.domain import clock
from eigenwatch.domain.columns import select_columns, without_excluded
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.policy import Policy
from eigenwatch.monitoring.monitor import RUN_FIELDS, Monitor
from eigenwatch.monitoring.sources.loaded import Loaded
from eigenwatch.monitoring.sources.recorded import Recorded
from eigenwatch.monitoring.sources.stored import Stored
from eigenwatch.monitoring.sources.upload import Upload
from eigenwatch.monitoring.training.forecasting import forecast
from eigenwatch.monitoring.training.forecasting.forward import describe
from eigenwatch.monitoring.training.preparation import RowFilter, TrainingRows, prepare
from eigenwatch.monitoring.watch.profile import Profile, TagReport, report_tag
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch.storage.versions import Trained
from eigenwatch.tables import Dialect, Parsed, ReadOptions
from eigenwatch_models import Model, Options, fit
from eigenwatch_models.arrays import Progress

_EXCLUDED = "excluded"


@dataclass(frozen=True)
class InheritedOptions:
    """What a monitor's next model takes over from the active one, unless told otherwise."""

    dialect: Dialect = field(default_factory=Dialect)
    tags: tuple[str, ...] = ()  # for their spelling
    row_filter: RowFilter = field(default_factory=RowFilter)
    operators_condition: bool = False  # if so, it picks the rows but stays with the policy
    # Only for retraining on stored samples, which also have the tags that were left out:
    exclude: tuple[str, ...] = ()
    alpha: float = Options.alpha
    context: tuple[str, ...] = ()
    delays: Policy = field(default_factory=Policy)  # which the forecast is for

    @classmethod
    def of(cls, monitor: Monitor) -> "InheritedOptions":
        watch = monitor.watch
        profile, policy = watch.profile, watch.policy
        period = profile.period if profile.grid else None
        return cls(
            profile.dialect,
            profile.tags,
            RowFilter(period, (), (), policy.run_condition, policy.settling_time),
            policy.run_condition == monitor.own_rule.get("run_condition"),
            tuple(tag for tag, report in profile.reports.items() if report.dropped == _EXCLUDED),
            watch.model.card["alpha"],
            tuple(watch.model.card.get("context", ())),
            Policy(on_delay=policy.on_delay, off_delay=policy.off_delay, deadband=policy.deadband),
        )


@dataclass
class Training:
    """It runs once."""

    source: Upload | Stored | Loaded | Recorded
    options: Options
    exclude: tuple[str, ...]
    row_filter: RowFilter
    inherited: InheritedOptions
    asked: dict[str, Any] = field(default_factory=dict)  # the request's options, for the card
    forecasts: bool = True

    def __call__(self, progress: Progress) -> Trained:
        progress(0.0, "Reading the table")
        self.settle_context()
        parsed, prepared = self.read()
        rows = prepared.rows
        used = without_excluded(rows.tags, self.exclude, {*parsed.ignored, *self.inherited.exclude})

        def learn(part: slice, report: Progress) -> Model:
            return fit(
                select_columns(rows.values[part], rows.tags, used),
                used,
                self.options,
                breaks=prepared.after_gap[part],
                period=prepared.step and prepared.step / clock.SECOND,
                progress=report,
                name_row=prepared.name_row,
            )

        def report_trial(done: float, _: str) -> None:
            progress(0.65 + 0.25 * done, "Trying it on later rows")

        model = learn(slice(None), lambda done, stage: progress(0.2 + 0.45 * done, stage))
        card = model.card.copy()
        card["dropped_tags"] = dict.fromkeys(self.exclude, _EXCLUDED) | parsed.ignored | card["dropped_tags"]
        card["options"] = self.repeatable_options(parsed, prepared)
        card["warnings"] = [*parsed.warnings, *prepared.notes, *card["warnings"]]
        card["set_aside"] = [_with_times(period, prepared) for period in card["set_aside"]]
        card["omitted"] = _omitted(prepared)
        profile = self.profile(parsed, prepared, card["dropped_tags"], card["set_aside"])
        more: dict[str, Any] = {"training_scores": _sample_scores(model, prepared)}
        if self.forecasts:
            watch = Watch(0, model, profile, self.inherited.delays)
            more["forecast"] = found = forecast(watch, prepared, lambda part: learn(part, report_trial))
            card["summary"] = [*card["summary"], describe(found.false_alarms)]
        return package(replace(model, card=card), profile.model_copy(update=more))

    def settle_context(self) -> None:
        """Stored samples keep their context, unless the request has the key, if only with an empty value."""
        if isinstance(self.source, Stored | Recorded) and not self.asked.get("context"):
            otherwise = {*self.exclude, *self.options.outputs}
            kept = tuple(tag for tag in self.inherited.context if tag not in otherwise)
            self.options = replace(self.options, context=kept)
        self.asked = self.asked | {"context": list(self.options.context)}

    def read(self) -> tuple[Parsed, TrainingRows]:
        named = (*self.inherited.tags, *self.exclude, *self.options.outputs, *self.options.context)
        stored: dict[str, Any] = (
            {"counted": self.row_filter.covers} if isinstance(self.source, Stored) else {}
        )
        parsed = self.source.read(
            self.inherited.dialect, known_tags=tuple(dict.fromkeys(named)), blank_is_absent=True, **stored
        )
        del self.source  # the body is about as large as its matrix, and fitting needs the room
        pyarrow.default_memory_pool().release_unused()
        given = {name: value for name, value in vars(self.row_filter).items() if value is not None}
        if parsed.table.times is None:
            given.setdefault("period", None)
        return parsed, prepare(parsed.table, replace(self.inherited.row_filter, **given))

    def repeatable_options(self, parsed: Parsed, prepared: TrainingRows) -> dict[str, Any]:
        """The query that gives this model again on any monitor: what was asked, and what was taken over."""
        reading = parsed.dialect.model_dump(mode="json", include=set(ReadOptions.model_fields))
        rows = {name: getattr(prepared.row_filter, name) for name in ("period", *sorted(RUN_FIELDS))}
        return {key: value for key, value in (self.asked | reading | rows).items() if value not in (None, [])}

    def profile(
        self, parsed: Parsed, prepared: TrainingRows, dropped: dict[str, str], set_aside: list[dict[str, Any]]
    ) -> Profile:
        rows, normal = prepared.rows, np.ones(len(prepared.rows), np.bool_)
        for period in set_aside:
            normal[period["start"] : period["stop"]] = False
        owned = self.row_filter.run_condition or not self.inherited.operators_condition
        rule = prepared.row_filter if owned else RowFilter()
        return Profile(
            period=prepared.step and prepared.step / clock.SECOND,
            trained_from=int(rows.times[0]) if prepared.timed else None,
            trained_to=int(rows.times[-1]) if prepared.timed else None,
            dialect=parsed.dialect,
            grid=prepared.grid,
            run_condition=rule.run_condition,
            settling_time=rule.settling_time,
            reports={
                tag: report_tag(tag, column, parsed, dropped.get(tag), normal)
                for tag, column in zip(rows.tags, rows.values.T, strict=True)
            },
        )


@dataclass(frozen=True)
class Import:
    file: bytes

    def __call__(self, _: Progress) -> Trained:
        model = Model.from_bytes(self.file)
        try:
            profile = Profile.model_validate(model.metadata)
        except ValidationError as error:
            raise InvalidError(
                f"The model file's metadata is damaged, at {error.errors()[0]['loc']}."
            ) from None
        # A model from a notebook comes without reports.
        reports = {tag: TagReport() for tag in model.tags if tag not in profile.reports}
        return package(model, profile.model_copy(update={"reports": profile.reports | reports}))


def _sample_scores(model: Model, prepared: TrainingRows) -> list[list[float]]:
    """Of up to 500 rows, from ten stretches spread over the training period, on up to 4 components."""
    parts = [part[:300] for part in np.array_split(np.arange(len(prepared.rows)), 10)]
    values, tags = prepared.rows.values, prepared.rows.tags
    scores = np.concatenate(
        [
            model.project(select_columns(values[at], tags, model.tags), None, prepared.after_gap[at])
            for at in parts
        ]
    )
    sample = scores[:: -(-len(scores) // 500), :4]
    plotted: list[list[float]] = sample[np.isfinite(sample).all(axis=1)].round(3).tolist()
    return plotted


def _omitted(prepared: TrainingRows) -> list[dict[str, Any]]:
    """The periods that the user left out. The open-ended ones are only what lies beyond `from` and `to`."""
    return [
        {"from": clock.rfc3339(start), "to": clock.rfc3339(end), "rows": rows}
        for (start, end), rows in zip(prepared.row_filter.omit, prepared.omitted, strict=True)
        if start != clock.BEGINNING and end != clock.END
    ]


def _with_times(period: dict[str, Any], prepared: TrainingRows) -> dict[str, Any]:
    if not prepared.timed:
        return period
    first, last = prepared.rows.times[[period["start"], period["stop"] - 1]]
    return period | {"from": clock.rfc3339(first), "to": clock.rfc3339(last)}


def package(model: Model, profile: Profile) -> Trained:
    """The model as it is stored, with the card that the service shows."""
    facts = profile.model_dump(mode="json")
    card: dict[str, Any] = dict(model.card) | {
        "period": profile.period,
        "aligned": profile.grid is not None,
        "trained_from": None if profile.trained_from is None else clock.rfc3339(profile.trained_from),
        "trained_to": None if profile.trained_to is None else clock.rfc3339(profile.trained_to),
        "run_condition": profile.run_condition,
        "dialect": facts["dialect"],
        "tag_reports": facts["reports"],
        "forecast": facts["forecast"],
    }
    headline = {name: card[name] for name in ("method", "alpha", "limits", "period")}
    return Trained(replace(model, metadata=facts).to_bytes(), card, headline)
