"""From a table of normal operation to a model: screen, complete, fit, set limits, write the card."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Flags, Floats, as_breaks, as_values
from .calibration import BLOCKS, Calibration, calibrate, held_out_statistics
from .completion import complete
from .detector import Detector
from .errors import ModelError
from .history import AMPLE_ROWS_PER_COLUMN, History
from .limits import LEAST_LIMIT
from .methods import METHODS, Projection
from .methods.projection import variance_explained
from .model import Model
from .options import MAX_WIDTH, Options
from .scaling import Scaler, enough_present
from .screening import Screened, require_rows, screen
from .windows import run_ages


def fit(
    values: ArrayLike,
    tags: Sequence[str],
    options: Options | None = None,
    *,
    breaks: ArrayLike | None = None,
    progress: Callable[[float, str], object] | None = None,
) -> Model:
    """Learn what normal looks like.

    Args:
        values: (n, m), in time order; NaN is missing.
        tags: the m column names.
        breaks: (n,), true where a row follows a gap in time.
        progress: called now and then with the fraction done and the name of the stage.
    """
    options = options or Options()
    report = progress or (lambda fraction, stage: None)
    _check_request(tags, options)
    matrix = as_values(values, len(tags))

    report(0.0, "Checking the data")
    screened = screen(matrix, tags)
    history = _history(screened.scaled, as_breaks(breaks, len(matrix)), options.lags or 0)

    report(0.2, "Fitting the model")
    _check_components(history, options)
    projection = METHODS[options.method](history, options)

    if options.limits == "theory":
        calibration = Calibration(np.array(projection.theory_limits(options.alpha)))
    else:
        held_out = held_out_statistics(
            history,
            screened.scaled,
            replace(options, components=projection.components),
            lambda done: report(0.35 + 0.6 * done, "Calibrating the limits"),
        )
        calibration = calibrate(held_out, history, projection, options)

    limits = dict(zip(projection.weights, calibration.limits.tolist(), strict=True))
    model = Model(
        tags=screened.tags,
        limits=limits,
        card=_card(options, screened, history, projection, limits, calibration.false_alarm_rate),
        scaler=Scaler(screened.scaler.restore(history.centre), screened.scaler.scale),
        detector=Detector(projection.weights, history.gaussian, options.alpha, options.smoothing),
        smoother=calibration.smoother,
    )
    report(1.0, "Done")
    return model


def _check_request(tags: Sequence[str], options: Options) -> None:
    if options.method not in METHODS:
        raise ModelError(f"method is {options.method!r}; use one of {', '.join(METHODS)}.")
    if options.outputs:
        raise ModelError(f"{options.method} treats all tags alike and takes no outputs; leave them out.")
    if not len(tags) or not all(isinstance(tag, str) for tag in tags):
        raise ModelError("There must be at least one tag, and each needs a name in text.")
    if repeated := [tag for tag, count in Counter(tags).items() if count > 1]:
        raise ModelError(f"The tag {repeated[0]!r} appears more than once; give each column its own name.")


def _history(scaled: Floats, breaks: Flags | None, lags: int) -> History:
    count, tags = scaled.shape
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
    return History(samples, ages, rows, lags, unseen).with_noise_floor()


def _check_components(history: History, options: Options) -> None:
    variances, _ = history.spectrum
    most = int(np.sum(variances > LEAST_LIMIT * variances[0]))
    if options.limits == "calibrated":
        most = min(most, len(history) * (BLOCKS - 1) // BLOCKS - 1)
    if options.components and options.components > most:
        raise ModelError(
            f"components is {options.components}, but these tags and rows support at most {most}; "
            "ask for fewer, or leave it out to have it chosen."
        )


def _card(
    options: Options,
    screened: Screened,
    history: History,
    projection: Projection,
    limits: dict[str, float],
    false_alarm_rate: float | None,
) -> dict[str, Any]:
    warnings = [*screened.warnings, *projection.warnings]
    if left_out := int(np.sum(~enough_present(screened.scaled))):
        warnings.append(f"Rows left out because most of their tags are missing: {left_out}.")
    if len(history) < (ample := AMPLE_ROWS_PER_COLUMN * history.width):
        warnings.append(f"{len(history)} rows are few for this many tags; {ample} or more would be better.")
    if not projection.weights["spe"].size:
        warnings.append("The components cover every direction, so spe is always 0.")
    return {
        "method": options.method,
        "tags": list(screened.tags),
        "components": int(projection.components),
        "alpha": float(options.alpha),
        "limits": dict(limits),
        "limit_kind": options.limits,
        "lags": int(history.lags),
        "smoothing": float(options.smoothing) if options.smoothing else None,
        "rows": len(history),
        "dropped_tags": screened.dropped_tags,
        "warnings": warnings,
        "held_out_false_alarm_rate": false_alarm_rate,
        "variance_explained": variance_explained(history, projection.weights["t2"]),
    }
