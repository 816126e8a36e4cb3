"""What every detector does: rows and a state in, scores and the next state out."""

from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from ..arrays import Flags, Floats, Times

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
    predictions: Floats | None


class Detector(Protocol[S]):
    """Each layer is one, and may wrap others. It changes neither itself nor its inputs."""

    def score(self, values: Floats, state: S | None, breaks: Flags | None, times: Times | None) -> Scores[S]:
        """As `Model.score`, which has checked the arrays."""
