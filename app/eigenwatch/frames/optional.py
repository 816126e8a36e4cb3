"""The libraries that a plain installation lacks."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(library: str) -> Iterator[None]:
    """Around its import."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {library}. Install it with `pip install {library}`, or install Eigenwatch with "
            "its `notebook` extra.",
            name=library,
        ) from error
