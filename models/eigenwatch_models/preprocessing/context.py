"""Takes out of each tag what the context explains.

    y(t) = Σ f[k, l](c[k](t − l)) + Σ b[k, k'] c[k](t) c[k'](t) + remainder

Each f is a straight line or a cubic spline, and goes on along its tangent beyond the trained range. A tag's
terms are chosen by forward selection, for as long as they predict held-out stretches of time better.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Indices, slices
from ..compiling import Matrix, Vector, entry
from .imputer import Gaussian
from .moving_average import average
from .scaling import MAX_DEVIATION, enough_present
from .training_set import MIN_VARIANCE
from .windows import stream_windows

LATEST = 8  # rows by which an answer may be late
KNOTS = np.linspace(-1, 1, 8)[1:-1]
TERMS = 3 + len(KNOTS)  # of a spline
TAIL = 0.002  # of the readings at each end, which are too few to count as the trained range
FOLDS, MOST_ROWS = 5, 6000
WORTH = 0.02  # the share of the held-out squared error that a term must take away
OUTLYING = 9.0  # median absolute remainders: six standard deviations
TILT = 0.05  # the share by which even a straight answer's slope may be off beyond the range
HALF_LIFE = 25.0  # rows, of the remainders' recent level
FINEST = 1e-3  # of a tag's standard deviation; no answer is trusted more finely


class Memory(NamedTuple):
    past: Floats  # (rows, k), the last scaled context, newest first
    level: Floats  # (m,), of the remainders, while the context last left no doubt


@dataclass(frozen=True, eq=False)
class Context:
    """For k columns of context, and m others.

    Attributes:
        ends: (2, k), of the trained range, which is scaled to run from −1 to 1.
        stops: (2, k), the least and greatest readings, at which a tag may rest.
        repeats: (k,), how many times a reading must repeat to be frozen; 0 if it may stand.
        curves: (lags + 1, k × TERMS, m), the coefficients of the f.
        products: (pairs, m), the b.
        usual: (2, m), the mean of those terms, and of the tags.
        covariance: (m, m), of the remainders.
    """

    ends: Floats
    stops: Floats
    repeats: Floats
    curves: Floats
    products: Floats
    usual: Floats
    covariance: Floats

    @cached_property
    def lags(self) -> int:
        """How many earlier rows are needed."""
        return len(self.curves) - 1 + int(self.repeats.max())

    def remove(
        self, context: Floats, others: Floats, memory: Memory | None, breaks: Flags | None
    ) -> tuple[Floats, Memory]:
        """The `others`, (n, m), as they would read at the usual context.

        Where the context is unknown or beyond its range, an answer has a margin. A tag within its margin is
        NaN, for the detector to estimate, and one outside it is off by the excess.
        """
        memory = memory or Memory(np.full((self.lags, context.shape[1]), np.nan), self.usual[1])
        adjusted = np.empty_like(others)
        for rows in slices(len(others), others.shape[1] + context.shape[1] * TERMS * len(self.curves)):
            windows, past = self._windows(
                context[rows], memory.past, None if breaks is None else breaks[rows]
            )
            remainders = others[rows] - self._effect(windows)
            adjusted[rows], level = self._allow(remainders, self._margins(windows), memory.level)
            memory = Memory(past, level)
        return adjusted, memory

    def _windows(self, context: Floats, past: Floats, breaks: Flags | None) -> tuple[Floats, Floats]:
        """(n, lags + 1, k), NaN where missing or frozen; and the next `past`."""
        scaled, depth = self._scaled(context), len(self.curves)
        whole = stream_windows(scaled, past, breaks, np.arange(len(scaled))).reshape(
            len(scaled), -1, past.shape[1]
        )
        windows = whole[:, :depth].copy()
        frozen = (self.repeats > 0) & (windows != self._scaled_stops[0]) & (windows != self._scaled_stops[1])
        for back in range(1, whole.shape[1] - depth + 1):
            frozen &= (windows == whole[:, back : back + depth]) | (back > self.repeats)
        windows[frozen] = np.nan
        return windows, whole[-1, : len(past)].copy()

    def _scaled(self, context: Floats) -> Floats:
        low, high = self.ends
        return np.asarray(2 * (context - low) / (high - low) - 1).clip(-MAX_DEVIATION, MAX_DEVIATION)

    def _effect(self, windows: Floats) -> Floats:
        return np.asarray(
            _terms(np.where(np.isnan(windows), 0.0, windows)) @ self._coefficients - self.usual[0]
        )

    def _margins(self, windows: Floats) -> Floats:
        """(n, m): how far off each answer may be; 0 if that is lost in the noise, infinite if unknown."""
        cells, (sways, below, above) = windows.reshape(len(windows), -1), self._doubts
        beyond = np.fmax(np.abs(cells) - 1, 0)
        beyond *= 1 + beyond / 2
        margins = (beyond * (cells < 0)) @ below + (beyond * (cells > 0)) @ above
        margins[np.isnan(cells) @ sways > self._noise] = np.inf
        return np.where(margins > self._noise, margins, 0.0)

    def _allow(self, remainders: Floats, margins: Floats, level: Floats) -> tuple[Floats, Floats]:
        doubted = np.logical_or.reduce(margins > 0, axis=1)
        levels = remainders.clip(*self._bounds)
        np.copyto(levels, self.usual[1], where=np.isnan(levels))
        average(levels, HALF_LIFE, level, doubted | ~enough_present(remainders))
        if len(rows := doubted.nonzero()[0]):
            centres, own, margins = levels[rows], remainders[rows], margins[rows]
            estimates = self._gaussian.estimate(np.where(margins > 0, np.nan, own - centres) / self._spread)[
                0
            ]
            room = margins + 3 * self._spread
            departures = own - centres - estimates * self._spread
            within = (margins > 0) & (np.abs(departures) <= room)
            own = np.where(margins > 0, own - departures.clip(-room, room), own)
            # Where too few would be left to score, the estimates stand in; but not for want of a context.
            hidden = within & enough_present(np.where(within, np.nan, own))[:, None]
            remainders[rows] = np.where(hidden | np.isinf(margins), np.nan, own)
        return remainders, levels[-1].copy()

    @cached_property
    def _doubts(self) -> tuple[Floats, Floats, Floats]:
        """(cells of a window, m) each: half the span of its effect; its margin per unit below, and above."""
        depth, count = len(self.curves), len(self.repeats)
        grid = np.concatenate([[-2], np.linspace(-1, 1, 21), [2]])
        f = np.einsum("gt,ctm->gcm", _spline(grid), self.curves.reshape(depth * count, TERMS, -1))
        sways, slopes = np.ptp(f[1:-1], axis=0) / 2, np.diff(f[1:-1], axis=0) / (grid[2] - grid[1])
        # Beyond the range, the slope may change by as much as it does within.
        below, above = (
            np.abs(slopes - end).max(axis=0) + TILT * np.abs(end) for end in (f[1] - f[0], f[-1] - f[-2])
        )
        for pair, product in zip(combinations(range(count), 2), np.abs(self.products), strict=True):
            for doubt in (sways, below, above):
                doubt[list(pair)] += product
        return sways, below, above

    @cached_property
    def _coefficients(self) -> Floats:
        return np.vstack([*self.curves, self.products])

    @cached_property
    def _scaled_stops(self) -> Floats:
        return self._scaled(self.stops)

    @cached_property
    def _bounds(self) -> Floats:
        return np.asarray(self.usual[1] + np.outer([-MAX_DEVIATION, MAX_DEVIATION], self._spread))

    @cached_property
    def _spread(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))

    @cached_property
    def _gaussian(self) -> Gaussian:
        correlation = self.covariance / np.outer(self._spread, self._spread)
        return Gaussian(correlation + MIN_VARIANCE * np.eye(len(correlation)))

    @cached_property
    def _noise(self) -> Floats:
        """(m,) the standard deviation of each remainder, given the other remainders."""
        return np.asarray(self._spread / np.sqrt(np.diag(self._gaussian.precision)))


def fit_context(context: Floats, others: Floats, breaks: Flags | None) -> tuple[Context, Floats]:
    """From cleaned columns that vary, (n, k) and (n, m). Also the `others` to train the detector on."""
    (count, k), m = context.shape, others.shape[1]
    stops, ends = (np.nanquantile(context, [tail, 1 - tail], axis=0) for tail in (0, TAIL))
    repeats = np.array([_repeats(column, own) for column, own in zip(context.T, stops.T, strict=True)], float)
    mean, scale = np.nanmean(others, axis=0), np.nanstd(others, axis=0)
    blank = Context(
        *(np.where(ends[0] < ends[1], ends, stops), stops, repeats, np.zeros((LATEST + 1, k * TERMS, m))),
        *(np.zeros((k * (k - 1) // 2, m)), np.array([0 * mean, mean]), np.eye(m)),
    )
    windows = blank._windows(context, np.full((blank.lags, k), np.nan), breaks)[0]
    known = ~np.isnan(windows).any(axis=2)
    # Where gaps are many, few rows have a whole past; the lags give way before half of the rows do.
    whole = np.logical_and.accumulate(known, axis=1)
    depth = int(np.sum(2 * whole.sum(axis=0) >= whole[:, 0].sum()))
    rows = np.flatnonzero(whole[:, depth - 1])
    rows = rows[:: len(rows) // MOST_ROWS + 1]
    terms = _terms(windows[rows, :depth])
    centre = terms.sum(axis=0) / max(len(rows), 1)
    coefficients = _regress(terms - centre, (others[rows] - mean) / scale, depth * k) * scale
    curves = coefficients[: depth * k * TERMS].reshape(depth, -1, m)
    depth = int(np.flatnonzero(curves.any(axis=(1, 2))).max(initial=0)) + 1
    fitted = replace(
        blank,
        curves=curves[:depth],
        products=coefficients[len(curves) * k * TERMS :],
        usual=np.array([centre @ coefficients, mean]),
    )
    effects = [fitted._effect(windows[piece, :depth]) for piece in slices(count, depth * k * TERMS)]
    remainders = others - np.vstack(effects)
    # A tag that is computed from the context would otherwise be judged by its rounding.
    exact = np.nanstd(remainders[rows], axis=0) < FINEST * scale if len(rows) else np.zeros(m, np.bool_)
    remainders[:, exact] += FINEST * scale[exact] * np.random.default_rng(0).normal(size=(count, exact.sum()))
    departures = np.nan_to_num(remainders[rows] - mean)
    covariance = departures.T @ departures / max(len(rows), 1) + np.diag((FINEST * scale) ** 2)
    fitted = replace(fitted, covariance=covariance)
    return fitted, np.where(np.isinf(fitted._margins(windows[:, :depth])), np.nan, remainders)


def _repeats(column: Floats, stops: Floats) -> int:
    """The fewest repeats that under 1% of the readings reach, or 0 if that is more than `LATEST`."""
    standing = ~np.isin(column, stops)
    for back in range(1, LATEST + 1):
        standing = standing[1:] & (column[back:] == column[:-back])
        if standing.sum() < 0.01 * len(column):
            return back
    return 0


def _spline(x: Floats) -> Floats:
    """(…, TERMS): x, x², x³ and (x − knot)₊³, each continued along its tangent beyond ±1."""
    terms = np.empty((x.size, TERMS))
    _spline_terms.run(np.ascontiguousarray(x, float).ravel(), KNOTS, terms)
    return terms.reshape(*x.shape, TERMS)


@entry
def _spline_terms(cells: Vector, knots: Vector, terms: Matrix) -> None:
    for at, x in enumerate(cells):
        inside = -1.0 if x < -1 else 1.0 if x > 1 else x
        beyond = x - inside
        terms[at, 0], terms[at, 1] = x, inside * (inside + 2 * beyond)
        terms[at, 2] = inside**2 * (inside + 3 * beyond)
        for k, knot in enumerate(knots):
            past = 0.0 if inside < knot else inside - knot
            terms[at, 3 + k] = past**2 * (past + 3 * beyond)


def _terms(windows: Floats) -> Floats:
    count, depth, k = windows.shape
    first, second = (np.arange(k)[:, None] < np.arange(k)).nonzero()
    splines = _spline(windows).reshape(count, depth * k * TERMS)
    return np.hstack([splines, windows[:, 0, first] * windows[:, 0, second]])


def _regress(terms: Floats, targets: Floats, splines: int) -> Floats:
    """(terms, m), zero for those that a target does without. The `splines` come first among the terms."""
    groups = [np.arange(at * TERMS, at * TERMS + size) for size in (1, 3, TERMS) for at in range(splines)]
    groups += [np.array([at]) for at in range(splines * TERMS, terms.shape[1])]
    design = np.column_stack([terms, np.ones(len(terms))])
    folds = np.array_split(np.arange(len(design)), FOLDS)
    whole = np.array([design[fold].T @ design[fold] for fold in folds])
    coefficients = np.zeros((design.shape[1], targets.shape[1]))
    for own, target in zip(coefficients.T, targets.T, strict=True):
        used = ~np.isnan(target)
        for _ in range(2):  # the second time without shutdowns and upsets
            if used.sum() < 2 * FOLDS:
                break
            y, unused = np.where(used, target, 0.0), [design[fold[~used[fold]]] for fold in folds]
            grams = whole - np.array([rows.T @ rows for rows in unused])
            own[:] = _select(
                grams, np.array([y[fold] @ design[fold] for fold in folds]), float(y @ y), groups
            )
            errors = target - design @ own
            errors = np.abs(errors - np.nanmedian(errors))
            outlying = errors > OUTLYING * np.nanmedian(errors)
            if not outlying.any() or outlying.mean() > 0.25:  # so many are a way of running
                break
            used &= ~outlying
    return coefficients[:-1]


def _select(grams: Floats, moments: Floats, total: float, groups: list[Indices]) -> Floats:
    """Forward selection from each fold's XᵀX and Xᵀy, and yᵀy. The last term is the constant."""

    def solve(gram: Floats, moment: Floats) -> Floats:
        ridge = 1e-9 * grams[:, -1, -1].sum() * np.eye(gram.shape[-1])
        return np.asarray(np.linalg.solve(gram + ridge, moment[..., None])[..., 0], np.float64)

    def held_out(at: Indices) -> float:
        gram, moment = grams[:, at[:, None], at], moments[:, at]
        fits = solve(gram.sum(axis=0) - gram, moment.sum(axis=0) - moment)
        return max(float(total + np.sum(fits * (np.matvec(gram, fits) - 2 * moment))), FINEST**3 * total)

    chosen = np.array([moments.shape[1] - 1])
    error = held_out(chosen)
    while True:
        trials = [np.union1d(chosen, group) for group in groups]
        errors = np.array([held_out(trial) for trial in trials])
        # A further term must earn its place, so of equal fits the straightest is taken.
        best = int(np.argmin(errors * (1 + WORTH / 4) ** np.array([len(trial) for trial in trials])))
        if errors[best] >= (1 - WORTH) * error:
            break
        chosen, error = trials[best], errors[best]
    coefficients = np.zeros(moments.shape[1])
    coefficients[chosen] = solve(
        grams[:, chosen[:, None], chosen].sum(axis=0), moments[:, chosen].sum(axis=0)
    )
    return coefficients
