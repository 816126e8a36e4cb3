"""A monitor's running figures, kept beside its row so that listings and scrapes read no history."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from eigenwatch.domain import clock
from eigenwatch.domain.compiling import Matrix, UpdatedFloats, compiled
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
        highest = np.zeros(len(live.statistics))
        last, suppressed, scored, exceeded = _gather(
            live.scores, live.verdicts, self.scored, self.exceeded, highest
        )
        if last < 0:
            return replace(self, scorable=False, suppressed=suppressed)
        window = now // PEAK_WINDOW
        known, before = self.peak, self.peak_before
        if window != self.window:
            known, before = {}, known if window == self.window + 1 else {}
        latest, peak = {}, {}
        for k, name in enumerate(live.statistics):
            latest[name], peak[name] = live.scores.item(last, k), max(highest.item(k), known.get(name, 0.0))
        scorable, mode = last == len(live.times) - 1, 0 if live.modes is None else live.modes.item(last)
        return Recent(latest, scorable, suppressed, mode, window, peak, before, scored, exceeded)


@compiled
def _gather(
    scores: Matrix, verdicts: NDArray[np.uint8], scored: float, exceeded: float, highest: UpdatedFloats
) -> tuple[int, bool, float, float]:
    """The last scorable row or −1, whether the unit is down, and the faded counts. Raises the `highest`."""
    last = -1
    for row, verdict in enumerate(verdicts):
        if np.isnan(scores[row, 0]):
            continue
        last = row
        for k in range(len(highest)):
            if scores[row, k] > highest[k]:
                highest[k] = scores[row, k]
        if not verdict & SUPPRESSED:
            scored, exceeded = scored * _FADE + 1, exceeded * _FADE + bool(verdict & EXCEEDED)
    return last, bool(verdicts[-1] & (SUPPRESSED | STOPPED)), scored, exceeded


@compiled
def _exceedances(verdicts: NDArray[np.uint8]) -> int:
    count = 0
    for verdict in verdicts:
        count += bool(verdict & EXCEEDED)
    return count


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

    @property
    def last_sample_at(self) -> int | None:
        """A reset forgets the last live row, but keeps the history."""
        was_reset = self.newest is None and self.stored_until > clock.BEGINNING
        return self.stored_until if was_reset else self.newest

    def back_in_service(self) -> "Tally":
        """Rows that were held back meanwhile do not say how the unit stands, so it waits for the next."""
        if not self.recent.suppressed:
            return self
        return replace(self, recent=replace(self.recent, latest={}, suppressed=False))

    def afresh(self) -> "Tally":
        """Without what it says of the model and the stream as they were."""
        return replace(self, recent=Recent(), notices=())

    def after(self, outcome: Outcome, now: int) -> "Tally":
        live, late, state = outcome.live, outcome.late, outcome.state
        accepted, behind = len(live.times), len(late.times)
        return replace(
            self,
            received=self.received + accepted + behind,
            loose=self.loose + looseness(accepted) + looseness(behind),
            pending=outcome.pending,
            late=self.late + behind,
            exceeded=self.exceeded + _exceedances(live.verdicts),
            newest=state.newest if accepted else self.newest,
            stored_until=max(
                self.stored_until, state.newest, late.times.item(-1) if behind else clock.BEGINNING
            ),
            notices=notices(state),
            recent=self.recent.after(live, now) if accepted else self.recent,
        )
