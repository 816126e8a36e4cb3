"""Stored versions, and methods that are trained for the occasion, judged on the same rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

from msgspec import structs

from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.backtests.trial import Trial
from eigenwatch.monitoring.evaluation.figures import Evaluation
from eigenwatch.monitoring.ingest.delivery import Samples, read_samples
from eigenwatch.monitoring.monitor import Monitor, with_run_rule
from eigenwatch.monitoring.sources.stored import Stored
from eigenwatch.monitoring.sources.upload import Upload
from eigenwatch.monitoring.training.learning import InheritedOptions, Training
from eigenwatch.monitoring.training.preparation import RowFilter
from eigenwatch.monitoring.watch.profile import Profile
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import METHODS, Model, ModelError, Options
from eigenwatch_models.arrays import Progress

STEPS = 50  # in which progress is told, since a job stores each report


class Candidate(NamedTuple):
    version: int | None  # None if it was trained for the comparison
    method: str
    evaluation: Evaluation
    warnings: list[str]


@dataclass(frozen=True)
class Comparison:
    live: Monitor
    versions: list[Monitor]
    methods: list[str]  # each is trained on the quiet rows up to `trial.after`
    outputs: tuple[str, ...]  # for the methods that need them
    source: Upload | Stored
    trial: Trial

    def __call__(self, progress: Progress) -> list[Candidate]:
        """The versions first."""
        tell, parts = cache(progress), len(self.versions) + 2 * len(self.methods)
        numbers, read = iter(range(parts)), self._reader()

        def report(part: int, stage: str, done: float, _detail: str = "") -> None:
            tell(int(STEPS * (part + done) / parts) / STEPS, stage)

        def judge(monitor: Monitor, version: int | None, method: str) -> Candidate:
            name = f"version {version}" if version else method
            scoring = partial(report, next(numbers), f"Backtesting {name}")
            scoring(0)
            receipt, evaluation, _ = self.trial.judge(monitor, read(monitor.watch), scoring)
            return Candidate(version, method, evaluation, receipt.warnings)

        found = [judge(each, each.watch.version, each.watch.model.card["method"]) for each in self.versions]
        for method in self.methods:
            trained = self._train(method, partial(report, next(numbers), f"Training {method}"))
            found.append(judge(trained, None, method))
        return found

    def _reader(self) -> Callable[[Watch], Samples]:
        """Candidates mostly read a table alike, and then it is read once."""
        last: dict[object, Samples] = {}

        def read(watch: Watch) -> Samples:
            profile = watch.profile
            if (way := (profile.dialect, profile.tags, bool(profile.grid), watch.awaited)) not in last:
                last.clear()
                last[way] = read_samples(watch, self.source)
            return last[way]

        return read

    def _train(self, method: str, progress: Progress) -> Monitor:
        """As a retraining on stored history would, with what that takes over from the live version."""
        assert self.trial.after is not None
        inherited = InheritedOptions.of(self.live)
        outputs = (self.outputs or self.live.watch.model.outputs) if METHODS[method].outputs else ()
        context = tuple(tag for tag in inherited.context if tag not in outputs)
        options = Options(method, alpha=inherited.alpha, outputs=outputs, context=context)
        rows = RowFilter(include=(Span(end=self.trial.after),), omit=self.trial.failures.disturbed)
        try:
            training = Training(self.source, options, inherited.exclude, rows, inherited, forecasts=False)
            trained = training(progress)
        except (InvalidError, ModelError) as error:
            raise InvalidError(
                f"`{method}` cannot be trained on the rows up to `train_until`. {error}"
            ) from None
        model = Model.from_bytes(trained.file)
        watch = replace(self.live.watch, model=model, profile=Profile.model_validate(model.metadata))
        return with_run_rule(structs.replace(self.live, watch=watch))
