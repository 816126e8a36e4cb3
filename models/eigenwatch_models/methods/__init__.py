"""The monitoring methods. Each is one function from the training set to named matrices."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ..arrays import Floats
from ..options import Options
from ..preprocessing.training_set import TrainingSet
from ..segmentation.upsets import Upsets
from .auto import fit_auto
from .cca import fit_cca
from .cva import fit_cva, past_lags
from .fa import fit_fa
from .ica import fit_ica
from .kpca import fit_kpca
from .pca import fit_pca
from .planning import TrainingPlan, plan_auto, plan_named
from .pls import fit_pls
from .projection import Projection
from .sfa import fit_sfa


@dataclass(frozen=True)
class Method:
    """A fit function, and what it needs from training.

    Attributes:
        prefix: of its components' names.
        outputs: whether it needs `outputs`, and if so, whether they are scored with the other tags.
        expansions: the values of `expansion` that it takes.
        lags: from the numbers of rows and tags, the lags that it has unless the options say.
        plan: what it decides for itself, from the training set, its readings and upsets, and the options.
        averages: whether smoothing averages the coordinates of `t2`; its projection then has `axes`.
    """

    fit: Callable[[TrainingSet, Options], Projection]
    prefix: str
    outputs: Literal["scored", "predicted"] | None = None
    expansions: tuple[str, ...] = ("linear",)
    lags: Callable[[int, int], int] = lambda rows, tags: 0
    plan: Callable[[TrainingSet, Floats, Upsets, Options], TrainingPlan] = plan_named
    averages: bool = False


METHODS = {
    "auto": Method(fit_auto, "Direction", plan=plan_auto, averages=True),
    "pca": Method(fit_pca, "PC"),
    "sfa": Method(fit_sfa, "SF", expansions=("linear", "quadratic")),
    "ica": Method(fit_ica, "IC"),
    "pls": Method(fit_pls, "LV", outputs="predicted"),
    "cca": Method(fit_cca, "CV", outputs="scored"),
    "cva": Method(fit_cva, "State", lags=past_lags),
    "fa": Method(fit_fa, "Factor"),
    "kpca": Method(fit_kpca, "KPC"),
}

__all__ = ["METHODS", "Method", "Projection"]
