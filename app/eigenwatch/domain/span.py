"""A stretch of time."""

from typing import NamedTuple

from eigenwatch.domain import clock


class Span(NamedTuple):
    """Both ends are in it."""

    start: int = clock.BEGINNING
    end: int = clock.END
