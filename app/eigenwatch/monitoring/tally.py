"""A monitor's running figures, kept beside its row so that listings and scrapes read no history."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from eigenwatch.domain import clock
from eigenwatch.domain.scored import EXCEEDED, STOPPED, SUPPRESSED, Scored
from eigenwatch.monitoring.stream.advance import Outcome
from eigenwatch.monitoring.stream.notices import notices
from eigenwatch.storage.chunks import looseness

PEAK_WINDOW = clock.MINUTE
_FADE = 0.5 ** (1 / 1000)  # per sample, in the recent exceedance rate
_ENOUGH = 300  # samples, after fading, to judge a model by


class Recent(Struct, frozen=True):
    """How the active model has been scoring."""

    latest: dict[str, float] = {}  # the last scorable row's statistics
    scorable: bool = True  # whether the very last row was
    suppressed: bool = False  # likewise, or was in a stopped mode
    mode: int | None = None  # of the last scorable row
    window: int = 0  # of the clock, in which `peak` was gathered
    peak: dict[str, float] = {}
    peak_before: dict[str, float] = {}  # in the window before
    scored: float = 0.0  # faded counts
    exceeded: float = 0.0

    def peaks(self, now: int) -> dict[str, float]:
        """Each statistic's highest value among the samples that came in the last one to two minutes."""
        windows = {0: (self.peak, self.peak_before), 1: (self.peak,)}.get(
            now // PEAK_WINDOW - self.window, ()
        )
        return {
            name: max([latest, *(peak.get(name, 0.0) for peak in windows)])
            for name, latest in self.latest.items()
        }

    @property
    def exceedance_rate(self) -> float | None:
        return min(1.0, self.exceeded / self.scored) if self.scored else None

    def looks_stale(self, alpha: float) -> bool:
        """Samples exceed far more often than promised: the plant has changed, or a fault is lasting."""
        return self.scored >= _ENOUGH and self.exceeded / self.scored > min(max(10 * alpha, 0.05), 0.5)

    def staleness(self, alpha: float) -> str:
        """What to tell a person about a model that looks stale."""
        return (
            f"{self.exceedance_rate:.0%} of recent samples exceed a limit, where {100 * alpha:g}% should. "
            "Unless a fault is under way, the model is stale: accept the active alarm, or retrain it on "
            "recent normal operation."
        )

    def after(self, live: Scored, now: int) -> "Recent":
        scored = (~live.unscorable).nonzero()[0]
        suppressed = bool(live.verdicts[-1] & (SUPPRESSED | STOPPED))
        if not len(scored):
            return replace(self, scorable=False, suppressed=suppressed)
        last, highest = int(scored[-1]), np.fmax.reduce(live.scores).tolist()
        window = now // PEAK_WINDOW
        peak, before = self.peak, self.peak_before
        if window != self.window:
            peak, before = {}, peak if window == self.window + 1 else {}
        peak = {
            name: max(value, peak.get(name, 0.0))
            for name, value in zip(live.statistics, highest, strict=True)
        }

        verdicts = live.verdicts[scored]
        counted = verdicts[verdicts & SUPPRESSED == 0]
        ages = (counted[::-1] & EXCEEDED).nonzero()[0].tolist()
        kept = _FADE ** len(counted)
        return Recent(
            latest=dict(zip(live.statistics, live.scores[last].tolist(), strict=True)),
            scorable=last == len(live) - 1,
            suppressed=suppressed,
            mode=0 if live.modes is None else int(live.modes[last]),
            window=window,
            peak=peak,
            peak_before=before,
            scored=self.scored * kept + (1 - kept) / (1 - _FADE),
            exceeded=self.exceeded * kept + sum(_FADE**age for age in ages),
        )


class Tally(Struct, frozen=True):
    received: int = 0  # rows ever scored and stored
    expired: int = 0  # of those, deleted by retention
    loose: int = 0  # how badly small chunks need merging: their number, and a little for their rows
    pending: int = 0
    late: int = 0
    exceeded: int = 0
    raised: dict[str, int] = {}  # alarms ever, by kind
    newest: int | None = None  # the time of the last live row
    stored_until: int = clock.BEGINNING  # no row in a chunk is later
    notices: tuple[str, ...] = ()
    recent: Recent = Recent()
    gone_stale: tuple[int, ...] = ()  # the versions that have had their event

    @property
    def stored(self) -> int:
        return self.received - self.expired + self.pending

    def afresh(self) -> "Tally":
        """Without what it says of the model and the stream as they were."""
        return replace(self, recent=Recent(), notices=())

    def after(self, outcome: Outcome, now: int) -> "Tally":
        live, late = outcome.live, outcome.late
        accepted, behind = len(live), len(late)
        return replace(
            self,
            received=self.received + accepted + behind,
            loose=self.loose + looseness(accepted) + looseness(behind),
            pending=outcome.pending,
            late=self.late + behind,
            exceeded=self.exceeded + int(np.count_nonzero(live.verdicts & EXCEEDED)),
            newest=outcome.state.newest if accepted else self.newest,
            stored_until=max([self.stored_until, *live.times[-1:].tolist(), *late.times[-1:].tolist()]),
            notices=notices(outcome.state),
            recent=self.recent.after(live, now) if accepted else self.recent,
        )
