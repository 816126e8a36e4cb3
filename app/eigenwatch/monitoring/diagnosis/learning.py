"""The heavy work on labelled rows, as tasks for the trainer's process."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names, listed, union
from eigenwatch.monitoring.diagnosis.examples import Examples, LabelledAlarms, LabelledUpload
from eigenwatch.monitoring.watch.faults import Origin
from eigenwatch.monitoring.watch.profile import Profile
from eigenwatch.storage.versions import Trained
from eigenwatch.tables import Dialect
from eigenwatch_models.arrays import Progress
from eigenwatch_models.classifiers import Classifier, fit_classifier
from eigenwatch_models.selection import select_tags

OTHER_PACE = 1.5  # a ratio of sample periods at which learnt dynamics no longer hold


@dataclass(frozen=True)
class ClassifierTraining:
    source: LabelledUpload | LabelledAlarms
    method: str
    exclude: Names
    profile: Profile  # of the monitor's active model: for reading the table and for warnings only

    def __call__(self, progress: Progress) -> Trained:
        progress(0.0, "Reading the labelled rows")
        known_tags = union([self.profile.tags, self.exclude])
        examples = self.source.read(self.profile.dialect, known_tags).without(self.exclude)
        classifier = fit_classifier(
            examples.values,
            examples.tags,
            examples.labels,
            self.method,
            breaks=examples.after_gap,
            progress=lambda done, stage: progress(0.1 + 0.9 * done, stage.capitalize()),
        )
        card = classifier.card | {
            "source": "alarms" if isinstance(self.source, LabelledAlarms) else "body",
            "period": examples.step and examples.step / clock.SECOND,
            "dropped_tags": examples.ignored | classifier.card["dropped_tags"],
            "warnings": examples.warnings + self._misfits(classifier, examples) + classifier.card["warnings"],
        }
        origin = Origin(dialect=examples.dialect, step=examples.step).model_dump(mode="json")
        file = replace(classifier, card=card, metadata=origin).to_bytes()
        return Trained(file, card, {"method": self.method})

    def _misfits(self, classifier: Classifier, examples: Examples) -> list[str]:
        """Where the labelled rows differ from the stream that the classifier is to diagnose."""
        warnings = []
        if foreign := [tag for tag in classifier.tags if tag not in self.profile.tags]:
            warnings.append(
                f"The monitor's model was trained without {listed(foreign)}. Unless the feed sends these "
                "tags, exclude them: the classifier would have to estimate them."
            )
        theirs, ours = examples.step, self.profile.step
        if (
            classifier.discriminant.has_memory
            and theirs
            and ours
            and not 1 / OTHER_PACE < theirs / ours < OTHER_PACE
        ):
            warnings.append(
                f"The labelled rows are {theirs / clock.SECOND:g} s apart and the monitor's "
                f"{ours / clock.SECOND:g} s. Export them at that pace, or use `method=kernel_fda`."
            )
        return warnings


@dataclass(frozen=True)
class SensorSelection:
    source: LabelledUpload
    criterion: str
    count: int
    exclude: Names

    def __call__(self, _: Progress) -> dict[str, Any]:
        examples = self.source.read(Dialect(), self.exclude).without(self.exclude)
        found = select_tags(examples.values, examples.tags, examples.labels, self.criterion, self.count)
        return asdict(found) | {
            "dropped_tags": examples.ignored | found.dropped_tags,
            "warnings": examples.warnings + found.warnings,
        }
