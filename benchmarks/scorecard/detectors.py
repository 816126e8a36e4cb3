"""The contenders. Each learns from a set's training rows, and then judges runs."""

from collections.abc import Callable
from functools import partial

import numpy as np

from eigenwatch.domain.columns import select_columns
from eigenwatch.domain.rows import Rows
from eigenwatch.domain.table import Flags
from eigenwatch.monitoring.training.preparation import Prepared
from eigenwatch_models import METHODS, Options, fit

from .cases import Run

Judge = Callable[[Run], tuple[Flags, Flags]]  # which rows are scorable, and which exceed
Learner = Callable[[Prepared], Judge]

PRODUCT_QUALITY = "xmeas_35"  # of Tennessee Eastman, as in Yin and others
VARIANCE_TO_EXPLAIN = 0.9


def own_methods() -> dict[str, Learner]:
    """Every method in the registry with its defaults, and with each other expansion that it takes."""
    return {
        f"{name}, {expansion}".removesuffix(", linear"): partial(_eigenwatch, name, expansion)
        for name, method in METHODS.items()
        for expansion in method.expansions
    }


def _eigenwatch(method: str, expansion: str, training: Prepared) -> Judge:
    rows = training.rows
    options = Options(
        method, expansion=expansion, outputs=(_output(rows),) if METHODS[method].outputs else ()
    )
    model = fit(rows.values, rows.tags, options, breaks=training.after_gap)

    def judge(run: Run) -> tuple[Flags, Flags]:
        values = select_columns(run.table.values, run.table.tags, model.tags)
        scores = model.score(np.where(model.withhold(values).cells, np.nan, values), None, run.after_gap)
        return scores.scorable, scores.exceeded

    return judge


def _output(rows: Rows) -> str:
    """The other sets name no quality, so their last complete tag that varies stands in for one."""
    if PRODUCT_QUALITY in rows.tags:
        return PRODUCT_QUALITY
    return rows.tags[np.flatnonzero(np.ptp(rows.values, axis=0) > 0)[-1]]


def process_improve_pca(training: Prepared) -> Judge:
    """Its own T² and SPE limits at 99%. Constant tags are left out, and a missing cell is the tag's mean."""
    import pandas as pd
    from process_improve.multivariate.methods import PCA

    frame = pd.DataFrame(training.rows.values, columns=training.rows.tags)
    frame = frame.loc[:, frame.nunique() > 1]
    mean, deviation = frame.mean(), frame.std()
    scaled = ((frame - mean) / deviation).fillna(0.0)
    variances = np.linalg.svdvals(scaled) ** 2
    components = int(np.searchsorted(variances.cumsum(), VARIANCE_TO_EXPLAIN * variances.sum())) + 1
    pca = PCA(n_components=components).fit(scaled)

    def judge(run: Run) -> tuple[Flags, Flags]:
        new = pd.DataFrame(run.table.values, columns=run.table.tags).reindex(columns=frame.columns)
        found = pca.diagnose(((new - mean) / deviation).fillna(0.0))
        over = (found.hotellings_t2.iloc[:, -1] > pca.hotellings_t2_limit(0.99)) | (
            found.spe > pca.spe_limit(0.99)
        )
        scorable = new.notna().any(axis=1).to_numpy()
        return scorable, scorable & over.to_numpy()

    return judge
