"""A trained classifier. Classifying runs values → scaled samples → evidence → probabilities."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import scipy
from numpy.typing import ArrayLike

from ..arrays import Flags, Floats, Indices, as_breaks, as_values, pieces
from ..diagnosis.autoregression import Autoregression
from ..diagnosis.discriminant import Discriminant, Past
from ..diagnosis.fisher import Fisher
from ..diagnosis.network import Network
from ..diagnosis.novelty import NoveltyTest, fresh_sums, signs_alone, signs_in_a_run
from ..errors import ModelError
from ..persistence import CLASSIFIER_FILE, MAX_UNIT, Archive, pack, unpack
from ..preprocessing.cleaning import is_code
from ..preprocessing.imputer import Gaussian
from ..preprocessing.kernel_map import KernelMap
from ..preprocessing.live_cleaning import HALF_SPAN
from ..preprocessing.scaling import Scaler, enough_present
from ..preprocessing.windows import run_ages

MAX_DEVIATION = 1e4  # standard deviations: far past any class, far short of overflow


@dataclass(frozen=True, eq=False)
class Classification:
    """The verdict on n rows.

    Attributes:
        probabilities: (n, c), in the order of the classifier's classes.
        known: (n,), false where the row does not resemble even its likeliest class.
        classifiable: (n,), false where too few tags are present. Such a row adds no evidence.
        state: a flat array to pass along with the next batch.
    """

    probabilities: Floats
    known: Flags
    classifiable: Flags
    state: Floats

    @property
    def likeliest(self) -> Indices:
        return np.asarray(self.probabilities.argmax(axis=1), dtype=np.intp)

    @property
    def confidence(self) -> Floats:
        return np.asarray(self.probabilities.max(axis=1), dtype=np.float64)


@dataclass(frozen=True, eq=False)
class Classifier:
    """Made by `fit_classifier` or `from_bytes`. It never changes, so threads and streams can share one.

    Attributes:
        tags: the columns that `classify` takes, in order.
        classes: the names of the faults.
        card: what was trained and how well it does, as plain JSON.
        covariance: of the scaled samples over all classes, to estimate missing cells by.
        temperature: divides the log probabilities, so that confidence is borne out on held-out rows.
        metadata: any JSON that the caller wants saved with it; set it with `dataclasses.replace`.
    """

    tags: tuple[str, ...]
    classes: tuple[str, ...]
    card: dict[str, Any] = field(repr=False)
    mean: Floats = field(repr=False)
    scale: Floats = field(repr=False)
    covariance: Floats = field(repr=False)
    discriminant: Discriminant = field(repr=False)
    novelty_test: NoveltyTest = field(repr=False)
    temperature: float = field(repr=False)
    metadata: dict[str, Any] = field(default_factory=dict, repr=False)

    def classify(
        self, values: ArrayLike, state: Floats | None = None, breaks: ArrayLike | None = None
    ) -> Classification:
        """Classify the next batch of a stream. No row's verdict depends on later rows or on the cuts.

        Args:
            values: (n, len(tags)), or a data frame with these tags; in time order. NaN is missing.
            state: from the classification of the batch before; None starts afresh.
            breaks: (n,), true where a row follows a gap, so that what came before is forgotten.
        """
        readings = self._scaled(values)
        count = len(readings)
        starts = as_breaks(breaks, count)
        starts = np.zeros(count, np.bool_) if starts is None else starts
        state = self._fresh_state if state is None else np.asarray(state, np.float64)
        if state.shape != self._fresh_state.shape:
            raise ModelError("The stream state comes from another classifier; pass None to start afresh.")
        probabilities, known = np.empty((count, len(self.classes))), np.empty(count, np.bool_)
        for rows in pieces(np.arange(count), len(self.tags) + len(self.classes)):
            probabilities[rows], known[rows], state = self._classify(readings[rows], state, starts[rows])
        return Classification(probabilities, known, enough_present(readings), state.copy())

    def _classify(self, readings: Floats, state: Floats, starts: Flags) -> tuple[Floats, Flags, Floats]:
        count, lags, classifiable = len(readings), self.discriminant.lags, enough_present(readings)
        age, belief, sums, earlier = np.split(
            state, np.cumsum([1, len(self.classes), len(fresh_sums(len(self.tags)))])
        )
        readings = np.concatenate([earlier.reshape(lags, len(self.tags)), readings])
        ages = run_ages(int(age[0]) + count, np.append(np.zeros(int(age[0]), np.bool_), starts))[-count:]
        past = Past(*self._gaussian.estimate(readings), ages)
        evidence = self.discriminant.log_odds(past, classifiable, belief)
        likeliest = evidence.argmax(axis=1)
        errors = self.discriminant.errors(past, likeliest)
        if self.discriminant.has_memory:
            turns = starts | (np.diff(likeliest, prepend=belief.argmax()) != 0)
            signs, sums = signs_in_a_run(errors, classifiable, sums, turns)
        else:
            signs = signs_alone(errors)
        known = classifiable & self.novelty_test.known(signs, likeliest)
        state = np.concatenate([[min(ages[-1], lags) + 1], evidence[-1], sums, readings[count:].ravel()])
        return scipy.special.softmax(evidence / self.temperature, axis=1), known, state

    def project(self, values: ArrayLike) -> Floats:
        """(n, r): the rows along Fisher's r ≤ c − 1 directions, the best first. NaN if unclassifiable."""
        readings = self._scaled(values)
        projections = self.discriminant.fisher.project(self._gaussian.estimate(readings)[0])
        projections[~enough_present(readings)] = np.nan
        return projections

    def to_bytes(self) -> bytes:
        arrays: dict[str, Floats] = {}
        return pack(CLASSIFIER_FILE, {"classifier": _outline(self, arrays)} | arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return unpack(
            CLASSIFIER_FILE, data, lambda file: cast(Self, _build(file.json("classifier", dict), file))
        )

    def _scaled(self, values: ArrayLike) -> Floats:
        matrix, scaler = as_values(values, self.tags), Scaler(self.mean, self.scale)
        reach = HALF_SPAN * self.scale
        scaled = scaler.standardise(matrix)
        scaled[is_code(matrix, self.mean - reach, self.mean + reach)] = np.nan
        return scaled.clip(-MAX_DEVIATION, MAX_DEVIATION)

    @cached_property
    def _gaussian(self) -> Gaussian:
        return Gaussian(self.covariance)

    @cached_property
    def _fresh_state(self) -> Floats:
        """The rows since a break, the last log odds, the sums behind `known`, and the lags."""
        even = np.full(len(self.classes), -np.log(len(self.classes)))
        tags = len(self.tags)
        return np.concatenate([[0.0], even, fresh_sums(tags), np.zeros(self.discriminant.lags * tags)])


# What the file calls each part, and the fields that it calls otherwise.
_PARTS: dict[str, type] = {part.__name__: part for part in (Classifier, Fisher, KernelMap, Network)}
_PARTS |= {"Judge": Discriminant, "Familiarity": NoveltyTest, "Predictor": Autoregression}
_STORED = {"discriminant": "judge", "novelty_test": "familiarity"}
_STORED |= {"temperature": "softening", "regressions": "predictors"}


def _outline(value: Any, arrays: dict[str, Floats]) -> dict[str, Any]:
    """As JSON, with numbers in place of the arrays, which are added to `arrays`."""
    if isinstance(value, np.ndarray):
        arrays[f"arr_{len(arrays)}"] = value
        return {"array": len(arrays) - 1}
    for name, part in _PARTS.items():
        if type(value) is part:
            inner = {key: _outline(getattr(value, own), arrays) for own, key in _stored_names(part)}
            return {"part": name, "fields": inner}
    return {"tuple": [_outline(item, arrays) for item in value]} if type(value) is tuple else {"json": value}


def _build(node: dict[str, Any], archive: Archive) -> Any:
    if "array" in node:
        return archive.array(f"arr_{node['array']}", None, MAX_UNIT)
    if "part" in node:
        part = _PARTS[node["part"]]
        return part(**{own: _build(node["fields"][key], archive) for own, key in _stored_names(part)})
    return tuple(_build(item, archive) for item in node["tuple"]) if "tuple" in node else node["json"]


def _stored_names(part: type) -> list[tuple[str, str]]:
    return [(own.name, _STORED.get(own.name, own.name)) for own in fields(part)]
