"""What is decided before a method fits: the rows to learn from and, for `auto`, lags and smoothing."""

from dataclasses import dataclass, field, replace
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from .. import constants
from ..arrays import Flags, Floats, Indices, pieces
from ..options import MIN_ROWS, Options
from ..preprocessing.moving_average import average, variance_ratio
from ..preprocessing.training_set import FOLDS, TrainingSet
from ..segmentation.upsets import Upsets
from . import allowances

ROWS_PER_COLUMN = 3  # the fewest at which a lag is worth its columns
# These bound the effort: a block costs the cube of the width, so wider models get fewer.
MAX_LAGGED_WIDTH, FULL_EFFORT_WIDTH = 1_000, 500
FEWEST_BLOCKS, MOST_BLOCKS = FOLDS // 2, 2 * FOLDS
NAMED_TAGS = 8
SLOW = (
    "The tags move so slowly that these rows hold fewer independent cases than there are tags, and false "
    "alarms may exceed alpha; train on a longer period."
)


@dataclass(frozen=True, eq=False)
class TrainingPlan:
    """How to fit and calibrate.

    Attributes:
        blocks: how many stretches of time calibration holds out in turn.
        margin: how many rows on each side of a held-out block go with it.
        spikes: rows that are not learnt from, but count when limits are set.
        summary: the choices, in sentences.
        handicap: a factor for held-out statistics, whose models have fewer rows than the final one.
    """

    training: TrainingSet
    options: Options
    blocks: int = FEWEST_BLOCKS
    margin: int = 0
    spikes: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    summary: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    handicap: float = 1.0


def plan_named(training: TrainingSet, readings: Floats, upsets: Upsets, options: Options) -> TrainingPlan:
    """The options as they are. `readings` are the samples with their gaps, and without a baseline."""
    everything = training.with_lags(0)
    calm = replace(everything, rows=_clear_of(everything, upsets.period | upsets.spike, 0))
    noise = np.minimum(allowances.reading_noise(calm, readings), constants.MOST_NOISE)
    rows = _clear_of(everything, upsets.period | upsets.spike, training.lags)
    if noise.any() or len(rows) < len(training):
        training = replace(training, rows=rows, noise=noise)
    spikes = np.setdiff1d(_clear_of(everything, upsets.period, training.lags + 1), rows)
    return TrainingPlan(training, options, spikes=spikes)


def plan_auto(training: TrainingSet, readings: Floats, upsets: Upsets, options: Options) -> TrainingPlan:
    """`training` has the lags of the options, if any."""
    everything = training.with_lags(0)
    correlations = _autocorrelations(everything, np.where(np.isnan(readings), np.nan, training.samples))
    in_time_order = bool(correlations.any())
    calm = replace(everything, rows=_clear_of(everything, upsets.period | upsets.spike, 0))

    lags = options.lags
    if lags is None:
        lags = _affordable_lags(calm) if in_time_order else 0
    if options.smoothing is None and in_time_order:
        options = replace(options, smoothing=constants.HALF_LIFE)

    jumps = allowances.reading_noise(calm, readings)
    noise = np.maximum(jumps, calm.noise_floor)
    wander = unseen = np.zeros(calm.width)
    if in_time_order and not training.followed:
        wander, unseen = allowances.wander(calm)
    # Noise is new in every sample, and an offset is common to the whole window.
    window = np.kron(np.eye(lags + 1), np.diag(noise)) + np.kron(np.ones((lags + 1,) * 2), np.diag(unseen))
    learnt = replace(
        calm,
        lags=lags,
        rows=_clear_of(everything, upsets.period | upsets.spike, lags),
        allowance=window,
        averages=replace(_averages(calm, options.smoothing), allowance=np.diag(noise + wander + unseen)),
    )

    memory = float(np.clip(np.median(correlations), 0.0, 0.999_999))
    blocks = int(np.clip(MOST_BLOCKS * (FULL_EFFORT_WIDTH / learnt.width) ** 3, FEWEST_BLOCKS, MOST_BLOCKS))
    margin = int(min(memory / (1 - memory), len(learnt) / (FEWEST_BLOCKS + 1)))
    variances = np.diag(calm.covariance)
    return TrainingPlan(
        learnt,
        options,
        blocks=blocks,
        margin=margin,
        spikes=np.setdiff1d(_clear_of(everything, upsets.period, lags), learnt.rows),
        summary=[
            *_describe_dynamics(in_time_order, lags, options.smoothing),
            *_describe_tags(np.array(training.tags), jumps > variances / 20, unseen > variances),
        ],
        warnings=[SLOW] if len(learnt) * (1 - memory) < calm.width * memory else [],
        handicap=_handicap(learnt, blocks, margin),
    )


