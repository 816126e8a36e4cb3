"""Makes a fleet of like units from one trained monitor, the template."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from eigenwatch.domain.columns import Names, listed, select_columns
from eigenwatch.domain.errors import ConflictError, EigenwatchError, InvalidError
from eigenwatch.domain.table import Table
from eigenwatch.monitoring import control
from eigenwatch.monitoring.classifiers import activate_classifier, misfit
from eigenwatch.monitoring.monitor import NAME_PATTERN, find_row
from eigenwatch.monitoring.sources.loaded import Loaded
from eigenwatch.monitoring.sources.upload import Upload
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.monitoring.training.learning import InheritedOptions, Training
from eigenwatch.monitoring.training.models import add_version
from eigenwatch.monitoring.training.preparation import RowFilter
from eigenwatch.monitoring.watch.faults import KnownFaults
from eigenwatch.storage import monitors, versions
from eigenwatch.storage.database import Connection
from eigenwatch.storage.versions import Trained
from eigenwatch.tables import Parsed
from eigenwatch_models import ModelError, Options
from eigenwatch_models.arrays import Progress

UNIT = "{unit}"
MOST_UNITS = 5000
AT_ONCE = 20  # units in one commit; on SQLite, all samples wait for it


class Models(NamedTuple):
    """By unit."""

    trained: dict[str, Trained | None]  # None stands for the template's model
    refused: dict[str, str]


class Template(NamedTuple):
    """What each unit gets."""

    model: Trained
    policy: dict[str, Any]
    labels: dict[str, str]
    faults: KnownFaults | None
    classifier: Trained | None

    @classmethod
    def read(cls, store: Store, db: Connection, name: str) -> "Template":
        monitor = store.monitor(db, name)
        faults = monitor.watch.faults
        return cls(
            versions.models.trained(db, monitor.id, monitor.watch.version),
            monitor.stored_policy | {"tags_out_of_service": []},
            find_row(db, name).labels,
            faults,
            versions.classifiers.trained(db, monitor.id, faults.version) if faults else None,
        )


@dataclass(frozen=True)
class Fleet:
    template: str
    names: str  # the monitors', around UNIT
    site_tags: str  # around UNIT
    labels: dict[str, str]

    def name_of(self, unit: str) -> str:
        name = self.names.replace(UNIT, unit)
        if not re.fullmatch(NAME_PATTERN, name):
            raise InvalidError(
                f"{name[:120]!r} cannot name a monitor. A name has up to 100 letters, digits, spaces, dots, "
                "dashes and underscores. Rename the unit, or change `names`."
            )
        return name

    def check(self, db: Connection, units: Collection[str]) -> None:
        """The template may be one of the units, but no other monitor is ever overwritten."""
        if len(units) > MOST_UNITS:
            raise InvalidError(f"There are {len(units):,} units. Make at most {MOST_UNITS:,} in one call.")
        if taken := monitors.revisions(db, {self.name_of(unit) for unit in units} - {self.template}):
            raise ConflictError(
                f"These monitors exist already: {listed(sorted(taken))}. Name only the new units with "
                "`unit`, or give other `names`."
            )

    def make(self, store: Store, models: Models, actor: str) -> dict[str, Any]:
        """A few in each commit. If a later commit fails, the units that are left count as refused."""
        with store.read() as db:
            template = Template.read(store, db, self.template)
            self.check(db, models.trained)
        units, refused = list(models.trained), models.refused
        made: list[dict[str, Any]] = []
        for start in range(0, len(units), AT_ONCE):
            try:
                with store.transaction(self.template, actor=actor) as transaction:
                    self.check(transaction.db, some := units[start : start + AT_ONCE])
                    added = [self._add(transaction, template, unit, models.trained[unit]) for unit in some]
            except EigenwatchError as failure:
                if not made:
                    raise
                refused = refused | dict.fromkeys(units[start:], str(failure))
                break
            made += added
        return {"template": self.template, "monitors": made, "refused": refused}

    def _add(
        self, transaction: Transaction, template: Template, unit: str, own: Trained | None
    ) -> dict[str, Any]:
        name, site_tags = self.name_of(unit), self.site_tags.replace(UNIT, unit)
        trained, is_copy = own or template.model, name != self.template
        if own or is_copy:
            add_version(transaction, name, trained, activate=True, policy=template.policy)
        monitor = transaction.monitor(name)
        if template.classifier and is_copy and not misfit(replace(monitor.watch, faults=template.faults)):
            added = versions.classifiers.add(transaction.db, monitor.id, template.classifier)
            activate_classifier(transaction, name, added.version)
        control.set_site_tags(transaction, name, site_tags)
        control.set_labels(transaction, name, template.labels | self.labels)
        facts = {key: trained.card[key] for key in ("rows", "warnings")}
        return {
            "unit": unit,
            "monitor": name,
            "site_tags": site_tags,
            "version": monitor.watch.version,
        } | facts


@dataclass(frozen=True)
class StackedTraining:
    """Trains a model for each unit of a table in which one column names the unit."""

    upload: Upload
    unit_column: str
    units: Names  # all, if empty
    options: Options  # the template's, like the next two
    inherited: InheritedOptions
    asked: dict[str, Any]

    def __call__(self, progress: Progress) -> Models:
        progress(0.0, "Reading the table")
        inherited = self.inherited
        try:
            parsed = self.upload.read(
                inherited.dialect, known_tags=inherited.tags, label=self.unit_column, blank_is_absent=True
            )
        except InvalidError as refusal:  # the reader knows the column by a classifier's name for it
            raise InvalidError(str(refusal).replace("`label`", "`unit_column`")) from None
        units, models = self._units(parsed), Models({}, {})
        for done, unit in enumerate(units):

            def report(share: float, _: str, done: int = done, unit: str = unit) -> None:
                progress((done + share) / len(units), f"Training {unit}")

            try:
                models.trained[unit] = self._train(parsed, unit, report)
            except (EigenwatchError, ModelError) as refusal:
                models.refused[unit] = str(refusal)
        if not models.trained:
            raise InvalidError(f"No unit could be trained. For {units[0]}: {models.refused[units[0]]}")
        return models

    def _units(self, parsed: Parsed) -> Names:
        assert parsed.labels is not None
        if set(self.inherited.tags).isdisjoint(parsed.table.tags):
            raise InvalidError(
                f"The table has none of the template's tags. It has {listed(parsed.table.tags)}; the "
                f"template has {listed(self.inherited.tags)}. Check the header row and its `encoding`."
            )
        if parsed.overwritten:
            raise InvalidError(
                "The table has a row per reading, in which the units share their tags and times. Give it a "
                "column per tag, beside the unit and the time."
            )
        found = tuple(dict.fromkeys(parsed.labels.tolist()))
        if "" in found:
            row = int((parsed.labels == "").argmax()) + 1
            raise InvalidError(f"Data row {row:,} names no unit in column '{self.unit_column}'. Fill it in.")
        if absent := [unit for unit in self.units if unit not in found]:
            raise InvalidError(f"The table has no rows of {listed(absent)}. Its units are {listed(found)}.")
        if len(self.units or found) > MOST_UNITS:
            raise InvalidError(
                f"Column '{self.unit_column}' names {len(found):,} units. Check `unit_column`."
            )
        return self.units or found

    def _train(self, parsed: Parsed, unit: str, progress: Progress) -> Trained:
        whole, inherited, rows = parsed.table, self.inherited, np.flatnonzero(parsed.labels == unit)
        tags = tuple(tag for tag in inherited.tags if tag in whole.tags)
        table = Table(
            tags,
            select_columns(whole.values[rows], whole.tags, tags),
            None if whole.times is None else whole.times[rows],
            None if whole.delivered is None else select_columns(whole.delivered[rows], whole.tags, tags),
        )
        own = replace(inherited, dialect=parsed.dialect)
        source = Loaded(table, parsed.units)
        trained = Training(source, self.options, own.exclude, RowFilter(), own, self.asked)(progress)
        warnings = list(parsed.warnings)
        if absent := [tag for tag in inherited.tags if tag not in tags]:
            warnings.append(f"Tags of the template that the table does not have: {listed(absent)}.")
        if unused := [tag for tag in whole.tags if tag not in tags]:
            warnings.append(f"Columns that were left out, as the template lacks them: {listed(unused)}.")
        trained.card["warnings"] = [*warnings, *trained.card["warnings"]]
        return trained
