"""The statistics: arrays in, arrays out.

model = fit(normal_values, tags, Options(method="sfa"))
scores = model.score(new_values)
blame = model.explain(new_values, rows=np.flatnonzero(scores.exceeded))
"""

from .detectors.drift import Drift
from .detectors.scores import Reference, Scores
from .diagnosis.contributions import Explanation
from .errors import ModelError
from .methods import METHODS
from .model import Model, State, fit
from .options import Options

__all__ = [
    "METHODS",
    "Drift",
    "Explanation",
    "Model",
    "ModelError",
    "Options",
    "Reference",
    "Scores",
    "State",
    "fit",
]