def _autocorrelations(training: TrainingSet, scaled: Floats) -> Floats:
    """(m,), of each tag's successive readings; all 0 if chance explains every one of them."""
    products, squares, pairs = np.zeros((3, training.width))
    for steps in pieces(training.steps, training.width):
        now, before = scaled[steps], scaled[steps - 1]
        product = now * before
        products += np.nansum(product, axis=0)
        squares += np.nansum(now**2 + before**2, axis=0) / 2
        pairs += np.sum(~np.isnan(product), axis=0)
    correlations: Floats = products / np.maximum(squares, training.noise_floor)
    chance = -NormalDist().inv_cdf(1e-4 / (2 * training.width))  # for one table in 10,000
    return correlations if np.any(np.abs(correlations) * np.sqrt(pairs) > chance) else 0 * correlations


def _affordable_lags(training: TrainingSet) -> int:
    for lags in range(constants.LAGS, 0, -1):
        longer = training.with_lags(lags)
        if longer.width <= MAX_LAGGED_WIDTH and len(longer) >= max(ROWS_PER_COLUMN * longer.width, MIN_ROWS):
            return lags
    return 0


def _clear_of(training: TrainingSet, unwanted: Flags, lags: int) -> Indices:
    """The rows whose windows hold none of the `unwanted` rows; all of them if that leaves too few."""
    rows = training.with_lags(lags).rows
    clear = rows[np.convolve(unwanted, np.ones(lags + 1))[rows] == 0]
    return clear if len(clear) >= max(MIN_ROWS, len(rows) // 2) else rows


def _averages(training: TrainingSet, half_life: float | None) -> TrainingSet:
    """The history of the samples' moving average, which passes over the rows that are not learnt from."""
    if not half_life:
        return training
    samples = training.samples - training.centre
    skipped = np.ones(len(samples), dtype=np.bool_)
    skipped[training.rows] = False
    average(samples, half_life, np.zeros(training.width), skipped)
    return replace(training, samples=samples, unseen=training.unseen * variance_ratio(half_life))


def _handicap(training: TrainingSet, blocks: int, margin: int) -> float:
    """Whitening d cells, p of them past, from n rows inflates new scores by n² / ((n − p) (n − d))."""
    if len(training) < ROWS_PER_COLUMN * training.width:
        return 1.0  # the noise floor bounds the inflation
    past = training.width - len(training.unseen)
    left = (len(training) - 2 * margin) * (1 - 1 / blocks)
    final, held_out = (n**2 / (n - past) / (n - training.width) for n in (len(training), left))
    return final / held_out


def _describe_dynamics(in_time_order: bool, lags: int, half_life: float | None) -> list[str]:
    return [
        "Each row resembles the one before it, so the rows are taken as a record in time."
        if in_time_order
        else "No row tells anything about the next, so the rows are taken as separate cases.",
        f"spe measures how far a sample is from its prediction by the {lags} before it."
        if lags
        else "spe measures how far a sample is from the usual relations between the tags.",
        f"t2 measures how far the recent average is from normal. The half-life is {half_life:g} samples."
        if half_life
        else "t2 measures how far a sample is from normal along the main directions. Nothing is smoothed.",
    ]


def _describe_tags(tags: NDArray[np.str_], jumping: Flags, slow: Flags) -> list[str]:
    sentences = []
    for chosen, meaning in (
        (jumping, "move in jumps, so their fine relations to the others are not trusted"),
        (slow, "move too slowly for so short a record, so only a large offset in them counts"),
    ):
        if named := sorted(tags[chosen].tolist()):
            more = f" and {len(named) - NAMED_TAGS} more" if len(named) > NAMED_TAGS else ""
            sentences.append(f"These tags {meaning}: {', '.join(named[:NAMED_TAGS])}{more}.")
    return sentences
