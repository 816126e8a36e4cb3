"""Lags. A window is a sample followed by its predecessors: [z(t), z(t−1), …, z(t−lags)]."""

import numpy as np

from ..arrays import Flags, Floats, Indices


def run_ages(rows: int, breaks: Flags | None) -> Indices:
    """For each row, how many rows precede it without a break."""
    position = np.arange(rows)
    if breaks is None:
        return position
    return position - np.maximum.accumulate(np.where(breaks, position, 0))


def windows_at(samples: Floats, rows: Indices, lags: int) -> Floats:
    """The windows, (len(rows), m × (lags + 1)), of rows that have `lags` rows before them."""
    picked: Floats = samples.take(rows[:, None] - np.arange(lags + 1), axis=0)
    return picked.reshape(len(rows), samples.shape[1] * (lags + 1))


def stream_windows(samples: Floats, past: Floats, breaks: Flags | None, rows: Indices) -> Floats:
    """The windows of some rows of a batch, with NaN for whatever lies before a break.

    `past`, (lags, m), holds the samples before the batch, newest first.
    """
    lags, tags = past.shape
    windows = windows_at(np.concatenate([past[::-1], samples]), rows + lags, lags)
    if breaks is not None and np.count_nonzero(breaks):
        ages = run_ages(lags + len(samples), np.concatenate([np.zeros(lags, dtype=np.bool_), breaks]))
        windows[np.arange(lags + 1).repeat(tags) > ages[rows + lags, None]] = np.nan
    return windows
