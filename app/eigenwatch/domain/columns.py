"""Columns by name, never by position."""

from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenwatch.domain.caching import cached
from eigenwatch.domain.errors import InvalidError

Names = tuple[str, ...]


@cached
def _positions(names: Names, wanted: Names) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each wanted name stands among `names`, and which of the wanted are not there."""
    position = {name: index for index, name in enumerate(names)}
    found = np.array([position.get(name, -1) for name in wanted], dtype=np.intp)
    return found, np.flatnonzero(found < 0)


def select_columns(matrix: NDArray[Any], names: Names, wanted: Names, fill: Any = np.nan) -> NDArray[Any]:
    """(…, len(names)) → (…, len(wanted)), with `fill` for an absent name. May return `matrix` itself."""
    if names == wanted:
        return matrix
    if not names:
        return np.full((*matrix.shape[:-1], len(wanted)), fill, matrix.dtype)
    found, absent = _positions(names, wanted)
    selected = matrix.take(found, axis=-1)
    if len(absent):
        selected[..., absent] = fill
    return selected


@cached
def flagged(names: Names, chosen: Names) -> NDArray[np.bool_]:
    """(len(names),) which are among the `chosen`. Callers share it, so they must not change it."""
    return _positions(chosen, names)[0] >= 0


def union(groups: list[Names]) -> Names:
    """Every name once, in order of first appearance."""
    return tuple(dict.fromkeys(chain.from_iterable(dict.fromkeys(groups))))


def has_all(names: Names, wanted: Names) -> bool:
    return names == wanted or not len(_positions(names, wanted)[1])


def listed(names: Sequence[str], most: int = 8) -> str:
    """For a message."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def without_excluded(tags: Names, exclude: Names, also_known: Collection[str]) -> Names:
    """The `exclude` option. A name that is neither a tag nor `also_known` is taken for a slip."""
    if unknown := [tag for tag in exclude if tag not in tags and tag not in also_known]:
        raise InvalidError(f"`exclude` names {listed(unknown)}, but the table's tags are {listed(tags)}.")
    if not (used := tuple(tag for tag in tags if tag not in exclude)):
        raise InvalidError("No tag is left once those in `exclude` are taken out. Leave some to learn from.")
    return used
