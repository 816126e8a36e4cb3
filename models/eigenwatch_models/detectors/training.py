"""From a table of normal operation to a detector: screen, complete, fit, set limits, write the card."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from ..arrays import Flags, Floats, Progress
from ..errors import ModelError
from ..limits.calibration import Calibration, calibrate
from ..methods import METHODS, Projection
from ..methods.features import check_expansion, typical_windows
from ..methods.planning import TrainingPlan
from ..options import MAX_WIDTH, Options
from ..preprocessing.cleaning import without_error_codes, without_overflow
from ..preprocessing.completion import complete
from ..preprocessing.scaling import Scaler, enough_present
from ..preprocessing.screening import Screened, require_rows, screen
from ..preprocessing.training_set import AMPLE_ROWS_PER_COLUMN, MIN_VARIANCE, TrainingSet
from ..preprocessing.windows import run_ages
from ..segmentation.shutdowns import find_shutdowns
from ..segmentation.upsets import doubts
from .card import Card
from .held_out import score_held_out
from .statistics import statistics_of
from .unimodal import UnimodalDetector


def fit_unimodal(
    values: Floats,
    tags: Sequence[str],
    options: Options,
    breaks: Flags | None,
    report: Progress,
    name_row: Callable[[int], str],
) -> UnimodalDetector:
    """The arguments are those of `fit`, checked."""
    report(0.0, "Checking the data")
    screened, outputs = _screen(values, tags, options)
    training = _training_set(screened, outputs, breaks, options)
    plan = METHODS[options.method].plan(training, screened.scaled, options)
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
        calibration = calibrate(held_out, projection.theory_limits, parts, options)

    regression, loadings = None, _loadings(training, projection)
    if outputs and projection.regression is not None:
        screened.warnings.extend(outputs.warnings)
        regression = projection.regression * outputs.scaler.scale
        regression[-1] += outputs.scaler.mean
    card = _card(plan, screened, projection, loadings, calibration, name_row)
    scaler = Scaler(screened.scaler.restore(training.centre), screened.scaler.scale)
    statistics, smoother = statistics_of(projection, scored, options), calibration.smoother
    report(1.0, "Done")
    return UnimodalDetector(card, scaler, statistics, smoother, regression, loadings, projection.details)


def _screen(values: Floats, tags: Sequence[str], options: Options) -> tuple[Screened, Screened | None]:
    """The tags to score, and the outputs to predict."""
    predicted = options.outputs if METHODS[options.method].outputs == "predicted" else ()
    columns = [tags.index(tag) for tag in predicted]
    inputs = np.delete(values, columns, axis=1) if columns else values
    require_rows(int(np.sum(~np.isnan(inputs).all(axis=1))), "rows with values")
    cleaned = without_overflow(inputs) if options.limits == "theory" else without_error_codes(inputs)
    shutdowns = find_shutdowns(cleaned) if options.method == "auto" else []
    screened = screen(inputs, cleaned, [tag for tag in tags if tag not in predicted], shutdowns)
    if not screened.tags:
        raise ModelError("Every tag is constant or mostly missing; train on a period when the unit runs.")
    if predicted:
        outputs = screen(values[:, columns], without_error_codes(values[:, columns]), predicted, sparse=True)
        for tag, reason in outputs.dropped_tags.items():
            raise ModelError(
                f"The output {tag!r} cannot be learnt ({reason}); leave it out, or train on more."
            )
        return screened, outputs
    for tag in options.outputs:
        if tag in screened.dropped_tags:
            raise ModelError(
                f"The output {tag!r} cannot be scored ({screened.dropped_tags[tag]}); "
                "leave it out, or use pls if it is rarely measured."
            )
    if len(options.outputs) == len(screened.tags):
        raise ModelError("Every tag but the outputs is constant or mostly missing; train on another period.")
    return screened, None


def _training_set(
    screened: Screened, outputs: Screened | None, breaks: Flags | None, options: Options
) -> TrainingSet:
    scaled = screened.scaled
    count, tags = scaled.shape
    lags = METHODS[options.method].lags(count, tags) if options.lags is None else options.lags
    if tags * (lags + 1) > MAX_WIDTH:
        raise ModelError(
            f"{tags} tags with {lags} lags make {tags * (lags + 1)} columns, and a model takes at most "
            f"{MAX_WIDTH}; use fewer lags, or split the tags over several models."
        )
    usable = enough_present(scaled)
    restarts = np.concatenate([[True], ~usable[:-1]])  # a row that is left out is a gap too
    ages = run_ages(count, restarts if breaks is None else restarts | breaks)
    rows = np.flatnonzero(usable & (ages >= lags))
    require_rows(len(rows), f"rows that follow {lags} others without a gap" if lags else "usable rows")
    samples, unseen = complete(scaled, np.flatnonzero(usable))
    estimated = np.isnan(scaled.sum(axis=1))
    training = TrainingSet(samples, ages, rows, lags, unseen, tags=screened.tags, estimated=estimated)
    if options.expansion == "quadratic":
        check_expansion(training)  # before the noise floor, which takes seconds at such a width
    return (replace(training, outputs=outputs.scaled) if outputs else training).with_noise_floor()


def _check_components(plan: TrainingPlan, projection: Projection) -> None:
    """A method gives fewer components than it was asked for when the data has no more."""
    most, options = projection.components, plan.options
    if options.limits == "calibrated":
        most = min(most, len(plan.training) * (plan.blocks - 1) // plan.blocks - 1)
    if options.components and options.components > most:
        raise ModelError(
            f"components is {options.components}, but these tags and rows support at most {most}; "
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
    name_row: Callable[[int], str],
) -> Card:
    training, options, false_alarm_rate = plan.training, plan.options, calibration.false_alarm_rate
    summary = list(plan.summary)
    if false_alarm_rate is not None:
        summary.append(
            f"The limits were set on {plan.blocks} blocks of rows, each held out in turn; "
            f"{false_alarm_rate:.2%} of those rows exceed them."
        )
    warnings = [*screened.warnings, *plan.warnings, *projection.warnings]
    if options.limits == "calibrated":
        warnings += doubts(training, plan.kept, screened.shutdowns, false_alarm_rate, options.alpha, name_row)
    if shut_down := sum(stop - start for start, stop in screened.shutdowns):
        summary.append(f"Rows set aside as a shutdown or the like, being extremely far out: {shut_down}.")
    if left_out := int(np.sum(~enough_present(screened.scaled))) - shut_down:
        warnings.append(f"Rows left out because most of their tags are missing: {left_out}.")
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
        "set_aside": [
            {"start": start, "stop": stop} for start, stop in sorted(plan.set_aside + screened.shutdowns)
        ],
        "held_out_false_alarm_rate": false_alarm_rate,
        "variance_explained": min(float(np.mean(loadings**2, axis=0).sum()), 1.0),
    }
    return cast(Card, card | projection.details)
