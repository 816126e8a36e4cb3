"""From a table of normal operation to the layered detector: segment, follow, and fit the method per mode."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import constants
from ..arrays import Flags, Floats, Indices, Progress
from ..detectors.baseline import BaselineDetector
from ..detectors.card import Card
from ..detectors.drift import TrainedRange
from ..detectors.levels import choose_half_life, course, offsets_of
from ..detectors.modes import ModesDetector
from ..detectors.plan import Mode
from ..detectors.unimodal import UnimodalDetector
from ..errors import ModelError
from ..methods import METHODS
from ..options import Options
from ..persistence import MAX_UNPACKED_BYTES
from ..preprocessing.cleaning import ROUNDING
from ..preprocessing.live_cleaning import LiveCleaner
from ..preprocessing.scaling import Scaler
from ..preprocessing.training_set import MIN_VARIANCE, TrainingSet
from ..segmentation.modes import NO_MODE, Segments, segment
from ..segmentation.upsets import Upsets, find_upsets
from .describing import Fitted, describe
from .table import TrainingTable, screened_table
from .training import fit_unimodal

MOST_MODES = 12  # with transitions; each is scored for every row


class Layers(NamedTuple):
    card: Card
    cleaner: LiveCleaner
    detector: BaselineDetector


def fit_layers(
    values: Floats,
    tags: Sequence[str],
    options: Options,
    breaks: Flags | None,
    period: float,
    report: Progress = lambda share, stage: None,
    name_row: Callable[[int], str] = str,
    half_life: float | None = None,
) -> Layers:
    """The arguments are those of `fit`, checked. The baseline's `half_life` is chosen unless it is given."""
    report(0.0, "Checking the data")
    table = screened_table(values, tags, options, breaks)
    if options.limits == "theory":
        textbook = fit_unimodal(table, options, period, report).detector
        report(1.0, "Done")
        return plain(textbook)
    report(0.1, "Finding the modes")
    everything, scaler = table.training.with_lags(0), table.screened.scaler
    segments = segment(everything.samples[everything.rows], -scaler.mean / scaler.scale)
    residuals, labels, upsets = _residuals(everything, segments)
    # A prediction of a laboratory's value must rest on the readings themselves.
    offsets, origin = None, np.zeros(len(scaler.mean))
    means, trained = _block_means(residuals)
    if METHODS[options.method].outputs != "predicted" and (
        half_life := half_life or choose_half_life(means / trained.scale)
    ):
        knots = course(means, half_life)
        offsets = offsets_of(knots[:-1], knots[1:], np.arange(len(labels)))
        origin = knots[-1]
    del residuals

    fitted = _fit_modes(table, segments, labels, offsets, upsets, options, period, report)
    modes = ModesDetector(tuple(own.mode for own in fitted))
    last = next((n for label in labels[::-1] for n, own in enumerate(fitted) if own.label == label), 0)
    trained = TrainedRange(trained.centre * scaler.scale, trained.scale * scaler.scale, trained.covariance)
    detector = BaselineDetector(modes, half_life, origin * scaler.scale, last, trained, stacks=True)
    card = describe(table, segments, upsets.kept, fitted, half_life, name_row)
    # Between its modes, a tag's usual span is that of all the rows. Only the outliers would stretch it.
    usual = table.screened.scaled[labels >= 0] if (labels < 0).any() else None
    if usual is not None and len(fitted) == 1:
        scaler = Scaler(scaler.restore(np.nanmean(usual, axis=0)), trained.scale)
    report(1.0, "Done")
    return Layers(card, LiveCleaner(scaler, np.isin(card["tags"], card["rest_at_zero"])), detector)


def plain(detector: UnimodalDetector) -> Layers:
    """One mode and nothing else: a textbook model, or one from a file of format 1."""
    card, scaler, tags = detector.card, detector.scaler, len(detector.scaler.mean)
    trained = TrainedRange(np.zeros(tags), scaler.scale, np.eye(tags))  # no baseline moves, so none is asked
    layered = BaselineDetector(ModesDetector((Mode.of(detector),)), None, np.zeros(tags), 0, trained, False)
    resting = card.get("rest_at_zero")
    return Layers(
        card, LiveCleaner(scaler, None if resting is None else np.isin(card["tags"], resting)), layered
    )


