"""The monitoring methods. Each is one function from the training history to named matrices."""

from collections.abc import Callable

from ..history import History
from ..options import Options
from .ica import fit_ica
from .pca import fit_pca
from .projection import Projection
from .sfa import fit_sfa

METHODS: dict[str, Callable[[History, Options], Projection]] = {
    "pca": fit_pca,
    "sfa": fit_sfa,
    "ica": fit_ica,
}

__all__ = ["METHODS", "Projection"]
