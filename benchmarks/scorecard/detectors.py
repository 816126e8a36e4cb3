"""The contenders. Each learns from a case's training file, and then judges runs."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from eigenwatch.domain.policy import Policy
from eigenwatch.domain.rows import Rows
from eigenwatch.domain.scored import EXCEEDED, IN_ALARM
from eigenwatch.domain.table import Flags
from eigenwatch.monitoring.stream.advance import advance
from eigenwatch.monitoring.stream.judging.delays import Delays, Marks, apply_delays
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.monitoring.watch.gaps import follows_gap
from eigenwatch.monitoring.watch.profile import usual_step
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import METHODS, Options

from .cases import rows_of
from .service import train

# For each piece of a record, which rows exceed a limit and which are in alarm.
Judge = Callable[[Iterable[Rows]], Iterator[tuple[Flags, Flags]]]
Learner = Callable[[Path | Rows], Judge]

PRODUCT_QUALITY = "xmeas_35"  # of Tennessee Eastman, as in Yin and others
VARIANCE_TO_EXPLAIN = 0.9


def own_methods() -> dict[str, Learner]:
    """Every method in the registry with its defaults, and with each other expansion that it takes."""
    return {
        f"{name}, {expansion}".removesuffix(", linear"): partial(_eigenwatch, name, expansion)
        for name, method in METHODS.items()
        for expansion in method.expansions
    }


def _eigenwatch(method: str, expansion: str, training: Path | Rows) -> Judge:
    outputs = (_output(rows_of(training)),) if METHODS[method].outputs else ()
    return partial(verdicts, train(training, Options(method, expansion=expansion, outputs=outputs)))


def verdicts(watch: Watch, pieces: Iterable[Rows]) -> Iterator[tuple[Flags, Flags]]:
    state = StreamState()
    for piece in pieces:
        outcome = advance(watch, state, piece, final=True)
        state = outcome.state
        yield outcome.answer.has(EXCEEDED), outcome.answer.has(IN_ALARM)


def _output(rows: Rows) -> str:
    """The other sets name no quality, so their last complete tag that varies stands in for one."""
    if PRODUCT_QUALITY in rows.tags:
        return PRODUCT_QUALITY
    return rows.tags[np.flatnonzero(np.ptp(rows.values, axis=0) > 0)[-1]]


def process_improve_pca(training: Path | Rows) -> Judge:
    """Its own T² and SPE limits at 99%. Constant tags are left out, and a missing cell is the tag's mean."""
    import pandas as pd
    from process_improve.multivariate.methods import PCA

    history = rows_of(training)
    frame = pd.DataFrame(history.values, columns=history.tags)
    frame = frame.loc[:, frame.nunique() > 1]
    mean, deviation = frame.mean(), frame.std()
    scaled = ((frame - mean) / deviation).fillna(0.0)
    variances = np.linalg.svdvals(scaled) ** 2
    components = int(np.searchsorted(variances.cumsum(), VARIANCE_TO_EXPLAIN * variances.sum())) + 1
    pca = PCA(n_components=components).fit(scaled)

    def score(rows: Rows) -> tuple[Flags, Flags]:
        new = pd.DataFrame(rows.values, columns=rows.tags).reindex(columns=frame.columns)
        found = pca.diagnose(((new - mean) / deviation).fillna(0.0))
        over = (found.hotellings_t2.iloc[:, -1] > pca.hotellings_t2_limit(0.99)) | (
            found.spe > pca.spe_limit(0.99)
        )
        scorable = new.notna().any(axis=1).to_numpy()
        return scorable, scorable & over.to_numpy()

    return partial(with_delays, score, usual_step(history.times))


def with_delays(
    score: Callable[[Rows], tuple[Flags, Flags]], period: int | None, pieces: Iterable[Rows]
) -> Iterator[tuple[Flags, Flags]]:
    """Lends our gap rule and delays to a library that only says which rows are scorable and which exceed."""
    delays, newest, step = Delays(), None, 0
    for rows in pieces:
        scorable, exceeded = score(rows)
        steps = np.diff(rows.times, prepend=rows.times[0] if newest is None else newest)
        after_gap = follows_gap(steps, period, step)
        marks = Marks(scorable, exceeded, scorable & ~exceeded, after_gap, np.zeros_like(exceeded))
        in_alarm, _, delays = apply_delays(marks, Policy(), delays)
        newest, step = rows.times[-1], steps[-1]
        yield exceeded, in_alarm
