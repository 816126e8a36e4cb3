"""The smallest lasting bias in each tag that raises an alarm, found by adding biases to training rows."""

import math
from typing import NamedTuple

import numpy as np

from eigenwatch.domain.policy import Policy
from eigenwatch.domain.table import Flags, Floats, Indices
from eigenwatch.monitoring.stream.judging.delays import Delays, Marks, apply_delays
from eigenwatch_models import Model
from eigenwatch_models.arrays import pieces
from eigenwatch_models.constants import BLOCK

MOMENTS = 10  # a bias that alarms at all of them will do so at a new one about nine times in ten
UNLEARNT = 2 * BLOCK  # rows of a bias before a baseline begins to take it up
LONGEST = 500  # rows of a trial
RUN_UP = 600  # rows before a moment, in which the baseline finds its place
SIZES = (-7.0, 9.0)  # the range of the search, in doublings of the tag's standard deviation
HALVINGS = 7  # of that range, which leaves 9%
EFFORT, FEWEST_TRIED = 5e6, 16  # tags tried × the model's weights; and tags


class Moments(NamedTuple):
    """k short stretches of normal running, of r rows each."""

    values: Floats  # (k, r, tags)
    offsets: Floats  # (k, r, columns), of the baseline
    breaks: Flags  # (k, r)


def rows_to_alarm(model: Model, policy: Policy) -> int:
    """How long a bias is given: the on-delay, after a moving average has all but reached it."""
    return policy.on_delay + math.ceil(4 * max(model.card["smoothing"] or 0, 5))


def smallest_biases(model: Model, policy: Policy, values: Floats, breaks: Flags) -> dict[str, float | None]:
    """In each tag's units; None where no size alarms. It is empty if the rows have no stretch to try on.

    Args:
        values: (n, len(model.tags)), the training rows.
        breaks: (n,), true where a row follows a gap.
    """
    length = model.lags + 1 + rows_to_alarm(model, policy)
    if length > min(len(values), LONGEST) or not (moments := _calm_moments(model, values, breaks, length)):
        return {}
    spreads, gains = _spreads(model), _gains(model)
    tried = _tags_to_try(model, gains)
    biases = np.full(len(model.tags), np.nan)
    biases[tried] = _search(model, policy, moments, tried, spreads[tried])
    # Each statistic alarms at about the same height, whichever tag takes it there.
    heights = (biases / spreads)[:, None] * gains
    if len(heights := heights[np.isfinite(heights).all(axis=1)]):
        inferred = spreads * (np.quantile(heights, 0.9, axis=0) / gains).min(axis=1)
        biases = np.where(np.isnan(biases), inferred, biases)
    return {
        tag: float(f"{bias:.3g}") if bias < 2 ** SIZES[1] * spread else None
        for tag, bias, spread in zip(model.tags, biases, spreads, strict=True)
    }


def _calm_moments(model: Model, values: Floats, breaks: Flags, length: int) -> Moments | None:
    """Spread evenly over the rows, so that each mode has its share; none while the unit is stopped."""
    is_running = np.array([mode.role == "running" for mode in model.detector.inner.modes])
    found = []
    for end in np.linspace(length, len(values), MOMENTS).astype(int).tolist():
        rows = slice(max(end - RUN_UP, 0), end)
        seen = np.where(model.withhold(values[rows]).cells, np.nan, values[rows])
        scores = model.score(seen, None, breaks[rows])
        unfit = scores.exceeded | ~scores.scorable | ~is_running[scores.modes]
        # The latest of the best, since the baseline has had the longest to settle there.
        starts = np.arange(len(seen) - length, -1, -length)[:, None] + np.arange(length)
        flaws = unfit + np.isnan(seen).mean(axis=1) + breaks[rows]
        best = starts[flaws[starts].sum(axis=1).argmin()]
        if unfit[best].sum() < length / 10:
            offsets = scores.reference.offsets
            still = np.zeros((length, len(model.columns)))
            found.append((seen[best], still if offsets is None else offsets[best], breaks[rows][best]))
    return Moments(*map(np.array, zip(*found, strict=True))) if found else None


