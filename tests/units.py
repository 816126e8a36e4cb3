"""A small unit with known ground truth: six tags driven by one load, with optional modes and slow swings."""

import numpy as np

TAGS = ("FI-1", "TI-2", "PI-3", "LI-4", "TI-5", "AI-6")
LEVELS = np.array([50.0, 120.0, 30.0, 60.0, 80.0, 20.0])
OTHER_GRADE = np.array([30.0, -25.0, 20.0, 0.0, 25.0, 0.0])


def steady(count, seed):
    """The load and each tag's own noise have a standard deviation of 1."""
    random = np.random.default_rng(seed)
    return LEVELS + random.normal(size=(count, 1)) + random.normal(size=(count, len(TAGS)))


def seasonal(count, seed):
    """Each tag swings by ±3 with a period of its own, which takes a baseline that follows."""
    periods = np.array([610, 730, 850, 970, 1130, 1310])
    return steady(count, seed) + 3 * np.sin(2 * np.pi * np.arange(count)[:, None] / periods)


def after_seasonal(count, seed):
    """What follows 3,000 `seasonal` rows."""
    return seasonal(3000 + count, seed)[3000:]


def graded(values, stay=500):
    """The unit makes its other grade in every second stay."""
    return values + OTHER_GRADE * (np.arange(len(values))[:, None] // stay % 2)
