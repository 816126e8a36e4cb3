"""A trained model: its tags and card, and the detector that scores them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

from numpy.typing import ArrayLike

from .arrays import Floats, Progress, as_breaks, as_rows, as_times, as_values, tags_of
from .detectors.card import Card
from .detectors.protocol import Detector, Scores, State
from .detectors.training import fit_unimodal
from .detectors.unimodal import UnimodalDetector
from .diagnosis.contributions import Explanation
from .errors import ModelError
from .methods import METHODS
from .methods.request import checked_options
from .options import Options
from .persistence import MODEL_FILE, Archive, pack, unpack
from .preprocessing.live_cleaning import Withheld


@dataclass(frozen=True, eq=False)
class Model:
    """Made by `fit` or `load`. It never changes, so threads and streams can share one.

    Attributes:
        tags: the columns that `score` takes, in order.
        metadata: any JSON that the caller wants saved with the model; set it with `dataclasses.replace`.
    """

    tags: tuple[str, ...]
    card: Card = field(repr=False)
    detector: Detector[Any] = field(repr=False)
    metadata: dict[str, Any] = field(default_factory=dict)

    @property
    def limits(self) -> dict[str, float]:
        """The control limit of each statistic, `t2` and `spe` first."""
        return self.card["limits"]

    @property
    def outputs(self) -> tuple[str, ...]:
        """The tags that it predicts. They are not among `tags`."""
        return tuple(self.card["outputs"]) if METHODS[self.card["method"]].outputs == "predicted" else ()

    @property
    def lags(self) -> int:
        """How many earlier samples a score depends on: the card's `lags`, and one more for a step."""
        return self.detector.lags

    @property
    def takes_rows_as_given(self) -> bool:
        """True of a textbook model, from which no reading is to be withheld."""
        return self.card["limit_kind"] == "theory"

    def is_slow_on(self, values: Floats) -> bool:
        """Whether such a batch, (n, any), may take tens of milliseconds to score and explain."""
        return self.detector.is_slow_on(values)

    def withhold(self, values: ArrayLike, state: Floats | None = None) -> Withheld:
        """The error codes and dropouts in the next batch of a stream, to be set to NaN before `score`.

        `state` is from the batch before; None starts afresh.
        """
        found = self.detector.withhold(as_values(values, self.tags), state)
        if self.takes_rows_as_given:
            found.cells[:] = False
        return found

    def score(
        self,
        values: ArrayLike,
        state: State | None = None,
        breaks: ArrayLike | None = None,
        times: ArrayLike | None = None,
    ) -> Scores[State]:
        """Score the next batch of a stream. How the stream is cut into batches makes no difference.

        Args:
            values: (n, len(tags)), or a data frame with these tags; in time order. NaN is missing.
            state: from the scores of the batch before; None starts afresh.
            breaks: (n,), true where a row follows a gap, so that lags and smoothers start afresh.
            times: (n,), as `datetime64` or in microseconds since 1970.
        """
        count = len(matrix := as_values(values, self.tags))
        return self.detector.score(matrix, state, as_breaks(breaks, count), as_times(times, count))

    def explain(
        self,
        values: ArrayLike,
        state: State | None = None,
        breaks: ArrayLike | None = None,
        rows: ArrayLike | None = None,
    ) -> Explanation:
        """Share out the blame for the `rows` (all by default) of a batch that is given as to `score`."""
        count = len(matrix := as_values(values, self.tags))
        return self.detector.explain(matrix, state, as_breaks(breaks, count), as_rows(rows, count))

    def project(
        self, values: ArrayLike, state: State | None = None, breaks: ArrayLike | None = None
    ) -> Floats:
        """The coordinates, (n, components), of a batch that is given as to `score`; NaN where unscorable.

        The squared length of a row is its `t2` before smoothing.
        """
        matrix = as_values(values, self.tags)
        return self.detector.project(matrix, state, as_breaks(breaks, len(matrix)))

    def structure(self) -> dict[str, Any]:
        """What the components mean, as plain JSON.

        It has `tags`, `components` (their names), `loadings` (a row per tag of its correlations with the
        components), `variance_explained` (per component), and what is particular to the method.
        """
        return self.detector.structure()

    def to_bytes(self) -> bytes:
        """The outermost detector has no prefix, and so shares the model's card."""
        return pack(MODEL_FILE, self.detector.contents("") | {"card": self.card, "metadata": self.metadata})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return unpack(MODEL_FILE, data, cls._read)

    @classmethod
    def _read(cls, archive: Archive) -> Self:
        detector = UnimodalDetector.load(archive)
        return cls(tuple(detector.card["tags"]), detector.card, detector, archive.json("metadata", dict))

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(self.to_bytes())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        return cls.from_bytes(Path(path).read_bytes())


def fit(
    values: ArrayLike,
    tags: Sequence[str] | None = None,
    options: Options | None = None,
    *,
    breaks: ArrayLike | None = None,
    progress: Progress | None = None,
    name_row: Callable[[int], str] = lambda row: str(row + 1),
) -> Model:
    """Learn what normal looks like.

    Args:
        values: (n, m) or a data frame, in time order; NaN is missing.
        tags: the m column names. Of a data frame, those to use; by default all but its times.
        breaks: (n,), true where a row follows a gap in time.
        progress: called now and then with the fraction done and the name of the stage.
        name_row: what warnings call a row, such as its time; by default its number from 1.
    """
    if isinstance(tags, Options):
        raise ModelError("The second argument is the tags; write fit(frame, options=Options(...)).")
    tags = tags_of(values) if tags is None else list(tags)
    options = checked_options(tags, options or Options())
    matrix, report = as_values(values, tags), progress or (lambda fraction, stage: None)
    detector = fit_unimodal(matrix, tags, options, as_breaks(breaks, len(matrix)), report, name_row)
    return Model(tuple(detector.card["tags"]), detector.card, detector)