def _search(model: Model, policy: Policy, moments: Moments, tags: Indices, spreads: Floats) -> Floats:
    """By bisection, the size that alarms at every moment, upwards and downwards by turns; or infinity."""
    low, high = np.full((2, len(tags)), np.array(SIZES)[:, None])
    in_doubt = np.ones((len(tags), len(moments.values)), np.bool_)
    for _ in range(HALVINGS):
        middle, silent = (low + high) / 2, np.zeros_like(in_doubt)
        for trials in pieces(np.flatnonzero(in_doubt), moments.values[0].size):
            at, moment = np.unravel_index(trials, in_doubt.shape)
            sizes = (-1.0) ** moment * spreads[at] * 2 ** middle[at]
            chosen = Moments(moments.values[moment], moments.offsets[moment], moments.breaks[moment])
            silent[at, moment] = ~_alarms(model, policy, chosen, tags[at], sizes)
        too_small = silent.any(axis=1)
        low, high = np.where(too_small, middle, low), np.where(too_small, high, middle)
        in_doubt[too_small] = silent[too_small]  # the other moments alarm at any larger size
    return np.where(high < SIZES[1], spreads * 2**high, np.inf)


def _alarms(model: Model, policy: Policy, moments: Moments, tags: Indices, sizes: Floats) -> Flags:
    """(k,) whether each moment raises an alarm with a bias of its size in its tag. It changes `moments`."""
    values, offsets, breaks = moments
    count, length = breaks.shape
    age = np.arange(length) - model.lags - 1
    left = (age >= 0) * 0.5 ** (np.maximum(age - UNLEARNT, 0) / (model.detector.half_life or np.inf))
    values[np.arange(count), :, tags] += sizes[:, None] * left
    breaks[:, 0] = True
    rows, restarts, modes = values.reshape(count * length, -1), breaks.ravel(), model.detector.inner
    columns = model.inputs.forward(rows, None, restarts)[0] if model.inputs else rows
    scores = modes.score(columns - offsets.reshape(columns.shape), restarts)
    before = np.tile(age < 0, count)
    never = np.zeros_like(before)  # a gap in so calm a stretch is the feed's rhythm, which restarts no delay
    marks = Marks(scores.scorable, scores.exceeded, never, never, before, scores.severity)
    return np.asarray(apply_delays(marks, policy, Delays())[0].reshape(count, length).any(axis=1))


def _spreads(model: Model) -> Floats:
    """(m,) each tag's standard deviation within the first mode."""
    spreads = model.detector.inner.modes[0].detector.scaler.scale
    if not model.inputs:
        return spreads
    by_tag = np.where(np.isnan(own := model.inputs.by_tag(spreads)), model.cleaner.scaler.scale, own)
    # An angle's scale is half a turn, and any more comes round again.
    return np.where(np.isin(model.tags, list(model.inputs.angles)), by_tag / 2 ** SIZES[1], by_tag)


def _gains(model: Model) -> Floats:
    """(m, statistics): the root of what a bias of one such spread adds; NaN for context tags and angles."""
    first = model.detector.inner.modes[0].detector
    biased = np.tile(np.eye(len(model.columns)), first.lags + 1)
    added = first.statistics.measure(biased)[0] - first.statistics.measure(0 * biased[:1])[0]
    gains: Floats = np.sqrt(np.abs(added) + 1e-12)
    return model.inputs.by_tag(gains.T).T if model.inputs else gains


def _tags_to_try(model: Model, gains: Floats) -> Indices:
    """All; or in a wide model a sample, from those that show most in `t2` to those that show least there."""
    weights = (
        own for mode in model.detector.inner.modes for own in mode.detector.statistics.weights.values()
    )
    count = max(int(EFFORT / sum(own.size for own in weights)), FEWEST_TRIED)
    is_plain = np.isfinite(gains[:, 0])
    ranked = np.flatnonzero(is_plain)[np.argsort(gains[is_plain, 0] / gains[is_plain, 1])]
    sample = ranked[np.linspace(0, len(ranked) - 1, min(count, len(ranked))).round().astype(int)]
    return np.union1d(sample, np.flatnonzero(~is_plain))
