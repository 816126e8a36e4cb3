"""What a `Model` asks of its detector, and a detector of those that it wraps."""

from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from ..arrays import Flags, Floats, Indices, Times
from ..diagnosis.contributions import Explanation
from ..preprocessing.live_cleaning import Withheld

State = tuple[Any, ...]  # each detector's own NamedTuple, of arrays and the states of the detectors in it
S = TypeVar("S", bound=State)


@dataclass(frozen=True, eq=False)
class Scores(Generic[S]):
    """The verdict on n rows.

    Attributes:
        statistics: (n, k), in the order of the model's limits; NaN in unscorable rows, else finite.
        scorable: (n,), false where too few tags are present.
        exceeded: (n,), true where any statistic is over its limit.
        state: to pass along with the next batch.
        predictions: (n, len(outputs)), in engineering units, NaN in unscorable rows; None without outputs.
    """

    statistics: Floats
    scorable: Flags
    exceeded: Flags
    state: S
    predictions: Floats | None = None


class Detector(Protocol[S]):
    """As the methods of `Model`, which has checked the arrays. It changes neither itself nor its inputs."""

    @property
    def state_type(self) -> type[S]:
        """With the types of nested states, so that a stored state can be decoded by it."""

    @property
    def lags(self) -> int: ...

    def is_slow_on(self, values: Floats) -> bool: ...

    def withhold(self, values: Floats, state: Floats | None) -> Withheld: ...

    def score(
        self, values: Floats, state: S | None, breaks: Flags | None, times: Times | None
    ) -> Scores[S]: ...

    def explain(
        self, values: Floats, state: S | None, breaks: Flags | None, rows: Indices
    ) -> Explanation: ...

    def project(self, values: Floats, state: S | None, breaks: Flags | None) -> Floats: ...

    def structure(self) -> dict[str, Any]: ...

    def contents(self, prefix: str) -> dict[str, Any]:
        """The arrays and JSON to save, under names that begin with `prefix`."""
