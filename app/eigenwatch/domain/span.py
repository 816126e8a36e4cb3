"""A stretch of time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.domain.table import Flags, Times


class Span(NamedTuple):
    """Both ends are in it."""

    start: int = clock.BEGINNING
    end: int = clock.END


def within(times: Times, spans: Iterable[Span]) -> Flags:
    """Which of these ascending times are in any of the spans."""
    inside = np.zeros(len(times), np.bool_)
    for start, end in spans:
        inside[np.searchsorted(times, start) : np.searchsorted(times, end, "right")] = True
    return inside
