"""One stored classifier, ready for use."""

from typing import NamedTuple

from pydantic import BaseModel

from eigenwatch.tables import Dialect
from eigenwatch_models.classifiers import Classifier


class Origin(BaseModel):
    """What training learnt about the labelled table. It travels in the classifier's file."""

    dialect: Dialect
    step: int | None  # µs between rows; None if they had no times


class KnownFaults(NamedTuple):
    version: int
    classifier: Classifier
    origin: Origin

    @classmethod
    def read(cls, version: int, file: bytes) -> "KnownFaults":
        classifier = Classifier.from_bytes(file)
        return cls(version, classifier, Origin.model_validate(classifier.metadata))