def room_for_modes(detector: UnimodalDetector) -> int:
    """How many such detectors a model file can hold."""
    size = sum(value.nbytes for value in detector.contents("").values() if isinstance(value, np.ndarray))
    return min(MOST_MODES, int(0.7 * MAX_UNPACKED_BYTES // size))


def _residuals(everything: TrainingSet, segments: Segments) -> tuple[TrainingSet, Indices, Upsets]:
    """The running rows less the means of their modes, without upsets; and the label of every sample."""
    labels = np.full(len(everything.samples), NO_MODE)
    labels[everything.rows] = segments.labels
    running = [number for number, is_off in enumerate(segments.stopped) if not is_off] or [0]
    samples = everything.samples.copy() if len(running) > 1 else everything.samples
    upsets = Upsets.none(len(labels))
    for number in running:
        rows = np.flatnonzero(labels == number)
        own = everything if len(rows) == len(everything) else replace(everything, rows=rows)
        upsets = Upsets(*np.logical_or(upsets, find_upsets(own)))
        if len(running) > 1:
            samples[rows] -= samples[rows[~upsets.period[rows]]].mean(axis=0)
    labels[upsets.period] = NO_MODE
    rows = np.flatnonzero(np.isin(labels, running) & ~upsets.spike)
    is_whole = len(running) == 1 and len(rows) == len(everything)
    return everything if is_whole else replace(everything, samples=samples, rows=rows), labels, upsets


def _block_means(residuals: TrainingSet) -> tuple[Floats, TrainedRange]:
    """The mean of each block, NaN for one that has few of the rows; and the range of the rows."""
    count, tags = residuals.samples.shape
    starts, used = np.arange(0, count, constants.BLOCK), np.zeros((count, 1))
    used[residuals.rows] = 1
    rows = np.add.reduceat(used, starts)
    means = np.add.reduceat(residuals.samples * used, starts) / np.where(
        rows >= constants.BLOCK / 2, rows, np.nan
    )
    scale = np.sqrt(np.where((whole := np.diag(residuals.covariance)) > ROUNDING, whole, MIN_VARIANCE))
    covariance = residuals.covariance / np.outer(scale, scale) + residuals.noise_floor * np.eye(tags)
    return means - residuals.centre, TrainedRange(np.zeros(tags), scale, covariance)


def _fit_modes(
    table: TrainingTable,
    segments: Segments,
    labels: Indices,
    offsets: Floats | None,
    upsets: Upsets,
    options: Options,
    period: float,
    report: Progress,
) -> list[Fitted]:
    """The modes, then a transition for each pair of them that training saw one between."""
    fitted: list[Fitted] = []
    rows_of: dict[tuple[int, ...], Flags] = {(k,): labels == k for k in range(len(segments.modes))}
    longest: dict[tuple[int, ...], int] = {}
    positions = table.training.rows
    for pair, start, stop in segments.transitions:
        # With as many rows of the modes at its ends, which tie it down.
        margin = (stop - start) // 2
        rows = rows_of.setdefault(pair, np.zeros(len(labels), np.bool_))
        rows[positions[max(start - margin, 0) : stop + margin]] = True
        longest[pair] = max(longest.get(pair, 0), 2 * (stop - start))

    for done, (key, rows) in enumerate(rows_of.items()):
        if fitted and len(fitted) >= room_for_modes(fitted[0].mode.detector):
            break
        whole = offsets is None and len(rows_of) == 1 and rows[positions].all()
        try:
            own = table if whole else table.part(rows, offsets, options)
            found = fit_unimodal(
                own,
                options,
                period,
                lambda share, stage, done=done: report(0.2 + 0.8 * (done + share) / len(rows_of), stage),  # type: ignore[misc]
                upsets if whole else Upsets.none(len(own.readings)) if len(key) > 1 else None,
            )
        except ModelError:
            if not fitted:
                raise
            continue  # too few rows for these options; the card lists them as set aside
        mode = Mode.of(found.detector, "stopped" if segments.stopped[key[0]] else "running")
        if len(key) > 1:
            mode = mode._replace(role="transition", slack=_slack(found.detector, own), longest=longest[key])
        fitted.append(
            Fitted(mode, key, np.arange(len(labels)) if whole else np.flatnonzero(rows), found.upsets)
        )
    return fitted


def _slack(detector: UnimodalDetector, rows: TrainingTable) -> Floats:
    """Training sees too few transitions to calibrate on, so the limits take in all that it saw."""
    values = rows.screened.scaler.restore(rows.screened.scaled)
    statistics = ModesDetector((Mode.of(detector),)).score(values, rows.training.ages == 0).statistics
    return np.asarray(np.maximum(constants.SLACK * np.nanmax(statistics, axis=0) / detector.limits, 1.0))
