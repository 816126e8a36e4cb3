"""A trained model: its tags and card, and the detector that scores them."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Flags, Floats, Indices, Progress, as_breaks, as_rows, as_times, as_values, tags_of
from .building import saving
from .building.acceptance import accept_drift, accept_level, refit
from .building.inputs import ContextState, Inputs, fit_with_inputs
from .building.layers import Layers, fit_layers
from .detectors.baseline import BaselineDetector, BaselineState
from .detectors.card import Card
from .detectors.scores import Reference, Scores
from .detectors.unimodal import UnimodalDetector
from .diagnosis.contributions import Explanation
from .errors import ModelError
from .kernel.drifting import HOLDS
from .methods import METHODS
from .methods.request import checked_options
from .options import Options
from .persistence import MODEL_FILE, pack, unpack
from .preprocessing.context import Memory
from .preprocessing.live_cleaning import LiveCleaner, Withheld

State = BaselineState | ContextState

FEW_CELLS = 2**9  # any linear model is quick on so many
USUAL_PERIOD = 60.0  # seconds between rows, where nobody says


@dataclass(frozen=True, eq=False)
class Model:
    """Made by `fit` or `load`. It never changes, so threads and streams can share one.

    Attributes:
        inputs: maps the tags to the detector's columns; None where those are the same.
        metadata: any JSON that the caller wants saved with the model; set it with `dataclasses.replace`.
    """

    card: Card = field(repr=False)
    cleaner: LiveCleaner = field(repr=False)
    detector: BaselineDetector = field(repr=False)
    inputs: Inputs | None = field(default=None, repr=False)
    metadata: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def tags(self) -> tuple[str, ...]:
        """The columns that `score` takes, in order."""
        return tuple(map(sys.intern, self.card["tags"]))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """Those of the detector, and so of a baseline's offsets: no context, and two for a roaming angle."""
        return tuple(self.inputs.columns) if self.inputs else self.tags

    @property
    def latest_level(self) -> Floats:
        """(2, len(tags)): the mean and standard deviation in the mode last trained on or accepted.

        They are NaN for context tags and angles.
        """
        mode = self.detector.inner.modes[self.detector.last_mode]
        level = np.array([mode.centre + self.detector.origin, mode.detector.scaler.scale])
        return self.inputs.by_tag(level) if self.inputs else level

    def baseline(self, modes: Indices, offsets: Floats) -> Floats:
        """(2, n, len(tags)): each row's baseline, and the mean level of its mode in training.

        `modes` and `offsets` are those of a `reference`. Both levels are NaN for context tags and angles.
        """
        centres = self.detector.inner.centres[modes]
        levels = [centres + offsets, centres + self.detector.trained.centre]
        return np.array([self.inputs.by_tag(level) if self.inputs else level for level in levels])

    @property
    def limits(self) -> dict[str, float]:
        """The control limit of each statistic, `t2` and `spe` first."""
        return self.card["limits"]

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        """The tags that it predicts. They are not among `tags`."""
        return tuple(self.card["outputs"]) if METHODS[self.card["method"]].outputs == "predicted" else ()

    @property
    def lags(self) -> int:
        """How many earlier samples a score needs: the card's `lags`, one for a step, and the context's."""
        context = self.inputs.answers.lags if self.inputs and self.inputs.answers else 0
        return context + max(mode.detector.lags for mode in self.detector.inner.modes)

    @cached_property
    def takes_rows_as_given(self) -> bool:
        """True of a textbook model, from which no reading is to be withheld."""
        return self.card["limit_kind"] == "theory"

    def is_slow_on(self, values: Floats) -> bool:
        """Whether such a batch, (n, any), may take tens of milliseconds to score and explain."""
        if values.size <= FEW_CELLS:
            return self._is_nonlinear
        return self._is_nonlinear or len(self.detector.inner.modes) > 2 or self._first.is_slow_on(values)

    def withhold(self, values: ArrayLike, state: Floats | None = None) -> Withheld:
        """The error codes and dropouts in the next batch of a stream, to be set to NaN before `score`.

        `state` is from the batch before; None starts afresh.
        """
        found = self.cleaner.withhold(as_values(values, self.tags), state)
        if self.takes_rows_as_given:
            found.cells[:] = False
        return found

    def score(
        self,
        values: ArrayLike,
        state: State | None = None,
        breaks: ArrayLike | None = None,
        times: ArrayLike | None = None,
        idle: ArrayLike | None = None,
    ) -> Scores[Any]:
        """Score the next batch of a stream. How the stream is cut into batches makes no difference.

        Args:
            values: (n, len(tags)), or a data frame with these tags; in time order. NaN is missing.
            state: from the scores of the batch before; None starts afresh.
            breaks: (n,), true where a row follows a gap, so that lags and smoothers start afresh.
            times: (n,), as `datetime64` or in microseconds since 1970.
            idle: (n,), true where the unit is known not to run, so that no level learns from the row.
        """
        count = len(matrix := as_values(values, self.tags))
        breaks, idle, _ = as_breaks(breaks, count), as_breaks(idle, count), as_times(times, count)
        columns, memory = self._columns(matrix, state, breaks)
        scores: Scores[Any] = self.detector.score(
            columns, None if state is None else _layers(state), breaks, idle
        )
        if not self.inputs:
            return scores
        modes, offsets = self.detector.inner.modes, scores.reference.offsets
        drifts = [
            (row, found and self.inputs.drifts(found, modes[scores.modes[row]].centre + offsets[row]))
            for row, found in scores.drifts
            if offsets is not None
        ]
        return replace(
            scores, drifts=drifts, state=ContextState(scores.state, memory) if memory else scores.state
        )

    def explain(
        self,
        values: ArrayLike,
        state: State | None = None,
        breaks: ArrayLike | None = None,
        rows: ArrayLike | None = None,
        reference: Reference | None = None,
    ) -> Explanation:
        """Share out the blame for the `rows` (all by default) of a batch that is given as to `score`.

        With the `reference` of its scores, or of a stacked level's, the batch is not scored again.
        """
        count = len(matrix := as_values(values, self.tags))
        breaks, rows = as_breaks(breaks, count), as_rows(rows, count)
        columns, _ = self._columns(matrix, state, breaks)
        found = self.detector.explain(
            columns, None if state is None else _layers(state), breaks, rows, reference
        )
        return self.inputs.explanation(found, matrix[rows], columns[rows]) if self.inputs else found

    def project(
        self, values: ArrayLike, state: State | None = None, breaks: ArrayLike | None = None
    ) -> Floats:
        """The coordinates, (n, components), of a batch that is given as to `score`; NaN where unscorable.

        They are those of mode 0, for each row's departure from its own mode and the baseline. In mode 0, the
        squared length of a row is its `t2` before smoothing.
        """
        matrix, modes = as_values(values, self.tags), self.detector.inner.modes
        _, numbers, offsets, _ = self.score(matrix, state, breaks).reference
        matrix, _ = self._columns(matrix, state, as_breaks(breaks, len(matrix)))
        shifts = np.array([mode.centre - modes[0].centre for mode in modes])[numbers]
        past = self.detector.inner.past(self.detector.levels(_layers(state) if state else None)[0], 0)
        departures = matrix - shifts - (0.0 if offsets is None else offsets)
        return self._first.project(departures, past, as_breaks(breaks, len(matrix)))

    def structure(self) -> dict[str, Any]:
        """What the components of mode 0 mean, as plain JSON.

        It has `tags`, `components` (their names), `loadings` (a row per tag of its correlations with the
        components), `variance_explained` (per component), and what is particular to the method.
        """
        found = self._first.structure()
        return self.inputs.structure(found) if self.inputs else found

    def accept(
        self,
        state: State,
        recent: ArrayLike | None = None,
        breaks: ArrayLike | None = None,
        period: float | None = None,
    ) -> Self:
        """A model for which the state that the stream is in is normal too.

        Args:
            recent: the stream's latest rows, with NaN for those in alarm. Where the baseline moves, the new
                mode learns from them how the tags now vary. Without them, it takes that from the old one.
        """
        rows = np.empty((0, len(self.tags))) if recent is None else as_values(recent, self.tags)
        breaks, card = as_breaks(breaks, len(rows)), self._card_of_columns
        columns, _ = self._columns(rows, None, breaks)
        fit_near = partial(refit, self.detector, card, columns, breaks, period or USUAL_PERIOD)
        return self._accepted(*accept_level(self.detector, card, _layers(state), fit_near))

    def accept_drift(self, state: State) -> Self:
        """A model for which the place that the baseline has drifted to is normal too."""
        return self._accepted(*accept_drift(self.detector, self._card_of_columns, _layers(state)))

    def start(self, offset: Floats | None = None) -> BaselineState:
        """A fresh state, with the baseline at a row of some `reference.offsets` if one is given."""
        return self.detector.start(offset)

    def resume(self, earlier: "Model", state: State | None) -> State | None:
        """A fresh state with the baseline where it was, if the two models differ only by acceptances."""
        is_kin = self.tags == earlier.tags and np.array_equal(
            self._first.scaler.mean, earlier._first.scaler.mean
        )
        if state is None or not is_kin or not self.detector.half_life:
            return None
        layers = _layers(state)
        fresh = self.start(earlier.detector.levels(layers)[0].end)
        is_same_range = np.array_equal(self.detector.trained.centre, earlier.detector.trained.centre)
        kept = slice(None if is_same_range else HOLDS)
        fresh.drift[kept] = layers.drift[kept]
        return replace(state, layers=fresh) if isinstance(state, ContextState) else fresh

    def with_lags_of(self, other: State, state: State) -> State:
        """The `state` and its levels, but with the lags, smoothers and mode of the `other`'s baseline."""
        like = self.detector.levels(_layers(other))[0]
        layers = self.detector.with_lags(_layers(state), like.memory, like)
        return replace(state, layers=layers) if isinstance(state, ContextState) else layers

    def to_bytes(self) -> bytes:
        layers = Layers(self.card, self.cleaner, self.detector)
        return pack(MODEL_FILE, saving.contents(layers, self.inputs) | {"metadata": self.metadata})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return unpack(MODEL_FILE, data, lambda file: cls(*saving.load(file), file.json("metadata", dict)))

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(self.to_bytes())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        return cls.from_bytes(Path(path).read_bytes())

    def _columns(
        self, values: Floats, state: State | None, breaks: Flags | None
    ) -> tuple[Floats, Memory | None]:
        if not self.inputs:
            return values, None
        return self.inputs.forward(values, state.context if isinstance(state, ContextState) else None, breaks)

    def _accepted(self, detector: BaselineDetector, card: Card) -> Self:
        """From a card of columns, whose last mode is new."""
        *modes, new = card["modes"]
        if self.inputs:
            new = self.inputs.mode_card(new, detector.inner.modes[-1].centre + detector.origin)
        card = card | {"tags": self.card["tags"], "outputs": self.card["outputs"], "modes": [*modes, new]}
        return replace(self, card=card, detector=detector)

    @property
    def _card_of_columns(self) -> Card:
        return self.card | {"tags": self._first.card["tags"], "outputs": self._first.card["outputs"]}

    @cached_property
    def _is_nonlinear(self) -> bool:
        return bool(self._first.statistics.key)

    @property
    def _first(self) -> UnimodalDetector:
        return self.detector.inner.modes[0].detector


