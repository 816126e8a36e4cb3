"""A detector for each way of running. A row is abnormal if all of them say so."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from .. import constants
from ..arrays import Flags, Floats, Indices, Times
from ..diagnosis.contributions import Explanation
from ..errors import ModelError
from ..segmentation.modes import Cluster
from .protocol import Detector, Scores
from .unimodal import UnimodalDetector, UnimodalState

Role = Literal["running", "stopped", "transition", "accepted"]


class Mode(NamedTuple):
    role: Role
    detector: UnimodalDetector
    shift: Floats  # (m,), of the mode from its detector's own centre
    slack: Floats  # (k,), its limits over its detector's
    longest: int = 0  # rows that a transition may last

    @classmethod
    def of(cls, detector: UnimodalDetector, role: Role = "running") -> "Mode":
        return cls(role, detector, np.zeros(len(detector.scaler.mean)), np.ones(len(detector.limits)))

    @property
    def centre(self) -> Floats:
        return self.detector.scaler.mean + self.shift


class ModesState(NamedTuple):
    each: tuple[UnimodalState, ...] = ()  # empty at a fresh start
    mode: int = 0  # of the last row
    home: int = 0  # the last mode that a row fitted, not counting transitions
    astray: int = 0  # rows since
    travelled: bool = False  # whether one of those was away from every mode, in several tags


@dataclass(frozen=True, eq=False)
class ModeScores(Scores[ModesState]):
    modes: Indices  # (n,)


@dataclass(frozen=True, eq=False)
class ModesDetector(Detector[ModesState]):
    """Each row's statistics are its mode's, scaled so that the first mode's limits stand for all."""

    modes: tuple[Mode, ...]

    @cached_property
    def limits(self) -> Floats:
        return self.modes[0].detector.limits

    def score(
        self, values: Floats, state: ModesState | None, breaks: Flags | None, times: Times | None
    ) -> ModeScores:
        state = state or ModesState()
        scores = [
            mode.detector.score(
                values - mode.shift if mode.role == "accepted" else values, own, breaks, times
            )
            for mode, own in zip(self.modes, self._states(state), strict=True)
        ]
        first, each = scores[0], tuple(own.state for own in scores)
        if len(scores) == 1:
            chosen = np.zeros(len(values), np.intp)
            return ModeScores(
                first.statistics, first.scorable, first.exceeded, ModesState(each), first.predictions, chosen
            )
        scaled = np.array([own.statistics for own in scores]) * self._scales[:, None]
        ratios = np.nan_to_num((scaled / self.limits).max(axis=2))
        best, chosen, after = self._choose(values, ratios, first.scorable, state)
        picked = best, np.arange(len(values))
        statistics = scaled[picked]
        return ModeScores(
            statistics,
            first.scorable,
            np.logical_or.reduce(statistics > self.limits, axis=1),
            after._replace(each=each),
            None if first.predictions is None else np.array([own.predictions for own in scores])[picked],
            chosen,
        )

    def severity(self, statistics: Floats, modes: Indices) -> Floats:
        """(n,) for rows that exceed: (ln(s / limit) / ln(alarm limit / limit))² of the worst s, up to 1."""
        with np.errstate(divide="ignore"):
            height = np.log(statistics / self.limits) / self._spans[modes]
        return np.asarray(np.clip(np.maximum(height.max(axis=1), 0) ** 2, constants.LEAST_SEVERITY, 1.0))

    def explain(
        self, values: Floats, state: ModesState | None, breaks: Flags | None, rows: Indices, modes: Indices
    ) -> Explanation:
        """Each of the `rows` by its mode; `modes` is (n,)."""
        share, expected = np.zeros((2, len(rows), values.shape[1]))
        states = self._states(state or ModesState())
        for number in np.unique(modes[rows]).tolist():
            mode, own = self.modes[number], modes[rows] == number
            found = mode.detector.explain(values - mode.shift, states[number], breaks, rows[own])
            share[own], expected[own] = found.share, found.expected + mode.shift
        return Explanation(share, expected)

    def _choose(
        self, values: Floats, ratios: Floats, scorable: Flags, state: ModesState
    ) -> tuple[Indices, Indices, ModesState]:
        """The mode whose statistics each row gets, and the one that the unit is in; they differ if none fits.

        `ratios`, (modes, n), are the statistics over their limits. A unit stays in its mode while that fits.
        A transition comes last, and only for so long: a unit that stays between two modes is abnormal.
        """
        count = len(values)
        steady = np.where(self._longest[:, None] == 0, ratios, np.inf)
        best, misfits = steady.argmin(axis=0), steady > 1
        lost = misfits.all(axis=0)
        found = np.flatnonzero(scorable & ~lost)
        homes, home = np.full(count, state.home), state.home
        leaves = [found[own[found]] for own in misfits]  # the rows that fit some mode, but not this one
        row = 0
        while (at := leaves[home].searchsorted(row)) < len(leaves[home]):
            row = leaves[home][at]
            homes[row:] = home = int(best[row])
        best, chosen = np.where(lost, best, homes), homes.copy()

        counted = np.cumsum(lost)
        fitted, away = scorable & ~lost, np.zeros(count, np.bool_)
        astray: Indices = counted - np.maximum.accumulate(np.where(fitted, counted, -state.astray))
        if self._longest.any():
            steady_modes = compress(self._clusters, self._longest == 0)
            away[lost] = np.all([cluster.is_away(values[lost]) for cluster in steady_modes], axis=0)
        last = np.maximum.accumulate(np.where(fitted | away, np.arange(count), -1))
        travelled = np.where(last < 0, state.travelled, away[last])
        if lost.any():
            # A fault takes a unit out of its mode but not into another, unless several tags say so.
            costs = np.array([cluster.cost(values[lost]) for cluster in self._clusters])
            costs[homes[lost], np.arange(costs.shape[1])] -= 2 * np.log1p(constants.AWAY**2)
            chosen[lost] = np.where(self._longest[:, None] == 0, costs, np.inf).argmin(axis=0)
            for number in np.flatnonzero(self._longest).tolist():
                # Rows that stay near their mode are a fault, which a transition must not hide for long.
                heading = self._heads_for(number, values, homes)
                longest = self._longest[number] * np.where(travelled, 1.0, heading / 2)
                passing = lost & (astray <= longest) & (ratios[number] <= 1)
                best[passing] = chosen[passing] = number
        return (
            best,
            chosen,
            ModesState((), int(chosen[-1]), home, int(astray[-1]), bool(travelled[-1])) if count else state,
        )

    def _heads_for(self, number: int, values: Floats, homes: Indices) -> Flags:
        """(n,) whether each row lies on the side of its home that faces this mode."""
        centres, spreads = (np.array(part)[homes] for part in zip(*self._clusters, strict=True))
        along = (values - centres) * (self.modes[number].centre - centres) / spreads**2
        return np.asarray(np.nansum(along, axis=1) > 0)

    def _states(self, state: ModesState) -> tuple[UnimodalState | None, ...]:
        if state.each and len(state.each) != len(self.modes):
            raise ModelError("The stream state comes from another model; pass None to start afresh.")
        return state.each or (None,) * len(self.modes)

    @cached_property
    def _clusters(self) -> list[Cluster]:
        return [Cluster(mode.centre, mode.detector.scaler.scale) for mode in self.modes]

    @cached_property
    def _scales(self) -> Floats:
        return np.array([self.limits / (mode.detector.limits * mode.slack) for mode in self.modes])

    @cached_property
    def _spans(self) -> Floats:
        ratios = np.array([mode.detector.alarm_limits / mode.detector.limits for mode in self.modes])
        accepted = [mode.role == "accepted" for mode in self.modes]
        # The few recent rows of an accepted mode may have been calm ones.
        ratios[accepted] = np.maximum(ratios[accepted], ratios[0])
        return np.asarray(np.maximum(np.log(ratios), 1e-12))

    @cached_property
    def _longest(self) -> Indices:
        return np.array([mode.longest for mode in self.modes])
