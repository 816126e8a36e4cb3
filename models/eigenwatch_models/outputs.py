"""Quality tags that are predicted and not scored, since they come late from a laboratory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Floats
from .errors import ModelError
from .screening import Screened, screen


@dataclass(frozen=True, eq=False)
class Predictor:
    """y = offset + u @ coefficients, in engineering units, for q outputs; `coefficients` is (d, q)."""

    coefficients: Floats
    offset: Floats

    def __call__(self, windows: Floats) -> Floats:
        return self.offset + windows @ self.coefficients


def screen_outputs(values: Floats, outputs: Sequence[str]) -> Screened:
    """Like other tags, except that an output may be missing in most rows, and that none may be dropped."""
    screened = screen(values, outputs, sparse=True)
    for tag, reason in screened.dropped_tags.items():
        raise ModelError(f"The output {tag!r} cannot be learnt ({reason}); leave it out, or train on more.")
    return screened


def predictor(regression: Floats, outputs: Screened) -> Predictor:
    """From a regression, (d + 1, q), of the scaled outputs on the window and a constant."""
    coefficients = np.ascontiguousarray(regression[:-1] * outputs.scaler.scale)
    return Predictor(coefficients, outputs.scaler.restore(regression[-1]))
