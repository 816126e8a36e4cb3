"""What a user may choose, and the bounds on it."""

from dataclasses import dataclass
from numbers import Integral, Real

from .errors import ModelError

MIN_ROWS = 20
MAX_LAGS = 20
MAX_WIDTH = 2_500  # tags × (lags + 1): memory grows with its square and time with its cube
MAX_OUTPUTS = 100
MAX_CONTEXT = 12
MAX_SMOOTHING = 10_000
MIN_ALPHA, MAX_ALPHA = 1e-9, 0.5


@dataclass(frozen=True)
class Options:
    """How to train. What is left as None is chosen from the data or switched off.

    Attributes:
        method: a name in `METHODS`. With textbook limits, "auto" chooses the textbook method, "pca".
        components: how many directions `t2` watches.
        alpha: the share of normal samples that may exceed.
        limits: "calibrated" on held-out blocks of time, or "theory" for the textbook formulas.
        lags: how many past samples are scored together with each sample.
        smoothing: the half-life, in samples, of a moving average of the statistics.
        outputs: the quality tags, for a method that relates the other tags to them.
        expansion: "linear", or "quadratic" to add products of the tags, for a method that takes it.
        context: tags such as load and weather, which explain the others and are never blamed.
    """

    method: str = "auto"
    components: int | None = None
    alpha: float = 0.01
    limits: str = "calibrated"
    lags: int | None = None
    smoothing: float | None = None
    outputs: tuple[str, ...] = ()
    expansion: str = "linear"
    context: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if isinstance(self.context, str):
            raise ModelError(f"context is one text; give a tuple of tags, such as ({self.context!r},).")
        _check_number("alpha", self.alpha, MIN_ALPHA, MAX_ALPHA)
        _check_choice("limits", self.limits, ("calibrated", "theory"))
        _check_choice("expansion", self.expansion, ("linear", "quadratic"))
        if self.components is not None:
            _check_number("components", self.components, 1, MAX_WIDTH, whole=True)
        if self.lags is not None:
            _check_number("lags", self.lags, 0, MAX_LAGS, whole=True)
        if self.smoothing is not None:
            _check_number("smoothing", self.smoothing, 0, MAX_SMOOTHING)
        if self.smoothing and self.limits == "theory":
            raise ModelError(
                "A smoothed statistic has no textbook limit; leave out `smoothing` "
                "or use `limits=calibrated`."
            )


def _check_number(name: str, value: float, low: float, high: float, *, whole: bool = False) -> None:
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high):
        kind = "a whole number" if whole else "a number"
        raise ModelError(f"`{name}` is {value!r}; give {kind} from {low:g} to {high:g}.")


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ModelError(f"`{name}` is {value!r}; use {' or '.join(choices)}.")
