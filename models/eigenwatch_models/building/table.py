"""The table to learn from: cleaned, scaled and completed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats
from ..errors import ModelError
from ..methods import METHODS
from ..methods.features import check_expansion
from ..options import MAX_WIDTH, Options
from ..preprocessing.cleaning import without_error_codes, without_overflow
from ..preprocessing.completion import complete
from ..preprocessing.scaling import enough_present
from ..preprocessing.screening import Screened, require_rows, rescaled, screen
from ..preprocessing.training_set import TrainingSet
from ..preprocessing.windows import run_ages


class TrainingTable(NamedTuple):
    screened: Screened  # the tags to score
    outputs: Screened | None  # those to predict
    training: TrainingSet
    readings: Floats  # (n, m): `screened.scaled` before any baseline was taken off

    def part(self, rows: Flags, offsets: Floats | None, options: Options) -> "TrainingTable":
        """Some of the rows, less the baseline's `offsets`, (n, m), as a table of their own."""
        readings = self.screened.scaled[rows]
        screened = rescaled(self.screened, readings.copy() if offsets is None else readings - offsets[rows])
        readings *= self.screened.scaler.scale / screened.scaler.scale
        outputs = self.outputs and replace(self.outputs, scaled=self.outputs.scaled[rows])
        breaks = (self.training.ages[rows] == 0) | (np.diff(np.flatnonzero(rows), prepend=0) > 1)
        training = replace(_training_set(screened, outputs, breaks, options), followed=offsets is not None)
        return TrainingTable(screened, outputs, training, readings)


def screened_table(
    values: Floats, tags: Sequence[str], options: Options, breaks: Flags | None
) -> TrainingTable:
    screened, outputs = _screen(values, tags, options)
    screened.warnings.extend(outputs.warnings if outputs else ())
    if left_out := int(np.sum(~enough_present(screened.scaled))):
        screened.warnings.append(f"Rows left out because most of their tags are missing: {left_out}.")
    return TrainingTable(
        screened, outputs, _training_set(screened, outputs, breaks, options), screened.scaled
    )


def _screen(values: Floats, tags: Sequence[str], options: Options) -> tuple[Screened, Screened | None]:
    """The tags to score, and the outputs to predict."""
    predicted = options.outputs if METHODS[options.method].outputs == "predicted" else ()
    columns = [tags.index(tag) for tag in predicted]
    inputs = np.delete(values, columns, axis=1) if columns else values
    require_rows(int(np.sum(~np.isnan(inputs).all(axis=1))), "rows with values")
    cleaned = without_overflow(inputs) if options.limits == "theory" else without_error_codes(inputs)
    screened = screen(inputs, cleaned, [tag for tag in tags if tag not in predicted])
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
