"""Seeded stand-ins for plant data."""

import numpy as np
from scipy.signal import lfilter


def simulate(rows, tags=8, *, memory=0.0, seed=0):
    """Gaussian tags driven by a few common causes. Every seed samples the same plant."""
    mixing = np.random.default_rng(tags).normal(size=(max(2, tags // 5), tags))
    rng = np.random.default_rng([seed, 1])
    shocks = rng.normal(size=(rows, len(mixing))) @ mixing + 0.4 * rng.normal(size=(rows, tags))
    return lfilter([1], [1, -memory], shocks, axis=0) + 10.0 * np.arange(tags)


def names(count):
    return [f"tag{index}" for index in range(count)]


def with_holes(values, share, seed=0):
    return np.where(np.random.default_rng([seed, 2]).random(values.shape) < share, np.nan, values)
