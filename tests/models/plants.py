"""Seeded stand-ins for plant data."""

import numpy as np
from scipy.signal import lfilter

from eigenwatch_models import METHODS, Options

# Every method in the registry, with each expansion that it takes.
KINDS = [
    f"{name}-{expansion}".removesuffix("-linear")
    for name in METHODS
    for expansion in METHODS[name].expansions
]


def simulate(rows, tags=8, *, memory=0.0, seed=0):
    """Gaussian tags driven by a few common causes. Every seed samples the same plant."""
    mixing = np.random.default_rng(tags).normal(size=(max(2, tags // 5), tags))
    rng = np.random.default_rng([seed, 1])
    shocks = rng.normal(size=(rows, len(mixing))) @ mixing + 0.4 * rng.normal(size=(rows, tags))
    return lfilter([1], [1, -memory], shocks, axis=0) + 10.0 * np.arange(tags)


def names(count):
    return [f"tag{index}" for index in range(count)]


def options_for(kind, **others):
    """A method that needs an output gets the tag that `with_lab` adds, or else the first."""
    method, _, expansion = kind.partition("-")
    outputs = {None: (), "scored": ("tag0",), "predicted": ("lab",)}[METHODS[method].outputs]
    return Options(method, outputs=outputs, expansion=expansion or "linear", **others)


def with_lab(values, tags, options):
    """The arguments of `fit`, with a quality measured in every other row if the options name it."""
    if "lab" not in options.outputs:
        return values, tags, options
    lab = simulate(len(values), 1, seed=9)[:, 0] / 10 + values[:, tags.index("tag0")] / np.nanstd(
        values[:, tags.index("tag0")]
    )
    lab[1::2] = np.nan
    return np.column_stack([values, lab]), [*tags, "lab"], options


def with_holes(values, share, seed=0):
    return np.where(np.random.default_rng([seed, 2]).random(values.shape) < share, np.nan, values)


def only_mode(model):
    """The detector of a model that has one mode."""
    (mode,) = model.detector.inner.modes
    return mode.detector
