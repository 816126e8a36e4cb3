"""Tells known faults apart, and says when a row resembles none of them.

    classifier = fit_classifier(values, tags, labels)
    verdicts = classifier.classify(new_values)

Learning starts in `training`, classifying in `classifier`.
"""

from .classifier import Classification, Classifier
from .training import CLASSIFIER_METHODS, fit_classifier

__all__ = ["CLASSIFIER_METHODS", "Classification", "Classifier", "fit_classifier"]
