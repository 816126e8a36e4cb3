"""From a labelled table to a classifier: recipes compete on held-out rows, and the winner is fitted."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Indices, Progress
from ..diagnosis.discriminant import Discriminant, Recipe, fit_discriminant
from ..diagnosis.labelled import Labelled, LabelledRows, prepare, some
from ..diagnosis.scatter import FLOOR, held_out_covariance
from ..errors import ModelError
from ..preprocessing.imputer import Gaussian
from .classifier import Classifier
from .folds import assign_folds, is_time_series
from .trial import Trial

CLASSIFIER_METHODS = ("auto", "fda", "kernel_fda")

_LINEAR = Recipe("fda", "fisher")
_KERNELS = [Recipe("kernel_fda", "fisher", sharpness) for sharpness in (1.0, 0.25, 4.0, 16.0)]
_GAUSSIAN = Recipe("gaussian", "gaussian")
_NETWORK = Recipe("network", "network", 0.25)
_AUTOREGRESSIVE = Recipe("autoregressive", "autoregressive")

NETWORK_ROWS = 500  # fewer cannot pin down its weights
PLENTY_OF_ROWS, PLENTY_PER_CLASS = 10_000, 200  # from which one random fold is test enough
AMPLE_PER_CLASS = 2_000  # held-out rows, which give a class's share of errors to about a percentage point
TIE = 0.005  # a difference in loss that does not outweigh the order of preference
FEW_ROWS = 20
MUCH_CONFUSED = 0.3
PLOT_POINTS, PLOT_AXES = 600, 3


def fit_classifier(
    values: ArrayLike,
    tags: Sequence[str],
    labels: Sequence[object],
    method: str = "auto",
    *,
    breaks: ArrayLike | None = None,
    progress: Progress | None = None,
) -> Classifier:
    """Learn to tell the labelled classes apart.

    Args:
        values: (n, len(tags)); NaN is missing.
        labels: (n,), read as text. Rows labelled None or "" are left out.
        method: one of `CLASSIFIER_METHODS`.
        breaks: (n,), true where a row follows a gap in time. Give it, if only all false, for rows that are
            known to be in time order. Without it, the rows themselves must show that they are.
        progress: is told the share done and the stage.
    """
    if method not in CLASSIFIER_METHODS:
        raise ModelError(f"method is {method!r}; use {', '.join(CLASSIFIER_METHODS)}.")
    report = progress or (lambda done, stage: None)
    table = prepare(values, tags, labels, breaks)
    rows, timed = table.rows, breaks is not None
    in_time = is_time_series(table, timed=timed)
    in_blocks = timed or in_time
    folds = assign_folds(rows, in_blocks=in_blocks)
    sums = np.array([own.T @ own for own in (rows.samples[folds == fold] for fold in np.unique(folds))])
    covariance = held_out_covariance(sums, len(folds)) + FLOOR * np.eye(len(table.tags))

    recipes = _recipes(method, len(folds), timed=timed, in_time=in_time)
    trials = [Trial(recipe, table, folds, Gaussian(covariance)) for recipe in recipes]
    best = _race(trials, _folds_to_try(rows, folds, in_blocks=in_blocks), report)
    report(0.8, f"fitting {best.recipe.name}")
    discriminant = best.ample or fit_discriminant(rows, best.recipe)
    card = {"method": method} | _card(table, discriminant, best, in_blocks=in_blocks)
    parts = covariance, discriminant, best.novelty_test(), best.temperature
    return Classifier(table.tags, table.classes, card, table.scaler.mean, table.scaler.scale, *parts)


def _recipes(method: str, rows: int, *, timed: bool, in_time: bool) -> list[Recipe]:
    """In order of preference, for when held-out rows cannot tell them apart."""
    if method != "auto":
        return [_LINEAR] if method == "fda" else _KERNELS
    recipes = [_GAUSSIAN, _LINEAR, *_KERNELS[:3]]
    if in_time:
        # Without timestamps nothing promises that later tables are in time order too.
        return [_AUTOREGRESSIVE, *recipes] if timed else [*recipes, _AUTOREGRESSIVE]
    return [*recipes, _NETWORK] if rows >= NETWORK_ROWS else recipes


def _folds_to_try(rows: LabelledRows, folds: Indices, *, in_blocks: bool) -> list[int]:
    first, *others = np.unique(folds).tolist()
    if not in_blocks and len(folds) >= PLENTY_OF_ROWS and rows.counts.min() >= PLENTY_PER_CLASS:
        return [first]
    needed = int(np.ceil(AMPLE_PER_CLASS * (len(others) + 1) / rows.counts.min()))
    return [*others, first][:needed]  # the first holds the onsets of faults, and says least about the rest


def _race(trials: list[Trial], folds: list[int], report: Progress) -> Trial:
    """Hold out each fold in turn, and drop a recipe once it is clearly behind."""
    for done, fold in enumerate(folds):
        for trial in trials:
            report(0.8 * done / len(folds), f"trying {trial.recipe.name} on held-out rows")
            trial.hold_out(fold)
            if fold == folds[-1] and trial is trials[0] and trial.loss <= TIE:
                return trial  # not even a faultless rival could displace it
        trials = _within(trials, margin=0.05, standard_errors=3)
    return _within(trials, margin=TIE, standard_errors=1)[0]


def _within(trials: list[Trial], margin: float, standard_errors: float) -> list[Trial]:
    losses = [trial.loss for trial in trials]
    least = min(losses)
    noise = np.sqrt((least * (1 - least) + 1 / trials[0].rows_tried) / trials[0].rows_tried)
    return [
        trial
        for trial, loss in zip(trials, losses, strict=True)
        if loss <= least + margin + standard_errors * noise
    ]


def _card(table: Labelled, discriminant: Discriminant, trial: Trial, *, in_blocks: bool) -> dict[str, Any]:
    rows, confusion = table.rows, trial.confusion()
    shown = np.concatenate([some(own, PLOT_POINTS // len(table.classes)) for own in rows.members])
    kernel = discriminant.fisher.kernel
    return {
        "chosen": trial.recipe.name,
        "uses_past": discriminant.has_memory,
        "basis": len(kernel.basis) if kernel else None,
        "tags": list(table.tags),
        "classes": list(table.classes),
        "rows": len(rows.codes),
        "class_rows": dict(zip(table.classes, rows.counts.tolist(), strict=True)),
        "held_out": "blocks of time" if in_blocks else "random rows",
        "error": float(1 - confusion.trace() / confusion.sum()),
        "confusion": confusion.tolist(),
        "projections": {
            "labels": [table.classes[code] for code in rows.codes[shown]],
            "points": discriminant.fisher.project(rows.samples[shown])[:, :PLOT_AXES].round(3).tolist(),
        },
        "dropped_tags": table.dropped_tags,
        "warnings": table.warnings + _cautions(table.classes, confusion.tolist()),
    }


def _cautions(classes: tuple[str, ...], confusion: list[list[int]]) -> list[str]:
    cautions = []
    for code, (name, taken_for) in enumerate(zip(classes, confusion, strict=True)):
        rows = sum(taken_for)
        wrong, other = max((count, classes[k]) for k, count in enumerate(taken_for) if k != code)
        if rows < FEW_ROWS:
            cautions.append(f"The class {name!r} has only {rows} rows; more would make it surer.")
        elif wrong >= MUCH_CONFUSED * rows:
            cautions.append(
                f"The class {name!r} is taken for {other!r} in {wrong / rows:.0%} of held-out rows."
            )
    return cautions
