"""The false alarms to expect, by forward validation: a model of the earlier rows watches the later ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenwatch.domain.rows import Rows
from eigenwatch.domain.table import Times
from eigenwatch.monitoring.evaluation.figures import evaluate
from eigenwatch.monitoring.evaluation.replay import replay
from eigenwatch.monitoring.watch.forecast import FalseAlarms
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch_models import Explanation, Model

STRETCHES = 5  # of the trial; the alarms in one may all have one cause
TAIL = 0.05  # of the count's distribution, beyond each end of the range
DOUBT = 2.0  # on top of that: the trial's model is not the final one, and the future is not the trial
LEAST_FREE = 0.1  # of the trial, counted as free of alarms however long one stood


class _Unexplained(Model):
    """No figure depends on the culprits, which wide and nonlinear models are slow to find."""

    def explain(
        self, values: Any, state: Any = None, breaks: Any = None, rows: Any = None, reference: Any = None
    ) -> Explanation:
        return Explanation(np.full((len(rows), len(self.tags)), 1 / len(self.tags)), values[rows])


def unexplained(model: Model) -> Model:
    return _Unexplained(model.card, model.cleaner, model.detector, model.inputs, model.metadata)


def false_alarms(earlier: Watch, later: Rows, *, timed: bool) -> FalseAlarms | None:
    """What the watch makes of the later rows, as a forecast; None if it can score none of them."""
    trial = replay(earlier, later, timed=timed)
    figures, rows = evaluate(trial), int(np.count_nonzero(~trial.outcome.live.unscorable))
    if not rows or figures.share_in_alarm is None or figures.share_unscorable is None:
        return None
    length = figures.quiet_days / 7 * (1 - figures.share_unscorable) if figures.quiet_days else rows / 1000
    counts = _by_stretch([alarm.raised_at for alarm in trial.process_alarms], later.times)
    low, high = count_range(counts)
    return FalseAlarms(
        per="week" if figures.quiet_days else "1,000 samples",
        expected=_rounded(sum(counts) / length) or None,
        low=_rounded(low / DOUBT / length),
        # An alarm that stands may hide others, which an operator who accepts it would get.
        high=_rounded(high * DOUBT / length / max(1 - figures.share_in_alarm, LEAST_FREE)),
        trial_rows=rows,
        trial_alarms=sum(counts),
        trial_share_in_alarm=_rounded(figures.share_in_alarm),
    )


def count_range(counts: Sequence[int]) -> tuple[float, float]:
    """For the mean of their sum k: Garwood's Poisson interval, for k / c clusters of c = Σkᵢ² / k each."""
    from scipy.special import gammaincinv

    total = sum(counts)
    size = sum(count**2 for count in counts) / total if total else 1.0
    low = gammaincinv(total / size, TAIL) if total else 0.0
    return float(size * low), float(size * gammaincinv(total / size + 1, 1 - TAIL))


def describe(found: FalseAlarms | None) -> str:
    """For the card's summary."""
    if found is None:
        return "False alarms cannot be forecast, since half of these rows say too little for a trial."
    trial = f"In a trial, a model of the first half of the rows watched the other {found.trial_rows:,}"
    if not found.trial_alarms:
        return f"{trial} and raised no alarm. That only bounds the false alarms; a longer record says more."
    return (
        f"{trial}, raised {found.trial_alarms:,} alarm{'s' * (found.trial_alarms > 1)} and was in alarm "
        f"{found.trial_share_in_alarm:.1%} of the time. After a lasting change, an alarm stands until it is "
        "accepted."
    )


def _by_stretch(raised: Sequence[int], times: Times) -> list[int]:
    stretch = np.searchsorted(times, raised).clip(max=len(times) - 1) * STRETCHES // len(times)
    return list(np.bincount(stretch, minlength=STRETCHES).tolist())


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
