"""The statistics: arrays in, arrays out.

    model = fit(normal_values, tags, Options(method="sfa"))
    scores = model.score(new_values)
    blame = model.explain(new_values, rows=np.flatnonzero(scores.exceeded))

Learning starts in `training`, scoring in `model`.
"""

from .contributions import Explanation
from .errors import ModelError
from .methods import METHODS
from .model import Model, Scores
from .options import Options
from .training import fit

__all__ = ["METHODS", "Explanation", "Model", "ModelError", "Options", "Scores", "fit"]
