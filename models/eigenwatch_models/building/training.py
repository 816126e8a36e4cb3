"""From the rows of one mode to its detector: plan, fit the method, set the limits, write the card."""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from ..arrays import Floats, Progress
from ..detectors.card import Card
from ..detectors.statistics import statistics_of
from ..detectors.unimodal import UnimodalDetector
from ..errors import ModelError
from ..limits.calibration import Calibration, calibrate
from ..methods import METHODS, Projection
from ..methods.features import typical_windows
from ..methods.planning import TrainingPlan
from ..options import Options
from ..preprocessing.scaling import Scaler
from ..preprocessing.screening import Screened
from ..preprocessing.training_set import AMPLE_ROWS_PER_COLUMN, MIN_VARIANCE, TrainingSet
from ..segmentation.upsets import Upsets, find_upsets
from .held_out import score_held_out
from .table import TrainingTable

REMEDY = "If the unit was not running normally, leave that time out with `run_condition` or `omit`."


class Unimodal(NamedTuple):
    detector: UnimodalDetector
    upsets: Upsets


def fit_unimodal(
    table: TrainingTable, options: Options, period: float, report: Progress, upsets: Upsets | None = None
) -> Unimodal:
    """`period` is the seconds between rows. The `upsets` are looked for unless they are given."""
    screened, outputs, training, readings = table
    if options.limits == "theory":
        upsets, plan = Upsets.none(len(readings)), TrainingPlan(training, options)
    else:
        upsets = upsets or find_upsets(training.with_lags(0))
        plan = METHODS[options.method].plan(training, readings, upsets, options)
    training, options = plan.training, plan.options

    report(0.2, "Fitting the model")
    projection = METHODS[options.method].fit(training, options)
    _check_components(plan, projection)
    scored = training
    if projection.extra_lags:
        scored = training.with_lags(training.lags + projection.extra_lags).with_noise_floor()

    if options.limits == "theory":
        calibration = Calibration(np.array(projection.theory_limits(options.alpha)))
    else:
        held_out = score_held_out(
            replace(plan, options=replace(options, components=projection.components)),
            scored,
            screened.scaled,
            lambda done: report(0.35 + 0.6 * done, "Calibrating the limits"),
        )
        parts = np.array(projection.alpha_shares or [1 / len(projection.weights)] * len(projection.weights))
        calibration = calibrate(
            held_out, projection.theory_limits, parts, options, period, _tag_axes(projection)
        )

    regression, loadings = None, _loadings(training, projection)
    if outputs and projection.regression is not None:
        regression = projection.regression * outputs.scaler.scale
        regression[-1] += outputs.scaler.mean
    card = _card(plan, screened, projection, loadings, calibration)
    scaler = Scaler(screened.scaler.restore(training.centre), screened.scaler.scale)
    statistics, smoother = statistics_of(projection, scored, options), calibration.smoother
    if smoother and smoother.tag_axes is not None and projection.axes is not None:
        smoother = replace(smoother, tag_axes=projection.axes.T @ smoother.tag_axes)
    detector = UnimodalDetector(card, scaler, statistics, smoother, regression, loadings, projection.details)
    return Unimodal(detector, upsets)


def _tag_axes(projection: Projection) -> Floats | None:
    """(m, m): in the held-out coordinates, the unit direction of a bias in each tag."""
    if projection.axes is None:
        return None
    directions = projection.weights["t2"][: len(projection.axes)].T
    return np.asarray(projection.axes @ directions / np.linalg.norm(directions, axis=0).clip(MIN_VARIANCE))


def _check_components(plan: TrainingPlan, projection: Projection) -> None:
    """A method gives fewer components than it was asked for when the data has no more."""
    most, options = projection.components, plan.options
    if options.limits == "calibrated":
        most = min(most, len(plan.training) * (plan.blocks - 1) // plan.blocks - 1)
    if options.components and options.components > most:
        raise ModelError(
            f"`components` is {options.components}, but these tags and rows support at most {most}; "
            "ask for fewer, or leave it out to have it chosen."
        )


def _loadings(training: TrainingSet, projection: Projection) -> Floats:
    """Components have unit variance and are uncorrelated, so their shares of the variance add up."""
    weights = projection.weights["t2"]
    variances = np.diag(training.covariance)
    if projection.loadings is not None:
        cross = projection.loadings
    elif projection.features is None:
        cross = training.covariance @ weights[: training.width]
    else:
        windows = typical_windows(training)
        features = projection.features(windows)
        cross = windows.T @ (features @ weights[: features.shape[1]]) / (len(windows) - 1)
        variances = windows.var(axis=0, ddof=1)
    loadings = cross / np.sqrt(np.maximum(variances, MIN_VARIANCE))[:, None]
    return np.ascontiguousarray(np.clip(loadings, -1.0, 1.0))


def _card(
    plan: TrainingPlan,
    screened: Screened,
    projection: Projection,
    loadings: Floats,
    calibration: Calibration,
) -> Card:
    training, options, false_alarm_rate = plan.training, plan.options, calibration.false_alarm_rate
    summary = list(plan.summary)
    if false_alarm_rate is not None:
        summary.append(f"The limits were set on {plan.blocks} blocks of rows, each held out in turn.")
    warnings = [*screened.warnings, *plan.warnings, *projection.warnings]
    if false_alarm_rate and false_alarm_rate > 3 * options.alpha + 5 / len(training):
        warnings.append(
            f"{false_alarm_rate:.1%} of the held-out rows exceed the limits, far more than alpha, so part of "
            f"the training period is unlike the rest. {REMEDY}"
        )
    if len(training) < (ample := AMPLE_ROWS_PER_COLUMN * training.width):
        warnings.append(f"{len(training)} rows are few for this many tags; {ample} or more would be better.")
    if not projection.weights["spe"].size:
        warnings.append("The components cover every direction, so spe is always 0.")
    card: Card = {
        "method": options.method,
        "tags": list(screened.tags),
        "outputs": list(options.outputs),
        "components": projection.components,
        "expansion": options.expansion,
        "alpha": float(options.alpha),
        "limits": dict(zip(projection.weights, calibration.limits.tolist(), strict=True)),
        "limit_kind": options.limits,
        "lags": int(training.lags),
        "smoothing": float(options.smoothing) if options.smoothing else None,
        "rows": len(training),
        "dropped_tags": screened.dropped_tags,
        "rest_at_zero": screened.rest_at_zero,
        "warnings": warnings,
        "summary": summary,
        "set_aside": [],
        "held_out_false_alarm_rate": false_alarm_rate,
        "variance_explained": min(float(np.mean(loadings**2, axis=0).sum()), 1.0),
    }
    if calibration.alarm_limits is not None:
        card["alarm_limits"] = dict(zip(projection.weights, calibration.alarm_limits.tolist(), strict=True))
    return cast(Card, card | projection.details)
