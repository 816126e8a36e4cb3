"""From a table of normal operation to a model: screen, complete, fit, set limits, write the card."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Flags, Floats, as_breaks, as_values, tags_of
from .calibration import Calibration, calibrate, score_held_out
from .completion import complete
from .errors import ModelError
from .features import check_expansion
from .history import AMPLE_ROWS_PER_COLUMN, History
from .methods import METHODS, Projection
from .model import Model
from .options import MAX_WIDTH, Options
from .outputs import predictor, screen_outputs
from .planning import Plan
from .request import check_request
from .scaling import Scaler, enough_present
from .screening import Screened, require_rows, screen
from .structure import Structure, find_structure
from .upsets import doubts
from .windows import run_ages


def fit(
    values: ArrayLike,
    tags: Sequence[str] | None = None,
    options: Options | None = None,
    *,
    breaks: ArrayLike | None = None,
    progress: Callable[[float, str], object] | None = None,
    name_row: Callable[[int], str] = lambda row: str(row + 1),
) -> Model:
    """Learn what normal looks like.

    Args:
        values: (n, m) or a data frame, in time order; NaN is missing.
        tags: the m column names. Of a data frame, those to use; by default all but its times.
        breaks: (n,), true where a row follows a gap in time.
        progress: called now and then with the fraction done and the name of the stage.
        name_row: what warnings call a row, such as its time; by default its number from 1.
    """
    if isinstance(tags, Options):
        raise ModelError("The second argument is the tags; write fit(frame, options=Options(...)).")
    tags = tags_of(values) if tags is None else list(tags)
    options = options or Options()
    if options.method == "auto" and options.limits == "theory":
        options = replace(options, method="pca")
    report = progress or (lambda fraction, stage: None)
    check_request(tags, options)
    matrix = as_values(values, tags)

    report(0.0, "Checking the data")
    screened, outputs = _screen(matrix, tags, options)
    history = _history(screened, outputs, as_breaks(breaks, len(matrix)), options)
    plan = METHODS[options.method].plan(history, screened.scaled, options)
    history, options = plan.history, plan.options

    report(0.2, "Fitting the model")
    projection = METHODS[options.method].fit(history, options)
    _check_components(plan, projection)
    scored = history
    if projection.extra_lags:
        scored = history.with_lags(history.lags + projection.extra_lags).with_noise_floor()

    if options.limits == "theory":
        calibration = Calibration(np.array(projection.theory_limits(options.alpha)))
    else:
        held_out = score_held_out(
            replace(plan, options=replace(options, components=projection.components)),
            scored,
            screened.scaled,
            lambda done: report(0.35 + 0.6 * done, "Calibrating the limits"),
        )
        calibration = calibrate(held_out, projection, options)

    limits = dict(zip(projection.weights, calibration.limits.tolist(), strict=True))
    structure = find_structure(history, projection)
    if outputs:
        screened.warnings.extend(outputs.warnings)
    model = Model(
        tags=screened.tags,
        limits=limits,
        card=_card(plan, screened, projection, structure, limits, calibration.false_alarm_rate, name_row),
        scaler=Scaler(screened.scaler.restore(history.centre), screened.scaler.scale),
        detector=projection.detector(scored, options),
        smoother=calibration.smoother,
        predictor=predictor(projection.regression, outputs)
        if outputs and projection.regression is not None
        else None,
        layout=structure,
    )
    report(1.0, "Done")
    return model


def _screen(matrix: Floats, tags: Sequence[str], options: Options) -> tuple[Screened, Screened | None]:
    """The tags to score, and the outputs to predict."""
    as_given = options.limits == "theory"  # the textbook model
    if METHODS[options.method].outputs == "predicted":
        columns = [list(tags).index(tag) for tag in options.outputs]
        screened = screen(
            np.delete(matrix, columns, axis=1),
            [tag for tag in tags if tag not in options.outputs],
            as_given=as_given,
        )
        return screened, screen_outputs(matrix[:, columns], options.outputs)
    screened = screen(matrix, tags, skip_shutdowns=options.method == "auto", as_given=as_given)
    for tag in options.outputs:
        if reason := screened.dropped_tags.get(tag):
            raise ModelError(
                f"The output {tag!r} cannot be scored ({reason}); "
                "leave it out, or use pls if it is rarely measured."
            )
    if len(options.outputs) == len(screened.tags):
        raise ModelError("Every tag but the outputs is constant or mostly missing; train on another period.")
    return screened, None


def _history(screened: Screened, outputs: Screened | None, breaks: Flags | None, options: Options) -> History:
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
    history = History(samples, ages, rows, lags, unseen, tags=screened.tags, estimated=estimated)
    if options.expansion == "quadratic":
        check_expansion(history)  # before the noise floor, which takes seconds at such a width
    return (replace(history, outputs=outputs.scaled) if outputs else history).with_noise_floor()


def _check_components(plan: Plan, projection: Projection) -> None:
    """A method gives fewer components than it was asked for when the data has no more."""
    most, options = projection.components, plan.options
    if options.limits == "calibrated":
        most = min(most, len(plan.history) * (plan.blocks - 1) // plan.blocks - 1)
    if options.components and options.components > most:
        raise ModelError(
            f"components is {options.components}, but these tags and rows support at most {most}; "
            "ask for fewer, or leave it out to have it chosen."
        )


def _card(
    plan: Plan,
    screened: Screened,
    projection: Projection,
    structure: Structure,
    limits: dict[str, float],
    false_alarm_rate: float | None,
    name_row: Callable[[int], str],
) -> dict[str, Any]:
    history, options = plan.history, plan.options
    summary = list(plan.summary)
    if false_alarm_rate is not None:
        summary.append(
            f"The limits were set on {plan.blocks} blocks of rows, each held out in turn; "
            f"{false_alarm_rate:.2%} of those rows exceed them."
        )
    warnings = [*screened.warnings, *plan.warnings, *projection.warnings]
    if options.limits == "calibrated":
        warnings += doubts(history, plan.kept, screened.shutdowns, false_alarm_rate, options.alpha, name_row)
    if shut_down := sum(stop - start for start, stop in screened.shutdowns):
        summary.append(f"Rows set aside as a shutdown or the like, being extremely far out: {shut_down}.")
    if left_out := int(np.sum(~enough_present(screened.scaled))) - shut_down:
        warnings.append(f"Rows left out because most of their tags are missing: {left_out}.")
    if len(history) < (ample := AMPLE_ROWS_PER_COLUMN * history.width):
        warnings.append(f"{len(history)} rows are few for this many tags; {ample} or more would be better.")
    if not projection.weights["spe"].size:
        warnings.append("The components cover every direction, so spe is always 0.")
    return {
        "method": options.method,
        "tags": list(screened.tags),
        "outputs": list(options.outputs),
        "components": projection.components,
        "expansion": options.expansion,
        "alpha": float(options.alpha),
        "limits": dict(limits),
        "limit_kind": options.limits,
        "lags": int(history.lags),
        "smoothing": float(options.smoothing) if options.smoothing else None,
        "rows": len(history),
        "dropped_tags": screened.dropped_tags,
        "rest_at_zero": screened.rest_at_zero,
        "warnings": warnings,
        "summary": summary,
        "set_aside": [
            {"start": start, "stop": stop} for start, stop in sorted(plan.set_aside + screened.shutdowns)
        ],
        "held_out_false_alarm_rate": false_alarm_rate,
        "variance_explained": min(float(structure.variance_explained.sum()), 1.0),
        **structure.details,
    }
