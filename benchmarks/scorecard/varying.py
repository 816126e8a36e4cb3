"""Runs work under other values of the detector's constants, and skips what they cannot have changed."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, TypeVar

from eigenwatch_models import constants

Result = TypeVar("Result")


def present_values() -> dict[str, float]:
    return {name: value for name, value in vars(constants).items() if name.isupper()}


@contextmanager
def changed(name: str, value: float) -> Iterator[None]:
    before = getattr(constants, name)
    setattr(constants, name, value)
    try:
        yield
    finally:
        setattr(constants, name, before)


class Memo:
    """Keeps the first result for each key. It holds while the constants that its work read are the same."""

    def __init__(self) -> None:
        self._first: dict[Hashable, tuple[dict[str, float], Any]] = {}

    def recall(self, key: Hashable, work: Callable[[], Result]) -> Result:
        if key in self._first:
            read, result = self._first[key]
            return result if read.items() <= present_values().items() else work()
        with _noting_reads() as names:
            result = work()
        self._first[key] = {name: value for name, value in present_values().items() if name in names}, result
        return result


@contextmanager
def _noting_reads() -> Iterator[set[str]]:
    names: set[str] = set()

    class Noting(ModuleType):
        def __getattribute__(self, name: str) -> Any:
            names.add(name)
            return super().__getattribute__(name)

    constants.__class__ = Noting
    try:
        yield names
    finally:
        constants.__class__ = ModuleType