def _layers(state: State) -> BaselineState:
    return state.layers if isinstance(state, ContextState) else state


def fit(
    values: ArrayLike,
    tags: Sequence[str] | None = None,
    options: Options | None = None,
    *,
    breaks: ArrayLike | None = None,
    period: float | None = None,
    progress: Progress | None = None,
    name_row: Callable[[int], str] = lambda row: str(row + 1),
) -> Model:
    """Learn what normal looks like.

    Args:
        values: (n, m) or a data frame, in time order; NaN is missing.
        tags: the m column names. Of a data frame, those to use; by default all but its times.
        breaks: (n,), true where a row follows a gap in time.
        period: the seconds between rows, by which false alarms are budgeted; by default a minute.
        progress: called now and then with the fraction done and the name of the stage.
        name_row: what warnings call a row, such as its time; by default its number from 1.
    """
    if isinstance(tags, Options):
        raise ModelError("The second argument is the tags; write fit(frame, options=Options(...)).")
    tags = tags_of(values) if tags is None else list(tags)
    options = checked_options(tags, options or Options())
    matrix, report = as_values(values, tags), progress or (lambda fraction, stage: None)
    breaks = as_breaks(breaks, len(matrix))
    fit_columns = partial(
        fit_layers, breaks=breaks, period=period or USUAL_PERIOD, report=report, name_row=name_row
    )
    layers, inputs = fit_with_inputs(matrix, tags, options, breaks, fit_columns)
    return Model(*layers, inputs)
